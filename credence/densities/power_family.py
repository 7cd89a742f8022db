"""The generalised exponential power (GEP) formula of Desgagné (2005), and the conditions on its parameters.

With m = max(|z|, z0) the kernel is exp(-δ m^γ) m^-α (log m)^-β.
"""

from collections.abc import Iterator

import sympy as sp

from credence.densities.constants import condition, known_order
from credence.formulas.build import apply, exponential, log_gamma, logarithm, power
from credence.formulas.symbols import Z


def _at(size: sp.Expr, gamma: sp.Expr, delta: sp.Expr, alpha: sp.Expr, beta: sp.Expr) -> sp.Expr:
    kernel = -delta * power(size, gamma)
    if alpha != 0:
        kernel -= alpha * logarithm(size)
    if beta != 0:
        kernel -= beta * logarithm(logarithm(size))
    return kernel


def gep_kernel(gamma: sp.Expr, delta: sp.Expr, alpha: sp.Expr, beta: sp.Expr, z0: sp.Expr) -> sp.Expr:
    """The log kernel."""
    return _at(abs(Z) if z0 == 0 else apply(sp.Max, abs(Z), z0), gamma, delta, alpha, beta)


def gep_log_normaliser(gamma: sp.Expr, delta: sp.Expr, alpha: sp.Expr, beta: sp.Expr, z0: sp.Expr) -> sp.Expr | None:
    """The log of the kernel's integral, which has no closed form when neither γ nor β is 0."""
    if z0 == 0:
        return sp.log(2) + log_gamma(1 + 1 / gamma) - logarithm(delta) / gamma
    if gamma != 0 and beta == 0:
        order = (1 - alpha) / gamma
        tail = apply(sp.uppergamma, order, delta * power(z0, gamma)) / (gamma * power(delta, order))
    elif gamma != 0:
        return None
    elif beta == 0:
        return logarithm(2 * alpha / (alpha - 1)) + (1 - alpha) * logarithm(z0)
    elif alpha == 1:
        tail = power(logarithm(z0), 1 - beta) / (beta - 1)
    elif known_order(alpha, sp.S.One) == 1:
        tail = apply(sp.uppergamma, 1 - beta, (alpha - 1) * logarithm(z0)) * power(alpha - 1, beta - 1)
    else:
        return None
    return sp.log(2) + logarithm(z0 * exponential(_at(z0, gamma, delta, alpha, beta)) + tail)


def gep_conditions(
    gamma: sp.Expr, delta: sp.Expr, alpha: sp.Expr, beta: sp.Expr, z0: sp.Expr
) -> Iterator[tuple[sp.Basic, str]]:
    """Each condition with its wording. A later one may make sense only if those before it hold."""
    for name, value in (("gamma", gamma), ("delta", delta), ("z0", z0)):
        yield condition(sp.Ge, value), f"{name} of at least 0"
    # With δ = 0 a positive γ would change nothing in the density, yet outrank every polynomial tail.
    polynomial = condition(sp.Eq, gamma)
    yield _both_or_neither(polynomial, condition(sp.Eq, delta)), "gamma and delta both 0 or both positive"
    yield condition(sp.Eq, beta) | condition(sp.Gt, z0, 1), "z0 above 1, since beta is not 0"
    yield condition(sp.Eq, alpha) | condition(sp.Gt, z0), "z0 above 0, since alpha is not 0"
    integrable = condition(sp.Gt, alpha, 1) | (condition(sp.Eq, alpha, 1) & condition(sp.Gt, beta, 1))
    yield ~polynomial | integrable, "alpha above 1, or alpha = 1 and beta above 1: its tails are not integrable"

    def decay(size: sp.Expr) -> sp.Expr:
        """-z (log f)′(z), which a unimodal density keeps at least 0 from z0 on."""
        return alpha + delta * gamma * power(size, gamma) + (0 if beta == 0 else beta / logarithm(size))

    unimodal = "a larger z0 to be unimodal: alpha + beta/log(z) + delta*gamma*z^gamma must be at least 0 from z0 on"
    yield condition(sp.Ge, decay(z0)), unimodal
    # Only for β > 0 > α can the decay dip after z0; it is least where log z = (2/γ) W(½√(β/δ)).
    no_dip = condition(sp.Le, beta) | condition(sp.Ge, alpha)
    if no_dip is not sp.true and polynomial is not sp.true:
        lowest = exponential(2 / gamma * sp.LambertW(sp.sqrt(beta / delta) / 2))
        yield no_dip | condition(sp.Le, lowest, z0) | condition(sp.Ge, decay(lowest)), unimodal


def _both_or_neither(first: sp.Basic, second: sp.Basic) -> sp.Basic:
    return (first & second) | (~first & ~second)
