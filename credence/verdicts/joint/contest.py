"""Which regime holds the mass when the outliers leave at given speeds.

A regime without free coordinates is a corner, and its mass is of order ω^exponent·(log ω)^degree. The log mass is
linear between corners, so only the corners with the greatest exponent count, with the faces between them on which it is
level. The posterior is tight if a tight corner has a greater degree than every other regime among those.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from typing import NamedTuple

import sympy as sp

from credence.asymptotics import Oscillates, limit, sign_of_constant
from credence.errors import Undecided
from credence.tails.joint.decay import X
from credence.tails.joint.propriety import logs_converge
from credence.tails.joint.regimes import STEP, Regime, Sources, is_corner, is_spike, slow_part
from credence.verdicts.outcome import Outcome


def _compare_constants(first: sp.Expr, second: sp.Expr) -> int:
    return sign_of_constant(first - second)


by_value = cmp_to_key(_compare_constants)
"""A sort key for exact constants."""


class Speeds(NamedTuple):
    """The log distance of each side's outliers, in units of log ω. At 0 they leave more slowly than any power."""

    left: sp.Expr
    right: sp.Expr


@dataclass(frozen=True)
class Field:
    """The regimes that are not negligible, for one order of the clusters. Most contests need only the corners."""

    sources: Sources
    ranks: Mapping[int, int]

    def _regimes(self, wanted: Callable[[int, int], bool]) -> list[Regime]:
        return [regime for regime in self.sources.regimes(self.ranks, wanted) if not regime.negligible]

    @cached_property
    def corners(self) -> list[Regime]:
        """The regimes without free coordinates."""
        return self._regimes(is_corner)

    @cached_property
    def spikes(self) -> list[Regime]:
        """The regimes in which σ tends to 0 on an observation."""
        return self._regimes(is_spike)

    @cached_property
    def faces(self) -> list[Regime]:
        """The regimes with free coordinates."""
        return self._regimes(lambda *ranks: not is_corner(*ranks))


@dataclass(frozen=True)
class Contest:
    """The regimes of one sample at one pair of speeds. `lengths` gives the log distance that each rank stands for."""

    speeds: Speeds
    field: Field
    lengths: Mapping[int, sp.Expr]

    @classmethod
    def of(cls, sources: Sources, speeds: Speeds) -> "Contest":
        """The contest among the regimes that are not negligible."""
        present = {source.cluster for source in sources.observed}
        moving = {side: speed for side, speed in zip((-1, 1), speeds, strict=True) if side in present and speed != 0}
        ranks = {speed: STEP * (i + 1) for i, speed in enumerate(sorted(set(moving.values()), key=by_value))}
        field = Field(sources, {side: ranks[speed] for side, speed in moving.items()})
        return cls(speeds, field, {rank: speed for speed, rank in ranks.items()})

    def exponent(self, regime: Regime) -> sp.Expr:
        """The power of ω in the mass of a corner, or of a level face."""
        return sp.Add(*(regime.slope(rank) * length for rank, length in self.lengths.items()))

    @property
    def corners(self) -> list[Regime]:
        """The regimes without free coordinates."""
        return self.field.corners

    @property
    def regimes(self) -> list[Regime]:
        """All the regimes."""
        return self.field.corners + self.field.faces

    @cached_property
    def top(self) -> sp.Expr:
        """The greatest exponent."""
        return max(map(self.exponent, self.corners), key=by_value)

    def _at_top(self, regimes: Iterable[Regime]) -> list[Regime]:
        return [regime for regime in regimes if sign_of_constant(self.exponent(regime) - self.top) == 0]

    @cached_property
    def leaders(self) -> list[Regime]:
        """The regimes whose mass has the greatest power of ω, less the spikes that their own corner outweighs."""
        corners = self._at_top(self.corners)
        alone = all(corner.tight for corner in corners) and len({corner.cluster for corner in corners}) == 1
        faces = [f for f in self.field.spikes if f.cluster == corners[0].cluster] if alone else self.field.faces
        return corners + [face for face in self._at_top(filter(is_level, faces)) if not _fades(face)]

    @cached_property
    def winners(self) -> list[Regime]:
        """The regimes that keep a share of the mass, or just one of them if it is not tight."""
        if not self.corners:
            return []
        tight = [regime for regime in self.leaders if regime.tight]
        loose = [regime for regime in self.leaders if not regime.tight]
        if not tight:
            return loose[:1] if any(regime.degree is None for regime in loose) else [max(loose, key=_by_logs)]
        best = max(tight, key=_by_logs)
        if rivals := [regime for regime in loose if _compare_logs(regime, best) >= 0]:
            return [max(rivals, key=_by_logs)]
        return list({regime.cluster: regime for regime in tight if _compare_logs(regime, best) == 0}.values())

    @cached_property
    def outcome(self) -> Outcome:
        """The outcome at these speeds."""
        clusters = {regime.cluster for regime in self.winners if regime.tight}
        if not clusters:
            return Outcome.COMPROMISE
        if len(clusters) > 1:
            return Outcome.SPLIT
        if clusters != {0}:
            return Outcome.FOLLOWED
        trace = sign_of_constant(scale_power(self.winners[0])) or not settles(self.winners[0])
        return Outcome.BOUNDED if trace else Outcome.REJECTED


def is_level(regime: Regime) -> bool:
    """Whether the power of ω in the mass is the same all over a regime."""
    return not any(sign_of_constant(regime.slope(rank)) for rank in regime.free)


def scale_power(corner: Regime) -> sp.Expr:
    """The power of σ that the far observations leave at a tight corner."""
    return sp.Add(*(factor.size * factor.decay.power for factor in corner.factors if not factor.of_prior))


def settles(corner: Regime) -> bool:
    """Whether the far factors at a tight corner tend to powers of σ, which they do unless they oscillate."""
    irregular = [factor.decay.slow_part for factor in corner.factors if factor.decay.log_power is None]
    try:
        return all(limit(slow.subs(X, moved) - slow, X) == 0 for slow in irregular for moved in (X + 1, 2 * X, 3 * X))
    except Oscillates:
        return False


def _fades(regime: Regime) -> bool:
    """Whether a level spike has finite mass on the strength of its own cluster and the prior alone."""
    return regime.spike and logs_converge([factor for factor in regime.factors if factor.high == 0])


def _compare_logs(first: Regime, second: Regime) -> int:
    """Which of two regimes with the same power of ω has more mass."""
    if first.degree is not None and second.degree is not None:
        return int(sign_of_constant(first.degree - second.degree))
    if first == second:
        return 0
    if first.free or second.free or len({(f.high, f.low) for f in (*first.factors, *second.factors)}) > 1:
        raise Undecided(
            "two regimes tie in their power of ω, and what is left of the tails is not a power of a logarithm"
        )
    gap = limit(slow_part(first.factors) - slow_part(second.factors), X)
    return int(sp.sign(gap)) if gap.is_infinite else 0


_by_logs = cmp_to_key(_compare_logs)
