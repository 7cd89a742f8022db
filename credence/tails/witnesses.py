"""Conditions C2 and C3 of Desgagné (2005), far out. With h = log f, they ask for proper densities f* and g with

    C2: 2h(z/2) - h(z) - log g(z/2) bounded above,
    C3: (log f*)'' ≥ (log g)'' ≥ 0, and log f* - h bounded.

Some g satisfies C2 exactly when exp(2h(z/2) - h(z)) is integrable. Some g satisfies C3 exactly when h is within a
constant of a convex function, since g = f* then does. Both hold when one g serves for both.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from credence.asymptotics import Oscillates, Unsettled, bounded, current_facts, integrable, limit, sign
from credence.asymptotics.queries import ask
from credence.display import plain
from credence.formulas import build
from credence.tails import reading
from credence.tails.reading import DISTANCE

Finding = tuple[bool | None, str]
_ELEMENTARY = (sp.exp, sp.log)


class Witnesses(NamedTuple):
    c2: Finding
    c3: Finding
    log_f_star: sp.Expr | None = None
    """Up to a constant."""
    epsilon: sp.Expr | None = None
    """g is (ε/2)(1 + z)^-(1 + ε); or f* itself if this is None."""


def log_pareto(epsilon: sp.Expr) -> sp.Expr:
    return sp.log(epsilon / 2) - (1 + epsilon) * sp.log(1 + DISTANCE)


def at_half(expr: sp.Expr) -> sp.Expr:
    return build.substitute(expr, {DISTANCE: DISTANCE / 2})


def curvature(expr: sp.Expr) -> sp.Expr:
    # Asked for two derivatives at once, SymPy also tidies the result, which takes longer than everything else here.
    return expr.diff(DISTANCE).diff(DISTANCE)


def _is_elementary(expr: sp.Expr) -> bool:
    return not expr.has(sp.I) and all(
        isinstance(node, _ELEMENTARY) or not node.has(DISTANCE) for node in expr.atoms(sp.Function)
    )


def find_witnesses(h: sp.Expr) -> Witnesses:
    """C2 and C3 for the log density h, an expression in `DISTANCE` with no zeros."""
    return _find(h, current_facts())


@lru_cache(maxsize=256)
def _find(h: sp.Expr, facts: object) -> Witnesses:
    if not integrable(h, DISTANCE):
        return Witnesses(*[(False, "f is not integrable, and the conditions concern proper densities")] * 2)
    smooth = list(_smooth_versions(h))
    folded = 2 * at_half(smooth[-1]) - smooth[-1]
    c2 = (False, "f(z/2)²/f(z) is not integrable, so no proper g bounds it")
    if integrable(folded, DISTANCE):
        c2 = (True, "f(z/2)²/f(z) is integrable, so a proper g bounds it")
    star = next((candidate for candidate in smooth if _is_convex(candidate)), None)
    if star is None:
        return Witnesses(c2, _why_not_convex(smooth[-1]))
    c3 = (True, "log f* is convex, where f* " + ("is f" if star is h else f"∝ {plain(build.exponential(star))}"))
    if not c2[0]:
        return Witnesses(c2, c3, star)
    for epsilon in _candidates(folded):
        log_g = star if epsilon is None else log_pareto(epsilon)
        if _bounded_above(folded - at_half(log_g)) and (epsilon is None or _is_convex(star - log_g)):
            g = "f*" if epsilon is None else build.exponential(log_g)
            return Witnesses((True, f"f(z/2)²/(f(z)·g(z/2)) is bounded, with g = {plain(g)}"), c3, star, epsilon)
    return Witnesses(c2, (None, "C2 and C3 hold apart, but no g was found that serves for both"), star)


def _unbounded_terms(h: sp.Expr) -> sp.Expr | None:
    return ask(reading.asymptote, h, DISTANCE, None, False)


def _smooth_versions(h: sp.Expr) -> Iterator[sp.Expr]:
    """Functions within a constant of h, the plainest last."""
    terms = _unbounded_terms(h)
    # Exponentially small parts, as in a mixture, only make the curvature harder to bound.
    if _is_elementary(h) and (terms is None or not any(node.has(DISTANCE) for node in h.atoms(sp.exp))):
        yield h
    if terms is not None:
        yield terms
    elif not _is_elementary(h):
        steady = sp.Add(*filter(_is_elementary, sp.Add.make_args(h)))
        others = _unbounded_terms(h - steady)
        yield h if others is None else steady + others


def _is_convex(expr: sp.Expr) -> bool:
    if expr.has(sp.frac, sp.floor, sp.ceiling, sp.Abs, sp.sign, sp.Heaviside, sp.Piecewise, sp.Max, sp.Min):
        return False
    try:
        return sign(curvature(expr), DISTANCE) >= 0
    except (Oscillates, Unsettled):
        return False


def _why_not_convex(h: sp.Expr) -> Finding:
    """A convex function lies above a line, and a concave one stays close to it only if close to a line itself."""
    if (slope := _limit_or_none(h / DISTANCE)) is -sp.oo:
        return False, "log f falls faster than any line, so no convex function stays close to it"
    if slope is not None and _is_convex(-h) and not bounded(h - slope * DISTANCE, DISTANCE):
        return False, "log f is concave, and no convex function stays close to it"
    return None, "no convex function was found that stays close to log f"


def _limit_or_none(expr: sp.Expr) -> sp.Expr | None:
    try:
        return limit(expr, DISTANCE)
    except Oscillates:
        return None


def _bounded_above(expr: sp.Expr) -> bool:
    return bounded(expr, DISTANCE) or _limit_or_none(expr) is -sp.oo


def _candidates(folded: sp.Expr) -> Iterator[sp.Expr | None]:
    yield None
    yield sp.Integer(2)
    power = _limit_or_none(-folded / sp.log(DISTANCE))
    if power is not None and power.is_finite and (power - 1).is_positive:
        yield (power - 1) / 2
