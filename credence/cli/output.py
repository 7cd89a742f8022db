"""Printing reports, writing files, and the exit status."""

import json
import shutil
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path

import typer

from credence.display import Summary
from credence.errors import CredenceError

_WIDEST = 110


class Status(IntEnum):
    MET = 0
    OTHER_OUTCOME = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    CONTRADICTED = 4


def require_one_format(as_json: bool, latex: bool) -> None:
    """Refuse two formats for the one standard output."""
    if as_json and latex:
        raise CredenceError("--json and --latex both print to standard output; choose one")


def print_sections(sections: Iterable[Summary], latex: bool = False) -> None:
    """Print each section as soon as it is known."""
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    for number, section in enumerate(sections):
        if number:
            typer.echo()
        if latex:
            typer.echo(section.latex())
        else:
            title, newline, rest = section.text(width).partition("\n")
            typer.echo(typer.style(title, bold=True) + newline + rest)


def print_json(record: object) -> None:
    """Print strict JSON."""
    typer.echo(json.dumps(record, indent=2, allow_nan=False))


def require_writable(path: Path | None, option: str, suffixes: tuple[str, ...], data: str | None) -> None:
    """Refuse, before any work, a target that cannot be written or that is probably something else."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise CredenceError(f"{option} writes a {' or '.join(suffixes)} file, and {str(path)!r} is none; rename it")
    if not path.parent.is_dir() or path.is_dir():
        raise CredenceError(f"{option} cannot write {str(path)!r}; name a file in a folder that exists")
    if data and path.exists() and Path(data).exists() and path.samefile(data):
        raise CredenceError(f"{option} would overwrite the data file; choose another name")


def write(path: Path, content: bytes) -> None:
    """Write a finished file, and say so on standard error."""
    try:
        path.write_bytes(content)
    except OSError as failure:
        raise CredenceError(f"cannot write {str(path)!r}: {failure.strerror}; choose another place") from None
    typer.echo(f"Wrote {str(path)!r}", err=True)
