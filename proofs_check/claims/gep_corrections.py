"""Counterexamples to statements in chapter 1 of Desgagné (2005). Each also checks the corrected statement."""

from typing import Any

import numpy as np
import sympy as sp

from proofs_check.claims.algebra import at_most, below, fraction, identical, nonnegative, positive, real
from proofs_check.claims.claim import proved_for_densities, refuted
from proofs_check.claims.gep import is_tail_integral
from proofs_check.claims.kernels import Credence, exponential, polynomial
from proofs_check.claims.orders import limit, tends_to, z
from proofs_check.findings import require
from proofs_check.integrals import close, matches, mp, posterior, student

_Z0 = sp.Rational(11, 10)


def _descent(tail: Credence) -> sp.Expr:
    """h(z) = α + β/log z + δγz^γ; the density falls where it is positive."""
    return sp.expand(-z * tail.log().diff(z))


def _height(tail: Credence, at: Any) -> sp.Expr:
    """The density at a point over its value on the flat part, with z0 = 1.1."""
    return (tail.density(sp.S(at)) / tail.density(_Z0)).evalf()


@refuted("gep-unimodality")
def unimodality(factor: sp.Expr = sp.S.Half) -> str:
    """Testing h = α + β/log z + δγz^γ ≥ 0 at z0 does not make a GEP unimodal; test it at its minimum.

    When β > 0 the minimum is at log z = (2/γ) W(½√(β/δ)), with Lambert's W.
    """
    tail = Credence(1, 1, -10, 1)
    require(_descent(tail).subs(z, _Z0) > 0, "the printed condition fails")
    matches(_height(tail, "9.557"), "21979")

    u, root = positive("u"), positive("W")
    gamma, delta, _, _ = general = exponential(positive("gamma"))._replace(beta=positive("beta"))
    h = _descent(general).subs(z, sp.exp(u))
    below(0, h.diff(u, 2))
    beta = delta * (root * sp.exp(root) / factor) ** 2  # so that root = W(factor √(β/δ))
    identical(h.diff(u).subs({u: 2 * root / gamma, general.beta: beta}), 0)
    at_most(0, h.diff(u).subs(general.beta, -nonnegative()))  # with β ≤ 0, z0 is the worst point
    return "(1, 1, −10, 1) with z0 = 1.1 passes, yet is 21,979 times higher at 9.557 than at 0."


@refuted("proposal-unimodality")
def proposal_unimodality(power: int = 1) -> str:
    """Dropping β > 0 from an importance function can make it bimodal, unless z0 ≥ (−α/(δγ))^(1/γ)."""
    target = Credence(1, 1, -2, 1)
    lowest = sp.exp(2 * sp.LambertW(sp.S.Half))
    require(_descent(target).subs(z, lowest).evalf() > 0, "the target is not unimodal")
    matches(_height(target._replace(beta=0), 2), "1.344")

    gamma, delta, size = positive("gamma"), positive("delta"), positive("size")
    h = _descent(Credence(gamma, delta, -size, 0))
    identical(h.subs(z, (size / (delta * gamma)) ** (power / gamma)), 0)
    below(0, h.diff(z))
    return "(1, 1, −2, 1) with z0 = 1.1 is unimodal; without β it is 1.344 times higher at 2 than at 0."


@refuted("tail-probability")
def tail_probability(sign: int = -1) -> str:
    """The right tail of a GEP has probability (1 − q0)/2, not (1 + q0)/2."""
    q0 = fraction()
    below(1, (1 - q0) / 2 + q0 + (1 + q0) / 2)
    identical((1 - q0) / 2 + q0 + (1 + sign * q0) / 2, 1)
    return "The printed probabilities add up to 1 + q0."


@refuted("proposal-exponent")
def proposal_exponent(margin: float = 0.01) -> str:
    """The search for α0 in eq. 1.3.5 must stop at 1 − ε, since inversion needs a gamma shape (1 − α0)/γ > 0."""
    alpha, beta, z0 = 3, -1.5, 2

    def objective(alpha0: float) -> Any:
        return (mp.exp(-z0) * mp.power(z0, 1 - alpha0) + mp.gammainc(1 - alpha0, z0)) * (alpha - alpha0) ** beta

    def best(end: float) -> float:
        return float(min(np.linspace(alpha + beta / np.log(z0), end, 12).tolist(), key=objective))

    require(best(1) == 1, "the printed search stays below 1")
    require(1 - best(1 - margin) > 0, "the corrected search ends at a shape of zero")
    return "For (1, 1, 3, −1.5) with z0 = 2 the printed search ends at α0 = 1."


@refuted("parameter-domain")
def parameter_domain(nu: float = 5) -> str:
    """γ > 0 with δ = 0 must be excluded, or credences do not order tails; `proposition-2` holds without it."""
    cauchy, errors = Credence(2, 0, 2, 0), Credence(0, 0, 6, 0)
    require(tuple(cauchy) > tuple(errors), "the printed order does not favour the prior")
    tends_to(cauchy.log() - errors.log(), sp.oo)
    matches(posterior([(student(1), 0), (student(nu), 1000)]).mean, "999.997")
    tends_to(Credence(1, 0, 0, 0).log(), 0)  # this one meets every printed condition and is flat
    return "A Cauchy prior written (2, 0, 2, 0) outranks Student(5), yet the mean follows x = 1000 to 999.997."


@refuted("flat-part")
def flat_part(sign: int = -1) -> str:
    """The flat part of the importance function should span x − q(1 − p) to x − q(p), since θ = x − z."""
    quantiles = 10 - 2.015048373, 10 + 2.015048373  # 5% and 95% of Student(5) centred at 10

    def mass(ends: list[float]) -> float:
        law = posterior([(student(5), -10)] * 2, ends)
        return law.expect(lambda theta: (min(ends) < theta) & (theta < max(ends)))

    matches(mass(list(quantiles)), "1.1e-11")
    matches(mass([sign * q for q in quantiles]), "0.9877")
    return "With two Student(5) factors centred at 10, the printed interval has mass 1.1e-11 and this one 0.9877."


@proved_for_densities("posterior-credence", uses="posterior-dominance")
def posterior_credence(slack: int = 1) -> str:
    """The dominating tail is only a bound, and for γ > 1 a shift destroys a credence, so ε is needed."""
    gamma, epsilon = positive("gamma"), slack * fraction()
    product = -(z**2) / 2 - (z - 2) * (z - 2) / 2
    tends_to(sp.expand(product + z**2), sp.oo)
    tends_to(sp.expand(product + (1 - epsilon) * z**2), -sp.oo)
    # After the leading term is matched, what is left outgrows every logarithm, so no α and β can match it.
    for rest in (sp.expand(z**2 / 2 - (z - 1) ** 2 / 2), -(z ** (gamma * fraction()))):
        require(limit(rest - polynomial().log()).is_infinite, "a credence matches after all")
    return "N(0, 1) N(2, 1) exceeds exp(−θ²) by exp(2θ − 2); neither it nor N(1, 1) has a credence."


@refuted("boundary-moment")
def boundary_moment(value: str = "7.712945232157") -> str:
    """For γ = 0 the moment j = α − 1 is finite too when β > 1, with tail term (log z0)^(1−β)/(β − 1)."""
    alpha, beta = real("alpha"), 1 + positive()
    beyond = sp.log(z) ** (1 - beta) / (beta - 1)
    is_tail_integral(beyond, z ** (alpha - 1) * Credence(0, 0, alpha, beta).density())
    half_mass = mp.exp(-2) + mp.quad(lambda u: mp.exp(-2 * u) / u**2, [1, mp.inf])
    matches((mp.mpf(1) / 3 + 1) / half_mass, value)  # at z0 = e the flat part gives 1/3 and the tail term 1
    return f"(0, 0, 3, 2) with z0 = e has E Z² = {value}."


@refuted("unimodal-boundary")
def unimodal_boundary(alpha: int = 2) -> str:
    """The bounds on z0 in Table 1.1 need not be strict: at equality the density still never rises."""
    beyond = sp.exp(1 + nonnegative())
    for tail, z0, later in [(Credence(0, 0, alpha, -2), sp.E, beyond), (Credence(1, 1, -alpha, 0), 2, 2 + positive())]:
        identical(_descent(tail).subs(z, z0), 0)
        at_most(0, sp.expand_log(_descent(tail).subs(z, later)))
    return "(0, 0, 2, −2) with z0 = e and (1, 1, −2, 0) with z0 = 2 are unimodal."


@refuted("reference-scale")
def reference_scale(factor: float = 1) -> str:
    """The normal reference model of section 1.4.3 has scales s_i, not σ_i."""
    precision = np.sum(np.array([1, 0.5, 1, 0.25, 0.5, 0.5]) ** -2.0)
    matches(np.sqrt(0.6 / precision), "0.141")
    close(factor / np.sqrt(precision), 0.183, 0.003)
    return "s_i gives the quoted standard deviation 0.183; σ_i gives 0.141."
