"""Breakdown, conditions on parameters, remedies, statements and refusals."""

import itertools
import json
import pickle

import pytest
import sympy as sp

import credence as cr
from credence.verdicts import remedy

NU = sp.Symbol("nu", positive=True)


def brute_force_breakdown(model, n, scales=None):
    worst = n
    for roles in itertools.product("blr", repeat=n):
        left, right = ([at for at, role in enumerate(roles) if role == side] for side in "lr")
        if 0 < len(left + right) <= worst and model.check(n, left, right, scales).outcome != "rejected":
            worst = len(left + right) - 1
    return worst


@pytest.mark.parametrize(
    ("model", "scales"),
    [
        (cr.Location(likelihood="student_t(3)"), None),
        (cr.Location(prior="student_t(7)", likelihood="student_t(3)"), None),
        (cr.Location(prior="normal(0,1)", likelihood="cauchy(0,1)"), None),
        (cr.Location(likelihood="laplace(0,1)"), None),
        (cr.Location(prior="student_t(6)", likelihood=["cauchy", "student_t(9)", "cauchy", "student_t(2)"]), None),
        (cr.Location(likelihood=["cauchy", "normal", "cauchy", "cauchy"]), None),
        (cr.Location(likelihood="exp(-sqrt(abs(z)))"), [1, 1, 1, "1/9"]),
        (cr.Location(prior="normal(0,1)", likelihood="Piecewise((1/(1+z^2), z>0), (1/(1+z^2)^3, True))"), None),
        (cr.Location(likelihood="Piecewise((1/(1+z^2), z>0), (1/(1+z^2)^2, True))"), None),
        (cr.Scale(prior="log_student_t(3)", likelihood="log_student_t(3)"), None),
        (cr.Scale(likelihood="lptn(0.95)"), None),
    ],
)
def test_breakdown_is_the_worst_over_all_arrangements(model, scales):
    assert model.breakdown(4, scales) == brute_force_breakdown(model, 4, scales)


def test_huge_samples():
    model = cr.Location(likelihood="student_t(3)")
    assert model.check(10**9, right=10**8).outcome == "rejected"
    assert model.check(10**9, right=5 * 10**8).outcome == "split"
    assert model.check(10**9, left=10**8, right=10**8).rate is not None
    assert model.breakdown(10**9) == 5 * 10**8 - 1
    assert cr.Location(prior="student_t(1000)", likelihood="student_t(3)").breakdown(10**9) == 5 * 10**8 + 125


def test_breakdown_skips_a_side_on_which_outliers_are_impossible():
    assert cr.Location(prior="half_cauchy(1)", likelihood="lognormal(0,1)").breakdown(6) == 5
    assert cr.Location(prior="uniform(0,1)", likelihood="lognormal(0,1)").breakdown(6) == 6


def test_requires():
    assert cr.Location(prior="student_t(nu)", likelihood="student_t(10)").requires(10, right=10) == (NU > 109)
    assert cr.Location(prior="student_t(7)", likelihood="student_t(nu)").requires(2, right=2) == (NU < 3)
    assert cr.Location(prior="normal(0,1)", likelihood="student_t(nu)").requires(2, right=2) == sp.true
    assert cr.Location(prior="student_t(nu)", likelihood="normal(0,1)").requires(2, right=1) == sp.false
    assert cr.Location(likelihood="exp(-abs(z)^nu)").requires(5, right=1) == (NU < 1)
    assert cr.Location(likelihood="exp(-abs(z)^nu)").requires(5, left=1, right=1) == (NU <= 1)


def test_requires_with_two_parameters_agrees_with_the_verdicts():
    model = cr.Location(prior="student_t(a)", likelihood="student_t(b)")
    condition = model.requires(2, right=2)
    for a, b in itertools.product((1, 3, 5, 6), (1, 2)):
        holds = condition.subs({symbol: {"a": a, "b": b}[symbol.name] for symbol in condition.free_symbols})
        assert bool(holds) == (model.subs(a=a, b=b).check(2, right=2).outcome == "rejected") == (a > 2 * b + 1)


def test_symbolic_parameters_decide_only_what_holds_for_all_values():
    open_question = cr.Location(prior="student_t(nu)", likelihood="student_t(10)").check(10, right=10)
    assert open_question.outcome == "undecided"
    assert "requires" in open_question.reason
    assert open_question.moment_converges(1) is None
    settled = cr.Location(likelihood="student_t(nu)").check(10, right=4)
    assert settled.outcome == "rejected"
    assert settled.moment_converges(1) is True
    assert settled.moment_converges(3) is None


@pytest.mark.parametrize(
    ("model", "counts", "saying"),
    [
        (cr.Location(prior="normal(0,10)", likelihood="normal(0,2)"), (20, 0, 2), "likelihood student_t(4, 0, 2)"),
        (cr.Location(prior="student_t(10)", likelihood="student_t(10)"), (10, 0, 10), "nu > 109"),
        (cr.Location(likelihood="exp(-sqrt(abs(z)))"), (4, 0, 3), "prior normal("),
        (cr.Location(likelihood="normal(0,1)"), (4, 0, 3), " and the prior "),
        (cr.Scale(likelihood="normal(0,1)"), (10, 0, 1), "lptn(0.95)"),
        (cr.Scale(likelihood="exponential(1)"), (10, 1, 1), "log_student_t(4"),
    ],
)
def test_remedy_is_a_model_that_rejects(model, counts, saying):
    change = remedy(model.check(*counts))
    assert saying in change.text
    again = type(model)(prior=change.spec.prior, likelihood=change.spec.likelihoods[0])
    assert again.check(*counts).outcome == "rejected"


def test_a_rejection_needs_no_remedy():
    assert remedy(cr.Location(likelihood="student_t(3)").check(5, right=1)) is None


@pytest.mark.parametrize(
    ("model", "counts", "source"),
    [
        (cr.Location(prior="normal(0,10)", likelihood="student_t(3)"), (20, 0, 2), "Theorem 1"),
        (cr.Location(prior="normal(1,1)", likelihood="student_t(3)"), (20, 0, 2), "Theorem 2"),
        (cr.Scale(prior="log_student_t(3)", likelihood="log_student_t(3)"), (5, 0, 2), "Theorem 3"),
        (cr.Scale(prior="half_cauchy(1)", likelihood="lptn(0.95)"), (5, 0, 2), "Theorem 4"),
        (cr.Location(prior="uniform(0,1)", likelihood="student_t(3)"), (5, 0, 2), "comparison of mass"),
        (cr.Location(likelihood="horseshoe"), (5, 0, 1), "comparison of mass"),
        (cr.Location(likelihood="laplace(0,1)"), (4, 1, 1), "comparison of mass"),
    ],
)
def test_the_thesis_is_cited_only_under_its_hypotheses(model, counts, source):
    verdict = model.check(*counts)
    assert verdict.outcome == "rejected"
    assert source in verdict.theorem
    assert source in verdict.statement()


def test_a_verdict_pickles_and_is_no_bool():
    verdict = cr.Location(likelihood="student_t(3)").check(5, right=1)
    copy = pickle.loads(pickle.dumps(verdict))
    assert copy == verdict
    assert json.loads(json.dumps(copy.certificate)) == verdict.certificate
    assert repr(verdict).startswith("Outliers rejected")
    with pytest.raises(TypeError, match="outcome"):
        bool(verdict)


def test_running_out_of_time_is_undecided_and_forgotten():
    model = cr.Location(likelihood="student_t(3.21)")
    assert model.check(7, right=2, budget=0).outcome == "undecided"
    assert model.check(7, right=2).outcome == "rejected"


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        ({"n": 3, "right": 4}, "cannot be among"),
        ({"n": 3}, "no outliers"),
        ({"n": 3, "right": -1}, "whole number"),
        ({"n": 2.5, "right": 1}, "whole number"),
        ({"n": "3", "right": 1}, "whole number"),
        ({"n": 3, "right": [3]}, "positions run"),
        ({"n": 3, "left": [1], "right": [1]}, "twice"),
        ({"n": 3, "right": 1, "scales": [1, 1]}, "2 scales"),
        ({"n": 2, "right": 1, "scales": [1, 0]}, "positive"),
        ({"n": 2, "right": 1, "scales": 2}, "list"),
    ],
)
def test_bad_counts_are_refused(arguments, saying):
    with pytest.raises(cr.CredenceError, match=saying):
        cr.Location(likelihood="student_t(3)").check(**arguments)


def test_impossible_models_are_refused():
    with pytest.raises(cr.CredenceError, match="impossible"):
        cr.Location(likelihood="uniform(-1,1)").check(3, right=1)
    with pytest.raises(cr.CredenceError, match="impossible"):
        cr.Location(likelihood="uniform(-1,1)").breakdown(3)
    with pytest.raises(cr.ImproperPosterior):
        cr.Scale(prior="flat", likelihood="log_student_t(3)").check(9, right=1)
