"""The log likelihood and the scores of a one-parameter model at given values of θ."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from credence.formulas.symbols import Z
from credence.perturbation import averages
from credence.perturbation.averages import Statistic
from credence.perturbation.conditional import Conditional
from credence.perturbation.laws import ANCHOR, OFFSET, REFERENCE, THETA, evaluate, increment
from credence.perturbation.observed import Block, Columns, exact_in_data
from credence.perturbation.window import LOG_MOST_SLACK
from credence.quadrature.batch_panels import Array

if TYPE_CHECKING:
    from credence.perturbation.study import OneParameter

_CHUNK = 1 << 15


class Points:
    """Functions of θ at anchor + offset in the study's frame, each less its value at `reference`."""

    def __init__(self, study: "OneParameter", anchor: Array, offset: Array, reference: float) -> None:
        self.study, self.anchor, self.offset, self.reference = study, anchor, offset, reference
        self.shape = np.broadcast_shapes(anchor.shape, offset.shape)

    @property
    def _inputs(self) -> Columns:
        return {ANCHOR: self.anchor, OFFSET: self.offset, REFERENCE: np.array(self.reference)}

    def of_parameter(self, expr: sp.Expr, variable: sp.Symbol = Z) -> Array:
        """An expression in the parameter on the line."""
        return evaluate(increment(expr, variable, self.study.frame.origin), self._inputs)

    def of_each(self, expr: sp.Expr, columns: Columns) -> Array:
        """An expression in an observation and θ, with a first axis for the observations."""
        data = {symbol: column.reshape(-1, *[1] * len(self.shape)) for symbol, column in columns.items()}
        origin = self.study.frame.origin - self.study.data_origin
        return evaluate(exact_in_data(increment(expr, THETA, origin)), self._inputs | data)

    def _total(self, part: Callable[[Block], sp.Expr]) -> Array:
        total, step = np.zeros(self.shape), max(_CHUNK // max(math.prod(self.shape), 1), 1)
        for block, columns in zip(self.study.blocks, self.study.columns, strict=True):
            counts = block.distinct.counts
            for start in range(0, len(counts), step):
                some = {symbol: column[start : start + step] for symbol, column in columns.items()}
                total += np.tensordot(counts[start : start + step], self.of_each(part(block), some), 1)
        return total

    def _average(self, conditional: Conditional, statistic: Statistic, closed_form: sp.Expr | None) -> Array:
        if closed_form is not None:
            return self.of_parameter(closed_form, THETA)
        anchor, offset = np.broadcast_arrays(self.anchor, self.offset)
        slack = self._slack() if statistic is averages.MEAN else np.ones(self.shape)
        points = np.append(anchor, self.reference), np.append(offset, 0), np.append(slack, 1)
        values = self.study.averages(conditional)(statistic, *points)
        return np.asarray(values[:-1] - values[-1]).reshape(self.shape)

    def _slack(self) -> Array:
        """By the Cauchy-Schwarz inequality, a score may err by p^(−1/2) times more where the probability is p."""
        return np.asarray(np.exp(np.minimum(0.4 * self.study.axis.rarity(self.anchor, self.offset), LOG_MOST_SLACK)))

    def _remembered(self, name: str, compute: Callable[["Points"], Array]) -> Array:
        """Several integrals share most of their panels, so the values on each are kept."""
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
        total = self._total(lambda block: block.kernel)
        for conditional, count in self.study.counts.items() if self.study.model.weight else ():
            law = conditional.without_score()
            total -= count * self._average(law, averages.LOG_MASS, law.levels and law.levels.log_mass)
        return total

    def score(self, direction: str) -> Array:
        return self._remembered(direction, lambda points: points._change(direction, None))

    def tilt(self, direction: str, epsilon: float) -> Array:
        return self._remembered(f"{direction} {epsilon}", lambda points: points._change(direction, epsilon))

    def _change(self, direction: str, epsilon: float | None) -> Array:
        """The change in the log posterior at a finite ε, or else its derivative at 0."""
        step, statistic = (epsilon, averages.log_normaliser(epsilon)) if epsilon else (1.0, averages.MEAN)
        if direction == "prior":
            return step * self.of_parameter(self.study.prior_score.expr)
        total = step * self._total(lambda block: block.score) if direction == "likelihood" else np.zeros(self.shape)
        for conditional, count in self.study.conditionals(direction, epsilon):
            levels = conditional.levels
            total -= count * (step if levels else 1) * self._average(conditional, statistic, levels and levels.mean)
        return total

    def parameter(self, name: str) -> Array:
        step = np.asarray((self.anchor - self.reference) + self.offset)
        if self.study.is_exponential(name):
            return np.asarray(np.exp(float(self.study.frame.origin) + self.reference) * np.expm1(step))
        return step
