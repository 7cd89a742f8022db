"""The response of a location-scale model. Its grid is in log σ and (μ − estimate)/σ."""

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from credence.analysis.response.edits import (
    Added,
    Grid,
    Level,
    Response,
    Source,
    axis,
    log_kernel,
    mode_of,
    with_doubtful,
)
from credence.formulas.arithmetic import Array
from credence.posterior.joint import JointPosterior, JointProblem, Observed

_MOST_LOG_RATIO = 200.0


class PlaneResponse(Response):
    names = ("μ", "log σ")
    tolerance = 1e-3
    levels = (Level(1 / 4), Level(1 / 8), Level(1 / 16))

    def problem_of(self, sources: Sequence[Source]) -> JointProblem:
        assert self.spec.scale_prior is not None
        observed = sorted((Observed(*source) for source in sources), key=lambda one: one.value)
        return JointProblem(self.spec.prior, self.spec.scale_prior, tuple(observed))

    def marginals(self, problem: JointProblem) -> list[Any]:
        posterior = JointPosterior(problem)
        return [posterior.location, posterior.scale.log]

    def has_variances(self, problem: JointProblem) -> bool:
        return problem.has_moment("location", 2) and problem.has_moment("scale", "1/100")

    @property
    def unit(self) -> float:
        return math.exp(self.estimate[1])

    @cached_property
    def _centres(self) -> Array:
        return np.array([float(centre - self.estimate[0]) for centre in self.problem.centres])

    def _log_density(self, offsets: Array, log_ratios: Array) -> Array:
        """The log density of (μ/σ, log σ), both given as differences from the estimate."""
        nearest = np.abs(self._centres).argmin()
        y = (offsets - self._centres[nearest]) / (self.unit * np.exp(log_ratios))
        return np.asarray(self.problem.log_density(nearest, y, log_ratios + float(self.estimate[1])))

    def grid(self, level: Level, factors: Sequence[Added]) -> Grid:
        return self._grid(level.step)

    @cached_property
    def _grid(self) -> Callable[[float], Grid]:
        return cache(self._new_grid)

    def _new_grid(self, step: float) -> Grid:
        across, across_weights, across_rules = axis(step, 6.0)
        up, up_weights, up_rules = axis(step, min(5.0, math.asinh(_MOST_LOG_RATIO / self.spread[1])))
        log_ratios = np.repeat(self.spread[1] * up, len(across))
        offsets = np.tile(self.spread[0] * across, len(up)) * np.exp(log_ratios)
        log_weights = np.add.outer(up_weights, across_weights).ravel() + np.log(self.spread.prod() / self.unit)
        rules = up_rules[:, None] * across_rules[None]
        rules[..., 2] = np.add.outer(up_rules[:, 2], across_rules[:, 2])
        log_mass = self._log_density(offsets, log_ratios) + log_weights
        grid = Grid(np.stack([offsets, log_ratios])[:, None], log_mass[None], rules.reshape(-1, 3))
        return with_doubtful(grid, *self._other_modes)

    @cached_property
    def _other_modes(self) -> tuple[Array, Array]:
        others = self.problem.modes()[1:]
        places = [(self._centres[m.centre] + m.y * np.exp(m.u), m.u - float(self.estimate[1])) for m in others]
        return np.array(places).reshape(-1, 2).T, np.array([mode.log_mass for mode in others])

    def log_factor(self, added: Added, parameters: Array) -> Array:
        offsets, log_ratios = parameters
        residuals = added.residuals(offsets) / (self.unit * np.exp(log_ratios))
        return np.asarray(log_kernel(added.errors, residuals) - log_ratios)

    def mode_at(self, added: Added, level: Level) -> tuple[Array, Array]:
        centre, width = mode_of(added.errors)
        offsets, log_ratios = added.offsets - centre * added.scales * self.unit, np.zeros(len(added.offsets))
        log_mass = self._log_density(offsets, log_ratios) + np.log(8 * width * added.scales)
        resolved = np.abs(offsets) * level.step < width * added.scales * self.unit / 2
        return np.stack([offsets, log_ratios]), np.where(resolved, -np.inf, log_mass)
