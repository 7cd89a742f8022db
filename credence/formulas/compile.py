"""Turn a SymPy expression into a function of numbers that is right in the far tails.

No code is generated: the expression is put in stable form and run step by step. Each element gets an estimate of its
rounding error, and those that overflowed or cancelled are redone with more bits.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import gmpy2
import mpmath
import numpy as np
import sympy as sp

from credence.errors import AccuracyError
from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Mpfr, Mpmath, bits_for, rational, raw
from credence.formulas.program import Program, program_of
from credence.formulas.running import MOST_BITS, run_tracked, settle
from credence.formulas.stable import stable

_DOUBLE_BITS = 43
_SPARE_BITS = 24
_MOST_EXTRA_BITS = 8192
Inputs = Callable[[Program], Sequence[Array]]


class Compiled:
    """The programs for one expression."""

    def __init__(self, expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> None:
        self.expr, self.symbols = expr, symbols
        self.program = program_of((stable(expr),), symbols)

    def in_doubles(self, inputs: Inputs) -> tuple[Array, Array]:
        """Values and errors in units of the last place. Either is nan where doubles do not suffice."""
        flags: list[str] = []
        arguments = inputs(self.program)
        with np.errstate(all="call", call=lambda kind, _: flags.append(kind)):
            result = run_tracked(self.program, DOUBLES, arguments, guard=False)
        if not (flags and self.program.fragile):
            return result
        with DOUBLES.active():
            values, errors = run_tracked(self.program, DOUBLES, arguments)
            if "overflow" not in flags or not np.isnan(values).any():
                return values, errors
            wide = program_of((stable(self.expr, wide=True),), self.symbols)
            wide_values, wide_errors = run_tracked(wide, DOUBLES, inputs(wide))
            lost = np.isnan(values)
            return np.where(lost, wide_values, values), np.where(lost, wide_errors, errors)

    def doubles(self, *arguments: Any) -> Array:
        arrays = [np.asarray(argument, float) for argument in arguments]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))

        def inputs(program: Program) -> list[Array]:
            return [_minus(np.atleast_1d(arrays[symbol]), root) for symbol, root in program.inputs]

        values, errors = self.in_doubles(inputs)
        values = np.array(np.broadcast_to(values, shape or (1,)))
        with DOUBLES.active():
            sizes = np.abs(values)
            doubtful = ~(errors <= np.maximum(sizes, 1) * 2.0 ** (53 - _DOUBLE_BITS)) & (sizes != math.inf)
            doubtful |= np.isnan(values)
        if doubtful.any():
            for array in arrays:
                doubtful &= ~np.isnan(array)
            points = [np.broadcast_to(array, values.shape)[doubtful].tolist() for array in arrays]
            with DOUBLES.active():
                values[doubtful] = self.precise(points, _DOUBLE_BITS + 10, int(doubtful.sum())).astype(float)
        return values.reshape(shape)[()]

    def precise(self, points: Sequence[Array], bits: int, count: int, absolute: bool = False) -> Array:
        """MPFR values with an error below 2^-bits, times their size if that is above 1 and the error not `absolute`."""
        values = self._settled(points, bits + _SPARE_BITS * absolute, count, 0)
        with DOUBLES.active():
            sizes = Mpfr(bits).log2_size(values) if absolute else np.zeros(1)
        if (largest := int(np.max(sizes, where=sizes < MOST_BITS, initial=0))) > _SPARE_BITS:
            return self.precise(points, bits + largest, count)
        undefined = np.flatnonzero(values != values)
        if undefined.size:  # 0/0 at a point, as in sin(z)/z: take the limit from the right
            subset = [None if column is None else [column[i] for i in undefined] for column in points]
            near, nearer = (self._settled(subset, bits, undefined.size, gmpy2.mpq(1, b**bits)) for b in (4, 16))
            with Mpfr(bits + 32).active():
                same = abs(near - nearer) <= (1 + abs(near)) * gmpy2.exp2(2 - bits)
                values[undefined] = np.where(same, nearer, (nearer - near) * math.inf)
        return values

    def _settled(self, points: Sequence[Array], bits: int, count: int, nudge: Any) -> Array:
        def inputs(arithmetic: Arithmetic, elements: Array) -> list[Array]:
            exact = (
                Mpmath(2 * arithmetic.bits + 128) if isinstance(arithmetic, Mpmath) else Mpfr(2 * arithmetic.bits + 128)
            )
            with exact.active():
                shifted = (
                    exact.numbers(points[symbol][i] for i in elements) - exact.number(root) + exact.number(nudge)
                    for symbol, root in self.program.inputs
                )
                return [arithmetic.numbers(values) for values in shifted]

        start, most = np.full(count, bits + 16), bits + _MOST_EXTRA_BITS
        return settle(self.program, inputs, start, lambda size, _: np.maximum(size, 0) - bits, most)[0]


@lru_cache(maxsize=1024)
def _split(root: sp.Expr) -> tuple[float, float]:
    """Two doubles that add up to `root`."""
    high = DOUBLES.number(root)
    return high, float(rational(root, 128) - rational(high)) if high == high else high


def _minus(x: Array, root: sp.Expr) -> Array:
    if root == 0:
        return x
    high, low = _split(root)
    with DOUBLES.active():
        return (x - high) - low


@lru_cache(maxsize=1024)
def compiled(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Compiled:
    return Compiled(expr, symbols)


def public_number(value: Any, bits: int) -> Any:
    """An `mpmath.mpf` that holds all the bits of `value`, whatever mpmath's global precision is."""
    return mpmath.mp.make_mpf(raw(value, bits))


def compile_expression(expr: sp.Expr, symbols: Sequence[sp.Symbol], digits: int | None = None) -> Callable[..., Any]:
    """`expr` as a function of `symbols`: on arrays of doubles, or with `digits` on single numbers of any kind.

    The error is below 10⁻¹³, or 10^-digits, times the larger of 1 and the value. log(a) is read as log|a|.

    >>> from credence.formulas.symbols import Z
    >>> print(compile_expression(sp.log(1 + Z**2), [Z])([0, 1e300]))
    [   0.         1381.5510558]
    >>> print(compile_expression(sp.log(sp.sqrt(1 + Z**2) - Z), [Z])(1e20).round(9))
    -46.74484904
    """
    programs = compiled(sp.sympify(expr, strict=True), (symbols,) if isinstance(symbols, sp.Symbol) else tuple(symbols))
    if digits is None:
        return programs.doubles
    if programs.program.doubles_only:
        raise AccuracyError("this density is known only in double precision; leave out digits, or type its formula")
    bits = bits_for(digits) + 4
    return lambda *point: public_number(programs.precise([[x] for x in point], bits, 1)[0], bits)
