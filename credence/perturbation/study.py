"""The posterior of a one-parameter model, weighted or not, and the scores of its perturbations.

With ℓ the score of a likelihood and m(θ) its mean for a new observation, the posterior's score is Σ[ℓ(xᵢ, θ) − m(θ)].
That of a weight is −n·m(θ), since the weight of the data themselves does not depend on θ.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.errors import CredenceError, Undecided
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.perturbation.charts import Coordinate
from credence.perturbation.conditional import Conditional
from credence.perturbation.growth import has_finite_moment, probes
from credence.perturbation.laws import ANCHOR, DATUM, OFFSET, REFERENCE, THETA, UNIT, evaluate, increment
from credence.perturbation.moments import Functions, Moments
from credence.perturbation.observed import Block, General, Placed
from credence.perturbation.paths import Path, Undefined, inside, log_normaliser
from credence.perturbation.window import Axis
from credence.posterior import Posterior, Problem
from credence.quadrature.batch_panels import Array
from credence.quadrature.distribution import Distribution
from credence.quadrature.integrand import Anchor, FunctionIntegrand

_ORIGIN = sp.Dummy("origin", real=True)
_CHUNK = 1 << 17
_SHOWN_IN_TAILS = 4
_DEPTH, _MOMENT_MARGIN = 150.0, 30.0


@dataclass(frozen=True, eq=False)
class OneParameter:
    """Positions are measured on the line from `origin`, so that data far from 0 keep their digits."""

    model: Placed | General
    prior_path: Path | None
    perturbs_likelihood: bool
    weight_path: Path | None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def parameters(self) -> Sequence[str]:
        return [self.model.name]

    @property
    def prior(self) -> Any:
        """The prior on the line."""
        return self.model.problem.prior

    @cached_property
    def blocks(self) -> list[Block]:
        return list(self.model.blocks())

    @cached_property
    def counts(self) -> Mapping[Conditional, int]:
        """How many observations follow each law."""
        counts: Counter[Conditional] = Counter()
        for block in self.blocks:
            counts[block.conditional] += len(block.rows)
        if self.model.weight and not all(
            c.charts and has_finite_moment(c, 0, probes(self.prior.support)) for c in counts
        ):
            raise CredenceError(
                f"the weight {self.model.weight.shape.name} has no finite mean; let it grow more slowly"
            )
        return counts

    @cached_property
    def paths(self) -> Mapping[str, Sequence[Path]]:
        likelihood = [Path(c, self.prior, n) for c, n in self.counts.items()] if self.perturbs_likelihood else []
        paths = {"prior": [self.prior_path], "likelihood": likelihood, "weight": [self.weight_path]}
        return {direction: own for direction, own in paths.items() if any(own)}  # type: ignore[misc]

    def conditionals(self, direction: str, epsilon: float | None = None) -> list[tuple[Conditional, int]]:
        """The score whose mean, or whose normaliser at `epsilon`, is subtracted for each kind of observation."""
        if direction == "likelihood" or self.weight_path is None:
            return list(self.counts.items())
        path = self.weight_path.conditional if epsilon is None else self.weight_path.at(epsilon)
        return [(replace(conditional, score=path.score), n) for conditional, n in self.counts.items()]

    @cached_property
    def exact_problem(self) -> Problem | None:
        """The posterior as a formula, unless the weight's normaliser is known only in numbers."""
        problem = self.model.problem
        if not self.model.weight:
            return problem
        if any(conditional.levels is None for conditional in self.counts):
            return None
        level = sp.Add(*(n * conditional.levels[0] for conditional, n in self.counts.items() if conditional.levels))
        return problem.tilted(build.substitute(-level, {THETA: Z}))

    @cached_property
    def _features(self) -> list[Anchor]:
        problem = self.exact_problem or self.model.problem
        if self.exact_problem is None and problem.defect:
            return problem.clusters()
        line = Posterior(problem).line
        return [Anchor(line.centre, min(a.width for a in line.survey().layout.anchors)), *line.survey().layout.anchors]

    @cached_property
    def origin(self) -> float:
        return float(self._features[0].position) if self.model.is_placed else 0.0

    @cached_property
    def columns(self) -> list[dict[sp.Symbol, Array]]:
        return [block.columns(mpq(self.origin)) for block in self.blocks]

    @cached_property
    def axis(self) -> Axis:
        problem, origin = self.model.problem, mpq(self.origin)
        anchors, widths = np.array([(float(a.position - origin), float(a.width)) for a in self._features]).T
        ends = (problem.integrand.lower, -math.inf), (problem.integrand.upper, math.inf)
        lower, upper = (far if end is None else float(end - origin) for end, far in ends)
        reference = float(np.clip(anchors[0], lower + widths[0] * 1e-9, upper - widths[0] * 1e-9))
        known: dict[bytes, Points] = {}

        def log_density(anchor: Array, offset: Array) -> Array:
            points = known.setdefault(anchor.tobytes() + offset.tobytes(), Points(self, anchor, offset, reference))
            return np.asarray(points.of_parameter(self.prior.log_kernel) + points.log_likelihood())

        axis = Axis(log_density, anchors, widths, lower, upper)
        kinks = [float(point) - self.origin for point in self._prior_score[1]]
        return axis.with_kinks(np.concatenate([kinks, *map(kinks_of, self.blocks, self.columns)]))

    @cached_property
    def _prior_score(self) -> tuple[sp.Expr, list[sp.Expr]]:
        """The prior's score on the line, and its kinks."""
        if self.prior_path is None:
            return sp.S.Zero, []
        line, score = (
            Coordinate(sp.S.Zero, sp.S.One, int(self.model.problem.log_scale)),
            self.prior_path.conditional.score,
        )
        return line.pulled(score.expr), [line.of(point) for point in score.breakpoints]

    def points(self, anchor: Array, offset: Array) -> "Points":
        """Points with values measured from the posterior's peak."""
        return Points(self, anchor, offset, self.axis.middle[0])

    def sample(self, functions: Functions) -> tuple[Array, "Points"]:
        nodes, _ = self.axis.nodes(lambda anchor, offset, _: functions(self.points(anchor, offset)))
        anchor = np.broadcast_to(nodes.anchor, nodes.offset.shape)
        return nodes.probability.ravel(), self.points(anchor.ravel(), nodes.offset.ravel())

    def moved(self, delta: Any, directions: Sequence[str]) -> Moments:
        from credence.perturbation.influence import moved_moments

        return moved_moments(self, delta, directions)

    def has_variance(self, direction: str) -> bool:
        score = self._prior_score[0] if direction == "prior" else self._symbolic_score(direction)
        return score is None or self.exact_problem is None or self.exact_problem.has_expectation(score**2)

    def _symbolic_score(self, direction: str) -> sp.Expr | None:
        """A score that grows as the posterior's does, from a few observations; None if m(θ) has no closed form."""
        varying = [c for c, _ in self.conditionals(direction) if c.levels is None]
        if not all(has_finite_moment(conditional, 1, probes(self.prior.support)) for conditional in varying):
            raise Undefined(f"the score of the {direction} has no mean, so the posterior has no derivative along it")
        if varying or direction == "weight":
            return None
        terms = []
        for block in self.blocks:
            rows, mean = block.distinct[0][:_SHOWN_IN_TAILS], (block.conditional.levels or (0, 0))[1]
            for x, unit in zip(block.data.take(rows).expressions(), block.units[rows], strict=True):
                terms.append(build.substitute(block.score - mean, {DATUM: x, UNIT: sp.Rational(unit), THETA: Z}))
        return sp.Add(*terms[: 2 * _SHOWN_IN_TAILS])

    def has_moment(self, name: str, power: int) -> bool:
        if self.exact_problem is not None:
            return self.exact_problem.has_moment(power, self.model.problem.log_scale)
        return self._is_negligible_outside(power, self.model.problem.log_scale)

    def _is_negligible_outside(self, power: Any, exponential: bool) -> bool:
        window, (peak, spread) = self.axis.window(_DEPTH), self.axis.middle
        distance = window.outside - peak
        growth = float(power) * (distance if exponential else np.log1p(np.abs(distance) / spread))
        return bool(np.all(window.log_outside + growth < self.axis.mass.log_integral[0] - _MOMENT_MARGIN))

    @cached_property
    def posterior(self) -> Distribution:
        """The posterior given the recorded data."""
        if self.exact_problem is not None:
            law: Distribution = Posterior(self.exact_problem)
        else:
            law = self._weighted_posterior()
        law.name = self.model.name
        return law

    def _weighted_posterior(self) -> Distribution:
        window, origin = self.axis.window(_DEPTH), mpq(self.origin)

        def has_moment(power: Any, _: str, exponential: bool) -> bool:
            if not self._is_negligible_outside(power, exponential):
                raise Undecided("the tails of a weighted posterior are known only in numbers; use its quantiles")
            return True

        integrand = FunctionIntegrand(
            lambda anchor, offsets: self.axis.log_density(np.array(float(anchor - origin)), offsets),
            [Anchor(origin + mpq(a), mpq(w), True) for a, w in zip(window.anchors, window.widths, strict=True)],
            origin + mpq(window.lower),
            origin + mpq(window.upper),
        )
        return Distribution(integrand, None, has_moment, self.model.problem.log_scale)


def kinks_of(block: Block, columns: dict[sp.Symbol, Array]) -> Array:
    return np.concatenate([np.empty(0), *(evaluate(kink, columns) for kink in block.kinks)])


class Points:
    """Functions of θ at origin + anchor + offset, each less its value at origin + reference."""

    def __init__(self, study: OneParameter, anchor: Array, offset: Array, reference: float) -> None:
        self.study, self.reference = study, reference
        self.anchor, self.offset = np.broadcast_arrays(anchor, offset)
        self._known: dict[str, Array] = {}

    def of_parameter(self, expr: sp.Expr) -> Array:
        """An expression in Z on the line."""
        values = {ANCHOR: self.anchor, OFFSET: self.offset, REFERENCE: self.reference, _ORIGIN: self.study.origin}
        return evaluate(increment(expr, Z, _ORIGIN), values)

    def of_each(self, expr: sp.Expr, columns: dict[sp.Symbol, Array]) -> Array:
        """An expression in an observation and θ, with a first axis for the observations."""
        data = {symbol: column.reshape(-1, *[1] * self.offset.ndim) for symbol, column in columns.items()}
        values = {ANCHOR: self.anchor, OFFSET: self.offset, REFERENCE: self.reference}
        return evaluate(increment(expr, THETA), values | data)

    def _total(self, part: Callable[[Block], sp.Expr]) -> Array:
        total, step = np.zeros(self.offset.shape), max(_CHUNK // max(self.offset.size, 1), 1)
        for block, columns in zip(self.study.blocks, self.study.columns, strict=True):
            counts = block.distinct[1]
            for start in range(0, len(counts), step):
                some = {symbol: column[start : start + step] for symbol, column in columns.items()}
                total += np.tensordot(counts[start : start + step], self.of_each(part(block), some), 1)
        return total

    def _subtracted(self, pairs: Sequence[tuple[Conditional, int]], level: Any, numeric: Any) -> Array:
        """Σ over the observations of a function of θ: `level` of a law's closed forms, or else `numeric`."""
        total = np.zeros(self.offset.shape)
        line = np.append(self.anchor + self.offset, self.reference)
        theta, index = np.unique(inside(self.study.origin + line, self.study.prior), return_inverse=True)
        for conditional, count in pairs:
            if conditional.levels is not None:
                total += count * level(*(self.of_parameter(e.xreplace({THETA: Z})) for e in conditional.levels))
            else:
                values = numeric(conditional, theta)[index]
                total += count * (values[:-1] - values[-1]).reshape(total.shape)
        return total

    def _remembered(self, name: str, compute: Callable[[], Array]) -> Array:
        if name not in self._known:
            with np.errstate(all="ignore"):
                self._known[name] = compute()
        return self._known[name]

    def log_likelihood(self) -> Array:
        def compute() -> Array:
            laws = [(Conditional(c.law, weight=c.weight), n) for c, n in self.study.counts.items() if c.weight]
            log_masses = self._subtracted(laws, lambda level, _: level, lambda c, theta: c.draws(theta).log_mass)
            return np.asarray(self._total(lambda block: block.kernel) - log_masses)

        return self._remembered("log likelihood", compute)

    def _observed(self, direction: str) -> Array:
        if direction == "prior":
            return self.of_parameter(self.study._prior_score[0])
        return self._total(lambda block: block.score) if direction == "likelihood" else np.zeros(self.offset.shape)

    def score(self, direction: str) -> Array:
        def compute() -> Array:
            pairs = [] if direction == "prior" else self.study.conditionals(direction)
            means = self._subtracted(
                pairs, lambda _, mean: mean, lambda c, theta: c.draws(theta, 1.0, _size).score_mean
            )
            return np.asarray(self._observed(direction) - means)

        return self._remembered(direction, compute)

    def tilt(self, direction: str, epsilon: float) -> Array:
        pairs = [] if direction == "prior" else self.study.conditionals(direction, epsilon)
        levels = self._subtracted(pairs, lambda _, m: epsilon * m, lambda c, theta: log_normaliser(c, epsilon, theta))
        return np.asarray(epsilon * self._observed(direction) - levels)

    def parameter(self, name: str) -> Array:
        step = (self.anchor - self.reference) + self.offset
        if self.study.model.problem.log_scale:
            return np.asarray(math.exp(self.study.origin + self.reference) * np.expm1(step))
        return np.asarray(step)


def _size(_: Array, scores: Array) -> list[Array]:
    return [scores]
