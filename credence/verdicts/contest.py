"""The one comparison behind every outcome: mass at the bulk, at the outliers of one side, and between them.

With the outliers at ω, the log posterior at θ = t is −R(t) − P(ω − t): the *resistance* R is the cost of leaving the
bulk and the *pull* P the cost of leaving the outliers. If their slopes differ, the mass slides to the end with the
steeper one. If the slopes agree they cancel, and what is left of each is sublinear: an end can hold mass only if its
remainder is integrable, and if both can, R − P decides. docs/theory.md has the proof.
"""

from dataclasses import dataclass
from enum import StrEnum

import sympy as sp

from credence.asymptotics import Oscillates, integrable, limit
from credence.errors import CredenceError, Undecided
from credence.verdicts.costs import WALL, Forces, Side, add, is_steady, order_of, remainder, slope
from credence.verdicts.orders import X, unbounded_part


class Winner(StrEnum):
    """Where the mass goes on one side."""

    BULK = "bulk"
    TIE = "tie"
    BETWEEN = "between"
    OUTLIERS = "outliers"


@dataclass(frozen=True)
class Contest:
    """The comparison on one side, at the speed of the other side's outliers that weakens the resistance most.

    `aid` is their part of the resistance. With `full_help` they move slowly and act like ordinary observations;
    otherwise they are much farther out, and only their slope is felt.
    The last three fields are None when the slopes decide.
    """

    side: Side
    resistance: sp.Expr
    pull: sp.Expr
    aid: sp.Expr
    full_help: bool
    resistance_slope: sp.Expr
    pull_slope: sp.Expr
    winner: Winner
    resistance_integrable: bool | None = None
    pull_integrable: bool | None = None
    gap: sp.Expr | None = None

    @property
    def by_slopes(self) -> bool:
        """Whether the slopes alone decided."""
        return self.resistance_integrable is None


def contest(forces: Forces, side: Side) -> Contest:
    """Compare the bulk with the outliers on `side`; without any, the pull is 0."""
    opposed = forces.pull(-side)
    full_help = slope(opposed) == sp.oo or limit(unbounded_part(remainder(opposed)), X) == -sp.oo
    aid = opposed if full_help else slope(opposed) * X
    return weigh(forces, side, aid, full_help)


def weigh(forces: Forces, side: Side, aid: sp.Expr, full_help: bool = False) -> Contest:
    """Compare the pull of one side with the bulk's resistance, to which the other side adds `aid`."""
    resistance, pull = add([forces.bulk[side], aid]), forces.pull(side)
    if resistance == WALL and pull == WALL:
        raise CredenceError(
            "far outliers are impossible under this model, because bounded supports keep the parameter close to "
            "both them and the rest; use errors with unbounded support"
        )
    holding, pulling = slope(resistance), slope(pull)
    details: tuple[bool, bool, sp.Expr | None] | tuple[()] = ()
    if WALL in (resistance, pull):
        winner = Winner.BULK if resistance == WALL else Winner.OUTLIERS
    elif lead := order_of(holding, pulling):
        winner = Winner.BULK if lead > 0 else Winner.OUTLIERS
    elif holding == sp.oo:
        winner = Winner.BETWEEN
    else:
        winner, details = _weigh_remainders(remainder(resistance), remainder(pull), full_help)
    if winner == Winner.OUTLIERS and _overshoots(holding, forces.outliers[side][side]):
        winner = Winner.BETWEEN
    return Contest(side, resistance, pull, aid, full_help, holding, pulling, winner, *details)


def _weigh_remainders(
    resistance: sp.Expr, pull: sp.Expr, full_help: bool
) -> tuple[Winner, tuple[bool, bool, sp.Expr | None]]:
    bulk_holds, outliers_hold = integrable(-resistance, X), integrable(-pull, X)
    if not (bulk_holds and outliers_hold):
        winner = Winner.BULK if bulk_holds else Winner.OUTLIERS if outliers_hold else Winner.BETWEEN
        return winner, (bulk_holds, outliers_hold, None)
    gap = _gap(resistance, pull)
    # Slow outliers on the other side still go to infinity, and that breaks a tie in favour of the bulk.
    tie = Winner.BULK if full_help else Winner.TIE
    return {sp.oo: Winner.BULK, -sp.oo: Winner.OUTLIERS}.get(gap, tie), (True, True, gap)


def _gap(resistance: sp.Expr, pull: sp.Expr) -> sp.Expr:
    try:
        gap = limit(resistance - pull, X)
        if gap in (sp.oo, -sp.oo) or (is_steady(resistance) and is_steady(pull)):
            return gap
    except Oscillates:
        pass
    raise Undecided("the tails tie and oscillate, so the share of the outliers need not settle")


def _overshoots(holding: sp.Expr, beyond: sp.Expr) -> bool:
    """Whether a growing improper prior pushes the mass past the outliers, whose cost for that is `beyond`."""
    if beyond == WALL or order_of(holding, sp.S.Zero) >= 0:
        return False
    return bool(holding == -sp.oo) or not integrable(-beyond - holding * X, X)
