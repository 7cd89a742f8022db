"""Limits, signs and integrability with known answers."""

import pickle

import pytest
import sympy as sp
from sympy import Abs, E, Ei, I, Max, Min, Piecewise, cos, erf, erfc, exp, floor, gamma, log, oo, pi, sin, sqrt
from sympy import Rational as R

from credence import Undecided
from credence.asymptotics import (
    DependsOnParameters,
    Oscillates,
    assuming,
    bounded,
    cases,
    eventually,
    expand,
    integrable,
    leading,
    limit,
    sign,
    sign_of_constant,
)
from credence.budget import time_budget
from credence.errors import OutOfTime
from credence.formulas.functions import StatedLaw, stated
from credence.formulas.symbols import Z

x, a, b = sp.symbols("x a b", positive=True)
theta = sp.Symbol("theta", real=True, nonzero=True)
TINY = R(1, 10**9)

# The examples of Gruntz (1996), chapter 8, as SymPy's own tests record them.
GRUNTZ = [
    (exp(x) * (exp(1 / x - exp(-x)) - exp(1 / x)), -1),
    (exp(x) * (exp(1 / x + exp(-x) + exp(-(x**2))) - exp(1 / x - exp(-exp(x)))), 1),
    (exp(exp(x - exp(-x)) / (1 - 1 / x)) - exp(exp(x)), oo),
    (exp(exp(exp(x + exp(-x)))) / exp(exp(exp(x))), oo),
    (exp(exp(exp(x))) / exp(exp(exp(x - exp(-exp(x))))), oo),
    (exp(exp(exp(x))) / exp(exp(exp(x - exp(-exp(exp(x)))))), 1),
    (exp(exp(x)) / exp(exp(x - exp(-exp(exp(x))))), 1),
    (log(x) ** 2 * exp(sqrt(log(x)) * log(log(x)) ** 2 * exp(sqrt(log(log(x))) * log(log(log(x))) ** 3)) / sqrt(x), 0),
    (x * log(x) * log(x * exp(x) - x**2) ** 2 / log(log(x**2 + 2 * exp(exp(3 * x**3 * log(x))))), R(1, 3)),
    ((exp(x * exp(-x) / (exp(-x) + exp(-2 * x**2 / (x + 1)))) - exp(x)) / x, -exp(2)),
    ((3**x + 5**x) ** (1 / x), 5),
    (x / log(x ** log(x ** (log(2) / log(x)))), oo),
    (exp(exp(2 * log(x**5 + x) * log(log(x)))) / exp(exp(10 * log(x) * log(log(x)))), oo),
    (exp(exp(R(5, 2) * x ** R(-5, 7) + R(21, 8) * x ** R(6, 11) + 2 * x**-8 + R(54, 17) * x ** R(49, 45))) ** 8
     / log(log(-log(R(4, 3) * x ** R(-5, 14)))) ** R(7, 6), oo),
    ((exp(4 * x * exp(-x) / (1 / exp(x) + 1 / exp(2 * x**2 / (x + 1)))) - exp(x)) / exp(x) ** 4, 1),
    (exp(x * exp(-x) / (exp(-x) + exp(-2 * x**2 / (x + 1)))) / exp(x), 1),
    (log(x) * (log(log(x) + log(log(x))) - log(log(x))) / log(log(x) + log(log(log(x)))), 1),
    (exp(log(log(x + exp(log(x) * log(log(x))))) / log(log(log(exp(x) + x + log(x))))), E),
    (exp(x) * (sin(1 / x + exp(-x)) - sin(1 / x + exp(-(x**2)))), 1),
    ((erf(x - exp(-exp(x))) - erf(x)) * exp(exp(x)) * exp(x**2), -2 / sqrt(pi)),
    (exp(x) * (gamma(x + exp(-x)) - gamma(x)), oo),
    ((gamma(x + 1 / gamma(x)) - gamma(x)) / log(x), 1),
    (x * (gamma(x - 1 / gamma(x)) - gamma(x) + log(x)), R(1, 2)),
    (((gamma(x + 1 / gamma(x)) - gamma(x)) / log(x) - cos(1 / x)) * x * log(x), R(-1, 2)),
    (gamma(x + 1) / sqrt(2 * pi) - exp(-x) * (x ** (x + R(1, 2)) + x ** (x - R(1, 2)) / 12), oo),
    (log(gamma(gamma(x))) / exp(x), oo),
    (exp(exp(sp.digamma(sp.digamma(x)))) / x, exp(R(-1, 2))),
    (exp(exp(sp.digamma(log(x)))) / x, exp(R(-1, 2))),
    (exp(exp(exp(sp.digamma(sp.digamma(sp.digamma(x)))))) / x, 0),
    ((Ei(x - exp(-exp(x))) - Ei(x)) * exp(-x) * exp(exp(x)) * x, -1),
]  # fmt: skip

LIMITS = [
    (log(x / (exp(x) - 1)) + x - log(x), 0),
    (x * (sp.besselk(1, x) * exp(x) * sqrt(2 * x / pi) - 1), R(3, 8)),
    (x**1001 * (1 / (1 - 1 / x) - x / (x - 1) + x**-1001), 1),
    (exp(x) * (sqrt(x**2 + 2 * x + 1) - x - 1 + exp(-x)), 1),
    (exp(x) * (log(x**2 + 2 * x + 1) - 2 * log(x + 1) + exp(-x)), 1),
    (exp(x) * (sp.cosh(x) ** 2 - sp.sinh(x) ** 2 - 1), 0),
    (exp(x) * (sin(x) ** 2 + cos(x) ** 2 - 1), 0),
    ((x + 1) ** (1 + TINY) - x ** (1 + TINY), oo),
    ((x / 12 + 1) ** (1 - TINY) - (x / 12) ** (1 - TINY), 0),
    (x**TINY / log(x) ** 1000, oo),
    ((x + theta) / log(2 * (x + theta)) - x / log(2 * x), 0),
    (exp(-(x + 1) / log(2 * x + 2)) / exp(-x / log(2 * x)), 1),
    (10**9 * log(1 + x**2 / 3) - 2 * 10**9 * log(x / 2) + 10**9 * log(R(3, 4)), 0),
    (x * (log(4) - 2 * log(2)), 0),
    (x * (exp(pi * sqrt(163)) - 262537412640768744), -oo),
    (x * (erf(20) - 1), -oo),
    (Max(x, 2) / Min(x**2, 3 * x) + Piecewise((1, x < 10**50), (2, True)), R(7, 3)),
    (Abs(gamma(1 + I * x)) ** 2 * exp(pi * x) / x, 2 * pi),
    (sin(x) / x + floor(x) / x, 1),
    (x + sin(x**2), oo),
    (x * (3 + sin(x) + cos(sqrt(2) * x)), oo),
    (x * (R(3, 2) + sin(x) + cos(x)), oo),
    (exp(-x * (2 + sin(x))) * x**9, 0),
    (floor(2 - 1 / x), 1),
    (sp.LambertW(x) / log(x), 1),
    (log(Max(0, 1 - x)), -oo),
    (Piecewise((-x, x < 1), (-oo, True)), -oo),
    (x * log(x) * (erfc((2 * x + 1) ** (1 / log(2 * x))) - erfc(E)), -exp(1 - exp(2)) / sqrt(pi)),
    (exp(x) * (erf(1 + 1 / x) - erf(sqrt(1 + 2 / x + x**-2))), 0),
    (x**61 * (log(1 + 1 / x) + sum((-x) ** -k / k for k in range(1, 61))), R(1, 61)),
    (x * (sp.prod(1 + 1 / (k + x) for k in range(30)) - 1), 30),
    (log((log(2 * x) + 1) ** (2 * x) + x) / log((log(x) + 1) ** x + x), 2),
    (exp(-3 * x / log(2 * x)) / exp(-x / log(2 * x) + 1 / x) ** 3, 1),
    (erfc(x) / (1 - erf(x)), 1),
]


@pytest.mark.parametrize(("expr", "value"), GRUNTZ + LIMITS, ids=str)
def test_limit(expr, value):
    assert limit(expr, x) == value or sp.simplify(limit(expr, x) - value) == 0


@pytest.mark.parametrize("expr", [sin(x), sin(log(log(x))), x * cos(x), floor(x) - x, log(2 + sin(x**2))], ids=str)
def test_no_limit(expr):
    with pytest.raises(Oscillates):
        limit(expr, x)


@pytest.mark.parametrize(
    "expr",
    [
        x * sin(x) ** 2 + sqrt(x),  # tends to infinity, but the leading term cannot show it
        sp.tan(x) * exp(-exp(x)),
        exp(x) * (gamma(x + 1) / gamma(x) - x + sp.Function("f")(x)),
        log(1 - x),
        sp.gamma(-x),
    ],
    ids=str,
)
def test_what_cannot_be_told_is_undecided_and_not_called_an_oscillation(expr):
    with pytest.raises(Undecided) as doubt:
        limit(expr, x)
    assert not isinstance(doubt.value, Oscillates)


@pytest.mark.parametrize(
    ("integrand", "finite"),
    [
        (1 / x, False),
        (x ** -(1 + TINY), True),
        (1 / (x * log(x)), False),
        (1 / (x * log(x) * log(log(x)) ** (1 + TINY)), True),
        (1 / (x * log(x) * log(log(x))), False),
        (exp(-sqrt(log(x))) / x, True),
        (exp(-sqrt(log(log(x)))) / x, False),
        (exp(-x / log(2 * x)), True),
        (sin(x) ** 2 / x, False),
        (sin(x) ** 2 / x**2, True),
        (Abs(sin(x + 1 / x) + 1 / x) ** R(1, 2) / x**2, True),
        ((2 + sin(x)) / x, False),
        (x ** -(3 + sin(x)), True),
        (sp.besselj(1, x) ** 2 / x, True),
        (sp.besselj(1, x) ** 2, False),
    ],
    ids=str,
)
def test_integrable(integrand, finite):
    assert integrable(log(integrand), x) is finite


def test_leading_term_below_infinitely_many_that_cancel():
    h = -log(log(2 * x))
    assert leading(h.subs(x, x + theta) - h, x) == (-theta, 1 / (x * log(x)))
    assert leading(h - h.expand(), x) is None


def test_an_exponential_with_endless_unbounded_terms_is_one_monomial():
    assert leading(3 * exp(-x / log(2 * x)) + exp(-x), x).coefficient == 3


def test_a_power_with_billions_of_digits_is_not_written_out():
    term = leading((1 + x**2 / 3) ** -(10**9), x)
    assert term.monomial == x ** -(2 * 10**9)
    assert sign_of_constant(term.coefficient - 1) == 1


def test_expansion_states_its_remainder():
    expansion = expand(sqrt(x**2 + 1) + exp(-x), x, 2)
    assert (expansion.as_expr(), expansion.rest) == (x + 1 / (2 * x), x**-3)
    assert expand(x + exp(-x), x, 5).rest == 0


def test_sign_and_boundedness():
    assert [sign(e, x) for e in (log(x) - x**TINY, 2 + sin(x), x - x, exp(-x) - exp(-x - 1 / x))] == [-1, 1, 0, 1]
    assert [bounded(e, x) for e in (sin(x), log(log(x)), x * sin(x), 1 / x)] == [True, False, False, True]


def test_eventually_makes_only_the_choices_that_last():
    assert eventually(Abs(3 - x) + Max(x, x**2) + Abs(sin(x)), x) == x - 3 + x**2 + Abs(sin(x))


def test_where_reaches_finite_points():
    z = sp.Symbol("z", real=True)
    assert leading(log(z) / (z**2 - 1) ** 2, x, where={z: 1 - 1 / x}) == (R(-1, 4), x)


def test_parameters_split_only_when_the_answer_changes():
    assert limit(x**-a + x**-b + exp(-a * x), x) == 0
    with pytest.raises(DependsOnParameters, match="a > b") as split:
        limit(exp(a * x) / (exp(a * x) + exp(b * x)), x)
    assert pickle.loads(pickle.dumps(split.value)).condition == split.value.condition
    found = cases(lambda: limit(exp(a * x) / (exp(a * x) + exp(b * x)), x))
    for values, expected in [({a: 1, b: 2}, 0), ({a: 2, b: 2}, R(1, 2)), ({a: 3, b: 2}, 1)]:
        assert [value for condition, value in found if condition.subs(values)] == [expected]


def test_an_oscillation_in_one_case_is_no_proof_for_the_others():
    with pytest.raises(DependsOnParameters):
        limit(x ** (a - 1) * sin(x), x)


def test_assumptions_combine():
    with assuming([a < 1, b > a + 1]):
        assert limit(x**a - (x / 2) ** a * 2, x) == -oo
        assert integrable(-b * log(x), x)
        assert sign_of_constant(a * b - b) == -1
    with assuming((b > 2) | sp.Eq(b, 2) | ((b > 1) & (b < 2))):
        assert integrable(-b * log(x), x)
    with assuming((b > 2) | (b < 1)), pytest.raises(DependsOnParameters):
        integrable(-b * log(x), x)


class CubicTail(StatedLaw):
    name = "cubic_tail"
    record = ()

    def evaluate(self, x):
        raise NotImplementedError

    def asymptote(self, point, direction):
        return -3 * log(Z), 1 / Z


def test_nothing_is_claimed_below_a_stated_remainder():
    h = stated(CubicTail(), x)
    assert limit(h - h.subs(x, 2 * x), x) == 3 * log(2)
    assert expand(h, x, 5).rest == 1 / x
    with pytest.raises(Undecided, match="remainder"):
        leading(h.subs(x, x + 1) - h, x)


def test_running_out_of_time_is_not_cached():
    expr = exp(x) * (exp(1 / x - exp(-x)) - exp(1 / x)) + 17
    with pytest.raises(OutOfTime), time_budget(0):
        limit(expr, x)
    assert limit(expr, x) == 16
