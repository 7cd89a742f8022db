"""Bounded coefficients that vary: functions of phases, and remainders of which only the order is known.

sin(x²) is the coefficient sin(φ), where the phase φ stands for x². Different phases grow at different rates, so far
out they come back arbitrarily close to any combination of angles: the limit points of a coefficient are its whole
range. Samples prove that it varies or changes sign; interval arithmetic proves that it stays away from zero.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import sympy as sp
from mpmath.ctx_iv import MPIntervalContext

from credence.asymptotics.doubts import Unsettled, Wavers
from credence.asymptotics.numbers import evident_sign, nonzero_value
from credence.asymptotics.parameters import identically_zero, parameter_sign, sample_values
from credence.budget import checkpoint, guarded

_MOST_BOXES = 600
_SAMPLES = 12


class Phase(sp.Dummy):  # type: ignore[misc]
    """An angle that tends to infinity."""


class Unknown(sp.Dummy):  # type: ignore[misc]
    """A bounded function about which nothing else is known."""


def phases_of(expr: sp.Expr) -> list[Phase]:
    return sorted((symbol for symbol in expr.free_symbols if isinstance(symbol, Phase)), key=sp.default_sort_key)


def depends_on(expr: sp.Expr, phase: Phase) -> bool:
    """Whether the coefficient provably changes with this phase."""
    expr = _core(expr, phase)
    for draw in range(0, 6, 2):
        point, moved = sample_values(phases_of(expr), draw), sample_values([phase], draw + 1)
        change = expr.xreplace(point) - expr.xreplace(point | moved)
        if change.has(sp.I):
            change = sp.expand_complex(change * sp.conjugate(change))
        if parameter_sign(change) if change.free_symbols else nonzero_value(change) is not None:
            return True
    return False


def _core(expr: sp.Expr, phase: Phase) -> sp.Expr:
    """The coefficient without the one-to-one operations that come last, which may bring in parameters."""
    if isinstance(expr, sp.log):
        return _core(expr.args[0], phase)
    if expr.is_Add or expr.is_Mul:
        outer, inner = expr.as_independent(phase, as_Add=expr.is_Add)
        if inner != expr and (expr.is_Add or evident_sign(outer)):
            return _core(inner, phase)
    return expr


@lru_cache(maxsize=1024)
def without_idle_phases(expr: sp.Expr) -> sp.Expr:
    """The coefficient without the phases that an identity such as sin² + cos² = 1 removes."""
    for phase in phases_of(expr):
        frozen = expr.xreplace({phase: sp.S.Zero})
        if not frozen.has(sp.nan, sp.zoo) and identically_zero(expr - frozen):
            expr = frozen
    return expr


def wave_sign(expr: sp.Expr) -> int:
    """The sign of a coefficient that is bounded away from zero."""
    if expr.has(Unknown):
        raise Unsettled("the answer lies in a remainder of which only the order is known")
    steady, wave = sp.factor_terms(expr).as_independent(*phases_of(expr), as_Add=False)
    if (outer := parameter_sign(steady)) == 0:
        return 0
    for sign in (1, -1):
        if lower_bound(sign * wave) > 0:
            return outer * sign
    values = [] if wave.free_symbols - set(phases_of(wave)) else list(_samples(wave))
    if values and min(values) < 0 < max(values):
        raise Wavers("an oscillating factor keeps changing sign", crosses=True)
    raise Wavers("an oscillating factor cannot be kept away from zero")


def _samples(expr: sp.Expr) -> Iterator[sp.Expr]:
    phases = phases_of(expr)
    for draw in range(_SAMPLES * 4):
        value = nonzero_value(expr.xreplace(sample_values(phases, draw)))
        if value is not None and value.is_Float:
            yield value


@cache
def _context() -> Any:
    return MPIntervalContext()


@lru_cache(maxsize=1024)
def lower_bound(expr: sp.Expr) -> float:
    """A proved lower bound on a real coefficient, refined until it is positive or that looks hopeless."""
    boxes = [{phase: _period(expr, phase) for phase in phases_of(expr)}]
    bound, rough = math.inf, float(_enclose(expr, boxes[0]).a)
    for _ in range(_MOST_BOXES):
        checkpoint()
        box = boxes.pop(0)
        if (low := float(_enclose(expr, box).a)) > 0:
            bound = min(bound, low)
            if not boxes:
                return bound
            continue
        finite = [phase for phase in box if math.isfinite(box[phase].delta)]
        if not finite or _enclose(expr, box | {phase: box[phase].mid for phase in finite}).a <= 0:
            break
        widest = max(finite, key=lambda phase: float(box[phase].delta))
        side = box[widest]
        boxes += [box | {widest: _context().mpf(half)} for half in ([side.a, side.mid], [side.mid, side.b])]
    return rough


def _period(expr: sp.Expr, phase: Phase) -> Any:
    """An interval over which the phase gives the coefficient all its values."""
    context = _context()
    rates = [wave.args[0].diff(phase) for wave in expr.atoms(sp.sin, sp.cos) if wave.has(phase)]
    if not all(rate.is_Rational for rate in rates) or expr.has(sp.frac):
        return context.mpf([-math.inf, math.inf])
    return context.mpf([0, 7 * math.lcm(*(rate.q for rate in rates))])


def _enclose(expr: sp.Expr, box: dict[Phase, Any]) -> Any:
    """An interval that holds the values of the expression; the whole line when no rule applies."""
    context = _context()
    line, half_line = context.mpf([-math.inf, math.inf]), context.mpf([0, math.inf])
    if expr.is_Rational:
        return context.mpf(expr.p) / expr.q
    if expr.is_Symbol:
        return box.get(expr, half_line if expr.is_nonnegative else line)
    if expr.is_number:
        value = nonzero_value(expr)
        return context.mpf(str(value)) * context.mpf([1 - 1e-14, 1 + 1e-14]) if value and value.is_Float else line
    if expr.has(sp.I) or isinstance(expr, sp.Piecewise):
        return line
    parts = [_enclose(argument, box) for argument in expr.args]
    if expr.is_Add or expr.is_Mul:
        return sum(parts) if expr.is_Add else math.prod(parts)
    if expr.is_Pow:
        if expr.exp.is_Integer:
            return parts[0] ** int(expr.exp)
        return parts[0] ** parts[1] if parts[0].a >= 0 else line
    if isinstance(expr, sp.log):
        return context.log(parts[0]) if parts[0].a >= 0 else line
    if isinstance(expr, sp.frac):
        return context.mpf([0, 1])
    rule = {sp.sin: context.sin, sp.cos: context.cos, sp.exp: context.exp, sp.Abs: abs}.get(expr.func)
    return rule(parts[0]) if rule else half_line if evident_sign(expr) == 1 else line


def touches_zero(expr: sp.Expr) -> bool:
    """Whether the coefficient provably comes back to zero for ever."""
    if expr.is_Mul:
        return any(map(touches_zero, expr.args))
    if isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp.is_positive):
        return touches_zero(expr.args[0])
    phases = phases_of(expr)
    if not phases or expr.has(Unknown) or expr.free_symbols - set(phases):
        return False
    values = list(_samples(expr))
    if values and min(values) < 0 < max(values) and not expr.has(sp.frac, sp.sign):
        return True
    if (factored := guarded(sp.factor, expr)) != expr and not factored.is_Add and touches_zero(factored):
        return True
    return any(expr.xreplace(dict.fromkeys(phases, sp.pi * k / 2)) == 0 for k in range(4))
