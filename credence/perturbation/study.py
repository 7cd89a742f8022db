"""The posterior of a one-parameter model, weighted or not, and the scores of its perturbations.

With ℓ the score of a likelihood and m(θ) its mean for a new observation, the posterior's score is Σ[ℓ(xᵢ, θ) − m(θ)].
That of a weight is −n·m(θ), since the weight of the data themselves does not depend on θ.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.densities import Density
from credence.errors import AccuracyError, CredenceError, Undecided
from credence.formulas import build
from credence.formulas.arithmetic import rational
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.perturbation.averages import Averages, Frame
from credence.perturbation.charts import Coordinate
from credence.perturbation.conditional import Conditional
from credence.perturbation.growth import has_finite_moment, has_posterior_variance, probes
from credence.perturbation.influence import moved_moments
from credence.perturbation.laws import DATUM, THETA, UNIT, Score
from credence.perturbation.moments import Functions, Moments
from credence.perturbation.observed import Block, Columns, General, Placed
from credence.perturbation.paths import Path, Undefined
from credence.perturbation.points import Points
from credence.perturbation.window import Axis
from credence.posterior import Posterior, Problem
from credence.quadrature.batch_panels import Array
from credence.quadrature.distribution import Distribution
from credence.quadrature.integrand import Anchor, FunctionIntegrand

_DEPTH, _MOMENT_MARGIN = 150.0, 30.0
_LARGEST_LOG = 700


@dataclass(frozen=True, eq=False)
class OneParameter:
    """A model with its data, and a path for each part that moves. Everything is on the line: θ, or its logarithm."""

    model: Placed | General
    prior_path: Path | None
    weight_path: Path | None

    def __post_init__(self) -> None:
        weight, thetas = self.model.weight, probes(self.prior.support)
        if weight and not all(c.charts and has_finite_moment(c, 0, thetas) for c in self.counts):
            raise CredenceError(f"the weight {weight.shape.name} has no finite mean; let it grow more slowly")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def parameters(self) -> Sequence[str]:
        return [self.model.name, f"log {self.model.name}"][: 1 + self.model.problem.log_scale]

    def is_exponential(self, name: str) -> bool:
        """Whether this parameter is the exponential of the one on the line."""
        return self.model.problem.log_scale and name == self.model.name

    @property
    def prior(self) -> Density:
        assert self.model.problem.prior is not None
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
        return counts

    @cached_property
    def paths(self) -> Mapping[str, Sequence[Path]]:
        paths = {
            "prior": [self.prior_path] if self.prior_path else [],
            "likelihood": [Path(c, self.prior, n) for c, n in self.counts.items() if c.score.expr != 0],
            "weight": [self.weight_path] if self.weight_path else [],
        }
        return {direction: own for direction, own in paths.items() if own}

    def conditionals(self, direction: str, epsilon: float | None = None) -> list[tuple[Conditional, int]]:
        """The score whose mean, or whose normaliser at `epsilon`, is subtracted for each kind of observation."""
        if direction == "likelihood" or self.weight_path is None:
            return list(self.counts.items())
        path = self.weight_path.conditional if epsilon is None else self.weight_path.at(epsilon)
        return [(replace(conditional, score=path.score), n) for conditional, n in self.counts.items()]

    @cached_property
    def prior_score(self) -> Score:
        if self.prior_path is None:
            return Score()
        score = self.prior_path.conditional.score
        line = Coordinate(sp.S.Zero, sp.S.One, int(self.model.problem.log_scale))
        return Score(line.pulled(score.expr), breakpoints=tuple(map(line.of, score.breakpoints)))

    @cached_property
    def exact_problem(self) -> Problem | None:
        """The posterior as a formula, unless the weight's normaliser is known only in numbers."""
        if not self.model.weight:
            return self.model.problem
        levels = [(conditional.without_score().levels, n) for conditional, n in self.counts.items()]
        if not all(level for level, _ in levels):
            return None
        log_mass = sp.Add(*(n * level.log_mass for level, n in levels if level))
        return self.model.problem.tilted(build.substitute(-log_mass, {THETA: Z}))

    @cached_property
    def _features(self) -> list[Anchor]:
        """The centre of the posterior, then its modes and kinks. A weight known only in numbers is left out here."""
        problem = self.exact_problem or self.model.problem
        if self.exact_problem is None and problem.defect:
            return problem.clusters()
        # Special functions of a θ beyond doubles are very slow. The cut is no feature of the posterior.
        if cut := not self.model.is_placed and problem.log_scale:
            problem.require_proper()
            problem = replace(problem, prior=self.prior.truncated((-sp.oo, sp.Integer(_LARGEST_LOG))))
        line = Posterior(problem).line
        anchors = [a for a in line.survey().layout.anchors if not (cut and a.position == _LARGEST_LOG)]
        return [
            Anchor(line.centre, min(anchors, key=lambda a: abs(a.position - line.centre) + a.width).width),
            *anchors,
        ]

    @cached_property
    def frame(self) -> Frame:
        return Frame(exact(self._features[0].position), exact(self._features[0].width), self.prior.support)

    @property
    def data_origin(self) -> sp.Expr:
        """Where only x − θ matters, the data are measured from the origin too."""
        return self.frame.origin if self.model.is_placed else sp.S.Zero

    @cached_property
    def columns(self) -> list[Columns]:
        return [block.columns(self.data_origin) for block in self.blocks]

    @cached_property
    def averages(self) -> Callable[[Conditional], Averages]:
        return cache(partial(Averages, frame=self.frame))

    @cached_property
    def panels(self) -> dict[tuple[object, ...], Array]:
        """The values that `Points` has found so far."""
        return {}

    def kinks_of(self, block: Block, columns: Columns) -> Array:
        """The positions at which the terms of these observations are not analytic."""
        return block.kinks_at(columns, self.frame.origin - self.data_origin)

    @cached_property
    def axis(self) -> Axis:
        origin = rational(self.frame.origin)
        anchors, widths = np.array([(float(a.position - origin), float(a.width)) for a in self._features]).T
        lower, upper = map(self.frame.position, self.model.problem.support)
        reference = float(np.clip(anchors[0], lower + widths[0] * 1e-9, upper - widths[0] * 1e-9))
        self._require_resolved([a for a, x in zip(self._features, anchors, strict=True) if math.ulp(x) > a.width / 8])

        def log_density(anchor: Array, offset: Array) -> Array:
            points = Points(self, anchor, offset, reference)
            return np.asarray(points.of_parameter(self.prior.log_kernel) + points.log_likelihood())

        laws = [c for direction in ("likelihood", "weight") for c, _ in self.conditionals(direction)]
        fixed = [*self.prior_score.breakpoints, *(point for conditional in laws for point in conditional.kinks)]
        kinks = [np.array([*map(self.frame.position, fixed)]), *map(self.kinks_of, self.blocks, self.columns)]
        return Axis(log_density, anchors, widths, lower, upper).with_kinks(np.concatenate(kinks))

    def _require_resolved(self, blurred: Sequence[Anchor]) -> None:
        """Doubles cannot place nodes around these features, which is harmless only if they have no mass."""
        problem = self.exact_problem or self.model.problem

        def log_mass(anchor: Anchor) -> Any:
            return problem.log_density_at(anchor.position) + math.log(anchor.width)

        if blurred and max(map(log_mass, blurred)) > log_mass(self._features[0]) - _MOMENT_MARGIN:
            raise AccuracyError("the posterior has modes too far apart for doubles; bring the far observations nearer")

    def points(self, anchor: Array, offset: Array) -> Points:
        """Points with values measured from the posterior's peak."""
        return Points(self, anchor, offset, self.axis.middle[0])

    def sample(self, functions: Functions) -> tuple[Array, Points]:
        nodes, _ = self.axis.nodes(lambda anchor, offset, _: functions(self.points(anchor, offset)))
        return nodes.probability, self.points(nodes.anchor, nodes.offset)

    def moved(self, delta: Any, directions: Sequence[str]) -> Moments:
        return moved_moments(self, delta, directions)

    def has_variance(self, direction: str) -> bool:
        score = self.prior_score.expr if direction == "prior" else self._symbolic_score(direction)
        return score is None or self.exact_problem is None or has_posterior_variance(self.exact_problem, score)

    def _symbolic_score(self, direction: str) -> sp.Expr | None:
        """A score that grows as the posterior's does, from the extreme observations; None if m(θ) is numerical."""
        varying = [c for c, _ in self.conditionals(direction) if c.levels is None]
        if not all(has_finite_moment(conditional, 1, probes(self.prior.support)) for conditional in varying):
            raise Undefined(f"the score of the {direction} has no mean, so the posterior has no derivative along it")
        if varying or direction == "weight":
            return None
        terms = []
        for block in {block.score: block for block in self.blocks[::-1]}.values():
            assert block.conditional.levels
            score, rows = block.score - block.conditional.levels.mean, block.extremes
            for x, unit in zip(block.data.take(rows).expressions(), block.units[rows], strict=True):
                terms.append(build.substitute(score, {DATUM: x, UNIT: sp.Rational(unit), THETA: Z}))
        return sp.Add(*terms)

    def has_moment(self, name: str, power: int) -> bool:
        if self.exact_problem is not None:
            return self.exact_problem.has_moment(power, self.is_exponential(name))
        return self._is_negligible_outside(power, self.is_exponential(name))

    def _is_negligible_outside(self, power: Any, exponential: bool) -> bool:
        window, (peak, spread) = self.axis.window(_DEPTH), self.axis.middle
        distance = window.outside - peak
        growth = float(power) * (distance if exponential else np.log1p(np.abs(distance) / spread))
        return bool(np.all(window.log_outside + growth < self.axis.mass.log_integral[0] - _MOMENT_MARGIN))

    @cached_property
    def posterior(self) -> Distribution:
        """The posterior given the recorded data."""
        law = Posterior(self.exact_problem) if self.exact_problem else self._weighted_posterior()
        law.name = self.model.name
        return law

    def _weighted_posterior(self) -> Distribution:
        window, origin = self.axis.window(_DEPTH), rational(self.frame.origin)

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
