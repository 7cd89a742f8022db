"""One parameter's posterior with the other held fixed: a location problem at each σ, and a scale problem at each μ."""

from typing import Any

from credence.formulas.arithmetic import Exact
from credence.posterior.joint.problem import JointProblem


def log_location_density(problem: JointProblem, location: Exact, digits: int | None = None) -> Any:
    raise NotImplementedError
