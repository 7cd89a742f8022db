"""How far a posterior is from what a verdict predicts, with the outliers at given positions.

The total-variation distance is the posterior's excess mass where its density is the larger. So it needs only the
points at which the two densities cross, and those only roughly, because the excess is stationary there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from credence.formulas.arithmetic import Exact, bits_for, context, rational, raw
from credence.quadrature.distribution import Distribution

_GUARD_DIGITS = 3
_NEAR = (0.4, 1.0, 2.0, 4.0)
_CROSSING_TOLERANCE = 0.01


class Chart(NamedTuple):
    """The coordinate s of θ = centre + width·sinh(s), which spans a cluster and the whole way to the next."""

    centre: Exact
    width: Exact

    def point(self, s: float) -> Exact:
        return self.centre + self.width * rational(context(53).sinh(s))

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
        cuts = [
            cut for chart, end in zip(charts, pairwise(ends), strict=True) for cut in self._crossings(parts, chart, end)
        ]
        excess = [
            self._below(self.posterior, cut)
            - sum(part.share * self._below(part.law, cut - part.origin) for part in parts)
            for cut in sorted([*cuts, *borders])
        ]
        return min(sum(abs(after - before) for before, after in pairwise([0, *excess, 0])) / 2, self.ctx.one)

    def _crossings(self, parts: Sequence[Part], chart: Chart, ends: tuple[Exact, Exact]) -> Iterator[Exact]:
        def excess(s: float) -> Any:
            return self.log_ratio(parts, chart.point(s))

        first, last = map(chart.coordinate, ends)
        inner = [sign * s for sign in (-1, 1) for s in _NEAR]
        grid = sorted({first, last, *(s for s in inner if first < s < last)})
        signed = [(s, value) for s in grid if abs(value := excess(s)) > self.floor]
        for (low, at_low), (high, at_high) in pairwise(signed):
            if (at_low > 0) != (at_high > 0):
                yield chart.point(_root(excess, low, high, at_low > 0))


def _root(function: Any, low: float, high: float, starts_positive: bool) -> float:
    """Bisection, because the function may jump to ±∞ and its values may be beyond doubles."""
    while high - low > _CROSSING_TOLERANCE:
        middle = (low + high) / 2
        low, high = (middle, high) if (function(middle) > 0) == starts_positive else (low, middle)
    return (low + high) / 2
