"""Refinement of Gauss-Legendre panels for many integrals at once, in doubles.

The caller lays out first panels in a variable s of its choice, each with the row (the integral) that it belongs to.
A panel is halved until its highest Legendre coefficients are negligible in its row, and the last panel of a stretch
is continued towards its `limit` for as long as the integrand matters there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
PanelFunction = Callable[[Array, Array], tuple[Array, Sequence[ArrayLike]]]
"""From the panels' labels and their lines of s: the log integrand, and weights whose expectations must converge."""

PANEL = np.dtype(
    [("row", np.intp), ("label", np.intp), ("start", float), ("stop", float), ("limit", float), ("endless", bool)]
)
"""`endless` says that the stretch goes on past `limit`, so that mass found there is an error."""

_MOST_ROUNDS = 400
_MOST_PANELS_PER_STRETCH = 300
_ROUNDING = 16 * np.finfo(float).eps
_LOWEST = -1e300
_STEEP = 4.0
_EDGES = (-1 + 1e-10, 1 - 1e-10)


class Rule(NamedTuple):
    """A Gauss-Legendre rule. values @ to_legendre gives the coefficients of the polynomial through values."""

    points: Array
    weights: Array
    to_legendre: Array


@cache
def rule(order: int) -> Rule:
    """The rule with `order` points on [−1, 1]."""
    points, weights = legendre.leggauss(order)
    return Rule(points, weights, legendre.legvander(points, order - 1) * weights[:, None] * (np.arange(order) + 0.5))


def lay_out(row: Array, start: ArrayLike, stop: ArrayLike, limit: ArrayLike, endless: ArrayLike = False) -> Array:
    """First panels, labelled by their position in the arguments. Empty ones are left out."""
    panels = np.empty(len(row), PANEL)
    panels["row"], panels["label"], panels["endless"] = row, np.arange(len(row)), endless
    panels["start"], panels["stop"], panels["limit"] = start, np.minimum(stop, limit), limit
    return panels[panels["stop"] > panels["start"]]


@dataclass(frozen=True)
class Refined:
    """The final panels, with a line of `points` and of `log_mass` for each, and each row's integral.

    `serial` counts the panels in the order in which the integrand saw them. `error` is relative to the row's integral,
    or to `log_floor` / `tolerance` where that is larger.
    """

    panels: Array
    serial: Array
    points: Array
    log_mass: Array
    log_integral: Array
    error: Array


def _running_mass(mass: Array) -> Array:
    """The Legendre coefficients of the integral of the polynomial that each panel's line of `mass` stands for."""
    _, weights, to_legendre = rule(mass.shape[1])
    return legendre.legint(((mass / weights) @ to_legendre).T, lbnd=-1)


def mass_below(mass: Array, fraction: Array) -> Array:
    """The part of each panel's line of `mass` that lies in the first `fraction` of the panel."""
    return np.asarray(legendre.legval(2 * fraction - 1, _running_mass(mass), tensor=False))


def fraction_holding(mass: Array, wanted: Array) -> Array:
    """The inverse of `mass_below`."""
    running, t = _running_mass(mass), np.zeros(len(mass))
    for stride in 0.5 ** np.arange(1, 46):
        t += np.where(legendre.legval(t, running, tensor=False) < wanted, stride, -stride)
    return (t + 1) / 2


def truncation_error(values: Array) -> Array:
    """The size of the first two Legendre coefficients that values at the rule's points, on the last axis, leave out.

    It is that of the highest two, reduced by the slower of the two steps that led down to them.
    """
    sizes = np.abs(values @ rule(values.shape[-1]).to_legendre[:, -6:])
    first, second, last = np.moveaxis(sizes[..., ::2] + sizes[..., 1::2] + np.finfo(float).tiny, -1, 0)
    return np.asarray(last * np.minimum(np.maximum(last / second, second / first), 1))


def _hidden_peak(logs: Array) -> Array:
    """How high the log integrand may rise between nodes that straddle a narrow peak, or between a node and the edge."""
    rise, fall = logs[:, 1:-1] - logs[:, :-2], logs[:, 1:-1] - logs[:, 2:]
    drop = np.maximum(rise, fall)
    straddled = (rise >= 0) & (fall >= 0) & (drop > _STEEP) & (drop < -_LOWEST / 2)
    inside = np.where(straddled, logs[:, 1:-1] + drop / 2, -np.inf).max(axis=1)
    climb = logs[:, [0, -1]] - logs[:, [1, -2]]
    edges = np.where((climb > _STEEP) & (climb < -_LOWEST / 2), logs[:, [0, -1]] + climb / 4, -np.inf)
    return np.asarray(np.maximum(inside, edges.max(axis=1)))


def _edge_error(values: Array, weight: Array) -> Array:
    """What a jump between an outermost node and the edge may cost. The last two weights are those at the edges."""
    nodes, _, to_legendre = rule(values.shape[1])
    inner = np.where(values > 0, weight[:, :-2], 0.0)
    mismatch = np.abs(inner @ to_legendre @ legendre.legvander([-1.0, 1.0], len(nodes) - 1).T - weight[:, -2:])
    return np.asarray(np.nan_to_num(mismatch * values[:, [0, -1]]).sum(axis=1) * (1 + nodes[0]))


def _evaluate(panels: Array, integrand: PanelFunction, order: int, first_serial: int, edges: bool) -> dict[str, Array]:
    """Each panel's nodes, and the sizes and errors of its integrals in units of its own peak."""
    nodes, weights, _ = rule(order)
    half = (panels["stop"] - panels["start"])[:, None] / 2
    points = panels["start"][:, None] + half * (np.append(nodes, _EDGES if edges else []) + 1)
    logs, found = integrand(panels["label"], points)
    extra = [np.broadcast_to(weight, points.shape) for weight in found]
    logs = np.maximum(logs + np.log(half), _LOWEST)[:, :order]
    peak = logs.max(axis=1)
    values = np.where(logs > _LOWEST, np.exp(logs - peak[:, None]), 0.0)
    integrands = np.stack([values, *(values * np.where(values > 0, w[:, :order], 0.0) for w in extra)], axis=1)
    error = truncation_error(integrands)
    for index, weight in enumerate(extra if edges else (), start=1):
        error[:, index] += _edge_error(values, weight)
    return {
        "panel": panels, "serial": first_serial + np.arange(len(panels)), "points": points[:, :order], "logs": logs,
        "peak": peak, "hidden": _hidden_peak(logs), "size": np.abs(integrands) @ weights, "error": error,
        "beyond": np.abs(integrands[:, :, -1]) * np.maximum(panels["stop"], 1)[:, None] / half,
    }  # fmt: skip


def _split(panels: Array) -> Array:
    start, stop = panels["start"], panels["stop"]
    # Close in faster on a pole at s = 0, and on the near end of a long panel.
    middle = np.where((start == 0) & (stop < 0.01), stop / 8, (start + stop) / 2)
    middle = np.where((start > 4) & (stop > 3 * start), np.sqrt(start * stop), middle)
    near, far = panels.copy(), panels.copy()
    near["stop"], near["limit"], near["endless"], far["start"] = middle, middle, False, middle
    return np.concatenate([near, far])


def _continued(panels: Array) -> Array:
    further = panels.copy()
    further["start"], further["stop"] = panels["stop"], np.minimum(3 * panels["stop"], panels["limit"])
    return further


def _by_row(row: Array, values: Array, rows: int) -> Array:
    return np.stack([np.bincount(row, column, rows) for column in values.T], axis=1)


def refine_panels(
    integrand: PanelFunction,
    panels: Array,
    rows: int,
    tolerance: ArrayLike,
    log_floor: ArrayLike = -np.inf,
    order: int = 24,
    edges: bool = False,
) -> Refined:
    """Integrate each row until its error is below `tolerance` times its integral, or below exp(`log_floor`).

    With `edges`, each line of s ends with two more points just inside its panel, so that no jump of a weight can hide.

    >>> first = lay_out(np.array([0, 1]), 0.0, 1.0, limit=1e3)
    >>> refined = refine_panels(lambda label, s: (-(label[:, None] + 1) * s, ()), first, 2, 1e-10)
    >>> np.exp(refined.log_integral).round(9)
    array([1. , 0.5])
    """
    most_panels = _MOST_PANELS_PER_STRETCH * np.bincount(panels["row"], minlength=rows)
    with np.errstate(all="ignore"):
        state, seen = _evaluate(panels, integrand, order, 0, edges), len(panels)
        for rounds_left in range(_MOST_ROUNDS, -1, -1):
            panels, row = state["panel"], state["panel"]["row"]
            peak = np.full(rows, _LOWEST)
            np.maximum.at(peak, row, state["peak"])
            share = np.exp(state["peak"] - peak[row])[:, None]
            size = _by_row(row, state["size"] * share, rows)
            log_integral = peak + np.log(size[:, 0])
            # Errors are measured against the integral, or against the larger size at which the floor takes over.
            log_unit = np.maximum(np.maximum(log_integral, log_floor - np.log(tolerance)), _LOWEST)
            slight = np.exp(log_integral - log_unit)
            relative = share * slight[row, None] / np.maximum(size, np.finfo(float).tiny)[row]
            error = (state["error"] * relative).max(axis=1) + np.exp(np.minimum(state["hidden"] - log_unit[row], 0))
            beyond = (state["beyond"] * relative).max(axis=1)
            rounding = _ROUNDING * np.abs(peak) * slight
            reachable = np.maximum(tolerance, rounding)
            crowded = np.bincount(row, minlength=rows) > most_panels
            unfinished = (np.bincount(row, error, rows) > reachable) & ~crowded
            worst = np.zeros(rows)
            np.maximum.at(worst, row, error)
            coarse = unfinished[row] & (error >= np.minimum(reachable / 4, worst / 4)[row])
            rising = (state["logs"][:, -1] > state["logs"][:, -2]) | (size[row, 0] == 0)
            open_ended = panels["stop"] < panels["limit"]
            cut_short = open_ended & (rising | (beyond > reachable[row] / 100))
            if not (rounds_left and (coarse.any() or cut_short.any())):
                break
            further = _continued(panels[cut_short])
            panels["limit"][cut_short], panels["endless"][cut_short] = further["start"], False
            finer = _evaluate(np.concatenate([_split(panels[coarse]), further]), integrand, order, seen, edges)
            seen += len(finer["panel"])
            state = {name: np.concatenate([state[name][~coarse], finer[name]]) for name in state}
        missed = np.bincount(row, np.where(panels["endless"] | open_ended, beyond, 0.0), rows)
        total_error = np.nan_to_num(np.maximum.reduce([np.bincount(row, error, rows), rounding, missed]), nan=np.inf)
        log_mass = np.where(state["logs"] > _LOWEST, state["logs"] + np.log(rule(order).weights), -np.inf)
    return Refined(panels, state["serial"], state["points"], log_mass, log_integral, total_error)
