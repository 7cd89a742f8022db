"""The converged nodes of the joint posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from credence.posterior.joint.surface import Points, Surface
from credence.quadrature.batch_panels import Array

OUTER_ORDER = 24
"""The number of slices in each panel in log σ."""


def log_sum(logs: Array) -> float:
    """log Σ exp(logs). SciPy's takes longer to import than a posterior takes to integrate."""
    peak = logs.max(initial=-np.inf)
    return float(peak + np.log(np.exp(logs - peak).sum()) if np.isfinite(peak) else peak)


@dataclass(frozen=True)
class Lines:
    """Panels in μ: their points, log masses, and the slice (the node in log σ) that each lies in.

    A panel covers y = shift + sign·exp(log_width)·sinh(s), for s from `start` to `stop`.
    """

    points: Points
    log_mass: Array
    slice: Array
    log_width: Array
    start: Array
    stop: Array

    @property
    def _arrays(self) -> tuple[Array, ...]:
        return *self.points.arrays, self.log_mass, self.slice, self.log_width, self.start, self.stop

    @classmethod
    def _of(cls, arrays: Sequence[Array]) -> "Lines":
        return cls(Points(*arrays[:5]), *arrays[5:])

    @classmethod
    def joined(cls, parts: Sequence["Lines"]) -> "Lines":
        """Several sets of panels as one."""
        return cls._of([np.concatenate(arrays) for arrays in zip(*(part._arrays for part in parts), strict=True)])

    def numbered_from(self, first: int) -> "Lines":
        """The same panels, with the slices counted from `first`."""
        return replace(self, slice=self.slice + first)

    def among(self, slices: Array, log_weights: Array) -> "Lines":
        """The panels of the given slices, which are numbered in that order and weighted."""
        number = np.full(max(slices.max(), self.slice.max(initial=0)) + 1, -1)
        number[slices] = np.arange(len(slices))
        kept = self._of([values[number[self.slice] >= 0] for values in self._arrays])
        return replace(kept, slice=number[kept.slice], log_mass=kept.log_mass + log_weights[number[kept.slice], None])


@dataclass(frozen=True)
class Mesh:
    """All panels in μ, and the panels log σ = anchor + step·sinh(s) whose nodes are their slices."""

    surface: Surface
    lines: Lines
    anchor: Array
    step: Array
    start: Array
    stop: Array
    error: float

    def log_sum(self, log_weights: Array | float) -> float:
        """The log integral of the posterior kernel times a positive weight."""
        log_mass = self.lines.log_mass
        return log_sum(np.where(log_mass > -np.inf, log_mass + log_weights, -np.inf))

    @cached_property
    def log_integral(self) -> float:
        """The log integral of the posterior kernel."""
        return log_sum(self.lines.log_mass)

    @cached_property
    def probability(self) -> Array:
        """The probability of each node."""
        return np.exp(self.lines.log_mass - self.log_integral)
