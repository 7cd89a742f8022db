import numpy as np
import pytest
from scipy import special, stats

from credence.errors import AccuracyError
from credence.quadrature.batch import integrate_rows


def test_gamma_integrals_with_poles_means_and_medians():
    shape = np.array([0.2, 0.5, 1.0, 7.5, 400.0])
    nodes = integrate_rows(
        lambda row, anchor, t: (shape[row] - 1) * np.log(anchor + t) - (anchor + t),
        np.zeros((5, 1)),
        1.0,
        lower=0,
        weights=lambda row, anchor, t: [anchor + t],
    )
    assert nodes.log_integral == pytest.approx(special.gammaln(shape), abs=1e-10)
    assert nodes.mean(nodes.anchor + nodes.offset) == pytest.approx(shape, rel=1e-10)
    assert nodes.quantile(0.3) == pytest.approx(stats.gamma.ppf(0.3, shape), rel=1e-8)


def test_convolution_of_cauchy_densities_at_any_distance():
    far = np.array([0.0, 3.0, 1e6, 1e30, 1e100])

    def log_f(row, anchor, t):
        return -2 * np.log(np.hypot(1, anchor + t)) - 2 * np.log(np.hypot(1, (anchor - far[row]) + t))

    nodes = integrate_rows(log_f, np.stack([0 * far, far], axis=1), 1.0)
    assert nodes.log_integral == pytest.approx(np.log(2 * np.pi / (4 + far**2)), abs=1e-10)
    assert nodes.quantile(0.25)[-1] == pytest.approx(0, abs=1e-8)


def test_a_narrow_mode_away_from_every_anchor_is_found_beside_a_wide_one():
    def log_f(row, anchor, t):
        return np.logaddexp(-((anchor + t) ** 2) / 2, -((anchor + t - 5000) ** 2) / 2)

    nodes = integrate_rows(log_f, [[0.0]], 1.0)
    assert nodes.log_integral == pytest.approx(np.log(2 * np.sqrt(2 * np.pi)), abs=1e-10)


def test_a_zero_integrand_has_a_zero_integral():
    nodes = integrate_rows(lambda row, anchor, t: np.where(row == 0, -np.inf, -(t**2)), [[0.0], [0.0]], 1.0)
    assert np.exp(nodes.log_integral) == pytest.approx([0, np.sqrt(np.pi)])


@pytest.mark.parametrize(
    "log_f",
    [
        lambda row, anchor, t: -np.log(3 + np.abs(t)) - 2 * np.log(np.log(3 + np.abs(t))),
        lambda row, anchor, t: 1e12 - t**2,
        lambda row, anchor, t: np.log(t),
    ],
    ids=["slow tail", "rounding", "nan"],
)
def test_a_missed_tolerance_raises(log_f):
    with pytest.raises(AccuracyError):
        integrate_rows(log_f, [[0.0]], 1.0)
