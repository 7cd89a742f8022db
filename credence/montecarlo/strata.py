"""Randomised quasi-Monte Carlo points, in independent replicates whose spread gives the standard error."""

import numpy as np

from credence.montecarlo.points import Floats, Indices

REPLICATES = 25
"""Enough that the stated error is itself good to 15%; more would leave fewer strata in each."""


def _sizes(count: int) -> list[tuple[int, int]]:
    """(points in a replicate, number of such replicates), adding up to `count` points."""
    size, larger = divmod(count, REPLICATES)
    return [(size, REPLICATES - larger)] + [(size + 1, larger)] * (larger > 0)


def stratified(count: int, seed: int) -> tuple[Floats, Indices]:
    """Ascending points of (0, 1] and their replicates, each of which has one uniform point in every stratum.

    The columns of a Latin hypercube are such replicates. In one dimension they have the variance of scrambled Sobol'
    points, and errors much closer to normal.
    """
    from scipy.stats import qmc

    rng = np.random.default_rng(seed)
    blocks = [qmc.LatinHypercube(columns, rng=rng).random(size) for size, columns in _sizes(count)]
    uniforms = np.concatenate([block.T.ravel() for block in blocks])
    replicate = np.repeat(np.arange(REPLICATES), [size for size, columns in _sizes(count) for _ in range(columns)])
    order = np.argsort(uniforms)
    return uniforms[order], replicate[order]
