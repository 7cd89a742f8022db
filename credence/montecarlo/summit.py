"""Finds a mode that lies too far from every source for doubles to resolve.

A N(0, 1) prior and an observation at 1e300 have their mode at 5e299, where the log density is −2.5e599 and 300 digits
of the position matter. Newton's method on exact positions gets there, with bisection as its safeguard.
"""

from collections.abc import Callable

from credence.errors import AccuracyError
from credence.montecarlo.points import WIDE, Exact, Wide, exact_of, wide_of

_MOST_STEPS = 3000
_DIFFERENCE = WIDE.ldexp(1, -20)  # the step of a finite difference, relative to the last move
_MOST_SHRINKAGE = WIDE.ldexp(1, -150)  # of that step at once, or the second difference would be lost in rounding


def _middle(lower: Exact, upper: Exact) -> Exact:
    """Geometric while the ends differ in magnitude, since a mode may lie at √ω."""
    if lower > 0 and upper > 4 * lower:
        return exact_of(WIDE.sqrt(wide_of(lower) * wide_of(upper)))
    return (lower + upper) / 2


def climb(height: Callable[[Exact], Wide], lower: Exact, start: Exact, upper: Exact) -> tuple[Exact, Wide]:
    """The distance in (lower, upper) at which `height` peaks, to a fraction of the peak's width, and that width."""
    here, move = start, wide_of(min(start - lower, upper - start))
    previous = wide_of(upper - lower)
    for _ in range(_MOST_STEPS):
        h = move * _DIFFERENCE
        step, centre = exact_of(h), height(here)
        up, down = WIDE.fsub(height(here + step), centre), WIDE.fsub(height(here - step), centre)
        if not (WIDE.isfinite(up) and WIDE.isfinite(down)):
            break
        slope, curvature = (up - down) / (2 * h), -(up + down) / h**2
        lower, upper = (max(lower, here - step), upper) if slope > 0 else (lower, min(upper, here + step))
        room = wide_of(upper - lower)
        if max(abs(up), abs(down)) < 1 and (abs(slope) * room < 1 or slope**2 < curvature / 100):
            return here, min(room, 1 / WIDE.sqrt(curvature)) if curvature > 0 else room
        newton = slope / curvature if curvature > 0 else WIDE.inf
        if abs(newton) < previous / 2 and lower < here + exact_of(newton) < upper:
            here, previous = here + exact_of(newton), max(abs(newton), h)
            move = max(abs(newton), h * _MOST_SHRINKAGE, min(h, 1 / WIDE.sqrt(curvature)))
        else:
            here, previous = _middle(lower, upper), room
            move = wide_of(min(here - lower, upper - here))
    raise AccuracyError(
        "a mode of this posterior is too sharp for its distance to be located; move the outliers closer"
    )
