"""Windows and interpolation against sums written out in full."""

import math

import numpy as np
import pytest

import credence as cr

RNG = np.random.default_rng(0)
SAMPLE = RNG.standard_t(3, 5000)


def by_trapezoid(log_terms, centre, sd):
    """For a smooth peak the trapezoid rule converges geometrically."""
    theta, base = centre + sd * np.arange(-10, 10.1, 0.5), log_terms(centre)
    weights = np.exp([math.fsum(log_terms(t) - base) for t in theta])
    mean = weights @ (theta - centre) / weights.sum()
    return centre + mean, math.sqrt(weights @ (theta - centre - mean) ** 2 / weights.sum())


def assert_moments(post, mean, sd):
    assert abs(post.mean() - mean) <= 1e-10 * sd + 2e-16 * abs(mean)
    assert post.std() == pytest.approx(sd, rel=1e-10)


def test_smooth_errors_with_scales_and_a_rival_cluster():
    x = np.concatenate([SAMPLE, SAMPLE[:4000] + 1e6, [1e100]])
    scales = RNG.uniform(0.5, 2, len(x))
    post = cr.Location("flat", "cauchy").posterior(x, scales=scales)
    assert_moments(post, *by_trapezoid(lambda t: -np.log1p(((x - t) / scales) ** 2), post.mean(), post.std()))


def test_a_scale_in_huge_units():
    post = cr.Scale("1/sigma", "gamma(2, 1)").posterior(data := RNG.gamma(2, 1e200, 2000))
    assert_moments(post, data.sum() / 3999, data.sum() / 3999 / math.sqrt(3998))


def test_normal_errors_that_fit_badly():
    x = np.append(SAMPLE * 1000, 1e12)
    assert_moments(cr.Location("flat", "normal").posterior(x), math.fsum(x) / len(x), len(x) ** -0.5)


def test_a_kink_at_every_observation_and_outliers_that_swamp_doubles():
    x = np.sort(SAMPLE[:1500])
    slopes = len(x) - 2 * np.arange(1, len(x))  # of the log density between neighbours; the outliers cancel
    levels = np.cumsum(np.append(0, slopes * np.diff(x)))
    heights = np.exp(levels - levels.max())
    masses = np.where(slopes, np.diff(heights) / np.where(slopes, slopes, 1), heights[1:] * np.diff(x))
    post = cr.Location("flat", "laplace").posterior(np.append(x, [1e300, -1e17]))
    for k in (700, 760):
        assert post.cdf(x[k]) == pytest.approx(masses[:k].sum() / masses.sum(), rel=1e-10, abs=0)


def test_a_weight_that_outgrows_the_windows():
    post, n = cr.Location("flat", "exponential(1)").posterior(x := np.abs(SAMPLE[:400])), 400
    assert post.expect("exp(-399*t)") == pytest.approx(n * math.exp(-399 * x.min()), rel=1e-10)
