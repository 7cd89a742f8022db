"""The density of log σ to any number of digits: each of its values is an integral over μ.

Slices in doubles find the panels that matter and the order that each needs. The one-parameter engine then integrates
over μ at each node, and over log σ.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from credence.errors import AccuracyError
from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Exact, Mpfr, bits_for, rational
from credence.posterior.joint.conditional import at_scale
from credence.posterior.joint.cubature import ROUNDING, Envelope, slice_integrals
from credence.posterior.joint.integral import Integral, Signed
from credence.posterior.joint.modes import Survey
from credence.posterior.joint.slices import Slices, Tilt
from credence.posterior.joint.surface import Range, Surface, common_range, feasible_scales
from credence.quadrature.integrand import Anchor, Growth, Integrand, Logs, Points
from credence.quadrature.line import DOUBLE_DIGITS, Line
from credence.quadrature.weights import Weights

_TOLERANCE = 2e-12
_ROUGHNESS = 1e-7
"""The error allowed in a log density, as a share of its distance below the peak."""
_MOST_CROSSINGS = 400


class LocationFunction(NamedTuple):
    """Some functions of μ, for the slices in doubles (with weights that bound them) and for the exact integrals."""

    in_doubles: Sequence[Signed]
    tilts: Sequence[Tilt]
    exact: Weights
    growth: Growth


class Slicer:
    """Slices in doubles, each integrated once: the log integral over μ, its error, and the means of some functions."""

    def __init__(self, survey: Survey, digits: int, tilts: Sequence[Tilt], functions: Sequence[Signed] = ()) -> None:
        self.surface, self.functions, self.log_floor = survey.slices.surface, functions, -100 - 3.0 * digits
        with np.errstate(all="ignore"):
            self.envelope = Envelope.guessed(survey, tilts, None)
        self._known: dict[float, Array] = {}

    def __call__(self, points: Points) -> Array:
        """Rows of log integrals and errors, then the sign and the log size of each function's conditional mean."""
        with np.errstate(all="ignore"):
            log_scale = points.minus(0, DOUBLES)
            log_scale = np.where(np.isnan(log_scale), np.sign(points.mantissa) * 1e300, log_scale)
            wanted = np.clip(log_scale, *self.surface.log_scale_range).tolist()
            if new := sorted(set(wanted) - self._known.keys()):
                self._known.update(zip(new, self._integrated(np.array(new)).T, strict=True))
        return np.array([self._known[point] for point in wanted]).T

    def _integrated(self, log_scale: Array) -> Array:
        slices, rows = Slices(self.surface, log_scale, self.envelope), len(log_scale)
        lines, refined, _ = slice_integrals(slices, self.envelope, np.full(rows, self.log_floor), _TOLERANCE)

        def total(sign: Array | float, log_size: Array | float) -> tuple[Array, Array]:
            logs, peak = np.fmax(lines.log_mass + log_size, -np.inf), np.full(rows, -1e300)
            np.maximum.at(peak, lines.slice, logs.max(axis=1))
            sums = np.bincount(lines.slice, (sign * np.exp(logs - peak[lines.slice, None])).sum(axis=1), rows)
            return np.sign(sums), peak + np.log(np.abs(sums))

        _, logs = total(1.0, 0.0)
        # The estimate is of the panels' polynomials. Their integrals are far better.
        noise = refined.error / 100 + ROUNDING * (abs(logs) + self.surface.size * abs(log_scale))
        found = [logs, np.where(logs > -np.inf, noise, 0.0)]
        for function in self.functions:
            sign, log_size = total(*function(lines.points))
            known = np.isfinite(log_size - logs)
            found += [np.where(known, sign, 0.0), np.where(known, log_size - logs, 0.0)]
        return np.array(found)


class Sliced(Integrand):
    """The posterior kernel of log σ, with μ integrated over `location_range`."""

    is_precise = True

    def __init__(self, integral: Integral, digits: int | None, location_range: Range = (None, None)) -> None:
        self.integral, self.problem, self.location_range = integral, integral.problem, location_range
        self.digits = digits or DOUBLE_DIGITS
        self.whole = location_range == (None, None)
        self.surface = self.problem.surface if self.whole else Surface(self.problem, location_range)
        with np.errstate(all="ignore"):
            self.survey = self.problem.survey if self.whole else Survey.of(self.surface)
            self.modes = self.survey.modes()
        self.size_bits = 2 * int(math.log2(2 + abs(self.modes[0].log_mass)))
        self.bits = 192 + 2 * bits_for(self.digits) + self.size_bits
        self.lower, self.upper = self._ends()
        self._tilts = integral.usual_tilts if self.whole else []
        self._slicer = Slicer(self.survey, self.digits, self._tilts)
        self._lines: dict[tuple[Exact, int], tuple[Line | None, Exact | float]] = {}

    def _log(self, number: Exact) -> Exact:
        with Mpfr(self.bits).active():
            return rational(gmpy2.log(number))

    def _ends(self) -> tuple[Exact | None, Exact | None]:
        of_prior = [rational(end, self.bits) if end.is_finite else None for end in self.problem.log_scale_prior.support]
        of_data = feasible_scales(self.problem, self.surface.ends)
        return common_range(of_prior, [self._log(end) if 0 < end < math.inf else None for end in of_data])

    @cached_property
    def _crossings(self) -> list[Exact]:
        """The values of log σ at which two kinks in μ meet, so that the integral is not analytic."""
        prior = self.problem.location_prior
        fixed = [*(rational(point, self.bits) for point in prior.breakpoints), *self.surface.ends]
        kinks: dict[Exact, set[Exact]] = {rational(0): {point for point in fixed if point is not None}}
        for errors, value, scale, _ in self.problem.observed:
            for point in (*errors.breakpoints, *(end for end in errors.support if end.is_finite)):
                kinks.setdefault(rational(point, self.bits) * scale, set()).add(value)
        scales: set[Exact] = set()
        for (slope, values), (other_slope, others) in combinations(kinks.items(), 2):
            for value in values:
                scales |= {scale for other in others if (scale := (value - other) / (slope - other_slope)) > 0}
                if len(scales) > _MOST_CROSSINGS:
                    raise AccuracyError(
                        f"the kinks of the errors cross at more than {_MOST_CROSSINGS} values of σ, too many for "
                        "digits=; leave it out, or use fewer observations or smooth errors"
                    )
        return sorted(map(self._log, scales))

    def anchors(self, lower: Exact | None, upper: Exact | None) -> list[Anchor]:
        with np.errstate(all="ignore"):
            modes = [*self.modes, *(mode for tilt in self._tilts for mode in self.survey.modes(tilt))]
        peaks = [Anchor(rational(mode.log_scale), rational(2 * mode.log_scale_width or 1e-15)) for mode in modes]
        kinks = [*self._crossings, *(rational(point, self.bits) for point in self.problem.log_scale_prior.breakpoints)]
        return [*peaks, *(Anchor(at, min(width + abs(at - peak) for peak, width, _ in peaks), True) for at in kinks)]

    def _line(self, position: Exact, digits: int) -> tuple[Line | None, Exact | float]:
        if (position, digits) not in self._lines:
            found = at_scale(self.problem, position, digits, self.location_range, self.size_bits)
            self._lines[position, digits] = found
        return self._lines[position, digits]

    def conditional(self, position: Exact, digits: int) -> Line:
        """The integral over μ at one value of log σ inside its support."""
        line, _ = self._line(position, digits)
        assert line is not None
        return line

    def _exact_log(self, position: Exact, digits: int) -> Exact | float:
        line, rest = self._line(position, digits)
        return rest if line is None or isinstance(rest, float) else line.log_integral[0] + rest

    def log_at(self, position: Exact, bits: int) -> Any:
        return self._exact_log(position, max(math.ceil(bits * math.log10(2)), DOUBLE_DIGITS + 1))

    def _is_rounded(self, slices: Array) -> Array:
        """Where the log density is so large that doubles cannot tell its shape."""
        logs, noise = slices[:2]
        return np.asarray(np.isfinite(logs) & ~(noise <= 1e-9 + _ROUGHNESS * np.abs(logs - self.modes[0].log_mass)))

    def logs(self, points: Points, reference: Exact | None, sharp: bool = False) -> Logs:
        slices = self._slicer(points)
        logs, noise = slices[0].astype(object), slices[1]
        for row in np.flatnonzero(self._is_rounded(slices)).tolist():
            logs[row], noise[row] = self._exact_log(points.exact(row), DOUBLE_DIGITS + 2), 1e-12
        if reference is None:
            reference = rational(max((value for value in logs if abs(value) < math.inf), default=0))
        fine = np.array([rational(value) - reference if abs(value) < math.inf else value for value in logs], object)
        with Mpfr(self.size_bits + 128).active():
            fine = Mpfr(self.size_bits + 128).numbers(fine)
            return Logs(reference, fine.astype(float), noise, fine)

    def _digits(self, arithmetic: Arithmetic) -> int:
        """The digits for the inner integrals: those wanted, unless the outer one has gone on to more."""
        bits = 0 if arithmetic is DOUBLES else arithmetic.bits
        return max(self.digits + 1, int(0.3 * (bits - 96)), DOUBLE_DIGITS + 2)

    def values(self, points: Points, reference: Exact, arithmetic: Arithmetic) -> Array:
        digits = self._digits(arithmetic)
        logs = [self._exact_log(points.exact(row), digits) for row in range(len(points))]
        relative = [value - reference if abs(value) < math.inf else value for value in logs]
        with arithmetic.active():
            return arithmetic.function("exp")(arithmetic.numbers(relative))

    def conditional_means(self, function: LocationFunction, offsets: Sequence[Exact]) -> Weights:
        """Functions of μ averaged at each log σ, plus offsets that keep a mean of 0 from being all rounding error."""
        slicer = Slicer(self.survey, self.digits, function.tilts, function.in_doubles)

        def weights(points: Points, arithmetic: Arithmetic) -> Sequence[Array]:
            slices = slicer(points)
            exp, signs, log_sizes = arithmetic.function("exp"), slices[2::2], slices[3::2]
            means = [sign * exp(arithmetic.numbers(log.tolist())) for sign, log in zip(signs, log_sizes, strict=True)]
            exact = self._is_rounded(slices) | (arithmetic is not DOUBLES and arithmetic.bits > 64)
            for row in np.flatnonzero(exact).tolist():
                if line := self._line(points.exact(row), self._digits(arithmetic))[0]:
                    for mean, value in zip(
                        means, line.expectations(function.exact, function.growth).values, strict=True
                    ):
                        mean[row] = arithmetic.number(value)
            return [mean + arithmetic.number(offset) for mean, offset in zip(means, offsets, strict=True)]

        return weights
