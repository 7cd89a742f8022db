import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import credence as cr

ERRORS = st.sampled_from(["student_t(3)", "laplace", "logistic", "normal", "lptn(0.95)", "exp(-sqrt(abs(z)))", "slash"])
BULK = st.lists(st.integers(-300, 300).map(lambda k: Fraction(k, 100)), min_size=4, max_size=6)
OUTLIERS = st.lists(st.sampled_from([10, -1000, 10**9, -(10**30), 10**300]), max_size=2)
DATA = st.builds(lambda bulk, outliers: [*bulk, *outliers], BULK, OUTLIERS)
few = settings(max_examples=10)


def assert_same_position(a, b, sd):
    assert abs(a - b) <= 2e-10 * sd + 4e-16 * abs(b)


@few
@given(ERRORS, BULK, st.sampled_from([Fraction(1, 3), 10**12, -(10**400)]), st.sampled_from([-200, -3, 0, 150]))
def test_shift_and_scale_equivariance(errors, data, shift, exponent):
    model, unit = cr.Location("flat", errors), Fraction(10) ** exponent
    plain = model.posterior(data)
    moved = model.posterior([shift + unit * x for x in data], scales=[unit] * len(data))
    assert moved.std() == pytest.approx(float(unit) * plain.std(), rel=2e-10, abs=0)
    assert moved.cdf(shift + unit * data[0]) == pytest.approx(plain.cdf(data[0]), rel=2e-10, abs=0)
    assert moved.log_evidence == pytest.approx(
        plain.log_evidence - (len(data) - 1) * exponent * math.log(10), rel=2e-10
    )


@few
@given(ERRORS, DATA, st.randoms())
def test_order_of_the_data_does_not_matter(errors, data, random):
    model = cr.Location("cauchy(1, 5)", errors)
    first, second = model.posterior(data), model.posterior(random.sample(data, len(data)))
    assert_same_position(first.mean(), second.mean(), first.std())


@few
@given(DATA)
def test_normal_is_conjugate(data):
    post, precision = cr.Location("normal(1, 2)", "normal").posterior(data), len(data) + Fraction(1, 4)
    mean, sd = (sum(data) + Fraction(1, 4)) / precision, precision**-0.5
    assert_same_position(post.mean(), float(mean), sd)
    assert post.std() == pytest.approx(sd, rel=1e-10)
    assert post.sf(mean + 20 * Fraction(sd)) == pytest.approx(special.ndtr(-20), rel=1e-10, abs=0)


@few
@given(st.lists(st.floats(1e-100, 1e100), min_size=1, max_size=5))
def test_inverse_gamma_is_conjugate(data):
    post, shape, scale = cr.Scale("inv_gamma(3, 2)", "exponential(1)").posterior(data), 3 + len(data), 2 + sum(data)
    assert post.mean() == pytest.approx(scale / (shape - 1), rel=1e-10)
    assert post.std() == pytest.approx(scale / (shape - 1) / math.sqrt(shape - 2), rel=1e-10)
    assert post.moment(-2) == pytest.approx(shape * (shape + 1) / scale**2, rel=1e-10, abs=0)
    assert post.cdf(scale) == pytest.approx(special.gammaincc(shape, 1), rel=1e-10)
    assert post.log_evidence == pytest.approx(math.log(4) + math.lgamma(shape) - shape * math.log(scale), rel=1e-10)
    assert post.modes()[0].position == pytest.approx(scale / (shape + 1), rel=1e-10)


@few
@given(ERRORS, DATA)
def test_doubles_agree_with_more_digits(errors, data):
    model = cr.Location("student_t(4, 0, 3)", errors)
    doubles, precise = model.posterior(data), model.posterior(data, digits=16)
    assert_same_position(doubles.mean(), precise.mean(), precise.std())
    assert abs(doubles.std() / precise.std() - 1) < 1e-10


@few
@given(ERRORS, BULK, st.sampled_from([1e-30, 1e-4, 0.3, 0.5]))
def test_quantiles_invert_probabilities(errors, data, q):
    post = cr.Location("normal(0, 10)", errors).posterior(data)
    assert post.cdf(post.ppf(q)) == pytest.approx(q, rel=1e-8, abs=0)
    assert post.sf(post.isf(q)) == pytest.approx(q, rel=1e-8, abs=0)
