"""What `monte_carlo` returns."""

import numbers
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from credence.display import Summary
from credence.errors import CredenceError
from credence.montecarlo.dominance import light_sides
from credence.montecarlo.estimates import Estimates
from credence.montecarlo.points import Floats
from credence.montecarlo.samples import FixedSample, MixtureSample


def resampled(weight: Floats, size: Any, seed: Any) -> np.ndarray:
    """Indices of independent draws with these probabilities; by default as many as the effective sample size."""
    shape = int(1 / np.square(weight).sum()) if size is None else size
    lengths = shape if isinstance(shape, tuple) else (shape,)
    if not all(isinstance(length, numbers.Integral) and int(length) >= 0 for length in lengths):
        raise CredenceError(f"size must be a whole number or a tuple (chains, draws), not {size!r:.40}")
    return np.random.default_rng(read_seed(seed)).choice(len(weight), shape, p=weight / weight.sum())


def read_seed(seed: Any) -> int:
    """A whole number from a user's seed, which may also be a NumPy Generator or None."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise CredenceError(f"seed must be a whole number, 0 or more, or a NumPy Generator, not {seed!r:.40}")
    return int(seed)


@dataclass(frozen=True, eq=False, repr=False)
class MonteCarlo(Estimates):
    """The posterior of a location or a scale by importance sampling."""

    sample: MixtureSample | FixedSample
    _: KW_ONLY
    method: str
    """"auto", "gep" or "proposal"."""
    proposal: Any
    """What the draws came from: a `Mixture`, a `GEP` on the line, or the user's density."""

    @property
    def dominates(self) -> bool:
        """Whether the tail algebra proves that posterior/proposal is bounded in both tails. May raise `Undecided`."""
        return not light_sides(self.sample.problem, self.sample.log_proposal)

    def resample(self, size: Any = None, seed: Any = 0) -> Floats:
        """Unweighted draws in random order. A `size` of (chains, draws) is the layout that ArviZ expects."""
        return self.values(resampled(self.sample.draws.weight, size, seed))

    def summary(self) -> Summary:
        rows = [*self.rows(), ("draws", f"{self.draws} (effective sample size {self.ess:.0f})")]
        missed = ["The proposal misses a part of the posterior; use method='auto'."] * (not self.sample.draws.trusted)
        return Summary(f"Monte Carlo posterior of {self.name} ({self.method}), with standard errors", rows, (), missed)
