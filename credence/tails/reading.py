"""Reading a credence off the terms of a log density.

log f = -δ·z^γ - α·log z - β·log log z + c + o(1) is Definition 4 of Desgagné (2005). With a bounded oscillation in
place of c it is Definition 1. Any other term that does not vanish rules both out, so the reading stops there.
"""

from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

import sympy as sp

from credence.asymptotics import elementary
from credence.asymptotics.constants import ONE, ZERO, as_sympy, require_nonzero, sign_of, varies
from credence.asymptotics.dominance import Lead, lead, terms
from credence.asymptotics.doubts import DependsOnParameters, Wavers
from credence.asymptotics.forms import Field, Form, compare
from credence.asymptotics.queries import infinite_side, is_unknown, oscillates, term_of
from credence.asymptotics.translate import Translator
from credence.asymptotics.waves import touches_zero

DISTANCE = sp.Symbol("z", positive=True)
"""How far out a tail is taken: z on the right and -z on the left. Unlike the variable of densities it is positive."""

_MOST_TERMS = 8


class Kind(Enum):
    REGULAR = auto()
    """Definition 4 holds."""
    ENDS = auto()
    GROWS = auto()
    LIGHTER = auto()
    """Than exp(-z^γ) for every γ."""
    BETWEEN = auto()
    """The first term of log f is no power of z, and exceeds log z."""
    SUBLEADING = auto()
    WOBBLES = auto()
    """Definition 1 holds and Definition 4 does not."""
    SWINGS = auto()
    """An unbounded term of log f oscillates."""
    DIPS = auto()
    """An oscillating factor comes back to zero."""
    MAY_DIP = auto()
    """An oscillating factor could neither be kept from zero nor shown to reach it."""


class Reading(NamedTuple):
    kind: Kind
    numbers: tuple[sp.Expr, ...] | None = None
    """(γ, δ, α, β) in the sense of Definition 1."""
    culprit: sp.Expr | None = None
    """The term of log f, or the factor of f, that rules Definition 4 out."""


def read(translate: Translator, kernel: sp.Expr) -> Reading:
    try:
        if side := infinite_side(translate, kernel):
            return Reading(Kind.ENDS if side < 0 else Kind.GROWS)
        return _read_terms(translate(kernel))
    except Wavers:
        wave = leading_wave(translate, kernel)
    kind = Kind.DIPS if touches_zero(wave.coefficient.expr) else Kind.MAY_DIP
    return Reading(kind, None, translate.field.coefficient(wave.coefficient))


def leading_wave(translate: Translator, kernel: sp.Expr) -> Lead:
    """The leading term of a density whose logarithm has no expansion, because a factor oscillates down to zero."""
    found = lead(translate.exp(kernel))
    if found is None or not oscillates(found.coefficient):
        raise Wavers("the logarithm of the density has oscillating poles that cancel; simplify the formula")
    return found


def _read_terms(form: Form) -> Reading:
    field = form.field
    x, logarithm, log_log = (field.iterated_log(depth) for depth in range(3))
    gamma = delta = alpha = beta = sp.S.Zero
    for position, found in enumerate(terms(form, visible=True)):
        if oscillates(found.coefficient):
            if compare(found.monomial) > 0:
                return Reading(Kind.SWINGS, None, _expression(field, found))
            return Reading(Kind.WOBBLES, (gamma, delta, alpha, beta), _expression(field, found))
        if compare(found.monomial) == 0:
            break
        if compare(found.monomial, logarithm) == 0:
            alpha = -term_of(field, found).coefficient
        elif compare(found.monomial, log_log) == 0:
            beta = -term_of(field, found).coefficient
        else:
            require_nonzero(found.coefficient)
            if position > 0 or compare(found.monomial, logarithm) < 0:
                return Reading(Kind.SUBLEADING, None, _expression(field, found))
            exponent = dict(found.monomial).get(x[0][0], ZERO)
            if sign_of(found.coefficient) > 0:
                return Reading(Kind.GROWS, None, _expression(field, found))
            if compare(found.monomial, ((x[0][0], exponent),)) != 0:
                lighter = compare(found.monomial, ((x[0][0], exponent + ONE),)) > 0
                return Reading(Kind.LIGHTER if lighter else Kind.BETWEEN, None, _expression(field, found))
            gamma, delta = as_sympy(exponent), -term_of(field, found).coefficient
    return Reading(Kind.REGULAR, (gamma, delta, alpha, beta))


def _expression(field: Field, found: Lead) -> sp.Expr:
    return sp.Mul(*term_of(field, found))


def asymptote(translate: Translator, kernel: sp.Expr, bounded: bool = True) -> sp.Expr | None:
    """The terms of the kernel that do not tend to a constant, or None if there are too many to write out.

    Without `bounded`, a bounded oscillation is left out too.
    """
    try:
        form, factor = translate(kernel), sp.S.Zero
    except Wavers:
        wave = leading_wave(translate, kernel)
        form = elementary.log(translate.field.term(ONE, wave.monomial))
        factor = sp.log(translate.field.coefficient(wave.coefficient).as_independent(DISTANCE, as_Add=False)[1])
    try:
        found = list(islice(terms(form, visible=True), _MOST_TERMS))
    except DependsOnParameters:
        return None
    if len(found) == _MOST_TERMS or any(is_unknown(each.coefficient) and compare(each.monomial) for each in found):
        return None
    shown = [each for each in found if compare(each.monomial) or (bounded and varies(each.coefficient))]
    total = sp.Add(*(_expression(translate.field, each) for each in shown if not is_unknown(each.coefficient)))
    return total.as_independent(DISTANCE, as_Add=True)[1] + factor


def centring_shift(translate: Translator, kernel: sp.Expr) -> sp.Expr | None:
    """The s for which the first two terms are those of -δ·(z - s)^γ, if there is one."""
    field = translate.field
    found = list(islice(terms(translate(kernel), visible=True), 2))
    ((x, _),) = field.iterated_log(0)
    gamma = dict(found[0].monomial).get(x, ZERO)
    if len(found) < 2 or any(compare(each.monomial, ((x, gamma - k),)) for k, each in enumerate(found)):
        return None
    return as_sympy(-found[1].coefficient / (gamma * found[0].coefficient))
