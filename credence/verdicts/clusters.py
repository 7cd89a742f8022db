"""The bulk and the outliers as clusters on the line, once their speeds are fixed.

A cluster's *level* is what the other clusters charge for putting θ there, so its mass is of order exp(−level) if its
local law is integrable. The local law is the cluster's own density, tilted by the slopes of the others.
"""

from dataclasses import dataclass

import sympy as sp

from credence.asymptotics import limit
from credence.verdicts.costs import SIDES, WALL, Forces, Side, Sided, add, is_steady, slope
from credence.verdicts.groups import Role
from credence.verdicts.orders import X, at
from credence.verdicts.verdict import Path


@dataclass(frozen=True)
class Cluster:
    """The prior with the ordinary observations, or the outliers of one side."""

    role: Role
    place: int
    position: sp.Expr
    costs: Sided[sp.Expr]

    def side_of(self, other: "Cluster") -> Side:
        """The direction in which `other` lies."""
        return Side.RIGHT if other.place > self.place else Side.LEFT

    def distance(self, other: "Cluster") -> sp.Expr:
        """How far away `other` is."""
        return int(self.side_of(other)) * (other.position - self.position)

    def cost_towards(self, other: "Cluster") -> sp.Expr:
        """The cost of moving a distance X towards `other`."""
        return self.costs[self.side_of(other)]


@dataclass(frozen=True)
class Layout:
    """The clusters along a path."""

    clusters: tuple[Cluster, ...]

    @classmethod
    def along(cls, forces: Forces, path: Path) -> "Layout":
        """The bulk at 0 and the outliers at the distances of `path`."""
        outliers = (
            Cluster(side.word, int(side), int(side) * getattr(path, side.word), forces.outliers[side])
            for side in SIDES
            if forces.has_outliers(side)
        )
        return cls((Cluster("bulk", 0, sp.S.Zero, forces.bulk), *outliers))

    def __getitem__(self, role: Role) -> Cluster:
        return next(cluster for cluster in self.clusters if cluster.role == role)

    def others(self, cluster: Cluster) -> list[Cluster]:
        """Every cluster but this one."""
        return [other for other in self.clusters if other is not cluster]

    def level(self, cluster: Cluster) -> sp.Expr:
        """The cost of putting θ at `cluster`."""
        return add(at(other.cost_towards(cluster), other.distance(cluster)) for other in self.others(cluster))

    def gap(self, cluster: Cluster, base: Cluster) -> sp.Expr:
        """The limit of the level of `cluster` above that of `base`."""
        level, base_level = self.level(cluster), self.level(base)
        if WALL in (level, base_level):
            return sp.oo if level == WALL else -sp.oo
        return limit(level - base_level, X)

    def tilt(self, cluster: Cluster) -> sp.Expr | None:
        """The slope that the others add to the log density at `cluster`; None if a pull does not settle."""
        slopes = {other: slope(other.cost_towards(cluster)) for other in self.others(cluster)}
        if any(value.is_infinite or not is_steady(other.cost_towards(cluster)) for other, value in slopes.items()):
            return None
        return sp.Add(*(int(cluster.side_of(other)) * value for other, value in slopes.items()))

    def local_tail(self, cluster: Cluster, side: Side) -> sp.Expr | None:
        """The log density of the local law at a distance X towards `side`; None beyond a wall, or without a law."""
        cost, tilt = cluster.costs[side], self.tilt(cluster)
        return None if cost == WALL or tilt is None else int(side) * tilt * X - cost
