"""A posterior as a formula and data, on the line: θ in a location model and log σ in a scale model.

Nothing here integrates, so Monte Carlo can start from a `Problem` and remain a second opinion.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.budget import time_budget
from credence.densities.base import Density
from credence.densities.specification import Specification
from credence.display import plain
from credence.errors import AccuracyError, CredenceError, ImproperPosterior
from credence.formulas.arithmetic import Array, Exact, Mpfr, context, rational, raw
from credence.formulas.compile import compile_expression, public_number
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.posterior import existence
from credence.posterior.expectation import unbounded_expectation
from credence.posterior.sample import read_number, read_numbers, read_scales, tally
from credence.quadrature.evaluation import ProductIntegrand
from credence.quadrature.integrand import Anchor, Points, clustered
from credence.quadrature.numbers import Numbers
from credence.quadrature.product import COVARIATE, LINE, Factor, Product, Shape

Side = Literal["left", "right"]
_DIRECTIONS = {"left": -1, "right": 1}
_INCREMENT_TOLERANCE = 1e-9


@lru_cache(maxsize=1024)
def shape_of(density: Density) -> Shape:
    density.require_numbers()
    parts = tuple(density.support), tuple(density.landmarks), tuple(density.breakpoints), tuple(density.poles)
    return Shape(density.log_kernel, *parts, proper=density.proper)


_on_line = lru_cache(maxsize=1024)(Specification.on_line)


@dataclass(frozen=True, eq=False)
class Group:
    """Observations that share an error density: position = θ + scale·z, each seen `count` times."""

    errors: Density
    positions: Numbers
    scales: Numbers
    """One for all, or one for each."""
    counts: Array

    @property
    def factor(self) -> Factor:
        return Factor(shape_of(self.errors), self.positions, self.scales, self.counts)


@dataclass(frozen=True, eq=False)
class Problem:
    """The prior, times each group's likelihood, times any further factors."""

    prior: Density | None
    groups: tuple[Group, ...] = ()
    log_scale: bool = False
    """The line is log σ."""
    further: tuple[Factor, ...] = ()
    zeros: tuple[tuple[Density, int], ...] = ()
    """How many observations of a scale model are 0, by their error density. Each contributes f(0)/σ."""
    errors: Density | None = None
    """The error density as the user gave it, if all observations share one."""

    @classmethod
    def of(cls, spec: Specification, data: Any, scales: Any = None) -> "Problem":
        """The posterior of a location or scale model."""
        values = read_numbers(data)
        spec.require_size(len(values))
        units, log_scale = read_scales(scales, len(values)), spec.family == "scale"
        groups, zeros = [], []
        for errors, sign, rows in _partition(spec, values):
            own = units.take(rows) if len(units) > 1 else units
            if log_scale:
                _require_possible(errors, sign, np.arange(len(values))[rows], own)
            if sign:
                positions = replace(values.take(rows), logarithmic=log_scale)
                groups.append(Group(_on_line(spec, errors, sign), *tally(positions, own)))
            else:
                zeros.append((errors, len(values.take(rows))))
        shared = spec.likelihoods[0] if len(set(spec.likelihoods)) == 1 else None
        return cls(_on_line(spec, spec.prior), tuple(groups), log_scale, zeros=tuple(zeros), errors=shared)

    @classmethod
    def on_line(
        cls, prior: Density | None, observations: Iterable[Sequence[Any]], log_scale: bool = False
    ) -> "Problem":
        """From (errors, position, scale, count) for each observation, with everything exact and already on the line."""
        members: dict[Density, list[Sequence[Any]]] = {}
        for errors, *observation in observations:
            members.setdefault(errors, []).append(observation)
        groups = []
        for errors, rows in members.items():
            positions, scales, counts = zip(*rows, strict=True)
            units = Numbers.of(scales[:1] if len(set(scales)) == 1 else scales)
            groups.append(Group(errors, Numbers.of(positions), units, np.array(counts, int)))
        return cls(prior, tuple(groups), log_scale)

    @classmethod
    def from_expression(
        cls,
        log_kernel: sp.Expr,
        support: Any = LINE,
        landmarks: Any = (),
        breakpoints: Any = (),
        log_scale: bool = False,
    ) -> "Problem":
        """From its log density in Z, with (centre, width) of its features and the points where it is not analytic."""
        return cls(None, (), log_scale, (Factor(Shape.of(log_kernel, support, landmarks, breakpoints)),))

    @classmethod
    def general(
        cls,
        prior: Density,
        log_likelihood: sp.Expr,
        x: sp.Symbol,
        data: Any,
        support: Any = LINE,
        landmarks: Any = (),
        breakpoints: Any = (),
    ) -> "Problem":
        """From log f(x | θ) in `x` and Z. The support, landmarks and breakpoints, all in θ, may depend on `x`."""

        def renamed(part: Any) -> Any:
            is_many = isinstance(part, tuple | list)
            return tuple(map(renamed, part)) if is_many else sp.sympify(part, strict=True).xreplace({x: COVARIATE})

        values = read_numbers(data)
        if not len(values):
            return cls(prior, further=(Factor(Shape.of(0, renamed(support))),))
        covariates, _, counts = tally(values, read_scales(None, 0))
        shape = Shape.of(*renamed((log_likelihood, support, landmarks, breakpoints)))
        return cls(
            prior, further=(Factor(shape, Numbers(np.zeros(len(counts))), counts=counts, covariates=covariates),)
        )

    def tilted(self, log_factor: sp.Expr, landmarks: Any = (), breakpoints: Any = ()) -> "Problem":
        """The density times exp(log_factor), an expression in Z on the line."""
        return replace(self, further=(*self.further, Factor(Shape.of(log_factor, LINE, landmarks, breakpoints))))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def product(self) -> Product:
        factors = [Factor(shape_of(self.prior))] if self.prior is not None else []
        if self.zeros:
            factors.append(Factor(Shape(-Z), counts=np.array([sum(count for _, count in self.zeros)])))
        return Product((*factors, *(group.factor for group in self.groups), *self.further))

    @cached_property
    def integrand(self) -> ProductIntegrand:
        """The log density up to a constant, in numbers."""
        return self.product.integrand()

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        """Its ends, as rationals or ±oo."""
        lower, upper = self.integrand.lower, self.integrand.upper
        return -sp.oo if lower is None else exact(lower), sp.oo if upper is None else exact(upper)

    def clusters(self) -> list[Anchor]:
        """In order: one anchor for each cluster of sources, each kink or pole, and each finite end of the support."""
        ends = self.integrand.lower, self.integrand.upper
        return clustered(self.integrand.anchors(*ends), *ends)

    def position(self, value: Any) -> Any:
        """A user's θ or σ as a rational on the line; ±inf stays, and σ ≤ 0 is -inf."""
        if isinstance(value, float) and math.isinf(value):
            return value
        number = Numbers.of([read_number(value)])
        if self.log_scale and number.signs()[0] <= 0:
            return -math.inf
        return replace(number, logarithmic=self.log_scale).rationals(self.integrand.bits)[0]

    def log_density_at(self, anchor: Any, offset: Any = 0) -> Any:
        """The log density, up to the problem's constant, as an mpf with an absolute error below 10⁻¹⁵.

        `offset` may be an mpf of any size. At a pole, the value is that of a point nearby; see `log_increment`.
        """
        anchor = rational(anchor, self.integrand.bits)
        if not offset:
            return public_number(self._level(anchor), 0)
        sign, mantissa, exponent, _ = raw(offset, 64)
        point = Points(
            [anchor], np.zeros(1, int), np.array([mpq(-mantissa if sign else mantissa)]), np.array([exponent], object)
        )
        if not self._inside(anchor, np.array([context(64).make_mpf(raw(offset, 64))]), context(64).convert)[0]:
            return public_number(-math.inf, 0)
        logs = self.integrand.logs_within(point, None, 1e-16, 0, stray=True)
        with Mpfr(logs.reference.numerator.bit_length() + 128).active():
            return public_number(Mpfr(64).number(logs.best()[0]) + logs.reference, 0)

    def _level(self, anchor: Exact) -> Any:
        levels = self.__dict__.setdefault("_levels", {})
        if anchor not in levels:
            level = self.integrand.log_at(anchor, 52)
            if not abs(level) < math.inf and self._inside(anchor, np.zeros(1), float, closed=True)[0]:
                clusters = self.clusters()
                step = min(a.width + abs(a.position - anchor) for a in clusters)
                step = min([step, *(abs(a.position - anchor) for a in clusters if a.position != anchor)]) * mpq(7, 17)
                level = self.integrand.log_at(anchor + (-step if anchor == self.integrand.upper else step), 52)
            levels[anchor] = level
        return levels[anchor]

    def _inside(self, anchor: Exact, offsets: Array, number: Any, closed: bool = False) -> Array:
        inside = np.ones(len(offsets), bool)
        for end, sign in ((self.integrand.lower, 1), (self.integrand.upper, -1)):
            if end is not None:
                room = sign * (offsets - number(context(64).make_mpf(raw(end - anchor, 64))))
                inside &= (room >= 0) if closed else (room > 0)
        return inside

    def log_increment(self, anchor: Any, offsets: Array) -> Array:
        """log π(anchor + offsets) − `log_density_at(anchor)`, to 10⁻⁹ or a relative 10⁻¹²; -inf outside the support."""
        anchor, offsets = rational(anchor, self.integrand.bits), np.asarray(offsets, float)
        level, flat = self._level(anchor), offsets.ravel()
        if not abs(level) < math.inf:
            raise AccuracyError("the density vanishes at this anchor; measure increments from a point of its support")
        values = np.full(flat.shape, -math.inf)
        inside = self._inside(anchor, flat, float) & np.isfinite(flat)
        values[inside & (flat == 0)] = 0
        if (rows := np.flatnonzero(inside & (flat != 0))).size:
            points = Points.around(anchor, flat[rows])
            values[rows] = self.integrand.logs_within(
                points, mpq(level), _INCREMENT_TOLERANCE, 1e-12, stray=True
            ).values
        for row in np.flatnonzero(np.isnan(values)):
            with Mpfr(level.precision + 64).active():
                values[row] = self.integrand.log_at(anchor + mpq(flat[row]), 52) - level
        return values.reshape(offsets.shape)

    def _is_bounded(self, side: Side) -> bool:
        return (self.integrand.lower if side == "left" else self.integrand.upper) is not None

    def tail(self, side: Side) -> sp.Expr | None:
        """The log density at θ = ±t, in the positive symbol `existence.FAR`; None if the support ends on that side."""
        if self._is_bounded(side):
            return None
        return sp.Add(*(term for f in self.product.factors for term in f.terms(_DIRECTIONS[side] * existence.FAR)))

    def has_moment(self, p: Any, exponential: bool = False, side: Side | None = None) -> bool:
        """Whether |θ|^p, or exp(p·θ), is integrable in the tails (or in one)."""
        order = p if isinstance(p, int) else exact(p)
        with time_budget():
            return all(
                self._is_bounded(each)
                or existence.tail_is_integrable(
                    self.product.factors, _DIRECTIONS[each], *((0, order) if exponential else (order, 0))
                )
                for each in ((side,) if side else ("left", "right"))
            )

    def has_expectation(self, w: sp.Expr) -> bool:
        """Whether E|w| is finite, for an expression in Z on the line."""
        return math.isfinite(unbounded_expectation(self, w, exponential=False))

    @cached_property
    def defect(self) -> str | None:
        """Why the integral is infinite, or None if it is finite."""
        name = "σ" if self.log_scale else "θ"
        for side, end in (("left", "0" if self.log_scale else "−∞"), ("right", "∞")):
            if not self.has_moment(0, side=side):  # type: ignore[arg-type]
                return f"it has infinite mass as {name} → {end}; add data or use a proper prior"
        with time_budget():
            poles = existence.divergent_sides(self.integrand.terms, self.integrand.lower, self.integrand.upper)
            pole, _ = next(poles, (None, 0))
        if pole is None:
            return None
        where = context(64).make_mpf(raw(pole, 64))
        where = plain(context(64).exp(where) if self.log_scale else where)
        return f"it has infinite mass at the pole at {name} = {where}; break ties in the data or use a bounded density"

    def require_proper(self) -> None:
        """Raise `ImproperPosterior` unless the integral is finite."""
        if self.defect:
            raise ImproperPosterior(f"the posterior is improper: {self.defect}")

    def log_constant(self, digits: int) -> Any:
        """What turns the log density here into log(prior × likelihood). An improper prior is taken as it is written."""
        ctx = context(4 * digits + 96)
        total = ctx.zero
        densities = [(self.prior, 1)] if self.prior is not None and self.prior.proper else []
        for f, count in [*densities, *self.zeros, *((g.errors, int(g.counts.sum())) for g in self.groups)]:
            total -= count * ctx.convert(f.log_constant(digits + len(str(count))))
        for errors, count in self.zeros:
            total += count * ctx.convert(compile_expression(errors.log_kernel, [Z], digits + 9)(0))
        for group in self.groups:
            weights = group.counts if len(group.scales) > 1 else group.counts.sum(keepdims=True)
            total -= group.scales.sum_of_logs(weights, digits)
            if group.positions.logarithmic:
                total -= group.positions.sum_of_logs(group.counts, digits)
        return total


def _partition(spec: Specification, values: Numbers) -> list[tuple[Density, int, Any]]:
    """The rows that share an error density and, in a scale model, a sign."""
    signs = values.signs() if spec.family == "scale" else None
    if len(spec.likelihoods) > 1:
        members: dict[tuple[Density, int], list[int]] = {}
        for row, errors in enumerate(spec.likelihoods):
            members.setdefault((errors, 1 if signs is None else int(signs[row])), []).append(row)
        return [(*key, np.array(rows)) for key, rows in members.items()]
    if signs is None:
        return [(spec.likelihoods[0], 1, slice(None))] if len(values) else []
    return [(spec.likelihoods[0], sign, rows) for sign in (1, -1, 0) if (rows := np.flatnonzero(signs == sign)).size]


def _require_possible(errors: Density, sign: int, rows: Array, scales: Numbers) -> None:
    """Refuse an observation of a scale model that no σ can produce, or that leaves the likelihood undefined."""
    lower, upper = errors.support
    which = f"value {rows[0] + 1} of the data (index {rows[0]})"
    if sign and not (upper > 0 if sign > 0 else lower < 0):
        kind = "positive" if sign > 0 else "negative"
        raise CredenceError(f"{which} is {kind}, which {errors.name} never is; use a likelihood on the whole line")
    if sign:
        return
    at_zero = compile_expression(errors.log_kernel, [Z])(0.0) if lower <= 0 <= upper else -math.inf
    if not math.isfinite(at_zero):
        size = "infinite" if at_zero > 0 else "0"
        raise CredenceError(
            f"{which} is 0, where the density {errors.name} is {size}; give its unrounded value or remove it"
        )
    if (scales.rationals(64) != 1).any():
        raise CredenceError(f"{which} is 0, which has no logarithm to scale; give it the scale 1 or remove it")
