"""A random search for a verdict that the numerics contradict. `--hypothesis-profile=long` makes it a real one."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import credence as cr

# Few values, so that regimes often tie.
ERRORS = [
    "student_t(1)",
    "student_t(2)",
    "student_t(1/2, 1, 2)",
    "normal(0, 1)",
    "logistic(0, 1)",
    "gumbel(0, 1)",
    "1/(sqrt(1 + z^2)*log(3 + z^2)^3)",
    "1/((1 + z^2)*log(3 + z^2)^2)",
    "log(3 + z^2)/(1 + z^2)",
    "Piecewise((1/(1 + z^2), z > 0), ((1 + z^2)^(-2), True))",
    "0.9*normal(0, 1) + 0.1*student_t(3)",
]
LOCATION_PRIORS = ["flat", "normal(0, 3)", "cauchy(0, 1)", "student_t(3, 1, 2)", "uniform(-2, 3)", "1/sqrt(1 + z^2)"]
SCALE_PRIORS = [
    "1/sigma",
    "1/sigma^2",
    "flat",
    "half_cauchy(1)",
    "half_normal(2)",
    "lognormal(0, 1/2)",
    "inv_gamma(2, 1)",
    "log_student_t(3)",
    "uniform(0, 3)",
]


@settings(max_examples=max(6, settings().max_examples // 5))
@given(
    st.sampled_from(ERRORS),
    st.sampled_from(LOCATION_PRIORS),
    st.sampled_from(SCALE_PRIORS),
    st.integers(2, 7),
    st.sampled_from([0, 0, 0, 1, 2]),
    st.integers(1, 5),
)
def test_no_verdict_is_contradicted(errors, location_prior, scale_prior, ordinary, left, right):
    model = cr.LocationScale(errors, location_prior, scale_prior)
    try:
        verdict = model.check(ordinary + left + right, left, right)
    except cr.ImproperPosterior:
        assume(False)
    assert verdict.outcome != "undecided", verdict.reason
    confirmation = model.confirm(bulk=np.linspace(-1, 1, ordinary), left=left, right=right)
    assert confirmation.agrees is not False, (verdict, confirmation)
