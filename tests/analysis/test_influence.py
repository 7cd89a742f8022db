import math
import pickle

import numpy as np
import pytest
from scipy import optimize

import credence as cr

UNIT_T = "student_t(10, 0, sqrt(0.8))"
TEN = np.linspace(-1, 1, 10)


@pytest.mark.parametrize(
    ("prior", "bulk", "count", "peak"),
    [
        (UNIT_T, [-2, -2, -1, -1, 0, 1, 1, 2, 2], 1, 3.1498),
        (UNIT_T, [-1, -1, 0, 1, 1], 5, 5.1628),
        ("student_t(1000, 0, sqrt(0.998))", [], 10, 23.7175),
    ],
)
def test_peaks_of_the_portfolio_examples(prior, bulk, count, peak):
    model = cr.Location(prior, UNIT_T)
    found = model.influence(bulk, count).peak
    assert found == pytest.approx(peak, abs=5e-5)
    means = [model.posterior([*bulk, *[found + step] * count], digits=15).mean() for step in (-1e-4, 0, 1e-4)]
    assert means[1] == max(means)


def test_normal_errors_give_a_straight_line_with_no_peak():
    curve = cr.Location("normal(0, 1)", "normal(0, 1)").influence([1, 2, 3])
    assert curve.shift == pytest.approx((curve.x - 1.5) / 5, abs=1e-9)
    assert curve.shifts_at(1e20)[0, 0] == pytest.approx(2e19)
    assert curve.peak == curve.peak_shift == curve.rejection_distance() == math.inf


def test_a_laplace_outlier_tilts_a_normal_prior_by_one_at_any_distance():
    curve = cr.Location("normal(0, 1)", "laplace(0, 1)").influence([], side="left")
    assert curve.shifts_at([40, 1e17, 1e200])[:, 0] == pytest.approx(-1, abs=1e-5)
    assert (curve.peak, curve.peak_shift) == (-math.inf, pytest.approx(-1, abs=1e-5))


@pytest.mark.parametrize(
    ("model", "bulk", "count"),
    [
        (cr.Location("flat", "cauchy"), [0, 0.5], 1),
        (cr.Location("flat", "cauchy"), [-1, 0, 1, 300, 301], 1),
        (cr.Location("student_t(5)", "student_t(3, 0, 0.01)"), [], 1),
        (cr.Location("uniform(-1, 1)", "huber(1.345)"), [0.3], 2),
        (cr.Location("normal(0, 3)", "gumbel"), [0.3, 1], 1),
    ],
)
def test_the_curve_matches_separate_fits(model, bulk, count):
    curve = model.influence(bulk, count)
    distances = np.array([0.3, 4, 120.5, 1e4])
    fits = [getattr(model.posterior([*bulk, *[x] * count]), curve.statistic)() for x in curve.position(distances)]
    assert curve.shifts_at(distances)[:, 0] == pytest.approx(fits - curve.baseline, abs=1e-5 * curve.spread[0])


def test_scale_influence_has_its_conjugate_form():
    curve = cr.Scale("inv_gamma(2, 1)", "exponential(1)").influence([1, 2])
    # E log σ = log(1 + Σx) − ψ(2 + n), and ψ(5) − ψ(4) = 1/4.
    assert curve.shift[:60] == pytest.approx(np.log((4 + curve.x[:60]) / 4) - 1 / 4, abs=1e-5)


def test_rejection_distance_is_where_separate_fits_cross_the_tolerance():
    model = cr.Location("flat", "student_t(3)")
    base = model.posterior(TEN)
    crossing = optimize.brentq(lambda x: model.posterior([*TEN, x]).mean() - 0.05 * base.std(), 5, 500)
    assert model.influence(TEN).rejection_distance(0.05) == pytest.approx(crossing, rel=1e-4)
    assert model.influence(TEN).rejection_distance(5) == 0


def test_rejection_that_starts_absurdly_far_is_found_through_the_median():
    curve = cr.Location("student_t(110)", "student_t(10)").influence([], 10)
    assert curve.statistic == "median"
    assert 1e57 < curve.rejection_distance() < 1e60


@pytest.mark.parametrize("likelihood", ["student_t(4)", "lptn(0.95)", "normal"])
def test_location_and_scale_match_separate_fits(likelihood):
    model = cr.LocationScale(likelihood)
    curve = pickle.loads(pickle.dumps(model.influence(TEN)))
    for distance in (1.5, 40.0):
        fit = model.posterior([*TEN, curve.position(distance)])
        shifts = np.array([fit.location.mean(), fit.scale.log.mean()]) - curve.baseline
        assert (np.abs(curve.shifts_at(distance)[0] - shifts) < 1e-3 * curve.spread).all()


@pytest.mark.parametrize("options", [{"count": 0}, {"side": "up"}, {"points": 1}, {"scales": [1, 2]}])
def test_bad_options_are_refused(options):
    with pytest.raises(cr.CredenceError):
        cr.Location("flat", "cauchy").influence(TEN, **options)
