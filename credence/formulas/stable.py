"""Rewrite an expression so that its logarithms neither overflow, underflow nor cancel in the tails.

A logarithm is pushed through products and powers until it meets something with a logarithm of its own: a sum becomes
log1p or log-sum-exp, and a special function its scaled form. So log(exp(z²/2)·E₁(z²/2)) loses both its z²/2 here,
symbolically. Every logarithm is read as log|·|. Cancellation that no rule removes is caught when the expression runs.

>>> from credence.formulas.symbols import Z
>>> stable(sp.log((1 - sp.exp(-Z**2)) / Z**2))
-2*logabs(z) + logabs(expm1(-z**2))
"""

from functools import lru_cache, reduce

import sympy as sp


def _primitive(name: str, **assumptions: bool) -> sp.FunctionClass:
    """An inert function that the arithmetics implement under the same name."""
    return sp.Function(name, extended_real=True, **assumptions)


logabs, log1p, expm1 = _primitive("logabs"), _primitive("log1p"), _primitive("expm1")
logaddexp, larger, log_erfc = _primitive("logaddexp"), _primitive("larger"), _primitive("log_erfc")
complement = _primitive("erfc", nonnegative=True)
log_scaled_besselk, log_scaled_besseli = _primitive("log_scaled_besselk"), _primitive("log_scaled_besseli")
log_scaled_expint = _primitive("log_scaled_expint")
as_is = _primitive("as_is")
"""The identity. It keeps a symbol from being read as a difference from a root."""

_FAST = (sp.exp, sp.cosh, sp.sinh, sp.sech, sp.erfc, sp.gamma, sp.besselk, sp.besseli, sp.expint, sp.uppergamma)


@lru_cache(maxsize=4096)
def stable(expr: sp.Expr, wide: bool = False) -> sp.Expr:
    """`expr` in a stable form. `wide` takes sums of powers to the log scale too, for when z² itself overflows."""
    if not expr.free_symbols or expr.is_Symbol:
        return expr
    if isinstance(expr, sp.log | sp.Abs | sp.re | sp.im) and expr.has(sp.I):
        return expr
    if isinstance(expr, sp.log):
        return _log(expr.args[0], wide)
    if isinstance(expr, sp.Piecewise):
        return _branches(expr, [stable(value, wide) for value, _ in expr.args])
    if expr.is_Add and (pair := _without_cancellation(expr)) is not None:
        coefficient, function, argument = pair
        return coefficient * function(stable(argument, wide))
    arguments = tuple(stable(argument, wide) for argument in expr.args)
    return expr if arguments == expr.args else expr.func(*arguments)


def _branches(piecewise: sp.Piecewise, values: list[sp.Expr]) -> sp.Expr:
    conditions = [condition for _, condition in piecewise.args]
    return sp.Piecewise(*zip(values, conditions, strict=True), evaluate=False)


def _without_cancellation(total: sp.Add) -> tuple[sp.Expr, sp.FunctionClass, sp.Expr] | None:
    """(c, f, a) with total = c·f(a), if it is a multiple of exp(a) − 1, 1 ± erf(a), 1 ± tanh(a) or 2 − erfc(a)."""
    constant, varying = total.as_independent(*total.free_symbols, as_Add=True)
    coefficient, call = varying.as_independent(*total.free_symbols, as_Add=False)
    if isinstance(call, sp.exp) and constant == -coefficient:
        return coefficient, expm1, call.args[0]
    if isinstance(call, sp.erf) and constant in (coefficient, -coefficient):
        return constant, complement, -call.args[0] * coefficient / constant
    if isinstance(call, sp.erfc) and constant == -2 * coefficient:
        return -coefficient, complement, -call.args[0]
    if isinstance(call, sp.tanh) and constant in (coefficient, -coefficient):
        return 2 * constant, _logistic, 2 * call.args[0] * coefficient / constant
    return None


def _log(expr: sp.Expr, wide: bool) -> sp.Expr:
    """log|expr|."""
    if not expr.free_symbols:
        return -sp.oo if expr is sp.S.Zero else sp.log(abs(expr), evaluate=abs(expr) == 1)
    if expr.is_Mul:
        return sp.Add(*(_log(factor, wide) for factor in expr.args))
    if expr.is_Pow:
        return stable(expr.exp, wide) * _log(expr.base, wide)
    if expr.is_Add:
        return _log_of_sum(expr, wide)
    if isinstance(expr, sp.Abs):
        return _log(expr.args[0], wide)
    if isinstance(expr, sp.Piecewise):
        return _branches(expr, [_log(value, wide) for value, _ in expr.args])
    if isinstance(expr, _FAST):
        return _log_of_call(expr, wide)
    return logabs(stable(expr, wide))


def _log_of_call(call: sp.Function, wide: bool) -> sp.Expr:
    """The logarithm of a function that grows or decays exponentially."""
    order, x = call.args[0], stable(call.args[-1], wide)
    if isinstance(call, sp.exp):
        return x
    if isinstance(call, sp.cosh | sp.sech):
        return (logaddexp(x, -x) - sp.log(2)) * (1 if isinstance(call, sp.cosh) else -1)
    if isinstance(call, sp.sinh):
        return abs(x) + logabs(expm1(-2 * abs(x))) - sp.log(2)
    if isinstance(call, sp.erfc):
        return log_erfc(x)
    if isinstance(call, sp.gamma):
        return sp.loggamma(x, evaluate=False)
    if isinstance(call, sp.besselk):
        return log_scaled_besselk(order, x) - x
    if isinstance(call, sp.besseli):
        return log_scaled_besseli(order, abs(x)) + abs(x)
    if isinstance(call, sp.expint):
        return log_scaled_expint(order, x) - x
    return order * _log(call.args[1], wide) + log_scaled_expint(1 - order, x) - x  # Γ(a, x) = xᵃ·E₁₋ₐ(x)


def _log_of_sum(total: sp.Add, wide: bool) -> sp.Expr:
    if (pair := _without_cancellation(total)) is not None:
        coefficient, function, argument = pair
        x = stable(argument, wide)
        logarithms = {complement: log_erfc, expm1: _log_of_expm1, _logistic: lambda x: -logaddexp(0, -x)}
        return _log(coefficient, wide) + logarithms[function](x)
    signs = [_sign(term) for term in total.args]
    alike = signs[0].is_number and len(set(signs)) == 1
    if _grows_fast(total) or (wide and any(term.has(sp.Pow) for term in total.args)):
        logs = [_log(term, wide) for term in total.args]
        if alike:
            return reduce(logaddexp, logs)
        top = reduce(larger, logs)
        return top + logabs(sp.Add(*(sign * sp.exp(log - top) for sign, log in zip(signs, logs, strict=True))))
    constant, varying = total.as_independent(*total.free_symbols, as_Add=True)
    if alike and constant != 0:
        return _log(constant, wide) + log1p(stable(varying / constant, wide))
    return logabs(stable(total, wide))


def _logistic(x: sp.Expr) -> sp.Expr:
    return 1 / (1 + sp.exp(-x))


def _log_of_expm1(x: sp.Expr) -> sp.Expr:
    return logabs(expm1(x)) if x.is_nonpositive else larger(x, 0) + logabs(expm1(-abs(x)))


def _grows_fast(expr: sp.Expr) -> bool:
    return any(call.free_symbols for call in expr.atoms(*_FAST)) or any(p.exp.free_symbols for p in expr.atoms(sp.Pow))


def _sign(term: sp.Expr) -> sp.Expr:
    """The sign of a term, taken factor by factor so that one which underflows does not make it 0."""
    if term.is_Mul:
        return sp.Mul(*map(_sign, term.args))
    if term.is_Pow:
        return _sign(term.base) if term.exp.is_odd else sp.S.One
    if isinstance(term, sp.exp | sp.cosh | sp.erfc | sp.besselk | sp.expint | sp.uppergamma) or term.is_nonnegative:
        return sp.S.One
    if isinstance(term, sp.Piecewise):
        signs = [_sign(value) for value, _ in term.args]
        return signs[0] if len(set(signs)) == 1 else _branches(term, signs)
    return sp.S.NegativeOne if term.is_nonpositive else sp.sign(stable(term), evaluate=False)
