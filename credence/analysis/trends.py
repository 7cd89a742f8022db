"""Whether two rows far out move as the verdict predicts.

A true verdict makes the log odds of the distance fall for ever; a false one makes them stall or rise. They may also do
that before a limit sets in, so a step counts against the verdict only if the tails themselves say that it has.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import sympy as sp

from credence.analysis.claims import Claim
from credence.analysis.ladder import Row
from credence.formulas.arithmetic import context
from credence.formulas.compile import compile_expression
from credence.verdicts.costs import WALL
from credence.verdicts.orders import X

_SMALL = 1e-3
_STALLED = 0.02
"""A logarithm that changes by less than this, while ω is cubed, is converging."""
_POWER = 10
"""A predicted fall of the logarithm by more than this is that of a power or faster; no log factor can hide it."""
_CLEAR = 1000
"""So many units from every cluster, and moving on, a quantile has escaped, however slowly the rest follows."""
_AS_FAST = 0.75
_ctx = context(64)


class Trend(Enum):
    ARRIVED = auto()
    APPROACHING = auto()
    WAITING = auto()
    FAILING = auto()


class Step(NamedTuple):
    """What one step shows, and the words for it."""

    trend: Trend
    seen: str


def log_at(expr: sp.Expr, omega: Any) -> Any:
    """A function of ω that is already a logarithm, however large."""
    return _ctx.convert(compile_expression(expr, [X], 15)(omega))


@dataclass(frozen=True)
class Forecast:
    """What the tails predict: the log of the rate, and the log odds of the clusters that should lose their mass."""

    log_rate: sp.Expr | None
    log_odds: list[sp.Expr]
    limit_mean: Any = None
    width: Any = 1

    @classmethod
    def of(cls, claim: Claim, rate: sp.Expr | None, limit_mean: Any, width: Any) -> "Forecast":
        layout = claim.local.layout
        pairs = [(home, other) for home in claim.homes[:1] for other in layout.others(home)]
        odds = [
            layout.level(home) - layout.level(other)
            for home, other in pairs
            if layout.level(other) != WALL and layout.gap(other, home) == sp.oo
        ]
        return cls(sp.expand_log(sp.log(rate), force=True) if rate else None, odds, limit_mean, width)

    def fall(self, before: Row, after: Row) -> Any:
        """The least fall of the log distance that the tails allow between two rows; None if they say nothing."""
        logs = [*self.log_odds, *filter(None, [self.log_rate])]
        falls = (log_at(log, before.omega) - log_at(log, after.omega) for log in logs)
        return min((fall for fall in falls if not _ctx.isnan(fall)), default=None)

    def step(self, before: Row, after: Row) -> Step:
        """Judge the distance first, and then what is too small to show in it."""
        expected = self.fall(before, after)
        due = expected is None or expected > 3 * _STALLED
        against = Trend.FAILING if due else Trend.WAITING
        if after.distance:
            fallen = _fall(before, after)
            if fallen < _STALLED:
                return Step(against, f"stays at {after.distance:.2g} instead of vanishing")
            if after.clearance is not None and after.clearance > max(_CLEAR, 10 * before.clearance):
                return Step(Trend.ARRIVED, "")
            if after.distance > 0.5:
                return Step(Trend.WAITING, f"is still {after.distance:.2g}, though the odds are improving")
            lagging = self.log_rate is not None and fallen < _AS_FAST * expected
            if lagging:
                trend = Trend.FAILING if expected > _POWER and before.distance < 0.5 else Trend.WAITING
                return Step(trend, "falls more slowly than predicted")
            if after.distance > (_SMALL if self.log_rate is None else 0.1):
                return Step(Trend.APPROACHING if fallen > 5 * _STALLED else Trend.WAITING, "falls slowly")
        stray, earlier = after.log_stray_density, before.log_stray_density
        if stray is not None and _ctx.isfinite(stray) and earlier - stray < _STALLED:
            return Step(against, "is small, but the mass that should vanish does not")
        return self._step_of_mean(before, after)

    def _step_of_mean(self, before: Row, after: Row) -> Step:
        if before.mean is not None:
            earlier, error = (abs(row.mean - self.limit_mean) / self.width for row in (before, after))
            if error > 1e-5 and (change := _ctx.log(error) - _ctx.log(earlier)) > -_STALLED:
                trend = Trend.FAILING if change < _STALLED else Trend.WAITING
                return Step(trend, "vanishes, but the mean does not converge")
        return Step(Trend.ARRIVED, "")


def _fall(before: Row, after: Row) -> Any:
    """How much the log odds of the distance fell. While it is 1, other signs of progress stand in."""
    if not before.distance:
        return -_ctx.inf
    if min(before.distance, after.distance) < 1 - 1e-4:
        return _log_odds(before.distance) - _log_odds(after.distance)
    if after.clearance is not None:
        return after.clearance - before.clearance
    if after.density_ratio is not None:
        return abs(_ctx.log(before.density_ratio)) - abs(_ctx.log(after.density_ratio))
    return _ctx.zero


def _log_odds(probability: float) -> Any:
    return _ctx.log(probability) - _ctx.log(max(1 - probability, 1e-16))
