"""The options that several commands share, and the model that they describe."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from credence.errors import CredenceError

if TYPE_CHECKING:
    from credence.cli.data import Table
    from credence.models.families import Location, LocationScale, Scale


class Family(StrEnum):
    LOCATION = "location"
    SCALE = "scale"
    LOCATION_SCALE = "location-scale"


FamilyOption = Annotated[
    Family | None,
    typer.Option(help="What is unknown. Needed with --data; otherwise location.", case_sensitive=False),
]
LocationPriorOption = Annotated[str | None, typer.Option(help="Prior of μ in a location-scale model (flat).")]
ScalePriorOption = Annotated[str | None, typer.Option(help="Prior of σ in a location-scale model (1/sigma).")]
DataOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="CSV, TSV, xlsx or one number a line; - reads standard input.")
]
ColumnOption = Annotated[str | None, typer.Option(help="The column of --data that holds the observations.")]
ScaleColumnOption = Annotated[str | None, typer.Option(help="A column of --data with each observation's own scale.")]
BudgetOption = Annotated[float | None, typer.Option(min=0, help="Seconds allowed for each symbolic step (10).")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
LatexOption = Annotated[bool, typer.Option("--latex", help="Print LaTeX for a paper.")]


def choose_family(family: Family | None, has_data: bool, has_joint_prior: bool) -> Family:
    """The family asked for, or the one that the other options leave no doubt about."""
    if family:
        return family
    if has_joint_prior:
        return Family.LOCATION_SCALE
    if has_data:
        raise CredenceError(
            "with --data, give --family: location-scale if the spread is unknown (the usual case), "
            "location if the likelihood's scale is known, or scale for data measured from 0"
        )
    return Family.LOCATION


def build_model(
    family: Family, likelihood: str, prior: str | None, location_prior: str | None, scale_prior: str | None
) -> Location | Scale | LocationScale:
    """The model that the options describe; a prior that is None takes the family's default."""
    from credence.models.families import Location, LocationScale, Scale

    if family is Family.LOCATION_SCALE:
        if prior is not None:
            raise CredenceError("a location-scale model has two priors; use --location-prior and --scale-prior")
        priors = {"location_prior": location_prior, "scale_prior": scale_prior}
        return LocationScale(likelihood, **{name: text for name, text in priors.items() if text is not None})
    if location_prior is not None or scale_prior is not None:
        raise CredenceError(f"a {family} model has one prior; use --prior, or --family location-scale")
    model = Location if family is Family.LOCATION else Scale
    return model(likelihood=likelihood) if prior is None else model(prior, likelihood)


def load_table(data: str | None, column: str | None, scale_column: str | None) -> Table | None:
    """The observations of --data, if it was given."""
    if data is None:
        if column is not None or scale_column is not None:
            raise CredenceError("--column and --scale-column name columns of a file; give the file with --data")
        return None
    from credence.cli.data import read_table

    return read_table(data, column, scale_column)
