"""The parts of the report that describe a user's data."""

from collections.abc import Iterator
from typing import Any

import mpmath

from credence.display import Summary, rounded
from credence.report.findings import Gap
from credence.report.observed import Estimate, Observed

_LISTED = 8


def cautions(observed: Observed) -> list[tuple[str, str]]:
    """What a reader must see before trusting the verdict."""
    rows = [("file", note) for note in observed.notes]
    if observed.spike:
        rows.append(("caution", observed.spike))
    if not isinstance(observed.fit, Gap) and observed.fit.misfit:
        rows.append(
            ("caution", "This model does not fit these data, whatever it does to outliers; see the quantiles below.")
        )
    return rows


def data_sections(observed: Observed) -> Iterator[Summary]:
    """The estimates, the discounted observations, and the fit."""
    yield _estimates(observed)
    yield _discounted(observed)
    yield _fit(observed)


def _cells(estimate: Estimate, digits: int | None) -> tuple[str, str]:
    def show(value: Any) -> str:
        nearest = min(estimate.high - estimate.median, estimate.median - estimate.low)
        if digits:
            lost = 0 if abs(value) > nearest else 1 - int(mpmath.log10(abs(value) / nearest or 1))
            return str(mpmath.nstr(value, max(1, digits - lost)))
        return rounded(value, nearest / 1000) if 1e-300 < nearest < 1e300 else str(mpmath.nstr(mpmath.mpf(value), 3))

    return show(estimate.median), f"{show(estimate.low)} to {show(estimate.high)}"


def _estimates(observed: Observed) -> Summary:
    rows, notes = [], []
    fits = {
        f"all {len(observed.values)}": observed.estimates,
        f"the ordinary {len(observed.bulk)}": observed.reduced_estimates,
    }
    for label, estimates in fits.items():
        if isinstance(estimates, Gap):
            notes.append(f"No estimate for {label}: {estimates.reason}.")
        else:
            rows += [(name, label, *_cells(estimate, observed.digits)) for name, estimate in estimates.items()]
    rows.sort(key=lambda row: row[0])
    return Summary("Estimates with and without the outliers", rows, ("of", "data", "median", "95% interval"), notes)


def _discounted(observed: Observed) -> Summary:
    diagnosis = observed.diagnosis
    if isinstance(diagnosis, Gap):
        return Summary(f"The observations were not weighed one by one: {diagnosis.reason}.")
    found = sorted(diagnosis.outliers("left") + diagnosis.outliers("right"), key=lambda i: -abs(diagnosis.offsets[i]))
    title = f"The model discounts {len(found) or 'none'} of the {len(observed.values)} observations"
    shown = found[:_LISTED] or [*observed.left, *observed.right][:_LISTED]
    rows = [
        (observed.rows[i], observed.values[i], *map(rounded, diagnosis.shifts[i], diagnosis.spread / 100))
        for i in shown
    ]
    header = ("row", "value", *(f"moves {name} by" for name in diagnosis.parameters))
    return Summary(title, rows, header, [f"{len(found) - _LISTED} more lie nearer."] * (len(found) > _LISTED))


def _fit(observed: Observed) -> Summary:
    if isinstance(fit := observed.fit, Gap):
        return Summary(f"The fit was not examined: {fit.reason}.")
    half = len(fit.levels) // 2
    middle = fit.predicted[max(half - 1, 0) : half + 2]
    resolution = (middle[-1] - middle[0] or abs(middle[0])) / 1000
    header = ("quantile", *(f"{level:.0%}" for level in fit.levels))
    rows = [
        (name, *(rounded(value, max(resolution, abs(value - fit.predicted[half]) / 1e4)) for value in values))
        for name, values in (("data", fit.observed), ("model", fit.predicted))
    ]
    if not fit.misfit:
        return Summary("The data's quantiles are consistent with the model's predictions", rows, header)
    hint = " If the errors' scale is not really known, use --family location-scale."
    note = fit.misfit + hint * (observed.model.spec.family == "location")
    return Summary("The data's quantiles disagree with the model's predictions", rows, header, [note])
