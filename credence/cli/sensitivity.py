"""`credence sensitivity`: how much the posterior depends on the prior and the likelihood, at the data in hand."""

from typing import Annotated, Any

import typer

from credence.cli import options
from credence.cli.output import Status, print_json, print_sections, require_one_format
from credence.errors import CredenceError


def _towards(part: str) -> Any:
    return typer.Option(metavar="DENSITY", help=f'A contaminant of {part}, or "power".')


def sensitivity(
    likelihood: Annotated[
        str, typer.Option(help='The errors, as "student_t(3)", or a law in theta: "poisson(theta)".')
    ],
    data: options.DataOption = None,
    family: Annotated[
        options.Family | None,
        typer.Option(help="What is unknown. Not for a likelihood in theta.", case_sensitive=False),
    ] = None,
    prior: Annotated[str | None, typer.Option(help="Prior of the one parameter (flat, or 1/sigma).")] = None,
    location_prior: options.LocationPriorOption = None,
    scale_prior: options.ScalePriorOption = None,
    column: options.ColumnOption = None,
    scale_column: options.ScaleColumnOption = None,
    toward_prior: Annotated[str | None, _towards("the prior")] = None,
    toward_location_prior: Annotated[str | None, _towards("the prior of μ")] = None,
    toward_scale_prior: Annotated[str | None, _towards("the prior of σ")] = None,
    toward_likelihood: Annotated[str | None, _towards("the likelihood")] = None,
    weight: Annotated[str | None, typer.Option(help="How likely a value x was to be recorded, as a formula.")] = None,
    toward_weight: Annotated[str | None, typer.Option(help="A contaminant of the weight.")] = None,
    delta: Annotated[str | None, typer.Option(help="List the observations that matter most if moved this far.")] = None,
    as_json: options.JsonOption = False,
    latex: options.LatexOption = False,
) -> int:
    """Measure how much the posterior depends on the model. With no contaminant, try the usual ones and rank them."""
    require_one_format(as_json, latex)
    if (table := options.load_table(data, column, scale_column)) is None:
        raise CredenceError("sensitivity is measured at the data in hand; give them with --data FILE")
    from credence.cli.sensitivity_report import Inquiry

    inquiry = Inquiry(_model(family, likelihood, prior, location_prior, scale_prior), table, weight)
    named = {
        "prior": toward_prior, "location_prior": toward_location_prior, "scale_prior": toward_scale_prior,
        "likelihood": toward_likelihood, "other_weight": toward_weight,
    }  # fmt: skip
    towards = {part: spec for part, spec in named.items() if spec is not None}
    if delta is not None and not towards:
        raise CredenceError("--delta needs a contaminant; add --toward-prior or --toward-likelihood")
    sections, record = inquiry.measured(towards, delta) if towards else inquiry.ranked()
    if as_json:
        print_json(record)
    else:
        print_sections(sections, latex)
    return Status.MET


def _model(family: options.Family | None, likelihood: str, *priors: str | None) -> Any:
    from credence.formulas.syntax import read

    prior, location_prior, scale_prior = priors
    has_joint_prior = location_prior is not None or scale_prior is not None
    if not read(likelihood).names() & {"theta", "θ"}:
        return options.build_model(options.choose_family(family, True, has_joint_prior), likelihood, *priors)
    if family or has_joint_prior:
        raise CredenceError("a likelihood in theta is a model by itself; leave out --family and use --prior")
    from credence.models.general import Model

    return Model("flat" if prior is None else prior, likelihood)
