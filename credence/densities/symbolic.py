"""Reads SymPy expressions and `sympy.stats` variables."""

import sympy as sp

from credence.budget import guarded
from credence.densities.constants import POSITIVE, Support
from credence.densities.text import choose_variable, require_parameter_name, short
from credence.errors import DensityError
from credence.formulas import build
from credence.formulas.parse import FUNCTIONS, exact
from credence.formulas.symbols import Z

_ALSO_KNOWN = {"Piecewise", "conjugate", "frac"}


def read_sympy(spec: sp.Basic) -> tuple[str, sp.Expr, str, Support | None]:
    """The name, the formula in Z, what the user calls the variable, and the support if the object has its own."""
    if any(type(node).__module__.startswith("sympy.stats") for node in sp.preorder_traversal(spec)):
        formula, support = guarded(_of_random_variable, spec)
        return short(_name_of_random(spec)), _normalised(formula, Z), "z", support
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


def _normalised(formula: sp.Expr, variable: sp.Symbol) -> sp.Expr:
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
    return bool(
        node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, sp.Max | sp.Min) or not isinstance(node, sp.Expr)
    )


def _name_of_random(spec: sp.Basic) -> str:
    law = getattr(getattr(spec, "pspace", None), "distribution", None)
    return str(spec) if law is None else str(law).replace("Distribution", "")


def _of_random_variable(spec: sp.Basic) -> tuple[sp.Expr, Support]:
    from sympy.stats import density
    from sympy.stats.crv import SingleContinuousDistribution
    from sympy.stats.rv import random_symbols

    if isinstance(spec, SingleContinuousDistribution):
        return _of_distribution(spec)
    variables = set(random_symbols(spec))
    if not variables or not all(variable.pspace.is_Continuous for variable in variables):
        raise DensityError(f"{short(str(spec))} is not a continuous random variable; give one that has a density")
    if len(variables) == 1 and (slope := spec.diff(*variables)).is_number and slope.is_nonzero:
        (variable,) = variables
        formula, ends = _of_distribution(variable.pspace.distribution)
        shift = exact(spec.subs(variable, 0))
        low, high = (shift + exact(slope) * end for end in ends[:: sp.sign(slope)])
        return build.substitute(formula, {Z: (Z - shift) / exact(slope)}), (low, high)
    try:
        return density(spec)(Z).doit(), (-sp.oo, sp.oo)
    except (NotImplementedError, ValueError, TypeError) as failure:
        raise DensityError(f"SymPy finds no density for {short(str(spec))}; give its formula") from failure


def _of_distribution(law: sp.Basic) -> tuple[sp.Expr, Support]:
    # Floats become exact first, or SymPy would round what it computes from them.
    law = law.xreplace({number: exact(number) for number in law.atoms(sp.Float)})
    if not isinstance(law.set, sp.Interval):
        raise DensityError(f"{short(str(law))} does not live on one interval; give its formula with Piecewise")
    formula = law.pdf(Z)
    ends = (_normalised(end, Z) for end in (law.set.start, law.set.end))
    return formula.doit() if formula.has(sp.Sum, sp.Integral) else formula, (next(ends), next(ends))
