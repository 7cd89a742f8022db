"""Speeds of the two sides that show the worst outcome, and where the mass then goes."""

from collections.abc import Iterator

import sympy as sp

from credence.asymptotics import bounded, limit
from credence.budget import checkpoint
from credence.errors import Undecided
from credence.verdicts.clusters import Cluster, Layout
from credence.verdicts.comparison import Comparison
from credence.verdicts.contest import Contest, Winner
from credence.verdicts.costs import SIDES, remainder
from credence.verdicts.orders import X, at, log_growth, log_size
from credence.verdicts.outcome import Outcome
from credence.verdicts.verdict import Path

_FASTER = (X**2, X**3, X**5, X**10, X**30, X**100, sp.exp(X), sp.exp(X**2), sp.exp(sp.exp(X)))


def unequal_paths() -> Iterator[Path]:
    """Ever more lopsided speeds."""
    for far in _FASTER:
        yield from (Path(far, X), Path(X, far))


def worst_path(comparison: Comparison) -> Path:
    """The simplest speeds along which the outcome occurs."""
    if not all(map(comparison.forces.has_outliers, SIDES)):
        return Path()
    for path in (Path(), *unequal_paths()):
        checkpoint()
        if _shows(comparison, Layout.along(comparison.forces, path)):
            return path
    raise Undecided("the outcome appears only when one side leaves faster than exp(exp(ω))")


def homes(comparison: Comparison, layout: Layout) -> list[Cluster]:
    """The clusters that keep mass in the limit; none in a compromise."""
    if comparison.outcome == Outcome.COMPROMISE:
        return []
    if comparison.outcome in (Outcome.REJECTED, Outcome.BOUNDED):
        return [layout["bulk"]]
    winners = comparison.won_by(Winner.OUTLIERS)
    able = [layout[won.side.word] for won in winners or comparison.won_by(Winner.TIE)]
    able = able if winners else [layout["bulk"], *able]
    return [one for one in able if all(layout.gap(one, other) != sp.oo for other in able if other is not one)]


def _shows(comparison: Comparison, layout: Layout) -> bool:
    match comparison.outcome:
        case Outcome.SPLIT:
            return len(homes(comparison, layout)) > 1
        case Outcome.FOLLOWED:
            home, *rivals = homes(comparison, layout)
            won = comparison.contests[layout["bulk"].side_of(home)]
            lowest = all(layout.gap(other, home) == sp.oo for other in layout.others(home))
            return not rivals and lowest and (won.by_slopes or won.full_help or _barely_helped(won, layout))
        case Outcome.COMPROMISE:
            return any(_escapes(won, layout) for won in comparison.won_by(Winner.BETWEEN))
    return not comparison.piles_up or any(_outpulls(comparison.contests[side], layout) for side in SIDES)


def _near_and_far(won: Contest, layout: Layout) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The distance of this side's outliers, that of the other side's, and the pull of the other side."""
    bulk, other = layout["bulk"], layout[(-won.side).word]
    return bulk.distance(layout[won.side.word]), bulk.distance(other), other.cost_towards(bulk)


def _barely_helped(won: Contest, layout: Layout) -> bool:
    """Whether the other side is so far away that, beyond its slope, it adds only a bounded cost."""
    own, other, opposed = _near_and_far(won, layout)
    return bounded(at(remainder(opposed), other + own) - at(remainder(opposed), other), X)


def _outpulls(won: Contest, layout: Layout) -> bool:
    """Whether this side's pull at the bulk grows, and faster than the other side's whatever the offsets."""
    own, other, opposed = _near_and_far(won, layout)
    if won.pull_slope != sp.oo:
        return False
    return bool(limit(at(log_size(won.pull.diff(X)), own) - at(log_size(opposed.diff(X)), 2 * other), X) == sp.oo)


def _escapes(won: Contest, layout: Layout) -> bool:
    if won.by_slopes:
        return won.pull_slope != sp.oo or _outpulls(won, layout)
    if not won.full_help:
        return _barely_helped(won, layout)
    own, other, opposed = _near_and_far(won, layout)
    return bool(limit(at(log_growth(-remainder(won.resistance)), own) + at(remainder(opposed), other), X) == sp.oo)
