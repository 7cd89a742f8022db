"""The moments and expectations of a law, and the rules for how accurate any of its numbers must be."""

import math
import numbers
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import DOUBLES, Array, Exact, Mpmath, binary_exponent, rational
from credence.formulas.compile import compiled, public_number
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.quadrature.gauss import double_rule
from credence.quadrature.integrand import Anchor, Growth, Integrand, Points
from credence.quadrature.line import DOUBLE_DIGITS, MOST_DIGITS, Line
from credence.quadrature.mesh import converge
from credence.quadrature.numbers import Numbers, read_number
from credence.quadrature.weights import Opaque, Weights, central_powers, formula_weight, function_weight

HasMoment = Callable[[Any, str, bool], bool]
"""Whether |θ|^p, or exp(p·θ) if the last argument is true, is integrable in the "left" or the "right" tail."""

_SIDES = ("left", "right")


class Nodes(NamedTuple):
    """A discrete stand-in for the law on the line, in doubles."""

    points: Points
    probability: Array

    @property
    def positions(self) -> Array:
        """The points, rounded. For differences without rounding, use `points.minus(exact, DOUBLES)`."""
        return self.points.rounded()


def checked_digits(digits: Any) -> int | None:
    if digits is None:
        return None
    if isinstance(digits, bool) or not isinstance(digits, numbers.Integral) or not 1 <= int(digits) <= MOST_DIGITS // 2:
        raise CredenceError(
            f"digits must be a whole number from 1 to {MOST_DIGITS // 2}, or None for doubles, not {digits!r:.40}"
        )
    return int(digits)


class Moments:
    """The part of a `Distribution` that integrates over the whole line."""

    def __init__(
        self,
        integrand: Integrand | Line,
        digits: int | None = None,
        has_moment: HasMoment = lambda *_: True,
        exponential: bool = False,
    ) -> None:
        self.line = integrand if isinstance(integrand, Line) else Line(integrand, checked_digits(digits))
        self._has_moment, self._exponential = has_moment, exponential
        self._accuracy = Mpmath(64).number(mpq(1, 10 ** (self.digits or DOUBLE_DIGITS)))

    @property
    def digits(self) -> int | None:
        return self.line.digits

    def _result(self, value: Any) -> Any:
        """What the user gets for an mpmath number."""
        if self.digits is None and (
            1e-307 < abs(rounded := float(value)) < math.inf or rounded == value or value != value
        ):
            return float(value)
        return public_number(value, self.line.bits)

    def _value_at(self, position: Exact | float, line: Line) -> Any:
        """θ or exp(θ), with enough bits that rounding is small beside the narrowest feature."""
        if isinstance(position, float):
            return 0.0 if self._exponential and position < 0 else position
        narrowest = min(binary_exponent(anchor.width) for anchor in line.survey().layout.anchors)
        size = binary_exponent(abs(position) + self._exponential)
        arithmetic = Mpmath(
            32 * math.ceil((line.bits + max(0, size - min(narrowest, 0 if self._exponential else narrowest))) / 32)
        )
        return (
            arithmetic.function("exp")(arithmetic.number(position))
            if self._exponential
            else arithmetic.number(position)
        )

    def _escalated(
        self, compute: Callable[[Line], tuple[Any, Any]], allowed: Callable[[Any, Any], Any], line: Line | None = None
    ) -> Any:
        """compute(line) gives a value and its error; allowed(value, error) is the error that would do."""
        line = line or self.line
        while True:
            value, error = compute(line)
            if error <= (goal := allowed(value, error)):
                return value
            digits = line.digits or DOUBLE_DIGITS + 2
            missing = float(Mpmath(53).context.log10(error / goal)) if goal else math.inf
            line = self.line.with_digits(math.ceil(digits + (missing + 1 if missing < 3 * digits else digits)))

    def _allowed_for_position(self, value: Any, error: Any) -> Any:
        rounding = 0 if self.digits else abs(value) * (2e-16 if self.line.integrand.is_precise else 1e-10)
        # The standard deviation is at least 0.28 interquartile ranges, and the range is cheaper.
        if error <= (goal := rounding + self._accuracy * self._range / 4):
            return goal
        return rounding + self._accuracy * (self._central[1] ** 0.5 if self._order == 2 else self._range)

    @cached_property
    def _range(self) -> Any:
        """The interquartile range, roughly."""
        points = self.line.table().quantiles(np.array([0.25, 0.75]), -1)[0]
        if np.abs(points.exponent).max() > 1 << 24:
            raise AccuracyError("the quartiles are too far out to represent; use a density with lighter tails")
        return self._value_at(points.exact(1), self.line) - self._value_at(points.exact(0), self.line)

    @cached_property
    def log_integral(self) -> Any:
        """The log of the integrand's integral, with an absolute error below 10^-digits."""
        value = self.line.log_integral[0]
        return self._result(Mpmath(self.line.bits + abs(int(value)).bit_length()).number(value))

    def _infinite_sides(self, p: Any) -> list[str]:
        open_sides = [side for side, end in zip(_SIDES, self.line.ends, strict=True) if end is None]
        if self._exponential:
            open_sides = [side for side in open_sides if (side == "right") == (p > 0)]
        return [side for side in open_sides if not self._has_moment(p, side, self._exponential)]

    @cached_property
    def _order(self) -> int:
        """How many of the first two moments are finite."""
        return next((p for p in (2, 1) if not self._infinite_sides(p)), 0)

    def _growth(self, p: float) -> Growth:
        return Growth(rate=abs(p)) if self._exponential else Growth(power=abs(p))

    def _central_moments(self, line: Line) -> tuple[Any, Any, Any]:
        """The mean, the variance (if it is finite) and the error of the mean."""
        centre = line.centre
        for _ in range(4):
            found = line.expectations(central_powers(centre, self._order, self._exponential), self._growth(self._order))
            shift, square = found.values[0], found.values[-1]
            if self._order < 2 or shift**2 <= square * 3 / 4:
                break
            centre += rational(
                shift.context.log1p(shift) if self._exponential else shift
            )  # or the variance would cancel
        else:
            raise AccuracyError("the variance cancels too much to compute; ask for more digits")
        base = self._value_at(centre, line)
        unit = base if self._exponential else 1
        return base + unit * shift, unit**2 * (square - shift**2), unit * found.sizes[0] * found.error

    @cached_property
    def _central(self) -> tuple[Any, Any, Any]:
        return self._central_moments(self.line)

    @cached_property
    def _mean(self) -> Any:
        if self._order == 2:
            return self._central[0]
        if self._order == 1:
            return self._escalated(lambda line: self._central_moments(line)[::2], self._allowed_for_position)
        return _infinite_moment(self._infinite_sides(1), odd=not self._exponential)

    def mean(self) -> Any:
        """±inf if one tail makes it infinite, and nan if both do."""
        return self._result(self._mean)

    def var(self) -> Any:
        """inf if it is infinite, and nan if there is no mean to measure it from."""
        return self._result(self._central[1]) if self._order == 2 else self._no_variance()

    def std(self) -> Any:
        return self._result(self._central[1] ** 0.5) if self._order == 2 else self._no_variance()

    def _no_variance(self) -> Any:
        return self._result(math.nan if self._order == 0 and len(self._infinite_sides(1)) == 2 else math.inf)

    def moment(self, p: Any) -> Any:
        """E θ^p about 0. The order may be any real number if θ is positive."""
        order = exact(p)
        if not order.is_real:
            raise CredenceError(f"the order of a moment must be a finite number, not {p!r:.40}")
        if order in (0, 1):
            return self.mean() if order else self._result(1.0)
        lower = self.line.ends[0]
        if not (self._exponential or order.is_integer or (lower is not None and lower >= 0)):
            raise CredenceError(f'a moment of order {order} needs a positive variable; use expect("abs(z)^({order})")')
        if sides := self._infinite_sides(order):
            return self._result(_infinite_moment(sides, odd=bool(order.is_odd) and not self._exponential))
        if not self._exponential and not (order.is_integer and order > 0):
            return self.expect(Z**order)
        weight = sp.exp(order * Z) if self._exponential else Z**order
        return self._expectation(formula_weight(compiled(weight, (Z,))), self._growth(float(order)))

    def expect(self, w: Any, breakpoints: Sequence[Any] = ()) -> Any:
        """E w, for an expression in Z or a function; its error is below 10^-digits · E|w|.

        `breakpoints` are the exact points where w is not smooth.
        """
        positions = [p for p in map(self._position, breakpoints) if not isinstance(p, float)]
        anchors = self.line.survey().layout.anchors
        breaks = tuple(Anchor(p, min(a.width + abs(a.position - p) for a in anchors), True) for p in positions)
        if isinstance(w, sp.Expr):
            weights = formula_weight(compiled(w.xreplace({Z: sp.exp(Z)}) if self._exponential else w, (Z,)))
        else:
            weights = function_weight(w, self.digits, self._exponential)
        return self._expectation(weights, Growth(power=16, depth=100), breaks)

    def _expectation(self, weights: Weights, growth: Growth, breaks: tuple[Anchor, ...] = ()) -> Any:
        return self._result(self.line.expectations(weights, growth, breaks).values[0])

    def nodes(self, functions: Callable[[Points], Sequence[Array]] = lambda _: []) -> Nodes:
        """Nodes on the line, on which the expectations of `functions(points)` have converged to ten digits."""
        mesh = converge(self.line.survey(Growth(power=4)), Opaque(functions))
        points, stretch = mesh.survey.layout.points(mesh.panels, double_rule().nodes)
        with DOUBLES.active():
            masses = (np.exp(mesh.samples.heights[:, 0] - mesh.levels[0]) * stretch * double_rule().weights).ravel()
            kept = np.flatnonzero(masses > 0)
            return Nodes(points.take(kept), masses[kept] / masses.sum())

    def _position(self, value: Any) -> Any:
        """A user's value as a rational on the line, or ±inf."""
        if isinstance(value, numbers.Real | sp.Basic) and value in (math.inf, -math.inf):
            return float(value)
        number = Numbers.of([read_number(value, "the point")])
        if self._exponential and number.signs()[0] <= 0:
            return -math.inf
        return Numbers(number.values, self._exponential).rationals(self.line.integrand.bits)[0]


def _infinite_moment(sides: list[str], odd: bool) -> float:
    if not odd or sides == ["right"]:
        return math.inf
    return -math.inf if sides == ["left"] else math.nan
