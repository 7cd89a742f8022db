"""A search for the modes of log σ, with no quadrature.

The log mass at fixed σ changes its slope only where σ passes a gap in the data or a feature of a prior. It is read on
a grid that is fine there and geometric elsewhere, and each local maximum is then closed in on.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credence.errors import AccuracyError
from credence.posterior.joint.kernel import landmarks
from credence.posterior.joint.slices import Slices, Tilt
from credence.posterior.joint.surface import Surface
from credence.quadrature.batch_panels import Array

_LADDER = np.cumsum(1.35 ** np.arange(70))
_SHORT_LADDER = np.array([1.0, 3.0, 8.0, 24.0])
_ZOOM = np.linspace(0.0, 1.0, 9)
_MOST_ZOOMS = 30
_NEGLIGIBLE = 60.0


class Mode(NamedTuple):
    """A peak at μ = centres[centre] + σ·y and log σ = `log_scale`. The widths and the log mass are rough.

    `log_y_width` is the log of the peak's width in y.
    """

    centre: int
    y: float
    log_scale: float
    log_y_width: float
    log_scale_width: float
    log_mass: float


def _grid(surface: Surface) -> Array:
    widths = [
        group.shape.width * scale for group in surface.columns for scale in (group.scale.min(), group.scale.max())
    ]
    lengths = np.append(surface.log_gaps, [log_width for _, log_width in surface.landmarks])
    features = np.unique(np.round(np.append(lengths, [surface.log_span] if len(lengths) else [0.0])))
    steps = np.arange(-2 - np.ceil(np.log(max(widths))), 3 + np.log(surface.size) / 2 - np.log(min(widths)))
    marks = [
        float(centre) + float(width) * np.arange(-4, 5) for centre, width in landmarks(surface.scale_prior.density)
    ]
    ends = [end for end in surface.log_scale_range if np.isfinite(end)]
    features = features[np.isfinite(features)]
    fine = np.unique(
        np.concatenate([(features[:, None] + steps).ravel(), *marks, ends, [] if len(features) else [0.0]])
    )
    voids = np.flatnonzero(np.diff(fine) > 2)
    rungs = [_LADDER[(fine[i + 1] - fine[i]) / 2 > _LADDER] for i in voids]
    between = [np.concatenate([fine[i] + rung, fine[i + 1] - rung]) for i, rung in zip(voids, rungs, strict=True)]
    down, up = (_LADDER if open_ended else _SHORT_LADDER for open_ended in surface.open_ended)
    lower, upper = surface.log_scale_range
    across = np.linspace(lower, upper, 7) if len(ends) == 2 else np.empty(0)
    grid = np.unique(np.concatenate([fine, *between, fine[0] - down, fine[-1] + up, across]))
    return _within(surface, grid[(grid >= lower) & (grid <= upper)])


def _within(surface: Surface, log_scale: Array) -> Array:
    """The values moved off the ends of the support, where the prior may be 0 or infinite."""
    lower, upper = surface.log_scale_range
    margin = min(1e-9, (upper - lower) / 100)
    return np.clip(log_scale, lower + margin, upper - margin)


def local_maxima(heights: Array, depth: float = 0.5) -> list[int]:
    """The maxima, leaving out those that no valley of this `depth` parts from a higher one."""
    padded = np.concatenate([[-np.inf], heights, [-np.inf]])
    maxima = np.flatnonzero((heights >= padded[:-2]) & (heights > padded[2:]))
    kept: list[int] = []
    for index in maxima.tolist():
        if not kept or heights[kept[-1] : index].min() < min(heights[kept[-1]], heights[index]) - depth:
            kept.append(index)
        elif heights[index] > heights[kept[-1]]:
            kept[-1] = index
    return kept


@dataclass(frozen=True)
class Survey:
    """The peaks in μ along a grid of log σ. Call its methods with floating-point warnings off."""

    slices: Slices
    knots: Array

    @classmethod
    def of(cls, surface: Surface) -> "Survey":
        """Survey a surface."""
        slices = Slices(surface, _grid(surface))
        return cls(slices, slices.survey())

    def heights(self, tilt: Tilt | None) -> Array:
        """The log mass of the highest peak at each point of the grid, under a weight."""
        knots = self.knots.copy()
        if tilt:
            weights = np.fmax(*(tilt(self.slices.points(knots, widths)) for widths in (-1.0, 1.0)))
            knots["height"] = np.fmax(knots["height"] + weights[:, 0], -np.inf)
        return self.slices.best(knots)

    def modes(self, tilt: Tilt | None = None) -> list[Mode]:
        """The modes of log σ under a weight, the heaviest first."""
        surface, grid, heights = self.slices.surface, self.slices.log_scale, self.heights(tilt)
        if not np.isfinite(heights.max(initial=-np.inf)):
            raise AccuracyError("the posterior's density is too small for a double everywhere; rescale the priors")
        # Where the grid is coarse, a mode may stand as far above its best point as that stands above the next ones.
        maxima = np.array(local_maxima(heights))
        sides = np.clip([maxima - 1, maxima + 1], 0, len(grid) - 1)
        room = (heights[maxima] - heights[sides].min(axis=0)) / 2 + _NEGLIGIBLE + surface.size
        brackets = grid[sides[:, heights[maxima] + room > heights.max()]].T
        modes: list[Mode] = []
        for zooms_left in range(_MOST_ZOOMS, -1, -1):
            brackets = self._zoom(brackets, tilt, modes, final=not zooms_left)
            if not len(brackets):
                break
        modes.sort(key=lambda mode: -mode.log_mass)
        return [mode for mode in modes if mode.log_mass >= modes[0].log_mass - _NEGLIGIBLE - surface.size]

    def _zoom(self, brackets: Array, tilt: Tilt | None, modes: list[Mode], final: bool) -> Array:
        """Add to `modes` those that a finer grid resolves, and return narrower brackets for the others."""
        grids = brackets[:, :1] + np.diff(brackets) * _ZOOM
        slices = Slices(self.slices.surface, grids.ravel(), tilt)
        knots = slices.survey()
        unresolved = []
        for index, (grid, heights) in enumerate(zip(grids, slices.best(knots).reshape(grids.shape), strict=True)):
            top, step = int(heights.argmax()), max(grid[1] - grid[0], np.spacing(abs(grid[0])))
            before, after = max(top - 1, 0), min(top + 1, len(grid) - 1)
            before, after = (top if heights[beside] == -np.inf else beside for beside in (before, after))
            fall = 2 * heights[top] - heights[before] - heights[after]
            if heights[top] == -np.inf:
                continue
            if fall > 12 and not final:
                unresolved.append((grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)]))
                continue
            width, place = step / np.sqrt(np.clip(fall, 1 / 16, 12)), grid[top]
            if before < top < after and 1 / 16 < fall <= 12:
                place += step * (heights[after] - heights[before]) / (2 * fall)
            row = knots[knots["row"] == index * len(grid) + top]
            knot = row[row["height"].argmax()]
            mass = heights[top] + np.log(2.5 * width)
            modes.append(Mode(int(knot["centre"]), *map(float, (knot["shift"], place, knot["log_width"], width, mass))))
        return np.array(unresolved).reshape(-1, 2)
