"""Evaluate a product of factors, giving each term only the precision that it needs.

Every term is first computed in doubles from exact differences position − anchor, with an estimate of its rounding
error. Where the errors add up to more than is allowed, the terms to blame are redone with more bits. So one Laplace
outlier at 10¹⁰⁰⁰ costs thousands of bits, while the other observations stay in doubles.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq

from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Exact, Mpfr, raw, rounded_up
from credence.formulas.running import MOST_BITS
from credence.quadrature.integrand import LOG_TOLERANCE, Anchor, Integrand, Logs, Points
from credence.quadrature.product import Product, centre_of_symmetry
from credence.quadrature.product_form import Powers, raised
from credence.quadrature.terms import Terms

_EPSILON = 2.0**-52
_ROUGHNESS = 1e-13
_MODERATE = 1e100
_BLOCK = 1 << 15


class ProductIntegrand(Integrand):
    def __init__(self, product: Product, bits: int) -> None:
        self.product, self.bits = product, bits
        self.terms = [Terms(factor, bits) for factor in product.factors]
        lowers, uppers = zip(*(terms.support() for terms in self.terms), strict=True)
        self.lower = max((end for end in lowers if end is not None), default=None)
        self.upper = min((end for end in uppers if end is not None), default=None)
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise CredenceError(
                "no value of the parameter makes all of the data possible; use a prior or likelihood with wider support"
            )
        self.is_precise = not any(terms.compiled.program.doubles_only for terms in self.terms)
        self.size = sum(len(factor) for factor in product.factors)

    @cached_property
    def _anchors(self) -> list[Anchor]:
        return [anchor for terms in self.terms for anchor in terms.anchors()]

    @cached_property
    def reach(self) -> Exact:
        return max((anchor.width for anchor in self.anchors(None, None)), default=mpq(0))

    def with_bits(self, bits: int) -> "ProductIntegrand":
        return ProductIntegrand(self.product, bits)

    def anchors(self, lower: Exact | None, upper: Exact | None) -> list[Anchor]:
        return self._anchors

    def _in_doubles(self, points: Points) -> tuple[Array, Array]:
        offsets = points.offsets(DOUBLES)
        parts = [terms.in_doubles(points, offsets) for terms in self.terms]
        values, errors = (np.concatenate(matrices, axis=1) for matrices in zip(*parts, strict=True))
        return values, errors * _EPSILON

    def logs(self, points: Points, reference: Exact | None, sharp: bool = False) -> Logs:
        if sharp:
            return self.logs_within(points, reference, LOG_TOLERANCE / 10, 0)
        return self.logs_within(points, reference, LOG_TOLERANCE, _ROUGHNESS)

    def logs_within(
        self, points: Points, reference: Exact | None, tolerance: float, roughness: float, stray: bool = False
    ) -> Logs:
        """Logs whose error is below tolerance + roughness · (their distance from the reference)."""
        points = replace(points, stray=True) if stray else points
        with DOUBLES.active():
            step = max(1, _BLOCK // self.size)
            blocks = [_totals(*self._in_doubles(_block(points, i, step))) for i in range(0, len(points), step)]
            values, noise = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
            level = np.fmax.reduce(values - noise) if reference is None else DOUBLES.number(reference)
            noise += abs(level) * _EPSILON
            good = noise <= tolerance + roughness * np.abs(values - level)
            vanishing = (values == -math.inf) & (abs(level) < _MODERATE)
            good = (good & np.isfinite(values)) | vanishing
            noise[vanishing] = 0
            if good.all():
                return Logs(mpq(level) if reference is None else reference, values - level, noise)
            rows = np.flatnonzero(~good)
            floor = max(values[good], default=-math.inf) if reference is None else reference
            totals, noise[rows], bits = self._redone(points.take(rows), floor, reference is None, tolerance, roughness)
        with Mpfr(bits).active():
            if reference is None:
                reference = _as_reference(max([floor, *(total for total in totals if total < math.inf)]))
            rounded = mpfr(reference)
            fine = values.astype(object)
            fine[rows] = totals
            fine = fine - rounded
            if vanishing.any():  # a finite value beside those that overflowed would pass for a peak
                fine[fine < -sys.float_info.max] = -math.inf
            return Logs(reference, fine.astype(float), noise, fine)

    def _redone(
        self, points: Points, level: Any, rises: bool, tolerance: float, roughness: float
    ) -> tuple[Array, Array, int]:
        """Totals in MPFR, their errors and the bits they need. If `rises`, the level rises to the largest total."""
        rounded, errors = self._in_doubles(points)
        redone = ~(np.abs(rounded) + errors < 1e300)
        errors, values = np.log2(errors), np.zeros(rounded.shape, object)
        # Terms that doubles lost altogether come first, to the relative accuracy of a double.
        self._redo(
            points, redone, values, errors, np.full(rounded.shape, 96.0), lambda size, _: np.maximum(size, 0) - 72
        )
        arithmetic = Mpfr(rounded_up(min(MOST_BITS, np.max(errors, where=np.isfinite(errors), initial=0) + 192)))
        for final in (False, True):
            with arithmetic.active():
                totals = np.where(redone, 0, rounded).sum(axis=1).astype(object) + arithmetic.number(0)
                rows, columns = np.nonzero(redone)
                np.add.at(totals, rows, values[rows, columns])
                noise = np.max(errors, axis=1) + math.log2(self.size) / 2
                if final:
                    break
                if rises:
                    margins = arithmetic.scaled(np.ones(len(totals)), np.ceil(np.nan_to_num(noise, neginf=0).clip(0)))
                    level = max([level, *(low for low in totals - margins if low < math.inf)])
                depth = arithmetic.log2_size(totals - arithmetic.number(level)) - 2
            allowed = np.fmax(np.where(depth > noise + 2, depth + np.log2(roughness), -math.inf), math.log2(tolerance))
            allowed = np.broadcast_to(allowed[:, None] - math.log2(self.size) / 2, rounded.shape)
            short = (errors > allowed) & (abs(totals) < math.inf)[:, None]
            bits = errors - allowed + np.where(redone, 104, 61)
            goals = allowed[short]
            self._redo(points, short, values, errors, bits, lambda _, elements, goals=goals: goals[elements])
            redone = redone | short
        return totals, np.where(totals == -math.inf, 0, np.exp2(noise)), arithmetic.bits

    def _redo(self, points: Points, mask: Array, values: Array, errors: Array, bits: Array, allowed: Any) -> None:
        """Recompute the masked terms in place. `allowed` sees them numbered row by row."""
        rows, columns = np.nonzero(mask)
        start = 0
        for terms in self.terms:
            mine = np.flatnonzero((columns >= start) & (columns < start + len(terms.counts)))
            if mine.size:
                where = rows[mine], columns[mine]
                start_bits = np.minimum(bits[where], MOST_BITS)
                values[where], errors[where] = terms.settled(
                    points,
                    where[0],
                    where[1] - start,
                    start_bits,
                    partial(lambda mine, size, chosen: allowed(size, mine[chosen]), mine),
                )
            start += len(terms.counts)

    def values(self, points: Points, reference: Exact, arithmetic: Arithmetic) -> Array:
        self.require_precise()
        step = max(1, _BLOCK // self.size)
        return np.concatenate(
            [self._values(_block(points, i, step), reference, arithmetic) for i in range(0, len(points), step)]
        )

    def _values(self, points: Points, reference: Exact, arithmetic: Arithmetic) -> Array:
        with DOUBLES.active():
            rounded, errors = self._in_doubles(points)
            sizes = np.abs(rounded) + errors / _EPSILON
            plain = np.max(sizes, axis=0) < 2.0**26 / self.size
            working = Mpfr(rounded_up(arithmetic.bits - 16 + math.log2(2 + np.max(sizes[:, plain].sum(axis=1)))))
        powers: Powers = []
        total, start = working.number(0), 0
        with working.active():
            offsets = points.offsets(working)
            for terms in self.terms:
                if (columns := np.flatnonzero(plain[start : start + len(terms.counts)])).size:
                    more, own = terms.split_sum(points, offsets, columns, working)
                    total, powers = more + total, powers + own
                start += len(terms.counts)
            logs, product = raised(powers, working)
            total = total + logs if np.ndim(logs) else total
        if not plain.all():
            mask, values = np.broadcast_to(~plain, sizes.shape), np.zeros(sizes.shape, object)
            with DOUBLES.active():
                bits = arithmetic.bits + np.nan_to_num(np.log2(1 + sizes), nan=16, posinf=1024)
            self._redo(
                points,
                mask,
                values,
                errors,
                bits,
                lambda size, _: np.where(size > MOST_BITS, size, 8 - arithmetic.bits),
            )
            working = Mpfr(max(value.precision for value in values[mask]) + 32)
        with working.active():
            total = np.atleast_1d((total if plain.all() else values[:, ~plain].sum(axis=1) + total) - reference)
        if isinstance(arithmetic, Mpfr):
            with arithmetic.active():
                return np.broadcast_to(arithmetic.function("exp")(total) * product, len(points))
        exact = [arithmetic.context.make_mpf(raw(each, 0)) for each in total]  # type: ignore[attr-defined]
        return arithmetic.function("exp")(np.array(exact, object)) * arithmetic.numbers(
            np.broadcast_to(product, len(points))
        )

    def logs_at(self, positions: Sequence[Exact], bits: int) -> list[Any]:
        totals = np.full(len(positions), mpfr("-inf"), object)
        inside = np.flatnonzero([self.contains(position) for position in positions])
        step = max(1, _BLOCK // self.size)
        for rows in (inside[start : start + step] for start in range(0, len(inside), step)):
            parts = [terms.at(np.array(positions, object)[rows], bits) for terms in self.terms]
            with Mpfr(max(value.precision for part in parts for value in part.flat) + 64).active():
                totals[rows] = sum(
                    part.dot(terms.factor.counts.astype(object)) for part, terms in zip(parts, self.terms, strict=True)
                )
        return list(totals)

    def centre_of_symmetry(self) -> Exact | None:
        return centre_of_symmetry(self.terms)


def _block(points: Points, start: int, size: int) -> Points:
    """Some rows, with only the anchors that they use."""
    if size >= len(points) and len(points.anchors) < 16:
        return points
    return points.take(slice(start, start + size)).compact()


def _totals(values: Array, errors: Array) -> tuple[Array, Array]:
    """Row sums. The errors of many terms are independent, and add in quadrature."""
    worst = np.einsum("ij->i", errors)  # quicker than `sum` on short rows, and unlike `@` it wakes no threads
    if values.shape[1] <= 16:
        return np.einsum("ij->i", values), worst
    totals = values.sum(axis=1)
    return totals, np.minimum(worst, 4 * np.sqrt(np.einsum("ij,ij->i", errors, errors)) + _EPSILON * np.abs(totals))


def _as_reference(level: Any) -> Exact:
    if level == -math.inf:
        return mpq(0)
    if gmpy2.get_exp(mpfr(level)) > MOST_BITS:
        raise AccuracyError(
            "the log density is beyond 10^39000 at its peak, too large to integrate; use less extreme data"
        )
    return mpq(level)
