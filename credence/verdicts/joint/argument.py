"""The argument for the location-scale family: its hypotheses, its outcome and what a verdict asks of it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy as sp

from credence.asymptotics import limit
from credence.densities.constants import compare
from credence.densities.specification import Specification
from credence.display import Summary
from credence.errors import ImproperPosterior, Undecided
from credence.formulas.symbols import OMEGA, Z
from credence.tails.joint.decay import X
from credence.tails.joint.propriety import divergent, explain
from credence.tails.joint.regimes import STEP, Source, Sources, is_corner
from credence.verdicts.argument import MassArgument
from credence.verdicts.groups import Groups, total
from credence.verdicts.joint import certificate, reasons
from credence.verdicts.joint.contest import Contest, settles
from credence.verdicts.joint.rate import rate
from credence.verdicts.joint.speeds import worst_contest
from credence.verdicts.outcome import Outcome
from credence.verdicts.parameters import by_region, everywhere, parameters_of
from credence.verdicts.verdict import Path, Verdict

CLUSTERS = {"left": -1, "bulk": 0, "right": 1}
THEOREM = "credence's comparison of mass over the regimes of μ and σ"
_AT_THE_BULK = (Outcome.REJECTED, Outcome.BOUNDED)


def decide_joint(spec: Specification, groups: Groups) -> Verdict:
    """The verdict on a grouped sample."""
    argument = JointArgument(spec, groups)
    outcome = everywhere(spec, argument.outcome)
    counts = total(groups), total(groups, "left"), total(groups, "right")
    return Verdict(outcome, argument.reason(), THEOREM, spec, *counts, argument)


def joint_outcome(spec: Specification, groups: Groups) -> Outcome:
    """The outcome under the assumptions in force."""
    return JointArgument(spec, groups).outcome()


@dataclass(frozen=True)
class JointArgument:
    """The comparison of regimes for one sample. With symbolic parameters, it says what holds for all their values."""

    spec: Specification
    groups: Groups

    @property
    def sources(self) -> Sources:
        """The priors and the observations. Known scales change no order of magnitude."""
        assert self.spec.scale_prior is not None
        observed = (Source(self.spec.likelihoods[g.likelihood], g.count, CLUSTERS[g.role]) for g in self.groups)
        return Sources(self.spec.prior, self.spec.scale_prior, tuple(observed))

    def contest(self) -> Contest:
        """The contest at the worst speeds, under the assumptions in force."""
        return _contest.__wrapped__(self.sources) if parameters_of(self.spec) else _contest(self.sources)

    def at_largest_scale(self) -> MassArgument | None:
        """The location model that decides, if light tails press σ against the upper end of its prior's support."""
        largest = self.sources.scale_prior.support[1]
        if self.contest().corners or largest.is_infinite:
            return None
        spec = Specification("location", self.spec.prior, self.spec.likelihoods)
        return MassArgument(spec, tuple(group._replace(scale=group.scale * largest) for group in self.groups))

    def outcome(self) -> Outcome:
        """The outcome under the assumptions in force."""
        contest = self.contest()
        if contest.corners:
            return contest.outcome
        self._require_pressure()
        if location := self.at_largest_scale():
            return max(location.comparison().outcome, Outcome.BOUNDED, key=lambda outcome: outcome.severity)
        return Outcome.COMPROMISE

    def _require_pressure(self) -> None:
        """Make sure that a light tail pushes σ up, or μ away, wherever μ might settle."""
        sources = self.sources
        clusters = {source.cluster for source in sources.observed}
        bounded = sources.scale_prior.support[1].is_finite
        for corner in sources.regimes(dict.fromkeys(clusters - {0}, STEP), is_corner):
            light = [factor for factor in corner.factors if factor.decay.light]
            only_the_prior = corner.tight and len(light) == 1 and light[0].of_prior
            if only_the_prior and (tail := light[0].decay.expression) is not None:
                steepness = limit(tail.subs(X, X + 1) - tail, X)
                if not (steepness.is_infinite or (bounded and steepness != 0)):
                    raise Undecided(
                        "every regime has a mass below all powers of ω, and which is largest depends on light tails "
                        "that the rule for two parameters does not compare; add an ordinary observation"
                    )

    def reason(self) -> str:
        """Why the outcome holds."""
        texts = {text for _, text in by_region(self.spec, self._reason)}
        if len(texts) == 1:
            return texts.pop()
        names = " and ".join(map(str, parameters_of(self.spec)))
        return f"The comparison of the regimes ends the same way for every value of {names}."

    def _reason(self) -> str:
        if location := self.at_largest_scale():
            return reasons.pressed_against(self.sources.scale_prior.support[1], location.verdict().reason)
        return reasons.reason(self.contest())

    def path(self) -> Path:
        def distances() -> Path:
            if location := self.at_largest_scale():
                return location.path()
            return Path(*(OMEGA**speed if speed != 0 else sp.log(sp.log(OMEGA)) for speed in self.contest().speeds))

        return everywhere(self.spec, distances)

    def rate(self) -> sp.Expr | None:
        def order() -> sp.Expr | None:
            contest = self.contest()
            has_limit = contest.outcome != Outcome.COMPROMISE and all(map(settles, contest.winners))
            return rate(self.sources, contest) if has_limit else None

        return everywhere(self.spec, order)

    def moment_converges(self, p: sp.Expr) -> bool:
        """Whether the moments of both μ and σ converge."""
        return self.converges("location", p) and self.converges("scale", p)

    def converges(self, parameter: str, p: sp.Expr) -> bool:
        """Whether one parameter's moment converges: it does if the bulk keeps the mass weighted by |μ|^p or σ^p."""

        def keeps_the_mass() -> bool:
            if self.outcome() not in _AT_THE_BULK or not all(map(settles, self.contest().winners)):
                return False
            if location := self.at_largest_scale():
                return parameter == "scale" or location.moment_converges(p)
            weighted = replace(self.sources, **{f"{parameter}_weight": p * sp.log(abs(Z))})
            return divergent(weighted) is None and worst_contest(weighted).outcome in _AT_THE_BULK

        return everywhere(self.spec, keeps_the_mass)

    def grounds(self) -> Summary:
        return reasons.grounds(self.sources, by_region(self.spec, self.contest)[0][1])

    def hypotheses(self) -> str:
        return f"{reasons.setting(self.sources)} {self.reason()}"

    def evidence(self) -> dict[str, Any]:
        first, *others = (
            fields
            for _, fields in by_region(self.spec, lambda: certificate.fields(self.sources, self.groups, self.contest()))
        )
        return {name: value if all(other[name] == value for other in others) else None for name, value in first.items()}


@lru_cache(maxsize=1024)
def _contest(sources: Sources) -> Contest:
    if regime := divergent(sources.together()):
        raise ImproperPosterior(f"the posterior is improper even with no ties: {explain(regime, sources)}")
    for errors in {source.errors for source in sources.observed}:
        lower, upper = errors.support
        if compare(lower, sp.S.Zero) > 0 or compare(upper, sp.S.Zero) < 0 or any(pole != 0 for pole in errors.poles):
            raise Undecided(
                f"the rule for two parameters needs errors whose support reaches 0 and whose only pole is there, "
                f"unlike {errors.name}; shift the errors"
            )
    return worst_contest(sources)
