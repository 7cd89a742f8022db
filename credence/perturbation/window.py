"""Expectations over θ of functions that are costly, or only computable, where the mass is.

The integral is confined to a window outside which the density is negligible. The window is widened until the
functions are negligible at its edges too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from credence.errors import AccuracyError
from credence.quadrature.batch import Nodes, integrate_rows
from credence.quadrature.batch_panels import Array

LogDensity = Callable[[Array, Array], Array]
Functions = Callable[[Array, Array, Array], Sequence[Array]]
"""Of anchors, offsets, and a factor by which each value may be less accurate than usual."""

_DEPTHS = (28.0, 36.0, 60.0, 150.0, 600.0)
_RUNGS, _FARTHEST = 6, 1e290
_TOLERANCE, _ACCEPTED, _NEGLIGIBLE = 1e-9, 1e-8, 1e-11
_BESIDE = np.array([0, -0.3, 0.3])
LOG_MOST_SLACK = 22.0


class Window(NamedTuple):
    """Limits and the anchors between them; then points left out, each with the log of the mass around it."""

    lower: float
    upper: float
    anchors: Array
    widths: Array
    outside: Array
    log_outside: Array
    depth: float


@dataclass(frozen=True)
class Axis:
    """An unnormalised density on an interval, with anchors at its modes, kinks and other features."""

    log_density: LogDensity
    anchors: Array
    widths: Array
    lower: float
    upper: float

    def with_kinks(self, kinks: Array) -> "Axis":
        """The same density with more anchors, each as wide as its neighbours allow."""
        kinks = np.setdiff1d(kinks[(kinks > self.lower) & (kinks < self.upper)], self.anchors)
        if not len(kinks):
            return self
        anchors, widths, _ = self._features
        widths = np.append(self.widths, np.interp(kinks, anchors, widths))
        return replace(self, anchors=np.append(self.anchors, kinks), widths=widths)

    def _log_shares(self, anchors: Array, offsets: Array, widths: Array) -> Array:
        with np.errstate(all="ignore"):
            inside = (offsets > self.lower - anchors) & (offsets < self.upper - anchors)
            shares = np.full(inside.shape, -np.inf)
            anchors, offsets, widths = (
                np.broadcast_to(part, inside.shape)[inside] for part in (anchors, offsets, widths)
            )
            if inside.any():
                shares[inside] = self.log_density(anchors, offsets) + np.log(widths)
        return np.where(shares < np.inf, shares, -np.inf)

    @cached_property
    def _features(self) -> tuple[Array, Array, Array]:
        """The anchors in order, their widths, and the log of the mass near each."""
        anchors, first = np.unique(np.clip(self.anchors, self.lower, self.upper), return_index=True)
        widths = np.minimum(self.widths[first], self.upper - self.lower)[:, None]
        return anchors, widths[:, 0], self._log_shares(anchors[:, None], widths * _BESIDE, widths).max(axis=1)

    def window(self, depth: float) -> Window:
        """Where the mass is within a factor exp(-depth) of its peak."""
        anchors, widths, shares = self._features
        first, last = np.flatnonzero(shares >= shares.max() - depth)[[0, -1]]
        lower, left = self._edge(anchors[first], -widths[first], self.lower, shares.max(), depth)
        upper, right = self._edge(anchors[last], widths[last], self.upper, shares.max(), depth)
        kept = (anchors >= lower) & (anchors <= upper)
        outside, log_outside = np.append([lower, upper], anchors[~kept]), np.append([left, right], shares[~kept])
        live = log_outside > -np.inf
        return Window(lower, upper, anchors[kept], widths[kept], outside[live], log_outside[live], depth)

    def _edge(self, start: float, step: float, end: float, peak: float, depth: float) -> tuple[float, float]:
        """Walk outwards in growing steps until the mass is negligible. Returns the edge, and the log mass there."""
        offsets = step * 1.5 ** np.arange(_RUNGS)
        while abs(offsets[-1]) < _FARTHEST:
            for offset, share in zip(offsets, self._log_shares(np.array(start), offsets, np.abs(offsets)), strict=True):
                if abs(offset) >= abs(end - start):
                    return end, -np.inf
                if -np.inf < share < peak - depth:
                    return self._closer(start, offset, peak - depth)
                peak = max(peak, share)
            ratio = 1.5 if abs(offsets[-1] / step) < 1e3 else 4.0
            offsets = offsets[-1] * ratio ** np.arange(1, _RUNGS + 1)
        if share > -np.inf:
            raise AccuracyError("the mass reaches beyond the range of doubles; use a proper prior with lighter tails")
        return end, -np.inf

    def _closer(self, start: float, offset: float, level: float) -> tuple[float, float]:
        """The nearest of some points up to `offset` beyond which the mass stays below `level`."""
        offsets = offset * np.linspace(1, 0.25, 16)
        shares = self._log_shares(np.array(start), offsets, np.abs(offsets))
        last = int(np.cumprod(shares < level).sum()) - 1
        return start + offsets[max(last, 0)], shares[max(last, 0)]

    def _integrate(self, window: Window, functions: Functions | None, tolerance: float) -> Nodes:
        def weights(_: Array, anchor: Array, offset: Array) -> Sequence[Array]:
            assert functions is not None
            return functions(anchor, offset, self.slack(anchor, offset, window.depth))

        nodes = integrate_rows(
            lambda _, anchor, offset: self.log_density(anchor, offset),
            window.anchors[None],
            window.widths[None],
            window.lower,
            window.upper,
            tolerance,
            weights if functions else None,
            strict=False,
        )
        if not (nodes.error[0] <= _ACCEPTED and np.isfinite(nodes.log_integral[0])):
            raise AccuracyError("an average over the parameter did not converge in doubles; simplify the model")
        return nodes

    @cached_property
    def mass(self) -> Nodes:
        return self._integrate(self.window(_DEPTHS[0]), None, _TOLERANCE)

    @cached_property
    def middle(self) -> tuple[float, float]:
        """The most probable node, and the interquartile range."""
        nodes = self.mass
        peak = (nodes.anchor + nodes.offset).flat[nodes.probability.argmax()]
        return float(peak), float(nodes.quantile(0.75)[0] - nodes.quantile(0.25)[0])

    def rarity(self, anchor: Array, offset: Array) -> Array:
        """Minus the log of the probability around each point, roughly."""
        peak, spread = self.middle
        with np.errstate(all="ignore"):
            log_share = self.log_density(anchor, offset) + np.log(np.abs(anchor + offset - peak) + spread)
            return np.asarray(np.fmax(self.mass.log_integral[0] - log_share, 0))

    def slack(self, anchor: Array, offset: Array, depth: float) -> Array:
        """From 1 at the peak to its most at the edge of the window, where the functions have ceased to matter."""
        return np.asarray(np.exp(LOG_MOST_SLACK * np.minimum(self.rarity(anchor, offset) / depth, 1)))

    def nodes(self, functions: Functions, tolerance: float = _TOLERANCE) -> tuple[Nodes, Window]:
        """Nodes on which the expectations of the functions converge, and the window that holds them."""
        with np.errstate(all="ignore"):
            mass = self.mass
            values = functions(mass.anchor, mass.offset, self.slack(mass.anchor, mass.offset, _DEPTHS[0]))
            sizes = [mass.mean(np.abs(f))[0] for f in values]
            for depth in _DEPTHS:
                window = self.window(depth)
                if self._is_wide_enough(window, functions, sizes):
                    return self._integrate(window, functions, tolerance), window
        raise AccuracyError("an average over the parameter is infinite or converges too slowly; use lighter tails")

    def _is_wide_enough(self, window: Window, functions: Functions, sizes: Sequence[float]) -> bool:
        if not len(window.outside):
            return True
        shares, zero = np.exp(window.log_outside - self.mass.log_integral[0]), np.zeros(len(window.outside))
        near = shares > 0
        values = functions(window.outside[near], zero[near], zero[near] + np.exp(LOG_MOST_SLACK)) if near.any() else []
        return all(
            np.all(shares[near] * np.abs(f) <= _NEGLIGIBLE * size) for f, size in zip(values, sizes, strict=False)
        )
