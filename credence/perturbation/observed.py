"""The observations of a one-parameter model, in blocks that share a law, with their terms as functions of θ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from credence.densities import Density
from credence.densities.constants import POSITIVE, REAL, Support, known_order
from credence.densities.specification import Specification
from credence.errors import AccuracyError, CredenceError
from credence.formulas import build
from credence.formulas.arithmetic import DOUBLES, rational
from credence.formulas.compile import compile_expression
from credence.formulas.symbols import Z
from credence.perturbation.charts import Coordinate
from credence.perturbation.conditional import Conditional
from credence.perturbation.laws import DATUM, THETA, UNIT, Law, Score, Weight, evaluate
from credence.perturbation.likelihood import Likelihood, is_positive, kinks_in_theta, problem_of
from credence.perturbation.paths import POWER, score_towards
from credence.posterior import Problem
from credence.posterior.sample import read_scales
from credence.quadrature.batch_panels import Array
from credence.quadrature.numbers import Numbers

Columns = dict[sp.Symbol, Array]

_BITS = 256
_RESIDUE = sp.Dummy("residue", real=True)


@lru_cache(maxsize=1024)
def exact_in_data(expr: sp.Expr) -> sp.Expr:
    """`expr` with each observation as the sum of a double and what that leaves out."""
    return build.substitute(expr, {DATUM: DATUM + _RESIDUE})


class Distinct(NamedTuple):
    """The first row of each different observation, its count, and which of them each row is."""

    rows: Array
    counts: Array
    which: Array


@dataclass(frozen=True, eq=False)
class Block:
    """Observations whose log likelihood and score are the same expressions in DATUM, UNIT and THETA."""

    conditional: Conditional
    kernel: sp.Expr
    score: sp.Expr
    kinks: tuple[sp.Expr, ...]
    """The θ at which either may not be analytic."""
    rows: Array
    data: Numbers
    """As given, or as log|x| in a scale model."""
    units: Array

    @cached_property
    def distinct(self) -> Distinct:
        first: dict[Any, int] = {}
        index = [first.setdefault(pair, i) for i, pair in enumerate(zip(self.data.values, self.units, strict=True))]
        rows, which, counts = np.unique(index, return_inverse=True, return_counts=True)
        return Distinct(rows, counts, which)

    @property
    def extremes(self) -> Array:
        """The rows of the least and the greatest observation."""
        values = self.data.floats()
        return np.unique([values.argmin(), values.argmax()])

    def columns(self, origin: sp.Expr, data: Numbers | None = None) -> Columns:
        """The different observations, or these in their place, less `origin`."""
        rows = self.distinct.rows
        exact = (self.data.take(rows) if data is None else data).rationals(_BITS) - rational(origin)
        with DOUBLES.active():
            rounded = DOUBLES.rationals(exact)
            if not np.isfinite(rounded).all():
                raise AccuracyError("sensitivities are computed in doubles, which end near 1e308; rescale the data")
            residue = DOUBLES.rationals(exact - Numbers(rounded).rationals(_BITS))
        return {DATUM: rounded, _RESIDUE: residue, UNIT: self.units[rows]}

    def kinks_at(self, columns: Columns, origin: sp.Expr) -> Array:
        """The kinks of these observations, less `origin`."""
        return np.concatenate([np.empty(0), *(evaluate(exact_in_data(kink - origin), columns) for kink in self.kinks)])


def paired(spec: Specification, others: Sequence[Density] | str | None, n: int) -> list[tuple[Density, Any]]:
    """The error density and its contaminant: one pair for all observations, or one for each."""
    own = [others] if others is None or isinstance(others, str) else others
    if len(own) not in (1, n):
        raise CredenceError(f"there are {len(own)} contaminants for {n} observations; give one, or one for each")
    spec.require_size(n)
    return [(spec.likelihood(i), own[i % len(own)]) for i in range(max(len(own), len(spec.likelihoods)))]


def error_score(errors: Density, other: Any) -> Score:
    """The score of a standardised error towards a density, POWER or None."""
    if other is None:
        return Score()
    return score_towards(Law.of(errors), None if other == POWER else Law.of(other), "likelihood")


def _range(support: Support) -> Support:
    return POSITIVE if known_order(support[0], sp.S.Zero) in (0, 1) else REAL


def _require_recordable(weight: Weight | None, data: Numbers) -> None:
    if weight and not (possible := weight.records(data.floats())).all():
        at = int(possible.argmin())
        raise CredenceError(
            f"value {at + 1} of the data (index {at}) has weight 0 or none under {weight.shape.name}, so it could not "
            "have been recorded; correct the weight or the value"
        )


@dataclass(frozen=True, eq=False)
class Placed:
    """A location or scale model with its data. `others` has the contaminant of each likelihood, or is POWER."""

    spec: Specification
    data: Numbers
    scales: Any
    others: Sequence[Density] | str | None
    weight: Weight | None
    is_placed = True

    @staticmethod
    def observable(spec: Specification) -> Support:
        """The range of the observations over all θ."""
        positive = all(_range(f.support) == POSITIVE for f in (spec.prior, *spec.likelihoods))
        return POSITIVE if positive else REAL

    @property
    def prior(self) -> Density:
        return self.spec.prior

    @property
    def name(self) -> str:
        return "σ" if self.spec.family == "scale" else "θ"

    @cached_property
    def problem(self) -> Problem:
        _require_recordable(self.weight, self.data)
        return Problem.of(self.spec, self.data, self.scales)

    def blocks(self) -> Iterator[Block]:
        n, logarithmic = len(self.data), self.problem.log_scale
        units = np.broadcast_to(read_scales(self.scales, n).floats(), n)
        if self.weight and logarithmic and (units != 1).any():
            raise CredenceError("a weight cannot be combined with scales in a scale model; leave out one of them")
        signs = self.data.signs() if logarithmic else np.zeros(n, int)
        members: dict[tuple[int, int, float], list[int]] = {}
        labels: dict[tuple[Density, Any], int] = {}
        own = [labels.setdefault(pair, len(labels)) for pair in paired(self.spec, self.others, n)]
        for row in range(n):
            key = own[row if len(own) > 1 else 0], int(signs[row]), float(units[row]) if self.weight else 1.0
            members.setdefault(key, []).append(row)
        for (label, sign, unit), rows in members.items():
            data = replace(self.data.take(rows), logarithmic=bool(sign))
            yield Block(*self._terms(*list(labels)[label], sign, sp.Rational(unit)), np.array(rows), data, units[rows])

    def _terms(
        self, errors: Density, other: Any, sign: int, unit: sp.Expr
    ) -> tuple[Conditional, sp.Expr, sp.Expr, Any]:
        score, logarithmic = error_score(errors, other), self.problem.log_scale
        place = (sp.S.Zero, sp.exp(THETA)) if logarithmic else (THETA, unit)
        conditional = Conditional(Law.of(errors, *place), score.placed(*place), self.weight)
        if logarithmic and not sign:
            if not np.isfinite(compile_expression(score.expr, [Z])(0.0)):
                raise CredenceError("the data hold a 0, where the contaminant is 0 or infinite; choose another")
            return conditional, -THETA, sp.S.Zero, ()
        line, residual = Coordinate(sp.S.Zero, sp.S.One, sign), {Z: (DATUM - THETA) / UNIT}
        kernel, observed = (build.substitute(line.pulled(e), residual) for e in (errors.log_kernel, score.expr))
        points = map(line.of, (*errors.breakpoints, *score.breakpoints, *errors.support))
        kinks = tuple(DATUM - UNIT * point for point in points if not point.is_infinite)
        return conditional, kernel - abs(sign) * THETA / UNIT, observed, kinks


@dataclass(frozen=True, eq=False)
class General:
    """Any one-parameter model with its data. A positive parameter is taken on the log scale."""

    prior: Density
    likelihood: Likelihood
    data: Numbers
    other: Likelihood | str | None
    weight: Weight | None
    is_placed = False
    name = "θ"

    @staticmethod
    def observable(likelihood: Likelihood) -> Support:
        """The range of the observations over all θ."""
        low, high = likelihood.law.support
        return _range((low, high))[0] if low.has(THETA) else low, sp.oo if high.has(THETA) else high

    def _on_line(self, likelihood: Likelihood) -> Law:
        return likelihood.law.at(sp.exp(THETA)) if is_positive(self.prior.support) else likelihood.law

    @cached_property
    def problem(self) -> Problem:
        _require_recordable(self.weight, self.data)
        logarithmic = is_positive(self.prior.support)
        prior = self.prior.on_log_scale() if logarithmic else self.prior
        return replace(problem_of(prior, self._on_line(self.likelihood), self.data), log_scale=logarithmic)

    def blocks(self) -> Iterator[Block]:
        law, score = self._on_line(self.likelihood), Score()
        if self.other is not None:
            score = score_towards(law, None if isinstance(self.other, str) else self._on_line(self.other), "likelihood")
        kernel, observed = (build.substitute(expr, {Z: DATUM}) for expr in (law.log_density, score.expr))
        kinks = kinks_in_theta((*law.breakpoints, *score.breakpoints, *law.support), law.log_density + score.expr)
        n = len(self.data)
        yield Block(Conditional(law, score, self.weight), kernel, observed, kinks, np.arange(n), self.data, np.ones(n))
