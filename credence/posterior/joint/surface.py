"""The log posterior of (μ, log σ) in doubles.

μ is never formed. It is a centre (an observed value, or a feature of its prior) plus σ·y, and the distances between
centres come from exact differences, so clusters keep their shape at 1e100 and a spike keeps its shape at σ = 1e-5000.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise, product
from typing import TYPE_CHECKING, NamedTuple

import gmpy2
import numpy as np
import sympy as sp

from credence.densities import Density
from credence.formulas.arithmetic import Exact, rational
from credence.posterior.joint.crowds import FEWEST_POINTS, crowded_sum
from credence.posterior.joint.kernel import LOG_RANGE, Kernel, Shape, kernel_of, landmarks, shape_of, signed_sum
from credence.quadrature.batch_panels import Array

if TYPE_CHECKING:
    from credence.posterior.joint.problem import JointProblem

_CHUNK = 1 << 18
_CACHED = 40_000
"""Arrays of this many doubles stay in the processor's cache."""
_LARGE_SAMPLE = 250
_NEARBY = 100.0
"""Centres within this many σ of one another can share an origin without loss of digits."""
Range = tuple[Exact | None, Exact | None]


def common_range(*ranges: Sequence[Exact | None]) -> Range:
    """The intersection of ranges, in which None is an open end."""
    lowers, uppers = ([end for end in ends if end is not None] for ends in zip(*ranges, strict=True))
    return max(lowers, default=None), min(uppers, default=None)


def is_void(ends: Range) -> bool:
    """Whether a range has no interior."""
    lower, upper = ends
    return lower is not None and upper is not None and lower >= upper


def symbolic(number: Exact) -> sp.Expr:
    """An exact number for SymPy."""
    return sp.Rational(int(number.numerator), int(number.denominator))


def as_double(number: Exact) -> float:
    """The nearest double, infinite if there is none."""
    return float(gmpy2.mpfr(number, 53))


def log_size(number: Exact) -> float:
    """log |number|, whatever its size."""
    return math.log(abs(int(number.numerator))) - math.log(int(number.denominator)) if number else -math.inf


@dataclass(frozen=True)
class Points:
    """Points with μ = centre + σ·(shift + sign·exp(log_reach)). `log_reach` has lines, and the rest are columns."""

    centre: Array
    shift: Array
    sign: Array
    log_reach: Array
    log_scale: Array

    def __getitem__(self, lines: Array | slice) -> "Points":
        return Points(*(values[lines] for values in self.arrays))

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The fields, in order."""
        return self.centre, self.shift, self.sign, self.log_reach, self.log_scale

    @cached_property
    def y(self) -> Array:
        """(μ − centre)/σ, infinite where it overflows."""
        with np.errstate(over="ignore"):
            return np.asarray(self.shift + self.sign * np.exp(self.log_reach))

    @cached_property
    def signed_log_y(self) -> tuple[Array, Array]:
        """The sign and log size of y, right at any size."""
        plain = (self.shift != 0) & (self.log_reach < LOG_RANGE)
        with np.errstate(divide="ignore"):
            log_y = np.where(plain, np.log(np.abs(self.y)), self.log_reach)
        return np.where(plain, np.sign(self.y), self.sign), log_y

    @classmethod
    def at(cls, centre: Array, y: Array, log_scale: Array) -> "Points":
        """One point in each line, from flat arrays."""
        centre, y, log_scale = (np.reshape(values, (-1, 1)) for values in np.broadcast_arrays(centre, y, log_scale))
        return cls(centre, y, np.ones(y.shape), np.full(y.shape, -np.inf), log_scale)


class Columns(NamedTuple):
    """The observations that share an error density: their centres, multiplicities and known scales."""

    kernel: Kernel
    shape: Shape
    centre: Array
    size: Array
    scale: Array


class Surface:
    """A problem as arrays. `location_range` and `log_scale_range` cut its support down."""

    def __init__(
        self,
        problem: "JointProblem",
        location_range: Range = (None, None),
        log_scale_range: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        prior, self.scale_power = problem.location_prior, float(problem.scale_power)
        self.scale_prior = kernel_of(problem.log_scale_prior)
        self.open_ended = problem.open_ended
        ends = [rational(end) if end.is_finite else None for end in prior.support]
        self.ends = bounds = common_range(ends, location_range)
        feasible = [log_size(end) if end < math.inf else math.inf for end in feasible_scales(problem, bounds)]
        ranges = log_scale_range, (self.scale_prior.lower, self.scale_prior.upper), feasible
        self.log_scale_range = max(lower for lower, _ in ranges), min(upper for _, upper in ranges)
        marks = landmarks(prior) if _varies(prior) else ()
        features = {*(centre for centre, _ in marks), *map(rational, prior.breakpoints)}
        origins = sorted({marks[0][0] if marks else rational(0), *map(rational, prior.poles)}) if _varies(prior) else []
        extra = {*features, *(end for end in bounds if end is not None), *origins}
        self._place([observed.value for observed in problem.observed], extra)
        self.is_empty = self.log_scale_range[0] >= self.log_scale_range[1] or is_void(bounds)
        self.bounds = [None if end is None else self.index(end) for end in bounds]
        self.features = np.array(sorted(map(self.index, features)), np.intp)
        self.landmarks = [(self.index(centre), log_size(width)) for centre, width in marks]
        lowest, highest = bounds
        if lowest is not None and highest is not None and lowest < highest:
            # However large σ is, a peak in μ is no wider than its support.
            self.landmarks.append((self.index(lowest), log_size(highest - lowest)))
        self.prior = [(kernel_of(_centred(prior, origin)), self.index(origin)) for origin in origins]
        self.columns = self._columns(problem)
        self.counts: Array = np.sum([np.bincount(one.centre, one.size, len(self.centres)) for one in self.columns], 0)
        self.size = float(self.counts.sum())
        self.constant = -sum(float(group.size @ np.log(group.scale)) for group in self.columns)
        if not self.prior:
            self.constant += float(prior.log_kernel)

    def _place(self, values: list[Exact], extra: set[Exact]) -> None:
        self.centres = [value for value, _ in groupby(sorted([*values, *extra]) if extra else values)]
        gaps = [above - below for below, above in pairwise(self.centres)]
        self.log_gaps = np.array([log_size(gap) for gap in gaps])
        self.in_range = bool((np.abs(self.log_gaps) < LOG_RANGE).all())
        self.gaps = np.array([float(gap) for gap in gaps]) if self.in_range else np.zeros(len(gaps))
        self.log_span = float(np.logaddexp.reduce(self.log_gaps, initial=-np.inf))

    @cached_property
    def core(self) -> float:
        """The narrowest width of any error density."""
        return min(group.shape.width * float(group.scale.min()) for group in self.columns)

    def index(self, value: Exact) -> int:
        """The position of a centre."""
        return bisect_left(self.centres, value)

    def _columns(self, problem: "JointProblem") -> list[Columns]:
        members: dict[Density, list[tuple[int, int, float]]] = {}
        position = 0
        for errors, value, scale, size in problem.observed:
            while self.centres[position] != value:
                position += 1
            members.setdefault(errors, []).append((position, size, float(scale)))
        return [
            Columns(kernel_of(errors), shape_of(errors), *(np.array(field) for field in zip(*rows, strict=True)))
            for errors, rows in members.items()
        ]

    def _outward(self, centre: Array, gaps: Array, add: np.ufunc, zero: float) -> Array:
        """The distance from each of `centre` to every centre, summed outward so that nothing cancels."""
        distinct, inverse = np.unique(centre, return_inverse=True)
        after = np.arange(len(gaps)) >= distinct[:, None]
        distances = np.full((len(distinct), len(gaps) + 1), zero)
        distances[:, 1:] = add.accumulate(np.where(after, gaps, zero), axis=1)
        add(distances[:, :-1], add.accumulate(np.where(after, zero, gaps)[:, ::-1], axis=1)[:, ::-1], distances[:, :-1])
        return np.asarray(distances[inverse])

    def log_distances(self, centre: Array) -> Array:
        """The log distance from each of `centre` to every centre."""
        return self._outward(centre, self.log_gaps, np.logaddexp, -np.inf)

    def distance(self, points: Points, origin: int) -> tuple[Array, Array]:
        """The sign and log size of μ minus a centre."""
        sign, log_y = points.signed_log_y
        log_gap = self.log_distances(np.array([origin]))[0][points.centre]
        return signed_sum(np.sign(points.centre - origin), log_gap, sign, log_y + points.log_scale)

    def contains(self, points: Points) -> Array:
        """Whether μ is within its bounds, of which `log_density` takes no notice."""
        inside = np.ones(points.log_reach.shape, bool)
        for end, side in zip(self.bounds, (1, -1), strict=True):
            if end is not None:
                inside &= self.distance(points, end)[0] != -side
        return inside

    def location(self, points: Points) -> Array:
        """μ at the points, as near as a double can hold it."""
        sign, log_y = points.signed_log_y
        with np.errstate(all="ignore"):
            return np.asarray(self._rounded_centres[points.centre] + sign * np.exp(log_y + points.log_scale))

    @cached_property
    def _rounded_centres(self) -> Array:
        return np.array([as_double(centre) for centre in self.centres])

    def log_density(self, points: Points, log_step: Array | float = 0.0) -> Array:
        """The log kernel of (y, log σ) at the points, plus `log_step`."""
        with np.errstate(all="ignore"):
            u, values = points.log_scale[:, 0], self.log_likelihood(points, log_step)
            values += (self.scale_prior(u) + self.scale_power * u + self.constant)[:, None]
            return values + self._log_prior(points) if self.prior else values

    def log_likelihood(self, points: Points, log_step: Array | float = 0.0) -> Array:
        """The log kernel of the likelihood times dμ/dy = σ, plus `log_step`."""
        with np.errstate(all="ignore"):
            u = points.log_scale[:, 0]
            log_step = np.broadcast_to(log_step, points.log_reach.shape)
            plain = self.in_range & (np.abs(u) < LOG_RANGE) & (self.log_span - u < LOG_RANGE)
            plain &= points.log_reach.max(axis=1) < LOG_RANGE
            if any(group.kernel.singular_at_zero for group in self.columns):
                plain &= points.log_reach.min(axis=1) > -LOG_RANGE
            values = np.empty(log_step.shape)
            done = self._fill_crowded(values, points, log_step, plain)
            lines_per_chunk = _CHUNK // (points.log_reach.shape[1] * len(self.centres))
            for chosen, likelihood in ((plain & ~done, self._likelihood), (~plain, self._likelihood_by_logs)):
                lines = np.flatnonzero(chosen)
                for chunk in (lines[part] for part in _chunks(len(lines), lines_per_chunk)):
                    values[chunk] = likelihood(points[chunk], log_step[chunk])
            return values

    def _fill_crowded(self, values: Array, points: Points, log_step: Array, plain: Array) -> Array:
        """For a large sample, fill in the lines that share their σ with many others nearby. Returns which those are."""
        done = np.zeros(len(values), bool)
        if len(self.centres) < _LARGE_SAMPLE or not plain.any():
            return done
        lines, u = np.flatnonzero(plain), points.log_scale[:, 0]
        lines = lines[np.argsort(u[lines], kind="stable")]
        for shared in np.split(lines, np.flatnonzero(np.diff(u[lines])) + 1):
            if len(shared) * values.shape[1] < FEWEST_POINTS:
                continue
            middle = np.sort(points.centre[shared, 0])[[len(shared) // 2]]
            places = self._apart(middle[:, None], u[shared[0]])[0]
            shared = shared[np.abs(places[points.centre[shared, 0]]) < _NEARBY]
            y = (points.y[shared] + places[points.centre[shared]]).ravel()
            order, total = np.argsort(y), np.zeros(len(y))
            for kernel, shape, centre, size, scale in self.columns:
                total[order] += crowded_sum(kernel, shape, places[centre], size.astype(float), scale, y[order])
            values[shared] = total.reshape(len(shared), -1) + log_step[shared] + (1 - self.size) * u[shared, None]
            done[shared] = True
        return done

    def _apart(self, centre: Array, log_scale: Array) -> Array:
        """The position of every centre from each of a column of them, in units of σ."""
        distances = self._outward(centre[:, 0], self.gaps, np.add, 0.0)
        return np.asarray(np.copysign(distances, np.arange(len(self.centres)) - centre) * np.exp(-log_scale))

    def _likelihood(self, points: Points, log_step: Array) -> Array:
        apart = self._apart(points.centre, points.log_scale)
        total = log_step + (1 - self.size) * points.log_scale
        for kernel, _, centre, size, scale in self.columns:
            own, sizes, scaled = apart[:, None, centre], size.astype(float), (scale != 1).any()
            for lines in _chunks(len(total), _CACHED // (total.shape[1] * len(centre))):
                z = own[lines] - points.y[lines, :, None]
                total[lines] += kernel(z / scale if scaled else z) @ sizes
        return np.asarray(total)

    def _likelihood_by_logs(self, points: Points, log_step: Array) -> Array:
        """The same where (x − μ)/σ may overflow, arranged so that no large multiple of log σ has to cancel."""
        u = points.log_scale[:, :, None]
        sign_y, log_y = (values[:, :, None] for values in points.signed_log_y)
        log_distances = self.log_distances(points.centre[:, 0])
        total = np.zeros(log_step.shape)
        step = points.log_scale + log_step
        unpaired = np.ones(len(total), bool)
        for kernel, _, centre, size, scale in self.columns:
            side, log_gap = np.sign(centre - points.centre)[:, None], log_distances[:, None, centre]
            sign, log_distance = signed_sum(side, log_gap, -sign_y, log_y + u)
            log_z = np.where(side == 0, log_y, log_distance - u) - np.log(scale)
            z = (side * np.exp(log_gap - u) - points.y[:, :, None]) / scale
            far = ~(np.abs(z) < np.exp(LOG_RANGE)) | kernel.is_extreme(log_z)
            shape = np.empty(z.shape)
            shape[far], shape[~far] = kernel.far(sign[far], log_z[far]), kernel(z[~far])
            terms = shape - np.where(far, log_distance - np.log(scale), u)
            # One observation at the centre takes the volume σ·dy, with which its 1/σ or 1/distance cancels exactly.
            own = (centre == points.centre) & unpaired[:, None]
            own &= own.cumsum(axis=1) == 1
            line, column = np.nonzero(own)
            paired = log_step[line] - np.where(far, log_z, 0.0)[line, :, column]
            step[line], unpaired[line] = shape[line, :, column] + paired, False
            left = (size - own)[:, None]
            total += np.where(left > 0, terms * left, 0.0).sum(axis=2)
        return np.asarray(total + step)

    def _log_prior(self, points: Points) -> Array:
        """Each point is measured from the nearest origin, so that one beside a pole does not round onto it."""
        signs, log_distances = map(np.array, zip(*(self.distance(points, at) for _, at in self.prior), strict=True))
        nearest, values = log_distances.argmin(axis=0), np.empty(signs.shape[1:])
        for index, ((kernel, _), sign, log_distance) in enumerate(zip(self.prior, signs, log_distances, strict=True)):
            far = (nearest == index) & kernel.is_extreme(log_distance)
            near = (nearest == index) & ~far
            values[far] = kernel.far(sign[far], log_distance[far]) - log_distance[far]
            values[near] = kernel(sign[near] * np.exp(log_distance[near]))
        return values


def _chunks(count: int, size: int) -> list[slice]:
    return [slice(first, first + max(size, 1)) for first in range(0, count, max(size, 1))]


def feasible_scales(problem: "JointProblem", bounds: Range) -> tuple[Exact, Exact | float]:
    """The range of σ in which some μ within `bounds` puts every observation inside the support of its errors."""
    # Each finite end of a support bounds μ by value − σ·reach. For each reach, only the tightest value counts.
    floors, ceilings = ({} if end is None else {0: end} for end in bounds)
    for errors, *_ in problem.sources.observed:
        for limits, tightest, end in zip((ceilings, floors), (min, max), errors.support, strict=True):
            for one in problem.observed if end.is_finite else ():
                if one.errors == errors:
                    reach = rational(end) * one.scale
                    limits[reach] = tightest(limits.setdefault(reach, one.value), one.value)
    lower, upper = rational(0), math.inf
    for (high, floor), (low, ceiling) in product(floors.items(), ceilings.items()):
        if floor >= ceiling and high <= low:
            return lower, lower
        if floor > ceiling:
            lower = max(lower, (floor - ceiling) / (high - low))
        elif high < low:
            upper = min(upper, (floor - ceiling) / (high - low))
    return lower, upper


def _varies(prior: Density) -> bool:
    return bool(prior.log_kernel.free_symbols)


def _centred(prior: Density, origin: Exact) -> Density:
    return prior.affine(-symbolic(origin), sp.S.One) if origin else prior
