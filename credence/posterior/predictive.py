"""The law of a new observation: the errors' law, averaged over the posterior."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from credence.densities import Density
from credence.display import Displayed, Summary, rounded
from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import Array
from credence.posterior.observation import NEGLIGIBLE, Observation

_SMALLEST = NEGLIGIBLE * 1e10
_NEAR_REACHES, _FAR_REACHES = (2e-9, 1e-4), (0.25, 2.0, 20.0, 600.0)

Conditional = Callable[[Array, Array], Array]
"""A function of the location and the log scale."""


def _each(function: Callable[[float], float], values: Any) -> Any:
    return np.vectorize(function, otypes=[float])(np.asarray(values, float))[()]


def _root(increasing: Callable[[float], float], guess: float, unit: float, reaches: tuple[float, ...]) -> float:
    """Where a function is 0, sought at guess ± unit·sinh(s) for s up to each reach in turn; ±inf past the last."""
    from scipy.optimize import brentq

    if math.isinf(guess):
        return guess
    at = cache(lambda s: increasing(guess + unit * math.sinh(s)))
    direction = -1 if at(0.0) > 0 else 1
    for near, far in pairwise(direction * reach for reach in (0.0, *reaches)):
        if direction * at(far) >= 0:
            return guess + unit * math.sinh(brentq(at, near, far, xtol=_NEAR_REACHES[0] * 1.5))
    return direction * math.inf


@dataclass(frozen=True, repr=False, eq=False)
class PredictiveLaw(Displayed):
    """location + scale·z, where z has the density `errors`. It is computed in doubles, to 8 digits."""

    posterior: Any
    errors: Density

    @abstractmethod
    def _average(self, function: Conditional, x: float) -> float:
        """The posterior mean of a function whose features are those of the errors' density at the new value `x`."""

    @abstractmethod
    def _nodes(self) -> tuple[Any, Any, Array]:
        """The location, the log scale and the probability at each of the posterior's nodes."""

    @abstractmethod
    def _draws(self, size: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        """Posterior draws of the location and the scale."""

    @property
    @abstractmethod
    def _typical(self) -> tuple[float, float]:
        """The posterior medians of the location and the scale."""

    @abstractmethod
    def mean(self) -> float:
        """The mean; inf or nan if there is none."""

    @abstractmethod
    def var(self) -> float:
        """The variance; inf or nan if there is none."""

    def std(self) -> float:
        """The standard deviation."""
        return math.sqrt(self.var())

    def pdf(self, x: Any) -> Any:
        """The density."""

        def at(point: float) -> float:
            density = self._average(lambda mu, u: self._given.density(point - mu, u), point)
            return self._vouched(density, density * self._unit)

        return _each(at, x)

    def logpdf(self, x: Any) -> Any:
        """The log density."""
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def cdf(self, x: Any) -> Any:
        """The probability below `x`."""
        return _each(lambda point: self._vouched(share := self._share(point, -1), share), x)

    def sf(self, x: Any) -> Any:
        """The probability above `x`."""
        return _each(lambda point: self._vouched(share := self._share(point, 1), share), x)

    @cached_property
    def _given(self) -> Observation:
        return Observation(self.errors)

    @cached_property
    def _unit(self) -> float:
        return float(self._typical[1] * (self.errors.ppf(0.75) - self.errors.ppf(0.25)))

    def _share(self, point: float, side: int, rough: bool = False) -> float:
        """The probability on one side of a point. A rough value uses the posterior's own nodes, unchecked."""
        if math.isinf(point):
            return float(side * point < 0)

        def conditional(mu: Array, u: Array) -> Array:
            return self._given.tail(point - mu, u, side)

        if not rough:
            return self._average(conditional, point)
        location, log_scale, probability = self._heavy_nodes
        return float(probability @ conditional(location, log_scale))

    @cached_property
    def _heavy_nodes(self) -> list[Array]:
        *parameters, probability = np.broadcast_arrays(*self._nodes())
        return [column[probability > 1e-14] for column in (*parameters, probability)]

    def _vouched(self, value: float, size: float) -> float:
        """The posterior's nodes do not reach the far regions that a smaller value could come from."""
        bounded = any(end.is_finite for end in self.errors.support)
        if size < _SMALLEST and not (bounded and value == 0):
            raise AccuracyError(f"the predictive law is computed down to {_SMALLEST:g}; ask about a less extreme value")
        return value

    def ppf(self, q: Any) -> Any:
        """The point with probability `q` below it."""
        return _each(self._quantile, q)

    def _quantile(self, level: float) -> float:
        if not _SMALLEST <= level < 1:
            raise CredenceError(f"a predictive quantile needs a probability from {_SMALLEST:g} to below 1, not {level}")

        def excess(x: float, rough: bool) -> float:
            return self._share(x, -1, rough) - level if level < 0.5 else 1 - level - self._share(x, 1, rough)

        location, scale = self._typical
        guess = location + scale * float(self.errors.ppf(level))
        better = _root(partial(excess, rough=True), guess, self._unit, _FAR_REACHES)
        start = better if math.isfinite(better) else guess
        return _root(partial(excess, rough=False), start, self._unit, (*_NEAR_REACHES, *_FAR_REACHES))

    def median(self) -> float:
        """The median."""
        return float(self.ppf(0.5))

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The central interval that holds a new observation with this probability."""
        return float(self.ppf((1 - confidence) / 2)), float(self.ppf((1 + confidence) / 2))

    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Random draws; `rng` is a seed or a NumPy generator."""
        generator = np.random.default_rng(rng)
        location, scale = self._draws(size, generator)
        return location + scale * self.errors.rvs(size, generator)

    def _error_moments(self) -> tuple[float, float]:
        law = self.errors.distribution()
        return float(law.mean()), float(law.var())

    def summary(self) -> Summary:
        low, median, high = self.ppf([0.025, 0.5, 0.975])
        cells = [rounded(value, min(high - median, median - low) / 1000) for value in (median, low, high)]
        return Summary("A new observation", [cells], ("median", "2.5%", "97.5%"))


class Predictive(PredictiveLaw):
    """θ + z, or σ·z."""

    def _pair(self, parameter: Any) -> tuple[Any, Any]:
        return (0.0, parameter) if self.posterior.problem.log_scale else (parameter, 1.0)

    def _pair_on_line(self, value: Any) -> tuple[Any, Any]:
        return (0.0, value) if self.posterior.problem.log_scale else (value, 0.0)

    def _average(self, function: Conditional, x: float) -> float:
        marks = [centre + step * width for centre, width in self.errors.landmarks for step in (0, -4, 4, -64, 64)]
        features = [float(z) for z in (*marks, *self.errors.breakpoints, *self.errors.support) if z.is_finite]
        scaled = self.posterior.problem.log_scale
        breaks = [math.log(x / z) for z in features if x * z > 0] if scaled else [x - z for z in features]
        return float(
            self._on_line.expect(lambda value: function(*self._pair_on_line(np.asarray(value, float))), breaks)
        )

    def _nodes(self) -> tuple[Any, Any, Array]:
        nodes = self._on_line.nodes()
        return *self._pair_on_line(nodes.positions), nodes.probability

    @cached_property
    def _on_line(self) -> Any:
        """The posterior of θ or log σ, in doubles."""
        posterior = type(self.posterior)(self.posterior.problem) if self.posterior.digits else self.posterior
        return posterior.log if posterior.problem.log_scale else posterior

    def _draws(self, size: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        return self._pair(self.posterior.rvs(size, rng))

    @cached_property
    def _typical(self) -> tuple[float, float]:
        return self._pair(float(self.posterior.median()))

    def mean(self) -> float:
        parameter, error = float(self.posterior.mean()), self._error_moments()[0]
        return parameter * error if self.posterior.problem.log_scale else parameter + error

    def var(self) -> float:
        mean, variance = self._error_moments()
        if not self.posterior.problem.log_scale:
            return float(self.posterior.var()) + variance
        return float(self.posterior.moment(2)) * variance + (float(self.posterior.var()) * mean**2 if mean else 0)


class JointPredictive(PredictiveLaw):
    """μ + σ·z."""

    def _average(self, function: Conditional, x: float) -> float:
        def at(nodes: Any) -> list[Array]:
            return [function(nodes.location, nodes.log_scale)]

        with np.errstate(over="ignore"):
            nodes = self.posterior.nodes(at)
            return float(nodes.probability @ at(nodes)[0])

    def _nodes(self) -> tuple[Any, Any, Array]:
        nodes = self.posterior.nodes()
        return nodes.location, nodes.log_scale, nodes.probability

    def _draws(self, size: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        location, scale = self.posterior.rvs(size, rng)
        return location, scale

    @cached_property
    def _typical(self) -> tuple[float, float]:
        return float(self.posterior.location.median()), float(self.posterior.scale.median())

    def mean(self) -> float:
        return float(self.posterior.location.mean()) + float(self.posterior.scale.mean()) * self._error_moments()[0]

    def var(self) -> float:
        (mean, variance), centre = self._error_moments(), self.mean()
        bound = float(self.posterior.location.var()) + float(self.posterior.scale.moment(2)) * variance
        if not math.isfinite(bound):
            return bound

        def squared_distance(mu: Array, u: Array) -> Array:
            sigma = np.exp(np.minimum(u, 300))
            return np.asarray((mu + sigma * mean - centre) ** 2 + sigma**2 * variance)

        return self._average(squared_distance, centre)
