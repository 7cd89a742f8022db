"""The table of a confirmation, and the sentences under it."""

import math
from itertools import pairwise
from typing import Any

import sympy as sp

from credence.analysis.confirmation import number_text, position_text
from credence.analysis.ladder import Ladder, Row
from credence.analysis.trends import Forecast, log_at
from credence.formulas.symbols import OMEGA
from credence.verdicts.prose import in_words

_MOST_CHARACTERS = 22


def header(ladder: Ladder) -> tuple[str, ...]:
    """The names of the columns."""
    local = ladder.claim.local
    notes = ["in log x"] * local.motion.log_scale + [
        f"{cluster.role} at {in_words(abs(cluster.position))}"
        for cluster in local.layout.clusters
        if abs(cluster.position) not in (0, OMEGA)
    ]
    distance = f"ω ({', '.join(notes)})" if notes else "ω"
    return distance, ladder.claim.label, "mass at the outliers", ladder.estimate, "by Monte Carlo"


def cells(row: Row, ladder: Ladder) -> tuple[str, ...]:
    """One row, with only correct digits."""
    relative = ladder.estimate == "median of σ" or len(ladder.claim.homes) > 1
    sampled = repr(row.monte_carlo).replace("e+", "e")
    if len(sampled) > _MOST_CHARACTERS:
        sampled = f"{number_text(row.monte_carlo.value, 6)} ± {sampled.partition(' ± ')[2]}"
    return (
        distance_text(row.omega),
        probability_text(row.distance, row.floor),
        probability_text(row.mass_at_outliers, row.floor),
        position_text(row.quadrature, 0 if relative else row.floor * float(ladder.claim.unit)),
        sampled,
    )


def distance_text(omega: Any) -> str:
    """A round ω, as 100 or 1e36."""
    return number_text(omega, 3)


def probability_text(value: float, floor: float) -> str:
    """Two digits, or the bound below which there are none."""
    return number_text(value, 2, strip_zeros=False) if value else f"< {number_text(floor, 1)}"


def rates_compared(rows: list[Row], forecast: Forecast, rate: sp.Expr | None) -> str:
    """The observed and the predicted fall over the last step that has digits."""
    resolved = [(one, two) for one, two in pairwise(rows) if 0 < two.distance < one.distance < 0.5]
    if not (resolved and forecast.log_rate):
        return ""
    before, after = resolved[-1]
    seen = math.log10(before.distance / after.distance)
    expected = float(log_at(forecast.log_rate, before.omega) - log_at(forecast.log_rate, after.omega)) / math.log(10)
    return (
        f" From ω = {distance_text(before.omega)} to {distance_text(after.omega)} it loses {seen:.1f} decades, "
        f"and the rate {in_words(rate)} predicts {expected:.1f}."
    )


def mean_compared(forecast: Forecast) -> str:
    """What became of the mean, if it was followed."""
    if forecast.limit_mean is None:
        return ""
    return f" The mean converges, to {position_text(forecast.limit_mean, 1e-8 * forecast.width)}."
