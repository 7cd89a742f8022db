"""How a log kernel behaves at its singular points and at the ends of its support: bounded, and integrable?"""

import math
from collections.abc import Iterator

import sympy as sp

from credence.asymptotics import Oscillates, integrable, limit
from credence.densities.constants import Support, in_order, is_infinite, remoteness
from credence.densities.scan import local_power
from credence.densities.singularities import as_exact, singular_points
from credence.formulas.enclosure import EVERYTHING, beside, enclose
from credence.formulas.pieces import restricted
from credence.formulas.symbols import Z

X = sp.Symbol("x", positive=True)
Approach = tuple[sp.Expr, int]
"""A point, and 1 if it is approached from above or -1 if from below."""


def path_to(point: sp.Expr, side: int) -> dict[sp.Symbol, sp.Expr]:
    """Z as a function of X, which reaches the point as X grows."""
    return {Z: -side * X if is_infinite(point) else point + side / X}


def _evidently_bounded(log_kernel: sp.Expr, point: sp.Expr, side: int) -> bool:
    if is_infinite(point) or point.free_symbols:
        return False
    near = beside(point, side)
    return (enclose(restricted(log_kernel, near), near) or EVERYTHING)[1] < math.inf


def doubtful_approaches(log_kernel: sp.Expr, support: Support) -> Iterator[Approach]:
    """Every end and every side of a singular point, except where the kernel is evidently bounded above."""
    inner = [(point, side) for point in singular_points(log_kernel, support) for side in (-1, 1)]
    # Finite points first: a series of poles is plainer at one of them than in the tail.
    for approach in sorted([(support[1], -1), (support[0], 1), *inner], key=lambda pair: remoteness(pair[0])):
        if not _evidently_bounded(log_kernel, *approach):
            yield approach


def is_integrable(log_kernel: sp.Expr, point: sp.Expr, side: int) -> bool:
    """Whether the kernel has a finite integral on that side of the point."""
    if point.is_Float:
        return bool(local_power(log_kernel, point, side) > -1)
    jacobian = 0 if is_infinite(point) else -2 * sp.log(X)
    return integrable(log_kernel + jacobian, X, where=path_to(point, side))


def first_divergence(log_kernel: sp.Expr, support: Support) -> Approach | None:
    """A place where the integral of the kernel diverges, or None if it is finite."""
    failures = (a for a in doubtful_approaches(log_kernel, support) if not is_integrable(log_kernel, *a))
    return next(failures, None)


def _is_unbounded(log_kernel: sp.Expr, point: sp.Expr, side: int) -> bool:
    if point.is_Float:
        return bool(local_power(log_kernel, point, side) < 0)
    try:
        return limit(log_kernel, X, where=path_to(point, side)) is sp.oo
    except Oscillates:
        return False


def poles_of(log_kernel: sp.Expr, support: Support) -> tuple[sp.Expr, ...]:
    """The finite points at which the kernel tends to infinity from some side."""
    finite = [approach for approach in doubtful_approaches(log_kernel, support) if not is_infinite(approach[0])]
    return in_order(as_exact(point) for point, side in finite if _is_unbounded(log_kernel, point, side))
