"""The argument for the location and scale families."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sympy as sp

from credence.densities.specification import Specification
from credence.display import Summary
from credence.verdicts import certificate, sources
from credence.verdicts.clusters import Cluster, Layout
from credence.verdicts.comparison import Comparison, bulk_keeps_the_mass, compare
from credence.verdicts.costs import SIDES, Sided, add, forces_of
from credence.verdicts.groups import Groups, total
from credence.verdicts.orders import X
from credence.verdicts.outcome import Outcome
from credence.verdicts.parameters import by_region, everywhere, parameters_of
from credence.verdicts.paths import homes, worst_path
from credence.verdicts.rates import rate_along
from credence.verdicts.reasons import reason
from credence.verdicts.verdict import Path, Verdict


@dataclass(frozen=True)
class MassArgument:
    """The comparison of mass for one sample. With symbolic parameters, it answers what holds for all their values."""

    spec: Specification
    groups: Groups

    def comparison(self) -> Comparison:
        """The contests, under the assumptions in force."""
        return _compare.__wrapped__(self) if parameters_of(self.spec) else _compare(self)

    def verdict(self) -> Verdict:
        """The outcome, with its reason and source."""
        spec, groups = self.spec, self.groups
        outcome = everywhere(spec, lambda: self.comparison().outcome)
        source = {text for _, text in by_region(spec, lambda: sources.theorem(spec, groups, self.comparison()))}
        counts = total(groups), total(groups, "left"), total(groups, "right")
        theorem = source.pop() if len(source) == 1 else sources.OUR_THEOREM
        return Verdict(outcome, self._reason(), theorem, spec, *counts, self, groups)

    def _reason(self) -> str:
        texts = {text for _, text in by_region(self.spec, lambda: reason(self.spec, self.groups, self.comparison()))}
        if len(texts) == 1:
            return texts.pop()
        names = " and ".join(map(str, parameters_of(self.spec)))
        return f"The comparison of the tails ends the same way for every value of {names}."

    def path(self) -> Path:
        return everywhere(self.spec, lambda: worst_path(self.comparison()))

    def layout(self) -> tuple[Layout, list[Cluster]]:
        """The clusters along the path, and those of them that keep mass."""
        comparison = self.comparison()
        layout = Layout.along(comparison.forces, worst_path(self.comparison()))
        return layout, homes(comparison, layout)

    def rate(self) -> sp.Expr | None:
        return everywhere(self.spec, lambda: rate_along(*self.layout()))

    def moment_converges(self, p: sp.Expr) -> bool:
        """It does if the bulk still keeps the mass when the prior is weighted by |θ|^p, or by σ^p."""

        def converges() -> bool:
            comparison = self.comparison()
            if comparison.outcome not in (Outcome.REJECTED, Outcome.BOUNDED):
                return False
            if comparison.tilt is None and not comparison.piles_up:
                return False
            weight = {side: p * (int(side) * X if self.spec.family == "scale" else sp.log(X)) for side in SIDES}
            weighted = Sided(*(add([comparison.forces.bulk[side], -weight[side]]) for side in SIDES))
            return bulk_keeps_the_mass(replace(comparison.forces, bulk=weighted))

        return everywhere(self.spec, converges)

    def grounds(self) -> Summary:
        return sources.grounds(self.spec, self.groups)

    def hypotheses(self) -> str:
        verdict = self.verdict()
        if verdict.theorem == sources.OUR_THEOREM:
            return f"{sources.setting(self.spec, self.groups)} {verdict.reason}"
        return (
            f"{sources.setting(self.spec, self.groups)} The tails in which the outliers lie satisfy conditions C1-C3 "
            "of Desgagné (2005), and their product is heavier than the tail of the posterior without the outliers."
        )

    def evidence(self) -> dict[str, Any]:
        first, *others = (
            fields for _, fields in by_region(self.spec, lambda: certificate.comparison_fields(self.comparison()))
        )
        return {
            **certificate.sample_fields(self.groups),
            **everywhere(self.spec, lambda: certificate.tail_fields(self.spec, self.groups)),
            **(first if all(fields == first for fields in others) else dict.fromkeys(first)),
        }


@lru_cache(maxsize=1024)
def _compare(argument: MassArgument) -> Comparison:
    return compare(forces_of(argument.spec, argument.groups))
