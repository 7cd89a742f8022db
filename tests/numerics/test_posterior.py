"""Each hard kind of posterior against a closed form."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import special

import credence as cr
from credence.posterior import Posterior, Problem


def location(prior, errors, data, digits=None):
    return cr.Location(prior, errors).posterior(data, digits=digits)


def exactly(value):
    return pytest.approx(value, rel=1e-10, abs=0)


def test_a_tie_keeps_its_share_beyond_the_range_of_doubles():
    errors = "student_t(10, 0, sqrt(0.8))"
    post = location(errors, errors, [-1, -1, 0, 1, 1, *["1e1000"] * 6])
    assert post.sf("1e500") == exactly(0.9226794226192812)
    assert float(post.mean() / 10**1000) == exactly(0.9226794226192812)


def test_three_hundred_digits_leave_the_global_precision_alone():
    before = mpmath.mp.prec
    variance = location("flat", "cauchy", [0, 3], digits=300).var()
    assert mpmath.mp.prec == before and isinstance(variance, mpmath.mpf)
    with mpmath.workdps(320):
        assert abs(variance / mpmath.mpf("3.25") - 1) < mpmath.mpf(10) ** -300  # 1 + (half the gap)²


def test_a_tail_like_one_over_z_log_squared():
    post = location("flat", "1/((2+abs(z))*log(2+abs(z))^2)", [0])
    assert post.log_integral == exactly(math.log(2 / math.log(2)))
    assert post.sf("1e400") == exactly(math.log(2) / (800 * math.log(10)))
    assert math.isnan(post.mean()) and math.isnan(post.std())


def test_a_double_exponential_tail_against_a_far_outlier():
    post = location("flat", "gumbel", [0, 1, "-1e30"])  # e^θ is gamma with shape 3
    assert post.std() == exactly(math.sqrt(special.polygamma(1, 3)))
    assert post.cdf(-(10**30) + 1) == exactly(special.gammainc(3, math.e))


def test_poles_and_bounded_supports():
    assert location("flat", "gamma(0.01, 1)", [0]).mean() == exactly(-0.01)
    assert location("beta(0.5, 0.5)", "uniform(-9, 9)", [0]).cdf(1e-200) == exactly(2e-100 / math.pi)
    wall = location("uniform(0, 1)", "normal", ["1e30"])
    assert wall.std() == exactly(1e-30) and wall.problem.support == (0, 1)
    assert cr.Scale("half_cauchy(1)", "uniform(0, 2)").posterior([1, 3]).cdf(1.5) == 0


def test_a_peak_narrower_than_the_rounding_of_a_logarithm():
    post = cr.Scale("half_normal(1)", "uniform(0, 1)").posterior(["2e200"], digits=15)
    assert float(post.std()) == exactly(0.5e-200)


def test_a_light_far_mode_carries_the_variance():
    post = location("(1 - 1e-50)*normal(0, 1) + 1e-50*normal(1e40, 1)", "normal", [])
    assert post.var() == exactly(1e30)
    assert [tuple(mode) for mode in post.modes()] == [(pytest.approx(0, abs=1e-10), exactly(1)), (1e40, exactly(1e-50))]


def test_terms_that_overflow_only_when_added():
    post = location("cauchy", "normal(0, 0.1)", [1, 2, 3, 4, 5, "6e400"])
    assert post.std() == exactly(0.1 / math.sqrt(6))


def test_far_tails_have_relative_accuracy_for_whole_arrays():
    post, t = location("flat", "normal", [0]), np.linspace(-37, 37, 2001)
    assert post.cdf(t) == exactly(special.ndtr(t))
    assert post.pdf(t) == exactly(np.exp(-t * t / 2) / math.sqrt(2 * math.pi))
    with mpmath.workdps(40):
        assert abs(location("flat", "normal", [0], 25).sf(1000) / mpmath.ncdf(-1000) - 1) < 1e-25


def test_ill_conditioned_quantiles_take_more_digits():
    assert abs(location("flat", "cauchy", ["-1e10", "-1e10", "1e10", "1e10"]).median()) < 1
    assert location("flat", "cauchy", [0]).ppf(1e-9) == pytest.approx(-1 / math.tan(math.pi * 1e-9), rel=1e-15)
    with mpmath.workdps(70):
        assert abs(location("normal", "normal", [0, 0, 0, 0, "6e36"], 20).median() - 10**36) < 1e-20


def test_moments_are_decided_from_the_tails():
    assert location("flat", "student_t(2)", [0]).var() == math.inf
    assert location("flat", "pareto(1, 1)", [0]).mean() == -math.inf
    assert location("flat", "student_t(5)", [0]).moment(4) == exactly(25)
    assert math.isnan(location("flat", "student_t(5)", [0]).moment(5))
    assert location("flat", "lptn(0.95)", [0, 1]).mean() == exactly(0.5)
    assert cr.Scale("1/sigma", "log_student_t(3)").posterior([1, 2]).mean() == math.inf


def test_expectations():
    post = location("flat", "normal", [0])
    assert post.expect("abs(theta)") == exactly(math.sqrt(2 / math.pi))
    assert post.expect("exp(30*t)") == exactly(math.exp(450))
    assert post.expect("x > 1") == exactly(special.ndtr(-1))
    assert post.expect("exp(x^2)") == math.inf and math.isnan(post.expect("1/x"))
    for step in (0.3, 1, 1.001):
        assert post.expect(lambda t, step=step: t > step) == exactly(special.ndtr(-step))


def test_signed_and_zero_observations_of_a_scale():
    post = cr.Scale("1/sigma", "normal").posterior([0, -1, 2])  # σ² is inverse gamma(3/2, 5/2)
    assert post.moment(2) == exactly(5)
    assert post.log_evidence == exactly(math.lgamma(1.5) - 1.5 * math.log(5 * math.pi) - math.log(2))


def test_modes_at_poles_and_on_a_plateau():
    assert [mode.position for mode in location("flat", "horseshoe", [0, 1]).modes()] == [0, 1]
    assert location("laplace", "laplace", [10]).modes() == [(5, 1)]


def test_draws_follow_the_law():
    draws = location("flat", "laplace", [3]).rvs(20_000, 0)
    assert abs(draws.mean() - 3) < 4 * math.sqrt(2 / 20_000) and abs(np.abs(draws - 3).mean() - 1) < 4 / math.sqrt(
        20_000
    )


def test_an_exponential_weight_keeps_its_bits_far_away():
    errors = cr.density("lptn(0.95)").on_log_scale()
    problem = Problem.on_line(None, [(errors, 0, 1, 1), (errors, 1, 1, 1), (errors, 10**36, 1, 8)], log_scale=True)
    assert abs(Posterior(problem, 8).std() / Posterior(problem).std() - 1) < 1e-8


def test_increments_are_exact_on_a_plateau():
    problem = location("laplace", "laplace", ["1e30"]).problem
    assert problem.log_increment(0, np.array([0.5, 1e20, -1])) == pytest.approx([0, 0, -2], abs=1e-9)
    assert problem.log_density_at(3) == -(10**30)


def test_it_pickles_after_use():
    post = cr.Scale("half_cauchy(1)", "student_t(3)").posterior([1, -2, 30])
    assert (post.median(), post.log.mean()) == tuple(
        f(pickle.loads(pickle.dumps(p))) for f, p in ((Posterior.median, post), (Posterior.mean, post.log))
    )


@pytest.mark.parametrize(
    ("model", "data", "error", "saying"),
    [
        (cr.Location("flat", "normal"), [], cr.ImproperPosterior, "infinite mass"),
        (cr.Location("flat", "exp(-abs(z))/sqrt(abs(z))"), [0, 0, 1], cr.ImproperPosterior, "pole"),
        (cr.Scale("1/sigma", "normal"), [0, 0], cr.ImproperPosterior, "σ → 0"),
        (cr.Location("flat", "uniform(0, 1)"), [0, 5], cr.CredenceError, "possible"),
        (cr.Location("flat", "normal"), [1, math.nan], cr.CredenceError, "value 2"),
        (cr.Location("flat", "normal"), ["1", "x"], cr.CredenceError, "value 2"),
        (cr.Location("flat", "normal"), np.ones((2, 2)), cr.CredenceError, "one dimension"),
        (cr.Scale("1/sigma", "lognormal(0, 1)"), [1, -2], cr.CredenceError, "negative"),
        (cr.Scale("1/sigma", "gamma(2, 1)"), [1, 0], cr.CredenceError, "is 0"),
    ],
)
def test_refusals(model, data, error, saying):
    with pytest.raises(error, match=saying):
        model.posterior(data)


def test_an_integral_that_does_not_converge_raises():
    with pytest.raises(cr.AccuracyError):
        location("flat", "cauchy", [0]).expect(lambda t: t * t)
