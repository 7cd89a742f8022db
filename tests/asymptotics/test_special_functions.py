"""Every rule of the table, at infinity, at its singular points and at an ordinary point, against mpmath."""

import mpmath
import pytest
import sympy as sp
from sympy import Rational as R

from credence.asymptotics import expand
from credence.asymptotics.special import RULES
from credence.formulas import build

x = sp.Symbol("x", positive=True)
t = sp.Symbol("t")
BOTH, ZERO, ONE = [x, -x], [1 / x, -1 / x], [1 - 1 / x]
RIGHT = [x, 1 / x, 2 + 1 / x]

# A function, and the arguments at which to expand it.
ROWS = {
    "atan": [(sp.atan(t), [*BOTH, *ZERO, 2 + 1 / x]), (sp.acot(t), [*BOTH, *ZERO])],
    "asin": [(sp.asin(t), [*ZERO, *ONE, 1 / x - 1, R(1, 2) + 1 / x]), (sp.acos(t), ONE)],
    "erf": [(sp.erf(t), [*BOTH, *ZERO, 1 + 1 / x])],
    "erfc": [(sp.erfc(t), [*BOTH, 1 / x, 3 + 1 / x, (1 + sp.I) * x + 1, 1 - sp.I * x])],
    "erfi": [(sp.erfi(t), [*BOTH, *ZERO, 1 + 1 / x])],
    "erfinv": [(sp.erfinv(t), [1 / x, 1 - sp.exp(-x), sp.exp(-x) - 1]), (sp.erfcinv(t), [sp.exp(-x)])],
    "Ei": [(sp.Ei(t), [*BOTH, *ZERO, 1 + 1 / x])],
    "expint": [(sp.expint(order, t), RIGHT) for order in (1, 3, R(7, 3), R(-2, 3))],
    "uppergamma": [(sp.uppergamma(shape, t), RIGHT) for shape in (R(5, 4), R(-4, 3))],
    "lowergamma": [(sp.lowergamma(R(5, 4), t), RIGHT)],
    "gamma": [(sp.gamma(t), [*RIGHT, 1 / x - 2, 1 / x - R(1, 2), 1 + sp.I * x]), (sp.beta(t, R(1, 3)), [x])],
    "loggamma": [(sp.loggamma(t), RIGHT)],
    "polygamma": [(sp.polygamma(order, t), [*RIGHT, 1 / x - 1]) for order in (0, 1, 2)],
    "besseli": [(sp.besseli(order, t), RIGHT) for order in (0, R(1, 3), R(3, 2))] + [(sp.besseli(1, t), [-x])],
    "besselj": [(sp.besselj(order, t), RIGHT) for order in (1, R(1, 3))],
    "besselk": [(sp.besselk(order, t), RIGHT) for order in (0, 2, R(1, 4), R(3, 2))],
    "hyper": [
        (sp.hyper([R(1, 3)], [R(3, 2)], t), [*RIGHT, -x]),
        (sp.hyper([R(5, 2)], [R(1, 2)], t), [x, -x]),
        (sp.hyper([], [R(4, 3)], t), [x**2, -(x**2)]),
    ],
    "2F1": [
        (sp.hyper([R(1, 3), R(1, 2)], [c], t), [-x, 1 / x, *ONE]) for c in (2, R(5, 6), R(17, 6), R(-1, 6))
    ] + [(sp.hyper([R(1, 2), R(3, 2)], [R(7, 3)], t), [-x])],
    "betainc": [
        (sp.betainc(R(3, 2), R(1, 3), 0, t), [1 / x, *ONE, R(1, 2) + 1 / x]),
        (sp.betainc_regularized(R(3, 2), R(1, 3), t, 1), [1 / x, *ONE]),
    ],
    "LambertW": [(sp.LambertW(t), [sp.exp(x), 1 / x, 1 + 1 / x])],
    "zeta": [(sp.zeta(t), [x, 1 + 1 / x])],
    "elementary": [
        *((f(t), [*BOTH, 1 / x]) for f in (sp.sinh, sp.cosh, sp.tanh, sp.coth, sp.sech, sp.csch, sp.asinh, sp.sin)),
        (sp.acosh(t), [x, 1 + 1 / x]),
        (sp.atanh(t), [1 / x, *ONE]),
        (sp.tan(t), [1 / x, sp.pi / 2 - 1 / x]),
    ],
}  # fmt: skip
CASES = [(function, argument) for rows in ROWS.values() for function, arguments in rows for argument in arguments]


def value(expr, at):
    modules = [{"erfcinv": lambda y: mpmath.erfinv(1 - y), "betainc_regularized": _regularized}, "mpmath"]
    return sp.lambdify(x, expr, modules)(mpmath.mpf(at))


def _regularized(*arguments):
    return mpmath.betainc(*arguments, regularized=True)


def test_every_rule_has_a_row():
    assert set(RULES) <= set(ROWS)


@pytest.mark.parametrize(("function", "argument"), CASES, ids=str)
def test_the_error_is_of_the_stated_order(function, argument):
    expansion = expand(function, x, 4, where={t: argument})
    exact = build.substitute(function, {t: argument})
    assert expansion.terms
    with mpmath.workdps(130):
        # As far out as the remainder can be seen beside the first term.
        inverse_erf = function.has(sp.erfinv, sp.erfcinv) and argument.has(sp.exp)  # mpmath must hold 1 - exp(-x)
        first = expansion.terms[0].monomial
        point = next(
            p
            for p in (10**7, 200, 40, 12)[2 * inverse_erf :]
            if expansion.rest == 0 or value(expansion.rest / first, p) > 1e-100
        )
        error = abs(value(exact, point) - value(expansion.as_expr(), point))
        allowance = 1000 if point > 1000 else 3
        assert error <= allowance * value(expansion.rest, point) + value(first, point) * 1e-110
