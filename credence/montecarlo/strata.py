"""Randomised quasi-Monte Carlo points, in independent replicates whose spread gives the standard error."""

from collections import Counter

import numpy as np

from credence.montecarlo.points import Floats, Indices

REPLICATES = 25
"""Enough that the stated error is itself good to 15%; more would leave fewer strata in each."""


def _each_size(count: int) -> list[int]:
    """The number of points in each replicate, in ascending order."""
    return [(count + k) // REPLICATES for k in range(REPLICATES)]


def stratified(count: int, seed: int) -> tuple[Floats, Indices]:
    """Ascending points of (0, 1] and their replicates, each of which has one uniform point in every stratum.

    The columns of a Latin hypercube are such replicates. In one dimension they have the variance of scrambled Sobol'
    points, and errors much closer to normal.
    """
    from scipy.stats import qmc

    rng, sizes = np.random.default_rng(seed), _each_size(count)
    blocks = [qmc.LatinHypercube(columns, rng=rng).random(size) for size, columns in Counter(sizes).items()]
    uniforms = np.concatenate([block.T.ravel() for block in blocks])
    replicate = np.repeat(np.arange(REPLICATES), sizes)
    order = np.argsort(uniforms)
    return uniforms[order], replicate[order]


def scrambled_pairs(count: int, seed: int) -> tuple[Floats, Indices]:
    """Points of (0, 1]² and their replicates, each the start of a freshly scrambled Sobol' sequence."""
    from scipy.stats import qmc

    rng, sizes = np.random.default_rng(seed), _each_size(count)
    blocks = [qmc.Sobol(2, bits=52, rng=rng).random_base2((size - 1).bit_length())[:size] for size in sizes]
    return 1 - np.concatenate(blocks), np.repeat(np.arange(REPLICATES), sizes)
