"""Find, by branch and bound, the few intervals where a product of very many terms has any mass.

Neighbouring sources are put in bins. Over an interval of θ a bin adds at most count · max g, and the maximum of g over
a range is at an end or at one of its peaks. So a bound costs a few thousand evaluations however many sources there are.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import sympy as sp

from credence.formulas.arithmetic import DOUBLES, Array
from credence.formulas.compile import compile_expression
from credence.formulas.symbols import Z
from credence.quadrature.integrand import Growth
from credence.quadrature.product import Factor, Shape

LIMIT = 1e300
_BINS = 1024
_SCALE_BINS = 16
_LOUD = 1e9
_MOST_ROUNDS = 80
_MOST_CELLS = 256
_GRID_MARGIN = 0.05
_THETA, _START, _POSITION, _SCALE = sp.symbols("theta start position scale", real=True)


@lru_cache(maxsize=256)
def peaks_of(shape: Shape) -> tuple[Array, Array]:
    """Where g has local maxima, and bounds on its values there. A pole counts as its value 10⁻¹² widths away."""
    marks = [(float(centre), float(width)) for centre, width in shape.landmarks] or [(0.0, 1.0)]
    ends = [end for end in shape.support if not end.is_infinite]
    marks += [(float(point), min(width for _, width in marks)) for point in (*shape.breakpoints, *ends)]
    steps = np.concatenate([np.geomspace(1e-12, 0.02, 40), np.linspace(0.04, 4, 100), np.geomspace(4.1, 1e9, 200)])
    z = np.unique([centre + width * sign * steps for centre, width in marks for sign in (-1, 1)])
    z = z[(z > float(shape.support[0])) & (z < float(shape.support[1]))]
    values = np.concatenate([[-math.inf], compile_expression(shape.log_kernel, [Z])(z), [-math.inf]])
    tops = (values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])
    inner = tops & ((z > z[0]) | (shape.support[0] in ends)) & ((z < z[-1]) | (shape.support[1] in ends))
    return z[inner], values[1:-1][inner] + _GRID_MARGIN


class Bins:
    """A factor's sources in bins of similar position and scale. Bounds are relative to the value at `start`."""

    def __init__(self, factor: Factor, start: float) -> None:
        self.shape, self.start = factor.shape, start
        self.g = compile_expression(self.shape.log_kernel, [Z])
        x, scales = factor.positions.floats(), np.broadcast_to(factor.scales.floats(), len(factor))
        self.sorted, self.narrowest = (
            np.sort(x) if len(factor.scales) > 1 or (x[1:] < x[:-1]).any() else x,
            np.abs(scales).min(),
        )
        order, edges = _binned(x, scales if len(factor.scales) > 1 else None)
        x, scales = x[order], scales[order]
        pad = 0 if factor.positions.values.dtype != object and not factor.positions.logarithmic else 4e-16
        self.low, self.high = np.minimum.reduceat(x, edges), np.maximum.reduceat(x, edges)
        self.scales = np.minimum.reduceat(scales, edges), np.maximum.reduceat(scales, edges)
        self.counts = np.add.reduceat(factor.counts[order], edges).astype(float)
        base = self._value((self.low - start) / self.scales[0])
        self.loud = np.flatnonzero(
            (np.abs(base) > _LOUD) & (self.low == self.high) & (self.scales[0] == self.scales[1])
        )
        self.base = np.zeros(len(base))
        self.base[self.loud] = base[self.loud]
        self.low, self.high = self.low - pad * np.abs(self.low), self.high + pad * np.abs(self.high)

    def _value(self, z: Array) -> Array:
        lower, upper = (float(end) for end in self.shape.support)
        return self.g(np.clip(z, max(np.nextafter(lower, upper), -1e308), min(np.nextafter(upper, lower), 1e308)))

    def _loud_increments(self, theta: Array) -> Array:
        """A far outlier's term would swamp the others in doubles, so its change from `start` is taken exactly."""
        return _increment(self.shape.log_kernel)(
            theta[:, None], self.start, self.low[self.loud], self.scales[0][self.loud]
        )

    def bounds(self, left: Array, right: Array) -> tuple[Array, Array]:
        """An upper bound on the sum over each interval, and a lower one if g has no valley in range."""
        corners = [
            (x - theta[:, None]) / s
            for x, theta in ((self.low, right), (self.high, left))
            for s in self._distinct_scales
        ]
        first, last = np.minimum.reduce(corners), np.maximum.reduce(corners)
        ends = [self._value(first), self._value(last)]
        if self.loud.size:
            ends[0][:, self.loud], ends[1][:, self.loud] = self._loud_increments(left), self._loud_increments(right)
        most = np.maximum(*ends)
        for z, height in zip(*peaks_of(self.shape), strict=True):
            most = np.where((first <= z) & (z <= last), np.maximum(most, height - self.base), most)
        return most @ self.counts, np.minimum(*ends) @ self.counts

    @property
    def _distinct_scales(self) -> Sequence[Array]:
        return self.scales[:1] if (self.scales[0] == self.scales[1]).all() else self.scales

    def hidden(self, left: Array, right: Array) -> Array:
        """How far the peaks of the sources inside each short interval can lift the sum above its ends."""
        gain, length = np.zeros(len(left)), (right - left) / self.narrowest
        for z, height in zip(*peaks_of(self.shape), strict=True):
            shifts = self.scales[0].min() * z, self.scales[1].max() * z
            inside = np.searchsorted(self.sorted, right + max(shifts), "right") - np.searchsorted(
                self.sorted, left + min(shifts)
            )
            rise = (
                height
                - _GRID_MARGIN * (1 - np.minimum(length, 1))
                - np.minimum(self._value(z - length), self._value(z + length))
            )
            gain += np.where(inside, inside * self.counts.sum() / len(self.sorted) * np.maximum(rise, 0), 0)
        return gain


@lru_cache(maxsize=256)
def _increment(log_kernel: sp.Expr) -> Callable[..., Array]:
    now, before = (log_kernel.xreplace({Z: (_POSITION - theta) / _SCALE}) for theta in (_THETA, _START))
    return compile_expression(now - before, [_THETA, _START, _POSITION, _SCALE])


def _binned(x: Array, scales: Array | None) -> tuple[Array | slice, Array]:
    """An order for the sources, and where each bin starts in it: at quantiles, and at the widest gaps."""
    order: Array | slice = slice(None)
    edges = [np.arange(0, len(x), -(-len(x) // _BINS))]
    if scales is not None:
        band = np.searchsorted(np.quantile(scales[:: 1 + len(x) // 10**4], np.linspace(0, 1, _SCALE_BINS)), scales)
        order = np.lexsort((x, band))
        edges.append(1 + np.flatnonzero(np.diff(np.sort(band))))
    elif (x[1:] < x[:-1]).any():
        order = np.argsort(x)
    if len(x) > _BINS:
        edges.append(1 + np.argpartition(np.diff(x[order]), -_BINS // 4)[-_BINS // 4 :])
    return order, np.unique(np.concatenate(edges))


def allowance(growth: Growth, left: Array, right: Array, best: int, width: float) -> Array:
    """How far below the best interval each may lie and still matter, given its length and the weights there."""
    distance = np.maximum(np.abs(right - left[best]), np.abs(left - left[best]))
    return growth.depth + (growth.power + 1) * (np.log(width + distance) - math.log(width)) + growth.rate * distance


def coarse_windows(
    bins: Sequence[Bins], lower: float, upper: float, growth: Growth
) -> list[tuple[float, float]] | None:
    """Intervals that hold all the mass that matters, or None if doubles cannot confine it."""
    start, width = bins[0].start, min(each.narrowest for each in bins) / sum(each.counts.sum() for each in bins)
    width *= min(float(w) for each in bins for _, w in each.shape.landmarks or [(0, 1)])
    marks = np.concatenate([each.sorted[:: 1 + len(each.sorted) // 12] for each in bins])
    edges = np.unique(np.clip([lower, upper, start, *marks], lower, upper))
    left, right, floor = edges[:-1], edges[1:], -math.inf
    with DOUBLES.active():
        for _ in range(_MOST_ROUNDS):
            most, least = np.sum([each.bounds(left, right) for each in bins], axis=0)
            most = np.where(np.isnan(most), math.inf, most)
            best = int(np.argmax(np.nan_to_num(least, nan=-math.inf, neginf=-math.inf)))
            floor = np.fmax(floor, least[best])
            kept = most >= floor - 1e-12 * abs(floor) - allowance(growth, left, right, best, width)
            left, right, slack, most = left[kept], right[kept], (most - least)[kept], most[kept]
            middle = start + np.sinh((np.arcsinh((left - start) / 1e8) + np.arcsinh((right - start) / 1e8)) / 2) * 1e8
            middle = np.where((left < middle) & (middle < right), middle, left / 2 + right / 2)
            # Halving helps only while an interval's slack exceeds what the bins themselves cause.
            wide = (left < middle) & (middle < right) & ~(slack < growth.depth)
            if len(left) > 48 and (right - left).max() < 8 * (right - left).min():
                wide[:] = False
            if not wide.any() or len(left) > _MOST_CELLS:
                break
            left, right = np.sort(np.concatenate([left, middle[wide]])), np.sort(np.concatenate([right, middle[wide]]))
    if not len(left) or not floor > -math.inf or left[0] <= -LIMIT or right[-1] >= LIMIT:
        return None
    return joined(left, right)


def joined(left: Array, right: Array) -> list[tuple[float, float]]:
    """Sorted intervals, with those that touch made one."""
    breaks = np.flatnonzero(left[1:] > right[:-1])
    return list(zip(left[np.append(0, breaks + 1)].tolist(), right[np.append(breaks, -1)].tolist(), strict=True))
