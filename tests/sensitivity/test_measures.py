"""Closed forms, the finite-ε limit that defines each measure, and the cases in which a measure has no value."""

import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

import credence as cr

NORMAL = cr.Location("normal(0, 1)", "normal(0, 1)")
SAMPLE = [1, 2, 3, 4, 9]
ABOVE_ONE = "Piecewise((1, x > 1), (0, True))"
GAUSSIAN_WEIGHTS = {"weight": "exp(-x^2/8)", "other_weight": "exp(-(x-1)^2/2)"}


def test_variance_inflation_in_closed_form():
    s = cr.sensitivity(NORMAL, [2], "normal(0, 2)", "normal(0, 3)")
    assert s.matrix == pytest.approx(np.array([[1.25, -0.75], [-0.75, 1.25]]), rel=1e-10)
    assert s.eigenvalues == pytest.approx([2, 0.5], rel=1e-10)
    assert s.eigenvectors == pytest.approx(np.array([[1, 1], [-1, 1]]) / math.sqrt(2))
    assert s.published_matrix[0, 1] == pytest.approx(1.25 * (4 / 9) ** 2 / (3 / 8) ** 2, rel=1e-10)
    assert s.influence(0.5) == pytest.approx([0.5625], rel=1e-9)
    assert s.s33 is None


def test_shifts_give_a_matrix_of_rank_one():
    s = cr.sensitivity(NORMAL, [1.5, 0, 2], "normal(1, 1)", "normal(0.5, 1)")
    assert (s.s11, s.s22, s.gdet) == pytest.approx((1 / 4, 3 / 4, 1), rel=1e-10)
    assert s.eigenvalues[1] == 0


def test_a_tiny_eigenvalue_is_not_taken_for_zero():
    s = cr.sensitivity(cr.Location("normal(0, 1e4)", "normal"), [2], "normal(0, 2e4)", "normal(0, 3)")
    variance = 1 / (1 + 1e-8)
    assert s.gdet == pytest.approx(8 * variance**3 * 1e-16, rel=1e-7, abs=0)


def test_data_far_from_zero_keep_their_digits():
    s = cr.sensitivity(cr.Location("normal(1e12 + 0.1, 1)", "normal"), ["1000000000002.1"], likelihood="normal(0, 3)")
    assert s.s22 == pytest.approx(1.25, rel=1e-10)


@pytest.mark.parametrize(
    ("model", "data", "towards", "direction", "name"),
    [
        (NORMAL, [2], {"prior": "cauchy"}, "prior", "s11"),
        (NORMAL, [2, -1], {"likelihood": "student_t(3)"}, "likelihood", "s22"),
        (NORMAL, [2], {"likelihood": "normal(0, 2)", "weight": ABOVE_ONE}, "likelihood", "s22"),
        (NORMAL, [2], {"prior": "normal(1, 2)", "weight": ABOVE_ONE}, "prior", "s11"),
        (NORMAL, [1, 0], GAUSSIAN_WEIGHTS, "weight", "s33"),
        (NORMAL, [1], GAUSSIAN_WEIGHTS | {"weight_path": "linear"}, "weight", "s33"),
        (NORMAL, [2], {"prior": "power", "divergence": "chi2", "posterior_divergence": "hellinger"}, "prior", "s11"),
        (NORMAL, [2], {"likelihood": "laplace", "divergence": "-log(t)"}, "likelihood", "s22"),
        (
            cr.Scale("inv_gamma(3, 2)", "exponential"),
            [1.5],
            {"likelihood": "power", "weight": "x"},
            "likelihood",
            "s22",
        ),
        (cr.Model("gamma(3, 1)", "poisson(theta)"), [5], {"likelihood": "poisson(1 + theta)"}, "likelihood", "s22"),
        (cr.LocationScale("logistic", scale_prior="gamma(3, 1)"), SAMPLE, {"scale_prior": "lognormal"}, "prior", "s11"),
        (cr.LocationScale("logistic"), SAMPLE, {"likelihood": "student_t(3)"}, "likelihood", "s22"),
    ],
)
def test_the_finite_ratio_tends_to_the_measure(model, data, towards, direction, name):
    s = cr.sensitivity(model, data, **towards)
    coarse, fine = (s.divergence(direction, epsilon).ratio for epsilon in (2e-4, 1e-4))
    assert 2 * fine - coarse == pytest.approx(getattr(s, name), rel=1e-5)


def test_the_mixed_terms_are_limits_too():
    """Along ε1 = ε2 = ε the posterior is normal, and 2·KL/ε² tends to V1·s11 + 2√(V1·V2)·cross + V2·s22."""
    s, epsilon = cr.sensitivity(NORMAL, [2], "normal(0, 2)", "normal(0, 3)"), 1e-5
    v = 1 / (2 - epsilon * (3 / 4 + 8 / 9))
    m = 2 * (1 - epsilon * 8 / 9) * v
    divergence = (2 * v - 1 - math.log(2 * v) + 2 * (m - 1) ** 2) / 2
    roots = np.sqrt([s.model_variance("prior"), s.model_variance("likelihood")])
    assert 2 * divergence / epsilon**2 == pytest.approx(roots @ s.matrix @ roots, rel=1e-4)
    ratio = s.divergence("likelihood", epsilon).posterior / s.divergence("prior", epsilon).model
    assert ratio == pytest.approx(s.s12, rel=1e-4)


def test_divergence_at_a_large_step():
    found = cr.sensitivity(NORMAL, [2], "normal(3, 1)", divergence="hellinger").divergence("prior", 0.5)
    assert (found.posterior, found.model) == pytest.approx([2 - 2 * math.exp(-d / 8) for d in (1.125, 2.25)], rel=1e-9)


def test_weights_on_both_paths():
    assert cr.sensitivity(NORMAL, [1], **GAUSSIAN_WEIGHTS).s33 == pytest.approx(0.022774146695715323, rel=1e-9)
    assert cr.sensitivity(NORMAL, [1], **GAUSSIAN_WEIGHTS, weight_path="linear").s33 == pytest.approx(
        0.150004, abs=1e-6
    )


def test_weighted_posteriors():
    biased = cr.sensitivity(cr.Scale("inv_gamma(3, 2)", "exponential"), [1.5], weight="x").posterior
    assert biased.mean() == pytest.approx(3.5 / 4, rel=1e-10)
    theta = np.linspace(-12, 12, 2001)
    mass = stats.norm.pdf(theta) * stats.norm.pdf(2 - theta) / stats.norm.cdf(theta - 1)
    selected = cr.sensitivity(NORMAL, [2], weight=ABOVE_ONE).posterior
    assert selected.mean() == pytest.approx(np.average(theta, weights=mass), rel=1e-9)


def test_power_scaling_matches_the_conjugate_posterior():
    """With powers a and b the posterior is Gamma(2a + 1 + 9b, a + 2b)."""
    s = cr.sensitivity(cr.Model("gamma(3, 1)", "poisson(theta)"), [2, 7], "power", "power")
    for direction, shape, rate in (("prior", 2, 1), ("likelihood", 9, 2)):
        expected = shape / 3 - 12 * rate / 9, shape / (6 * math.sqrt(12)) - math.sqrt(12) * rate / 9, math.sqrt(12) / 3
        assert s.effect(direction)[:3] == pytest.approx(expected, rel=1e-9)
        # The score is shape·log θ − rate·θ, and Cov(log θ, θ) = 1/3.
        variance = shape**2 * special.polygamma(1, 12) - 2 * shape * rate / 3 + rate**2 * 12 / 9
        assert s.effect(direction).pull == pytest.approx(math.sqrt(variance), rel=1e-9)


def test_location_and_scale_in_closed_form():
    """Normal errors, flat μ: the precision is Gamma(a + 2, b + 19.4), and the score for b is linear in it."""
    model = cr.LocationScale("normal", scale_prior="sigma^-7 * exp(-2/sigma^2)")
    s = cr.sensitivity(model, SAMPLE, scale_prior="sigma^-7 * exp(-1/sigma^2)")
    assert s.s11 == pytest.approx((5 / 21.4**2) / (3 / 2**2), rel=1e-7)
    assert s.effect("prior", "location").mean == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(
    ("model", "towards", "scales", "delta"),
    [
        (cr.Location("normal(0, 5)", "student_t(4)"), ("cauchy", "laplace"), [1, 2, 1, 1], 0.3),
        (NORMAL, ("cauchy", "cauchy"), None, 40),
        (cr.Scale("lognormal", "normal"), ("half_cauchy", "student_t(3)"), None, -1.5),
        (cr.Model("gamma(3, 1)", "poisson(theta)"), ("lognormal", "poisson(1 + theta)"), None, 1),
    ],
)
def test_influence_is_the_change_in_gdet(model, towards, scales, delta):
    data = np.array([1.0, 2, 2, 7])
    s = cr.sensitivity(model, data, *towards, scales=scales)
    moved = [cr.sensitivity(model, data + delta * row, *towards, scales=scales).gdet for row in np.eye(4)]
    assert s.influence(delta) == pytest.approx(np.abs(np.array(moved) / s.gdet - 1), rel=1e-7)


def test_an_impossible_move_has_no_influence():
    s = cr.sensitivity(cr.Model("beta(2, 3)", "binomial(10, theta)"), [10, 3], "beta(1, 1)")
    assert np.isnan(s.influence(1)).tolist() == [True, False]
    with pytest.raises(cr.CredenceError, match="whole numbers"):
        s.influence(0.5)


@pytest.mark.parametrize(
    ("model", "towards", "name"),
    [
        (cr.Location("cauchy", "normal"), {"prior": "normal"}, "s11"),
        (cr.Location("student_t(4)", "normal"), {"prior": "normal"}, "s11"),
        (cr.Location("normal", "student_t(3)"), {"likelihood": "normal"}, "s22"),
        (cr.Scale("gamma(2, 1)", "exponential"), {"prior": "inv_gamma(3, 2)"}, "s11"),
        (cr.Model("cauchy", "normal(theta, 1)"), {"likelihood": "normal(2*theta, 1)"}, "s22"),
        (cr.Model("half_cauchy", "poisson(theta)"), {"likelihood": "poisson(2*theta)"}, "s22"),
    ],
)
def test_infinite_variance_gives_zero_and_a_warning(model, towards, name):
    s = cr.sensitivity(model, [2], **towards)
    assert getattr(s, name) == 0
    assert "does not mean that the posterior is robust" in repr(s)


def test_a_variance_that_is_barely_finite():
    """θ² has variance 2ν²(ν − 1)/((ν − 2)²(ν − 4)) under Student's law."""
    s = cr.sensitivity(cr.Location("student_t(4.5)", "normal"), [2], prior="exp(-z^2)*(1 + z^2/4.5)^-2.75")
    assert s.model_variance("prior") == pytest.approx(2 * 4.5**2 * 3.5 / (2.5**2 * 0.5), rel=1e-8)


def test_an_improper_prior_has_an_effect_but_no_ratio():
    s = cr.sensitivity(cr.Location(likelihood="normal"), [1, 3], "normal(0, 10)", "normal(1, 1)")
    assert s.s22 == pytest.approx(1, rel=1e-10)
    assert s.effect("prior").mean == pytest.approx(-2 * 0.5 / 100, rel=1e-9)
    with pytest.raises(cr.CredenceError, match="improper"):
        s.s11  # noqa: B018


def test_infinity_over_infinity_has_no_value():
    s = cr.sensitivity(cr.Location("cauchy", "cauchy"), [2], "normal")
    assert s.measures() == {"s11": None}


@pytest.mark.parametrize(
    ("model", "towards", "message"),
    [
        (NORMAL, {}, "nothing is perturbed"),
        (NORMAL, {"prior": "gamma(2, 1)"}, "different supports"),
        (NORMAL, {"likelihood": "uniform(-9, 9)"}, "different supports"),
        (cr.Model("beta(2, 2)", "binomial(5, theta)"), {"likelihood": "poisson(5*theta)"}, "different supports"),
        (NORMAL, {"prior": "normal"}, "not changed"),
        (NORMAL, {"weight": "x"}, "negative"),
        (NORMAL, {"weight": "exp(x^2)"}, "no finite mean"),
        (NORMAL, {"weight": "Piecewise((1, x > 3), (0, True))"}, "weight 0"),
        (cr.Scale("lognormal", "exponential"), {"weight": "x", "other_weight": "x^2"}, "finite integral"),
        (NORMAL, {"prior": "cauchy", "divergence": "abs(t - 1)"}, "total variation"),
        (NORMAL, {"prior": "cauchy", "divergence": "log(t)"}, "second derivative"),
        (cr.LocationScale("normal"), {"prior": "cauchy"}, "two priors"),
    ],
)
def test_refusals(model, towards, message):
    with pytest.raises(cr.CredenceError, match=message):
        cr.sensitivity(model, [2], **towards)


def test_results_pickle():
    s = cr.sensitivity(cr.Model("normal", "normal(theta, 1)"), [2], "cauchy", "normal(theta, 2)", ABOVE_ONE)
    assert repr(pickle.loads(pickle.dumps(s))) == repr(s)
