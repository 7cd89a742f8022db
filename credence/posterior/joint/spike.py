"""The spike that tied observations raise at a σ far below the resolution of the data, and priors that remove it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from credence.densities import as_scale_prior
from credence.display import Displayed, Summary
from credence.formulas.arithmetic import Exact, context
from credence.posterior.joint.cubature import ACCURACY
from credence.posterior.joint.modes import Survey, local_maxima
from credence.posterior.joint.surface import Surface, log_size

if TYPE_CHECKING:
    from credence.posterior.joint.problem import JointProblem

_BELOW_RESOLUTION = 4.0
"""How far log σ must be below the gap beside a value for the neighbours to count as outliers."""
_NEGLIGIBLE = 50.0


class SpikeWarning(UserWarning):
    """Tied observations hold a share of the posterior at a σ far below the resolution of the data."""


def number_text(value: Exact) -> str:
    """An exact number as the user would have typed it."""
    numbers = context(64)
    return str(numbers.nstr(numbers.mpf(int(value.numerator)) / int(value.denominator), 15)).removesuffix(".0")


def _exponential_text(log_value: float, digits: int = 2) -> str:
    return str(context(64).nstr(context(64).exp(log_value), digits))


@dataclass(frozen=True, repr=False)
class Spike(Displayed):
    """A mode near log σ = `log_scale`, with μ on the `tied` observations at `value`.

    `log_weight` is the log of its posterior probability. `advice` names priors on σ that make it negligible.
    """

    value: float
    tied: int
    log_scale: float
    log_weight: float
    advice: str

    @property
    def weight(self) -> float:
        """Its posterior probability."""
        return float(np.exp(self.log_weight))

    @property
    def matters(self) -> bool:
        """Whether it shows in the digits that a posterior reports."""
        return self.weight > ACCURACY

    @property
    def message(self) -> str:
        """The spike in one sentence."""
        share = "nearly all" if self.weight > 0.9995 else f"a share {_exponential_text(self.log_weight, 3)}"
        text = (
            f"The {self.tied} observations tied at {self.value:.15g} put {share} of the posterior in a spike near "
            f"σ = {_exponential_text(self.log_scale)}"
        )
        return f"{text}; {self.advice}." if self.matters else f"{text}, which is negligible."

    def summary(self) -> Summary:
        return Summary("A spike on tied observations", notes=[self.message])


def spike_edge(survey: Survey) -> float | None:
    """The log σ below which the mass belongs to a spike, or None if there is no spike."""
    surface, grid, knots = survey.slices.surface, survey.slices.log_scale, survey.knots
    heights = survey.heights(None)
    gaps = np.concatenate([[np.inf], surface.log_gaps, [np.inf]])
    narrowest = min(np.log(group.shape.width * group.scale.min()) for group in surface.columns)

    def is_spike(row: int) -> bool:
        centre = knots["centre"][(knots["row"] == row) & (knots["height"] == heights[row])][0]
        resolution = gaps[centre : centre + 2].min() - narrowest
        return bool(surface.counts[centre] > 1 and grid[row] < resolution - _BELOW_RESOLUTION < np.inf)

    maxima = local_maxima(heights)
    spikes = [row for row in maxima if is_spike(row)]
    if not spikes:
        return None
    above = [row for row in maxima if row > spikes[-1]]
    if not above:
        return float(surface.log_gaps.max() - narrowest)
    valley = spikes[-1] + heights[spikes[-1] : above[0]].argmin()
    return float(grid[valley])


def advice(problem: "JointProblem") -> str:
    """Priors on σ, matched to the spread of the data, that have been checked to leave no spike worth counting."""
    values = [one.value for one in problem.observed]
    spread = values[3 * len(values) // 4] - values[len(values) // 4]
    if not spread:
        return "the data have no spread, so use a prior on σ that vanishes at 0 and whose scale you know"
    log_spread = log_size(spread / 2)
    candidates = f"lognormal({round(log_spread)}, 1)", f"inv_gamma(2, {_exponential_text(log_spread, 1)})"
    checked = [text for text in candidates if _leaves_no_spike(replace(problem, scale_prior=as_scale_prior(text)))]
    if not checked:
        return "use errors with lighter tails, or data with more digits"
    return f"the prior {' or '.join(checked)} on σ was checked to leave no spike"


def _leaves_no_spike(problem: "JointProblem") -> bool:
    # Both candidates vanish at 0 faster than every power, so the posterior is proper there.
    with np.errstate(all="ignore"):
        if (edge := spike_edge(problem.survey)) is None:
            return True
        below = Survey.of(Surface(problem, log_scale_range=(-np.inf, edge)))
        return below.modes()[0].log_mass < problem.modes()[0].log_mass - _NEGLIGIBLE
