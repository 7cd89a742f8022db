"""A prior for μ that is far narrower than σ, or that has poles, in cubature and in Monte Carlo."""

import math

import numpy as np
import pytest
from scipy import integrate

import credence as cr

BULK = [-0.248, 0.42, 1.136, 0.11, -0.553, -0.785, 0.749, 1.635, 0.273, -1.233]
TAIL_CONSTANTS = {"cauchy(0, 1)": 1 / math.pi, "horseshoe": math.sqrt(2 / math.pi**3)}


@pytest.mark.parametrize("prior", TAIL_CONSTANTS)
@pytest.mark.parametrize("outlier", [1e20, 1e45, 1e100])
def test_the_variance_comes_from_the_tail_of_the_prior(prior, outlier):
    # The prior is c/μ² at the size of σ, where the marginal likelihood is (10|μ| + 2|μ + ω|)^-12.
    variance = TAIL_CONSTANTS[prior] * outlier * (1 / 66 + (1 - 5.0**-11) / 44 + 5.0**-11 / 66)
    model, data = cr.LocationScale("laplace", prior), [*BULK, -outlier, -outlier]
    assert model.posterior(data).location.var() == pytest.approx(variance, rel=1e-8)
    estimate = model.monte_carlo(data).location.var()
    assert abs(estimate.value - variance) < 4.5 * estimate.se < 0.1 * variance


@pytest.mark.parametrize("outlier", [1e20, 1e45])
def test_a_huge_scale_leaves_the_prior_as_it_is(outlier):
    location = cr.LocationScale("laplace", "cauchy(0, 1)").posterior([*BULK, outlier, outlier]).location
    assert [location.cdf(x) for x in (-1, 0, 1)] == pytest.approx([0.25, 0.5, 0.75], rel=1e-8)


def test_the_edge_of_bounded_errors_meets_the_prior():
    # The marginal likelihood is max(μ, ω − μ)^-11, so E μ² is 2/π times its integral over its value at 0.
    outlier = 1e42
    variance = 2 / math.pi * outlier * (2 * 2**10 - 1) / 10
    model, data = cr.LocationScale("uniform(-1, 1)", "half_cauchy(1)"), [*BULK, outlier]
    assert model.posterior(data).location.var() == pytest.approx(variance, rel=1e-8)
    estimate = model.monte_carlo(data).location.median()
    assert abs(estimate.value - 1) < 4.5 * estimate.se < 0.1


def test_poles_in_the_prior():
    def moment(p):
        def likelihood(mu):
            return mu**p * np.square(np.subtract(BULK, mu)).sum() ** -5

        return integrate.quad(likelihood, 0, 1, weight="alg", wvar=(-0.5, -0.5), epsabs=0, epsrel=1e-12)[0]

    model, mean = cr.LocationScale("normal", "beta(0.5, 0.5)"), moment(1) / moment(0)
    assert model.posterior(BULK).location.mean() == pytest.approx(mean, rel=1e-8)
    estimate = model.monte_carlo(BULK).location.mean()
    assert abs(estimate.value - mean) < 4.5 * estimate.se < 0.01


@pytest.mark.parametrize(
    ("errors", "prior", "data"),
    [
        ("student_t(30)", "cauchy(0, 1)", [10074000, 9970900, 9994100, 1.68e8, 1.78e8]),
        ("student_t(4)", "horseshoe", [*np.multiply(BULK, 1e7), 1.8e11, 1.8e11]),
        ("normal", "student_t(2)", [*np.add(BULK, 1e7), 88.5]),
        ("laplace", "uniform(-5, 5)", [*np.add(BULK, 1e7), 2.4e8]),
    ],
)
def test_draws_reach_all_that_carries_the_variance(errors, prior, data):
    model = cr.LocationScale(errors, prior, "half_cauchy(1)")
    truth, estimate = model.posterior(data).location.std(), model.monte_carlo(data).location.std()
    assert abs(estimate.value - truth) < 4.5 * estimate.se < 0.03 * truth


def test_weights_that_rounding_would_swamp_are_refused():
    with pytest.raises(cr.AccuracyError, match="rounding would swamp"):
        cr.LocationScale("laplace", "flat", "uniform(0, 3)").monte_carlo([*BULK, 1e40])


def test_a_summary_shows_no_digit_finer_than_the_accuracy():
    # The median is about 1e-32, and the mean is about −1 beside a standard deviation near 1e16.
    posterior = cr.LocationScale("normal", "cauchy(0, 1)").posterior([*BULK, -3.5e32])
    _, median, low, high, mean, _ = posterior.summary().rows[0]
    assert median == mean == 0
    assert [low, high] == pytest.approx([-math.tan(0.475 * math.pi), math.tan(0.475 * math.pi)], rel=1e-7)
