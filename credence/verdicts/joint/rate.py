"""The order in ω of the total-variation distance to the limit.

It is the larger of two things: the share of the regimes that lose, and the error in replacing each far tail by its
power of σ where the mass stays. That error grows with |μ| and σ, so it is counted over the regimes again, as a weight.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from credence.asymptotics import leading, limit
from credence.errors import Undecided
from credence.formulas.symbols import OMEGA, Z
from credence.tails.joint.decay import X
from credence.tails.joint.regimes import Regime, Sources
from credence.verdicts.joint.contest import Contest, is_level

_ROUGH = sp.Dummy("rough", positive=True)
"""Marks a share for which only an upper bound is known."""


def rate(sources: Sources, contest: Contest) -> sp.Expr:
    """The rate for a contest whose winners are tight."""
    if 0 in contest.speeds:
        raise Undecided("the rate is not derived for a side that leaves more slowly than every power of ω")
    home = contest.winners[0]
    kept = {winner.cluster for winner in contest.winners}
    losers = [regime for regime in contest.regimes if not (regime.tight and regime.cluster in kept)]
    orders = {*_shares(contest, losers, contest, home)}
    for winner in contest.winners:
        orders.update(_local_errors(sources, contest, winner))
    largest = leading(sp.Add(*orders), OMEGA)
    if largest and largest.coefficient.has(_ROUGH):
        raise Undecided("the rate depends on a part of the tails that is not a power of a logarithm")
    return largest.monomial if largest else sp.S.Zero


def _shares(contest: Contest, regimes: list[Regime], unweighted: Contest, home: Regime) -> Iterator[sp.Expr]:
    """The order of each level regime's mass, relative to that of `home`."""
    for regime in filter(is_level, regimes):
        power = OMEGA ** (contest.exponent(regime) - unweighted.exponent(home))
        if regime.degree is not None and home.degree is not None:
            yield power * sp.log(OMEGA) ** (regime.degree - home.degree)
        elif not regime.free:
            yield power * sp.exp(_slow_parts(contest, regime) - _slow_parts(contest, home))
        elif not regime.spike:
            yield _ROUGH * power * OMEGA ** sp.Rational(1, 1000)


def _slow_parts(contest: Contest, corner: Regime) -> sp.Expr:
    lengths = {0: 0, **contest.lengths}
    return sp.Add(
        *(
            size * decay.slow_part.subs(X, OMEGA ** (lengths[high] - lengths[low]))
            for decay, size, high, low, *_ in corner.factors
        )
    )


def _local_errors(sources: Sources, contest: Contest, winner: Regime) -> Iterator[sp.Expr]:
    """The change in the far factors, less their power of σ, when μ moves by 1 and when σ doubles."""
    for rank, length in contest.lengths.items():
        far = [factor for factor in winner.factors if factor.high == rank]
        shifted = (f.size * _change(f.decay.expression - sp.log(X), X - f.side) for f in far)
        stretched = (f.size * _change(f.decay.slow_part, X / 2) for f in far if not f.of_prior)
        for weight, change in (("location_weight", sp.Add(*shifted)), ("scale_weight", sp.Add(*stretched))):
            if term := leading(change, X):
                order = term.monomial.subs(X, OMEGA**length)
                yield order
                power = -limit(sp.log(term.monomial) / sp.log(X), X)
                if power not in (0, sp.oo) and winner.cluster == 0:
                    weighted = Contest.of(replace(sources, **{weight: power * sp.log(abs(Z))}), contest.speeds)
                    within = [r for r in weighted.regimes if r.cluster == 0 and max(r.location, r.scale) < rank]
                    yield from (order * share for share in _shares(weighted, within, contest, winner))


def _change(expression: sp.Expr, moved: sp.Expr) -> sp.Expr:
    return expression.subs(X, moved) - expression
