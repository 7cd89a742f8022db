"""A log density in doubles, at arguments that a double may not be able to hold."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import sympy as sp

from credence.asymptotics import Oscillates, Unsettled, limit, sign_of_constant
from credence.budget import time_budget
from credence.densities import Density
from credence.formulas.arithmetic import DOUBLES, Exact, rational
from credence.formulas.build import substitute
from credence.formulas.compile import compiled
from credence.formulas.pieces import resolved
from credence.formulas.running import run
from credence.formulas.symbols import Z
from credence.quadrature.batch_panels import Array, rule, truncation_error
from credence.tails.joint.decay import X

LOG_RANGE = 300.0
"""Numbers within e^±LOG_RANGE are used as they are, and others through their logs. Their squares are doubles too."""


_PROBES = np.exp(np.concatenate([np.linspace(-40, 12, 400), np.linspace(13, LOG_RANGE + 1, 40)]))
_ULPS = 2048


@lru_cache(maxsize=512)
def _function(expression: sp.Expr, lower: float, upper: float) -> Callable[[Array], Array]:
    """An expression on an interval. Tracking rounding errors triples the cost, so it is kept for those that need it."""
    programs = compiled(expression, (Z,))
    probes = np.concatenate([_PROBES, -_PROBES])
    probes = probes[(probes > lower) & (probes < upper)]
    if not len(probes) or any(root != 0 for _, root in programs.program.inputs):
        return programs.doubles

    def untracked(z: Array) -> Array:
        return np.broadcast_to(run(programs.program, DOUBLES, [z])[0], z.shape)

    with np.errstate(all="ignore"):
        values, errors = programs.in_doubles(lambda program: [probes - float(root) for _, root in program.inputs])
        close = (errors <= _ULPS * np.maximum(np.abs(values), 1)) & (untracked(probes) == values)
        if not (close | (values == -np.inf)).all():
            return programs.doubles

    def checked(z: Array) -> Array:
        values = untracked(z)
        return values if np.isfinite(values.sum()) else programs.doubles(z)

    return checked


@dataclass(frozen=True)
class Kernel:
    """The log kernel of a density, −∞ outside its support. Call it with floating-point warnings off.

    `centre` is the piece of a kernel in pieces that holds around 0, between `centre_ends`.
    """

    density: Density
    lower: float
    upper: float
    centre: sp.Expr | None
    centre_ends: tuple[float, float]

    def __call__(self, z: Array) -> Array:
        if self.centre is None:
            return self._whole(z)
        # Most residuals lie in the central piece, and need not pay for the others.
        outer = np.flatnonzero((z <= self.centre_ends[0]) | (z >= self.centre_ends[1]))
        values = np.array(
            _function(self.centre, *self.centre_ends)(
                np.minimum(np.maximum(z, self.centre_ends[0]), self.centre_ends[1])
            ),
            order="C",
        )
        values.ravel()[outer] = self._whole(z.ravel()[outer])
        return values

    def _whole(self, z: Array) -> Array:
        function = _function(self.density.log_kernel, self.lower, self.upper)
        if self.lower == -np.inf and self.upper == np.inf:
            return function(z)
        values, inside = np.full(z.shape, -np.inf), (z >= self.lower) & (z <= self.upper)
        values[inside] = function(z[inside])
        return values

    @cached_property
    def singular_at_zero(self) -> bool:
        """Whether the formula has a pole, a kink or 0/0 there, so that it may fail at a tiny argument."""
        return 0 in self.density.breakpoints or 0 in self.density.poles

    def is_extreme(self, log_size: Array) -> Array:
        """Where an argument of this log size needs `far`."""
        tiny = (log_size < -LOG_RANGE) & (log_size > -np.inf) if self.singular_at_zero else False
        return np.asarray((log_size > LOG_RANGE) | tiny)

    def far(self, sign: Array, log_size: Array) -> Array:
        """log |z| + log kernel(z), at a huge or a tiny z = sign·exp(log_size)."""
        values = np.full(sign.shape, -np.inf)
        for (side, end), way in product(((-1, self.lower), (1, self.upper)), (-1, 1)):
            if side * end > 0 and (chosen := (sign == side) & (way * log_size > 0)).any():
                values[chosen] = _extreme_kernel(self.density, side, way)(log_size[chosen])
        return values


@lru_cache(maxsize=256)
def kernel_of(density: Density) -> Kernel:
    """The kernel of a density."""
    lower, upper = map(float, density.support)
    cuts = density.breakpoints if density.log_kernel.has(sp.Piecewise) else ()
    ends = [cut for cut in cuts if cut < 0][-1:] + [cut for cut in cuts if cut > 0][:1]
    if len(ends) < 2 or 0 in cuts:
        return Kernel(density, lower, upper, None, (lower, upper))
    centre = resolved(density.log_kernel, lambda quantity: sign_of_constant(quantity.subs(Z, 0)) or None)
    return Kernel(density, lower, upper, centre, (float(ends[0]), float(ends[1])))


@lru_cache(maxsize=256)
def _extreme_kernel(density: Density, side: int, way: int) -> Callable[[Array], Array]:
    """The kernel of log|z| past `way`·LOG_RANGE. A power of z is a straight line there, which cannot overflow."""
    kernel = kernel_of(density.on_log_scale(side))
    if np.isfinite(kernel.upper if way > 0 else kernel.lower) or _has_far_kink(kernel.density):
        return kernel
    with suppress(Unsettled, Oscillates), time_budget():
        far = substitute(kernel.density.log_kernel, {Z: way * X})
        if (slope := limit(far / X, X)).is_finite and (level := limit(far - slope * X, X)).is_finite:
            line = np.polynomial.Polynomial([float(level), way * float(slope)])
            probes = way * LOG_RANGE * 8.0 ** np.arange(4)
            if np.allclose(line(probes), kernel(probes), rtol=2e-15, atol=1e-13):
                return line
    return kernel


def _has_far_kink(density: Density) -> bool:
    return any(abs(point) > LOG_RANGE for point in density.breakpoints)


@lru_cache(maxsize=256)
def landmarks(density: Density) -> tuple[tuple[Exact, Exact], ...]:
    """The centre and the width of each mode. A kernel that is a constant, or a power of e^z, has none."""
    if not density.log_kernel.diff(Z).free_symbols and density.support == (-sp.oo, sp.oo):
        return ()
    return tuple((rational(centre, 256), rational(width, 64)) for centre, width in density.landmarks)


class Shape(NamedTuple):
    """Where an error density has its main mode, how narrow it gets, and the points that panels must not straddle.

    `reach` is the distance from 0 of the farthest of those points and of the finite ends of the support.
    """

    centre: float
    width: float
    kinks: tuple[float, ...]
    reach: float


@lru_cache(maxsize=256)
def shape_of(errors: Density) -> Shape:
    """The shape of an error density. Modes other than the main one count as kinks, so that none is stepped over."""
    modes = [(float(centre), float(width)) for centre, width in landmarks(errors)] or [(0.0, 1.0)]
    centre, width = modes[0]
    kinks = {point for point in map(float, errors.breakpoints) if not _is_smooth(errors, point, width / 4)}
    kinks |= {other for other, _ in modes if abs(other - centre) > width / 2}
    points = [centre, *kinks, *(float(end) for end in errors.support if end.is_finite)]
    return Shape(centre, min(width for _, width in modes), tuple(sorted(kinks)), max(map(abs, points)))


def _is_smooth(errors: Density, point: float, reach: float) -> bool:
    """Whether a polynomial fits across a breakpoint, as it does where a formula is only 0/0."""
    with np.errstate(all="ignore"):
        return bool(truncation_error(kernel_of(errors)(point + reach * rule(24).points)) < 1e-13)


def signed_sum(
    sign: Array, log_size: Array, other_sign: Array | float, other_log_size: Array | float
) -> tuple[Array, Array]:
    """The sign and the log size of a sum of two numbers that are given in that form."""
    larger = np.maximum(log_size, other_log_size)
    ratio = np.where(larger > -np.inf, np.exp(-np.abs(log_size - other_log_size)), 0.0)
    return np.where(log_size >= other_log_size, sign, other_sign), larger + np.log1p(sign * other_sign * ratio)
