"""`credence tails`."""

from typing import Annotated

import typer

from credence.cli.options import BudgetOption, JsonOption, LatexOption
from credence.cli.output import Status, print_json, print_sections, require_one_format
from credence.progress import working


def tails(
    density: Annotated[str, typer.Argument(help='A family or a formula: "student_t(3)", "exp(-sqrt(abs(z)))".')],
    support: Annotated[str | None, typer.Option(help='Where a formula lives: real, positive or "a,b".')] = None,
    log: Annotated[
        bool, typer.Option("--log", help="Show only the tails of log x; a formula is then positive.")
    ] = False,
    assume: Annotated[str | None, typer.Option(help='A condition on symbolic parameters: "a < 1".')] = None,
    witnesses: Annotated[bool, typer.Option("--witnesses", help="Show why C1-C3 hold: f*, g, A2 and M2.")] = False,
    budget: BudgetOption = None,
    as_json: JsonOption = False,
    latex: LatexOption = False,
) -> int:
    """Derive a density's tails, their credences and the conditions C1-C3."""
    require_one_format(as_json, latex)
    with working("Deriving the tails"):
        from credence import densities
        from credence.report.tails import derive, tail_record, tail_sections

        ends = tuple(support.strip("()[] ").split(",")) if support and "," in support else support
        default = "positive" if log else "real"
        law = densities.density(density, ends, assume=assume, default_support=default, budget=budget)
        found = derive(law, log, budget)
        records = [tail_record(each, witnesses) for each in found] if as_json else []
        sections = [] if as_json else list(tail_sections(found, witnesses))
    if as_json:
        print_json({"density": law.name, "tails": records})
    else:
        print_sections(sections, latex)
    return Status.UNDECIDED if any(each.doubt for each in found) else Status.MET
