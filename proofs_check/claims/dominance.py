"""The order of tails, and the tail that dominates a posterior (Desgagné 2005, sections 1.2.2, 1.3.3 and 2.2.1)."""

import sympy as sp

from proofs_check.claims.algebra import fraction, identical, positive, real
from proofs_check.claims.claim import proved
from proofs_check.claims.kernels import Credence, above, exponential, polynomial
from proofs_check.claims.orders import bounded_above, limit, tends_to, z
from proofs_check.findings import require


def ordered_pairs(step: int = 1) -> list[tuple[Credence, Credence]]:
    """Every pair of a credence and a larger one."""
    return [(low, high) for low in (polynomial(), exponential(positive("gamma"))) for high in above(low, step)]


@proved("proposition-1")
def bounded_order(step: int = 1) -> None:
    """A density of lower credence dominates one of higher credence, and not conversely.

    Both are within constant factors of their kernels, which are positive and continuous, so only the tails matter.
    """
    for low, high in ordered_pairs(step):
        bounded_above(high.log() - low.log())
        tends_to(low.log() - high.log(), sp.oo)


@proved("proposition-2")
def limit_order(step: int = 1) -> None:
    """The ratio of two tails tends to 0 when the first has the larger credence, whatever their constants."""
    log_constants = real("log_ratio")
    for low, high in ordered_pairs(step):
        tends_to(log_constants + high.log() - low.log(), -sp.oo)


@proved("posterior-dominance")
def posterior_dominance(slack: int = 1, combine: int = 1) -> None:
    """A posterior is dominated by the tail with the largest γ, their δ summed (less ε if γ > 1), and all α, β summed.

    By the mean value theorem, shifting a factor changes its logarithm by a multiple of its slope. The products of
    two tails below give the product of any number by induction.
    """
    for top in (fraction(), sp.S.One, 1 + positive()):
        steep = bool((top - 1).is_positive)
        first = exponential(top)
        for second in (polynomial(), exponential(top * fraction()), exponential(top)):
            shift_cost = z ** (top - 1) if steep else sp.S.One
            require(limit(second.log().diff(z) / shift_cost).is_finite, "a shift costs more than is allowed for")
            delta = first.delta + (second.delta if second.gamma == top else 0)
            epsilon = slack * delta * fraction() if steep else 0
            bound = Credence(top, delta - epsilon, first.alpha + second.alpha, first.beta + combine * second.beta)
            bounded_above(first.log() + second.log() + positive() * shift_cost - bound.log())
    first, second = polynomial(), polynomial()
    tends_to(first.log().diff(z), 0)
    identical(first.log() + second.log(), Credence(0, 0, first.alpha + second.alpha, first.beta + second.beta).log())
