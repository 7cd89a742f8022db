"""The real zeros of an expression in Z, in closed form where there is one.

`exact_zeros` undoes one function at a time while Z occurs in only one argument, and otherwise solves a rational
function. A zero with no closed form is a `Float` of `ROOT_DIGITS` digits.
"""

from collections.abc import Callable

import sympy as sp

from credence.budget import checkpoint, guarded
from credence.densities.constants import Support, is_infinite, known_order
from credence.densities.probe import context
from credence.formulas import build
from credence.formulas.enclosure import domain_of, enclose, proved_sign
from credence.formulas.logarithm import log_of
from credence.formulas.symbols import Z

ROOT_DIGITS = 110
PERIODS = 8
"""Of a periodic series of points, this many periods are listed on each side of its start."""
_LARGEST_DEGREE = 60
_ZERO = sp.S.Zero

Zeros = Callable[[sp.Expr, Support], list[sp.Expr]]


def _sign(value: sp.Expr) -> int | None:
    return known_order(value, _ZERO)


def _if_positive(value: sp.Expr, solutions: Callable[[], list[sp.Expr]]) -> list[sp.Expr]:
    return solutions() if _sign(value) in (1, None) else []


def _if_within_one(value: sp.Expr, inverse: Callable[[sp.Expr], sp.Expr]) -> list[sp.Expr]:
    return _if_positive(1 - value**2, lambda: [inverse(value)])


def _both_signs(value: sp.Expr) -> list[sp.Expr]:
    return [value, -value] if _sign(value) != -1 else []


def _acosh(value: sp.Expr) -> list[sp.Expr]:
    return _both_signs(sp.acosh(value)) if _sign(value - 1) != -1 else []


_INVERSES: dict[str, Callable[[sp.Expr], list[sp.Expr]]] = {
    "Abs": _both_signs,
    "exp": lambda v: _if_positive(v, lambda: [log_of(v)]),
    "log": lambda v: [build.exponential(v)],
    "sinh": lambda v: [sp.asinh(v)],
    "asinh": lambda v: [sp.sinh(v)],
    "atanh": lambda v: [sp.tanh(v)],
    "cosh": _acosh,
    "sech": lambda v: _if_positive(v, lambda: _acosh(1 / v)),
    "tanh": lambda v: _if_within_one(v, sp.atanh),
    "erf": lambda v: _if_within_one(v, sp.erfinv),
    "erfc": lambda v: _if_within_one(1 - v, sp.erfinv),
    "atan": lambda v: _if_positive(sp.pi**2 / 4 - v**2, lambda: [sp.tan(v)]),
}
_PERIODIC: dict[str, Callable[[sp.Expr], list[sp.Expr]]] = {
    "sin": lambda v: [sp.asin(v), sp.pi - sp.asin(v)] if _sign(1 - v**2) != -1 else [],
    "cos": lambda v: [sp.acos(v), -sp.acos(v)] if _sign(1 - v**2) != -1 else [],
    "tan": lambda v: [sp.atan(v), sp.atan(v) + sp.pi],
}


def nearby_integers(quantity: sp.Expr, support: Support, reach: int = PERIODS) -> range:
    """The integers that `quantity` may pass on `support`, or of too many those nearest to 0."""
    low, high = enclose(quantity, domain_of(*support)) or (-1e300, 1e300)
    start = round(min(max(0.0, low + reach), high - reach)) if high - low > 2 * reach else round((low + high) / 2)
    return range(start - reach - 1, start + reach + 2)


def _roots_of_power(exponent: sp.Expr, value: sp.Expr) -> list[sp.Expr]:
    sign = _sign(value)
    if sign == 0:
        return [_ZERO] if _sign(exponent) in (1, None) else []
    if sign == -1:
        return [-build.power(-value, 1 / exponent)] if exponent.is_odd else []
    root = build.power(value, 1 / exponent)
    return [root, -root] if exponent.is_even else [root]


def _peeled(expr: sp.Expr, value: sp.Expr, support: Support) -> tuple[sp.Expr, list[sp.Expr]] | None:
    """(inner, values) such that expr = value where inner is one of the values; None if expr cannot be undone."""
    varying = [arg for arg in expr.args if arg.has(Z)]
    if len(varying) != 1:
        return None
    inner, name = varying[0], type(expr).__name__
    constants = [arg for arg in expr.args if arg is not inner]
    if expr.is_Add:
        return inner, [value - sp.Add(*constants)]
    if expr.is_Mul:
        return inner, [value / sp.Mul(*constants)]
    if expr.is_Pow and inner is expr.base:
        return inner, _roots_of_power(expr.exp, value)
    if expr.is_Pow:
        return inner, _if_positive(value, lambda: [log_of(value) / log_of(expr.base)])
    if name in _INVERSES:
        return inner, _INVERSES[name](value)
    if name in _PERIODIC:
        turns = nearby_integers(inner / (2 * sp.pi), support)
        return inner, [first + 2 * sp.pi * turn for first in _PERIODIC[name](value) for turn in turns]
    return None


def exact_zeros(expr: sp.Expr, support: Support, otherwise: Zeros, value: sp.Expr = _ZERO) -> list[sp.Expr]:
    """The points where `expr` equals `value`, perhaps with some outside `support`.

    `otherwise` finds the zeros of whatever part has no closed form.

    >>> exact_zeros(sp.log(abs(Z - 1)) - 2, (-sp.oo, sp.oo), otherwise=None)
    [1 + exp(2), 1 - exp(2)]
    """
    checkpoint()
    if expr == Z:
        return [] if is_infinite(value) else [value]
    if not expr.has(Z) or proved_sign(expr - value, domain_of(*support)):
        return []
    if expr.is_Mul and value == 0:
        return [point for factor in expr.args for point in exact_zeros(factor, support, otherwise)]
    if peeled := _peeled(expr, value, support):
        return [point for target in peeled[1] for point in exact_zeros(peeled[0], support, otherwise, target)]
    found = _zeros_of_rational_function(expr - value)
    return otherwise(expr - value, support) if found is None else found


def _degree(expr: sp.Expr) -> float:
    """A bound on the degree of numerator and denominator, which is infinite unless `expr` is rational in Z."""
    if expr == Z or not expr.has(Z):
        return int(expr == Z)
    if expr.is_Pow and expr.exp.is_Integer:
        return min(abs(expr.exp.p), _LARGEST_DEGREE + 1) * _degree(expr.base)
    if expr.is_Add and expr.is_polynomial(Z):
        return max(map(_degree, expr.args))
    return sum(map(_degree, expr.args)) if expr.is_Add or expr.is_Mul else float("inf")


def _zeros_of_rational_function(expr: sp.Expr) -> list[sp.Expr] | None:
    if _degree(expr) > _LARGEST_DEGREE or expr.has(sp.I):
        return None
    numerator = guarded(lambda: sp.Poly(expr.as_numer_denom()[0], Z))
    if numerator.degree() <= 2:
        return _zeros_of_quadratic(*([_ZERO] * 2 + numerator.all_coeffs())[-3:])
    if not (numerator.domain.is_ZZ or numerator.domain.is_QQ):
        return None
    return [point for factor, _ in guarded(numerator.factor_list)[1] for point in _zeros_of_irreducible(factor)]


def _zeros_of_irreducible(factor: sp.Poly) -> list[sp.Expr]:
    if factor.degree() <= 2:
        return _zeros_of_quadratic(*([_ZERO, *factor.all_coeffs()])[-3:])
    ctx, coefficients = context(4 * ROOT_DIGITS), [int(c) for c in factor.clear_denoms()[1].all_coeffs()]
    brackets = [[ctx.mpf(end.p) / end.q for end in ends] for ends, _ in guarded(factor.intervals)]
    options = {"solver": "bisect", "verify": False, "maxsteps": ctx.prec}
    return [sp.Float(ctx.findroot(lambda z: ctx.polyval(coefficients, z), b, **options), ROOT_DIGITS) for b in brackets]


def _zeros_of_quadratic(a: sp.Expr, b: sp.Expr, c: sp.Expr) -> list[sp.Expr]:
    if a == 0:
        return [] if b == 0 else [-c / b]
    discriminant = sp.expand(b**2 - 4 * a * c)
    if _sign(discriminant) == -1:
        return []
    return [(side * build.power(discriminant, sp.S.Half) - b) / (2 * a) for side in (-1, 1)]
