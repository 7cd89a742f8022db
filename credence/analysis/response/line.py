"""The response of a location or a scale model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from credence.analysis.response.edits import Added, Grid, Response, Source, axis, log_kernel, mode_of, with_doubtful
from credence.formulas.arithmetic import DOUBLES, Array
from credence.posterior import Posterior, Problem

_NEGLIGIBLE = 700.0
_NODES_PER_WIDTH = 2
_MODE_WIDTHS = 8.0
"""A mode's mass is at most about its height times this many of its widths."""


class LineResponse(Response):
    tolerance = 1e-5
    steps = (1 / 8, 1 / 32, 1 / 256)

    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("log σ",) if self.spec.family == "scale" else ("θ",)

    def problem_of(self, sources: Sequence[Source]) -> Problem:
        placed = [source for source in sources if source.position is not None]
        zeros = tuple((source.errors, source.size) for source in sources if source.position is None)
        problem = Problem.on_line(self.spec.on_line(self.spec.prior), placed, self.spec.family == "scale")
        return replace(problem, zeros=zeros)

    def marginals(self, problem: Problem) -> list[Any]:
        posterior = Posterior(problem)
        return [posterior.log if problem.log_scale else posterior]

    def has_variances(self, problem: Problem) -> bool:
        return problem.has_moment(2)

    def _log_density(self, offsets: Array) -> Array:
        if self._in_gap:
            return np.full(offsets.shape, np.nan)
        return self.problem.log_increment(self.estimate[0], offsets)

    @cached_property
    def _in_gap(self) -> bool:
        """Whether the mean lies in a gap of the support. No grid about it is then of use."""
        return bool(self.problem.log_density_at(self.estimate[0]) == -np.inf)

    @cached_property
    def _reach(self) -> float:
        for reach in (5.0, 8.0):
            if self._log_density(self.spread[0] * np.sinh([-reach, reach])).max() < -_NEGLIGIBLE:
                return reach
        return 14.0

    def _unresolved(self, offsets: Array, widths: Array, step: float) -> Array:
        """The log mass of modes at these offsets, or -inf for those that the grid resolves."""
        spacing = step * np.hypot(offsets, self.spread[0])
        missed = (_NODES_PER_WIDTH * spacing > widths) | (np.abs(offsets) > self.spread[0] * np.sinh(self._reach))
        missed &= np.abs(offsets) > 4 * self.spread[0] * (widths >= self.spread[0])
        log_mass = np.full(len(offsets), -np.inf)
        log_mass[missed] = self._log_density(offsets[missed]) + np.log(_MODE_WIDTHS * widths[missed])
        return log_mass

    def grid(self, step: float) -> Grid:
        nodes, log_weights, rules = axis(step, self._reach)
        offsets = self.spread[0] * nodes
        grid = Grid(offsets[None], self._log_density(offsets) + log_weights + np.log(self.spread[0]), rules)
        clusters = self.problem.clusters()
        with DOUBLES.active():
            places = DOUBLES.numbers([cluster.position - self.estimate[0] for cluster in clusters])
            widths = DOUBLES.numbers([cluster.width for cluster in clusters])
        # A cluster beyond the range of doubles stays nan, which sends every edit to a fresh fit.
        known = np.isfinite(places)
        log_mass = np.full(len(places), np.nan)
        log_mass[known] = self._unresolved(places[known], widths[known], step)
        kept = log_mass != -np.inf
        return with_doubtful(grid, places[None, kept], log_mass[kept])

    def log_factor(self, added: Added, parameters: Array) -> Array:
        return log_kernel(added.errors, added.residuals(parameters[0]))

    def mode_at(self, added: Added, step: float) -> tuple[Array, Array]:
        centre, width = mode_of(added.errors)
        places = added.offsets - centre * added.scales
        return places[None], self._unresolved(places, width * added.scales / np.sqrt(added.size), step)
