"""The local law of each cluster along a path, its share of the mass, and its effect on the mean."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from credence.analysis.motion import Motion
from credence.asymptotics import leading, limit
from credence.formulas.arithmetic import bits_for, context, rational, raw
from credence.formulas.parse import exact
from credence.posterior import Posterior
from credence.quadrature.line import DOUBLE_DIGITS
from credence.verdicts.clusters import Cluster, Layout
from credence.verdicts.costs import SIDES, WALL, cost_of, order_of, prior_cost, remainder, slope
from credence.verdicts.orders import X, at, exponential, largest, log_growth, log_size, unbounded_part


@dataclass(frozen=True)
class LocalLaws:
    """The clusters of one sample along one path."""

    motion: Motion
    layout: Layout
    digits: int | None

    def law(self, cluster: Cluster) -> Posterior | None:
        """The limit of the posterior near `cluster`, in its own coordinate; None if it has no density."""
        tilt = self.layout.tilt(cluster)
        if tilt is None:
            return None
        problem = self.motion.local(cluster.role, tilt)
        return None if problem.defect else Posterior(problem, self.digits)

    def edge(self, home: Cluster) -> sp.Expr | None:
        """The wall of `home` against which an ever stronger pull presses the posterior, in its own coordinate."""
        pulling = [other for other in self.layout.others(home) if slope(other.cost_towards(home)) == sp.oo]
        if len(pulling) > 1 and home.role == "bulk":
            forces = {at(log_size(one.cost_towards(home).diff(X)), home.distance(one)): one for one in pulling}
            pulling = [forces[largest(forces)]]
        walls = [home.side_of(other) for other in pulling if home.cost_towards(other) == WALL]
        if not walls:
            return None
        own = self.motion.local(home.role, sp.S.Zero).product.integrand(self.digits)
        return exact(own.upper if walls[0] > 0 else own.lower)

    def shares(self, homes: list[Cluster], laws: list[Posterior]) -> list[Any]:
        """The limiting masses of clusters whose levels stay a finite distance apart, as mpmath numbers."""
        ctx = context(bits_for(self.digits or DOUBLE_DIGITS) + 32)
        logs = [
            self._log_mass(home, law) - rational(self.layout.gap(home, homes[0]) if home is not homes[0] else 0)
            for home, law in zip(homes, laws, strict=True)
        ]
        masses = [ctx.exp(ctx.make_mpf(raw(log - max(logs), ctx.prec))) for log in logs]
        return [mass / ctx.fsum(masses) for mass in masses]

    def _log_mass(self, cluster: Cluster, law: Posterior) -> Any:
        """The log of the cluster's mass times exp(level), as a rational. Others' offsets act by their slopes."""
        spec, centre = self.motion.placement.spec, self.motion.centre
        own = 0 if cluster.role == "bulk" else centre
        charge = sp.S.Zero
        for other in self.layout.others(cluster):
            back = other.side_of(cluster)
            origin = 0 if other.role == "bulk" else centre
            for member in self.motion.members(other.role):
                pull = member.group.count * slope(cost_of(spec, member.group, back))
                charge += pull * int(back) * (own - origin - member.offset)
            if other.role == "bulk":
                charge += slope(prior_cost(spec, back)) * int(back) * own
        return law.line.log_integral[0] - rational(charge, 4 * bits_for(self.digits or DOUBLE_DIGITS))

    def mean_shift(self, law: Posterior) -> sp.Expr | None:
        """The leading term of the mean on the line, less that of the limit `law` at the bulk.

        A residual pull ε moves the mean by ε times the variance, and a cluster that keeps a share w moves it by w
        times its position. None if neither leads, as when the pulls cancel or vanish exponentially.
        """
        bulk = self.layout["bulk"]
        others = self.layout.others(bulk)
        gradients = (at(remainder(one.cost_towards(bulk)).diff(X), bulk.distance(one)) * one.place for one in others)
        pull = leading(sp.Add(*gradients), X)
        size = pull and log_size(pull.monomial)
        if pull is None or size is None or slope(size) != 0 or not law.problem.has_moment(1):
            return None
        if len(others) > 1 and limit(size + 2 * sp.log(X), X) != sp.oo:
            return None  # the curvatures matter as much as what is left of the pulls
        terms = [self._by_pull(pull.coefficient, size, law), *filter(None, map(self._by_mass, others))]
        order = largest(order for order, _ in terms)
        constants = [constant for other, constant in terms if unbounded_part(other - order) == 0]
        if None in constants:
            return None
        total = sp.Add(*(constant() for constant in constants))
        return sp.N(total, self.digits or DOUBLE_DIGITS) * exponential(order) if total != 0 else None

    def _by_pull(self, coefficient: sp.Expr, size: sp.Expr, law: Posterior) -> tuple[sp.Expr, Any]:
        line = law.log if self.motion.log_scale else law
        if law.problem.has_moment(2):
            return size, lambda: coefficient * exact(rational(line.var()))
        tails = (self.layout.local_tail(self.layout["bulk"], side) for side in SIDES)
        return size + largest(log_growth(2 * sp.log(X) + tail) for tail in tails if tail is not None), None

    def _by_mass(self, cluster: Cluster) -> tuple[sp.Expr, Any] | None:
        bulk = self.layout["bulk"]
        level = self.layout.level(cluster)
        if level == WALL or order_of(slope(odds := self.layout.level(bulk) - level), sp.S.Zero) != 0:
            return None
        order = unbounded_part(odds)
        law, home = self.law(cluster), self.law(bulk)
        if law is None or home is None:
            return order + 2 * sp.log(bulk.distance(cluster)), None

        def constant() -> sp.Expr:
            log_ratio = exact(self._log_mass(cluster, law) - self._log_mass(bulk, home))
            return cluster.place * sp.exp(log_ratio + limit(odds - order, X), evaluate=False)

        return order + sp.log(bulk.distance(cluster)), constant
