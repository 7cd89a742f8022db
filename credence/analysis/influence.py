"""The influence curve: how far the estimate moves as new observations go ever farther out."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credence.analysis.response import Added, Response, response_of, sources_of
from credence.analysis.response.edits import mode_of
from credence.densities import Density
from credence.densities.specification import Specification
from credence.display import Displayed, Summary, rounded
from credence.errors import AccuracyError, CredenceError, Undecided
from credence.formulas.arithmetic import Array
from credence.posterior.sample import read_numbers, read_scales
from credence.progress import working
from credence.verdicts import Outcome, Verdict, decide

FARTHEST = 1e250
"""Distances are followed out to this many widths of the errors."""

_NEAR = np.geomspace(1 / 16, 256, 37)
_FAR = np.array([1e3, 1e4, 1e6, 1e9, 1e15, 1e30, 1e60, 1e120, FARTHEST])
_SETTLED = 1e-3
_MOST_POINTS = 100_000


class Peak(NamedTuple):
    """The largest shift of one parameter's estimate. `distance` is infinite if the shift never turns back."""

    parameter: str
    distance: float
    shift: float


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Displayed):
    """The shift of the estimate against the position of new observations. Each part is computed when first read.

    Distances and shifts are on the line, so in a scale model they are logarithms of ratios. A distance is measured
    from the estimate without the new observations.
    """

    verdict: Verdict
    side: str
    points: int
    _response: Response
    _newcomers: tuple[tuple[Density, float, int], ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters: θ, log σ, or μ and log σ."""
        return self._response.names

    @property
    def statistic(self) -> str:
        """The estimate that is followed: "mean", or "median" where the mean is missing or never recovers."""
        return self._response.statistic

    @property
    def baseline(self) -> Array:
        """Each parameter's estimate without the new observations."""
        return np.array([float(value) for value in self._response.estimate])

    @property
    def spread(self) -> Array:
        """Each parameter's posterior standard deviation without them (with medians, the interquartile range/1.349)."""
        return self._response.spread

    @cached_property
    def width(self) -> float:
        """The scale of the new observations' errors."""
        return min(mode_of(errors)[1] * scale for errors, scale, _ in self._newcomers) * self._response.unit

    @property
    def _direction(self) -> int:
        return 1 if self.side == "right" else -1

    def shifts_at(self, distances: Any) -> Array:
        """The shifts, a column for each parameter, with the new observations at each of these distances."""
        offsets = self._direction * np.atleast_1d(np.asarray(distances, float))
        newcomers = self._newcomers
        stagger = [0.0] * len(newcomers)
        if len(self.parameters) > 1 or any(errors.poles for errors, _, _ in newcomers):
            # Coinciding values could make the posterior improper, so these spread over one width.
            newcomers = tuple((errors, scale, 1) for errors, scale, size in newcomers for _ in range(size))
            stagger = [self.width * i / len(newcomers) for i in range(len(newcomers))]
        added = [
            Added(errors, offsets, np.full(len(offsets), scale), size, step)
            for (errors, scale, size), step in zip(newcomers, stagger, strict=True)
        ]
        shifts = self._response.shifts(added).values
        if np.isnan(shifts).any():
            raise AccuracyError("the new observations leave the posterior without this estimate; use a proper prior")
        return shifts

    def position(self, distance: Any) -> Any:
        """The value x at a distance."""
        on_line = self.baseline[0] + self._direction * distance
        with np.errstate(over="ignore"):
            return np.exp(on_line) if self.verdict.spec.family == "scale" else on_line

    @property
    def _stays_near(self) -> bool:
        return self.verdict.outcome in (Outcome.REJECTED, Outcome.BOUNDED, Outcome.UNDECIDED)

    @cached_property
    def _scan(self) -> tuple[Array, Array]:
        """Shifts on a ladder of distances that goes on until they have settled."""
        distances = max(self.width, self.spread[0]) * _NEAR
        with working("Following the influence curve"):
            shifts = self.shifts_at(distances)
            for rung in distances[-1] / _NEAR[-1] * _FAR:
                limit = 0 if self.verdict.outcome == Outcome.REJECTED else shifts[-1]
                if not math.isfinite(rung):
                    break
                distances, shifts = np.append(distances, rung), np.vstack([shifts, self.shifts_at(rung)])
                if (np.abs(shifts[-1] - limit) < _SETTLED * self.spread).all():
                    break
        return distances, shifts

    @cached_property
    def peaks(self) -> tuple[Peak, ...]:
        """The peak for each parameter."""
        if not self._stays_near:
            return tuple(Peak(name, math.inf, math.inf) for name in self.parameters)
        return tuple(map(self._peak, range(len(self.parameters))))

    def _peak(self, column: int) -> Peak:
        from scipy.optimize import minimize_scalar

        distances, shifts = self._scan
        sizes, name = np.abs(shifts[:, column]), self.parameters[column]
        top = int(sizes.argmax())
        if sizes[top] - sizes[-1] <= 2 * self._response.tolerance * self.spread[column]:
            return Peak(name, math.inf, float(shifts[-1, column]))
        best = minimize_scalar(
            lambda log_distance: -abs(self.shifts_at(math.exp(log_distance))[0, column]),
            bounds=np.log(distances[[max(top - 1, 0), top + 1]]),
            options={"xatol": self._response.tolerance / 20},
        )
        return Peak(name, math.exp(best.x), float(self.shifts_at(math.exp(best.x))[0, column]))

    @property
    def peak(self) -> float:
        """The x at which the first parameter's estimate has moved most; infinitely far if it never turns back."""
        return float(self.position(self.peaks[0].distance))

    @property
    def peak_shift(self) -> float:
        """The shift there; its limit if it never turns back."""
        return self.peaks[0].shift

    @property
    def peak_influence(self) -> float:
        """The largest shift of any parameter, in units of its `spread`."""
        return float(max(abs(peak.shift) / unit for peak, unit in zip(self.peaks, self.spread, strict=True)))

    def rejection_distance(self, tol: float = 0.1) -> float:
        """The distance past which no estimate is moved by more than `tol` times its `spread`.

        It is infinite if the outliers are not rejected, or only beyond 10²⁵⁰ widths.
        """
        from scipy.optimize import brentq

        if not 2 * _SETTLED <= tol < math.inf:
            raise CredenceError(f"tol is in posterior standard deviations; give {2 * _SETTLED} or more, not {tol}")
        if self.verdict.outcome == Outcome.UNDECIDED:
            raise Undecided(self.verdict.reason)
        if self.verdict.outcome != Outcome.REJECTED:
            return math.inf

        def excess(log_distance: float) -> float:
            return float((np.abs(self.shifts_at(math.exp(log_distance))) / self.spread).max() / tol - 1)

        distances, shifts = self._scan
        moved = list(distances[(np.abs(shifts) > tol * self.spread).any(axis=1)])
        moved += [
            peak.distance for peak, unit in zip(self.peaks, self.spread, strict=True) if abs(peak.shift) > tol * unit
        ]
        if not moved:
            return 0.0
        beyond = distances[distances > max(moved)]
        if not len(beyond):
            return math.inf
        with working("Finding where rejection starts"):
            return math.exp(
                brentq(lambda u: math.atan(excess(u)), math.log(max(moved)), math.log(beyond[0]), xtol=1e-5)
            )

    @cached_property
    def distances(self) -> Array:
        """The distances of the curve: even near the data, geometric far from them, and well past the peak."""
        unit = max(self.width, self.spread[0])
        reach = 30 * unit
        if self.verdict.outcome == Outcome.REJECTED:
            distances, shifts = self._scan
            reach = min(max(reach, 8 * distances[np.abs(shifts[:, 0]).argmax()]), distances[-1])
        return np.asarray(unit * np.sinh(np.linspace(0, math.asinh(reach / unit), self.points)))

    @property
    def x(self) -> Array:
        """The curve's positions."""
        return np.asarray(self.position(self.distances))

    @cached_property
    def shifts(self) -> Array:
        """The curve, with a column for each parameter."""
        with working("Computing the influence curve"):
            return self.shifts_at(self.distances)

    @property
    def shift(self) -> Array:
        """The curve for the first parameter."""
        return self.shifts[:, 0]

    def summary(self) -> Summary:
        count = self.verdict.left + self.verdict.right
        title = f"Influence of {count} more observation{'s' * (count > 1)} on the {self.side}, on the {self.statistic}"
        rows = [
            (
                name,
                f"{self.position(distance):.3g}" if math.isfinite(distance) else "none",
                rounded(shift, max(unit / 100, abs(shift) / 1000)) if math.isfinite(shift) else "unbounded",
                rounded(abs(shift) / unit, max(0.01, abs(shift) / unit / 1000)) if math.isfinite(shift) else "",
            )
            for (name, distance, shift), unit in zip(self.peaks, self.spread, strict=True)
        ]
        notes = [f"{self.verdict.outcome.headline.capitalize()}."]
        if self.verdict.outcome == Outcome.REJECTED:
            notes.append(f"The shift is below 0.1 sd past a distance of {self.rejection_distance():.2g}.")
        return Summary(title, rows, ("of", "peak at x", "largest shift", "in sd"), notes)


def influence(
    spec: Specification, data: Any, count: int = 1, side: str = "right", scales: Any = None, points: int = 200
) -> Influence:
    """The influence of `count` observations added to `data`. Scales and likelihoods cover the data, then those."""
    if side not in ("left", "right"):
        raise CredenceError(f'side must be "left" or "right", not {side!r:.40}')
    if not isinstance(count, int | np.integer) or count < 1:
        raise CredenceError(f"count is the number of new observations; give 1 or more, not {count!r:.40}")
    if not isinstance(points, int | np.integer) or not 2 <= points <= _MOST_POINTS:
        raise CredenceError(f"points must be a whole number from 2 to {_MOST_POINTS:,}, not {points!r:.40}")
    values = read_numbers(data)
    n = len(values)
    if scales is not None and len(scales) == n:
        scales = [*scales, *[1] * count]
    verdict = decide(spec, n + count, count * (side == "left"), count * (side == "right"), scales)
    units = read_scales(scales, n + count)
    bulk = replace(spec, likelihoods=spec.likelihoods[:n]) if len(spec.likelihoods) > 1 and n else spec
    sources = sources_of(bulk, values, None if scales is None else units.take(slice(n)))[0] if n else ()
    use_mean = verdict.outcome != Outcome.REJECTED or spec.family != "location" or verdict.moment_converges(1) is True
    return Influence(
        verdict, side, points, response_of(spec, sources, use_mean), _newcomers(spec, n, count, units.floats())
    )


def _newcomers(spec: Specification, n: int, count: int, scales: Array) -> tuple[tuple[Density, float, int], ...]:
    """The error density on the line, the scale and the number of each kind of new observation."""
    if len(spec.likelihoods) == len(scales) == 1:
        kinds = {(spec.likelihoods[0], float(scales[0])): count}
    else:
        each = [(spec.likelihood(i), float(scales[i % len(scales)])) for i in range(n, n + count)]
        kinds = {kind: each.count(kind) for kind in dict.fromkeys(each)}
    return tuple((spec.on_line(f, 1 if f.support[1] > 0 else -1), scale, size) for (f, scale), size in kinds.items())
