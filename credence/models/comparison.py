"""Candidate models in one table."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from credence.display import Displayed, Summary, rounded
from credence.errors import AccuracyError, CredenceError, Undecided
from credence.models.base import Numbers, OutlierModel
from credence.progress import working
from credence.verdicts import Outcome, Verdict
from credence.verdicts.parameters import parameters_of

LARGEST_SIMULATED_SAMPLE = 10_000
"""Without data, influence and confirmation are computed for samples up to this size."""

_Figure = TypeVar("_Figure")


class Candidate(NamedTuple):
    """One model's row. A figure that could not be worked out is None, and `gaps` says why."""

    name: str
    verdict: Verdict
    breakdown: int | None
    peak_influence: float | None
    """The largest shift of an estimate, in posterior standard deviations."""
    rejection_distance: float | None
    gaps: tuple[str, ...]

    @property
    def outcome(self) -> Outcome:
        return self.verdict.outcome


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """The candidates, in the order given."""

    rows: tuple[Candidate, ...]

    def summary(self) -> Summary:
        def cell(figure: float | None, show: Callable[[float], str], infinite: str = "") -> str:
            return "?" if figure is None else infinite if math.isinf(figure) else show(figure)

        rows = [
            (
                row.name,
                row.outcome.value,
                cell(row.breakdown, str),
                cell(row.peak_influence, lambda size: f"{rounded(size, max(0.01, size / 1000))} sd", "unbounded"),
                cell(row.rejection_distance, "{:.2g}".format, "over 1e250" if row.outcome == "rejected" else "never"),
            )
            for row in self.rows
        ]
        first = self.rows[0].verdict
        return Summary(
            f"Models against {first.left} left and {first.right} right outliers among {first.n} observations",
            rows,
            ("model", "outliers", "breakdown", "peak influence", "rejection distance"),
            [f"{row.name}: {gap}" for row in self.rows for gap in row.gaps],
        )


def compare(
    models: Iterable[OutlierModel] | Mapping[str, OutlierModel],
    n: int = 20,
    left: int = 0,
    right: int | None = None,
    bulk: Numbers = None,
    budget: float | None = None,
) -> Comparison:
    """Outcome, breakdown, peak influence and rejection distance of each model, by default for one right outlier.

    The ordinary observations are `bulk`, which then sets `n`, or else evenly spaced quantiles of each model's
    likelihood. A mapping names the rows.

    >>> from credence import Location
    >>> compare({name: Location(likelihood=name) for name in ("normal", "laplace", "student_t(3)")}, n=20)
    Models against 0 left and 1 right outliers among 20 observations
      model         outliers    breakdown  peak influence  rejection distance
      normal        compromise  0          unbounded       never
      laplace       bounded     0          0.25 sd         never
      student_t(3)  rejected    9          0.33 sd         11
    """
    if isinstance(models, Mapping):
        named = list(models.items())
    else:
        named = [("", model) for model in (models if isinstance(models, Iterable) else [models])]
    if not named or not all(isinstance(model, OutlierModel) for _, model in named):
        raise CredenceError("compare takes a list of models, such as [cr.Location(...), cr.Location(...)]")
    right = int(not left) if right is None else right
    n = n if bulk is None else len(bulk) + left + right
    rows = []
    with working("Comparing models", len(named)) as advance:
        for name, model in named:
            verdict = model.check(n, left, right, budget=budget)
            rows.append(_candidate(str(name) or model.describe(), model, verdict, bulk))
            advance()
    return Comparison(tuple(rows))


def _candidate(name: str, model: OutlierModel, verdict: Verdict, bulk: Numbers) -> Candidate:
    from credence.analysis.typical import typical_bulk

    gaps = []

    def attempt(figure: Callable[[], _Figure]) -> _Figure | None:
        try:
            return figure()
        except (Undecided, AccuracyError) as gap:
            gaps.append(str(gap))
            return None

    def measured() -> tuple[float, float]:
        if verdict.outcome == Outcome.UNDECIDED:
            raise Undecided(verdict.reason)
        if verdict.outcome not in (Outcome.REJECTED, Outcome.BOUNDED):
            return math.inf, math.inf
        if (bulk is None and verdict.n > LARGEST_SIMULATED_SAMPLE) or parameters_of(model.spec):
            raise Undecided(f"influence needs numerical parameters and n up to {LARGEST_SIMULATED_SAMPLE:,}")
        count, side = max((verdict.left, "left"), (verdict.right, "right"))
        ordinary = typical_bulk(model.spec, verdict.n - verdict.left - verdict.right) if bulk is None else bulk
        curve = model.influence(ordinary, count, side)
        return curve.peak_influence, curve.rejection_distance()

    breakdown = attempt(lambda: model.breakdown(verdict.n))
    peak, distance = attempt(measured) or (None, None)
    return Candidate(name, verdict, breakdown, peak, distance, tuple(dict.fromkeys(gaps)))
