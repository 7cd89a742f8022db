"""A user's data under a model: which values are outliers, the estimates, and whether the model fits at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from credence.analysis.diagnose import Diagnosis
from credence.analysis.placement import Placement, place
from credence.densities.specification import Specification
from credence.errors import ImproperPosterior
from credence.models.families import Location, LocationScale, Scale
from credence.posterior.sample import read_numbers
from credence.report.findings import Gap, attempt
from credence.report.fit import Fit, fit_of

_Item = TypeVar("_Item")


class Estimate(NamedTuple):
    """A posterior median and central 95% interval."""

    median: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Observed:
    """`values` are numeric text from the file's `rows`. A count that is None is left to the diagnosis."""

    model: Location | Scale | LocationScale
    values: Sequence[str]
    scales: Sequence[str] | None
    rows: Sequence[int]
    notes: Sequence[str] = ()
    counts: tuple[int | None, int | None] = (None, None)
    digits: int | None = None

    @staticmethod
    def select(items: Sequence[_Item], positions: Sequence[int]) -> list[_Item]:
        return [items[position] for position in positions]

    @cached_property
    def diagnosis(self) -> Diagnosis | Gap:
        return attempt(lambda: self.model.diagnose(self.values, self.scales))

    @cached_property
    def choice(self) -> tuple[Placement, str]:
        """The role of each observation, and how the outliers were chosen."""
        if self.counts != (None, None):
            return self._placed(
                *(count or 0 for count in self.counts)
            ), "the outliers are the most extreme values, as many as asked"
        found: list[list[int]] = [[], []]
        if not isinstance(self.diagnosis, Gap):
            found = [self.diagnosis.outliers(side) for side in ("left", "right")]
        if any(found):
            return self._placed(*found), "the outliers are those that the model discounts"
        on_left = self._most_extreme_is_left()
        return self._placed(int(on_left), int(not on_left)), "the outlier is the most extreme value"

    def _placed(self, left: int | list[int], right: int | list[int]) -> Placement:
        return place(self.model.spec, self.values, left, right, scales=self.scales)

    def _most_extreme_is_left(self) -> bool:
        values = sorted(read_numbers(self.values).rationals(64))
        if self.model.spec.family != "scale":
            return bool(values[0] + values[-1] < values[len(values) // 2] + values[(len(values) - 1) // 2])
        sizes = sorted(abs(value) for value in values if value) or [0]
        return bool(sizes[0] * sizes[-1] < sizes[len(sizes) // 2] * sizes[(len(sizes) - 1) // 2])

    def _positions(self, role: Any) -> list[int]:
        chosen: list[Any] = self.choice[0].with_role(role)
        if role != "bulk":
            chosen.sort(key=lambda one: abs(one.value) if self.model.spec.family == "scale" else one.value)
        return [one.position for one in chosen]

    @cached_property
    def bulk(self) -> list[int]:
        return self._positions("bulk")

    @cached_property
    def left(self) -> list[int]:
        return self._positions("left")

    @cached_property
    def right(self) -> list[int]:
        return self._positions("right")

    @cached_property
    def posterior(self) -> Any:
        """The posterior given everything."""
        return self.model.posterior(self.values, self.digits, self.scales)

    @cached_property
    def reduced(self) -> Any:
        """The posterior given only the ordinary observations, or the reason why there is none."""
        scales = self.scales and self.select(self.scales, self.bulk)
        try:
            return self.model.posterior(self.select(self.values, self.bulk), self.digits, scales)
        except ImproperPosterior as refusal:
            return Gap(str(refusal))

    @cached_property
    def estimates(self) -> dict[str, Estimate] | Gap:
        return attempt(lambda: self._estimates(self.posterior))

    @cached_property
    def reduced_estimates(self) -> dict[str, Estimate] | Gap:
        return self.reduced if isinstance(self.reduced, Gap) else attempt(lambda: self._estimates(self.reduced))

    def marginals(self, posterior: Any) -> dict[str, Any]:
        """Each parameter's law."""
        if self.model.spec.family != "location-scale":
            return {"σ" if self.model.spec.family == "scale" else "θ": posterior}
        return {"μ": posterior.location, "σ": posterior.scale}

    def _estimates(self, posterior: Any) -> dict[str, Estimate]:
        return {name: Estimate(law.median(), *law.interval(0.95)) for name, law in self.marginals(posterior).items()}

    @property
    def spike(self) -> str | None:
        """What tied values do to the posterior, if it matters."""
        spike = self.posterior.spike if self.model.spec.family == "location-scale" else None
        return spike.message if spike and spike.matters else None

    def ties_defeat(self, spec: Specification) -> bool:
        """Whether tied values leave another model of this family without a proper posterior."""
        if spec.family != "location-scale":
            return False
        from credence.posterior.joint import JointProblem

        return not JointProblem.of(spec, self.values, self.scales).is_proper

    @cached_property
    def fit(self) -> Fit | Gap:
        """The data beside the predictive law."""
        if self.scales:
            return Gap("each observation has its own scale, so they share no predictive law")
        return attempt(lambda: fit_of(self.values, self.posterior.predictive))
