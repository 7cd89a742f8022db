"""The local maxima of a density, and the mass between the minima on either side of each."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from gmpy2 import mpq

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Array, Exact, Mpfr, bits_for
from credence.quadrature.gauss import ORDER, double_rule
from credence.quadrature.integrand import Integrand
from credence.quadrature.line import DOUBLE_DIGITS, FLOORS, Line
from credence.quadrature.panels import Chain, log_offsets
from credence.quadrature.survey import Bracket, climb, vertex

_RIPPLE = 1e-9
_NEGLIGIBLE = -700
_FARTHEST_OCTAVE = 1 << 20
_MOST_BITS = 1 << 14
Heights = Callable[[list[Exact]], list[Any]]


def find_modes(line: Line, rate: int) -> list[tuple[Exact | float, Any]]:
    """(position, mass) for the modes of f(θ)·exp(−rate·θ), from left to right. Masses below 10⁻³⁰⁰ are left out."""
    mesh = line.table(FLOORS[1]).mesh
    points, _ = mesh.survey.layout.points(mesh.panels, double_rule().nodes)
    rows = Chain(mesh.panels, ORDER).rows
    rows = rows[np.abs(points.exponent[rows]) < _FARTHEST_OCTAVE]
    points, masses = points.take(rows), mesh.samples.heights[:, 0].ravel()[rows]
    heights = masses - log_offsets(points)
    if rate:
        with Mpfr(64).active():
            heights = heights - rate * points.minus(line.centre, Mpfr(64)).astype(float)
    masses = masses - mesh.levels[0]
    turns = _turning_points(np.nan_to_num(heights, nan=-1e300, neginf=-1e300, posinf=1e300))
    valleys = [0, *turns[1::2], len(heights) - 1]
    peaks = [i for i in range(len(valleys) - 1) if masses[valleys[i] : valleys[i + 1] + 1].max() > _NEGLIGIBLE]

    def polished(place: int, sign: int) -> Any:
        level = np.abs(heights - heights[place]) <= _RIPPLE * (1 + 1e-3 * abs(heights[place]))
        first = int(np.flatnonzero(~level[:place]).max(initial=-1))
        last = place + int(np.flatnonzero(~level[place:]).min(initial=len(level) - place))
        low = line.ends[0] if first < 0 else points.exact(first)
        high = line.ends[1] if last == len(level) else points.exact(last)
        if low is None or high is None:  # the density of σ may rise all the way to 0
            return -math.inf if low is None else math.inf
        if sign < 0 and masses[place] < _NEGLIGIBLE - 3 * (line.digits or 0) - 100:
            return points.exact(place)
        corners = [a.position for a in mesh.survey.layout.anchors if a.singular and low <= a.position <= high]
        return _extremum(line, rate, sign, [low, points.exact(place), high], corners)

    lowest = [min(valleys[i + 1 : j + 1], key=heights.__getitem__) for i, j in pairwise(peaks)]
    cuts = [None, *(polished(place, -1) for place in lowest), None]
    return [
        (polished(turns[2 * peak], 1), line.probability(cuts[i], cuts[i + 1]) if len(peaks) > 1 else 1)
        for i, peak in enumerate(peaks)
    ]


def _turning_points(heights: Array) -> list[int]:
    """Alternating maxima and minima, starting and ending with a maximum. Ripples of rounding do not count."""
    turns, best, sign = [], 0, 1
    values = heights.tolist()
    for place, height in enumerate(values):
        if sign * (height - values[best]) > 0:
            best = place
        elif sign * (values[best] - height) > _RIPPLE * (1 + 1e-3 * abs(height)):
            turns.append(best)
            best, sign = place, -sign
    return [*turns, best] if sign > 0 else turns


def _extremum(line: Line, rate: int, sign: int, positions: list[Exact], corners: list[Exact]) -> Exact:
    """Where sign·log f is largest between the outer positions. On a plateau it is the middle."""
    digits = line.digits or DOUBLE_DIGITS
    step = (positions[2] - positions[0]) / 10 ** (digits + 2)
    bits = 2 * bits_for(digits) + 64
    while bits < _MOST_BITS:
        heights = partial(_heights, line.integrand, rate, sign, bits)
        if not line.integrand.is_precise:
            return _rough_top(heights, positions, corners)
        if (top := _top(heights, positions, corners, step, mpq(1, 1 << (bits - 8)))) is not None:
            return top
        centre = None if rate else line.integrand.centre_of_symmetry()
        if centre is not None and positions[0] < centre < positions[2]:
            return centre
        bits *= 4
    if sign < 0:  # only the masses depend on it
        return positions[1]
    raise AccuracyError("the top of a mode is too flat to locate; use the median or an interval instead")


def _heights(integrand: Integrand, rate: int, sign: int, bits: int, positions: list[Exact]) -> list[Any]:
    """sign·(log f − rate·θ), as rationals where it is finite."""
    return [
        sign * (mpq(log) - rate * x if abs(log) < math.inf else float(log)) if log == log else -math.inf
        for x, log in zip(positions, integrand.logs_at(positions, bits), strict=True)
    ]


def _top(heights: Heights, positions: list[Exact], corners: list[Exact], step: Exact, noise: Exact) -> Exact | None:
    """The highest point to within `step`, or None if rounding hides it."""

    def stands_out(x: Exact) -> bool:
        middle, *flanks = heights([x, *(y for y in (x - step, x + step) if positions[0] <= y <= positions[2])])
        return all(flank < middle - noise for flank in flanks)

    *at_corners, at_node = heights([*corners, positions[1]])
    top = max([at_node, *at_corners])
    level = [corner for corner, height in zip(corners, at_corners, strict=True) if height >= top - noise]
    if level:
        middle = (level[0] + level[-1]) / 2
        if top == math.inf or (len(level) > 1 and abs(top - heights([middle])[0]) < noise):
            return middle
        if stands_out(level[0]):
            return level[0]

    def done(bracket: Bracket) -> bool:
        return bool(bracket[2][0] - bracket[0][0] < step / 4 or _drop(bracket) < noise)

    samples, best = climb(lambda _, others, sharp: heights(others), positions, done)
    return samples[best][0] if stands_out(samples[best][0]) else None


def _rough_top(heights: Heights, positions: list[Exact], corners: list[Exact]) -> Exact:
    """In doubles rounding hides a smooth top itself, but a parabola through its flanks finds it."""
    samples, best = climb(lambda _, others, sharp: heights(others), positions, lambda bracket: _drop(bracket) < 1e-8)
    top = vertex(samples[best - 1 : best + 2]) if 0 < best < len(samples) - 1 else samples[best][0]
    candidates = [*corners, top]
    return candidates[int(np.argmax(heights(candidates)))]


def _drop(bracket: Bracket) -> Any:
    return bracket[1][1] - min(bracket[0][1], bracket[2][1])
