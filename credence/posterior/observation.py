"""The law of one observation x = μ + σ·z given μ and log σ, for arrays of parameters at which z may overflow."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credence.densities import Density
from credence.errors import AccuracyError
from credence.formulas.arithmetic import Array

NEGLIGIBLE = 1e-40
_LARGEST_LOG = 600.0


@dataclass(frozen=True)
class Observation:
    """Each method takes x − μ and log σ. Probabilities below `NEGLIGIBLE` may be given as 0."""

    errors: Density

    def density(self, gap: Array, log_scale: Array) -> Array:
        gap, log_scale = np.broadcast_arrays(gap, log_scale)
        z, log_size = _standardised(gap, log_scale)
        with np.errstate(over="ignore"):
            values = np.array(np.exp(self.errors.logpdf(z) - log_scale))
        for rows, _, share, law in self._beyond_doubles(z, log_size):
            values[rows] = share * law.pdf(log_size[rows]) / np.abs(gap[rows])
        return values

    def tail(self, gap: Array, log_scale: Array, side: int) -> Array:
        """The probability above x if `side` is 1, and below x if it is -1."""
        z, log_size = _standardised(gap, log_scale)
        low, high = self._range
        inside = (low < z) & (z < high)
        values = np.array(z <= low if side > 0 else z >= high, float)
        values[inside] = (self.errors.sf if side > 0 else self.errors.cdf)(z[inside])
        for rows, sign, share, law in self._beyond_doubles(z, log_size):
            sizes = log_size[rows]
            values[rows] = share * law.sf(sizes) if sign == side else 1 - share + share * law.cdf(sizes)
        return values

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Beyond these points the errors have negligible probability."""
        law = self.errors.distribution()
        low, high = map(float, self.errors.support)
        with suppress(AccuracyError):  # a tail so heavy that the point cannot be written down
            low = float(law.ppf(NEGLIGIBLE))
        with suppress(AccuracyError):
            high = float(law.isf(NEGLIGIBLE))
        return low, high

    def _beyond_doubles(self, z: Array, log_size: Array) -> Iterator[tuple[Array, int, float, Density]]:
        """The rows of each sign where |z| is out of range, with that sign's probability and its law of log|z|."""
        extreme = np.isfinite(log_size) & (np.abs(log_size) > _LARGEST_LOG)
        for sign, share, law in self._wide_halves if extreme.any() else ():
            if (rows := extreme & (np.sign(z) == sign)).any():
                yield rows, sign, share, law

    @cached_property
    def _wide_halves(self) -> list[tuple[int, float, Density]]:
        """The halves of the errors' law that have probability out of range."""
        shares = {-1: float(self.errors.cdf(0)), 1: float(self.errors.sf(0))}
        halves = [(sign, share, self.errors.on_log_scale(sign)) for sign, share in shares.items() if share]
        return [half for half in halves if half[2].cdf(-_LARGEST_LOG) + half[2].sf(_LARGEST_LOG) > NEGLIGIBLE]


def _standardised(gap: Array, log_scale: Array) -> tuple[Array, Array]:
    """z, with its size clipped to the range of doubles, and log|z|."""
    with np.errstate(all="ignore"):
        log_size = np.asarray(np.log(np.abs(gap)) - log_scale)
        clipped = np.sign(gap) * np.exp(np.clip(log_size, -_LARGEST_LOG, _LARGEST_LOG))
        in_range = np.maximum(np.abs(log_size), np.abs(log_scale)) < _LARGEST_LOG
        return np.where(in_range, gap * np.exp(-log_scale), clipped), log_size
