"""The law with a given unnormalised density: its moments, probabilities and quantiles, each to a promised accuracy.

With d digits (10 in doubles), a position is within 10^-d standard deviations, or interquartile ranges if there is no
variance, and a spread or probability is within a relative 10^-d. Every result's error is estimated. If a question is so
ill conditioned that the error is too large, it is asked again with more digits.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from credence.display import Displayed, Summary
from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import DOUBLES, Array, Exact, Mpmath, binary_exponent, rational
from credence.quadrature.integrand import Points
from credence.quadrature.line import DOUBLE_DIGITS, FLOORS, Line
from credence.quadrature.modes import find_modes
from credence.quadrature.moments import Moments
from credence.quadrature.numbers import read_number

_FEW = 16
_TAIL = 0.02
"""A smaller probability is integrated by itself when digits are asked for."""


class Mode(NamedTuple):
    position: Any
    mass: Any


class Distribution(Moments, Displayed):
    """The law of θ, whose density is proportional to the integrand, or of exp(θ) if `exponential`.

    Results are floats, or `mpmath.mpf` if `digits` is given or the value is beyond the range of a float.
    """

    name = "the variable"

    def exp(self) -> "Distribution":
        """The law of exp(θ)."""
        return Distribution(self.line, has_moment=self._has_moment, exponential=True)

    @cached_property
    def log(self) -> "Distribution":
        """The law of the logarithm, for a scale."""
        if not self._exponential:
            raise AttributeError("only the law of a scale has .log; this one is already on the line")
        return Distribution(self.line, has_moment=self._has_moment)

    def _located(self, values: Array, layout: Any) -> tuple[Points, Array]:
        """The values as points near their anchors, and -1, 0 or 1 as each is below, inside or above the support."""
        lower, upper = self.line.ends
        if (
            len(values) > _FEW
            and values.dtype.kind == "f"
            and layout.suits_doubles(self._exponential)
            and not np.isnan(values).any()
        ):
            with DOUBLES.active():
                theta = np.log(np.maximum(values, 0)) if self._exponential else values.astype(float)
            points = layout.nearest_to_doubles(np.where(np.isinf(theta), 0, theta))
            below = (theta == -math.inf) | ((lower is not None) & (points.index == 0) & (points.mantissa < 0))
            above = (theta == math.inf) | (
                (upper is not None) & (points.index == len(layout.anchors) - 1) & (points.mantissa > 0)
            )
            return points, np.where(np.isinf(theta), np.sign(theta), above.astype(int) - below)
        positions = [self._position(value) for value in values.tolist()]
        return layout.nearest([mpq(0) if isinstance(p, float) else p for p in positions]), np.array(
            [self._side(p) for p in positions]
        )

    def _side(self, position: Any) -> int:
        lower, upper = self.line.ends
        if position == -math.inf or (lower is not None and position < lower):
            return -1
        return int(position == math.inf or (upper is not None and position > upper))

    def _shaped(self, results: Any, like: Array) -> Any:
        """One result for each value, in the shape of the values."""
        floats = isinstance(results, np.ndarray) or all(isinstance(result, float) for result in results)
        array = np.array(results, float if floats else object).reshape(like.shape)
        return array if like.ndim else array.item()

    def logpdf(self, t: Any) -> Any:
        values = _as_array(t)
        flat = values.ravel()
        if self.digits is not None or len(flat) <= 1:
            return self._shaped([self._result(self._log_density(value)) for value in flat.tolist()], values)
        points, sides = self._located(flat, self.line.survey().layout)
        logs, rows = np.where(sides, -math.inf, math.nan), np.flatnonzero((sides == 0) & (points.mantissa != 0))
        if rows.size:
            logs[rows] = self.line.integrand.logs(points.take(rows), self.line.log_integral[0]).values
            with DOUBLES.active():
                logs[rows] -= points.take(rows).minus(0, DOUBLES) if self._exponential else 0
        for row in np.flatnonzero(np.isnan(logs)):
            logs[row] = self._log_density(flat.tolist()[row])
        return self._shaped(logs, values)

    def _log_density(self, value: Any) -> Any:
        position = self._position(value)
        log = -math.inf if self._side(position) else self.line.integrand.log_at(position, self.line.bits - 24)
        if log != log:
            raise AccuracyError(f"the density could not be evaluated at {value!r:.40}; try a point nearby")
        if not abs(log) < math.inf:
            return float(log)
        total = mpq(log) - self.line.log_integral[0] - (position if self._exponential else 0)
        return Mpmath(self.line.bits + abs(int(total)).bit_length()).number(total)

    def pdf(self, t: Any) -> Any:
        values = _as_array(t)
        if self.digits is None and values.size > 1:
            with DOUBLES.active():
                return np.exp(self.logpdf(values))
        exp = Mpmath(self.line.bits).function("exp")
        densities = [exp(self._log_density(value)) for value in values.ravel().tolist()]
        return self._shaped([self._result(d) if self.digits or d > 1 else float(d) for d in densities], values)

    def cdf(self, t: Any) -> Any:
        """The probability below `t`, with relative accuracy however small it is."""
        return self._tail(_as_array(t), -1)

    def sf(self, t: Any) -> Any:
        """The probability above `t`, likewise."""
        return self._tail(_as_array(t), 1)

    def _tail(self, values: Array, side: int) -> Any:
        flat = values.ravel()
        if self.digits is not None:
            return self._shaped([self._result(self._precise_tail(self.line, v, side)) for v in flat.tolist()], values)
        results, pending = np.zeros(len(flat)), np.arange(len(flat))
        for floor in FLOORS:
            if pending.size:
                table = self.line.table(floor)
                points, sides = self._located(flat[pending], table.layout)
                masses, errors = table.tail(points, side)
                end = (0 if side < 0 else len(table.layout.anchors) - 1) if self.line.ends[side > 0] is not None else -1
                sides = np.where((points.index == end) & (points.mantissa == 0) & (sides == 0), side, sides)
                results[pending] = np.where(sides, sides != side, masses)
                pending = pending[(sides == 0) & (errors > 0.8 * float(self._accuracy) * masses + 1e-313)]
        for row in pending:
            line = self.line.with_digits(DOUBLE_DIGITS + 2) if self.line.integrand.is_precise else self.line
            results[row] = self._precise_tail(line, flat.tolist()[row], side)
        return self._shaped(results, values)

    def _precise_tail(self, line: Line, value: Any, side: int) -> Any:
        position = self._position(value)
        where = self._side(position) or (position == line.ends[1]) - (position == line.ends[0])
        if where:
            return float(where != side)
        if line.digits is not None:
            below = Mpmath(line.bits).number(line.precise_table.cdf(position))
            if (mass := below if side < 0 else 1 - below) > _TAIL:
                return min(mass, 1.0)
        return line.probability(None, position) if side < 0 else line.probability(position, None)

    def ppf(self, q: Any) -> Any:
        """The point with probability `q` below it."""
        return self._quantiles(_as_array(q), -1)

    def isf(self, q: Any) -> Any:
        """The point with probability `q` above it."""
        return self._quantiles(_as_array(q), 1)

    def median(self) -> Any:
        return self.ppf(0.5)

    def interval(self, confidence: Any = 0.95) -> tuple[Any, Any]:
        """The interval with this probability and equal tails."""
        tail = (1 - _probability(confidence, decimal=True)) / 2
        return self.ppf(tail), self.isf(tail)

    def _quantiles(self, levels: Array, side: int) -> Any:
        masses = [_probability(level, decimal=False) for level in levels.ravel().tolist()]
        tails = [(mass, side) if 2 * mass <= 1 else (1 - mass, -side) for mass in masses]
        results: list[Any] = [None] * len(tails)
        shortfalls = [0.0] * len(tails)
        for each in (-1, 1):
            rows = [row for row, (mass, own) in enumerate(tails) if own == each and mass > 1e-300 and not self.digits]
            for floor in FLOORS:
                if rows:
                    wanted = np.array([tails[row][0] for row in rows], float)
                    points, errors, log_errors = self.line.table(floor).quantiles(wanted, each)
                    for i, row in enumerate(rows):
                        results[row], shortfalls[row] = self._accepted(points, i, log_errors[i])
                    rows = [row for i, row in enumerate(rows) if results[row] is None and errors[i] > 1e-11 * wanted[i]]
        found = [
            self._precise_quantile(*tail, shortfall) if result is None else result
            for tail, result, shortfall in zip(tails, results, shortfalls, strict=True)
        ]
        return self._shaped([self._result(value) for value in found], levels)

    def _accepted(self, points: Points, row: int, log_error: float) -> tuple[Any, float]:
        """The quantile, or None and about how many digits it lacks."""
        if abs(points.exponent[row]) > 1 << 24:
            raise AccuracyError("this quantile is too far out to represent; ask for a less extreme one")
        value, error = self._with_error(points.exact(row), log_error, self.line)
        if error <= (goal := self._allowed_for_position(value, error)):
            return value, 0
        return None, float(min(Mpmath(53).context.log10(error / goal), DOUBLE_DIGITS))

    def _with_error(self, position: Exact, log_error: float, line: Line) -> tuple[Any, Any]:
        value, ctx = self._value_at(position, line), Mpmath(53).context
        error = ctx.exp(log_error)
        return value, (value * error if error < 1 else ctx.inf) if self._exponential else error

    def _precise_quantile(self, mass: Exact, side: int, shortfall: float) -> Any:
        if not mass:
            end = self.line.ends[side > 0]
            return self._value_at(side * math.inf if end is None else end, self.line)
        if 2 * mass == 1 and (centre := self.line.integrand.centre_of_symmetry()) is not None:
            return self._value_at(centre, self.line)  # between equal modes, no precision would find it
        least = math.ceil((self.digits or DOUBLE_DIGITS + 2) + shortfall - 0.3 * binary_exponent(mass)) - 1

        def compute(line: Line) -> tuple[Any, Any]:
            guess = line.table().quantiles(np.array([float(mass)]), side)[0]
            start = (
                guess.exact(0) if abs(guess.exponent[0]) < 1 << 24 and np.isfinite(guess.mantissa[0]) else line.centre
            )
            return self._with_error(*line.precise_table.quantile(mass if side < 0 else 1 - mass, start), line)

        first = self.line if least <= (self.digits or 0) else self.line.with_digits(least)
        return self._escalated(compute, self._allowed_for_position, first)

    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Independent draws, by inversion in doubles. `rng` is a seed or a NumPy generator."""
        try:
            uniforms = np.asarray(np.random.default_rng(rng).random(size))
        except (TypeError, ValueError) as fault:
            raise CredenceError(f"size must be a count or shape, and rng a seed or generator: {fault}") from None
        draws, flat = np.empty(uniforms.size), uniforms.ravel()
        for start in range(0, len(flat), 1 << 14):
            points = self.line.table().quantiles(flat[start : start + (1 << 14)], -1)[0]
            with DOUBLES.active():
                theta = points.rounded()
                draws[start : start + len(theta)] = np.exp(theta) if self._exponential else theta
        return self._shaped(draws, uniforms)

    def modes(self) -> list[Mode]:
        """The local maxima of the density from left to right, each with the mass between the minima beside it."""
        found = find_modes(self.line, int(self._exponential))
        return [
            Mode(self._result(self._value_at(position, self.line)), self._result(mass * 1.0))
            for position, mass in found
        ]

    def summary(self) -> Summary:
        low, high = self.interval(0.95)
        rows = [
            ("median", self.median()),
            ("95% from", low),
            ("95% to", high),
            ("mean", self.mean()),
            ("sd", self.std()),
        ]
        return Summary(f"Law of {self.name}", rows)


def _as_array(values: Any) -> Array:
    """Floats stay an array of floats; anything else is kept as given, so that text and big integers stay exact."""
    if hasattr(values, "__array__") and (array := np.asarray(values)).dtype.kind == "f":
        return array
    array = np.array(values, object)
    return array.astype(float) if array.size > _FEW and set(map(type, array.flat)) == {float} else array


def _probability(level: Any, decimal: bool) -> Exact:
    mass = rational(read_number(level, "the probability", decimal))
    if not 0 <= mass <= 1:
        raise CredenceError(f"a probability lies between 0 and 1, unlike {level!r:.40}")
    return mass
