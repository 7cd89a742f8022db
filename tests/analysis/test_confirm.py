"""The confirmation agrees with true verdicts and contradicts false ones."""

import math
import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import credence as cr
from credence.analysis.confirm import confirm
from credence.formulas.symbols import OMEGA as W
from credence.testing import assert_rejects_outliers, contaminated_samples, models
from credence.verdicts import Outcome, Path
from credence.verdicts.argument import MassArgument

EXAMPLES = {
    "rejected": (cr.Location("normal(0, 1)", "cauchy(0, 1)"), []),
    "bounded": (cr.Location("normal(0, 1)", "laplace(0, 1)"), []),
    "split": (cr.Location("cauchy(0, 1)", "cauchy(0, 2)"), []),
    "compromise": (cr.Location("laplace(0, 1)", "laplace(0, 1)"), []),
    "followed": (cr.Location("cauchy(0, 1)", "student_t(3)"), []),
}


@pytest.mark.parametrize("claimed", EXAMPLES)
@pytest.mark.parametrize("truth", EXAMPLES)
def test_only_the_true_outcome_is_confirmed(truth, claimed):
    model, bulk = EXAMPLES[truth]
    verdict = model.check(len(bulk) + 1, right=1)
    assert verdict.outcome == truth
    found = model.confirm(bulk=bulk, right=1, verdict=replace(verdict, outcome=Outcome(claimed)))
    assert found.agrees is (claimed == truth), found
    assert found.rows[-1].omega >= 1e30


@pytest.mark.parametrize(
    ("model", "claimed"),
    [
        (cr.Location("normal(0, 1)", "laplace(0, 1e12)"), "rejected"),  # a faint trace
        (cr.Location("student_t(3)", "student_t(3, 0, 1e20)"), "rejected"),  # a split with a share of 1e-60
        (cr.Location("uniform(50, 60)", "normal(0, 1)"), "compromise"),
        (cr.Location("normal(0, 1)", "exp(-z^4)"), "followed"),  # θ/ω tends to 1
        (cr.Location("flat", "normal(0, 1)"), "rejected"),
    ],
)
def test_near_misses_are_contradicted(model, claimed):
    verdict = replace(model.check(1, right=1), outcome=Outcome(claimed))
    assert model.confirm(bulk=[], right=1, verdict=verdict).agrees is False


@dataclass(frozen=True)
class TooFast(MassArgument):
    def rate(self):
        return W**-2


def test_a_false_rate_is_contradicted():
    model, _ = EXAMPLES["rejected"]
    verdict = model.check(1, right=1)
    found = model.confirm(bulk=[], right=1, verdict=replace(verdict, argument=TooFast(model.spec, verdict.groups)))
    assert found.agrees is False
    assert "more slowly" in found.reason


def test_the_distance_is_the_total_variation():
    def unnormalised(theta):
        return stats.norm.pdf(theta) * stats.cauchy.pdf(10 - theta)

    grid = np.linspace(-12, 12, 24_001)
    posterior = unnormalised(grid) / integrate.simpson(unnormalised(grid), x=grid)
    expected = integrate.simpson(abs(posterior - stats.norm.pdf(grid)), x=grid) / 2
    found = EXAMPLES["rejected"][0].confirm(bulk=[], right=1)
    assert (found.rows[0].omega, found.rows[0].distance) == pytest.approx((10, expected), rel=1e-3)
    # A pull of 2/ω shifts a standard normal law by as much.
    assert found.rows[-1].distance * found.rows[-1].omega == pytest.approx(2 / math.sqrt(2 * math.pi), rel=1e-3)
    assert abs(found.rows[-1].density_ratio - 1) < 1e-30
    assert pickle.loads(pickle.dumps(found)).summary() == found.summary()


def test_the_ladder_goes_on_until_a_late_limit_sets_in():
    found = cr.Location("student_t(110)", "student_t(10)").confirm(bulk=[], right=10)
    assert found.agrees is True
    assert [row.distance > 0.99 for row in found.rows[-2:]] == [True, False]
    assert found.rows[-1].omega > 1e58


@pytest.mark.parametrize(
    ("model", "right"),
    [
        (cr.Location("1/((1+z^2)*log(3+z^2)^0.1)", "cauchy(0, 1)"), 1),
        (cr.Location("student_t(109.01)", "student_t(10)"), 10),
        (cr.Location("exp(-abs(z)^0.501)", "exp(-sqrt(abs(z)))"), 30),
    ],
)
def test_a_limit_that_is_slow_or_out_of_reach_is_not_contradicted(model, right):
    assert model.check(right, right=right).outcome == "rejected"
    assert model.confirm(bulk=[], right=right).agrees is not False


def test_two_sides_are_tested_at_their_worst_speeds():
    model = cr.Location(likelihood="exp(-sqrt(abs(z)))")
    false = replace(model.check(3, 1, 1), outcome=Outcome.REJECTED)
    assert confirm(model.spec, [-9, 0, 9], 1, 1, verdict=false).agrees is False
    assert confirm(model.spec, [-9, 0, 9], 1, 1, verdict=false, path=Path()).agrees is True


def test_hypothetical_outliers_spread_out_around_a_pole():
    assert cr.Location("cauchy(0, 1)", "gamma(0.5, 1)").confirm(bulk=[], left=2).agrees is True


def test_a_verdict_about_another_sample_is_refused():
    model, _ = EXAMPLES["rejected"]
    with pytest.raises(cr.CredenceError, match="other counts"):
        model.confirm([0, 1, 50], right=1, verdict=model.check(5, right=1))
    with pytest.raises(cr.DensityError, match="subs"):
        cr.Location(likelihood="student_t(nu)").confirm([0, 1, 50], right=1)


@settings(max_examples=settings.default.max_examples // 5)
@given(st.data())
def test_no_random_verdict_is_contradicted(data):
    model = data.draw(models())
    sample = data.draw(contaminated_samples(model.spec.family, most=4))
    assert model.check(len(sample.data), sample.left, sample.right).outcome != "undecided"
    assert model.confirm(*sample).agrees is not False


def test_assert_rejects_outliers():
    assert assert_rejects_outliers(cr.Location(likelihood="student_t(3)"), 20, right=2).rate == 1 / W
    with pytest.raises(AssertionError, match=r"compromise.*student_t\(4\)"):
        assert_rejects_outliers(cr.Location(likelihood="normal(0, 1)"), 20, right=2)
    with pytest.raises(AssertionError, match="undecided"):
        assert_rejects_outliers(cr.Location("student_t(nu)", "cauchy"), 2, right=2)
