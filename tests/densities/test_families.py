"""Named families, weighted sums, symbolic parameters and what can be done with a Density."""

import json
import math
import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from credence import CredenceError, DensityError
from credence.densities import Density, as_scale_prior, density, parse_family, scale_from_interval
from credence.densities.families import FAMILIES
from credence.formulas.symbols import Z

IN_SCIPY = {
    "normal(1, 2)": stats.norm(1, 2),
    "student_t(2.5, -1, 3)": stats.t(2.5, -1, 3),
    "cauchy(1, 0.5)": stats.cauchy(1, 0.5),
    "laplace(1, 2)": stats.laplace(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "gumbel(1, 2)": stats.gumbel_r(1, 2),
    "skew_normal(1, 2, -4)": stats.skewnorm(-4, 1, 2),
    "exp_power(0.7, 1, 2)": stats.gennorm(0.7, 1, 2),
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=math.e),
    "log_laplace(0, 0.25)": stats.loglaplace(4),
    "half_normal(2)": stats.halfnorm(0, 2),
    "half_cauchy(2)": stats.halfcauchy(0, 2),
    "exponential(4)": stats.expon(0, 0.25),
    "gamma(0.5, 4)": stats.gamma(0.5, 0, 0.25),
    "chi_square(3)": stats.chi2(3),
    "inv_gamma(3, 2)": stats.invgamma(3, 0, 2),
    "weibull(1.5, 2)": stats.weibull_min(1.5, 0, 2),
    "frechet(1.5, 2)": stats.invweibull(1.5, 0, 2),
    "pareto(2, 3)": stats.pareto(3, 0, 2),
    "beta(2, 0.5)": stats.beta(2, 0.5),
}
OTHERS = [
    "huber(1.345, 1, 2)", "slash(1, 2)", "horseshoe(0, 2)", "lptn(0.9, 1, 2)", "half_student_t(3, 2)",
    "log_student_t(3, 1, 2)", "log_cauchy(0, 1)", "log_lptn(0.95)", "log_gep(1, 2, 0, 0, 1)", "gep(2, 0.5, 0, 0, 0)",
    "gep(1.5, 2, -1, 0, 1)", "gep(0, 0, 3, 2, e)", "gep(0, 0, 3, 0, 2)", "gep(0, 0, 1, 2, 3)",
    "0.9*normal(0, 1) + 0.1*cauchy(0, 1)", "(huber() + 2*gamma(2, 1))/7", "uniform(0, 1) + uniform(2, 4)",
]  # fmt: skip


def test_every_family_is_tested():
    assert {text.partition("(")[0] for text in (*IN_SCIPY, *OTHERS, "flat")} >= FAMILIES.keys()


@pytest.mark.parametrize("text", IN_SCIPY)
def test_family_matches_scipy(text):
    law, reference = density(text), IN_SCIPY[text]
    points = reference.ppf([0.001, 0.3, 0.6, 0.999])
    np.testing.assert_allclose(law.logpdf(points), reference.logpdf(points), rtol=1e-9, atol=1e-12)
    assert tuple(map(float, law.support)) == reference.support()


@pytest.mark.parametrize("text", OTHERS)
def test_closed_normaliser_matches_quadrature(text):
    law = density(text)
    law = law.on_log_scale() if text.startswith("log_") else law
    assert float(law.log_normaliser) == pytest.approx(law.distribution().log_integral, abs=1e-9)


def test_lptn_has_the_published_index():
    kernel = density("lptn(0.95)").logpdf([1e10, 1e100]) + np.log([1e10, 1e100])
    assert (kernel[0] - kernel[1]) / math.log(10) - 1 == pytest.approx(3.083353622, abs=1e-9)


@pytest.mark.parametrize(
    "spelling", ["StudentT(3, sigma=2)", "STUDENT_T(nu=3, mu=0, sigma=2)", "t(df=3, scale=2)", " student_t(3.0,0,4/2) "]
)
def test_spellings(spelling):
    assert density(spelling).family == ("student_t", (3, 0, 2))


def test_gamma_and_beta_are_functions_inside_a_formula():
    assert density("beta(2, 3)").support == (0, 1)
    assert density("beta(2, 3)*exp(-z^2)").support == (-sp.oo, sp.oo)
    assert density("gamma(2)*normal(0, 1)").family == ("normal", (0, 1))


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("studnet_t(3)", "did you mean student_t"),
        ("noraml", "did you mean normal"),
        ("student_t", "needs a value for nu"),
        ("student_t(-1)", "must be positive"),
        ("student_t(-nu)", "must be positive"),
        ("normal(0, 1, 2)", "at most 2"),
        ("normal(0, mu=1)", "twice"),
        ("normal(foo=1)", "no parameter foo"),
        ("normal(0, oo)", "finite"),
        ("normal(0, sqrt(-1))", "finite real"),
        ("normal(omega, 1)", "distance of the outliers"),
        ("uniform(1, 0)", "a below b"),
        ("lptn(0.5)", "0.6827"),
        ("normal(0, 1)*z", "stands alone"),
        ("normal(0, 1) - cauchy(0, 1)", "weights must be positive"),
        ("flat", "only a prior"),
        ("gep(0, 0, 1, 1, 2)", "not integrable"),
        ("gep(2, 0, 2, 0, 1)", "both 0 or both positive"),
        ("gep(0, 0, 2, 1, 1)", "z0 above 1"),
        ("gep(1, 1, 2, 0, 0)", "z0 above 0"),
        ("gep(1, 1, -2, 0, 1.1)", "unimodal"),
        ("gep(1, 1, -10, 1, 1.1)", "unimodal"),  # it decreases at z0 and rises again further out
    ],
)
def test_refusals(text, saying):
    with pytest.raises(DensityError, match=saying):
        density(text)


@pytest.mark.parametrize("text", ["gep(1, 1, -2, 1, 1.1)", "gep(1, 1, -2, 0, 2)", "gep(0, 0, 2, -2, e)"])
def test_gep_may_be_just_unimodal(text):
    assert np.all(np.diff(density(text).logpdf(np.linspace(0, 30, 300))) <= 1e-12)


def test_symbolic_parameters():
    law = density("student_t(nu, m, s)")
    assert {str(p): p.is_positive for p in law.parameters} == {"nu": True, "m": None, "s": True}
    assert law.subs(nu=3, m=-1, s=0.5).pdf(0.3) == pytest.approx(stats.t(3, -1, 0.5).pdf(0.3), rel=1e-13)
    with pytest.raises(DensityError, match="is positive"):
        law.subs(nu=-3)
    with pytest.raises(DensityError, match="no parameter 'k'"):
        law.subs(k=1)
    with pytest.raises(DensityError, match="give values first"):
        law.pdf(0)


def test_assumptions():
    with pytest.raises(DensityError, match="needs a < 1"):
        density("exp_power(a)", assume="a < 1").subs(a=2)
    with pytest.raises(DensityError, match="contradicts"):
        density("exp_power(a)", assume=["a < 1", "a > 2"])
    with pytest.raises(DensityError, match="not a parameter"):
        density("exp_power(a)", assume="b < 1")
    with pytest.raises(DensityError, match="needs a > 1/2"):
        density("(1 + z^2)^(-a)").subs(a=0.5)
    with pytest.raises(DensityError, match="fails for w = 2"):
        density("w*normal + (1 - w)*cauchy").subs(w=2)


def test_arguments_may_hold_a_model_parameter():
    theta = sp.Symbol("theta", real=True)
    law = parse_family("normal(theta, sqrt(1 + theta**2))", {"theta": theta})
    value = (law.log_kernel - law.log_normaliser).subs({theta: -2, Z: 1})
    assert float(value) == pytest.approx(stats.norm(-2, 5**0.5).logpdf(1), rel=1e-14)


def test_affine_with_a_negative_scale():
    law, points = density("gamma(0.5, 1)").affine(3, -2), np.array([-4, 1, 2.9])
    assert (law.support, law.poles) == ((-sp.oo, 3), (3,))
    np.testing.assert_allclose(law.pdf(points), stats.gamma(0.5).pdf((3 - points) / 2) / 2, rtol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("text", ["gumbel(1, 2)", "lptn(0.95)", "gep(0, 0, 3, 2, e)", "uniform(-3, 2)"])
def test_log_scale(text, sign):
    law, u = density(text), np.array([-3, 0.5, 2])
    np.testing.assert_allclose(law.on_log_scale(sign).logpdf(u), u + law.logpdf(sign * np.exp(u)), rtol=1e-12)


def test_log_families_map_back():
    assert density("log_student_t(3, 1, 2)").on_log_scale().log_kernel == density("student_t(3, 1, 2)").log_kernel
    assert density("1/sigma", "positive", improper=True).on_log_scale().log_kernel == 0
    scaled = density("lognormal(0, 1)").affine(0, 5).on_log_scale()
    assert scaled.logpdf(1.0) == pytest.approx(stats.norm(math.log(5)).logpdf(1), rel=1e-13)
    with pytest.raises(DensityError, match="no mass"):
        density("gamma(2, 1)").on_log_scale(-1)


def test_priors_on_a_scale():
    assert as_scale_prior("cauchy(0, 2)").pdf(1.0) == pytest.approx(stats.halfcauchy(0, 2).pdf(1), rel=1e-13)
    assert as_scale_prior("normal(-3, 1)").pdf(0.5) == pytest.approx(stats.truncnorm(3, np.inf, -3).pdf(0.5), rel=1e-9)
    assert [as_scale_prior(text).proper for text in ("flat", "1/sigma", "exp(-sigma)")] == [False, False, True]
    assert density("flat", (0, 4)).pdf(1.0) == pytest.approx(0.25, rel=1e-10)


@pytest.mark.parametrize("support", ["everywhere", (1, 0), (1, 2, 3), (0, float("nan")), 5])
def test_bad_supports(support):
    with pytest.raises(DensityError):
        density("normal(0, 1)", support)


def test_numbers_of_a_typed_formula():
    law, reference = density("1/(1 + x^2/3)^2"), stats.t(3)
    assert law.logpdf(1e200) == pytest.approx(math.log(6 * 3**0.5 / math.pi) - 800 * math.log(10), rel=1e-12)
    assert law.cdf(1.5) == pytest.approx(reference.cdf(1.5), rel=1e-10)
    assert law.sf(1e6) == pytest.approx(reference.sf(1e6), rel=1e-9, abs=0)
    assert law.ppf(0.975) == pytest.approx(reference.ppf(0.975), rel=1e-9)
    assert stats.kstest(law.rvs(500, rng=1), reference.cdf).pvalue > 0.01
    assert abs(sp.Float(law.log_constant(30), 40) - sp.log(sp.pi * sp.sqrt(3) / 2).evalf(40)) < 1e-29
    assert law.distribution().moment(4) == math.inf


def test_a_component_without_a_closed_constant_gets_its_weight():
    law = density("gep(1, 1, 1, 1, 2) + 3*uniform(100, 101)")
    assert integrate.quad(law.pdf, -60, 60, points=[-2, 2])[0] == pytest.approx(0.25, rel=1e-8)


@pytest.mark.parametrize("text", [*IN_SCIPY, *OTHERS, "exp(-abs(z - m)^a)", "w*normal + (1 - w)*cauchy"])
def test_json_and_pickle(text):
    law = density(text)
    assert Density.from_json(json.loads(json.dumps(law.to_json()))) == law
    assert pickle.loads(pickle.dumps(law)) == law


@pytest.mark.parametrize("change", [{"log_kernel": "__import__('os')"}, {"support": ["0"]}, {"more": 1}, {"name": 1}])
def test_a_damaged_record_is_refused(change):
    with pytest.raises(DensityError):
        Density.from_json(density("normal").to_json() | change)


@pytest.mark.parametrize("likelihood", ["log_student_t(3)", "student_t(3)"])
def test_scales_of_the_experts_in_desgagne_table_3_1(likelihood):
    intervals = [(1.8, 11.25), (0.8, 3.2), (2.5, 6.4), (2.875, 7.36), (3.25, 8.32), (7.5, 12.675)]
    scales = [scale_from_interval(low, high, likelihood, log=True) for low, high in intervals]
    assert np.round(scales, 3).tolist() == [0.288, 0.218, 0.148, 0.148, 0.148, 0.082]


def test_scale_from_interval_on_the_line():
    assert scale_from_interval(2, 8, "normal", level=0.9) == pytest.approx(3 / stats.norm.ppf(0.95), rel=1e-9)
    for arguments in [(8, 2, "normal"), (2, 8, "normal", 95), (-1, 8, "lognormal", 0.9, True)]:
        with pytest.raises(CredenceError):
            scale_from_interval(*arguments)
