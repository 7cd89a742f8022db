from dataclasses import replace

import numpy as np
import pytest

import credence as cr

BULK = list(np.linspace(-1, 1, 10))


def test_the_bounded_limit_is_the_posterior_with_a_far_outlier():
    model = cr.LocationScale("student_t(4)")
    limit = model.limit(bulk=BULK, right=1)
    assert limit.weight == 0
    assert limit.scale.median() == pytest.approx(model.posterior([*BULK, 1e50]).scale.median(), rel=1e-8)


def test_the_followed_limit_is_centred_on_the_nearest_outlier():
    model, offsets = cr.LocationScale("cauchy(0, 1)"), [0, 1, 3, 4, 9]
    limit = model.limit([0, *(50 + offset for offset in offsets)], right=5)
    far = model.posterior([0, *(10**30 + offset for offset in offsets)])
    assert limit.location.cdf(2) == pytest.approx(far.location.cdf(10**30 + 2), rel=1e-8)


def test_the_share_of_a_split_counts_normalisers_scales_and_the_prior():
    errors = ["student_t(3)", "student_t(3, 0, 2)", "student_t(3)", "student_t(3)", "student_t(3)"]
    model, scales = cr.LocationScale(errors, "student_t(3, 0, 5)", "half_normal(1)"), [1, 1, 2, 1, 3]
    limit = model.limit([0, 1, 20, 21, 23], right=3, scales=scales)
    far = model.posterior([0, 1, *(10**30 + offset for offset in (0, 1, 3))], scales=scales)
    assert 1e-3 < limit.weight < 1 - 1e-3
    assert limit.weight == pytest.approx(far.location.sf(10**29), rel=1e-8)


def test_limits_that_are_no_density():
    assert cr.LocationScale("laplace(0, 1)", "flat", "uniform(0, 3)").limit(bulk=BULK, right=1).edge == 3
    with pytest.raises(cr.CredenceError, match="compromise"):
        _ = cr.LocationScale("normal(0, 1)").limit(bulk=BULK, right=1).scale


@pytest.mark.parametrize(
    ("model", "ordinary", "outliers"),
    [
        (("student_t(4)",), 6, 1),
        (("student_t(4)",), 5, 1),
        (("student_t(1)",), 2, 5),
        (("student_t(2)", "flat", "half_normal(1)"), 3, 3),
        (("1/(sqrt(1 + z^2)*log(3 + z^2)^3)",), 5, 1),
    ],
    ids=["bounded", "compromise", "followed", "split", "rejected"],
)
def test_confirm_agrees_with_the_true_outcome_alone(model, ordinary, outliers, request):
    model, bulk = cr.LocationScale(*model), np.linspace(-1, 1, ordinary)
    verdict = model.check(ordinary + outliers, right=outliers)
    assert verdict.outcome == request.node.callspec.id
    assert model.confirm(bulk=bulk, right=outliers).agrees is True
    other = {"rejected": "bounded", "bounded": "rejected", "split": "compromise"}.get(verdict.outcome, "rejected")
    false = replace(verdict, outcome=cr.Outcome(other))
    assert model.confirm(bulk=bulk, right=outliers, verdict=false).agrees is False
