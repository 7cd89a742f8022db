"""The command line. Nothing heavy is imported until a command runs."""

import io
import sys

import typer

from credence.cli.check import check
from credence.cli.families import families
from credence.cli.output import Status
from credence.cli.sensitivity import sensitivity
from credence.cli.tails import tails
from credence.display import plain
from credence.errors import CredenceError, Undecided

app = typer.Typer(
    help="Tells whether a prior and a likelihood reject outliers.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (check, tails, sensitivity, families):
    app.command()(command)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. Any refusal becomes one line on standard error."""
    try:
        return int(app(arguments or ["--help"], prog_name="credence", standalone_mode=False) or 0)
    except typer.TyperException as mistake:
        message, status = f"{mistake.format_message().removesuffix('.')}; see --help", Status.BAD_INPUT
    except Undecided as doubt:
        message, status = f"undecided: {doubt}", Status.UNDECIDED
    except CredenceError as refusal:
        message, status = str(refusal), Status.BAD_INPUT
    typer.echo(f"credence: {plain(message)}", err=True)
    return status


def main() -> None:
    """The `credence` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.exit(run(sys.argv[1:]))
