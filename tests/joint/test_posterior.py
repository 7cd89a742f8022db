import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import credence as cr
from credence.posterior.joint import SpikeWarning

DATA = np.array([-1.3, -0.4, 0.1, 0.35, 0.8, 1.1, 1.9, 2.6, 7.0])
TIED = [3, 4, 4, 5, 5, 5, 5, 5, 6, 6, 7, 9]


def summaries(posterior):
    return [posterior.location.mean(), posterior.location.std(), posterior.scale.mean(), posterior.scale.std()]


def normal_laws(data):
    """The exact marginals of μ and of σ² under normal errors and the default priors."""
    n, unit = len(data), np.abs(data).max()
    squares = (data / unit).var() * n
    location = stats.t(n - 1, data.mean(), unit * math.sqrt(squares / (n * (n - 1))))
    return location, stats.invgamma((n - 1) / 2, scale=squares / 2), unit


def on_a_grid(log_errors, log_priors, data, size=301):
    """The summaries by the trapezoid rule, which converges geometrically for smooth errors."""
    t = np.linspace(-9, 9, size)
    mu, u = np.median(data) + np.sinh(t)[:, None], np.linspace(-5, 11, size)
    logs = sum(log_errors((x - mu) * np.exp(-u)) - u for x in data) + log_priors(mu, u)
    mass = np.exp(logs - logs.max()) * np.cosh(t)[:, None]
    means = [np.sum(mass * value) / mass.sum() for value in (mu, np.exp(u))]
    spreads = [np.sqrt(np.sum(mass * (v - m) ** 2) / mass.sum()) for v, m in zip((mu, np.exp(u)), means, strict=True)]
    return [means[0], spreads[0], means[1], spreads[1]]


@pytest.mark.parametrize("data", [DATA, np.append(DATA, 1e100), DATA * 1e-200], ids=["plain", "outlier", "tiny"])
def test_normal_errors_against_the_closed_form(data):
    posterior = cr.LocationScale("normal(0, 1)").posterior(data)
    location, variance, unit = normal_laws(data)
    levels = np.array([1e-9, 0.025, 0.5, 0.9])
    assert posterior.location.ppf(levels) == pytest.approx(location.ppf(levels), rel=1e-8, abs=0)
    assert posterior.scale.isf(levels) == pytest.approx(unit * np.sqrt(variance.isf(levels)), rel=1e-8, abs=0)
    assert posterior.location.cdf(location.ppf(levels)) == pytest.approx(levels, rel=1e-8, abs=0)
    assert posterior.location.logpdf(unit) == pytest.approx(location.logpdf(unit), abs=1e-8)
    assert posterior.scale.pdf(unit) * unit == pytest.approx(2 * variance.pdf(1), rel=1e-8)
    assert posterior.scale.log.mean() == pytest.approx(math.log(unit) + variance.expect(np.log) / 2, abs=1e-8)
    assert posterior.location.mean() == pytest.approx(data.mean(), rel=1e-8, abs=0)


def test_evidence_moments_and_modes_against_the_closed_form():
    posterior, n = cr.LocationScale("normal(0, 1)").posterior(DATA), len(DATA)
    location, _, _ = normal_laws(DATA)
    squares = DATA.var() * n
    evidence = special.gammaln((n - 1) / 2) - (n - 1) / 2 * math.log(math.pi * squares) - math.log(2 * math.sqrt(n))
    assert posterior.log_evidence == pytest.approx(evidence, abs=1e-8)
    assert posterior.location.moment(3) == pytest.approx(location.moment(3), rel=1e-8)
    assert posterior.scale.expect("1/z^2") == pytest.approx((n - 1) / squares, rel=1e-8)
    assert posterior.scale.modes() == [pytest.approx((math.sqrt(squares / n), 1), rel=1e-7)]
    for indicator in ("z > 2", lambda mu: mu > 2):
        assert posterior.location.expect(indicator) == pytest.approx(location.sf(2), rel=1e-8)


def test_bounded_errors_against_the_closed_form():
    posterior, n = cr.LocationScale("uniform(-1, 1)").posterior(DATA), len(DATA)
    assert posterior.scale.mean() == pytest.approx(np.ptp(DATA) / 2 * n / (n - 2), rel=1e-8)
    assert posterior.scale.cdf(np.ptp(DATA) / 2 - 0.01) == 0
    shifted = cr.LocationScale("exponential(1)").posterior(DATA)
    assert shifted.scale.mean() == pytest.approx((DATA - DATA.min()).sum() / (n - 2), rel=1e-8)
    with pytest.raises(cr.ImproperPosterior, match="impossible"):
        cr.LocationScale("uniform(-1, 1)", "flat", "uniform(0, 4)").posterior(DATA)


@pytest.mark.parametrize(
    ("model", "log_errors", "log_priors"),
    [
        (("student_t(4)",), lambda z: -2.5 * np.log1p(z * z / 4), lambda mu, u: 0),
        (
            ("cauchy(0, 1)", "normal(3, 2)", "half_cauchy(1)"),
            lambda z: -np.log1p(z * z),
            lambda mu, u: -((mu - 3) ** 2) / 8 + u - np.logaddexp(0, 2 * u),
        ),
        (
            ("gumbel(0, 1)", "cauchy(0, 1)", "inv_gamma(2, 1)"),
            lambda z: -z - np.exp(np.minimum(-z, 300)),
            lambda mu, u: -np.log1p(mu**2) - 2 * u - np.exp(-u),
        ),
    ],
)
def test_smooth_errors_against_a_grid(model, log_errors, log_priors):
    found = summaries(cr.LocationScale(*model).posterior(DATA))
    assert found == pytest.approx(on_a_grid(log_errors, log_priors, DATA), rel=1e-8)


def test_kinked_errors_against_the_closed_form():
    """With Laplace errors σ integrates out, leaving μ with the density (Σ|x − μ|)^−n."""

    def integral(power, order):
        return mpmath.quad(
            lambda mu: mu**order * sum(abs(x - mu) for x in DATA) ** -power, [-mpmath.inf, *DATA, mpmath.inf]
        )

    with mpmath.workdps(30):
        n, mass = len(DATA), integral(len(DATA), 0)
        expected = float(integral(n, 1) / mass), float(integral(n - 1, 0) / mass / (n - 1))
    posterior = cr.LocationScale("laplace(0, 1)").posterior(DATA)
    assert (posterior.location.mean(), posterior.scale.mean()) == pytest.approx(expected, rel=1e-8)


def test_two_observations_give_the_same_location_law_for_any_symmetric_errors():
    """By invariance, μ lies between them with probability 1/2. Log-Pareto tails put mass at σ below 1e-300."""
    for errors in ("lptn(0.95)", "student_t(1/2)"):
        assert cr.LocationScale(errors).posterior([0, 1]).location.cdf([0, 1]) == pytest.approx([0.25, 0.75], rel=1e-8)


def test_known_scales_weight_the_observations():
    scales = np.array([1, 2, 0.5, 1, 4, 1, 2, 1, 8])
    posterior = cr.LocationScale("normal(0, 1)").posterior(DATA, scales=scales)
    assert posterior.location.mean() == pytest.approx(np.average(DATA, weights=scales**-2), rel=1e-8)


def test_one_far_outlier_inflates_the_scale_of_student_errors():
    model, bulk = cr.LocationScale("student_t(4)"), list(np.linspace(-1, 1, 10))
    assert model.posterior(bulk).scale.median() == pytest.approx(0.623, abs=5e-4)
    far = [summaries(model.posterior([*bulk, outlier])) for outlier in (1e100, "1e400")]
    assert model.posterior([*bulk, 1e100]).scale.median() == pytest.approx(0.941, abs=5e-4)
    assert far[0] == pytest.approx(far[1], abs=1e-9)


def test_clusters_keep_their_shape_at_any_distance():
    data = [0, 1, 2, *(10**100 + step for step in (0, 1, 2))]
    posterior = cr.LocationScale("cauchy(0, 1)", "flat", "lognormal(0, 1)").posterior(data)
    assert posterior.location.cdf([1, 10**100 + 1]) == pytest.approx([0.25, 0.75], rel=1e-8)
    assert posterior.location.modes() == [pytest.approx((1, 0.5), abs=1e-7), pytest.approx((1e100, 0.5))]
    with pytest.raises(cr.AccuracyError, match="valley"):
        posterior.location.median()


def test_the_tails_decide_whether_moments_exist():
    two, three = (cr.LocationScale("student_t(4)").posterior(DATA[:n]) for n in (2, 3))
    assert math.isnan(two.location.mean())
    assert two.scale.mean() == three.location.var() == three.scale.std() == math.inf
    assert math.isfinite(three.location.mean())
    assert three.scale.moment(-8) == three.location.expect("1/z^2") == three.scale.expect("exp(z)") == math.inf
    assert math.isfinite(three.scale.moment(-7))


def test_ties_can_make_the_posterior_improper():
    with pytest.raises(cr.ImproperPosterior, match="5 observations tied at 5 "):
        cr.LocationScale("lptn(0.95)").posterior(TIED)
    # Near 0 the density of log σ goes as σ^(1 − t + ν(n − t)).
    with pytest.raises(cr.ImproperPosterior, match=r"tied at 0\.5 "):
        cr.LocationScale("cauchy(0, 1)").posterior([0.5, 0.5, 0.5, 1, 2])
    assert math.isfinite(cr.LocationScale("cauchy(0, 1)").posterior([0.5, 0.5, 0.5, 1, 2, 3]).log_evidence)
    assert math.isfinite(
        cr.LocationScale("cauchy(0, 1)", "uniform(1, 2)").posterior([0.5, 0.5, 0.5, 1.5, 3]).log_evidence
    )


def test_a_hidden_spike_is_weighed_and_the_advice_removes_it():
    posterior = cr.LocationScale("lptn(0.95)", "flat", "lognormal(0, 10)").posterior(TIED)
    with pytest.warns(SpikeWarning, match="tied at 5 put nearly all"):
        log_scale = posterior.scale.log
    # The spike's log density is 4|u| − u²/200 − 7(λ + 1)·log|u|, up to terms that move it by 0.001.
    assert log_scale.median() == pytest.approx(-200 - math.sqrt(200**2 - 700 * 4.083353622), abs=0.05)
    assert posterior.location.median() == 5
    for prior in ("lognormal(0, 1)", "inv_gamma(2, 2.0)"):
        assert prior in posterior.spike.advice
        spike = cr.LocationScale("lptn(0.95)", "flat", prior).posterior(TIED).spike
        assert spike is None or not spike.matters


def test_draws_follow_the_joint_law():
    location, scale = cr.LocationScale("normal(0, 1)").posterior(DATA).rvs(4000, 0)
    n = len(DATA)
    assert stats.kstest((location - DATA.mean()) * math.sqrt(n) / scale, "norm").pvalue > 0.001
    assert stats.kstest(n * DATA.var() / scale**2, stats.chi2(n - 1).cdf).pvalue > 0.001


def test_nodes_converge_for_extra_functions():
    def squares(nodes):
        return [sum((x - nodes.location) ** 2 for x in DATA) * np.exp(-2 * nodes.log_scale)]

    nodes = cr.LocationScale("normal(0, 1)").posterior(DATA).nodes(squares)
    assert nodes.probability @ squares(nodes)[0] == pytest.approx(len(DATA), rel=1e-8)


def test_digits_against_the_closed_form():
    data = [0, 1, 3, 4, 7, 9, 10, 14]
    posterior = cr.LocationScale("normal(0, 1)").posterior(data, digits=18)
    with mpmath.workdps(30):
        scale = mpmath.sqrt(82) * mpmath.gamma(3) / mpmath.gamma(3.5)
        assert abs(posterior.scale.mean() - scale) < 1e-18
        assert abs(posterior.location.mean() - 6) < 1e-18
        assert abs(posterior.location.var() - mpmath.mpf(164) / 40) < 1e-17


def test_a_posterior_pickles_after_use():
    posterior = cr.LocationScale("student_t(4)").posterior(DATA)
    expected = summaries(posterior)
    assert summaries(pickle.loads(pickle.dumps(posterior))) == expected
    assert pickle.loads(pickle.dumps(posterior.scale)).mean() == expected[2]
