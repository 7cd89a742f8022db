"""Formulas as they are written in sentences."""

import sympy as sp

_MOST_OPERATIONS = 4


def readable(expr: sp.Expr) -> sp.Expr:
    """The formula with its long constants rounded to five digits."""
    if expr.is_number:
        return expr.evalf(5) if sp.count_ops(expr) > _MOST_OPERATIONS else expr
    if expr.is_Add or expr.is_Mul:
        constant, rest = expr.as_independent(*expr.free_symbols, as_Add=expr.is_Add)
        return expr.func(readable(constant), *map(readable, expr.func.make_args(rest)))
    return expr.func(*map(readable, expr.args)) if expr.args else expr


def in_words(expr: sp.Expr) -> str:
    """A formula with ω, ^ and ·."""
    return str(readable(expr)).replace("omega", "ω").replace("**", "^").replace("*", "·")
