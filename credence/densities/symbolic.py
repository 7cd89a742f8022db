"""Reads SymPy expressions and `sympy.stats` variables."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy as sp

from credence.budget import guarded
from credence.densities.base import Density
from credence.densities.constants import POSITIVE, Support, compare
from credence.densities.text import choose_variable, require_parameter_name, short
from credence.densities.transforms import folded, raised
from credence.densities.validation import from_formula
from credence.errors import DensityError
from credence.formulas import build
from credence.formulas.parse import FUNCTIONS, exact
from credence.formulas.symbols import Z

_ALSO_KNOWN = {"conjugate", "frac"}
# SymPy gives these two the support (0, oo), on which their formulas are not densities.
_TRUE_SUPPORTS: dict[str, Callable[..., Any]] = {
    "KumaraswamyDistribution": lambda a, b: (0, 1),
    "DavisDistribution": lambda b, n, mu: (mu, sp.oo),
}


def is_random(spec: sp.Basic) -> bool:
    """Whether it is, or holds, something from `sympy.stats`."""
    return any(str(type(node).__module__).startswith("sympy.stats") for node in sp.preorder_traversal(spec))


def read_expression(spec: sp.Basic) -> tuple[str, sp.Expr, str, Support | None]:
    """The name, the formula in Z, what the user calls the variable, and the support if the variable has a sign."""
    if isinstance(spec, sp.Lambda) and len(spec.variables) == 1:
        spec, variable = spec.expr, spec.variables[0]
    else:
        symbols = {str(symbol): symbol for symbol in spec.free_symbols}
        if len(symbols) < len(spec.free_symbols):
            raise DensityError("the expression has two different symbols with the same name; use one of them")
        variable = symbols.get(choose_variable(symbols) or "", Z)
    if not isinstance(spec, sp.Expr) or spec.is_Matrix:
        raise DensityError(f"SymPy's {type(spec).__name__} is not a formula; give an expression in one variable")
    # SymPy has already simplified the expression on the strength of its variable's sign.
    own = POSITIVE if variable.is_nonnegative else (-sp.oo, sp.S.Zero) if variable.is_nonpositive else None
    return short(str(spec)), _normalised(spec, variable), str(variable), own


def _normalised(formula: sp.Expr, variable: sp.Symbol = Z) -> sp.Expr:
    """The formula in Z and exact numbers. A parameter is positive unless it is declared to be any real number."""
    if unknown := [n for n in sp.preorder_traversal(formula) if n.args and n.has(variable) and not _is_known(n)]:
        raise DensityError(f"SymPy's {type(unknown[0]).__name__} is not supported in a density; give a closed form")
    symbols = {variable: Z}
    for symbol in formula.free_symbols - {variable}:
        require_parameter_name(symbol.name)
        is_signed = symbol.is_real and not symbol.is_nonnegative
        symbols[symbol] = sp.Symbol(symbol.name, real=True) if is_signed else sp.Symbol(symbol.name, positive=True)
    return build.substitute(exact(formula), symbols)


def _is_known(node: sp.Basic) -> bool:
    if isinstance(node, sp.Function):
        return type(node).__name__ in FUNCTIONS | _ALSO_KNOWN
    return isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Max | sp.Min) or not isinstance(node, sp.Expr)


def from_random(spec: sp.Basic) -> Density:
    """The law of a continuous variable, or of a shift, multiple, power, exp, log or absolute value of one."""
    from sympy.stats.crv import SingleContinuousDistribution
    from sympy.stats.rv import RandomSymbol

    distribution = getattr(spec.pspace, "distribution", None) if isinstance(spec, RandomSymbol) else spec
    if isinstance(distribution, SingleContinuousDistribution):
        return _of_distribution(distribution)
    random = [arg for arg in spec.args if is_random(arg)]
    if isinstance(spec, sp.Expr) and not isinstance(spec, RandomSymbol) and len(random) == 1:
        constants = [_normalised(arg) for arg in spec.args if arg is not random[0]]
        if law := _transformed(spec, from_random(random[0]), constants):
            return replace(law, name=short(str(spec)))
    raise DensityError(f"{short(str(spec))} is not a simple function of one continuous variable; give its formula")


def _transformed(spec: sp.Expr, law: Density, constants: list[sp.Expr]) -> Density | None:
    if spec.is_Add or spec.is_Mul:
        return law.affine(sp.Add(*constants)) if spec.is_Add else law.affine(0, sp.Mul(*constants))
    if isinstance(spec, sp.exp | sp.Abs):
        return law.exponentiated() if isinstance(spec, sp.exp) else folded(law)
    is_positive = compare(law.support[0], sp.S.Zero) >= 0
    if isinstance(spec, sp.log) and is_positive:
        return law.on_log_scale()
    if spec.is_Pow and spec.exp.is_Number:
        exponent = constants[0]
        if exponent.is_even or is_positive or (exponent.is_odd and exponent > 0):
            return raised(folded(law) if exponent.is_even else law, exponent)
    return None


def _of_distribution(law: sp.Basic) -> Density:
    # Floats become exact first, or SymPy would round what it computes from them.
    law = law.xreplace({number: exact(number) for number in law.atoms(sp.Float)})
    kind = type(law).__name__
    name = short(str(law).replace("Distribution", ""))
    if not isinstance(law.set, sp.Interval):
        raise DensityError(f"{name} does not live on one interval; give its formula with Piecewise")
    ends = _TRUE_SUPPORTS[kind](*law.args) if kind in _TRUE_SUPPORTS else (law.set.start, law.set.end)
    low, high = (_normalised(exact(end)) for end in ends)
    formula = _SUMMED[kind](*law.args) if kind in _SUMMED else guarded(law.pdf, Z)
    return from_formula(name, _normalised(formula), "z", (low, high), (), improper=False)


def _noncentral_beta(a: sp.Expr, b: sp.Expr, shift: sp.Expr) -> sp.Expr:
    return Z ** (a - 1) * (1 - Z) ** (b - 1) * sp.hyper([a + b], [a], shift * Z / 2)


def _uniform_sum(n: sp.Expr) -> sp.Expr:
    if not n.is_Integer:
        raise DensityError("UniformSum needs a whole number of terms; give one")
    terms = [(-1) ** k * sp.binomial(n, k) * (Z - k) ** (n - 1) for k in range(n)]
    return build.piecewise((sp.Add(*terms[: k + 1]), k + 1 > Z if k < n - 1 else sp.true) for k in range(n))


# SymPy writes these densities with an unevaluated Sum.
_SUMMED: dict[str, Callable[..., Any]] = {
    "BetaNoncentralDistribution": _noncentral_beta,
    "UniformSumDistribution": _uniform_sum,
}
