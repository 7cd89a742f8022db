"""Lemmas 1-11 of Desgagné (2005), for a right tail; the left one is its mirror image.

Lemmas 2, 3, 5 and 7 are proved for any density that meets C1-C3. In logarithms each hypothesis is a linear inequality
between values of unknown functions, and a proof is a list of instances whose margins add up to the conclusion.
`Hypotheses` hands out an instance only after checking its side conditions, such as z − θ > A2.
"""

import sympy as sp

from proofs_check.claims.algebra import at_most, below, follows, fraction, identical, nonnegative, positive, real
from proofs_check.claims.claim import proved
from proofs_check.claims.gep import is_tail_integral
from proofs_check.claims.kernels import Credence, proper
from proofs_check.claims.orders import bounded_above, eventually_positive, tends_to, z
from proofs_check.claims.theorem1 import witnesses
from proofs_check.findings import require


def _unknown(name: str) -> sp.Lambda:
    function = sp.Function(name, real=True)
    return lambda at: function(sp.cancel(at))


log_f, log_star, log_g = map(_unknown, ("log_f", "log_f_star", "log_g"))
A2 = positive("A2")
LOG_2 = sp.log(2)
LOG_M = LOG_2 + sp.log(3) + positive()  # M2 > max(6, sup f, g(A2))


class Hypotheses:
    """The margins (larger side minus smaller, in logarithms) of what may be assumed about f, f* and g."""

    @staticmethod
    def f_below_star(at: sp.Expr) -> sp.Expr:
        below(A2, at)
        return LOG_M + log_star(at) - log_f(at)

    @staticmethod
    def star_below_f(at: sp.Expr) -> sp.Expr:
        below(A2, at)
        return LOG_M + log_f(at) - log_star(at)

    @staticmethod
    def c2(at: sp.Expr) -> sp.Expr:
        below(A2, at)
        return LOG_M - (2 * log_f(at / 2) - log_f(at) - log_g(at / 2))

    @staticmethod
    def star_decreases(near: sp.Expr, far: sp.Expr) -> sp.Expr:
        """Lemma 6, which holds for f* as for g."""
        below(A2, near)
        at_most(near, far)
        return log_star(near) - log_star(far)

    @staticmethod
    def g_below_m(at: sp.Expr) -> sp.Expr:
        """Lemma 6, and g(A2) < M2."""
        below(A2, at)
        return LOG_M - log_g(at)


_given = Hypotheses


def _almost_decreasing(near: sp.Expr, far: sp.Expr, power: int = 2) -> sp.Expr:
    premises = _given.f_below_star(far), _given.star_decreases(near, far), _given.star_below_f(near)
    return follows(log_f(far), power * LOG_M + log_f(near), *premises)


def _below_g(at: sp.Expr, power: int = 3) -> sp.Expr:
    return follows(log_f(at), power * LOG_M + log_g(at), _almost_decreasing(at, 2 * at), _given.c2(2 * at))


def _tails_vanish(moment: sp.Expr, allowance: sp.Expr) -> None:
    """z^moment times any kernel with that moment is at most a multiple of 1/(z log^b z), b > 1, whose tail vanishes."""
    for tail in proper(allowance):
        beta = tail.beta if tail.alpha == 1 + allowance else 2
        envelope = Credence(0, 0, 1, beta)
        bounded_above(moment * sp.log(z) + tail.log() - envelope.log())
        is_tail_integral(sp.log(z) ** (1 - beta) / (beta - 1), envelope.density())


@proved("lemma-1", uses="lemma-9")
def reduced_posterior_is_tight(moment: int = 0) -> None:
    """The reduced posterior has mass 1 − ε within some h of x0, for any prior with an integrable credence.

    By Lemma 9 it is at most a multiple of the prior.
    """
    _tails_vanish(moment, 0)


@proved("lemma-2", uses="lemma-6")
def almost_decreasing(power: int = 2) -> None:
    """f(z + θ) ≤ M2² f(z) for z > A2 and θ > 0, for any f that meets C3."""
    near = A2 + positive()
    _almost_decreasing(near, near + positive("theta"), power)


@proved("lemma-3", uses="lemma-2 lemma-5 lemma-6 lemma-7")
def convolution_bound(middle: int = 9, far: int = 2, supremum: int = 11, integral: int = 10) -> None:
    """f(z − θ) f(θ)/f(z) is at most M2¹¹ on θ ≥ h, with integral at most M2¹⁰, for any f that meets C1-C3.

    On [h, z/2] it is at most 2 M2⁹ g(θ); [z/2, z − h] is the mirror image; beyond, it is at most 2 M2² f(z − θ).
    """
    h = A2 + positive()
    x = 2 * h + positive()
    c1 = LOG_2 + log_f(x) - log_f(x - h)  # z > A1(1, h)

    def ratio(theta: sp.Expr) -> sp.Expr:
        return log_f(x - theta) + log_f(theta) - log_f(x)

    def convex(theta: sp.Expr) -> sp.Expr:
        return log_star(x - theta) + log_star(theta) - log_g(theta)

    theta = h + (x / 2 - h) * fraction()
    identical(ratio(x - theta), ratio(theta))
    to_star = _given.f_below_star(x - theta), _given.f_below_star(theta)
    for end, premises in [(h, (_below_g(h), c1)), (x / 2, (_given.c2(x),))]:  # Lemma 7: one of the ends is the peak
        back = _given.star_below_f(x - end), _given.star_below_f(end)
        bound = LOG_2 + middle * LOG_M + log_g(theta)
        margin = follows(ratio(theta), bound, *to_star, convex(end) - convex(theta), *back, *premises)
        follows(ratio(theta), supremum * LOG_M, margin, _given.g_below_m(theta))

    theta = x - h + nonnegative()
    margin = follows(ratio(theta), LOG_2 + far * LOG_M + log_f(x - theta), _almost_decreasing(x - h, theta, 2), c1)
    follows(ratio(theta), supremum * LOG_M, margin, LOG_M - log_f(x - theta))

    m = 6 + positive()
    at_most(2 * 2 * m**middle + 2 * m**far, m**integral)  # f and g integrate to 1


@proved("lemma-4")
def witnesses_are_positive(side: int = 1) -> None:
    """f* and g are positive beyond A2: f* ≥ f/M2, and C2 bounds g from below in the same way."""
    at = A2 + positive()
    follows(log_f(at) - side * LOG_M, log_star(at), _given.f_below_star(at))
    follows(2 * log_f(at) - log_f(2 * at) - side * LOG_M, log_g(at), _given.c2(2 * at))


@proved("lemma-5", uses="lemma-2")
def below_g(power: int = 3) -> None:
    """f ≤ M2³ g beyond A2, for any f that meets C2 and C3."""
    _below_g(A2 + positive(), power)


@proved("lemma-6")
def g_decreases(direction: int = -1) -> None:
    """g and f* decrease beyond A2, as any integrable log-convex function does, and as the witnesses of Theorem 1 do.

    A convex log g lies above its tangents, so one tangent that does not fall would make the integral infinite.
    """
    slope = -direction * positive("slope")
    for tangent in (slope * z, sp.S.Zero):
        require(sp.integrate(sp.exp(tangent), (z, 0, sp.oo)) == sp.oo, "the tangent leaves g integrable")
    for tail, log_witness in witnesses():
        eventually_positive(direction * tail.log().diff(z))
        eventually_positive(direction * log_witness.diff(z))


@proved("lemma-7")
def peak_at_an_end(power_of_g: int = -1) -> None:
    """f*(z − θ) f*(θ)/g(θ) peaks at an end of any interval within [A2, z − A2], because C3 makes it log-convex."""
    theta, x = real("theta"), real("x")
    star, g = sp.Function("log_f_star"), sp.Function("log_g")

    def curvature(function: sp.Function, at: sp.Expr) -> sp.Expr:
        return function(z).diff(z, 2).subs(z, at)

    total = (star(x - theta) + star(theta) + power_of_g * g(theta)).diff(theta, 2)
    c3 = [curvature(star, at) - curvature(g, at) for at in (theta, x - theta)]
    follows(0, total, *c3, curvature(g, x - theta))


@proved("lemma-8", uses="lemma-1 theorem-2-b")
def full_posterior_is_tight(share: int = 2) -> None:
    """The full posterior ends with mass 1 − ε within h of x0, since (1 − ε/2)² > 1 − ε."""
    epsilon = fraction()
    below(1 - epsilon, (1 - epsilon / share) ** 2)


@proved("lemma-9")
def reduced_expectation(growth: int = 1) -> None:
    """The reduced posterior mean of |w| is at most M2^k E_prior|w|/m(x_k), once M2 bounds the k ordinary densities.

    The likelihood is at most M2^k, by induction on k.
    """
    k, so_far, next_factor = nonnegative("k"), real("log_product"), real("log_f")
    follows(so_far + next_factor, (k + growth) * LOG_M, k * LOG_M - so_far, LOG_M - next_factor)


@proved("lemma-10", uses="lemma-9")
def expectation_tails_vanish(extra: int = 0) -> None:
    """The tails of the reduced expectation of |θ|^p vanish, for any prior whose credence gives it that moment."""
    p = positive("p")
    _tails_vanish(p + extra, p)


@proved("lemma-11", uses="theorem-2-a theorem-1-moments")
def absolute_expectation_converges(power: int = 1) -> None:
    """The full posterior mean of |w| tends to the reduced one: result (a) under the priors π and (1 + |w|) π.

    Result (a) says that the outliers multiply the evidence by ∏ f(x_i − x0) (1 + o(1)), whichever prior is used.
    """
    p = positive("p")
    tends_to(sp.log(1 + z**p) - p * sp.log(z), 0)  # so the new prior's limit condition is that of the moment
    evidence, tilted, outliers = positive("m"), positive("tilted_m"), positive("product")
    errors = real("error"), real("tilted_error")
    full_mean = tilted * outliers**power * (1 + errors[1]) / (evidence * outliers * (1 + errors[0]))
    identical(full_mean.subs(dict.fromkeys(errors, 0)), tilted / evidence)
