"""One integrand at one precision: its integrals and tables, each computed once."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import gmpy2
import numpy as np
from gmpy2 import mpq

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Exact, Mpfr, Mpmath, binary_exponent, bits_for, context
from credence.progress import working
from credence.quadrature.integrand import Anchor, Growth, Integrand
from credence.quadrature.mesh import Mesh, converge
from credence.quadrature.panels import log_offsets
from credence.quadrature.precise import PreciseMesh
from credence.quadrature.survey import Survey, survey
from credence.quadrature.table import PreciseTable, Table
from credence.quadrature.weights import Weights, no_weights

DOUBLE_DIGITS = 10
MOST_DIGITS = 2000
_GUARD_DIGITS = 2.5
STEADY = Growth()
FLOORS = (None, 1e-12, 1e-60, 1e-305)
"""Each table has relative accuracy down to a smaller tail probability."""


class Expectations(NamedTuple):
    """E w and E|w| for some functions w, as mpmath numbers, and their errors as a share of E|w|."""

    values: Sequence[Any]
    sizes: Sequence[Any]
    error: Any


def _is_cut_off(mesh: Mesh, digits: int) -> bool:
    rims, positions = mesh.survey.integrand.rims, mesh.survey.layout.positions
    rows = [
        row
        for row, panel in enumerate(mesh.panels if rims else ())
        if panel.start == 0 and panel.is_linear and positions[panel.arm // 2] in rims
    ]
    return bool(rows) and (mesh.samples.heights[rows, :, 0] - mesh.levels).max() > -2.3 * digits - 10


class Line:
    def __init__(self, integrand: Integrand, digits: int | None, ends: Sequence[Exact | None] | None = None) -> None:
        self._given, self.digits, self._limits = integrand, digits, ends
        self.bits = bits_for(digits or 16) + 32
        self._surveys: dict[Any, Survey] = {}
        self._tables: dict[float | None, Table] = {}
        self._finer: dict[int, Line] = {}

    @cached_property
    def integrand(self) -> Integrand:
        """The integrand given, unless a peak turns out so narrow or steep that the rounding of log x would show."""
        if self._limits is not None or not self._given.is_precise:
            return self._given
        first = self._survey(self._given, (self._given.lower, self._given.upper), STEADY, ())
        size = max(0, *(binary_exponent(anchor.position) for anchor in first.layout.anchors))
        fineness = max(-binary_exponent(anchor.width) for anchor in first.layout.anchors)
        needed = self.bits + 64 + max(size + fineness, binary_exponent(first.logs.reference))
        return self._given.with_bits(needed + 64) if needed > self._given.bits else self._given

    @property
    def ends(self) -> Sequence[Exact | None]:
        return self._limits or (self.integrand.lower, self.integrand.upper)

    def with_digits(self, digits: int) -> "Line":
        """The same integral with more digits, for a question that is ill conditioned."""
        digits = 8 * math.ceil(digits / 8)
        if digits > MOST_DIGITS or not self.integrand.is_precise:
            raise AccuracyError(
                "this number is too sensitive to rounding to compute; ask for a probability or moment instead"
            )
        if digits not in self._finer:
            self._finer[digits] = Line(self.integrand, digits, self._limits)
        return self._finer[digits]

    def survey(self, growth: Growth = STEADY, breaks: tuple[Anchor, ...] = ()) -> Survey:
        return self._survey(self.integrand, self.ends, growth, breaks)

    def _survey(
        self, whole: Integrand, ends: Sequence[Exact | None], growth: Growth, breaks: tuple[Anchor, ...]
    ) -> Survey:
        growth = growth._replace(depth=growth.depth + 60 + 2.4 * (self.digits or DOUBLE_DIGITS))
        integrand = whole.focused(ends[0], ends[1], growth)
        key = integrand, growth.depth, breaks
        if key not in self._surveys:
            self._surveys[key] = survey(integrand, ends[0], ends[1], growth.depth, breaks)
        return self._surveys[key]

    def converged(self, start: Survey, weights: Weights) -> Mesh | PreciseMesh:
        with working("integrating"):
            if self.digits is None:
                return converge(start, weights)
            log_tolerance = -(self.digits + _GUARD_DIGITS) * math.log(10)
            return PreciseMesh(converge(start, weights, log_tolerance), log_tolerance)

    @cached_property
    def mass(self) -> Mesh | PreciseMesh:
        return self.converged(self.survey(), no_weights)

    @cached_property
    def log_integral(self) -> tuple[Exact, Any]:
        """As a rational, so that two of them subtract exactly, and its absolute error."""
        guide, totals, error = self._totals(self.mass)
        with Mpfr(self.bits).active():
            return guide.survey.logs.reference + mpq(guide.levels[0]) + mpq(gmpy2.log(totals[0])), error

    def _totals(self, mesh: Mesh | PreciseMesh) -> tuple[Mesh, Sequence[Any], Any]:
        if isinstance(mesh, PreciseMesh):
            return mesh.guide, mesh.totals, context(53).exp(mesh.log_error)
        with np.errstate(under="ignore"):
            error = float(np.exp(mesh.total_errors()).sum(axis=0).max())
        return mesh, mesh.integrals().sum(axis=0).tolist(), error + 2e-16 * (4 + float(np.abs(mesh.levels).max()))

    def expectations(self, weights: Weights, growth: Growth = STEADY, breaks: tuple[Anchor, ...] = ()) -> Expectations:
        guide, totals, error = self._totals(self.converged(self.survey(growth, breaks), weights))
        if _is_cut_off(guide, self.digits or DOUBLE_DIGITS):  # the weight grows faster than was supposed
            whole = survey(self.integrand, self.ends[0], self.ends[1], growth.depth + 100, breaks)
            guide, totals, error = self._totals(self.converged(whole, weights))
        arithmetic = Mpmath(self.bits)
        mass, *others = map(arithmetic.number, totals)
        first, *levels = guide.levels.tolist()
        sizes = [arithmetic.context.exp(arithmetic.context.fsub(level, first, exact=True)) / mass for level in levels]
        return Expectations([total * size for total, size in zip(others, sizes, strict=True)], sizes, 2 * error)

    @cached_property
    def centre(self) -> Exact:
        """A point in the thick of the mass."""
        start = self.survey()
        points = start.points
        row = int(np.argmax(start.logs.values + log_offsets(points)))
        anchor = points.anchors[points.index[row]]
        return anchor + (points.exact(row) - anchor) * mpq(1025, 1024)  # off the node, so that no distance is 0

    def table(self, floor: float | None = None) -> Table:
        """In doubles, whatever the digits."""
        if floor not in self._tables:
            if floor is None:
                mesh = self.mass if isinstance(self.mass, Mesh) else self.mass.guide
            else:
                mesh = converge(self.survey(Growth(depth=-math.log(floor))), floor=floor)
            self._tables[floor] = Table(mesh)
        return self._tables[floor]

    @cached_property
    def precise_table(self) -> PreciseTable:
        assert isinstance(self.mass, PreciseMesh)
        return PreciseTable(self.mass)

    def probability(self, lower: Exact | None, upper: Exact | None) -> Any:
        """The mass between two points inside the ends, with relative accuracy however small it is."""
        ends = [mine if given is None else given for given, mine in zip((lower, upper), self.ends, strict=True)]
        log_ratio = Line(self.integrand, self.digits, ends).log_integral[0] - self.log_integral[0]
        return Mpmath(self.bits).context.exp(Mpmath(self.bits + abs(int(log_ratio)).bit_length()).number(log_ratio))
