"""Bounds on an expression over an interval of Z, by interval arithmetic in doubles rounded outward.

It exists to prove signs in microseconds: 2 + sin(z) and log(3 + z²) are positive. Unlike mpmath's intervals it keeps
strictness, since exp(-z²) > 0 although it comes arbitrarily close: a bound of the smallest double means "above 0".
Where an expression may fail to be real, or is not understood, its bounds are None.
"""

import math
import sys
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import sympy as sp

from credence.formulas.symbols import Z

Bounds = tuple[float, float]

EVERYTHING = (-math.inf, math.inf)
ABOVE_ZERO = math.ulp(0.0)
_SLACK = 1e-14
_HUGE = sys.float_info.max
_POSITIVE = (ABOVE_ZERO, math.inf)


def _down(x: float) -> float:
    """A little less than x, and of the same sign."""
    if x > 0:
        return min(x * (1 - _SLACK), _HUGE) if x > 1e-300 else ABOVE_ZERO
    return min(x * (1 + _SLACK), -1e-300) if x < 0 else 0.0


def _up(x: float) -> float:
    return -_down(-x)


def _add(a: Bounds, b: Bounds) -> Bounds:
    return _down(a[0] + b[0]) if a[0] and b[0] else a[0] + b[0], _up(a[1] + b[1]) if a[1] and b[1] else a[1] + b[1]


def _times(x: float, y: float) -> float:
    if not (x and y):
        return 0.0
    if ABOVE_ZERO in (abs(x), abs(y)) or not x * y:
        return math.copysign(ABOVE_ZERO, x) * math.copysign(1, y)
    return x * y


def _multiply(a: Bounds, b: Bounds) -> Bounds:
    products = [_times(x, y) for x in a for y in b]
    return _down(min(products)), _up(max(products))


def _absolute(a: Bounds) -> Bounds:
    return max(a[0], -a[1], 0.0), max(-a[0], a[1])


def _exp(x: float) -> float:
    return math.inf if x > 709 else max(math.exp(x), ABOVE_ZERO)


def _log(x: float) -> float:
    return math.log(x) if x > ABOVE_ZERO else -math.inf


def _increasing(function: Callable[[float], float], a: Bounds) -> Bounds:
    return _down(function(a[0])), _up(function(a[1]))


def _bound_exp(a: Bounds) -> Bounds:
    return _down(_exp(min(a[0], 709))), _up(_exp(a[1]))


def _power(base: Bounds, exponent: Bounds, integer: int | None) -> Bounds | None:
    if integer is None and base[0] < 0:
        return None
    size = _absolute(base)
    low, high = _bound_exp(_multiply(_increasing(_log, size), exponent)) if size[1] else (0.0, math.inf)
    if size[0] == 0 and exponent[1] > 0:
        low = 0.0
    if base[0] >= 0 or integer is None or integer % 2 == 0:
        return low, high
    return (-high, -low) if base[1] <= 0 else (-high, high)


def _hull(parts: list[Bounds]) -> Bounds:
    return min(part[0] for part in parts), max(part[1] for part in parts)


def _bound_cosh(a: Bounds) -> Bounds:
    low, high = _absolute(a)
    return _down(math.cosh(min(low, 700))), _up(_exp(high))


def _bound_odd(a: Bounds) -> Bounds:
    """Only the sign of a function that has the sign of its argument."""
    return min(a[0], ABOVE_ZERO) if a[0] >= 0 else -math.inf, max(a[1], -ABOVE_ZERO) if a[1] <= 0 else math.inf


def _bound_wave(function: Callable[[float], float], crest: float, a: Bounds) -> Bounds:
    """sin or cos: the values at the ends, and ±1 if a crest or a trough may lie between them."""
    slack = _SLACK * (1 + max(-a[0], a[1]))
    if not a[1] - a[0] + slack < 2 * math.pi:
        return -1.0, 1.0
    first, last = math.ceil((a[0] - crest - slack) / math.pi), math.floor((a[1] - crest + slack) / math.pi)
    values = [function(a[0]), function(a[1]), *((-1.0) ** k for k in range(first, last + 1))]
    return max(_down(min(values)), -1.0), min(_up(max(values)), 1.0)


def _is_integer(a: Bounds) -> bool:
    return a[0] == a[1] and a[0].is_integer()


def _positive_if(holds: bool) -> Bounds | None:
    return _POSITIVE if holds else None


_RULES: dict[str, Any] = {
    "Add": lambda *terms: reduce(_add, terms),
    "Mul": lambda *factors: reduce(_multiply, factors),
    "Abs": _absolute,
    "Max": lambda *parts: (max(part[0] for part in parts), max(part[1] for part in parts)),
    "Min": lambda *parts: (min(part[0] for part in parts), min(part[1] for part in parts)),
    "exp": _bound_exp,
    "log": lambda a: _increasing(_log, a) if a[0] >= 0 and a[1] > 0 else None,
    "sin": lambda a: _bound_wave(math.sin, math.pi / 2, a),
    "cos": lambda a: _bound_wave(math.cos, 0.0, a),
    "frac": lambda a: (0.0, 1.0),
    "sign": lambda a: (1.0 if a[0] > 0 else -1.0, -1.0 if a[1] < 0 else 1.0),
    "Heaviside": lambda a, _: (float(a[0] > 0), float(a[1] >= 0)),
    "floor": lambda a: _add(a, (-1.0, 0.0)),
    "ceiling": lambda a: _add(a, (0.0, 1.0)),
    "atan": lambda a: _increasing(math.atan, a),
    "tanh": lambda a: _increasing(math.tanh, a),
    "erf": lambda a: _increasing(math.erf, a),
    "asinh": lambda a: _increasing(math.asinh, a),
    "sinh": _bound_odd,
    "erfi": _bound_odd,
    "cosh": _bound_cosh,
    "sech": lambda a: (ABOVE_ZERO, 1.0),
    "erfc": lambda a: (_down(max(math.erfc(a[1]), ABOVE_ZERO)), _up(max(math.erfc(a[0]), ABOVE_ZERO))),
    "gamma": lambda a: _positive_if(a[0] >= 0),
    "loggamma": lambda a: (-0.13, math.inf) if a[0] >= 0 else None,
    "beta": lambda a, b: _positive_if(min(a[0], b[0]) >= 0),
    "besselj": lambda order, a: (-1.0, 1.0) if order[0] >= 0 and (a[0] >= 0 or _is_integer(order)) else None,
    "besselk": lambda _, a: _positive_if(a[0] >= 0),
    "expint": lambda _, a: _positive_if(a[0] >= 0),
    "uppergamma": lambda _, a: _positive_if(a[0] >= 0),
    "lowergamma": lambda order, a: _bound_odd(a) if order[0] > 0 and a[0] >= 0 else None,
    "besseli": lambda order, a: (_bound_odd(a)[0], math.inf) if order[0] > -1 and a[0] >= 0 else None,
}


def _constant(value: sp.Expr) -> Bounds | None:
    if value.is_Integer and abs(value.p) < 2**53:
        return float(value.p), float(value.p)
    number = value if value.is_Number else value.evalf(17)
    if not number.is_Number or number is sp.nan:
        return None
    if not number or (number.is_Float and number._prec < 53):  # cancellation left no digits
        return EVERYTHING
    double = float(number) or math.copysign(ABOVE_ZERO, 1 if number > 0 else -1)
    return _down(double), _up(double)


@lru_cache(maxsize=4096)
def enclose(expr: sp.Expr, domain: Bounds = EVERYTHING) -> Bounds | None:
    """Bounds that hold wherever `expr` is finite, for Z in `domain` and all values of its parameters.

    >>> enclose(sp.log(2 + sp.sin(Z) + sp.exp(Z) + sp.S.Half))[0] > 0
    True
    """
    if expr.is_Symbol:
        return domain if expr == Z else _POSITIVE if expr.is_positive else EVERYTHING
    if expr.is_Atom:
        return _constant(expr)
    operands = [pair.expr for pair in expr.args] if isinstance(expr, sp.Piecewise) else expr.args
    parts = [part for operand in operands if isinstance(operand, sp.Expr) and (part := enclose(operand, domain))]
    bounds = _combine(expr, parts) if len(parts) == len(operands) else None
    return _constant(expr) if (bounds is None or bounds[0] <= 0 <= bounds[1]) and expr.is_number else bounds


def _combine(expr: sp.Expr, parts: list[Bounds]) -> Bounds | None:
    if expr.is_Pow:
        return _power(parts[0], parts[1], expr.exp.p if expr.exp.is_Integer else None)
    if isinstance(expr, sp.Piecewise):
        return _hull(parts)
    rule = _RULES.get(type(expr).__name__)
    bounds = rule(*parts) if rule else None
    return bounds and (EVERYTHING if math.isnan(bounds[0]) or math.isnan(bounds[1]) else bounds)


def domain_of(low: sp.Expr, high: sp.Expr) -> Bounds:
    """Bounds on Z in the open interval between two exact ends."""
    lower, upper = (enclose(low) or EVERYTHING)[0], (enclose(high) or EVERYTHING)[1]
    return lower or ABOVE_ZERO, upper or -ABOVE_ZERO


def beside(point: sp.Expr, side: int) -> Bounds:
    """Bounds on Z just above (1) or below (-1) an exact finite point, or on both sides of it (0)."""
    low, high = enclose(point) or EVERYTHING
    reach = 1e-9 * (max(-low, high) or 1)
    return (low or ABOVE_ZERO) if side > 0 else low - reach, (high or -ABOVE_ZERO) if side < 0 else high + reach


def proved_sign(expr: sp.Expr, domain: Bounds = EVERYTHING) -> int | None:
    """1 or -1 if `expr` is proved to have that sign throughout, and otherwise None."""
    low, high = enclose(expr, domain) or EVERYTHING
    return 1 if low > 0 else -1 if high < 0 else None


def never_negative(expr: sp.Expr, domain: Bounds = EVERYTHING) -> bool:
    """Whether `expr` is proved real and at least 0 throughout."""
    return (enclose(expr, domain) or EVERYTHING)[0] >= 0
