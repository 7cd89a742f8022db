"""`credence check`."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from credence.cli import options, output
from credence.cli.output import Status
from credence.errors import CredenceError
from credence.progress import working

if TYPE_CHECKING:
    from credence.cli.data import Table
    from credence.models.families import Location, LocationScale, Scale
    from credence.report.findings import Findings
    from credence.verdicts import Verdict

_DEFAULT_SIZE = 20


class Requirement(StrEnum):
    REJECTED = "rejected"
    BOUNDED = "bounded"


def check(
    likelihood: Annotated[list[str], typer.Option(help='The errors: "student_t(3)" or a formula. Repeat to compare.')],
    prior: Annotated[
        list[str] | None, typer.Option(help="Prior of θ (flat) or of σ (1/sigma). Repeat to compare.")
    ] = None,
    location_prior: options.LocationPriorOption = None,
    scale_prior: options.ScalePriorOption = None,
    family: options.FamilyOption = None,
    n: Annotated[int | None, typer.Option("-n", help=f"Observations, outliers included ({_DEFAULT_SIZE}).")] = None,
    left: Annotated[int | None, typer.Option(help="Outliers on the left (towards 0 for a scale).")] = None,
    right: Annotated[int | None, typer.Option(help="Outliers on the right (1, or those found in --data).")] = None,
    data: options.DataOption = None,
    column: options.ColumnOption = None,
    scale_column: options.ScaleColumnOption = None,
    digits: Annotated[int | None, typer.Option(min=1, help="Digits of the estimates and the confirmation.")] = None,
    no_confirm: Annotated[
        bool, typer.Option("--no-confirm", help="Skip the influence curve and the confirmation.")
    ] = False,
    require: Annotated[Requirement, typer.Option(help="The worst outcome that exits with 0.")] = Requirement.REJECTED,
    budget: options.BudgetOption = None,
    as_json: options.JsonOption = False,
    latex: options.LatexOption = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Write pictures to a png, pdf or svg file.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as one web page.")] = None,
) -> int:
    """Decide whether a model rejects outliers, and confirm it numerically.

    Exit status: 0 outliers rejected (or what --require asks), 1 another outcome, 2 bad input, 3 undecided,
    4 the numerics contradict the verdict.
    """
    output.require_one_format(as_json, latex)
    output.require_writable(plot, "--plot", (".png", ".pdf", ".svg"), data)
    output.require_writable(html, "--html", (".html", ".htm"), data)
    chosen = options.choose_family(family, data is not None, location_prior is not None or scale_prior is not None)
    table = options.load_table(data, column, scale_column)
    if table and n not in (None, len(table.values)):
        raise CredenceError(f"-n is {n}, but the file holds {len(table.values)} observations; leave -n out")
    if (left, right) in ((0, 0), (0, None), (None, 0)):
        raise CredenceError("there are no outliers to check; give --left or --right a count of 1 or more")
    with working("Checking the model"), warnings.catch_warnings():
        from credence.report.page import page
        from credence.report.reports import CheckReport, ComparisonReport

        # The report says in its own words what this warning would.
        warnings.filterwarnings("ignore", message=r"The \d+ observations tied")
        priors: Sequence[str | None] = prior or (None,)
        texts = product(likelihood, priors)
        models = [options.build_model(chosen, *each, location_prior, scale_prior) for each in texts]
        findings = _findings(models[0], table, (n, left, right), not no_confirm, digits, budget)
        report = CheckReport(findings) if len(models) == 1 else ComparisonReport.of(models, findings)
        sections = report.sections() if html or not as_json else []
        record = report.record() if as_json else None
        figure = report.figure() if plot or html else None
    if plot and figure:
        image = io.BytesIO()
        figure.savefig(image, format=plot.suffix[1:].lower(), dpi=150)
        output.write(plot, image.getvalue())
    if html:
        output.write(html, page(sections, figure).encode())
    if as_json:
        output.print_json(record)
    else:
        output.print_sections(sections, latex)
    return Status.CONTRADICTED if report.contradicted else _status(report.verdicts, require)


def _findings(
    model: Location | Scale | LocationScale,
    table: Table | None,
    counts: tuple[int | None, int | None, int | None],
    numerics: bool,
    digits: int | None,
    budget: float | None,
) -> Findings:
    from credence.report.findings import Findings
    from credence.verdicts import decide_groups

    n, left, right = counts
    if table is None:
        right = int(left is None) if right is None else right
        verdict = model.check(_DEFAULT_SIZE if n is None else n, left or 0, right, budget=budget)
        return Findings(model, verdict, None, numerics, digits, budget)
    from credence.report.observed import Observed

    observed = Observed(model, table.values, table.scales, table.rows, table.notes, (left, right), digits)
    verdict = decide_groups(model.spec, observed.choice[0].groups, budget)
    return Findings(model, verdict, observed, numerics, digits, budget)


def _status(verdicts: Sequence[Verdict], require: Requirement) -> Status:
    outcomes = {verdict.outcome.value for verdict in verdicts} - {Requirement.REJECTED.value, require.value}
    if outcomes - {"undecided"}:
        return Status.OTHER_OUTCOME
    return Status.UNDECIDED if outcomes else Status.MET
