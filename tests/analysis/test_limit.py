"""Limits against closed forms, published constants, and posteriors with the outliers far out."""

import math
import pickle

import pytest
import sympy as sp

import credence as cr
from credence.analysis.placement import place
from credence.analysis.typical import typical_bulk
from credence.formulas.symbols import OMEGA as W

STUDENT = "student_t(10, 0, sqrt(0.8))"
THESIS = cr.Location(prior=STUDENT, likelihood=STUDENT)
FIVE = [-1, -1, 0, 1, 1]


def test_the_weight_of_the_tie_in_table_2_3():
    found = THESIS.limit(bulk=FIVE, right=6, digits=30)
    assert found.outcome == "split"
    assert abs(sp.Float(found.weight, 40) - sp.Float("0.922679422619281159475959986629", 40)) < 1e-29
    with pytest.raises(cr.CredenceError, match="two parts"):
        found.mean()


def test_the_mean_in_table_2_2_falls_like_a_constant_over_omega():
    assert float(THESIS.limit(bulk=FIVE, right=5).mean_shift * W) == pytest.approx(8.678892123955, rel=1e-9)


@pytest.mark.parametrize(
    ("nu", "constant", "order", "digits"), [(110, 4.1869175556e62, 1, 1e-9), (111, 7.29e63, W, 1e-3)]
)
def test_a_rejected_outlier_can_carry_the_mean(nu, constant, order, digits):
    model = cr.Location(prior=f"student_t({nu}, 0, sqrt({nu - 2}/{nu}))", likelihood=STUDENT)
    assert float(model.limit(bulk=[], right=10).mean_shift * order) == pytest.approx(constant, rel=digits)


def test_rejected_is_the_posterior_without_the_outliers():
    model = cr.Location(prior="normal(0, 10)", likelihood="student_t(3)")
    found = model.limit([0.5, -40, 1.5, 99, 2], left=1, right=1)
    assert found.weight == 0
    assert found.mean() == pytest.approx(model.posterior([0.5, 1.5, 2]).mean(), abs=1e-10)
    assert pickle.loads(pickle.dumps(found)).cdf(1) == found.cdf(1)


def test_laplace_errors_tilt_a_normal_prior():
    found = cr.Location(prior="normal(0, 2)", likelihood="laplace(0, 0.5)").limit(bulk=[], left=3, right=1)
    assert (found.mean(), found.std()) == pytest.approx((-16, 2))


def test_student_errors_tilt_a_scale_by_sigma_to_the_nu():
    found = cr.Scale(prior="gamma(2, 1)", likelihood="student_t(3)").limit(bulk=[], right=2)
    assert (found.mean(), found.var()) == pytest.approx((8, 8))


def test_zeros_in_a_scale_model_count_as_one_over_sigma():
    found = cr.Scale(prior="gamma(4, 1)", likelihood="student_t(3)").limit([0, 0, -50], right=1)
    assert found.mean() == pytest.approx(4 - 2 + 3)


def test_the_law_around_followed_outliers():
    found = cr.Location(prior="laplace(0, 1)", likelihood="normal(0, 1)").limit([50, 53], right=2)
    assert (found.weight, found.mean(), found.var()) == pytest.approx((1, 1.5 - 0.5, 0.5))
    reflected = cr.Location(prior="cauchy(0, 1)", likelihood="student_t(5, 1)").limit(bulk=[], right=1)
    assert reflected.median() == pytest.approx(-1)


@pytest.mark.parametrize(
    ("model", "near", "far", "side"),
    [
        (cr.Location("laplace(3, 1)", "exp(-abs(z))/(1+z^2)^2"), [7, 8], [0, 1, 2.5], 1),
        (cr.Location("exp(-abs(z-1))/(1+z^2)", "exp(-abs(z))/(1+z^2)"), [101.5], [0, 0.75], 1),
        (cr.Location("exp(-abs(z-1))/(1+z^2)", "exp(-abs(z))/(1+z^2)"), [101.5], [0, 0.75], -1),
        (cr.Location("student_t(3, 1, 2)", "student_t(3)"), [0.5], [0, 4], -1),
    ],
)
def test_weight_with_offsets_matches_a_far_posterior(model, near, far, side):
    data = [*near, *(str(side * (10**13 + sp.Rational(offset))) for offset in far)]
    found = model.limit(data, **{"right" if side > 0 else "left": len(far)})
    beyond = model.posterior(data).sf(side * 5e12)
    assert found.weight == pytest.approx(beyond if side > 0 else 1 - beyond, rel=1e-6, abs=1e-12)


def test_the_edge_at_which_the_posterior_piles_up():
    assert cr.Location("uniform(-1, 2)", "normal(0, 1)").limit([0, 9], right=1).edge == 2
    assert cr.Location("flat", "half_normal(1)").limit([3, 4, 9], right=1).edge == 3
    assert cr.Scale("uniform(0, 5)", "normal(0, 1)").limit([1, 90], right=1).edge == pytest.approx(5)


@pytest.mark.parametrize(
    ("model", "near", "omega"),
    [
        (cr.Location("normal(0, 1)", "normal(0, 1)"), [0, 1], 10**9),
        (cr.Location("normal(0, 1)", "exp(-abs(z)^1.5)"), [], 10**9),
        (cr.Location("exp(-abs(z)^1.5)", "normal(0, 1)"), [], -(10**9)),
        (cr.Location("flat", "laplace(0, 1)"), [0], 10**9),
        (cr.Location("laplace(0, 1)", "exp(-abs(z))*(1+z^2)"), [], -(10**9)),
        (cr.Location("normal(0, 1)", "gumbel(0, 1)"), [], -(10**9)),
    ],
)
def test_drift_and_spread_match_a_far_posterior(model, near, omega):
    found = model.limit(bulk=near, **{"right" if omega > 0 else "left": 1})
    far = model.posterior([*near, omega])
    assert float(found.drift.subs(W, abs(omega))) == pytest.approx(far.mean(), rel=1e-3)
    assert float(found.spread.subs(W, abs(omega))) == pytest.approx(far.std(), rel=1e-3)


def test_drift_and_spread_between_exponential_costs():
    model = cr.Scale("gamma(2, 3)", "exponential(1)")
    found, far = model.limit(bulk=[], right=1), model.posterior([math.exp(40)]).log
    assert found.drift == W / 2
    assert float(found.spread.subs(W, 40)) == pytest.approx(far.std(), rel=1e-3)


def test_counts_select_the_most_extreme_values():
    def roles(model, data, **outliers):
        return [one.role for one in place(model.spec, data, **outliers).observations]

    assert roles(THESIS, [3, -9, 8, 0], left=1, right=1) == ["bulk", "left", "right", "bulk"]
    assert roles(THESIS, [3, -9, 8, 0], left=1, right=[1]) == ["bulk", "right", "bulk", "left"]
    assert roles(cr.Scale(likelihood="cauchy"), [3, -9, 0, 0.1], left=1, right=1) == ["bulk", "right", "bulk", "left"]


def test_typical_bulk_is_evenly_spaced_quantiles():
    assert typical_bulk(cr.Location(likelihood="cauchy(0, 2)").spec, 2) == ["-2.0", "2.0"]
    values = typical_bulk(cr.Scale(likelihood="exponential(1)").spec, 2)
    assert list(map(float, values)) == pytest.approx([math.log(4 / 3), math.log(4)], rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ({"right": 1}, "either data"),
        ({"data": [1], "bulk": [1], "right": 1}, "either data"),
        ({"data": [1, 2]}, "no outliers"),
        ({"data": [1, 2], "right": 3}, "cannot be among"),
        ({"bulk": [1, 2], "right": [0]}, "as a count"),
    ],
)
def test_bad_samples_are_refused(arguments, saying):
    with pytest.raises(cr.CredenceError, match=saying):
        THESIS.limit(**arguments)


def test_conflicts_of_one_observation_with_the_prior():
    modes = cr.Location("student_t(2, 10)", "student_t(2)").posterior([0]).modes()
    assert [number for mode in modes for number in mode] == pytest.approx([0.204, 0.5, 9.796, 0.5], abs=5e-4)
    assert cr.Location("student_t(3)", "normal").posterior([10]).mean() == pytest.approx(9.5922, abs=5e-5)
    means = [cr.Location("normal", "student_t(30)").posterior([x]).mean() for x in (5, 10, 15, 30)]
    assert means == pytest.approx([2.206, 2.700, 2.033, 1.034], abs=5e-4)
    assert cr.Location("laplace", "normal").posterior([50]).mean() == pytest.approx(49, abs=1e-9)
