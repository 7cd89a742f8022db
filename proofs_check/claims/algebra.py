"""Identities and signs that hold for all values of the symbols.

A range is written with slack variables: γ in (0, 1) is 1/(1 + s) with s > 0, and M ≥ 6 is 6 + s with s ≥ 0. A true
inequality then usually becomes a ratio of polynomials whose coefficients share a sign, which SymPy recognises.
"""

import sympy as sp

from proofs_check.findings import Failed, require


def positive(name: str = "s") -> sp.Expr:
    """Any positive number."""
    return sp.Dummy(name, positive=True)


def nonnegative(name: str = "s") -> sp.Expr:
    """Any number from 0 up."""
    return sp.Dummy(name, nonnegative=True)


def real(name: str = "r") -> sp.Expr:
    """Any real number."""
    return sp.Dummy(name, real=True)


def fraction() -> sp.Expr:
    """Any number strictly between 0 and 1."""
    return 1 / (1 + positive())


def _with_plain_sign(expr: sp.Expr) -> sp.Expr:
    """A product of expanded sums that has the sign of `expr`."""
    numerator, denominator = sp.together(expr).as_numer_denom()
    return sp.expand(numerator) * sp.expand(denominator)


def sign(expr: sp.Expr) -> int | None:
    """The sign that `expr` has for all values of its symbols, or None if that is not evident."""
    plain = _with_plain_sign(expr)
    return 0 if plain == 0 else 1 if plain.is_positive else -1 if plain.is_negative else None


def at_most(small: sp.Expr, large: sp.Expr) -> None:
    """Require small ≤ large."""
    if not _with_plain_sign(large - small).is_nonnegative:
        raise Failed(f"cannot show that {small} ≤ {large}")


def below(small: sp.Expr, large: sp.Expr) -> None:
    """Require small < large."""
    if sign(large - small) != 1:
        raise Failed(f"cannot show that {small} < {large}")


def identical(left: sp.Expr, right: sp.Expr) -> None:
    """Require left = right."""
    difference = sp.expand(left - right)
    if difference != 0 and sp.simplify(difference) != 0:
        raise Failed(f"{left} is not {right}")


def follows(small: sp.Expr, large: sp.Expr, *margins: sp.Expr) -> sp.Expr:
    """Derive small ≤ large by adding known inequalities, each given by its margin (larger side minus smaller).

    Returns the margin of the new inequality, for use in later steps.
    """
    require(margins, "a derivation needs a premise")
    at_most(sp.Add(*margins), large - small)
    return large - small
