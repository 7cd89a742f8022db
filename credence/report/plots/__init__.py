"""Pictures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from credence.report.plots.posteriors import convergence, influence, posterior
from credence.report.plots.sampling import importance, weights
from credence.report.plots.symbolic import outcomes, tails

__all__ = ["convergence", "importance", "influence", "outcomes", "posterior", "tails", "weights"]
