"""A file as numbered rows of text cells, whether it is delimited text or a workbook."""

import csv
import io
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from typing import NamedTuple

from credence.cli.data_numbers import is_number
from credence.errors import CredenceError

MAX_BYTES = 100_000_000
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 4000
_NO_SEPARATOR = "\0"
_BROKEN_WORKBOOK = (zipfile.BadZipFile, zlib.error, OSError, LookupError, SyntaxError, TypeError, ValueError)


class Row(NamedTuple):
    """The cells of one row, stripped of spaces, and the number that an editor shows for it."""

    number: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


def read_rows(source: str, notes: list[str]) -> Iterator[Row]:
    """The rows of a file, or of standard input for "-". What is assumed on the way is added to `notes`."""
    try:
        with nullcontext(sys.stdin.buffer) if source == "-" else open(source, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CredenceError(f"it cannot be read ({error.strerror}); check the path") from None
    _require_size(len(content))
    return _workbook_rows(content, notes) if content.startswith(b"PK\x03\x04") else _text_rows(content)


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise CredenceError(f"it holds more than {MAX_BYTES // 10**6} MB; keep only the columns that you need")


def _text_rows(content: bytes) -> Iterator[Row]:
    advice = "save it as CSV UTF-8 or as .xlsx"
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise CredenceError(f"row {row} is not UTF-8 text; {advice}") from None
    if "\0" in text:
        raise CredenceError(f"it is not UTF-8 text; {advice}")
    lines = io.StringIO(text, newline=None)
    separator = _separator([line.strip(" \n") for line in islice(filter(str.strip, lines), _SAMPLE_LINES)])
    lines.seek(0)
    reader = csv.reader((line.strip(" \n") for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield Row(start, [cell.strip() for cell in cells])
            start = reader.line_num + 1
    except csv.Error as error:
        raise CredenceError(f"row {start} cannot be split into cells ({error}); check its quotes") from None


def _separator(lines: list[str]) -> str:
    if lines and (declared := re.fullmatch(r'"?sep=([,;|\t])"?', lines[0])):
        return declared[1]
    if _is_one_column(lines):
        return _NO_SEPARATOR
    # Titles mislead, and the detector's time grows faster than its input, so only the sample's last rows count.
    start = next((at for at in range(1, len(lines)) if _has_digit(lines[at]) and not _has_digit(lines[at - 1])), 0)
    sample = "\n".join([line for line in lines[start:] if _has_digit(line)][-20:] or lines)[-_SAMPLE_CHARACTERS:]
    unquoted = re.sub(r'"[^"\n]*"', "text", sample).splitlines()
    common = [mark for mark in ";\t|, " if 2 * sum(mark in line for line in unquoted) > len(unquoted)]
    marks = [mark for mark in common if mark != " "] or common
    header = lines[start - 1] if start else ""
    marks = [mark for mark in marks if mark in header] or marks
    marks = [mark for mark in marks if mark != ","] or marks  # beside another separator it is a decimal comma
    if len(marks) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect(sample, delimiters=marks)
        marks = [dialect.delimiter] if dialect and dialect.delimiter else []
    return marks[0] if marks else _NO_SEPARATOR


def _has_digit(line: str) -> bool:
    return any(map(str.isdigit, line))


def _is_one_column(lines: list[str]) -> bool:
    """Whether most lines are single numbers, and their commas, if any, cannot be separators."""
    numbers = [index for index, line in enumerate(lines) if is_number(line.strip('"'))]
    if not numbers or 2 * len(numbers) <= len(lines) - numbers[0]:
        return False
    marks = [mark for mark in ", " if all(mark in lines[index] for index in numbers)]
    if not marks or lines[numbers[0]].startswith('"'):
        return True
    return numbers[0] > 0 and not any(mark in lines[numbers[0] - 1] for mark in marks)


def _workbook_rows(content: bytes, notes: list[str]) -> Iterator[Row]:
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        written = _sheets(content, computed=False) if size <= MAX_BYTES else {}
        has_formulas = any(cell.startswith("=") for sheet in written.values() for row in sheet for cell in row)
        computed = _sheets(content, computed=True) if has_formulas else written
    except _BROKEN_WORKBOOK:
        raise CredenceError("it is not a workbook that can be read; save it as .xlsx or as CSV UTF-8") from None
    _require_size(size)
    filled = [name for name, sheet in written.items() if any(map(any, sheet))]
    if not filled:
        return
    name = next((name for name in filled if any(is_number(cell) for row in computed[name] for cell in row)), filled[0])
    if len(filled) > 1:
        notes.append(f"Read sheet {name!r}, the first with numbers, and no other.")
    width = max(map(len, written[name]))
    for number, (values, formulas) in enumerate(zip(computed[name], written[name], strict=True), start=1):
        # A formula that was never computed stays visible, and so cannot pass for a blank row.
        cells = [value or formula for value, formula in zip(values, formulas, strict=True)]
        yield Row(number, cells + [""] * (width - len(cells)) if cells else cells)


def _sheets(content: bytes, computed: bool) -> dict[str, list[list[str]]]:
    import openpyxl

    sheets = {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, which we do not read
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed).worksheets:
            sheet.reset_dimensions()  # some programs record too small a range
            rows = sheet.iter_rows(values_only=True)
            sheets[sheet.title] = [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
    return sheets
