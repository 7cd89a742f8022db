"""The inequalities of Desgagné (2005) for one right tail, with given witnesses and constants.

An inequality is a margin that must not be negative beyond A2. It is always tried on a grid that reaches 1e100. It is
proved as well when the margin, or its derivative, is a rational function of a root of z with no zero beyond A2.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import sympy as sp

from credence.budget import guarded
from credence.errors import Undecided
from credence.formulas.build import substitute
from credence.formulas.compile import compile_expression
from proofs_check.balls import Evaluator, Unreliable
from proofs_check.findings import require
from proofs_check.integrals import LogDensity, panels
from proofs_check.limits import Limits, z

_OCTAVES = (*np.arange(0.01, 12, 0.25), *range(12, 40, 2), *range(40, 333, 20))
_LARGEST_DEGREE = 60
_ROUNDING = 1e-12  # a normalising constant may be known to double precision only


def _at(expr: sp.Expr, point: sp.Expr) -> sp.Expr:
    return substitute(expr, {z: point})


def _has_no_zero_beyond(expr: sp.Expr, start: sp.Expr) -> bool:
    """Whether `expr` provably has no zero or pole beyond `start`."""
    exponents = [power.exp for power in expr.atoms(sp.Pow) if power.has(z)]
    if not all(exponent.is_Rational for exponent in exponents):
        return False
    root = math.lcm(*(exponent.q for exponent in exponents))
    rational = _at(expr, z**root)
    if root * max(map(abs, [1, *exponents])) > _LARGEST_DEGREE or not rational.is_rational_function(z):
        return False
    parts = [sp.Poly(part, z) for part in sp.fraction(sp.together(rational))]
    below_start = sp.floor(sp.root(start, root) * 1024) / 1024
    return all(_has_no_root_beyond(part, below_start) for part in parts)


def _has_no_root_beyond(polynomial: sp.Poly, start: sp.Rational) -> bool:
    """By Sturm's theorem, or by Descartes's rule of signs when a coefficient is irrational."""
    if polynomial.domain.is_ZZ or polynomial.domain.is_QQ:
        return not polynomial.count_roots(start)
    coefficients = polynomial.shift(start).coeffs()
    return all(c.is_positive for c in coefficients) or all(c.is_negative for c in coefficients)


@dataclass(frozen=True)
class Inequalities:
    """log f, log f* and log g as expressions in z, with A2 and M2. Each method returns whether it also has a proof."""

    log_f: sp.Expr
    log_star: sp.Expr
    log_g: sp.Expr
    a2: sp.Expr
    m2: sp.Expr

    @cached_property
    def _limits(self) -> Limits:
        return Limits()

    @cached_property
    def _evaluate(self) -> Evaluator:
        return Evaluator(240)

    @cached_property
    def _grid(self) -> list[Any]:
        return [self._evaluate(self.a2).value * self._evaluate.mp.power(2, float(octave)) for octave in _OCTAVES]

    def _value(self, expr: sp.Expr, point: Any) -> Any:
        try:
            value, radius = self._evaluate(expr, {z: point})
        except Unreliable as error:
            raise Undecided(f"cannot evaluate at z = {float(point):.6g}: {error}") from None
        if radius > _ROUNDING * max(1, abs(value)):
            raise Undecided(f"too many digits cancel at z = {float(point):.6g}")
        return value

    def _holds(self, margin: sp.Expr, what: str) -> bool:
        """Require margin ≥ 0 on the grid, and say whether it is proved for every z > A2."""
        for point in self._grid:
            require(self._value(margin, point) >= -_ROUNDING, f"{what} is false at z = {float(point):.6g}")
        if not margin.has(z):
            return True
        if guarded(_has_no_zero_beyond, margin, self.a2):
            return bool(self._value(margin, self._grid[0]) > 0)
        if not guarded(_has_no_zero_beyond, margin.diff(z), self.a2):
            return False
        ends = _at(margin, self.a2), self._limits.limit(margin)  # the margin is monotone
        require(all(self._limits.sign(end) >= 0 for end in ends), f"{what} is false next to A2 or far out")
        return True

    def c2(self) -> bool:
        """f(z/2)²/(f(z) g(z/2)) ≤ M2, with g integrable."""
        require(self._limits.integrable(-self.log_g), "g is not integrable")
        ratio = 2 * _at(self.log_f, z / 2) - self.log_f - _at(self.log_g, z / 2)
        return self._holds(sp.log(self.m2) - ratio, "the bound")

    def c3(self) -> bool:
        """(log f*)″ ≥ (log g)″ ≥ 0, with f/f* between 1/M2 and M2."""
        gap = self.log_f - self.log_star
        above, below = (self._holds(sp.log(self.m2) + side * gap, "the bound on f/f*") for side in (1, -1))
        return self._convexity() and above and below

    def _convexity(self) -> bool:
        star, g = (z**2 * log.diff(z).diff(z) for log in (self.log_star, self.log_g))
        return self._holds(star - g, "(log f*)″ ≥ (log g)″") & self._holds(g, "(log g)″ ≥ 0")

    def lemma_2(self) -> bool:
        """f(z + θ) ≤ M2² f(z) for θ > 0."""
        values = [self._value(self.log_f, point) for point in self._grid]
        rise = max(value - lowest for value, lowest in zip(values, accumulate(values, min), strict=True))
        require(rise <= 2 * self._value(sp.log(self.m2), 1), f"f rises by a factor exp({float(rise):.4g})")
        return bool(guarded(_has_no_zero_beyond, self.log_f.diff(z), self.a2)) and values[-1] < values[0]

    def lemma_5(self) -> bool:
        """f ≤ M2³ g."""
        return self._holds(3 * sp.log(self.m2) + self.log_g - self.log_f, "the bound")

    def lemma_6(self) -> bool:
        """g(z) < g(A2)."""
        return self._holds(-z * self.log_g.diff(z), "g′ ≤ 0")

    def lemma_7(self) -> bool:
        """f*(z − θ) f*(θ)/g(θ) peaks at an end of every interval within [A2, z − A2]."""
        for far in self._grid[8::12]:
            near = [point for point in self._grid[::3] if point < far / 2]
            thetas = [*near, *(far - point for point in reversed(near))]
            values = [self._value(self.log_star, far - t) + self._value(self.log_star - self.log_g, t) for t in thetas]
            for index in range(1, len(values) - 1):
                peak = values[index] > max(values[index - 1], values[index + 1]) + _ROUNDING
                require(not peak, f"there is a peak at θ = {float(thetas[index]):.6g} for z = {float(far):.6g}")
        return self._convexity()

    def lemma_3(self, log_density: LogDensity) -> str:
        """f(z − θ) f(θ)/f(z) is at most M2¹¹ on θ ≥ h, with integral at most M2¹⁰. This needs f on the whole line."""
        h = 2 * float(self.a2)
        step = sp.Symbol("step", real=True)
        increment = compile_expression(_at(self.log_f, z - step) - self.log_f, [z, step])
        start = 4 * h
        while start < 1e290 and np.ptp(increment(start, h * np.linspace(-1, 1, 5))) > math.log(2):
            start *= 4  # until z > A1(1, h)
        if not start < 1e290:
            raise Undecided("the range of z in which it applies lies beyond doubles")
        log_m2 = float(sp.log(self.m2))
        largest = np.full(2, -np.inf)
        for far in (start, 1e2 * start, 1e5 * start):
            offsets, weights = panels(far / 2 - h, 1)
            near, near_weights = panels(h, 1)
            beyond, beyond_weights = panels(1e6 * far, 1)
            # In the error z − θ: [h, z/2] twice, by symmetry; then (0, h), and the negative side.
            errors = np.concatenate([h + offsets, near, -beyond])
            log_f = log_density(errors)
            log_ratio = log_f + increment(far, errors)
            log_weights = np.log(np.concatenate([2 * weights, near_weights, beyond_weights]))
            largest = np.maximum(largest, [log_ratio.max(), np.logaddexp.reduce(log_ratio + log_weights)])
            log_m2 = max(log_m2, math.log(6), log_f.max(), float(self._value(self.log_g, self._grid[0])))
        powers = largest / log_m2
        require(np.all(powers <= [11, 10]), f"they reach M2^{powers[0]:.3g} and M2^{powers[1]:.3g}")
        return f"With h = {h:.3g} they reach M2^{powers[0]:.2f} and M2^{powers[1]:.2f}."
