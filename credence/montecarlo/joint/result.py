"""What `monte_carlo` returns for a location-scale model."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from credence.display import Displayed, Summary
from credence.errors import AccuracyError
from credence.montecarlo.estimates import Estimates
from credence.montecarlo.joint.sample import JointSampler, LocationSample, ScaleSample, ScaleTarget
from credence.montecarlo.mixture import Mixture
from credence.montecarlo.points import Floats
from credence.montecarlo.result import resampled
from credence.posterior.joint import JointProblem
from credence.posterior.joint.cubature import ROUNDING
from credence.posterior.joint.spike import SpikeWarning, advice, spike_edge

_MOST_NOISE = 1e-3  # in a log weight


@dataclass(frozen=True, eq=False, repr=False)
class JointMonteCarlo(Displayed):
    """The posterior of μ and σ by importance sampling."""

    sampler: JointSampler
    location: Estimates
    scale: Estimates

    method = "auto"

    @property
    def draws(self) -> int:
        """The number of draws."""
        return self.sampler.count

    @property
    def ess(self) -> float:
        """The effective sample size."""
        return self.scale.ess

    @property
    def proposal(self) -> Mixture:
        """The proposal for log σ. Given σ, μ is proposed in the same way."""
        return self.sampler.mixture

    def resample(self, size: Any = None, seed: Any = 0) -> dict[str, Floats]:
        """Unweighted draws of "location" and "scale". A `size` of (chains, draws) is the layout that ArviZ expects."""
        pairs = self.sampler.pairs
        which = resampled(np.exp(pairs.log_weight), size, seed)
        with np.errstate(over="ignore"):
            return {"location": pairs.location.floats()[which], "scale": np.exp(pairs.log_scale.floats()[which])}

    def summary(self) -> Summary:
        size = "draws", f"{self.draws} (effective sample size {self.ess:.0f})"
        rows = [*self.location.rows(), *self.scale.rows(), size]
        return Summary("Monte Carlo posterior of μ and σ, with standard errors", rows)


def joint_monte_carlo(problem: JointProblem, count: int, seed: int) -> JointMonteCarlo:
    """Sample a proper location-scale posterior."""
    target = ScaleTarget(problem)
    with np.errstate(all="ignore"):
        if not ROUNDING * (size := abs(problem.modes()[0].log_mass)) < _MOST_NOISE:
            raise AccuracyError(
                f"the log posterior is about {size:.0g} in size, so rounding would swamp the weights of the draws; "
                "use posterior(), or priors with heavier tails"
            )
        sampler = JointSampler(target, Mixture.of(target.pilot()), count, seed)
        edge = spike_edge(problem.survey)
    result = JointMonteCarlo(
        sampler, Estimates(LocationSample(sampler), "μ"), Estimates(ScaleSample(sampler), "σ", True)
    )
    spike = result.scale.log.cdf(-math.inf if edge is None else edge)
    if spike.value > spike.se:
        message = f"Tied observations put a share {spike!r} of the posterior in a spike at a tiny σ; {advice(problem)}."
        warnings.warn(message, SpikeWarning, stacklevel=4)
    return result
