"""Numbers as people write them, turned into plain numeric text with every digit kept."""

import re
from collections.abc import Callable, Sequence

from credence.errors import CredenceError

_SPACES = " \u00a0\u202f\u2009'’"


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACES}][0-9]{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+−]?[0-9]+)?")


_POINT, _COMMA = _notation(".", ","), _notation(",", ".")
_FROM_POINT = str.maketrans("−", "-", "," + _SPACES)
_FROM_COMMA = str.maketrans("−,", "-.", "." + _SPACES)
_NO_VALUE = re.compile(r"n/?a|nan|null|none|missing|[-+−]?(inf|infinity|∞)|[-–—.?]+|#[a-z/0]+[!?]?", re.IGNORECASE)
_NUMBER_LIKE = re.compile(r"[-+−–<>~≈($€£]* ?[.,]?\d[\d.,]* ?[-)%*]?")


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with a decimal point or a decimal comma."""
    return bool(_POINT.fullmatch(cell) or _COMMA.fullmatch(cell))


def is_entry(cell: str) -> bool:
    """Whether the cell is a number or stands in for one (NA, <0.5), and so cannot be a column's name."""
    return is_number(cell) or bool(_NO_VALUE.fullmatch(cell) or _NUMBER_LIKE.fullmatch(cell))


def proves_decimal_comma(cell: str) -> bool:
    """Whether the cell is a number only if its comma is a decimal mark."""
    return bool(_COMMA.fullmatch(cell) and not _POINT.fullmatch(cell))


def plain_numbers(
    cells: Sequence[str], place: Callable[[int], str], commas_elsewhere: bool, notes: list[str]
) -> tuple[str, ...]:
    """A column's cells as plain numeric text. One notation must fit them all.

    `place` names a cell by its index. `commas_elsewhere` says that the file has decimal commas, which settles 1,234.

    >>> plain_numbers(["1.234,5", "−2"], str, False, [])
    ('1234.5', '-2')
    """
    not_point, not_comma = _first_misfit(_POINT, cells), _first_misfit(_COMMA, cells)
    if not_point is not None and not_comma is not None:
        raise CredenceError(_why_unreadable(cells, place, *sorted((not_point, not_comma))))
    if not_point is None and not_comma is None:
        marked = next((index for index, cell in enumerate(cells) if "," in cell or "." in cell), None)
        if marked is not None and ("," in cells[marked]) != commas_elsewhere:
            decimal, whole = cells[marked].replace(",", "."), re.sub("[.,]", "", cells[marked])
            raise CredenceError(
                f"{place(marked)}: {cells[marked]!r} could be {decimal} or {whole}; "
                "save the column with no thousands separator and with decimal points throughout the file"
            )
    comma = not_comma is None and (not_point is not None or commas_elsewhere)
    values = tuple([cell.translate(_FROM_COMMA if comma else _FROM_POINT) for cell in cells])
    changed = next((index for index, cell in enumerate(cells) if cell != values[index]), None)
    if changed is not None:
        notes.append(f"Read {cells[changed]!r} as {values[changed]} ({place(changed)}), and the others likewise.")
    return values


def _first_misfit(notation: re.Pattern[str], cells: Sequence[str]) -> int | None:
    return next((index for index, cell in enumerate(cells) if not notation.fullmatch(cell)), None)


def _why_unreadable(cells: Sequence[str], place: Callable[[int], str], first: int, second: int) -> str:
    cell = cells[second]
    if not cell:
        return f"{place(second)} is empty; fill it in or delete the row"
    if is_number(cell):
        return (
            f"{place(second)}: {cell!r} and {cells[first]!r} ({place(first)}) use different decimal marks; "
            "use one throughout"
        )
    header = ", or name the column with --column if this row is the header" if not is_entry(cell) else ""
    return f"{place(second)}: {cell[:40]!r} is not a finite number; correct it or delete the row{header}"
