"""The functions behind stable forms that NumPy and mpmath lack, once for doubles and once for any precision.

In doubles nan means "ask mpmath", so a function need only cover the range where SciPy is accurate.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

Array = Any

_LAGUERRE_NODES = 24
_SCIPY_NAMES = {"loggamma": "gammaln", "erf": "erf", "erfc": "erfc", "gamma": "gamma", "digamma": "psi"}
_SCIPY_NAMES |= {name: name for name in ("hyp0f1", "hyp1f1", "hyp2f1", "erfinv", "erfcinv")}
_MPMATH_NAMES = {"ceiling": "ceil", "LambertW": "lambertw", "Ei": "ei", "Si": "si", "Ci": "ci", "polygamma": "psi"}
# exp, sin and their kin need as many bits as their argument has before the point.
LARGEST_MAGNITUDE = 1 << 16


def _scipy() -> Any:
    from scipy import special

    return special


@cache
def _laguerre() -> Any:
    return np.polynomial.laguerre.laggauss(_LAGUERRE_NODES)


def _log_scaled_expint(order: Array, x: Array) -> Array:
    """log(eˣ·Eₙ(x)); for large x from eˣ·Eₙ(x) = ∫ e⁻ˢ (1 + s/x)⁻ⁿ ds / x."""
    if np.ndim(order):
        return np.nan * x
    x = np.where(x > 1e-100, x, np.nan)
    if order >= 1:
        near = _scipy().expn(int(order), x) if order % 1 == 0 else np.nan * x
    else:
        near = _scipy().gammaincc(1 - order, x) * _scipy().gamma(1 - order) * x ** (order - 1)
    far = sum(weight * (1 + node / x) ** -order for node, weight in zip(*_laguerre(), strict=True)) / x
    return np.where(x > 20 + 2 * abs(order), np.log(far), np.log(np.where(near > 0, near, np.nan)) + x)


def _log_scaled_bessel(kind: str) -> Callable[[Array, Array], Array]:
    def function(order: Array, x: Array) -> Array:
        if not np.ndim(order) and order in (0, 1):
            return np.log(getattr(_scipy(), f"{kind}{order:.0f}e")(x))
        return np.log(getattr(_scipy(), f"{kind}ve")(order, x))

    return function


_DOUBLES: dict[str, Callable[..., Array]] = {
    "log_erfc": lambda x: _scipy().log_ndtr(-math.sqrt(2) * x) + math.log(2),
    "log_scaled_expint": _log_scaled_expint,
    "log_scaled_besselk": _log_scaled_bessel("k"),
    "log_scaled_besseli": _log_scaled_bessel("i"),
    "logabs": lambda x: np.log(np.abs(x)),
}


@cache
def in_doubles(name: str) -> Callable[..., Array]:
    """The function on arrays of doubles."""
    if name in _DOUBLES:
        return _DOUBLES[name]
    if name in _SCIPY_NAMES:
        return getattr(_scipy(), _SCIPY_NAMES[name])  # type: ignore[no-any-return]
    function = getattr(np, _MPMATH_NAMES.get(name, name), None)
    return function if isinstance(function, np.ufunc) else lambda *arguments: np.nan * sum(arguments)


def _exp(ctx: Any, x: Any) -> Any:
    if ctx.mag(x) > LARGEST_MAGNITUDE:
        return ctx.inf if x > 0 else ctx.zero
    return ctx.exp(x)


def _is_huge(ctx: Any, x: Any, order: Any = 0) -> bool:
    """Whether the leading term of an expansion in 1/x is already exact."""
    return bool(ctx.mag(x) > ctx.prec + 2 * max(0, ctx.mag(order)))


def _log_erfc(ctx: Any, x: Any) -> Any:
    if x < -ctx.prec:
        return ctx.log(2)
    if x > 2 * ctx.prec:
        return ctx.log(ctx.hyperu(0.5, 0.5, x * x) if not _is_huge(ctx, x) else 1 / x) - x * x - ctx.log(ctx.pi) / 2
    return ctx.log(ctx.erfc(x))


def _scaled(name: str, sign: int, asymptote: Callable[[Any, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    def function(ctx: Any, order: Any, x: Any) -> Any:
        if _is_huge(ctx, x, order):
            return ctx.log(asymptote(ctx, x))
        return ctx.log(getattr(ctx, name)(order, x) * ctx.exp(sign * x))

    return function


_PRECISE: dict[str, Callable[..., Any]] = {
    "exp": _exp,
    "expm1": lambda ctx, x: ctx.expm1(x) if abs(x) < 1 else _exp(ctx, x) - 1,
    "logabs": lambda ctx, x: ctx.log(abs(x)),
    "loggamma": lambda ctx, x: ctx.re(ctx.loggamma(x)),
    "log_erfc": _log_erfc,
    "log_scaled_expint": _scaled("expint", 1, lambda _, x: 1 / x),
    "log_scaled_besselk": _scaled("besselk", 1, lambda ctx, x: ctx.sqrt(ctx.pi / (2 * x))),
    "log_scaled_besseli": _scaled("besseli", -1, lambda ctx, x: 1 / ctx.sqrt(2 * ctx.pi * x)),
    "uppergamma": lambda ctx, order, x: ctx.gammainc(order, x),
    "lowergamma": lambda ctx, order, x: ctx.gammainc(order, 0, x),
    "Abs": lambda _, x: abs(x),
    "Add": lambda ctx, *terms: ctx.fsum(terms),
    "Mul": lambda ctx, *factors: ctx.fprod(factors),
    "Pow": lambda _, base, exponent: base**exponent,
    "conjugate": lambda ctx, x: ctx.conj(x),
}
_ANY_SIZE = {*_PRECISE, "log", "log1p", "Pow", "atan", "asinh", "acosh", "sign", "re", "im"}


def in_mpmath(ctx: Any, name: str, *arguments: Any) -> Any:
    """The function at numbers of the context `ctx`; nan at a pole, and where the arguments are too large for it."""
    if any(ctx.isnan(x) for x in arguments):
        return ctx.nan
    if name not in _ANY_SIZE and any(ctx.mag(x) > LARGEST_MAGNITUDE for x in arguments):
        return ctx.nan
    try:
        if name in _PRECISE:
            return _PRECISE[name](ctx, *arguments)
        return getattr(ctx, _MPMATH_NAMES.get(name, name))(*arguments)
    except (ValueError, ZeroDivisionError, OverflowError, ctx.NoConvergence):  # how mpmath reports having no value
        return ctx.nan


def complex_value(ctx: Any, expr: sp.Expr, values: dict[sp.Symbol, Any]) -> Any:
    """An expression that passes through complex numbers, as |Γ(1 + iz)| does."""
    if expr.is_Symbol:
        return values[expr]
    if not expr.free_symbols:
        return ctx.convert(expr.evalf(ctx.dps + 5))
    return in_mpmath(ctx, type(expr).__name__, *(complex_value(ctx, argument, values) for argument in expr.args))
