import json
import pickle

import pytest
import sympy as sp

import credence as cr
from credence.formulas.symbols import OMEGA

STUDENT, LPTN = "student_t(4)", "lptn(0.95)"


@pytest.mark.parametrize("nu", [sp.Rational(1, 2), 1, 4])
def test_student_with_default_priors_follows_the_counting_rule(nu):
    model = cr.LocationScale(f"student_t({nu})")
    for ordinary in range(1, 11):
        for outliers in range(1, 11):
            expected = "compromise"
            if ordinary - 1 > nu * outliers and ordinary >= outliers:
                expected = "bounded" if ordinary > outliers else "split"
            elif outliers - 1 > nu * ordinary and outliers > ordinary:
                expected = "followed"
            assert model.check(ordinary + outliers, right=outliers).outcome == expected, (ordinary, outliers)


@pytest.mark.parametrize(
    ("errors", "location_prior", "scale_prior", "n", "left", "right", "outcome"),
    [
        ("normal(0, 1)", "flat", "1/sigma", 20, 0, 1, "compromise"),
        ("laplace(0, 1)", "flat", "half_normal(1)", 20, 0, 1, "compromise"),
        ("exp(-sqrt(abs(z)))", "normal(0, 1)", "lognormal(0, 1)", 20, 1, 0, "compromise"),
        ("normal(0, 1)", "cauchy(0, 1)", "1/sigma", 5, 0, 5, "followed"),
        # A prior on σ that is bounded above leaves a location problem.
        ("normal(0, 1)", "flat", "uniform(0, 10)", 20, 0, 1, "compromise"),
        ("laplace(0, 1)", "flat", "uniform(0, 10)", 20, 0, 9, "bounded"),
        ("laplace(0, 1)", "flat", "uniform(0, 10)", 20, 0, 11, "followed"),
        # Each power of σ in its prior counts as one observation.
        (STUDENT, "flat", "half_cauchy(1)", 6, 0, 1, "bounded"),
        (STUDENT, "flat", "half_cauchy(1)", 5, 0, 1, "compromise"),
        (STUDENT, "flat", "flat", 7, 0, 1, "compromise"),
        (STUDENT, "flat", "inv_gamma(3, 1)", 4, 0, 1, "bounded"),
        (STUDENT, "normal(0, 10)", "1/sigma", 6, 0, 1, "bounded"),
        (STUDENT, "normal(0, 10)", "1/sigma", 20, 0, 19, "compromise"),
        (STUDENT, "flat", "half_normal(1)", 20, 0, 9, "bounded"),
        (STUDENT, "flat", "half_normal(1)", 20, 0, 10, "split"),
        (STUDENT, "cauchy(0, 1)", "half_normal(1)", 20, 0, 10, "bounded"),
        (STUDENT, "normal(0, 1)", "lognormal(0, 1)", 20, 0, 19, "bounded"),
        # The powers tie, and logs decide.
        (STUDENT, "flat", "log_student_t(3)", 6, 0, 1, "bounded"),
        (STUDENT, "flat", "1/(sigma*sqrt(log(3 + sigma)))", 6, 0, 1, "compromise"),
        ("1/((1 + z^2)*log(3 + z^2)^2)", "flat", "log_student_t(3)", 3, 0, 1, "bounded"),
        ("1/((1 + z^2)*log(3 + z^2)^2)", "flat", "log_student_t(1/2)", 3, 0, 1, "compromise"),
        (LPTN, "flat", "1/sigma", 20, 0, 9, "rejected"),
        (LPTN, "flat", "1/sigma", 20, 0, 10, "split"),
        (LPTN, "flat", "1/sigma", 20, 12, 0, "followed"),
        (LPTN, "flat", "1/sigma", 20, 6, 6, "rejected"),
        (LPTN, "flat", "1/sigma", 15, 5, 5, "split"),
        (LPTN, "flat", "1/sigma", 20, 7, 7, "followed"),
        (LPTN, "normal(0, 10)", "1/sigma", 20, 0, 18, "rejected"),
        (LPTN, "normal(0, 10)", "1/sigma", 20, 0, 19, "compromise"),
        ("exp(-sqrt(log(2 + z^2)))/sqrt(1 + z^2)", "flat", "1/sigma", 20, 0, 3, "rejected"),
        ("horseshoe", "flat", "1/sigma", 20, 0, 3, "bounded"),
        ("Piecewise((1/(1 + z^2), z > 0), (exp(-z^2), True))", "flat", "1/sigma", 9, 0, 2, "bounded"),
        ("Piecewise((1/(1 + z^2), z > 0), (exp(-z^2), True))", "flat", "1/sigma", 9, 2, 0, "compromise"),
    ],
)
def test_outcome(errors, location_prior, scale_prior, n, left, right, outcome):
    assert cr.LocationScale(errors, location_prior, scale_prior).check(n, left, right).outcome == outcome


def test_each_observation_has_its_own_tail():
    model = cr.LocationScale([*["normal(0, 1)"] * 5, "cauchy(0, 1)"])
    assert model.check(6, right=[5]).outcome == "bounded"
    assert model.check(6, right=[0]).outcome == "compromise"


def test_the_worst_speeds_are_reported():
    path = cr.LocationScale(LPTN).check(20, 7, 7).path
    assert sp.limit(path.left / path.right, OMEGA, sp.oo) in (0, sp.oo)


@pytest.mark.parametrize(
    ("errors", "scale_prior", "n", "left", "right", "rate"),
    [
        (STUDENT, "1/sigma", 20, 0, 1, 1 / OMEGA),
        (STUDENT, "1/sigma", 7, 0, 1, sp.log(OMEGA) / OMEGA),
        (STUDENT, "1/sigma", 20, 1, 1, OMEGA**-2),
        ("student_t(1/2)", "1/sigma", 3, 0, 1, 1 / sp.sqrt(OMEGA)),
        (STUDENT, "log_student_t(3)", 6, 0, 1, sp.log(OMEGA) ** -3),
        (LPTN, "1/sigma", 20, 0, 1, 1 / sp.log(OMEGA)),
        (STUDENT, "1/sigma", 6, 0, 1, None),
    ],
)
def test_rate(errors, scale_prior, n, left, right, rate):
    assert cr.LocationScale(errors, "flat", scale_prior).check(n, left, right).rate == rate


def test_a_moment_needs_one_more_observation_for_each_order():
    model = cr.LocationScale(STUDENT)
    assert [model.check(8, right=1).moment_converges(p) for p in (1, 2)] == [True, False]
    assert model.check(7, right=1).moment_converges(1) is False
    argument = cr.LocationScale(STUDENT, "normal(0, 1)").check(6, right=1).argument
    assert (argument.converges("location", 1), argument.converges("scale", 1)) == (True, False)


def test_breakdown():
    assert cr.LocationScale(STUDENT).breakdown(20) == 0
    assert [cr.LocationScale(LPTN).breakdown(n) for n in (20, 21)] == [9, 10]
    assert cr.LocationScale(LPTN, "cauchy(0, 1)").breakdown(20) == 10


def test_symbolic_parameters():
    model = cr.LocationScale("student_t(nu)")
    assert model.check(20, right=1).outcome == "undecided"
    assert model.requires(20, right=1) == sp.false
    assert cr.LocationScale("student_t(nu)", "flat", "half_normal(1)").check(20, right=1).outcome == "bounded"


def test_models_without_a_posterior_are_refused():
    with pytest.raises(cr.ImproperPosterior, match="σ → 0"):
        cr.LocationScale(LPTN, "flat", "1/sigma^2").check(20, right=1)
    with pytest.raises(cr.ImproperPosterior, match="σ → ∞"):
        cr.LocationScale(STUDENT, "flat", "flat").check(2, right=1)
    with pytest.raises(cr.CredenceError, match="impossible"):
        cr.LocationScale("uniform(-1, 1)", "flat", "uniform(0, 1)").check(5, right=1)


def test_errors_outside_the_rule_are_undecided():
    verdict = cr.LocationScale("pareto(1, 2)").check(20, right=1)
    assert verdict.outcome == "undecided"
    assert "support" in verdict.reason


def test_the_verdict_explains_itself_and_travels():
    verdict = pickle.loads(pickle.dumps(cr.LocationScale(STUDENT).check(20, right=2)))
    assert "ω^−10" in verdict.reason
    assert "σ^8" in verdict.statement()
    corners = json.loads(json.dumps(verdict.certificate))["corners"]
    assert {"cluster": "bulk", "location": "1", "scale": "1", "exponent": "-19"} in corners
    assert "z**(-4)" in verdict.grounds.text()
