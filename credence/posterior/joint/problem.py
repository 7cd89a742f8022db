"""A location-scale model with its data: the log density, its modes, and what the tails say. No quadrature."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from credence.budget import time_budget
from credence.densities import Density
from credence.densities.specification import Specification
from credence.errors import CredenceError, ImproperPosterior
from credence.formulas.arithmetic import Exact, context, rational
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.posterior.joint.modes import Mode, Survey
from credence.posterior.joint.spike import advice, number_text
from credence.posterior.joint.surface import Points, Surface
from credence.posterior.joint.ties import Tie, divergent_pole, has_finite_spike, ties_of
from credence.posterior.sample import read_numbers, read_scales
from credence.quadrature.batch_panels import Array
from credence.tails.joint.decay import far, near
from credence.tails.joint.propriety import divergent, explain
from credence.tails.joint.regimes import Regime, Source, Sources

_BITS = 4096
"""Irrational data, such as sqrt(2), are rounded to this many bits."""
Parameter = Literal["location", "scale"]


class Observed(NamedTuple):
    """`size` observations with one error density, value and known scale."""

    errors: Density
    value: Exact
    scale: Exact
    size: int = 1


@dataclass(frozen=True)
class JointProblem:
    """The posterior of x = μ + σ·scale·z, times σ^scale_power. `observed` is in increasing order."""

    location_prior: Density
    scale_prior: Density
    observed: tuple[Observed, ...]
    scale_power: sp.Expr = sp.S.Zero

    @classmethod
    def of(cls, spec: Specification, data: Any, scales: Any = None) -> "JointProblem":
        """The problem for a user's data."""
        values = read_numbers(data).rationals(_BITS)
        if not len(values):
            raise CredenceError("there are no data; give at least one observation")
        spec.require_size(len(values))
        widths = np.broadcast_to(read_scales(scales, len(values)).rationals(_BITS), len(values))
        return cls.from_exact(spec, zip(map(spec.likelihood, range(len(values))), values, widths, strict=True))

    @classmethod
    def from_exact(cls, spec: Specification, observations: Iterable[tuple[Density, Any, Any]]) -> "JointProblem":
        """The problem for observations given as (errors, exact value, exact scale)."""
        assert spec.scale_prior is not None
        for density in (spec.prior, spec.scale_prior, *set(spec.likelihoods)):
            density.require_numbers()
        counts = Counter((errors, rational(value), rational(scale)) for errors, value, scale in observations)
        observed = sorted((Observed(*key, size) for key, size in counts.items()), key=lambda one: one.value)
        return cls(spec.prior, spec.scale_prior, tuple(observed))

    @property
    def size(self) -> int:
        """The number of observations."""
        return sum(one.size for one in self.observed)

    @cached_property
    def sources(self) -> Sources:
        """The problem as the tails see it."""
        sizes: Counter[Density] = Counter()
        for one in self.observed:
            sizes[one.errors] += one.size
        observed = tuple(Source(errors, size) for errors, size in sizes.items())
        return Sources(self.location_prior, self.scale_prior, observed, scale_weight=self.scale_power * sp.log(Z))

    def require_proper(self) -> None:
        """Raise `ImproperPosterior` unless the posterior has a finite integral."""
        if not self.is_proper:
            raise ImproperPosterior(f"the posterior is improper: {self._fault()}")

    @cached_property
    def is_proper(self) -> bool:
        """Whether the posterior has a finite, positive integral."""
        return not self.surface.is_empty and self._pole is None and self.integrable("scale", sp.S.Zero)

    @cached_property
    def _pole(self) -> Exact | None:
        with time_budget():
            return divergent_pole(self.location_prior, self.observed)

    def _fault(self) -> str:
        if self.surface.is_empty:
            return "the data are impossible for every μ and σ that the priors allow; widen the priors or the errors"
        if self._pole is not None:
            value = number_text(self._pole)
            return f"the poles of the errors coincide at the tied value {value}; use errors with a bounded density"
        with time_budget():
            if regime := _divergent(self.sources):
                return explain(regime, self.sources)
            tie = next(tie for tie in self._ties if not has_finite_spike(self.sources, tie))
        value = number_text(self._ties[tie])
        cause = f"the {tie.size} observations tied at {value} give it" if tie.size > 1 else "it has"
        return f"{cause} infinite mass as σ → 0; {advice(self)}"

    @cached_property
    def _ties(self) -> dict[Tie, Exact]:
        return ties_of(self.sources, self.observed)

    def integrable(self, parameter: Parameter, log_weight: sp.Expr) -> bool:
        """Whether the posterior times a positive weight on μ or on σ, given by its log in Z, has a finite integral."""
        name = f"{parameter}_weight"
        weighted = replace(self.sources, **{name: getattr(self.sources, name) + log_weight})
        with time_budget():
            if _divergent(weighted):
                return False
            return parameter == "location" or all(has_finite_spike(weighted, tie) for tie in self._ties)

    def has_moment(self, parameter: Parameter, p: object) -> bool:
        """Whether E |μ|^p (for p > 0) or E σ^p is finite."""
        return self.integrable(parameter, exact(p) * sp.log(abs(Z)))

    def log_constant(self, digits: int | None = None) -> Any:
        """What turns the log kernel into the log of the priors times the likelihood."""
        numbers = context(4 * (digits or 15) + 64)
        priors = [(prior, 1) for prior in (self.location_prior, self.log_scale_prior) if prior.proper]
        densities = [*priors, *((errors, size) for errors, size, _ in self.sources.observed)]
        return -sum(size * numbers.convert(f.log_constant(digits and digits + len(str(size)))) for f, size in densities)

    @cached_property
    def log_scale_prior(self) -> Density:
        """The prior of log σ."""
        return self.scale_prior.on_log_scale()

    @property
    def open_ended(self) -> tuple[bool, bool]:
        """Whether a mode of log σ may lie far below, or far above, the scales of the data and the priors.

        Only a prior that is not a power of σ there can turn the log density round.
        """
        below, above = near(self.scale_prior, 1), far(self.scale_prior, 1)
        return below.log_power != 0, above.log_power != 0

    @cached_property
    def surface(self) -> Surface:
        """The problem as arrays."""
        return Surface(self)

    @cached_property
    def survey(self) -> Survey:
        """The peaks in μ along a grid of log σ."""
        with np.errstate(all="ignore"):
            return Survey.of(self.surface)

    @property
    def centres(self) -> list[Exact]:
        """The distinct values and the features of the prior on μ, in increasing order."""
        return self.surface.centres

    def log_density(self, centre: ArrayLike, y: ArrayLike, log_scale: ArrayLike) -> Array:
        """The log kernel of (y, log σ) at μ = centres[centre] + σ·y. That of (μ, log σ) is less by log σ."""
        arrays = np.broadcast_arrays(np.asarray(centre), np.asarray(y, float), np.asarray(log_scale, float))
        return self.surface.log_density(Points.at(*arrays)).reshape(arrays[0].shape)

    def modes(self) -> list[Mode]:
        """The modes of log σ, each with the highest peak in μ there, the heaviest first."""
        with np.errstate(all="ignore"):
            return self.survey.modes()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.location_prior, self.scale_prior, self.observed, self.scale_power)


@lru_cache(maxsize=1024)
def _divergent(sources: Sources) -> Regime | None:
    return divergent(sources, spikes=False)
