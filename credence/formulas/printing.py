"""Expressions as text. Python's `str` refuses an integer of over 4300 digits, which a formula may hold."""

import gmpy2
import sympy as sp
from sympy.printing.str import StrPrinter

_LONGEST_NUMBER = 10**40


class _Exact(StrPrinter):  # type: ignore[misc]
    def _print_Rational(self, expr: sp.Rational) -> str:
        return str(gmpy2.mpq(expr.p, expr.q))

    def _print_Integer(self, expr: sp.Integer) -> str:
        return self._print_Rational(expr)


class _Brief(_Exact):
    def _print_Rational(self, expr: sp.Rational) -> str:
        return str(expr.evalf(6)) if max(abs(expr.p), expr.q) > _LONGEST_NUMBER else super()._print_Rational(expr)


def exact_text(expr: sp.Basic) -> str:
    """Text that `parse_formula` reads back."""
    return str(_Exact().doprint(expr))


def brief_text(expr: object) -> str:
    """Text for a name or a message, with very long numbers rounded.

    >>> brief_text((sp.Rational(1, 3), sp.Integer(10) ** 5000))
    '(1/3, 1.00000e+5000)'
    """
    return str(_Brief().doprint(expr))
