"""Counterexamples to statements in chapters 2 and 3 of Desgagné (2005). Each also checks the corrected statement."""

import numpy as np
import sympy as sp

from proofs_check.claims.algebra import at_most, below, identical, positive, real
from proofs_check.claims.claim import numerical, proved, refuted
from proofs_check.claims.examples import BULK
from proofs_check.claims.kernels import Credence
from proofs_check.claims.orders import tends_to, z
from proofs_check.findings import require
from proofs_check.integrals import Array, close, experts, matches, normal, posterior, student


@refuted("reflected-limit", uses="corollary-2")
def reflected_limit(reflection: int = -1) -> str:
    """In Corollary 2(d) the limit of θ − x1 has density f1(−y), not f1(y)."""
    far, prior, centred = 1e6, student(1), student(5)
    law = posterior([(prior, 0), (centred, far - 1)])  # f1 is Student(5) centred at 1
    y = np.array([-1.0, 1.0])
    found = np.exp(prior(far + y) + centred(-y - 1) - law.log_evidence)
    limit = np.exp(centred(reflection * y - 1) - posterior([(centred, 0)]).log_evidence)
    for value, expected, stated in zip(found, limit, ("0.37961", "0.06509"), strict=True):
        close(value, expected, 1e-4)
        matches(value, stated)
    return "With f1 = Student(5) centred at 1, the density at −1 and 1 is 0.37961 and 0.06509; the print swaps them."


@refuted("mean-needs-more", uses="theorem-1-moments")
def mean_needs_more(enough: int = 111) -> str:
    """A prior with 110 degrees of freedom rejects ten Student(10) outliers in law, but their mean needs 111."""

    def mean(nu: int, far: float) -> float:
        return posterior([(student(nu, np.sqrt(1 - 2 / nu)), 0), *experts(*[far] * 10)[1:]]).mean

    for far in (1e75, 1e90):
        close(mean(110, far), 4.1869175556e62)
    for far in (1e50, 1e60):
        matches(mean(enough, far) * far, "7.29e63")
    return "The mean tends to 4.19e62 with 110, and falls as 7.29e63/x with 111."


@refuted("majority-direction", uses="theorem-3")
def majority_direction(ordinary: int = 3) -> str:
    """Section 3.4.4 has k ≤ n/2 for the condition k ≥ n/2 of Theorem 3."""

    def mass_at_bulk(k: int) -> float:
        law = posterior([(student(3), 0)] * (k + 1) + [(student(3), 1e6)] * (5 - k))
        return law.expect(lambda theta: theta < 5e5)

    require(mass_at_bulk(1) < 1e-9, "k = 1 rejects four outliers")
    close(mass_at_bulk(ordinary), 1)
    return "With log-Student(3) densities and n = 5, k = 1 follows the outliers and k = 3 rejects them."


@refuted("upper-tail-limit", uses="lemma-22")
def upper_tail_limit(side: int = 1) -> str:
    """The second integral of Lemma 22 starts at x0·h, not x0/h."""
    log_h = np.log(1e6)
    law = posterior([(student(3), 0)], (-log_h, log_h))
    matches(law.expect(lambda u: u > -log_h), "0.99959")
    matches(law.expect(lambda u: u > side * log_h), "0.00041")
    return "For log-Student(3), w = 1 and h = 1e6 the printed integral is 0.99959 and this one 0.00041."


@numerical("conditions-not-necessary")
def not_necessary(spread: int = 1, laplace_scale: float = 1) -> str:
    """When the conditions fail, some paths still reject, and with γ = 1 the influence may be bounded."""
    for far, mean in [(100, "0.04253"), (1000, "0.004253")]:
        matches(posterior(experts(*BULK, *(far * (1 + spread * i) for i in range(6)))).mean, mean)
    close(posterior([(normal(), 0), (lambda x: -np.abs(x) / laplace_scale, 100)]).mean, 1)
    return "Table 2.3 with outliers at x, …, 6x has mean 4.253/x; N(0, 1) with a Laplace outlier has mean 1."


@refuted("moments-of-the-example")
def example_moments(first_infinite: int = 10) -> str:
    """In section 2.4.1, result (e) covers only p < 10, because the Student(10) prior has no higher moment."""
    prior = Credence(0, 0, 11, 0).density()
    tends_to(z * z**first_infinite * prior, 1)
    tends_to(z**2 * z ** (first_infinite - 1) * prior, 1)
    return "θ¹⁰ times the prior falls as 1/θ."


@numerical("pole-not-sufficient")
def pole_at_zero(shape: float = 0.5) -> str:
    """A density that is infinite at 0 need not reject small outliers."""

    def log_gamma(u: Array) -> Array:
        return shape * u - np.exp(np.minimum(u, 700))

    close(posterior([(normal(), 0), (log_gamma, -100)]).mean, -0.5)
    return "With Gamma(½) errors and a log-normal prior, E log σ tends to −0.5 rather than 0."


@proved("moments-of-a-scale")
def scale_moments(side: int = -1) -> str:
    """The remark on moments after Theorem 3 omits γ = 1, where E σ^p is finite for p < δ and infinite for p > δ."""
    p, gap = positive("p"), positive("gap")
    tends_to(p * z + Credence(1, p - side * gap, real(), real()).log() + 2 * sp.log(z), -sp.oo)
    tends_to((p + gap) * z + Credence(1, p, real(), real()).log(), sp.oo)
    return "In u = log σ the integrand is exp((p − δ) u) times powers."


@refuted("marginal-ratio")
def marginal_ratio(power: int = 1) -> str:
    """In section 2.6.1 the ratio of posteriors at x0 has m(x_n)/m(x_k), not its inverse."""
    prior, bulk, outliers, full, reduced = (positive(name) for name in ("prior", "bulk", "outliers", "m_n", "m_k"))
    ratio = (prior * bulk / reduced) / (prior * bulk * outliers / full)
    require(sp.simplify(ratio - reduced / (full * outliers)) != 0, "the printed form is right")
    identical(ratio, (full / reduced) ** power / outliers)
    return "They differ unless the two marginals are equal."


@refuted("side-of-the-limit")
def side_of_the_limit(side: int = 1) -> str:
    """Right outliers need a limit at +∞ and left ones a limit at −∞ or 0, each with its own outliers.

    Section 2.6.8 prints θ → −∞ for the right ones, section 3.6.8 the right outliers' product for the left ones, and
    Theorems 2(d) and 4(d) the distances φ1, which forget the sides, for φ2.
    """

    def lopsided(x: Array) -> Array:
        return np.where(x > 0, 1, 3) * student(1)(x)

    def mass_at_bulk(direction: int) -> float:
        law = posterior([(student(3), 0), (lopsided, direction * 1e9)])
        return law.expect(lambda theta: direction * theta < 5e8)

    close(mass_at_bulk(side), 1)
    require(mass_at_bulk(-1) < 1e-9, "the left outlier is rejected too")
    return "Errors with tails z⁻⁶ and z⁻², against a Student(3) prior, are rejected on the right only."


@refuted("one-constant-for-c2", uses="theorem-1-c2")
def one_constant(power: int = 3) -> str:
    """The bound M2³ 2^α on the ratio in C2 exceeds M2; bound f/f* by M, and take M2 = M³ 2^α."""
    m, two_to_alpha = 1 + positive(), 2 + positive()
    below(m, m**3 * two_to_alpha)
    for needed in (m, m**3 * two_to_alpha):
        at_most(needed, m**power * two_to_alpha)
    return "M2³ 2^α ≤ M2 has no solution with M2 > 1."


@refuted("g-at-the-threshold", uses="lemma-6")
def g_at_threshold(enlarged: int = 2) -> str:
    """Lemmas 6 and 18 need A2 enlarged first, since C3 says nothing about g at A2 itself."""
    g = sp.Piecewise((z**-2, z > 1), (0, True))
    below(0, sp.log(z**-2).diff(z, 2))
    require(g.subs(z, 2) > g.subs(z, 1), "the printed lemma holds for this g")
    below((enlarged + positive()) ** -2, g.subs(z, enlarged))
    return "g = 1/z² beyond A2 = 1, and 0 up to it, meets C3 and has g(2) > g(A2)."


@refuted("bound-on-the-bulk", uses="lemma-9")
def bound_on_the_bulk(enlarged: float = 40) -> str:
    """Lemmas 9 and 21 need M2 enlarged to bound the ordinary densities, which C1-C3 do not involve."""
    width, m2 = 0.01, 10
    law = posterior([(normal(width), 0)] * 2)  # the prior, and one observation
    peak = 1 / (width * np.sqrt(2 * np.pi))
    ratio = law.expect(np.abs) * np.exp(law.log_evidence) * peak**2 / (width * np.sqrt(2 / np.pi))
    require(ratio > m2, "the printed bound holds")
    require(ratio <= peak <= enlarged, "the enlarged bound does not hold")
    return f"With a prior and an observation N(0, 0.01²), Lemma 9 needs M2 ≥ {ratio:.1f} whatever the outliers need."


@refuted("ratio-in-result-b")
def ratio_in_result_b(power: int = 1) -> str:
    """In section 3.6.3 the numerator has f(x/σ), not f(x/x0)."""
    x, sigma, x0 = positive("x"), positive("sigma"), positive("x0")

    def ratio(scale: sp.Expr) -> sp.Expr:
        return (sp.exp(-x / scale) / sigma) / (sp.exp(-x / x0) / x0)

    likelihood = sp.exp(-x / sigma) / sigma
    truth = likelihood / likelihood.subs(sigma, x0)
    require(sp.simplify(ratio(x0) - truth) != 0, "the printed form is right")
    identical(ratio(sigma**power), truth)
    return "The printed ratio is x0/σ for every f, as exponential errors show."


@refuted("flat-part-of-a-log-gep")
def log_gep_threshold(enlarged: bool = True) -> str:
    """The second derivative in section 3.6.8 holds for log z > z0, not z > z0."""
    z0, alpha = 2, 3
    log_density = sp.Piecewise((-alpha * sp.log(sp.log(z)), sp.log(z) > z0), (-alpha * sp.log(z0), True)) - sp.log(z)
    error = z**2 * log_density.diff(z, 2) + z * log_density.diff(z) - alpha / sp.log(z) ** 2
    require(error.subs(z, z0 + 1) != 0, "the formula holds on the flat part")
    identical(error.subs(z, sp.exp(z0 + positive()) if enlarged else z0 + 1), 0)
    return "With z0 = 2 the density of log Z is still flat at z = 3."
