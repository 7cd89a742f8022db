"""Expectations over a new observation, at many values of θ at once.

Everything is measured from a point in the thick of each law, so a law truncated far out in its tail loses nothing.
A sum over counts is split by a smooth window S: Σh = Σh·(1 − S) + ∫h·S. The first part has a few dozen terms near the
ends and kinks, and by Poisson summation the second is exact to rounding, however wide the law.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from credence.errors import AccuracyError
from credence.formulas.symbols import Z
from credence.perturbation.charts import Chart, charts_of, measured_from
from credence.perturbation.laws import (
    ANCHOR,
    OFFSET,
    REFERENCE,
    THETA,
    Law,
    Score,
    Weight,
    evaluate,
    increment,
    split_off,
)
from credence.quadrature.batch import integrate_rows
from credence.quadrature.batch_panels import Array

Functions = Callable[[Array], Sequence[Array]]
"""From the scores, less each row's `centre`: the functions whose expectations must converge."""

_TOLERANCE, _LOOSEST, _ACCEPTED = 1e-10, 0.1, 100
_NUDGES = np.array([1e-9, -1e-9, 0.4, -0.4])  # never on a jump, where rounding would decide the side
_APART, _ZOOMS, _ROUGH = 8, 16, 1e9
_DEPTH = 55
_RUNGS = np.array([6.0, 12, 24, 70]), np.array([300, 1e4, 1e6, 1e9]), 10.0 ** np.array([13, 18, 26, 40, 60])
_SHORT_SUM, _TERMS, _WINDOW_EDGE, _WINDOW_WIDTH = 300, 40, 22.0, 2.2


class Levels(NamedTuple):
    """log E[w | θ] and the mean of the score, each up to a constant."""

    log_mass: sp.Expr
    mean: sp.Expr


@dataclass(frozen=True)
class Draws:
    """A discrete stand-in for the law of the score in each row. The score is `centre[row] + scores`."""

    row: Array
    probability: Array
    scores: Array
    centre: Array
    log_mass: Array
    """log E[w(Y) | θ]."""

    def mean(self, values: Array) -> Array:
        return np.bincount(self.row, self.probability * values, len(self.centre))

    @property
    def score_mean(self) -> Array:
        return np.asarray(self.centre + self.mean(self.scores))

    @property
    def score_variance(self) -> Array:
        return self.mean((self.scores - self.mean(self.scores)[self.row]) ** 2)


class _Part(NamedTuple):
    """Points of one chart, with masses relative to its reference point."""

    row: Array
    anchor: Array
    offset: Array
    log_mass: Array
    error: Array | float


class _Rows:
    """One chart in numbers, with a row for each θ."""

    def __init__(self, chart: Chart, theta: Array, slack: Array) -> None:
        self.chart, self.theta, self.slack = chart, theta, slack
        self.kernel, self.score = increment(chart.kernel, Z), increment(chart.score, Z)
        self.lower = self._columns(chart.lower).max(axis=1)
        self.upper = np.maximum(self._columns(chart.upper).min(axis=1), self.lower)
        centres, widths = (self._columns(part) for part in zip(*chart.landmarks, strict=True))
        widths = np.where((widths > 0) & (widths < np.inf), widths, 1.0)
        # A law cut off far from its centre piles up against the cut, as narrowly as a normal law would.
        widths = widths / (
            1 + np.nan_to_num(np.abs(centres - np.clip(centres, self.lower[:, None], self.upper[:, None]))) / widths
        )
        kinks = self._columns(chart.breakpoints)
        anchors = np.nan_to_num(np.hstack([centres, kinks]), posinf=0, neginf=0)
        self.anchors = np.clip(anchors, self.lower[:, None], self.upper[:, None])
        self.widths = np.hstack([widths, np.broadcast_to(widths.min(axis=1, keepdims=True), kinks.shape)])
        if chart.kernel.has(THETA) and np.any(np.ptp(self.anchors, axis=1) > _APART * widths.min(axis=1)):
            self.anchors = np.column_stack([self.anchors, self._summit()])
            self.widths = np.column_stack([self.widths, widths.min(axis=1)])
        gaps = np.abs(self.anchors[:, :, None] - self.anchors[:, None, :])
        self.widths = (self.widths[:, None, :] + gaps).min(axis=2)  # a narrow neighbour narrows an anchor too
        self.reference, self.log_height, self.score_there = self._reference()

    def _columns(self, exprs: Sequence[sp.Expr]) -> Array:
        return np.array([evaluate(expr, {THETA: self.theta}) for expr in exprs]).reshape(-1, len(self.theta)).T

    def _summit(self) -> Array:
        """The highest point between the anchors, which a weight can put far from all of them."""
        low, high, rows = self.anchors.min(axis=1), self.anchors.max(axis=1), np.arange(len(self.theta))
        for _ in range(_ZOOMS):
            points = np.linspace(low, high, 18, axis=1)
            values = {Z: points[:, 1:-1], THETA: self.theta[:, None]}
            best = np.nan_to_num(evaluate(self.chart.kernel, values, _ROUGH), nan=-np.inf).argmax(axis=1)
            low, high = points[rows, best], points[rows, best + 2]
            if np.all(high - low < self.widths.min(axis=1)):
                break
        return np.asarray((low + high) / 2)

    def _candidates(self) -> Array:
        return np.asarray((self.anchors[..., None] + self.widths[..., None] * _NUDGES).reshape(len(self.theta), -1))

    def _reference(self) -> tuple[Array, Array, Array]:
        """The highest of the points near the anchors, and the log density and score there."""
        points = np.clip(self._candidates(), self.lower[:, None], self.upper[:, None])
        values = {Z: points, THETA: self.theta[:, None]}
        heights = evaluate(self.chart.kernel + self.chart.level, values, self.slack[:, None])
        scores = evaluate(self.chart.score + self.chart.score_level, values, self.slack[:, None])
        heights = np.where(np.isfinite(heights) & np.isfinite(scores), heights, -np.inf)
        best = np.arange(len(points)), heights.argmax(axis=1)
        return points[best], heights[best], np.nan_to_num(scores[best], posinf=0, neginf=0)

    def change(self, expr: sp.Expr, row: Array, anchor: Array, offset: Array) -> Array:
        values = {ANCHOR: anchor, OFFSET: offset, REFERENCE: self.reference[row], THETA: self.theta[row]}
        return evaluate(expr, values, self.slack[row])

    def log_density(self, row: Array, anchor: Array, offset: Array) -> Array:
        return np.where(self.log_height[row] > -np.inf, self.change(self.kernel, row, anchor, offset), -np.inf)

    def parts(self, weights: Any) -> list[_Part]:
        return [self._integral(self.log_density, self.lower, self.upper, weights)]

    def _reach(self, side: int, end: Array, weights: Any) -> Array:
        """Where the density times the weights has become negligible, or else `end`. It spares work in the far tails."""
        start, width, reach = side * (side * self.anchors).max(axis=1), self.widths.max(axis=1), end.copy()
        pending = np.flatnonzero(np.abs(end - start) > width * _RUNGS[0][0])
        for rungs in _RUNGS:
            if not pending.size:
                break
            row = pending[:, None]
            point = row, start[row], side * width[row] * rungs
            sizes = sum((np.abs(weight) for weight in weights(*point)), 1.0) if weights else 1.0
            logs = self.log_density(*point)
            beyond = side * (point[1] + point[2] - end[row]) >= 0
            done = beyond | (logs == -np.inf) | (logs + np.log(sizes * rungs) < -_DEPTH)
            found = done.any(axis=1)
            reach[pending[found]] = np.nextafter(point[1] + point[2], side * np.inf)[found, done[found].argmax(axis=1)]
            pending = pending[~found]
        return reach

    def _integral(self, log_f: Any, lower: Array, upper: Array, weights: Any) -> _Part:
        tolerance = np.minimum(_TOLERANCE * self.slack, _LOOSEST)
        lower = np.maximum(lower, self._reach(-1, lower, weights))
        upper = np.minimum(upper, self._reach(1, upper, weights))
        nodes = integrate_rows(log_f, self.anchors, self.widths, lower, upper, tolerance, weights, strict=False)
        log_mass = np.log(nodes.probability) + nodes.log_integral[nodes.row]
        return _Part(nodes.row, nodes.anchor, nodes.offset, log_mass, (nodes.error / tolerance)[nodes.row])


class _Counts(_Rows):
    """A chart on the integers. Its limits and kinks are free of θ."""

    def _candidates(self) -> Array:
        return np.hstack([np.round(super()._candidates()), np.floor(self.anchors) + 1, np.ceil(self.anchors) - 1])

    def parts(self, weights: Any) -> list[_Part]:
        from scipy.special import log_ndtr

        low, high = np.ceil(self.lower[0]), np.floor(self.upper[0])
        if high - low <= _SHORT_SUM:
            return [self._terms(np.arange(low, high + 1), 0.0)]
        special = np.array([point for point in (low, high, *map(float, self.chart.breakpoints)) if abs(point) < np.inf])

        def log_window(x: Array) -> Array:
            return np.asarray(log_ndtr((np.abs(x[..., None] - special) - _WINDOW_EDGE) / _WINDOW_WIDTH).sum(axis=-1))

        def windowed(row: Array, anchor: Array, offset: Array) -> Array:
            return np.asarray(self.log_density(row, anchor, offset) + log_window(anchor + offset))

        near = np.unique(np.round(special)[:, None] + np.arange(-_TERMS, _TERMS + 1))
        near = near[(near >= low) & (near <= high)]
        self.widths = np.maximum(self.widths, _WINDOW_WIDTH)
        rest = self._integral(windowed, self.lower + 2, self.upper - 2, weights)
        return [self._terms(near, np.log(-np.expm1(log_window(near)))), rest]

    def _terms(self, counts: Array, log_factor: Array | float) -> _Part:
        row = np.arange(len(self.theta))[:, None]
        anchor, offset = counts[None], np.zeros((1, 1))
        return _Part(row, anchor, offset, self.log_density(row, anchor, offset) + log_factor, 0.0)


@dataclass(frozen=True)
class Conditional:
    """The score of a new observation, drawn from `law` and recorded in proportion to `weight`."""

    law: Law
    score: Score = field(default_factory=Score)
    weight: Weight | None = None

    @cached_property
    def charts(self) -> tuple[Chart, ...]:
        return charts_of(self.law, self.score, self.weight)

    def without_score(self) -> "Conditional":
        return replace(self, score=Score())

    @cached_property
    def levels(self) -> Levels | None:
        """Closed forms, if θ changes the law of the score in no other way."""
        found = {Levels(split_off(c.level, THETA)[0], split_off(c.score_level, THETA)[0]) for c in self.charts}
        return found.pop() if len(found) == 1 and not any(chart.varies for chart in self.charts) else None

    @property
    def kinks(self) -> set[sp.Expr]:
        """The θ at which two kinks or ends pass each other at a steady pace. An average is not analytic there."""
        edges = ([p for p in (*c.breakpoints, *c.lower, *c.upper) if not p.is_infinite] for c in self.charts)
        gaps = [first - second for points in edges for first, second in combinations(points, 2)]
        slopes = [(gap, gap.diff(THETA)) for gap in gaps if gap.has(THETA)]
        return {-gap.xreplace({THETA: sp.S.Zero}) / slope for gap, slope in slopes if slope and slope.is_number}

    def draws(
        self, theta: Array, slack: Array | float = 1.0, functions: Functions = lambda _: [], origin: sp.Expr = sp.S.Zero
    ) -> Draws:
        """The law of the score at each `origin` + θ, with errors up to `slack` times the usual."""
        kind, slacks = _Counts if self.law.discrete else _Rows, np.broadcast_to(slack, theta.shape)
        with np.errstate(all="ignore"):
            charts = [kind(measured_from(chart, origin), theta, slacks) for chart in self.charts]
            best = np.argmax([rows.log_height for rows in charts], axis=0), np.arange(len(theta))
            height = np.array([rows.log_height for rows in charts])[best]
            centre = np.array([rows.score_there for rows in charts])[best]
            pieces = [piece for rows in charts for piece in _points(rows, height, centre, functions)]
            row, log_mass, scores, error = map(np.concatenate, zip(*pieces, strict=True))
            peak = np.full(len(theta), -np.inf)
            np.maximum.at(peak, row, log_mass)
            mass = np.exp(log_mass - peak[row])
            total = np.bincount(row, mass, len(theta))
            kept, probability = mass > 0, mass / total[row]
            missed = np.bincount(row[kept], (probability * np.minimum(error, 1e30))[kept], len(theta))
        if not (np.all(missed <= _ACCEPTED) and np.all(total > 0) and np.isfinite(scores[kept]).all()):
            raise AccuracyError(
                f"an average over {self.law.name} did not converge in doubles; its tail may be too heavy for this "
                "contaminant or weight, or the prior too wide"
            )
        return Draws(row[kept], probability[kept], scores[kept], centre, height + peak + np.log(total))


def _points(rows: _Rows, height: Array, centre: Array, functions: Functions) -> list[tuple[Array, ...]]:
    """Flat rows, log masses, scores and errors, measured from a height and a score that all charts share."""

    def scores(row: Array, anchor: Array, offset: Array) -> Array:
        return np.asarray(rows.change(rows.score, row, anchor, offset) + (rows.score_there - centre)[row])

    def weights(row: Array, anchor: Array, offset: Array) -> Sequence[Array]:
        return functions(scores(row, anchor, offset))

    found: list[tuple[Array, ...]] = []
    for part in rows.parts(weights if rows.score != 0 else None):
        row, anchor, offset, log_mass, error = np.broadcast_arrays(*part)
        live = ~(log_mass == -math.inf)
        row, anchor, offset = row[live], anchor[live], offset[live]
        log_mass = log_mass[live] + (rows.log_height - height)[row]
        found.append((row, log_mass, scores(row, anchor, offset), error[live]))
    return found
