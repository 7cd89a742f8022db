"""Posteriors by importance sampling: a second opinion that reads nothing from quadrature."""

from credence.montecarlo.estimate import Estimate
from credence.montecarlo.result import MonteCarlo
from credence.montecarlo.sampling import ProposalWarning, monte_carlo

__all__ = ["Estimate", "MonteCarlo", "ProposalWarning", "monte_carlo"]
