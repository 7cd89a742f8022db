"""Whether the mass is finite as σ tends to 0 with μ on one of the observed values."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from credence.densities import Density
from credence.formulas.arithmetic import Exact, rational
from credence.posterior.joint.surface import symbolic
from credence.tails.joint.decay import WALL, Decay, far, near
from credence.tails.joint.propriety import converges, poles_integrable, spike
from credence.tails.joint.regimes import Source, Sources

if TYPE_CHECKING:
    from credence.posterior.joint.problem import Observed


class Tie(NamedTuple):
    """What the tails see of a value: its multiplicity, the tails in which the others lie, and the prior beside it."""

    size: int
    others: tuple[tuple[Decay, int], ...]
    prior: Decay | None


@lru_cache(maxsize=1024)
def has_finite_spike(sources: Sources, tie: Tie) -> bool:
    """Whether σ → 0 with μ on a value holds finite mass."""
    return converges(spike(sources, *tie))


def ties_of(sources: Sources, observed: Sequence["Observed"]) -> dict[Tie, Exact]:
    """One value of each kind, the most often repeated first."""
    prior = sources.location_prior
    ends = [rational(end) if end.is_finite else float(end) for end in prior.support]
    special = {*map(rational, prior.breakpoints), *ends}
    tails = {source.errors: (far(source.errors, -1), far(source.errors, 1)) for source in sources.observed}
    decays = list(dict.fromkeys(decay for pair in tails.values() for decay in pair))
    slots = {errors: tuple(map(decays.index, pair)) for errors, pair in tails.items()}
    # How many of the other observations lie in each tail, kept up to date as the value moves to the right.
    others = [0] * len(decays)
    for source in sources.observed:
        others[slots[source.errors][1]] += source.size
    distinct: dict[tuple[int, tuple[int, ...], Decay | None], Exact] = {}
    for value, equal in groupby(observed, key=lambda one: one.value):
        tied = [Source(one.errors, one.size) for one in equal]
        for errors, size, _ in tied:
            others[slots[errors][1]] -= size
        if ends[0] <= value <= ends[1]:
            for local in _prior_beside(prior, value) if value in special else [None]:
                distinct.setdefault((sum(source.size for source in tied), tuple(others), local), value)
        for errors, size, _ in tied:
            others[slots[errors][0]] += size
    if not distinct:
        apart = tuple((tails[one.errors][one.value > ends[1]], one.size) for one in observed)
        return {Tie(0, apart, None): observed[0].value}
    ordered = sorted(distinct.items(), key=lambda item: -item[0][0])
    return {Tie(size, tuple(zip(decays, sizes, strict=True)), local): value for (size, sizes, local), value in ordered}


def _shifted(prior: Density, value: Exact) -> Density:
    return prior.affine(-symbolic(value), sp.S.One)


def _prior_beside(prior: Density, value: Exact) -> list[Decay]:
    return [decay for side in (-1, 1) if (decay := near(_shifted(prior, value), side)) != WALL]


def divergent_pole(prior: Density, observed: Sequence["Observed"]) -> Exact | None:
    """A value at which the poles of equal observations, and of the prior, multiply to one that is not integrable."""
    if not any(errors.poles for errors in {one.errors for one in observed}):
        return None
    on_pole = set(map(rational, prior.poles))
    for value, equal in groupby(observed, key=lambda one: one.value):
        tied = [Source(one.errors, one.size) for one in equal]
        several = value in on_pole or sum(source.size for source in tied) > 1
        if several and not poles_integrable(tied, _shifted(prior, value)):
            return value
    return None
