"""Pictures of μ at each of many fixed values of σ, and draws from them.

At one σ the posterior may have several peaks: the bulk and the outliers, or every observation as σ → 0. Each peak
gets a sheet, which is the posterior times a partition of unity, (distance² + width²)^−4 over its sum across the peaks.
A sheet is pictured along two lines, left and right from its peak, in the coordinate v (see `rays`) of
y = (μ − centre)/σ, so it also serves a σ nearby.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.montecarlo.cells import LOG_ZERO, Cells
from credence.montecarlo.mixture import blend, inverse_square
from credence.montecarlo.pilot import Tilt
from credence.montecarlo.points import Floats, Indices, Points, Signed
from credence.montecarlo.rays import STRETCH, log_jacobian
from credence.posterior.joint import surface as joint
from credence.posterior.joint.slices import Slices

_NEAR = np.array(
    [-60, -14, -8, -5, -3, -2, -1.3, -0.7, -0.25, 0.1, 0.4, 0.7, 1, 1.3, 1.7, 2.2, 3, 4, 5.2, 6.5, 8, 11, 15]
)
_FAR = np.array([19.0, 24, 32, 45, 65, 90])  # out to a distance exp(1e10), and slow to evaluate
_RAY = np.append(_NEAR, _FAR)
_SPLITS, _MOST_ROUNDS = np.array([0.25, 0.5, 0.75]), 24
_STEEP, _LOG_HEAVY = 3.0, -3.0  # a cell is split if its log density changes this much, and it may hold this share
_CLIFF = 4.0
_LOG_NARROW, _LOG_FINEST = 4.0, 1e9
_CORES = (0.1, 0.3, 0.7), (1.2, 1.8, 2.5), (3.3, 4.3, 6.0)  # distances in widths of the errors
_HIGHEST, _FARTHEST = 8, 2  # peaks kept at one σ: by their mass, and by their share of the variance
_LOG_NEGLIGIBLE = -25.0
_SHARPNESS = 8


def _rank(row: Indices, score: Floats) -> tuple[Indices, Indices]:
    """Each entry's place within its row by descending score, and the entry that leads that row."""
    order = np.lexsort((-score, row))
    first = np.searchsorted(row[order], row)
    return np.argsort(order) - first, order[first]


@dataclass(frozen=True, eq=False)
class Sheets:
    """`peaks` are knots of `Slices`, in order of row. Call the methods with floating-point warnings off."""

    surface: joint.Surface
    log_scale: Floats
    peaks: np.ndarray
    tilt: Tilt | None = None
    """log|h(μ)|, if the sheets must also picture the posterior times |h|."""

    @classmethod
    def of(cls, surface: joint.Surface, log_scale: Floats, tilt: Tilt | None = None) -> "Sheets":
        found = cls(surface, log_scale, Slices(surface, log_scale).survey())
        row, height = found.peaks["row"], np.maximum(found.peaks["height"], LOG_ZERO)
        place, best = _rank(row, height)
        kept = (place < _HIGHEST) & (height - height[best] > _LOG_NEGLIGIBLE)
        log_distance = found._log_gaps(found.peaks["centre"], found.peaks["centre"][best])
        lever = height + 2 * np.maximum(log_distance, log_scale[row] + found.peaks["log_width"])
        kept |= (_rank(row, lever)[0] < _FARTHEST) & (lever - lever[best] > _LOG_NEGLIGIBLE)
        peaks = found.peaks[kept]
        return cls(surface, log_scale, peaks[np.lexsort((peaks["shift"], peaks["centre"], peaks["row"]))], tilt)

    def _log_gaps(self, centre: Indices, other: Indices) -> Floats:
        distinct, inverse = np.unique(other, return_inverse=True)
        return self.surface.log_distances(distinct)[inverse, centre]

    @cached_property
    def _first(self) -> Indices:
        """The first peak of each row, and one past the last."""
        return np.searchsorted(self.peaks["row"], np.arange(len(self.log_scale) + 1))

    def _points(self, line: Indices, v: Floats, log_scale: Floats) -> joint.Points:
        centre, shift, log_width = (self.peaks[name][line >> 1, None] for name in ("centre", "shift", "log_width"))
        side, log_reach = (line[:, None] & 1) * 2.0 - 1, log_width + STRETCH * np.sinh(v / STRETCH)
        return joint.Points(centre, shift, side, log_reach, log_scale[:, None])

    def _log_softness(self, peaks: np.ndarray) -> Floats:
        """A smooth peak must cut no notch in other sheets, behind which mass could hide. An edge or a pole must."""
        sharp = (peaks["bound"] != 0) | np.isin(peaks["centre"], self.surface.features)
        sharp |= any(group.kernel.density.poles for group in self.surface.columns)
        return np.where(sharp, -np.inf, peaks["log_width"])[:, None]

    def _log_partition(self, sheet: Indices, points: joint.Points) -> Floats:
        row, total = self.peaks["row"][sheet], np.zeros(points.log_reach.shape)
        first, count = self._first[row], np.diff(self._first)[row]
        for step in range(1, count.max()):
            line = np.flatnonzero(count > step)
            own, other = self.peaks[sheet[line]], self.peaks[(first + (sheet - first + step) % count)[line]]
            log_gap = self._log_gaps(own["centre"], other["centre"]) - points.log_scale[line, 0]
            apart = Signed(np.sign(own["centre"] - other["centre"]), log_gap).plus(
                Signed.of(own["shift"] - other["shift"])
            )
            reach = Signed(points.sign[line], points.log_reach[line])
            distance = reach.plus(Signed(apart.sign[:, None], apart.log[:, None]))
            squares = [
                np.logaddexp(2 * d.log, 2 * self._log_softness(at)) for d, at in ((reach, own), (distance, other))
            ]
            total[line] = np.logaddexp(total[line], _SHARPNESS / 2 * (squares[0] - squares[1]))
        return -total

    def _log_density(self, sheet: Indices, points: joint.Points, v: Floats) -> Floats:
        """A sheet's log density in (v, log σ)."""
        logs = self.surface.log_density(points, log_jacobian(v, points.log_reach)) + self._log_partition(sheet, points)
        # A point exactly on a pole has no mass.
        return np.where((logs < np.inf) & self.surface.contains(points), logs, -np.inf)

    @cached_property
    def _row(self) -> Indices:
        """The row of each line. Line 2k runs left from peak k, and line 2k + 1 runs right."""
        return np.repeat(self.peaks["row"], 2)

    def _on_lines(self, line: Indices, v: Floats) -> Floats:
        points = self._points(line, v, self.log_scale[self._row[line]])
        return np.maximum(self._log_density(line >> 1, points, v), LOG_ZERO)

    def _first_picture(self) -> Floats:
        """The far knots are read only on the lines that have not died away before them."""
        lines = np.arange(len(self._row))
        v = np.tile(_NEAR, (len(lines), 1))
        near, far = self._on_lines(lines, v), np.full((len(lines), len(_FAR)), LOG_ZERO)
        lasting = [picture[:, -1] > self._tops(picture)[:, 0] + 2 * _LOG_NEGLIGIBLE for picture in self._both(v, near)]
        if len(alive := np.flatnonzero(np.any(lasting, axis=0))):
            far[alive] = self._on_lines(alive, np.tile(_FAR, (len(alive), 1)))
        return np.hstack([near, far])

    @cached_property
    def _picture(self) -> tuple[Floats, Floats]:
        """The knots of each line and the log density at them. A round splits the worst cell of every line."""
        heights = self._first_picture()
        v, lines = np.tile(_RAY, (len(heights), 1)), np.arange(len(heights))[:, None]
        # From a peak that the prior makes narrow, the steps in v are too long to see the likelihood's own shape.
        log_ratio = np.log(self.surface.core) - np.repeat(self.peaks["log_width"], 2)[:, None]
        narrow = np.flatnonzero((log_ratio > _LOG_NARROW) & (log_ratio < _LOG_FINEST))
        if len(narrow):
            for cores in _CORES:
                new_v = STRETCH * np.arcsinh((log_ratio[narrow] + np.log(cores)) / STRETCH)
                v, heights = self._split(v, heights, 0 * lines, narrow, new_v)
        for _ in range(_MOST_ROUNDS):
            shares = np.max([self._doubtful_shares(v, picture) for picture in self._both(v, heights)], axis=0)
            worst = shares.argmax(axis=1)[:, None]
            if not len(needy := np.flatnonzero(shares[lines, worst] > _LOG_HEAVY)):
                break
            v, heights = self._split(v, heights, worst, needy)
        return v, heights

    def _split(
        self, v: Floats, heights: Floats, cell: Indices, needy: Indices, places: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Three more knots in a cell of each line. Only the needy lines are read there, or at `places` instead."""
        lines = np.arange(len(v))[:, None]
        new_v, new = (a[lines, cell] * (1 - _SPLITS) + a[lines, cell + 1] * _SPLITS for a in (v, heights))
        if places is not None:
            new_v[needy] = places
        new[needy] = self._on_lines(needy, new_v[needy])
        order = np.argsort(np.hstack([v, new_v]))
        return np.hstack([v, new_v])[lines, order], np.hstack([heights, new])[lines, order]

    def _doubtful_shares(self, v: Floats, heights: Floats) -> Floats:
        """The log share of its row that each steep cell may hold."""
        totals = self._log_masses(v, heights)[self._row, None]
        widths, rises = np.diff(v), np.diff(heights)
        tops = np.maximum(heights[:, 1:], heights[:, :-1])
        # A climb may go on inside the cell where it turns to a fall.
        turning = (rises[:, :-1] > 0) & (rises[:, 1:] < 0)
        tops[:, 1:] += np.where(turning, rises[:, :-1] / widths[:, :-1] * widths[:, 1:], 0.0)
        shares, steep = tops + np.log(widths) - totals, np.abs(rises) >= _STEEP
        return np.where(steep & (totals > totals.max() + _LOG_NEGLIGIBLE), shares, -np.inf)

    def _tops(self, heights: Floats) -> Floats:
        """For each line, the greatest height in its row."""
        return np.maximum.reduceat(heights.max(axis=1), 2 * self._first[:-1])[self._row, None]

    def _both(self, v: Floats, heights: Floats) -> list[Floats]:
        """The picture of the posterior, and then the tilted one if there is a tilt."""
        if self.tilt is None:
            return [heights]
        logs = self.tilt(self.locations(self._points(np.arange(len(v)), v, self.log_scale[self._row])))
        tilted = np.clip(heights + logs.reshape(v.shape), LOG_ZERO, -LOG_ZERO)
        return [heights, np.where(heights > LOG_ZERO, tilted, LOG_ZERO)]

    def locations(self, points: joint.Points) -> Points:
        """μ at the points."""
        sign, log_y = points.signed_log_y
        used, index = np.unique(points.centre[:, 0], return_inverse=True)
        offset = Signed(np.broadcast_to(sign, log_y.shape).ravel(), (log_y + points.log_scale).ravel())
        return Points(tuple(self.surface.centres[k] for k in used), np.repeat(index, log_y.shape[1]), offset)

    def _log_masses(self, v: Floats, heights: Floats) -> Floats:
        return np.logaddexp.reduceat(_cells(v, heights).log_masses, 2 * self._first[:-1] * (v.shape[1] - 1))

    def log_masses(self) -> list[Floats]:
        """The log integral over μ at each σ: of the posterior, and then of the tilted one if there is a tilt."""
        v, heights = self._picture
        return [self._log_masses(v, picture) for picture in self._both(v, heights)]

    def draw(self, row: Indices, log_scale: Floats, uniforms: Floats) -> tuple[Points, Floats]:
        """μ for each log σ, from the sheets of a row nearby; and the log posterior over the log proposal of v."""
        knots, heights = self._picture
        at_peaks = inverse_square(knots)

        def log_total(values: Floats) -> Floats:
            return self._log_masses(knots, values)[self._row, None]

        def levelled(values: Floats) -> Floats:
            tops = self._tops(values)
            return np.where(tops > LOG_ZERO, _without_cliffs(values) - tops, at_peaks)

        proposal = blend(list(map(levelled, self._both(knots, heights))), at_peaks, log_total)
        # Each row has the mass 1, so one inversion serves them all.
        cell, v, log_proposal = _cells(knots, proposal - log_total(proposal)).invert(
            (row + uniforms) / len(self.log_scale)
        )
        line = cell // (knots.shape[1] - 1)
        points = self._points(line, v[:, None], log_scale)
        return self.locations(points), self._log_density(line >> 1, points, v[:, None])[:, 0] - log_proposal


def _without_cliffs(heights: Floats) -> Floats:
    """A cliff may stand anywhere in its cell, so all of the cell must get draws."""
    padded = np.pad(heights, ((0, 0), (1, 1)), constant_values=LOG_ZERO)
    return np.maximum(heights, np.maximum(padded[:, 2:], padded[:, :-2]) - _CLIFF)


def _cells(v: Floats, heights: Floats) -> Cells:
    """The cells of all lines, each sheet's from left to right."""
    leftward = np.arange(len(v))[:, None] & 1 == 0
    v, heights = (np.where(leftward, values[:, ::-1], values) for values in (v, heights))
    return Cells(v[:, :-1].ravel(), v[:, 1:].ravel(), heights[:, :-1].ravel(), heights[:, 1:].ravel())
