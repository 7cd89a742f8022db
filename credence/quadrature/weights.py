"""Functions whose integrals against the density are wanted."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from credence.errors import AccuracyError
from credence.formulas.arithmetic import (
    DOUBLES,
    SMALLEST_DOUBLE,
    Arithmetic,
    Array,
    Exact,
    Mpfr,
    Mpmath,
    rational,
    rounded_up,
)
from credence.formulas.compile import Compiled
from credence.formulas.running import settle
from credence.formulas.special import LARGEST_MAGNITUDE
from credence.quadrature.integrand import Points

Weights = Callable[[Points, Arithmetic], Sequence[Array]]
"""The values of some functions at the points. Inf or nan stands for "out of range", and so does 0 in MPFR."""


class Opaque:
    """Weights of which only values are known, so that they may jump anywhere."""

    def __init__(self, in_doubles: Callable[[Points], Sequence[Array]], precise: Weights | None = None) -> None:
        self.in_doubles, self.precise = in_doubles, precise

    def __call__(self, points: Points, arithmetic: Arithmetic) -> Sequence[Array]:
        if self.precise is not None:
            return self.precise(points, arithmetic)
        values = [np.broadcast_to(np.asarray(each, float), len(points)) for each in self.in_doubles(points)]
        return values if arithmetic is DOUBLES else [arithmetic.numbers(each.tolist()) for each in values]


def no_weights(points: Points, arithmetic: Arithmetic) -> Sequence[Array]:
    return []


def central_powers(centre: Exact, order: int, exponential: bool = False) -> Weights:
    """d and d² (up to `order`), where d is θ − centre, or exp(θ − centre) − 1."""

    def weights(points: Points, arithmetic: Arithmetic) -> Sequence[Array]:
        distance = points.minus(centre, arithmetic)
        if (
            exponential
            and arithmetic is not DOUBLES
            and (size := np.nanmax(arithmetic.log2_size(distance), initial=0)) > 8
        ):
            wider = type(arithmetic)(rounded_up(arithmetic.bits + min(size, LARGEST_MAGNITUDE)))  # type: ignore[call-arg]
            with wider.active():  # exp needs every bit before the point
                distance = arithmetic.numbers(wider.function("expm1")(points.minus(centre, wider)))
        elif exponential:
            distance = arithmetic.function("expm1")(distance)
        if arithmetic is DOUBLES:
            distance[np.abs(distance) < 1e-150] = math.nan
        return [distance, distance * distance] if order == 2 else [distance]

    return weights


def formula_weight(formula: Compiled) -> Weights:
    def weights(points: Points, arithmetic: Arithmetic) -> Sequence[Array]:
        def inputs(inner: Arithmetic, rows: Any = slice(None), program: Any = formula.program) -> list[Array]:
            bits = 4 * inner.bits + max(anchor.numerator.bit_length() for anchor in points.anchors)
            return [points.take(rows).minus(rational(root, bits), inner) for _, root in program.inputs]

        if arithmetic is DOUBLES:
            values, errors = formula.in_doubles(lambda program: inputs(DOUBLES, program=program))
            sizes = np.abs(values)
            return [
                np.broadcast_to(
                    np.where((errors <= 1e4 * sizes) & (sizes > SMALLEST_DOUBLE), values, math.nan), len(points)
                )
            ]
        start = np.full(len(points), arithmetic.bits)
        goal = 16 - arithmetic.bits
        values, _ = settle(formula.program, inputs, start, lambda size, _: np.fmax(size, -4096) + goal, keep_range=True)
        return [arithmetic.numbers(values)]

    return weights


def function_weight(function: Callable[[Any], Any], digits: int | None, exponential: bool) -> Weights:
    """A Python function of θ or exp(θ). It gets an array of doubles, or with `digits` one mpmath number at a time."""

    def in_doubles(points: Points) -> Sequence[Array]:
        theta = points.rounded()
        return [_on_doubles(function, np.exp(theta) if exponential else theta)]

    def precise(points: Points, arithmetic: Arithmetic) -> Sequence[Array]:
        assert digits is not None
        exact = Mpmath(rounded_up(max(arithmetic.bits, 4 * digits + 32)))
        theta = points.minus(0, exact)
        values = [function(x) for x in (exact.function("exp")(theta) if exponential else theta)]
        if any(_is_rounded(value, digits) for value in values):
            raise AccuracyError(
                f"the function gives fewer than {digits} digits; pass a formula, or compute in x.context"
            )
        return [arithmetic.numbers([int(v) if isinstance(v, bool | np.bool_) else v for v in values])]

    return Opaque(in_doubles, precise if digits else None)


def _is_rounded(value: Any, digits: int) -> bool:
    if isinstance(value, float):
        return digits > 12 and not (1024 * value).is_integer()
    return hasattr(value, "context") and value.context.dps < digits


def _on_doubles(function: Callable[[Any], Any], theta: Array) -> Array:
    def one(x: float) -> float:
        try:
            return float(function(x))
        except OverflowError:
            return math.nan

    try:
        return np.broadcast_to(np.asarray(function(theta), float), theta.shape)
    except (TypeError, ValueError):  # it takes one number at a time
        return np.array([one(x) for x in theta.tolist()])


def log_weights(weights: Weights, points: Points, bits: int | None = None) -> tuple[Array, Array]:
    """log|w| and the sign of w, with a row for each function and a first row for w = 1.

    The logs are doubles, or MPFR numbers of `bits` bits.
    """
    with DOUBLES.active():
        values = np.array([np.ones(len(points)), *weights(points, DOUBLES)], float)
        logs, signs = np.log(np.abs(values)), np.sign(values)
    rows = np.flatnonzero(~(logs < math.inf).all(axis=0))
    if bits is not None:
        logs, rows = np.zeros(logs.shape, object), np.arange(len(points))
    for arithmetic in (Mpfr(bits or 64), Mpmath(bits or 64)) if rows.size and len(values) > 1 else ():
        if rows.size:
            with arithmetic.active():
                values = np.array(weights(points.take(rows), arithmetic), object)
                found = arithmetic.function("logabs")(values)
                signs[1:, rows] = np.where(values < 0, -1, 1)
                logs[1:, rows] = Mpfr(bits).numbers(found.ravel()).reshape(found.shape) if bits else found.astype(float)
                rows = rows[~(abs(found) < math.inf).all(axis=0)]
    return logs, signs
