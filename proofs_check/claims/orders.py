"""Limits at infinity of sums of c · z^a · (log z)^b · (log log z)^d, with symbolic c, a, b and d.

SymPy's `limit` is not reliable with symbolic exponents. This small calculus assumes only that z outgrows every power of
log z, and that log(1 + u) and (1 + u)^e − 1 are O(u). An O-term is a term whose coefficient is a fresh symbol of
unknown sign, so it can be dominated but can never lead or cancel. Whatever cannot be shown fails.

>>> a = sp.Symbol("a", positive=True)
>>> limit(z**2 * (z**(-2 - a) + z**-2)), limit(sp.log(1 + z) ** 9 - z**a)
(1, -oo)
"""

from itertools import product
from typing import NamedTuple

import sympy as sp

from proofs_check.claims.algebra import real, sign
from proofs_check.findings import Failed, require

z = sp.Symbol("z", positive=True)

_Order = tuple[sp.Expr, ...]
_CONSTANT: _Order = (sp.S.Zero,) * 3
_Z, _LOG, _LOGLOG = (tuple(row) for row in sp.eye(3).tolist())


class _Term(NamedTuple):
    coefficient: sp.Expr
    order: _Order


def _times(first: _Term, second: _Term) -> _Term:
    return _Term(first.coefficient * second.coefficient, tuple(map(sp.Add, first.order, second.order)))


def _power(term: _Term, exponent: sp.Expr) -> _Term:
    return _Term(term.coefficient**exponent, tuple(exponent * entry for entry in term.order))


def _compare(first: _Order, second: _Order) -> int | None:
    signs = (sign(a - b) for a, b in zip(first, second, strict=True))
    return next((found for found in signs if found != 0), 0)


def _collect(terms: list[_Term]) -> list[_Term]:
    sums: dict[_Order, sp.Expr] = {}
    for coefficient, order in terms:
        key = tuple(map(sp.cancel, order))
        sums[key] = sums.get(key, sp.S.Zero) + coefficient
    return [_Term(coefficient, order) for order, coefficient in sums.items() if sign(coefficient) != 0]


def _leader(terms: list[_Term]) -> _Term:
    for term in terms:
        if sign(term.coefficient) and all(other is term or _compare(term.order, other.order) == 1 for other in terms):
            return term
    raise Failed("no term leads for all values of the parameters")


def _factored(expr: sp.Expr) -> tuple[_Term, list[_Term]]:
    """A positive expression as its leader times 1 + u, with the terms of O(u)."""
    terms = _terms(expr)
    leader = _leader(terms)
    require(sign(leader.coefficient) == 1, f"{expr} is not positive far out")
    return leader, [_Term(real("O"), _times(term, _power(leader, -1)).order) for term in terms if term is not leader]


def _terms(expr: sp.Expr) -> list[_Term]:
    if not expr.has(z):
        return _collect([_Term(expr, _CONSTANT)])
    if expr == z:
        return [_Term(sp.S.One, _Z)]
    if expr.is_Add:
        return _collect([term for part in expr.args for term in _terms(part)])
    if expr.is_Mul:
        return _collect([_times(*pair) for pair in product(*map(_terms, expr.as_two_terms()))])
    if expr.is_Pow and not expr.exp.has(z):
        leader, rest = _factored(expr.base)
        return [_times(_power(leader, expr.exp), term) for term in [_Term(sp.S.One, _CONSTANT), *rest]]
    if isinstance(expr, sp.log):
        (coefficient, (a, b, d)), rest = _factored(expr.args[0])
        if d == 0:
            return _collect([_Term(sp.log(coefficient), _CONSTANT), _Term(a, _LOG), _Term(b, _LOGLOG), *rest])
    raise Failed(f"{expr} is outside the scale of powers and logarithms")


def limit(expr: sp.Expr) -> sp.Expr:
    """The limit as z → ∞, for all values of the parameters. If an O-term is left in it, `expr` is only bounded."""
    terms = [term for term in _terms(sp.S(expr)) if _compare(term.order, _CONSTANT) != -1]
    if all(term.order == _CONSTANT for term in terms):
        return sp.Add(*(term.coefficient for term in terms))
    leader = _leader(terms)
    require(_compare(leader.order, _CONSTANT) == 1, f"cannot tell whether {expr} grows")
    return sign(leader.coefficient) * sp.oo


def tends_to(expr: sp.Expr, value: sp.Expr) -> None:
    """Require expr → value."""
    found = limit(expr)
    require(found == value or sign(found - value) == 0, f"{expr} tends to {found}, not {value}")


def bounded_above(expr: sp.Expr) -> None:
    """Require that expr does not tend to +∞."""
    require(limit(expr) != sp.oo, f"{expr} tends to ∞")


def eventually_positive(expr: sp.Expr) -> None:
    """Require expr > 0 for all large z."""
    require(sign(_leader(_terms(expr)).coefficient) == 1, f"{expr} is negative far out")
