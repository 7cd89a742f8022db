"""Builds SymPy expressions without the automatic evaluation that is slow or never ends.

SymPy's `Abs`, `Max`, `Piecewise` and inequalities query assumptions for milliseconds at each construction, and its
exact powers are computed whatever their size. Use `substitute` in place of `subs` for the same reasons.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from credence.budget import checkpoint
from credence.errors import DensityError
from credence.formulas.enclosure import proved_sign
from credence.formulas.functions import tamed
from credence.formulas.symbols import Z

MAX_DIGITS = 100_000
TOO_LARGE = f"a constant is above 10^{MAX_DIGITS} or needs more digits than that; rescale the formula"
_MAX_ROOT_DIGITS = 1000
_LARGEST_PLAIN_ROOT = 1000


def digits_of(number: sp.Rational) -> float:
    """About how many digits the longer of numerator and denominator has."""
    return math.log10(max(abs(number.p), number.q))


def _require_small_power(base: sp.Expr, exponent: sp.Rational) -> None:
    """SymPy multiplies out the rational factors of a base, roots of rationals included."""
    for factor in sp.Mul.make_args(base):
        number, inner = factor.as_base_exp()
        if not (number.is_Rational and inner.is_Rational) or (digits := digits_of(number)) == 0:
            continue
        total = inner * exponent
        if abs(total.p) // total.q > MAX_DIGITS / digits + 1e-6:
            raise DensityError(TOO_LARGE)
        if total.q > 1 and digits > _MAX_ROOT_DIGITS:
            raise DensityError(f"a root is taken of a number with over {_MAX_ROOT_DIGITS} digits; rescale the formula")


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base**exponent, refused if it holds a constant past the limit."""
    if base is sp.E:
        return exponential(exponent)
    if not exponent.is_Rational or exponent is sp.S.NegativeOne:
        return sp.Pow(base, exponent)
    _require_small_power(base, exponent)
    coefficient, rest = base.as_coeff_Mul(rational=True)
    if exponent.q <= _LARGEST_PLAIN_ROOT or coefficient.p == 0:
        return sp.Pow(base, exponent)
    # For 12**(p/q) SymPy forms 2**(2p) * 3**p under the root; a prime at a time it forms nothing.
    primes = sp.factorrat(abs(coefficient), limit=2**15)
    roots = [sp.Pow(prime, count * exponent) for prime, count in primes.items()]
    return sp.Mul(*roots, sp.Pow(rest if coefficient.p > 0 else -rest, exponent))


def exponential(argument: sp.Expr) -> sp.Expr:
    """exp(argument), with each c*log(y) in it turned into y**c."""
    powers, rest = [], []
    for term in sp.Add.make_args(argument):
        coefficient, factor = term.as_coeff_Mul()
        if isinstance(factor, sp.log):
            powers.append(power(factor.args[0], coefficient))
        else:
            rest.append(term)
    remainder = sp.Add(*rest)
    for product in remainder.atoms(sp.Mul):  # SymPy's exp tries y**c for every c*log(y), however deep
        for factor in product.args[1:]:
            if product.args[0].is_Rational and isinstance(factor, sp.log):
                _require_small_power(factor.args[0], product.args[0])
    return sp.Mul(*powers, sp.exp(remainder))


def absolute(argument: sp.Expr) -> sp.Expr:
    """|argument|."""
    if argument.is_Atom or argument.is_number or argument.has(sp.I):
        return sp.Abs(argument)
    if argument.is_Mul:
        return sp.Mul(*map(absolute, argument.args))
    if isinstance(argument, sp.exp | sp.Abs):
        return argument
    if argument.is_Pow and argument.exp.is_Rational:
        return power(absolute(argument.base), argument.exp)
    return sp.Abs(-argument if argument.could_extract_minus_sign() else argument, evaluate=False)


def logarithm(argument: sp.Expr) -> sp.Expr:
    """log(argument), as written."""
    if argument.is_Rational and digits_of(argument) < _MAX_ROOT_DIGITS:
        return sp.log(argument)
    return sp.log(argument, evaluate=not (argument.is_Rational or (argument.is_Add and argument.free_symbols)))


def piecewise(pieces: Iterable[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """The value of the first piece whose condition holds."""
    reachable = []
    for value, condition in pieces:
        if condition is not sp.false:
            reachable.append((value, condition))
        if condition is sp.true:
            break
    if not reachable:
        return sp.nan
    return reachable[0][0] if reachable[0][1] is sp.true else sp.Piecewise(*reachable, evaluate=False)


def _isolated(relation: Any, left: sp.Expr, right: sp.Expr) -> sp.Basic:
    """The comparison with shifts, scales and exp moved to the constant side, where they cannot round or overflow."""
    shift, rest = left.as_independent(Z, as_Add=True)
    scale, rest = rest.as_independent(Z, as_Add=False)
    if not (sign := proved_sign(scale)):
        return relation(left, right, evaluate=False)
    plain = relation(rest, bound := (right - shift) / scale, evaluate=False)
    if sign < 0:
        plain = type(plain.reversed)(rest, bound, evaluate=False)
    if isinstance(rest, sp.exp) and proved_sign(bound) == 1:
        return _isolated(type(plain), rest.args[0], logarithm(bound))
    return plain


def apply(function: Any, *args: sp.Basic) -> sp.Basic:
    """function(*args) for a SymPy class."""
    if function is sp.Pow:
        return power(*args)
    if function in _OF_ONE_ARGUMENT:
        return _OF_ONE_ARGUMENT[function](*args)
    if function is sp.Piecewise:
        return piecewise(pair.args for pair in args)
    if function is ExprCondPair:
        return sp.Tuple(*args)
    if function in (sp.Max, sp.Min) and any(arg.is_number and not arg.is_comparable for arg in args):
        return sp.nan
    if issubclass(function, Relational) and args[0].free_symbols == {Z} and args[1].is_number:
        return _isolated(function, *args)
    if function in (sp.Max, sp.Min) or issubclass(function, Relational):
        return function(*args, evaluate=not any(arg.free_symbols for arg in args))
    return tamed(function, args)(*args)


_OF_ONE_ARGUMENT = {sp.exp: exponential, sp.Abs: absolute, sp.log: logarithm}


def substitute(expr: sp.Basic, values: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """`expr` with whole subexpressions replaced, all at once.

    >>> from credence.formulas.symbols import Z
    >>> substitute(sp.erfc(Z), {Z: -Z})
    erfc(-z)
    """
    done = dict(values)

    def visit(node: sp.Basic) -> sp.Basic:
        if node not in done:
            checkpoint()
            args = [visit(arg) for arg in node.args]
            unchanged = all(new is old for new, old in zip(args, node.args, strict=True))
            done[node] = node if unchanged else apply(node.func, *args)
        return done[node]

    return visit(expr)


def log_gamma(argument: sp.Expr) -> sp.Expr:
    """log Γ(argument)."""
    return apply(sp.loggamma, argument)


def log_beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """log B(a, b)."""
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)
