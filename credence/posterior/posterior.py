"""The posterior of a location or a scale, by quadrature."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from credence.display import Summary
from credence.errors import CredenceError
from credence.formulas.arithmetic import Mpmath, rational
from credence.posterior.expectation import breakpoints_for, read_function, unbounded_expectation
from credence.posterior.problem import Problem
from credence.quadrature.distribution import Distribution
from credence.quadrature.line import DOUBLE_DIGITS, Line
from credence.quadrature.moments import checked_digits

if TYPE_CHECKING:
    from credence.posterior.predictive import Predictive


class Posterior(Distribution):
    """The law of θ, or of σ in a scale model, given the data. Nothing is integrated until it is asked for.

    >>> import credence as cr
    >>> posterior = cr.Location("normal(0, 1)", "normal(0, 1)").posterior(["1e9"])
    >>> print(posterior.mean(), round(posterior.var(), 10), round(posterior.cdf("500000000.5"), 10))
    500000000.0 0.5 0.7602499389
    """

    def __init__(self, problem: Problem, digits: int | None = None) -> None:
        digits = checked_digits(digits)
        problem.require_proper()
        integrand = problem.integrand if digits is None else problem.product.integrand(digits)
        if digits is not None:
            integrand.require_precise()
        self._adopt(problem, Line(integrand, digits), problem.log_scale)

    def _adopt(self, problem: Problem, line: Line, exponential: bool) -> None:
        def has_moment(p: Any, side: Any, exponential: bool) -> bool:
            return problem.has_moment(p, exponential, side)

        super().__init__(line, has_moment=has_moment, exponential=exponential)
        self.problem = problem
        self.name = "σ" if exponential else "log σ" if problem.log_scale else "θ"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.problem.log_scale and not self._exponential:
            return getattr, (Posterior(self.problem, self.digits), "log")
        return Posterior, (self.problem, self.digits)

    @cached_property
    def log(self) -> "Posterior":
        """The posterior of log σ."""
        if not self._exponential:
            raise AttributeError("only the posterior of a scale has .log")
        view = object.__new__(Posterior)
        view._adopt(self.problem, self.line, exponential=False)
        return view

    @cached_property
    def log_evidence(self) -> Any:
        """log ∫ prior × likelihood. An improper prior counts as it is written, so "flat" is 1."""

        def compute(line: Line) -> tuple[Any, Any]:
            log_integral, error = line.log_integral
            size = abs(int(log_integral)).bit_length()
            total = log_integral + rational(self.problem.log_constant((line.digits or DOUBLE_DIGITS) + 3))
            return Mpmath(line.bits + size).number(total), error + 10.0**-3 * Mpmath(53).number(10) ** -(
                line.digits or DOUBLE_DIGITS
            )

        # Relative accuracy, except that an evidence of exactly 1 has to stop somewhere.
        floor = self._accuracy if self.line.integrand.is_precise else 1
        return self._result(self._escalated(compute, lambda value, _: self._accuracy * max(abs(value), floor)))

    def expect(self, w: Any, breakpoints: Any = ()) -> Any:
        """E w for a formula, a SymPy expression or a function; its error is below 10^-digits · E|w|.

        Whether the expectation of a formula is finite is decided from the tails. Its kinks and jumps are found too;
        those of a function are best named in `breakpoints`.
        """
        w = read_function(w)
        if not isinstance(w, sp.Basic):
            return super().expect(w, breakpoints)
        if not math.isfinite(infinite := unbounded_expectation(self.problem, w, self._exponential)):
            return self._result(infinite)
        return super().expect(w, [*breakpoints, *breakpoints_for(w, self._exponential)])

    @cached_property
    def predictive(self) -> "Predictive":
        """The law of a new observation."""
        from credence.posterior.predictive import Predictive

        if self.problem.errors is None:
            raise CredenceError("a new observation has no single likelihood in this model; give one likelihood for all")
        return Predictive(Posterior(self.problem, self.digits) if self.name == "log σ" else self, self.problem.errors)

    def summary(self) -> Summary:
        return Summary(f"Posterior of {self.name}", super().summary().rows)
