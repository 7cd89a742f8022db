"""The worst outcome over the relative speeds of the two sides.

With the slower side at ω^r, each corner's exponent is linear in r. The outcome can change only where the upper envelope
of those lines bends, so it is read there, between there, and at the two ends.
"""

from collections.abc import Iterator
from itertools import pairwise

import sympy as sp

from credence.asymptotics import sign_of_constant
from credence.errors import Undecided
from credence.tails.joint.regimes import STEP, Regime, Sources
from credence.verdicts.joint.contest import Contest, Speeds, by_value
from credence.verdicts.outcome import Outcome

EQUAL = Speeds(sp.S.One, sp.S.One)


def worst_contest(sources: Sources) -> Contest:
    """The contest at speeds that give the worst outcome: at equal speeds, if those do."""
    worst = Contest.of(sources, EQUAL)
    if not {-1, 1} <= {source.cluster for source in sources.observed}:
        return worst
    ambiguous = False
    for side in (-1, 1):
        unequal = Contest.of(sources, _speeds(side, sp.S.Half))
        bends = _bends(unequal.corners)
        ambiguous |= any(_wins_in_a_window(unequal.corners, side, ratio) for ratio in bends)
        for contest in _along(sources, unequal, side, bends):
            if worst.outcome == Outcome.FOLLOWED:
                return worst
            worst = max(worst, contest, key=lambda contest: contest.outcome.severity)
    if ambiguous and worst.outcome != Outcome.FOLLOWED:
        raise Undecided("three regimes tie at one ratio of the two sides' speeds; check each side on its own")
    return worst


def _speeds(slow_side: int, ratio: sp.Expr) -> Speeds:
    return Speeds(ratio, sp.S.One) if slow_side < 0 else Speeds(sp.S.One, ratio)


def _along(sources: Sources, unequal: Contest, side: int, bends: list[sp.Expr]) -> Iterator[Contest]:
    middles = [(below + above) / 2 for below, above in pairwise(bends)]
    for ratio in (*middles, *bends[1:-1]):
        yield Contest(_speeds(side, ratio), unequal.field, {STEP: ratio, 2 * STEP: sp.S.One})
    # If the mass leaves while one side stands still, it also does when that side leaves slowly enough.
    still = Contest.of(sources, _speeds(side, sp.S.Zero))
    if still.outcome in (Outcome.COMPROMISE, Outcome.FOLLOWED):
        yield still


def _line(corner: Regime) -> tuple[sp.Expr, sp.Expr]:
    """The exponent at r = 0, and its slope in r."""
    return corner.slope(2 * STEP), corner.slope(STEP)


def _highest(corners: list[Regime], ratio: sp.Expr) -> list[Regime]:
    heights = [start + slope * ratio for start, slope in map(_line, corners)]
    top = max(heights, key=by_value, default=0)
    return [corner for corner, height in zip(corners, heights, strict=True) if sign_of_constant(height - top) == 0]


def _bends(corners: list[Regime]) -> list[sp.Expr]:
    """0, the ratios at which the upper envelope of the exponents bends, and 1."""
    bends, lines = [sp.S.Zero], set(map(_line, corners))
    while corners:
        start, slope = max(map(_line, _highest(corners, bends[-1])), key=lambda line: by_value(line[1]))
        overtaking = [line for line in lines if sign_of_constant(line[0] + line[1] - start - slope) > 0]
        if not overtaking:
            break
        bends.append(min(((start - other) / (steeper - slope) for other, steeper in overtaking), key=by_value))
    return [*bends, sp.S.One]


def _wins_in_a_window(corners: list[Regime], side: int, ratio: sp.Expr) -> bool:
    """Whether an outlying corner touches the envelope between two others, where powers of log ω could favour it."""
    tied = _highest(corners, ratio)
    if ratio == 0:
        # The corners that the faster side sees as one bulk share its logs, so only the steepest of them can win.
        within = [corner for corner in tied if corner.cluster != -side and max(corner.location, corner.scale) <= STEP]
        steepest = max((_line(corner)[1] for corner in within), key=by_value, default=None)
        tied = [corner for corner in tied if corner not in within or _line(corner)[1] == steepest]
    slopes = sorted({_line(corner)[1] for corner in tied}, key=by_value)
    return len({corner.degree for corner in tied}) > 1 and any(
        corner.tight and corner.cluster and _line(corner)[1] in slopes[1:-1] for corner in tied
    )
