"""What each observation does to the estimate, for all of them at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from credence.analysis.response import Added, Response, response_of, sources_of
from credence.analysis.response.edits import Shifts, mode_of
from credence.densities.specification import Specification
from credence.display import Displayed, Summary, rounded
from credence.errors import CredenceError
from credence.formulas.arithmetic import Array
from credence.posterior.sample import read_numbers
from credence.progress import working

_SHOWN = 10
_STEP_IN = 1.02


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Displayed):
    """One entry for each observation, in the order of the data.

    `shifts` is the estimate less the estimate without that observation, with a column for each of `parameters`; it is
    nan where the others alone give no such estimate. An observation is `past_peak` if it would pull harder from nearer
    the estimate, and `discounted` if that holds even from half its distance.
    """

    values: Array
    parameters: tuple[str, ...]
    statistic: str
    spread: Array
    shifts: Array
    offsets: Array
    past_peak: Array
    discounted: Array

    @property
    def shift(self) -> Array:
        """The shifts of the first parameter."""
        return self.shifts[:, 0]

    def outliers(self, side: str) -> list[int]:
        """The positions in the data of the discounted observations on one side, the most extreme first."""
        distances = self.offsets * {"left": -1, "right": 1}[side]
        found = np.flatnonzero(self.discounted & (distances > 0))
        return [int(i) for i in found[np.argsort(-distances[found], kind="stable")]]

    def summary(self) -> Summary:
        order = np.argsort(-np.abs(np.nan_to_num(self.offsets)), kind="stable")[:_SHOWN]
        states = np.where(self.discounted, "discounted", np.where(self.past_peak, "past its peak", "at full pull"))
        rows = [(int(i), self.values[i], *map(rounded, self.shifts[i], self.spread / 100), states[i]) for i in order]
        header = ("index", "x", *(f"moves {name} by" for name in self.parameters), "state")
        shown = "each observation" if len(order) == len(self.values) else f"the {_SHOWN} farthest observations"
        note = f"{self.discounted.sum()} of {len(self.values)} are discounted."
        return Summary(
            f"What {shown} do{'es' * shown.startswith('each')} to the {self.statistic}", rows, header, [note]
        )


def diagnose(spec: Specification, data: Any, scales: Any = None) -> Diagnosis:
    """How much each observation moves the estimate, and whether the model has started to discount it."""
    values = read_numbers(data)
    if not len(values):
        raise CredenceError("there are no observations to diagnose; give some data")
    sources, index = sources_of(spec, values, scales)
    kinds: dict[Any, list[int]] = {}
    for i, source in enumerate(sources):
        kinds.setdefault((source.errors, source.position is None), []).append(i)
    with working("Weighing each observation"):
        response = response_of(spec, sources)
        shifts = np.empty((len(sources), len(response.names)))
        past_peak, discounted = np.zeros((2, len(sources)), bool)
        for (_, is_zero), members in kinds.items():
            rows = np.array(members)
            shifts[rows] = -response.shifts(removed=rows).values
            if not is_zero:
                past_peak[rows] = _pulls_harder_from_nearer(response, rows, 1.0)
            if len(rows := rows[past_peak[rows]]):
                discounted[rows] = _pulls_harder_from_nearer(response, rows, 0.5)
    described = response.names, response.statistic, response.spread
    return Diagnosis(
        values.floats(), *described, shifts[index], response.offsets[index], past_peak[index], discounted[index]
    )


def _pulls_harder_from_nearer(response: Response, rows: Array, fraction: float) -> Array:
    """Whether each source, at this fraction of its distance, pulls less than it does a step nearer or much nearer."""
    errors = response.sources[rows[0]].errors
    scales = np.array([float(response.sources[i].scale) for i in rows])
    centre, width = (value * scales * response.unit for value in mode_of(errors))
    residuals = response.offsets[rows] - centre
    direction, distance = np.sign(residuals), fraction * np.minimum(np.abs(residuals), 1e250 * width)

    def moved(to: Array) -> Shifts:
        values, doubts = response.shifts([Added(errors, centre + direction * to, scales)], rows)
        return Shifts(direction * values[:, 0], doubts[:, 0])

    here = Shifts(*np.zeros((2, len(rows)))) if fraction == 1 else moved(distance)
    # So far out that the pull has vanished, a small step shows nothing; a few widths from the estimate does.
    nearer = moved(np.where(distance > 100 * width, 3 * width, distance / _STEP_IN))
    return np.asarray(nearer.values - here.values > nearer.errors + here.errors)
