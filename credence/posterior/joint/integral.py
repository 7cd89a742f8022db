"""The integrals of one problem in doubles. One mesh serves the mass and the first two moments of μ and of σ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from credence.posterior.joint.cubature import ACCURACY, ROUNDING, Functions, integrate
from credence.posterior.joint.modes import Mode, Survey
from credence.posterior.joint.nodes import Mesh
from credence.posterior.joint.probabilities import Tails
from credence.posterior.joint.problem import JointProblem, Parameter
from credence.posterior.joint.slices import Tilt
from credence.posterior.joint.spike import Spike, advice, spike_edge
from credence.posterior.joint.surface import Points, Surface, as_double
from credence.progress import working
from credence.quadrature.batch_panels import Array

Signed = Callable[[Points], tuple[Array, Array]]
"""The sign and the log size of a function at the points."""


@dataclass(frozen=True)
class Integral:
    """A proper problem, and what has been computed about it."""

    problem: JointProblem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem,)

    @cached_property
    def main_mode(self) -> Mode:
        """The heaviest mode. μ is measured from its centre."""
        return self.problem.modes()[0]

    @property
    def suits_doubles(self) -> bool:
        """Whether the log density is small enough for a double to hold it to the accuracy promised."""
        return 2 * ROUNDING * abs(self.main_mode.log_mass) < ACCURACY

    def from_centre(self, points: Points) -> tuple[Array, Array]:
        """The sign and the log size of μ less the centre of the main mode."""
        return self.problem.surface.distance(points, self.main_mode.centre)

    def tilt(self, parameter: Parameter, p: float) -> Tilt:
        """A smooth weight that grows as the p-th power of a parameter."""
        if parameter == "scale":
            return lambda points: p * points.log_scale
        log_width = self.main_mode.log_y_width + self.main_mode.log_scale
        return lambda points: p / 2 * np.logaddexp(2 * self.from_centre(points)[1], 2 * log_width)

    def moments(self, parameter: Parameter) -> int:
        """How many of the first two moments exist."""
        return self._moments[parameter]

    @cached_property
    def _moments(self) -> dict[Parameter, int]:
        names: tuple[Parameter, ...] = ("location", "scale")
        return {name: next((p for p in (2, 1) if self.problem.has_moment(name, p)), 0) for name in names}

    def mesh_for(self, *tilts: Tilt, functions: Functions | None = None) -> Mesh:
        """Nodes on which the given weights converge."""
        with working("Integrating over μ and σ"):
            return integrate(self.problem.survey, tilts, functions, self.mesh if functions else None)

    @property
    def usual_tilts(self) -> list[Tilt]:
        """The weights for those of the first two moments that exist."""
        return [self.tilt(name, p) for name, p in self._moments.items() if p]

    @cached_property
    def mesh(self) -> Mesh:
        """Nodes for the mass and the first two moments."""
        return self.mesh_for(*self.usual_tilts)

    @property
    def log_evidence(self) -> float:
        """The log of the integral of the priors times the likelihood."""
        return self.mesh.log_integral + float(self.problem.log_constant())

    @cached_property
    def tails(self) -> Tails:
        """The tail probabilities."""
        return Tails(self.problem, self.mesh)

    @cached_property
    def spike_edge(self) -> float | None:
        """The log σ below which the mass belongs to a spike on tied observations."""
        with np.errstate(all="ignore"):
            return spike_edge(self.problem.survey)

    @cached_property
    def spike(self) -> Spike | None:
        """The spike on tied observations, weighed by an integral of its own."""
        if self.spike_edge is None:
            return None
        surface = Surface(self.problem, log_scale_range=(-np.inf, self.spike_edge))
        with np.errstate(all="ignore"):
            mode = Survey.of(surface).modes()[0]
        value, tied = as_double(surface.centres[mode.centre]), int(surface.counts[mode.centre])
        log_weight = self.tails.log_of_log_scale(self.spike_edge, -1)
        return Spike(value, tied, mode.log_scale, log_weight, advice(self.problem))
