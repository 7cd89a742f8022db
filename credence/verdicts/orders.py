"""Orders of magnitude, kept as logarithms so that ω^(−10^9) costs nothing. Constant factors are dropped."""

from collections.abc import Iterable

import sympy as sp

from credence.asymptotics import bounded, integrable, leading, limit, sign
from credence.budget import checkpoint
from credence.formulas.symbols import OMEGA

X = OMEGA
"""The variable of every cost: a distance, which tends to infinity."""

_MOST_TERMS = 6


def unbounded_part(expr: sp.Expr) -> sp.Expr:
    """`expr` up to O(1): its growing terms, or itself if they are many."""
    part = sp.S.Zero
    for _ in range(_MOST_TERMS):
        checkpoint()
        if bounded(expr - part, X) or (term := leading(expr - part, X)) is None:
            return part
        part += term.coefficient * term.monomial
    return expr


def log_size(expr: sp.Expr) -> sp.Expr | None:
    """The logarithm of the order of |expr|; None if it vanishes far out."""
    term = leading(expr, X)
    return None if term is None else unbounded_part(sp.expand_log(sp.log(term.monomial), force=True))


def log_integral(log_integrand: sp.Expr) -> sp.Expr:
    """The log order of ∫ exp(h): beyond x if that converges, else up to x.

    With g = h + log x it is h − log|h′| if x·g′ → ±∞ and g if x·g′ has a limit other than 0. Otherwise substitute
    x = e^y and start again.
    """
    h = unbounded_part(log_integrand)
    g = h + sp.log(X)
    steepness = limit(X * g.diff(X), X)
    if steepness.is_infinite:
        return unbounded_part(h - log_size(h.diff(X)))
    return g if steepness != 0 else log_integral(at(g, sp.exp(X))).subs(X, sp.log(X))


def log_growth(log_integrand: sp.Expr) -> sp.Expr:
    """The log order of ∫ exp(h) up to x, which is 0 if it converges."""
    return sp.S.Zero if integrable(log_integrand, X) else log_integral(log_integrand)


def at(expr: sp.Expr, distance: sp.Expr) -> sp.Expr:
    """`expr` at a distance that depends on ω."""
    return expr.xreplace({X: distance})


def largest(orders: Iterable[sp.Expr]) -> sp.Expr:
    """The one that is eventually largest."""
    best, *others = dict.fromkeys(orders)
    for order in others:
        if sign(order - best, X) > 0:
            best = order
    return best


def exponential(log_order: sp.Expr) -> sp.Expr:
    """exp(log_order) as a product of powers."""
    return sp.Mul(*map(sp.exp, sp.Add.make_args(unbounded_part(log_order))))
