"""Lazy series of a form in powers of one scale element, with exact forms in the lower elements as coefficients.

Exponents strictly decrease, and what follows a term is smaller than any coefficient times that power. Terms whose
coefficient is zero are kept, so that every step ends. Only the terms that are asked for are computed, which is how
the order rises when terms cancel, and why symbolic exponents are compared only when it matters.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from gmpy2 import mpq

from credence.asymptotics.constants import ONE, ZERO, Constant, is_integer, sign_of
from credence.asymptotics.forms import Atom, Exp, Form, Germ, Log, Monomial, Scale, Special, Taylor, Unit
from credence.budget import checkpoint
from credence.errors import Undecided

Entry = tuple[Constant, Form]
"""An exponent and its coefficient."""


class Stream:
    """Entries computed on demand and remembered. Indexing past the end gives None."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._source = iter(entries)
        self._known: list[Entry] = []
        self._failure: Undecided | None = None

    def __getitem__(self, index: int) -> Entry | None:
        while index >= len(self._known):
            if self._failure:  # a generator that has raised looks finished
                raise self._failure
            try:
                entry = next(self._source, None)
            except Undecided as failure:
                self._failure = failure
                raise
            if entry is None:
                return None
            self._known.append(entry)
        return self._known[index]

    def __iter__(self) -> Iterator[Entry]:
        for index in count():
            if (entry := self[index]) is None:
                return
            yield entry


def _merged(cell: Callable[[int, int], Entry | None], rows: int | None) -> Iterator[Entry]:
    """The sum of a table whose rows are streams. With `rows` None they start lower and lower, without a known end."""
    waiting = [(row, 0) for row in range(1 if rows is None else rows)]
    front: dict[tuple[int, int], Entry] = {}
    while True:
        checkpoint()
        front.update((place, entry) for place in waiting if (entry := cell(*place)) is not None)
        if not front:
            return
        highest: list[tuple[int, int]] = []
        for place, (exponent, _) in front.items():
            order = sign_of(exponent - front[highest[0]][0]) if highest else 1
            highest = [place] if order > 0 else [*highest, place] if order == 0 else highest
        entries = [front.pop(place) for place in highest]
        yield entries[0][0], entries[0][1].field.sum(term for _, form in entries for term in form.terms.items())
        waiting = [(row, column + 1) for row, column in highest]
        waiting += [(row + 1, 0) for row, column in highest if column == 0 and rows is None]


def _product(first: Stream, second: Stream) -> Stream:
    def cell(row: int, column: int) -> Entry | None:
        if (a := first[row]) is None or (b := second[column]) is None:
            return None
        return a[0] + b[0], a[1] * b[1]

    return Stream(_merged(cell, None))


def stream(form: Form, element: Scale) -> Stream:
    """The series of a form that involves no scale element above `element`."""
    groups: dict[tuple[Monomial, Constant], dict[Monomial, Constant]] = {}
    for monomial, c in form.terms.items():
        germs = tuple(item for item in monomial if item[0].top is element and item[0] is not element)
        shift = next((exponent for atom, exponent in monomial if atom is element), ZERO)
        groups.setdefault((germs, shift), {})[tuple(item for item in monomial if item[0].top is not element)] = c
    rows = [(_of_germs(form, germs), shift, Form(form.field, lower)) for (germs, shift), lower in groups.items()]

    def cell(row: int, column: int) -> Entry | None:
        germs, shift, lower = rows[row]
        return None if (entry := germs[column]) is None else (entry[0] + shift, entry[1] * lower)

    return Stream(_merged(cell, len(rows)))


def _of_germs(like: Form, germs: Monomial) -> Stream:
    field = like.field
    if (known := field.memo.get((Stream, germs))) is None:
        if not germs:
            known = Stream([(ZERO, field.term(ONE))])
        elif len(germs) > 1:
            known = _product(_of_germs(like, germs[:1]), _of_germs(like, germs[1:]))
        elif germs[0][0].small and germs[0][1] > 1:
            atom, half = germs[0][0], mpq(germs[0][1] // 2)
            known = _product(_of_germs(like, ((atom, half),)), _of_germs(like, ((atom, germs[0][1] - half),)))
        else:
            known = Stream(_composed(*germs[0]))
        field.memo[Stream, germs] = known
    return known


def _composed(germ: Atom, exponent: Constant) -> Iterator[Entry]:
    """Taylor's formula F(c + δ) = Σ F⁽ᵏ⁾(c) δᵏ/k!, where c is the part of the argument in lower elements."""
    assert isinstance(germ, Germ)
    field = germ.argument.field
    if (Germ, germ) not in field.memo:
        field.memo[Germ, germ] = _split(germ)
    centre, powers = field.memo[Germ, germ]
    coefficients = Stream((ZERO, form) for form in _taylor_coefficients(germ, exponent, centre))

    def cell(row: int, column: int) -> Entry | None:
        if (coefficient := coefficients[row]) is None:
            return None
        if row == len(powers):
            powers.append(_product(powers[1], powers[-1]))
        return None if (entry := powers[row][column]) is None else (entry[0], entry[1] * coefficient[1])

    yield from _merged(cell, None)


def _split(germ: Germ) -> tuple[Form, list[Stream]]:
    """c, and the powers 0 and 1 of δ. As the argument tends to zero, its positive powers have zero coefficients."""
    assert germ.top is not None
    field, entries = germ.argument.field, stream(germ.argument, germ.top)
    start = 0
    while (entry := entries[start]) is not None and sign_of(entry[0]) > 0:
        start += 1
    centre = field.term(ZERO)
    if entry is not None and sign_of(entry[0]) == 0:
        centre, start = entry[1], start + 1
    later = (entry for index, entry in enumerate(entries) if index >= start)
    return centre, [Stream([(ZERO, field.term(ONE))]), Stream(later)]


def _taylor_coefficients(germ: Germ, exponent: Constant, centre: Form) -> Iterator[Form]:
    field, factor = centre.field, ONE
    if isinstance(germ, Special):
        series = germ.series
        yield field.germ(Special, centre, series=series)
        for k in count(1):
            series, factor = series.derivative(), factor / k
            yield apply(series, centre) * factor
    elif isinstance(germ, Log):
        yield field.germ(Log, centre)
        yield from (field.germ(Unit, centre, mpq(-k)) * mpq(-((-1) ** k), k) for k in count(1))
    elif isinstance(germ, Exp):
        for k in count(1):
            yield field.germ(Exp, centre, exponent) * factor
            factor = factor * exponent / mpq(k)
    else:
        for k in range(int(exponent) + 1) if is_integer(exponent) and exponent > 0 else count():
            yield field.germ(Unit, centre, exponent - mpq(k)) * factor
            factor = factor * (exponent - mpq(k)) / mpq(k + 1)


def apply(series: Taylor, argument: Form) -> Form:
    """The function with this series, at a form that tends to zero."""
    return argument.field.germ(Special, argument, series=series) + argument.field.term(series[0])
