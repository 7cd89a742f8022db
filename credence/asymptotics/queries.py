"""Questions about an expression as a positive symbol tends to infinity. Each is answered or raises `Undecided`.

Every question takes `where`, which ties other symbols to that one: `limit(f, x, where={z: 1 + 1/x})` is the limit of
f as z falls to 1, without the cost of SymPy's substitution.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, TypeVar

import sympy as sp

from credence.asymptotics import elementary
from credence.asymptotics.constants import (
    ONE,
    Constant,
    is_complex,
    real_and_imaginary,
    require_nonzero,
    sign_of,
    varies,
)
from credence.asymptotics.dominance import Lead, lead, terms, visible_lead
from credence.asymptotics.doubts import NotFinite, Oscillates, Unsettled, Wavers
from credence.asymptotics.forms import Field, Form, compare
from credence.asymptotics.parameters import current_facts, parameter_sign, specialised, uniformly
from credence.asymptotics.translate import Translator
from credence.asymptotics.waves import Unknown, depends_on, phases_of
from credence.budget import time_budget

_Answer = TypeVar("_Answer")
Where = Mapping[sp.Symbol, sp.Expr] | None


class Term(NamedTuple):
    """coefficient·monomial. The monomial is positive; the coefficient is a constant, or bounded and oscillating."""

    coefficient: sp.Expr
    monomial: sp.Expr


@dataclass(frozen=True)
class Expansion:
    """The sum of the terms, plus a remainder that is at most a constant times `rest`."""

    terms: tuple[Term, ...]
    rest: sp.Expr

    def as_expr(self) -> sp.Expr:
        """The sum of the terms."""
        return sp.Add(*(term.coefficient * term.monomial for term in self.terms))


def ask(question: Callable[..., _Answer], expr: sp.Expr, x: sp.Symbol, where: Where, *more: Any) -> _Answer:
    """The cached answer of `question(translator, expr, *more)`, which must be the same for all parameters."""
    with time_budget():
        ties = tuple((symbol, sp.sympify(value, strict=True)) for symbol, value in (where or {}).items())
        answer: _Answer = _ask(question, sp.sympify(expr, strict=True), x, ties, more, current_facts())
        return answer


@lru_cache(maxsize=4096)
def _ask(question: Any, expr: sp.Expr, x: sp.Symbol, ties: Any, more: tuple[Any, ...], facts: object) -> Any:
    try:
        return uniformly(lambda: question(Translator(x, dict(ties)), expr, *more))
    except RecursionError:
        raise Unsettled("the formula is nested too deeply to expand; simplify it") from None


def is_unknown(c: Constant) -> bool:
    """Whether the coefficient stands for a remainder of which only the order is known."""
    return varies(c) and bool(c.expr.has(Unknown))


def oscillates(c: Constant) -> bool:
    """Whether the coefficient has no limit; False means that it is constant."""
    if not varies(c):
        return False
    if is_unknown(c):
        raise Unsettled("the answer lies in a remainder of which only the order is known")
    if not any(depends_on(c.expr, phase) for phase in phases_of(c.expr)):
        raise Unsettled("cannot tell whether an oscillating factor is constant")
    return True


def require_significant(found: Lead) -> None:
    """Make sure that the coefficient is not zero for good, whatever the parameters."""
    if not oscillates(found.coefficient):
        require_nonzero(found.coefficient)


def term_of(field: Field, found: Lead) -> Term:
    real, imaginary = (found.coefficient, 0) if varies(found.coefficient) else real_and_imaginary(found.coefficient)
    return Term(field.coefficient(real if imaginary == 0 else found.coefficient), field.monomial(found.monomial))


def expand(expr: sp.Expr, x: sp.Symbol, order: int = 3, *, where: Where = None) -> Expansion:
    """The first `order` terms; fewer if there are no more, or if no more are known.

    A coefficient that holds parameters may vanish for some of their values.

    >>> x = sp.Symbol("x", positive=True)
    >>> expand(sp.log(sp.erfc(x)), x, 3)
    Expansion(terms=(Term(coefficient=-1, monomial=x**2), Term(coefficient=-1, monomial=log(x)),
                     Term(coefficient=-log(pi)/2, monomial=1)), rest=x**(-2))
    """
    return Expansion(*ask(_expand, expr, x, where, order))


def _expand(translate: Translator, expr: sp.Expr, order: int) -> tuple[tuple[Term, ...], sp.Expr]:
    known: list[Term] = []
    form = translate(expr)
    try:
        for found in terms(form):
            if len(known) >= order or is_unknown(found.coefficient):
                return tuple(known), translate.field.monomial(found.monomial)
            known.append(term_of(translate.field, found))
    except Unsettled:
        if not known:
            raise
        return tuple(known), known[-1].monomial
    return tuple(known), sp.S.Zero


def leading(expr: sp.Expr, x: sp.Symbol, *, where: Where = None) -> Term | None:
    """The largest term, or None if the expression is zero far out."""
    return ask(_leading, expr, x, where)


def _leading(translate: Translator, expr: sp.Expr) -> Term | None:
    if (found := lead(translate(expr))) is None:
        return None
    require_significant(found)
    return term_of(translate.field, found)


def infinite_side(translate: Translator, expr: sp.Expr) -> int:
    """The sign of an expression that is infinite far out, as a log density is beyond its support; else 0."""
    try:
        translate(expr)
    except NotFinite:
        resolved = translate.resolved(expr)
        infinite = {term for term in sp.Add.make_args(resolved) if term.has(sp.oo, -sp.oo, sp.zoo, sp.nan)}
        if infinite not in ({sp.oo}, {-sp.oo}):
            raise
        return 1 if sp.oo in infinite else -1
    return 0


def sign(expr: sp.Expr, x: sp.Symbol, *, where: Where = None) -> int:
    """The sign that the expression keeps far out. Raises `Oscillates` if it provably takes both for ever."""
    return ask(_sign, expr, x, where)


def _sign(translate: Translator, expr: sp.Expr) -> int:
    return infinite_side(translate, expr) or _form_sign(translate(expr))


def _form_sign(form: Form) -> int:
    try:
        return elementary.sign(form)
    except Wavers as doubt:
        if doubt.crosses:
            raise Oscillates("the expression keeps changing sign") from None
        raise


def limit(expr: sp.Expr, x: sp.Symbol, *, where: Where = None) -> sp.Expr:
    """The limit, finite or not. Raises `Oscillates` if there provably is none.

    >>> x = sp.Symbol("x", positive=True)
    >>> limit(sp.log(x / (sp.exp(x) - 1)) + x, x)
    oo
    """
    return ask(_limit, expr, x, where)


def _limit(translate: Translator, expr: sp.Expr) -> sp.Expr:
    if side := infinite_side(translate, expr):
        return side * sp.oo
    if (found := visible_lead(translate(expr))) is None:
        return sp.S.Zero
    if compare(found.monomial) > 0:
        return _form_sign(translate(expr)) * sp.oo
    if oscillates(found.coefficient):
        raise Oscillates("the expression oscillates and has no limit")
    return term_of(translate.field, found).coefficient


def bounded(expr: sp.Expr, x: sp.Symbol, *, where: Where = None) -> bool:
    """Whether the absolute value stays bounded."""
    return ask(_bounded, expr, x, where)


def _bounded(translate: Translator, expr: sp.Expr) -> bool:
    if infinite_side(translate, expr):
        return False
    found = visible_lead(translate(expr))
    if found is None or compare(found.monomial) == 0:
        return True
    require_significant(found)
    return False


def integrable(log_integrand: sp.Expr, x: sp.Symbol, *, where: Where = None) -> bool:
    """Whether exp(`log_integrand`) has a finite integral out to infinity."""
    return ask(_integrable, log_integrand, x, where)


def _integrable(translate: Translator, expr: sp.Expr) -> bool:
    try:
        side = infinite_side(translate, expr)
        return side < 0 if side else _has_integrable_exp(translate(expr))
    except Wavers:
        # With zeros there is no logarithm, but a wave that is not zero for good has a positive mean.
        found = lead(translate.exp(expr))
    if found is None or _has_integrable_exp(elementary.log(translate.field.term(ONE, found.monomial))):
        return True
    require_significant(found)
    return False


def _has_integrable_exp(form: Form) -> bool:
    """Bertrand's test: ∫ exp(h) dx is ∫ exp(h + log x) d log x, so compare with each iterated logarithm in turn."""
    for depth in count(1):
        logarithm = form.field.iterated_log(depth)
        form += form.field.term(ONE, logarithm)
        found = visible_lead(form)
        if found and compare(found.monomial, logarithm) >= 0:
            if is_complex(found.coefficient) and not varies(found.coefficient):
                found = Lead(real_and_imaginary(found.coefficient)[0], found.monomial)
            require_nonzero(found.coefficient)
            return sign_of(found.coefficient) < 0
        if found is None or compare(found.monomial) == 0:
            break
    return False


def eventually(expr: sp.Expr, x: sp.Symbol, *, where: Where = None) -> sp.Expr:
    """The expression far out, with Abs, Max, Min, Piecewise and sign resolved unless they keep changing.

    The symbols in `where` stay in the result.
    """
    return ask(Translator.resolved, expr, x, where)


def sign_of_constant(c: sp.Expr) -> int:
    """The sign of a real constant, which may hold parameters."""
    with time_budget():
        return parameter_sign(specialised(sp.sympify(c, strict=True)))
