"""Where the mass of μ lies at each of many fixed values of σ, and first panels that resolve it.

Observations closer together than σ act as one, so each bin of that width offers one candidate. The local maxima among
the candidates, the kinks of the errors and the features of the prior become knots, unless they are too low to matter.
Panels run from each knot to the next, or halfway to it by offset = width·sinh(s) when it is far.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.posterior.joint.kernel import LOG_RANGE
from credence.posterior.joint.surface import Points, Surface
from credence.quadrature.batch_panels import Array, lay_out

KNOT = np.dtype(
    [
        ("row", np.intp), ("centre", np.intp), ("shift", float), ("log_width", float),
        ("crowd", float), ("height", float), ("bound", np.intp),
    ]
)  # fmt: skip
"""μ = centre + σ·shift, with a width in units of σ. `crowd` counts the observations nearby, `height` estimates the log
mass, and `bound` is 1 at a lower end of the support and −1 at an upper end."""

Tilt = Callable[[Points], Array]
"""The log of a positive weight on the posterior."""

_FIRST_CANDIDATES = 24
_NEARBY = 3.0
"""Observations within this many widths of the errors shape a peak together."""
_GAIN = 3.0
"""How much each of them may add to the log density between a candidate and the peak beside it."""
_MARGIN = 6.0
_NUDGE = 0.01
_FIRST_STOP = 1.9
_LOG_STRETCH = np.log(3.0)
"""A first panel covers 3·sinh(1.9), or about ten, widths."""
_COINCIDENT = 18.0
"""A kink within e^-18 widths of the last knot needs no panel of its own."""
_ENDLESS = 1e40
_BESIDE = 1e-3
_NARROW, _FINEST = 15.0, 1e9
"""Logs of σ over the width of a knot. Past the second, a double could not hold s finely enough."""


@dataclass(frozen=True)
class Stretches:
    """First panels, and for each label the knot, direction and log width that map s to μ."""

    panels: Array
    row: Array
    centre: Array
    shift: Array
    sign: Array
    log_width: Array

    def points(self, label: Array, s: Array, log_scale: Array) -> tuple[Points, Array]:
        """The points at `s` along the labelled stretches, and log dy/ds there."""
        label, decay = label[:, None], np.exp(-2 * s)
        log_size = self.log_width[label] + s - np.log(2)
        log_reach = log_size + np.log(-np.expm1(-2 * s))
        points = Points(self.centre[label], self.shift[label], self.sign[label], log_reach, log_scale[self.row[label]])
        return points, log_size + np.log1p(decay)


@dataclass(frozen=True)
class Slices:
    """The surface at each of the values `log_scale`. Call its methods with floating-point warnings off."""

    surface: Surface
    log_scale: Array
    tilt: Tilt | None = None

    @cached_property
    def _reach(self) -> float:
        """The farthest that a knot can be from its centre, in units of σ."""
        farthest = max(group.shape.reach * float(group.scale.max()) for group in self.surface.columns)
        return farthest + 12 * self.surface.core

    @cached_property
    def _positions(self) -> Array:
        """The centres in units of σ, with wide gaps narrowed and the rows end to end, so that one sort orders knots."""
        steps = np.full((len(self.log_scale), len(self.surface.centres)), 4 * self._reach)
        steps[:, 1:] = np.minimum(np.exp(self.surface.log_gaps - self.log_scale[:, None]), steps[:, 1:])
        return steps.cumsum().reshape(steps.shape)

    def _sorted(self, knots: Array) -> Array:
        position = self._positions[knots["row"], knots["centre"]] + knots["shift"]
        order = np.lexsort((-knots["bound"], knots["centre"], knots["shift"], position))
        knots, position = knots[order], position[order]
        blurred = np.diff(position) <= (2 + len(self.surface.centres)) * np.spacing(position[1:])
        if not (blurred & (np.diff(knots["shift"]) != 0)).any():
            return knots
        # A prior may be far narrower than σ. Knots that rounding has run together are placed from the narrowest.
        run = np.append(0, np.cumsum(~blurred))
        origin = knots[np.lexsort((knots["log_width"], run))[np.searchsorted(run, run)]]
        side, log_gap = self._between_centres(origin, knots)
        offset = side * np.exp(log_gap) + (knots["shift"] - origin["shift"])
        return knots[np.lexsort((-knots["bound"], knots["centre"], knots["shift"], offset, run))]

    def _between_centres(self, start: Array, stop: Array) -> tuple[Array, Array]:
        """The sign and log size of the step from each knot's centre to the other's, in units of σ."""
        ends = np.sort([start["centre"], stop["centre"]], axis=0).T.ravel()
        log_gap = np.logaddexp.reduceat(np.append(self.surface.log_gaps, -np.inf), ends)[::2]
        side = np.sign(stop["centre"] - start["centre"])
        return side, np.where(side == 0, -np.inf, log_gap) - self.log_scale[start["row"]]

    def _knots(self, row: Array, centre: Array, shift: Array | float, bound: int = 0) -> Array:
        """Knots with the width that the observations and the prior around them suggest."""
        row, centre, shift = (values.ravel() for values in np.broadcast_arrays(row, centre, shift))
        knots = np.empty(len(row), KNOT)
        knots["row"], knots["centre"], knots["shift"], knots["bound"] = row, centre, shift, bound
        here, positions = self._positions[row, centre], self._positions.ravel()
        below, above = (np.searchsorted(positions, here + side * _NEARBY * self.surface.core) for side in (-1, 1))
        knots["crowd"] = self._counted[above] - self._counted[below]
        log_width = np.log(self.surface.core) - np.log(np.maximum(knots["crowd"], 1)) / 2
        for landmark, log_prior_width in self.surface.landmarks:
            points = Points.at(knots["centre"], knots["shift"], self.log_scale[row])
            side, log_distance = (values[:, 0] for values in self.surface.distance(points, landmark))
            # Seen from a far centre, the prior's features would be lost in the rounding of the shift.
            near = (apart := np.exp(log_distance - self.log_scale[row])) < _BESIDE * np.abs(knots["shift"])
            knots["centre"][near], knots["shift"][near] = landmark, (side * apart)[near]
            log_width = np.minimum(log_width, np.logaddexp(log_distance, log_prior_width) - self.log_scale[row])
        knots["log_width"], knots["height"] = log_width, -np.inf
        return knots

    @cached_property
    def _counted(self) -> Array:
        return np.concatenate([[0.0], np.tile(self.surface.counts, len(self.log_scale)).cumsum()])

    def points(self, knots: Array, widths: float = _NUDGE) -> Points:
        """Points a number of widths from the knots: by default just off them, and inside the support."""
        sign = np.where(knots["bound"] < 0, -1.0, 1.0) if widths == _NUDGE else np.full(len(knots), np.sign(widths))
        fields = knots["centre"], knots["shift"], sign, knots["log_width"] + np.log(abs(widths))
        return Points(*(values[:, None] for values in (*fields, self.log_scale[knots["row"]])))

    def _height(self, knots: Array, widths: float = _NUDGE) -> Array:
        points = self.points(knots, widths)
        heights = self.surface.log_density(points, knots["log_width"][:, None] + 1)
        if self.tilt:
            heights += self.tilt(points)
        return np.where((heights < np.inf) & self.surface.contains(points), heights, -np.inf)[:, 0]

    def _measured(self, knots: Array) -> Array:
        knots["height"] = self._height(knots)
        return knots

    def best(self, knots: Array) -> Array:
        """The greatest height among each row's knots."""
        best = np.full(len(self.log_scale), -np.inf)
        np.maximum.at(best, knots["row"], knots["height"])
        return best

    def _candidates(self) -> tuple[Array, Array]:
        """The middle observation of each bin, split into each row's most promising ones and the rest."""
        rows, centres = self._positions.shape
        bins = np.floor((self._positions - self._positions[:, :1]) / self.surface.core)
        first = np.flatnonzero(np.diff(bins, prepend=-1.0))
        below, above = self._counted[first], self._counted[np.append(first[1:], bins.size)]
        middle = np.searchsorted(self._counted, (below + above)[above > below] / 2) - 1
        group = self.surface.columns[0]
        knots = self._knots(middle // centres, middle % centres, -group.shape.centre * np.median(group.scale))
        beside_prior = np.isin(knots["centre"], [self.surface.features - 1, self.surface.features + 1])
        scattered = knots["centre"] * 0.6180339887 % 1
        knots = knots[np.lexsort((scattered, -knots["crowd"], ~beside_prior, knots["row"]))]
        promising = np.arange(len(knots)) - np.searchsorted(knots["row"], np.arange(rows))[knots["row"]]
        # Far below the smallest gap only ties count, and the sort has put the largest first.
        deep = self.log_scale < self.surface.log_gaps.min(initial=np.inf) - 10
        chosen = promising < np.where(deep, _FIRST_CANDIDATES // 6, _FIRST_CANDIDATES)[knots["row"]]
        return knots[chosen], knots[~chosen]

    def _landmarks(self) -> Array:
        """The features of the prior, and the ends of the support that the prior and the errors impose."""
        rows = np.arange(len(self.log_scale))[:, None]
        knots = [self._knots(rows, self.surface.features, 0.0)] if len(self.surface.features) else []
        for bound, centre in zip((1, -1), self.surface.bounds, strict=True):
            if centre is not None:
                knots.append(self._knots(rows, np.array(centre), 0.0, bound))
        for group in self.surface.columns:
            for bound, end in ((1, group.kernel.upper), (-1, group.kernel.lower)):
                if np.isfinite(end):
                    binding = slice(None) if np.ptp(group.scale) else [-1 if bound > 0 else 0]
                    knots.append(self._knots(rows, group.centre[binding], -end * group.scale[binding], bound))
        return self._measured(np.concatenate(knots)) if knots else np.empty(0, KNOT)

    def _summits(self, candidates: Array) -> Array:
        """The candidates that no close neighbour exceeds."""
        candidates = self._sorted(candidates)
        height = candidates["height"]
        joined = np.diff(self._positions[candidates["row"], candidates["centre"]]) < 2 * _NEARBY * self.surface.core
        beaten = np.append(joined & (height[1:] > height[:-1]), False)
        beaten[1:] |= joined & (height[:-1] >= height[1:])
        return candidates.compress(~beaten)

    def survey(self) -> Array:
        """Each row's most promising peaks, the highest of them placed with care."""
        summits = self._summits(self._measured(self._candidates()[0]))
        highest = summits["height"] >= self.best(summits)[summits["row"]]
        return np.concatenate([self._climbed(summits[highest]), summits[~highest], self._landmarks()])

    def _peaks(self, log_floor: Array, tolerance: float) -> tuple[Array, Array]:
        """Each row's highest peak, the ends of its support and all else that may matter; and the height that does."""
        first, rest = self._candidates()
        candidates, landmarks = self._measured(first), self._landmarks()
        best = np.maximum(self.best(candidates), self.best(landmarks))
        lowest = np.maximum(log_floor, best + np.log(tolerance)) - _MARGIN
        live = best[rest["row"]] + np.log(self.surface.size) + _GAIN * rest["crowd"] > lowest[rest["row"]]
        summits = self._summits(np.concatenate([candidates, self._measured(rest[live])]))
        height, row = summits["height"], summits["row"]
        kept = (height >= self.best(summits)[row]) | (height + _GAIN * summits["crowd"] > lowest[row])
        peaks = np.concatenate([self._climbed(self._climbed(summits[kept])), landmarks])
        return peaks, np.maximum(lowest, self.best(peaks) + np.log(tolerance) - _MARGIN)

    def _climbed(self, knots: Array) -> Array:
        """The knots after a Newton step on the log density, where that helps, with widths from its curvature."""
        left, right = self._height(knots, -1.0), self._height(knots, 1.0)
        curvature = 2 * knots["height"] - left - right
        curved = (curvature > 0.01) & (curvature < np.inf)
        step = np.where(curved, (right - left) / (2 * curvature), 0.0) * np.exp(knots["log_width"])
        change = np.where(curved, -np.log(np.minimum(curvature, 1e4)) / 2, 0.0)
        knots["log_width"] += change
        knots["height"] += change
        moved = knots.copy()
        moved["shift"] += np.clip(step, -5 * self.surface.core, 5 * self.surface.core)
        return np.where(self._measured(moved)["height"] > knots["height"], moved, knots)

    def _surroundings(self, peaks: Array, lowest: Array) -> tuple[Array, Array]:
        """The positions between which each peak stays above its row's `lowest` height, in increasing order."""
        peaks = peaks[peaks["height"] > lowest[peaks["row"]]]
        here, ends = self._positions[peaks["row"], peaks["centre"]] + peaks["shift"], []
        for side in (-1, 1):
            radius = np.full(len(peaks), 2 * self._reach)
            for widths in (20.0, 10.0):
                low = self._height(peaks, side * widths) < lowest[peaks["row"]]
                radius = np.where(low, np.minimum(widths * np.exp(peaks["log_width"]), radius), radius)
            ends.append(np.sort(here + side * radius))
        return ends[0], ends[1]

    def _kinks(self, peaks: Array, lowest: Array) -> Array:
        """The points where an observation crosses a kink of its errors, among those that can carry any mass."""
        groups = [group for group in self.surface.columns if group.shape.kinks]
        if not groups:
            return np.empty(0, KNOT)
        starts, stops = self._surroundings(peaks, lowest)
        found = []
        for group in groups:
            for kink in group.shape.kinks:
                position = self._positions[:, group.centre] - kink * group.scale
                row, column = np.nonzero(np.searchsorted(starts, position) > np.searchsorted(stops, position))
                found.append(self._knots(row, group.centre[column], -kink * group.scale[column]))
        knots = self._measured(np.concatenate(found))
        return knots.compress(knots["height"] > lowest[knots["row"]])

    def _inside(self, knots: Array) -> Array:
        """The sorted knots from the last lower bound of their row to its first upper bound."""
        index, row = np.arange(len(knots)), knots["row"]
        first, last = np.zeros(len(self.log_scale), np.intp), np.full(len(self.log_scale), len(knots))
        np.maximum.at(first, row[knots["bound"] > 0], index[knots["bound"] > 0])
        np.minimum.at(last, row[knots["bound"] < 0], index[knots["bound"] < 0])
        return knots.compress((index >= first[row]) & (index <= last[row]))

    def _log_separations(self, knots: Array) -> Array:
        """The log distance from each knot to the next, in units of σ."""
        below, above = knots[:-1], knots[1:]
        side, log_gap = self._between_centres(below, above)
        shift = above["shift"] - below["shift"]
        summed = np.log(np.maximum(side * np.exp(log_gap) + shift, 0.0))
        separation = np.where((log_gap > LOG_RANGE) | ((shift == 0) & (side > 0)), log_gap, summed)
        return np.where(above["row"] == below["row"], separation, np.inf)

    def stretches(self, log_floor: Array, tolerance: float) -> Stretches:
        """First panels that cover the support of every row. A row may err by exp(`log_floor`), or by `tolerance`."""
        peaks, lowest = self._peaks(log_floor, tolerance)
        knots = self._inside(self._sorted(np.concatenate([peaks, self._kinks(peaks, lowest)])))
        log_width, separation = knots["log_width"] + _LOG_STRETCH, self._log_separations(knots)
        close = separation < np.minimum(log_width[:-1], log_width[1:]) + 1
        kernels = [group.kernel for group in self.surface.columns] + [kernel for kernel, _ in self.surface.prior]
        if any(kernel.density.poles for kernel in kernels):
            close[:] = False
        elif (coincident := (separation < log_width[1:] - _COINCIDENT) & (knots["bound"][1:] == 0)).any():
            knots = knots[~np.append(False, coincident & (np.diff(log_width) > -1))]
            log_width, separation = knots["log_width"] + _LOG_STRETCH, self._log_separations(knots)
            close = separation < np.minimum(log_width[:-1], log_width[1:]) + 1
        backward = np.append(np.inf, np.where(close, -np.inf, separation - np.log(2)))[: len(knots)]
        forward = np.append(np.where(close, separation, separation - np.log(2)), np.inf)[: len(knots)]
        backward[knots["bound"] > 0], forward[knots["bound"] < 0] = -np.inf, -np.inf
        both, log_width = np.tile(knots, 2), np.tile(log_width, 2)
        log_extent = np.concatenate([backward, forward]) - log_width
        limit = np.where(log_extent > 30, log_extent + np.log(2), np.arcsinh(np.exp(log_extent)))
        panels = _first_panels(both["row"], limit, np.log(2 * self.surface.core) - log_width)
        sign = np.repeat([-1.0, 1.0], len(knots))
        return Stretches(panels, both["row"], both["centre"], both["shift"], sign, log_width)


def _first_panels(row: Array, limit: Array, at_core: Array) -> Array:
    """Panels for stretches that end at `limit`, and reach the width of the errors at `at_core`.

    Under a narrow prior with heavy tails, a moment dies away near the knot and comes back at that width.
    """
    narrow = (at_core > _NARROW) & (at_core < _FINEST)
    starts: list[Array] = [np.zeros(len(row))]
    starts += [np.where(narrow, s, np.inf) for s in (at_core / 2, at_core - 7, at_core - 3)]
    stops = np.full(len(row), _FIRST_STOP), starts[2], starts[3], at_core + 1
    limits = [np.minimum(limit, end) for end in (*starts[1:], limit)]
    pieces = zip(starts, stops, limits, strict=True)
    return np.concatenate(
        [lay_out(row, start, stop, np.minimum(end, _ENDLESS), np.isinf(end)) for start, stop, end in pieces]
    )
