"""The leading term of a form.

Usually the largest terms do not cancel, and their leading terms give the answer. Otherwise the form is expanded in its
highest scale element until a coefficient, itself a form, is not zero. This is the fragile step: the coefficients of a
form that is zero never stop vanishing, so algebra must prove it, and failing that the question is undecided.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import sympy as sp

from credence.asymptotics.constants import ONE, ZERO, Constant, is_integer, raised, settled, sign_of
from credence.asymptotics.doubts import DependsOnParameters, Unsettled
from credence.asymptotics.forms import (
    Exp,
    Form,
    Germ,
    Monomial,
    Scale,
    Special,
    Unit,
    compare,
    scale_part,
    times,
    to_power,
)
from credence.asymptotics.numbers import expands_to_zero, provably_zero
from credence.asymptotics.streams import stream
from credence.budget import checkpoint

_ZEROS_BEFORE_ALGEBRA = 3
_ZEROS_BEFORE_SIMPLIFYING = 12
_MOST_WORK = 50_000
_LARGEST_POWER_TO_OPEN = 40


class Lead(NamedTuple):
    """The form is (coefficient + o(1))·monomial. A coefficient with parameters or phases may vanish at some of them."""

    coefficient: Constant
    monomial: Monomial


def lead(form: Form) -> Lead | None:
    """The leading term, or None if the form is zero."""
    return _lead(form, visible=False)


def visible_lead(form: Form) -> Lead | None:
    """The leading term, or None if the form tends to zero."""
    kept = {monomial: c for monomial, c in form.terms.items() if not evidently_small(monomial)}
    found = _lead(Form(form.field, kept), visible=True)
    return found if found and compare(found.monomial) >= 0 else None


def terms(form: Form, visible: bool = False) -> Iterator[Lead]:
    """The terms in decreasing order; with `visible`, only those that do not tend to zero. There may be no end."""
    while found := (visible_lead if visible else lead)(form):
        yield found
        form = form - form.field.term(*found)


def evidently_small(monomial: Monomial) -> bool:
    order = compare(scale_part(monomial))
    return order < 0 or (order == 0 and any(atom.small for atom, _ in monomial))


def _lead(form: Form, visible: bool) -> Lead | None:
    if not form.terms:
        return None
    key = (Lead, form.key(), visible)
    if key not in form.field.memo:
        checkpoint()
        form.field.memo[key] = _uncancelled(form) or _by_series(form, visible)
    found: Lead | None = form.field.memo[key]
    return found


def _uncancelled(form: Form) -> Lead | None:
    # Counting a small germ as 0 saves finding its order, unless the largest terms all have one.
    bounds = [Lead(ZERO if any(atom.small for atom, _ in m) else c, scale_part(m)) for m, c in form.terms.items()]
    if (found := _largest(bounds)) or not any(atom.small for atom in form.atoms()):
        return found
    return _largest([found for monomial, c in form.terms.items() if (found := _of_term(c, monomial))])


def _largest(leads: list[Lead]) -> Lead | None:
    """The sum of the largest ones, or None if it is zero."""
    if not leads:
        return None
    total, largest = leads[0]
    for c, monomial in leads[1:]:
        if (order := compare(monomial, largest)) >= 0:
            total, largest = (c, monomial) if order else (total + c, largest)
    total = settled(total)
    return Lead(total, largest) if total != 0 else None


def _of_term(c: Constant, monomial: Monomial) -> Lead | None:
    size = scale_part(monomial)
    for atom, exponent in monomial:
        if isinstance(atom, Germ) and atom.small:
            if (inner := lead(atom.argument)) is None:
                return None
            degree, factor = _first_power(atom)
            c = c * raised(factor * raised(inner.coefficient, degree), exponent)
            size = times(size, to_power(inner.monomial, degree * exponent))
    return Lead(c, size)


def _first_power(germ: Germ) -> tuple[Constant, Constant]:
    if not isinstance(germ, Special):
        return ONE, ONE
    for degree in range(1, _ZEROS_BEFORE_SIMPLIFYING):
        if (factor := settled(germ.series[degree])) != 0:
            return ONE * degree, factor
    raise Unsettled("a special function's series vanishes as far as it was taken")


def _by_series(form: Form, visible: bool) -> Lead | None:
    if (top := form.top()) is None:
        return None
    start = form.field.work
    for zeros, (exponent, coefficient) in enumerate(stream(form, top), start=1):
        order = sign_of(exponent) if visible else 1
        if order < 0:
            return None
        if found := _lead(coefficient, visible=order == 0):
            return Lead(found.coefficient, times(found.monomial, to_power(((top, ONE),), exponent)))
        if order == 0:
            return None
        if zeros == _ZEROS_BEFORE_ALGEBRA:
            for rewrite in (_with_units_opened, _with_equal_germs_merged):
                if (rewritten := rewrite(form)).terms != form.terms:
                    return _lead(rewritten, visible)
        if zeros == _ZEROS_BEFORE_SIMPLIFYING and _simplifies_to_zero(form, expands_to_zero):
            return None
        if zeros >= _ZEROS_BEFORE_SIMPLIFYING and form.field.work > start + _MOST_WORK:
            if _simplifies_to_zero(form, provably_zero):
                return None
            raise Unsettled(f"{zeros} successive terms cancel, and no identity shows that they all do")
    return None


def _with_units_opened(form: Form) -> Form:
    """The same form with a common denominator: powers of 1 + ε that differ by integers are multiplied out."""
    done: set[Unit] = set()
    while units := [atom for atom in form.atoms() if isinstance(atom, Unit) and atom not in done]:
        unit = max(units, key=lambda atom: atom.serial)
        done.add(unit)
        form = _with_unit_opened(form, unit)
    return form


def _with_unit_opened(form: Form, unit: Unit) -> Form:
    field = form.field
    exponents = {monomial: dict(monomial).get(unit, ZERO) for monomial in form.terms}
    excess = {
        monomial: max(own - other for other in (ZERO, *exponents.values()) if is_integer(own - other))
        for monomial, own in exponents.items()
    }
    if max(excess.values()) > _LARGEST_POWER_TO_OPEN:
        return form
    powers = [field.term(ONE)]
    for _ in range(int(max(excess.values()))):
        powers.append(powers[-1] * (unit.argument + ONE))
    parts = (
        field.term(c, times(monomial, to_power(((unit, ONE),), -excess[monomial]))) * powers[int(excess[monomial])]
        for monomial, c in form.terms.items()
    )
    return field.sum(term for part in parts for term in part.terms.items())


def _with_equal_germs_merged(form: Form) -> Form:
    """The same form with one spelling for germs, and for products of exponentials, whose arguments are equal."""
    field = form.field
    known: dict[object, list[tuple[Form, Form]]] = {}

    def representative(kind: object, argument: Form, own: Form, at_zero: Constant) -> Form:
        seen = known.setdefault(kind, [(field.term(ZERO), field.term(at_zero))])
        for other, value in seen:
            with suppress(Unsettled, DependsOnParameters):  # leaving two germs apart is always sound
                if lead(argument - other) is None:
                    return value
        seen.append((argument, own))
        return own

    def rewritten(monomial: Monomial) -> Form:
        exponentials = tuple((atom, power) for atom, power in monomial if isinstance(atom, Exp))
        exponent = sum((atom.argument * power for atom, power in exponentials), field.term(ZERO))
        product = representative(Exp, exponent, field.term(ONE, exponentials), ONE)
        for atom, power in monomial:
            if isinstance(atom, Germ) and not isinstance(atom, Exp):
                kind = atom.series.key if isinstance(atom, Special) else type(atom)
                value = representative(kind, atom.argument, field.term(ONE, ((atom, ONE),)), ONE * (not atom.small))
                product *= Form(field, {to_power(m, power): c for m, c in value.terms.items()})
        return product * field.term(ONE, scale_part(monomial))

    return sum((rewritten(monomial) * c for monomial, c in form.terms.items()), field.term(ZERO))


def _simplifies_to_zero(form: Form, is_zero: Callable[[sp.Expr], bool]) -> bool:
    try:
        expr = form.field.expression(form)
    except Unsettled:  # a special function is known here by its series alone
        return False
    x = form.field.variable
    # Far out every iterated logarithm is positive; SymPy sees that only if the lowest one is the variable.
    depths = [atom.depth or 0 for part in form.nested() for atom in part.atoms() if isinstance(atom, Scale)]
    for _ in range(max(depths, default=0)):
        expr = expr.xreplace({x: sp.exp(x)})
    return is_zero(expr)
