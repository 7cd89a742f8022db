import math
import pickle

import pytest
from scipy import stats

import credence as cr


@pytest.mark.parametrize(
    ("model", "data", "law"),
    [
        (("beta(0.5, 0.5)", "binomial(10, theta)"), [10, 10], stats.beta(20.5, 0.5)),
        (("flat", "bernoulli(theta)"), [1, 0, 0], stats.beta(2, 3)),
        (("gamma(2, 1)", "poisson(3*theta)"), [10**6, 10**6 + 5], stats.gamma(2 * 10**6 + 7, scale=1 / 7)),
        (("gamma(2, 1)", "theta^x * exp(-theta) / factorial(x)", "counts"), [0, 3], stats.gamma(5, scale=1 / 3)),
        (("beta(2, 3)", "negative_binomial(4, theta)"), [6], stats.beta(6, 9)),
        (("gamma(2, 1)", "neg_binomial(3, theta)"), [], stats.gamma(2)),
        (("1/theta", "exponential(1/theta)"), [1, 2, 4, 1], stats.invgamma(4, scale=8)),
        (("pareto(1, 3)", "uniform(0, theta)"), [2, 1], stats.pareto(5, scale=2)),
        (("flat", "normal(theta / 2, 1)"), [5e5], stats.norm(1e6, 2)),
    ],
)
def test_conjugate_posteriors(model, data, law):
    posterior = pickle.loads(pickle.dumps(cr.Model(*model))).posterior(data)
    assert (posterior.mean(), posterior.std()) == pytest.approx((law.mean(), law.std()), rel=1e-9)


def test_evidence_includes_the_normalisers():
    counted = cr.Model("gamma(3, 2)", "poisson(theta)").posterior([4])
    assert counted.log_evidence == pytest.approx(stats.nbinom.logpmf(4, 3, 2 / 3), rel=1e-9)
    typed = cr.Model("normal", "exp(-(x - theta)^2 / 2)").posterior([1])
    assert typed.log_evidence == pytest.approx(stats.norm.logpdf(1, 0, math.sqrt(2)), rel=1e-9)


def test_both_far_modes_are_found():
    assert cr.Model("flat", "cauchy(theta, 1)").posterior([0, 1e9]).cdf(5e8) == pytest.approx(0.5, rel=1e-9)


def test_the_prior_is_truncated_to_the_range_of_the_parameter():
    assert cr.Model("normal(0, 5)", "poisson(theta)").prior.support[0] == 0


@pytest.mark.parametrize(
    ("likelihood", "data", "message"),
    [
        ("poisson(theta)", [1, 2.5], "value 2 .* whole numbers"),
        ("binomial(10, theta)", [11], "from 0 to 10"),
        ("gamma(2, theta)", [0], "0 or infinite"),
        ("poisson(lam)", [1], "lam .* has no value"),
        ("poisson(3)", [1], "no parameter"),
        ("binomial(theta)", [1], r"write binomial\(n, p\)"),
        ("negative_binomial(theta, 5)", [1], "neg_binomial_2"),
        ("exp(-theta * x^2)", [1], "normalising factor"),
    ],
)
def test_refusals(likelihood, data, message):
    with pytest.raises(cr.CredenceError, match=message):
        cr.Model("gamma(2, 1)", likelihood).posterior(data)
