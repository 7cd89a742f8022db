import numpy as np
import pytest
from scipy import stats

import credence as cr

DATA = np.array([0.4, 1.1, 2.0, 2.6, 3.9, 5.0, 1.7, 0.9])
N, MEAN, SD = len(DATA), DATA.mean(), DATA.std(ddof=1)


@pytest.mark.parametrize(
    ("model", "law"),
    [
        (cr.Location("flat", "normal(0, 2)"), stats.norm(MEAN, 2 * np.sqrt(1 + 1 / N))),
        (cr.Scale("inv_gamma(2, 1)", "exponential(1)"), stats.lomax(2 + N, scale=1 + DATA.sum())),
        (cr.LocationScale("normal"), stats.t(N - 1, MEAN, SD * np.sqrt(1 + 1 / N))),
    ],
    ids=["location", "scale", "location-scale"],
)
def test_conjugate_predictive_laws(model, law):
    predictive = model.posterior(DATA).predictive
    points = np.array([0.5, 9.0])
    for method in ("pdf", "logpdf", "cdf", "sf"):
        assert getattr(predictive, method)(points) == pytest.approx(getattr(law, method)(points), rel=1e-8)
    assert predictive.interval(0.9) == pytest.approx(law.interval(0.9), rel=1e-8)
    assert (predictive.mean(), predictive.std()) == pytest.approx((law.mean(), law.std()), rel=1e-8)
    assert stats.kstest(predictive.rvs(2000, rng=1), law.cdf).pvalue > 0.001


def test_a_heavy_far_tail_comes_from_both_the_errors_and_the_posterior():
    predictive = cr.Location("flat", "cauchy").posterior([0]).predictive
    assert predictive.pdf([1, 1e6]) == pytest.approx(stats.cauchy(0, 2).pdf([1, 1e6]), rel=1e-8)
    assert predictive.sf(1e6) == pytest.approx(stats.cauchy(0, 2).sf(1e6), rel=1e-8)
    assert np.isnan(predictive.mean())


def test_kinked_and_narrow_errors():
    laplace = cr.Location("flat", "laplace").posterior([0]).predictive
    assert laplace.pdf([0.7, 30]) == pytest.approx([1.7 * np.exp(-0.7) / 4, 31 * np.exp(-30) / 4], rel=1e-8)
    narrow = cr.Location("normal(0, 1000)", "normal(0, 0.001)").posterior([]).predictive
    assert narrow.pdf(123.4) == pytest.approx(stats.norm(0, np.hypot(1000, 0.001)).pdf(123.4), rel=1e-8)
    assert narrow.cdf(123.4) == pytest.approx(stats.norm(0, np.hypot(1000, 0.001)).cdf(123.4), rel=1e-8)


def test_a_value_too_far_out_to_vouch_for_is_refused():
    predictive = cr.Location("flat", "normal").posterior([0]).predictive
    assert predictive.sf(14) == pytest.approx(stats.norm(0, np.sqrt(2)).sf(14), rel=1e-8, abs=0)
    with pytest.raises(cr.AccuracyError):
        predictive.logpdf(80)


def test_errors_whose_far_quantiles_no_number_holds():
    predictive = cr.Scale("1/sigma", "log_student_t(1)").posterior([1]).predictive
    assert predictive.ppf([0.25, 0.9]) == pytest.approx(np.exp(stats.cauchy(0, 2).ppf([0.25, 0.9])), rel=1e-8)
    assert predictive.pdf(3) == pytest.approx(stats.cauchy(0, 2).pdf(np.log(3)) / 3, rel=1e-8)
