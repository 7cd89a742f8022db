"""Second moments of the scores under the posterior, and what the sensitivity matrix needs of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from credence.perturbation.paths import Path
from credence.quadrature.batch_panels import Array


class Values(Protocol):
    """Functions of the parameters at some points, each up to a constant that keeps it small where the mass is."""

    def score(self, direction: str) -> Array:
        """The derivative of the log posterior in ε."""

    def log_likelihood(self) -> Array: ...

    def tilt(self, direction: str, epsilon: float) -> Array:
        """The change in the log posterior at a finite ε."""

    def parameter(self, name: str) -> Array: ...


Functions = Callable[[Values], Sequence[Array]]


class Study(Protocol):
    """A model, its data and the perturbations, keyed by "prior", "likelihood" and "weight"."""

    @property
    def paths(self) -> Mapping[str, Sequence[Path]]: ...

    @property
    def parameters(self) -> Sequence[str]: ...

    @property
    def posterior(self) -> Any: ...

    def has_variance(self, direction: str) -> bool:
        """False if the tails show that the posterior variance of the score is infinite."""

    def has_moment(self, name: str, power: int) -> bool: ...

    def sample(self, functions: Functions) -> tuple[Array, Values]:
        """Probabilities and points on which the posterior expectations of the functions converge."""

    def moved(self, delta: Any, directions: Sequence[str]) -> "Moments":
        """The moments with each observation in turn moved by `delta`; nan where that is impossible."""


class Moments(NamedTuple):
    """Of two scores (one may stand for both). `unexplained` is 1 − ρ², from residuals so that it is right near 0."""

    first: Any
    second: Any
    covariance: Any
    unexplained: Any


def centred(probability: Array, values: Array) -> Array:
    """Values less their mean over the last axis, and 0 where they have no probability."""
    values = np.where(probability > 0, values, 0.0)
    return np.where(probability > 0, values - (probability * values).sum(axis=-1, keepdims=True), 0.0)


def moments(probability: Array, scores: Sequence[Array]) -> Moments:
    """The moments of the first and last of `scores`, over the last axis."""
    a, b = centred(probability, scores[0]), centred(probability, scores[-1])
    first, second, covariance = ((probability * product).sum(axis=-1) for product in (a * a, b * b, a * b))
    with np.errstate(invalid="ignore", divide="ignore"):
        residual = b - (covariance / first)[..., None] * a
        return Moments(first, second, covariance, np.nan_to_num((probability * residual**2).sum(axis=-1) / second))


def posterior_moments(study: Study, directions: Sequence[str]) -> Moments:
    probability, values = study.sample(lambda points: [points.score(direction) ** 2 for direction in directions])
    return moments(probability.ravel(), [values.score(direction).ravel() for direction in directions])
