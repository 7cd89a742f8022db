"""The law that the posterior tends to as the outliers leave."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from credence.analysis.confirmation import position_text
from credence.analysis.drift import drift_and_spread
from credence.analysis.local_laws import LocalLaws
from credence.analysis.motion import motion_of
from credence.budget import time_budget
from credence.densities.specification import Specification
from credence.display import Displayed, Summary
from credence.errors import CredenceError, Undecided
from credence.formulas.arithmetic import bits_for
from credence.formulas.compile import public_number
from credence.quadrature.moments import checked_digits
from credence.verdicts import Outcome, Verdict, decide_groups
from credence.verdicts.argument import MassArgument
from credence.verdicts.clusters import Cluster
from credence.verdicts.contest import Winner
from credence.verdicts.groups import Outliers

_METHODS_OF_A_LAW = frozenset(
    "cdf expect interval isf location log logpdf mean median modes moment pdf ppf rvs scale sf std var".split()  # noqa: SIM905
)


@dataclass(frozen=True, repr=False)
class Limit(Displayed):
    """The limit along `verdict.path`. When it is a single law, its methods (`mean`, `cdf`, …) are available here.

    `bulk` is the law of θ that stays behind. `outliers` is that of θ − x around the nearest outlier x, or of σ/x.
    `weight` is the share that goes with the outliers. `edge` is the point at which the posterior piles up, if it does.
    `drift` and `spread` are the centre and standard deviation of a compromise, and `mean_shift` is the leading term by
    which the mean misses that of `bulk`: expressions in ω, for log σ in a scale model. What does not apply is None.
    """

    verdict: Verdict
    weight: Any = None
    bulk: Any = None
    outliers: Any = None
    edge: Any = None
    drift: sp.Expr | None = None
    spread: sp.Expr | None = None
    mean_shift: sp.Expr | None = None

    @property
    def outcome(self) -> Outcome:
        """That of the verdict."""
        return self.verdict.outcome

    @property
    def law(self) -> Any:
        """The limit, if it is one density."""
        law = self.outliers if self.outcome == Outcome.FOLLOWED else self.bulk
        if self.outcome == Outcome.SPLIT:
            raise CredenceError("the limit of a split has two parts; use .weight, .bulk and .outliers")
        if self.outcome == Outcome.COMPROMISE:
            raise CredenceError("a compromise drifts away and has no limit law; use .drift and .spread")
        if law is None:
            raise CredenceError(
                "the posterior tends to no density; .edge is the point at which it piles up, if it does"
            )
        return law

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS_OF_A_LAW:
            return getattr(self.law, name)
        raise AttributeError(f"a limit has no attribute {name!r}")

    def summary(self) -> Summary:
        family = self.verdict.spec.family
        name, line, relative = ("σ", "log σ", "σ/x") if family == "scale" else ("θ", "θ", "θ − x")
        rows: list[tuple[object, object]] = [("share at the outliers", self.weight)]
        for law, label in ((self.bulk, f"{name} at the bulk"), (self.outliers, f"{relative} at the outlier x")):
            if law is not None:
                marginal = law.location if family == "location-scale" else law
                points = marginal.median(), *marginal.interval(0.95)
                error = 0 if family == "scale" else (points[2] - points[1]) * 1e-8
                median, low, high = (position_text(point, error) for point in points)
                rows.append((label, f"median {median}, 95% from {low} to {high}"))
        rows += [
            (f"{relative if self.outcome == Outcome.FOLLOWED else name} piles up at", self.edge),
            (f"{line} drifts like", self.drift),
            ("with standard deviation", self.spread),
            (f"the mean of {line} is off by", self.mean_shift),
        ]
        return Summary(f"Limit ({self.outcome.headline})", [row for row in rows if row[1] is not None])


def limit(
    spec: Specification,
    data: Any = None,
    left: Outliers = 0,
    right: Outliers = 0,
    *,
    bulk: Any = None,
    scales: Any = None,
    digits: int | None = None,
) -> Any:
    """The law that the posterior tends to."""
    if spec.family == "location-scale":
        from credence.analysis.joint import limit_joint

        return limit_joint(spec, data, left, right, bulk=bulk, scales=scales, digits=digits)
    motion = motion_of(spec, data, left, right, bulk, scales)
    verdict = require_decided(decide_groups(spec, motion.placement.groups))
    argument = MassArgument(spec, motion.placement.groups)
    with time_budget():
        if verdict.outcome == Outcome.COMPROMISE:
            contest = argument.comparison().won_by(Winner.BETWEEN)[0]
            alone = verdict.left * verdict.right == 0 and contest.pull != 0
            drift, spread = (_if_derivable(drift_and_spread, motion, contest) if alone else None) or (None, None)
            return Limit(verdict, drift=drift, spread=spread)
        layout, homes = argument.layout()
        return _at_homes(verdict, LocalLaws(motion, layout, checked_digits(digits)), homes)


def require_decided(verdict: Verdict) -> Verdict:
    """The verdict, unless it predicts nothing."""
    if verdict.outcome == Outcome.UNDECIDED:
        raise Undecided(f"the verdict is undecided, so there is no limit to predict. {verdict.reason}")
    return verdict


def _at_homes(verdict: Verdict, local: LocalLaws, homes: list[Cluster]) -> Limit:
    def number(value: Any) -> Any:
        return public_number(value, bits_for(local.digits)) if local.digits else float(value)

    laws = [local.law(home) for home in homes]
    staying = [law for home, law in zip(homes, laws, strict=True) if home.role == "bulk"]
    going = [law for home, law in zip(homes, laws, strict=True) if home.role != "bulk"]
    if len(homes) > 1:
        shares = local.shares(homes, [law for law in laws if law is not None])
        # Between two groups of outliers and no bulk, the share and the law are those of the right.
        weight = sum(shares[1:])
        return Limit(verdict, number(weight), staying[0] if staying else None, going[-1])
    if (edge := local.edge(homes[0])) is not None:
        edge = number(sp.exp(edge, evaluate=False) if local.motion.log_scale else edge)
    if going:
        return Limit(verdict, number(1.0), outliers=going[0], edge=edge)
    shift = _if_derivable(local.mean_shift, staying[0]) if staying[0] else None
    return Limit(verdict, number(0.0), staying[0], edge=edge, mean_shift=shift)


def _if_derivable(derive: Callable[..., Any], *arguments: Any) -> Any:
    """An asymptotic detail is left out, rather than withholding the law, when the tails do not settle it."""
    try:
        return derive(*arguments)
    except Undecided:
        return None
