"""The automatic proposal, and stratified draws from it.

In the coordinate v of `rays` it is a mixture of

- the pilot's picture p of the posterior, which has a component at each cluster and each mode;
- p^(1/4), which reaches into valleys and tails, so that weights fall to 0 wherever the draws run out;
- a GEP of type IV at each anchor (flat over its width, then the inverse square), in case the picture is wrong;
- |h| p, when the expectation of h is carried by a region that the others would sample too thinly.

Beyond the last knot of a ray it falls exponentially in v, which is a GEP tail of type V with β at most 2.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from credence.display import Displayed, Summary
from credence.montecarlo.cells import LOG_ZERO, Cells
from credence.montecarlo.interpolation import interpolated_logs
from credence.montecarlo.pilot import LOG_NEGLIGIBLE, Pilot, Tilt
from credence.montecarlo.points import LOG_LARGEST, WIDE, Draws, Exact, Floats, Indices, log_sum, wide_of
from credence.montecarlo.rays import STRETCH, Spots, log_jacobian
from credence.montecarlo.strata import stratified

_PICTURE, _TEMPERED, _ANCHORS = 0.8, 0.14, 0.06
_TEMPERATURE = 4.0
_LARGEST_TERM = math.log(12)  # of weight · |h| over its mean, before h gets a component of its own
_HOPELESS = 1e5  # an anchor this far below the peak, in log density, gets no draws
_TAIL_FALL = 700.0  # a tail is one more cell, over which the proposal falls further than a uniform double resolves


def blend(pictures: list[Floats], at_anchors: Floats, log_total: Callable[[Floats], Any]) -> Floats:
    """The log density of the mixture, from those of the posterior, of any tilted one, and of the anchors' GEPs."""
    parts = [(_ANCHORS * len(pictures), at_anchors)]
    for picture in pictures:
        parts += [(_PICTURE, picture), (_TEMPERED, picture / _TEMPERATURE)]
    weighted = [math.log(share / len(pictures)) + part - log_total(part) for share, part in parts]
    return np.asarray(np.logaddexp.reduce(weighted))


def inverse_square(v: Floats) -> Floats:
    """GEP(0, 0, 2, 0, width) as a log density in v, up to a constant."""
    stretched = STRETCH * np.sinh(v / STRETCH)
    return log_jacobian(v, -np.abs(stretched))


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Displayed):
    """The proposal of `method="auto"`: its log density in v at the pilot's knots, and its decay beyond them."""

    pilot: Pilot
    heights: Floats
    decay: Floats

    @classmethod
    def of(cls, pilot: Pilot, tilt: Tilt | None = None) -> "Mixture":
        pictures = [pilot.heights] if tilt is None else [pilot.heights, pilot.tilted(tilt)]
        best = np.full(len(pilot.rays.anchors), -np.inf)
        np.maximum.at(best, pilot.points.index, pilot.heights)
        hopeful = best[pilot.points.index] > best.max() - _HOPELESS
        heights = blend(pictures, np.where(hopeful, inverse_square(pilot.knots.v), LOG_ZERO), pilot.log_total)
        return cls(pilot, heights, np.minimum(1 / STRETCH, np.min(list(map(pilot.decay, pictures)), axis=0) / 2))

    def tilted(self, tilt: Tilt, marks: Sequence[Exact] = ()) -> "Mixture":
        """With a component where the expectation of |h| lies."""
        return Mixture.of((self.pilot.marked(marks) if marks else self.pilot).refined(tilt), tilt)

    def serves(self, tilt: Tilt) -> bool:
        """Whether weight · |h| stays moderate wherever the expectation of |h| lies."""
        tilted = self.pilot.tilted(tilt)
        if tilted.max() == LOG_ZERO:
            return True
        shares = tilted - self.pilot.log_total(tilted)
        excess = (shares - self.heights)[shares > LOG_NEGLIGIBLE]
        return excess.max(initial=0) < _LARGEST_TERM and not self.pilot.unfinished(shares).any()

    @cached_property
    def _layout(self) -> tuple[Cells, Indices, Indices]:
        """The cells along the line; the knot at which each starts or ends; and its open end, or −1 if it has none."""
        v, cells, (end, inner) = self.pilot.knots.v, self.pilot.cells, self.pilot.ends
        before = inner > end  # a tail comes before its knot if the knot's neighbour comes after
        order = np.argsort(np.append(cells + 0.5, end + np.where(before, -0.25, 0.25)))

        def edges(values: Floats, far: Floats) -> tuple[Floats, Floats]:
            first = np.append(values[cells], np.where(before, far, values[end]))
            second = np.append(values[cells + 1], np.where(before, values[end], far))
            return first[order], second[order]

        beyond = v[end] + np.sign(v[end] - v[inner]) * _TAIL_FALL / self.decay
        laid = Cells(*edges(v, beyond), *edges(self.heights, self.heights[end] - _TAIL_FALL))
        return laid, np.append(cells, end)[order], np.maximum(order - len(cells), -1)

    def invert(self, uniforms: Floats) -> tuple[Spots, Floats, Indices]:
        """The quantiles, the log proposal in v at each, and the open end that each lies beyond (or −1)."""
        cells, knot, end = self._layout
        cell, v, log_proposal = cells.invert(uniforms)
        return Spots(self.pilot.knots.ray[knot[cell]], v), log_proposal, end[cell]

    def draw(self, count: int, seed: int, costly: bool) -> Draws:
        """Weighted draws, by inverting the proposal's distribution function along the whole line."""
        pilot, rays = self.pilot, self.pilot.rays
        uniforms, replicate = stratified(count, seed)
        spots, log_proposal, end = self.invert(uniforms)
        points = rays.points(spots)
        # Past the last knot and out of the range of doubles, the mass is negligible or the picture is exact.
        beyond = (end >= 0) & (np.abs(points.offset.log) > LOG_LARGEST)
        reached, log_target = points.take(~beyond), np.empty(count)
        logs = interpolated_logs(pilot, reached) if costly else rays.target.logs(reached, pilot.reference)[1]
        log_target[~beyond] = logs + log_jacobian(spots.v[~beyond], reached.offset.log)
        log_target[beyond] = pilot.continued(end[beyond], spots.v[beyond])
        log_weight = log_target - log_proposal
        return Draws(points, log_weight - log_sum(log_weight), replicate)

    @property
    def tail_beta(self) -> float:
        """Both tails are at least as heavy as 1/(|θ| log^β |θ|), with this β."""
        outward = self.decay[self.pilot.outward]
        return 1 + STRETCH * float(outward.max()) if len(outward) else 2.0

    def summary(self) -> Summary:
        rays, (cells, knot, _) = self.pilot.rays, self._layout
        shares = np.bincount(self.pilot.points.index[knot], cells.probability, len(rays.anchors)).tolist()
        return Summary(
            "Mixture proposal on the line, with a component at each cluster and each mode",
            list(zip(map(wide_of, rays.positions), map(WIDE.exp, rays.log_width), shares, strict=True)),
            ("centre", "width", "share of the draws"),
            [f"Its tails are GEP of type V, with p-credence at most (0, 0, 1, {self.tail_beta:.3g})."],
        )
