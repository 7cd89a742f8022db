"""Pictures of an importance sample."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credence.errors import CredenceError
from credence.formulas.arithmetic import Array
from credence.montecarlo.result import MonteCarlo
from credence.posterior import Posterior
from credence.report.plots.axes import legend, prepared

_MOST_POINTS = 2000


def _draws(mc: MonteCarlo) -> tuple[Any, Array, Array]:
    """The posterior on the line, and the central draws with their weights, which average 1."""
    if not isinstance(mc, MonteCarlo):
        raise CredenceError("this picture needs the result of monte_carlo for a location or a scale model")
    draws, law = mc.sample.draws, Posterior(mc.sample.problem)
    law = law.log if law.problem.log_scale else law
    points, weight = draws.points.floats(), draws.weight * mc.draws
    low, high = np.quantile(points[np.isfinite(points)], [0.02, 0.98])
    ends = [float(end) for end in law.interval(0.999)]
    shown = np.flatnonzero((points >= min(low, ends[0])) & (points <= max(high, ends[1])))
    shown = shown[np.unique(np.linspace(0, len(shown) - 1, _MOST_POINTS).astype(int))]
    return law, points[shown], weight[shown]


def importance(mc: MonteCarlo, ax: Axes | None = None) -> Axes:
    """The importance function, over the range of its draws, beside the posterior."""
    law, points, weight = _draws(mc)
    ax = prepared(ax, f"Importance function ({mc.method})", law.name, "density")
    density = law.pdf(points)
    ax.fill_between(points, density, color="0.85", label="posterior")
    ax.plot(points[weight > 0], density[weight > 0] / weight[weight > 0], label="importance function")
    ax.set_ylim(bottom=0)
    legend(ax)
    return ax


def weights(mc: MonteCarlo, ax: Axes | None = None) -> Axes:
    """Each draw's weight, relative to the mean weight. Flat is ideal."""
    law, points, weight = _draws(mc)
    ax = prepared(ax, f"Weights: {mc.ess:.0f} effective draws of {mc.draws}", law.name, "weight")
    ax.plot(points, weight, ".", markersize=2)
    ax.axhline(1, color="grey", lw=0.6)
    ax.set_ylim(bottom=0)
    return ax
