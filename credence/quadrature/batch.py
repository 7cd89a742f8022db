"""Many related integrals at once, in doubles.

Each row is one integral of exp(log_f). A row's line is cut at its anchors and halfway between them, and each half is
mapped by offset = ±width·sinh(s), which is linear near the anchor and logarithmic far from it. Panels in s are
halved until their highest Legendre coefficients are negligible. All rows share each call of `log_f`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

from credence.errors import AccuracyError

Array = NDArray[Any]
RowFunction = Callable[[Array, Array, Array], Array]
RowWeights = Callable[[Array, Array, Array], Sequence[ArrayLike]]

ORDER = 24
POINTS, _WEIGHTS = legendre.leggauss(ORDER)
# values @ TO_LEGENDRE gives the coefficients of the polynomial through values at POINTS.
TO_LEGENDRE = legendre.legvander(POINTS, ORDER - 1) * _WEIGHTS[:, None] * (np.arange(ORDER) + 0.5)

_FIRST_EDGES = np.array([0.0, 2.5, 7.0, 24.0, np.inf])
_FARTHEST = 1e300
_MOST_ROUNDS = 400
_MOST_PANELS_PER_HALF = 300
_ROUNDING = 16 * np.finfo(float).eps
_LOWEST = -1e300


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

    def mean(self, values: ArrayLike) -> Array:
        """Each row's expectation of a function, given at the nodes."""
        terms = self.probability * np.where(self.probability > 0, values, 0.0)
        return np.bincount(self.row[:, 0], terms.sum(axis=1), len(self.log_integral))

    def quantile(self, level: float) -> Array:
        """Each row's quantile, from the polynomial that interpolates the panel holding it."""
        panels, rows = self._panels, np.arange(len(self.log_integral))
        order = np.lexsort((np.sign(panels["step"]) * panels["stop"], panels["anchor"], panels["row"]))
        mass = self.probability.sum(axis=1)[order]
        totals = np.bincount(panels["row"][order], mass, len(rows))
        target = np.cumsum(totals) - (1 - level) * totals
        index = np.minimum(np.searchsorted(np.cumsum(mass), target), len(mass) - 1)
        chosen, above = panels[order[index]], np.cumsum(mass)[index] - target
        wanted = np.where(chosen["step"] > 0, mass[index] - above, above)
        integral = legendre.legint(((self.probability[order[index]] / _WEIGHTS) @ TO_LEGENDRE).T, lbnd=-1)
        t = np.zeros(len(rows))
        for stride in 0.5 ** np.arange(1, 46):
            t += np.where(legendre.legval(t, integral, tensor=False) < wanted, stride, -stride)
        s = chosen["start"] + (chosen["stop"] - chosen["start"]) * (t + 1) / 2
        return np.asarray(chosen["anchor"] + chosen["step"] * np.sinh(s))


_PANEL = np.dtype([("row", np.intp), *((name, float) for name in ("anchor", "step", "start", "stop")), ("last", bool)])


def _first_panels(anchors: Array, widths: Array, lower: Array, upper: Array) -> Array:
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
    with np.errstate(over="ignore"):
        extent = np.arcsinh(np.minimum(np.minimum(reach, _FARTHEST) / widths, 1e307))
    edges = np.minimum(_FIRST_EDGES, extent)
    panels = np.empty(edges[..., 1:].shape, _PANEL)
    panels["row"] = np.arange(len(anchors))[:, None, None, None]
    panels["anchor"], panels["step"] = anchors[:, :, None, None], widths * np.array([[-1.0], [1.0]])
    panels["start"], panels["stop"] = edges[..., :-1], edges[..., 1:]
    panels["last"] = np.isinf(reach) & (panels["stop"] == extent)
    return panels[panels["stop"] > panels["start"]]


def _split(panels: Array) -> Array:
    start, stop = panels["start"], panels["stop"]
    # Close in faster on a pole at the anchor, and on the near end of a long panel.
    middle = np.where((start == 0) & (stop < 0.1), stop / 8, (start + stop) / 2)
    middle = np.where((start > 4) & (stop > 3 * start), np.sqrt(start * stop), middle)
    near, far = panels.copy(), panels.copy()
    near["stop"], near["last"], far["start"] = middle, False, middle
    return np.concatenate([near, far])


def _hidden_peak(logs: Array) -> Array:
    """How high the log integrand may rise between two nodes that straddle a peak too narrow for them."""
    rise, fall = logs[:, 1:-1] - logs[:, :-2], logs[:, 1:-1] - logs[:, 2:]
    drop = np.maximum(rise, fall)
    straddled = (rise >= 0) & (fall >= 0) & (drop > 4) & (drop < -_LOWEST / 2)
    return np.asarray(np.where(straddled, logs[:, 1:-1] + drop / 2, -np.inf).max(axis=1))


def _evaluate(panels: Array, log_f: RowFunction, weights: RowWeights | None) -> dict[str, Array]:
    """Each panel's nodes, and the sizes and errors of its integrals in units of its own peak."""
    row, anchor, step, start, stop = (panels[name][:, None] for name in ("row", "anchor", "step", "start", "stop"))
    half = (stop - start) / 2
    s = start + half * (POINTS + 1)
    offset = step * np.sinh(s)
    logs = np.maximum(log_f(row, anchor, offset) + np.log(np.abs(step) * np.cosh(s)), _LOWEST) + np.log(half)
    peak = logs.max(axis=1)
    values = np.where(logs > _LOWEST, np.exp(logs - peak[:, None]), 0.0)
    extra = weights(row, anchor, offset) if weights else ()
    integrands = np.stack([values, *(values * np.where(values > 0, weight, 0.0) for weight in extra)], axis=1)
    errors = np.abs(integrands @ TO_LEGENDRE[:, -2:]).sum(axis=2)
    # What lies past the last node of an infinite half is unknown: a slow tail there spoils the row.
    beyond = np.where(panels["last"][:, None], np.abs(integrands[:, :, -1]) * stop / half, 0.0)
    return {
        "panel": panels, "offset": offset, "mass": values * _WEIGHTS, "peak": peak, "hidden": _hidden_peak(logs),
        "size": np.abs(integrands) @ _WEIGHTS, "error": errors, "beyond": beyond,
    }  # fmt: skip


def _by_row(row: Array, values: Array, rows: int) -> Array:
    return np.stack([np.bincount(row, column, rows) for column in values.T], axis=1)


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
        state = _evaluate(_first_panels(anchors, widths, lower, upper), log_f, weights)
        for rounds_left in range(_MOST_ROUNDS, -1, -1):
            row = state["panel"]["row"]
            peak = np.full(rows, _LOWEST)
            np.maximum.at(peak, row, state["peak"])
            share = np.exp(state["peak"] - peak[row])[:, None]
            size = _by_row(row, state["size"] * share, rows)
            scale = np.maximum(size, np.finfo(float).tiny)
            error = (state["error"] * share / scale[row]).max(axis=1)
            error += np.exp(np.minimum(state["hidden"] - peak[row], 0))
            rounding = np.where(size[:, 0] > 0, _ROUNDING * np.abs(peak), 0.0)
            reachable = np.maximum(tolerance, rounding)
            crowded = np.bincount(row, minlength=rows) > 2 * _MOST_PANELS_PER_HALF * anchors.shape[1]
            unfinished = (np.bincount(row, error, rows) > reachable) & ~crowded
            worst = np.zeros(rows)
            np.maximum.at(worst, row, error)
            coarse = unfinished[row] & (error >= np.minimum(reachable / 4, worst / 4)[row])
            if not (rounds_left and coarse.any()):
                break
            finer = _evaluate(_split(state["panel"][coarse]), log_f, weights)
            state = {name: np.concatenate([state[name][~coarse], finer[name]]) for name in state}
        beyond = (_by_row(row, state["beyond"] * share, rows) / scale).max(axis=1)
        total_error = np.maximum.reduce([np.bincount(row, error, rows), rounding, beyond])
        log_integral = np.where(size[:, 0] == 0, -np.inf, peak + np.log(size[:, 0]))
        probability = state["mass"] * share / scale[row, :1]
    total_error = np.nan_to_num(total_error, nan=np.inf)
    if strict and not (total_error <= tolerance).all():
        raise AccuracyError(
            f"an integral reached a relative error of only {total_error.max():.1g} in doubles; "
            "its integrand is too rough, too large or too slow to decay"
        )
    panels = state["panel"]
    return Nodes(
        row[:, None], panels["anchor"][:, None], state["offset"], probability, log_integral, total_error, panels
    )
