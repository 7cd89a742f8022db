"""Many related integrals at once, in doubles.

Each row is one integral of exp(log_f). A row's line is cut at its anchors and halfway between them, and each half is
mapped by offset = ±width·sinh(s), which is linear near the anchor and logarithmic far from it. Panels in s are
halved until their highest Legendre coefficients are negligible. All rows share each call of `log_f`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from credence.errors import AccuracyError
from credence.quadrature.batch_panels import Array as Array
from credence.quadrature.batch_panels import fraction_holding, lay_out, refine_panels

RowFunction = Callable[[Array, Array, Array], Array]
RowWeights = Callable[[Array, Array, Array], Sequence[ArrayLike]]

ORDER = 24
_FIRST_EDGES = np.array([0.0, 2.5, 7.0, 24.0, np.inf])
_FARTHEST = 1e300


@dataclass(frozen=True)
class Nodes:
    """The converged nodes: one line of `offset` and `probability` for each panel, whose `row` and `anchor` broadcast.

    A row's probabilities add up to 1 (to 0 when its integral is 0), and `error` estimates its relative error.
    """

    row: Array
    anchor: Array
    offset: Array
    probability: Array
    log_integral: Array
    error: Array
    _panels: Array
    _step: Array

    def mean(self, values: ArrayLike) -> Array:
        """Each row's expectation of a function, given at the nodes."""
        terms = self.probability * np.where(self.probability > 0, values, 0.0)
        return np.bincount(self.row[:, 0], terms.sum(axis=1), len(self.log_integral))

    def quantile(self, level: float) -> Array:
        """Each row's quantile, from the polynomial that interpolates the panel holding it."""
        panels, step, anchor = self._panels, self._step, self.anchor[:, 0]
        order = np.lexsort((np.sign(step) * panels["stop"], anchor, panels["row"]))
        mass = self.probability.sum(axis=1)[order]
        totals = np.bincount(panels["row"][order], mass, len(self.log_integral))
        target = np.cumsum(totals) - (1 - level) * totals
        index = np.minimum(np.searchsorted(np.cumsum(mass), target), len(mass) - 1)
        chosen, above = order[index], np.cumsum(mass)[index] - target
        fraction = fraction_holding(self.probability[chosen], np.where(step[chosen] > 0, mass[index] - above, above))
        start, stop = panels["start"][chosen], panels["stop"][chosen]
        return np.asarray(anchor[chosen] + step[chosen] * np.sinh(start + (stop - start) * fraction))


def _halves(anchors: Array, widths: Array, lower: Array, upper: Array) -> tuple[Array, Array, Array]:
    """The first panels, and the anchor and the step for each of their labels."""
    lower, upper = lower[:, None], upper[:, None]
    anchors = np.clip(anchors, lower, upper)
    for end in (lower, upper):
        if np.isfinite(end).any():
            anchors = np.hstack([anchors, np.where(np.isfinite(end), end, anchors[:, :1])])
            widths = np.hstack([widths, widths.min(axis=1, keepdims=True)])
    order = np.argsort(anchors, axis=1)
    anchors, widths = np.take_along_axis(anchors, order, 1), np.take_along_axis(widths, order, 1)
    gaps = np.hstack([anchors[:, :1] - lower, np.diff(anchors) / 2, upper - anchors[:, -1:]])
    reach = np.stack([gaps[:, :-1], gaps[:, 1:]], axis=2)[..., None]
    widths = widths[:, :, None, None]
    extent = np.arcsinh(np.minimum(np.minimum(reach, _FARTHEST) / widths, 1e307))
    edges = np.minimum(_FIRST_EDGES, extent)
    rows, steps = np.arange(len(anchors))[:, None, None, None], widths * np.array([[-1.0], [1.0]])
    fields = rows, anchors[:, :, None, None], steps, edges[..., :-1], edges[..., 1:]
    row, anchor, step, start, stop, endless = (
        values.ravel() for values in np.broadcast_arrays(*fields, np.isinf(reach) & (edges[..., 1:] == extent))
    )
    return lay_out(row, start, stop, stop, endless), anchor, step


def integrate_rows(
    log_f: RowFunction,
    anchors: ArrayLike,
    widths: ArrayLike,
    lower: ArrayLike = -np.inf,
    upper: ArrayLike = np.inf,
    tolerance: ArrayLike = 1e-10,
    weights: RowWeights | None = None,
    strict: bool = True,
) -> Nodes:
    """Integrate exp(log_f(row, anchor, offset)) over anchor + offset, for each row of `anchors`.

    `row` and `anchor` arrive as columns, and `offset` with a line for each. Put an anchor at every kink, pole and
    mode, with the width of the feature there. Expectations of the functions that `weights` returns converge too,
    relative to the expectation of their size. The limits and the tolerance may differ by row. A row that misses its
    tolerance raises `AccuracyError`, unless `strict` is false and the caller reads `error`.

    >>> nodes = integrate_rows(lambda row, anchor, t: -(row + 1) * np.abs(anchor + t), [[0.0], [0.0]], 1.0)
    >>> np.exp(nodes.log_integral).round(9)
    array([2., 1.])
    """
    anchors, widths = np.broadcast_arrays(np.asarray(anchors, float), np.asarray(widths, float))
    rows = len(anchors)
    lower, upper, tolerance = (np.broadcast_to(np.asarray(given, float), rows) for given in (lower, upper, tolerance))
    with np.errstate(all="ignore"):
        first, anchor, step = _halves(anchors, widths, lower, upper)
        row = np.zeros(len(anchor), np.intp)
        row[first["label"]] = first["row"]

        def integrand(label: Array, s: Array) -> tuple[Array, Sequence[ArrayLike]]:
            column = label[:, None]
            point = row[column], anchor[column], step[column] * np.sinh(s)
            return log_f(*point) + np.log(np.abs(step[column]) * np.cosh(s)), weights(*point) if weights else ()

        refined = refine_panels(integrand, first, rows, tolerance, order=ORDER)
        label = refined.panels["label"][:, None]
        probability = np.nan_to_num(np.exp(refined.log_mass - refined.log_integral[row[label]]))
        offset = step[label] * np.sinh(refined.points)
    if strict and not (refined.error <= tolerance).all():
        raise AccuracyError(
            f"an integral reached a relative error of only {refined.error.max():.1g} in doubles; "
            "its integrand is too rough, too large or too slow to decay"
        )
    steps = step[label[:, 0]]
    return Nodes(
        row[label], anchor[label], offset, probability, refined.log_integral, refined.error, refined.panels, steps
    )
