"""The table of special functions: what each does at infinity and at its singular points.

Anywhere else a function is analytic, and its Taylor coefficients come from SymPy's derivatives. To add a function,
add a `Rule` to `RULES` and a row to the test against mpmath.
"""

# A constant is Any, so mypy takes a form combined with one for Any too.
# mypy: disable-error-code="no-any-return"

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import sympy as sp
from gmpy2 import fac, mpq

from credence.asymptotics import hypergeometric as hg
from credence.asymptotics.constants import (
    ONE,
    ZERO,
    Constant,
    as_sympy,
    constant,
    is_complex,
    is_integer,
    require_nonzero,
    settled,
    sign_of,
    varies,
)
from credence.asymptotics.dominance import lead, visible_lead
from credence.asymptotics.doubts import Unsettled
from credence.asymptotics.elementary import HALF, big_o, exp, log, power, sign
from credence.asymptotics.forms import Form, Taylor, compare
from credence.asymptotics.hypergeometric import EULER, PI
from credence.asymptotics.streams import apply
from credence.budget import guarded
from credence.formulas import build

_POINT = sp.Dummy("t", real=True)


@dataclass(frozen=True)
class Rule:
    """A function whose last argument varies. Each part takes that argument's form, then the other arguments."""

    far: Callable[..., Form] | None
    """For an argument that tends to infinity."""
    near: Mapping[int, Callable[..., Form]] = field(default_factory=dict)
    """For an argument that tends to one of these points; it gets the distance from there."""
    poles: bool = False
    """Whether there is a pole at each integer below 1, which `near[0]` then treats given the integer."""
    smooth: bool = False
    """Whether the points in `near` are there only for speed, so that an oscillating argument may cross them."""
    entire: bool = False
    """Whether there is no branch cut that a complex argument could fall on."""


def expand_function(rule: Rule, function: Callable[[sp.Expr], sp.Expr], argument: Form, *others: Any) -> Form:
    """The form of `function` at `argument`."""
    found = visible_lead(argument)
    if found and compare(found.monomial) > 0:
        if rule.far is None:
            raise Unsettled(f"no expansion at infinity is known for {function(sp.Symbol('t'))}")
        require_nonzero(found.coefficient)
        return rule.far(argument, *others)
    centre = found.coefficient if found else ZERO
    small = argument - centre
    if lead(small) is None:
        return argument.field.term(_value(function(as_sympy(centre))))
    if rule.poles and not is_complex(centre) and sign_of(centre) <= 0:
        if is_integer(centre):
            return rule.near[0](small, *others, -int(centre))
        require_nonzero(settled(constant(sp.sin(sp.pi * as_sympy(centre)))))
    for point, near in rule.near.items():
        if (distance := settled(centre - point)) == 0:
            return near(small, *others)
        if not (rule.smooth and varies(centre)):
            require_nonzero(distance)
    if not (rule.entire or argument.is_real() or sign_of(constant(sp.re(as_sympy(centre)))) > 0):
        raise Unsettled(f"{function(sp.Symbol('t'))} has a complex argument that may lie on a branch cut")
    return _taylor(function(_POINT), centre, small)


def _value(expr: sp.Expr) -> Constant:
    if expr.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
        raise Unsettled("a special function is taken at a point where it is infinite")
    return constant(sp.expand_mul(expr))


def _taylor(expr: sp.Expr, centre: Constant, small: Form) -> Form:
    def coefficient(k: int) -> Constant:
        return _value(guarded(build.substitute, _derivative(expr, k), {_POINT: as_sympy(centre)})) / mpq(fac(k))

    return apply(Taylor((expr, centre), coefficient), small)


@lru_cache(maxsize=512)
def _derivative(expr: sp.Expr, order: int) -> sp.Expr:
    derivative = guarded(sp.diff, _derivative(expr, order - 1), _POINT) if order else expr
    if derivative.has(sp.Derivative) and not expr.has(sp.zeta):
        raise Unsettled(f"no derivative is known for {expr.func}")
    return derivative


def _atan_far(w: Form) -> Form:
    return -_atan_near_zero(power(w, -ONE)) + PI * HALF * sign(w)


def _atan_near_zero(e: Form) -> Form:
    return e * hg.series([HALF, ONE], [3 * HALF], -e * e)


def _asin_near_zero(e: Form) -> Form:
    return e * hg.series([HALF, HALF], [3 * HALF], e * e)


def _asin_near_one(e: Form) -> Form:
    return _asin_near_zero(power(e * -HALF, HALF)) * -2 + PI * HALF


def _bernoulli(k: int) -> Constant:
    return constant(sp.bernoulli(k))


def _stirling(w: Form, order: Constant) -> Form:
    """The derivative of log Γ of order `order` + 1."""
    if not is_integer(order) or order < -1 or (w.is_real() and sign(w) < 0):
        raise Unsettled("the gamma function and its derivatives have poles all along the negative axis")
    n, inverse = int(order), power(w, -ONE)
    binet = Taylor(
        ("Binet", n), lambda k: _bernoulli(2 * k + 2) * mpq((-1) ** (n + 1) * fac(2 * k + n + 1), fac(2 * k + 2))
    )
    rest = power(inverse, order + 2) * apply(binet, inverse * inverse)
    if n < 1:
        logarithm = log(w)
        return rest + (logarithm - inverse * HALF if n == 0 else (w - HALF) * logarithm - w + _LOG_ROOT_TWO_PI)
    return rest + power(inverse, order) * (inverse * (order * HALF) + ONE) * mpq((-1) ** (n + 1) * fac(n - 1))


_LOG_ROOT_TWO_PI = constant(sp.log(2) / 2 + sp.log(sp.pi) / 2)
_LOG_GAMMA_AT_ONE = Taylor("loggamma", lambda k: constant(sp.zeta(k)) * mpq((-1) ** k, k) if k > 1 else -EULER * k)


def _gamma_near_pole(e: Form, depth: int = 0) -> Form:
    result = exp(apply(_LOG_GAMMA_AT_ONE, e))
    for k in range(depth + 1):
        result *= power(e - k, -ONE)
    return result


def _polygamma_near_pole(e: Form, order: Constant, depth: int = 0) -> Form:
    if not is_integer(order) or order < 0:
        raise Unsettled("polygamma needs an order that is a natural number")
    result = _taylor(sp.polygamma(int(order), _POINT), ONE, e)
    for k in range(depth + 1):
        result -= power(e - k, -order - 1) * mpq((-1) ** int(order) * fac(int(order)))
    return result


def _lambert_far(w: Form) -> Form:
    """A step of Newton's method on W + log W = log w, then one with the slope 1 + 1/W taken as 1."""
    first = log(w)
    estimate = first - log(first)
    estimate -= estimate * (estimate + log(estimate) - first) * power(estimate + ONE, -ONE)
    residual = estimate + log(estimate) - first
    return estimate - residual + big_o(residual * power(first, -ONE))


def _erfcinv_near_zero(e: Form) -> Form:
    depth = -log(e)
    square = depth - log(depth * PI) * HALF
    step = log(hg.erfc_far(power(square, HALF))) + depth
    return power(square + step + big_o(step * power(depth, -ONE)), HALF)


def _zeta_far(w: Form) -> Form:
    if sign(w) < 0:
        raise Unsettled("zeta has no expansion on the negative axis")
    powers = [exp(w * -constant(sp.log(k))) for k in range(1, 6)]
    return sum(powers[:-1], big_o(powers[-1]))


def _zeta_near_one(e: Form) -> Form:
    return power(e, -ONE) + apply(Taylor("zeta", lambda k: constant(sp.stieltjes(k)) * mpq((-1) ** k, fac(k))), e)


def _upper_gamma(expint: Callable[[Form, Constant], Form]) -> Callable[[Form, Constant], Form]:
    return lambda argument, shape: power(argument, shape) * expint(argument, ONE - shape)


def _upper_gamma_near_zero(e: Form, shape: Constant) -> Form:
    if sign_of(shape) > 0:
        return -hg.lowergamma_near_zero(e, shape) + hg.gamma(shape)
    return _upper_gamma(hg.expint_near_zero)(e, shape)


def _beta_near_one(e: Form, a: Constant, b: Constant) -> Form:
    if sign_of(b) <= 0:
        return power(e + ONE, a) * (ONE / a) * hg.gauss_near_one(e, [a, ONE - b], [a + ONE])
    return -hg.beta_near_zero(-e, b, a) + hg.gamma(a) * hg.gamma(b) / hg.gamma(a + b)


_LAMBERT_AT_ZERO = Taylor("W", lambda k: mpq((-k) ** (k - 1), fac(k)) if k else ZERO)

RULES: dict[str, Rule] = {
    "atan": Rule(_atan_far, {0: _atan_near_zero}, smooth=True),
    "asin": Rule(None, {0: _asin_near_zero, 1: _asin_near_one, -1: lambda e: -_asin_near_one(-e)}),
    "erf": Rule(lambda w: -hg.erfc_far(w) + ONE, {0: hg.erf_near_zero}, smooth=True, entire=True),
    "erfc": Rule(hg.erfc_far, {0: lambda e: -hg.erf_near_zero(e) + ONE}, smooth=True, entire=True),
    "erfi": Rule(hg.erfi_far, {0: lambda e: hg.erf_near_zero(e, 1)}, smooth=True, entire=True),
    "erfinv": Rule(None, {1: lambda e: _erfcinv_near_zero(-e), -1: lambda e: -_erfcinv_near_zero(e)}),
    "Ei": Rule(hg.ei_far, {0: hg.ei_near_zero}),
    "expint": Rule(hg.expint_far, {0: hg.expint_near_zero}),
    "uppergamma": Rule(_upper_gamma(hg.expint_far), {0: _upper_gamma_near_zero}),
    "lowergamma": Rule(lambda w, a: -_upper_gamma(hg.expint_far)(w, a) + hg.gamma(a), {0: hg.lowergamma_near_zero}),
    "gamma": Rule(lambda w: exp(_stirling(w, -ONE)), {0: _gamma_near_pole}, poles=True, entire=True),
    "loggamma": Rule(lambda w: _stirling(w, -ONE), {0: lambda e, k=0: log(_gamma_near_pole(e, k))}, poles=True),
    "polygamma": Rule(_stirling, {0: _polygamma_near_pole}, poles=True, entire=True),
    "besseli": Rule(hg.besseli_far, {0: hg.besseli_near_zero}),
    "besselj": Rule(hg.besselj_far, {0: lambda e, order: hg.besseli_near_zero(e, order, -1)}),
    "besselk": Rule(hg.besselk_far, {0: hg.besselk_near_zero}),
    "hyper": Rule(hg.hyper_far, {0: lambda e, above, below: hg.series(above, below, e)}),
    "2F1": Rule(hg.hyper_far, {0: lambda e, above, below: hg.series(above, below, e), 1: hg.gauss_near_one}),
    "betainc": Rule(None, {0: hg.beta_near_zero, 1: _beta_near_one}),
    "LambertW": Rule(_lambert_far, {0: lambda e: apply(_LAMBERT_AT_ZERO, e)}),
    "zeta": Rule(_zeta_far, {1: _zeta_near_one}),
}
