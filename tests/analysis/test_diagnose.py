import numpy as np
import pytest
from scipy import special

import credence as cr

DATA = [-1.2, -0.4, -0.4, 0.1, 0.3, 0.9, 1.1, 2.9, 12.0, -1e9]


def test_normal_errors_have_closed_form_shifts_and_nothing_is_discounted():
    data, scales = np.array([0.0, 1, 2, 30]), np.array([1, 2, 1, 0.5])
    weights = scales**-2
    without = (weights @ data - weights * data) / (weights.sum() - weights)
    found = cr.Location("flat", "normal").diagnose(data, scales)
    assert found.shift == pytest.approx(weights @ data / weights.sum() - without, abs=1e-6)
    assert not found.past_peak.any()


def test_student_errors_match_separate_fits_and_discount_the_far_values():
    model = cr.Location("flat", "student_t(3)")
    found = model.diagnose(DATA)
    without = [model.posterior(np.delete(DATA, i)).mean() for i in range(len(DATA))]
    assert found.shift == pytest.approx(model.posterior(DATA).mean() - np.array(without), abs=1e-6)
    assert list(np.flatnonzero(found.past_peak)) == [7, 8, 9]
    assert (found.outliers("left"), found.outliers("right")) == ([9], [8])


@pytest.mark.parametrize("likelihood", ["laplace", "huber(1.345)", "logistic"])
def test_a_pull_that_levels_off_has_no_peak(likelihood):
    assert not cr.Location("flat", likelihood).diagnose(DATA).past_peak.any()


def test_a_scale_model_with_zero_and_negative_values():
    data = np.array([0, -1.5, 0.5, 2, 0.5, 3])
    # E log σ = (log(Σx²/2) − ψ(n/2))/2.
    full = np.log(data @ data / 2) - special.digamma(3)
    without = np.log((data @ data - data**2) / 2) - special.digamma(2.5)
    assert cr.Scale("1/sigma", "normal").diagnose(data).shift == pytest.approx((full - without) / 2, abs=1e-6)


def test_location_and_scale_match_separate_fits():
    model, data = cr.LocationScale("student_t(4)"), [*np.linspace(-1, 1, 12), 25]
    found = model.diagnose(data)
    means = [[fit.location.mean(), fit.scale.log.mean()] for fit in map(model.posterior, (data, data[:-1], data[1:]))]
    assert found.shifts[[-1, 0]] == pytest.approx(means[0] - np.array(means[1:]), abs=1e-3 * found.spread.min())
    assert list(np.flatnonzero(found.discounted)) == [12]


def test_an_observation_that_the_posterior_needs_has_no_shift():
    assert np.isnan(cr.Location("flat", "normal").diagnose([3.0]).shift).all()
    with pytest.raises(cr.CredenceError, match="no observations"):
        cr.Location("normal", "normal").diagnose([])
