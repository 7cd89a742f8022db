"""Explicit constants A2 and M2 for conditions C2 and C3.

That constants exist is proved by expansion. Their values are located on a grid that reaches 1e300, with M2 set to
twice the largest ratio seen or approached. They are proved too when every derivative involved is a rational function
of a root of z: beyond the last real root, the inequalities keep their sign and the ratios are monotone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

import sympy as sp

from credence.asymptotics import Oscillates, limit
from credence.asymptotics.dominance import visible_lead
from credence.asymptotics.numbers import value_or_zero
from credence.asymptotics.translate import Translator
from credence.asymptotics.waves import lower_bound
from credence.budget import checkpoint, guarded
from credence.densities import Density
from credence.errors import Undecided
from credence.formulas import build
from credence.formulas.compile import compile_expression
from credence.formulas.functions import Stated
from credence.formulas.symbols import Z
from credence.quadrature.batch import integrate_rows
from credence.tails.description import Tail
from credence.tails.reading import DISTANCE
from credence.tails.witnesses import Witnesses, at_half, curvature, log_pareto

_DIGITS = 15
_LAST_EXPONENT = 996
_STATED_REACH = 16
_SLACK = 1e-12
_LARGEST_DEGREE = 60


def _grid(start: float, reach: float) -> list[float]:
    """Eight points to an octave for forty octaves, and ever fewer beyond."""
    exponents = [math.log2(start)]
    while exponents[-1] < reach:
        exponents.append(exponents[-1] + max(1 / 8, (exponents[-1] - exponents[0] - 40) / 12))
    return [2.0**exponent for exponent in exponents[:-1]]


def _values(expr: sp.Expr, start: float) -> list[tuple[float, float]]:
    """Values on the grid; nan where the expression is not yet real. SciPy's own densities give out early."""
    checkpoint()
    points = _grid(start, math.log2(start) + _STATED_REACH if expr.has(Stated) else _LAST_EXPONENT)
    # Far out the arithmetic takes thousands of digits, and a constant such as erfinv(0.95) is slow to give them.
    rounded = {node: sp.Rational(node.evalf(30)) for node in expr.atoms(sp.erfinv, sp.erfcinv) if node.is_number}
    function = compile_expression(build.substitute(expr, rounded), [DISTANCE])
    values = zip(points, map(float, function(points)), strict=True)
    return [(z, value) for z, value in values if math.isfinite(value) or not expr.has(Stated)]


def _start_of_sign(expr: sp.Expr, start: float) -> float:
    """A power of 2 beyond which the expression is at least 0 on the grid."""
    values = _values(expr, start)
    failures = [z for z, value in values if not value >= -_SLACK]
    if not values or values[-1][0] in failures:
        raise Undecided("A2 exists, but it lies beyond 1e300")
    return 2.0 ** math.ceil(math.log2(failures[-1]) + 1 / 4) if failures else start


def upper_limit(expr: sp.Expr) -> float:
    """At least the limit superior of an expression that is bounded above."""
    try:
        return float(limit(expr, DISTANCE))
    except Oscillates:
        found = visible_lead(Translator(DISTANCE)(expr))
        assert found is not None
        return -lower_bound(-found.coefficient.expr)


def supremum(expr: sp.Expr, start: float) -> float:
    values = [value for _, value in _values(expr, start)]
    if not values or any(map(math.isnan, values)) or math.isinf(largest := max(upper_limit(expr), *values)):
        raise Undecided("M2 exists, but no value for it was found")
    if len(values) > 1 and values[-1] > max(values[-2] + 1, upper_limit(expr) + 1):
        raise Undecided("M2 exists, but the ratio that it bounds is still rising at 1e300")
    return largest


def _last_root(expr: sp.Expr) -> float | None:
    """A bound on the positive zeros and poles of a rational function of a root of z; None for other functions."""
    exponents = [node.exp for node in expr.atoms(sp.Pow) if node.base == DISTANCE]
    if not all(exponent.is_Rational for exponent in exponents):
        return None
    degree = math.lcm(*(exponent.q for exponent in exponents))
    if degree * max(map(abs, [1, *exponents])) > _LARGEST_DEGREE:
        return None
    rational = expr.xreplace({DISTANCE: DISTANCE**degree})
    if not rational.is_rational_function(DISTANCE) or any(
        n.exp.is_Integer and abs(n.exp) > _LARGEST_DEGREE for n in rational.atoms(sp.Pow)
    ):
        return None
    return max(map(_root_bound, sp.fraction(sp.together(rational)))) ** degree


def _root_bound(polynomial: sp.Expr) -> float:
    """Beyond 2·max |aₖ/aₙ|^(1/(n - k)), over the aₖ opposite in sign to aₙ, the leading term outweighs them all."""
    coefficients = [value_or_zero(c) for c in sp.Poly(polynomial, DISTANCE).all_coeffs()]
    first, *later = list(dropwhile(lambda c: c == 0, coefficients)) or [1]
    sizes = [float((-c / first) ** (1 / gap)) for gap, c in enumerate(later, start=1) if c / first < 0]
    return 2.001 * max(sizes, default=0)


def _rough_log_constant(law: Density) -> float:
    """An endless oscillation defeats precise quadrature, and the margins in f* and M2 allow an error of 10%."""
    kernel = compile_expression(law.log_kernel, [Z])
    centres, widths = ([list(map(float, column))] for column in zip(*law.landmarks, strict=True))
    low, high = map(float, law.support)
    nodes = integrate_rows(lambda _, anchor, offset: kernel(anchor + offset), centres, widths, low, high, 1e-3)
    return float(nodes.log_integral[0])


@dataclass(frozen=True)
class Constants:
    """The normalised witnesses and the constants of a tail that satisfies C2 and C3, each derived when first read."""

    tail: Tail
    witnesses: Witnesses

    @cached_property
    def _log_normaliser(self) -> sp.Expr:
        line = self.tail.line
        if line.log_normaliser is not None:
            return line.log_normaliser
        self._require_numbers()
        waves = self._kernels[0].has(sp.sin, sp.cos, sp.besselj, sp.floor) and self._kernels[0] != self._kernels[1]
        return sp.Float(_rough_log_constant(line) if waves else line.log_constant(None), _DIGITS)

    def _require_numbers(self) -> None:
        if parameters := sorted(map(str, self.tail.line.parameters)):
            raise Undecided(f"the constants depend on {', '.join(parameters)}; give values with .subs")

    @cached_property
    def _excess(self) -> int:
        """What to take off log f* so that f* ≤ f from A2/2 on, which leaves f* room to be a proper density."""
        gap = self._kernels[1] - self._kernels[0]
        if gap == 0:
            return 0
        self._require_numbers()
        with self.tail.deriving():
            return math.ceil(supremum(gap, float(self.a2) / 2) + 0.1)

    @property
    def log_f_star(self) -> sp.Expr:
        return self._kernels[1] - self._excess - self._log_normaliser

    @property
    def log_g(self) -> sp.Expr:
        return self.log_f_star if self.witnesses.epsilon is None else log_pareto(self.witnesses.epsilon)

    @cached_property
    def _kernels(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """log f, log f* and log g, each up to a constant."""
        star, epsilon = self.witnesses.log_f_star, self.witnesses.epsilon
        return self.tail.expression, star, star if epsilon is None else log_pareto(epsilon)

    @cached_property
    def last_root(self) -> float | None:
        """A point beyond which C3 provably keeps its sign and the ratio in C2 is monotone, if one is found."""
        self._require_numbers()
        f, star, g = self._kernels
        if f != star:
            return None
        signed = [curvature(star - g), curvature(g), (2 * at_half(f) - f - at_half(g)).diff(DISTANCE)]
        with self.tail.deriving():
            roots = [guarded(_last_root, expr) for expr in signed]
        return None if None in roots else max(root or 0.0 for root in roots)

    @cached_property
    def a2(self) -> sp.Expr:
        """Beyond it C3 holds, and from half of it on f has its last formula and f* and g are real and fall."""
        self._require_numbers()
        _, star, g = self._kernels
        breaks = [2 * self.tail.direction * point for point in (*self.tail.line.breakpoints, *self.tail.line.support)]
        ends = [float(point) for point in breaks if point.is_finite]
        start = 2.0 ** math.floor(math.log2(max(1, self.last_root or 0, *ends)) + 1)
        conditions = [curvature(each) * DISTANCE**2 for each in (star - g, g) if self.last_root is None]
        conditions += [at_half(-each.diff(DISTANCE) * DISTANCE) for each in (star, g)]
        conditions += [at_half(node.args[0]) - _SLACK * 2 for node in star.atoms(sp.log) if node.has(DISTANCE)]
        with self.tail.deriving():
            return sp.Integer(int(max(_start_of_sign(condition, start) for condition in dict.fromkeys(conditions))))

    @cached_property
    def m2(self) -> sp.Expr:
        start, f = float(self.a2), self._kernels[0] - self._log_normaliser
        ratios = [2 * at_half(f) - f - at_half(self.log_g), f - self.log_f_star]
        with self.tail.deriving():
            log_m2 = max(0, *(supremum(ratio, start) for ratio in ratios)) + math.log(2)
        return sp.Integer(math.ceil(math.exp(log_m2) - 1e-9)) if log_m2 < 30 else sp.exp(math.ceil(log_m2))
