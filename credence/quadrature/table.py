"""Probabilities and quantiles from a converged mesh: whole panels are summed, and the last is cut at the point."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr, mpq
from numpy.polynomial import legendre

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Array, Exact, Mpfr
from credence.quadrature.gauss import ORDER
from credence.quadrature.integrand import Points
from credence.quadrature.mesh import Mesh
from credence.quadrature.panels import LOG_2, Layout, Panel
from credence.quadrature.precise import PreciseMesh

_NEWTON_STEPS = 100


def _find(layout: Layout, panels: Sequence[Panel], points: Points) -> tuple[Array, Array]:
    """The panel of each point, and how far along it the point is: beyond 1 if it is past the last panel."""
    arm, start, stop, shift = np.array(panels, float).T
    own = 2 * points.index + (points.mantissa > 0)
    own = np.clip(own, int(arm[0]), int(arm[-1]))
    with np.errstate(all="ignore"):
        ratio, octaves = np.abs(points.mantissa / layout.mantissas[own]), points.exponent - layout.exponents[own]
        inner = np.where(shift == shift, np.log2(start) + shift, start)
        # Complex numbers sort by their real part first. The distance is capped to keep them finite.
        keys = arm + 1j * np.maximum(inner, -1e308)
        order = np.argsort(keys)
        wanted = own + 1j * np.maximum(np.log2(ratio) + octaves, -1e308)
        rows = order[np.searchsorted(keys[order], wanted, side="right") - 1]
        linear = ratio * np.exp2(octaves - shift[rows]) - start[rows]
        along = np.where(shift[rows] == shift[rows], linear, np.log2(ratio) + (octaves - start[rows]))
        return rows, np.where(ratio == 0, 0, along / (stop - start)[rows])


class Table:
    """In doubles. Within a panel, the density is replaced by its interpolant."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.layout = mesh, mesh.survey.layout
        with np.errstate(under="ignore"):
            shares = mesh.integrals()[:, 0]
            self.shares = shares / shares.sum()
            self.series = (
                mesh.moments[:, 0].T * np.exp(mesh.scales[:, 0]) * (2 * np.arange(ORDER) + 1)[:, None] / shares.sum()
            )
            self.integrated = legendre.legint(self.series, lbnd=-1, scl=0.5)
            errors = np.exp(mesh.total_errors()[:, 0]) + 1e-15 * self.shares
        self.rightward = np.array([panel.arm % 2 == 1 for panel in mesh.panels])
        self.beyond = {side: np.cumsum(np.append(0, self.shares[::-side][:-1]))[::-side] for side in (-1, 1)}
        """The mass on one side of each panel; -1 is the left."""
        self.errors = {side: np.cumsum(errors[::-side])[::-side] for side in (-1, 1)}

    def _series(self, series: Array, rows: Array, along: Array) -> Array:
        with np.errstate(under="ignore"):
            return (legendre.legvander(2 * along - 1, len(series) - 1) * series.T[rows]).sum(axis=1)

    def tail(self, points: Points, side: int) -> tuple[Array, Array]:
        """The mass on one side of each point, and its error."""
        rows, along = _find(self.layout, self.mesh.panels, points)
        inner = np.clip(self._series(self.integrated, rows, np.clip(along, 0, 1)), 0, self.shares[rows])
        inner = np.where(along <= 0, 0, np.where(along >= 1, self.shares[rows], inner))
        part = np.where(self.rightward[rows] == (side < 0), inner, self.shares[rows] - inner)
        return np.minimum(self.beyond[side][rows] + part, 1), self.errors[side][rows]

    def quantiles(self, masses: Array, side: int) -> tuple[Points, Array, Array]:
        """The points with these masses on one side, the error of each mass, and the log of each point's error."""
        order = np.arange(len(self.shares))[::-side]
        rows = order[np.maximum(np.searchsorted(self.beyond[side][order], masses, side="left") - 1, 0)]
        part = np.clip(masses - self.beyond[side][rows], 0, self.shares[rows])
        target = np.where(self.rightward[rows] == (side < 0), part, self.shares[rows] - part)
        with np.errstate(all="ignore"):
            along = self._solve(rows, target)
            points, stretch = self.layout.points(self._panels[rows], along[:, None])
            errors = self.errors[side][rows]
            # The point is within the interval over which the mass changes by its error.
            slope = np.maximum(self._series(self.series, rows, along), 0)
            flat = ~(errors < 1e-3 * self.shares[rows])
            relative = np.where(flat, math.inf, (errors / slope + 2e-16) * stretch[:, 0])
            return points, errors, np.log(relative * np.abs(points.mantissa)) + LOG_2 * points.exponent

    @cached_property
    def _panels(self) -> Array:
        return np.array(self.mesh.panels, float)

    def _solve(self, rows: Array, target: Array) -> Array:
        """Newton's method, with bisection wherever it would leave the bracket."""
        low, high = np.zeros(len(rows)), np.ones(len(rows))
        along, active = np.clip(np.nan_to_num(target / self.shares[rows]), 1e-9, 1), np.arange(len(rows))
        for _ in range(_NEWTON_STEPS):
            x, own = along[active], rows[active]
            basis = legendre.legvander(2 * x - 1, ORDER)
            excess = (basis * self.integrated.T[own]).sum(axis=1) - target[active]
            low[active], high[active] = np.where(excess < 0, x, low[active]), np.where(excess < 0, high[active], x)
            step = x - excess / (basis[:, :-1] * self.series.T[own]).sum(axis=1)
            inside = (step >= low[active]) & (step <= high[active]) & (step > 0)
            along[active] = np.where(inside, step, (low[active] + high[active]) / 2)
            active = active[np.abs(along[active] - x) > np.where(inside, 1e-10, 1e-16)]
            if not active.size:
                break
        return along


class PreciseTable:
    """To any precision. Part of a panel is integrated afresh by the rule that served for all of it."""

    def __init__(self, mesh: PreciseMesh) -> None:
        self.mesh, self.layout, self.arithmetic = mesh, mesh.layout, Mpfr(mesh.bits)
        self.panels = [piece.panel for piece in mesh.pieces]
        with self.arithmetic.active():
            self.before = np.cumsum([mpfr(0), *(piece.shares[0] for piece in mesh.pieces)]) / mesh.totals[0]

    def _left_of(self, row: int, s: Any) -> Any:
        """The mass to the left of the coordinate `s` in a panel."""
        piece = self.mesh.pieces[row]
        inner = 0
        if s > piece.panel.start:
            job = piece.panel._replace(stop=min(s, piece.panel.stop)), piece.order
            inner = self.mesh.integrate([job])[0][0].shares[0] / self.mesh.totals[0]
        return self.before[row] + inner if piece.panel.arm % 2 else self.before[row + 1] - inner

    def cdf(self, position: Exact) -> Any:
        points = self.layout.nearest([position])
        row = int(_find(self.layout, self.panels, points)[0][0])
        with self.arithmetic.active():
            while True:  # doubles may have picked a neighbour
                panel = self.panels[row]
                ratio = abs(position - self.layout.positions[panel.arm // 2]) / self.layout.units[panel.arm]
                s = ratio * gmpy2.exp2(-panel.shift) if panel.is_linear and ratio else gmpy2.log2(ratio) if ratio else 0
                step = (1 if panel.arm % 2 else -1) * ((s > panel.stop) - (s < panel.start))
                if not (step and 0 <= row + step < len(self.panels) and self.panels[row + step].arm == panel.arm):
                    return self._left_of(row, s)
                if abs(s - (panel.stop if s > panel.stop else panel.start)) < gmpy2.exp2(8 - self.mesh.bits) * abs(s):
                    return self._left_of(row, s)
                row += step

    def _offset(self, panel: Panel, s: Any) -> Any:
        size = s * gmpy2.exp2(panel.shift) if panel.is_linear else gmpy2.exp2(s)
        return size * self.layout.units[panel.arm] * (1 if panel.arm % 2 else -1)

    def quantile(self, mass: Exact, guess: Any) -> tuple[Exact, float]:
        """The point with this mass to its left, and the log of its error. `guess` is an offset from its anchor."""
        survey = self.mesh.guide.survey
        with self.arithmetic.active():
            row = min(max(bisect_left(self.before, mass) - 1, 0), len(self.panels) - 1)
            panel, tolerance = self.panels[row], gmpy2.exp(mpfr(self.mesh.log_error)) + gmpy2.exp2(12 - self.mesh.bits)
            anchor, sign = self.layout.positions[panel.arm // 2], 1 if panel.arm % 2 else -1
            if max(abs(panel.start), abs(panel.stop), abs(panel.shift) if panel.is_linear else 0) > 1 << 24:
                raise AccuracyError("this quantile is too far out to represent; ask for a less extreme one")
            if self.before[row + 1] - self.before[row] < 1000 * tolerance:
                return anchor + mpq(self._offset(panel, mpfr(panel.stop))), math.inf
            low, high = mpfr(panel.start), mpfr(panel.stop)
            ratio = abs(guess - anchor) / self.layout.units[panel.arm]
            s = ratio * gmpy2.exp2(-panel.shift) if panel.is_linear else gmpy2.log2(ratio)
            level = survey.logs.reference + mpq(self.mesh.guide.levels[0])
            untried = {low, high}
            for _ in range(_NEWTON_STEPS + self.mesh.bits):
                if not low < s < high:
                    # The answer is often an edge: the centre of a symmetric law is its anchor.
                    edge = low if s <= low else high
                    s = (
                        edge + (low + high - 2 * edge) * gmpy2.exp2(4 - self.mesh.bits)
                        if edge in untried
                        else (low + high) / 2
                    )
                    untried.discard(edge)
                offset, excess = self._offset(panel, s), sign * (self._left_of(row, s) - mass)
                position = anchor + mpq(offset)
                log_density = mpq(survey.integrand.log_at(position, self.mesh.bits // 2)) - level
                density = gmpy2.exp(log_density) / self.mesh.totals[0]
                if abs(excess) <= tolerance:
                    return position, float(gmpy2.log(2 * tolerance / density))
                low, high = (s, high) if excess < 0 else (low, s)
                s -= excess / (density * abs(offset) * (1 / s if panel.is_linear else gmpy2.const_log2()))
        raise AccuracyError("the quantile could not be located; ask for fewer digits")
