"""Summaries of one parameter from weighted draws, each with its standard error.

A sample lives on the line. In a scale model that is log σ, and the summaries of σ are those of its exponential.
"""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import sympy as sp

from credence.display import Displayed, Summary
from credence.errors import AccuracyError, CredenceError, Undecided
from credence.montecarlo.estimate import Estimate, average, estimate
from credence.montecarlo.functions import Function, line_position
from credence.montecarlo.pilot import Tilt
from credence.montecarlo.points import WIDE, Draws, Exact, Flags, Points, Signed, Wide, exact_of, wide_of

_SPAN = 3.0  # a quantile's error is read off the quantiles this many standard errors of probability away


class Sample(Protocol):
    """Weighted draws of one parameter, and what the tails say of it."""

    @property
    def draws(self) -> Draws:
        """The draws."""

    @property
    def bits(self) -> int:
        """The precision at which an irrational position must be placed among them."""

    def draws_for(self, tilt: Tilt, marks: Sequence[Exact] = ()) -> Draws:
        """Draws that suit the expectation of a function with this log size, which changes at `marks`."""

    def has_moment(self, order: Any, exponential: bool) -> bool:
        """Whether E|t|^order, or E exp(order·t), is finite, where t is on the line."""

    def integrable(self, function: sp.Expr) -> bool:
        """Whether the absolute value of an expression in Z, on the line, has a finite expectation."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Displayed):
    """The posterior of one parameter: of the sample's own, or of its exponential."""

    sample: Sample
    name: str
    exponential: bool = False

    @property
    def log(self) -> Self:
        """The posterior of log σ."""
        if not self.exponential:
            raise AttributeError(f"only the posterior of a scale has .log, and this is that of {self.name}")
        return replace(self, name=f"log {self.name}", exponential=False)

    @property
    def line(self) -> Self:
        """The posterior of a location as it is, and that of log σ for a scale."""
        return self.log if self.exponential else self

    @property
    def draws(self) -> int:
        """The number of draws."""
        return len(self.sample.draws.points)

    @property
    def ess(self) -> float:
        """The effective sample size (Σw)²/Σw². It measures even weights only; stratified draws do far better."""
        return float(1 / np.square(self.sample.draws.weight).sum())

    def _require_moment(self, order: Any, what: str) -> None:
        if not self.sample.has_moment(order, self.exponential):
            raise CredenceError(
                f"the posterior of {self.name} has no finite {what}, so there is nothing to estimate; "
                "use median() or interval()"
            )

    def _average(self, function: Callable[[Points], Signed]) -> tuple[Wide, Wide]:
        draws = self.sample.draws_for(lambda points: function(points).log)
        return average(draws, function(draws.points))

    def _centre(self) -> Exact:
        """A median draw, from which deviations can be taken without cancellation."""
        draws = self.sample.draws
        anchor, offset = draws.points.parts(int(np.searchsorted(np.cumsum(draws.weight), 0.5)))
        return anchor + exact_of(offset)

    def _deviation(self, points: Points, centre: Exact) -> Signed:
        """θ − centre, or σ/exp(centre) − 1."""
        difference = points.minus(centre)
        if not self.exponential:
            return difference
        d = np.clip(difference.floats(), -1e300, 1e300)
        log = np.maximum(d, 0) + Signed.of(np.expm1(-np.abs(d))).log
        return Signed(difference.sign, np.where(difference.log < -40, difference.log, log))

    def _unit(self, centre: Exact) -> Wide:
        return WIDE.exp(wide_of(centre)) if self.exponential else WIDE.one

    def mean(self) -> Estimate:
        """The posterior mean."""
        self._require_moment(1, "mean")
        centre = self._centre()
        shift, se = self._average(lambda points: self._deviation(points, centre))
        if not self.exponential:
            return estimate(shift, se, centre)
        return estimate((1 + shift) * self._unit(centre), se * self._unit(centre))

    def _variance(self) -> tuple[Wide, Wide]:
        self._require_moment(2, "variance")
        centre = self._centre()
        draws = self.sample.draws_for(lambda points: 2 * self._deviation(points, centre).log)
        deviations = self._deviation(draws.points, centre)
        shift = Signed.of_wide([-average(draws, deviations)[0]])
        variance, se = average(draws, deviations.plus(shift).power(2))
        return variance * self._unit(centre) ** 2, se * self._unit(centre) ** 2

    def var(self) -> Estimate:
        """The posterior variance."""
        return estimate(*self._variance())

    def std(self) -> Estimate:
        """The posterior standard deviation."""
        variance, se = self._variance()
        return estimate(WIDE.sqrt(variance), se / (2 * WIDE.sqrt(variance)) if variance else WIDE.inf)

    def moment(self, p: Any) -> Estimate:
        """E θ^p for a whole number p ≥ 0, or E σ^p for any real p."""
        if (
            not isinstance(p, numbers.Real)
            or not math.isfinite(p)
            or not (self.exponential or (float(p) >= 0 and p % 1 == 0))
        ):
            kind = (
                "a finite number" if self.exponential else "a whole number, 0 or more; expect('abs(x)^p') takes others"
            )
            raise CredenceError(f"the order of a moment is {p!r:.40}, but must be {kind}")
        if p in (0, 1):
            return self.mean() if p else Estimate(1.0, 0.0)
        self._require_moment(p, f"moment of order {p}")
        order = float(p)
        if not self.exponential:
            return estimate(*self._average(lambda points: points.minus(0).power(order)))
        centre = self._centre()

        def ratio(points: Points) -> Signed:
            return Signed(np.ones(len(points)), order * np.clip(points.minus(centre).floats(), -1e300, 1e300))

        return estimate(*(number * self._unit(centre) ** order for number in self._average(ratio)))

    def expect(self, w: Any) -> Estimate:
        """The expectation of a formula, a SymPy expression or a function of an array."""
        function = Function.read(w, self.exponential, self.sample.bits)
        if function.expression is not None and not self.sample.integrable(function.expression):
            raise CredenceError(
                "this expectation is not finite, so there is nothing to estimate; use a bounded function"
            )
        draws = self.sample.draws_for(function.log_size, function.marks)
        value, se = average(draws, function.at(draws), stepped=True)
        return estimate(value, se or WIDE.one / self.draws)  # no draw saw the function: take it for an indicator

    def _at_most(self, value: Any) -> Flags:
        position, points = line_position(value, self.exponential, self.sample.bits), self.sample.draws.points
        return np.full(len(points), position > 0) if isinstance(position, float) else points.minus(position).sign <= 0

    def _share(self, chosen: Flags) -> Estimate:
        value, se = average(self.sample.draws, Signed.of(chosen.astype(float)), stepped=True)
        return Estimate(min(float(value), 1.0), max(float(se), 1 / self.draws))

    def cdf(self, t: Any) -> Estimate:
        """P(parameter ≤ t). Text and rationals are exact. The error is never stated below 1/draws."""
        return self._share(self._at_most(t))

    def sf(self, t: Any) -> Estimate:
        """P(parameter > t)."""
        return self._share(~self._at_most(t))

    def probability(self, lower: Any, upper: Any) -> Estimate:
        """P(lower < parameter ≤ upper)."""
        return self._share(self._at_most(upper) & ~self._at_most(lower))

    def ppf(self, q: Any) -> Estimate:
        """The quantile. Its error is that of the probability below it, carried back to the parameter's axis."""
        if not isinstance(q, numbers.Real) or not 0 < float(q) < 1:
            raise CredenceError(f"a quantile needs a probability between 0 and 1, not {q!r:.40}")
        draws, level = self.sample.draws, float(q)
        below = np.cumsum(draws.weight)
        middle = min(int(np.searchsorted(below, level)), self.draws - 1)
        error = average(replace(draws, trusted=True), Signed.of((np.arange(self.draws) <= middle).astype(float)), True)[
            1
        ]
        first, last = np.searchsorted(below, level + _SPAN * float(error) * np.array([-1, 1]))
        if draws.trusted and not 0 < first <= last < self.draws - 1:
            raise AccuracyError(f"the quantile {q} is too far out for {self.draws} draws; ask for more draws")
        anchor, offset = draws.points.parts(middle)
        reach = max(abs(self._gap(k, middle)) for k in (first - 1, last + 1)) if draws.trusted else WIDE.inf
        if not self.exponential:
            return estimate(offset, reach / _SPAN, anchor)
        value = _bounded_exp(wide_of(anchor) + offset)
        return estimate(value, value * (_bounded_exp(reach) - 1) / _SPAN)

    def _gap(self, which: int, other: int) -> Wide:
        (anchor, offset), (other_anchor, other_offset) = map(self.sample.draws.points.parts, (which, other))
        return wide_of(anchor - other_anchor) + (offset - other_offset)

    def median(self) -> Estimate:
        """The posterior median."""
        return self.ppf(0.5)

    def interval(self, confidence: float = 0.95) -> tuple[Estimate, Estimate]:
        """The ends of the equal-tailed interval."""
        if not isinstance(confidence, numbers.Real) or not 0 < confidence < 1:
            raise CredenceError(f"an interval needs a probability between 0 and 1, not {confidence!r:.40}")
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def values(self, which: np.ndarray) -> np.ndarray:
        """Some of the draws as doubles."""
        on_line: np.ndarray = self.sample.draws.points.floats()[which]
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(on_line)) if self.exponential else on_line

    def rows(self) -> list[tuple[str, str]]:
        """The usual summaries as text, for display."""

        def shown(method: Callable[[], Estimate], order: int = 0) -> str:
            try:
                return repr(method()) if not order or self.sample.has_moment(order, self.exponential) else "none"
            except (AccuracyError, Undecided) as refusal:
                return f"not estimated: {refusal}"

        summaries = ("median", shown(self.median)), ("mean", shown(self.mean, 1)), ("sd", shown(self.std, 2))
        return [(f"{label} of {self.name}", text) for label, text in summaries]

    def summary(self) -> Summary:
        return Summary(f"Monte Carlo posterior of {self.name}, with standard errors", self.rows())


def _bounded_exp(number: Wide) -> Wide:
    """mpmath's exponents are unbounded, but its time is not."""
    return WIDE.exp(number) if abs(number) < 1e300 else WIDE.inf if number > 0 else WIDE.zero
