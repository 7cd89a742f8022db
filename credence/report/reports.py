"""What `credence check` can print or draw, for one model or for several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from credence.display import Summary
from credence.errors import CredenceError
from credence.models.base import OutlierModel
from credence.models.comparison import Comparison, compare
from credence.report import check, record
from credence.report.findings import Findings
from credence.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class CheckReport:
    """The report on one model."""

    findings: Findings

    @property
    def verdicts(self) -> list[Verdict]:
        return [self.findings.verdict]

    @property
    def contradicted(self) -> bool:
        return self.findings.contradicted

    def sections(self) -> list[Summary]:
        return list(check.sections(self.findings))

    def record(self) -> dict[str, Any]:
        return record.record(self.findings)

    def figure(self) -> Figure:
        from credence.report.plots.overview import overview

        return overview(self.findings)


@dataclass(frozen=True)
class ComparisonReport:
    """The table of several models. It runs no confirmation, so nothing contradicts it."""

    models: Sequence[OutlierModel]
    comparison: Comparison
    first: Findings
    contradicted: bool = False

    @classmethod
    def of(cls, models: Sequence[OutlierModel], first: Findings) -> ComparisonReport:
        """Compare the models on the sample of the first one's findings."""
        if first.observed and first.observed.scales:
            raise CredenceError("models are compared at equal scales; leave out --scale-column, or check one at a time")
        errors, priors = [m.spec.likelihoods[0].name for m in models], [f"prior {m.spec.prior.name}" for m in models]
        differing = [names for names in (errors, priors) if len(set(names)) > 1] or [errors]
        named = dict(zip(map(", ".join, zip(*differing, strict=True)), models, strict=True))
        verdict, bulk = first.verdict, first.bulk if first.observed else None
        return cls(models, compare(named, verdict.n, verdict.left, verdict.right, bulk, first.budget), first)

    @property
    def verdicts(self) -> list[Verdict]:
        return [row.verdict for row in self.comparison.rows]

    def sections(self) -> list[Summary]:
        rows = [("first model", self.first.model.describe()), ("sample", check.sample(self.first))]
        return [self.comparison.summary(), Summary("The setting", rows)]

    def record(self) -> dict[str, Any]:
        return record.comparison_record(self.comparison)

    def figure(self) -> Figure:
        from credence.report.plots.overview import candidates

        return candidates(self.models, self.first.side)
