"""Bounded coefficients that vary: functions of phases, and remainders of which only the order is known.

sin(x²) is the coefficient sin(φ), where the phase φ stands for x². Different phases grow at different rates, so far
out they come back arbitrarily close to any combination of angles: the limit points of a coefficient are its whole
range. Samples prove that it varies or changes sign; interval arithmetic proves that it stays away from zero.
"""

import math
from collections import deque
from functools import lru_cache

import sympy as sp

from credence.asymptotics.doubts import Unsettled, Wavers
from credence.asymptotics.numbers import evident_sign, nonzero_value
from credence.asymptotics.parameters import identically_zero, parameter_sign, sample_values
from credence.budget import checkpoint, guarded
from credence.formulas import build
from credence.formulas.enclosure import EVERYTHING, Bounds, enclose
from credence.formulas.symbols import Z

_MOST_PIECES = 600
_SAMPLES = 100


class Phase(sp.Dummy):  # type: ignore[misc]
    """An angle that tends to infinity."""


class Unknown(sp.Dummy):  # type: ignore[misc]
    """A bounded function about which nothing else is known."""


def phases_of(expr: sp.Expr) -> list[Phase]:
    return sorted((symbol for symbol in expr.free_symbols if isinstance(symbol, Phase)), key=sp.default_sort_key)


def depends_on(expr: sp.Expr, phase: Phase) -> bool:
    """Whether the coefficient provably changes with this phase."""
    expr = _core(expr, phase)
    for draw in range(1, 5):
        point, moved = sample_values(phases_of(expr), 0), sample_values([phase], draw)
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
    steady, wave = (sp.factor_terms(expr) if expr.free_symbols - set(phases_of(expr)) else expr).as_independent(
        *phases_of(expr), as_Add=False
    )
    if (outer := parameter_sign(steady)) == 0:
        return 0
    for sign in (1, -1):
        if lower_bound(sign * wave) > 0:
            return outer * sign
    if _crosses_zero(wave):
        raise Wavers(
            "far out an oscillating quantity keeps changing sign, where its sign or logarithm is needed", crosses=True
        )
    raise Wavers("far out an oscillating quantity may come close to zero, where its inverse or logarithm is needed")


def _bounds(expr: sp.Expr, low: float, high: float) -> Bounds:
    return enclose(expr, (low, high)) or EVERYTHING


def _crosses_zero(expr: sp.Expr) -> bool:
    """Whether some angles provably give each sign."""
    signs = set()
    for draw in range(3 if len(phases_of(expr)) > 1 else 1):
        first, *others = phases_of(expr)
        section = build.substitute(expr, {first: Z, **sample_values(others, draw)})
        for step in range(1, _SAMPLES):
            low, high = _bounds(section, 0.37 * step, 0.37 * step)
            signs.add(1 if low > 0 else -1 if high < 0 else 0)
            if signs >= {1, -1}:
                return True
    return False


@lru_cache(maxsize=1024)
def lower_bound(expr: sp.Expr) -> float:
    """A proved lower bound on a real coefficient, refined over one phase until it is positive or that looks hopeless.

    A coefficient is continuous on a closed set of angles, or piecewise so, and thus attains its bound.
    """
    first = phases_of(expr)[0]
    expr = build.substitute(expr, {first: Z})
    rough, bound = _bounds(expr, *EVERYTHING)[0], math.inf
    rates = [wave.args[0].diff(Z) for wave in expr.atoms(sp.sin, sp.cos)]
    if rough > 0 or not all(rate.is_Rational for rate in rates) or expr.has(sp.frac):
        return rough
    pieces = deque([(0.0, 7.0 * math.lcm(*(rate.q for rate in rates)))])  # more than a period
    for _ in range(_MOST_PIECES):
        checkpoint()
        low, high = pieces.popleft()
        if (least := _bounds(expr, low, high)[0]) > 0:
            bound = min(bound, least)
            if not pieces:
                return bound
        elif _bounds(expr, middle := (low + high) / 2, middle)[0] > 0:
            pieces += [(low, middle), (middle, high)]
        else:
            break
    return rough


def touches_zero(expr: sp.Expr) -> bool:
    """Whether the coefficient provably comes back to zero for ever."""
    if expr.is_Mul:
        return any(map(touches_zero, expr.args))
    if isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp.is_positive):
        return touches_zero(expr.args[0])
    phases = phases_of(expr)
    if not phases or expr.has(Unknown) or expr.free_symbols - set(phases):
        return False
    if _crosses_zero(expr) and not expr.has(sp.frac, sp.sign):
        return True
    if any(expr.xreplace(dict.fromkeys(phases, sp.pi * k / 2)) == 0 for k in range(4)):
        return True
    return (factored := guarded(sp.factor, expr)) != expr and not factored.is_Add and touches_zero(factored)
