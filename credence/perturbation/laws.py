"""The law of an observation given θ, a selection weight, and the score that leads from one law to another."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from credence.densities import Density, density
from credence.densities.constants import Support
from credence.densities.text import family_terms, formula_of
from credence.errors import CredenceError
from credence.formulas import build
from credence.formulas.compile import compile_expression
from credence.formulas.logarithm import log_of, open_logarithms
from credence.formulas.stable import stable
from credence.formulas.symbols import Z
from credence.formulas.syntax import read
from credence.quadrature.batch_panels import Array

THETA = sp.Symbol("theta", real=True)
"""The parameter on the line: a positive one is exp(THETA)."""
DATUM, UNIT = sp.Symbol("x", real=True), sp.Symbol("unit", positive=True)
"""An observation, and its own scale."""
ANCHOR, OFFSET, REFERENCE, _STEP, _SLACK = (sp.Dummy(name, real=True) for name in ("a", "t", "r", "d", "slack"))

_HIGHEST_DEGREE = 2
_USUAL_SLACK = 2.0**11
_FLOOR = -(sp.Integer(10) ** 250)


def evaluate(expr: sp.Expr, values: dict[sp.Symbol, Any], slack: Any = 1.0) -> Array:
    """`expr` on arrays. Rounding that may exceed 2·10⁻¹⁰·`slack` is redone with more bits; it is seldom near that."""
    shape = np.broadcast_shapes(*map(np.shape, values.values()))
    if not expr.free_symbols:
        return np.full(shape, float(expr))
    if _STEP in expr.free_symbols:
        values = values | {_STEP: (values[ANCHOR] - values[REFERENCE]) + values[OFFSET]}
    factor = 1 / (_USUAL_SLACK * slack)
    scaled = compile_expression(_scaled(expr), (*values, _SLACK))(*values.values(), factor)
    with np.errstate(over="ignore"):
        result = scaled / factor
    return np.broadcast_to(np.where(result < -1e200, -np.inf, result), shape)


@lru_cache(maxsize=1024)
def _scaled(expr: sp.Expr) -> sp.Expr:
    """A gap in a density becomes a deep finite floor, since a rounding error cannot be estimated at −∞."""
    return sp.Mul(_SLACK, build.substitute(expr, {-sp.oo: _FLOOR}), evaluate=False)


@lru_cache(maxsize=1024)
def increment(expr: sp.Expr, variable: sp.Symbol, origin: sp.Expr = sp.S.Zero) -> sp.Expr:
    """The change in `expr` as `variable` − `origin` goes from REFERENCE to ANCHOR + OFFSET."""
    terms = set(sp.Add.make_args(expr)) & set(sp.Add.make_args(stable(expr)))  # a special function may cancel one
    polynomial = sp.Add(*(term for term in terms if _is_low_polynomial(term, variable)))
    rest, taylor = expr - polynomial, sp.S.Zero
    for order in range(1, _HIGHEST_DEGREE + 1):  # in this form nothing cancels, however far out the reference is
        polynomial = polynomial.diff(variable) / order
        taylor += build.substitute(polynomial, {variable: origin + REFERENCE}) * _STEP**order
    there, here = (build.substitute(rest, {variable: origin + point}) for point in (ANCHOR + OFFSET, REFERENCE))
    return taylor + there - here


def _is_low_polynomial(term: sp.Expr, variable: sp.Symbol) -> bool:
    factors = (factor.as_base_exp() for factor in sp.Mul.make_args(term) if factor.has(variable))
    degrees = [
        power if base.is_polynomial(variable) and base.diff(variable, 2) == 0 else sp.oo for base, power in factors
    ]
    return all(degree.is_Integer and degree > 0 for degree in degrees) and sum(degrees) <= _HIGHEST_DEGREE


def with_theta(part: Any, theta: sp.Expr) -> Any:
    """An expression, or nested tuples of them, with `theta` in place of THETA."""
    if isinstance(part, tuple):
        return tuple(with_theta(each, theta) for each in part)
    return open_logarithms(build.substitute(part, {THETA: theta}))


def split_off(expr: sp.Expr, variable: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """The terms of a sum that hold `variable`, and the others."""
    terms = sp.Add.make_args(expr)
    return sp.Add(*(t for t in terms if t.has(variable))), sp.Add(*(t for t in terms if not t.has(variable)))


@dataclass(frozen=True)
class Law:
    """The density or mass function of an observation Z. Every part may hold THETA.

    (Z − `origin`)/`spread` is a standard form of the observation, free of θ if θ is a location or a scale.
    """

    name: str
    log_density: sp.Expr
    support: Support
    landmarks: tuple[tuple[sp.Expr, sp.Expr], ...]
    breakpoints: tuple[sp.Expr, ...] = ()
    origin: sp.Expr = sp.S.Zero
    spread: sp.Expr = sp.S.One
    discrete: bool = False

    @classmethod
    def of(cls, errors: Density, origin: sp.Expr = sp.S.Zero, spread: sp.Expr = sp.S.One) -> "Law":
        """The law of origin + spread·z, up to a constant factor."""
        errors.require_numbers()

        def placed(z: sp.Expr) -> sp.Expr:
            return z if z.is_infinite else origin + spread * z

        kernel = build.substitute(errors.log_kernel, {Z: (Z - origin) / spread}) - log_of(spread)
        marks = tuple((placed(centre), spread * width) for centre, width in errors.landmarks)
        support = placed(errors.support[0]), placed(errors.support[1])
        return cls(errors.name, kernel, support, marks, tuple(map(placed, errors.breakpoints)), origin, spread)

    def at(self, theta: sp.Expr) -> "Law":
        """The law with an expression in place of THETA."""
        names = "log_density", "support", "landmarks", "breakpoints", "origin", "spread"
        return replace(self, **{name: with_theta(getattr(self, name), theta) for name in names})


@dataclass(frozen=True)
class Weight:
    """A selection weight. `shape` has its kinks and where it is positive; `log_value` is right at those points too."""

    shape: Density
    log_value: sp.Expr

    @classmethod
    def read(cls, spec: Any, domain: Support) -> "Weight":
        """A formula in x, or any density, on the range of the observations."""
        shape = density(spec, domain, improper=True)
        if shape.parameters:
            raise CredenceError(f"the weight {shape.name} must be a formula in x alone; give its other names values")
        if isinstance(spec, str) and not family_terms(tree := read(spec)):
            return cls(shape, log_of(formula_of(tree)[0]))
        inside = sp.And(shape.support[0] <= Z, shape.support[1] >= Z)
        return cls(shape, build.piecewise([(shape.log_kernel, inside), (-sp.oo, sp.true)]))

    @property
    def landmarks(self) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
        return self.shape.landmarks if self.shape.proper else ()

    def records(self, x: Array) -> Array:
        """Whether each value has a positive, finite weight."""
        inside = (x >= float(self.shape.support[0])) & (x <= float(self.shape.support[1]))
        return np.asarray(inside & np.isfinite(evaluate(self.log_value, {Z: x})))

    def log_kernel(self, discrete: bool) -> sp.Expr:
        return self.log_value if discrete else self.shape.log_kernel


@dataclass(frozen=True)
class Score:
    """The direction of a geometric path: a function of Z and THETA, and where it changes."""

    expr: sp.Expr = sp.S.Zero
    landmarks: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    breakpoints: tuple[sp.Expr, ...] = ()

    @classmethod
    def between(cls, base: Law, other: Law, what: str) -> "Score":
        """log(other/base), without the terms in θ alone, which renormalising removes."""
        if base.discrete != other.discrete or base.support != other.support or _gaps(base) != _gaps(other):
            raise CredenceError(
                f"the {what} {base.name} and its contaminant {other.name} have different supports "
                f"({_shown(base)}, against {_shown(other)}); a geometric path needs the same one, so truncate or "
                "change the contaminant"
            )
        expr, _ = split_off(other.log_density - base.log_density, Z)
        return cls(expr, other.landmarks, other.breakpoints)

    @classmethod
    def power(cls, base: Law) -> "Score":
        """Towards the square of the density, so that the path is its power 1 + ε."""
        return cls(split_off(base.log_density, Z)[0])

    def placed(self, origin: sp.Expr, spread: sp.Expr) -> "Score":
        """The same direction for the observation origin + spread·z."""
        marks = tuple((origin + spread * centre, spread * width) for centre, width in self.landmarks)
        kinks = tuple(origin + spread * point for point in self.breakpoints)
        return Score(build.substitute(self.expr, {Z: (Z - origin) / spread}), marks, kinks)


def _gaps(law: Law) -> set[sp.Basic]:
    """The conditions under which the density is 0 inside its support."""
    pieces = (pair.args for node in law.log_density.atoms(sp.Piecewise) for pair in node.args)
    return {condition for value, condition in pieces if value is -sp.oo}


def _shown(law: Law) -> str:
    low, high = law.support
    return f"{'the integers from ' * law.discrete}{low} to {high}{' with gaps' * bool(_gaps(law))}"
