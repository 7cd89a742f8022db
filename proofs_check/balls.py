"""Evaluates a SymPy expression in mpmath together with an estimate of its rounding error.

Far out in a tail, two precisions can lose the same digits and agree on a wrong value, as for z·log(1 + 1/z). So each
node carries a radius, and a value is used only if its radius is small.
"""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import mpmath
import sympy as sp

from credence.budget import checkpoint

_RENAMED = {"Abs": "fabs", "Ei": "ei", "LambertW": "lambertw", "ceiling": "ceil", "polygamma": "psi"}
_RENAMED |= {"uppergamma": "gammainc", "Exp1": "e", "Pi": "pi", "EulerGamma": "euler"}
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
_RELATIONS |= {"!=": operator.ne}
_ANY_SIZE = {"log", "Abs", "sign", "atan", "acot", "asinh", "acosh", "Max", "Min", "Heaviside"}
_LARGEST_ARGUMENT_BITS = 1500  # mpmath's work grows with the length of an exponent


class Unreliable(ArithmeticError):
    """The value is out of reach, or is not a finite real number."""


class Ball(NamedTuple):
    """A number, and about how far off it may be."""

    value: Any
    radius: Any


class Evaluator:
    """Evaluation at a fixed number of digits, in a private context."""

    def __init__(self, digits: int) -> None:
        self.mp = mp = mpmath.MPContext()
        mp.dps = digits
        self._constants: dict[sp.Expr, Ball] = {}
        self._functions: dict[str, Callable[..., Any]] = {
            "Max": max,
            "Min": min,
            "Heaviside": lambda x, *_: (1 + mp.sign(x)) / 2,
            "erfcinv": lambda x: mp.erfinv(1 - x),
            "lowergamma": lambda a, x: mp.gammainc(a, 0, x),
            "betainc_regularized": lambda *args: mp.betainc(*args, regularized=True),
        }

    def __call__(self, expr: sp.Expr, point: Mapping[sp.Symbol, Any] | None = None) -> Ball:
        """The value of `expr` where its symbols have the exact values in `point`."""
        known = {symbol: Ball(self.mp.mpf(value), self.mp.zero) for symbol, value in (point or {}).items()}
        try:
            return self._ball(expr, known)
        except (ValueError, ZeroDivisionError, OverflowError, mpmath.libmp.NoConvergence) as error:
            checkpoint()  # running out of time is a ValueError too
            raise Unreliable(str(error)) from error

    def _ball(self, expr: sp.Expr, known: dict[sp.Expr, Ball]) -> Ball:
        store = known if expr.free_symbols else self._constants
        if expr not in store:
            checkpoint()
            value, radius = self._compute(expr, known)
            if not (isinstance(value, self.mp.mpf) and self.mp.isfinite(value) and self.mp.isfinite(radius)):
                raise Unreliable(f"{expr} is not a finite real number")
            store[expr] = Ball(
                value, radius if expr.is_Integer and abs(expr) < 2**50 else radius + abs(value) * self.mp.eps
            )
        return store[expr]

    def _compute(self, expr: sp.Expr, known: dict[sp.Expr, Ball]) -> tuple[Any, Any]:
        mp, name = self.mp, type(expr).__name__
        if expr.is_Rational or expr.is_Float:
            exact = sp.Rational(expr)
            return mp.mpf(exact.p) / exact.q, mp.zero
        if isinstance(expr, sp.Piecewise):
            for branch, condition in expr.args:
                if self._holds(condition, known):
                    return self._ball(branch, known)
            raise Unreliable("no piece applies")
        balls = [self._ball(part, known) for part in expr.args]
        if expr.is_Add:
            return mp.fsum(ball.value for ball in balls), mp.fsum(ball.radius for ball in balls)
        if expr.is_Mul:
            return reduce(_product, balls)
        function = mp.power if expr.is_Pow else self._functions.get(name) or getattr(mp, _RENAMED.get(name, name), None)
        if function is None or expr.is_Symbol:
            raise Unreliable(f"{name} has no numerical value")
        if not balls:
            return mp.mpf(function), mp.zero
        if name not in _ANY_SIZE and any(mp.mag(ball.value) > _LARGEST_ARGUMENT_BITS for ball in balls[expr.is_Pow :]):
            raise Unreliable(f"the argument of {name} is too large")
        return _perturbed(function, balls, only_last=not expr.is_Pow and name not in _ANY_SIZE)

    def _holds(self, condition: sp.Basic, known: dict[sp.Expr, Ball]) -> bool:
        if condition.is_Relational:
            return bool(_RELATIONS[condition.rel_op](self._ball(condition.lhs - condition.rhs, known).value, 0))
        return bool(
            condition.func(*(self._holds(part, known) for part in condition.args)) if condition.args else condition
        )


def _product(first: Ball, second: Ball) -> Ball:
    radius = abs(first.value) * second.radius + abs(second.value) * first.radius + first.radius * second.radius
    return Ball(first.value * second.value, radius)


def _perturbed(function: Callable[..., Any], balls: list[Ball], only_last: bool) -> tuple[Any, Any]:
    """A function's value, and how far its arguments' radii move it. Orders of special functions count as exact."""
    values = [ball.value for ball in balls]
    value, radius = function(*values), 0
    for index, ball in enumerate(balls):
        if ball.radius and (index == len(balls) - 1 or not only_last):
            radius += 2 * abs(function(*values[:index], ball.value + ball.radius, *values[index + 1 :]) - value)
    return value, radius
