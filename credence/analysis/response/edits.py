"""The change in the estimate for many edits of one sample, without fitting each.

An edit multiplies the posterior by a few error densities or their reciprocals. So the posterior is evaluated once, on
a grid that is uniform in asinh of the distance from its centre, and each edit reweights that grid. The rule there is
checked against a coarser one, against the mass at the edges, and against the mass at any mode too narrow for the grid.
An edit that fails goes on to a finer grid, and after the last it is fitted afresh.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from credence.densities import Density
from credence.densities.specification import Specification
from credence.errors import ImproperPosterior
from credence.formulas.arithmetic import DOUBLES, Array, Exact, rational
from credence.formulas.compile import compile_expression
from credence.formulas.symbols import Z

_BLOCK = 1 << 16
_NORMAL_IQR = 1.3489795003921635
_EPSILON = np.finfo(float).eps


class Source(NamedTuple):
    """`size` equal observations on the line. A zero in a scale model has no position."""

    errors: Density
    position: Exact | None
    scale: Exact
    size: int


class Added(NamedTuple):
    """Observations that each edit adds (or takes away, if `size` is negative), at `offsets` from the centre.

    `nudge` is added exactly, so that it separates observations at any distance.
    """

    errors: Density
    offsets: Array
    scales: Array
    size: int = 1
    nudge: float = 0.0

    def residuals(self, locations: Array) -> Array:
        """(x − location)/scale, a row for each edit."""
        return np.asarray(((self.offsets[:, None] - locations) + self.nudge) / self.scales[:, None])

    def take(self, rows: Array) -> "Added":
        return self._replace(offsets=self.offsets[rows], scales=self.scales[rows])


class Level(NamedTuple):
    """How fine a grid is: its step in asinh, and whether it is split at kinks and around the edits' own modes."""

    step: float
    kinks: bool = False
    modes: bool = False


class Grid(NamedTuple):
    """Nodes with their parameters (measured from the estimate) and log masses: one row, or a row for each edit.

    The columns of `rules` weight the nodes for the full rule, for a coarser one, and for the doubtful mass.
    """

    parameters: Array
    log_mass: Array
    rules: Array


class Shifts(NamedTuple):
    """A row for each edit and a column for each parameter; nan where the edit leaves no proper posterior."""

    values: Array
    errors: Array


def log_kernel(errors: Density, z: Array) -> Array:
    """The log kernel in doubles, -inf outside the support."""
    lower, upper = map(float, errors.support)
    values = np.broadcast_to(compile_expression(errors.log_kernel, [Z])(np.clip(z, lower, upper)), z.shape)
    return values if lower == -np.inf and upper == np.inf else np.where((z < lower) | (z > upper), -np.inf, values)


def mode_of(errors: Density) -> tuple[float, float]:
    """The centre of the density's main mode, and the width of its narrowest."""
    landmarks = [(float(centre), float(width)) for centre, width in errors.landmarks] or [(0.0, 1.0)]
    return landmarks[0][0], min(width for _, width in landmarks)


class Response(ABC):
    """Estimates are posterior means, or medians if a variance is missing or `use_mean` is false."""

    names: tuple[str, ...]
    tolerance: float
    """The error allowed in a shift, in units of `spread`."""
    levels: tuple[Level, ...]

    def __init__(self, spec: Specification, sources: tuple[Source, ...], use_mean: bool) -> None:
        self.spec, self.sources, self.use_mean = spec, sources, use_mean
        self.problem = self.problem_of(sources)
        laws = self.marginals(self.problem)
        self.statistic = "mean" if use_mean and self.has_variances(self.problem) else "median"
        self.estimate = [rational(getattr(law, self.statistic)()) for law in laws]
        self.spread = np.array([self._spread(law) for law in laws])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self.sources, self.use_mean)

    def _spread(self, law: Any) -> float:
        return float(law.std() if self.statistic == "mean" else (law.ppf(0.75) - law.ppf(0.25)) / _NORMAL_IQR)

    @abstractmethod
    def problem_of(self, sources: Sequence[Source]) -> Any:
        """The posterior for these observations, before any quadrature."""

    @abstractmethod
    def marginals(self, problem: Any) -> list[Any]:
        """The posterior law of each parameter."""

    @abstractmethod
    def has_variances(self, problem: Any) -> bool:
        """Whether every parameter has a posterior variance."""

    @abstractmethod
    def grid(self, level: Level, factors: Sequence[Added]) -> Grid:
        """The grid for these edits, followed by a doubtful node at each mode that it cannot resolve."""

    @abstractmethod
    def log_factor(self, added: Added, parameters: Array) -> Array:
        """The log likelihood of one added observation: a row for each edit, broadcast against `parameters`."""

    @abstractmethod
    def mode_at(self, added: Added, level: Level) -> tuple[Array, Array]:
        """For each edit, the parameters at its observation, and the unedited log mass there if the grid may miss it."""

    @property
    def unit(self) -> float:
        """The scale that the model estimates for its errors, or 1 if it is known."""
        return 1.0

    @cached_property
    def offsets(self) -> Array:
        """Each source's distance from the estimate; nan for a zero in a scale model."""
        placed = np.array([source.position is not None for source in self.sources], bool)
        offsets, centre = np.full(len(placed), np.nan), self.estimate[0]
        with DOUBLES.active():
            offsets[placed] = DOUBLES.numbers([s.position - centre for s in self.sources if s.position is not None])
        return offsets

    def shifts(self, added: Sequence[Added] = (), removed: Array | None = None) -> Shifts:
        """The estimate after each edit less the estimate now. `removed` names sources that share one error density."""
        factors = list(added)
        if removed is not None:
            scales = np.array([float(self.sources[i].scale) for i in removed])
            factors.append(Added(self.sources[removed[0]].errors, self.offsets[removed], scales, -1))
        values = np.full((len(factors[0].offsets), len(self.names)), np.nan)
        errors = np.full(values.shape, np.inf)
        pending = np.arange(len(values))
        for level in self.levels if self.statistic == "mean" else ():
            size = len(self.grid(level, [factor.take(pending[:1]) for factor in factors]).rules)
            for rows in np.array_split(pending, min(len(pending), 1 + len(pending) * size // _BLOCK)):
                values[rows], errors[rows] = self._reweighted([factor.take(rows) for factor in factors], level)
            pending = pending[~(errors[pending] <= self.tolerance * self.spread).all(axis=1)]
            if not len(pending):
                break
        for row in pending.tolist():
            values[row] = self._refitted(added, row, None if removed is None else removed[row])
            errors[row] = 1e-8 * (self.spread + np.abs(values[row]))
        return Shifts(values, errors)

    def _reweighted(self, factors: Sequence[Added], level: Level) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            grid = self.grid(level, factors)
            terms = [factor.size * self.log_factor(factor, grid.parameters) for factor in factors]
            logs = np.where(grid.log_mass == -np.inf, -np.inf, grid.log_mass + sum(terms))
            top = logs.argmax(axis=1)[:, None]
            peak = np.take_along_axis(logs, top, 1)
            mass = np.exp(logs - peak)
            moments = mass * grid.parameters
            total, coarse, doubtful = (mass @ grid.rules).T[:, :, None]
            fine_moments, coarse_moments, _ = (moments @ grid.rules).T
            means = fine_moments / total
            error = np.abs(coarse_moments / coarse - means) + np.abs(coarse / total - 1) * self.spread
            reach = np.abs(means) + self.spread
            error += ((np.abs(moments) @ grid.rules[:, 2]).T + doubtful * reach) / total
            error += _EPSILON * sum(np.abs(np.take_along_axis(term, top, 1)) for term in terms) * reach
            for factor in (factor for factor in factors if factor.size > 0):
                place, log_mass = self.mode_at(factor, level)
                there = log_mass[:, None] + sum(f.size * self.log_factor(f, place[:, :, None]) for f in factors)
                error += (
                    np.where(log_mass[:, None] == -np.inf, 0, np.exp(there - peak)) * (np.abs(place.T) + reach) / total
                )
        return means, error

    def _refitted(self, added: Sequence[Added], row: int, removed: int | None) -> Array:
        sources = [s._replace(size=s.size - (i == removed)) for i, s in enumerate(self.sources)]
        for errors, offsets, scales, size, nudge in added:
            position = self.estimate[0] + mpq(offsets[row]) + mpq(nudge)
            sources.append(Source(errors, position, mpq(repr(float(scales[row]))), size))
        try:
            laws = self.marginals(self.problem_of([source for source in sources if source.size]))
        except ImproperPosterior:
            return np.full(len(self.names), np.nan)
        estimates = [getattr(law, self.statistic)() for law in laws]
        pairs = zip(estimates, self.estimate, strict=True)
        return np.array([float(rational(new) - old) if abs(new) < np.inf else np.nan for new, old in pairs])


def axis(step: float, reach: float) -> tuple[Array, Array, Array]:
    """The nodes sinh(s) for |s| ≤ reach, their log weights, and the three rules of a `Grid`."""
    index = np.arange(-round(reach / step), round(reach / step) + 1)
    rules = np.stack([np.ones(len(index)), 2.0 * (index % 2 == 0), (np.abs(index) == index[-1]) / step], axis=1)
    return np.sinh(index * step), np.log(step * np.cosh(index * step)), rules


def with_doubtful(grid: Grid, parameters: Array, log_mass: Array) -> Grid:
    """The grid with further nodes that count only as doubtful mass."""
    rules = np.vstack([grid.rules, np.tile([0.0, 0.0, 1.0], (len(log_mass), 1))])
    more = np.broadcast_to(parameters[:, None], (*grid.parameters.shape[:2], len(log_mass)))
    masses = np.hstack([grid.log_mass, np.broadcast_to(log_mass, more.shape[1:])])
    return Grid(np.concatenate([grid.parameters, more], axis=2), masses, rules)
