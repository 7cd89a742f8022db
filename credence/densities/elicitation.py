"""Turns an expert's interval into the scale of their error."""

from typing import Any

import sympy as sp

from credence.densities.constants import compare, is_infinite
from credence.densities.reading import density
from credence.errors import CredenceError
from credence.formulas.parse import exact


def scale_from_interval(low: Any, high: Any, likelihood: Any, level: float = 0.95, log: bool = False) -> float:
    """The scale at which the central `level` of the error density is as wide as the interval from `low` to `high`.

    With `log`, widths are measured in log x, as `scales=` of a `Scale` model expects (Desgagné 2005, section 3.4).
    A likelihood on the positive half-line is then that of x/σ, and one that reaches below 0 is that of log(x/σ).

    >>> round(scale_from_interval(1.80, 11.25, "log_student_t(3)", log=True), 3)
    0.288
    """
    lower, upper, mass = exact(low), exact(high), exact(level)
    if is_infinite(lower) or is_infinite(upper) or compare(lower, upper) >= 0:
        raise CredenceError(f"the interval needs finite ends with the lower first, not {low} and {high}")
    if not 0 < mass < 1:
        raise CredenceError(f"level is a probability strictly between 0 and 1, such as 0.95, not {level}")
    if log and compare(lower, sp.S.Zero) <= 0:
        raise CredenceError(f"an interval on the log scale needs positive ends, not {low}; leave out log=True")
    errors = density(likelihood)
    if log and compare(errors.support[0], sp.S.Zero) >= 0:
        errors = errors.on_log_scale()
    law, outside = errors.distribution(), float((1 - mass) / 2)
    return float(sp.log(upper / lower) if log else upper - lower) / float(law.isf(outside) - law.ppf(outside))
