"""The logarithm of a formula, opened up so that neither asymptotics nor numerics meets exp(-z²) itself."""

import sympy as sp

from credence.formulas import build
from credence.formulas.enclosure import EVERYTHING, Bounds, enclose, never_negative


def log_of(expr: sp.Expr, domain: Bounds = EVERYTHING) -> sp.Expr:
    """log(expr) for an `expr` that is at least 0 while Z is in `domain`. Where it is 0 the result is -oo.

    Factors of unknown sign get an absolute value, since only their product is known to be positive.

    >>> from credence.formulas.symbols import Z
    >>> log_of(sp.exp(-Z) * sp.sin(Z) ** 2)
    -z + 2*log(Abs(sin(z)))
    """
    return _log_of_size(expr, domain, positive=True)


def _log_of_size(expr: sp.Expr, domain: Bounds, positive: bool) -> sp.Expr:
    """log|expr|; `positive` says that the absolute value is not needed."""
    if expr is sp.S.Zero:
        return -sp.oo
    if isinstance(expr, sp.Piecewise):
        return build.piecewise((_log_of_size(value, domain, positive), condition) for value, condition in expr.args)
    if isinstance(expr, sp.Abs) and not expr.has(sp.I):
        return _log_of_size(expr.args[0], domain, positive=False) if enclose(expr, domain) else build.logarithm(expr)
    if expr.is_Mul:
        return _log_of_product(expr, domain, positive)
    if isinstance(expr, sp.exp) and not expr.has(sp.I):
        return expr.args[0]
    if expr.is_Pow and not expr.exp.has(sp.I) and (expr.exp.is_Integer or not expr.base.has(sp.I)):
        # A fractional power is real only where its base is positive.
        base_positive = not expr.exp.is_Integer or (positive and expr.exp.is_odd)
        return expr.exp * _log_of_size(expr.base, domain, base_positive)
    if _is_extremum_of_exponential(expr) and all(never_negative(arg, domain) for arg in expr.args):
        return build.apply(expr.func, *(_log_of_size(arg, domain, True) for arg in expr.args))
    if positive or never_negative(expr, domain):
        return build.logarithm(expr)
    return build.logarithm(-expr if never_negative(-expr, domain) else build.absolute(expr))


def _is_extremum_of_exponential(expr: sp.Expr) -> bool:
    return isinstance(expr, sp.Max | sp.Min) and all(arg != 0 for arg in expr.args) and expr.has(sp.exp)


def _log_of_product(product: sp.Expr, domain: Bounds, positive: bool) -> sp.Expr:
    doubtful = [factor for factor in product.args if not never_negative(factor, domain)]
    certain = [_log_of_size(factor, domain, True) for factor in product.args if factor not in doubtful]
    if len(doubtful) > 1 and product.has(sp.I):
        together = sp.Mul(*doubtful)
        return sp.Add(*certain, build.logarithm(together if positive else build.absolute(together)))
    return sp.Add(*certain, *(_log_of_size(factor, domain, positive and len(doubtful) == 1) for factor in doubtful))


def open_logarithms(expr: sp.Expr, domain: Bounds = EVERYTHING) -> sp.Expr:
    """`expr` with the logarithms of products and powers in it opened, as log(exp(z)/2) is z - log(2)."""
    arguments = {node: node.args[0] for node in expr.atoms(sp.log) if node.free_symbols}
    closed = {
        n: a for n, a in arguments.items() if isinstance(a, sp.Mul | sp.Pow | sp.exp) or _is_extremum_of_exponential(a)
    }
    opened = {node: log_of(open_logarithms(argument, domain), domain) for node, argument in closed.items()}
    return build.substitute(expr, opened) if opened else expr
