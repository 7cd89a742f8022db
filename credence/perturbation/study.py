"""The posterior of a one-parameter model, weighted or not, and the scores of its perturbations.

With ℓ the score of a likelihood and m(θ) its mean for a new observation, the posterior's score is Σ[ℓ(xᵢ, θ) − m(θ)].
That of a weight is −n·m(θ), since the weight of the data themselves does not depend on θ.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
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
from credence.perturbation.laws import DATUM, THETA, UNIT, evaluate
from credence.perturbation.moments import Functions, Moments
from credence.perturbation.observed import Block, General, Placed
from credence.perturbation.paths import Path, Undefined
from credence.perturbation.points import Points
from credence.perturbation.window import Axis
from credence.posterior import Posterior, Problem
from credence.quadrature.batch_panels import Array
from credence.quadrature.distribution import Distribution
from credence.quadrature.integrand import Anchor, FunctionIntegrand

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

        def log_density(anchor: Array, offset: Array) -> Array:
            points = Points(self, anchor, offset, reference)
            return np.asarray(points.of_parameter(self.prior.log_kernel) + points.log_likelihood())

        axis = Axis(log_density, anchors, widths, lower, upper)
        kinks = [float(point) - self.origin for point in self.prior_score[1]]
        return axis.with_kinks(np.concatenate([kinks, *map(kinks_of, self.blocks, self.columns)]))

    @cached_property
    def prior_score(self) -> tuple[sp.Expr, list[sp.Expr]]:
        """The prior's score on the line, and its kinks."""
        if self.prior_path is None:
            return sp.S.Zero, []
        line, score = (
            Coordinate(sp.S.Zero, sp.S.One, int(self.model.problem.log_scale)),
            self.prior_path.conditional.score,
        )
        return line.pulled(score.expr), [line.of(point) for point in score.breakpoints]

    @cached_property
    def panels(self) -> dict[Any, Array]:
        """The costly values found so far on each panel, since several integrals share most of their panels."""
        return {}

    def points(self, anchor: Array, offset: Array) -> Points:
        """Points with values measured from the posterior's peak."""
        return Points(self, anchor, offset, self.axis.middle[0])

    def sample(self, functions: Functions) -> tuple[Array, Points]:
        nodes, _ = self.axis.nodes(lambda anchor, offset, _: functions(self.points(anchor, offset)))
        return nodes.probability, self.points(nodes.anchor, nodes.offset)

    def moved(self, delta: Any, directions: Sequence[str]) -> Moments:
        from credence.perturbation.influence import moved_moments

        return moved_moments(self, delta, directions)

    def has_variance(self, direction: str) -> bool:
        score = self.prior_score[0] if direction == "prior" else self._symbolic_score(direction)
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
