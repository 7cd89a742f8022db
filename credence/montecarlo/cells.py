"""A density that is exponential on each of some cells, which can be integrated and inverted exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.montecarlo.points import Floats, Indices, log_sum

LOG_ZERO = -1e300
"""Stands for log 0, so that differences stay defined."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Each runs from `start` to `stop`, in either direction, and its log density from `first` to `second`."""

    start: Floats
    stop: Floats
    first: Floats
    second: Floats

    @cached_property
    def _fall(self) -> Floats:
        return np.maximum(np.abs(self.second - self.first), 1e-12)

    @cached_property
    def log_masses(self) -> Floats:
        spread = np.log(np.abs(self.stop - self.start) * -np.expm1(-self._fall)) - np.log(self._fall)
        return np.asarray(np.maximum(self.first, self.second) + spread)

    @cached_property
    def probability(self) -> Floats:
        return np.exp(self.log_masses - log_sum(self.log_masses))

    def invert(self, uniforms: Floats) -> tuple[Indices, Floats, Floats]:
        """For each probability in (0, 1]: its cell, its quantile, and the log density there."""
        edges = np.append(0, np.cumsum(self.probability))
        cell = np.searchsorted(edges, uniforms * edges[-1]) - 1
        fraction = (uniforms * edges[-1] - edges[cell]) / np.diff(edges)[cell]
        # Measured from the higher end of the cell, where the mass is.
        rising, fall = (self.second > self.first)[cell], self._fall[cell]
        drop = -np.log1p(np.minimum(np.where(rising, 1 - fraction, fraction), 1 - 2**-53) * np.expm1(-self._fall)[cell])
        top, foot = (
            np.where(rising, self.stop[cell], self.start[cell]),
            np.where(rising, self.start[cell], self.stop[cell]),
        )
        return cell, top + (foot - top) * (drop / fall), np.maximum(self.first, self.second)[cell] - drop
