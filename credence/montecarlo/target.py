"""A one-parameter posterior as Monte Carlo sees it: values of its log density, and where its sources are.

Nothing here comes from quadrature, so that the two can check each other.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import gmpy2
import numpy as np

from credence.errors import AccuracyError
from credence.montecarlo.points import Exact, Floats, Points, Signed, Wide, log_abs
from credence.montecarlo.rays import Anchor
from credence.posterior.problem import Problem
from credence.quadrature import integrand

_ERROR, _RELATIVE_ERROR = 1e-7, 1e-11  # allowed in a log density; the second is relative to its depth
_MOST_CLUSTERS = 12
_MANY_TERMS = 50
_NUDGE = 1e-14
_RESOLVED = math.log(1e5)  # a cluster within this many of its widths from an anchor needs none of its own
_ACROSS = np.array([-4, -1.5, -0.5, 0.01, 0.5, 1.5, 4])
_LEVER = 2  # a cluster is ranked by its share of the variance as well as of the mass


@dataclass(frozen=True, eq=False)
class LineTarget:
    """The posterior of θ, or of log σ."""

    problem: Problem
    tolerance: float = 1e-6

    @property
    def support(self) -> tuple[Exact | None, Exact | None]:
        return self.problem.integrand.lower, self.problem.integrand.upper

    @property
    def log_extent(self) -> float:
        span = self._clusters[-1].position - self._clusters[0].position
        return max(log_abs(self.problem.integrand.reach + span), 0) + 40

    def _evaluate(self, points: Points, reference: Exact | None, stray: bool = False) -> integrand.Logs:
        logs = self.problem.integrand.logs_within(points.binary(), reference, _ERROR, _RELATIVE_ERROR, stray)
        if np.isnan(logs.values).any():  # a point may fall exactly on a 0/0, as at the centre of a slash density
            nudge = np.where(np.isnan(logs.values), _NUDGE * (1 + np.abs(points.offset.log)), 0)
            moved = replace(points, offset=Signed(points.offset.sign, points.offset.log - nudge))
            logs = self.problem.integrand.logs_within(moved.binary(), reference, _ERROR, _RELATIVE_ERROR, stray)
        if np.isnan(logs.values).any():
            raise AccuracyError("the posterior density is undefined on a part of its support; check its formulas")
        return logs

    def logs(self, points: Points, reference: Exact | None, stray: bool = False) -> tuple[Exact, Floats]:
        """The reference and the log density less it. `stray` points may be nearer another source than their anchor."""
        logs = self._evaluate(points, reference, stray)
        # A point that falls exactly on a pole has no mass.
        return logs.reference, np.where(logs.values < np.inf, logs.values, -np.inf) if stray else logs.values

    def is_costly(self, points: Points, reference: Exact) -> bool:
        """Whether the log density at points like these has many terms, or needs more than doubles."""
        return self.problem.integrand.size > _MANY_TERMS or self._evaluate(points, reference).fine is not None

    def log_depths(self, points: Points, reference: Exact) -> Floats:
        """log(reference − log density), for points so low that the difference overflows a double."""
        return np.array([float(gmpy2.log(abs(value))) for value in self._evaluate(points, reference).best()])

    def log_density(self, position: Exact) -> Wide:
        """The log density at an exact point, with a small absolute error however large it is."""
        return self.problem.log_density_at(position)

    @cached_property
    def _clusters(self) -> list[integrand.Anchor]:
        """In order. Those that are `singular` are poles or ends of the support; a kink does sampling no harm."""
        source = self.problem.integrand
        poles = {p for terms in source.terms for pole in terms.factor.shape.poles for p in terms.where(pole)}
        features = (a._replace(singular=a.position in poles) for a in source.anchors(*self.support))
        return integrand.clustered(features, *self.support)

    @cached_property
    def anchors(self) -> list[Anchor]:
        """Every cluster if there are few; else the highest, and those that doubles could not reach from another."""
        clusters = [Anchor(cluster.position, log_abs(cluster.width)) for cluster in self._clusters]
        if len(clusters) <= _MOST_CLUSTERS:
            return clusters
        needed = [clusters[0]]
        for cluster, found in zip(clusters[1:], self._clusters[1:], strict=True):
            if found.singular or log_abs(cluster.position - needed[-1].position) > cluster.log_width + _RESOLVED:
                needed.append(cluster)
        points = self._near([anchor.position for anchor in needed], clusters, np.array([0.37]))
        inside = np.arange(len(clusters) - (self.support[1] is not None))
        masses = self.logs(points.take(inside), None, stray=True)[1] + [clusters[k].log_width for k in inside]
        levers = masses + _LEVER * points.take(inside).minus(clusters[masses.argmax()].position).log
        best = {*np.argsort(-masses)[: _MOST_CLUSTERS // 2], *np.argsort(-levers)[: _MOST_CLUSTERS // 2]}
        return sorted({*needed, *(clusters[k] for k in best)})

    def landmarks(self, anchors: Sequence[Exact]) -> Points:
        """Points across each cluster that has no anchor, measured from the nearest that does."""
        taken = set(anchors)
        rest = [Anchor(c.position, log_abs(c.width)) for c in self._clusters if c.position not in taken]
        return self._near(anchors, rest, _ACROSS)

    @staticmethod
    def _near(anchors: Sequence[Exact], clusters: Sequence[Anchor], widths: Floats) -> Points:
        middles = [(left + right) / 2 for left, right in pairwise(anchors)]
        index = np.array([bisect(middles, cluster.position) for cluster in clusters], np.intp)
        gaps = Signed.of_exact([cluster.position - anchors[k] for cluster, k in zip(clusters, index, strict=True)])
        log_width = np.array([cluster.log_width for cluster in clusters])
        steps = Signed(np.sign(widths), log_width[:, None] + np.log(np.abs(widths)))
        sign, log = Signed(gaps.sign[:, None], gaps.log[:, None]).plus(steps)
        return Points(tuple(anchors), np.repeat(index, len(widths)), Signed(sign.ravel(), log.ravel()))
