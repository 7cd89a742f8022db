"""The posterior of a location and a scale together, and the scores of its perturbations.

The priors are independent, so their scores and variances add. The likelihood's score is a function of the residual
(x − μ)/σ, whose law does not depend on the parameters.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from credence.densities import Density
from credence.densities.specification import Specification
from credence.errors import AccuracyError, ImproperPosterior
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.perturbation.charts import Coordinate
from credence.perturbation.conditional import Conditional
from credence.perturbation.influence import shifted
from credence.perturbation.laws import Law, evaluate
from credence.perturbation.moments import Functions, Moments, posterior_moments
from credence.perturbation.observed import error_score, paired
from credence.perturbation.paths import Path
from credence.posterior.joint import JointPosterior, JointProblem
from credence.posterior.joint.posterior import JointNodes
from credence.posterior.joint.problem import Parameter
from credence.progress import working
from credence.quadrature.batch_panels import Array
from credence.quadrature.numbers import Numbers

_MARGINALS: dict[str, Parameter] = {"μ": "location", "σ": "scale"}
_LARGEST, _NEGLIGIBLE = 1e150, 1e-13
_LOG_SCALE = Coordinate(sp.S.Zero, sp.S.One, 1)


@dataclass(frozen=True, eq=False)
class TwoParameters:
    """`priors` has a path for "location", for "scale" or for both."""

    spec: Specification
    data: Numbers
    scales: Any
    priors: Mapping[Parameter, Path]
    others: Sequence[Density] | str | None
    parameters = tuple(_MARGINALS)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def posterior(self) -> JointPosterior:
        return JointPosterior(JointProblem.of(self.spec, self.data, self.scales))

    @cached_property
    def contaminated(self) -> JointProblem | None:
        """The problem with the contaminants for errors; None for power-scaling."""
        if self.others is None or isinstance(self.others, str):
            return None
        return JointProblem.of(replace(self.spec, likelihoods=tuple(self.others)), self.data, self.scales)

    @cached_property
    def paths(self) -> Mapping[str, Sequence[Path]]:
        pairs = paired(self.spec, self.others, len(self.data)) if self.others is not None else []
        counts = {
            Conditional(Law.of(pair[0]), error_score(*pair)): count * len(self.data) // len(pairs)
            for pair, count in Counter(pairs).items()
        }
        paths = {"prior": list(self.priors.values()), "likelihood": [Path(c, count=n) for c, n in counts.items()]}
        return {direction: own for direction, own in paths.items() if own}

    def has_variance(self, direction: str) -> bool:
        return direction != "prior" or all(
            self.posterior.problem.integrable(name, build.logarithm(1 + path.conditional.score.expr**2))
            for name, path in self.priors.items()
        )

    def has_moment(self, name: str, power: int) -> bool:
        return bool(self.posterior.problem.has_moment(_MARGINALS[name], power))

    @cached_property
    def _peak(self) -> "_Points":
        nodes = self.posterior.nodes()
        assert nodes.probability is not None
        return _Points(self, nodes, int(nodes.probability.argmax()))

    def sample(self, functions: Functions) -> tuple[Array, "_Centred"]:
        nodes = self.posterior.nodes(lambda points: list(functions(_Centred(_Points(self, points), self._peak))))
        assert nodes.probability is not None
        points = _Points(self, nodes)
        if (
            self.others is not None
            and nodes.probability @ (np.abs(points.value("likelihood")) >= _LARGEST) > _NEGLIGIBLE
        ):
            raise AccuracyError("the posterior has mass where the score overflows; use a narrower prior on σ")
        return nodes.probability, _Centred(points, self._peak)

    def moved(self, delta: Any, directions: Sequence[str]) -> Moments:
        result = np.full((4, len(self.data)), math.nan)
        with working("moving each observation", len(self.data)) as advance:
            for row in range(len(self.data)):
                try:
                    result[:, row] = posterior_moments(replace(self, data=shifted(self.data, row, delta)), directions)
                except ImproperPosterior:
                    result[:, row] = math.nan  # the move made a tie that leaves no posterior
                advance()
        return Moments(*result)


def _finite(values: Array) -> Array:
    return np.asarray(np.clip(np.nan_to_num(values, nan=_LARGEST), -_LARGEST, _LARGEST))


class _Points:
    """Functions of μ and σ at the nodes, or at one of them."""

    def __init__(self, study: TwoParameters, nodes: JointNodes, index: int | None = None) -> None:
        self.study, self.nodes, self.index = study, nodes, slice(None) if index is None else slice(index, index + 1)
        self._known: dict[str, Array] = {}

    def value(self, name: str) -> Array:
        if name not in self._known:
            with np.errstate(all="ignore"):
                self._known[name] = self._computed(name)
        return self._known[name]

    def _computed(self, name: str) -> Array:
        location, log_scale = _finite(self.nodes.location[self.index]), self.nodes.log_scale[self.index]
        if name in _MARGINALS:
            return location if name == "μ" else np.exp(log_scale)
        total = np.zeros(len(location))
        if name == "prior":
            for parameter, path in self.study.priors.items():
                score = path.conditional.score.expr
                total += evaluate(
                    *((score, {Z: location}) if parameter == "location" else (_LOG_SCALE.pulled(score), {Z: log_scale}))
                )
            return total
        if name == "log likelihood":
            return _finite(self.nodes.log_likelihood(self.study.posterior.problem)[self.index])
        if (other := self.study.contaminated) is None:  # the power of the standardised errors' density
            return _finite(self.value("log likelihood") + len(self.study.data) * log_scale)
        return _finite(self.nodes.log_likelihood(other)[self.index] - self.value("log likelihood"))


@dataclass(frozen=True)
class _Centred:
    """The same functions, less their values at the posterior's peak."""

    points: _Points
    peak: _Points

    def score(self, direction: str) -> Array:
        return np.asarray(self.points.value(direction) - self.peak.value(direction))

    def log_likelihood(self) -> Array:
        return self.score("log likelihood")

    def tilt(self, direction: str, epsilon: float) -> Array:
        return epsilon * self.score(direction)

    def parameter(self, name: str) -> Array:
        return self.score(name)
