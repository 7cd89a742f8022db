"""Powers, logarithms, exponentials and waves of forms: each splits off what is large and leaves a germ."""

# A constant is Any, so mypy takes a form combined with one for Any too.
# mypy: disable-error-code="no-any-return"

from itertools import islice

import sympy as sp
from gmpy2 import mpq

from credence.asymptotics import constants
from credence.asymptotics.constants import ONE, ZERO, Constant, as_sympy, constant, is_integer, sign_of, varies
from credence.asymptotics.dominance import Lead, evidently_small, lead, terms, visible_lead
from credence.asymptotics.doubts import DependsOnParameters, NotFinite, Unsettled, Wavers
from credence.asymptotics.forms import (
    Exp,
    Field,
    Form,
    Log,
    Monomial,
    Scale,
    Taylor,
    Unit,
    compare,
    scale_part,
    to_power,
)
from credence.asymptotics.streams import apply
from credence.asymptotics.waves import Phase, Unknown, lower_bound

HALF = mpq(1, 2)
IMAGINARY = constant(sp.I)
_MOST_TERMS_TO_MULTIPLY_OUT = 30
_FEW_TERMS = 6
_MOST_LARGE_TERMS = 40
_COS = Taylor("cos", lambda k: ZERO if k % 2 else mpq((-1) ** (k // 2), int(sp.factorial(k))))
_SIN = Taylor("sin", lambda k: mpq((-1) ** (k // 2), int(sp.factorial(k))) if k % 2 else ZERO)


def big_o(size: Form) -> Form:
    """Some function that is at most a constant times `size`."""
    found = lead(size)
    return size.field.term(constant(Unknown("O")), found.monomial) if found else size


def sign(form: Form) -> int:
    """The sign that a real form keeps far out."""
    if (found := lead(form)) is None:
        return 0
    constants.require_nonzero(found.coefficient)
    return sign_of(found.coefficient)


def signum(form: Form) -> Form:
    """The sign as a form. For a pure wave it is a square wave, if the points where it switches are disregarded."""
    try:
        return form.field.term(sign(form))
    except Wavers as doubt:
        ((monomial, c), *others) = form.terms.items()
        if (
            others
            or not doubt.crosses
            or c.expr.has(sp.Abs, sp.frac, sp.sign)
            or any(atom.small for atom, _ in monomial)
        ):
            raise
        return form.field.term(constant(sp.sign(c.expr)))


def _factored(form: Form, found: Lead) -> tuple[Monomial, Form]:
    """m and ε such that the form is c·m·(1 + ε). Taking the whole largest term for m keeps ε free of cancellation."""
    monomial = next(
        (
            monomial
            for monomial, c in form.terms.items()
            if c == found.coefficient and scale_part(monomial) == found.monomial
            if not any(atom.small for atom, _ in monomial)
        ),
        found.monomial,
    )
    rest = form - form.field.term(found.coefficient, monomial)
    return monomial, rest * form.field.term(ONE / found.coefficient, to_power(monomial, -ONE)) if rest.terms else rest


def _require_off_the_cut(c: Constant, operation: str) -> None:
    real, imaginary = constants.real_and_imaginary(c)
    if imaginary != 0:
        constants.require_nonzero(imaginary)
    elif sign_of(real) <= 0:
        raise Unsettled(f"the formula takes {operation} of a quantity that is negative far out")


def power(form: Form, exponent: Constant) -> Form:
    field = form.field
    if exponent == 0 or exponent == 1:
        return form if exponent == 1 else field.term(ONE)
    if varies(exponent) or constants.is_complex(exponent):
        return exp(log(form) * exponent)
    natural = is_integer(exponent) and exponent > 0
    if natural and len(form.terms) == 1:
        ((monomial, c),) = form.terms.items()
        return field.term(constants.raised(c, exponent), to_power(monomial, exponent))
    if natural and exponent < 5 and len(form.terms) ** exponent <= _MOST_TERMS_TO_MULTIPLY_OUT:
        return power(form, exponent - 1) * form
    if (found := lead(form)) is None:
        if sign_of(exponent) > 0:
            return field.term(ZERO)
        raise Unsettled("the formula divides by a quantity that is zero far out")
    try:
        constants.require_nonzero(found.coefficient)
    except Unsettled as doubt:
        if natural:
            return power(form, mpq(exponent // 2)) * power(form, exponent - exponent // 2)
        if not isinstance(doubt, Wavers) or doubt.crosses or sign_of(exponent) <= 0:
            raise
        return _rough_power(form, found, found.coefficient, exponent)
    if not is_integer(exponent):
        _require_off_the_cut(found.coefficient, "a fractional power")
    monomial, small = _factored(form, found)
    large = field.term(constants.raised(found.coefficient, exponent), to_power(monomial, exponent))
    return large * field.germ(Unit, small, exponent)


def multiply(first: Form, second: Form) -> Form:
    """The product. Long sums enter it as single terms, or k factors would give 2^k terms."""
    if (
        min(len(first.terms), len(second.terms)) > 1
        and len(first.terms) * len(second.terms) > _MOST_TERMS_TO_MULTIPLY_OUT
    ):
        first, second = _as_one_term(first), _as_one_term(second)
    return first * second


def _as_one_term(form: Form) -> Form:
    try:
        if (found := lead(form)) is None:
            return form.field.term(ZERO)
        constants.require_nonzero(found.coefficient)
    except (Unsettled, DependsOnParameters):
        return form
    monomial, small = _factored(form, found)
    return form.field.term(found.coefficient, monomial) * form.field.germ(Unit, small)


def _rough_power(form: Form, found: Lead, base: Constant, exponent: Constant) -> Form:
    """A positive power of a form whose leading coefficient has zeros: |a + δ|^p = |a|^p + O(δ^min(p, 1))."""
    field = form.field
    monomial, _ = _factored(form, found)
    rest = lead((form - field.term(found.coefficient, monomial)) * field.term(ONE, to_power(monomial, -ONE)))
    total = field.term(constants.raised(base, exponent))
    if rest:
        total += big_o(field.term(ONE, to_power(rest.monomial, exponent if sign_of(exponent - ONE) < 0 else ONE)))
    return total * field.term(ONE, to_power(monomial, exponent))


def absolute(form: Form) -> Form:
    """The absolute value of a real form."""
    try:
        return form * sign(form)
    except Wavers:
        found = lead(form)
        assert found is not None
        return _rough_power(form, found, constant(sp.Abs(as_sympy(found.coefficient))), ONE)


def log(form: Form) -> Form:
    field = form.field
    if (found := lead(form)) is None:
        raise NotFinite("the formula takes the logarithm of a quantity that is zero far out")
    _require_off_the_cut(found.coefficient, "the logarithm")
    monomial, small = _factored(form, found)
    total = field.germ(Log, small) + constants.logarithm(found.coefficient)
    for atom, exponent in monomial:
        if isinstance(atom, Scale):
            total += field.log_of(atom) * exponent
        else:
            assert isinstance(atom, Exp | Unit)
            total += (atom.argument if isinstance(atom, Exp) else field.germ(Log, atom.argument)) * exponent
    return total


def exp(form: Form) -> Form:
    field = form.field
    product = field.term(ONE)
    for monomial, c in list(form.terms.items()):
        if evidently_small(monomial):
            product, form = product * _exp_of_small_term(field, c, monomial), form - field.term(c, monomial)
    for _ in range(_MOST_LARGE_TERMS):
        if (found := visible_lead(form)) is None:
            return product * field.germ(Exp, form)
        if compare(found.monomial) == 0:
            product, form = product * constants.exponential(found.coefficient), form - field.term(*found)
        elif varies(found.coefficient):
            return product * _bound_on_exp(field, found)
        else:
            real, imaginary = constants.real_and_imaginary(found.coefficient)
            if real != 0:
                element = field.element_with(found.monomial) or _new_element(form, found)
                exponent = real / element.rate
                product, form = product * field.term(ONE, ((element, exponent),)), form - element.log * exponent
            if imaginary != 0:
                angle, used = _phase(field.term(imaginary, found.monomial), Lead(imaginary, found.monomial))
                product, form = product * constant(sp.exp(sp.I * angle)), form - used * IMAGINARY
    raise Unsettled("an exponent has too many unbounded terms")


def _exp_of_small_term(field: Field, c: Constant, monomial: Monomial) -> Form:
    if len(monomial) == 1 and isinstance(atom := monomial[0][0], Log) and monomial[0][1] == 1:
        return field.germ(Unit, atom.argument, c)
    return field.germ(Exp, field.term(ONE, monomial), c)


def _bound_on_exp(field: Field, found: Lead) -> Form:
    """exp(c·m) with c oscillating has no expansion, but it has a bound if c stays negative."""
    if found.coefficient.expr.has(Unknown) or (margin := lower_bound(-found.coefficient.expr)) < 1e-100:
        raise Unsettled("an exponent oscillates without bound")
    return big_o(exp(field.term(-mpq(margin) / 2, found.monomial)))


def _new_element(form: Form, found: Lead) -> Scale:
    """exp of the leading monomial, or of the whole form if its unbounded terms go on, as those of x/log(2x) do."""
    field = form.field
    if found.monomial in form.terms or not form.is_steady() or _has_few_visible_terms(form):
        return field.new_element(field.term(ONE, found.monomial), ONE, found.monomial)
    side = sign(form)
    return field.new_element(form * side, found.coefficient * side, found.monomial)


def _has_few_visible_terms(form: Form) -> bool:
    try:
        return len(list(islice(terms(form, visible=True), _FEW_TERMS))) < _FEW_TERMS
    except DependsOnParameters:
        return False


def _phase(form: Form, found: Lead) -> tuple[sp.Expr, Form]:
    """A multiple of a phase that has the form's leading term, and the form that it stands for."""
    field = form.field
    if varies(found.coefficient) or constants.is_complex(found.coefficient):
        raise Unsettled("the frequency of an oscillation is itself oscillating or complex")
    constants.require_nonzero(found.coefficient)
    for phase, angle in field.phases.items():
        known = lead(angle)
        if known and compare(known.monomial, found.monomial) == 0:
            ratio = found.coefficient / known.coefficient
            return as_sympy(ratio) * phase, angle * ratio
    phase = Phase("phi", real=True)
    whole = form.is_steady() and form.is_elementary()
    field.phases[phase] = form - form.terms.get((), ZERO) if whole else field.term(*found)
    return phase, field.phases[phase]


def angle_of(form: Form) -> tuple[sp.Expr, Form]:
    """The form as a combination of phases and constants, plus a form that tends to zero."""
    total = sp.S.Zero
    for _ in range(_MOST_LARGE_TERMS):
        if (found := visible_lead(form)) is None:
            return total, form
        if compare(found.monomial) == 0:
            angle, used = as_sympy(found.coefficient), form.field.term(*found)
        else:
            angle, used = _phase(form, found)
        total, form = total + angle, form - used
    raise Unsettled("the argument of an oscillating function has too many unbounded terms")


def cos_and_sin(form: Form) -> tuple[Form, Form]:
    angle, small = angle_of(form)
    cosine, sine = constant(sp.cos(angle)), constant(sp.sin(angle))
    near_one, near_zero = apply(_COS, small), apply(_SIN, small)
    return near_one * cosine - near_zero * sine, near_one * sine + near_zero * cosine


def floor(form: Form) -> Form:
    angle, small = angle_of(form)
    if not varies(constant(angle)):
        whole = sp.floor(angle)
        return form.field.term(constant(whole) - int(sign_of(constant(angle - whole)) == 0 and sign(small) < 0))
    return form - constant(sp.frac(angle)) if lead(small) is None else form + big_o(form.field.term(ONE))
