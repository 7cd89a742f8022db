"""Limits as z → ∞ by two routes that check each other: SymPy's `gruntz`, and values far out.

`gruntz` is exact, but can be silently wrong, fail, or run without end. Values far out are only evidence, but they show
such errors. An answer of `gruntz` stands unless the values contradict it. Without one, values that have settled to 25
digits or that grow steadily stand as a numerical answer. Anything else is undecided.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy.core.function import PoleError
from sympy.functions.elementary.trigonometric import TrigonometricFunction
from sympy.polys.polyerrors import BasePolynomialError

from credence.budget import checkpoint, guarded, time_budget
from credence.errors import OutOfTime, Undecided
from credence.formulas.build import substitute
from credence.formulas.functions import Stated
from credence.formulas.symbols import Z
from proofs_check.balls import Ball, Evaluator, Unreliable

z = sp.Symbol("z", positive=True)

_DIGITS = 420
_SETTLED = 1e-25
_GRUNTZ_SECONDS = 4.0
_LOG_LEVELS = 4
# One angle in each quadrant, with a rational sine and cosine.
_PHASES = tuple(sp.atan2(sine, cosine) for sine, cosine in ((3, 4), (12, -5), (-7, -24), (-40, 9)))
_BEYOND_GRUNTZ = (sp.besseli, sp.besselk, sp.expint, sp.uppergamma, sp.lowergamma, Stated)
_SYMPY_FAILURES = (
    NotImplementedError, PoleError, ValueError, TypeError, AttributeError, RecursionError, ArithmeticError,
    AssertionError, BasePolynomialError,
)  # fmt: skip


class Oscillates(Undecided):
    """The expression has different limits at different phases of a wave."""


class _Unsettled(Undecided):
    """Neither route gave a limit."""


class Limits:
    """Answers questions about expressions in z, and counts the answers that rest on numbers alone."""

    def __init__(self) -> None:
        self.numerical_answers = 0
        self._evaluate = Evaluator(_DIGITS)
        self._known: dict[sp.Expr, tuple[sp.Expr, bool]] = {}
        mp = self._evaluate.mp
        # Farthest first. Powers of log z need the first; the more digits cancel, the nearer one must stay.
        self._ladders = (
            [mp.exp(10**power) for power in (10, 20, 40, 80)],
            [mp.mpf(10) ** power for power in (15, 30, 60, 120)],
            [mp.mpf(10) ** power for power in (8, 16, 32, 64)],
            [mp.mpf(point) for point in (100, 200, 400, 800)],
            [mp.mpf(point) for point in (5, 10, 20, 40)],
        )

    def limit(self, expr: sp.Expr) -> sp.Expr:
        """The limit: exact, a Float if only the numbers know it, or ±∞."""
        if expr not in self._known:
            self._known[expr] = self._find(expr)
        value, exact = self._known[expr]
        self.numerical_answers += not exact
        return value

    def ratio(self, expr: sp.Expr, scale: sp.Expr) -> sp.Expr:
        """The limit of expr/scale, for a scale that grows. If it is too slow to see, l'Hôpital's rule may show it."""
        try:
            return self.limit(expr / scale)
        except _Unsettled:
            return self.limit(self.eventually(expr).diff(z) / scale.diff(z))

    def sign(self, constant: sp.Expr) -> int:
        """The sign of a constant, which may be infinite. It is 0 if it vanishes to all the digits known."""
        if constant.is_infinite or constant.is_Rational:
            return int(sp.sign(constant))
        try:
            value, radius = self._evaluate(constant)
        except Unreliable:
            raise Undecided(f"cannot evaluate {constant}") from None
        known_to = 1e3 * _SETTLED if constant.has(sp.Float) else 1e3 * radius
        return 0 if abs(value) <= known_to else 1 if value > 0 else -1

    def order(self, first: sp.Expr, second: sp.Expr) -> int:
        """The sign of first − second, for constants that may be infinite."""
        return 0 if first == second else self.sign(first - second)

    def integrable(self, cost: sp.Expr) -> bool:
        """Whether exp(−cost) is integrable at ∞, by comparison with 1/(z log z log log z ⋯)."""
        scale = z
        for _ in range(_LOG_LEVELS):
            scale = sp.log(scale)
            if lead := self.order(self.ratio(cost, scale), sp.S.One):
                return lead > 0
            cost -= scale
        raise Undecided("a tail is too close to the edge of integrability")

    def exactly(self, constant: sp.Expr) -> sp.Expr:
        """A limit as an exact number, which can cancel exactly. A Float must be a fraction or the root of one."""
        if not constant.has(sp.Float):
            return constant
        value = constant.evalf(40)
        for power in (1, 2):
            guess = sp.sign(value) * sp.root(sp.Rational(abs(value) ** power).limit_denominator(10**8), power)
            if self.order(guess, constant) == 0:
                return guess
        raise Undecided(f"a slope is known only numerically, as {constant.evalf(12)}")

    def limit_of_size(self, expr: sp.Expr) -> sp.Expr:
        """±∞ if that is the limit at every phase of the waves in `expr`, and otherwise 0."""
        limits = {self.limit(frozen) for frozen in self._frozen(self.eventually(expr))}
        return limits.pop() if limits in ({sp.oo}, {-sp.oo}) else sp.S.Zero

    def bounded(self, expr: sp.Expr) -> bool:
        """Whether `expr` stays bounded."""
        return not any(self.limit(frozen).is_infinite for frozen in self._frozen(self.eventually(expr)))

    def waves(self, expr: sp.Expr) -> list[sp.Expr]:
        """The sines and cosines in `expr` whose argument grows without bound."""
        return [wave for wave in expr.atoms(TrigonometricFunction) if self.limit(wave.args[0]).is_infinite]

    def eventually(self, expr: sp.Expr) -> sp.Expr:
        """`expr` with each absolute value, maximum and piece replaced by the branch that it takes far out."""
        if not expr.has(z) or not expr.args:
            return expr
        if isinstance(expr, sp.Piecewise):
            for branch, condition in expr.args:
                if (holds := self.eventually(condition)) == sp.true:
                    return self.eventually(branch)
                if holds != sp.false:
                    return expr
        parts = [self.eventually(part) for part in expr.args]
        if isinstance(expr, Stated):
            return self._stated_asymptote(expr, parts[0])
        if expr.is_Relational and (sign := self._far_sign(parts[0] - parts[1])) is not None:
            return expr.func(sign, 0)
        if isinstance(expr, sp.Abs | sp.sign | sp.Heaviside) and (sign := self._far_sign(parts[0])):
            return sign * parts[0] if isinstance(expr, sp.Abs) else expr.func(sign)
        if isinstance(expr, sp.Max | sp.Min):
            loses = -1 if isinstance(expr, sp.Max) else 1
            for part in parts:
                if all(self._far_sign(part - other) not in (loses, None) for other in parts):
                    return part
        return expr if parts == list(expr.args) else expr.func(*parts)

    def _stated_asymptote(self, node: Stated, argument: sp.Expr) -> sp.Expr:
        """A density with no closed form has only the asymptote that comes with it, which is taken on trust."""
        self.numerical_answers += 1
        point = self.limit(argument)
        direction = -self.sign(point) if point.is_infinite else self._far_sign(argument - point)
        return self.eventually(substitute(node.asymptote(point, direction or 1)[0], {Z: argument}))

    def _far_sign(self, expr: sp.Expr) -> int | None:
        if not expr.has(z):
            return self.sign(expr)
        signs: set[int | None] = set()
        for frozen in self._frozen(expr):
            clear = (balls[-2:] for balls in self._samples(frozen) if all(abs(v) > 2 * r for v, r in balls[-2:]))
            signs |= {1 if ball.value > 0 else -1 for ball in next(clear, [])} or {None}
        return signs.pop() if len(signs) == 1 else None

    def _frozen(self, expr: sp.Expr) -> list[sp.Expr]:
        """`expr` with its waves stopped at several phases; `expr` alone if it has none."""
        if not (waves := self.waves(expr)):
            return [expr]
        self.numerical_answers += 1
        rank = {angle: i for i, angle in enumerate(sp.ordered({wave.args[0] for wave in waves}))}
        turns = len(_PHASES)
        return [
            expr.xreplace({wave: wave.func(_PHASES[(turn + rank[wave.args[0]]) % turns]) for wave in waves})
            for turn in range(turns)
        ]

    def _samples(self, expr: sp.Expr) -> Iterator[list[Ball]]:
        # A tail starts only past the locations and scales in its formula.
        sizes = [max(abs(number), 1 / abs(number)) for number in expr.atoms(sp.Rational) if number]
        start = self._evaluate(max([10, *sizes]) / sp.Integer(10)).value
        for ladder in self._ladders:
            try:
                yield [self._evaluate(expr, {z: start * point}) for point in ladder]
            except Unreliable:
                continue

    def _far_values(self, expr: sp.Expr) -> list[Any]:
        """Values along the farthest ladder on which they are accurate; none if there is no such ladder."""
        for balls in self._samples(expr):
            if all(radius <= 1e-15 * _SETTLED * max(1, abs(value)) for value, radius in balls):
                return [ball.value for ball in balls]
        return []

    def _find(self, expr: sp.Expr) -> tuple[sp.Expr, bool]:
        expr = self.eventually(expr)
        if not expr.has(z):
            return expr, True
        if self.waves(expr):
            first, *others = map(self.limit, self._frozen(expr))
            if any(self.order(first, other) for other in others):
                raise Oscillates(f"{str(expr)[:200]} oscillates")
            return first, False
        values = self._far_values(expr)
        if (exact := _gruntz(expr)) is not None and not self._contradict(values, exact):
            return exact, True
        if _settled(values):
            return sp.Float(str(values[-1]), 40), False
        if exact is None and (direction := _growth(values)):
            return direction * sp.oo, False
        raise _Unsettled(f"neither gruntz nor values far out settle the limit of {str(expr)[:200]}")

    def _contradict(self, values: list[Any], limit: sp.Expr) -> bool:
        if not values:
            return False
        if limit.is_infinite:
            return _settled(values) or (values[-1] - values[-2]) * int(sp.sign(limit)) < 0
        try:
            errors = [abs(value - self._evaluate(limit).value) for value in values]
        except Unreliable:
            return True
        return bool(
            errors[-1] > 1e3 * _SETTLED * max(1, abs(values[-1])) and (_settled(values) or errors[-1] >= errors[-2])
        )


def _settled(values: list[Any]) -> bool:
    return bool(values and abs(values[-1] - values[-2]) <= _SETTLED * max(1, abs(values[-1])))


def _growth(values: list[Any]) -> int:
    """The direction in which the values move by steps that do not shrink, or 0."""
    steps = [later - earlier for earlier, later in pairwise(values)]
    for direction in (1, -1):
        if steps and all(direction * later >= 0.99 * direction * earlier > 0 for earlier, later in pairwise(steps)):
            return direction
    return 0


_remembered_gruntz = lru_cache(maxsize=4096)(sp.gruntz)


def _gruntz(expr: sp.Expr) -> sp.Expr | None:
    if expr.has(*_BEYOND_GRUNTZ):
        return None
    plain = expr.replace(lambda node: isinstance(node, sp.erfc), lambda node: sp.erfc(*node.args))
    try:
        with time_budget(_GRUNTZ_SECONDS):
            limit = guarded(_remembered_gruntz, plain, z, sp.oo)
    except (OutOfTime, *_SYMPY_FAILURES):
        checkpoint()
        return None
    return limit if limit.is_number and limit.is_extended_real is not False and not limit.has(sp.nan, sp.zoo) else None
