"""Whether a product has a finite integral, decided from its tails and poles and never by integrating.

Most questions are settled by one limit for each density, which is cached: g(z)/log z, or else g(z)/z. Only a tie needs
the sum itself, and then the observations' positions are left out wherever a shift changes the sum by O(1).
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from credence import asymptotics
from credence.formulas.arithmetic import Exact, rational
from credence.formulas.build import substitute
from credence.formulas.symbols import Z
from credence.quadrature.product import COVARIATE, Factor, Sources

FAR = sp.Symbol("t", positive=True)
"""How far θ has gone to one side."""


def _kernels(factor: Factor) -> Iterator[tuple[sp.Expr, Factor]]:
    """The factor in parts whose log kernel depends on Z alone."""
    if factor.covariates is None:
        yield factor.shape.log_kernel, factor
    else:
        for i, x in enumerate(factor.covariates.expressions()):
            yield substitute(factor.shape.log_kernel, {COVARIATE: x}), factor.take([i])


@lru_cache(maxsize=4096)
def _growth(log_kernel: sp.Expr, direction: int, gauge: sp.Expr) -> sp.Expr:
    """The limit of g(±t)/gauge(t), or nan if none is found."""
    try:
        return asymptotics.limit(log_kernel / gauge, FAR, where={Z: direction * FAR})
    except (asymptotics.Unsettled, asymptotics.Oscillates):
        return sp.nan


def _weighted_count(factor: Factor) -> tuple[Any, float]:
    """Σ count/|scale|, and its relative error."""
    if len(factor.scales) > 64 and (scales := factor.scales.values).dtype != object:
        return sp.Rational(math.fsum((factor.counts / np.abs(scales)).tolist())), 1e-15
    counts = factor.counts.tolist() if len(factor.scales) > 1 else [int(factor.counts.sum())]
    return sp.Add(*(count / abs(scale) for count, scale in zip(counts, factor.scales.expressions(), strict=True))), 0


def _sign(total: sp.Expr) -> int:
    if total.is_Number or total is sp.nan:
        return 0 if total is sp.nan else int(sp.sign(total))
    return asymptotics.sign_of_constant(total)


@lru_cache(maxsize=4096)
def _sign_by_powers(kernels: tuple[tuple[sp.Expr, int, int], ...], power: Any, rate: Any) -> int:
    """The sign of the power of t in t times the integrand, which may be infinite; 0 if that decides nothing."""
    total = sum(count * _growth(kernel, direction, sp.log(FAR)) for kernel, direction, count in kernels) + power + 1
    return _sign(total + (rate * sp.oo if rate else sp.S.Zero))


def tail_is_integrable(factors: Sequence[Factor], side: int, power: Any = 0, rate: Any = 0) -> bool:
    """Whether |θ|^power · exp(rate·θ) times the product is integrable as θ → side·∞."""
    parts = _parts(factors, side)
    counted = tuple((kernel, direction, int(factor.counts.sum())) for kernel, direction, factor in parts)
    if sign := _sign_by_powers(counted, power, side * rate):
        return sign < 0
    slopes = [_growth(kernel, direction, FAR) for kernel, direction, _ in parts]
    pulls = [(slope, *_weighted_count(f)) for (_, _, f), slope in zip(parts, slopes, strict=True) if slope != 0]
    total = sum((slope * count for slope, count, _ in pulls), sp.S.Zero) + side * rate
    doubt = sum(abs(slope) * count * error for slope, count, error in pulls if error and slope.is_finite)
    if (sign := _sign(total - doubt)) and sign == _sign(total + doubt):
        return sign < 0
    return asymptotics.integrable(tail_up_to_bounded(factors, side) + power * sp.log(FAR) + side * rate * FAR, FAR)


def _parts(factors: Sequence[Factor], side: int) -> list[tuple[sp.Expr, int, Factor]]:
    """Each log kernel, the way its argument goes as θ → side·∞, and its sources."""
    return [(kernel, side if f.is_mirrored else -side, f) for each in factors for kernel, f in _kernels(each)]


def tail_up_to_bounded(factors: Sequence[Factor], side: int) -> sp.Expr:
    """The log of the product at θ = side·FAR, up to O(1)."""
    terms = []
    for kernel, direction, factor in _parts(factors, side):
        if _growth(kernel, direction, sp.log(FAR)).is_finite:
            terms.append(int(factor.counts.sum()) * kernel.xreplace({Z: direction * FAR}))
        elif _growth(kernel, direction, FAR).is_finite:
            scales: Counter[sp.Expr] = Counter()
            for scale, count in zip(
                np.broadcast_to(factor.scales.expressions(), len(factor)), factor.counts, strict=True
            ):
                scales[abs(scale)] += int(count)
            terms += [count * kernel.xreplace({Z: direction * FAR / scale}) for scale, count in scales.items()]
        else:
            terms += factor.terms(side * FAR)
    return sp.Add(*terms)


def divergent_sides(
    sources: Sequence[Sources], lower: Exact | None, upper: Exact | None
) -> Iterator[tuple[Exact, int]]:
    """The points near which the product has an infinite integral, and on which side of each."""
    if not any(each.factor.shape.poles for each in sources):
        return
    grid = 1 << (sources[0].bits // 2)  # rounded positions that agree this far are the same point

    def located(each: Sources, points: Any) -> Iterator[tuple[Any, int, sp.Expr]]:
        for point in points:
            yield from ((round(theta * grid), i, point) for i, theta in enumerate(each.where(point)))

    crowding: Counter[Any] = Counter()
    for each in sources:
        for key, i, _ in located(each, set(each.factor.shape.poles)):
            crowding[key] += int(each.factor.counts[i]) if each.factor.shape.proper else 2
    meeting: dict[Any, list[tuple[Factor, sp.Expr]]] = {key: [] for key, count in crowding.items() if count > 1}
    for each in sources if meeting else ():
        shape = each.factor.shape
        special = {*shape.poles, *shape.breakpoints, *(end for end in shape.support if not end.is_infinite)}
        for key, i, point in located(each, special):
            if key in meeting:
                meeting[key].append((each.factor.take([i]), point))
    first, last = (
        infinity if end is None else round(end * grid) for end, infinity in ((lower, -math.inf), (upper, math.inf))
    )
    for key, members in meeting.items():
        sides = [side for side, inside in ((-1, first < key <= last), (1, first <= key < last)) if inside]
        yield from ((rational(int(key)) / grid, s) for s in sides if not asymptotics.integrable(_near(members, s), FAR))


def _near(members: list[tuple[Factor, sp.Expr]], side: int) -> sp.Expr:
    """The log integrand at a distance 1/t from the point, with its Jacobian."""
    terms = [-2 * sp.log(FAR)]
    for factor, point in members:
        x = {COVARIATE: factor.covariates.expressions()[0]} if factor.covariates else {}
        z = point.xreplace(x) - side / (FAR * factor.scales.expressions()[0])
        terms.append(int(factor.counts[0]) * substitute(factor.shape.log_kernel, {Z: z, **x}))
    return sp.Add(*terms)
