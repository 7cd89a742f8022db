"""Lou's (2002) Results 1-4, corrected, from one expansion of a φ-divergence.

If log p_ε = log p + εℓ + O(ε²) up to a constant, then D_φ(p_ε, p) = ½ φ″(1) ε² Var_p(ℓ) + o(ε²). A sensitivity is a
ratio of two such divergences, so each result only has to identify the score ℓ of each path. Like the report, we assume
that derivatives pass under integrals and that the variances are finite.
"""

from collections.abc import Callable

import sympy as sp

from proofs_check.claims.algebra import identical, positive, real
from proofs_check.claims.claim import proved

epsilon, theta, x, y = real("epsilon"), real("theta"), real("x"), real("y")
p, q, f, g, w, v = (sp.Function(name, positive=True) for name in "pqfgwv")
_Density = Callable[[sp.Expr], sp.Expr]


@proved("divergence-expansion")
def expansion(factor: sp.Expr = sp.S.Half, mixed: int = 2) -> None:
    """Along scores aℓ1 + bℓ2, any smooth φ-divergence is ½ φ″(1) ε² Var(aℓ1 + bℓ2) + o(ε²).

    Expectation is any linear map on polynomials in the scores with E 1 = 1, so this covers every distribution.
    """
    first, second, curve = variables = real("l1"), real("l2"), real("second_order")
    a, b, slope, curvature = real("a"), real("b"), real("phi1"), real("phi2")
    moment = sp.Function("E")

    def mean(expr: sp.Expr) -> sp.Expr:
        terms = sp.Poly(expr, *variables).terms()
        return sp.Add(*(coefficient * (moment(*powers) if any(powers) else 1) for powers, coefficient in terms))

    def taylor(expr: sp.Expr) -> sp.Expr:
        return sum(expr.diff(epsilon, n).subs(epsilon, 0) * epsilon**n / sp.factorial(n) for n in range(3))

    def covariance(left: sp.Expr, right: sp.Expr) -> sp.Expr:
        return mean(left * right) - mean(left) * mean(right)

    tilt = taylor(sp.exp(epsilon * (a * first + b * second) + epsilon**2 * curve))
    excess = taylor(tilt / mean(tilt)) - 1
    divergence = mean(taylor(slope * excess + curvature * excess**2 / 2))
    variance = a**2 * covariance(first, first) + mixed * a * b * covariance(first, second)
    identical(divergence, factor * curvature * epsilon**2 * (variance + b**2 * covariance(second, second)))


def _geometric(base: sp.Expr, contaminant: sp.Expr) -> sp.Expr:
    return base * sp.exp(epsilon * sp.log(contaminant / base))


def _score(path: sp.Expr) -> sp.Expr:
    """d/dε log path at ε = 0, of a path without integrals."""
    return (path.diff(epsilon) / path).subs(epsilon, 0)


def _integral(integrand: sp.Expr) -> sp.Expr:
    """∫ integrand dy, opened over sums so that equal integrals look equal."""
    return sp.Add(*(c * sp.Integral(term, y) for term, c in sp.expand(integrand).as_coefficients_dict().items()))


def _normalised_score(kernel: _Density, at: sp.Expr) -> sp.Expr:
    """The score of kernel(at)/∫ kernel, whose normaliser depends on θ as well as on ε."""
    return _score(kernel(at)) - _integral(kernel(y).diff(epsilon).subs(epsilon, 0)) / _integral(
        kernel(y).subs(epsilon, 0)
    )


def _mean(values: sp.Expr, kernel: sp.Expr) -> sp.Expr:
    return _integral(values * kernel) / _integral(kernel)


def _log_ratio(at: sp.Expr) -> sp.Expr:
    return sp.log(g(at, theta) / f(at, theta))


def _prior_score(likelihood: sp.Expr, power: int) -> None:
    """A prior and its posterior move with the same score, up to constants that no variance sees."""
    for kernel in (_geometric(p(theta), q(theta)), _geometric(p(theta), q(theta)) * likelihood):
        identical(_score(kernel), sp.log(q(theta) / p(theta) ** power))


def _likelihood_score(weight: _Density, centring: int) -> None:
    """The posterior, and the joint law of (θ, Y), move with log(g/f) centred under the weighted law at θ."""

    def kernel(at: sp.Expr) -> sp.Expr:
        return weight(at) * _geometric(f(at, theta), g(at, theta))

    centre = _mean(_log_ratio(y), weight(y) * f(y, theta))
    identical(_normalised_score(kernel, x), _log_ratio(x) - centring * centre)


def _weight_score(path: _Density, score: _Density) -> None:
    """The weight moves with `score`, and the posterior with minus its weighted mean at θ, plus a term free of θ."""
    identical(_score(path(x)), score(x))
    moved = _normalised_score(lambda at: path(at) * f(at, theta), x)
    identical(moved, score(x) - _mean(score(y), w(y) * f(y, theta)))


@proved("lou-result-1", uses="divergence-expansion")
def result_one(power: int = 1, centring: int = 1) -> None:
    """s11 = Var_post ℓ1/Var_prior ℓ1 with ℓ1 = log(q/p); s22 and s12 have Var_post u, u = ℓ2 − E[ℓ2 | θ], on top."""
    _prior_score(f(x, theta), power)
    _likelihood_score(lambda _: 1, centring)


@proved("lou-result-2", uses="divergence-expansion")
def result_two(centring: int = 1) -> None:
    """With a weight w, log(g/f) is centred under the weighted law, in the numerator and the denominator alike."""
    _likelihood_score(w, centring)


@proved("lou-result-3", uses="divergence-expansion")
def result_three(power: int = 1) -> None:
    """With a weight w, s11 is the variance of log(q/p) under the weighted posterior over that under the prior."""
    _prior_score(w(x) * f(x, theta) / positive("mean_weight"), power)


@proved("lou-result-4", uses="divergence-expansion")
def result_four(geometric: bool = True) -> None:
    """On the geometric path from w to v, s33 is Var_post E^w[log(v/w) | θ] over the variance of log(v/w) under w.

    On the linear path v/w takes the place of log(v/w).
    """
    paths: dict[bool, _Density] = {
        geometric: lambda at: _geometric(w(at), v(at)),
        not geometric: lambda at: (1 - epsilon) * w(at) + epsilon * v(at),
    }
    scores: dict[bool, _Density] = {True: lambda at: sp.log(v(at) / w(at)), False: lambda at: v(at) / w(at) - 1}
    for kind, path in paths.items():
        _weight_score(path, scores[kind])
