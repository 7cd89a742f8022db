"""Posteriors by quadrature."""

from credence.posterior.posterior import Posterior
from credence.posterior.problem import Problem

__all__ = ["Posterior", "Problem"]
