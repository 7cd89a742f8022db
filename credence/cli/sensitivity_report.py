"""What `credence sensitivity` prints, as sections and as a JSON record."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from credence.cli.data import Table
from credence.display import Summary
from credence.errors import AccuracyError, Undecided
from credence.models.general import Model
from credence.models.perturbed import sensitivity
from credence.perturbation.alternatives import Alternative, alternatives, prior_alternatives
from credence.perturbation.paths import POWER
from credence.perturbation.result import Sensitivity
from credence.progress import working

Report = tuple[list[Summary], dict[str, Any]]

_PARTS = {"prior": "prior", "location_prior": "prior of μ", "scale_prior": "prior of σ", "likelihood": "likelihood"}
_STRENGTHS = ((0.1, "negligible"), (0.5, "small"), (2.0, "large"), (math.inf, "decisive"))
_SHOWN = 5


class _Trial(NamedTuple):
    change: str
    pull: float
    """The posterior standard deviation of the score."""
    shifts: dict[str, float | None]
    ratio: float | None
    is_zero_by_tails: bool

    @property
    def strength(self) -> str:
        return next(word for limit, word in _STRENGTHS if self.pull <= limit)


def _plain(value: float | None) -> float | str | None:
    """JSON has no infinity."""
    return value if value is None or math.isfinite(value) else str(value)


def _short(value: float | None, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}.2g}" if abs(value) < 10 else f"{value:{sign}.3g}"


def _shifts(result: Sensitivity, direction: str) -> dict[str, float | None]:
    effects = {name: result.effect(direction, name) for name in result.study.parameters}
    # A shift that symmetry cancels is rounding error, on the scale of the pull.
    noise = 1e-7 * result.effect(direction).pull
    shifts = {
        name: e.mean / e.posterior_std if e.mean is not None and e.posterior_std else None
        for name, e in effects.items()
    }
    return {name: 0.0 if shift and abs(shift) < noise else shift for name, shift in shifts.items()}


@dataclass(frozen=True)
class Inquiry:
    """A model, the data of a file, and the weight under which they were recorded."""

    model: Any
    table: Table
    weight: str | None

    def _result(self, towards: dict[str, Any]) -> Sensitivity:
        return sensitivity(self.model, self.table.values, scales=self.table.scales, weight=self.weight, **towards)

    def _opening(self) -> Report:
        notes = [f"{len(self.table.values)} observations of {self.table.column}.", *self.table.notes]
        if self.weight:
            notes.append(f"A value x is recorded in proportion to {self.weight}.")
        if not isinstance(self.model, Model) and self.model.spec.family == "location" and not self.table.scales:
            notes.append("The scale is fixed by the likelihood; use --family location-scale if it is unknown.")
        record = {"model": self.model.describe(), "n": len(self.table.values), "data_notes": self.table.notes}
        return [Summary(f"Model: {self.model.describe()}", notes=notes)], record

    def measured(self, towards: dict[str, Any], delta: str | None) -> Report:
        """Every measure for the contaminants given."""
        (sections, record), result = self._opening(), self._result(towards)
        sections.append(result.summary())
        record |= {"towards": dict(result.towards), "notes": result.notes}
        record |= {name: _plain(value) for name, value in result.measures().items()}
        record["effects"] = {
            direction: {
                name: {key: _plain(value) for key, value in result.effect(direction, name)._asdict().items()}
                for name in result.study.parameters
            }
            for direction in result.towards
        }
        if record.get("gdet") is not None:
            record |= {"matrix": result.matrix.tolist(), "eigenvalues": result.eigenvalues.tolist()}
            rows = [(value, *vector) for value, vector in zip(result.eigenvalues, result.eigenvectors.T, strict=True)]
            sections.append(Summary("Most and least sensitive directions", rows, ("sensitivity", *result.directions)))
        if delta is not None:
            influence = result.influence(delta)
            record["influence"] = [None if math.isnan(value) else value for value in influence.tolist()]
            top = [i for i in np.argsort(-influence, kind="stable")[:_SHOWN] if not math.isnan(influence[i])]
            rows = [(self.table.rows[i], self.table.values[i], f"{influence[i]:.3g}") for i in top]
            header = "row", "value", "relative change in gdet"
            sections.append(Summary(f"Most influential observations, each moved by {delta}", rows, header))
        return sections, record

    def _candidates(self) -> Iterator[tuple[str, Alternative]]:
        data = np.array(self.table.values, float)
        if isinstance(self.model, Model):
            yield from (("prior", other) for other in prior_alternatives(self.model.prior, data))
            yield "likelihood", Alternative("raised to a power", POWER)
            return
        spec = self.model.spec
        priors = (
            {"location_prior": spec.prior, "scale_prior": spec.scale_prior}
            if spec.scale_prior
            else {"prior": spec.prior}
        )
        for part, prior in priors.items():
            yield from ((part, other) for other in prior_alternatives(prior, data))
        yield from (("likelihood", other) for other in alternatives(spec.likelihoods[0]))

    def _trial(self, part: str, other: Alternative) -> _Trial:
        result, direction = self._result({part: other.spec}), "likelihood" if part == "likelihood" else "prior"
        ratio = result.measures()["s22" if part == "likelihood" else "s11"]
        result.posterior_variance(direction)  # raises the reason if it is undecided
        pull, by_tails = result.effect(direction).pull, ratio == 0 and bool(result.notes)
        return _Trial(f"{_PARTS[part]} {other.words}", pull, _shifts(result, direction), ratio, by_tails)

    def ranked(self) -> Report:
        """The usual contaminants, from the one that moves the posterior most."""
        (sections, record), candidates = self._opening(), list(self._candidates())
        trials, failures = [], []
        with working("trying contaminants", len(candidates)) as advance:
            for part, other in candidates:
                try:
                    trials.append(self._trial(part, other))
                except (AccuracyError, Undecided) as doubt:
                    failures.append(f"Undecided for the {_PARTS[part]} {other.words}: {doubt}.")
                advance()
        if not trials:
            raise Undecided(failures[0])
        trials.sort(key=lambda trial: -trial.pull)
        record["ranking"] = [
            {
                "change": t.change,
                "effect": t.strength,
                "pull": _plain(t.pull),
                "shift": t.shifts,
                "ratio": _plain(t.ratio),
            }
            for t in trials
        ]
        return [*sections, _ranking(trials, failures)], record | {"notes": failures}


def _ranking(trials: list[_Trial], failures: list[str]) -> Summary:
    header = "change", "effect", "pull", *(f"shift of {name}" for name in trials[0].shifts), "ratio"
    rows = [
        (
            t.change,
            t.strength,
            _short(t.pull),
            *(_short(s, "+") for s in t.shifts.values()),
            _short(t.ratio) + "*" * t.is_zero_by_tails,
        )
        for t in trials
    ]
    notes = [
        "Pull is the fastest that any posterior mean can move, and shift how fast the parameter's does, in posterior "
        "standard deviations for the whole change. Both are rates at your model, not the full move.",
        "Ratio is s11 or s22: the posterior's divergence over the model's. – means that it has no value, as under an "
        "improper prior.",
    ]
    if any(trial.is_zero_by_tails for trial in trials):
        notes.append("* 0 only because the change in the model has infinite variance. It does not mean robust.")
    top = trials[0]
    title = f"The posterior depends most on this: {top.change} ({top.strength})"
    return Summary(
        "No change that was tried matters" if top.strength == "negligible" else title, rows, header, [*notes, *failures]
    )
