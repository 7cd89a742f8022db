"""The response of a location or a scale model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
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
from credence.analysis.response.panels import Panels
from credence.densities import Density
from credence.formulas.arithmetic import DOUBLES, Array
from credence.posterior import Posterior, Problem

_NEGLIGIBLE = 700.0
_NODES_PER_WIDTH = 2
_MODE_WIDTHS = 8.0
"""A mode's mass is at most about its height times this many of its widths."""
_STEPS_PER_PANEL = 8
_KINK_DEPTH = 30.0
"""A kink where the log density is this far below its peak gets no panel edge."""
_LADDER = np.outer([-1, 1], 2.0 ** np.arange(-1, 16)).ravel()
"""Panel edges about a new mode, in its widths."""


class LineResponse(Response):
    tolerance = 1e-5
    levels = (Level(1 / 8), Level(1 / 32), Level(1 / 16, kinks=True), Level(1 / 32, kinks=True, modes=True))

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
        missed = (_NODES_PER_WIDTH * spacing > widths) | (np.abs(offsets) > self.spread[0] * np.sinh(self._reach - 1))
        missed &= np.abs(offsets) > 4 * self.spread[0] * (widths >= self.spread[0])
        log_mass = np.full(len(offsets), -np.inf)
        log_mass[missed] = self._log_density(offsets[missed]) + np.log(_MODE_WIDTHS * widths[missed])
        return log_mass

    def grid(self, level: Level, factors: Sequence[Added]) -> Grid:
        shared, doubtful = self._shared(level)
        if isinstance(shared, Panels):
            cuts = [_cuts(factor, level.modes) for factor in factors if factor.size > 0]
            shared = shared.split_at(np.hstack([np.empty((len(factors[0].offsets), 0)), *cuts]))
        return with_doubtful(shared, *doubtful)

    @cached_property
    def _shared(self) -> Callable[[Level], tuple[Grid | Panels, tuple[Array, Array]]]:
        """What a level has in common for all edits, with the modes that it does not resolve."""
        return cache(
            lambda level: ((self._panels if level.kinks else self._even)(level.step), self._missed(level.step))
        )

    def _even(self, step: float) -> Grid:
        nodes, log_weights, rules = axis(step, self._reach)
        offsets = self.spread[0] * nodes
        return Grid(offsets[None, None], (self._log_density(offsets) + log_weights)[None] + np.log(self.spread), rules)

    def _panels(self, step: float) -> Panels:
        edges = self.spread[0] * axis(_STEPS_PER_PANEL * step, self._reach)[0]
        of_prior = _kinks(self.spec.on_line(self.spec.prior)) - float(self.estimate[0])
        of_data = [x - float(s.scale) * _kinks(s.errors) for s, x in zip(self.sources, self.offsets, strict=True)]
        kinks = np.concatenate([of_prior, *of_data])
        heights = self._log_density(edges)
        # Between two edges the higher one counts, so that the end of a support is kept.
        beside = np.maximum(heights[:-1], heights[1:])[np.searchsorted(edges[1:-1], kinks)]
        matter = (np.abs(kinks) < edges[-2]) & (beside > heights.max() - _KINK_DEPTH)
        return Panels(np.append(edges, kinks[matter]), self._log_density)

    def _missed(self, step: float) -> tuple[Array, Array]:
        clusters = self.problem.clusters()
        with DOUBLES.active():
            places = DOUBLES.numbers([cluster.position - self.estimate[0] for cluster in clusters])
            widths = DOUBLES.numbers([cluster.width for cluster in clusters])
        # A cluster beyond the range of doubles stays nan, which sends every edit to a fresh fit.
        known = np.isfinite(places)
        log_mass = np.full(len(places), np.nan)
        log_mass[known] = self._unresolved(places[known], widths[known], step)
        kept = log_mass != -np.inf
        return places[None, kept], log_mass[kept]

    def log_factor(self, added: Added, parameters: Array) -> Array:
        return log_kernel(added.errors, added.residuals(parameters[0]))

    def mode_at(self, added: Added, level: Level) -> tuple[Array, Array]:
        places, widths = _new_mode(added)
        return places[None], self._unresolved(places, widths, 1 / _LADDER[-1] / 2 if level.modes else level.step)


def _new_mode(added: Added) -> tuple[Array, Array]:
    """The place and width of each edit's own mode."""
    centre, width = mode_of(added.errors)
    return added.offsets - centre * added.scales, width * added.scales / np.sqrt(added.size)


def _cuts(added: Added, around_mode: bool) -> Array:
    """Where each edit's likelihood is not smooth, and a ladder about its mode if that is asked for."""
    kinks = (added.offsets + added.nudge)[:, None] - added.scales[:, None] * _kinks(added.errors)
    places, widths = _new_mode(added)
    return np.hstack([kinks, places[:, None] + widths[:, None] * _LADDER]) if around_mode else np.asarray(kinks)


@lru_cache(maxsize=64)
def _kinks(law: Density) -> Array:
    return np.array([float(z) for z in (*law.breakpoints, *law.support) if z.is_finite])
