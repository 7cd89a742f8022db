"""Find the peaks that no source announces, and give each an anchor.

Normal against normal puts the mode midway between the sources, however far apart they are. On the first panels such a
peak shows only as a node much higher than both its neighbours, and a few parabolic steps in exact arithmetic reach it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Array, Exact, Mpfr, binary_exponent, rational
from credence.formulas.running import MOST_BITS
from credence.quadrature.gauss import ORDER, double_rule
from credence.quadrature.integrand import Anchor, Integrand, Logs, Points, clustered, split_exactly
from credence.quadrature.panels import Chain, Layout, Panel, log_offsets

HIDDEN_GAIN = 4
"""A peak between nodes rises above the highest by at most this many times the drop to its neighbours."""
_STEEP = 60
_MOST_SURVEYS = 60
_MOST_STEPS = 400
_HUGE = mpfr(1 << MOST_BITS)

Bracket = list[tuple[Exact, Exact]]
"""Positions in order, and the values there."""


class Survey(NamedTuple):
    """Panels on which every peak that matters is at least roughly resolved, and the integrand at their nodes."""

    integrand: Integrand
    layout: Layout
    panels: list[Panel]
    logs: Logs
    points: Points
    stretch: Array


def survey(
    integrand: Integrand, lower: Exact | None, upper: Exact | None, depth: float, breaks: tuple[Anchor, ...] = ()
) -> Survey:
    """Peaks matter if they come within `depth` of the highest, in log mass."""
    if integrand.rims:
        lower, upper = integrand.lower, integrand.upper
    anchors = clustered([*integrand.anchors(lower, upper), *breaks], lower, upper)
    for _ in range(_MOST_SURVEYS):
        layout = Layout(anchors, lower, upper, integrand.reach)
        panels = layout.first_panels()
        points, stretch = layout.points(panels, double_rule().nodes)
        logs = integrand.logs(points, None)
        require_numbers(logs.values)
        if not (logs.values > -math.inf).any():
            raise AccuracyError("the density is 0 or too small to represent wherever it was tried; check the data")
        if not (found := _hidden_peaks(integrand, layout, Chain(panels, ORDER), points, logs, depth)):
            return Survey(integrand, layout, panels, logs, points, stretch)
        anchors = clustered([*anchors, *found], lower, upper)
    raise AccuracyError("the peaks of the density could not all be located; simplify the model")


def require_numbers(values: Array) -> None:
    if not (values < math.inf).all():
        raise AccuracyError("the density could not be evaluated everywhere that the integral needs; check its formula")


def _hidden_peaks(
    integrand: Integrand, layout: Layout, chain: Chain, points: Points, logs: Logs, depth: float
) -> list[Anchor]:
    with Mpfr(64).active():
        middle, left, right = chain.neighbours(
            logs.best() if np.isinf(logs.values).any() or logs.values.min() < -1e15 else logs.values
        )
        tops = np.flatnonzero((middle >= left) & (middle >= right) & (middle > -math.inf))
        drops = middle[tops] - np.minimum(left[tops], right[tops])
        if not (drops > _STEEP).any():
            return []
        masses = log_offsets(points)[chain.rows]
        # A light peak may still carry the variance, if it is far enough away.
        reach = 2 * max(0, max(binary_exponent(layout.extent / anchor.width) for anchor in layout.anchors))
        floor = np.max(logs.values[chain.rows] + masses) - depth - reach
        chosen = (drops > _STEEP) & (middle[tops] + masses[tops] + HIDDEN_GAIN * drops > floor)
    found = []
    for place, drop in zip(tops[chosen], drops[chosen], strict=True):
        if 0 < place < len(middle) - 1 and chain.joined[place - 1] and chain.joined[place]:
            bracket = [points.exact(row) for row in chain.rows[place - 1 : place + 2]]
            found.append(_peak(integrand, bracket))
            continue
        row = chain.rows[place]
        anchor = layout.anchors[points.index[row]]
        if (distance := abs(points.exact(row) - anchor.position)) < anchor.width:  # the peak is against the anchor
            found.append(
                anchor._replace(width=_rounded(anchor.width / (rational(drop) if drop < math.inf else 1 << 16)))
            )
        else:  # it is beyond the last node
            found.append(
                Anchor(anchor.position + (points.exact(row) - anchor.position) * distance / anchor.width, distance)
            )
    return found


def _rounded(number: Exact) -> Exact:
    return mpq(mpfr(number, 8))


def _peak(integrand: Integrand, positions: list[Exact]) -> Anchor:
    def evaluate(centre: Exact, others: list[Exact], sharp: bool) -> Array:
        mantissas, exponents = np.array([split_exactly(x - centre) for x in others], float).T
        return integrand.logs(Points([centre], np.zeros(len(others), int), mantissas, exponents), None, sharp).best()

    samples, best = climb(evaluate, positions, lambda bracket: min(bracket[0][1], bracket[2][1]) > bracket[1][1] - 4)
    top, height = samples[best]
    flanks = [(abs(x - top), height - value) for x, value in samples if value < height - mpq(1, 8)]
    distance, drop = min(flanks, default=(samples[-1][0] - samples[0][0], 1))
    return Anchor(top, _rounded(distance / mpq(gmpy2.sqrt(drop)) if drop < math.inf else distance))


def climb(
    evaluate: Callable[[Exact, list[Exact], bool], Array], positions: list[Exact], done: Callable[[Bracket], bool]
) -> tuple[Bracket, int]:
    """Narrow three positions around a maximum until `done`. Returns the last samples, and which is highest.

    Each step samples evenly, which cannot fail, and on a ladder about the last parabola's vertex, which doubles the
    digits. `evaluate(centre, positions, sharp)` gives values up to a constant; it may round distances from the centre.
    """
    (first, centre, last), gained = positions, 0

    def sampled(tried: list[Exact], sharp: bool) -> Bracket:
        values = evaluate(centre, tried, sharp)
        return [(x, mpq(y) if abs(y) < _HUGE else -math.inf) for x, y in zip(tried, values, strict=True)]

    for _ in range(_MOST_STEPS):
        span = last - first
        rungs = [span / (1 << bits) for bits in {4, 8, 16, 32, gained // 2, gained - 8, 2 * gained} if bits > 3]
        wanted = [first + span * i / 8 for i in range(9)] + [centre + sign * r for r in rungs for sign in (-1, 1)]
        samples = sampled(
            sorted({centre, *(centre + mpq(mpfr(x - centre, 53)) for x in wanted if first <= x <= last)}), False
        )
        best = max(range(len(samples)), key=lambda i: samples[i][1])
        bracket = [samples[max(best - 1, 0)], samples[best], samples[min(best + 1, len(samples) - 1)]]
        if done(bracket):
            return samples, best
        first, last = bracket[0][0], bracket[2][0]
        gained += binary_exponent(span / (last - first))
        if gained > 24:  # the parabola is now better than rough values
            bracket = sampled([x for x, _ in bracket], True)
        centre = min(max(vertex(bracket, 2 * gained + 64), first), last)
    raise AccuracyError("a peak of the density is too narrow to locate; rescale the data or simplify the model")


def vertex(bracket: Bracket, bits: int = 64) -> Exact:
    """The top of the parabola through three samples, or the middle sample if they make none."""
    (a, at_a), (b, at_b), (c, at_c) = bracket
    if not min(at_a, at_b, at_c) > -math.inf:
        return b
    left, right = (b - a) * (at_b - at_c), (c - b) * (at_b - at_a)
    return b + mpq(mpfr(((c - b) * right - (b - a) * left) / (2 * (left + right)), bits)) if left + right else b
