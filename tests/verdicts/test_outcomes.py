"""Outcomes against reference cases, and against comparisons of tails worked out on paper."""

import json
from pathlib import Path

import pytest
import sympy as sp

import credence as cr
from credence.formulas.symbols import OMEGA as W

REFERENCE = json.loads((Path(__file__).parent / "outcomes.json").read_text())
GAMMA_LIKE = "exp(-abs(z))*(1+z^2)"
WAVY = "(2+sin(z))/(1+z^2)"


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: str(list(case.values())[:6]))
def test_reference_case(case):
    model = {"location": cr.Location, "scale": cr.Scale}[case["family"]](
        prior=case["prior"], likelihood=case["likelihood"]
    )
    verdict = model.check(case["n"], case["left"], case["right"], case.get("scales"))
    assert verdict.outcome == case["outcome"]
    if case["mean_converges"] is not None:
        assert verdict.moment_converges(1) is case["mean_converges"]


LOCATION = [
    # Stretched exponentials: δ adds up, and lower terms break a tie.
    ("exp(-2*sqrt(abs(z)))", "exp(-sqrt(abs(z)))", 2, 0, 2, "split"),
    ("exp(-2*sqrt(abs(z)))*(1+abs(z))", "exp(-sqrt(abs(z)))", 2, 0, 2, "followed"),
    ("exp(-abs(z)^0.6)", "exp(-sqrt(abs(z)))", 50, 0, 50, "rejected"),
    ("flat", "exp(-abs(z)/log(3+abs(z)))", 3, 0, 1, "rejected"),
    ("flat", "exp(-abs(z)/log(3+abs(z)))", 3, 1, 1, "split"),
    ("flat", "exp(-abs(z)*log(3+abs(z)))", 3, 0, 1, "compromise"),
    # Logarithms decide.
    ("flat", "lptn(0.95)", 4, 0, 2, "split"),
    ("cauchy(0,1)", "lptn(0.95)", 1, 0, 1, "rejected"),
    ("cauchy(0,1)", "lptn(0.95)", 2, 0, 2, "followed"),
    ("cauchy(0,1)", "horseshoe", 1, 0, 1, "split"),
    ("cauchy(0,1)", "slash", 3, 0, 2, "split"),
    # Equal slopes.
    ("laplace(0,0.5)", "logistic(0,1)", 2, 0, 2, "compromise"),
    ("cauchy(0,1)", "laplace(0,1)", 2, 0, 1, "bounded"),
    ("cauchy(0,1)", "laplace(0,1)", 1, 0, 1, "followed"),
    ("cauchy(0,1)", "huber(1.345)", 4, 2, 0, "bounded"),
    ("cauchy(0,1)", GAMMA_LIKE, 2, 0, 1, "compromise"),
    ("student_t(3)", GAMMA_LIKE, 2, 0, 1, "bounded"),
    ("flat", "exp(-abs(z)-sqrt(abs(z)))", 2, 1, 0, "split"),
    ("flat", "exp(-abs(z)+sqrt(abs(z)))", 2, 1, 0, "compromise"),
    ("flat", "exp(-abs(z))/((2+abs(z))*log(2+abs(z)))", 2, 0, 1, "compromise"),
    ("flat", "exp(-abs(z))/((2+abs(z))*log(2+abs(z))^2)", 2, 0, 1, "split"),
    # Light tails.
    ("normal(0,1)", "gumbel(0,1)", 1, 1, 0, "compromise"),
    ("laplace(0,1)", "skew_normal(0,1,3)", 1, 1, 0, "followed"),
    ("flat", "skew_normal(0,1,3)", 4, 1, 0, "compromise"),
    ("exp(-z^4)", "normal(0,1)", 1, 0, 1, "compromise"),
    # Walls.
    ("uniform(0,1)", "cauchy(0,1)", 3, 0, 3, "rejected"),
    ("uniform(0,1)", "laplace(0,1)", 2, 1, 1, "rejected"),
    ("uniform(0,1)", "normal(0,1)", 2, 1, 1, "bounded"),
    ("half_normal(1)", "normal(0,1)", 2, 1, 0, "bounded"),
    ("half_normal(1)", "normal(0,1)", 2, 1, 1, "compromise"),
    ("flat", "exponential(1)", 3, 0, 2, "bounded"),
    ("flat", "exponential(1)", 3, 1, 0, "followed"),
    ("flat", "exponential(1)", 3, 1, 1, "followed"),
    ("flat", "lognormal(0,1)", 5, 0, 4, "rejected"),
    ("flat", "gamma(0.5,1)", 5, 0, 2, "bounded"),
    ("normal(0,1)", "uniform(-1,1)", 1, 0, 1, "followed"),
    # Both sides.
    ("flat", "normal(0,1)", 5, 1, 1, "compromise"),
    ("cauchy(0,1)", "normal(0,1)", 2, 1, 1, "compromise"),
    ("flat", "laplace(0,1)", 5, 1, 2, "bounded"),
    ("flat", "laplace(0,1)", 4, 1, 2, "compromise"),
    ("flat", "laplace(0,1)", 5, 1, 3, "followed"),
    ("flat", "logistic(0,1)", 5, 2, 2, "rejected"),
    ("flat", "gumbel(0,1)", 6, 1, 3, "followed"),
    ("flat", "cauchy(0,1)", 7, 2, 2, "rejected"),
    ("flat", "cauchy(0,1)", 5, 2, 2, "followed"),
    ("cauchy(0,1)", "cauchy(0,1)", 4, 2, 2, "followed"),
    ("cauchy(0,1)", "cauchy(0,1)", 2, 1, 1, "split"),
    ("cauchy(0,1)", "laplace(0,1)", 2, 1, 1, "rejected"),
    ("cauchy(0,1)", GAMMA_LIKE, 2, 1, 1, "compromise"),
    ("student_t(3)", GAMMA_LIKE, 2, 1, 1, "rejected"),
    # No bulk at all.
    ("flat", "cauchy(0,1)", 1, 0, 1, "followed"),
    ("flat", "normal(0,1)", 3, 3, 0, "followed"),
    ("flat", "laplace(0,1)", 2, 0, 2, "followed"),
    ("flat", "lptn(0.95)", 1, 0, 1, "followed"),
    ("flat", "cauchy(0,1)", 3, 1, 2, "followed"),
    ("flat", "cauchy(0,1)", 2, 1, 1, "split"),
    ("flat", "laplace(0,1)", 2, 1, 1, "compromise"),
    ("flat", "laplace(0,1)", 3, 2, 1, "followed"),
    # Other improper priors.
    ("1/sqrt(1+z^2)", "cauchy(0,1)", 1, 0, 1, "followed"),
    ("1+z^2", "student_t(5)", 3, 0, 1, "rejected"),
    ("1+z^2", "cauchy(0,1)", 3, 0, 1, "split"),
    ("1/(1+exp(z))", "cauchy(0,1)", 1, 0, 1, "compromise"),
    ("exp(z)", "normal(0,1)", 1, 0, 1, "followed"),
    ("exp(z^2/4)", "normal(0,1)", 1, 0, 1, "compromise"),
    # Waves.
    (WAVY, "student_t(0.5)", 1, 0, 1, "rejected"),
    ("flat", WAVY, 5, 0, 1, "bounded"),
    ("flat", WAVY, 3, 0, 2, "followed"),
    ("flat", WAVY, 2, 0, 1, "undecided"),
    ("flat", "(2+sin(log(1+z^2)))/(1+z^2)", 3, 0, 1, "rejected"),
    ("cauchy(0,1)", "(2+sin(log(1+z^2)))/(1+z^2)", 1, 0, 1, "undecided"),
]

SCALE = [
    ("1/sigma", "normal(0,1)", 5, 0, 1, "followed"),
    ("1/sigma", "normal(0,1)", 5, 1, 0, "bounded"),
    ("lognormal(0,1)", "normal(0,1)", 5, 0, 1, "compromise"),
    ("1/sigma", "student_t(3)", 4, 0, 1, "compromise"),
    ("1/sigma", "student_t(3)", 9, 8, 0, "followed"),
    ("1/sigma", "cauchy(0,1)", 5, 2, 2, "rejected"),
    ("1/sigma", "student_t(3)", 6, 3, 1, "rejected"),
    ("flat", "half_cauchy(1)", 3, 0, 1, "compromise"),
    ("flat", "half_cauchy(1)", 2, 0, 2, "followed"),
    ("lognormal(0,1)", "gamma(0.5,1)", 1, 1, 0, "bounded"),
    ("gamma(2,1)", "log_student_t(3)", 1, 1, 0, "rejected"),
    ("gamma(2,1)", "exponential(1)", 1, 0, 1, "compromise"),
    ("1/sigma", "inv_gamma(2,1)", 5, 0, 4, "bounded"),
    ("1/sigma", "inv_gamma(2,1)", 5, 1, 0, "followed"),
    ("1/sigma", "weibull(2,1)", 5, 1, 1, "followed"),
    ("1/sigma", "uniform(0,1)", 5, 0, 1, "followed"),
    ("1/sigma", "uniform(0,1)", 5, 4, 0, "bounded"),
    ("1/sigma", "pareto(1,2)", 5, 0, 4, "bounded"),
    ("uniform(0,10)", "normal(0,1)", 3, 0, 1, "bounded"),
    ("half_cauchy(1)", "horseshoe", 1, 0, 1, "compromise"),
    ("1/sigma", "gumbel(0,1)", 5, 0, 1, "followed"),
    ("1/sigma", "lptn(0.95)", 3, 0, 3, "followed"),
]
WORKED = [(cr.Location, *case) for case in LOCATION] + [(cr.Scale, *case) for case in SCALE]


@pytest.mark.parametrize(("family", "prior", "likelihood", "n", "left", "right", "outcome"), WORKED)
def test_worked_case(family, prior, likelihood, n, left, right, outcome):
    verdict = family(prior=prior, likelihood=likelihood).check(n, left, right)
    assert verdict.outcome == outcome, verdict.reason
    assert (verdict.path is None) == (outcome == "undecided")


@pytest.mark.parametrize(
    ("prior", "likelihood", "n", "left", "right", "rate"),
    [
        ("normal(0,10)", "student_t(3)", 20, 0, 2, 1 / W),
        ("flat", "student_t(3)", 20, 1, 1, W**-2),
        ("flat", "student_t(3)", 20, 1, 2, 1 / W),
        ("student_t(3)", "student_t(2.5)", 1, 0, 1, 1 / sp.sqrt(W)),
        ("cauchy(0,1)", "lptn(0.95)", 3, 0, 1, 1 / W),
        ("1/((1+z^2)*log(3+z^2)^2)", "cauchy(0,1)", 1, 0, 1, sp.log(W) ** -2),
        ("flat", "exp(-sqrt(abs(z)))", 3, 0, 1, 1 / sp.sqrt(W)),
        ("flat", "exp(-log(1+z^2)^2)", 3, 0, 1, sp.log(W) / W),
        ("flat", "laplace(0,1)", 5, 0, 1, sp.exp(-3 * W)),
        ("normal(0,1)", "logistic(0,1)", 3, 0, 3, sp.exp(-W)),
        ("flat", "logistic(0,1)", 3, 0, 1, W * sp.exp(-W)),
        ("uniform(0,1)", "laplace(0,1)", 1, 0, 1, 0),
        ("flat", "normal(0,1)", 1, 0, 1, 0),
        ("student_t(3)", "normal(0,1)", 1, 0, 1, 1 / W),
        ("flat", "cauchy(0,1)", 2, 0, 1, sp.log(W) / W),
        ("laplace(0,1)", "exp(-abs(z))/(1+z^2)", 1, 0, 1, 1 / W),
        ("normal(0,1)", "normal(0,1)", 2, 0, 1, None),
        ("uniform(0,1)", "normal(0,1)", 2, 0, 1, None),
    ],
)
def test_rate(prior, likelihood, n, left, right, rate):
    assert cr.Location(prior=prior, likelihood=likelihood).check(n, left, right).rate == rate


def test_the_path_is_lopsided_only_when_it_must_be():
    assert cr.Location(likelihood="cauchy(0,1)").check(9, 3, 3).path == (W, W)
    assert cr.Location(likelihood="exp(-sqrt(abs(z)))").check(3, 1, 1).path == (W**2, W)
    assert cr.Location(likelihood="normal(0,1)").check(3, 1, 1).path != (W, W)


@pytest.mark.parametrize(("nu", "highest"), [(110, 0), (111, 1), (112, 2)])
def test_each_moment_needs_one_more_degree_of_freedom(nu, highest):
    verdict = cr.Location(prior=f"student_t({nu})", likelihood="student_t(10)").check(10, right=10)
    assert [verdict.moment_converges(p) for p in (0.5, 1, 2, 3)] == [True, highest >= 1, highest >= 2, False]


def test_moments_of_a_scale():
    assert cr.Scale(likelihood="log_student_t(3)").check(9, right=1).moment_converges(1) is False
    verdict = cr.Scale(likelihood="lptn(0.95)").check(10, right=8)
    assert [verdict.moment_converges(p) for p in (1, 2, 3, -1)] == [True, False, False, False]
    tilted = cr.Scale(likelihood="student_t(3)").check(7, right=1)
    assert [tilted.moment_converges(p) for p in (2, 3, -20, -21)] == [True, False, True, False]


def test_each_observation_may_have_its_own_density():
    model = cr.Location(likelihood=["normal(0,1)", "cauchy(0,1)", "student_t(5)"])
    assert model.check(3, right=[1, 2]).outcome == "rejected"
    assert model.check(3, right=[0]).outcome == "followed"
    assert model.check(3, left=1, right=1).outcome == "rejected"
    assert model.check(3, left=[0], right=1).outcome == "followed"


def test_scales_change_a_stretched_exponential_but_not_a_power():
    assert cr.Location(likelihood="exp(-sqrt(abs(z)))").check(3, right=1, scales=[1, 1, 0.25]).outcome == "split"
    assert cr.Location(likelihood="cauchy(0,1)").check(3, right=1, scales=[1, 1, 1e-9]).outcome == "rejected"
    assert cr.Scale(likelihood="half_cauchy(1)").check(3, right=1, scales=[1, 1, 0.5]).outcome == "compromise"


def test_an_outcome_that_turns_on_unknown_signs_is_undecided():
    lopsided = cr.density("Piecewise((1/(1+z^2), z>0), (exp(-z^2), True))")
    verdict = cr.Scale(likelihood=lopsided).check(5, right=1)
    assert verdict.outcome == "undecided"
    assert "signs" in verdict.reason
