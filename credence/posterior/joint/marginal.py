"""What the marginal laws of μ, σ and log σ have in common, in doubles."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from credence import asymptotics
from credence.budget import time_budget
from credence.display import Displayed, Summary
from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import DOUBLES, Exact, Mpmath, context, rational
from credence.formulas.compile import compile_expression, public_number
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.posterior.expectation import breakpoints_for, read_function
from credence.posterior.joint.cubature import integrate
from credence.posterior.joint.integral import Integral
from credence.posterior.joint.kernel import signed_sum
from credence.posterior.joint.modes import Survey
from credence.posterior.joint.nodes import Mesh
from credence.posterior.joint.surface import Points, Surface
from credence.progress import working
from credence.quadrature import integrand
from credence.quadrature.batch_panels import Array
from credence.quadrature.distribution import Mode
from credence.quadrature.numbers import read_number
from credence.quadrature.weights import function_weight
from credence.tails.joint.decay import X

_WIDE = context(64)
"""Numbers as precise as doubles, with no limit to their range."""


@dataclass(frozen=True, repr=False)
class Marginal(Displayed):
    """The posterior law of one parameter, to 8 digits."""

    integral: Integral
    name: ClassVar[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.integral,)

    @abstractmethod
    def _values(self, surface: Surface, points: Points) -> Array:
        """The parameter at points of a surface."""

    @abstractmethod
    def _between(self, lower: Exact | None, upper: Exact | None) -> Surface:
        """The surface with the parameter between two values."""

    @abstractmethod
    def _integrable(self, log_weight: sp.Expr) -> bool:
        """Whether a positive function of the parameter, given by its log in Z, has a finite expectation."""

    @abstractmethod
    def _mesh(self, p: float) -> Mesh:
        """Nodes on which the p-th moment converges."""

    @abstractmethod
    def _deviation(self, points: Points) -> tuple[Array, Array]:
        """The sign and the log size of the parameter less `_centre`."""

    @abstractmethod
    def _tail(self, point: Exact, side: int) -> Any:
        """The probability below (side −1) or above a point."""

    @abstractmethod
    def _quantile(self, probability: Exact, side: int) -> Any:
        """The point with a probability of at most one half on its `side`."""

    @abstractmethod
    def _logpdf(self, point: Exact) -> Any:
        """The log density at a point."""

    @abstractmethod
    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        """Independent draws."""

    @abstractmethod
    def _summits(self) -> list[tuple[Any, float]]:
        """The position and the mass of each mode."""

    @property
    @abstractmethod
    def _support(self) -> tuple[float, float]:
        """The ends of the support."""

    @property
    def _centre(self) -> Exact:
        return rational(0)

    def _result(self, value: Any) -> Any:
        """A float, or an mpf for a value beyond the range of floats."""
        rounded = float(value)
        fits = 1e-307 < abs(rounded) < math.inf or rounded == value or math.isnan(rounded)
        return rounded if fits else public_number(value, 64)

    def _has_moment(self, p: Any) -> bool:
        return self._integrable(exact(p) * sp.log(abs(Z)))

    def _missing_moment(self, p: Any) -> float:
        """∞ with the sign of the side that diverges, or nan if both do and their signs differ."""
        if self._support[0] >= 0 or p % 2 == 0:
            return math.inf
        weights = {side: sp.Piecewise((exact(p) * sp.log(abs(Z)), side * Z > 0), (0, True)) for side in (-1, 1)}
        return sum(side * math.inf for side, weight in weights.items() if not self._integrable(weight))

    def _about(self, points: Points, origin: Any) -> tuple[Array, Array]:
        """The sign and the log size of the parameter less `_centre` less `origin`."""
        return signed_sum(*self._deviation(points), -float(_WIDE.sign(origin)), float(_WIDE.log(abs(origin))))

    @cached_property
    def _mean_deviation(self) -> Any:
        mesh = self._mesh(1)
        with np.errstate(all="ignore"):
            return _signed_mean(mesh, *self._deviation(mesh.lines.points))

    @cached_property
    def _mean(self) -> Any:
        return _wide(self._centre) + self._mean_deviation

    @cached_property
    def _variance(self) -> Any:
        mesh = self._mesh(2)
        with np.errstate(all="ignore"):
            return _signed_mean(mesh, np.ones(1), 2 * self._about(mesh.lines.points, self._mean_deviation)[1])

    def _moment(self, p: float) -> Any:
        mesh = self._mesh(p)
        with np.errstate(all="ignore"):
            sign, log_size = self._about(mesh.lines.points, -_wide(self._centre))
            return _signed_mean(mesh, sign**p, p * log_size)

    def _expectation(self, w: Any, breakpoints: Sequence[Exact] = ()) -> Any:
        """The sum of an integral over each stretch between the points where w is not smooth."""
        function = partial(_on_array, w) if callable(w) else compile_expression(w, [Z])
        surfaces = [self._between(*ends) for ends in pairwise([None, *sorted(set(breakpoints)), None])]
        return sum(self._part(surface, function) for surface in surfaces if not surface.is_empty)

    def _part(self, surface: Surface, function: Callable[[Array], Array]) -> Any:
        def functions(points: Points) -> list[Array]:
            values = self._values(surface, points)
            return [np.broadcast_to(np.reshape(function(values.ravel()), values.shape), points.log_reach.shape)]

        with np.errstate(all="ignore"), working("Integrating over μ and σ"):
            mesh = integrate(Survey.of(surface), functions=functions)
            values = functions(mesh.lines.points)[0]
            known = np.isfinite(values)
            if mesh.probability[~known].sum() > 1e-30:
                raise AccuracyError(f"the function is not a finite double everywhere that {self.name} has mass")
            mean = _signed_mean(mesh, np.where(known, np.sign(values), 0), np.where(known, np.log(abs(values)), 0))
        return mean * _WIDE.exp(mesh.log_integral - self.integral.mesh.log_integral)

    def mean(self) -> Any:
        """The mean: ±∞ or nan if the tails say that there is none."""
        return self._result(self._mean if self._has_moment(1) else self._missing_moment(1))

    def _spread(self, power: float) -> Any:
        if self._has_moment(2):
            return self._result(self._variance**power)
        return self._result(math.inf if self._has_moment(1) or math.isinf(self._missing_moment(1)) else math.nan)

    def var(self) -> Any:
        """The variance: ∞ if it is infinite, and nan if there is no mean to measure it from."""
        return self._spread(1)

    def std(self) -> Any:
        """The standard deviation."""
        return self._spread(0.5)

    def moment(self, p: Any) -> Any:
        """The p-th moment about 0."""
        order = float(exact(p))
        if self.name != "σ" and (order < 0 or order % 1):
            raise CredenceError(f'a moment of {self.name} needs a whole order, 0 or more; use expect("abs(z)^({p})")')
        if order in (0, 1):
            return self.mean() if order else self._result(1.0)
        return self._result(self._moment(order) if self._has_moment(p) else self._missing_moment(order))

    def expect(self, w: Any, breakpoints: Sequence[Any] = ()) -> Any:
        """The expectation of a formula, a SymPy expression or a function.

        A formula's tails decide whether it is finite, and its kinks are found. Those of a function are best named.
        """
        w = read_function(w)
        infinite = 0.0 if callable(w) else infinite_expectation(w, self._integrable)
        points = [*map(read_number, breakpoints), *(() if callable(w) else breakpoints_for(w, self.name == "σ"))]
        infinite += 0.0 if callable(w) else sum(self._at_pole(w, exact(point)) for point in points[len(breakpoints) :])
        return self._result(infinite or self._expectation(w, [*map(rational, points)]))

    def _at_pole(self, w: sp.Expr, point: sp.Expr) -> float:
        """±∞ or nan if w has a pole that is not integrable at a point where the density is positive; otherwise 0."""
        with time_budget():
            beside = [w.subs(Z, point + side / X) for side in (-1, 1) if self._support[0] < point < self._support[1]]
            signs = [
                asymptotics.sign(each, X)
                for each in beside
                if not asymptotics.integrable(sp.log(1 + each**2) / 2 - 2 * sp.log(X), X)
            ]
        return sum(each * math.inf for each in signs) if signs and self._logpdf(rational(point)) > -math.inf else 0.0

    def _each(self, values: Any, function: Callable[[Any], Any]) -> Any:
        values = np.asarray(values, object)
        results = [self._result(function(value)) for value in values.flat]
        floats = all(isinstance(result, float) for result in results)
        return np.array(results, float if floats else object).reshape(values.shape) if values.ndim else results[0]

    def _at(self, positions: Any, function: Callable[[Exact], Any], at_infinity: tuple[float, float]) -> Any:
        def one(position: Any) -> Any:
            if position in (-math.inf, math.inf):
                return at_infinity[bool(position > 0)]
            return function(rational(read_number(position, "the point")))

        return self._each(positions, one)

    def cdf(self, t: Any) -> Any:
        """The probability below t."""
        return self._at(t, lambda point: self._tail(point, -1), (0.0, 1.0))

    def sf(self, t: Any) -> Any:
        """The probability above t."""
        return self._at(t, lambda point: self._tail(point, 1), (1.0, 0.0))

    def logpdf(self, t: Any) -> Any:
        """The log density."""
        return self._at(t, self._logpdf, (-math.inf, -math.inf))

    def pdf(self, t: Any) -> Any:
        """The density."""
        return self._at(t, lambda point: _exponential(self._logpdf(point)), (0.0, 0.0))

    def _inverse(self, probability: Exact, side: int) -> Any:
        small, way = (probability, side) if 2 * probability <= 1 else (1 - probability, -side)
        return self._quantile(small, way) if small else self._support[way > 0]

    def ppf(self, q: Any) -> Any:
        """The point with probability q below it."""
        return self._each(q, lambda level: self._inverse(_probability(level), -1))

    def isf(self, q: Any) -> Any:
        """The point with probability q above it."""
        return self._each(q, lambda level: self._inverse(_probability(level), 1))

    def median(self) -> Any:
        """The median."""
        return self.ppf(0.5)

    def interval(self, confidence: Any = 0.95) -> tuple[Any, Any]:
        """The interval with this probability and equal tails."""
        tail = (1 - _probability(confidence, decimal=True)) / 2
        return self.ppf(tail), self.isf(tail)

    def modes(self) -> list[Mode]:
        """The local maxima of the density from left to right, each with the mass between the minima beside it.

        They are found in doubles, and one with a mass below 1e-6 may be left out.
        """
        return [Mode(self._result(position), self._result(mass)) for position, mass in self._summits()]

    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Independent draws."""
        shape = () if size is None else size
        return self._draw(int(np.prod(shape)), np.random.default_rng(rng)).reshape(shape)[()]

    def _headline(self) -> list[Any]:
        """The median, the ends of the 95% interval, the mean and the standard deviation, for display."""
        return [self.median(), *self.interval(), self.mean(), self.std()]

    def summary(self) -> Summary:
        names = "median", "95% from", "95% to", "mean", "sd"
        return Summary(f"Posterior of {self.name}", list(zip(names, self._headline(), strict=True)))


def infinite_expectation(w: sp.Expr, integrable: Callable[[sp.Expr], bool]) -> float:
    """0 if E |w| is finite; otherwise ±∞, or nan when w has infinite mass of both signs."""
    if integrable(sp.log(1 + w**2) / 2):
        return 0.0
    return sum(side * math.inf for side in (-1, 1) if not integrable(sp.log(1 + sp.Max(side * w, 0))))


def _on_array(function: Callable[[Any], Any], values: Array) -> Array:
    return np.asarray(function_weight(function, None, False)(integrand.Points.around(rational(0), values), DOUBLES)[0])


def _probability(level: Any, decimal: bool = False) -> Exact:
    probability = rational(read_number(level, "the probability", decimal))
    if not 0 <= probability <= 1:
        raise CredenceError(f"a probability lies between 0 and 1, unlike {level!r:.40}")
    return probability


def _wide(number: Exact) -> Any:
    return Mpmath(_WIDE.prec).number(number)


def _exponential(log_value: Any) -> Any:
    return _WIDE.exp(log_value) if isinstance(log_value, float) else log_value.context.exp(log_value)


def _signed_mean(mesh: Mesh, sign: Array, log_size: Array) -> Any:
    """The mean of a function that is given by its sign and its log size, as an mpmath number."""
    logs = np.fmax(mesh.lines.log_mass + log_size, -np.inf)
    peak = max(logs.max(), -1e300)
    return float((sign * np.exp(logs - peak)).sum()) * _WIDE.exp(peak - mesh.log_integral)
