"""The log likelihood and the scores of a one-parameter model at given values of θ."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from credence.formulas.symbols import Z
from credence.perturbation.conditional import Conditional
from credence.perturbation.laws import ANCHOR, OFFSET, REFERENCE, THETA, evaluate, increment
from credence.perturbation.paths import inside, log_normaliser
from credence.quadrature.batch_panels import Array

if TYPE_CHECKING:
    from credence.perturbation.observed import Block
    from credence.perturbation.study import OneParameter

_ORIGIN = sp.Dummy("origin", real=True)
_CHUNK = 1 << 16


class Points:
    """Functions of θ at origin + anchor + offset, each less its value at origin + reference."""

    def __init__(self, study: "OneParameter", anchor: Array, offset: Array, reference: float) -> None:
        self.study, self.reference = study, reference
        self.anchor, self.offset = np.broadcast_arrays(anchor, offset)

    def of_parameter(self, expr: sp.Expr) -> Array:
        """An expression in Z on the line."""
        values = {ANCHOR: self.anchor, OFFSET: self.offset, REFERENCE: self.reference, _ORIGIN: self.study.origin}
        return evaluate(increment(expr, Z, _ORIGIN), values)

    def of_each(self, expr: sp.Expr, columns: dict[sp.Symbol, Array]) -> Array:
        """An expression in an observation and θ, with a first axis for the observations."""
        data = {symbol: column.reshape(-1, *[1] * self.offset.ndim) for symbol, column in columns.items()}
        values = {ANCHOR: self.anchor, OFFSET: self.offset, REFERENCE: self.reference}
        return evaluate(increment(expr, THETA), values | data)

    def _total(self, part: Callable[["Block"], sp.Expr]) -> Array:
        total, step = np.zeros(self.offset.shape), max(_CHUNK // max(self.offset.size, 1), 1)
        for block, columns in zip(self.study.blocks, self.study.columns, strict=True):
            counts = block.distinct[1]
            for start in range(0, len(counts), step):
                some = {symbol: column[start : start + step] for symbol, column in columns.items()}
                total += np.tensordot(counts[start : start + step], self.of_each(part(block), some), 1)
        return total

    def _subtracted(self, pairs: Sequence[tuple[Conditional, int]], level: Any, numeric: Any) -> Array:
        """Σ over the observations of a function of θ: `level` of a law's closed forms, or else `numeric`."""
        total = np.zeros(self.offset.shape)
        line = np.append(self.anchor + self.offset, self.reference)
        theta, index = np.unique(inside(self.study.origin + line, self.study.prior), return_inverse=True)
        for conditional, count in pairs:
            if conditional.levels is not None:
                total += count * level(*(self.of_parameter(e.xreplace({THETA: Z})) for e in conditional.levels))
            else:
                values = numeric(conditional, theta)[index]
                total += count * (values[:-1] - values[-1]).reshape(total.shape)
        return total

    def _remembered(self, name: str, compute: Callable[["Points"], Array]) -> Array:
        with np.errstate(all="ignore"):
            if self.offset.ndim != 2:
                return compute(self)
            known, lines = self.study.panels, np.column_stack([self.anchor[:, 0], self.offset[:, [0, -1]]])
            keys = [(name, self.reference, *line) for line in lines.tolist()]
            if new := [i for i, key in enumerate(keys) if key not in known]:
                values = compute(Points(self.study, self.anchor[new], self.offset[new], self.reference))
                known.update(zip((keys[i] for i in new), values, strict=True))
        return np.array([known[key] for key in keys])

    def log_likelihood(self) -> Array:
        return self._remembered("log likelihood", Points._log_likelihood)

    def _log_likelihood(self) -> Array:
        laws = [(Conditional(c.law, weight=c.weight), n) for c, n in self.study.counts.items() if c.weight]
        log_masses = self._subtracted(laws, lambda level, _: level, lambda c, theta: c.draws(theta).log_mass)
        return np.asarray(self._total(lambda block: block.kernel) - log_masses)

    def _observed(self, direction: str) -> Array:
        if direction == "prior":
            return self.of_parameter(self.study.prior_score[0])
        return self._total(lambda block: block.score) if direction == "likelihood" else np.zeros(self.offset.shape)

    def score(self, direction: str) -> Array:
        return self._remembered(direction, lambda points: points._score(direction))

    def _score(self, direction: str) -> Array:
        pairs = [] if direction == "prior" else self.study.conditionals(direction)
        means = self._subtracted(pairs, lambda _, mean: mean, lambda c, theta: c.draws(theta, 1.0, _size).score_mean)
        return np.asarray(self._observed(direction) - means)

    def tilt(self, direction: str, epsilon: float) -> Array:
        pairs = [] if direction == "prior" else self.study.conditionals(direction, epsilon)
        levels = self._subtracted(pairs, lambda _, m: epsilon * m, lambda c, theta: log_normaliser(c, epsilon, theta))
        return np.asarray(epsilon * self._observed(direction) - levels)

    def parameter(self, name: str) -> Array:
        step = (self.anchor - self.reference) + self.offset
        if self.study.model.problem.log_scale:
            return np.asarray(math.exp(self.study.origin + self.reference) * np.expm1(step))
        return np.asarray(step)


def _size(_: Array, scores: Array) -> list[Array]:
    return [scores]
