"""Where the table starts in a file, and which of its columns are wanted. Both are decided from the first rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from credence.cli.data_numbers import is_entry, is_number
from credence.cli.data_rows import Row
from credence.errors import CredenceError

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Layout:
    """The filled rows at the top of a file: what precedes the table, its header if it has one, and its first data."""

    preamble: Sequence[Row]
    header: Row | None
    body: Sequence[Row]

    @property
    def width(self) -> int:
        return self.header.width if self.header else _usual_width(self.body)

    def name(self, index: int) -> str:
        """A column's heading, or its position if it has none."""
        return (self.header.cells[index] if self.header else "") or f"column {index + 1}"

    def cells(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.body if index < len(row.cells)]

    def names(self, indices: Sequence[int]) -> str:
        shown = ", ".join(repr(self.name(index)[:40]) for index in indices[:_NAMES_SHOWN])
        return shown + (", ..." if len(indices) > _NAMES_SHOWN else "")


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(row.width for row in reversed(rows)).most_common(1)[0][0]


def find_layout(rows: Sequence[Row], column: str | None) -> Layout:
    """The header is the row that holds `column`, else the first full row in the block of text just above the data."""
    width = _usual_width(rows)
    if column and not (column.isdecimal() and len(column) < 4):
        for index, row in enumerate(rows):
            if _key(column) in map(_key, row.cells) and (row.width >= width or not _any_full(rows[index:], width)):
                return Layout(rows[:index], row, rows[index + 1 :])
    first = next((index for index, row in enumerate(rows) if _is_data(row, width)), None)
    if first is None:
        raise CredenceError(f"it has no numbers up to row {rows[-1].number}; give a file with data")
    start = max(first - 1, 0)
    while start and rows[start - 1].number == rows[start].number - 1:
        start -= 1
    for index in range(start, first):
        if rows[index].width >= width and not (rows[index].cells[0].startswith(("# ", "sep=")) and index + 1 < first):
            return Layout(rows[:index], rows[index], rows[index + 1 :])
    # With no header to end a preamble, a row with a number or with every separator may be an observation.
    first = next(at for at, row in enumerate(rows) if any(map(is_entry, row.cells)) or len(row.cells) >= width > 1)
    return Layout(rows[:first], None, rows[first:])


def _any_full(rows: Sequence[Row], width: int) -> bool:
    """Whether a row of names as wide as the table follows."""
    return any(row.width >= width and not any(map(is_entry, row.cells)) for row in rows)


def _is_data(row: Row, width: int) -> bool:
    return row.width >= width and any(map(is_entry, row.cells))


def named_column(layout: Layout, wanted: str) -> int:
    """The index of a column given by its name, in any letter case, or by its position from 1."""
    everything = range(layout.width)
    matches = [index for index in everything if layout.name(index) == wanted]
    matches = matches or [index for index in everything if _key(layout.name(index)) == _key(wanted)]
    matches = matches or [index for index in everything if str(index + 1) == wanted]
    if len(matches) > 1:
        positions = " or ".join(str(index + 1) for index in matches)
        raise CredenceError(f"several columns are named {wanted!r}; give the position instead, {positions}")
    if not matches:
        raise CredenceError(f"there is no column {wanted!r}; choose from {layout.names(everything)}")
    return matches[0]


def only_numeric_column(layout: Layout, taken: int | None, notes: list[str]) -> int:
    """The one column with numbers, apart from `taken` and a column that counts the rows."""
    others = [index for index in range(layout.width) if index != taken]
    if not others:
        raise CredenceError("its only column is the column of scales; add a column of observations")
    if len(others) == 1:
        return others[0]
    numeric = [index for index in others if any(map(is_number, layout.cells(index)))]
    counter = [index for index in numeric[:1] if layout.header and _counts_rows(layout.cells(index))]
    if len(numeric) - len(counter) != 1:
        raise CredenceError(_which_column(layout, numeric if len(numeric) > 1 else others))
    notes.append(f"Read {layout.name(numeric[-1])!r}, the only column with numbers{' but row numbers' * len(counter)}.")
    return numeric[-1]


def _counts_rows(cells: list[str]) -> bool:
    return len(cells) > 2 and any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))


def _which_column(layout: Layout, candidates: Sequence[int]) -> str:
    choice = f"choose one of {layout.names(candidates)} with --column"
    row = layout.body[0]
    if not layout.header and len(layout.body) == 1:
        return f"row {row.number} holds all the numbers; put one number on each line"
    if not layout.header and row.width == 2 and row.cells[0].lstrip("-+−").isdigit() and row.cells[1].isdigit():
        return (
            f"row {row.number} could be two numbers or one with a decimal comma; {choice}, "
            "or put a name above the single column"
        )
    return f"it has several columns that could hold the data; {choice}"
