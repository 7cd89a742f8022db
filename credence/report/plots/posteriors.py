"""Pictures of the posterior while outliers leave."""

import math
from collections.abc import Sequence
from typing import Any

import mpmath
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from credence.analysis.confirmation import Confirmation
from credence.analysis.influence import Influence
from credence.errors import CredenceError, ImproperPosterior
from credence.formulas.compile import compile_expression
from credence.formulas.logarithm import log_of
from credence.formulas.symbols import OMEGA
from credence.models.families import Location, LocationScale, Scale
from credence.report.plots.axes import density_curve, legend, prepared, rough_quantiles
from credence.verdicts import Verdict
from credence.verdicts.prose import in_words

Fitted = Location | Scale | LocationScale
_SHOWN = np.array([0.005, 0.995])


def line_law(model: Fitted, fit: Any, parameter: str = "location") -> tuple[str, Any]:
    """The name and the posterior law of θ, μ or log σ."""
    if model.spec.family == "location-scale":
        return ("μ", fit.location) if parameter == "location" else ("log σ", fit.scale.log)
    return ("log σ", fit.log) if model.spec.family == "scale" else ("θ", fit)


def draw_laws(ax: Axes, laws: dict[str, Any], reduced: Any) -> None:
    """Densities from light to dark, and that of `reduced`, if there is one, dashed."""
    ends = np.array([rough_quantiles(law, _SHOWN) for law in [*laws.values(), reduced] if law is not None])
    margin = np.ptp(ends) / 10
    low, high = ends.min() - margin, ends.max() + margin
    for (label, law), shade in zip(laws.items(), np.linspace(0.1, 0.8, len(laws))[::-1], strict=True):
        ax.plot(*density_curve(law, low, high), color=colormaps["viridis"](shade), label=label)
    if reduced is not None:
        ax.plot(*density_curve(reduced, low, high), "k--", lw=1.2, label="without the outliers")
    ax.set_ylim(bottom=0)
    legend(ax)


def posterior(
    model: Fitted,
    bulk: Sequence[Any],
    positions: Sequence[float],
    count: int = 1,
    parameter: str = "location",
    ax: Axes | None = None,
) -> Axes:
    """The posterior given `bulk` and `count` more observations at each of `positions`.

    In a location-scale model, `parameter` chooses "location" or "scale".
    """
    if not len(positions) or parameter not in ("location", "scale"):
        raise CredenceError('give at least one position for the outliers, and parameter "location" or "scale"')
    laws = {}
    for x in positions:
        # With an unknown scale, equal values could make the posterior improper.
        apart = [x * (1 + i / 100) for i in range(count)] if model.spec.family == "location-scale" else [x] * count
        name, laws[f"x = {x:.3g}"] = line_law(model, model.posterior([*bulk, *apart]), parameter)
    try:
        reduced = line_law(model, model.posterior(bulk), parameter)[1]
    except ImproperPosterior:
        reduced = None
    leavers = "the outlier leaves" if count == 1 else f"{count} outliers leave"
    ax = prepared(ax, f"The posterior as {leavers}", name, "density")
    draw_laws(ax, laws, reduced)
    return ax


def influence(curve: Influence, ax: Axes | None = None) -> Axes:
    """The shift of each estimate against the outliers' distance, with its peak."""
    distance = f"distance to the {curve.side}" + " (in log x)" * (curve.verdict.spec.family == "scale")
    count = curve.verdict.left + curve.verdict.right
    title = f"Influence of {count} observation{'s' * (count > 1)}"
    ax = prepared(ax, title, distance, f"shift of the {curve.statistic}, in posterior sd")
    for peak, shifts, spread in zip(curve.peaks, curve.shifts.T, curve.spread, strict=True):
        (line,) = ax.plot(curve.distances, shifts / spread, label=peak.parameter)
        if math.isfinite(peak.distance):
            label = f"peak at x = {curve.position(peak.distance):.3g}"
            ax.plot(peak.distance, peak.shift / spread, "o", color=line.get_color(), label=label)
    ax.axhline(0, color="grey", lw=0.6)
    if curve.distances[-1] > 1e3 * curve.width:
        ax.set_xscale("symlog", linthresh=curve.width)
        ax.set_yscale("symlog")
    ax.set_xlim(0, curve.distances[-1])
    legend(ax)
    return ax


def convergence(confirmation: Confirmation, verdict: Verdict | None = None, ax: Axes | None = None) -> Axes:
    """The measured distance to the limit against ω, and the rate that `verdict` predicts, through the last point."""
    rows: list[Any] = list(confirmation.rows)
    label = confirmation.header[1] if rows else "distance to the limit"
    ax = prepared(ax, "Approach to the limit", "log₁₀ ω", f"log₁₀ {label}")
    if not (resolved := [row for row in rows if row.distance > 0]):
        ax.text(0.5, 0.5, "at the limit, to all digits,\nat every distance", ha="center", transform=ax.transAxes)
        return ax
    decades = [float(mpmath.log10(row.omega)) for row in resolved]
    heights = [math.log10(row.distance) for row in resolved]
    ax.plot(decades, heights, "o", label="quadrature", zorder=3)
    if verdict is not None and (rate := verdict.rate) is not None and rate.has(OMEGA):
        log_rate = compile_expression(log_of(rate), [OMEGA], digits=15)
        across = np.linspace(min(decades[0], decades[-1] - 1), decades[-1], 80)
        predicted = np.array([float(log_rate(mpmath.mpf(10) ** decade)) for decade in across]) / math.log(10)
        ax.plot(across, predicted - predicted[-1] + heights[-1], "k--", lw=1, label=f"predicted: {in_words(rate)}")
    legend(ax)
    return ax
