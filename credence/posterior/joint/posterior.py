"""The joint posterior of μ and σ."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credence.display import Displayed, Summary
from credence.errors import CredenceError
from credence.formulas.arithmetic import bits_for, rational
from credence.formulas.compile import public_number
from credence.posterior.joint.integral import Integral
from credence.posterior.joint.marginals import LocationMarginal, ScaleMarginal
from credence.posterior.joint.precise import PreciseLocation, precise_marginals
from credence.posterior.joint.problem import JointProblem
from credence.posterior.joint.spike import Spike, SpikeWarning
from credence.posterior.joint.surface import Points, Surface, as_double
from credence.posterior.predictive import JointPredictive
from credence.quadrature.batch_panels import Array
from credence.quadrature.moments import checked_digits


@dataclass(frozen=True)
class JointNodes:
    """Points (μ, log σ) as flat arrays. `probability` is None while the points are still being chosen."""

    _surface: Surface = field(repr=False)
    _points: Points = field(repr=False)
    probability: Array | None = None

    @cached_property
    def location(self) -> Array:
        """μ. In a spike it rounds to the tied value."""
        return self._surface.location(self._points).ravel()

    @cached_property
    def log_scale(self) -> Array:
        """log σ."""
        return np.broadcast_to(self._points.log_scale, self._points.log_reach.shape).ravel()

    def log_likelihood(self, problem: JointProblem) -> Array:
        """Up to a constant, for this problem or one that differs from it only in its error densities."""
        return np.asarray(problem.surface.log_likelihood(self._points).ravel() - self.log_scale)


@dataclass(frozen=True, repr=False)
class JointPosterior(Displayed):
    """The posterior of a location-scale model: 8 digits in doubles, or `digits` digits in mpmath."""

    problem: JointProblem
    digits: int | None = None

    def __post_init__(self) -> None:
        checked_digits(self.digits)
        self.problem.require_proper()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, self.digits)

    @cached_property
    def integral(self) -> Integral:
        """The integrals in doubles."""
        return Integral(self.problem)

    @property
    def spike(self) -> Spike | None:
        """The mode that tied observations raise at a tiny σ, with its weight; None if there is no such mode."""
        return self.integral.spike

    @cached_property
    def _marginals(self) -> tuple[Any, Any]:
        if self.spike and self.spike.matters:
            warnings.warn(self.spike.message, SpikeWarning, stacklevel=4)
        return self._laws

    @cached_property
    def _laws(self) -> tuple[Any, Any]:
        if self.digits is None and self.integral.suits_doubles:
            return LocationMarginal(self.integral), ScaleMarginal(self.integral)
        return precise_marginals(self.integral, self.digits)

    @property
    def location(self) -> Any:
        """The marginal posterior of μ."""
        return self._marginals[0]

    @property
    def scale(self) -> Any:
        """The marginal posterior of σ; its `log` is that of log σ."""
        return self._marginals[1]

    @property
    def log_evidence(self) -> Any:
        """The log of the integral of the priors times the likelihood. An improper prior is taken as it is written."""
        location = self._laws[0]
        if not isinstance(location, PreciseLocation):
            return self.integral.log_evidence
        total = location.line.log_integral[0] + rational(self.problem.log_constant((self.digits or 8) + 3))
        return public_number(total, bits_for(self.digits) + 32) if self.digits else as_double(total)

    def rvs(self, size: Any = None, rng: Any = None) -> tuple[Any, Any]:
        """Independent draws of μ and of σ, in doubles."""
        shape = () if size is None else size
        location, log_scale = self.integral.tails.draw(int(np.prod(shape)), np.random.default_rng(rng))
        with np.errstate(over="ignore", under="ignore"):
            return location.reshape(shape)[()], np.exp(log_scale).reshape(shape)[()]

    @cached_property
    def predictive(self) -> JointPredictive:
        """The law of a new observation."""
        (errors, *_), *others = self.problem.sources.observed
        if others:
            raise CredenceError("a new observation has no single likelihood in this model; give one likelihood for all")
        return JointPredictive(self, errors)

    def nodes(self, functions: Callable[[JointNodes], Sequence[ArrayLike]] | None = None) -> JointNodes:
        """Nodes on which the mass and the first two moments converge, and the expectations of `functions` too.

        `functions` takes nodes and returns a list of flat arrays, one value for each node.
        """
        surface = self.problem.surface

        def in_lines(points: Points) -> list[Array]:
            assert functions is not None
            size, shape = points.log_reach.size, points.log_reach.shape
            return [np.broadcast_to(values, size).reshape(shape) for values in functions(JointNodes(surface, points))]

        integral = self.integral
        mesh = integral.mesh_for(*integral.usual_tilts, functions=in_lines) if functions else integral.mesh
        kept = mesh.probability.max(axis=1) > 0
        return JointNodes(surface, mesh.lines.points[kept], mesh.probability[kept].ravel())

    def summary(self) -> Summary:
        marginals = dict(zip("μσ", self._laws, strict=True))
        rows = [(name, *law._headline()) for name, law in marginals.items()]
        notes = [self.spike.message] if self.spike and self.spike.matters else []
        header = "", "median", "2.5%", "97.5%", "mean", "sd"
        return Summary(f"Posterior of μ and σ from {self.problem.size} observations", rows, header, notes)
