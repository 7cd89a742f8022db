"""Theorem 1 from Theorem 2: tails with γ < 1 meet C1-C3, and the limit conditions compare credences (section 2.6.8).

A density with a credence is a constant times its kernel times 1 + o(1), so each statement is one about the kernel.
"""

import sympy as sp

from proofs_check.claims.algebra import fraction, identical, nonnegative, positive, real
from proofs_check.claims.claim import proved
from proofs_check.claims.kernels import Credence, above, exponential, heavy, proper, proper_polynomial
from proofs_check.claims.orders import eventually_positive, limit, tends_to, z
from proofs_check.findings import require


def witnesses(edge: int = 1, power: int = 3) -> list[tuple[Credence, sp.Expr]]:
    """Each heavy tail f* with its log g: (1 + z)^−3 when γ > 0, and f* itself otherwise."""
    stretched = (exponential(edge * fraction()), -power * sp.log(1 + z))
    return [stretched, *((tail, tail.log()) for tail in proper_polynomial())]


@proved("theorem-1-c1")
def c1(edge: sp.Expr = 1) -> None:
    """C1 holds exactly when γ < 1.

    By the mean value theorem, log f(z + θ) − log f(z) is θ times the slope of log f nearby.
    """
    for tail, _ in witnesses(edge):
        tends_to(tail.log().diff(z), 0)
    for gamma in (edge, edge + positive()):
        require(limit(exponential(gamma).log().diff(z)).is_extended_negative, f"C1 may hold at γ = {gamma}")


@proved("theorem-1-c2")
def c2(edge: int = 1, limit_base: int = 2) -> None:
    """C2 holds for γ < 1: its ratio tends to 0 with g = (1 + z)^−3 if γ > 0, and to 2^α with g = f* if γ = 0."""
    for tail, log_g in witnesses(edge):
        log_ratio = 2 * tail.log() - tail.log(2 * z) - log_g  # with z for z/2
        if tail.gamma == 0:
            tends_to(log_ratio, tail.alpha * sp.log(limit_base))
        else:
            # 2^γ is 2 over 2^(1−γ), and the latter exceeds 1 exactly when γ < 1.
            tends_to(log_ratio.subs((2 * z) ** tail.gamma, 2 * z**tail.gamma / _power_of_two(1 - tail.gamma)), -sp.oo)


def _power_of_two(exponent: sp.Expr) -> sp.Expr:
    """2^exponent, of which we keep only that it exceeds 1."""
    require(sp.factor(exponent).is_positive, f"2^({exponent}) need not exceed 1")
    return 1 + positive()


@proved("theorem-1-c3")
def c3(edge: int = 1, power: int = 3) -> None:
    """C3 holds for γ < 1 with the same g: far out (log f*)″ ≥ (log g)″ ≥ 0, and g is integrable."""
    for tail, log_g in witnesses(edge, power):
        gamma, delta, alpha, beta = tail
        bracket = gamma * (1 - gamma) * delta * z**gamma + alpha + beta / sp.log(z) + beta / sp.log(z) ** 2
        identical(z**2 * tail.log().diff(z, 2), bracket)
        eventually_positive(log_g.diff(z, 2))
        if gamma != 0:
            eventually_positive(bracket - z**2 * log_g.diff(z, 2))
            tends_to(log_g + 2 * sp.log(z), -sp.oo)


def _limit_condition(moment: sp.Expr, threshold: int, weight: int) -> None:
    """z^moment × prior × f^k / f^(n−k) → 0 if k ≥ n/2, and else exactly when the prior's credence is large enough."""
    k, excess = nonnegative("k"), positive("excess")
    for errors in heavy():

        def log_ratio(prior: Credence, n: sp.Expr, errors: Credence = errors) -> sp.Expr:
            return moment * sp.log(z) + prior.log() + k * errors.log() - (n - k) * errors.log()

        # With k ≥ n/2, or with some outliers on the other side, further factors of f only help, since f → 0.
        tends_to(errors.log(), -sp.oo)
        for prior in proper(moment):
            tends_to(log_ratio(prior, 2 * k), -sp.oo)
        n = 2 * k + excess
        tie = errors.power(n - threshold * k)
        tie = tie._replace(alpha=tie.alpha + weight * moment)
        for prior in above(tie):
            tends_to(log_ratio(prior, n), -sp.oo)
        tends_to(log_ratio(tie, n), 0)
        smaller_gamma = [exponential(tie.gamma * fraction()), *proper_polynomial()] if tie.gamma != 0 else []
        for prior in above(tie, -1) + smaller_gamma:
            tends_to(log_ratio(prior, n), sp.oo)


@proved("theorem-1-limit", uses="theorem-1-c1 theorem-1-c2 theorem-1-c3")
def limit_condition(threshold: int = 2) -> None:
    """The limit conditions hold if k ≥ n/2, and else exactly when the prior's credence exceeds that of f^(n−2k).

    C1 removes the fixed shifts of the k ordinary observations.
    """
    _limit_condition(0, threshold, 1)


@proved("theorem-1-moments", uses="theorem-1-limit")
def moment_condition(weight: int = 1) -> None:
    """For the p-th moment the same holds with p added to α′(n − 2k), given that the prior has that moment."""
    _limit_condition(positive("p"), 2, weight)


@proved("corollary-1", uses="theorem-1-moments")
def one_observation(step: int = 1) -> None:
    """One observation with γ′ < 1 is rejected by any prior of larger credence."""
    for errors in heavy():
        for prior in above(errors, step):
            tends_to(prior.log() - errors.log(), -sp.oo)


@proved("corollary-2", uses="corollary-1")
def prior_rejected(reflection: int = -1) -> None:
    """A prior with γ < 1 is rejected by an observation of larger credence; θ − x1 then has density f1(−y).

    Exchanging the prior with the reflected likelihood, and x0 with x1, leaves the posterior as it was.
    """
    prior, errors = sp.Function("prior"), sp.Function("f")
    theta, x0, x1, a = real("theta"), real("x0"), real("x1"), real("a")
    new_prior, new_errors = sp.Lambda(a, errors(reflection * a)), sp.Lambda(a, prior(-a))
    identical(new_prior(theta - x1) * new_errors(x0 - theta), prior(theta - x0) * errors(x1 - theta))
