"""The command line: general claims, one density, or one certificate."""

import argparse
import json
import shutil
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import asdict

from credence.display import plain
from credence.errors import CredenceError
from proofs_check.findings import Report, Status

_EXIT_STATUS = "Exit status: 0 all as expected, 1 a check failed, 2 bad input, 3 a check could not be settled."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m proofs_check",
        description="Verify the theory behind credence. With no argument, check every claim.",
        epilog=_EXIT_STATUS,
    )
    parser.add_argument("names", nargs="*", metavar="CLAIM", help="claims to check, such as lemma-3 or theorem-1")
    parser.add_argument("--list", action="store_true", help="show the claims without checking them")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _run(options: argparse.Namespace) -> Report:
    from proofs_check.claims import verify

    return verify(options.names)


def _table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns. On a terminal the last one wraps; in a pipe each row is one line."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)][:-1]
    room = max(shutil.get_terminal_size().columns - sum(widths), 30) if sys.stdout.isatty() else sys.maxsize
    indent = "\n" + " " * sum(widths)
    return "\n".join("".join(map(str.ljust, row, widths)) + indent.join(textwrap.wrap(row[-1], room)) for row in cells)


def _list_claims(as_json: bool) -> str:
    from proofs_check.claims import all_claims

    statements = {name: claim.statement for name, claim in all_claims().items()}
    return json.dumps(statements, indent=2) if as_json else _table(list(statements.items()))


def _show(report: Report, as_json: bool) -> str:
    if as_json:
        return json.dumps({**asdict(report), "passed": report.passed}, indent=2)
    summary = report.summary()
    return "\n".join([plain(summary.title), _table(summary.rows), *summary.notes])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options = _parser().parse_args(arguments)
    if options.list:
        print(_list_claims(options.json))
        return 0
    try:
        report = _run(options)
    except CredenceError as refusal:
        print(f"error: {plain(refusal)}", file=sys.stderr)
        return 2
    print(_show(report, options.json))
    return 1 if report.having(Status.FAILED) else 0 if report.passed else 3
