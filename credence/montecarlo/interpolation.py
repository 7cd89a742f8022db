"""A costly log density at many draws, from Chebyshev interpolants through a few hundred of its values.

With thousands of observations, or terms of size 1e600 that must cancel, each value is slow. The draws of each ray are
halved until a polynomial fits their stretch. A fit counts only if its last coefficients are negligible and it also
reproduces the pilot's knots, which lie on every narrow feature. Draws that no fit covers are evaluated directly.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from credence.montecarlo.pilot import Pilot
from credence.montecarlo.points import Floats, Indices, Points, Signed

_DEGREE = 16
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
_TOLERANCE = 1e-6  # in the log density, so in the relative weight
_FEWEST = 6 * _DEGREE  # draws that are worth a fit


def _coordinate(points: Points, log_width: Floats) -> Floats:
    """asinh(distance/width), in which both a normal peak and a power tail are nearly polynomials."""
    ratio = points.offset.log - log_width[points.index]
    return np.where(ratio > 30, ratio + math.log(2), np.arcsinh(np.exp(np.minimum(ratio, 30))))


def _on_rays(pilot: Pilot, ray: Indices, x: Floats) -> Points:
    log_sinh = x + np.log(-np.expm1(-2 * x) / 2)
    return Points(
        pilot.rays.positions, ray >> 1, Signed((ray & 1) * 2.0 - 1, pilot.rays.log_width[ray >> 1] + log_sinh)
    )


def interpolated_logs(pilot: Pilot, points: Points) -> Floats:
    """The log density, less the pilot's reference, at ascending points on the pilot's rays."""

    def exact(where: Points) -> Floats:
        return pilot.rays.target.logs(where, pilot.reference)[1]

    ray, x = 2 * points.index + (points.offset.sign > 0), _coordinate(points, pilot.rays.log_width)
    knots, logs = _coordinate(pilot.points, pilot.rays.log_width), np.full(len(points), np.nan)
    stretches = np.split(np.arange(len(points)), np.flatnonzero(np.diff(ray)) + 1)
    while stretches := [stretch for stretch in stretches if len(stretch) >= _FEWEST]:
        fitted = [s for s in stretches if 0 < x[s].min() < x[s].max()]
        nodes = [x[s].min() + np.ptp(x[s]) * (_NODES + 1) / 2 for s in fitted]
        rays = np.repeat(ray[[s[0] for s in fitted]], len(_NODES))
        values = np.split(exact(_on_rays(pilot, rays, np.ravel(nodes))), len(fitted)) if fitted else []
        for stretch, at, found in zip(fitted, nodes, values, strict=True):
            checks = (pilot.knots.ray == ray[stretch[0]]) & (knots > at[0]) & (knots < at[-1])
            if (fit := _fit(at, found, knots[checks], pilot.logs[checks])) is not None:
                logs[stretch] = fit(x[stretch])
        stretches = [half for s in stretches if np.isnan(logs[s[0]]) for half in np.array_split(s, 2)]
    if (rest := np.isnan(logs)).any():
        logs[rest] = exact(points.take(rest))
    return logs


def _fit(nodes: Floats, values: Floats, checks: Floats, expected: Floats) -> Callable[[Floats], Floats] | None:
    if not (np.abs(values) < 1e8).all():
        return None
    coefficients = _TO_COEFFICIENTS @ values

    def fit(x: Floats) -> Floats:
        return np.asarray(chebyshev.chebval(2 * (x - nodes[0]) / (nodes[-1] - nodes[0]) - 1, coefficients))

    misfit = np.append(coefficients[-3:], fit(checks) - expected)
    return fit if np.abs(misfit).max() < _TOLERANCE else None
