"""The terms of one factor at many points: in doubles, one by one in MPFR, or all together as a product."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Exact, Mpfr
from credence.formulas.build import substitute
from credence.formulas.compile import compiled
from credence.formulas.pieces import restricted
from credence.formulas.program import Program
from credence.formulas.running import Allowed, run, settle
from credence.formulas.symbols import Z
from credence.quadrature.integrand import Points
from credence.quadrature.product import COVARIATE, Factor, Sources
from credence.quadrature.product_form import Powers, product_form

_LONG = 64
_REMOTE = 1 << 20
_MODEST = 1 << 12
_FAR_OUT = 1e300
_SYMBOLS = (Z, COVARIATE)


class Terms(Sources):
    """The terms of one factor: a row for each point and a column for each source."""

    def __init__(self, factor: Factor, bits: int) -> None:
        super().__init__(factor, bits)
        self.compiled = compiled(factor.shape.log_kernel, _SYMBOLS)
        self.counts = factor.counts.astype(float)
        self.has_ties = bool((factor.counts > 1).any())
        self.rounded_scales = factor.scales.floats()
        self.unit = len(factor.scales) == 1 and factor.scales.values[0] in (1, -1) and int(self.rounded_scales[0])
        self._origins: dict[sp.Expr, Array] = {}
        self._tables: dict[sp.Expr, tuple[Sequence[Exact], Array]] = {}
        self._is_long = len(factor) >= _LONG and factor.positions.are_doubles and factor.covariates is None

    def origins(self, root: sp.Expr) -> Array:
        if root not in self._origins:
            self._origins[root] = self.where(root)
        return self._origins[root]

    def distances(self, root: sp.Expr, anchor: Exact) -> Array:
        """From the anchor to where each source's argument is `root`, rounded."""
        factor = self.factor
        if not self._is_long:
            return DOUBLES.rationals(self.origins(root) - anchor)
        if len(factor.scales) == 1:
            return factor.positions.minus(anchor + self.scales[0] * self.numbers(root)[0], self.bits)
        return factor.positions.minus(anchor, self.bits) - self.rounded_scales * float(root)

    def _distance_table(self, root: sp.Expr, anchors: Sequence[Exact]) -> Array:
        """`distances`, with a row for each anchor. A mesh asks for the same ones again and again."""
        known, table = self._tables.get(root, (None, np.empty(0)))
        if known is not anchors:
            if self._is_long:
                table = np.array([self.distances(root, anchor) for anchor in anchors])
            else:
                table = DOUBLES.rationals((self.origins(root) - np.array(anchors, object)[:, None]).ravel())
            self._tables[root] = anchors, table
        return table.reshape(len(anchors), -1)

    def _over_scale(self, distances: Array, scales: Array) -> Array:
        return distances if self.unit == 1 else -distances if self.unit else distances / scales

    def _covariates(self, root: sp.Expr) -> Array:
        return self.covariates - self.numbers(root)

    def in_doubles(self, points: Points, offsets: Array) -> tuple[Array, Array]:
        """Terms and their errors in units of the last place."""

        def one(symbol: int, root: sp.Expr) -> Array:
            if symbol:
                return DOUBLES.rationals(self._covariates(root))[None, :]
            distances = self._distance_table(root, points.anchors)[points.index]
            residuals = distances - offsets[:, None]
            if points.stray:
                residuals[np.abs(residuals) * 1024 < np.abs(distances)] = math.nan
            residuals = self._over_scale(residuals, self.rounded_scales)
            return residuals if self.unit else np.where(np.isinf(residuals), math.nan, residuals)

        values, errors = self.compiled.in_doubles(lambda program: [one(*each) for each in program.inputs])
        shape = len(points), len(self.counts)
        if values.shape != shape or errors.shape != shape:
            values, errors = np.broadcast_to(values, shape), np.broadcast_to(errors, shape)
        return (values * self.counts, errors * self.counts) if self.has_ties else (values, errors)

    def settled(
        self, points: Points, rows: Array, columns: Array, bits: Array, allowed: Allowed
    ) -> tuple[Array, Array]:
        """Some terms in MPFR, and log₂ of their errors. See `settle`."""
        counts = self.factor.counts[columns]
        extra, values, errors = np.log2(counts), np.empty(len(rows), object), np.empty(len(rows))
        # The sign of the argument, where the point is so far out that the sources' positions are nothing beside it.
        is_remote = (
            (points.exponent[rows] > _REMOTE) & (self.covariates is None) & (not self.compiled.program.doubles_only)
        )
        signs = np.where(is_remote, np.where((points.mantissa[rows] > 0) == self.factor.is_mirrored, 1, -1), 0)
        for sign in np.unique(signs).tolist():
            own = np.flatnonzero(signs == sign)
            program = _on_log_scale(self.factor.shape.log_kernel, sign) if sign else self.compiled.program
            inputs = partial(self._log_inputs if sign else self._inputs, program, points.take(rows[own]), columns[own])
            values[own], errors[own] = settle(program, inputs, bits[own], partial(_each, allowed, own, extra))
        many = np.flatnonzero(counts > 1)
        with Mpfr(max((value.precision for value in values[many]), default=0) + 64).active():
            values[many] *= counts[many].astype(object)
        return values, errors + extra

    def _inputs(
        self, program: Program, points: Points, sources: Array, arithmetic: Arithmetic, elements: Array
    ) -> list[Array]:
        chosen, source = points.take(elements), sources[elements]
        pairs, pair_of = np.unique(chosen.index * len(self.counts) + source, return_inverse=True)
        anchors = np.array(chosen.anchors, object)[pairs // len(self.counts)]
        offsets, scales = chosen.offsets(arithmetic), self._scales_of(source, arithmetic)

        def one(symbol: int, root: sp.Expr) -> Array:
            if symbol:
                return arithmetic.rationals(self._covariates(root)[source])
            exact = self.origins(root)[pairs % len(self.counts)] - anchors
            holder = arithmetic
            if points.stray and isinstance(arithmetic, Mpfr):  # the offset may cancel most of the distance
                holder = Mpfr(
                    arithmetic.bits + max(q.numerator.bit_length() + q.denominator.bit_length() for q in exact)
                )
            return self._over_scale(holder.rationals(exact)[pair_of] - offsets, scales)

        return [one(*each) for each in program.inputs]

    def _log_inputs(
        self, program: Program, points: Points, sources: Array, arithmetic: Arithmetic, elements: Array
    ) -> list[Array]:
        chosen, log = points.take(elements), arithmetic.function("logabs")
        ratios = arithmetic.rationals(chosen.mantissa) / self._scales_of(sources[elements], arithmetic)
        sizes = log(ratios) + arithmetic.rationals(chosen.exponent) * arithmetic.number(sp.log(2))
        return [sizes - arithmetic.number(root) for _, root in program.inputs]

    def _scales_of(self, sources: Array, arithmetic: Arithmetic) -> Array:
        return arithmetic.rationals(self.scales)[sources if len(self.scales) > 1 else [0]]

    def at(self, positions: Array, bits: int) -> Array:
        """One observation's term at exact points, to within 2^-bits over the number of observations."""
        arguments = (self.positions - positions[:, None]) / self.scales
        columns = [arguments.ravel(), None if self.covariates is None else np.tile(self.covariates, len(positions))]
        bits += int(self.factor.counts.sum()).bit_length()
        return self.compiled.precise(columns, bits, arguments.size, absolute=True).reshape(arguments.shape)

    def split_sum(self, points: Points, offsets: Array, columns: Array, arithmetic: Mpfr) -> tuple[Any, Powers]:
        """The sum over these columns as s + Σ power · log base: s, and the base for each power."""
        form = product_form(self.factor.shape.log_kernel)
        scales = arithmetic.rationals(self.scales[columns] if len(self.scales) > 1 else self.scales)
        exp = arithmetic.function("exp")

        def distances(root: sp.Expr) -> Array:
            exact = self.origins(root)[columns] - np.array(points.anchors, object)[:, None]
            return arithmetic.rationals(exact.ravel()).reshape(exact.shape)

        def one(symbol: int, root: sp.Expr) -> Array:
            if symbol == 1:
                return arithmetic.numbers(self._covariates(root)[columns])[None, :]
            if symbol == 0 and self.unit == -1:
                return offsets[:, None] - distances(root)[points.index]
            if symbol == 0:
                return self._over_scale(distances(root)[points.index] - offsets[:, None], scales)
            rates = arithmetic.number(form.rates[symbol - 2]) / scales
            near, far = distances(sp.S.Zero) * rates, offsets[:, None] * rates
            if max(abs(near).max(), abs(far).max()) > _MODEST:
                return exp(near[points.index] - far)
            return exp(near)[points.index] * exp(-far)  # one exponential for each point, not each source too

        counts = self.factor.counts[columns].astype(object)
        many = np.flatnonzero(counts > 1)
        outputs = run(form.program, arithmetic, [one(*each) for each in form.program.inputs])
        rest, *bases = (np.array(np.broadcast_to(output, (len(points), len(columns)))) for output in outputs)
        total = arithmetic.number(form.constant) * counts.sum()
        if form.program.steps[form.program.outputs[0]].operation != "constant":
            rest[:, many] *= counts[many]
            total = rest.sum(axis=1) + total
        for base in bases:
            base[:, many] **= counts[many]
        return total, [(power, base.prod(axis=1)) for power, base in zip(form.powers, bases, strict=True)]


def _each(allowed: Allowed, numbering: Array, log_counts: Array, size: Array, elements: Array) -> Array:
    """What `allowed` leaves for one of several equal observations."""
    chosen = numbering[elements]
    return allowed(size + log_counts[chosen], chosen) - log_counts[chosen]


@lru_cache(maxsize=256)
def _on_log_scale(log_kernel: sp.Expr, sign: int) -> Program:
    """The kernel at sign·exp(Z), for a large Z. MPFR can hold that logarithm when it cannot hold the point."""
    branch = restricted(log_kernel, (_FAR_OUT, math.inf) if sign > 0 else (-math.inf, -_FAR_OUT))
    return compiled(substitute(branch, {Z: sign * sp.exp(Z)}), (Z,)).program
