"""The terms of one factor at many points: in doubles, one by one in MPFR, or all together as a product."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Exact, Mpfr
from credence.formulas.compile import compiled
from credence.formulas.program import Program, program_of
from credence.formulas.running import run, settle
from credence.formulas.stable import log1p, logabs, stable
from credence.formulas.symbols import Z
from credence.quadrature.integrand import Points
from credence.quadrature.product import COVARIATE, Factor, Sources

_LONG = 64
_REMEMBERED = 1 << 20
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
        self._rounded: dict[tuple[sp.Expr, Exact], Array] = {}

    def origins(self, root: sp.Expr) -> Array:
        if root not in self._origins:
            self._origins[root] = self.where(root)
        return self._origins[root]

    def distances(self, root: sp.Expr, anchor: Exact) -> Array:
        """From the anchor to where each source's argument is `root`, rounded."""
        if (distances := self._rounded.get((root, anchor))) is None:
            if len(self._rounded) * (len(self.counts) + 64) > _REMEMBERED:
                self._rounded.clear()
            distances = self._rounded[root, anchor] = self._less(root, anchor)
        return distances

    def _less(self, root: sp.Expr, anchor: Exact) -> Array:
        factor = self.factor
        if len(factor) < _LONG or not factor.positions.are_doubles or factor.covariates is not None:
            return DOUBLES.rationals(self.origins(root) - anchor)
        if len(factor.scales) == 1:
            return factor.positions.minus(anchor + self.scales[0] * self.numbers(root)[0], self.bits)
        return factor.positions.minus(anchor, self.bits) - self.rounded_scales * float(root)

    def _over_scale(self, distances: Array, scales: Array) -> Array:
        return distances if self.unit == 1 else -distances if self.unit else distances / scales

    def _covariates(self, root: sp.Expr) -> Array:
        return self.covariates - self.numbers(root)

    def in_doubles(self, points: Points, offsets: Array) -> tuple[Array, Array]:
        """Terms and their errors in units of the last place."""

        def one(symbol: int, root: sp.Expr) -> Array:
            if symbol:
                return DOUBLES.rationals(self._covariates(root))[None, :]
            distances = np.array([self.distances(root, anchor) for anchor in points.anchors])[points.index]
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

    def settled(self, points: Points, rows: Array, columns: Array, bits: Array, allowed: Any) -> tuple[Array, Array]:
        """Some terms in MPFR, and log₂ of their errors. See `settle`."""
        program, counts = self.compiled.program, self.factor.counts[columns]
        extra = np.log2(counts)

        def inputs(arithmetic: Arithmetic, elements: Array) -> list[Array]:
            chosen, source = points.take(rows[elements]), columns[elements]
            pairs, pair_of = np.unique(chosen.index * len(self.counts) + source, return_inverse=True)
            anchors = np.array(chosen.anchors, object)[pairs // len(self.counts)]
            offsets = chosen.offsets(arithmetic)
            scales = arithmetic.rationals(self.scales)[source if len(self.scales) > 1 else [0]]

            def one(symbol: int, root: sp.Expr) -> Array:
                if symbol:
                    return arithmetic.rationals(self._covariates(root)[source])
                exact = self.origins(root)[pairs % len(self.counts)] - anchors
                holder = arithmetic
                if points.stray and isinstance(arithmetic, Mpfr):  # the offset may cancel most of the distance
                    holder = Mpfr(
                        arithmetic.bits + max(q.numerator.bit_length() + q.denominator.bit_length() for q in exact)
                    )
                distances = holder.rationals(exact)
                return self._over_scale(distances[pair_of] - offsets, scales)

            return [one(*each) for each in program.inputs]

        def allowed_each(size: Array, elements: Array) -> Array:
            return allowed(size + extra[elements], elements) - extra[elements]

        values, errors = settle(program, inputs, bits, allowed_each)
        many = np.flatnonzero(counts > 1)
        with Mpfr(max((value.precision for value in values[many]), default=0) + 64).active():
            values[many] *= counts[many].astype(object)
        return values, errors + extra

    def split_sum(self, points: Points, offsets: Array, columns: Array, arithmetic: Mpfr) -> tuple[Any, Any]:
        """(s, p) with s + log p the sum over these columns. One power of a product replaces many logarithms."""
        program, constant, powers = _as_product(self.factor.shape.log_kernel)
        scales = arithmetic.numbers(self.scales[columns] if len(self.scales) > 1 else self.scales)

        def one(symbol: int, root: sp.Expr) -> Array:
            if symbol:
                return arithmetic.numbers(self._covariates(root)[columns])[None, :]
            exact = self.origins(root)[columns] - np.array(points.anchors, object)[:, None]
            distances = arithmetic.rationals(exact.ravel()).reshape(exact.shape)[points.index]
            if self.unit == -1:
                return offsets[:, None] - distances
            return self._over_scale(distances - offsets[:, None], scales)

        counts = self.factor.counts[columns].astype(object)
        many = np.flatnonzero(counts > 1)
        outputs = run(program, arithmetic, [one(*each) for each in program.inputs])
        rest, *bases = (np.array(np.broadcast_to(output, (len(points), len(columns)))) for output in outputs)
        total, product = arithmetic.number(constant) * counts.sum(), 1
        if program.steps[program.outputs[0]].operation != "constant":
            rest[:, many] *= counts[many]
            total = rest.sum(axis=1) + total
        for base, power in zip(bases, powers, strict=True):
            base[:, many] **= counts[many]
            together = base.prod(axis=1)
            if power.is_Rational and power.q <= 2:
                product = product * (arithmetic.function("sqrt")(together) if power.q == 2 else together) ** int(
                    power.p
                )
            else:
                total = arithmetic.number(power) * arithmetic.function("log")(together) + total
        return total, product


@lru_cache(maxsize=256)
def _as_product(log_kernel: sp.Expr) -> tuple[Program, sp.Expr, list[sp.Expr]]:
    """Write it as constant + rest + Σ powerⱼ · log baseⱼ. The program gives the rest, then the bases."""
    constant, varying = stable(log_kernel).as_independent(*_SYMBOLS, as_Add=True)
    rest, bases, powers = [], [], []
    for term in sp.Add.make_args(varying):
        power, call = term.as_independent(*_SYMBOLS, as_Add=False)
        if call.func in (log1p, logabs):
            bases.append(1 + call.args[0] if call.func == log1p else sp.Abs(call.args[0], evaluate=False))
            powers.append(power)
        else:
            rest.append(term)
    return program_of((sp.Add(*rest), *bases), _SYMBOLS), constant, powers
