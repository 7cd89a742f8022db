"""Finds the modes and components of a typed formula, for quadrature and sampling to start from."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from credence.budget import checkpoint
from credence.densities.constants import Support, is_infinite
from credence.densities.features import PERIODIC, Feature, distinct, features
from credence.densities.singularities import breakpoints_of
from credence.formulas import build
from credence.formulas.compile import compile_expression
from credence.formulas.enclosure import domain_of, never_negative
from credence.formulas.logarithm import log_of
from credence.formulas.symbols import Z

Array = NDArray[np.float64]
LogDensity = Callable[[Any], Array]

_STEPS = 2.0 ** np.arange(-6, 3)
_NEGLIGIBLE = 15
_EXPONENTS_AT_ONCE = 4
_MOST_MODES = 8
_MOST_BREAKPOINTS = 8


@lru_cache(maxsize=256)
def landmarks_of(log_kernel: sp.Expr, support: Support) -> tuple[Feature, ...]:
    """(centre, width) of the modes of the kernel and of each term in a sum, and of its features; the heaviest first.

    >>> landmarks_of(100 * sp.log(Z) - Z, (sp.S.Zero, sp.oo))[0]
    (100, 8)
    """
    found = list(features(log_kernel, support))
    for component in (log_kernel, *_components(log_kernel, support)):
        checkpoint()
        found += _modes(component, support)
    log_f = _inside(log_kernel, support)
    heaviest_first = sorted(distinct(found), key=lambda landmark: -_log_mass(log_f, landmark))
    return tuple(heaviest_first)


def _components(log_kernel: sp.Expr, support: Support) -> Iterator[sp.Expr]:
    """The logarithm of each term of a sum of bumps, since one may be too small to make a mode of the whole."""
    domain = domain_of(*support)
    for node in sorted(log_kernel.atoms(sp.log), key=sp.default_sort_key):
        for term in node.args[0].args if node.args[0].is_Add else ():
            if not term.is_polynomial(Z) and not term.has(sp.I, *PERIODIC):
                yield from (log_of(sign * term, domain) for sign in (1, -1) if never_negative(sign * term, domain))


def _inside(log_kernel: sp.Expr, support: Support) -> LogDensity:
    """The kernel in doubles, and -inf wherever it has no value."""
    evaluate, low, high = compile_expression(log_kernel, [Z]), float(support[0]), float(support[1])

    def log_f(z: Any) -> Array:
        values = np.full(len(z), -math.inf)
        within = (low < z) & (z < high)
        values[within] = evaluate(z[within]) if within.any() else ()
        return np.where(np.isnan(values), -math.inf, values)

    return log_f


def _log_mass(log_f: LogDensity, landmark: Feature) -> float:
    centre, width = map(float, landmark)
    if not (math.isfinite(centre) and 0 < width < math.inf):
        return math.inf
    return float(log_f(centre + width * np.array([-0.25, 0.25])).max()) + math.log(width)


def _modes(log_kernel: sp.Expr, support: Support) -> list[Feature]:
    log_f = _inside(log_kernel, support)
    marked = [
        *(end for end in support if not is_infinite(end)),
        *breakpoints_of(log_kernel, support)[:_MOST_BREAKPOINTS],
    ]
    starts = [*features(log_kernel, support), *((point, sp.S.One) for point in marked)] or [(sp.S.Zero, sp.S.One)]
    rays = [_ray(log_f, float(centre), side * float(width)) for centre, width in starts for side in (-1, 1)]
    grid = np.unique(np.concatenate([[float(centre) for centre, _ in starts], *rays]))
    grid = grid[np.isfinite(grid)]
    values = log_f(grid)
    peaks = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    highest = sorted(peaks, key=lambda i: -values[i])[: 1 if log_kernel.has(*PERIODIC) else _MOST_MODES]
    modes = [_refined(log_f, *grid[i - 1 : i + 2]) for i in highest]
    landmarks = [_landmark(log_f, *mode, marked) for mode in modes]
    return [landmark for landmark in landmarks if landmark]


def _ray(log_f: LogDensity, origin: float, step: float) -> Array:
    """Points ever farther from `origin`: for a while unless the density is negligible, then while it rises."""
    if not (math.isfinite(origin) and 1e-290 < abs(step) < 1e290):
        return np.array([])
    offsets = step * _STEPS
    values = log_f(origin + offsets)
    while abs(offsets[-1]) < 1e290:
        is_near = abs(offsets[-1] / step) < 64
        if not (values[-1] > values[-2] or (is_near and values[-1] > values.max() - _NEGLIGIBLE)):
            break
        farther = offsets[-1] * (np.array([2.0]) if is_near else 4.0 ** np.arange(1, 5))
        offsets, values = np.append(offsets, farther), np.append(values, log_f(origin + farther))
    return origin + offsets


def _refined(log_f: LogDensity, low: float, best: float, high: float) -> tuple[float, float]:
    """The top of the peak in a bracket, and a distance that is small beside the peak."""
    for _ in range(20):
        grid = np.unique(np.append(np.linspace(low, high, 16), best))
        if len(grid) < 5:
            break
        values = log_f(grid)
        i = 1 + int(np.argmax(values[1:-1]))
        low, best, high = grid[i - 1 : i + 2]
        if values[i] == math.inf or values[i] < max(values[i - 1], values[i + 1]) + 1e-4:
            break
    return best, high - low


def _landmark(log_f: LogDensity, mode: float, small: float, marked: list[sp.Expr]) -> Feature | None:
    """The mode as a short fraction, with its width as a power of 2."""
    exponent = _scale_exponent(log_f, mode, small)
    if exponent is None:
        return None
    width = build.power(sp.Integer(2), sp.Integer(exponent))
    nearest = min(marked, key=lambda point: abs(float(point) - mode), default=None)
    if nearest is not None and abs(float(nearest) - mode) < width / 8:
        return nearest, width
    return round(8 * sp.Rational(mode) / width) * width / 8, width


def _scale_exponent(log_f: LogDensity, mode: float, small: float) -> int | None:
    """log₂ of the first distance t above `small` at which t·f(mode ± t) stops growing; None if it never does."""
    for first in range(math.frexp(small)[1] - 1, 990, _EXPONENTS_AT_ONCE):
        distances = np.ldexp(1.0, np.arange(first, first + _EXPONENTS_AT_ONCE + 1))
        values = np.maximum(log_f(mode - distances), log_f(mode + distances))
        stops = np.flatnonzero(~(values[1:] + math.log(2) > values[:-1]))
        if stops.size:
            return first + int(stops[0])
    return None
