"""The marginal laws of μ and σ to any number of digits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from credence.display import Summary
from credence.errors import AccuracyError
from credence.formulas.arithmetic import Exact, Mpmath, rational
from credence.formulas.compile import compiled, public_number
from credence.formulas.symbols import Z
from credence.posterior.expectation import breakpoints_for, read_function
from credence.posterior.joint.conditional import log_location_density
from credence.posterior.joint.integral import Integral
from credence.posterior.joint.kernel import signed_sum
from credence.posterior.joint.marginal import infinite_expectation
from credence.posterior.joint.marginals import LocationMarginal
from credence.posterior.joint.problem import JointProblem
from credence.posterior.joint.sliced import LocationFunction, Sliced
from credence.posterior.joint.surface import Points, Surface, log_size
from credence.progress import working
from credence.quadrature.batch_panels import Array
from credence.quadrature.distribution import Distribution
from credence.quadrature.integrand import Growth
from credence.quadrature.line import Line
from credence.quadrature.weights import central_powers, formula_weight, function_weight

_MOST_STEPS = 12


class PreciseScale(Distribution):
    """The posterior of σ, or of log σ. Without digits it serves where the log density is too large for doubles."""

    def __init__(self, problem: JointProblem, line: Line, exponential: bool = True) -> None:
        self.problem = problem
        super().__init__(line, has_moment=self._tail_has_moment, exponential=exponential)
        self.name = "σ" if exponential else "log σ"

    def __reduce__(self) -> tuple[Any, ...]:
        return _precise_marginal, (self.problem, self.digits, self.name)

    def _tail_has_moment(self, p: Any, side: str, exponential: bool) -> bool:
        weight = p * sp.log(Z if exponential else abs(sp.log(Z)))
        return bool(
            self.problem.integrable("scale", sp.Piecewise((weight, Z < 1 if side == "left" else Z > 1), (0, True)))
        )

    @cached_property
    def log(self) -> "PreciseScale":
        """The posterior of log σ."""
        return PreciseScale(self.problem, self.line, exponential=False)

    def expect(self, w: Any, breakpoints: Any = ()) -> Any:
        """The expectation of a formula, a SymPy expression or a function."""
        if callable(w := read_function(w)):
            return super().expect(w, breakpoints)
        of_scale = w if self._exponential else w.subs(Z, sp.log(Z))
        if infinite := infinite_expectation(of_scale, lambda weight: self.problem.integrable("scale", weight)):
            return self._result(infinite)
        return super().expect(w, [*breakpoints, *breakpoints_for(w, self._exponential)])

    def summary(self) -> Summary:
        return Summary(f"Posterior of {self.name}", super().summary().rows)


@dataclass(frozen=True, repr=False)
class PreciseLocation(LocationMarginal):
    """The posterior of μ, as the average over `line`, the posterior of log σ, of its law given σ."""

    line: Line

    def __reduce__(self) -> tuple[Any, ...]:
        return _precise_marginal, (self.integral.problem, self.line.digits, self.name)

    @property
    def _sliced(self) -> Sliced:
        assert isinstance(self.line.integrand, Sliced)
        return self.line.integrand

    @property
    def _numbers(self) -> Any:
        return Mpmath(self._sliced.bits).context

    def _result(self, value: Any) -> Any:
        return public_number(value, self._sliced.bits) if self.line.digits else super()._result(value)

    def _average(self, function: LocationFunction, sizes: list[Any]) -> list[Any]:
        offsets, number = [3 * rational(size) for size in sizes], Mpmath(self._sliced.bits).number
        with working("Integrating over μ and σ"):
            found = self.line.expectations(self._sliced.conditional_means(function, offsets), Growth(rate=2)).values
        return [number(value) - number(offset) for value, offset in zip(found, offsets, strict=True)]

    @cached_property
    def _rough(self) -> tuple[Exact, Any]:
        """A point within about a standard deviation of the mean, and a size of that order."""
        if self.integral.suits_doubles:
            doubles = LocationMarginal(self.integral)
            spread = doubles.std() if self._has_moment(2) else np.ptp(doubles.interval(0.5))
            return self._centre + rational(doubles._mean_deviation if self._has_moment(1) else 0), spread
        # A log density too large for doubles has one narrow peak, so the law at the likeliest σ will do.
        given = Distribution(self._sliced.conditional(self.line.centre, 16 + self._sliced.size_bits // 6))
        return rational(given.mean()), given.std()

    @cached_property
    def _central(self) -> list[Any]:
        (centre, spread), order = self._rough, self.integral.moments("location")
        shift = self._centre - centre

        def power(p: int) -> Any:
            def signed(points: Points) -> tuple[Array, Array]:
                sign, log = signed_sum(*self._deviation(points), float((shift > 0) - (shift < 0)), log_size(shift))
                return sign**p, p * log

            return signed

        powers, tilts = range(1, order + 1), [self.integral.tilt("location", order)]
        function = LocationFunction([*map(power, powers)], tilts, central_powers(centre, order), Growth(power=order))
        return self._average(function, [self._numbers.convert(spread) ** p for p in powers])

    @cached_property
    def _mean(self) -> Any:
        return Mpmath(self._sliced.bits).number(self._rough[0]) + self._central[0]

    @cached_property
    def _variance(self) -> Any:
        return self._central[1] - self._central[0] ** 2

    def _moment(self, p: float) -> Any:
        return self._expectation(Z ** sp.Rational(str(p)))

    def _expectation(self, w: Any, breakpoints: Sequence[Exact] = ()) -> Any:
        if breakpoints:
            raise AccuracyError("with digits=, the function of μ must be smooth; use cdf(), or leave digits out")
        in_doubles = (
            np.vectorize(lambda x: float(w(self._numbers.convert(x)))) if callable(w) else compiled(w, (Z,)).doubles
        )
        size = self._numbers.convert(LocationMarginal(self.integral)._expectation(lambda x: np.abs(in_doubles(x))) or 1)

        def signed(points: Points) -> tuple[Array, Array]:
            values = np.nan_to_num(in_doubles(self._values(self.integral.problem.surface, points)))
            return np.sign(values), np.log(np.abs(values))

        def tilt(points: Points) -> Array:
            return np.asarray(np.logaddexp(2 * signed(points)[1], 2 * float(self._numbers.log(size))) / 2)

        exact = function_weight(w, self._sliced.digits, False) if callable(w) else formula_weight(compiled(w, (Z,)))
        return self._average(LocationFunction([signed], [tilt], exact, Growth(math.inf, math.inf)), [size])[0]

    def _share(self, log_integral: Exact | float) -> Any:
        return Mpmath(self._sliced.bits).number(log_integral - self.line.log_integral[0])

    def _tail(self, point: Exact, side: int) -> Any:
        part = (point, None) if side > 0 else (None, point)
        if Surface(self.integral.problem, part).is_empty:
            return self._numbers.zero
        with working("Integrating over μ and σ"):
            line = Line(Sliced(self.integral, self.line.digits, part), self.line.digits)
            return min(self._numbers.exp(self._share(line.log_integral[0])), self._numbers.one)

    def _logpdf(self, point: Exact) -> Any:
        problem, digits = self.integral.problem, self._sliced.digits + 2
        if isinstance(log_density := log_location_density(problem, point, digits), float):
            return log_density
        return self._share(log_density - rational(problem.log_constant(digits)))

    def _quantile(self, probability: Exact, side: int) -> Any:
        """Newton's method from the answer in doubles. Each step doubles the digits."""
        number = Mpmath(self._sliced.bits).number
        centre, spread = self._rough
        point = rational(super()._quantile(probability, side)) if self.integral.suits_doubles else centre
        unit = self._numbers.convert(
            np.ptp(LocationMarginal(self.integral).interval(0.5)) if point != centre else spread
        )
        for _ in range(_MOST_STEPS):
            tail, density = self._tail(point, side), self._numbers.exp(self._logpdf(point))
            step = side * self._numbers.log(tail / number(probability)) * tail / density
            point += rational(step)
            if abs(step) <= unit * self._numbers.power(10, -self._sliced.digits / 2 - 1) and density < math.inf:
                return number(point)
        raise AccuracyError("this quantile of μ did not converge to so many digits; ask for fewer")


def precise_marginals(integral: Integral, digits: int | None) -> tuple[PreciseLocation, PreciseScale]:
    """The laws of μ and of σ, which share their integrals over μ."""
    line = Line(Sliced(integral, digits), digits)
    return PreciseLocation(integral, line), PreciseScale(integral.problem, line)


def _precise_marginal(problem: JointProblem, digits: int | None, name: str) -> Any:
    location, scale = precise_marginals(Integral(problem), digits)
    return next(law for law in (location, scale, scale.log) if law.name == name)
