"""The command line: general claims, one density, or one certificate."""

import argparse
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict

from credence.display import plain
from credence.errors import CredenceError, Undecided
from proofs_check.findings import Report, Status

_EXIT_STATUS = "Exit status: 0 all as expected, 1 a check failed, 2 bad input, 3 a check could not be settled."


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m proofs_check",
        description="Verify the theory behind credence. With no argument, check every claim.",
        epilog=_EXIT_STATUS,
    )
    add = parser.add_argument
    add(
        "names", nargs="*", metavar="CLAIM|FILE", help="claims such as lemma-3, or a certificate (- for standard input)"
    )
    add("--list", action="store_true", help="show the claims without checking them")
    add("--json", action="store_true", help="print one JSON object")
    add("--density", metavar="FORMULA", help="check C1-C3 and Lemmas 2, 3, 5, 6 and 7 on this density")
    add("--side", choices=("left", "right"), help="with --density: one tail only")
    add("--log", action="store_true", help="with --density: the forms for a scale parameter")
    add("--support", choices=("real", "positive"), help="with --density: where a formula holds")
    add("--budget", type=float, default=60.0, metavar="SECONDS", help="for a density or a certificate (default 60)")
    return parser


def _is_file(name: str) -> bool:
    return name == "-" or name.lower().endswith(".json") or os.path.isfile(name) or os.sep in name


def _audit(name: str, budget: float) -> Report:
    from proofs_check.audit import LARGEST_FILE, audit, read_certificate

    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise CredenceError(f"cannot read {name}: {error.strerror}; give the path of a certificate") from None
    return audit(read_certificate(data), budget)


def _run(options: argparse.Namespace) -> Report:
    if options.density is not None:
        if options.names:
            raise CredenceError("--density takes no claims or files; put the formula in quotes")
        from proofs_check.density import check_density

        return check_density(options.density, options.side, options.log, options.support, options.budget)
    if options.side or options.log or options.support:
        raise CredenceError("--side, --log and --support describe a density; add --density FORMULA")
    if any(map(_is_file, options.names)):
        if len(options.names) > 1:
            raise CredenceError("give one certificate at a time, without claims")
        return _audit(options.names[0], options.budget)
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
        return 3 if isinstance(refusal, Undecided) else 2
    print(_show(report, options.json))
    return 1 if report.having(Status.FAILED) else 0 if report.passed else 3
