"""Every measure against brute force: SciPy's densities on fixed Gauss grids, sharing no code with the product."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats as st
from scipy.special import softmax

import credence as cr


def grid(*edges, pieces=10):
    nodes, weights = np.polynomial.legendre.leggauss(20)
    cuts = np.unique(np.concatenate([np.linspace(a, b, pieces + 1) for a, b in pairwise(edges)]))
    half = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def real(*kinks, far=30.0):
    s, ds = grid(*sorted({-far, -3.0, 3.0, far, *np.arcsinh(kinks)}))
    return np.sinh(s), ds * np.cosh(s)


def positive(low=-30, high=6, *kinks):
    u, du = grid(*sorted({low, -2, 2, high, *np.log(kinks)}))
    return np.exp(u), du * np.exp(u)


def unit():
    u, du = grid(-34, -4, 4, 34)
    theta = 1 / (1 + np.exp(-u))
    return theta, du * theta / (1 + np.exp(u))


def integers(low, high):
    return np.arange(low, high + 1.0), np.ones(high - low + 1)


def log_density(law, x):
    return law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x)


def brute_force(thetas, ys, p, q, f, g, data, w=None):
    """`ys` is a grid, or gives one for each θ."""
    (theta, dtheta), data = thetas, np.array(data, float)
    column = theta[:, None]
    y, dy = ys(column) if callable(ys) else ys
    mass = np.exp(log_density(f(column), y)) * dy * (w(y) if w else 1)
    total = mass.sum(axis=1, keepdims=True)
    score = np.where(mass > 0, log_density(g(column), y) - log_density(f(column), y), 0)
    mean = (mass * score).sum(axis=1, keepdims=True) / total
    spread = (mass * (score - mean) ** 2).sum(axis=1) / total[:, 0]
    first = q.logpdf(theta) - p.logpdf(theta)
    second = (log_density(g(column), data) - log_density(f(column), data) - mean).sum(axis=1)
    log_prior = p.logpdf(theta) + np.log(dtheta)
    prior, posterior = (
        softmax(log_prior),
        softmax(log_prior + (log_density(f(column), data) - np.log(total)).sum(axis=1)),
    )
    v1, v2 = np.cov(first, aweights=prior, ddof=0), len(data) * prior @ spread
    (a, c), (_, b) = np.cov(first, second, aweights=posterior, ddof=0)
    return {
        "s11": a / v1,
        "s22": b / v2,
        "s12": b / v1,
        "cross": c / np.sqrt(v1 * v2),
        "gdet": (a * b - c * c) / v1 / v2,
    }


def shifted(z, dz):
    return lambda theta: (theta + z, dz)


def scaled(z, dz):
    return lambda theta: (theta * z, theta * dz)


def nbinom(mean, phi):
    return st.nbinom(phi, phi / (phi + mean))


NEAR = real(far=3.0)
CASES = {
    "poisson to negative binomial": (
        lambda: cr.Model("gamma(3, 1)", "poisson(theta)"),
        [2, 7, 0, 4],
        "lognormal(1, 1)",
        "neg_binomial_2(theta, 5)",
        None,
        (
            positive(-14, 4),
            integers(0, 200),
            st.gamma(3),
            st.lognorm(1, scale=np.e),
            st.poisson,
            lambda t: nbinom(t, 5),
        ),
    ),
    "large counts": (
        lambda: cr.Model("gamma(50, 0.1)", "poisson(theta)"),
        [480, 530],
        "gamma(5, 0.01)",
        "neg_binomial_2(theta, 30)",
        None,
        (
            grid(100, 1400, pieces=30),
            integers(0, 2000),
            st.gamma(50, scale=10),
            st.gamma(5, scale=100),
            st.poisson,
            lambda t: nbinom(t, 30),
        ),
    ),
    "negative binomial": (
        lambda: cr.Model("gamma(4, 2)", "neg_binomial_2(theta, 3)"),
        [1, 9],
        "inv_gamma(3, 4)",
        "poisson(theta)",
        None,
        (
            positive(-22, 3.2),
            integers(0, 700),
            st.gamma(4, scale=0.5),
            st.invgamma(3, scale=4),
            lambda t: nbinom(t, 3),
            st.poisson,
        ),
    ),
    "zero-truncated poisson": (
        lambda: cr.Model("gamma(2, 1)", "poisson(theta)"),
        [1, 3],
        "exponential(0.5)",
        "geometric(1/(1+theta))",
        "Piecewise((1, x > 0), (0, True))",
        (
            positive(-14, 4),
            integers(0, 200),
            st.gamma(2),
            st.expon(scale=2),
            st.poisson,
            lambda t: nbinom(t, 1),
            lambda y: y > 0,
        ),
    ),
    "size-biased binomial, Jeffreys prior": (
        lambda: cr.Model("beta(3, 0.9)", "binomial(6, theta)"),
        [2, 5, 5],
        "beta(2, 2)",
        "beta_binomial(6, 4*theta, 4 - 4*theta)",
        "x",
        (
            unit(),
            integers(0, 6),
            st.beta(3, 0.9),
            st.beta(2, 2),
            lambda t: st.binom(6, t),
            lambda t: st.betabinom(6, 4 * t, 4 * (1 - t)),
            lambda y: y,
        ),
    ),
    "gamma with unknown rate": (
        lambda: cr.Model("gamma(2, 1)", "gamma(3, theta)"),
        [0.7, 4],
        "half_cauchy(1)",
        "lognormal(1 - log(theta), 1)",
        None,
        (
            positive(-20, 4),
            lambda t: scaled(*positive())(1 / t),
            st.gamma(2),
            st.halfcauchy,
            lambda t: st.gamma(3, scale=1 / t),
            lambda t: st.lognorm(1, scale=np.e / t),
        ),
    ),
    "gamma with unknown shape": (
        lambda: cr.Model("gamma(30, 10)", "gamma(theta, 1)"),
        [2.5, 6],
        "lognormal(1, 0.5)",
        "exponential(1/theta)",
        None,
        (
            grid(0.4, 10),
            positive(-80, 5),
            st.gamma(30, scale=0.1),
            st.lognorm(0.5, scale=np.e),
            st.gamma,
            lambda t: st.expon(scale=t),
        ),
    ),
    "heavy tails and an outlier": (
        lambda: cr.Location("student_t(3, 0, 2)", "student_t(4)"),
        [0.3, -1, 40],
        "cauchy(1, 1)",
        "cauchy(0.5, 2)",
        None,
        (
            real(40),
            shifted(*real(far=12.0)),
            st.t(3, scale=2),
            st.cauchy(1),
            lambda t: st.t(4, t),
            lambda t: st.cauchy(t + 0.5, 2),
        ),
    ),
    "kinks": (
        lambda: cr.Location("laplace(0, 2)", "logistic"),
        [0.3, -1, 2],
        "logistic(1, 1)",
        "laplace(0.5, 1)",
        None,
        (
            real(0, -0.2, -1.5, 1.5, far=5.0),
            shifted(*real(0.5, far=5.0)),
            st.laplace(0, 2),
            st.logistic(1),
            st.logistic,
            lambda t: st.laplace(t + 0.5),
        ),
    ),
    "scale of real errors": (
        lambda: cr.Scale("lognormal(0, 1)", "normal(0.5, 1)"),
        [-1.2, 0, 3],
        "half_cauchy(1)",
        "student_t(3)",
        None,
        (
            positive(-9, 9),
            scaled(*NEAR),
            st.lognorm(1),
            st.halfcauchy,
            lambda t: st.norm(t / 2, t),
            lambda t: st.t(3, 0, t),
        ),
    ),
    "threshold on a scale": (
        lambda: cr.Scale("inv_gamma(4, 6)", "exponential(1)"),
        [1.5, 4],
        "lognormal(0, 1)",
        "gamma(2, 2)",
        "Piecewise((1, x > 1), (0, True))",
        (
            positive(-2.5, 10),
            lambda t: (1 + t * positive()[0], t * positive()[1]),
            st.invgamma(4, scale=6),
            st.lognorm(1),
            lambda t: st.expon(scale=t),
            lambda t: st.gamma(2, scale=t / 2),
        ),
    ),
    "only significant results": (
        lambda: cr.Location("normal(0, 1)", "normal"),
        [2.2, -2.5, 3],
        "normal(1, 2)",
        "student_t(5)",
        "Piecewise((1, abs(x) > 2), (0, True))",
        (
            grid(-9, 9),
            grid(-20, -2, 2, 20),
            st.norm,
            st.norm(1, 2),
            st.norm,
            lambda t: st.t(5, t),
            lambda y: abs(y) > 2,
        ),
    ),
    "logistic selection": (
        lambda: cr.Location("normal(0, 1)", "student_t(5)"),
        [1, 2],
        "cauchy",
        "cauchy",
        "1/(1 + exp(-2*x))",
        (
            grid(-9, 9),
            real(far=9.0),
            st.norm,
            st.cauchy,
            lambda t: st.t(5, t),
            st.cauchy,
            lambda y: (1 + np.tanh(y)) / 2,
        ),
    ),
    "size-biased lognormal": (
        lambda: cr.Model("normal(0, 1)", "lognormal(theta, 0.5)"),
        [2, 0.7],
        "student_t(3)",
        "gamma(4, 4*exp(-theta))",
        "x^2",
        (
            grid(-9, 9),
            lambda t: scaled(*positive(-6, 6))(np.exp(t)),
            st.norm,
            st.t(3),
            lambda t: st.lognorm(0.5, scale=np.exp(t)),
            lambda t: st.gamma(4, scale=np.exp(t) / 4),
            np.square,
        ),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_measures(name):
    model, data, prior, likelihood, weight, (thetas, ys, p, q, f, g, *w) = CASES[name]
    found = cr.sensitivity(model(), data, prior, likelihood, weight)
    with np.errstate(all="ignore"):
        expected = brute_force(thetas, ys, p, q, f, g, data, *w)
    assert found.measures() == pytest.approx(expected, rel=1e-8)
