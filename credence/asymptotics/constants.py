"""Exact coefficients and exponents: GMP rationals where possible, SymPy expressions otherwise.

Both kinds share Python's operators, and a rational result is always a GMP rational, so `c == 0` catches every
cancellation that needs no identity. `settled` catches the others.
"""

from functools import lru_cache
from typing import Any

import sympy as sp
from gmpy2 import mpq

from credence.asymptotics.doubts import Unsettled
from credence.asymptotics.numbers import evident_sign, quick_sign, value_or_zero
from credence.asymptotics.parameters import assumed_zero, identically_zero, parameter_sign
from credence.asymptotics.waves import Phase, Unknown, wave_sign, without_idle_phases
from credence.formulas import build

Constant = Any
"""An `mpq` or a `Symbolic`."""

ZERO, ONE = mpq(0), mpq(1)
_MOST_BITS = 500_000
_LARGEST_TO_FACTOR = 10**12


class Symbolic:
    """A constant that is not evidently rational, kept as an expanded sum."""

    __slots__ = ("expr",)

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr

    def __hash__(self) -> int:
        return hash(self.expr)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbolic) and self.expr == other.expr

    def __add__(self, other: Constant) -> Constant:
        return self if other == 0 else constant(self.expr + as_sympy(other))

    def __mul__(self, other: Constant) -> Constant:
        return self if other == 1 else _product(self.expr, as_sympy(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Constant:
        return constant(-self.expr)

    def __sub__(self, other: Constant) -> Constant:
        return ZERO if self == other else self + -other

    def __rsub__(self, other: Constant) -> Constant:
        return -self + other

    def __truediv__(self, other: Constant) -> Constant:
        if isinstance(other, Symbolic) and other.expr.is_Add:  # a multiple of a sum would not cancel by itself
            (mine, above), (theirs, below) = self.expr.primitive(), other.expr.primitive()
            if above in (below, -below):
                return constant(mine / theirs) * (1 if above == below else -1)
        return self * (ONE / other)

    def __rtruediv__(self, other: Constant) -> Constant:
        return constant(1 / self.expr) * other


class HugePower(sp.Function):  # type: ignore[misc]
    """A positive rational to a power that has too many digits to write out."""

    is_positive = True

    def _eval_evalf(self, precision: int) -> sp.Expr:
        return sp.exp(sp.Mul(self.args[1], sp.log(self.args[0])), evaluate=False)._eval_evalf(precision)

    def _sympystr(self, printer: Any) -> str:
        return str(printer.doprint(sp.Pow(*self.args, evaluate=False)))


@lru_cache(maxsize=16384)
def _product(first: sp.Expr, second: sp.Expr) -> Constant:
    return constant(sp.Add(*(a * b for a in sp.Add.make_args(first) for b in sp.Add.make_args(second))))


def constant(expr: sp.Expr) -> Constant:
    return mpq(expr.p, expr.q) if expr.is_Rational else Symbolic(expr)


def as_sympy(c: Constant) -> sp.Expr:
    return c.expr if isinstance(c, Symbolic) else sp.Rational(int(c.numerator), int(c.denominator))


def is_integer(c: Constant) -> bool:
    return not isinstance(c, Symbolic) and c.denominator == 1


def varies(c: Constant) -> bool:
    """Whether the coefficient holds a phase or an unknown remainder."""
    return isinstance(c, Symbolic) and _varies(c.expr)


@lru_cache(maxsize=4096)
def _varies(expr: sp.Expr) -> bool:
    return any(isinstance(symbol, Phase | Unknown) for symbol in expr.free_symbols)


def is_complex(c: Constant) -> bool:
    return isinstance(c, Symbolic) and bool(c.expr.has(sp.I))


def real_and_imaginary(c: Constant) -> tuple[Constant, Constant]:
    if not is_complex(c):
        return c, ZERO
    real, imaginary = (settled(constant(sp.expand_mul(part))) for part in c.expr.as_real_imag())
    return real, imaginary


def settled(c: Constant) -> Constant:
    """The same constant, as a plain 0 if it is zero. One with parameters may still vanish at some of their values."""
    if not isinstance(c, Symbolic) or quick_sign(c.expr):
        return c
    if not c.expr.free_symbols:
        return c if value_or_zero(c.expr) != 0 else ZERO
    if c.expr.has(Unknown):
        return c
    if _varies(c.expr):
        steadier = without_idle_phases(c.expr)
        return c if _varies(steadier) else settled(constant(steadier))
    return ZERO if identically_zero(c.expr) or assumed_zero(c.expr) else c


def sign_of(c: Constant) -> int:
    """The sign of a real constant, or of a varying coefficient that stays away from zero."""
    if not isinstance(c, Symbolic):
        return int(c > 0) - int(c < 0)
    return wave_sign(c.expr) if _varies(c.expr) else parameter_sign(c.expr)


def require_nonzero(c: Constant) -> None:
    """Make sure that a settled constant can be divided by, whatever the parameters and phases."""
    if is_complex(c):
        if not c.expr.free_symbols:
            return
        c = constant(sp.expand_complex(sp.expand_mul(c.expr * sp.conjugate(c.expr))))
    if (isinstance(c, Symbolic) and c.expr.free_symbols and c.expr.is_zero is not False) or varies(c):
        c = sign_of(c)
    if c == 0:
        raise Unsettled("a leading coefficient vanishes under the assumptions")


def raised(c: Constant, exponent: Constant) -> Constant:
    """The principal power, without ever writing out a number of millions of digits."""
    if c == 1 or exponent == 1:
        return c
    if isinstance(exponent, Symbolic):
        return constant(as_sympy(c) ** exponent.expr)
    if isinstance(c, Symbolic):
        factor, rest = c.expr.as_coeff_Mul()
        if factor.is_Rational and abs(factor) != 1:
            return raised(constant(abs(factor)), exponent) * constant((sp.sign(factor) * rest) ** as_sympy(exponent))
        return constant(c.expr ** as_sympy(exponent))
    if abs(exponent) * (max(abs(c.numerator), c.denominator).bit_length() - 1) > _MOST_BITS:
        return constant(sp.sign(as_sympy(c)) ** as_sympy(exponent) * HugePower(as_sympy(abs(c)), as_sympy(exponent)))
    if exponent.denominator == 1:
        return c ** int(exponent)
    if exponent.denominator < 100:
        return constant(as_sympy(c) ** as_sympy(exponent))
    # SymPy would gather the primes under one root, raising each to a power as large as the denominator.
    primes = sp.factorrat(as_sympy(c), limit=10**4)
    return constant(sp.Mul(*(sp.Integer(prime) ** as_sympy(count * exponent) for prime, count in primes.items())))


def exponential(c: Constant) -> Constant:
    """exp(c), with each multiple of a logarithm turned into a power."""
    result = ONE
    for term in sp.Add.make_args(as_sympy(c)):
        factor, rest = term.as_coeff_Mul()
        if isinstance(rest, sp.log):
            result *= raised(constant(rest.args[0]), constant(factor))
        else:
            result *= constant(sp.exp(term))
    return result


@lru_cache(maxsize=4096)
def logarithm(c: Constant) -> Constant:
    """The principal logarithm, opened over positive factors and small primes, so that equal ones mostly look alike."""
    opened, rest = [], []
    for factor in sp.Mul.make_args(as_sympy(c)):
        if factor.is_Rational and factor.p < 0:
            factor, rest = -factor, [sp.S.NegativeOne]
        base, exponent = factor.args if isinstance(factor, HugePower) else factor.as_base_exp()
        if evident_sign(base) != 1 or exponent.has(sp.I):
            rest.append(factor)
        elif base.is_Rational and max(base.p, base.q) < _LARGEST_TO_FACTOR:
            opened += [count * exponent * sp.log(prime) for prime, count in sp.factorrat(base).items()]
        else:
            opened.append(exponent * build.logarithm(base))
    others = sp.Mul(*rest)
    if others.has(sp.I) and others.is_number:
        real, imaginary = others.as_real_imag()
        return logarithm(constant(real**2 + imaginary**2)) / 2 + constant(
            sp.Add(*opened, sp.I * sp.atan2(imaginary, real))
        )
    return constant(sp.Add(*opened, sp.log(others)))
