"""The law that the joint posterior tends to as the outliers leave."""

from dataclasses import dataclass
from typing import Any

from credence.analysis.joint.motion import JointMotion
from credence.analysis.limit import Limit, require_decided
from credence.budget import time_budget
from credence.densities.specification import Specification
from credence.display import Summary, plain
from credence.formulas.arithmetic import Mpmath, bits_for
from credence.formulas.compile import public_number
from credence.posterior.joint import JointPosterior
from credence.quadrature.moments import checked_digits
from credence.verdicts import Outcome, decide_groups
from credence.verdicts.groups import Outliers, Role
from credence.verdicts.joint.argument import CLUSTERS
from credence.verdicts.joint.contest import Contest, settles


@dataclass(frozen=True, repr=False)
class JointLimit(Limit):
    """`bulk` and `outliers` are joint posteriors, with `location` and `scale`. `edge` is a value of σ."""

    def summary(self) -> Summary:
        rows: list[tuple[object, object]] = [("share at the outliers", self.weight), ("σ piles up at", self.edge)]
        for law, location, where in ((self.bulk, "μ", "the bulk"), (self.outliers, "μ − x", "the outlier x")):
            for name, marginal in ((location, law.location), ("σ", law.scale)) if law is not None else ():
                low, high = map(plain, marginal.interval(0.95))
                rows.append((f"{name} at {where}", f"median {plain(marginal.median())}, 95% from {low} to {high}"))
        notes = [self.verdict.reason] if self.outcome == Outcome.COMPROMISE else []
        return Summary(f"Limit ({self.outcome.headline})", [row for row in rows if row[1] is not None], notes=notes)


def homes_of(contest: Contest) -> list[Role]:
    """The clusters at which mass stays, the bulk first."""
    kept = {regime.cluster for regime in contest.winners if regime.tight}
    return [role for role in ("bulk", "left", "right") if CLUSTERS[role] in kept]


def limit_joint(
    spec: Specification,
    data: Any = None,
    left: Outliers = 0,
    right: Outliers = 0,
    *,
    bulk: Any = None,
    scales: Any = None,
    digits: int | None = None,
) -> JointLimit:
    """The law that the posterior of μ and σ tends to."""
    motion, digits = JointMotion.of(spec, data, left, right, bulk, scales), checked_digits(digits)
    verdict = require_decided(decide_groups(spec, motion.placement.groups))

    def number(value: Any) -> Any:
        return public_number(Mpmath(bits_for(digits)).number(value), bits_for(digits)) if digits else float(value)

    with time_budget():
        argument = motion.argument
        contest, path = argument.contest(), argument.path()
        weight = {Outcome.FOLLOWED: number(1), Outcome.BOUNDED: number(0)}.get(verdict.outcome)
        if argument.at_largest_scale():
            return JointLimit(verdict, weight, edge=number(argument.sources.scale_prior.support[1]))
        if verdict.outcome == Outcome.COMPROMISE or not all(map(settles, contest.winners)):
            return JointLimit(verdict, weight)
        laws = {home: JointPosterior(motion.local(home, motion.trace(home)), digits) for home in homes_of(contest)}
    going = [law for home, law in laws.items() if home != "bulk"]
    # With both sides tied, the law is that of the right; without the bulk, so is the share.
    shares = motion.shares(laws, path) if len(laws) > 1 else [1 - len(going), len(going)]
    assert shares is not None
    return JointLimit(verdict, number(sum(shares[1:])), laws.get("bulk"), going[-1] if going else None)
