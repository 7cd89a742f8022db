"""The report of `credence tails`."""

from collections.abc import Iterator
from typing import Any

from credence.densities import Density
from credence.display import Summary
from credence.errors import Undecided
from credence.tails import conditions

_MARKS = {True: "holds", False: "fails", None: "undecided"}


def tail_record(density: Density, side: str, log: bool, budget: float | None = None) -> dict[str, Any]:
    """One tail as text, with a case for each condition on the parameters that changes it."""
    checked = conditions(density, side, log, budget=budget)
    try:
        cases = [
            {
                "if": None if condition == True else str(condition),  # noqa: E712 (SymPy's true)
                "asymptote": None if part.asymptote is None else str(part.asymptote),
                "credence": part.credence and list(map(str, part.credence)),
                "reason": part.reason,
            }
            for condition, part in checked.tail.cases
        ]
    except Undecided as doubt:
        return {"side": side, "log": log, "undecided": str(doubt)}
    holds = {each.name.lower(): each.holds for each in (checked.c1, checked.c2, checked.c3)}
    return {"side": side, "log": log, "cases": cases, **holds}


def tail_records(density: Density, log: bool | None, budget: float | None = None) -> list[dict[str, Any]]:
    """Both tails on the line and, if it lives on positive numbers or `log` asks for it, on the log scale."""
    scales = [log] if log is not None else [False, True][: 1 + bool(density.support[0].is_nonnegative)]
    return [tail_record(density, side, on_log, budget) for on_log in scales for side in ("left", "right")]


def tail_sections(density: Density, records: list[dict[str, Any]]) -> Iterator[Summary]:
    """A table for the line and one for the log scale."""
    for log in dict.fromkeys(record["log"] for record in records):
        rows: list[tuple[object, ...]] = []
        notes: dict[str, list[str]] = {}
        for record in (record for record in records if record["log"] == log):
            if "undecided" in record:
                notes.setdefault(f"undecided: {record['undecided']}", []).append(record["side"])
            for case in record.get("cases", ()):
                label = record["side"] + (f", if {case['if']}" if case["if"] else "")
                credence = f"({', '.join(case['credence'])})" if case["credence"] else "none"
                marks = [_MARKS[record[name]] if case["asymptote"] else "" for name in ("c1", "c2", "c3")]
                rows.append((label, case["asymptote"] or "", credence, *marks))
                if not case["credence"]:
                    notes.setdefault(case["reason"], []).append(label)
        sentences = [f"{' and '.join(sides).capitalize()}: {reason}." for reason, sides in notes.items()]
        title = f"Tails of log x, with z = |log x|, for x ~ {density.name}" if log else f"Tails of {density.name}"
        header = ("tail", "log f, far out", f"{'log' if log else 'p'}-credence (γ, δ, α, β)", "C1", "C2", "C3")
        yield Summary(title, rows, header if rows else (), sentences)
