"""Refine panels in doubles until the integrals have converged.

The size of the last Legendre moments measures a panel's error. That is strict: they are the error of the interpolant,
which serves for quantiles. The Gauss rule has twice its degree, so an expectation is credited with 14 more degrees at
the rate seen over the last 7. A panel that they show to be unresolved is charged the most mass it could hold.
What lies beyond the last panel, or between a pole and the first node, is extrapolated from the slope there. Everything
is kept as logarithms of mass per unit of log t, so nothing underflows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import gmpy2
import numpy as np

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Array, Mpfr, rounded_up
from credence.quadrature.gauss import ORDER, double_rule
from credence.quadrature.integrand import Logs
from credence.quadrature.panels import LOG_2, Chain, Panel, log_offsets
from credence.quadrature.survey import HIDDEN_GAIN, Survey, require_numbers
from credence.quadrature.weights import Opaque, Weights, log_weights, no_weights

TOLERANCE = 4e-12
NOISE_TOLERANCE = 2e-11
_EPSILON = 2.0**-52
_RESOLVED = 1e-3
_GUIDE = 1e-8
"""How well doubles resolve a panel before a rule of higher precision takes it over."""
_EXTRAPOLATION_MARGIN = math.log(100)
_MOST_ROUNDS = 200
MOST_PANELS = 6000


class Samples(NamedTuple):
    """Arrays indexed by panel, weight and node; the first weight is 1."""

    heights: Array
    """log(|w|·f·|t|) less the reference."""
    signs: Array
    stretch: Array
    noise: Array
    sharp: Array


@dataclass(frozen=True)
class Mesh:
    """Panels from left to right. The arrays have a row for each panel and a column for each weight."""

    survey: Survey
    weights: Weights
    panels: list[Panel]
    samples: Samples
    levels: Array
    """log ∫|w|f for each weight, less the reference."""
    scales: Array
    """The log of the unit of `moments`, relative to the level."""
    moments: Array
    """∫ Pₖ·w·f over the panel, for every degree k."""
    masses: Array
    """log ∫|w|f over the panel, relative to the level, as are the errors."""
    errors: Array
    noise: Array
    remainders: Array
    """The log of what may lie beyond the panel, if it is the last on its side."""
    misfits: Array
    """The last moments, as a share of the panel's own mass."""

    def integrals(self) -> Array:
        """Each panel's share of ∫wf, in units of ∫|w|f."""
        with np.errstate(under="ignore"):
            return self.moments[:, :, 0] * np.exp(self.scales)

    def total_errors(self) -> Array:
        return np.logaddexp(np.logaddexp(self.errors, self.noise), self.remainders)


def _sample(
    survey: Survey, weights: Weights, panels: Sequence[Panel], sharp: bool, logs: Logs | None = None
) -> Samples:
    points, stretch = (survey.points, survey.stretch) if logs else survey.layout.points(panels, double_rule().nodes)
    logs = logs or survey.integrand.logs(points, survey.logs.reference, sharp)
    require_numbers(logs.values)
    offsets = log_offsets(points)
    sizes, signs = log_weights(weights, points)
    noise = logs.noise + _EPSILON * (np.abs(offsets) + np.abs(logs.values) + np.abs(sizes))
    if sharp and logs.fine is not None:  # far out in a slow tail the three logarithms nearly cancel
        bits = rounded_up(64 + math.log2(np.max(noise, where=noise < math.inf, initial=1) / _EPSILON))
        with Mpfr(bits).active():
            exact = gmpy2.log(2) * points.exponent + np.log(np.abs(points.mantissa)) + logs.fine
            heights = (exact + log_weights(weights, points, bits)[0]).astype(float)
        noise = logs.noise + _EPSILON * np.abs(heights)
    else:
        heights = logs.values + offsets + sizes
    # A weight may overflow or be undefined only where the density is nothing beside any double.
    heights = np.where(~(heights < math.inf) & (logs.values + offsets < -1500), -math.inf, heights)
    if not (heights < math.inf).all():
        raise AccuracyError(
            "the function to average is not a real number everywhere; pass it as a formula, or restrict it"
        )

    def by_panel(values: Array) -> Array:
        return values.reshape(len(values), len(panels), ORDER).transpose(1, 0, 2)

    vanishing = heights == -math.inf
    noise, signs = np.where(vanishing, 0, noise), np.where(vanishing, 0, signs)
    return Samples(by_panel(heights), by_panel(signs), stretch, by_panel(noise), np.full(len(panels), sharp))


def _assess(survey: Survey, weights: Weights, panels: list[Panel], samples: Samples, extrapolate: bool) -> Mesh:
    rule, heights = double_rule(), samples.heights
    tops = heights.max(axis=2)
    scales = np.where(tops > -math.inf, tops, 0)
    sizes = np.exp(heights - scales[:, :, None]) * samples.stretch[:, None, :]
    moments, own = (sizes * samples.signs) @ rule.moments, sizes @ rule.weights
    noise = (sizes * samples.noise) @ rule.weights
    tails = 2 * np.abs(moments[:, :, -3:]).sum(axis=2)
    misfits = np.where(own > 0, np.maximum(tails - 2 * noise, 0) / own, 1)
    masses = np.log(own) + scales
    levels = np.logaddexp.reduce(masses, axis=0)
    levels = np.where(levels > -math.inf, levels, 0)
    unresolved = (misfits > _RESOLVED) | (noise > _RESOLVED * own)
    errors = np.where(unresolved, _most_mass(survey, panels, samples), np.log(misfits) + masses)
    if extrapolate:
        falls = np.fmin(tails / (2 * np.abs(moments[:, :, -10:-7]).sum(axis=2)), 1)
        smooth = np.array([not _touches_singularity(survey, panel) for panel in panels])[:, None]
        errors += np.where(smooth & (misfits < _GUIDE * 100), np.maximum(2 * np.log(falls), np.log(misfits) / 2), 0)
    if isinstance(weights, Opaque):
        slivers = _slivers(survey, panels, moments, scales, 50 * (tails + noise))
        misfits = np.where(slivers > errors + 3, np.fmax(misfits, np.exp(np.minimum(slivers - masses, 0))), misfits)
        errors = np.logaddexp(errors, slivers)
    remainders = np.full(errors.shape, -math.inf)
    for row, arm in ((0, 0), (-1, len(survey.layout.units) - 1)):
        if arm in survey.layout.endless:
            first, last = heights[row, :, : ORDER // 2].max(axis=1), heights[row, :, -ORDER // 4 :].max(axis=1)
            slope = np.maximum(first - last, 0) / samples.stretch[row, 0]
            remainders[row] = np.where(last > -math.inf, last - np.log(slope) + _EXTRAPOLATION_MARGIN, -math.inf)
    noise = np.log(noise) + scales
    if np.isnan([errors, noise, remainders]).any():
        raise AccuracyError("the error of the integral could not be estimated; check the formula of the density")
    return Mesh(
        survey, weights, panels, samples, levels, tops - levels, moments, masses - levels, errors - levels,
        noise - levels, remainders - levels, np.where(unresolved, 1, misfits),
    )  # fmt: skip


def _slivers(survey: Survey, panels: list[Panel], moments: Array, scales: Array, doubts: Array) -> Array:
    """The log of what a jump between a panel's last node and its edge could hide, from how neighbours fail to meet."""
    arm, start, stop, shift = np.array(panels, float).T
    arm, degrees = arm.astype(int), np.arange(ORDER)
    inner, outer = (moments @ ((2 * degrees + 1) * sign**degrees) for sign in (-1, 1))
    unit = np.log(np.abs(survey.layout.mantissas[arm]) * (stop - start)) + LOG_2 * survey.layout.exponents[arm]
    speeds = [unit + np.where(shift == shift, LOG_2 * shift, LOG_2 * s + math.log(LOG_2)) for s in (start, stop)]
    rightward = arm % 2 == 1
    left, right = np.where(rightward[:, None], inner, outer)[1:], np.where(rightward[:, None], outer, inner)[:-1]
    ratio = (np.where(rightward, *speeds)[1:] - np.where(rightward, *speeds[::-1])[:-1])[:, None]
    top = np.maximum(scales[:-1], scales[1:] - ratio)
    first, second = np.exp(scales[:-1] - top), np.exp(scales[1:] - ratio - top)
    gap = np.log(np.maximum(np.abs(right * first - left * second) - doubts[:-1] * first - doubts[1:] * second, 0)) + top
    expected = (arm[:-1] % 2 == 0) & (arm[1:] != arm[:-1]) & survey.layout.singular[arm[1:]]
    gap[expected | (np.abs(speeds[1][1:]) > 1e3)] = -math.inf
    gap += math.log(double_rule().nodes[0])
    nothing = np.full((1, gap.shape[1]), -math.inf)
    return np.logaddexp(np.concatenate([gap, nothing]), np.concatenate([nothing, gap + ratio]))


def _most_mass(survey: Survey, panels: list[Panel], samples: Samples) -> Array:
    """The log of the most that each panel could hold, judging by its nodes and their neighbours."""
    count, heights = len(panels), samples.heights + np.minimum(samples.noise, np.abs(samples.heights) / 2)
    heights = np.where(samples.heights > -math.inf, heights, -math.inf)
    middle, left, right = Chain(panels, ORDER).neighbours(heights.transpose(1, 0, 2).reshape(-1, count * ORDER))
    highest = np.maximum(left, right)
    # A weight may jump to 0.
    lowest = np.minimum(np.where(left > -math.inf, left, middle), np.where(right > -math.inf, right, middle))
    peaks = np.where(middle > -math.inf, middle + HIDDEN_GAIN * (middle - lowest), middle)
    most = np.where(middle >= highest, peaks, highest).reshape(-1, count, ORDER).max(axis=2).T
    most += np.log(samples.stretch @ double_rule().weights)[:, None]
    inner = [row for row, panel in enumerate(panels) if _touches_singularity(survey, panel)]
    if inner:  # below the first node, a pole holds about height/slope
        first, second = heights[inner, :, 0], heights[inner, :, 1]
        hidden = first - np.log(np.fmax(second - first, 1e-300)) + _EXTRAPOLATION_MARGIN
        most[inner] = np.fmax(most[inner], np.where(second - first > -1, hidden, -math.inf))
    return most


def _touches_singularity(survey: Survey, panel: Panel) -> bool:
    return panel.start == 0 and panel.stop == 1 and panel.is_linear and bool(survey.layout.singular[panel.arm])


def pieces(survey: Survey, panel: Panel, count: int) -> list[Panel]:
    """Smaller panels in place of one."""
    finer = survey.layout.inward(panel) if _touches_singularity(survey, panel) else panel.cut(count)
    if any(not -1e300 < each.start < each.stop for each in finer):
        raise AccuracyError("the integral does not converge near one point; name it as a break with Piecewise or abs")
    return finer


def converge(
    survey: Survey, weights: Weights = no_weights, log_tolerance: float | None = None, floor: float | None = None
) -> Mesh:
    """A mesh good to `TOLERANCE`; with a `floor`, so is each tail probability above it, in relative terms.

    With a `log_tolerance` it is a guide for higher precision: each panel is negligible at that level, or resolved.
    """
    with np.errstate(all="ignore"):
        panels = survey.panels
        samples = _sample(survey, weights, panels, False, survey.logs)
        most_panels = MOST_PANELS + 4 * len(panels)
        for attempt in range(_MOST_ROUNDS):
            mesh = _assess(
                survey,
                weights,
                panels,
                samples,
                extrapolate=weights is not no_weights and not log_tolerance and not isinstance(weights, Opaque),
            )
            coarse, noisy, short = _faults(mesh, log_tolerance, floor)
            if not (coarse.any() or noisy.any() or short.any()):
                return mesh
            if len(panels) > most_panels:
                break
            if (noisy & samples.sharp).any() and not (coarse.any() or short.any() or (noisy & ~samples.sharp).any()):
                if floor is not None:  # the table reports each probability's error
                    return mesh
                raise AccuracyError("rounding errors are too large for ten digits here; pass digits=20")
            panels, samples = _improved(mesh, coarse, noisy & ~samples.sharp, short, attempt)
    raise AccuracyError(
        "the integral does not converge: its integrand oscillates, has an unnamed kink or decays too slowly; "
        "simplify the density or ask for fewer digits"
    )


def _faults(mesh: Mesh, log_tolerance: float | None, floor: float | None) -> tuple[Array, Array, Array]:
    """Which panels are too coarse, which too noisy, and which need more beyond them."""
    share = math.log(len(mesh.panels))
    if log_tolerance is not None:
        inner = np.array([_touches_singularity(mesh.survey, panel) for panel in mesh.panels])[:, None]
        coarse = (mesh.errors > log_tolerance - share) & (mesh.misfits > np.where(inner, 1e-13, _GUIDE))
        noisy = (mesh.noise > log_tolerance - share) & (mesh.noise - mesh.masses > math.log(_GUIDE / 100))
        short = mesh.remainders > log_tolerance - 2
    else:
        unit = np.zeros((1, 1))
        if floor is not None:
            shares = np.exp(mesh.masses[:, 0])
            before, after = np.cumsum(np.append(0, shares[:-1])), np.cumsum(np.append(0, shares[:0:-1]))[::-1]
            unit = np.log(np.maximum(np.minimum(before, after), floor))[:, None]
        coarse = _to_blame(mesh.errors - unit, TOLERANCE, each=floor is not None)
        noisy = _to_blame(mesh.noise - unit, NOISE_TOLERANCE, each=floor is not None)
        if floor is not None:  # a steep panel's noise is out of proportion only until it is cut
            steep = noisy & (mesh.masses - unit > 1.5) & (mesh.noise - mesh.masses < math.log(NOISE_TOLERANCE))
            coarse, noisy = coarse | steep, noisy & ~steep
        short = mesh.remainders - unit > math.log(TOLERANCE / 4)
    garbled = mesh.samples.noise.max(axis=2) > _RESOLVED
    noisy = (
        noisy
        | (
            coarse
            & garbled
            & (mesh.samples.heights.max(axis=2) - mesh.levels > -1e4 * (1 + mesh.samples.noise.min(axis=2)))
        )
    ).any(axis=1)
    return coarse.any(axis=1) & ~(noisy & ~mesh.samples.sharp), noisy, short.any(axis=1)


def _to_blame(log_errors: Array, tolerance: float, each: bool) -> Array:
    errors = np.exp(log_errors)
    if each:
        return errors > tolerance / 2
    return (errors.sum(axis=0) > tolerance) & (errors > tolerance / (2 * len(errors)))


def _improved(mesh: Mesh, coarse: Array, noisy: Array, short: Array, attempt: int) -> tuple[list[Panel], Samples]:
    survey, old, samples = mesh.survey, mesh.panels, mesh.samples
    fresh: dict[bool, list[Panel]] = {False: [], True: [old[row] for row in np.flatnonzero(noisy)]}
    for row in np.flatnonzero(coarse):
        fresh[bool(samples.sharp[row])] += pieces(survey, old[row], 4 if mesh.misfits[row].max() > 1e-5 else 2)
    for row in np.flatnonzero(short):
        if old[row].stop > 1e290:
            raise AccuracyError(
                "a tail decays too slowly to integrate to this accuracy; use a lighter tail or a proper prior"
            )
        fresh[bool(samples.sharp[row] | noisy[row])] += survey.layout.outward(old[row], min(2 << attempt, 32))
    kept = np.flatnonzero(~(coarse | noisy))
    panels = [old[row] for row in kept] + fresh[False] + fresh[True]
    parts = [Samples(*(array[kept] for array in samples))]
    parts += [_sample(survey, mesh.weights, new, sharp) for sharp, new in fresh.items() if new]
    order = sorted(range(len(panels)), key=lambda row: panels[row].order())
    return [panels[row] for row in order], Samples(
        *(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))
    )
