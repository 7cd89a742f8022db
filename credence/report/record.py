"""The findings of `credence check` as one JSON-able object."""

import math
from typing import Any

import mpmath

from credence.display import plain
from credence.models.comparison import Comparison
from credence.report.findings import Findings, Gap, attempt
from credence.verdicts import Outcome

_KEYS = {"θ": "location", "μ": "location", "σ": "scale"}


def number(value: Any, digits: int | None = None) -> float | str:
    """A JSON number where a double holds the value, and otherwise text. JSON has no infinity."""
    if not digits and (value == 0 or 1e-300 < abs(value) < 1e300):
        return float(value)
    return plain(value) if isinstance(value, float) else str(mpmath.nstr(value, digits or 10))


def record(findings: Findings) -> dict[str, Any]:
    """A finding that could not be worked out is null, with its reason under "missing"."""
    verdict, observed = findings.verdict, findings.observed
    parts: dict[str, Any] = {
        "outcome": verdict.outcome.value,
        "reason": verdict.reason,
        "theorem": verdict.theorem,
        "model": findings.model.describe(),
        "n": verdict.n,
        "left": verdict.left,
        "right": verdict.right,
        "breakdown": findings.breakdown,
        "mean_converges": verdict.moment_converges(1),
        "remedy": findings.advice,
        "influence": _influence(findings),
        "confirmation": _confirmation(findings),
    }
    if (requirement := findings.requirement) is not None:
        parts["requires"] = requirement if isinstance(requirement, Gap) else str(requirement)
    if observed:
        parts["outliers"] = [
            {"row": observed.rows[i], "value": observed.values[i], "side": side}
            for side in ("left", "right")
            for i in getattr(observed, side)
        ]
        parts["estimate"] = _estimates(observed.estimates, observed.digits)
        parts["estimate_without_outliers"] = _estimates(observed.reduced_estimates, observed.digits)
        parts["fits"] = observed.fit if isinstance(observed.fit, Gap) else observed.fit.misfit is None
        parts["notes"] = [*observed.notes, *filter(None, [observed.spike])]
    parts["certificate"] = attempt(lambda: verdict.certificate)
    missing = {name: part.reason for name, part in parts.items() if isinstance(part, Gap)}
    return parts | dict.fromkeys(missing) | {"missing": missing}


def comparison_record(comparison: Comparison) -> dict[str, Any]:
    """The worst outcome among the candidates, and each one's row."""
    rows = [
        {
            "model": row.name,
            "outcome": row.outcome.value,
            "breakdown": row.breakdown,
            "peak_influence": row.peak_influence and _figure(round(row.peak_influence, 2)),
            "rejection_distance": row.rejection_distance and _figure(row.rejection_distance),
            "missing": list(row.gaps),
            "certificate": row.verdict.certificate,
        }
        for row in comparison.rows
    ]
    return {
        "outcome": max((row.outcome for row in comparison.rows), key=lambda each: each.severity).value,
        "models": rows,
    }


def _figure(value: float) -> float | str:
    return float(f"{value:.3g}") if math.isfinite(value) else number(value)


def _estimates(estimates: Any, digits: int | None) -> Any:
    if isinstance(estimates, Gap):
        return estimates
    fields = {
        _KEYS[name]: {"median": number(median, digits), "interval": [number(low, digits), number(high, digits)]}
        for name, (median, low, high) in estimates.items()
    }
    # The first parameter's estimate also stands at the top, so that one path reads it in every family.
    return {**next(iter(fields.values())), **fields}


def _influence(findings: Findings) -> Any:
    if findings.verdict.outcome not in (Outcome.REJECTED, Outcome.BOUNDED):
        return None
    if isinstance(curve := findings.influence, Gap):
        return curve
    return attempt(
        lambda: {
            "side": curve.side,
            "statistic": curve.statistic,
            "peak_distance": _figure(curve.peaks[0].distance),
            "peak_influence": _figure(round(curve.peak_influence, 2)),
            "rejection_distance": _figure(curve.rejection_distance()),
        }
    )


def _confirmation(findings: Findings) -> Any:
    if isinstance(confirmation := findings.confirmation, Gap):
        return confirmation
    table = confirmation.summary()
    rows = [list(map(plain, row)) for row in table.rows]
    return {"agrees": confirmation.agrees, "reason": confirmation.reason, "columns": list(table.header), "rows": rows}
