"""Signs of constants that hold symbolic parameters, and the splitting of a question into cases."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TypeVar

import sympy as sp

from credence.asymptotics.doubts import DependsOnParameters, Oscillates, Unsettled, relation
from credence.asymptotics.linear import Fact, feasible, intrinsic_signs
from credence.asymptotics.numbers import evident_sign, nonzero_value, number_sign, provably_zero
from credence.budget import checkpoint, guarded

_Result = TypeVar("_Result")
SIGNS_THAT_SATISFY = {">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}}
_MOST_SPLITS = 10
_facts: ContextVar[tuple[Fact, ...]] = ContextVar("facts", default=())


def current_facts() -> tuple[Fact, ...]:
    """What is being assumed. A cache of symbolic answers must have this in its key."""
    return _facts.get()


@contextmanager
def _knowing(facts: Iterable[Fact]) -> Iterator[None]:
    token = _facts.set(tuple(dict.fromkeys((*_facts.get(), *facts))))
    try:
        yield
    finally:
        _facts.reset(token)


@contextmanager
def assuming(conditions: sp.Basic | Iterable[sp.Basic] | None) -> Iterator[None]:
    """Take inequalities and equations between parameters as true. Of alternatives (Or), what they share is kept."""
    given = [conditions] if isinstance(conditions, sp.Basic | bool | None) else conditions
    with _knowing(fact for item in given if isinstance(item, sp.Basic) for fact in _facts_in(item)):
        yield


@lru_cache(maxsize=1024)
def _facts_in(condition: sp.Basic) -> tuple[Fact, ...]:
    if condition.is_Relational:
        return ((condition.lhs - condition.rhs, frozenset(SIGNS_THAT_SATISFY[condition.rel_op])),)
    if not isinstance(condition, sp.And | sp.Or):
        return ()
    parts = [_facts_in(part) for part in condition.args]
    facts = tuple(fact for part in parts for fact in part)
    if isinstance(condition, sp.And):
        return facts
    shared = {
        quantity: frozenset(
            s for s in (-1, 0, 1) if any(feasible((*part, (quantity, frozenset({s})))) for part in parts)
        )
        for quantity, _ in facts
    }
    return tuple(fact for fact in shared.items() if 0 < len(fact[1]) < 3)


def specialised(expr: sp.Expr) -> sp.Expr:
    """The expression without the parameters that assumed equations determine."""
    for symbol, value in _solutions(_facts.get()):
        expr = expr.xreplace({symbol: value})
    return expr


@lru_cache(maxsize=256)
def _solutions(facts: tuple[Fact, ...]) -> list[tuple[sp.Symbol, sp.Expr]]:
    solutions: list[tuple[sp.Symbol, sp.Expr]] = []
    for equation in (quantity for quantity, signs in facts if signs == {0}):
        equation = equation.subs(solutions)
        for symbol in sorted(equation.free_symbols, key=str, reverse=True):
            slope = equation.diff(symbol)
            if not slope.has(symbol) and evident_sign(slope) and equation.is_polynomial(symbol):
                solutions.append((symbol, sp.expand_mul(-equation.xreplace({symbol: sp.S.Zero}) / slope)))
                break
    return solutions


def parameter_sign(expr: sp.Expr) -> int:
    """The sign of a real constant under the current assumptions."""
    if (sign := evident_sign(expr)) is not None:
        return sign
    return _sign(expr, _facts.get()) if expr.free_symbols else number_sign(expr)


@lru_cache(maxsize=4096)
def _sign(expr: sp.Expr, facts: tuple[Fact, ...]) -> int:
    signs = frozenset(sign for sign in intrinsic_signs(expr) if feasible((*facts, (expr, frozenset({sign})))))
    if not signs or expr.has(sp.I):
        raise Unsettled(f"the constant {expr} is not real, or the assumptions contradict each other")
    if len(signs) == 1:
        return min(signs)
    if expr.is_Mul:
        return math.prod(map(parameter_sign, expr.args))
    if (simpler := _with_same_sign(expr)) is not None:
        return parameter_sign(simpler)
    if identically_zero(expr):
        return 0
    raise DependsOnParameters(expr, signs)


def _with_same_sign(expr: sp.Expr) -> sp.Expr | None:
    """A simpler constant with the same sign."""
    if isinstance(expr, sp.log):
        return expr.args[0] - 1
    if expr.is_Pow:
        base = parameter_sign(expr.base)
        if base == 0 and parameter_sign(expr.exp) <= 0:
            raise Unsettled(f"the constant {expr} divides by zero")
        return sp.Integer(base) ** (expr.exp if base < 0 else 1) if base >= 0 or expr.exp.is_Integer else None
    if not expr.is_Add:
        return None
    if (factored := guarded(sp.factor, expr)).as_coeff_Mul()[1].func in (sp.Mul, sp.Pow) or factored.is_number:
        return factored
    if len(expr.args) == 2 and not expr.is_polynomial():
        above, below = expr.args if evident_sign(expr.args[0]) == 1 else expr.args[::-1]
        if evident_sign(above) == evident_sign(-below) == 1:
            difference = sp.expand_log(sp.log(above) - sp.log(-below))
            if all(logarithm.args[0].is_number for logarithm in difference.atoms(sp.log)):
                return difference
    return None


def sample_values(symbols: Iterable[sp.Symbol], draw: int) -> dict[sp.Symbol, sp.Expr]:
    """Values of no special kind for the symbols; `draw` numbers the choices."""
    ordered = sorted(symbols, key=sp.default_sort_key)
    return {symbol: sp.Rational(37 + 59 * draw + 23 * i * (draw + 1), 41) for i, symbol in enumerate(ordered)}


@lru_cache(maxsize=4096)
def identically_zero(expr: sp.Expr) -> bool:
    """Whether the constant is zero for all values of its symbols. False does not exclude some zeros."""
    if expr.is_polynomial() and all(map(_is_rational_monomial, sp.Add.make_args(expr))):
        return bool(expr == 0)
    for draw in range(3):
        sample = expr.xreplace(sample_values(expr.free_symbols, draw))
        if nonzero_value(sample) is not None:
            return False
    return provably_zero(expr)


def _is_rational_monomial(term: sp.Expr) -> bool:
    return all(factor.is_Rational or factor.as_base_exp()[0].is_Symbol for factor in sp.Mul.make_args(term))


def assumed_zero(expr: sp.Expr) -> bool:
    """Whether the assumptions force the constant to be zero."""
    facts = _facts.get()
    if not any(signs == {0} for _, signs in facts) or expr.has(sp.I):
        return False
    try:
        return parameter_sign(expr) == 0
    except DependsOnParameters:
        return False


def _branches(function: Callable[[], _Result], path: tuple[Fact, ...] = ()) -> list[tuple[tuple[Fact, ...], _Result]]:
    checkpoint()
    try:
        with _knowing(path):
            return [(path, function())]
    except Oscillates as proof:
        if not path:
            raise
        raise Unsettled(f"if {_condition(path)}, {proof}") from None  # it proves nothing of the other cases
    except DependsOnParameters as split:
        if len(path) >= _MOST_SPLITS:
            raise Unsettled(f"the parameters give too many cases: {split}") from None
        paths = [(*path, (split.quantity, frozenset({sign}))) for sign in split.signs_in_order()]
    return [branch for longer in paths for branch in _branches(function, longer)]


def _condition(path: tuple[Fact, ...]) -> sp.Basic:
    """The facts of a path, less those that the others imply."""
    kept = list(path)
    for fact in path:
        others = (*_facts.get(), *(other for other in kept if other != fact))
        if not feasible((*others, (fact[0], frozenset({-1, 0, 1}) - fact[1]))):
            kept.remove(fact)
    return sp.And(*(relation(quantity, min(signs)) for quantity, signs in kept))


def cases(function: Callable[[], _Result]) -> list[tuple[sp.Basic, _Result]]:
    """Call `function` under each assumption that it turns out to need. The conditions partition the parameters.

    >>> from credence.asymptotics import limit
    >>> a, x = sp.symbols("a x", positive=True)
    >>> cases(lambda: limit(x**2 * (x**-a + x**-2), x))
    [(a < 2, oo), (Eq(a, 2), 2), (a > 2, 1)]
    """
    return [(_condition(path), result) for path, result in _branches(function)]


def uniformly(function: Callable[[], _Result]) -> _Result:
    """The result of `function`, provided that one result (an expression, or tuples of them) serves all cases."""
    try:
        return function()
    except DependsOnParameters as split:
        first = split
    try:
        branches = _branches(function)
    except Unsettled:
        raise first from None
    candidate = min(branches, key=lambda branch: sum(signs == {0} for _, signs in branch[0]))[1]
    for path, result in branches:
        with _knowing(path):
            if not _same(candidate, result):
                raise first
    return candidate


def _same(general: object, special: object) -> bool:
    if isinstance(general, tuple) and isinstance(special, tuple):
        return len(general) == len(special) and all(map(_same, general, special))
    return bool((specialised(general) if isinstance(general, sp.Expr) else general) == special)
