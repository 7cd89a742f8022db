"""Condition C1 of Desgagné (2005): f(z + θ)/f(z) → 1, uniformly for bounded θ.

That is log f(z + θ) - log f(z) → 0, which the terms c·m of log f that do not vanish decide. It needs m = o(z) of each.
If c oscillates with a phase φ, it also needs m·φ' → 0 and no jumps in c. Testing the terms, and not one shift θ, sees
through a period that equals θ.
"""

from itertools import islice

import sympy as sp

from credence.asymptotics import elementary, limit
from credence.asymptotics.constants import ONE, constant, require_nonzero, settled, varies
from credence.asymptotics.dominance import Lead, lead, terms, visible_lead
from credence.asymptotics.doubts import Unsettled, Wavers
from credence.asymptotics.forms import Field, Form, compare
from credence.asymptotics.queries import infinite_side, oscillates, require_significant
from credence.asymptotics.translate import Translator
from credence.asymptotics.waves import Phase, depends_on, phases_of, touches_zero
from credence.formulas.functions import Stated
from credence.tails.reading import leading_wave

_MOST_TERMS = 30
HOLDS = (True, "log f(z + θ) - log f(z) tends to 0")
_TOO_LIGHT = (False, "log f changes at least as fast as z, so f(z + θ)/f(z) does not tend to 1")
_TOO_FAST = (False, "f oscillates too fast for f(z + θ)/f(z) to tend to 1")
_JUMPS = (False, "f keeps jumping by a factor that does not tend to 1")
HAS_ZEROS = (False, "f keeps returning to zero, and must be positive")


def long_tailed(translate: Translator, kernel: sp.Expr) -> tuple[bool, str]:
    """Whether C1 holds, and why."""
    try:
        if infinite_side(translate, kernel):
            return False, "f is zero or infinite far out"
        form = translate(kernel)
    except Wavers:
        return _with_dips(translate, kernel)
    if _too_steep(form):
        return _TOO_LIGHT
    if not form.field.phases and not kernel.has(Stated):
        return HOLDS
    steady = Form(form.field, {m: c for m, c in form.terms.items() if form.field.term(c, m).is_steady()})
    rest = list(islice(terms(form if _too_steep(steady) else form - steady, visible=True), _MOST_TERMS))
    for found in rest:
        if oscillates(found.coefficient) and (failure := _failure_of_wave(form.field, found)):
            return failure
    if len(rest) == _MOST_TERMS:
        raise Unsettled("log f has too many unbounded terms to rule out an oscillating one")
    return HOLDS


def _too_steep(form: Form) -> bool:
    found = visible_lead(form)
    if found is None or compare(found.monomial, form.field.iterated_log(0)) < 0:
        return False
    require_significant(found)
    return True


def _is_fast(field: Field, found: Lead, phase: Phase) -> bool:
    """Whether the term moves by more than o(1) through this phase as z moves by 1."""
    angle = lead(field.phases[phase])
    assert angle is not None
    speed = field.monomial(found.monomial) * field.monomial(angle.monomial).diff(field.variable)
    if limit(speed, field.variable) == 0:
        return False
    if not depends_on(found.coefficient.expr, phase):
        raise Unsettled("cannot tell whether an oscillating factor is constant")
    return True


def _failure_of_wave(field: Field, found: Lead) -> tuple[bool, str] | None:
    wave = found.coefficient.expr
    if any(_is_fast(field, found, phase) for phase in phases_of(wave)):
        return _TOO_FAST
    if steps := wave.atoms(sp.frac, sp.sign):
        # frac falls from 1 to 0, and sign passes between 1 and -1.
        before, after = dict.fromkeys(steps, sp.S.One), {step: -sp.Integer(step.func is sp.sign) for step in steps}
        jump = wave.xreplace(before) - wave.xreplace(after)
        if len(steps) > 1 or phases_of(jump):
            raise Unsettled("cannot tell whether the jumps of f cancel")
        if (size := settled(constant(jump))) != 0:
            require_nonzero(size)
            return _JUMPS
    if compare(found.monomial) > 0:
        for root in wave.atoms(sp.Pow):  # a root is steep at its zeros
            if not root.exp.is_Integer and varies(constant(root.base)):
                require_nonzero(constant(root.base))
    return None


def has_zeros(translate: Translator, kernel: sp.Expr) -> bool:
    """Whether a factor of the whole density provably returns to zero. Its logarithm must have no expansion."""
    wave = leading_wave(translate, kernel).coefficient
    ratios = (
        constant(sp.cancel(c.expr / wave.expr)) if varies(c) else wave for c in translate.exp(kernel).terms.values()
    )
    if not any(map(varies, ratios)) and touches_zero(wave.expr):
        return True
    return any(_is_log_of_crossing(translate, term) for term in sp.Add.make_args(kernel))


def _is_log_of_crossing(translate: Translator, term: sp.Expr) -> bool:
    factor, logarithm = term.as_coeff_Mul()
    if not (factor > 0 and isinstance(logarithm, sp.log) and isinstance(logarithm.args[0], sp.Abs)):
        return False
    try:
        elementary.sign(translate(logarithm.args[0].args[0]))
    except Wavers as doubt:
        return doubt.crosses
    return False


def _with_dips(translate: Translator, kernel: sp.Expr) -> tuple[bool, str]:
    field, wave = translate.field, leading_wave(translate, kernel)
    if has_zeros(translate, kernel):
        return HAS_ZEROS
    if _too_steep(elementary.log(field.term(ONE, wave.monomial))):
        return _TOO_LIGHT
    if any(_is_fast(field, Lead(wave.coefficient, ()), phase) for phase in phases_of(wave.coefficient.expr)):
        return _TOO_FAST
    raise Unsettled("f dips slowly towards zero, and the depth of the dips is not known")
