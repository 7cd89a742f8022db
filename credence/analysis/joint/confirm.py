"""Tests a location-scale verdict by moving the outliers ever farther out, with quadrature and Monte Carlo."""

import math
import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from credence.analysis.claims import Untenable
from credence.analysis.confirmation import Confirmation
from credence.analysis.joint.claims import FLOOR, Claim, Escapes, Measure, claim_of
from credence.analysis.joint.motion import JointMotion, Origins
from credence.analysis.limit import require_decided
from credence.budget import time_budget
from credence.densities.specification import Specification
from credence.display import plain
from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import Mpmath, rational
from credence.formulas.compile import public_number
from credence.montecarlo import monte_carlo
from credence.posterior.joint import JointPosterior, SpikeWarning
from credence.posterior.joint.integral import Integral
from credence.posterior.joint.marginals import LocationMarginal, ScaleMarginal
from credence.posterior.joint.surface import log_size
from credence.progress import working
from credence.verdicts import Path, Verdict, decide_groups
from credence.verdicts.groups import Outliers, total

_DECADES = (2, 6, 24, 96, 384, 1536)
_SHORT = (1, 2, 3, 4, 5, 6, 8, 12, 24, 96)
"""For light tails, whose log density soon outgrows a double."""
_MOST_STANDARD_ERRORS = 6
_STANDSTILL = 0.02


class Row(NamedTuple):
    """The measurements at one distance.

    `quadrature` and `monte_carlo` are medians of σ. `location` is that of μ, or None in a split, where it means little.
    """

    omega: Any
    distance: float
    mass_at_outliers: float
    location: Any
    quadrature: Any
    monte_carlo: Any
    discrepancy: float
    """How many standard errors Monte Carlo is from quadrature."""


def confirm_joint(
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
) -> Confirmation:
    """Test the model's verdict, or the one given. The medians of σ are computed to `digits`."""
    motion = JointMotion.of(spec, data, left, right, bulk, scales)
    groups = motion.placement.groups
    verdict = require_decided(decide_groups(spec, groups) if verdict is None else verdict)
    if (verdict.n, verdict.left, verdict.right) != (total(groups), total(groups, "left"), total(groups, "right")):
        raise CredenceError("the verdict is about other counts than this sample has; check the same n, left and right")
    with time_budget():
        path = motion.argument.path()
    motion.moved(motion.origins(path, next(_ladder(motion, path)))).require_proper()
    try:
        claim = claim_of(verdict.outcome, motion, path)
    except Untenable as fault:
        return Confirmation((), (), False, str(fault))
    rows, measures, obstacle = _climb(claim, path, digits, seed)
    agrees, reason = _finding(claim, rows, measures, complete=not obstacle)
    header = "ω", claim.label, "mass at the outliers", "median of μ", "median of σ", "by Monte Carlo"
    cells = [
        (
            row.omega,
            _shown(row.distance),
            _shown(row.mass_at_outliers),
            "–" if row.location is None else row.location,
            row.quadrature,
            repr(row.monte_carlo),
        )
        for row in rows
    ]
    return Confirmation(header, rows, agrees, reason + obstacle, cells)


def _ladder(motion: JointMotion, path: Path) -> Iterator[sp.Expr]:
    first = math.ceil(log_size(motion.unit) / math.log(10))
    for decades in _DECADES if motion.argument.contest().corners else _SHORT:
        yield sp.Integer(10) ** ((first if path == Path() else 2 * max(first, 0) + 2) + decades)


def _climb(claim: Claim, path: Path, digits: int | None, seed: int) -> tuple[list[Row], list[Measure], str]:
    """Add rows until the limit has arrived. The text says what stopped them early."""
    rows: list[Row] = []
    measures: list[Measure] = []
    with working("confirming the verdict"):
        for omega in _ladder(claim.motion, path):
            origins = claim.motion.origins(path, omega)
            posterior = JointPosterior(claim.motion.moved(origins), digits)
            try:
                measure = claim.measure(posterior.integral, origins)
                rows.append(_row(claim.motion, posterior, origins, _public(omega), measure, claim.one_home, seed))
            except AccuracyError as refusal:
                return rows, measures, f" Quadrature stopped at ω = {plain(_public(omega))}: {refusal}."
            measures.append(measure)
            if len(measures) > 2 and (claim.arrived(measures) or _has_stalled(claim, measures)):
                break
    return rows, measures, ""


def _has_stalled(claim: Claim, measures: list[Measure]) -> bool:
    """Whether a limit has come no nearer twice running. An escape may begin at any distance, so it never has."""
    gains = [after.progress - before.progress for before, after in pairwise(measures[-3:])]
    return not isinstance(claim, Escapes) and len(measures) > 3 and max(gains) < _STANDSTILL


def _public(number: Any) -> Any:
    return public_number(Mpmath(64).number(number), 53)


def _row(
    motion: JointMotion,
    posterior: JointPosterior,
    origins: Origins,
    omega: Any,
    measure: Measure,
    one_home: bool,
    seed: int,
) -> Row:
    integral, scale = posterior.integral, ScaleMarginal(posterior.integral)
    # Hypothetical outliers coincide, and that is no fault of the user's data.
    with warnings.catch_warnings(action="ignore", category=SpikeWarning):
        sample = monte_carlo(posterior.problem, seed=seed)
        median = (posterior.scale if posterior.digits else scale).median()
    check = sample.scale.log.cdf(scale.log.median())
    return Row(
        omega,
        measure.value if measure.value > FLOOR else 0.0,
        _mass_at_outliers(integral, origins, motion),
        LocationMarginal(integral).median() if one_home else None,
        median,
        sample.scale.median(),
        abs(float(check) - 0.5) / float(check.se),
    )


def _mass_at_outliers(integral: Integral, origins: Origins, motion: JointMotion) -> float:
    """The mass nearer to the outliers than a quarter of the way back to the bulk, on either side of them."""
    mass = 0.0
    for origin in (origin for role, origin in origins.items() if role != "bulk"):
        reach, outward = (origin - motion.centre) / rational(4), 1 if origin > motion.centre else -1
        near, far = (integral.tails.read_location(origin + way * reach, outward)[0] for way in (-1, 1))
        mass += near - far
    return max(mass, 0.0)


def _shown(value: float) -> str:
    return (
        f"{value:#.2g}".removesuffix(".") if FLOOR < value < 100 else f"{value:.0f}" if value > 1 else f"< {FLOOR:.0e}"
    )


def _finding(claim: Claim, rows: list[Row], measures: list[Measure], complete: bool) -> tuple[bool | None, str]:
    if len(rows) < 3:
        return None, "There are too few rows to show a trend."
    seen = f"{_shown(rows[-1].distance).replace('<', 'below')} at ω = {plain(rows[-1].omega)}"
    escapes = isinstance(claim, Escapes)
    subject = "The distance from the clusters, in powers of ten," if escapes else f"The {claim.label}"
    if claim.arrived(measures) or (not escapes and _falls_steadily(measures)):
        if (worst := max(rows, key=lambda row: row.discrepancy)).discrepancy > _MOST_STANDARD_ERRORS:
            return None, f"Quadrature and Monte Carlo disagree at ω = {plain(worst.omega)}."
        return True, f"{subject} {'grows' if escapes else 'falls'} to {seen}."
    # A rival that gains only by a power of log ω may not show at any distance that can be tried.
    late = escapes and any(regime.tight for regime in claim.motion.argument.contest().leaders)
    late &= claim.motion.argument.contest().outcome == "compromise"
    if complete and not late and measures[-1].progress < measures[-2].progress + _STANDSTILL:
        return False, f"{subject} does not {'grow' if escapes else 'fall'}: it is {seen}."
    return None, f"{subject} is {seen}; the limit may set in only farther out."


def _falls_steadily(measures: list[Measure]) -> bool:
    """A slow rate shows as a fall by a similar factor at every step."""
    factors = [after.value / max(before.value, FLOOR) for before, after in pairwise(measures[-3:])]
    return measures[-1].value < 0.5 and max(factors) < 0.85 and factors[1] < 1.2 * factors[0]
