"""The figures that `credence check` writes."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credence.display import plain
from credence.errors import CredenceError
from credence.models.base import OutlierModel
from credence.report.findings import Findings, Gap
from credence.report.observed import Observed
from credence.report.plots import posteriors, symbolic
from credence.report.plots.axes import legend, prepared

Panel = Callable[[Axes], Any]
_MAP_SIZE = 20


def _figure(panels: Sequence[Panel]) -> Figure:
    rows = math.ceil(len(panels) / 2)
    figure = Figure(figsize=(11, 3.7 * rows), layout="constrained")
    for number, panel in enumerate(panels, start=1):
        ax = figure.add_subplot(rows, 2, number)
        try:
            panel(ax)
        except CredenceError as refusal:
            ax.clear()
            ax.set_axis_off()
            ax.text(0, 0.5, f"Not drawn: {plain(refusal)}"[:200], wrap=True, parse_math=False)
    return figure


def _known(finding: Any) -> Any:
    if isinstance(finding, Gap):
        raise CredenceError(finding.reason)
    return finding


def overview(findings: Findings) -> Figure:
    """The posterior, the influence curve, the approach to the limit, and the fit or else the tails."""
    model, spec, observed = findings.model, findings.model.spec, findings.observed
    parameters = ["location", "scale"][: 1 + (spec.family == "location-scale")]
    panels: list[Panel] = []
    if observed:
        panels += [partial(_with_and_without, observed, which) for which in parameters]
    elif not findings.obstacle:
        panels += [partial(_leaving, findings, which) for which in parameters]
    if not findings.obstacle:
        panels.append(lambda ax: posteriors.influence(_known(findings.influence), ax))
        panels.append(lambda ax: posteriors.convergence(_known(findings.confirmation), findings.verdict, ax))
    shown = [*spec.likelihoods, *[spec.prior] * (spec.family != "location-scale")]
    context: list[Panel] = [
        lambda ax: symbolic.tails(shown, findings.side, spec.family == "scale", ax),
        lambda ax: symbolic.outcomes(model, min(findings.verdict.n, _MAP_SIZE), findings.side, ax),
    ]
    if observed and not observed.scales:
        panels.append(lambda ax: _fit(observed, ax))
    return _figure(panels + context[: 2 - len(panels) % 2] if len(panels) != 4 else panels)


def candidates(models: Sequence[OutlierModel], side: str) -> Figure:
    """The candidates' tails, and each one's outcomes."""

    def outcomes(model: OutlierModel) -> Panel:
        title = plain(model.describe())[:70]
        return lambda ax: symbolic.outcomes(model, _MAP_SIZE, side, ax).set_title(
            title, loc="left", size=10, parse_math=False
        )

    errors = list(dict.fromkeys(model.spec.likelihoods[0] for model in models))
    return _figure(
        [lambda ax: symbolic.tails(errors, side, models[0].spec.family == "scale", ax), *map(outcomes, models)]
    )


def _leaving(findings: Findings, parameter: str, ax: Axes) -> None:
    curve = _known(findings.influence)
    positions = [float(f"{curve.position(widths * curve.width):.2g}") for widths in (2, 5, 15, 50)]
    count = curve.verdict.left + curve.verdict.right
    posteriors.posterior(findings.model, findings.bulk, positions, count, parameter, ax)  # type: ignore[arg-type]


def _with_and_without(observed: Observed, parameter: str, ax: Axes) -> None:
    name, law = posteriors.line_law(observed.model, observed.posterior, parameter)
    reduced = (
        None
        if isinstance(observed.reduced, Gap)
        else posteriors.line_law(observed.model, observed.reduced, parameter)[1]
    )
    posteriors.draw_laws(prepared(ax, f"The posterior of {name}", name, "density"), {"all the data": law}, reduced)


def _fit(observed: Observed, ax: Axes) -> None:
    fit = _known(observed.fit)
    values = np.array([float(value) for value in observed.values])
    shares = (np.argsort(np.argsort(values, kind="stable")) + 0.5) / len(values)
    prepared(ax, "The data beside the model's predictions", "x", "share below x")
    outliers = observed.left + observed.right
    ax.plot(values[observed.bulk], shares[observed.bulk], ".", color="0.5", label="data")
    ax.plot(values[outliers], shares[outliers], "x", color=symbolic.COLOURS["followed"], label="outliers")
    ax.plot(fit.predicted, fit.levels, "D", ms=5, label="predictive quantiles")
    if observed.model.spec.family == "scale" and values.min() > 0:
        ax.set_xscale("log")
    legend(ax)
