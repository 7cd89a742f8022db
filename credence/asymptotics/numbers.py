"""Signs of exact numbers: digits show that a number is not zero, and only algebra shows that it is."""

from functools import lru_cache

import sympy as sp
from mpmath.libmp import NoConvergence
from sympy.core.evalf import PrecisionExhausted

from credence.asymptotics.doubts import Unsettled
from credence.budget import guarded
from credence.formulas.enclosure import proved_sign

_QUICK_DIGITS = 100
_MOST_DIGITS = 5000


def evident_sign(expr: sp.Expr) -> int | None:
    """The sign when the shape of the expression shows it, without SymPy's slower deductions."""
    if expr.is_Rational:
        return int(expr.p > 0) - int(expr.p < 0)
    if expr.is_NumberSymbol:
        return 1
    if expr.is_Symbol:
        return 1 if expr.is_positive else None
    if expr.is_Mul or expr.is_Add:
        signs = [evident_sign(argument) for argument in expr.args]
        if None in signs or 0 in signs:
            return None
        if expr.is_Mul:
            return -1 if signs.count(-1) % 2 else 1
        return signs[0] if len(set(signs)) == 1 else None
    if expr.is_Pow or isinstance(expr, sp.exp):
        base, exponent = expr.as_base_exp()
        return 1 if evident_sign(base) == 1 and (exponent.is_Rational or exponent.is_real) else None
    if isinstance(expr, sp.log) and expr.args[0].is_Rational and expr.args[0].p > 0:
        return 1 if expr.args[0].p > expr.args[0].q else -1
    if isinstance(expr, sp.gamma):
        return 1 if evident_sign(expr.args[0]) == 1 else None
    return None


@lru_cache(maxsize=4096)
def nonzero_value(number: sp.Expr, most_digits: int = _QUICK_DIGITS) -> sp.Expr | None:
    """Some correct digits of the number, or None if they cannot be told from zero.

    `evalf` tracks errors through arithmetic but not through special functions, so two precisions must agree.
    """
    try:
        rough, fine = (
            guarded(number.evalf, digits, maxn=most_digits, strict=True) for digits in (15, most_digits // 2)
        )
    except (PrecisionExhausted, NoConvergence):
        return None
    if not all(part.is_Float or part is sp.S.Zero for part in (*rough.as_real_imag(), *fine.as_real_imag())):
        raise Unsettled(f"the constant {number} has no finite value")
    return fine if abs(rough - fine) < abs(fine) / 10**9 else None


def expands_to_zero(expr: sp.Expr) -> bool:
    """Whether the expression is 0 once its logarithms and roots are factored. False proves nothing."""
    return bool(guarded(lambda: sp.expand_mul(_opened(expr))) == 0)


@lru_cache(maxsize=1024)
def provably_zero(expr: sp.Expr) -> bool:
    """Whether any algebra that is worth trying reduces the expression to 0. False proves nothing."""
    return guarded(_reduces_to_zero, expr)


def _opened(expr: sp.Expr) -> sp.Expr:
    expr = expr.replace(sp.loggamma, lambda argument: sp.log(sp.gamma(argument)))
    expr = expr.replace(sp.erfc, lambda argument: 1 - sp.erf(argument))
    expr = expr.replace(_is_root, lambda root: sp.factor(root.base) ** root.exp)
    return sp.expand_log(expr.replace(sp.log, _log_of_factors), factor=True)


def _reduces_to_zero(expr: sp.Expr) -> bool:
    if sp.expand_mul(sp.expand_multinomial(sp.together(expr).as_numer_denom()[0])) == 0:
        return True
    opened = _opened(expr)
    if sp.expand(opened) == 0 or (opened.has(sp.sin, sp.cos) and sp.cancel(sp.expand(opened.rewrite(sp.exp))) == 0):
        return True
    if sp.cancel(sp.expand(sp.expand_func(opened))) == 0 or sp.simplify(opened) == 0:
        return True
    return bool(expr.is_number and expr.is_algebraic and sp.minimal_polynomial(expr).is_Symbol)


def _is_root(expr: sp.Basic) -> bool:
    return bool(expr.is_Pow and not expr.exp.is_Integer and expr.base.is_Add)


def _log_of_factors(argument: sp.Expr) -> sp.Expr:
    if argument.is_Rational and argument > 0:
        return sp.Add(*(count * sp.log(prime) for prime, count in sp.factorrat(argument, limit=10**4).items()))
    return sp.log(sp.factor(argument))


def quick_sign(expr: sp.Expr) -> int | None:
    """The sign, if it is not 0 and either its shape or, for a number, interval arithmetic in doubles shows it."""
    return evident_sign(expr) or (None if expr.free_symbols or expr.has(sp.I) else proved_sign(expr))


def value_or_zero(number: sp.Expr) -> sp.Expr:
    """Some correct digits of the number, or an exact 0."""
    if (value := nonzero_value(number)) is not None:
        return value
    if provably_zero(number):
        return sp.S.Zero
    if (value := nonzero_value(number, _MOST_DIGITS)) is not None:
        return value
    raise Unsettled(f"cannot tell whether the constant {number} is zero")


def number_sign(number: sp.Expr) -> int:
    """The sign of a real number."""
    if number.is_Rational:
        return int(number.p > 0) - int(number.p < 0)
    if sign := quick_sign(number):
        return sign
    value = value_or_zero(number)
    if number.has(sp.I) and value_or_zero(sp.im(number)) == 0:
        value = sp.re(value)
    if not value.is_Number:
        raise Unsettled(f"the constant {number} is not real")
    return int(sp.sign(value))
