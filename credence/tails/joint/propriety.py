"""Whether the location-scale posterior has a finite integral.

With the data fixed, every regime is a ray or a cone in (log |μ|, log σ). The integral is finite when the log density
falls along each ray, or is level there with logs that make it converge; a level cone must converge by its logs too.
"""

from collections.abc import Iterable, Sequence

import sympy as sp

from credence.asymptotics import integrable, sign_of_constant
from credence.densities import Density
from credence.errors import Undecided
from credence.tails.joint.decay import Decay, X, far, near
from credence.tails.joint.regimes import SMALL, Factor, Regime, Source, Sources, log_power, slow_part


def converges(regime: Regime) -> bool:
    """Whether a regime with no cluster at a distance holds finite mass, provided that the rays bounding it do."""
    if regime.explosive and regime.negligible:
        raise Undecided("a prior or weight grows faster than every power, against tails that fall as fast")
    if regime.tight or regime.negligible or regime.explosive:
        return not regime.explosive
    if len(regime.free) == 2:
        if any(sign_of_constant(regime.slope(rank)) for rank in regime.free):
            return True
    elif outward := sign_of_constant(regime.slope(regime.free[0]) * sp.sign(regime.free[0])):
        return outward < 0
    return logs_converge(regime.factors, len(regime.free))


def logs_converge(factors: Sequence[Factor], dimension: int = 1) -> bool:
    """Whether the factors, with their powers taken out, are integrable over a ray or a cone."""
    if (power := log_power(factors)) is not None:
        return sign_of_constant(power - dimension) > 0
    if dimension > 1:
        raise Undecided("the powers in the tails cancel exactly, and what is left is not a power of a logarithm")
    return bool(integrable(slow_part(factors) - sp.log(X), X))


def divergent(sources: Sources, spikes: bool = True) -> Regime | None:
    """A regime of infinite mass when the observations are distinct, or None. `spikes` says whether to try σ → 0."""
    regimes = sorted(sources.regimes({}), key=lambda regime: (regime.negligible, len(regime.free)))
    return next((regime for regime in regimes if (spikes or not regime.spike) and not converges(regime)), None)


def spike(sources: Sources, tied: int, others: Iterable[tuple[Decay, int]], prior: Decay | None) -> Regime:
    """The regime in which σ tends to 0 with μ on `tied` equal observations.

    `others` gives the tails that the other observations fall in, and `prior` how the prior on μ behaves at that point.
    """
    linear, factors = sources.scale_terms(SMALL)
    if tied:
        linear.append((SMALL, sp.Integer(1 - tied)))
    factors += [Factor(decay, size, 0, SMALL) for decay, size in [*others, *([(prior, 1)] if prior else [])] if size]
    return Regime(0, 1, 0, SMALL, tuple(linear), tuple(factors))


def poles_integrable(tied: Sequence[Source], prior: Density) -> bool:
    """Whether equal observations at 0, and a prior on μ, have an integrable product around μ = 0."""
    for side in (-1, 1):
        decays = [(near(prior, side), 1), *((near(errors, -side), size) for errors, size, _ in tied)]
        factors = tuple(Factor(decay, size, 0, SMALL) for decay, size in decays)
        if not converges(Regime(0, side, 0, SMALL, ((SMALL, sp.S.One),), factors)):
            return False
    return True


def explain(regime: Regime, sources: Sources) -> str:
    """Why a regime holds infinite mass, and what to change."""
    if regime.scale < 0:
        return "its mass is infinite as σ → 0; use a prior on σ that vanishes at 0, such as inv_gamma(2, 1)"
    if regime.scale > 0 and not far(sources.scale_prior, 1).light:
        return "its mass is infinite as σ → ∞; use more observations or a proper prior on σ, such as half_cauchy(1)"
    return "its mass is infinite as |μ| → ∞; use more observations or a proper prior on μ, such as normal(0, 10)"
