"""Chooses the branch of Abs, Max, Min, sign, Heaviside and Piecewise wherever a sign is known."""

from collections.abc import Callable
from functools import cache

import sympy as sp
from sympy.core.relational import Relational

from credence.budget import checkpoint
from credence.formulas import build
from credence.formulas.enclosure import Bounds, proved_sign

SignOf = Callable[[sp.Expr], int | None]
BRANCHING = (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, Relational)
SIGNS_THAT_SATISFY = {">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}}


def resolved(expr: sp.Basic, sign_of: SignOf) -> sp.Basic:
    """`expr` without the branches that `sign_of` rules out. It returns None for a sign that it does not know."""

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        if not node.has(*BRANCHING):
            return node
        if isinstance(node, sp.Piecewise):
            return first_pieces(node)
        args = [visit(arg) for arg in node.args]
        if isinstance(node, BRANCHING) and (chosen := _branch(node, args, sign_of)) is not None:
            return chosen
        return node if tuple(args) == node.args else build.apply(node.func, *args)

    def first_pieces(node: sp.Piecewise) -> sp.Expr:
        # A generator, so that nothing is asked of a piece that is never reached: it may not be real.
        tested = ((value, visit(condition)) for value, condition in node.args)
        return build.piecewise((visit(value), condition) for value, condition in tested if condition is not sp.false)

    return visit(expr)


def _branch(node: sp.Basic, args: list[sp.Expr], sign_of: SignOf) -> sp.Basic | None:
    if isinstance(node, sp.Max | sp.Min):
        losing = -1 if isinstance(node, sp.Max) else 1
        kept = list(args)
        for candidate in args:
            checkpoint()
            if any(sign_of(candidate - other) in (losing, 0) for other in kept if other is not candidate):
                kept.remove(candidate)
        return build.apply(node.func, *kept) if len(kept) > 1 else kept[0]
    if isinstance(node, Relational):
        sign = sign_of(args[0] - args[1])
        return None if sign is None else sp.true if sign in SIGNS_THAT_SATISFY[node.rel_op] else sp.false
    if args[0].has(sp.I) or (sign := sign_of(args[0])) is None:
        return None
    if isinstance(node, sp.Abs):
        return sign * args[0]
    return sp.Integer(sign) if isinstance(node, sp.sign) else (args[1], sp.S.One, sp.S.Zero)[sign]


def restricted(expr: sp.Basic, domain: Bounds) -> sp.Basic:
    """`expr` without the branches that are proved not to be taken while Z is in `domain`.

    >>> from credence.formulas.symbols import Z
    >>> restricted(abs(Z) + abs(Z - 3), (1, 5))
    z + Abs(z - 3)
    """
    return resolved(expr, lambda quantity: proved_sign(quantity, domain))
