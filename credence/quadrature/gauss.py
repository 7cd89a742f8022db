"""Gauss-Legendre rules on [0, 1], with the Legendre moments that show whether a rule has converged."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from credence.formulas.arithmetic import Array, Mpfr

ORDER = 24
"""The number of nodes on a panel in doubles."""


class Rule(NamedTuple):
    nodes: Array
    weights: Array
    moments: Array
    """values @ moments gives ∫ Pₖ f, for the degrees k in `degrees`."""
    degrees: tuple[int, ...]


@cache
def double_rule() -> Rule:
    exact = precise_rule(ORDER, 96)
    nodes, weights = exact.nodes.astype(float), exact.weights.astype(float)
    return Rule(nodes, weights, weights[:, None] * legendre.legvander(2 * nodes - 1, ORDER - 1), tuple(range(ORDER)))


@lru_cache(maxsize=256)
def precise_rule(order: int, bits: int) -> Rule:
    """A rule of even `order` in MPFR. Its moments are the top two and two more at about 0.7 of that degree."""
    middle = 2 * round(0.35 * order) - 2
    degrees = middle, middle + 1, order - 2, order - 1
    guess = legendre.leggauss(order)[0][order // 2 :] if order < 100 else _asymptotic_roots(order)
    known = 44 if order < 100 else 20
    arithmetic = Mpfr(bits + 32)
    with arithmetic.active():
        x = arithmetic.numbers(guess.tolist())
        while True:
            values = _legendre_values(x, order, {*degrees, order})
            slope = order * (values[order - 1] - x * values[order]) / (1 - x * x)
            if known > bits + 8:
                break
            # Halley's step; Legendre's equation gives the second derivative.
            step = values[order] / slope
            x = x - step / (1 - step * (x - order * (order + 1) * step / 2) / (1 - x * x))
            known = 3 * known - 4 * order.bit_length() if known > 40 else 44
        weights = 1 / ((1 - x * x) * slope * slope)
        halves = [weights * values[k] for k in degrees]
        moments = [np.concatenate([(-1) ** k * half[::-1], half]) for k, half in zip(degrees, halves, strict=True)]
        nodes = np.concatenate([1 - x[::-1], 1 + x]) / 2
    return Rule(nodes, np.concatenate([weights[::-1], weights]), np.array(moments).T, degrees)


def _asymptotic_roots(order: int) -> Array:
    """Tricomi's approximation to the positive roots, in increasing order."""
    angles = np.pi * (4 * np.arange(order // 2, 0, -1) - 1) / (4 * order + 2)
    return (1 - (order - 1) / (8 * order**3) - (39 - 28 / np.sin(angles) ** 2) / (384 * order**4)) * np.cos(angles)


def _legendre_values(x: Array, order: int, wanted: set[int]) -> dict[int, Array]:
    previous, current = x * 0 + 1, x
    values = {0: previous, 1: current}
    for k in range(2, order + 1):
        scaled = x * current
        previous, current = current, scaled + (scaled - previous) * (k - 1) / k
        if k in wanted:
            values[k] = current
    return values
