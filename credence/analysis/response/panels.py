"""Gauss panels that all edits share, split for each edit where its own observations need it."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss

from credence.analysis.response.edits import Grid
from credence.formulas.arithmetic import Array

_FINE, _COARSE = leggauss(10), leggauss(7)
_T = (np.concatenate([_FINE[0], _COARSE[0]]) + 1) / 2
# The map 3t² − 2t³ makes a square-root cusp or pole at either end of a panel smooth.
_NODES = _T**2 * (3 - 2 * _T)
_WEIGHTS = np.concatenate([_FINE[1], _COARSE[1]]) * 3 * _T * (1 - _T)
_IS_FINE = np.arange(len(_T)) < len(_FINE[0])


class Panels:
    """A log density on the panels between `edges`. The two outermost panels also count as doubtful mass."""

    def __init__(self, edges: Array, log_density: Callable[[Array], Array]) -> None:
        self.edges, self._log_density = np.unique(edges), log_density
        self._shared = self._log_mass(self.edges[:-1], np.diff(self.edges))

    def _log_mass(self, starts: Array, lengths: Array) -> Array:
        nodes = starts[:, None] + lengths[:, None] * _NODES
        return np.asarray(self._log_density(nodes.ravel()).reshape(nodes.shape) + np.log(lengths[:, None] * _WEIGHTS))

    def split_at(self, cuts: Array) -> Grid:
        """A grid for each row of `cuts`. Only the panels that are cut are evaluated again."""
        shared = np.broadcast_to(self.edges, (len(cuts), len(self.edges)))
        # A cut in or beyond the outermost panels makes an empty panel at an inner edge.
        edges = np.sort(np.hstack([shared, np.clip(cuts, self.edges[1], self.edges[-2])]))
        starts, lengths = edges[:, :-1], np.diff(edges)
        within = np.searchsorted(self.edges, starts, side="right") - 1
        log_mass = self._shared[within]
        log_mass[lengths == 0] = -np.inf
        if (is_cut := (lengths > 0) & (lengths != np.diff(self.edges)[within])).any():
            log_mass[is_cut] = self._log_mass(starts[is_cut], lengths[is_cut])
        rules = np.tile(np.stack([_IS_FINE, ~_IS_FINE, 0.0 * _T], axis=1), (starts.shape[1], 1, 1))
        rules[[0, -1], :, 2] = 2
        nodes = starts[..., None] + lengths[..., None] * _NODES
        return Grid(nodes.reshape(1, len(cuts), -1), log_mass.reshape(len(cuts), -1), rules.reshape(-1, 3))
