"""A column of exactly known numbers that is as cheap as an array of doubles when it is one."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import gmpy2
import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.errors import CredenceError, DensityError
from credence.formulas.arithmetic import DOUBLES, Array, Exact, Mpfr, binary_exponent, rational
from credence.formulas.compile import public_number
from credence.formulas.parse import exact

_PLAIN = re.compile(r"[+-]?(\d{1,999}\.?\d{0,999}|\.\d{1,999})([eE][+-]?\d{1,4})?", re.ASCII)


def read_number(value: Any, what: str = "a position", decimal: bool = False) -> Any:
    """One finite number as a rational, or as a SymPy constant if it is irrational."""
    if isinstance(value, Decimal) or (decimal and isinstance(value, float | np.floating)):
        value = str(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return mpq(*Decimal(value).as_integer_ratio())
    number = value
    if isinstance(value, str):
        try:
            number = exact(value)
        except DensityError as refusal:
            raise CredenceError(f"{what} is {value!r:.40}, which is not a number that can be used: {refusal}") from None
    if isinstance(number, sp.Basic):
        if number.is_number and number.is_real:
            return rational(number) if number.is_Rational or number.is_Float else number
    elif isinstance(number, Real) and not isinstance(number, bool) and number == number and abs(number) != math.inf:
        return rational(number.item() if isinstance(number, np.generic) else number)
    missing = value is None or (isinstance(value, Real) and value != value)
    raise CredenceError(f"{what} is {'missing' if missing else f'{value!r:.40}'}; remove it or give a finite number")


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array
    """Doubles, or objects: rationals and SymPy constants."""
    logarithmic: bool = False
    """The numbers are log|value|."""
    decimal: bool = False
    """A double stands for its shortest decimal, so 0.1 is 1/10."""

    @classmethod
    def of(cls, numbers: Iterable[Any]) -> "Numbers":
        """From exact numbers or SymPy constants."""
        symbolic = [n if isinstance(n, sp.Basic) and not n.is_Number else rational(n) for n in numbers]
        return cls(np.array(symbolic, object))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def are_doubles(self) -> bool:
        return bool(self.values.dtype != object)

    def minus(self, origin: Exact, bits: int) -> Array:
        """For doubles: each number less `origin`, with a single rounding; nan out of range."""
        if not self.logarithmic:
            high = DOUBLES.number(origin)
            return (self.values - high) - (float(origin - mpq(high)) if high == high else 0)
        unit = math.exp(min(max(origin, -700), 700))
        with Mpfr(bits).active():
            sizes, rest = np.abs(self.values), float(_logarithm(mpq(unit)) - origin)
            ratios = sizes / unit
            far = np.where((ratios > 1e-300) & (ratios < 1e300), np.log(ratios), np.log(sizes) - math.log(unit))
            return np.where(ratios > 0.5, np.where(ratios < 2, np.log1p((sizes - unit) / unit), far), far) + rest

    def take(self, rows: Any) -> "Numbers":
        return replace(self, values=self.values[rows])

    def _stored(self) -> list[Any]:
        if self.values.dtype == object:
            return list(self.values)
        return [mpq(repr(value) if self.decimal else value) for value in self.values.tolist()]

    def expressions(self) -> list[sp.Expr]:
        stored = [
            v if isinstance(v, sp.Basic) else sp.Rational(int(v.numerator), int(v.denominator)) for v in self._stored()
        ]
        return [sp.log(abs(value)) for value in stored] if self.logarithmic else stored

    def rationals(self, bits: int) -> Array:
        """Exact rationals; irrational numbers are rounded to `bits`."""
        rounded = [rational(value, bits) for value in self._stored()]
        if self.logarithmic:
            with Mpfr(bits).active():
                rounded = [_logarithm(abs(value)) for value in rounded]
        return np.array(rounded, object)

    def signs(self) -> Array:
        """The sign of each stored value."""
        values = (
            self.values if self.values.dtype != object else np.array([rational(v, 64) for v in self.values], object)
        )
        return (values > 0).astype(int) - (values < 0)

    def sum_of_logs(self, weights: Array, digits: int) -> Any:
        """Σ weight · log|value| as an mpf. A long column of doubles is summed in doubles if 15 digits will do."""
        if self.values.dtype != object and len(self) > 1000 and digits <= 15:
            return public_number(float(np.log(np.abs(self.values)) @ weights), 0)
        bits = 4 * digits + 64
        return public_number((replace(self, logarithmic=True).rationals(bits) * weights.astype(object)).sum(), bits)

    def exponents(self) -> list[int]:
        """The binary exponents of the smallest and largest nonzero values."""
        if self.values.dtype == object:
            exponents = [binary_exponent(rational(value, 64)) for value in self.values if value]
            return [min(exponents), max(exponents)] if exponents else []
        sizes = np.abs(self.values)
        return [math.frexp(size)[1] for size in (sizes.min(where=sizes > 0, initial=1), sizes.max(initial=1))]

    def floats(self) -> Array:
        """The nearest doubles; nan out of their range."""
        if self.values.dtype == object:
            return DOUBLES.rationals(self.rationals(64))
        return np.log(np.abs(self.values)) if self.logarithmic else self.values


def _logarithm(value: Exact) -> Exact:
    return mpq(gmpy2.log1p(value - 1) if abs(value - 1) < 0.5 else gmpy2.log(value))
