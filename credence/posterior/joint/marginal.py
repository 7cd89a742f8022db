"""What the marginal laws of μ, σ and log σ have in common, in doubles."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from credence.display import Displayed, Summary
from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import Exact, rational
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.posterior.joint.integral import Integral
from credence.posterior.joint.kernel import signed_sum
from credence.posterior.joint.nodes import Mesh
from credence.posterior.joint.surface import Points
from credence.posterior.sample import read_number
from credence.quadrature.batch_panels import Array


@dataclass(frozen=True, repr=False)
class Marginal(Displayed):
    """The posterior law of one parameter, to 8 digits."""

    integral: Integral
    name: ClassVar[str]

    @abstractmethod
    def _values(self, points: Points) -> Array:
        """The parameter at the points."""

    @abstractmethod
    def _integrable(self, log_weight: sp.Expr) -> bool:
        """Whether a positive function of the parameter, given by its log in Z, has a finite expectation."""

    @abstractmethod
    def _mesh(self, p: float) -> Mesh:
        """Nodes on which the p-th moment converges."""

    @abstractmethod
    def _deviation(self, points: Points) -> tuple[Array, Array]:
        """The sign and the log size of the parameter less `_origin`."""

    @abstractmethod
    def _tail(self, point: Exact, side: int) -> float:
        """The probability below (side −1) or above a point."""

    @abstractmethod
    def _quantile(self, probability: float, side: int) -> float:
        """The point with a probability of at most one half on its `side`."""

    @abstractmethod
    def _logpdf(self, point: Exact) -> float:
        """The log density at a point."""

    @abstractmethod
    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        """Independent draws."""

    @property
    @abstractmethod
    def _support(self) -> tuple[float, float]:
        """The ends of the support."""

    @property
    def _origin(self) -> float:
        return 0.0

    def _has_moment(self, p: float) -> bool:
        return self._integrable(exact(p) * sp.log(abs(Z)))

    def _missing_moment(self, p: float) -> float:
        """∞ with the sign of the side that diverges, or nan if both do and their signs differ."""
        if self._support[0] >= 0 or p % 2 == 0:
            return math.inf
        weights = (sp.Piecewise((exact(p) * sp.log(abs(Z)), side * Z > 0), (0, True)) for side in (-1, 1))
        return sum(
            side * math.inf for side, weight in zip((-1, 1), weights, strict=True) if not self._integrable(weight)
        )

    @cached_property
    def _mean_deviation(self) -> float:
        mesh = self._mesh(1)
        with np.errstate(all="ignore"):
            return _signed_mean(mesh, *self._deviation(mesh.lines.points))

    def mean(self) -> float:
        """The mean: ±∞ or nan if the tails say that there is none."""
        return _finite(self._origin + self._mean_deviation) if self._has_moment(1) else self._missing_moment(1)

    @cached_property
    def _log_variance(self) -> float:
        mesh, mean = self._mesh(2), _finite(self._mean_deviation)
        with np.errstate(all="ignore"):
            _, log_size = signed_sum(*self._deviation(mesh.lines.points), -np.sign(mean), np.log(abs(mean)))
            return mesh.log_sum(2 * log_size) - mesh.log_integral

    def _spread(self, power: float) -> float:
        if not self._has_moment(2):
            return math.inf if self._has_moment(1) else math.nan
        return _exponential(power * self._log_variance)

    def var(self) -> float:
        """The variance: ∞ if only the mean exists, and nan if not even that."""
        return self._spread(1)

    def std(self) -> float:
        """The standard deviation."""
        return self._spread(0.5)

    def moment(self, p: float) -> float:
        """The p-th moment about 0."""
        if self._support[0] < 0 and (p < 0 or p % 1):
            raise CredenceError(f"{self.name} can be negative, so a moment needs a whole order, 0 or more, not {p}")
        if not self._has_moment(p):
            return self._missing_moment(p)
        mesh, origin = self._mesh(p), self._origin
        with np.errstate(all="ignore"):
            sign, log_size = signed_sum(*self._deviation(mesh.lines.points), np.sign(origin), np.log(abs(origin)))
            return _finite(_signed_mean(mesh, sign**p, p * log_size)) if p else 1.0

    def expect(self, w: Any) -> float:
        """The expectation of a formula, a SymPy expression or a function of an array."""
        expression, function = read_function(w)
        if expression is not None and not self._integrable(sp.log(1 + expression**2) / 2):
            parts = {side: sp.log(1 + sp.Max(side * expression, 0)) for side in (-1, 1)}
            return sum(side * math.inf for side, part in parts.items() if not self._integrable(part))

        def functions(points: Points) -> list[Array]:
            return [np.broadcast_to(function(self._values(points)), points.log_reach.shape)]

        mesh = self.integral.mesh_for(functions=functions)
        with np.errstate(all="ignore"):
            values = functions(mesh.lines.points)[0]
            known = np.isfinite(values)
            if mesh.probability[~known].sum() > 1e-30:
                raise AccuracyError(f"the function is not a finite double everywhere that {self.name} has mass")
            return _signed_mean(mesh, np.where(known, np.sign(values), 0), np.where(known, np.log(abs(values)), 0))

    def cdf(self, t: Any) -> Any:
        """The probability below t."""
        return at_positions(t, lambda point: self._tail(point, -1), (0.0, 1.0))

    def sf(self, t: Any) -> Any:
        """The probability above t."""
        return at_positions(t, lambda point: self._tail(point, 1), (1.0, 0.0))

    def logpdf(self, t: Any) -> Any:
        """The log density."""
        return at_positions(t, self._logpdf, (-math.inf, -math.inf))

    def pdf(self, t: Any) -> Any:
        """The density."""
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(self.logpdf(t))

    def _inverse(self, q: Any, side: int) -> Any:
        def one(probability: float) -> float:
            if not 0 <= probability <= 1:
                raise CredenceError(f"a probability must lie between 0 and 1, not {probability:g}")
            small, way = (probability, side) if probability <= 0.5 else (1 - probability, -side)
            return self._quantile(small, way) if small else self._support[way > 0]

        return np.vectorize(one, otypes=[float])(np.asarray(q, float))[()]

    def ppf(self, q: Any) -> Any:
        """The point with probability q below it."""
        return self._inverse(q, -1)

    def isf(self, q: Any) -> Any:
        """The point with probability q above it."""
        return self._inverse(q, 1)

    def median(self) -> float:
        """The median."""
        return self._quantile(0.5, -1)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """The interval with equal tails."""
        if not 0 <= confidence <= 1:
            raise CredenceError(f"an interval's probability must lie between 0 and 1, not {confidence}")
        return self.ppf((1 - confidence) / 2), self.isf((1 - confidence) / 2)

    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Independent draws."""
        shape = () if size is None else size
        return self._draw(int(np.prod(shape)), np.random.default_rng(rng)).reshape(shape)[()]

    def summary(self) -> Summary:
        lower, upper = self.interval()
        rows = [
            ("median", self.median()),
            ("95% from", lower),
            ("to", upper),
            ("mean", self.mean()),
            ("sd", self.std()),
        ]
        return Summary(f"Posterior of {self.name}", rows)


def at_positions(positions: Any, function: Callable[[Exact], float], at_infinity: tuple[float, float]) -> Any:
    """A function of one exact number, at a user's number or at each of an array of them."""

    def one(position: Any) -> float:
        if isinstance(position, float) and math.isinf(position):
            return at_infinity[position > 0]
        return function(rational(read_number(position)))

    return np.vectorize(one, otypes=[float])(np.asarray(positions, object))[()]


def _signed_mean(mesh: Mesh, sign: Array, log_size: Array) -> float:
    log_mass = mesh.lines.log_mass
    return float(np.where(log_mass > -np.inf, sign * np.exp(log_mass - mesh.log_integral + log_size), 0.0).sum())


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise AccuracyError("the answer lies outside the range of a double; pass digits=")
    return value


def _exponential(log_value: float) -> float:
    return math.exp(log_value) if abs(log_value) < 708 else _finite(math.inf)
