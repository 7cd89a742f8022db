"""Counterexamples to formulas in Lou (2002).

The reference in each is the definition itself: a ratio of divergences, computed by quadrature at a tiny ε.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from proofs_check.claims.claim import numerical, refuted
from proofs_check.findings import require
from proofs_check.integrals import Array, close, matches, normal, panels

_STEP = 1e-4
_Phi = Callable[[Array], Array]  # φ(t) as a function of log t, with φ′(1) = 0 so that nothing cancels
_LINE = np.linspace(-14, 14, 561)
_POSITIVE = np.exp(np.linspace(-12, 12, 961))  # evenly spaced in the logarithm, so each kernel on it gains a factor


def _kullback(log_t: Array) -> Array:
    return log_t * np.exp(log_t) - np.expm1(log_t)


def _hellinger(log_t: Array) -> Array:
    return np.expm1(log_t / 2) ** 2


@dataclass(frozen=True)
class _Law:
    """A smooth law by its log kernel on an even grid, where the trapezoid rule is exact to rounding."""

    log_kernel: Array

    @property
    def logs(self) -> Array:
        return self.log_kernel - _log_sum(self.log_kernel.ravel())

    def mean(self, values: Any) -> float:
        return float(np.sum(np.exp(self.logs) * values))

    def covariance(self, first: Array, second: Array) -> float:
        return self.mean((first - self.mean(first)) * (second - self.mean(second)))

    def variance(self, values: Array) -> float:
        return self.covariance(values, values)

    def divergence(self, log_kernel: Array, phi: _Phi = _kullback) -> float:
        return self.mean(phi(np.minimum(_Law(log_kernel).logs - self.logs, 600)))


def _log_sum(logs: Array) -> Array:
    """The log of the sum over the last axis, which is kept."""
    top = logs.max(axis=-1, keepdims=True)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=-1, keepdims=True)))


def _curvature(path: Callable[[float], Array], phi: _Phi = _kullback) -> float:
    """lim 2 D(path(ε), path(0))/ε², from both sides so that the error is O(ε²)."""
    base = _Law(path(0))
    return sum(base.divergence(path(step), phi) for step in (_STEP, -_STEP)) / _STEP**2


def _log_normal(at: Any, mean: Any, variance: Any) -> Array:
    return np.asarray(-((at - mean) ** 2) / (2 * variance) - np.log(variance) / 2)


def _blend(epsilon: float, variance: Any) -> Any:
    """The variance of the geometric mixture of N(θ, 1) and N(θ, variance)."""
    return 1 / (1 - epsilon + epsilon / variance)


_PRIOR = _Law(normal()(_LINE))
_SPREAD = 1 + _LINE**2


def _spreading_joint(epsilon: float) -> Array:
    """The law of (θ, Y − θ) when N(θ, 1) is contaminated by N(θ, 1 + θ²)."""
    return _PRIOR.log_kernel[:, None] + _log_normal(_LINE, 0, _blend(epsilon, _SPREAD[:, None]))


@refuted("lou-normaliser", uses="lou-result-1")
def normaliser(centring: int = 1) -> str:
    """The numerators of s22 and s12 need log(g/f) + KL(f‖g), because the normaliser of the path depends on θ."""

    def path(epsilon: float) -> Array:
        return _PRIOR.log_kernel + _log_normal(1.5, _LINE, _blend(epsilon, _SPREAD))

    law = _Law(path(0))
    log_ratio = _log_normal(1.5, _LINE, _SPREAD) - _log_normal(1.5, _LINE, 1)
    kullback = (1 / _SPREAD - 1 + np.log(_SPREAD)) / 2
    matches(law.variance(log_ratio), "0.115479")
    matches(_curvature(path), "0.073237")
    close(law.variance(log_ratio + centring * kullback), _curvature(path), 1e-6)
    return "For f = N(θ, 1), g = N(θ, 1 + θ²) and x = 1.5, the numerator is 0.073237, not 0.115479."


@refuted("lou-denominator", uses="lou-result-1")
def denominator(factor: float = 0.5) -> str:
    """The denominator of s22 depends on θ; its prior mean is the curvature of the joint law of θ and Y."""
    conditional = factor * (1 - 1 / _SPREAD) ** 2

    def at(theta: float) -> float:
        return _curvature(lambda epsilon: _log_normal(_LINE, 0, _blend(epsilon, 1 + theta**2)))

    for theta, stated in [(0, "0.000"), (1, "0.125"), (2, "0.320")]:
        matches(at(theta), stated)
    close(_PRIOR.mean(conditional), _curvature(_spreading_joint), 1e-6)
    return "In the same model it is 0, 0.125 and 0.32 at θ = 0, 1 and 2."


def _wide_prior(epsilon: float) -> Array:
    return _log_normal(_LINE, 0, _blend(epsilon, 4))


def _wide_errors(epsilon: float) -> Array:
    return _log_normal(_LINE, 0, _blend(epsilon, 9))


def _wide_posterior(prior: float, errors: float) -> Array:
    """N(0, 1) contaminated by N(0, 4), and N(θ, 1) by N(θ, 9), at x = 2."""
    return _wide_prior(prior) + _log_normal(2, _LINE, _blend(errors, 9))


def _wide_ratio(first: float, second: float) -> float:
    """The divergence of the posterior over that of the joint law, in one direction."""
    joint = first**2 * _curvature(_wide_prior) + second**2 * _curvature(_wide_errors)
    return _curvature(lambda e: _wide_posterior(first * e, second * e)) / joint


def _printed_s12(speed: float) -> float:
    return _curvature(lambda e: _wide_posterior(0, speed * e)) / _curvature(_wide_prior)


@refuted("lou-mixed-term", uses="divergence-expansion")
def mixed_term(cross: float = -0.75) -> str:
    """The joint limit that defines s12 does not exist; the true mixed term is Cov_post(ℓ1, u)/√(V1 V2)."""
    matches(_printed_s12(1), "1.7558")
    matches(_printed_s12(2), "7.0233")
    first, second = 3 * _LINE**2 / 8, 4 * (2 - _LINE) ** 2 / 9
    units = _curvature(_wide_prior) ** -0.5, _curvature(_wide_errors) ** -0.5
    close(_Law(_wide_posterior(0, 0)).covariance(first, second) * units[0] * units[1], cross, 1e-6)
    close((_wide_ratio(*units) - _wide_ratio(units[0], -units[1])) / 2, cross, 1e-6)
    return "With normal laws the ratio is 1.7558 along ε2 = ε1 and 7.0233 along ε2 = 2ε1; the mixed term is −3/4."


@refuted("lou-eigenvalues", uses="lou-mixed-term")
def eigenvalues(cross: float = -0.75) -> str:
    """The eigenvalues of S are the extreme sensitivities only when S is built on the true mixed term."""

    def spectrum(off_diagonal: float) -> Array:
        return np.linalg.eigvalsh([[_wide_ratio(1, 0), off_diagonal], [off_diagonal, _wide_ratio(0, 1)]]).astype(float)

    for value, stated in zip(spectrum(_printed_s12(1)), ("-0.5058", "3.0058"), strict=True):
        matches(value, stated)
    units = np.array([_curvature(_wide_prior), _curvature(_wide_errors)]) ** -0.5
    ratios = [_wide_ratio(*(units * [np.cos(angle), np.sin(angle)])) for angle in np.linspace(0, np.pi, 13)]
    for value, extreme in zip(spectrum(cross), (min(ratios), max(ratios)), strict=True):
        close(value, extreme, 1e-6)
    return "The printed matrix has eigenvalues −0.5058 and 3.0058, while the ratios range over [½, 2]."


def _exponential(at: Any, mean: Any, epsilon: float, weighted: bool = True) -> Array:
    """The density of log Y: an exponential contaminated by one of twice the mean, and weighted by y."""
    return np.asarray((1 + weighted) * np.log(at * (1 - epsilon / 2) / mean) - at * (1 - epsilon / 2) / mean)


def _weighted_posterior(epsilon: float, weighted: bool = True) -> Array:
    return np.asarray(-3 * np.log(_POSITIVE) - 2 / _POSITIVE + _exponential(1.5, _POSITIVE, epsilon, weighted))


@refuted("lou-weighted-reference", uses="lou-result-2")
def weighted_reference(weighted: bool = True) -> str:
    """The weighted s22 must compare with the weighted model; against the plain one, neither divergence vanishes."""

    def at_zero(reference: bool, phi: _Phi) -> tuple[float, float]:
        posterior = _Law(_weighted_posterior(0, reference)).divergence(_weighted_posterior(0), phi)
        errors = _Law(_exponential(_POSITIVE, 1, 0, reference)).divergence(_exponential(_POSITIVE, 1, 0), phi)
        return posterior, errors

    for phi, stated in [(_kullback, 0.28341), (_hellinger, 0.26974)]:
        top, bottom = at_zero(False, phi)
        close(top / bottom, stated, 1e-4)
        require(at_zero(weighted, phi) == (0, 0), "the divergences do not vanish at ε = 0")
    return "For size-biased exponential data the printed limit is 0.28341 with KL and 0.26974 with Hellinger."


@refuted("lou-weighted-denominator", uses="lou-result-2")
def weighted_denominator(weighted: bool = True) -> str:
    """The denominator of Result 2 is the variance of log(g/f) under the weighted law, not under f."""
    numerator = _curvature(_weighted_posterior)
    truth = numerator / _curvature(lambda epsilon: _exponential(_POSITIVE, 1, epsilon))

    def formula(under_weight: bool) -> float:
        return numerator / _Law(_exponential(_POSITIVE, 1, 0, under_weight)).variance(_POSITIVE / 2)

    close(formula(False), 0.918367, 1e-4)
    matches(truth, "0.459184")
    close(formula(weighted), truth, 1e-6)
    return "In the same model s22 is 0.459184, not 0.918367."


@refuted("lou-weight-path", uses="lou-result-4")
def weight_path(geometric: bool = True) -> str:
    """Result 4 is introduced with a linear mixture of weights, but its formula is for the geometric one."""
    weight, other = -(_LINE**2) / 8, -((_LINE - 1) ** 2) / 2
    errors = _log_normal(_LINE, _LINE[:, None], 1)  # a row for each θ

    def posterior(log_weight: Array) -> Array:
        return _PRIOR.log_kernel + _log_normal(1, _LINE, 1) - _log_sum(errors + log_weight)[:, 0]

    def measure(path: Callable[[float], Array]) -> float:
        return _curvature(lambda epsilon: posterior(path(epsilon))) / _curvature(path)

    def formula(logarithmic: bool) -> float:
        score = other - weight if logarithmic else np.exp(other - weight)
        means = np.exp(errors + weight - _log_sum(errors + weight)) @ score
        return _Law(posterior(weight)).variance(means) / _Law(weight).variance(score)

    linear = measure(lambda epsilon: weight + np.log1p(epsilon * np.expm1(other - weight)))
    matches(linear, "0.150004")
    matches(formula(True), "0.022774")
    close(formula(geometric), measure(lambda epsilon: weight + epsilon * (other - weight)), 1e-4)
    close(formula(not geometric), linear, 1e-6)
    return "With Gaussian weights the formula gives 0.022774, and the linear path 0.150004."


@numerical("lou-two-divergences", uses="divergence-expansion")
def two_divergences(hellinger_curvature: float = 0.5) -> str:
    """With different φ for the posterior and the prior, a measure is multiplied by the ratio of their φ″(1)."""

    def s11(top: _Phi, bottom: _Phi) -> float:
        return _curvature(lambda epsilon: _wide_posterior(epsilon, 0), top) / _curvature(_wide_prior, bottom)

    for phi in (_kullback, _hellinger):
        close(s11(phi, phi), 1.25, 1e-6)
    close(s11(_hellinger, _kullback), 1.25 * hellinger_curvature, 1e-6)
    close(s11(_kullback, _hellinger), 1.25 / hellinger_curvature, 1e-6)
    return "s11 = 1.25 becomes 0.625 for Hellinger over KL, and 2.5 the other way."


@numerical("lou-infinite-variance")
def infinite_variance(exponent: float = 1.5) -> str:
    """The results need log(q/p) to have a finite variance; without it a measure of 0 does not show robustness."""
    offsets, weights = panels(1e15)
    theta, log_weights = np.concatenate([-offsets, offsets]), np.log(np.tile(weights, 2))
    prior = log_weights - np.log1p(theta**2)
    score = np.log1p(theta**2) - theta**2 / 2

    def ratio(epsilon: float) -> float:
        top, bottom = (_Law(base).divergence(base + epsilon * score) for base in (prior + normal()(2 - theta), prior))
        return top / bottom

    close(ratio(1e-8) / 1e-8**exponent, 0.92985, 1e-3)
    return "For a Cauchy prior contaminated by N(0, 1), the ratio falls as 0.92985 ε^(3/2)."
