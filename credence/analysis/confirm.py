"""Tests a verdict by moving the outliers ever farther out, with multiprecision quadrature and Monte Carlo."""

import math
from typing import Any

import sympy as sp

from credence.analysis.claims import Claim, Converges, Untenable, claim_of
from credence.analysis.confirmation import Confirmation
from credence.analysis.ladder import Ladder, Row
from credence.analysis.limit import require_decided
from credence.analysis.local_laws import LocalLaws
from credence.analysis.motion import motion_of
from credence.analysis.readout import cells, distance_text, header, mean_compared, probability_text, rates_compared
from credence.analysis.trends import Forecast, Step, Trend, log_at
from credence.budget import time_budget
from credence.densities.specification import Specification
from credence.errors import AccuracyError, CredenceError, Undecided
from credence.posterior import Posterior
from credence.progress import working
from credence.quadrature.moments import checked_digits
from credence.verdicts import Outcome, Path, Verdict, decide_groups
from credence.verdicts.clusters import Layout
from credence.verdicts.costs import forces_of
from credence.verdicts.groups import Outliers, total

_FEW_DIGITS, _MANY_DIGITS, _MOST_DIGITS = 20, 45, 130
_SPARE_DIGITS = 7
_MOST_STANDARD_ERRORS = 6


def confirm(
    spec: Specification,
    data: Any = None,
    left: Outliers = 0,
    right: Outliers = 0,
    *,
    bulk: Any = None,
    scales: Any = None,
    digits: int | None = None,
    verdict: Verdict | None = None,
    seed: int = 0,
    path: Path | None = None,
) -> Confirmation:
    """Test the model's verdict, or the one given, along its own path or another."""
    if spec.family == "location-scale":
        from credence.analysis.joint import confirm_joint

        return confirm_joint(
            spec, data, left, right, bulk=bulk, scales=scales, digits=digits, verdict=verdict, seed=seed
        )
    motion = motion_of(spec, data, left, right, bulk, scales)
    groups = motion.placement.groups
    verdict = require_decided(decide_groups(spec, groups) if verdict is None else verdict)
    if (verdict.n, verdict.left, verdict.right) != (total(groups), total(groups, "left"), total(groups, "right")):
        raise CredenceError("the verdict is about other counts than this sample has; check the same n, left and right")
    with time_budget():
        if (speeds := path or verdict.path) is None:
            raise Undecided("no speeds were found that show the outcome, so it cannot be measured")
        local = LocalLaws(motion, Layout.along(forces_of(spec, groups), speeds), None)
    try:
        claim = claim_of(verdict.outcome, local)
    except Untenable as fault:
        return Confirmation((), (), False, str(fault))
    rate = verdict.rate if path is None else None
    return _climb(verdict, claim, rate, checked_digits(digits) or 0, seed)


def _climb(verdict: Verdict, claim: Claim, rate: sp.Expr | None, least_digits: int, seed: int) -> Confirmation:
    """Add rows until the limit has arrived, or has failed twice running."""
    limit_law = _law_with_a_mean(verdict, claim)
    forecast = Forecast.of(claim, rate, *((limit_law.mean(), _width(limit_law)) if limit_law else (None, 1)))
    ladder = Ladder(claim, limit_law is not None, seed)
    rows: list[Row] = []
    steps: list[Step] = []
    digits, obstacle = max(least_digits, _FEW_DIGITS), ""
    with working("confirming the verdict"):
        for omega, far in ladder.rungs():
            failing = rows[-1] if steps and steps[-1].trend == Trend.FAILING else None
            digits = max(digits, _digits_for(forecast, omega, failing))
            try:
                rows.append(ladder.measure(omega, digits))
            except AccuracyError as refusal:
                obstacle = f" Quadrature stopped at ω = {distance_text(omega)}: {refusal}."
                break
            steps += [forecast.step(*rows[-2:])] if far and len(rows) > 1 else []
            trends = [step.trend for step in steps[-2:]]
            if trends[-1:] == [Trend.ARRIVED] or trends == [Trend.FAILING] * 2:
                break
    agrees, reason = _finding(verdict, claim, forecast, rows, steps)
    if agrees:
        reason += rates_compared(rows, forecast, rate) + mean_compared(forecast)
    return Confirmation(header(ladder), rows, agrees, reason + obstacle, [cells(row, ladder) for row in rows])


def _law_with_a_mean(verdict: Verdict, claim: Claim) -> Posterior | None:
    if not (isinstance(claim, Converges) and [home.role for home in claim.homes] == ["bulk"]):
        return None
    problem = claim.local.motion.local("bulk", claim.tilts[0])
    return Posterior(problem) if verdict.moment_converges(1) and problem.has_moment(1, problem.log_scale) else None


def _width(law: Posterior) -> Any:
    low, high = law.interval(0.5)
    return high - low + 1e-6 * abs(high)  # the second term covers the rounding of a double


def _digits_for(forecast: Forecast, omega: sp.Expr, failing: Row | None) -> int:
    """Enough to resolve the predicted distance, or the one that a failing row points to."""
    if failing and failing.distance:
        return min(_MOST_DIGITS, _SPARE_DIGITS - math.floor(3 * math.log10(failing.distance)))
    needed = _SPARE_DIGITS - log_at(forecast.log_rate, omega) / math.log(10) if forecast.log_rate else 0
    return _MANY_DIGITS if _FEW_DIGITS < needed <= _MANY_DIGITS + _SPARE_DIGITS else _FEW_DIGITS


def _finding(
    verdict: Verdict, claim: Claim, forecast: Forecast, rows: list[Row], steps: list[Step]
) -> tuple[bool | None, str]:
    if len(rows) < 2:
        return None, "There are too few rows to show a trend."
    last, subject = steps[-1] if steps else forecast.step(*rows[-2:]), f"The {claim.label}"
    where = f"at ω = {distance_text(rows[-1].omega)}"
    if [step.trend for step in steps[-2:]] == [Trend.FAILING] * 2:
        return False, f"{subject} {last.seen}, {where}."
    if last.trend not in (Trend.ARRIVED, Trend.APPROACHING):
        return None, f"{subject} {last.seen}, {where}; the limit may set in only farther out."
    if verdict.outcome == Outcome.BOUNDED and isinstance(claim, Converges) and claim.tilts[0] == 0:
        return False, "The posterior tends to the one without the outliers, so they leave no trace."
    if (worst := max(rows, key=lambda row: row.discrepancy)).discrepancy > _MOST_STANDARD_ERRORS:
        return None, f"Quadrature and Monte Carlo disagree at ω = {distance_text(worst.omega)}."
    return True, f"{subject} is {probability_text(rows[-1].distance, rows[-1].floor).replace('<', 'below')} {where}."
