"""A rough picture of the posterior, from which the automatic proposal is drawn up.

The picture is the log density in v (see `rays`) at knots, joined by straight lines. Knots are added where the mass
lies and the lines bend, around every local maximum however light, and at an open end while mass remains beyond it.
A poor picture costs variance only, since every draw is weighted by the true density.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.errors import AccuracyError
from credence.montecarlo.cells import LOG_ZERO, Cells
from credence.montecarlo.points import Exact, Flags, Floats, Indices, Points, Signed, log_abs, log_sum
from credence.montecarlo.rays import STRETCH, Rays, Spots, log_jacobian

Tilt = Callable[[Points], Floats]
"""log|h|, for a function h whose expectation is wanted."""

LOG_NEGLIGIBLE = -23.0
_FIRST_KNOTS = np.concatenate([np.arange(-12, -4), np.arange(-4, 4, 0.25), np.arange(4, 8, 0.5), np.arange(8, 60)])
_FARTHEST = STRETCH * math.asinh(1e9 / STRETCH)  # beyond a log distance of 1e9, doubles lose the log density
_LARGEST_RISE = 1e3  # above the reference, before it is moved
_SPLITS = np.array([0.25, 0.5, 0.75])
_MOST_ROUNDS = 60
_MOST_KNOTS = 200_000
_UNRESOLVED = 1e-3  # the share of the mass that may lie in a cell too narrow to split
_TOO_ROUGH = "the posterior or the function has a spike too narrow for Monte Carlo; use the posterior by quadrature"


@dataclass(frozen=True, eq=False)
class Pilot:
    """Knots in ascending order along the line, with the log density at each, less a reference near the highest."""

    rays: Rays
    knots: Spots
    reference: Exact
    logs: Floats

    @classmethod
    def survey(cls, rays: Rays, landmarks: Points) -> "Pilot":
        """The first knots: all along each finite ray, and well past every source on an infinite one."""
        extent = max(log_abs(rays.positions[-1] - rays.positions[0]) + 3, rays.target.log_extent)
        ray, v = ([values] for values in rays.spots(landmarks))
        for number in np.flatnonzero(rays.log_length > -np.inf).tolist():
            length = rays.log_length[number]
            ends = length + np.log(np.arange(1, 9) / 8) if length < np.inf else np.array([extent])
            last = rays.coordinate(number, ends)
            first = _FIRST_KNOTS + min(last[0], 0)
            v.append(np.concatenate([first[first < last[0] - 0.01], last]))
            ray.append(np.full(len(v[-1]), number))
        pilot = cls._measured(rays, Spots(np.concatenate(ray), np.concatenate(v)))
        while len((new := pilot._extensions(pilot._rising(pilot.heights) & pilot.outward)).v):
            pilot = pilot._with_knots(new)
        return pilot

    @classmethod
    def _measured(cls, rays: Rays, knots: Spots) -> "Pilot":
        knots = knots.take(knots.distinct())
        return cls(rays, knots, *rays.target.logs(rays.points(knots), None))

    def _with_knots(self, new: Spots) -> "Pilot":
        knots = Spots(np.append(self.knots.ray, new.ray), np.append(self.knots.v, new.v))
        logs = np.append(self.logs, self.rays.target.logs(self.rays.points(new), self.reference)[1])
        if logs.max() > _LARGEST_RISE:
            return self._measured(self.rays, knots)
        order = knots.distinct()
        return Pilot(self.rays, knots.take(order), self.reference, logs[order])

    def marked(self, marks: Sequence[Exact]) -> "Pilot":
        """With a knot just to each side of some ascending positions."""
        rays, zeros = self.rays, np.zeros(len(marks))
        at = rays.spots(Points(tuple(marks), np.arange(len(marks)), Signed.of(zeros)).about(rays.positions))
        return (
            self._with_knots(Spots(np.repeat(at.ray, 2), (at.v[:, None] + [-1e-7, 1e-7]).ravel()))
            if len(at.v)
            else self
        )

    @cached_property
    def points(self) -> Points:
        return self.rays.points(self.knots)

    @cached_property
    def heights(self) -> Floats:
        """The log density in v."""
        return np.maximum(self.logs + log_jacobian(self.knots.v, self.points.offset.log), LOG_ZERO)

    def tilted(self, tilt: Tilt | None) -> Floats:
        if tilt is None:
            return self.heights
        return np.where(
            self.heights > LOG_ZERO, np.clip(self.heights + tilt(self.points), LOG_ZERO, -LOG_ZERO), LOG_ZERO
        )

    @cached_property
    def cells(self) -> Indices:
        """The first knot of each pair of neighbours on one ray."""
        return np.flatnonzero(np.diff(self.knots.ray) == 0)

    @cached_property
    def ends(self) -> tuple[Indices, Indices]:
        """The knots beyond which a ray goes on, to its anchor or to infinity, and the neighbour of each."""
        ray = self.knots.ray
        last = np.flatnonzero(np.append(np.diff(ray) != 0, True))
        first = np.append(0, last[:-1] + 1)
        end, inner = np.append(first, last), np.append(first + 1, last - 1)
        goes_on = (self.knots.v[end] < self.knots.v[inner]) | (self.rays.log_length[ray[end]] == np.inf)
        return end[goes_on], inner[goes_on]

    def decay(self, heights: Floats) -> Floats:
        """The rate at which `heights` fall towards each open end; 1 where they do not fall."""
        end, inner = self.ends
        rate = (heights[inner] - heights[end]) / np.abs(self.knots.v[end] - self.knots.v[inner])
        return np.where(rate > 0, np.minimum(rate, 1e6), 1.0)

    def continued(self, end: Indices, v: Floats) -> Floats:
        """The picture beyond some of the open ends, where it goes on in a straight line."""
        knot = self.ends[0][end]
        return self.heights[knot] - self.decay(self.heights)[end] * np.abs(v - self.knots.v[knot])

    def log_masses(self, heights: Floats) -> Floats:
        """The log integral over each cell."""
        cells, v = self.cells, self.knots.v
        return Cells(v[cells], v[cells + 1], heights[cells], heights[cells + 1]).log_masses

    def log_total(self, heights: Floats) -> float:
        """The log integral over the whole line."""
        return log_sum(np.append(self.log_masses(heights), heights[self.ends[0]] - np.log(self.decay(heights))))

    def refined(self, tilt: Tilt | None = None) -> "Pilot":
        """With enough knots to follow the posterior, times |h| if there is a tilt."""
        pilot = self
        for _ in range(_MOST_ROUNDS):
            heights = pilot.tilted(tilt)
            shares = heights - pilot.log_total(heights)
            inside, outside = pilot._splits(shares), pilot._extensions(pilot.unfinished(shares))
            new = Spots(np.append(inside.ray, outside.ray), np.append(inside.v, outside.v))
            if not len(new.v) or len(pilot.logs) > _MOST_KNOTS:
                pilot._require_straight_ends(shares)
                return pilot
            pilot = pilot._with_knots(new)
        raise AccuracyError(_TOO_ROUGH)

    def _splits(self, shares: Floats) -> Spots:
        cells, (ray, v) = self.cells, self.knots
        start, length = v[cells], v[cells + 1] - v[cells]
        size, change = np.abs(length), np.clip(shares[cells + 1] - shares[cells], -1e100, 1e100)
        joined = np.diff(cells) == 1
        bend = np.abs(np.diff(change / size)) / (size[1:] + size[:-1]) * joined
        error = np.minimum(np.maximum(np.append(bend, 0), np.append(0, bend)) * size**2 / 4, 1)
        share = np.exp(np.minimum(np.maximum(shares[cells], shares[cells + 1]), 600)) * size
        # A peak between two knots may be any amount higher than both. Two rays can also meet at one.
        peak = (change[:-1] > 0) & (change[1:] < 0) & (np.maximum(change[:-1], -change[1:]) > 4)
        peak &= (joined | (ray[cells[:-1]] & 1 == 1)) & (shares[cells[1:]] > -1e8)
        chosen = (share * error**2 > self.rays.target.tolerance) | np.append(peak, False) | np.append(False, peak)
        divisible = size > 1e-12 * (1 + np.abs(start))
        if np.any(share[chosen & ~divisible] > _UNRESOLVED):
            raise AccuracyError(_TOO_ROUGH)
        chosen &= divisible
        new = start[chosen, None] + length[chosen, None] * _SPLITS
        return Spots(np.repeat(ray[cells[chosen]], len(_SPLITS)), new.ravel())

    @cached_property
    def outward(self) -> Flags:
        """Which of the open ends lead to infinity."""
        end, inner = self.ends
        return self.knots.v[end] > self.knots.v[inner]

    def _rising(self, heights: Floats) -> Flags:
        """At which of the open ends the heights still rise, by more than their rounding."""
        end, inner = self.ends
        return heights[end] - heights[inner] > 1e-8 * np.abs(self.heights[end])

    def unfinished(self, shares: Floats) -> Flags:
        """Which of the open ends may have mass beyond them."""
        return (shares[self.ends[0]] - np.log(self.decay(shares)) > LOG_NEGLIGIBLE) | self._rising(shares)

    def _extensions(self, which: Flags) -> Spots:
        ray, v = self.knots
        end, inner = self.ends[0][which], self.ends[1][which]
        room = np.abs(v[end]) < _FARTHEST
        end, inner = end[room], inner[room]
        new = v[end, None] + np.sign(v[end] - v[inner])[:, None] * np.arange(1, 5)
        return Spots(np.repeat(ray[end], 4), new.ravel())

    def _require_straight_ends(self, shares: Floats) -> None:
        """Mass beyond the farthest knot is extrapolated, which is exact for a log-Pareto tail and for no other."""
        which, v = self.unfinished(shares), self.knots.v
        end, inner = self.ends[0][which], self.ends[1][which]
        earlier = inner + 3 * (inner - end)
        rate = (shares[inner] - shares[end]) / np.abs(v[end] - v[inner])
        before = (shares[earlier] - shares[inner]) / np.abs(v[earlier] - v[inner])
        if np.any(rate <= 0) or np.any(np.exp(shares[end]) * np.abs(before - rate) > 1e-7 * rate**2):
            raise AccuracyError(
                "too much of this integral lies beyond exp(±1e9) for Monte Carlo, or it diverges; "
                "use a bounded function, or a prior with lighter tails"
            )
