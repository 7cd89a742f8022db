"""A user's data under a model: which values are outliers, the estimates, and whether the model fits at all."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from credence.analysis.diagnose import Diagnosis
from credence.analysis.placement import Placement, place
from credence.errors import ImproperPosterior
from credence.models.families import Location, LocationScale, Scale
from credence.posterior.joint import SpikeWarning
from credence.posterior.sample import read_numbers
from credence.report.findings import Gap, attempt

_Item = TypeVar("_Item")
_LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_MISFIT_PROBABILITY = 1e-3


class Estimate(NamedTuple):
    """A posterior median and central 95% interval."""

    median: Any
    low: Any
    high: Any


class Quantile(NamedTuple):
    """A quantile of the ordinary observations and of the predictive law, and the share of them below the latter."""

    level: float
    observed: float
    predicted: float
    share_below: float
    disagrees: bool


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
        with warnings.catch_warnings(action="ignore", category=SpikeWarning):
            return attempt(lambda: self.model.diagnose(self.values, self.scales))

    @cached_property
    def choice(self) -> tuple[Placement, str]:
        """The role of each observation, and how the outliers were chosen."""
        if self.counts != (None, None):
            (left, right), how = (count or 0 for count in self.counts), "as asked"
            return place(self.model.spec, self.values, left, right, scales=self.scales), how
        found: list[list[int]] = [[], []]
        if not isinstance(self.diagnosis, Gap):
            found = [self.diagnosis.outliers(side) for side in ("left", "right")]
        if any(found):
            return place(self.model.spec, self.values, *found, scales=self.scales), "those that the model discounts"
        on_left = self._most_extreme_is_left()
        return place(
            self.model.spec, self.values, int(on_left), int(not on_left), scales=self.scales
        ), "the most extreme value"

    def _most_extreme_is_left(self) -> bool:
        values = sorted(read_numbers(self.values).rationals(64))
        if self.model.spec.family != "scale":
            return bool(values[0] + values[-1] < values[len(values) // 2] + values[(len(values) - 1) // 2])
        sizes = sorted(abs(value) for value in values if value) or [0]
        return bool(sizes[0] * sizes[-1] < sizes[len(sizes) // 2] * sizes[(len(sizes) - 1) // 2])

    def _positions(self, role: Any) -> list[int]:
        chosen = self.choice[0].with_role(role)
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
        """Each parameter's law. The report gives a spike its own line, so its warning is not repeated."""
        if self.model.spec.family != "location-scale":
            return {"σ" if self.model.spec.family == "scale" else "θ": posterior}
        with warnings.catch_warnings(action="ignore", category=SpikeWarning):
            return {"μ": posterior.location, "σ": posterior.scale}

    def _estimates(self, posterior: Any) -> dict[str, Estimate]:
        return {name: Estimate(law.median(), *law.interval(0.95)) for name, law in self.marginals(posterior).items()}

    @property
    def spike(self) -> str | None:
        """What tied values do to the posterior, if it matters."""
        spike = self.posterior.spike if self.model.spec.family == "location-scale" else None
        return spike.message if spike and spike.matters else None

    @cached_property
    def quantiles(self) -> list[Quantile] | Gap:
        """The data beside the predictive law. Counts are tested against the binomial law that they would follow."""
        if self.scales:
            return Gap("each observation has its own scale, so they share no predictive law")
        with warnings.catch_warnings(action="ignore", category=SpikeWarning):
            return attempt(self._quantiles)

    def _quantiles(self) -> list[Quantile]:
        from scipy.special import bdtr, bdtrc

        values = np.sort([float(value) for value in self.values])
        n = len(values)
        levels = [level for level in _LEVELS if level == 0.5 or n * min(level, 1 - level) >= 2]
        posterior = self.posterior if self.digits is None else self.model.posterior(self.values)
        # A value recorded to a grid may lie on either side of a quantile within half a step of it.
        gaps = np.diff(values)
        slack = gaps[gaps > 0].min() / 2 if 0 < np.count_nonzero(gaps) < len(gaps) else 0.0
        rows = []
        for level, predicted in zip(levels, posterior.predictive.ppf(levels), strict=True):
            fewest, below, most = np.searchsorted(values, [predicted - slack, predicted, predicted + slack])
            chance = min(bdtr(most, n, level), bdtrc(fewest - 1, n, level) if fewest else 1.0)
            observed = float(np.quantile(values, level, method="inverted_cdf"))
            rows.append(Quantile(level, observed, predicted, below / n, bool(chance < _MISFIT_PROBABILITY)))
        return rows
