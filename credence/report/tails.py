"""The report of `credence tails`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sympy as sp

from credence.densities import Density
from credence.display import Summary, plain
from credence.errors import Undecided
from credence.formulas.printing import exact_text
from credence.tails import Conditions, Credence, conditions

_MARKS = {True: "holds", False: "fails", None: "undecided"}


class Case(NamedTuple):
    """A tail under one condition on the symbolic parameters."""

    condition: sp.Basic
    asymptote: sp.Expr | None
    credence: Credence | None
    reason: str


class Derived(NamedTuple):
    """What is known of one tail: its cases and whether C1-C3 hold, or else the doubt."""

    conditions: Conditions
    cases: Sequence[Case] = ()
    holds: Sequence[bool | None] = ()
    doubt: str | None = None


def derive(density: Density, log_only: bool, budget: float | None = None) -> list[Derived]:
    """Both tails on the line and, for a density on positive numbers, on the log scale."""
    scales = [True] if log_only else [False, True][: 1 + bool(density.support[0].is_nonnegative)]
    return [_derived(conditions(density, side, log, budget=budget)) for log in scales for side in ("left", "right")]


def _derived(checked: Conditions) -> Derived:
    try:
        cases = [Case(when, part.asymptote, part.credence, part.reason) for when, part in checked.tail.cases]
    except Undecided as doubt:
        return Derived(checked, doubt=str(doubt))
    return Derived(checked, cases, [each.holds for each in (checked.c1, checked.c2, checked.c3)])


def tail_record(found: Derived, witnesses: bool) -> dict[str, Any]:
    """One tail as a JSON-able object, with exact formulas."""
    checked = found.conditions
    where = {"side": checked.tail.side, "log": checked.tail.log}
    if found.doubt:
        return where | {"undecided": found.doubt}
    cases = [
        {
            "if": None if case.condition is sp.true else exact_text(case.condition),
            "asymptote": _text(case.asymptote),
            "credence": case.credence and list(map(exact_text, case.credence)),
            "reason": case.reason,
        }
        for case in found.cases
    ]
    record = where | {"cases": cases} | dict(zip(("c1", "c2", "c3"), found.holds, strict=True))
    if witnesses:
        record |= {name: _text(getattr(checked, name)) for name in ("f_star", "g", "A2", "M2")}
        record["constants_proved"] = checked.constants_proved
    return record


def _text(expr: sp.Expr | None) -> str | None:
    return None if expr is None else exact_text(expr)


def tail_sections(tails: Sequence[Derived], witnesses: bool) -> Iterator[Summary]:
    """A table for the line and one for the log scale, then the grounds of each condition if they are asked for."""
    for log in (False, True):
        if chosen := [found for found in tails if found.conditions.tail.log == log]:
            yield _table(chosen, log)
    if witnesses:
        yield from (found.conditions.summary() for found in tails if not (found.doubt or found.conditions.tail.ends))


def _table(tails: Sequence[Derived], log: bool) -> Summary:
    rows: list[tuple[object, ...]] = []
    notes: dict[str, list[str]] = {}
    for found in tails:
        side = found.conditions.tail.side
        if found.doubt:
            notes.setdefault(f"undecided: {found.doubt}", []).append(side)
        for case in found.cases:
            label = side if case.condition is sp.true else f"{side}, if {plain(case.condition)}"
            if case.asymptote is None:
                rows.append((label, "", "none", "", "", ""))
            else:
                rows.append((label, case.asymptote, str(case.credence or "none"), *map(_MARKS.get, found.holds)))
            if not case.credence:
                notes.setdefault(case.reason, []).append(label)
    sentences = [f"{' and '.join(sides).capitalize()}: {reason}." for reason, sides in notes.items()]
    name = tails[0].conditions.tail.name
    title = f"Tails of log x, with z = |log x|, for x ~ {name}" if log else f"Tails of {name}"
    header = ("tail", "log f, far out", f"{'log' if log else 'p'}-credence (γ, δ, α, β)", "C1", "C2", "C3")
    return Summary(title, rows, header if rows else (), sentences)
