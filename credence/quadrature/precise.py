"""Integrate to any number of digits, on the panels that doubles found to matter.

The decay of a panel's Legendre moments in doubles says how many nodes it needs. The result is then checked by its own
moments: if they fall by a factor ρ for each degree up to the rule's order N, its error is about ρ^(-2N), and it is
charged ρ^(-1.6N). Next to a kink or pole, where they may fall only as a power, it is charged the last moment itself.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Arithmetic, Array, Mpfr, Mpmath, context, rounded_up
from credence.quadrature.gauss import ORDER, precise_rule
from credence.quadrature.integrand import Points
from credence.quadrature.mesh import MOST_PANELS, Mesh, pieces
from credence.quadrature.panels import LOG_2, Panel

_TRUSTED_DEGREES = 1.6
_FAR = 2.0**18
_MOST_ROUNDS = 40


class Piece(NamedTuple):
    """A panel's share of each integral, in units of exp(level), by a rule of `order` nodes."""

    panel: Panel
    order: int
    shares: Sequence[Any]
    log_error: float


class PreciseMesh:
    """Pieces from left to right, whose errors add up to less than exp(log_tolerance)."""

    def __init__(self, guide: Mesh, log_tolerance: float) -> None:
        self.guide, self.layout = guide, guide.survey.layout
        self.bits = rounded_up(16 - log_tolerance / LOG_2)
        self.largest_order = _ladder(max(64, -log_tolerance / 2.6))
        self.units = [context(self.bits).exp(-level) for level in guide.levels.tolist()]
        self.budget = log_tolerance - math.log(2 * len(guide.panels))
        errors = np.logaddexp(guide.errors, guide.noise).max(axis=1)
        with np.errstate(all="ignore"):
            orders = self._first_orders()
        self.pieces, waiting = [], []
        with Mpfr(self.bits).active():
            for row, panel in enumerate(guide.panels):
                if errors[row] > self.budget:
                    waiting += self._planned(panel, orders[row])
                else:
                    shares = gmpy2.exp(mpfr(0)) * guide.moments[row, :, 0] * [gmpy2.exp(s) for s in guide.scales[row]]
                    self.pieces.append(Piece(panel, ORDER, shares, errors[row]))
        self._converge(waiting)
        self.pieces.sort(key=lambda piece: piece.panel.order())
        self.log_error = float(np.logaddexp.reduce([*(p.log_error for p in self.pieces), guide.remainders.max() + 1]))
        with Mpfr(self.bits).active():
            self.totals = np.array([piece.shares for piece in self.pieces], object).sum(axis=0)
        self._cross_check()

    def _first_orders(self) -> Array:
        guide = self.guide
        relative = np.abs(guide.moments) * np.exp(guide.scales - guide.masses)[:, :, None]
        envelope = np.maximum.accumulate(relative[:, :, ::-1], axis=2)[:, :, ::-1]
        floor = np.maximum(2e-15, 2 * np.exp(guide.noise - guide.masses))[:, :, None]
        rates = -np.log(np.maximum(envelope, floor))[:, :, 2:-1] / np.arange(2, ORDER - 1)
        needed = (guide.masses - self.budget) / np.maximum(np.nan_to_num(rates.max(axis=2)), 0.05)
        trusted = np.array([self._trusted(panel) for panel in guide.panels])
        return np.nan_to_num(needed, neginf=0).max(axis=1) / trusted + 3

    def _trusted(self, panel: Panel) -> float:
        return 1 if self.layout.touches_singularity(panel) else _TRUSTED_DEGREES

    def _planned(self, panel: Panel, order: float) -> list[tuple[Panel, int]]:
        if order <= self.largest_order * (_TRUSTED_DEGREES / self._trusted(panel)):
            return [(panel, _ladder(order))]
        return [(each, _ladder(min(self.largest_order, order * 0.7))) for each in pieces(self.guide.survey, panel, 2)]

    def _converge(self, waiting: list[tuple[Panel, int]]) -> None:
        for _ in range(_MOST_ROUNDS):
            if not waiting:
                return
            if len(waiting) > MOST_PANELS + len(self.guide.panels):
                break
            results, waiting = self.integrate(waiting), []
            for piece, rate in results:
                if piece.log_error <= self.budget:
                    self.pieces.append(piece)
                else:
                    missing = (piece.log_error - self.budget) / (self._trusted(piece.panel) * max(rate, 1e-3))
                    waiting += self._planned(piece.panel, piece.order + 1.2 * missing + 2)
        raise AccuracyError(
            "the integral does not converge to this many digits; ask for fewer, or simplify the density"
        )

    def _cross_check(self) -> None:
        """Doubles and MPFR share no nodes and no arithmetic, so their agreement tests both."""
        with np.errstate(all="ignore"):
            slack = 1e-9 + 100 * np.exp(self.guide.total_errors()).sum(axis=0)
        if not (np.abs(self.totals.astype(float) - self.guide.integrals().sum(axis=0)) <= slack).all():
            raise AccuracyError("two rules disagree on this integral, so the density has a feature that was not found")

    def integrate(self, jobs: Sequence[tuple[Panel, int]]) -> list[tuple[Piece, float]]:
        """Each panel by its rule, with the rate at which its moments fall. The ends of a panel may be MPFR numbers."""
        batches: dict[bool, list[tuple[Panel, int]]] = defaultdict(list)
        huge = np.abs(self.guide.levels).max() > _FAR
        for panel, order in jobs:
            octaves = abs(panel.shift) if panel.is_linear else max(abs(panel.start), abs(panel.stop))
            batches[bool(huge or octaves > _FAR)].append((panel, order))
        return [result for far, batch in batches.items() for result in self._integrate(batch, far)]

    def _integrate(self, jobs: Sequence[tuple[Panel, int]], far: bool) -> list[tuple[Piece, float]]:
        near = Mpfr(self.bits)
        with near.active():
            points, stretch = self.points(jobs)
            values = self._values(points, stretch, Mpmath(self.bits) if far else near)
            together, start, results = np.sum(values, axis=0), 0, []
            for panel, order in jobs:
                rule, part = precise_rule(order, self.bits), slice(start, start + order)
                shares = [rule.weights.dot(each[part]) for each in values]
                if not all(share.is_finite() for share in shares):
                    if far:
                        raise AccuracyError("the density could not be evaluated to this many digits; ask for fewer")
                    return self._integrate(jobs, True)
                results.append(self._judged(panel, order, shares, together[part]))
                start += order
        return results

    def _values(self, points: Points, stretch: Array, arithmetic: Arithmetic) -> list[Array]:
        """w·f·dt/dx for each weight, in units of exp(level), in MPFR."""
        survey = self.guide.survey
        jacobian = arithmetic.scaled(stretch, points.exponent)
        density = survey.integrand.values(points, survey.logs.reference, arithmetic) * jacobian
        weighted = [density, *(weight * density for weight in self.guide.weights(points, arithmetic))]
        values = [each * arithmetic.number(unit) for each, unit in zip(weighted, self.units, strict=True)]
        return values if isinstance(arithmetic, Mpfr) else [Mpfr(self.bits).numbers(each) for each in values]

    def _judged(self, panel: Panel, order: int, shares: list[Any], values: Array) -> tuple[Piece, float]:
        rule, half = precise_rule(order, self.bits), order // 2
        folded = values[half:] + values[half - 1 :: -1], values[half:] - values[half - 1 :: -1]
        moments = [abs(folded[i % 2].dot(rule.moments[half:, i])) for i in range(4)]
        size = max(_log(sum(map(abs, shares))), _log(moments[0] + moments[1]))
        if size == -math.inf:
            return Piece(panel, order, shares, size), 1
        floor = size - (self.bits - 12) * LOG_2
        middle, top = (max(_log(a + b), floor) for a, b in (moments[:2], moments[2:]))
        rate = (size - top) / (order - 2)
        if top > floor:
            rate = max(0, min(rate, (middle - top) / (rule.degrees[2] - rule.degrees[0])))
        return Piece(panel, order, shares, max(floor, top - (self._trusted(panel) - 1) * order * rate)), rate

    def points(self, jobs: Sequence[tuple[Panel, int]]) -> tuple[Points, Array]:
        """The nodes, and |dt/dx| there over 2^exponent."""
        mantissas, stretches, exponents = [], [], []
        for panel, order in jobs:
            arm_exponent = int(self.layout.exponents[panel.arm])
            unit = mpfr(self.layout.units[panel.arm] / mpq(2) ** arm_exponent)
            sign, length = 1 if panel.arm % 2 else -1, mpfr(panel.stop) - panel.start
            if panel.is_linear:
                mantissas.append(
                    precise_rule(order, self.bits).nodes * (length * unit * sign) + panel.start * unit * sign
                )
                stretches.append(np.full(order, length * unit, object))
                exponents.append(np.full(order, arm_exponent + int(panel.shift), object))
            else:
                whole = math.floor(panel.start)
                fractions, octaves = _octaves(length, order, self.bits)
                mantissas.append(fractions * (sign * unit * gmpy2.exp2(mpfr(panel.start) - whole)))
                stretches.append(mantissas[-1] * (sign * length * gmpy2.const_log2()))
                exponents.append(octaves + (arm_exponent + int(whole)))
        index = np.repeat([panel.arm // 2 for panel, _ in jobs], [order for _, order in jobs])
        exponent = np.concatenate(exponents)
        exponent = exponent.astype(int) if np.abs(exponent).max() < 2**53 else exponent
        return Points(self.layout.positions, index, np.concatenate(mantissas), exponent), np.concatenate(stretches)


@lru_cache(maxsize=1024)
def _octaves(length: Any, order: int, bits: int) -> tuple[Array, Array]:
    """2^(length·node) as a mantissa and an exponent. Most panels have one of a few lengths."""
    with Mpfr(bits).active():
        powers = precise_rule(order, bits).nodes * length
        whole = np.array([int(power) for power in powers], object)
        return np.array([gmpy2.exp2(fraction) for fraction in powers - whole], object), whole


def _log(value: Any) -> float:
    exponent, mantissa = gmpy2.frexp(value)
    return math.log(mantissa) + exponent * LOG_2 if mantissa else -math.inf


def _ladder(order: float) -> int:
    """The next of a few orders, so that rules are reused."""
    step = 4 << max(0, int(order).bit_length() - 5)
    return max(12, step * math.ceil(order / step))
