"""Coordinates in which to average over an observation.

In the standard form of a location or scale model nothing depends on θ, so one integral serves every θ. A half-line, and
each half of an interval, is put on the log scale, where poles and very heavy tails are harmless.
"""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
import sympy as sp

from credence.asymptotics import Oscillates, Unsettled, integrable
from credence.densities.constants import Support, known_order
from credence.densities.ends import X
from credence.formulas import build
from credence.formulas.enclosure import domain_of
from credence.formulas.logarithm import log_of, open_logarithms
from credence.formulas.pieces import restricted
from credence.formulas.symbols import Z
from credence.perturbation.laws import THETA, Law, Score, Weight, split_off, with_theta


@dataclass(frozen=True)
class Chart:
    """The weighted log density and the score in a coordinate Z. `level` and `score_level` are their terms free of Z."""

    kernel: sp.Expr
    level: sp.Expr
    score: sp.Expr
    score_level: sp.Expr
    lower: tuple[sp.Expr, ...]
    """The coordinate lies above all of these, and below all of `upper`."""
    upper: tuple[sp.Expr, ...]
    landmarks: tuple[tuple[sp.Expr, sp.Expr], ...]
    breakpoints: tuple[sp.Expr, ...]

    @property
    def varies(self) -> bool:
        """Whether the law of the score depends on θ, apart from its level."""
        return any(part.has(THETA) for part in (self.kernel, self.score, *self.lower, *self.upper))


@lru_cache(maxsize=256)
def measured_from(chart: Chart, origin: sp.Expr) -> Chart:
    """The chart in which THETA stands for θ − `origin`."""
    parts = (getattr(chart, field.name) for field in fields(chart))
    return Chart(*(with_theta(part, origin + THETA) for part in parts)) if origin else chart


@dataclass(frozen=True)
class Coordinate:
    """x = origin + spread·v, or origin + spread·side·exp(v) if `side` is ±1."""

    origin: sp.Expr
    spread: sp.Expr
    side: int
    reach: sp.Expr = sp.oo
    """The largest v that this coordinate covers."""

    def pulled(self, expr: sp.Expr) -> sp.Expr:
        standard = build.substitute(expr, {Z: self.origin + self.spread * (self.side or 1) * Z})
        if self.side:
            standard = build.substitute(restricted(standard, domain_of(sp.S.Zero, sp.oo)), {Z: sp.exp(Z)})
        return open_logarithms(standard)

    def of(self, x: sp.Expr) -> sp.Expr:
        standard = x if x.is_infinite else (x - self.origin) / self.spread
        if not self.side:
            return standard
        distance = self.side * standard
        if distance.is_infinite:
            return distance
        return -sp.oo if known_order(distance, sp.S.Zero) in (-1, 0) else log_of(distance)

    def limits(self, support: Support) -> Support:
        low, high = support[:: self.side or 1]
        first, last = self.of(low), self.of(high)
        return first, last if self.reach is sp.oo or known_order(last, self.reach) == -1 else self.reach

    def landmark(self, centre: sp.Expr, width: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        if not self.side:
            return self.of(centre), width / self.spread
        if (position := self.of(centre)).is_infinite:
            return log_of(width / self.spread), sp.S.One
        return position, 1 / (1 + self.side * (centre - self.origin) / width)


def _coordinates(law: Law, weighted: bool) -> list[Coordinate]:
    if law.discrete:
        return [Coordinate(sp.S.Zero, sp.S.One, 0)]
    linear = Coordinate(law.origin, law.spread, 0)
    low, high = linear.limits(law.support)
    if not (_is_scale(law) or any(end.is_infinite or end.has(THETA) for end in law.support)):
        half = (law.support[1] - law.support[0]) / 2
        return [Coordinate(end, half, side, sp.S.Zero) for end, side in zip(law.support, (1, -1), strict=True)]
    starts_at_origin = low == 0 and high.is_infinite
    # The ends of a weight must lie on a known side of the origin.
    if (weighted and law.origin != 0) or not (starts_at_origin or _is_scale(law) or _is_very_heavy(law, linear)):
        return [linear]
    sides = [side for side, end in ((-1, low), (1, high)) if known_order(side * end, sp.S.Zero) not in (-1, 0)]
    return [Coordinate(law.origin, law.spread, side) for side in sides]


def _is_scale(law: Law) -> bool:
    return bool(law.origin == 0 and law.spread == sp.exp(THETA))


def _is_very_heavy(law: Law, linear: Coordinate) -> bool:
    """Whether a tail keeps mass beyond the range of doubles."""
    kernel, _ = split_off(linear.pulled(law.log_density), Z)
    ends = [end for end in law.support if end.is_infinite]
    if kernel.has(THETA):  # then it is enough that θ sets the power of a tail
        parts = (term.as_independent(Z, as_Add=False) for term in sp.Add.make_args(kernel))
        return bool(ends) and any(power.has(THETA) and isinstance(base, sp.log) for power, base in parts)
    try:
        return not all(integrable(kernel + sp.log(X) / 4, X, where={Z: sp.sign(end) * X}) for end in ends)
    except (Unsettled, Oscillates):
        return False  # only the choice of coordinate is at stake; quadrature checks its own reach


def _folded(kernel: sp.Expr) -> sp.Expr:
    """The Jacobian's Z moved into the branches of a kernel, where a very heavy tail cancels it exactly."""
    pieces = next((term for term in sp.Add.make_args(kernel) if isinstance(term, sp.Piecewise)), None)
    if pieces is None or Z not in kernel.args:
        return kernel
    return kernel - pieces - Z + build.piecewise((value + Z, condition) for value, condition in pieces.args)


@lru_cache(maxsize=256)
def charts_of(law: Law, score: Score, weight: Weight | None) -> tuple[Chart, ...]:
    """Charts that together cover the observations which can be recorded."""
    log_density = law.log_density + (weight.log_kernel(law.discrete) if weight else 0)
    supports = [law.support, weight.shape.support] if weight else [law.support]
    if weight and law.discrete and not weight.records(np.zeros(1))[0]:
        supports.append((sp.S.One, sp.oo))
    kinks = (*law.breakpoints, *score.breakpoints, *(weight.shape.breakpoints if weight else ()))
    marks = (*law.landmarks, *score.landmarks, *(weight.landmarks if weight else ()))
    charts = []
    for coordinate in _coordinates(law, weight is not None):
        jacobian = log_of(coordinate.spread) + abs(coordinate.side) * Z
        lower, upper = zip(*map(coordinate.limits, supports), strict=True)
        if sp.oo in lower or -sp.oo in upper:
            continue
        charts.append(
            Chart(
                *split_off(_folded(coordinate.pulled(log_density) + jacobian), Z),
                *split_off(coordinate.pulled(score.expr), Z),
                lower,
                upper,
                tuple(dict.fromkeys(coordinate.landmark(*mark) for mark in marks)) or ((sp.S.Zero, sp.S.One),),
                tuple(dict.fromkeys(v for v in map(coordinate.of, kinks) if not v.is_infinite)),
            )
        )
    return tuple(charts)
