"""Sum a log kernel over many sources with few transcendental functions, which cost the most at high precision.

One power of a product replaces a logarithm for each source. And exp(rate·z) is an input of its own, since it factors
into a part for the source and a part for the point.
"""

import operator
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp

from credence.formulas.arithmetic import Array, Mpfr
from credence.formulas.program import Program, program_of
from credence.formulas.stable import as_is, log1p, logabs, logaddexp, stable
from credence.formulas.symbols import Z
from credence.quadrature.product import COVARIATE

Powers = list[tuple[sp.Expr, Array]]
"""Exponents and their bases."""


class ProductForm(NamedTuple):
    """constant + rest + Σ powerⱼ · log baseⱼ."""

    program: Program
    """From Z, COVARIATE and each exp(rate·Z): the rest, then the bases."""
    rates: list[sp.Expr]
    constant: sp.Expr
    powers: list[sp.Expr]


@lru_cache(maxsize=256)
def product_form(log_kernel: sp.Expr) -> ProductForm:
    constant, varying = stable(log_kernel).as_independent(Z, COVARIATE, as_Add=True)
    rest, bases, powers = [], [], []
    for term in sp.Add.make_args(varying):
        power, call = term.as_independent(Z, COVARIATE, as_Add=False)
        if (base := _exponential_of(call, power)) is None:
            rest.append(term)
        else:
            bases.append(base)
            powers.append(power)
    outputs = sp.Tuple(sp.Add(*rest), *bases)
    inputs: dict[sp.Expr, sp.Symbol] = {}
    factored = {}
    for call in sorted(outputs.atoms(sp.exp), key=sp.default_sort_key):
        shift, linear = call.args[0].as_independent(Z, COVARIATE, as_Add=True)
        rate, variable = linear.as_independent(Z, COVARIATE, as_Add=False)
        if variable == Z and rate.is_real and abs(float(shift)) < 1000:
            factored[call] = sp.exp(shift) * as_is(inputs.setdefault(rate, sp.Dummy(positive=True)))
    program = program_of(tuple(outputs.xreplace(factored)), (Z, COVARIATE, *inputs.values()))
    return ProductForm(program, list(inputs), constant, powers)


def _exponential_of(call: sp.Expr, power: sp.Expr) -> sp.Expr | None:
    if call.func == log1p:
        return 1 + call.args[0]
    if call.func == logabs:
        return sp.Abs(call.args[0], evaluate=False)
    if call.func == logaddexp and power.is_Rational and abs(power) >= 0.5:  # a small power would let the base overflow
        return sp.Add(*(_exponential_of(term, power) or sp.exp(term) for term in call.args))
    return None


def raised(powers: Powers, arithmetic: Mpfr) -> tuple[Any, Any]:
    """(s, p) with s + log p = Σ power · log base. Whole and half powers need no logarithm."""
    bases: dict[sp.Expr, Array] = {}
    for power, base in powers:
        bases[power] = bases[power] * base if power in bases else base
    logs, factors = [], []
    for power, base in bases.items():
        if power.is_Rational and power.q <= 2:
            factors.append((arithmetic.function("sqrt")(base) if power.q == 2 else base) ** int(power.p))
        else:
            logs.append(arithmetic.number(power) * arithmetic.function("log")(base))
    return sum(logs), reduce(operator.mul, factors) if factors else 1
