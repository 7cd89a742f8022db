"""The GEP distribution against mpmath's quadrature of its kernel, SciPy's special cases and published values."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import stats

import credence as cr
from credence.densities.gep_law import FlatTopped, Rejection, invertible_envelope
from credence.densities.gep_tails import Shape, tail_of

mp = mpmath.mp.clone()
mp.dps = 20

SHAPES = [
    ("I", (1, 1, 3, -1.5, 2)),
    ("I", (0.5, 2, 0.3, 4, 1.05)),
    ("I", (2, 0.5, -1, -0.5, 2)),
    ("II", (1.5, 0.7, -1, 0, 1.2)),
    ("II", (1, 1, 2.5, 0, 0.3)),
    ("II", (1, 0.001, 30, 0, 1)),
    ("II", (2, 1, 0, 0, 30)),
    ("II", (0.7, 2, 0, 0, 0)),
    ("III", (0, 0, 4, -2, 3)),
    ("III", (0, 0, 1.5, 0.5, 1.5)),
    ("III", (0, 0, 3, 2, math.e)),
    ("IV", (0, 0, 36, 0, 1.711)),
    ("IV", (0, 0, 1.2, 0, 0.5)),
    ("V", (0, 0, 1, 4, 2)),
]
every_shape = pytest.mark.parametrize("shape", [shape for _, shape in SHAPES], ids=str)


def kernel(shape, z):
    gamma, delta, alpha, beta, z0 = map(mp.mpf, shape)
    m = max(abs(mp.mpf(z)), z0)
    return mp.exp(-delta * m**gamma) * m**-alpha * (mp.log(m) ** -beta if beta else 1)


def integral(shape, start, order=0):
    """∫ z^order kernel beyond start, in log z."""
    z0 = shape[4]
    flat = kernel(shape, z0) * (mp.mpf(z0) ** (order + 1) - mp.mpf(start) ** (order + 1)) / (order + 1)
    edge = mp.log(max(start, z0, 1e-25))
    steps = [0, 1e-4, 1e-3, 0.01, 0.1, 0.3, 1, 2, 4, 8, 16] + ([*range(40, 70, 3)] if shape[0] else [100, 1e3, mp.inf])
    height = kernel(shape, mp.exp(edge)) * mp.exp((order + 1) * edge) if z0 or start else 1
    tail = mp.quad(lambda u: kernel(shape, mp.exp(u)) * mp.exp((order + 1) * u) / height, [edge + s for s in steps])
    return max(flat, 0) + tail * height


def test_types():
    assert [cr.GEP(*shape).type for _, shape in SHAPES] == [name for name, _ in SHAPES]


@every_shape
def test_constant_density_and_tail(shape):
    gep, total = cr.GEP(*shape), 2 * integral(shape, 0)
    assert gep.log_constant == pytest.approx(float(-mp.log(total)), abs=1e-11)
    for z in (0.9 * shape[4] + 0.001, 1.3 * shape[4] + 1):
        assert gep.logpdf(-z) == pytest.approx(float(mp.log(kernel(shape, z) / total)), abs=1e-10)
        assert gep.logsf(z) == pytest.approx(float(mp.log(integral(shape, z) / total)), abs=1e-10)
        assert gep.cdf(-z) == gep.sf(z)
    if shape[0] or shape[2] > 3:
        assert gep.var() == pytest.approx(float(2 * integral(shape, 0, 2) / total), rel=1e-10)


@every_shape
def test_quantiles_invert_the_tail(shape):
    gep = cr.GEP(*shape)
    q = np.array([1e-7, 1e-3, 0.1, 0.4, 0.5, 0.77] + ([1e-200] if shape[0] else []))
    assert gep.cdf(gep.ppf(q)) == pytest.approx(q, rel=1e-9, abs=0)
    assert gep.isf(q) == pytest.approx(-gep.ppf(q))


@every_shape
def test_draws_follow_the_law_and_repeat(shape):
    gep = cr.GEP(*shape)
    draws = gep.rvs(40_000, random_state=1)
    assert stats.kstest(draws, gep.cdf).pvalue > 1e-3
    assert np.array_equal(draws, gep.rvs(40_000, random_state=1))


def test_far_tails_do_not_underflow():
    normal = cr.GEP(2, 0.5, 0, 0, 0)
    z = np.array([-3, 0, 30, 50, 1e4, 1e100])
    assert normal.logsf(z) == pytest.approx(stats.norm.logsf(z), rel=1e-12)
    # With a flat top on [−1, 1], a Laplace tail is e^−z/4 times e.
    assert cr.GEP(1, 1, 0, 0, 1).logsf(5000) == pytest.approx(1 - 5000 - math.log(4), rel=1e-14)
    assert cr.GEP(0, 0, 1, 2, 3).logpdf([np.inf, 1e300])[0] < -1e299


def test_special_cases_are_scipys():
    z = np.linspace(-4, 7, 12)
    for ours, theirs in [
        (cr.GEP(1, 1, 0, 0, 0, loc=1, scale=2), stats.laplace(1, 2)),
        (cr.GEP(3, 1, 0, 0, 0), stats.gennorm(3)),
        (cr.LogGEP(2, 0.5, 0, 0, 0, scale=3), stats.lognorm(1, scale=3)),
        (cr.LogGEP(1, 5, 0, 0, 0), stats.loglaplace(5)),
    ]:
        for method in ("pdf", "cdf", "sf"):
            assert getattr(ours, method)(z) == pytest.approx(getattr(theirs, method)(z), rel=1e-10)
        assert ours.stats("mvsk") == pytest.approx(theirs.stats("mvsk"), rel=1e-8)
        assert ours.entropy() == pytest.approx(theirs.entropy())
        assert ours.interval(0.9) == pytest.approx(theirs.interval(0.9))
        assert stats.kstest(ours.rvs(5000, 0), theirs.cdf).pvalue > 1e-3


@pytest.mark.parametrize("shape", [(1, 1, 3, -1.5, 2), (0, 0, 3, 2, 3), (0, 0, 1, 5, 2)])
def test_entropy(shape):
    gep = cr.GEP(*shape)
    total, edge = 2 * integral(shape, 0), mp.log(shape[4])

    def term(u):
        p = kernel(shape, mp.exp(u)) / total
        return -2 * p * mp.log(p) * mp.exp(u)

    tails = mp.quad(term, [edge, 2, 4, 8] + ([] if shape[0] else [50, mp.inf]))
    assert gep.entropy() == pytest.approx(float(term(edge) + tails), rel=1e-9)


def test_moments_exist_exactly_when_the_tail_allows():
    assert cr.GEP(0, 0, 3, 2, "e").var() == pytest.approx(7.712945232157, rel=1e-12)
    assert cr.GEP(0, 0, 3, 1, 3).var() == math.inf
    assert cr.GEP(0, 0, 1.3, 0, 1).absolute_moment(0.3) == math.inf
    assert math.isnan(cr.GEP(0, 0, 1, 2, 3).mean())
    assert cr.GEP(0, 0, 4, 0, 2).absolute_moment(1.5) == pytest.approx(3 * 2**1.5 / (2.5 * 1.5))


def test_moments_of_the_exponential():
    assert cr.LogGEP(0, 0, 9, 0, 1).mean() == cr.LogGEP(1, 1, 1, 0, 1).mean() == math.inf
    for shape in [(1, 1, 3, 0, 1), (1, 2.5, 1, 1, 2), (2, 0.1, 1, 0, 1)]:
        tails = mp.quad(lambda z, shape=shape: mp.cosh(z) * kernel(shape, z), [0, shape[4], 5, 20, mp.inf][:5])
        assert cr.LogGEP(*shape).mean() == pytest.approx(
            float(tails / integral(shape, 0)), rel=1e-4 if shape[1] == 1 else 1e-9
        )


def test_type_five_draws_survive_on_the_log_scale():
    gep = cr.GEP(0, 0, 1, 1.2, 2)
    logs, signs = gep.log_rvs(20_000, random_state=3)
    draws = gep.rvs(20_000, random_state=3)
    assert np.isfinite(logs).all()
    assert np.array_equal(np.sign(draws), signs)
    overflow = 2 * gep.sf(2) * (math.log(2) / 709.78) ** 0.2
    assert np.isinf(draws).mean() == pytest.approx(overflow, abs=0.01)
    assert np.isfinite(cr.LogGEP(0, 0, 1.1, 0, 1).log_rvs(1000, 0)).all()


def test_the_envelope_stops_short_of_a_gamma_shape_of_zero():
    assert invertible_envelope(Shape(1, 1, 3, -1.5, 2)).alpha == pytest.approx(0.99, abs=1e-4)


@pytest.mark.parametrize("shape", [(1, 1, 3, -1.5, 2), (2, 0.5, -1, -0.5, 2), (1, 1, 2.5, 0, 0.3), (0, 0, 3, 2, 2)])
def test_rejection_agrees_with_numerical_inversion(shape):
    shape = Shape(*shape)
    tail = tail_of(shape)
    rejection = Rejection(shape, tail, invertible_envelope(shape))
    assert 0.2 < rejection.acceptance <= 1
    assert FlatTopped(shape)._rejection is not None
    excess = rejection.draw(30_000, np.random.default_rng(0))
    assert stats.kstest(np.exp(tail.log_sf(excess)), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    "shape",
    [(2, 0, 2, 0, 1), (0, 0, 1, 1, 2), (0, 0, 0.5, 0, 1), (0, 0, 2, 1, 1), (1, 1, -3, 0, 1), (1, 1, 1, 0, 0),
     (1, 1, -10, 1, 1.1), (-1, 1, 0, 0, 1), (1, 1, 0, 0, math.nan), (1, 1, 0, 0, "1e400"), (1, 1, "a", 0, 1)],
    ids=str,
)  # fmt: skip
def test_bad_parameters_are_refused(shape):
    with pytest.raises(cr.CredenceError):
        cr.GEP(*shape)


def test_it_is_a_density_and_pickles():
    gep = cr.GEP(0, 0, 3, 2, 2, loc=0.5, scale=2)
    assert cr.density(gep).logpdf(7.0) == pytest.approx(gep.logpdf(7.0))
    assert tuple(cr.p_credence(gep)) == (0, 0, 3, 2)
    assert tuple(cr.log_credence(cr.LogGEP(0, 0, 3, 2, 2))) == (0, 0, 3, 2)
    copy = pickle.loads(pickle.dumps(gep))
    assert copy == gep
    assert np.array_equal(copy.rvs((2, 3), 5), gep.rvs((2, 3), 5))
    assert repr(copy) == "GEP(0, 0, 3, 2, 2, loc=0.5, scale=2)"
