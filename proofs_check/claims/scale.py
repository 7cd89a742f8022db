"""The scale statements (Desgagné 2005, ch. 3) as location statements about F(u) = e^u f(e^u).

Each claim takes the expression that a scale statement is about, for unknown functions f, f* and g, and shows that it
is the expression of a location statement at u = log z. The location claim that it `uses` then finishes the proof.
"""

import sympy as sp

from proofs_check.claims.algebra import identical, positive, real
from proofs_check.claims.claim import proved
from proofs_check.claims.dominance import ordered_pairs
from proofs_check.claims.kernels import exponential
from proofs_check.claims.orders import tends_to
from proofs_check.claims.orders import z as far

f, star, g, prior, w = (sp.Function(name, positive=True) for name in ("f", "f_star", "g", "prior", "w"))
u, t, c = real("u"), real("t"), real("c")
z, sigma, x0 = sp.exp(u), sp.exp(t), sp.exp(c)


def on_line(density: sp.Function, at: sp.Expr) -> sp.Expr:
    """The density of log Z."""
    return sp.exp(at) * density(sp.exp(at))


@proved("scale-posterior")
def posterior_is_a_location_posterior(jacobian: int = 1) -> None:
    """The posterior of log σ is that of a location model with densities e^u f(e^u) and data log x.

    The prior matches exactly, and each observation up to the factor x, which does not involve σ.
    """
    identical(sigma**jacobian * prior(sigma / x0) / x0, on_line(prior, t - c))
    identical(z * f(z / sigma) / sigma, on_line(f, u - t))


@proved("proposition-3", uses="proposition-2")
def log_credence_order(jacobian: int = 1) -> None:
    """Log-credence is the credence of log Z, on both sides, so log-credences order tails as credences do."""
    tail = exponential(positive("gamma"))
    for side in (1, -1):
        point = sp.exp(side * far)
        identical(point * point**-jacobian * tail.density(abs(sp.log(point))), tail.density())
    for low, high in ordered_pairs():
        tends_to(high.log(sp.log(sp.exp(far))) - low.log(sp.log(sp.exp(far))), -sp.oo)


def _scale_curvature(density: sp.Function, first_order: int) -> sp.Expr:
    log_density = sp.log(density(far))
    return (far**2 * log_density.diff(far, 2) + first_order * far * log_density.diff(far)).subs(far, z)


@proved("scale-conditions")
def conditions(c1_jacobian: int = 1, c2_jacobian: int = 1, first_order: int = 1) -> None:
    """The scale forms of C1, C2 and C3 are C1, C2 and C3 for e^u f(e^u), with the same M2 and with log A2."""
    identical(sigma**c1_jacobian * f(sigma * z) / f(z), on_line(f, u + t) / on_line(f, u))
    root = sp.sqrt(z)
    scale_c2 = f(root) ** 2 / (root**c2_jacobian * f(z) * g(root))
    identical(scale_c2, on_line(f, u / 2) ** 2 / (on_line(f, u) * on_line(g, u / 2)))
    identical(_scale_curvature(star, first_order), sp.log(on_line(star, u)).diff(u, 2))
    identical(f(z) / star(z), on_line(f, u) / on_line(star, u))


@proved("theorem-3", uses="scale-posterior scale-conditions proposition-3 theorem-1-limit theorem-4")
def theorem_three(power: int = 3, jacobian: int = 1) -> None:
    """Theorem 3 is Theorem 1 in log σ: its witness g and its limit condition map to those of Theorem 1."""
    point, excess = sp.exp(far), positive("excess")
    witness = sp.Lambda(far, (1 + abs(sp.log(far))) ** -power / far)
    identical(on_line(witness, far), (1 + far) ** -3)
    condition = prior(point) / (point**-jacobian * (point * f(point)) ** excess)
    identical(condition, on_line(prior, far) / on_line(f, far) ** excess)


@proved("theorem-4", uses="scale-posterior scale-conditions theorem-2-a theorem-2-c theorem-2-d theorem-2-e")
def theorem_four(jacobian: int = 1) -> None:
    """Theorem 4 is Theorem 2 in log σ, with the same powers of M2: its limit conditions map to those of Theorem 2."""
    k, outliers = positive("k"), positive("outliers")
    scale_form = (
        sigma * w(sigma) * prior(sigma) * (f(z / sigma) / sigma) ** k / (sigma**jacobian * f(sigma)) ** outliers
    )
    location_form = w(sigma) * on_line(prior, t) * on_line(f, u - t) ** k / on_line(f, t) ** outliers
    identical(scale_form * z**k, location_form)


def _same_mass(jacobian: int, weight: sp.Expr = 1) -> None:
    """An integral over σ is one over log σ, and [x0/h, x0·h] is the interval within log h of log x0."""
    identical(weight * f(sigma) * sigma.diff(t) ** jacobian, weight * on_line(f, t))
    h = sp.exp(positive("log_h"))
    for side in (1, -1):
        identical(sp.log(x0 * h**side), c + side * sp.log(h))


@proved("lemma-12", uses="scale-posterior lemma-1")
def reduced_posterior_is_tight(jacobian: int = 1) -> None:
    """Lemma 1 on [x0/h, x0·h]."""
    _same_mass(jacobian)


@proved("lemma-13", uses="scale-conditions lemma-6")
def decreasing(jacobian: int = 1) -> None:
    """z f*(z) and z g(z) decrease outward: z times the slope of their logarithm is the slope of log F."""
    slope = far * sp.log(far**jacobian * g(far)).diff(far)
    identical(slope.subs(far, z), sp.log(on_line(g, u)).diff(u))


@proved("lemma-14", uses="scale-conditions lemma-2")
def almost_decreasing(jacobian: int = 1) -> None:
    """σ f(σz) ≤ M2² f(z) for z > A2 and σ > 1."""
    identical(sigma**jacobian * f(sigma * z) / f(z), on_line(f, u + t) / on_line(f, u))


@proved("lemma-15", uses="scale-conditions lemma-3")
def convolution_bound(measure: int = -1) -> None:
    """f(z/σ) f(σ)/f(z) is at most M2¹¹ on σ ≥ h, with integral in dσ/σ at most M2¹⁰."""
    identical(f(z / sigma) * f(sigma) / f(z), on_line(f, u - t) * on_line(f, t) / on_line(f, u))
    identical(sigma**measure * sigma.diff(t), 1)


@proved("lemma-16", uses="scale-conditions lemma-4")
def witnesses_are_positive(jacobian: int = 1) -> None:
    """f* and g are positive in the tail, being positive multiples of their forms on the line."""
    for witness in (star, g):
        identical(z**jacobian * witness(z), on_line(witness, u))


@proved("lemma-17", uses="scale-conditions lemma-5")
def below_g(jacobian: int = 0) -> None:
    """f ≤ M2³ g in the tail."""
    identical(f(z) / (z**jacobian * g(z)), on_line(f, u) / on_line(g, u))


@proved("lemma-18", uses="lemma-13")
def g_decreases(jacobian: int = 1) -> None:
    """z g(z) < A2 g(A2) beyond A2."""
    a2 = sp.exp(c)
    identical((z / a2) ** jacobian * g(z) / g(a2), on_line(g, u) / on_line(g, c))


@proved("lemma-19", uses="scale-conditions lemma-7")
def peak_at_an_end(jacobian: int = 1) -> None:
    """f*(z/σ) f*(σ)/(σ g(σ)) peaks at an end of the interval: it is the function of Lemma 7 over z."""
    scale_form = star(z / sigma) * star(sigma) / (sigma**jacobian * g(sigma))
    identical(z * scale_form, on_line(star, u - t) * on_line(star, t) / on_line(g, t))


@proved("lemma-20", uses="theorem-4 lemma-8")
def full_posterior_is_tight(jacobian: int = 1) -> None:
    """Lemma 8 on [x0/h, x0·h]."""
    _same_mass(jacobian)


@proved("lemma-21", uses="scale-posterior lemma-9")
def reduced_expectation(power_of_x: int = 1) -> None:
    """Lemma 9 with m(x_k) ∏ x_i in the denominator, once M2 bounds each z f(z)."""
    identical(f(z / sigma) / sigma, on_line(f, u - t) / z**power_of_x)


@proved("lemma-22", uses="scale-posterior lemma-10")
def expectation_tails_vanish(jacobian: int = 1) -> None:
    """Lemma 10 outside [x0/h, x0·h], for powers of log σ."""
    _same_mass(jacobian, w(sigma / x0))


@proved("lemma-23", uses="theorem-4 lemma-11")
def absolute_expectation_converges(power_of_x0: int = -1) -> None:
    """Lemma 11 for w(σ/x0), which is a function of log σ − log x0."""
    identical(w(sigma * x0**power_of_x0), w(sp.exp(t - c)))
