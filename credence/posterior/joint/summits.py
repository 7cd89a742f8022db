"""The modes of a marginal law, from its probabilities on a grid and its density near each maximum."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from credence.formulas.arithmetic import Exact, rational
from credence.posterior.joint.modes import local_maxima
from credence.posterior.joint.surface import log_size

_LEAST_MASS = 1e-7
"""A smaller mass between two points of the grid is too close to the error of a probability to show a density."""
_RIPPLE = 0.01


def summits(
    grid: Sequence[Exact],
    below: Callable[[Exact], float],
    log_density: Callable[[Exact], float],
    tilt: Callable[[Exact], float] = lambda _: 0.0,
) -> list[tuple[Exact, float]]:
    """The position and the mass of each maximum of log_density + tilt, given the probability `below` a point."""
    edges: list[Exact] = []
    levels: list[float] = []
    for point in grid:
        if (levels[-1] if levels else 0.0) + _LEAST_MASS < (level := below(point)):
            edges.append(point)
            levels.append(level)
    widths = np.array([log_size(b - a) - tilt((a + b) / 2) for a, b in pairwise(edges)])
    heights = np.log(np.diff(levels)) - widths
    tops = local_maxima(heights, _RIPPLE)
    cuts = []
    for left, right in pairwise(tops):
        cell = left + int(heights[left:right].argmin())
        valley = _extremum(lambda x: -log_density(x) - tilt(x), edges[cell - 1], [*edges, grid[-1]][cell + 2])
        cuts.append(below(valley))
    peaks = (
        _extremum(lambda x: log_density(x) + tilt(x), edges[top - 1] if top else grid[0], [*edges, grid[-1]][top + 2])
        for top in tops
    )
    masses = np.diff([0.0, *cuts, 1.0]).tolist()
    return [(peak, mass) for peak, mass in zip(peaks, masses, strict=True) if mass > 2 * _LEAST_MASS]


def _extremum(height: Callable[[Exact], float], lower: Exact, upper: Exact) -> Exact:
    """Where a function is largest. A search by values gives half the digits, and a Newton step the others."""
    from scipy.optimize import minimize_scalar

    def along(t: float) -> float:
        return float(np.clip(height(lower + (upper - lower) * rational(t)), -1e100, 1e100))

    best, step = minimize_scalar(lambda t: -along(t), bounds=(0, 1), method="bounded", options={"xatol": 1e-9}).x, 0.02
    far_left, left, middle, right, far_right = (along(best + k * step) for k in range(-2, 3))
    slope = (8 * (right - left) - (far_right - far_left)) / 12
    curvature = (30 * middle - 16 * (left + right) + far_left + far_right) / 12
    if abs(slope) < 0.01 * curvature:
        best += step * slope / curvature
    return lower + (upper - lower) * rational(float(best))
