"""SciPy's and SymPy's distributions against their own densities."""

import json
import pickle

import numpy as np
import pytest
import sympy as sp
import sympy.stats
from scipy import stats
from scipy.stats._distr_params import distcont

from credence import DensityError
from credence.densities import Density, density
from credence.densities.scipy_stated import ENDS, ScipyLaw
from credence.densities.scipy_table import FORMULAS
from credence.formulas.parse import exact
from credence.formulas.symbols import Z

OTHER_FORMS = [
    ("genextreme", (0.4,)), ("genextreme", (0,)), ("genpareto", (-0.3,)), ("genpareto", (0,)), ("kappa4", (2, 0.2)),
    ("kappa4", (0.3, -0.2)), ("kappa4", (-0.3, -0.2)), ("levy_stable", (2, 0.3)), ("levy_stable", (0.5, -1)),
    ("levy_stable", (1, 0)), ("levy_stable", (1, 0.5)), ("ncf", (3, 4, 0)), ("nct", (3, -1)), ("ncx2", (3, 0)),
    ("pearson3", (0,)), ("rice", (0,)), ("t", (np.inf,)), ("triang", (0,)), ("triang", (1,)), ("irwinhall", (1,)),
    ("truncnorm", (3, np.inf)), ("truncweibull_min", (2, 0, np.inf)), ("tukeylambda", (0,)), ("tukeylambda", (2,)),
]  # fmt: skip


def test_every_continuous_distribution_is_known():
    names = {name for name in dir(stats) if isinstance(getattr(stats, name), stats.rv_continuous)}
    assert names == FORMULAS.keys() | ENDS.keys()


@pytest.mark.parametrize(("name", "shapes"), [*distcont, *OTHER_FORMS], ids=str)
def test_frozen_matches_scipy(name, shapes):
    frozen = getattr(stats, name)(*shapes, loc=0.3, scale=1.7)
    law = density(frozen)
    slow = name in ("levy_stable", "studentized_range")
    points = np.array([1.0, 2.0, 5.0]) * (-1 if shapes == (0.5, -1) else 1) if slow else frozen.ppf([0.02, 0.4, 0.97])
    np.testing.assert_allclose(law.logpdf(points), np.log(frozen.pdf(points)), rtol=1e-8, atol=1e-9)
    if name not in ("pearson3", "vonmises", "levy_stable"):  # for these SciPy always reports the whole line
        np.testing.assert_allclose([float(end) for end in law.support], frozen.support(), rtol=1e-12)
    assert pickle.loads(pickle.dumps(law)) == law
    assert Density.from_json(json.loads(json.dumps(law.to_json()))) == law


def test_stable_laws_in_either_parameterisation():
    frozen = stats.levy_stable(1.5, 0.5)
    frozen.parameterization = "S0"
    assert density(frozen).pdf(0.7) == pytest.approx(frozen.pdf(0.7), rel=1e-8)


@pytest.mark.parametrize(
    ("name", "shapes", "end", "point"),
    [
        ("levy_stable", (1.8, -0.5), sp.oo, 200),
        ("levy_stable", (0.6, 0.3), -sp.oo, -3000),
        ("levy_stable", (1.5, -1), sp.oo, 6),
        ("levy_stable", (0.7, 1), 0, 0.75),
        ("landau", (), sp.oo, 1e4),
        ("landau", (), -sp.oo, -4),
        ("studentized_range", (12, 2.5), sp.oo, 300),
        ("studentized_range", (3, 10), 0, 0.01),
        ("kstwobign", (), sp.oo, 1.5),
        ("kstwobign", (), 0, 0.6),
        ("ksone", (10,), 0, 0.05),
        ("ksone", (10,), 1, 0.95),
        ("kstwo", (5,), sp.Rational(1, 10), 0.15),
        ("kstwo", (5,), 1, 0.9),
        ("irwinhall", (4,), 4, 3.5),
        ("tukeylambda", (-0.5,), -sp.oo, -300),
        ("tukeylambda", (0.25,), 4, 3.6),
        ("tukeylambda", (4,), sp.Rational(1, 4), 0.2499),
    ],
)
def test_stated_asymptote_is_within_its_stated_error(name, shapes, end, point):
    known, error = ScipyLaw(name, tuple(map(exact, shapes))).asymptote(sp.sympify(end), 1)
    missed = abs(float(known.subs(Z, point)) - np.log(getattr(stats, name)(*shapes).pdf(point)))
    constant = 150 if name == "studentized_range" else 10
    assert missed <= min(0.03, constant * float(error.subs(Z, point)) + 1e-7)


def test_studentized_range_of_two_is_a_folded_student_far_into_its_tail():
    points = np.array([0.5, 3, 70, 1e4, 1e100])
    folded = np.log(2**0.5) + density("student_t(10)").logpdf(points / 2**0.5)
    np.testing.assert_allclose(density(stats.studentized_range(2, 10)).logpdf(points), folded, rtol=1e-10)


def test_stated_laws_have_values_where_scipy_underflows():
    assert density(stats.kstwobign()).logpdf(100.0) == pytest.approx(np.log(800) - 20_000, rel=1e-14)
    slope = np.diff(density(stats.levy_stable(1.5, 0)).logpdf([1e200, 1e201]))[0] / np.log(10)
    assert slope == pytest.approx(-2.5, rel=1e-11)


NORMAL = stats.Normal(mu=1, sigma=2)
GAMMA = stats.make_distribution(stats.gamma)(a=2.5)
STUDENT = stats.make_distribution(stats.t)(df=3)


@pytest.mark.parametrize(
    "variable",
    [
        stats.Normal(), stats.Uniform(a=0, b=2), stats.Logistic(), -2 * GAMMA + 1, stats.exp(STUDENT), stats.log(GAMMA),
        abs(NORMAL), abs(STUDENT), NORMAL**2, NORMAL**3, 1 / GAMMA, 1 / -GAMMA, 0.5**NORMAL,
        stats.truncate(STUDENT, lb=5), stats.order_statistic(NORMAL, r=2, n=5),
        stats.Mixture([NORMAL, STUDENT, GAMMA], weights=[0.2, 0.3, 0.5]),
        stats.Mixture([stats.truncate(NORMAL, 0, 3), STUDENT]),
    ],
)  # fmt: skip
def test_random_variable_matches_scipy(variable):
    law, points = density(variable), variable.icdf(np.array([0.1, 0.45, 0.9]))
    np.testing.assert_allclose(law.logpdf(points), variable.logpdf(points), rtol=1e-8, atol=1e-9)
    assert tuple(map(float, law.support)) == variable.support()


def test_histogram():
    histogram = stats.rv_histogram(([0, 1, 0, 2], [-1, 0, 1, 2, 4]), density=False)
    points = [-0.5, 0.5, 1.5, 3]
    np.testing.assert_allclose(density(histogram).pdf(points), histogram.pdf(points), rtol=1e-12)


class _OwnNormal(stats.rv_continuous):
    def _pdf(self, x):
        return 1 / (np.pi * (1 + x**2))


X = sp.Symbol("x")


@pytest.mark.parametrize(
    ("spec", "saying"),
    [
        (stats.t, "needs its shapes"),
        (stats.t(-1), "outside the range"),
        (stats.norm([0, 1]), "arrays"),
        (stats.poisson(2), "not a continuous"),
        (stats.Normal, "call it"),
        (_OwnNormal(name="norm")(), "not one of SciPy's own"),
        (lambda z: 1 / (1 + z**2), "give its formula"),
        (None, "a density is text"),
        (sympy.stats.Poisson("P", 1), "continuous"),
        (sp.Function("f")(X), "not supported"),
        (X > 1, "not a formula"),
    ],
)
def test_refusals(spec, saying):
    with pytest.raises(DensityError, match=saying):
        density(spec)


SYMPY_NORMAL = sympy.stats.Normal("N", 0.1, 2)


@pytest.mark.parametrize(
    ("spec", "reference"),
    [
        (sympy.stats.StudentT("T", 3), stats.t(3)),
        (sympy.stats.Gamma("G", 2.5, 2), stats.gamma(2.5, scale=2)),
        (sympy.stats.Triangular("T", 0, 2, 1), stats.triang(0.5, scale=2)),
        (sympy.stats.Kumaraswamy("K", 2, 1), stats.beta(2, 1)),
        (sympy.stats.UniformSum("U", 3), stats.irwinhall(3)),
        (sympy.stats.BetaNoncentral("B", 2, 3, 0), stats.beta(2, 3)),
        (1 - 2 * SYMPY_NORMAL, stats.norm(0.8, 4)),
        (sp.exp(SYMPY_NORMAL), stats.lognorm(2, scale=np.exp(0.1))),
        ((SYMPY_NORMAL / 2) ** 2, stats.ncx2(1, 0.0025)),
        (sp.exp(-0.5 * X**2) * sp.erfc(-X / sp.sqrt(2)), stats.skewnorm(1)),
        (sp.exp(-sp.Symbol("y", positive=True)), stats.expon()),
    ],
)
def test_sympy_matches_scipy(spec, reference):
    points = reference.ppf([0.1, 0.45, 0.9])
    np.testing.assert_allclose(density(spec).pdf(points), reference.pdf(points), rtol=1e-9)
