"""The posterior when location and scale are both unknown."""

from credence.posterior.joint.posterior import JointPosterior
from credence.posterior.joint.problem import JointProblem, Observed
from credence.posterior.joint.spike import SpikeWarning

__all__ = ["JointPosterior", "JointProblem", "Observed", "SpikeWarning"]
