"""An integrand that is a product of factors, each a formula evaluated once for each of many sources."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.budget import guarded
from credence.formulas.arithmetic import Array, Exact, bits_for, rational
from credence.formulas.build import exponential, substitute
from credence.formulas.compile import compiled
from credence.formulas.symbols import Z
from credence.quadrature.integrand import Anchor
from credence.quadrature.numbers import Numbers

if TYPE_CHECKING:
    from credence.quadrature.evaluation import ProductIntegrand

COVARIATE = sp.Symbol("x", real=True)
"""The observation, in a factor that is not a function of x − θ alone."""
LINE = (-sp.oo, sp.oo)


@dataclass(frozen=True)
class Shape:
    """A log function of Z, and where its features are. All of it may also depend on COVARIATE."""

    log_kernel: sp.Expr
    support: tuple[sp.Expr, sp.Expr] = LINE
    landmarks: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    breakpoints: tuple[sp.Expr, ...] = ()
    poles: tuple[sp.Expr, ...] = ()
    proper: bool = False
    """Known to have a finite integral by itself."""

    @classmethod
    def of(cls, log_kernel: Any, support: Any = LINE, landmarks: Any = (), breakpoints: Any = ()) -> "Shape":
        """A shape about whose poles nothing is known, so that any breakpoint or end may be one."""

        def exact(numbers: Any) -> Any:
            return tuple(sp.sympify(number, strict=True) for number in numbers)

        ends = [end for end in exact(support) if not end.is_infinite]
        features = tuple(map(exact, landmarks)), exact(breakpoints), (*exact(breakpoints), *ends)
        return cls(exact([log_kernel])[0], exact(support), *features)


@dataclass(frozen=True, eq=False)
class Factor:
    """Σ countᵢ · g((positionᵢ − θ) / scaleᵢ), where g is the shape. By default it is g(θ)."""

    shape: Shape
    positions: Numbers = field(default_factory=lambda: Numbers(np.zeros(1)))
    scales: Numbers = field(default_factory=lambda: Numbers(-np.ones(1)))
    """One for all sources, or one for each."""
    counts: Array = field(default_factory=lambda: np.ones(1, int))
    covariates: Numbers | None = None

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def is_mirrored(self) -> bool:
        """Whether the scales are negative, so that the argument grows with θ."""
        return bool(self.scales.values[0] < 0)

    def take(self, rows: Any) -> "Factor":
        scales = self.scales.take(rows) if len(self.scales) > 1 else self.scales
        covariates = self.covariates and self.covariates.take(rows)
        return Factor(self.shape, self.positions.take(rows), scales, self.counts[rows], covariates)

    def terms(self, theta: sp.Expr) -> list[sp.Expr]:
        """Each source's term as an expression."""
        scales = self.scales.expressions() * (len(self) // len(self.scales))
        covariates = self.covariates.expressions() if self.covariates else [COVARIATE] * len(self)
        sources = zip(self.positions.expressions(), scales, self.counts, covariates, strict=True)
        return [
            int(count) * substitute(self.shape.log_kernel, {Z: (position - theta) / scale, COVARIATE: x})
            for position, scale, count, x in sources
        ]


class Sources:
    """A factor's numbers as rationals, irrational ones rounded to `bits`."""

    def __init__(self, factor: Factor, bits: int) -> None:
        self.factor, self.bits = factor, bits
        self.covariates = factor.covariates.rationals(bits) if factor.covariates else None

    @cached_property
    def positions(self) -> Array:
        return self.factor.positions.rationals(self.bits)

    @cached_property
    def scales(self) -> Array:
        return self.factor.scales.rationals(self.bits)

    def numbers(self, expr: sp.Expr) -> Array:
        """A constant of the shape, for each source."""
        if not expr.has(COVARIATE):
            return np.array([rational(expr, self.bits)], object)
        if (linear := _linear(expr)) is not None:
            return rational(linear[0], self.bits) * self.covariates + rational(linear[1], self.bits)
        values = compiled(expr, (COVARIATE,)).precise([self.covariates], self.bits, len(self.factor))
        return np.array([mpq(value) if value.is_finite() else mpq(0) for value in values], object)

    def where(self, z: sp.Expr) -> Array:
        """The θ at which each source's argument is `z`."""
        return self.positions if z == 0 else self.positions - self.scales * self.numbers(z)

    def widths(self, width: sp.Expr) -> Array:
        sizes = abs(self.scales * self.numbers(width))
        return sizes if len(sizes) > 1 else sizes.repeat(len(self.factor))

    def support(self) -> tuple[Exact | None, Exact | None]:
        ends = self.factor.shape.support
        lower, upper = ends if self.factor.is_mirrored else ends[::-1]
        return self._tightest(lower, np.max), self._tightest(upper, np.min)

    def _tightest(self, end: sp.Expr, choose: Any) -> Exact | None:
        if end.is_infinite:
            return None
        factor = self.factor
        if len(factor) > 2 and len(factor.scales) == 1 and factor.covariates is None and factor.positions.are_doubles:
            sizes = np.abs(factor.positions.values) if factor.positions.logarithmic else factor.positions.values
            return choose(Sources(factor.take([sizes.argmin(), sizes.argmax()]), self.bits).where(end))
        return choose(self.where(end))

    def anchors(self) -> list[Anchor]:
        shape, anchors = self.factor.shape, []
        widths = [self.widths(width) for _, width in shape.landmarks]
        for (centre, _), width in zip(shape.landmarks, widths, strict=True):
            anchors += list(map(Anchor, self.where(centre), width))
        if points := {*shape.breakpoints, *shape.poles}:
            narrowest = np.minimum.reduce(widths) if widths else self.widths(sp.S.One)
            anchors += [
                Anchor(*pair, True) for point in points for pair in zip(self.where(point), narrowest, strict=True)
            ]
        return [anchor for anchor in anchors if anchor.width]


def centre_of_symmetry(sources: Sequence[Sources]) -> Exact | None:
    """The point about which the sources mirror each other, if they do."""
    counts: Counter[tuple[sp.Expr, Exact, Exact]] = Counter()
    for each in sources:
        shape = each.factor.shape
        if shape.support == LINE and not shape.log_kernel.free_symbols:
            continue
        if (even := _as_even(shape)) is None:
            return None
        scales = np.resize(abs(each.scales), len(each.factor))
        for position, scale, count in zip(each.where(even[0]), scales, each.factor.counts.tolist(), strict=True):
            counts[even[1], position, scale] += count
    if not counts:
        return None
    twice = min(key[1] for key in counts) + max(key[1] for key in counts)
    mirrored = Counter({(form, twice - position, scale): count for (form, position, scale), count in counts.items()})
    return twice / 2 if mirrored == counts else None


@lru_cache(maxsize=256)
def _as_even(shape: Shape) -> tuple[sp.Expr, sp.Expr] | None:
    """The centre of a symmetric shape, and its kernel and support about that centre."""
    if shape.log_kernel.has(COVARIATE) or any(end.free_symbols for end in shape.support):
        return None
    for centre in (sp.S.Zero, *(centre for centre, _ in shape.landmarks)):
        right, left = (substitute(shape.log_kernel, {Z: centre + sign * Z}) for sign in (1, -1))
        if shape.support[1] - centre == centre - shape.support[0] and _are_equal(right, left):
            return centre, sp.Tuple(right, shape.support[1] - centre)
    return None


def _are_equal(first: sp.Expr, second: sp.Expr) -> bool:
    """Whether they are seen to be, perhaps as logarithms of one rational function of exp(Z), like the logistic's."""
    if first == second or not first.has(sp.exp) or any(abs(n) > 20 for n in first.atoms(sp.Rational)):
        return bool(first == second)
    return bool(guarded(sp.cancel, exponential(sp.expand_mul(first - second))) == 1)


@lru_cache(maxsize=256)
def _linear(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    slope = expr.diff(COVARIATE)
    return None if slope.free_symbols else (slope, expr.xreplace({COVARIATE: sp.S.Zero}))


@dataclass(frozen=True, eq=False)
class Product:
    """exp of the sum of its factors."""

    factors: tuple[Factor, ...]

    @classmethod
    def from_expression(
        cls, log_kernel: sp.Expr, support: Any = LINE, landmarks: Sequence[Any] = (), breakpoints: Sequence[Any] = ()
    ) -> "Product":
        return cls((Factor(Shape.of(log_kernel, support, landmarks, breakpoints)),))

    def times(self, shape: Shape) -> "Product":
        return replace(self, factors=(*self.factors, Factor(shape)))

    def integrand(self, digits: int | None = None) -> "ProductIntegrand":
        """The product in numbers, good for results of this many digits."""
        from credence.quadrature.crowd import integrand_of

        # Rounding a position must not show, even in a peak far narrower than its distance from 0.
        least, most = self.exponents()
        return integrand_of(self, 192 + 2 * bits_for(digits or 0) + 2 * (most - least), in_doubles=digits is None)

    def exponents(self) -> tuple[int, int]:
        """The binary orders of magnitude of its smallest and largest numbers."""
        exponents = [0]
        for factor in self.factors:
            exponents += _shape_exponents(factor.shape)
            for numbers in (factor.positions, factor.scales):
                exponents += [12] if numbers.logarithmic else numbers.exponents()
        return min(exponents), max(exponents)


@lru_cache(maxsize=1024)
def _shape_exponents(shape: Shape) -> list[int]:
    constants = [*shape.support, *shape.breakpoints, *(number for landmark in shape.landmarks for number in landmark)]
    return Numbers.of(c for c in constants if not c.free_symbols and not c.is_infinite).exponents()
