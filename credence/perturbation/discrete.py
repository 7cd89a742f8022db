"""Families of counts, with parameters in Stan's order. Each log mass is smooth in the count, as sums over it assume."""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from credence.errors import DensityError
from credence.formulas.build import absolute, log_gamma, logarithm
from credence.formulas.logarithm import log_of
from credence.formulas.symbols import Z


class Counts(NamedTuple):
    """A law on 0, 1, ..., `largest`. Each of `positive` must be above 0."""

    log_mass: sp.Expr
    largest: sp.Expr
    centre: sp.Expr
    variance: sp.Expr
    positive: tuple[sp.Expr, ...]


def _log_choose(n: sp.Expr) -> sp.Expr:
    if not (n.is_Integer and n > 0):
        raise DensityError(f"the number of trials must be a positive whole number, not {n}")
    return log_gamma(n + 1) - log_gamma(Z + 1) - log_gamma(n - Z + 1)


def _log_complement(p: sp.Expr) -> sp.Expr:
    """log(1 − p), in factors so that a p near 1 loses nothing."""
    return log_of(sp.factor(1 - p) if p.is_rational_function() else sp.together(1 - p))


def _binomial(n: sp.Expr, p: sp.Expr) -> Counts:
    log_mass = _log_choose(n) + Z * log_of(p) + (n - Z) * _log_complement(p)
    return Counts(log_mass, n, n * p, n * p * (1 - p), (p, 1 - p))


def _binomial_logit(n: sp.Expr, alpha: sp.Expr) -> Counts:
    log_mass = _log_choose(n) + Z * alpha - n * logarithm(1 + sp.exp(alpha))
    return Counts(log_mass, n, n / (1 + sp.exp(-alpha)), n / (4 * sp.cosh(alpha / 2) ** 2), ())


def _log_rising(a: sp.Expr, steps: sp.Expr) -> sp.Expr:
    return log_gamma(a + steps) - log_gamma(a)


def _beta_binomial(n: sp.Expr, alpha: sp.Expr, beta: sp.Expr) -> Counts:
    total, failures = alpha + beta, absolute(n - Z)  # a term of its own, so that a tiny beta is not added to n first
    log_mass = _log_choose(n) + _log_rising(alpha, Z) + _log_rising(beta, failures) - _log_rising(total, n)
    variance = n * alpha * beta * (total + n) / (total**2 * (total + 1))
    return Counts(log_mass, n, n * alpha / total, variance, (alpha, beta))


def _poisson(rate: sp.Expr) -> Counts:
    return Counts(Z * log_of(rate) - rate - log_gamma(Z + 1), sp.oo, rate, rate, (rate,))


def _neg_binomial_2(mu: sp.Expr, phi: sp.Expr) -> Counts:
    log_total = log_of(mu + phi)
    log_mass = _log_rising(phi, Z) - log_gamma(Z + 1) + Z * (log_of(mu) - log_total) + phi * (log_of(phi) - log_total)
    return Counts(log_mass, sp.oo, mu, mu + mu**2 / phi, (mu, phi))


def _negative_binomial(n: sp.Expr, p: sp.Expr) -> Counts:
    if p.is_number and not 0 < p < 1:
        raise DensityError(
            f"negative_binomial(n, p) takes a probability, not {p}; for a mean and a dispersion write "
            "neg_binomial_2(mu, phi), and for Stan's shape and rate neg_binomial(alpha, beta)"
        )
    log_mass = _log_rising(n, Z) - log_gamma(Z + 1) + n * log_of(p) + Z * _log_complement(p)
    return Counts(log_mass, sp.oo, n * (1 - p) / p, n * (1 - p) / p**2, (n, p, 1 - p))


FAMILIES: dict[str, tuple[str, Callable[..., Counts]]] = {
    "bernoulli": ("p", lambda p: _binomial(sp.S.One, p)),
    "bernoulli_logit": ("alpha", lambda alpha: _binomial_logit(sp.S.One, alpha)),
    "binomial": ("n p", _binomial),
    "binomial_logit": ("n alpha", _binomial_logit),
    "beta_binomial": ("n alpha beta", _beta_binomial),
    "poisson": ("rate", _poisson),
    "poisson_log": ("alpha", lambda alpha: _poisson(sp.exp(alpha))),
    "neg_binomial": ("alpha beta", lambda alpha, beta: _neg_binomial_2(alpha / beta, alpha)),
    "neg_binomial_2": ("mu phi", _neg_binomial_2),
    "neg_binomial_2_log": ("eta phi", lambda eta, phi: _neg_binomial_2(sp.exp(eta), phi)),
    "negative_binomial": ("n p", _negative_binomial),
    "geometric": ("p", lambda p: _negative_binomial(sp.S.One, p)),
}
_BY_KEY = {name.replace("_", ""): name for name in FAMILIES}


def count_family(spelling: str) -> str | None:
    """The family that a name means, whatever its letter case and underscores."""
    return _BY_KEY.get(spelling.lower().replace("_", ""))


def counts(name: str, positional: list[sp.Expr], keywords: dict[str, sp.Expr]) -> Counts:
    """A member of a family, from arguments by position and by name."""
    signature, make = FAMILIES[name]
    slots = signature.split()
    rest = slots[len(positional) :]
    if len(positional) > len(slots) or sorted(keywords) != sorted(rest):
        raise DensityError(f"{name} takes each of its parameters once; write {name}({', '.join(slots)})")
    return make(*positional, *(keywords[slot] for slot in rest))
