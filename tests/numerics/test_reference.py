"""Values computed independently: hard posteriors to 32 digits, and the tables of Desgagné (2005)."""

import json
from pathlib import Path

import mpmath
import pytest

import credence as cr

HARD, THESIS = (json.loads((Path(__file__).parent / name).read_text()) for name in ("posteriors.json", "thesis.json"))


def posterior(case, digits):
    model = (cr.Scale if case["family"] == "scale" else cr.Location)(case["prior"], case["likelihood"])
    return model.posterior(case["data"], digits=digits, scales=case.get("scales"))


def assert_near(found, truth, relative, absolute=0):
    with mpmath.workdps(60):
        assert abs(found - mpmath.mpf(truth)) <= relative * abs(mpmath.mpf(truth)) + absolute


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("case", HARD, ids=lambda case: case["name"])
def test_hard_posterior(case, digits):
    post = posterior(case, digits)
    line, suffix = (post.log, "_log") if case["family"] == "scale" else (post, "")
    accuracy, rounding = (1e-30, 1e-32) if digits else (1e-10, 1e-15)
    assert_near(line.mean(), case["mean" + suffix], rounding, accuracy * float(case["sd" + suffix]))
    assert_near(line.std(), case["sd" + suffix], accuracy)
    assert_near(post.cdf(case["cdf_at"]), case["cdf"], accuracy)


@pytest.mark.parametrize("case", THESIS, ids=lambda case: case["id"])
def test_thesis(case):
    assert_near(getattr(posterior(case, 25), case["quantity"])(), case["exact"], 1e-24, 1e-24)
