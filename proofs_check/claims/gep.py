"""The generalised exponential power density: flat on [−z0, z0], with the tails of `kernels` (Desgagné 2005, ch. 1)."""

import sympy as sp

from proofs_check.claims.algebra import at_most, below, fraction, identical, nonnegative, positive, real
from proofs_check.claims.claim import proved
from proofs_check.claims.kernels import Credence, exponential
from proofs_check.claims.orders import bounded_above, tends_to, z
from proofs_check.findings import require

_LOG_Z = sp.log(z)


def is_tail_integral(formula: sp.Expr, integrand: sp.Expr) -> None:
    """Require formula(z) = ∫ integrand from z to ∞: it has the right derivative, and vanishes at ∞."""
    ratio = sp.powsimp(sp.expand_power_base(formula.diff(z) / integrand))
    identical(ratio, -1)
    constant, varying = formula.as_independent(z, as_Add=False)
    require(constant.is_finite is not False, f"{constant} is infinite")
    if isinstance(varying, sp.uppergamma):
        tends_to(varying.args[1], sp.oo)
    else:
        tends_to(varying, 0)


def _flat_part(tail: Credence, j: sp.Expr) -> sp.Expr:
    """∫ t^j over [0, z0] times the height there, with z for z0."""
    t = positive("t")
    return sp.integrate(t**j, (t, 0, z)) * tail.density()


def _is_half_moment(formula: sp.Expr, tail: Credence, j: sp.Expr, beyond: sp.Expr) -> None:
    """Require formula = ∫ t^j × kernel over (0, ∞), given a candidate for the part `beyond` z0."""
    is_tail_integral(beyond, z**j * tail.density())
    identical(formula, _flat_part(tail, j) + beyond)


@proved("table-1.2-type-ii")
def type_two(offset: int = 1) -> None:
    """The constant and the moments for γ > 0, β = 0 are the incomplete gamma functions stated.

    The constant is the case j = 0 of the numerator of the moments, here and for the other types.
    """
    gamma, delta, alpha, _ = tail = exponential(positive("gamma"))._replace(beta=0)
    j = nonnegative("j")
    shape = (offset - alpha + j) / gamma
    beyond = sp.uppergamma(shape, delta * z**gamma) / (gamma * delta**shape)
    _is_half_moment(sp.exp(-delta * z**gamma) * z ** (1 - alpha + j) / (j + 1) + beyond, tail, j, beyond)


@proved("table-1.2-type-iii")
def type_three(offset: int = 1) -> None:
    """The constant and the moments j < α − 1 for γ = 0, β ≠ 0 are the incomplete gamma functions stated."""
    j, beta = nonnegative("j"), real("beta")
    alpha = 1 + j + positive()
    rate = alpha - j - offset
    beyond = sp.uppergamma(1 - beta, rate * _LOG_Z) / rate ** (1 - beta)
    _is_half_moment(z ** (1 - alpha + j) * _LOG_Z**-beta / (j + 1) + beyond, Credence(0, 0, alpha, beta), j, beyond)


@proved("table-1.2-type-iv")
def type_four(offset: int = 1) -> None:
    """For Pareto tails K = (α − 1) z0^(α−1)/(2α), and E|Z|^j = (α − 1) z0^j/((j + 1)(α − j − 1))."""
    j = nonnegative("j")
    alpha = 1 + j + positive()
    tail = Credence(0, 0, alpha, 0)
    half_mass = 1 / (2 * (alpha - 1) * z ** (alpha - 1) / (2 * alpha))
    moment = (alpha - 1) * z**j / ((j + offset) * (alpha - j - 1))
    _is_half_moment(half_mass, tail, 0, z ** (1 - alpha) / (alpha - 1))
    _is_half_moment(moment * half_mass, tail, j, z ** (1 + j - alpha) / (alpha - j - 1))


@proved("table-1.2-type-v")
def type_five(offset: int = 1) -> None:
    """For log-Pareto tails K = (β − 1)(log z0)^β/(2(β − 1 + log z0)), and no moment is finite."""
    beta = 1 + positive()
    tail = Credence(0, 0, 1, beta)
    constant = (beta - 1) * _LOG_Z**beta / (2 * (beta - offset + _LOG_Z))
    _is_half_moment(1 / (2 * constant), tail, 0, _LOG_Z ** (1 - beta) / (beta - 1))
    tends_to(z * z ** positive("j") * tail.density(), sp.oo)  # so the integrand exceeds 1/z far out


def _carries(draw: sp.Expr, source: sp.Expr, log_source: sp.Expr, tail: Credence) -> None:
    """Require that `draw` maps the law of `source` to a multiple of the tail: the log ratio has no slope."""
    slope = draw.diff(source)
    identical(tail.log().diff(z).subs(z, draw) * slope + slope.diff(source) / slope, sp.diff(log_source, source))


@proved("table-1.3")
def inversion(gamma_shape: int = 1, log_shape: int = 1, pareto: int = 1, log_pareto: int = 1) -> None:
    """The four inversion formulas turn a uniform draw into a draw from the tail beyond z0.

    F⁻¹(w + (1 − w) F(y0)) is a gamma variable y conditioned on y > y0, so it remains to follow y, or w itself.
    """
    y, z0, log_z0, excess = positive("y"), positive("z0"), positive("log_z0"), positive()
    gamma, delta, alpha, beta = tail = exponential(positive("gamma"))
    draw = (y / delta) ** (1 / gamma)
    _carries(draw, y, ((gamma_shape - alpha) / gamma - 1) * sp.log(y) - y, tail._replace(beta=0))
    identical(draw.subs(y, delta * z0**gamma), z0)

    draw = sp.exp(y / excess)
    _carries(draw, y, (log_shape - beta - 1) * sp.log(y) - y, Credence(0, 0, 1 + excess, beta))
    identical(draw.subs(y, excess * log_z0), sp.exp(log_z0))

    for draw, tail, start in [
        (z0 / y ** (1 / excess), Credence(0, 0, pareto + excess, 0), z0),
        (sp.exp(log_z0 / y ** (1 / excess)), Credence(0, 0, 1, log_pareto + excess), sp.exp(log_z0)),
    ]:
        _carries(draw, y, 0, tail)
        identical(draw.subs(y, 1), start)


@proved("table-1.4")
def proposals(step: int = -1) -> None:
    """The proposals dominate their targets: lower α and drop β, or lower β alone."""
    tail = exponential(positive("gamma"))
    bounded_above(tail.log() - tail._replace(alpha=tail.alpha + step * positive(), beta=0).log())
    tail = tail._replace(beta=positive())  # eq. 1.3.5 keeps α only when β ≥ 0
    bounded_above(tail.log() - tail._replace(beta=0).log())
    tail = Credence(0, 0, 1 + positive(), 1 + nonnegative())
    bounded_above(tail.log() - tail._replace(beta=1 + step * positive()).log())


@proved("equation-1.3.5")
def best_proposal(exponent: int = 1, edge: int = 1) -> None:
    """The best exponent α0 minimises (α − α0)^β/K over α0 ≥ α + β/log z0, or is as large as allowed.

    In u = log z the log of target over proposal is r(u) = −(α − α0) u − β log u plus the log of the constants.
    """
    u, log_z0, gap, size = positive("u"), positive("log_z0"), positive("gap"), positive("size")
    ratio = -gap * u + size * sp.log(u)  # β = −size < 0 and α − α0 = gap
    peak = size / gap
    below(ratio.diff(u, 2), 0)
    identical(ratio.diff(u).subs(u, peak), 0)
    identical(ratio.subs(u, peak).diff(gap), (-exponent * size * sp.log(gap)).diff(gap))
    # The peak lies beyond z0 exactly on the interval searched.
    below(log_z0, peak.subs(gap, edge * size / log_z0 * fraction()))
    at_most(peak.subs(gap, edge * size / log_z0 * (1 + nonnegative())), log_z0)
    # Otherwise, and whenever β ≥ 0, the supremum is at z0. It is then a multiple of ∫ exp(−δ z^γ) (z/z0)^−α0 over
    # z > z0 plus a constant, and that integrand falls as α0 grows.
    below(ratio.subs(size, -nonnegative()).diff(u), 0)
    alpha0 = real("alpha0")
    below(sp.exp(-alpha0 * u).diff(alpha0), 0)
