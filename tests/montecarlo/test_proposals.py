"""The importance function of Desgagné (2005), and users' own."""

import math

import numpy as np
import pytest

import credence as cr
from credence.montecarlo import ProposalWarning

FORECASTS = cr.Location("student_t(5, 0, sqrt(3/5))", "student_t(5)")
DATA = ["-0.6", "0.3", "0.5", "0.7", "1"]
FIRST, SECOND = ([math.sqrt(0.6) * s for s in sd] for sd in ([0.5, 1, 0.25, 0.5, 0.5], [0.25, 1, 0.5, 0.5, 0.5]))
MEANS = 0.4873447770467558, 0.3438577476193253


def test_the_importance_function_of_section_1_4():
    mc = FORECASTS.monte_carlo(DATA, method="gep", scales=FIRST)
    assert mc.proposal.parameters[:4] == (0, 0, 36, 0)
    assert (mc.proposal.loc, mc.proposal.z0) == pytest.approx((0.15, 1.711), abs=5e-4)
    assert mc.dominates


@pytest.mark.parametrize(
    ("example", "options", "error"),
    [
        (0, {"method": "gep"}, 0.002783),
        (0, {"proposal": "student_t(35, 0.423, 0.177)"}, 0.001731),
        (0, {"proposal": "student_t(5, 0.423, 0.141)"}, 0.001859),
        (1, {"method": "gep"}, 0.003732),
        (1, {"proposal": "student_t(5, -0.017, 0.141)"}, 0.013107),
    ],
    ids=str,
)
def test_tables_1_5_and_1_6(example, options, error):
    mean = FORECASTS.monte_carlo(DATA, draws=40_000, scales=(FIRST, SECOND)[example], **options).mean()
    assert 2 * mean.se == pytest.approx(error, rel=0.1)
    assert abs(mean.value - MEANS[example]) < 4 * mean.se


def test_the_light_student_row_of_table_1_6():
    """Its error is 0.060 in the limit and about 0.047 at 10,000 draws, and is itself estimated very roughly."""
    options = {"scales": SECOND, "proposal": "student_t(35, -0.017, 0.177)"}
    values = [FORECASTS.monte_carlo(DATA, seed=seed, **options).mean().value for seed in range(20)]
    assert 0.025 < np.std(values) < 0.08


@pytest.mark.parametrize(
    ("model", "data", "credence"),
    [
        (cr.Location("normal(1, 1)", "normal(0, 2)"), [1, 2], (2, 0.74, 0, 0)),
        (cr.Location("laplace(0, 3)", "student_t(3)"), [1, 2], (1, 1 / 3, 0.99, 0)),
        (cr.Location("flat", "lptn(0.95)"), [1, 2], (0, 0, 2, 0.99)),
        (cr.Location("flat", "lptn(0.95)"), [1], (0, 0, 1, 4.083353622)),
        (cr.Location("flat", "gumbel(0, 1)"), [1, 2], (1, 2, 0, 0)),
        (cr.Location("uniform(0, 1)", "cauchy(0, 1)"), [1, 2], (0, 0, 2, 0)),
        (cr.Location("student_t(5, -10)", "student_t(5, 10)"), [0], (0, 0, 12, 0)),
        (cr.Location("flat", "gep(1, 1, -2, 1, 1.1)"), [0], (1, 1, -2, 0)),
        (cr.Scale("half_cauchy(1)", "normal(0, 1)"), [1, -2, 0.5], (1, 4, 0, 0)),
    ],
)
def test_the_recipe_on_other_tails(model, data, credence):
    mc = model.monte_carlo(data, method="gep")
    assert [float(p) for p in mc.proposal.parameters[:4]] == pytest.approx(credence)
    assert abs(mc.median().value - model.posterior(data).median()) < 4 * mc.median().se < 0.3


def test_a_flat_top_beyond_doubles_is_refused():
    with pytest.raises(cr.CredenceError, match="flat top"):
        FORECASTS.monte_carlo(["1e400"], method="gep")


def test_type_five_draws_never_give_nan():
    mc = cr.Location("flat", "gep(0, 0, 1, 1.5, 2)").monte_carlo([0], 2000, proposal=cr.GEP(0, 0, 1, 1.2, 2))
    beyond = mc.sf("1e400")
    assert abs(beyond.value - cr.GEP(0, 0, 1, 1.5, 2).sf(1e300) * math.sqrt(3 / 4)) < 4 * beyond.se < 0.01


def test_proposals_for_a_scale():
    model, truth = cr.Scale("1/sigma", "exponential(1)"), 4
    for proposal in ("log_student_t(3, 1)", cr.LogGEP(0, 0, 3, 0, 1, scale=3), "half_cauchy(3)"):
        mean = model.monte_carlo([1, 2, 3, 6], proposal=proposal).mean()
        assert abs(mean.value - truth) < 4 * mean.se < 0.3


def test_light_tails_are_warned_of():
    with pytest.warns(ProposalWarning, match="too light on the left and right") as caught:
        mc = FORECASTS.monte_carlo(DATA, proposal="student_t(36, 0.4, 0.5)")
    assert caught[0].filename == __file__
    assert not mc.dominates
    with pytest.warns(ProposalWarning, match="too light on the right"):
        cr.Location("flat", "normal(0, 1)").monte_carlo([0.1], proposal="normal(0, 1)")


def test_a_proposal_with_too_small_a_support_is_refused():
    with pytest.raises(cr.CredenceError, match="wider support"):
        FORECASTS.monte_carlo(DATA, proposal="uniform(-5, 5)")


@pytest.mark.parametrize("options", [{"method": "gep"}, {"proposal": "cauchy(0, 1)"}], ids=str)
def test_a_missed_mode_is_not_given_a_small_error(options):
    with pytest.warns(ProposalWarning, match="almost no draws"):
        mc = cr.Location("student_t(3)", "student_t(3)").monte_carlo(["1e12"], **options)
    assert mc.mean().se == mc.cdf(1).se == mc.median().se == math.inf


def test_a_missed_moment_is_not_given_a_small_error():
    mc = cr.Location("student_t(3)", "student_t(2.5)").monte_carlo(["1e20"], proposal="cauchy(0, 1)")
    assert mc.cdf(1).se < 0.01
    assert mc.mean().se == math.inf
