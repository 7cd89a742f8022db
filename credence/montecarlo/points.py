"""Points of the line kept as an exact anchor plus an offset of any size.

A double cannot hold 1e30 + 0.5, nor the draw exp(1e6) of a log-Pareto tail, nor a weight of 1e-400 that a distance of
1e400 makes up for. So an offset, and any function of a point, is a sign and a logarithm.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import gmpy2
import mpmath
import numpy as np
from numpy.typing import NDArray

from credence.quadrature import integrand

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Exact = Any  # gmpy2.mpq
Wide = Any  # an mpmath number

WIDE = mpmath.mp.clone()
"""A private context whose precision never changes, so threads may share it."""
WIDE.prec = 256

LOG_LARGEST = 690.0
"""Numbers between exp(−690) and exp(690) are safe in doubles."""


def exact_of(number: Wide) -> Exact:
    """The rational value of an mpmath number."""
    return gmpy2.mpq(*mpmath.libmp.to_rational(number._mpf_))


def wide_of(number: Exact) -> Wide:
    """A rational as an mpmath number."""
    return WIDE.mpf(number.numerator) / number.denominator


def log_abs(number: Exact) -> float:
    """log|number|, whatever its size."""
    return math.log(abs(int(number.numerator))) - math.log(int(number.denominator)) if number else -math.inf


class Signed(NamedTuple):
    """Numbers as sign · exp(log). Zero has a log of −inf."""

    sign: Floats
    log: Floats

    @classmethod
    def of(cls, values: Floats) -> "Signed":
        with np.errstate(divide="ignore"):
            return cls(np.sign(values), np.log(np.abs(values)))

    @classmethod
    def of_exact(cls, numbers: Sequence[Exact]) -> "Signed":
        return cls(np.array([gmpy2.sign(number) for number in numbers], float), np.array(list(map(log_abs, numbers))))

    @classmethod
    def of_wide(cls, numbers: Sequence[Wide]) -> "Signed":
        logs = [WIDE.log(abs(WIDE.convert(number))) for number in numbers]
        return cls(np.array([WIDE.sign(number) for number in numbers], float), np.array(logs, float))

    def plus(self, other: "Signed") -> "Signed":
        top = np.maximum(np.maximum(self.log, other.log), -1e308)
        total = Signed.of(self.sign * np.exp(self.log - top) + other.sign * np.exp(other.log - top))
        return Signed(total.sign, total.log + top)

    def power(self, order: float) -> "Signed":
        """The power; that of the absolute value unless the order is an odd integer."""
        return Signed(self.sign if order % 2 == 1 else np.ones_like(self.log), order * self.log)

    def floats(self) -> Floats:
        """As doubles, ±inf where they overflow."""
        with np.errstate(over="ignore"):
            return self.sign * np.exp(self.log)


@dataclass(frozen=True, eq=False)
class Points:
    """The points anchors[index] + offset. The anchors ascend."""

    anchors: tuple[Exact, ...]
    index: Indices
    offset: Signed

    def __len__(self) -> int:
        return len(self.index)

    def take(self, which: Indices | Flags) -> "Points":
        return Points(self.anchors, self.index[which], Signed(self.offset.sign[which], self.offset.log[which]))

    def minus(self, origin: Exact) -> Signed:
        """Each point less an exact one."""
        signs, logs = Signed.of_exact([anchor - origin for anchor in self.anchors])
        return self.offset.plus(Signed(signs[self.index], logs[self.index]))

    def floats(self) -> Floats:
        """The nearest doubles, or ±inf."""
        anchors = np.array([float(wide_of(anchor)) for anchor in self.anchors])
        with np.errstate(over="ignore", invalid="ignore"):
            plain = anchors[self.index] + self.offset.floats()
        return plain if np.isfinite(plain).all() else np.where(np.isfinite(plain), plain, self.minus(0).floats())

    def binary(self) -> integrand.Points:
        """In the form that formulas and densities are evaluated at."""
        exponent = np.floor(np.clip(self.offset.log, -1e15, 1e15) / math.log(2))
        mantissa = self.offset.sign * np.exp(np.minimum(self.offset.log - exponent * math.log(2), 1))
        return integrand.Points(self.anchors, self.index, mantissa, exponent)

    def about(self, anchors: tuple[Exact, ...]) -> "Points":
        """The same points, each measured from the nearest of these ascending anchors."""
        index = np.zeros(len(self), np.intp)
        for left, right in pairwise(anchors):
            index += self.minus((left + right) / 2).sign > 0
        sign, log = np.empty((2, len(self)))
        for k in np.unique(index):
            sign[index == k], log[index == k] = self.take(index == k).minus(anchors[k])
        return Points(anchors, index, Signed(sign, log))

    def order(self) -> Indices:
        """The indices that sort the points, if each is measured from its nearest anchor."""
        sign, log = self.offset
        return np.lexsort((sign * np.maximum(log, -1e308), sign, self.index))

    def parts(self, which: int) -> tuple[Exact, Wide]:
        """The anchor and the offset of one point."""
        return self.anchors[self.index[which]], float(self.offset.sign[which]) * WIDE.exp(self.offset.log[which])


@dataclass(frozen=True, eq=False)
class Draws:
    """Points in ascending order with log weights that add up to 1, and the independent replicate that each is in."""

    points: Points
    log_weight: Floats
    replicate: Indices
    trusted: bool = True
    """False if the proposal is known to miss a part of the posterior, which no spread among replicates would show."""

    @property
    def weight(self) -> Floats:
        return np.exp(self.log_weight)


def log_sum(logs: Floats) -> float:
    """log Σ exp(logs), at a fraction of the fixed cost of SciPy's logsumexp."""
    top = float(logs.max())
    return top + math.log(np.exp(logs - top).sum()) if math.isfinite(top) else top
