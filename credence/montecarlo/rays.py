"""The line cut into rays, two from each anchor, and the posterior along them.

A ray ends halfway to the next anchor, or at the end of the support. Its coordinate v puts a point at the distance
width · exp(STRETCH · sinh(v/STRETCH)), so v is the log distance near the anchor's own width, and a few dozen steps in v
reach from 1e-300 to 1e300. A density that is exponential in v is a power of the distance near that width, and
log-Pareto (GEP type V) far from it.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from credence.montecarlo.points import LOG_LARGEST, Exact, Floats, Indices, Points, Signed, log_abs

STRETCH = 4.0


class Anchor(NamedTuple):
    """A point around which the posterior changes over a distance of about exp(log_width)."""

    position: Exact
    log_width: float


class Target(Protocol):
    """A density on the line, known up to a constant."""

    @property
    def support(self) -> tuple[Exact | None, Exact | None]:
        """Its ends; None is infinite."""

    @property
    def log_extent(self) -> float:
        """The log of a distance beyond which it has no features."""

    @property
    def tolerance(self) -> float:
        """How much of a cell's share of the mass times its squared error the pilot may leave."""

    def logs(self, points: Points, reference: Exact | None) -> tuple[Exact, Floats]:
        """The reference, which is the largest value if none is given, and the log density less it."""


class Spots(NamedTuple):
    """Points as rays and coordinates. Ray 2k runs left from anchor k, and ray 2k + 1 runs right."""

    ray: Indices
    v: Floats

    @property
    def side(self) -> Floats:
        return (self.ray & 1) * 2.0 - 1

    def take(self, which: Indices) -> "Spots":
        return Spots(self.ray[which], self.v[which])

    def distinct(self) -> Indices:
        """The indices that sort the points along the line, without those that all but repeat another."""
        order = np.lexsort((self.side * self.v, self.ray))
        ray, v = self.take(order)
        is_new = (np.diff(ray) != 0) | (np.abs(np.diff(v)) > 1e-14 * (1 + np.abs(v[1:])))
        return np.compress(np.append(True, is_new), order)


@dataclass(frozen=True, eq=False)
class Rays:
    """Anchors in ascending order, with what is known of each and of its two rays."""

    target: Target
    anchors: tuple[Anchor, ...]
    log_width: Floats
    log_length: Floats
    """For each ray; inf if it never ends, −inf if the anchor is that end of the support."""

    @classmethod
    def of(cls, target: Target, anchors: list[Anchor]) -> "Rays":
        anchors = sorted(anchors)
        lower, upper = target.support
        lengths = [math.inf if lower is None else log_abs(anchors[0].position - lower)]
        for left, right in pairwise(anchors):
            lengths += [log_abs((right.position - left.position) / 2)] * 2
        lengths.append(math.inf if upper is None else log_abs(upper - anchors[-1].position))
        longer = np.maximum(lengths[::2], lengths[1::2])
        log_width = np.minimum([anchor.log_width for anchor in anchors], longer)
        return cls(target, tuple(anchors), log_width, np.array(lengths))

    @property
    def positions(self) -> tuple[Exact, ...]:
        return tuple(anchor.position for anchor in self.anchors)

    def coordinate(self, ray: Indices | int, log_distance: Floats | float) -> Floats:
        return np.asarray(STRETCH * np.arcsinh((log_distance - self.log_width[ray >> 1]) / STRETCH))

    def spots(self, points: Points) -> Spots:
        """The coordinates of those points, measured from these anchors, that lie on a ray."""
        ray = 2 * points.index + (points.offset.sign > 0)
        inside = (points.offset.log < self.log_length[ray]) & (points.offset.sign != 0)
        return Spots(ray[inside], self.coordinate(ray[inside], points.offset.log[inside]))

    def points(self, spots: Spots) -> Points:
        stretched = STRETCH * np.sinh(np.clip(spots.v / STRETCH, -LOG_LARGEST, LOG_LARGEST))
        log_distance = np.minimum(self.log_width[spots.ray >> 1] + stretched, self.log_length[spots.ray])
        return Points(self.positions, spots.ray >> 1, Signed(spots.side, log_distance))


def log_jacobian(v: Floats, log_distance: Floats) -> Floats:
    """log |dθ/dv|."""
    size = np.abs(v / STRETCH)
    return np.asarray(log_distance + size + np.log1p(np.exp(-2 * size)) - math.log(2))
