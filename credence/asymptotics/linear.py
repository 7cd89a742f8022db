"""Whether sign constraints on parameters can hold together, by Fourier-Motzkin elimination.

Each product of parameters counts as a variable of its own. That can only enlarge the feasible set, so "infeasible"
is a proof. SymPy's simplex has no strict inequalities, and its LRA solver takes rational coefficients only.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import product

import sympy as sp

from credence.asymptotics.numbers import number_sign
from credence.budget import checkpoint

Fact = tuple[sp.Expr, frozenset[int]]
"""A quantity and the signs that it may have."""

_Row = tuple[dict[sp.Expr, sp.Expr], bool]
"""Σ coefficient·variable ≥ 0, strictly if the flag is set. The variable 1 carries the constant."""


def intrinsic_signs(quantity: sp.Expr) -> frozenset[int]:
    """The signs left open by the assumptions on the symbols themselves."""
    verdicts = {1: quantity.is_positive, 0: quantity.is_zero, -1: quantity.is_negative}
    return frozenset(sign for sign, verdict in verdicts.items() if verdict is not False)


@lru_cache(maxsize=4096)
def feasible(facts: tuple[Fact, ...]) -> bool:
    """False if the facts provably contradict each other."""
    variables = {variable for quantity, _ in facts for variable in _coefficients(quantity)} - {sp.S.One}
    known = [*facts, *((variable, intrinsic_signs(variable)) for variable in variables)]
    return any(
        _solvable([row for rows in choice for row in rows], sorted(variables, key=sp.default_sort_key))
        for choice in product(*(_alternatives(*fact) for fact in known))
    )


@lru_cache(maxsize=4096)
def _coefficients(quantity: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    row: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(quantity)):
        coefficient, variable = term.as_independent(*quantity.free_symbols, as_Add=False)
        row[variable] = row.get(variable, sp.S.Zero) + coefficient
    return row


def _alternatives(quantity: sp.Expr, signs: frozenset[int]) -> list[list[_Row]]:
    above, below = _coefficients(quantity), _coefficients(-quantity)
    if signs == {-1, 1}:
        return [[(above, True)], [(below, True)]]
    return [[(row, 0 not in signs) for row, excluded in ((above, -1), (below, 1)) if excluded not in signs]]


def _solvable(rows: list[_Row], variables: Iterable[sp.Expr]) -> bool:
    for variable in variables:
        by_sign: dict[int, list[_Row]] = {-1: [], 0: [], 1: []}
        for row in rows:
            by_sign[number_sign(row[0].get(variable, sp.S.Zero))].append(row)
        rows = by_sign[0] + [_eliminate(variable, low, high) for low, high in product(by_sign[1], by_sign[-1])]
    return all(number_sign(row.get(sp.S.One, sp.S.Zero)) >= strict for row, strict in rows)


def _eliminate(variable: sp.Expr, low: _Row, high: _Row) -> _Row:
    checkpoint()
    first, second = low[0], high[0]
    keys = (first.keys() | second.keys()) - {variable}
    combined = {key: second.get(key, 0) * first[variable] - first.get(key, 0) * second[variable] for key in keys}
    return combined, low[1] or high[1]
