"""Small numerical tools for examples and counterexamples. They share no code with the engines of credence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

from proofs_check.findings import require

mp = mpmath.MPContext()
mp.dps = 30

Array = NDArray[np.float64]
LogDensity = Callable[[Array], Array]
Source = tuple[LogDensity, float]
"""One factor f(x − θ) of a posterior, as log f and x. A prior is a source too, reflected."""

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_FIRST_PANEL = 1e-12


def close(found: Any, stated: Any, tolerance: float = 1e-9) -> None:
    """Require agreement to a relative tolerance."""
    require(abs(found - stated) <= tolerance * abs(stated), f"found {float(found):.10g}, not {float(stated):.10g}")


def rounds_to(value: Any, printed: str) -> bool:
    """Whether `value` rounds to the decimal `printed`."""
    digits, _, exponent = printed.partition("e")
    last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
    return bool(abs(value - float(printed)) <= last_place / 2)


def matches(value: Any, stated: str) -> None:
    """Require that `value` rounds to the decimal `stated`."""
    require(rounds_to(value, stated), f"found {float(value):.12g}, not {stated}")


def student(nu: float, scale: float = 1.0) -> LogDensity:
    """The log kernel of Student's t."""
    return lambda z: -(nu + 1) * np.log(np.hypot(1, z / (scale * np.sqrt(nu))))


def normal(scale: float = 1.0) -> LogDensity:
    """The log kernel of a normal law."""
    return lambda z: -((z / scale) ** 2) / 2


def panels(length: float, per_decade: int = 6) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on (0, length), in panels that grow geometrically."""
    count = int(per_decade * np.log10(length / _FIRST_PANEL)) + 2
    edges = np.concatenate([[0], np.geomspace(_FIRST_PANEL, length, count)])
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()


@dataclass(frozen=True)
class Posterior:
    """A posterior as weighted points, with the logarithm of the integral of its kernel."""

    points: Array
    weights: Array
    log_evidence: float

    def expect(self, function: Callable[[Array], Any]) -> float:
        """The mean of a function. An indicator is exact if it jumps at a source or a cut."""
        return float(self.weights @ function(self.points))

    @property
    def mean(self) -> float:
        """The mean of θ."""
        return self.expect(lambda theta: theta)


def posterior(sources: Sequence[Source], cuts: Sequence[float] = ()) -> Posterior:
    """Integrate about each source and cut in turn. Offsets are kept apart from anchors, which may be 1e70."""
    anchors = sorted({x for _, x in sources} | set(cuts))
    reach = 1e12 * (1 + anchors[-1] - anchors[0])
    gaps = [reach, *((right - left) / 2 for left, right in pairwise(anchors)), reach]
    points, logs = [], []
    for anchor, lengths in zip(anchors, pairwise(gaps), strict=True):
        for side, length in zip((-1, 1), lengths, strict=True):
            offsets, weights = panels(length)
            points.append(anchor + side * offsets)
            logs.append(np.log(weights) + sum(log_f((x - anchor) - side * offsets) for log_f, x in sources))
    log_weights = np.concatenate(logs)
    total = np.logaddexp.reduce(log_weights)
    return Posterior(np.concatenate(points), np.exp(log_weights - total), float(total))


def experts(*data: float) -> list[Source]:
    """The model of the thesis's section 2.4: a prior at 0 and observations, all Student(10) with unit variance."""
    return [(student(10, np.sqrt(0.8)), x) for x in (0, *data)]
