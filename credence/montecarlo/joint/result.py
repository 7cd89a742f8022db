"""What `monte_carlo` returns for a location-scale model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from credence.display import Displayed, Summary
from credence.montecarlo.estimates import Estimates
from credence.montecarlo.joint.sample import JointSampler, LocationSample, ScaleSample, ScaleTarget
from credence.montecarlo.mixture import Mixture
from credence.montecarlo.points import Floats
from credence.montecarlo.result import resampled
from credence.posterior.joint import JointProblem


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
        sampler = JointSampler(target, Mixture.of(target.pilot()), count, seed)
    return JointMonteCarlo(sampler, Estimates(LocationSample(sampler), "μ"), Estimates(ScaleSample(sampler), "σ", True))
