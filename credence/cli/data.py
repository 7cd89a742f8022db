"""Reads observations from a CSV, TSV, plain-text or xlsx file.

Every cell of the chosen column becomes exact numeric text, or the file is refused with the row and the cause.
Whatever is skipped or assumed is listed in the result's notes.
"""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from credence.cli.data_layout import Layout, find_layout, named_column, only_numeric_column
from credence.cli.data_numbers import plain_numbers, proves_decimal_comma
from credence.cli.data_rows import Row, read_rows
from credence.errors import CredenceError

MAX_ROWS = 1_000_000
_FIRST_ROWS, _LAST_ROWS, _ROWS_SHOWN = 200, 5, 5
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|median|summe|gesamt|moyenne):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Observations as exact numeric text, with their scales, their rows in the file, and what the reader assumed."""

    values: tuple[str, ...]
    scales: tuple[str, ...] | None
    rows: tuple[int, ...]
    column: str
    notes: tuple[str, ...]


def read_table(source: str, column: str | None = None, scale_column: str | None = None) -> Table:
    """Read a file, or standard input for "-". A column is given by its name or by its position from 1."""
    try:
        return _read(source, column, scale_column)
    except CredenceError as error:
        raise CredenceError(f"{'standard input' if source == '-' else source}: {error}") from None


def _read(source: str, column: str | None, scale_column: str | None) -> Table:
    notes: list[str] = []
    blank: list[int] = []
    rows = _filled(read_rows(source, notes), blank)
    top = list(islice(rows, _FIRST_ROWS))
    if not top:
        raise CredenceError("it is empty; give a file with data")
    layout = find_layout(top, column or scale_column)
    if not layout.body:
        raise CredenceError(f"no data follow the header in row {top[-1].number}; give a file with data")
    notes += _layout_notes(layout)
    indices = _choose_columns(layout, column, scale_column, notes)
    numbers, columns = _collect(chain(layout.body, rows), layout, indices)
    commas = any(proves_decimal_comma(cell) for row in layout.body for cell in row.cells)
    values, *scales = (
        _numbers(cells, numbers, layout.name(index), commas, notes)
        for index, cells in zip(indices, columns, strict=True)
    )
    if scales:
        _require_positive(scales[0], numbers)
    if gaps := [number for number in blank if (layout.header or layout.body[0]).number < number < numbers[-1]]:
        notes.append(f"Skipped blank {_listed(gaps)}.")
    if _ends_with_sum(values):
        notes.append(f"Row {numbers[-1]} equals the sum of the rows above. It was kept; delete it if it is a total.")
    return Table(values, scales[0] if scales else None, tuple(numbers), layout.name(indices[0]), tuple(notes))


def _filled(rows: Iterable[Row], blank: list[int]) -> Iterator[Row]:
    for row in rows:
        if row.number > 2 * MAX_ROWS + _FIRST_ROWS:  # room for a blank row after each observation
            raise _too_long()
        if any(row.cells):
            yield row
        else:
            blank.append(row.number)


def _too_long() -> CredenceError:
    return CredenceError(f"it has more than {MAX_ROWS:,} rows; give a sample of them")


def _listed(rows: Sequence[int]) -> str:
    more = f" and {len(rows) - _ROWS_SHOWN} more" if len(rows) > _ROWS_SHOWN else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_ROWS_SHOWN]))}{more}"


def _layout_notes(layout: Layout) -> Iterator[str]:
    if layout.preamble:
        opening = " ".join(filter(None, layout.preamble[0].cells))[:40]
        yield f"Skipped {_listed([row.number for row in layout.preamble])} above the table ({opening!r})."
    if not layout.header:
        yield f"Found no header, so row {layout.body[0].number} is an observation."


def _choose_columns(layout: Layout, column: str | None, scale_column: str | None, notes: list[str]) -> list[int]:
    scale = None if scale_column is None else named_column(layout, scale_column)
    value = only_numeric_column(layout, scale, notes) if column is None else named_column(layout, column)
    if value == scale:
        raise CredenceError("--column and --scale-column are the same column; name two different ones")
    return [value] if scale is None else [value, scale]


def _collect(rows: Iterable[Row], layout: Layout, indices: list[int]) -> tuple[list[int], list[list[str]]]:
    """The row numbers and the cells of the wanted columns. A ragged row is refused, as its cells may have moved."""
    width = layout.width
    numbers: list[int] = []
    columns: list[list[str]] = [[] for _ in indices]
    last: deque[Row] = deque(maxlen=_LAST_ROWS)
    for row in rows:
        if len(row.cells) < width or any(row.cells[width:]):
            raise CredenceError(
                f"row {row.number} has {row.width} cell{'s' * (row.width > 1)} where the table has {width}; "
                "check its separators, or delete it if it is not data"
            )
        if len(numbers) == MAX_ROWS:
            raise _too_long()
        numbers.append(row.number)
        last.append(row)
        for index, cells in zip(indices, columns, strict=True):
            cells.append(row.cells[index])
    _refuse_summary_rows(last, layout.body)
    return numbers, columns


def _refuse_summary_rows(last: Iterable[Row], first: Sequence[Row]) -> None:
    """A total would pass for an outlier. A label that other rows carry too is a category, not a total."""
    for row in last:
        for label in filter(_SUMMARY.fullmatch, row.cells):
            if not any(label in other.cells for other in first if other.number != row.number):
                raise CredenceError(f"row {row.number} is labelled {label!r}, so is not an observation; delete it")


def _numbers(cells: list[str], rows: list[int], name: str, commas: bool, notes: list[str]) -> tuple[str, ...]:
    return plain_numbers(cells, lambda index: f"row {rows[index]} of {name[:40]!r}", commas, notes)


def _require_positive(scales: Sequence[str], rows: Sequence[int]) -> None:
    for scale, row in zip(scales, rows, strict=True):
        if scale.startswith("-") or not scale.lower().partition("e")[0].strip("+0."):
            raise CredenceError(f"row {row}: the scale {scale[:40]} is not positive; correct it or delete the row")


def _ends_with_sum(values: Sequence[str]) -> bool:
    *others, last = map(float, values)
    return len(others) > 2 and 0 < abs(last) < math.inf and math.isclose(sum(others), last, rel_tol=1e-9)
