"""The outcome, from the contests on the two sides."""

from dataclasses import dataclass

import sympy as sp

from credence.asymptotics import bounded, integrable, limit
from credence.errors import ImproperPosterior, Undecided
from credence.verdicts.contest import Contest, Winner, contest, weigh
from credence.verdicts.costs import LEFT, RIGHT, SIDES, WALL, Forces, Side, Sided, is_steady, order_of, slope
from credence.verdicts.orders import X
from credence.verdicts.outcome import Outcome


@dataclass(frozen=True)
class Comparison:
    """The contests and their outcome. The limit is tilted by exp(tilt·θ) when the bulk keeps all the mass."""

    forces: Forces
    contests: Sided[Contest]
    outcome: Outcome
    tilt: sp.Expr | None = None

    def won_by(self, winner: Winner) -> list[Contest]:
        """The contests with this winner, the right one first."""
        return [self.contests[side] for side in (RIGHT, LEFT) if self.contests[side].winner == winner]

    @property
    def piles_up(self) -> bool:
        """Whether an ever stronger pull presses the posterior against a wall of the bulk."""
        return self.outcome == Outcome.BOUNDED and any(self.contests[side].pull_slope == sp.oo for side in SIDES)


def compare(forces: Forces) -> Comparison:
    """The worst outcome over the relative speeds of the two sides."""
    if (side := improper_side(forces)) is not None:
        raise ImproperPosterior(
            f"the posterior is improper: the prior times the likelihood is not integrable to the {side.word}; "
            "use a proper prior"
        )
    if all(map(forces.has_outliers, SIDES)) and -sp.oo in map(slope, forces.bulk):
        raise Undecided("the improper prior grows faster than exponentially; check one side at a time")
    contests = Sided(contest(forces, LEFT), contest(forces, RIGHT))
    winners = {contests[side].winner for side in SIDES}
    if Winner.OUTLIERS in winners:
        return Comparison(forces, contests, _when_outliers_win(forces, contests))
    if Winner.BETWEEN in winners:
        return Comparison(forces, contests, Outcome.COMPROMISE)
    if Winner.TIE in winners:
        return Comparison(forces, contests, Outcome.SPLIT)
    tilt = _tilt(contests)
    fades = tilt is not None and order_of(tilt, sp.S.Zero) == 0
    return Comparison(forces, contests, Outcome.REJECTED if fades else Outcome.BOUNDED, tilt)


def improper_side(forces: Forces) -> Side | None:
    """A side on which the posterior has infinite mass."""
    for side in SIDES:
        cost = forces.total(side)
        if cost != WALL and not integrable(-cost, X):
            return side
    return None


def bulk_keeps_the_mass(forces: Forces) -> bool:
    """Whether the posterior is proper and stays at the bulk, at every speed."""
    return improper_side(forces) is None and all(contest(forces, side).winner == Winner.BULK for side in SIDES)


def _tilt(contests: Sided[Contest]) -> sp.Expr | None:
    """The net pull that is left in the limit; None if it grows without bound or oscillates."""
    if any(contests[side].pull_slope == sp.oo or not is_steady(contests[side].pull) for side in SIDES):
        return None
    return contests[RIGHT].pull_slope - contests[LEFT].pull_slope


def _when_outliers_win(forces: Forces, contests: Sided[Contest]) -> Outcome:
    """They are followed, unless the other side competes for the mass, which takes an improper or very weak bulk."""
    won, other = sorted((contests[side] for side in SIDES), key=lambda one: one.winner != Winner.OUTLIERS)
    if other.winner == Winner.OUTLIERS and _evenly_matched(forces):
        return Outcome.SPLIT
    if other.winner == Winner.BETWEEN and not _outweighs_the_other_side(forces, won):
        raise Undecided(
            f"mass escapes to the {other.side.word} while the {won.side.word} outliers attract it, and the argument "
            "does not compare the two; a proper prior would settle it"
        )
    return Outcome.FOLLOWED


def _evenly_matched(forces: Forces) -> bool:
    """Whether the odds between the two groups of outliers stay finite at every speed."""
    costs = forces.bulk[LEFT], forces.bulk[RIGHT], forces.pull(LEFT), forces.pull(RIGHT)
    if WALL in costs or not (bounded(costs[0], X) and bounded(costs[1], X)):
        return False
    return limit(costs[2] - costs[3], X) not in (sp.oo, -sp.oo)


def _outweighs_the_other_side(forces: Forces, won: Contest) -> bool:
    """Whether `won` still wins if the other side's outliers count as ordinary, and beats the mass behind them."""
    side = won.side
    merged = weigh(forces, side, forces.pull(-side))
    if merged.winner != Winner.OUTLIERS:
        return False
    behind = forces.total(-side)
    if merged.by_slopes or behind == WALL:
        return True
    return integrable(merged.resistance - slope(merged.resistance) * X - behind, X)
