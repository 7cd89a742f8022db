"""The automatic method against closed forms and values computed independently to 30 digits."""

import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import credence as cr
from credence.montecarlo import monte_carlo
from credence.posterior import Problem

mp = mpmath.mp.clone()
mp.dps = 450

T10 = "student_t(10, 0, sqrt(0.8))"
TIE_SHARE = 0.9226794226192812
CAUCHY = cr.Location("flat", "cauchy(0, 1)")
NORMAL = cr.Location("normal(0, 1)", "normal(0, 1)")


def score(estimate, truth):
    return float((mp.convert(estimate.value) - mp.convert(truth)) / estimate.se)


def assert_close(estimate, truth, most_error):
    assert abs(score(estimate, truth)) < 4.5
    assert estimate.se < most_error


@pytest.mark.parametrize(
    ("deviations", "mean", "sd", "thesis_error"),
    [
        ([0.5, 1, 0.25, 0.5, 0.5], 0.4873447770467558, 0.1708464158970648, 0.00278),
        ([0.25, 1, 0.5, 0.5, 0.5], 0.3438577476193253, 0.2830557664206294, 0.00373),
    ],
)
def test_errors_are_honest_and_far_below_those_of_the_thesis(deviations, mean, sd, thesis_error):
    model = cr.Location("student_t(5, 0, sqrt(3/5))", "student_t(5)")
    data, scales = ["-0.6", "0.3", "0.5", "0.7", "1"], [math.sqrt(0.6) * s for s in deviations]
    median = model.posterior(data, scales=scales).median()
    runs = [model.monte_carlo(data, seed=seed, scales=scales) for seed in range(80)]
    assert math.sqrt(np.mean([(run.mean().value - mean) ** 2 for run in runs])) < thesis_error / 30
    for name, truth, least in [("mean", mean, 0.7), ("std", sd, 0.7), ("median", median, 0.4)]:
        scores = np.array([score(getattr(run, name)(), truth) for run in runs])
        assert abs(scores.mean()) < 0.6
        assert least < scores.std() < 1.4


@pytest.mark.parametrize("power", [6, 30, 300, 1000])
def test_a_tie_keeps_its_error_at_any_distance(power):
    mc = cr.Location(T10, T10).monte_carlo([-1, -1, 0, 1, 1] + [f"1e{power}"] * 6)
    assert_close(mc.sf(f"5e{power - 1}"), TIE_SHARE, 3e-4)
    assert_close(mc.sf(f"1e{power}"), TIE_SHARE / 2, 5e-4)
    assert_close(mc.mean(), TIE_SHARE * mp.mpf(10) ** power, 3e-4 * mp.mpf(10) ** power)
    assert mc.ess > 8000
    assert mc.dominates


@pytest.mark.parametrize("position", [10, 10**50, 10**300], ids=["1e1", "1e50", "1e300"])
def test_a_scale_model_keeps_its_error_at_any_log_distance(position):
    line = cr.density("log_student_t(3)").on_log_scale()
    mc = monte_carlo(Problem.on_line(line, [(line, position, 1, 1)], log_scale=True))
    assert_close(mc.log.cdf(sp.Rational(position, 2)), 0.5, 4e-4)


@pytest.mark.parametrize("power", [4, 9, 160, 300, 400])
def test_a_mode_far_from_every_source(power):
    # The prior has a quarter of the observation's precision, so the mode is off the middle of the gap.
    mc = cr.Location("normal(0, 2)", "normal(0, 1)").monte_carlo([f"1e{power}"], draws=2000)
    mode = 8 * 10 ** (power - 1)
    assert_close(mc.mean(), mode, 0.005)
    assert_close(mc.std(), math.sqrt(0.8), 0.005)
    assert_close(mc.cdf(mode + 1), special.ndtr(1 / math.sqrt(0.8)), 0.003)


def test_two_far_modes_of_a_mixture_are_both_found():
    mc = cr.Location("flat", "0.9*normal(0, 1) + 0.1*normal(0, 5)").monte_carlo([0, "1e50"], draws=2000)
    assert_close(mc.cdf(5 * 10**49 + 3), special.ndtr(3 / math.sqrt(12.5)), 0.003)
    mc = cr.Location("normal(0, 1)", "0.7*normal(0, 1) + 0.3*normal(1e9, 1)").monte_carlo(["5e8"], draws=2000)
    assert_close(mc.sf(0), 0.7, 0.003)


@pytest.mark.parametrize("power", [8, 100, 400])
def test_a_plateau(power):
    mc = cr.Location("laplace(0, 3)", "laplace(0, 6)").monte_carlo([f"1e{power}"] * 2, draws=2000)
    assert_close(mc.cdf(f"3e{power - 1}"), 0.3, 0.003)
    assert_close(mc.std(), mp.mpf(10) ** power / mp.sqrt(12), mp.mpf(10) ** (power - 3))


def test_a_light_mode_that_carries_a_moment():
    mc = cr.Location("student_t(3)", "student_t(2.5)").monte_carlo(["1e20"])
    assert_close(mc.mean(), 18394498644.60933, 2e7)
    assert_close(mc.std(), 1356263198690643.3, 1e12)
    mc = cr.Location("student_t(110, 0, sqrt(108/110))", T10).monte_carlo(["1e70"] * 10)
    assert_close(mc.mean(), 4.1869175556e62, 5e59)


def test_a_moment_carried_by_a_tail():
    mc = cr.Scale("lognormal(0, 30)", "lognormal(0, 40)").monte_carlo([1])
    assert_close(mc.mean(), mp.exp(288), mp.exp(288) / 500)  # log σ is N(0, 24²)
    assert_close(mc.moment(-2), mp.exp(1152), mp.exp(1152) / 500)
    assert_close(cr.Location("flat", "student_t(2.1)").monte_carlo([0]).var(), 21, 0.03)


@pytest.mark.parametrize("power", [9, 400])
def test_mass_piled_at_an_edge(power):
    mc = cr.Location("uniform(0, 1)", "normal(0, 1)").monte_carlo([f"1e{power}"], draws=2000)
    assert_close(mc.cdf(1 - Fraction(1, 10**power)), math.exp(-1), 0.003)


def test_poles_and_gaps():
    mc = cr.Location("beta(0.01, 2)", "uniform(-5, 5)").monte_carlo([0])
    assert_close(mc.cdf("1e-320"), 1.01 * 10**-3.2, 3e-4)
    assert_close(mc.mean(), 0.01 / 2.01, 2e-5)
    mc = cr.Location("flat", "0.25*uniform(-2, -1) + 0.75*uniform(1, 2)").monte_carlo([0], draws=2000)
    assert_close(mc.cdf(0), 0.75, 0.003)


def test_draws_beyond_the_range_of_doubles():
    mc = cr.Location("flat", "gep(0, 0, 1, 1.2, 2)").monte_carlo([0], draws=2000)
    beyond = math.log(2) / (2 * (0.2 + math.log(2))) * (math.log(2) / (1000 * math.log(10))) ** 0.2
    assert_close(mc.sf("1e1000"), beyond, 0.003)
    assert_close(mc.expect(np.arctan), 0, 0.01)
    assert not np.isnan(mc.resample(500)).any()


def test_many_clusters():
    data = [*np.random.default_rng(0).standard_cauchy(60) * 30, *(f"1e{k}" for k in range(10, 100, 10))]
    assert_close(CAUCHY.monte_carlo(data).mean(), CAUCHY.posterior(data).mean(), 0.01)


def test_a_scale_on_both_axes():
    mc = cr.Scale("1/sigma", "exponential(1)").monte_carlo([1, 2, 3, 6])
    law = stats.invgamma(4, scale=12)
    for estimate, truth in [
        (mc.mean(), law.mean()), (mc.std(), law.std()), (mc.median(), law.median()), (mc.cdf("2.5"), law.cdf(2.5)),
        (mc.interval(0.9)[1], law.ppf(0.95)), (mc.probability(1, 3), law.cdf(3) - law.cdf(1)),
        (mc.log.mean(), math.log(12) - special.digamma(4)), (mc.expect("1/sigma"), 1 / 3),
        (mc.expect(np.log), math.log(12) - special.digamma(4)), (mc.cdf(-1), 0), (mc.cdf(math.inf), 1),
    ]:  # fmt: skip
        assert_close(estimate, truth, 0.05)


@pytest.mark.parametrize(
    ("w", "truth"),
    [
        ("theta^4", 0.75),
        ("exp(8*x)", math.exp(16)),
        ("x > 7", special.erfc(7) / 2),
        ("(x > 0.3) & (x < 0.30001)", 1e-5 * math.exp(-0.090003) / math.sqrt(math.pi)),
        ("abs(x)^(-1/2)", special.gamma(0.25) / math.sqrt(math.pi)),
        (math.cos, math.exp(-0.25)),
        (lambda x: x > 1, special.erfc(1) / 2),
    ],
)
def test_expectations_have_a_small_relative_error(w, truth):
    assert_close(NORMAL.monte_carlo([0]).expect(w), truth, truth / 100)


def test_a_probability_never_claims_less_than_one_draw():
    assert NORMAL.monte_carlo([0], draws=1001).cdf(-40).se == 1 / 1001


@pytest.mark.parametrize(
    "call",
    [
        lambda mc: mc.mean(), lambda mc: mc.std(), lambda mc: mc.moment(2), lambda mc: mc.expect("abs(x)"),
        lambda mc: mc.expect(abs), lambda mc: mc.expect(np.sqrt),
    ],
)  # fmt: skip
def test_an_expectation_that_does_not_exist_is_refused(call):
    with pytest.raises(cr.CredenceError, match=r"finite|undefined"):
        call(CAUCHY.monte_carlo([0]))


@pytest.mark.parametrize(
    "options",
    [
        {"draws": 10}, {"draws": 1000.5}, {"draws": "many"}, {"draws": 10**9}, {"draws": math.nan}, {"seed": -1},
        {"seed": 0.5}, {"method": "nuts"}, {"method": "gep", "proposal": "cauchy(0, 1)"}, {"proposal": "flat"},
    ],
    ids=str,
)  # fmt: skip
def test_bad_options_are_refused(options):
    with pytest.raises(cr.CredenceError):
        NORMAL.monte_carlo([0], **options)


def test_bad_questions_are_refused():
    mc = NORMAL.monte_carlo([0])
    for call, argument in [(mc.ppf, 1), (mc.ppf, 1e-300), (mc.interval, 95), (mc.moment, 0.5), (mc.cdf, math.nan),
                           (mc.resample, -1), (mc.expect, 3.5)]:  # fmt: skip
        with pytest.raises(cr.CredenceError):
            call(argument)
    with pytest.raises(cr.ImproperPosterior):
        CAUCHY.monte_carlo([])


def test_results_repeat_pickle_and_leave_mpmath_alone():
    mc = NORMAL.monte_carlo(["1e30"], draws=777, seed=5)
    assert mc.draws == 777
    assert mc.mean() == NORMAL.monte_carlo(["1e30"], draws=777, seed=5).mean()
    assert mc.mean() != NORMAL.monte_carlo(["1e30"], draws=777, seed=6).mean()
    assert pickle.loads(pickle.dumps(mc)).std() == mc.std()
    assert pickle.loads(pickle.dumps(mc.mean())) == mc.mean()
    assert mpmath.mp.dps == 15


def test_resampled_draws_follow_the_posterior():
    draws = NORMAL.monte_carlo([3]).resample((4, 500))
    assert draws.shape == (4, 500)
    assert stats.kstest(draws.ravel(), stats.norm(1.5, math.sqrt(0.5)).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(draws[0, 1:], draws[0, :-1])[0, 1]) < 0.15


def test_display():
    lines = repr(CAUCHY.monte_carlo([0])).splitlines()
    assert lines[0] == "Monte Carlo posterior of θ (auto), with standard errors"
    assert lines[2].split() == ["mean", "of", "θ", "none"]
    assert repr(cr.montecarlo.Estimate(0.4873447, 4.3e-5)) == "0.487345 ± 4.3e-5"
    assert repr(cr.montecarlo.Estimate(1234.5678, 0.25)) == "1234.57 ± 0.25"


def test_nothing_is_integrated(monkeypatch):
    from credence.quadrature.distribution import Distribution

    monkeypatch.setattr(Distribution, "__init__", None)
    assert_close(cr.Location("flat", "1/(1 + z^6)").monte_carlo([2]).std(), math.sqrt(0.5), 0.001)


def test_interpolated_weights_are_those_of_the_true_density():
    # A narrow component puts a small bump at every observation, which a smooth fit would step over.
    model = cr.Location("flat", "0.999*student_t(3) + 0.001*normal(0, 0.001)")
    for likelihood in (model, CAUCHY):
        sample = likelihood.monte_carlo(np.random.default_rng(2).standard_t(3, 60)).sample
        direct = sample.mixture.draw(10_000, sample.seed, costly=False)
        assert sample.costly
        assert np.abs(sample.draws.weight - direct.weight).sum() < 2e-6


def test_a_knot_on_a_removable_singularity():
    model, data = cr.Location("lptn(0.9)", "slash"), ["-0.444", "1.591", "1e30", "1e30"]
    assert_close(model.monte_carlo(data).cdf(0), model.posterior(data).cdf(0), 0.001)
