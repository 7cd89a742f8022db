"""A sum over very many sources, at very many points of a short interval.

Most terms are smooth across the interval, so their sum is computed at a few Chebyshev nodes and interpolated. The rest
(a kink inside, say) are handed to the two halves of the interval, and so on until few enough remain to add directly.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from gmpy2 import mpq
from numpy.polynomial import chebyshev

from credence.formulas.arithmetic import DOUBLES, Array, Exact, binary_exponent
from credence.quadrature.evaluation import ProductIntegrand
from credence.quadrature.integrand import LOG_TOLERANCE, Points
from credence.quadrature.product import Factor, Product
from credence.quadrature.terms import Terms

_NODES = 18
_FEW = 48
_ROOM = 6
_BLOCK = 1 << 15
_EPSILON = 2.0**-52
_NOISY = 2000
"""A term with this many units of error is left to `ProductIntegrand`, which can add bits."""


def exact_sum(values: Array) -> Exact:
    """The sum of many doubles, with far less rounding than one of them has."""
    shift = 1.5 * 2.0 ** math.frexp(4 * len(values) * float(np.abs(values).max(initial=0)))[1]
    coarse = (values + shift) - shift
    return mpq(float(coarse.sum())) + mpq(float((values - coarse).sum()))


def quiet_sum(factors: Sequence[Factor], points: Points, bits: int) -> tuple[Exact, Array, Array, list[Factor]]:
    """Over the sources that doubles can handle: the sum at the first point, its change at each, and the error of that.

    Also returns the other sources.
    """
    base, parts, variance, noisy = mpq(0), [np.zeros(len(points))], np.zeros(len(points)), []
    with DOUBLES.active():
        offsets, step = points.offsets(DOUBLES), max(64, _BLOCK // len(points))
        for factor in factors:
            lost = []
            for start in range(0, len(factor), step):
                values, errors = Terms(factor.take(slice(start, start + step)), bits).in_doubles(points, offsets)
                if not errors.max() < _NOISY:
                    quiet = errors.max(axis=0) < _NOISY
                    values, errors = values[:, quiet], errors[:, quiet]
                    lost.append(start + np.flatnonzero(~quiet))
                base += exact_sum(values[0])
                parts.append((values - values[0]).sum(axis=1))
                variance += np.einsum("ij,ij->i", errors, errors)
            noisy += [factor.take(np.concatenate(lost))] if lost else []
    changes = np.array([math.fsum(row) for row in np.transpose(parts).tolist()])
    return base, changes, _EPSILON * (2 * np.sqrt(variance) + np.abs(changes)), noisy


@cache
def _chebyshev() -> tuple[Array, Array]:
    """Nodes with few bits, so that position − node is exact, and the matrix from values to coefficients."""
    nodes = np.round(np.cos(np.pi * np.arange(_NODES) / (_NODES - 1)) * 1024) / 1024
    nodes = np.roll(nodes, _NODES // 2)
    return nodes, np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1))


class Patch:
    """The sum of some factors between two points. A `rough` one is good only for finding where the sum is large."""

    def __init__(self, factors: Sequence[Factor], lower: Exact, upper: Exact, bits: int, rough: bool = False) -> None:
        self.rough = rough
        self.factors, self.lower, self.upper, self.bits = [f for f in factors if len(f)], lower, upper, bits
        self.centre, self.size = (lower + upper) / 2, sum(map(len, factors))
        unit = mpq(2) ** (binary_exponent(upper - lower) - 8)
        self.radius = float(math.ceil((upper - lower) / 2 / unit) * unit)

    @cached_property
    def _direct(self) -> ProductIntegrand:
        return ProductIntegrand(Product(tuple(self.factors)), self.bits)

    def _has_feature(self, factor: Factor, clearance: float) -> Array:
        """Which sources have a kink or an end within `clearance` radii, or a peak that is narrow for its distance."""
        terms, shape = Terms(factor, self.bits), factor.shape
        near = np.zeros(len(factor), bool)
        for point in {*shape.breakpoints, *shape.poles, *(end for end in shape.support if not end.is_infinite)}:
            near |= ~(np.abs(terms.distances(point, self.centre)) > clearance * self.radius)
        for centre, width in shape.landmarks:
            if (widths := np.abs(terms.rounded_scales) * float(width)).min() < self.radius:
                near |= ~(np.hypot(terms.distances(centre, self.centre), widths) > _ROOM * self.radius)
        return near

    @cached_property
    def _fit(self) -> tuple[Exact, Array, float, list[Factor]]:
        """A constant, Chebyshev coefficients, their error, and the sources that they leave out."""
        nodes, inverse = _chebyshev()
        for clearance in (1.01, _ROOM):  # a kink needs no room, but a cusp or pole does
            with DOUBLES.active():
                masks = [self._has_feature(factor, clearance) for factor in self.factors]
            near = [factor.take(mask) for factor, mask in zip(self.factors, masks, strict=True)]
            far = [
                factor.take(~mask) if mask.any() else factor for factor, mask in zip(self.factors, masks, strict=True)
            ]
            base, values, noise, noisy = quiet_sum(far, Points.around(self.centre, self.radius * nodes), self.bits)
            series = inverse @ values
            if (misfit := np.abs(series[-2:]).sum()) < (0.01 if self.rough else LOG_TOLERANCE / 10) + noise.max():
                return base, series, misfit + noise.max(), [*near, *noisy]
            if not any(factor.shape.breakpoints or factor.shape.poles for factor in self.factors):
                break
        return mpq(0), np.zeros(1), 0, self.factors

    @cached_property
    def _rest(self) -> "Patch":
        return Patch(self._fit[3], self.lower, self.upper, self.bits)

    @cached_property
    def _halves(self) -> list["Patch"]:
        return [
            Patch(self._fit[3], *ends, self.bits, self.rough)
            for ends in ((self.lower, self.centre), (self.centre, self.upper))
        ]

    @property
    def is_plain(self) -> bool:
        """Whether one interpolant serves for nearly all sources, so that a shorter patch would gain nothing."""
        return self._rest.size <= _FEW and self._fit[2] < 2 * LOG_TOLERANCE

    def add(self, points: Points, rows: Array, offsets: Array, base: Exact, sums: "Sums") -> None:
        """Add the sum at some rows, which lie at `offsets` from the centre."""
        if not rows.size:
            return None
        if self.size <= _FEW or len(rows) <= _NODES // 2 or self.radius < 1e-290:
            return self._add_directly(points.take(rows).compact(), rows, base, sums)
        constant, series, error, _ = self._fit
        sums.changes[rows] += chebyshev.chebval(offsets / self.radius, series)
        sums.variance[rows] += error**2
        if self._rest.size <= _FEW:
            return self._rest.add(points, rows, offsets, base + constant, sums)
        for half, own in zip(self._halves, (offsets < 0, offsets >= 0), strict=True):
            moved = offsets[own] - float(half.centre - self.centre)
            half.add(points, rows[own], moved, base + constant, sums)
        return None

    def _add_directly(self, points: Points, rows: Array, base: Exact, sums: "Sums") -> None:
        direct = self
        if self.size > _FEW:
            constant, changes, noise, noisy = quiet_sum(self.factors, points, self.bits)
            base, direct = base + constant, Patch(noisy, self.lower, self.upper, self.bits)
            sums.changes[rows] += changes
            sums.variance[rows] += noise**2
        if direct.size:
            logs = direct._direct.logs(points, None, sums.sharp)
            base += logs.reference
            sums.changes[rows] += logs.values
            sums.variance[rows] += logs.noise**2
        sums.bases.append((rows, base))


class Sums:
    """A sum at each of some points: an exact base shared by a few, plus a double."""

    def __init__(self, count: int, sharp: bool) -> None:
        self.sharp = sharp
        self.changes, self.variance = np.zeros(count), np.zeros(count)
        self.bases: list[tuple[Array, Exact]] = []
