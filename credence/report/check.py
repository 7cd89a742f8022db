"""The report of `credence check`: the answer first, then its grounds, then the numbers that test it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from credence.display import Summary, rounded
from credence.report.findings import Findings, Gap, attempt
from credence.verdicts import Outcome, Verdict

if TYPE_CHECKING:
    from credence.analysis.influence import Influence, Peak

ABSURD_WIDTHS = 1e4
"""Rejection that starts farther out than this many widths of the errors is of no use in practice."""

Row = tuple[str, str]


def sections(findings: Findings) -> Iterator[Summary]:
    """The parts of the report, each as soon as it is known."""
    yield answer(findings)
    if findings.verdict.outcome != Outcome.UNDECIDED:
        grounds = attempt(lambda: findings.verdict.grounds)
        yield Summary(f"The tails are not shown: {grounds.reason}.") if isinstance(grounds, Gap) else grounds
    if findings.observed:
        from credence.report.data import data_sections

        yield from data_sections(findings.observed)
    if findings.numerics and findings.verdict.outcome != Outcome.UNDECIDED:
        confirmation = findings.confirmation
        yield (
            Summary(f"Not confirmed numerically: {confirmation.reason}.")
            if isinstance(confirmation, Gap)
            else confirmation.summary()
        )


def answer(findings: Findings) -> Summary:
    """The verdict and what a reader needs to act on it."""
    verdict = findings.verdict
    headline = verdict.outcome.headline.capitalize()
    known_scale = _known_scale(findings) if verdict.spec.family == "location" else ""
    rows = [("model", findings.model.describe() + known_scale), ("sample", sample(findings))]
    if findings.observed:
        from credence.report.data import cautions

        rows += cautions(findings.observed)
    rows.append(("why", verdict.reason + (f" By {verdict.theorem}." if verdict.theorem else "")))
    if not isinstance(findings.breakdown, Gap):
        rows.append(("how many", _breakdown(findings.breakdown, verdict)))
    elif verdict.outcome != Outcome.UNDECIDED:
        rows.append(("how many", f"undecided: {findings.breakdown.reason}"))
    if verdict.outcome in (Outcome.REJECTED, Outcome.BOUNDED):
        reach = findings.influence if isinstance(findings.influence, Gap) else attempt(lambda: _reach(findings))
        caveat, measured = ("", [("how far", f"not computed: {reach.reason}")]) if isinstance(reach, Gap) else reach
        headline += caveat
        rows += [*measured, ("the mean", _mean(findings))]
    return Summary(headline, [*rows, *_way_out(findings)])


def _known_scale(findings: Findings) -> str:
    if findings.observed and findings.observed.scales:
        return "; each scale fixed at its value in the file"
    family = findings.verdict.spec.likelihoods[0].family
    widths = findings.verdict.spec.likelihoods[0].known_landmarks
    scale = widths[0][1] if family and widths else 1
    return "; scale fixed at 1" if scale == 1 else "; scale fixed by the likelihood"


def sample(findings: Findings) -> str:
    """The counts, and with data the outliers and how they were chosen."""
    verdict, observed = findings.verdict, findings.observed
    parts = [str(verdict.n - verdict.left - verdict.right)]
    for side, count in (("left", verdict.left), ("right", verdict.right)):
        if count:
            listed = ""
            if observed:
                values = [text.replace("-", "−") for text in observed.select(observed.values, getattr(observed, side))]
                listed = f" ({', '.join(values if count <= 6 else [*values[:3], '…', *values[-2:]])})"
            parts.append(f"{count} {side}{listed}")
    source = observed.choice[1] if observed else "the ordinary points are quantiles of the errors"
    return f"{verdict.n} = {' + '.join(parts)}" + (f"; {source}" if observed or not findings.obstacle else "")


def _breakdown(most: int, verdict: Verdict) -> str:
    if most:
        share = "all" if most == verdict.n else f"up to {most} of the"
        return f"{share} {verdict.n} observations can be rejected, on whichever sides they lie"
    if verdict.outcome == Outcome.REJECTED:
        return "these are rejected, but a single outlier elsewhere in the sample or on the other side may not be"
    return "not even a single outlier is sure to be rejected"


def _reach(findings: Findings) -> tuple[str, list[Row]]:
    """What the headline must add, and the rows on how far rejection starts and on the damage before that."""
    curve = findings.influence
    assert not isinstance(curve, Gap)
    alone = f" (the {curve.side} outliers alone)" if findings.verdict.left and findings.verdict.right else ""
    pairs = zip(curve.peaks, curve.spread, strict=True)
    rows = [("worst case", "; ".join(_damage(curve, peak, unit) for peak, unit in pairs) + alone)]
    if curve.verdict.outcome != Outcome.REJECTED:
        return "", rows
    distance = curve.rejection_distance()
    if distance == 0:
        return "", [("how far", "at no distance do they move the estimate by 0.1 sd"), *rows]
    moved = "the estimates" if len(curve.parameters) > 1 else f"the {curve.statistic} of {curve.parameters[0]}"
    beyond = "more than 1e250 away" if math.isinf(distance) else _distance(curve, distance)
    rows.insert(0, ("how far", f"they move {moved} by under 0.1 sd once they are {beyond}{alone}"))
    # On the log scale a modest distance is already an absurd ratio.
    absurd = distance > (math.log(1e12) if curve.verdict.spec.family == "scale" else ABSURD_WIDTHS * curve.width)
    return f", but only once they are {beyond}" * absurd, rows


def _distance(curve: Influence, distance: float) -> str:
    if curve.verdict.spec.family != "scale":
        return f"{_figure(distance)} away"
    factor = _figure(math.exp(distance)) if distance < 20 else f"exp({_figure(distance)})"
    return f"{factor} times too {'large' if curve.side == 'right' else 'small'}"


def _figure(value: float) -> str:
    """Two significant digits, with no exponent for everyday sizes."""
    return f"{float(f'{value:.2g}'):g}".replace("e+0", "e").replace("e+", "e")


def _damage(curve: Influence, peak: Peak, spread: float) -> str:
    if math.isinf(peak.shift):
        return f"{peak.parameter} moves without bound"
    resolution = max(spread / 100, abs(peak.shift) / 1000)
    size = f"{rounded(abs(peak.shift) / spread, resolution / spread)} sd"
    if peak.parameter == "log σ" and abs(peak.shift) < 20:
        factor = math.exp(peak.shift)
        change = f"σ changes by a factor {rounded(factor, factor * resolution)} ({size})"
    else:
        change = f"{peak.parameter} moves by {rounded(peak.shift, resolution)} ({size})"
    if math.isinf(peak.distance):
        return f"{change} and stays there"
    return f"{change} when they are {_distance(curve, peak.distance)}"


def _mean(findings: Findings) -> str:
    converges = findings.verdict.moment_converges(1)
    if converges is None:
        return "whether it converges is undecided"
    if not converges:
        of = {"location": "", "scale": "of σ ", "location-scale": "of μ or σ "}[findings.verdict.spec.family]
        return f"{of}is infinite or does not recover; report the median"
    return "recovers too" if findings.verdict.outcome == Outcome.REJECTED else "converges, but keeps their trace"


def _way_out(findings: Findings) -> list[Row]:
    if findings.verdict.outcome == Outcome.REJECTED:
        return []
    if (requirement := findings.requirement) is not None:
        return [
            ("rejected if", f"undecided: {requirement.reason}" if isinstance(requirement, Gap) else str(requirement))
        ]
    if findings.verdict.outcome == Outcome.UNDECIDED:
        return []
    nothing = "no nearby model was found that rejects this many; more ordinary observations would help"
    return [("to fix it", findings.advice if isinstance(findings.advice, str) else nothing)]
