"""How far a posterior is from what a verdict predicts, with the outliers at given positions.

The total-variation distance is the posterior's excess mass where its density is the larger. So it needs only the
points at which the two densities cross, and those only roughly, because the excess is stationary there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from credence.formulas.arithmetic import Array, Exact, Mpfr, bits_for, context, raw
from credence.quadrature.distribution import Distribution
from credence.quadrature.integrand import Points

_GUARD_DIGITS = 3
_NEAR = (-8.1, -4.1, -2.1, -1.1, -0.41, 0.41, 1.1, 2.1, 4.1, 8.1)
_LEVELS = np.array([1e-6, 0.01, 0.1, 0.3, 0.7, 0.9, 0.99, 1 - 1e-6])
_MOST_OCTAVES = 10_000
_PIECES = 11
_CROSSING_TOLERANCE = 0.02


class Chart(NamedTuple):
    """The coordinate s of θ = centre + width·sinh(s), which spans a cluster and the whole way to the next."""

    centre: Exact
    width: Exact

    def points(self, coordinates: Sequence[float]) -> Points:
        ctx = context(53)
        width = ctx.make_mpf(raw(self.width, 53))
        mantissas, exponents = zip(*(ctx.frexp(width * ctx.sinh(s)) for s in coordinates), strict=True)
        return Points([self.centre], np.zeros(len(exponents), int), np.array(mantissas, float), np.array(exponents))

    def coordinate(self, point: Exact) -> float:
        ctx = context(53)
        return float(ctx.asinh(ctx.make_mpf(raw((point - self.centre) / self.width, 53))))


class Part(NamedTuple):
    """A share of the predicted law, whose own coordinate starts at `origin`."""

    share: Any
    law: Distribution
    origin: Exact


@dataclass(frozen=True)
class Ruler:
    """Measures one posterior on the line, to within `floor`."""

    posterior: Distribution
    digits: int

    @property
    def ctx(self) -> Any:
        return context(bits_for(self.digits) + 32)

    @property
    def floor(self) -> Any:
        """The smallest distance that has correct digits."""
        return self.ctx.mpf(10) ** (_GUARD_DIGITS - self.digits)

    def between(self, lower: Exact, upper: Exact) -> Any:
        """The posterior's mass on an interval."""
        return self._below(self.posterior, upper) - self._below(self.posterior, lower)

    def _below(self, law: Distribution, point: Exact) -> Any:
        """The distribution function, to within the floor; `cdf` would work out a far tail to all its digits."""
        lower, upper = law.line.ends
        if (lower is not None and point <= lower) or (upper is not None and point >= upper):
            return self.ctx.mpf(upper is not None and point >= upper)
        return self.ctx.make_mpf(raw(law.line.precise_table.cdf(point), self.ctx.prec))

    def log_ratio(self, parts: Sequence[Part], point: Exact) -> Any:
        """The log of the posterior's density over the predicted one; 0 where both vanish."""
        ctx = self.ctx
        own = ctx.convert(self.posterior.logpdf(point))
        logs = [ctx.log(part.share) + ctx.convert(part.law.logpdf(point - part.origin)) for part in parts]
        top = max(logs)
        if not ctx.isfinite(top) or not ctx.isfinite(own):
            return ctx.zero if own == top else own - top
        return own - top - ctx.log(ctx.fsum(ctx.exp(max(log - top, -ctx.prec)) for log in logs))

    def total_variation(self, parts: Sequence[Part], charts: Sequence[Chart]) -> Any:
        """The distance to the mixture of `parts`. There is one chart for each cluster, from left to right."""
        borders = [(first.centre + second.centre) / 2 for first, second in pairwise(charts)]
        span = charts[-1].centre - charts[0].centre
        ends = [charts[0].centre - 16 * span, *borders, charts[-1].centre + 16 * span]
        cuts = [*borders, *self._hidden_mass(parts), *(end for end in self.posterior.line.ends if end is not None)]
        for chart, stretch in zip(charts, pairwise(ends), strict=True):
            first, last = map(chart.coordinate, stretch)
            grid = sorted({first, last, *(s for s in _NEAR if first < s < last)})
            cuts += [chart.points([s]).exact(0) for s in self._crossings(parts, chart, grid)]
        excess = [
            self._below(self.posterior, cut)
            - sum(part.share * self._below(part.law, cut - part.origin) for part in parts)
            for cut in sorted(cuts)
        ]
        return min(sum(abs(after - before) for before, after in pairwise([0, *excess, 0])) / 2, self.ctx.one)

    def _crossings(self, parts: Sequence[Part], chart: Chart, grid: Sequence[float]) -> Iterator[float]:
        """Where the posterior's density passes the predicted one, by refining each interval in which it does."""
        rows = zip(grid, *self._densities(parts, chart.points(grid)), strict=True)
        signs = [(s, p > q) for s, p, q in rows if abs(p - q) > self.floor * max(p, q)]
        for (low, before), (high, after) in pairwise(signs):
            if before != after:
                finer = np.linspace(low, high, _PIECES + 1).tolist()
                # A stretch where the two agree to within the floor does not shrink, and any point of it will do.
                resolved = high - low < _CROSSING_TOLERANCE or (low, high) == (grid[0], grid[-1])
                yield from [(low + high) / 2] if resolved else self._crossings(parts, chart, finer)

    def _hidden_mass(self, parts: Sequence[Part]) -> list[Exact]:
        """Quantiles of the posterior at which it is far above the prediction: a narrow peak can elude the charts."""
        points = self.posterior.line.table().quantiles(_LEVELS, -1)[0]
        points = points.take(np.abs(points.exponent) < _MOST_OCTAVES)
        own, predicted = self._densities(parts, points)
        return [points.exact(row) for row in np.flatnonzero(own > 2 * predicted).tolist()]

    def _densities(self, parts: Sequence[Part], points: Points) -> tuple[Array, Array]:
        """The posterior's and the predicted one."""
        predicted = np.full(len(points), self.ctx.zero, object)
        for part in parts:
            relative = replace(points, anchors=[anchor - part.origin for anchor in points.anchors])
            predicted += self._density(part.law, relative) * self.ctx.convert(part.share)
        return self._density(self.posterior, points), predicted

    def _density(self, law: Distribution, points: Points) -> Array:
        lower, upper = law.line.ends
        inside = np.ones(len(points), bool)
        if lower is not None or upper is not None:
            exact = [points.exact(row) for row in range(len(points))]
            inside[:] = [(lower is None or at > lower) and (upper is None or at < upper) for at in exact]
        values = np.full(len(points), self.ctx.zero, object)
        if inside.any():
            found = law.line.integrand.values(points.take(inside), law.line.log_integral[0], Mpfr(self.ctx.prec))
            values[inside] = [self.ctx.make_mpf(raw(value, 0)) for value in found]
        return values
