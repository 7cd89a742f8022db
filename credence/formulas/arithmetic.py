"""Three kinds of arithmetic on NumPy arrays, behind one interface.

Doubles are fastest. MPFR numbers (gmpy2) have any precision and reach 10^(10^8). mpmath numbers are ten times slower
and have no limit of range, which a tail like 1/(z log² z) needs. The last two are held in arrays of objects.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import gmpy2
import mpmath
import numpy as np
import sympy as sp
from gmpy2 import mpfr, mpq
from mpmath import libmp

from credence.errors import AccuracyError
from credence.formulas import special

Array = Any
Exact = Any
"""A gmpy2 rational."""

_MPFR_EXPONENTS = (1 << 30) - 2
SMALLEST_DOUBLE = 1e-300
_MPFR_FUNCTIONS = {"exp", "expm1", "log", "log1p", "sqrt", "atan", "asinh", "tanh", "erf", "floor"}


def bits_for(digits: float) -> int:
    return math.ceil(digits * math.log2(10))


def rounded_up(bits: float) -> int:
    """The next of a few precisions, so that caches keyed by precision are reused."""
    step = 32 << max(0, int(bits).bit_length() - 9)
    return step * math.ceil(bits / step)


@lru_cache(maxsize=128)
def context(bits: int) -> Any:
    """A private mpmath context. It is shared, so its precision must be left alone."""
    ctx = mpmath.MPContext()
    ctx.prec = bits
    return ctx


@lru_cache(maxsize=256)
def _slow_constant(constant: sp.Expr, digits: int) -> sp.Expr:
    """One that takes root finding, which `evalf` would repeat wherever it occurs."""
    return constant.evalf(digits)


@lru_cache(maxsize=4096)
def _evaluated(constant: sp.Expr, bits: int) -> Any:
    digits = bits // 3 + 10
    slow = {
        leaf: _slow_constant(leaf, 1 << (digits + 20).bit_length()) for leaf in constant.atoms(sp.erfinv, sp.erfcinv)
    }
    value = constant.xreplace(slow).evalf(digits, maxn=4 * digits)
    if not (value.is_Number and value.is_extended_real):
        raise AccuracyError(f"the constant {constant} has no real numerical value; check the formula")
    return value._as_mpf_val(bits)


def raw(number: Any, bits: int) -> Any:
    """mpmath's tuple for any number. A binary number keeps all its bits."""
    if isinstance(number, sp.Basic):
        return raw(mpq(number.p, number.q), bits) if number.is_Rational else _evaluated(number, bits)
    if isinstance(number, mpfr):
        return libmp.from_man_exp(*map(int, number.as_mantissa_exp())) if number.is_finite() else raw(float(number), 0)
    if isinstance(number, float):
        return libmp.from_float(number)
    if hasattr(number, "_mpf_"):
        return number._mpf_
    return libmp.from_rational(int(number.numerator), int(number.denominator), bits, "n")


def rational(number: Any, bits: int = 1024) -> Exact:
    """A finite number as an exact rational. An irrational constant is rounded to `bits`."""
    if isinstance(number, mpq):
        return number
    if isinstance(number, sp.Rational):
        return mpq(number.p, number.q)
    if isinstance(number, int | float | Fraction | mpfr):
        return mpq(number)
    return mpq(*libmp.to_rational(raw(number, bits)))


def binary_exponent(number: Exact) -> int:
    """log₂|number| to within 1, for a rational of any size."""
    return int(number.numerator.bit_length() - number.denominator.bit_length())


class Arithmetic(ABC):
    """Numbers with `bits` bits. Operators work on their arrays as usual, inside `active`."""

    bits: int
    dtype: type = object

    @abstractmethod
    def number(self, value: Any) -> Any:
        """Any number or SymPy constant, rounded."""

    @abstractmethod
    def function(self, name: str) -> Callable[..., Array]:
        """A function of arrays by its SymPy name, or by its name in `stable`."""

    @abstractmethod
    def scaled(self, mantissas: Array, exponents: Array) -> Array:
        """mantissa · 2^exponent, or nan where that is out of range."""

    @abstractmethod
    def log2_size(self, values: Array) -> Array:
        """log₂|value| to within 1, as doubles."""

    def numbers(self, values: Any) -> Array:
        return np.array([self.number(value) for value in values], self.dtype)

    def rationals(self, exact: Array) -> Array:
        """`numbers`, more quickly, for a flat array of rationals or binary numbers."""
        return self.numbers(exact)

    def divide(self, above: Array, below: Array) -> Array:
        return above / below

    def power(self, base: Array, exponent: Any) -> Array:
        return base**exponent

    @contextmanager
    def active(self) -> Iterator[None]:
        with np.errstate(all="ignore"):
            yield


class _Doubles(Arithmetic):
    bits = 53
    dtype = float

    def number(self, value: Any) -> Any:
        """Nan if it is out of range, so that whatever uses it is redone in another arithmetic."""
        if isinstance(value, sp.Basic) and not value.is_Rational:
            value = context(64).make_mpf(_evaluated(value, 64))
            if not context(64).isfinite(value):
                return np.float64(value)
        exact = rational(value)
        return np.float64(exact) if not exact or abs(binary_exponent(exact)) < 1020 else np.float64("nan")

    def rationals(self, exact: Array) -> Array:
        try:
            values = exact.astype(float)
        except OverflowError:
            return self.numbers(exact)
        tiny = np.flatnonzero(np.abs(values) < SMALLEST_DOUBLE)
        values[tiny[exact[tiny] != 0]] = np.nan
        return values

    def function(self, name: str) -> Callable[..., Array]:
        return special.in_doubles(name)

    def scaled(self, mantissas: Array, exponents: Array) -> Array:
        values = np.ldexp(np.asarray(mantissas, float), np.clip(exponents, -4096, 4096).astype(int))
        sizes = np.abs(values)
        return np.where((sizes < np.inf) & ((sizes > SMALLEST_DOUBLE) | (mantissas == 0)), values, np.nan)

    def log2_size(self, values: Array) -> Array:
        return np.log2(np.abs(values))


def _elementwise(function: Callable[..., Any]) -> Callable[..., Array]:
    return lambda *arrays: np.frompyfunc(function, len(arrays), 1)(*arrays)


class Mpmath(Arithmetic):
    def __init__(self, bits: int) -> None:
        self.bits, self.context = bits, context(bits)

    def number(self, value: Any) -> Any:
        return +self.context.make_mpf(raw(value, self.bits))

    def real(self, value: Any) -> Any:
        return value if isinstance(value, self.context.mpf) else self.context.nan

    def function(self, name: str) -> Callable[..., Array]:
        return _elementwise(lambda *arguments: self.real(special.in_mpmath(self.context, name, *arguments)))

    def scaled(self, mantissas: Array, exponents: Array) -> Array:
        return _elementwise(lambda m, e: self.context.ldexp(self.number(m), int(e)))(mantissas, exponents)

    def log2_size(self, values: Array) -> Array:
        def size(value: Any) -> float:
            return math.nan if value != value else float(self.context.mpf(self.context.mag(value)))

        return np.asarray(_elementwise(size)(values), float)

    def divide(self, above: Array, below: Array) -> Array:
        return _elementwise(lambda a, b: a / b if b else a * self.context.inf)(above, below)

    def power(self, base: Array, exponent: Any) -> Array:
        def one(base: Any, exponent: Any) -> Any:
            return self.context.inf if base == 0 and exponent < 0 else self.real(base**exponent)

        return _elementwise(one)(base, exponent)


class Mpfr(Arithmetic):
    def __init__(self, bits: int) -> None:
        self.bits = bits

    def number(self, value: Any) -> Any:
        if isinstance(value, mpfr | mpq | float | int):
            return mpfr(value, self.bits)
        sign, mantissa, exponent, length = parts = raw(value, self.bits)
        if not mantissa or abs(exponent + length) > _MPFR_EXPONENTS:
            return mpfr(libmp.to_float(parts))
        with gmpy2.context(precision=self.bits):
            return mpfr(-mantissa if sign else mantissa) * gmpy2.exp2(exponent)

    def rationals(self, exact: Array) -> Array:
        return _elementwise(mpfr)(exact, self.bits)

    def function(self, name: str) -> Callable[..., Array]:
        if name == "logabs":
            return lambda x: _elementwise(gmpy2.log)(abs(x))
        if name in _MPFR_FUNCTIONS:
            return _elementwise(getattr(gmpy2, name))
        return _elementwise(partial(self._through_mpmath, name))

    def _through_mpmath(self, name: str, *arguments: Any) -> Any:
        other = Mpmath(self.bits)
        return self.number(other.real(special.in_mpmath(other.context, name, *map(other.number, arguments))))

    def scaled(self, mantissas: Array, exponents: Array) -> Array:
        distinct, index = np.unique(exponents, return_inverse=True)
        powers = [gmpy2.exp2(int(e)) if abs(e) < _MPFR_EXPONENTS >> 10 else gmpy2.nan() for e in distinct]
        return np.array(powers, object)[index] * mantissas

    def log2_size(self, values: Array) -> Array:
        sizes = _elementwise(gmpy2.get_exp)(values).astype(float)
        unclear = sizes == 0  # which is also the exponent of 0, inf and nan
        sizes[unclear] = np.ceil(np.log2(np.abs(values[unclear].astype(float))))
        return sizes

    @contextmanager
    def active(self) -> Iterator[None]:
        with np.errstate(all="ignore"), gmpy2.context(precision=self.bits):
            yield


DOUBLES = _Doubles()
