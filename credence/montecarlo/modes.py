"""Gives an anchor to every mode that the clusters' anchors are too far from.

A mode that stands less than `_PROMINENT` above the neighbouring knots is left to the pilot, which resolves it in
doubles. A sharper one is climbed in exact arithmetic.
"""

import math

import numpy as np

from credence.montecarlo.pilot import Pilot
from credence.montecarlo.points import WIDE, Exact, exact_of, log_abs
from credence.montecarlo.rays import Anchor, Rays
from credence.montecarlo.summit import climb
from credence.montecarlo.target import LineTarget

_PROMINENT = math.log(1e6)
_ROUNDING = 1e-8  # of a log density, relative to its depth below the reference
_MOST_ROUNDS = 12


def anchored_pilot(target: LineTarget) -> Pilot:
    """A refined pilot with an anchor at each cluster that matters and near each mode."""
    anchors = list(target.anchors)
    for _ in range(_MOST_ROUNDS):
        rays = Rays.of(target, anchors)
        pilot = Pilot.survey(rays, target.landmarks(rays.positions))
        for mode in _far_modes(target, pilot):
            if all(log_abs(mode.position - anchor.position) > mode.log_width + 3 for anchor in anchors):
                anchors.append(mode)
        if len(anchors) == len(rays.anchors):
            break
    return pilot.refined()


def _far_modes(target: LineTarget, pilot: Pilot) -> list[Anchor]:
    """A peak is a rise and then a fall, with only steps between them that rounding could explain."""
    depths = np.log1p(pilot.logs.max() - pilot.logs)
    if (overflowed := np.isinf(depths)).any():
        depths[overflowed] = target.log_depths(pilot.points.take(overflowed), pilot.reference)
    possible = np.flatnonzero(depths < np.inf)
    steps = np.diff(depths[possible])
    real = np.flatnonzero(np.abs(steps) > _ROUNDING)
    before, after, step = possible[real], possible[real + 1], steps[real]
    log_change = np.maximum(depths[before], depths[after]) + np.log(-np.expm1(-np.abs(step)))
    peaks = (step[:-1] < 0) & (step[1:] > 0) & (np.maximum(log_change[:-1], log_change[1:]) > _PROMINENT)
    ray = pilot.knots.ray
    between_anchors = (ray[before[:-1]] + 1) >> 1 == (ray[after[1:]] + 1) >> 1
    return [_mode(target, pilot, before[k], after[k], after[k + 1]) for k in np.flatnonzero(peaks & between_anchors)]


def _mode(target: LineTarget, pilot: Pilot, before: int, peak: int, after: int) -> Anchor:
    origin, side = pilot.points.parts(peak)[0], int(pilot.knots.side[peak])

    def distance(knot: int) -> Exact:
        anchor, offset = pilot.points.parts(knot)
        return side * (anchor + exact_of(offset) - origin)

    t, width = climb(lambda t: target.log_density(origin + side * t), *sorted(map(distance, (before, peak, after))))
    return Anchor(origin + side * t, float(WIDE.log(width)))
