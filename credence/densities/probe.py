"""The value of a formula at one point, with a sign that can be trusted.

Compiled kernels promise a small absolute error and a real result. Validation asks other things: the sign of
erf(z + 1) - erf(z - 1) where both terms round to 1, and whether a value is real at all. So this counts the bits that
each step loses, and starts again with more when too few are left.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import mpmath
import sympy as sp

from credence.budget import checkpoint
from credence.formulas.symbols import Z

QUICK = (96, 512)
THOROUGH = (*QUICK, 4096)
_KEPT_BITS = 24
_LARGEST_MAGNITUDE = 1000
_NAMES = {"ceiling": "ceil", "LambertW": "lambertw", "Ei": "ei", "polygamma": "psi", "conjugate": "conj", "Abs": "fabs"}
_CALLS: dict[str, Any] = {
    "Pow": lambda ctx, base, exponent: base**exponent,
    "Mul": lambda ctx, *factors: ctx.fprod(factors),
    "Max": lambda ctx, *values: max(values),
    "Min": lambda ctx, *values: min(values),
    "Heaviside": lambda ctx, x, at_zero: at_zero if not x else ctx.mpf(x > 0),
    "uppergamma": lambda ctx, order, x: ctx.gammainc(order, x),
    "lowergamma": lambda ctx, order, x: ctx.gammainc(order, 0, x),
    "erfcinv": lambda ctx, x: ctx.erfinv(1 - x),
    "betainc_regularized": lambda ctx, *args: ctx.betainc(*args, regularized=True),
}
_ANY_SIZE = {"Mul", "Abs", "Max", "Min", "log", "sign", "Heaviside", "atan", "asinh", "tanh", "re", "im"}
_WITH_ZEROS = {"log", "loggamma", "sin", "cos", "tan", "besselj", "Ei", "polygamma", "acos", "acosh"}


class _Unknown(Exception):
    """No digit of the value is known at this precision."""


@lru_cache(maxsize=16)
def context(bits: int) -> Any:
    """A private mpmath context."""
    ctx = mpmath.MPContext()
    ctx.prec = bits
    return ctx


@lru_cache(maxsize=4096)
def _constant(expr: sp.Expr, bits: int) -> Any:
    ctx = context(bits)
    if expr.is_Rational:
        return ctx.mpf(expr.p) / expr.q
    parts = expr.evalf(bits // 3 + 1).as_real_imag()
    if not all(part.is_Number and part.is_finite for part in parts):
        raise _Unknown
    return ctx.mpc(*parts) if parts[1] else ctx.mpf(parts[0])


def _tracked(expr: sp.Expr, z: Any, ctx: Any) -> tuple[Any, float]:
    """The value, and how many of its last bits may be wrong."""
    if expr == Z:
        return z, 0
    if isinstance(expr, sp.Tuple):
        return [_constant(parameter, ctx.prec) for parameter in expr], 0
    if not expr.has(Z):
        return _constant(expr, ctx.prec), 0
    values, losses = zip(*(_tracked(arg, z, ctx) for arg in expr.args), strict=True)
    if expr.is_Add:
        value = ctx.fsum(values)
        lost = max(ctx.mag(term) + loss for term, loss in zip(values, losses, strict=True)) - ctx.mag(value)
    else:
        value, lost = _function(type(expr).__name__, values, ctx)
        lost += max(losses)
    if not lost <= ctx.prec - _KEPT_BITS or not ctx.isfinite(value):
        raise _Unknown
    return value, float(lost)


def _function(name: str, values: Sequence[Any], ctx: Any) -> tuple[Any, float]:
    size = 0 if name in _ANY_SIZE else max(0, ctx.mag(values[-1]))
    if size > min(_LARGEST_MAGNITUDE, ctx.prec) or not (name in _CALLS or hasattr(ctx, _NAMES.get(name, name))):
        raise _Unknown
    try:
        value = _CALLS[name](ctx, *values) if name in _CALLS else getattr(ctx, _NAMES.get(name, name))(*values)
    except (ZeroDivisionError, ValueError, TypeError, OverflowError, mpmath.libmp.NoConvergence):
        raise _Unknown from None  # mpmath's ways of reporting a pole, a complex comparison or a series too long
    if name not in _WITH_ZEROS:
        return value, 1 + size * (1 if name in ("exp", "Pow") else 2)
    near_zero = max(0, min(ctx.mag(values[-1]), 0) - ctx.mag(value)) if value else math.inf
    return value, 1 + size + near_zero


def probe(expr: sp.Expr, z: Any, precisions: Sequence[int] = QUICK) -> Any:
    """The value at `z` to a few digits at least, as an `mpf` or, if it is not real, an `mpc`. None if unknown.

    `z` is an exact constant, a float or an `mpf`.

    >>> print(float(probe(1 - sp.erf(Z), 10.0)))
    2.08848758376254...e-45
    """
    checkpoint()
    for bits in precisions:
        ctx = context(bits)
        try:
            value, lost = _tracked(expr, _constant(z, bits) if isinstance(z, sp.Expr) else ctx.mpf(z), ctx)
        except _Unknown:
            continue
        is_real = not value.imag or ctx.mag(value.imag) < ctx.mag(value) - (bits - lost) + _KEPT_BITS / 2
        return value.real if is_real else value
    return None
