"""A user's positions and functions of the parameter, brought to the line."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.errors import AccuracyError
from credence.formulas import build
from credence.formulas.arithmetic import DOUBLES
from credence.formulas.compile import compiled
from credence.formulas.logarithm import open_logarithms
from credence.formulas.symbols import Z
from credence.montecarlo.points import LOG_LARGEST, Draws, Exact, Flags, Floats, Points, Signed, log_sum
from credence.posterior.expectation import breakpoints_for, read_function
from credence.posterior.sample import read_number
from credence.quadrature import integrand
from credence.quadrature.numbers import Numbers
from credence.quadrature.weights import formula_weight, function_weight, log_weights

_LARGEST = math.exp(LOG_LARGEST)
_LOG_IGNORED = math.log(1e-9)  # the share of an expectation that may lie where the function has no value


def line_position(value: Any, exponential: bool, bits: int) -> Exact | float:
    """A value of θ or σ as a rational on the line, or as ±inf."""
    if isinstance(value, numbers.Real | sp.Basic) and value in (math.inf, -math.inf):
        return float(value)
    number = Numbers.of([read_number(value, "the point")])
    if exponential and number.signs()[0] <= 0:
        return -math.inf
    return Numbers(number.values, exponential).rationals(bits)[0]


@dataclass(frozen=True)
class Function:
    """A formula in Z on the line with its breakpoints, or else a Python function of θ or σ."""

    expression: sp.Expr | None
    breakpoints: tuple[Exact, ...] = ()
    python: Callable[[Any], Any] = float
    exponential: bool = False

    @classmethod
    def read(cls, w: Any, exponential: bool, bits: int) -> "Function":
        if callable(w := read_function(w)):
            return cls(None, (), w, exponential)
        breakpoints = sorted(line_position(point, exponential, bits) for point in breakpoints_for(w, exponential))
        return cls(open_logarithms(build.substitute(w, {Z: sp.exp(Z)})) if exponential else w, tuple(breakpoints))

    @property
    def marks(self) -> tuple[Exact, ...]:
        """Where a pilot must look: at each breakpoint, and inside each piece of the formula."""
        return tuple(sorted([*self.breakpoints, *((a + b) / 2 for a, b in pairwise(self.breakpoints))]))

    def log_size(self, points: Points) -> Floats:
        """log|h|, or a lower bound where it has no value."""
        return self._evaluate(points)[0].log

    def at(self, draws: Draws) -> Signed:
        """The values, unless too much of the expectation lies where there is none."""
        values, unknown = self._evaluate(draws.points)
        terms = draws.log_weight + values.log
        if unknown.any() and (
            log_sum(draws.log_weight[unknown]) > _LOG_IGNORED or log_sum(terms[unknown]) > log_sum(terms) + _LOG_IGNORED
        ):
            raise AccuracyError(
                "the function is undefined, or overflows, where the posterior has mass; "
                "check its domain, or give it as a formula so that the tails decide whether its expectation exists"
            )
        return values

    def _evaluate(self, points: Points) -> tuple[Signed, Flags]:
        if self.expression is None:
            (sign, log), unknown = self._in_python(points)
        else:
            logs, signs = log_weights(formula_weight(compiled(self.expression, (Z,))), points.binary())
            # A formula is infinite only at a pole, which is a single point.
            sign, log, unknown = signs[1], np.where(logs[1] == np.inf, -np.inf, logs[1]), np.zeros(len(points), bool)
        known_log = np.nan_to_num(log, nan=-np.inf, posinf=LOG_LARGEST, neginf=-np.inf)
        return Signed(np.nan_to_num(sign), known_log), unknown | ~(log < np.inf)

    def _in_python(self, points: Points) -> tuple[Signed, Flags]:
        """Beyond the range of doubles the function is known only if it has levelled off."""

        def call(x: Floats) -> Floats:
            return np.asarray(function_weight(self.python, None, False)(integrand.Points.around(mpq(0), x), DOUBLES)[0])

        with np.errstate(all="ignore"):
            exact = np.exp(points.floats()) if self.exponential else points.floats()
            x = np.clip(exact, 1 / _LARGEST if self.exponential else -_LARGEST, _LARGEST)
            values, unknown = call(x), x != exact
            if unknown.any():
                nearer = call(np.sign(x[unknown]) * np.sqrt(np.abs(x[unknown])))
                unknown[unknown] = ~np.isclose(values[unknown], nearer, rtol=1e-9, atol=1e-100)
        return Signed.of(values), unknown
