"""A product with very many sources, at the cost of a few dozen passes over them.

Branch and bound confines the mass to a few windows (`windows`), inside which the sum over sources is interpolated
(`interpolation`). Only the features inside the windows become anchors.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from gmpy2 import mpfr, mpq

from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Exact, Mpfr, rational
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.quadrature.evaluation import ProductIntegrand
from credence.quadrature.integrand import Anchor, Growth, Integrand, Logs, Points
from credence.quadrature.interpolation import Patch, Sums, quiet_sum
from credence.quadrature.mesh import NOISE_TOLERANCE
from credence.quadrature.numbers import Numbers
from credence.quadrature.product import Factor, Product, Shape
from credence.quadrature.terms import Terms
from credence.quadrature.windows import LIMIT, Bins, allowance, coarse_windows, joined

MANY = 300
_CELLS = 48
Window = tuple[Exact, Exact]


def integrand_of(product: Product, bits: int, in_doubles: bool) -> ProductIntegrand:
    """The plain integrand for few sources, and a crowd for many."""
    if sum(map(len, product.factors)) > MANY:
        product = Product(tuple(part for factor in product.factors for part in _collapsed(factor, bits, in_doubles)))
    many = sum(map(len, product.factors)) > MANY and not any(factor.covariates for factor in product.factors)
    return (Crowd if many else ProductIntegrand)(product, bits)


@lru_cache(maxsize=256)
def _curvature(shape: Shape) -> sp.Expr | None:
    """g''/2 if g is a quadratic on the whole line."""
    is_simple = (
        shape.support == (-sp.oo, sp.oo) and shape.log_kernel.is_polynomial(Z) and shape.log_kernel.free_symbols == {Z}
    )
    return shape.log_kernel.diff(Z, 2) / 2 if is_simple and sp.degree(shape.log_kernel, Z) == 2 else None


def _collapsed(factor: Factor, bits: int, in_doubles: bool) -> list[Factor]:
    """A quadratic depends on sources of one scale only through their mean and their sum of squares."""
    if len(factor) < MANY or len(factor.scales) > 1 or (curvature := _curvature(factor.shape)) is None:
        return [factor]
    n, x = int(factor.counts.sum()), factor.positions.values
    if (
        in_doubles
        and x.dtype != object
        and not factor.positions.logarithmic
        and np.abs(x).max() < 1e150
        and np.ptp(x) > 1e-140
    ):
        terms = (x if n == len(x) else np.repeat(x, factor.counts)).tolist()
        total = mpq(0)
        for _ in range(3):  # each pass adds up what the last one rounded away
            total += mpq(part := math.fsum(terms))
            terms.append(-part)
            if abs(part) < 1e-14 * float(abs(factor.scales.floats()[0])) or not part:
                break
        mean = total / n
        squares = mpq(float(((x - float(mean)) - float(mean - mpq(float(mean)))) ** 2 @ factor.counts))
    else:
        rounded, counts = factor.positions.rationals(bits), factor.counts.astype(object)
        mean = rounded.dot(counts) / n
        squares = (rounded * rounded).dot(counts) - n * mean * mean
    constant = curvature * exact(squares) / factor.scales.expressions()[0] ** 2
    return [Factor(factor.shape, Numbers.of([mean]), factor.scales, np.array([n])), Factor(Shape(constant))]


class Crowd(ProductIntegrand):
    def __init__(self, product: Product, bits: int) -> None:
        super().__init__(product, bits)
        self._focused: dict[Any, Integrand] = {}

    def with_bits(self, bits: int) -> ProductIntegrand:
        return Crowd(self.product, bits)

    def anchors(self, lower: Exact | None, upper: Exact | None) -> list[Anchor]:
        """Anchors between two points: every singular one, and one landmark for each of its widths."""
        centre, radius = mpq(0), math.inf
        if lower is not None and upper is not None:
            centre, radius = (lower + upper) / 2, float(mpfr((upper - lower) / 2))
        anchors = []
        for terms in self.terms:
            shape, chosen = terms.factor.shape, np.full(len(terms.counts), len(terms.counts) < MANY)
            with DOUBLES.active():
                for point in {*shape.breakpoints, *shape.poles}:
                    chosen |= ~(np.abs(terms.distances(point, centre)) > 1.001 * radius)
                for point, width in shape.landmarks:
                    distances, widths = terms.distances(point, centre), np.abs(terms.rounded_scales) * float(width)
                    rows = np.flatnonzero(~(np.abs(distances) > 1.001 * radius))
                    octave = np.floor(np.log2(widths[rows] if len(widths) > 1 else widths))
                    cell = np.floor(distances[rows] / np.exp2(octave))
                    chosen[rows[~(np.abs(cell) < 1e14)]] = True
                    chosen[rows[np.unique(cell + 1j * octave if len(widths) > 1 else cell, return_index=True)[1]]] = (
                        True
                    )
            anchors += Terms(terms.factor.take(chosen), self.bits).anchors() if chosen.any() else []
        return anchors

    def logs_at(self, positions: Sequence[Exact], bits: int) -> list[Any]:
        if bits > 64 or not all(map(self.contains, positions)):
            return super().logs_at(positions, bits)
        return [self._quick_log(position, bits) for position in positions]

    def _quick_log(self, position: Exact, bits: int) -> Any:
        base, _, _, noisy = quiet_sum(self.product.factors, Points.around(position, np.zeros(1)), self.bits)
        rest = ProductIntegrand(Product(tuple(noisy)), self.bits).log_at(position, bits) if noisy else mpfr(0)
        with Mpfr(rest.precision + 128).active():
            return rest + base

    @cached_property
    def bins(self) -> list[Bins] | None:
        largest = max(self.product.factors, key=len).positions.floats()
        if self.product.exponents()[1] > 1020 or not all(
            np.isfinite(f.positions.floats()).all() for f in self.product.factors
        ):
            return None
        start = float(np.median(largest[:: 1 + len(largest) // 1000]))
        return [Bins(factor, start) for factor in self.product.factors]

    def focused(self, lower: Exact | None, upper: Exact | None, growth: Growth) -> Integrand:
        growth = Growth(max(growth.power, 4), growth.rate, 128 * math.ceil(growth.depth / 128))
        if (key := (lower, upper, growth)) not in self._focused:
            self._focused[key] = self._focus(lower, upper, growth)
        return self._focused[key]

    def _focus(self, lower: Exact | None, upper: Exact | None, growth: Growth) -> Integrand:
        first = -LIMIT if lower is None else float(np.nextafter(float(max(lower, -LIMIT)), -math.inf))
        last = LIMIT if upper is None else float(np.nextafter(float(min(upper, LIMIT)), math.inf))
        if self.bins is None or not (found := coarse_windows(self.bins, first, last, growth)):
            return self
        windows = [
            (
                rational(a) if lower is None else max(rational(a), lower),
                rational(b) if upper is None else min(rational(b), upper),
            )
            for a, b in found
        ]
        focus = Focus(self, [(a, b) for a, b in windows if a < b], (lower, upper))
        while (tighter := focus.tightened(self.bins, growth)) is not None:
            focus = tighter
        return focus if focus.is_plain else Focus(self, focus.windows, focus.ends, rough=False)


class Focus(Integrand):
    """A crowd inside some windows, and 0 outside them."""

    def __init__(
        self, crowd: Crowd, windows: list[Window], ends: tuple[Exact | None, Exact | None], rough: bool = True
    ) -> None:
        self.crowd, self.windows, self.ends = crowd, windows, ends
        self.lower, self.upper, self.is_precise, self.bits = windows[0][0], windows[-1][1], crowd.is_precise, crowd.bits
        self.rims = frozenset(end for window in windows for end in window) - set(ends)
        self.patches = [Patch(crowd.product.factors, *window, crowd.bits, rough) for window in windows]

    def anchors(self, lower: Exact | None, upper: Exact | None) -> list[Anchor]:
        return [
            anchor
            for a, b in self.windows
            for anchor in (
                *(Anchor(end, (b - a) / 2, True) for end in (a, b)),
                Anchor((a + b) / 2, (b - a) / 8),
                *(each for each in self.crowd.anchors(a, b) if a <= each.position <= b),
            )
        ]

    def logs(self, points: Points, reference: Exact | None, sharp: bool = False) -> Logs:
        sums, values = Sums(len(points), sharp), np.full(len(points), -math.inf)
        with DOUBLES.active():
            offsets = np.nan_to_num(points.offsets(DOUBLES))
            for patch in self.patches:
                beyond = [
                    DOUBLES.rationals(np.array(points.anchors, object) - end)[points.index]
                    for end in (patch.lower, patch.upper)
                ]
                side = np.where(offsets == 0, np.sign(points.mantissa) * 1e-320, offsets)
                rows = np.flatnonzero((beyond[0] + side > 0) & (beyond[1] + side < 0))
                patch.add(points, rows, points.take(rows).minus(patch.centre, DOUBLES), mpq(0), sums)
            if reference is None:
                tops = [base + mpq(top) for rows, base in sums.bases if abs(top := sums.changes[rows].max()) < math.inf]
                reference = max(tops, default=mpq(0))
            noise = np.sqrt(sums.variance) + 2.0**-52 * np.nan_to_num(np.abs(sums.changes), posinf=0)
            for rows, base in sums.bases:
                values[rows] = sums.changes[rows] + float(mpfr(base - reference))
        if sharp and (rows := np.flatnonzero(noise > NOISE_TOLERANCE)).size:
            exact = self.crowd.logs(points.take(rows), reference, sharp)
            values[rows], noise[rows] = exact.values, exact.noise
        return Logs(reference, values, noise)

    def values(self, points: Points, reference: Exact, arithmetic: Arithmetic) -> Array:
        return self.crowd.values(points, reference, arithmetic)

    def logs_at(self, positions: Sequence[Exact], bits: int) -> list[Any]:
        return self.crowd.logs_at(positions, bits)

    @property
    def is_plain(self) -> bool:
        return all(patch.is_plain for patch in self.patches)

    def tightened(self, bins: list[Bins], growth: Growth) -> "Focus | None":
        """Much smaller windows, judged by the sum itself on a grid; None if there are none."""
        if self.is_plain:
            return None
        steps = (np.arange(_CELLS + 1) + np.array([1e-9, *np.zeros(_CELLS - 1), -1e-9])) / _CELLS
        lengths = np.array([b - a for a, b in self.windows], float)
        index = np.repeat(np.arange(len(lengths)), len(steps))
        grid = Points([a for a, _ in self.windows], index, (lengths[:, None] * steps).ravel(), np.zeros(len(index)))
        with DOUBLES.active():
            heights = np.nan_to_num(self.logs(grid, None).values, nan=math.inf, posinf=math.inf, neginf=-1e300).reshape(
                len(lengths), -1
            )
            edges = grid.minus(mpq(0), DOUBLES).reshape(heights.shape)
            left, right = edges[:, :-1].ravel(), edges[:, 1:].ravel()
            if not (right - left > 1e-12 * np.abs(left)).all():
                return None
            bends = np.pad(np.abs(np.diff(heights, 2)), ((0, 0), (1, 1)), mode="edge")
            most = np.maximum(heights[:, 1:] + bends[:, 1:], heights[:, :-1] + bends[:, :-1]).ravel()
            most += sum(each.hidden(left, right) for each in bins)
            best, width = int(np.argmax(heights[:, 1:])), float((right - left).min())
            # If the log density falls steeply from the best point, its peak holds less than a cell's worth.
            steep = math.log1p(min(np.abs(np.diff(heights)).ravel()[max(best - 1, 0) : best + 2].max(), 1e100))
            kept = ~(most < -allowance(growth, left, right, best, width) - (growth.power + 1) * steep)
        if (right - left)[kept].sum() > 0.6 * lengths.sum():
            return None
        windows = []
        for (a, b), cells in zip(self.windows, kept.reshape(len(lengths), -1), strict=True):
            runs = joined(np.flatnonzero(cells), np.flatnonzero(cells) + 1) if cells.any() else []
            windows += [(a + (b - a) * i / _CELLS, a + (b - a) * j / _CELLS) for i, j in runs]
        return Focus(self.crowd, windows, self.ends)
