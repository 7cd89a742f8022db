"""A weighted average with its standard error."""

import math
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np

from credence.display import Displayed, Summary, plain
from credence.montecarlo.points import WIDE, Draws, Exact, Signed, Wide, log_abs


@dataclass(frozen=True, repr=False)
class Estimate(Displayed):
    """A Monte Carlo estimate and its standard error.

    Each is a float, or an mpmath number when a double would overflow or would round away more than the error.
    """

    value: Any
    se: Any

    def __float__(self) -> float:
        return float(self.value)

    def summary(self) -> Summary:
        if not 0 < self.se < math.inf:
            return Summary(f"{plain(self.value)} ± {plain(self.se)}")
        first, last = (int(WIDE.floor(WIDE.log10(abs(WIDE.mpf(x))))) for x in (self.value or self.se, self.se))
        digits = max(2, first - last + 2)  # down to the second digit of the error
        return Summary(f"{mpmath.nstr(_held(self.value), digits)} ± {mpmath.nstr(_held(self.se), 2)}")


def _held(number: Any) -> Wide:
    """An `mpmath.mpf` with every bit of the number. Those of a private context would not pickle."""
    return mpmath.mp.make_mpf(WIDE.convert(number)._mpf_)


def _plain(number: Wide, tolerance: Wide) -> Any:
    double = float(number)
    return double if double == number or abs(WIDE.fsub(number, double)) <= tolerance else _held(number)


def estimate(value: Wide, se: Wide, origin: Exact | None = None) -> Estimate:
    """The estimate origin + value, in the plainest type that holds it."""
    if origin:
        needed = (log_abs(origin) - float(WIDE.log(se))) / math.log(2) if 0 < se < math.inf else 0
        bits = 64 + int(max(needed, 0))
        value = WIDE.fadd(WIDE.fdiv(origin.numerator, origin.denominator, prec=bits), value, prec=bits)
    return Estimate(_plain(value, se / 10), _plain(WIDE.mpf(se), se / 1000))


def average(draws: Draws, values: Signed, stepped: bool = False) -> tuple[Wide, Wide]:
    """Σ w·h with its standard error, by the delta method for a ratio of sums over independent replicates.

    If h may have steps, the replicates can all fall on the same side of one. So with `stepped` the error is at least
    what the largest step would change by passing one draw.
    """
    logs = draws.log_weight + values.log
    unit = float(logs.max())
    if unit == -math.inf:
        return WIDE.zero, WIDE.zero if draws.trusted else WIDE.inf
    terms = values.sign * np.exp(logs - unit)
    mean = float(terms.sum())
    residuals = np.bincount(draws.replicate, terms - mean * draws.weight)
    se = math.sqrt((residuals @ residuals) * len(residuals) / (len(residuals) - 1))
    se = max(se, 1e-12 * float(np.abs(terms).sum()))  # the rounding of sums of exponentials
    if stepped:
        steps = Signed(values.sign[1:], values.log[1:]).plus(Signed(-values.sign[:-1], values.log[:-1]))
        lighter = np.minimum(draws.log_weight[1:], draws.log_weight[:-1])
        se = max(se, math.exp(float((steps.log + lighter).max()) - unit))
    return mean * WIDE.exp(unit), se * WIDE.exp(unit) if draws.trusted else WIDE.inf
