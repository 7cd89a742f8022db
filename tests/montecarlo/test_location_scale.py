"""Location and scale together, against the normal model's closed forms and against cubature."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import credence as cr
from credence.posterior.joint import SpikeWarning

BULK = np.linspace(-1, 1, 10).tolist()


def score(estimate, truth):
    return float((estimate.value - truth) / estimate.se)


@pytest.mark.parametrize("outlier", [3.0, 1e100])
def test_normal_errors(outlier):
    data = np.array([*BULK, outlier])
    unit, n = outlier, len(data)
    squares = (data / unit).var() * n
    location = stats.t(n - 1, data.mean() / unit, math.sqrt(squares / (n * (n - 1))))
    variance = stats.invgamma((n - 1) / 2, scale=squares / 2)
    mc = cr.LocationScale("normal(0, 1)").monte_carlo(data)
    for estimate, truth in [
        (mc.location.mean(), location.mean() * unit),
        (mc.location.std(), location.std() * unit),
        (mc.location.ppf(0.9), location.ppf(0.9) * unit),
        (mc.location.cdf(0), location.cdf(0)),
        (mc.location.expect("x^2"), location.moment(2) * unit**2),
        (mc.scale.moment(2), variance.mean() * unit**2),
        (mc.scale.median(), math.sqrt(variance.median()) * unit),
    ]:
        assert abs(score(estimate, truth)) < 4.5
        assert estimate.se < 0.01 * abs(truth)


def test_errors_are_honest():
    model, data = cr.LocationScale("student_t(4)"), [*BULK, "1e100"]
    post = model.posterior(data)
    truths = post.scale.mean(), post.location.cdf(0.2)
    runs = (model.monte_carlo(data, 2000, seed) for seed in range(30))
    scores = np.array([list(map(score, (mc.scale.mean(), mc.location.cdf(0.2)), truths)) for mc in runs])
    assert (np.abs(scores.mean(axis=0)) < 0.7).all()
    assert ((scores.std(axis=0) > 0.6) & (scores.std(axis=0) < 1.5)).all()


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (cr.LocationScale("student_t(4)"), [*BULK[:5], "1e30"]),  # σ is spread evenly from 1 to ω
        (cr.LocationScale("student_t(2)", scale_prior="half_normal(1)"), [0, 1, 2, 10**9, 10**9 + 1, 10**9 + 3]),
        (cr.LocationScale("laplace(0, 1)", scale_prior="half_normal(1)"), [0, 1, 1e6, 1e6 + 1]),  # a plateau in μ
        (cr.LocationScale("uniform(-1, 1)"), BULK),
        (cr.LocationScale("student_t(3)", "uniform(0, 1)", "uniform(0.5, 2)"), [3, 4, 5]),
        (cr.LocationScale("student_t(4)", "cauchy(0, 1)", "half_normal(1)"), ["1e20"]),  # a light mode holds the sd
    ],
)
def test_regimes(model, data):
    mc, post = model.monte_carlo(data), model.posterior(data)
    assert mc.ess > 6000
    assert abs(score(mc.location.cdf(0.9), post.location.cdf(0.9))) < 4.5
    assert abs(score(mc.location.std(), post.location.std())) < 4.5
    assert abs(score(mc.scale.log.mean(), post.scale.log.mean())) < 4.5


def test_a_spike_at_tied_values_is_sampled_and_announced():
    model, data = cr.LocationScale("student_t(1)", scale_prior="lognormal(0, 10)"), [0, 0, 0, 0, 0, 1, -2]
    with pytest.warns(SpikeWarning, match="spike"):
        mc = model.monte_carlo(data)
    # Near 0 the likelihood is σ^(1 − 5 + 2), so log σ is N(−200, 10²).
    assert abs(score(mc.scale.log.mean(), -200)) < 4.5
    assert abs(score(mc.scale.log.std(), 10)) < 4.5


def test_refusals():
    model = cr.LocationScale("normal(0, 1)")
    with pytest.raises(cr.ImproperPosterior):
        model.monte_carlo([1, 1, 1])
    with pytest.raises(cr.CredenceError, match="only method='auto'"):
        model.monte_carlo(BULK, method="gep")
    mc = model.monte_carlo([0, 1])
    for call in (mc.location.mean, mc.scale.mean):
        with pytest.raises(cr.CredenceError, match="no finite mean"):
            call()


def test_resampling_keeps_pairs_together_and_results_pickle():
    mc = cr.LocationScale("normal(0, 1)").monte_carlo([-1, 0, 1])
    draws = mc.resample((2, 1000))
    standardised = (draws["location"] / draws["scale"]).ravel() * math.sqrt(3)
    assert stats.kstest(standardised, "norm").pvalue > 1e-3
    assert pickle.loads(pickle.dumps(mc)).scale.median() == mc.scale.median()
    assert "median of σ" in repr(mc)


@pytest.mark.parametrize("far", [1e12, 1e30, 1e200])
def test_a_bounded_location_keeps_its_prior_when_the_scale_is_huge(far):
    model, data = cr.LocationScale("student_t(4)", "uniform(-2, 3)", "half_cauchy(1)"), [0, 0.5, 1, far, 2 * far, -far]
    exact, mc = model.posterior(data), model.monte_carlo(data)
    assert (exact.location.mean(), exact.location.std()) == pytest.approx((0.5, 5 / math.sqrt(12)), rel=1e-8)
    assert abs(score(mc.scale.median(), exact.scale.median())) < 4.5
    assert mc.scale.median().se < 0.005 * exact.scale.median()
