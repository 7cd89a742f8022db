"""The sensitivities of one posterior: Lou's ratios, their matrix, and the effect on the mean and spread."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credence.budget import time_budget
from credence.display import Displayed, Summary
from credence.errors import AccuracyError, CredenceError
from credence.perturbation.divergences import Phi
from credence.perturbation.moments import Moments, Study, Values, centred, posterior_moments
from credence.perturbation.paths import Undefined
from credence.posterior.sample import read_number
from credence.quadrature.batch_panels import Array

_MEANINGS = {
    "s11": "the prior",
    "s22": "the likelihood",
    "s33": "the weight",
    "cross": "their interaction",
    "s12": "the likelihood's effect over the prior's change",
    "gdet": "the product of the nonzero eigenvalues",
}


class Effect(NamedTuple):
    """Derivatives in ε of a parameter's posterior mean and standard deviation; None where the tails are too heavy."""

    mean: float | None
    std: float | None
    posterior_std: float | None
    pull: float
    """The posterior standard deviation of the score. No mean moves faster than this, in its own standard deviations."""


class Divergence(NamedTuple):
    """How far the posterior and the model have moved at a finite ε. The ratio tends to the sensitivity."""

    posterior: float
    model: float
    ratio: float


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Displayed):
    """How much the posterior moves for a small change in the model. A measure that was not asked for is None.

    `towards` names the contaminant of each direction: "prior", "likelihood" and "weight".
    """

    study: Study
    towards: Mapping[str, str]
    phi: Phi
    posterior_phi: Phi
    rank_tolerance: float
    _model: Mapping[str, float | CredenceError]
    _posterior: Mapping[str, float | CredenceError]
    _pair: Moments | None

    @classmethod
    def of(
        cls, study: Study, towards: Mapping[str, str], phi: Phi, posterior_phi: Phi, tolerance: float
    ) -> "Sensitivity":
        """Compute the variances. Where one does not exist or cannot be had, the reason is kept in its place."""
        posterior: dict[str, float | CredenceError] = {
            d: _or_reason(lambda d=d: 0.0 if study.has_variance(d) else math.inf) for d in study.paths
        }
        model = {d: _or_reason(lambda own=own: sum(p.variance() for p in own)) for d, own in study.paths.items()}
        finite, pair = [d for d, variance in posterior.items() if variance == 0], None
        for group in filter(None, ([d for d in finite if d != "weight"], [d for d in finite if d == "weight"])):
            found = posterior_moments(study, group)
            posterior |= {group[0]: float(found.first), group[-1]: float(found.second)}
            pair = pair or found
        return cls(study, towards, phi, posterior_phi, tolerance, model, posterior, pair)

    def model_variance(self, direction: str) -> float:
        """The variance of the score before the data: V1, V2 or that under the normalised weight."""
        return _number(self._model[self._known(direction)])

    def posterior_variance(self, direction: str) -> float:
        """The variance of the score under the posterior."""
        return _number(self._posterior[self._known(direction)])

    def _known(self, direction: str) -> str:
        if direction not in self.towards:
            raise CredenceError(
                f"{direction!r:.40} was not perturbed; choose from {', '.join(map(repr, self.towards))}"
            )
        return direction

    @property
    def _factor(self) -> float:
        return self.posterior_phi.curvature / self.phi.curvature

    def _ratio(self, above: str, below: str) -> float | None:
        if not {above, below} <= self.towards.keys():
            return None
        numerator, denominator = self.posterior_variance(above), self.model_variance(below)
        if numerator == denominator == math.inf:
            raise Undefined(f"the score of the {above} has infinite variance after the data too; try a heavier tail")
        return self._factor * numerator / denominator

    @property
    def s11(self) -> float | None:
        """The posterior's divergence over the prior's, as the prior moves towards its contaminant."""
        return self._ratio("prior", "prior")

    @property
    def s22(self) -> float | None:
        """The posterior's divergence over that of the joint law of θ and the data, as the likelihood moves."""
        return self._ratio("likelihood", "likelihood")

    @property
    def s12(self) -> float | None:
        """Lou's off-diagonal entry: the likelihood's effect on the posterior over the prior's divergence."""
        return self._ratio("likelihood", "prior")

    @property
    def s33(self) -> float | None:
        """The posterior's divergence over that of the normalised weight, as the weight moves."""
        return self._ratio("weight", "weight")

    @property
    def directions(self) -> tuple[str, ...]:
        """What the rows of the matrix stand for: the prior and the likelihood, or else the weight."""
        return tuple(d for d in ("prior", "likelihood") if d in self.towards) or tuple(self.towards)

    def _entries(self, found: Moments | None = None) -> tuple[Any, Any, Any]:
        """The two diagonal entries and the one between them, at the data or for other posterior moments."""
        if not self.towards or any(self._ratio(d, d) == math.inf for d in self.directions):
            raise Undefined("there is no matrix without a contaminant whose score has finite posterior variance")
        found = self._pair if found is None else found
        assert found is not None
        first, second = (self.model_variance(self.directions[i]) / self._factor for i in (0, -1))
        return found.first / first, found.second / second, found.covariance / math.sqrt(first) / math.sqrt(second)

    @property
    def cross(self) -> float | None:
        """The mixed term: the posterior covariance of the two scores over the root of their variances before."""
        return float(self._entries()[2]) + 0.0 if len(self.directions) == 2 else None

    def _matrix(self, between: float | None) -> Array:
        first, second, _ = self._entries()
        return np.array([[first]] if between is None else [[first, between], [between, second]])

    @property
    def matrix(self) -> Array:
        """The sensitivity to a unit change d of the model is dᵀ·matrix·d."""
        return self._matrix(self.cross)

    @property
    def published_matrix(self) -> Array:
        """Lou's matrix, with `s12` off the diagonal. It can be indefinite."""
        return self._matrix(self.s12)

    @property
    def eigenvalues(self) -> Array:
        """The greatest sensitivity over all directions, then the least."""
        largest, (first, second, _) = np.linalg.eigvalsh(self.matrix)[-1], self._entries()
        if len(self.directions) == 1 or self._pair is None:
            return np.array([largest])
        has_rank_two = largest > 0 and self._pair.unexplained > self.rank_tolerance
        return np.array([largest, first * second * self._pair.unexplained / largest if has_rank_two else 0.0])

    @property
    def eigenvectors(self) -> Array:
        """The direction of each eigenvalue as a column, with each ε in units of one over the root of its variance."""
        vectors = np.linalg.eigh(self.matrix)[1][:, ::-1]
        return np.asarray(vectors * np.where(vectors[0] < 0, -1, 1))

    def _gdet(self, found: Moments | None = None) -> Any:
        first, second, _ = self._entries(found)
        if len(self.directions) == 1:
            return first
        unexplained = (self._pair if found is None else found).unexplained  # type: ignore[union-attr]
        full = (unexplained > self.rank_tolerance) & (first > 0) & (second > 0)
        return np.where(full, first * second * unexplained, first + second)

    @property
    def gdet(self) -> float:
        """The product of the nonzero eigenvalues. One is zero when 1 − ρ² of the scores is below `rank_tolerance`."""
        return float(self._gdet())

    def influence(self, delta: Any) -> Array:
        """For each observation, the relative change in `gdet` when it moves by `delta`; nan if it cannot move there."""
        if self.gdet == 0:
            raise Undefined("every sensitivity is 0, so there is no relative change; choose another contaminant")
        with time_budget(math.inf):
            moved = self._gdet(self.study.moved(read_number(delta, "delta"), self.directions))
        if np.isnan(moved).all():
            raise CredenceError(f"no observation can move by {delta} under this model; counts move by whole numbers")
        return np.asarray(np.abs(moved / self.gdet - 1))

    @property
    def posterior(self) -> Any:
        """The posterior that is being perturbed. Under a weight it allows for the selection."""
        return self.study.posterior

    def effect(self, direction: str, parameter: str | None = None) -> Effect:
        """How the posterior mean and standard deviation change with ε, for the model's first parameter or "σ".

        For the likelihood's power it is not renormalised, so that these are the derivatives of power-scaling.
        """
        name = {"location": "μ", "mu": "μ", "scale": "σ", "sigma": "σ", "theta": "θ"}.get(parameter or "", parameter)
        if name and name not in self.study.parameters:
            raise CredenceError(f"the model has no parameter {parameter!r}; it has {', '.join(self.study.parameters)}")
        return self._effects[self._known(direction)][name or self.study.parameters[0]]

    @cached_property
    def _effects(self) -> dict[str, dict[str, Effect]]:
        return {direction: self._effects_along(direction) for direction in self.towards}

    def _effects_along(self, direction: str) -> dict[str, Effect]:
        if isinstance(variance := self._posterior[direction], CredenceError) or variance == math.inf:
            unknown = Effect(None, None, None, math.inf if variance == math.inf else math.nan)
            return dict.fromkeys(self.study.parameters, unknown)
        # By the Cauchy-Schwarz inequality these moments suffice, since the score has a variance.
        orders = {
            name: next((p for p in (4, 2) if self.study.has_moment(name, p)), 0) for name in self.study.parameters
        }
        tempered = direction == "likelihood" and self.towards[direction] == "power"

        def score(values: Values) -> Array:
            return values.log_likelihood() if tempered else values.score(direction)

        probability, values = self.study.sample(
            lambda points: [score(points) ** 2, *(points.parameter(name) ** p for name, p in orders.items() if p)]
        )
        probability = probability.ravel()
        scores = centred(probability, score(values).ravel())
        tilted, pull = probability * scores, math.sqrt(probability @ scores**2)
        effects = dict.fromkeys(orders, Effect(None, None, None, pull))
        for name in filter(orders.get, effects):
            deviation = centred(probability, values.parameter(name).ravel())
            std = math.sqrt(probability @ deviation**2)
            widening = float(tilted @ deviation**2 / (2 * std)) if orders[name] == 4 else None
            effects[name] = Effect(float(tilted @ deviation), widening, std, pull)
        return effects

    def divergence(self, direction: str, epsilon: float) -> Divergence:
        """The divergences when one part of the model has gone the share `epsilon` of the way to its contaminant."""
        if not isinstance(epsilon, numbers.Real) or not 0 < epsilon <= 1:
            raise CredenceError(f"epsilon must be above 0 and at most 1, not {epsilon!r:.40}")
        step = float(epsilon)
        model = sum(path.divergence(step, self.phi) for path in self.study.paths[self._known(direction)])

        def tilt(values: Values) -> Array:
            return values.tilt(direction, step)

        probability, values = self.study.sample(lambda points: [np.exp(logs := tilt(points)), self.posterior_phi(logs)])
        live = probability > 0
        probability, logs = probability[live], tilt(values)[live]
        posterior = float(probability @ self.posterior_phi(logs - math.log1p(probability @ np.expm1(logs))))
        return Divergence(posterior, model, posterior / model)

    def measures(self) -> dict[str, float | None]:
        """Every measure that was asked for, with None for one that has no value; `notes` says why."""
        names = [name for name in _MEANINGS if name != "gdet" or len(self.directions) == 2]
        found = {name: _or_reason(lambda name=name: getattr(self, name)) for name in names}
        return {
            name: None if isinstance(value, CredenceError) else value
            for name, value in found.items()
            if value is not None
        }

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before trusting the measures."""
        return tuple(dict.fromkeys(self._cautions()))

    def _cautions(self) -> Iterator[str]:
        for direction, name in zip(("prior", "likelihood", "weight"), ("s11", "s22", "s33"), strict=True):
            value = _or_reason(lambda name=name: getattr(self, name))
            if isinstance(value, CredenceError):
                yield f"{name} is {'not defined' if isinstance(value, Undefined) else 'undecided'}: {value}."
            elif value is not None and self._model[direction] == math.inf:
                yield (
                    f"{name} is 0 only because the score of the {direction} has infinite variance before the data. "
                    "That does not mean that the posterior is robust: read the effect on it instead."
                )

    def summary(self) -> Summary:
        rows: list[Sequence[object]] = [
            (name, "–" if value is None else value, _MEANINGS[name]) for name, value in self.measures().items()
        ]
        effects = [
            f"Per unit of ε in the {direction}, the posterior mean of {name} changes by {effect.mean:+.3g} "
            f"({effect.mean / effect.posterior_std:+.2g} sd)"
            + ("." if effect.std is None else f" and its sd by {effect.std:+.3g}.")
            for direction, own in self._effects.items()
            for name, effect in own.items()
            if effect.mean is not None and effect.posterior_std
        ]
        title = "; ".join(f"{direction} → {name}" for direction, name in self.towards.items()) or "no contaminant"
        return Summary(f"Local sensitivity: {title}", rows, notes=[*effects, *self.notes])


def _or_reason(compute: Callable[..., Any]) -> Any:
    try:
        return compute()
    except (Undefined, AccuracyError) as reason:
        return reason.with_traceback(None)


def _number(value: float | CredenceError) -> float:
    if isinstance(value, CredenceError):
        raise type(value)(*value.args)
    return value
