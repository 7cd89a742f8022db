"""The outcome of a location or scale model, worked out from its kernels. docs/certificates.md states the rule."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from credence.errors import Undecided
from proofs_check.audit.model import SIDES, WALL, Group, Kernel, Model
from proofs_check.findings import require
from proofs_check.limits import Limits, Oscillates, z

_ROLES = {-1: "left", 1: "right"}


def _add(*costs: sp.Expr) -> sp.Expr:
    return WALL if WALL in costs else sp.Add(*costs)


@dataclass(frozen=True)
class Line:
    """A model seen on the line, where a cost is minus the log density of moving θ a distance z."""

    model: Model
    limits: Limits

    def _cost(self, kernel: Kernel, side: int, distance: sp.Expr, sign: int = 1) -> sp.Expr:
        if self.model.family != "scale":
            return self.limits.eventually(-kernel.far(side, distance))
        # The density of u = log|x| is e^u f(±e^u).
        log_f = kernel.far(sign, sp.exp(distance)) if side > 0 else kernel.near(sign, sp.exp(-distance))
        return WALL if log_f == -WALL else self.limits.eventually(-log_f - side * distance)

    def prior_cost(self, side: int) -> sp.Expr:
        """The prior's cost towards a side."""
        return self._cost(self.model.prior, side, z)

    def cost(self, group: Group, side: int) -> sp.Expr:
        """One observation's cost towards a side; its error moves the other way."""
        if group.sign == 0:  # an observed 0 has the likelihood f(0)/σ
            return side * z
        return self._cost(group.errors, -side, z / group.scale, group.sign)

    def _cluster(self, role: str, side: int) -> sp.Expr:
        return _add(*(group.size * self.cost(group, side) for group in self.model.groups if group.role == role))

    def _bulk(self, side: int) -> sp.Expr:
        return _add(self.prior_cost(side), self._cluster("bulk", side))

    def _pull(self, side: int) -> sp.Expr:
        return self._cluster(_ROLES[side], -side)

    def _total(self, side: int) -> sp.Expr:
        return _add(self._bulk(side), self._cluster("left", side), self._cluster("right", side))

    def _slope(self, cost: sp.Expr) -> sp.Expr:
        return self.limits.ratio(cost, z)

    def _remainder(self, cost: sp.Expr) -> sp.Expr:
        return cost - self.limits.exactly(self._slope(cost)) * z

    def require_proper(self) -> None:
        """Fail if the posterior has infinite mass on a side."""
        for word, side in SIDES.items():
            cost = self._total(side)
            require(cost == WALL or self.limits.integrable(cost), f"the posterior is improper to the {word}")

    def contest(self, side: int) -> dict[str, Any]:
        """The bulk against the outliers of one side."""
        opposed = self._pull(-side)
        full = self._slope(opposed) == sp.oo or self.limits.limit_of_size(self._remainder(opposed)) == -sp.oo
        resistance = _add(self._bulk(side), opposed if full else self.limits.exactly(self._slope(opposed)) * z)
        return {"side": _ROLES[side], "help": "full" if full else "slope", **self._weigh(side, resistance, full)}

    def _weigh(self, side: int, resistance: sp.Expr, full_help: bool) -> dict[str, Any]:
        limits, pull = self.limits, self._pull(side)
        require((resistance, pull) != (WALL, WALL), "far outliers are impossible under this model")
        holding, pulling = self._slope(resistance), self._slope(pull)
        holds = pulls = gap = None
        if WALL in (resistance, pull):
            winner = "bulk" if resistance == WALL else "outliers"
        elif lead := limits.order(holding, pulling):
            winner = "bulk" if lead > 0 else "outliers"
        elif holding == sp.oo:
            winner = "between"
        else:
            holds, pulls = (limits.integrable(self._remainder(cost)) for cost in (resistance, pull))
            winner = "bulk" if holds else "outliers" if pulls else "between"
            if holds and pulls:
                gap = limits.limit(resistance - pull)
                winner = {sp.oo: "bulk", -sp.oo: "outliers"}.get(gap, "bulk" if full_help else "tie")
        if winner == "outliers" and self._overshoots(side, holding):
            winner = "between"
        return {
            "resistance_slope": "wall" if resistance == WALL else holding,
            "pull_slope": "wall" if pull == WALL else pulling,
            "resistance_integrable": holds,
            "pull_integrable": pulls,
            "gap": gap,
            "winner": winner,
        }

    def _overshoots(self, side: int, holding: sp.Expr) -> bool:
        """Whether a growing prior carries the mass past the outliers."""
        beyond = self._cluster(_ROLES[side], side)
        if beyond == WALL or self.limits.sign(holding) >= 0:
            return False
        return bool(holding == -sp.oo) or not self.limits.integrable(beyond + self.limits.exactly(holding) * z)

    def tilt(self) -> sp.Expr | None:
        """The net pull that stays in the limit, if the bulk wins on both sides and the pulls settle."""
        if any(self.contest(side)["winner"] != "bulk" for side in _ROLES):
            return None
        try:
            slopes = {side: self._steady_slope(self._pull(side)) for side in _ROLES}
        except Oscillates:
            return None
        return None if sp.oo in slopes.values() else slopes[1] - slopes[-1]

    def _steady_slope(self, cost: sp.Expr) -> sp.Expr:
        """The limit of a cost's increments. Only a wave can keep it from being the slope."""
        slope = self._slope(cost)
        return self.limits.limit(cost.diff(z)) if not slope.is_infinite and self.limits.waves(cost) else slope

    def outcome(self) -> str:
        """The worst outcome over the speeds of the two sides."""
        winners = {side: self.contest(side)["winner"] for side in _ROLES}
        if set(winners.values()) == {"outliers"} and self._evenly_matched():
            return "split"
        for side, winner in winners.items():
            if winner == "outliers":
                if winners[-side] == "between":
                    self._require_outweighs(side)
                return "followed"
        for winner, outcome in [("between", "compromise"), ("tie", "split")]:
            if winner in winners.values():
                return outcome
        tilt = self.tilt()
        return "rejected" if tilt is not None and self.limits.sign(tilt) == 0 else "bounded"

    def _evenly_matched(self) -> bool:
        costs = self._bulk(-1), self._bulk(1), self._pull(-1), self._pull(1)
        return WALL not in costs and all(map(self.limits.bounded, (costs[0], costs[1], costs[2] - costs[3])))

    def _require_outweighs(self, side: int) -> None:
        """Mass escapes on the other side, so the outliers must also beat that side's outliers and what lies behind."""
        resistance, behind = _add(self._bulk(side), self._pull(-side)), self._total(-side)
        merged = self._weigh(side, resistance, False)
        by_slopes = merged["pull_integrable"] is None or behind == WALL
        if merged["winner"] != "outliers" or not (
            by_slopes or self.limits.integrable(behind - self._remainder(resistance))
        ):
            raise Undecided("the rule does not compare the mass that escapes with the mass at the outliers")
