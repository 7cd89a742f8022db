"""The geometry of the integral: two arms from each anchor, cut into panels.

An arm runs to the midpoint between its anchor and the next, or to infinity. Within a width of the anchor the offset t
is the variable. Beyond, it is log t, in panels that double in length away from both ends of the arm, because a tail is
nearly linear in log t. So the number of panels grows as log log ω.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from credence.formulas.arithmetic import Array, Exact, binary_exponent, rational
from credence.quadrature.integrand import Anchor, Points, split_exactly

LOG_2 = math.log(2)
_OUTER_OCTAVES = 128
_SHOULDER = (1, 3, 5)
"""Extra edges, in octaves from an anchor's width, where a density bends most. They usually save a round of cuts."""


class Panel(NamedTuple):
    """Offsets unit·2^s for s from `start` to `stop`; if it has a `shift`, they are unit·2^shift·s."""

    arm: int
    start: float
    stop: float
    shift: float = math.nan

    @property
    def is_linear(self) -> bool:
        return self.shift == self.shift

    def order(self) -> tuple[float, ...]:
        """A key that sorts panels from left to right. Even arms point left."""
        sign = 1 if self.arm % 2 else -1
        return (self.arm, -sign, sign * self.start) if self.is_linear else (self.arm, 0, sign * self.start)

    def cut(self, pieces: int) -> list["Panel"]:
        step = (self.stop - self.start) / pieces
        edges = [self.start + i * step for i in range(pieces)] + [self.stop]
        return [Panel(self.arm, a, b, self.shift) for a, b in pairwise(edges)]


class Layout:
    """Arms 2i and 2i + 1 leave anchor i to the left and to the right."""

    def __init__(self, anchors: Sequence[Anchor], lower: Exact | None, upper: Exact | None, reach: Exact) -> None:
        self.anchors, self.positions = anchors, [anchor.position for anchor in anchors]
        halves = [(b - a) / 2 for a, b in pairwise(self.positions)]
        self.units = [anchors[0].width, *(half for half in halves for _ in range(2)), anchors[-1].width]
        """The length of each arm, or its anchor's width if it has no end."""
        self.endless = [arm for arm, end in ((0, lower), (len(self.units) - 1, upper)) if end is None]
        self.extent = max(reach, self.positions[-1] - self.positions[0], anchors[0].width, anchors[-1].width)
        self.mantissas, self.exponents = np.array([split_exactly(unit) for unit in self.units], float).T
        self.mantissas[::2] *= -1
        self.singular = np.repeat([anchor.singular for anchor in anchors], 2)
        self.cores = [
            float(min(0, math.floor(_log2(anchors[arm // 2].width / unit) + 0.5)))
            for arm, unit in enumerate(self.units)
        ]
        """log₂ of the anchor's width, in units of the arm."""

    def first_panels(self) -> list[Panel]:
        panels = []
        for arm, core in enumerate(self.cores):
            if arm in self.endless:
                turn = max(2.0, binary_exponent(self.extent / self.units[arm]) - 1.0)
                edges = _from_both_ends(0.0, turn) + [turn + step for step in _doublings(_OUTER_OCTAVES)]
            elif 0 < arm < len(self.cores) - 1:
                edges = _from_both_ends(core, 0.0)
            else:
                continue
            panels += [Panel(arm, 0.0, 1.0, core), *(Panel(arm, a, b) for a, b in pairwise(edges))]
        return sorted(panels, key=Panel.order)

    def touches_singularity(self, panel: Panel) -> bool:
        return panel.start == 0 and panel.is_linear and self.anchors[panel.arm // 2].singular

    def inward(self, panel: Panel) -> list[Panel]:
        """Replace the panel that touches a singular anchor by ever longer ones in log t."""
        depth = self.cores[panel.arm] - panel.shift
        steps = [depth * 2**i for i in range(4)] if depth else [0, *_doublings(16)]
        edges = [self.cores[panel.arm] - step for step in steps]
        return [Panel(panel.arm, 0.0, 1.0, edges[-1]), *(Panel(panel.arm, b, a) for a, b in pairwise(edges))]

    def outward(self, last: Panel, count: int) -> list[Panel]:
        return [Panel(last.arm, last.stop * 2.0**i, last.stop * 2.0 ** (i + 1)) for i in range(count)]

    def nearest(self, positions: Sequence[Exact]) -> Points:
        """Each position as an offset from its nearest anchor."""
        index = [bisect_left(self._midpoints, position) for position in positions]
        parts = [split_exactly(position - self.positions[i]) for position, i in zip(positions, index, strict=True)]
        return Points(self.positions, np.array(index, int), *np.array(parts, float).reshape(-1, 2).T)

    def suits_doubles(self, rounded: bool) -> bool:
        """Whether `nearest_to_doubles` is as good as `nearest`, for doubles that may themselves be `rounded`."""
        if rounded and self.singular.any():
            return False
        return all(
            1e-200 < a.width < 1e200 and abs(a.position) < 1000 * min(a.width, self.units[2 * i], self.units[2 * i + 1])
            for i, a in enumerate(self.anchors)
        )

    def nearest_to_doubles(self, positions: Array) -> Points:
        index = np.searchsorted(np.array(self._midpoints, float), positions)
        high = np.array(self.positions, float)
        low = np.array(
            [exact - rational(rounded) for exact, rounded in zip(self.positions, high.tolist(), strict=True)], float
        )
        mantissa, exponent = np.frexp((positions - high[index]) - low[index])
        return Points(self.positions, index, mantissa, exponent.astype(float))

    @cached_property
    def _midpoints(self) -> list[Exact]:
        return [(a + b) / 2 for a, b in pairwise(self.positions)]

    def points(self, panels: Sequence[Panel], nodes: Array) -> tuple[Points, Array]:
        """The points at `nodes` in [0, 1] on each panel, and d(log t)/d(node) there, with a row for each panel."""
        arm, start, stop, shift = np.array(panels, float).T[:, :, None]
        arm, linear, length = arm.astype(int), shift == shift, stop - start
        along, whole = length * nodes, np.floor(start)
        s, octaves = start + along, (start - whole) + along
        carried = np.floor(octaves)
        mantissa = self.mantissas[arm] * np.where(linear, s, np.exp2(octaves - carried))
        exponent = self.exponents[arm] + np.where(linear, shift, whole + carried)
        index = np.repeat(arm // 2, s.shape[1])
        with np.errstate(divide="ignore"):
            stretch = length * np.where(linear, 1 / s, LOG_2)
        return Points(self.positions, index, mantissa.ravel(), exponent.ravel()), stretch


def log_offsets(points: Points) -> Array:
    return np.log(np.abs(points.mantissa)) + LOG_2 * points.exponent


def _log2(number: Exact) -> float:
    mantissa, exponent = split_exactly(number)
    return math.log2(mantissa) + exponent


def _doublings(limit: float) -> list[float]:
    return [2.0**k for k in range(1, int(limit).bit_length())]


def _from_both_ends(start: float, stop: float) -> list[float]:
    steps = _doublings((stop - start) * 0.45)
    middle = [(start + stop) // 2] if stop - start - 2 * max(steps, default=0) > 1.5 * max(steps, default=2) else []
    shoulder = [start + step for step in _SHOULDER if start + step < stop]
    return sorted({start, stop, *middle, *shoulder, *(start + s for s in steps), *(stop - s for s in steps)})


class Chain:
    """The nodes of sorted panels as one sequence from left to right, which breaks at each anchor."""

    def __init__(self, panels: Sequence[Panel], order: int) -> None:
        arms = np.array([panel.arm for panel in panels])
        rows = np.arange(len(panels) * order).reshape(-1, order)
        self.rows = np.where(arms[:, None] % 2, rows, rows[:, ::-1]).ravel()
        """Which node is at each place. As a permutation it is its own inverse."""
        gaps = np.repeat((arms + 1) // 2, order)
        self.joined = gaps[1:] == gaps[:-1]

    def neighbours(self, values: Array) -> tuple[Array, Array, Array]:
        """The values in order, and those to their left and right. Across a break a node is its own neighbour."""
        middle = values[..., self.rows]
        left, right = middle.copy(), middle.copy()
        np.copyto(left[..., 1:], middle[..., :-1], where=self.joined)
        np.copyto(right[..., :-1], middle[..., 1:], where=self.joined)
        return middle, left, right
