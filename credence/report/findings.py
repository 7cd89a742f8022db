"""Everything that `credence check` works out about one model and one sample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from credence import verdicts
from credence.errors import AccuracyError, Undecided
from credence.models.base import OutlierModel
from credence.models.comparison import LARGEST_SIMULATED_SAMPLE
from credence.verdicts import Outcome, Verdict
from credence.verdicts.parameters import parameters_of

if TYPE_CHECKING:
    from credence.analysis.confirmation import Confirmation
    from credence.analysis.influence import Influence
    from credence.report.observed import Observed

_Finding = TypeVar("_Finding")


@dataclass(frozen=True)
class Gap:
    """Stands for a finding that could not be worked out."""

    reason: str


def attempt(work: Callable[[], _Finding]) -> _Finding | Gap:
    """The result, or the reason why there is none. One missing figure does not cost the reader the others."""
    try:
        return work()
    except (Undecided, AccuracyError) as refusal:
        return Gap(str(refusal))


@dataclass(frozen=True)
class Findings:
    """Each finding is computed when it is first read. With `numerics` off, only the symbolic ones are."""

    model: OutlierModel
    verdict: Verdict
    observed: Observed | None = None
    numerics: bool = True
    digits: int | None = None
    budget: float | None = None

    @cached_property
    def breakdown(self) -> int | Gap:
        scales = self.observed.scales if self.observed else None
        return attempt(lambda: self.model.breakdown(self.verdict.n, scales, self.budget))

    @cached_property
    def remedy(self) -> verdicts.Remedy | Gap | None:
        return attempt(lambda: verdicts.remedy(self.verdict, self.budget))

    @cached_property
    def advice(self) -> str | Gap | None:
        """The remedy in words, with what the user's own data would then need."""
        if not isinstance(self.remedy, verdicts.Remedy):
            return self.remedy
        if self.observed and self.observed.ties_defeat(self.remedy.spec):
            return (
                f"{self.remedy.text} The ties in these data then make the posterior improper, so σ needs another "
                "prior too; check that model to be given one."
            )
        return self.remedy.text

    @cached_property
    def requirement(self) -> Any:
        """The condition on the symbolic parameters for rejection; None if there are none."""
        if not parameters_of(self.model.spec):
            return None
        verdict = self.verdict
        return attempt(lambda: self.model.requires(verdict.n, verdict.left, verdict.right, budget=self.budget))

    @property
    def obstacle(self) -> str | None:
        """Why no numbers are computed, if none are."""
        if not self.numerics:
            return "--no-confirm leaves out the numerics"
        if parameters_of(self.model.spec):
            return "the model has symbolic parameters"
        if self.verdict.outcome == Outcome.UNDECIDED:
            return "the verdict is undecided"
        if not self.observed and self.verdict.n > LARGEST_SIMULATED_SAMPLE:
            return f"a sample is simulated only up to n = {LARGEST_SIMULATED_SAMPLE:,}"
        return None

    @cached_property
    def bulk(self) -> Sequence[Any]:
        """The ordinary observations."""
        from credence.analysis.typical import typical_bulk

        if self.observed:
            return self.observed.select(self.observed.values, self.observed.bulk)
        return typical_bulk(self.model.spec, self.verdict.n - self.verdict.left - self.verdict.right)

    @property
    def side(self) -> str:
        """The side with more outliers."""
        return "left" if self.verdict.left > self.verdict.right else "right"

    @cached_property
    def scales(self) -> list[Any] | None:
        """The scales of the bulk, then of the outliers on `side`."""
        if not (self.observed and self.observed.scales):
            return None
        return self.observed.select(self.observed.scales, [*self.observed.bulk, *getattr(self.observed, self.side)])

    @cached_property
    def influence(self) -> Influence | Gap:
        """The influence of the outliers of `side` on the bulk."""
        if self.obstacle:
            return Gap(self.obstacle)
        count = max(self.verdict.left, self.verdict.right)
        return attempt(lambda: self.model.influence(self.bulk, count, self.side, self.scales))

    @cached_property
    def confirmation(self) -> Confirmation | Gap:
        if self.obstacle:
            return Gap(self.obstacle)
        if seen := self.observed:
            return attempt(
                lambda: self.model.confirm(seen.values, seen.left, seen.right, scales=seen.scales, digits=self.digits)
            )
        left, right = self.verdict.left, self.verdict.right
        return attempt(lambda: self.model.confirm(None, left, right, bulk=self.bulk, digits=self.digits))

    @property
    def contradicted(self) -> bool:
        """Whether the numerics speak against the verdict."""
        return not isinstance(self.confirmation, Gap) and self.confirmation.agrees is False
