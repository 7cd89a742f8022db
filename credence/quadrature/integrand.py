"""What quadrature needs to know of a function: its logarithm near some exactly known points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpfr, mpq

from credence.errors import AccuracyError
from credence.formulas.arithmetic import DOUBLES, Arithmetic, Array, Exact, binary_exponent, rational

LOG_TOLERANCE = 3e-12
"""The rounding error allowed in a log density, for results of ten digits."""
_SAME_CLUSTER = mpq(5, 2)


class Anchor(NamedTuple):
    """A point near which the integrand changes over a distance of about `width`. It is not analytic if `singular`."""

    position: Exact
    width: Exact
    singular: bool = False


def split_exactly(number: Exact) -> tuple[float, int]:
    """A mantissa, rounded to a double, and a binary exponent."""
    exponent = binary_exponent(number) if number else 0
    return float(number / (1 << exponent) if exponent >= 0 else number * (1 << -exponent)), exponent


@dataclass(frozen=True)
class Points:
    """The points anchors[index] + mantissa · 2^exponent. No double holds 10³⁰ + 0.5, but this does."""

    anchors: Sequence[Exact]
    index: Array
    mantissa: Array
    exponent: Array
    stray: bool = False
    """Some may be nearer to another feature than to their own anchor."""

    @classmethod
    def around(cls, anchor: Exact, offsets: Array) -> "Points":
        return cls([anchor], np.zeros(len(offsets), int), offsets, np.zeros(len(offsets)))

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Array) -> "Points":
        return Points(self.anchors, self.index[rows], self.mantissa[rows], self.exponent[rows], self.stray)

    def compact(self) -> "Points":
        """The same points, with only the anchors that they use."""
        used, index = np.unique(self.index, return_inverse=True)
        return Points([self.anchors[i] for i in used], index, self.mantissa, self.exponent, self.stray)

    def offsets(self, arithmetic: Arithmetic) -> Array:
        return arithmetic.scaled(self.mantissa, self.exponent)

    def minus(self, centre: Exact, arithmetic: Arithmetic) -> Array:
        return arithmetic.rationals(np.array(self.anchors, object) - centre)[self.index] + self.offsets(arithmetic)

    def rounded(self) -> Array:
        """The nearest doubles, infinite beyond their range."""
        with DOUBLES.active():
            anchors = np.array([float(mpfr(anchor, 53)) for anchor in self.anchors])[self.index]
            values = anchors + np.ldexp(self.mantissa, np.clip(self.exponent, -4096, 4096).astype(int))
        return np.where(np.isnan(values), anchors, values)

    def exact(self, row: int) -> Exact:
        return self.anchors[self.index[row]] + mpq(self.mantissa[row]) * mpq(2) ** int(self.exponent[row])


class Logs(NamedTuple):
    """log f = reference + values, give or take `noise`. `fine` has the same values unrounded, if some needed that."""

    reference: Exact
    values: Array
    noise: Array
    fine: Array | None = None

    def best(self) -> Array:
        return self.values if self.fine is None else self.fine


class Integrand(ABC):
    """A function f ≥ 0 on the interval from `lower` to `upper`; None is unbounded."""

    lower: Exact | None
    upper: Exact | None
    reach: Exact = mpq(0)
    """The width of the widest feature, where no anchor records it."""
    rims: frozenset[Exact] = frozenset()
    """Where a `focused` integrand is cut off."""
    is_precise = False
    """Whether it can be evaluated beyond double precision."""
    bits = 256
    """The precision to which irrational positions are rounded."""

    def with_bits(self, bits: int) -> "Integrand":
        """The same function with its irrational positions rounded more finely."""
        return self

    def require_precise(self) -> None:
        if not self.is_precise:
            raise AccuracyError("this density is known only in double precision; leave out digits, or type its formula")

    @abstractmethod
    def anchors(self, lower: Exact | None, upper: Exact | None) -> list[Anchor]:
        """The features that matter to an integral over part of the interval, in any order."""

    @abstractmethod
    def logs(self, points: Points, reference: Exact | None, sharp: bool = False) -> Logs:
        """log f, relative to its largest value there if `reference` is None.

        Values far below the reference may be rough in proportion, unless `sharp`.
        """

    def logs_at(self, positions: Sequence[Exact], bits: int) -> list[Any]:
        """log f at exact points, with an absolute error of 2^-bits."""
        points = Points(positions, np.arange(len(positions)), *np.zeros((2, len(positions))))
        return list(self.logs(points, mpq(0), sharp=True).values.tolist())

    def log_at(self, position: Exact, bits: int) -> Any:
        return self.logs_at([position], bits)[0]

    def contains(self, position: Exact) -> bool:
        return (self.lower is None or position >= self.lower) and (self.upper is None or position <= self.upper)

    def centre_of_symmetry(self) -> Exact | None:
        """The point about which f is known to be symmetric, if there is one."""
        return None

    def values(self, points: Points, reference: Exact, arithmetic: Arithmetic) -> Array:
        """f / exp(reference), to nearly the precision of `arithmetic`."""
        self.require_precise()
        raise NotImplementedError

    def focused(self, lower: Exact | None, upper: Exact | None, growth: "Growth") -> "Integrand":
        """An integrand that is cheaper, and as good for integrals over this range against weights of this growth."""
        return self


class Growth(NamedTuple):
    """A weight is at most about |θ|^power · exp(rate·|θ|), relative to its size at the mode."""

    power: float = 0
    rate: float = 0
    depth: float = 0
    """Masses this far below the total, in logs, must still be right."""


class FunctionIntegrand(Integrand):
    """log f given as `log_f(anchor, offsets)`, in doubles."""

    def __init__(
        self, log_f: Callable[[Exact, Array], Array], anchors: Iterable[Anchor], lower: Any = None, upper: Any = None
    ) -> None:
        self.log_f = log_f
        self.features = [Anchor(rational(position), rational(width), singular) for position, width, singular in anchors]
        self.lower, self.upper = (None if end is None else rational(end) for end in (lower, upper))

    def anchors(self, lower: Exact | None, upper: Exact | None) -> list[Anchor]:
        return self.features

    def logs(self, points: Points, reference: Exact | None, sharp: bool = False) -> Logs:
        with DOUBLES.active():
            offsets = points.offsets(DOUBLES)
        values = np.full(len(points), math.nan)
        for index in np.unique(points.index):
            rows = (points.index == index) & ~np.isnan(offsets)
            values[rows] = self.log_f(points.anchors[index], offsets[rows])
        finite = np.isfinite(values)
        if reference is None:
            reference = mpq(values[finite].max() if finite.any() else 0)
        return Logs(reference, values - float(reference), np.where(finite, np.abs(values), 0) * 2.0**-52)


def clustered(anchors: Iterable[Anchor], lower: Exact | None, upper: Exact | None) -> list[Anchor]:
    """One anchor for each cluster inside the interval, each singular point and each finite end, in order."""
    anchors = list(anchors)
    inside = [a for a in anchors if (lower is None or a.position > lower) and (upper is None or a.position < upper)]
    for end in (lower, upper):
        if end is not None:
            widths = [a.width + abs(a.position - end) for a in anchors]
            inside.append(Anchor(end, min(widths, default=mpq(1)), True))
    kept: list[Anchor] = []
    for anchor in sorted(inside):
        while kept and (merged := _merged(kept[-1], anchor)) is not None:
            anchor = merged
            kept.pop()
        kept.append(anchor)
    for order in (range(len(kept) - 1), range(len(kept) - 1, 0, -1)):  # a narrow neighbour narrows an anchor too
        for i in order:
            source, target = kept[i], kept[i + order.step]
            width = source.width + abs(target.position - source.position)
            if width < target.width:
                kept[i + order.step] = target._replace(width=width)
    return kept or [Anchor(mpq(0), mpq(1))]


def _merged(first: Anchor, second: Anchor) -> Anchor | None:
    """The one anchor that can stand for two neighbours, if there is one."""
    gap = second.position - first.position
    second_leads = not first.singular and (second.singular or 2 * second.width < first.width)
    leader, follower = (second, first) if second_leads else (first, second)
    if gap and (follower.singular or gap > _SAME_CLUSTER * follower.width):
        return None
    return leader if leader.width <= follower.width else leader._replace(width=follower.width)
