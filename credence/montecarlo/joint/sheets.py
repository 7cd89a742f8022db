"""Pictures of μ at each of many fixed values of σ, and draws from them.

At one σ the posterior may have several peaks: the bulk and the outliers, or every observation as σ → 0. Each peak
gets a sheet, which is the posterior times a partition of unity, distance^−8 over its sum across the peaks. A sheet is
pictured on a fixed grid of the coordinate v (see `rays`) in y = (μ − centre)/σ, so it also serves a σ nearby.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.montecarlo.cells import LOG_ZERO, Cells
from credence.montecarlo.mixture import blend, inverse_square
from credence.montecarlo.pilot import Tilt
from credence.montecarlo.points import Flags, Floats, Indices, Points, Signed
from credence.montecarlo.rays import STRETCH, log_jacobian
from credence.posterior.joint import surface as joint
from credence.posterior.joint.slices import Slices

_NEAR = np.array(
    [-60, -14, -8, -5, -3, -2, -1.3, -0.7, -0.25, 0.1, 0.4, 0.7, 1, 1.3, 1.7, 2.2, 3, 4, 5.2, 6.5, 8, 11, 15]
)
_FAR = np.array([19.0, 24, 32, 45, 65, 90])  # out to a distance exp(1e10), and slow to evaluate
_RAY = np.append(_NEAR, _FAR)
_V, _SIDE = np.append(_RAY[::-1], _RAY), np.repeat([-1.0, 1.0], len(_RAY))
_CELLS = np.delete(np.arange(len(_V) - 1), len(_RAY) - 1)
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

    @classmethod
    def of(cls, surface: joint.Surface, log_scale: Floats) -> "Sheets":
        slices = Slices(surface, log_scale)
        found = cls(surface, log_scale, slices.survey())
        row, inside = found.peaks["row"], found._inside(slices.points(found.peaks))[:, 0]
        height = np.where(inside, np.maximum(found.peaks["height"], LOG_ZERO), LOG_ZERO)
        place, best = _rank(row, height)
        kept = (place < _HIGHEST) & (height - height[best] > _LOG_NEGLIGIBLE)
        log_distance = found._log_gaps(found.peaks["centre"], found.peaks["centre"][best])
        lever = height + 2 * np.maximum(log_distance, log_scale[row])
        kept |= (_rank(row, lever)[0] < _FARTHEST) & (lever - lever[best] > _LOG_NEGLIGIBLE)
        peaks = found.peaks[kept]
        return cls(surface, log_scale, peaks[np.lexsort((peaks["shift"], peaks["centre"], peaks["row"]))])

    def _log_gaps(self, centre: Indices, other: Indices) -> Floats:
        distinct, inverse = np.unique(other, return_inverse=True)
        return self.surface.log_distances(distinct)[inverse, centre]

    @cached_property
    def _first(self) -> Indices:
        """The first peak of each row, and one past the last."""
        return np.searchsorted(self.peaks["row"], np.arange(len(self.log_scale) + 1))

    def _points(self, sheet: Indices, side: Floats, v: Floats, log_scale: Floats) -> joint.Points:
        """One line of points for each sheet."""
        centre, shift, log_width = (self.peaks[name][sheet, None] for name in ("centre", "shift", "log_width"))
        return joint.Points(
            centre, shift, side[:, None], log_width + STRETCH * np.sinh(v / STRETCH), log_scale[:, None]
        )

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
            total[line] = np.logaddexp(total[line], _SHARPNESS * (reach.log - distance.log))
        return -total

    def _inside(self, points: joint.Points) -> Flags:
        """Whether μ is within the support of its prior."""
        inside = np.ones(points.log_reach.shape, bool)
        for end, side in zip(self.surface.bounds, (1, -1), strict=True):
            if end is not None:
                inside &= self.surface.distance(points, end)[0] != -side
        return inside

    def _log_density(self, sheet: Indices, points: joint.Points, v: Floats) -> Floats:
        """A sheet's log density in (v, log σ)."""
        logs = self.surface.log_density(points, log_jacobian(v, points.log_reach)) + self._log_partition(sheet, points)
        # A point exactly on a pole has no mass.
        return np.where((logs < np.inf) & self._inside(points), logs, -np.inf)

    def _lines(self, line: Indices, v: Floats) -> tuple[Indices, joint.Points, Floats]:
        """Line 2k runs left from peak k, and line 2k + 1 runs right."""
        sheet, grid = line >> 1, np.tile(v, (len(line), 1))
        return sheet, self._points(sheet, (line & 1) * 2.0 - 1, grid, self.log_scale[self.peaks["row"][sheet]]), grid

    @staticmethod
    def _joined(lines: Floats) -> Floats:
        """The two lines of each sheet as one row, from left to right."""
        return np.hstack([lines[::2, ::-1], lines[1::2]])

    @cached_property
    def heights(self) -> Floats:
        """The log density on the grid, with a row for each sheet."""
        near = np.maximum(self._log_density(*self._lines(np.arange(2 * len(self.peaks)), _NEAR)), LOG_ZERO)
        # A line that has died away goes on as a power of the distance.
        stretched = np.sinh(_RAY[len(_NEAR) - 2 :] / STRETCH)
        slope = np.maximum((near[:, -2:-1] - near[:, -1:]) / (stretched[1] - stretched[0]), 1)
        far = near[:, -1:] - slope * (stretched[2:] - stretched[1])
        tops = np.maximum.reduceat(near.max(axis=1), 2 * self._first[:-1])[np.repeat(self.peaks["row"], 2)]
        if len(alive := np.flatnonzero(near[:, -1] > tops + 2 * _LOG_NEGLIGIBLE)):
            far[alive] = self._log_density(*self._lines(alive, _FAR))
        return self._joined(np.hstack([near, np.maximum(far, LOG_ZERO)]))

    def tilted(self, tilt: Tilt) -> Floats:
        """The same, times |h(μ)|."""
        points = self._lines(np.arange(2 * len(self.peaks)), _RAY)[1]
        logs = self._joined(tilt(self.locations(points)).reshape(-1, len(_RAY)))
        return np.where(self.heights > LOG_ZERO, np.clip(self.heights + logs, LOG_ZERO, -LOG_ZERO), LOG_ZERO)

    def locations(self, points: joint.Points) -> Points:
        """μ at the points."""
        sign, log_y = points.signed_log_y
        used, index = np.unique(points.centre[:, 0], return_inverse=True)
        offset = Signed(np.broadcast_to(sign, log_y.shape).ravel(), (log_y + points.log_scale).ravel())
        return Points(tuple(self.surface.centres[k] for k in used), np.repeat(index, log_y.shape[1]), offset)

    @staticmethod
    def _cells(heights: Floats) -> Cells:
        v = np.broadcast_to(_V, heights.shape)
        return Cells(*(values[:, _CELLS + step].ravel() for values in (v, heights) for step in (0, 1)))

    def log_masses(self, heights: Floats) -> Floats:
        """The log integral over μ at each σ."""
        return np.logaddexp.reduceat(self._cells(heights).log_masses, self._first[:-1] * len(_CELLS))

    def draw(self, row: Indices, log_scale: Floats, uniforms: Floats, tilt: Tilt | None) -> tuple[Points, Floats]:
        """μ for each log σ, from the sheets of a row nearby; and the log posterior over the log proposal of v."""

        def log_total(heights: Floats) -> Floats:
            return self.log_masses(heights)[self.peaks["row"], None]

        pictures = [self.heights] if tilt is None else [self.heights, self.tilted(tilt)]
        # With each row's peak at 0, a picture that is 0 throughout still has a total.
        tops = [
            np.maximum.reduceat(picture.max(axis=1), self._first[:-1])[self.peaks["row"], None] for picture in pictures
        ]
        at_peaks = np.broadcast_to(inverse_square(_V), self.heights.shape)
        pictures = [
            np.where(top > LOG_ZERO, picture - top, at_peaks) for picture, top in zip(pictures, tops, strict=True)
        ]
        heights = blend(pictures, at_peaks, log_total)
        cell, v, log_proposal = self._cells(heights - log_total(heights)).invert((row + uniforms) / len(self.log_scale))
        sheet, step = np.divmod(cell, len(_CELLS))
        points = self._points(sheet, _SIDE[_CELLS[step]], v[:, None], log_scale)
        return self.locations(points), self._log_density(sheet, points, v[:, None])[:, 0] - log_proposal
