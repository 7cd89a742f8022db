"""The automatic proposal, and stratified draws from it.

In the coordinate v of `rays` it is a mixture of

- the pilot's picture p of the posterior, which has a component at each cluster and each mode;
- p^(1/4), which reaches into valleys and tails, so that weights fall to 0 wherever the draws run out;
- a GEP of type IV at each anchor (flat over its width, then the inverse square), in case the picture is wrong;
- |h| p, when the expectation of h is carried by a region that the others would sample too thinly.

Beyond the last knot of a ray it falls exponentially in v, which is a GEP tail of type V with β at most 2.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.display import Displayed, Summary
from credence.montecarlo.pilot import LOG_NEGLIGIBLE, Pilot, Tilt, log_masses
from credence.montecarlo.points import LOG_LARGEST, WIDE, Draws, Floats, log_sum, wide_of
from credence.montecarlo.rays import STRETCH, Spots
from credence.montecarlo.strata import stratified

_POSTERIOR, _TEMPERED, _ANCHORS = 0.8, 0.14, 0.06
_TILTED = 1.0
_TEMPERATURE = 4.0
_LARGEST_TERM = math.log(12)  # of weight · |h| over its mean, before h gets a component of its own
_TAIL_FALL = 700.0  # a tail is one more cell, over which the proposal falls further than a uniform double resolves


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Displayed):
    """The proposal of `method="auto"`: its log density in v at the pilot's knots, and its decay beyond them."""

    pilot: Pilot
    heights: Floats
    decay: Floats

    @classmethod
    def of(cls, pilot: Pilot, tilt: Tilt | None = None) -> "Mixture":
        posterior = pilot.heights - pilot.log_total(pilot.heights)
        parts = [(_POSTERIOR, posterior), (_TEMPERED, posterior / _TEMPERATURE), (_ANCHORS, _at_anchors(pilot))]
        decay = np.minimum(1 / STRETCH, pilot.decay(posterior) / 2)
        if tilt is not None:
            tilted = pilot.tilted(tilt)
            parts += [(_TILTED, tilted), (_TEMPERED, tilted / _TEMPERATURE)]
            decay = np.minimum(decay, pilot.decay(tilted) / 2)
        heights = np.logaddexp.reduce([math.log(share) + part - pilot.log_total(part) for share, part in parts])
        return cls(pilot, heights, decay)

    def tilted(self, tilt: Tilt) -> "Mixture":
        """With a component where the expectation of |h| lies."""
        return Mixture.of(self.pilot.refined(tilt), tilt)

    def serves(self, tilt: Tilt) -> bool:
        """Whether weight · |h| stays moderate wherever the expectation of |h| lies."""
        tilted = self.pilot.tilted(tilt)
        if tilted.max() < -1e299:
            return True
        shares = tilted - self.pilot.log_total(tilted)
        excess = (shares - self.heights)[shares > LOG_NEGLIGIBLE]
        return excess.max(initial=0) < _LARGEST_TERM and not self.pilot.unfinished(shares).any()

    @cached_property
    def _cells(self) -> "_Cells":
        pilot, (ray, v) = self.pilot, self.pilot.knots
        cells, (end, inner) = pilot.cells, pilot.ends
        length = _TAIL_FALL / self.decay
        beyond = v[end] + np.sign(v[end] - v[inner]) * length
        # A tail comes before its knot on the line if its neighbour comes after.
        before = inner > end

        def edges(values: Floats, far: Floats) -> tuple[Floats, Floats]:
            first = np.append(values[cells], np.where(before, far, values[end]))
            second = np.append(values[cells + 1], np.where(before, values[end], far))
            return first[order], second[order]

        order = np.argsort(np.append(cells + 0.5, end + np.where(before, -0.25, 0.25)))
        return _Cells(
            np.append(ray[cells], ray[end])[order],
            order >= len(cells),
            *edges(v, beyond),
            *edges(self.heights, self.heights[end] - _TAIL_FALL),
            *edges(pilot.heights, pilot.heights[end] - length * pilot.decay(pilot.heights)),
        )

    def draw(self, count: int, seed: int) -> Draws:
        """Weighted draws, by inverting the proposal's distribution function along the whole line."""
        uniforms, replicate = stratified(count, seed)
        cells, rays = self._cells, self.pilot.rays
        cell, along = cells.invert(uniforms)
        spots = Spots(cells.ray[cell], cells.start[cell] + along * (cells.stop - cells.start)[cell])
        points = rays.points(spots)
        log_target = cells.first_target[cell] + along * (cells.second_target - cells.first_target)[cell]
        known = ~cells.is_tail[cell] | (np.abs(points.offset.log) < LOG_LARGEST)
        reached = points if known.all() else points.take(known)
        log_target[known] = rays.target.logs(reached, self.pilot.reference)[1]
        log_target[known] += rays.log_jacobian(spots, points)[known]
        log_weight = log_target - cells.first[cell] - along * (cells.second - cells.first)[cell]
        return Draws(points, log_weight - log_sum(log_weight), replicate)

    @property
    def tail_beta(self) -> float:
        """Both tails are at least as heavy as 1/(|θ| log^β |θ|), with this β."""
        infinite = self.pilot.ends[0][self.pilot.outward]
        return 1 + STRETCH * float(self.decay[self.pilot.outward].max()) if len(infinite) else 2.0

    @property
    def dominates(self) -> bool:
        """Whether the tail algebra proves that posterior/proposal is bounded far out. May raise `Undecided`."""
        return self.pilot.rays.target.is_dominated(self.tail_beta)

    def summary(self) -> Summary:
        rays, cells = self.pilot.rays, self._cells
        shares = np.bincount(cells.ray >> 1, cells.probability, len(rays.anchors))
        rows = [
            (wide_of(anchor.position), WIDE.exp(rays.log_width[k]), float(shares[k]))
            for k, anchor in enumerate(rays.anchors)
        ]
        return Summary(
            "Mixture proposal, with a component at each cluster and each mode",
            rows,
            ("centre", "width", "share of the draws"),
            [f"Its tails are GEP of type V, with p-credence at most (0, 0, 1, {self.tail_beta:.3g})."],
        )


def _at_anchors(pilot: Pilot) -> Floats:
    """A GEP(0, 0, 2, 0, width) at each anchor that is not hopelessly low, as a log density in v."""
    rays, points = pilot.rays, pilot.points
    stretched = points.offset.log - rays.log_width[points.index]
    heights = rays.log_jacobian(pilot.knots, points) - points.offset.log - np.abs(stretched)
    best = np.full(len(rays.anchors), -np.inf)
    np.maximum.at(best, points.index, pilot.heights)
    return np.where(best[points.index] > best.max() - 1e5, heights, -1e300)


@dataclass(frozen=True, eq=False)
class _Cells:
    """Stretches of rays in ascending order, with the log proposal and the log target at both ends of each."""

    ray: np.ndarray
    is_tail: np.ndarray
    start: Floats
    stop: Floats
    first: Floats
    second: Floats
    first_target: Floats
    second_target: Floats

    @cached_property
    def probability(self) -> Floats:
        masses = log_masses(self.start, self.stop, self.first, self.second)
        return np.exp(masses - log_sum(masses))

    def invert(self, uniforms: Floats) -> tuple[np.ndarray, Floats]:
        """The cell of each quantile, and how far along the cell it is."""
        edges = np.append(0, np.cumsum(self.probability))
        cell = np.searchsorted(edges, uniforms * edges[-1]) - 1
        fraction = (uniforms * edges[-1] - edges[cell]) / np.diff(edges)[cell]
        rising = (self.second > self.first)[cell]
        fall = np.maximum(np.abs(self.second - self.first), 1e-12)
        from_top = np.minimum(np.where(rising, 1 - fraction, fraction), 1 - 2**-53)
        along = -np.log1p(from_top * np.expm1(-fall)[cell]) / fall[cell]
        return cell, np.where(rising, 1 - along, along)
