"""The automatic importance function of Desgagné (2005), sections 1.3.2 to 1.3.5.

It is one GEP density. Its flat top covers the central 90% of every source, and its p-credence is the sum of theirs.
Three corrections are made to the printed recipe. An observation x covers x − q(0.95) to x − q(0.05), since θ = x − z.
The posterior's right tail comes from the left tail of the errors, and the heavier of its two tails is used. And z0 is
raised when dropping β would leave the density with two modes.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sympy as sp

from credence import asymptotics
from credence.budget import time_budget
from credence.densities import Density
from credence.densities.gep_law import EPSILON, invertible_envelope
from credence.densities.gep_tails import Shape
from credence.errors import CredenceError
from credence.formulas.parse import exact
from credence.montecarlo.dominance import SIDES, light_sides, open_sides
from credence.posterior.problem import Problem
from credence.tails import DISTANCE, tail

if TYPE_CHECKING:
    from credence.densities.gep import GEP

_LEFT_OUT = 0.05  # of each source, on each side of the flat top
_WIDEST = 1e150  # of a flat top whose square is still a double
_ZERO = sp.S.Zero


class Decay(NamedTuple):
    """A tail no heavier than exp(−δ z^γ) z^−α log^−β z; if `rough`, only once δ is lowered."""

    gamma: Any = _ZERO
    delta: Any = _ZERO
    alpha: Any = _ZERO
    beta: Any = _ZERO
    rough: bool = False


_HEAVIER = [
    (DISTANCE**2, Decay(sp.Integer(2), sp.S.Half)),
    (DISTANCE, Decay(sp.S.One, sp.S.One)),
    (sp.log(DISTANCE), Decay(alpha=sp.Integer(4))),
]
"""Normal, Laplace and Student(3) tails, each of which bounds a log density that falls faster than its gauge."""


@lru_cache(maxsize=256)
def _decay(source: Density, side: str) -> Decay:
    """The p-credence. A tail that has none, such as that of N(1, 1), is replaced by a heavier one."""
    far = tail(source, side)
    if (credence := far.bounded_credence) is not None:
        return Decay(*credence)
    if far.expression is None or (leading := asymptotics.leading(far.expression, DISTANCE)) is None:
        return Decay()
    base, power = leading.monomial.as_base_exp()
    if base == DISTANCE and power.is_number and power > 0:
        return Decay(power, -leading.coefficient, rough=True)
    for gauge, bound in _HEAVIER:
        if asymptotics.limit(far.expression / gauge, DISTANCE) == -sp.oo:
            return bound
    return Decay()


def _decays(problem: Problem, side: str) -> Iterator[Decay]:
    assert problem.prior is not None
    yield _decay(problem.prior, side)
    yield Decay(sp.S.One, sp.Integer(SIDES[side] * sum(count for _, count in problem.zeros)))
    for group in problem.groups:
        one, count = _decay(group.errors, "left" if side == "right" else "right"), int(group.counts.sum())
        counts = group.counts.tolist() if len(group.scales) > 1 else [count]
        pairs = zip(counts, group.scales.expressions(), strict=True) if one.gamma else []
        delta = one.delta * sp.Add(*(many / scale**one.gamma for many, scale in pairs))
        yield Decay(one.gamma, delta, count * one.alpha, count * one.beta, one.rough)


def _posterior_decay(problem: Problem, side: str) -> Decay:
    """Section 1.3.3."""
    sources = list(_decays(problem, side))
    gamma = max((source.gamma for source in sources if source.delta != 0), default=_ZERO)
    delta = sp.Add(*(source.delta for source in sources if source.gamma == gamma))
    if gamma > 1 or any(source.rough or source.delta < 0 for source in sources):
        delta -= sp.Min(exact(EPSILON), delta / 2)
    alpha, beta = (sp.Add(*(getattr(source, name) for source in sources)) for name in ("alpha", "beta"))
    if not (delta > 0 or (gamma == 0 and (alpha > 1 or (alpha == 1 and beta > 1)))):
        raise CredenceError(
            f"the sources' p-credences do not add up to a density on the {side}, so method='gep' has no importance "
            "function for this model; use method='auto'"
        )
    return Decay(*map(_rational_below, (gamma, delta, alpha, beta)))


def _rational_below(number: sp.Expr) -> sp.Expr:
    """Rounding a parameter down only makes the tail heavier."""
    return number if number.is_Rational else exact(float(number) - 1e-12 * abs(float(number)))


@lru_cache(maxsize=256)
def _central(source: Density) -> tuple[float, float]:
    if max(source.cdf(-_WIDEST), source.sf(_WIDEST)) > _LEFT_OUT:
        return -math.inf, math.inf
    return float(source.ppf(_LEFT_OUT)), float(source.ppf(1 - _LEFT_OUT))


def _flat_top(problem: Problem) -> tuple[float, float]:
    """Its centre and half-width: equations (1.3.1) and (1.3.2)."""
    assert problem.prior is not None
    ends = [np.array(_central(problem.prior))] if problem.prior.proper else []
    with np.errstate(over="ignore", invalid="ignore"):
        for group in problem.groups:
            ends += [group.positions.floats() - group.scales.floats() * q for q in _central(group.errors)]
    lower, upper = float(np.concatenate(ends).min()), float(np.concatenate(ends).max())
    if not 0 < upper - lower < _WIDEST:
        raise CredenceError("a flat top across these data is beyond what doubles can sample; use method='auto'")
    places = 12 - math.ceil(math.log10(upper - lower))
    return round((lower + upper) / 2, places), round((upper - lower) / 2, places)


def _unimodal_z0(decay: Decay, least: float) -> float:
    """Equation (1.3.4), for a shape whose γ or β is 0."""
    gamma, delta, alpha, beta = map(float, decay[:4])
    if gamma:
        bound = (max(-alpha, 0) / (delta * gamma)) ** (1 / gamma)
    else:
        bound = math.exp(min(-beta / alpha, 300)) if beta else 0
    return max(least, bound * (1 + 1e-9))


def thesis_proposal(problem: Problem) -> "GEP":
    """The importance function, on the line. Its dominance over the posterior is verified."""
    from credence.densities.gep import GEP

    if problem.prior is None or problem.further:
        raise CredenceError("method='gep' is for location and scale models; use method='auto'")
    with time_budget():
        tails = [_posterior_decay(problem, side) for side in open_sides(problem)]
    decay = min(tails, default=Decay(alpha=sp.Integer(2)))
    centre, z0 = _flat_top(problem)
    z0 = max(z0, 1 + EPSILON) if decay.beta else z0
    shape = Shape(*map(float, decay[:4]), z0)  # type: ignore[call-arg]
    envelope = invertible_envelope(shape)
    changed = {
        name: getattr(envelope, name) for name in ("alpha", "beta") if getattr(envelope, name) != getattr(shape, name)
    }
    decay = decay._replace(**changed)
    proposal = GEP(*decay[:4], _unimodal_z0(decay, z0), loc=centre)
    if sides := light_sides(problem, proposal.to_density().log_kernel):
        raise CredenceError(f"{proposal!r} does not dominate the posterior on the {sides[0]}; use method='auto'")
    return proposal
