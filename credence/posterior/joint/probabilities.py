"""Tail probabilities of μ and of log σ.

A converged panel holds a polynomial that is as accurate as its integral, so most probabilities are read off the mesh.
One that is too small for that, or that the slices do not resolve, gets its own integral over the cut-down support.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from credence.formulas.arithmetic import Exact, rational
from credence.posterior.joint.cubature import ACCURACY, integrate
from credence.posterior.joint.kernel import signed_sum
from credence.posterior.joint.modes import Survey
from credence.posterior.joint.nodes import OUTER_ORDER, Mesh
from credence.posterior.joint.problem import JointProblem
from credence.posterior.joint.surface import Surface, log_size
from credence.quadrature.batch_panels import Array, fraction_holding, mass_below, rule, truncation_error

_PART_OF_A_PANEL = 0.2
"""Integrating a Legendre polynomial of high degree over part of its range shrinks it at least this much."""
_SKIPPED = 5e-11
"""The most probability that the mesh leaves out as negligible."""
_LEVELS = 1 / (1 + np.exp(-np.sinh(np.linspace(-3.3, 3.3, 41))))


def _errors(mass: Array) -> Array:
    return truncation_error(mass / rule(mass.shape[1]).weights)


def _judged(probability: float, truncation: float) -> tuple[float, bool]:
    return float(probability), bool(_PART_OF_A_PANEL * truncation + _SKIPPED < ACCURACY * probability)


def _beyond(mass: Array, start: Array, stop: Array, s: Array, outward: Array) -> Array:
    """The mass of each panel past s, in the direction of growing s where `outward` and otherwise back from it."""
    whole, fraction = mass.sum(axis=1), (s - start) / (stop - start)
    before = np.where(fraction >= 1, whole, 0.0)
    cut = (fraction > 0) & (fraction < 1)
    before[cut] = mass_below(mass[cut], fraction[cut])
    return np.where(outward, whole - before, before)


@dataclass(frozen=True)
class Tails:
    """The probabilities on `side` (−1 below, 1 above) of a point."""

    problem: JointProblem
    mesh: Mesh

    @cached_property
    def _line_mass(self) -> Array:
        return np.asarray(self.mesh.probability.sum(axis=1))

    @cached_property
    def _line_errors(self) -> Array:
        return _errors(self.mesh.probability)

    def by_slice(self, line_values: Array) -> Array:
        """The sum of a value over the panels of each slice, with a line for each panel in log σ."""
        slices = len(self.mesh.anchor) * OUTER_ORDER
        return np.bincount(self.mesh.lines.slice, line_values, slices).reshape(-1, OUTER_ORDER)

    @cached_property
    def slice_mass(self) -> Array:
        """The probability of each slice."""
        return self.by_slice(self._line_mass)

    def read_log_scale(self, point: float, side: int) -> tuple[float, bool]:
        """A probability for log σ from the mesh, and whether it is accurate."""
        mesh = self.mesh
        s = np.arcsinh((point - mesh.anchor) / mesh.step)
        found = _beyond(self.slice_mass, mesh.start, mesh.stop, s, np.sign(mesh.step) == side)
        return _judged(found.sum(), _errors(self.slice_mass)[found != 0].sum())

    def read_location(self, point: Exact, side: int) -> tuple[float, bool]:
        """A probability for μ from the mesh, and whether it is accurate."""
        mesh, lines = self.mesh, self.mesh.lines
        centre, shift, sign, _, log_scale = (values[:, 0] for values in lines.points.arrays)
        apart = np.zeros((2, len(mesh.surface.centres)))
        for index in np.unique(centre):
            difference = point - mesh.surface.centres[index]
            apart[:, index] = (difference > 0) - (difference < 0), log_size(difference)
        with np.errstate(all="ignore"):
            way, log_y = signed_sum(apart[0, centre], apart[1, centre] - log_scale, -np.sign(shift), np.log(abs(shift)))
            log_reach = log_y - lines.log_width
            s = way * sign * np.where(log_reach > 30, log_reach + np.log(2), np.arcsinh(np.exp(log_reach)))
        found = _beyond(mesh.probability, lines.start, lines.stop, s, sign == side)
        return _judged(found.sum(), self._line_errors[found != 0].sum() + _errors(self.by_slice(found)).sum())

    def log_scale(self, point: float, side: int) -> float:
        """A probability for log σ."""
        probability, accurate = self.read_log_scale(point, side)
        return probability if accurate else float(np.exp(self.log_of_log_scale(point, side)))

    def log_of_log_scale(self, point: float, side: int) -> float:
        """The log of a probability for log σ, by its own integral."""
        return self._log_share(Surface(self.problem, log_scale_range=(point, np.inf) if side > 0 else (-np.inf, point)))

    def location(self, point: Exact, side: int) -> float:
        """A probability for μ."""
        probability, accurate = self.read_location(point, side)
        if accurate:
            return probability
        return float(np.exp(self._log_share(Surface(self.problem, (point, None) if side > 0 else (None, point)))))

    def _log_share(self, surface: Surface) -> float:
        if surface.is_empty:
            return -np.inf
        with np.errstate(all="ignore"):
            survey = Survey.of(surface)
            if survey.heights(None).max() == -np.inf:
                return -np.inf
        return min(integrate(survey).log_integral - self.mesh.log_integral, 0.0)

    def log_scale_grid(self) -> list[float]:
        """Values of log σ that resolve its density, in increasing order."""
        return list(np.unique(self.mesh.lines.points.log_scale).tolist())

    def location_grid(self) -> list[Exact]:
        """Values of μ that resolve its density, in increasing order: quantiles of the nodes around each centre."""
        points, grid = self.mesh.lines.points, set()
        sign, log_y = points.signed_log_y
        centres = np.flatnonzero(np.bincount(points.centre[:, 0], self._line_mass) > _LEVELS[0])
        for centre in centres:
            own = points.centre[:, 0] == centre
            with np.errstate(over="ignore", under="ignore"):
                offsets = np.clip(sign[own] * np.exp(log_y[own] + points.log_scale[own]), -1e308, 1e308)
            levels = _LEVELS[:: 1 + len(centres) // 8]
            quantiles = np.quantile(offsets, levels, weights=self.mesh.probability[own], method="inverted_cdf")
            grid |= {self.mesh.surface.centres[centre] + rational(offset) for offset in quantiles.tolist()}
        return sorted(grid)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draws of μ and of log σ.

        Each marginal is exact. A draw of μ comes from the slice whose share of the probability holds that of log σ.
        """
        mesh, lines, whole = self.mesh, self.mesh.lines, self._line_mass
        chosen = rng.choice(len(whole), size, p=whole / whole.sum())
        fraction = fraction_holding(mesh.probability[chosen], rng.random(size) * whole[chosen])
        s = lines.start[chosen] + (lines.stop - lines.start)[chosen] * fraction
        log_reach = lines.log_width[chosen] + s - np.log(2) + np.log(-np.expm1(-2 * s))
        location = mesh.surface.location(replace(lines.points[chosen], log_reach=log_reach[:, None]))[:, 0]
        panel, node = np.divmod(lines.slice[chosen], OUTER_ORDER)
        below = self.slice_mass.cumsum(axis=1)[panel, node] - rng.random(size) * self.slice_mass[panel, node]
        s = mesh.start[panel] + (mesh.stop - mesh.start)[panel] * fraction_holding(self.slice_mass[panel], below)
        return location, mesh.anchor[panel] + mesh.step[panel] * np.sinh(s)


def solve(excess: Callable[[float], float], start: float, step: float) -> float:
    """The root of an increasing function, bracketed by steps that grow from `start`; ±∞ if there is none."""
    from scipy.optimize import brentq

    excess = cache(excess)
    direction, near = (1 if excess(start) < 0 else -1), start
    while excess(far := near + direction * step) * direction < 0:
        near, step = far, 4 * step
        if step > 1e300:
            return direction * np.inf
    return float(brentq(excess, near, far, xtol=1e-12, rtol=1e-15))
