"""Hypothesis strategies for models and contaminated samples.

>>> from hypothesis import given
>>> from credence.testing import assert_rejects_outliers
>>> @given(models("location"), outlier_counts())
... def test_breakdown_is_honest(model, counts):
...     if counts.left + counts.right <= model.breakdown(counts.n):
...         assert_rejects_outliers(model, *counts)
>>> test_breakdown_is_honest()
"""

import math
from typing import Any, NamedTuple

from hypothesis import strategies as st

from credence.errors import CredenceError
from credence.models.families import Location, Scale

# Few values, so that tails often tie. {w} is a width and {k} a shape.
_WIDTHS = ("1", "1/2", "2")
_SHAPES = ("1", "2", "3", "5")
_ON_THE_LINE = (
    "student_t({k}, 0, {w})",
    "laplace(0, {w})",
    "normal(0, {w})",
    "logistic(0, {w})",
    "gumbel(0, {w})",
    "lptn(0.95, 0, {w})",
    "exp(-sqrt(abs(z))/({w}))",
    "exp(-abs(z)/({w}))*(1 + z^2)^(({k} - 3)/2)",
    "exp(-abs(z/({w}))^(3/2))",
    "1/((1 + z^2)^({k})*log(3 + z^2))",
    "Piecewise((1/(1 + z^2), z > 0), ((1 + z^2)^(-{k}), True))",
    "0.9*normal(0, 1) + 0.1*student_t({k}, 0, {w})",
)
_POSITIVE = (
    "log_student_t({k}, 0, {w})",
    "half_student_t({k}, {w})",
    "lognormal(0, {w})",
    "gamma({k}, {w})",
    "inv_gamma({k}, {w})",
    "half_normal({w})",
    "lptn(0.95, 0, {w})",
    "exp(-sqrt(abs(log(z)))/({w}))/z",
)
_FAMILIES: dict[str, tuple[Any, tuple[str, ...], tuple[str, ...]]] = {
    "location": (Location, ("flat", "uniform(-2, 3)"), _ON_THE_LINE),
    "scale": (Scale, ("1/sigma", "uniform(0, 5)"), _POSITIVE),
}


class Counts(NamedTuple):
    """The arguments of `check`."""

    n: int
    left: int
    right: int


class Sample(NamedTuple):
    """Data whose `left` smallest and `right` largest values are outliers: the arguments of `confirm`."""

    data: list[float]
    left: int
    right: int


def _texts(templates: tuple[str, ...]) -> st.SearchStrategy[str]:
    return st.builds(str.format, st.sampled_from(templates), w=st.sampled_from(_WIDTHS), k=st.sampled_from(_SHAPES))


def _require_family(family: str) -> None:
    if family not in _FAMILIES:
        raise CredenceError(f"there is no strategy for the family {family!r}; choose from {', '.join(_FAMILIES)}")


def models(family: str | None = None) -> st.SearchStrategy[Location | Scale]:
    """Models of the "location" or the "scale" family, or either, with tails from log-Pareto to doubly exponential."""
    if family is None:
        return st.one_of(*map(models, _FAMILIES))
    _require_family(family)
    build, special_priors, templates = _FAMILIES[family]
    return st.builds(build, prior=_texts(templates) | st.sampled_from(special_priors), likelihood=_texts(templates))


@st.composite
def outlier_counts(draw: st.DrawFn, most: int = 7) -> Counts:
    """Up to `most` observations, of which at least one is an outlier."""
    n = draw(st.integers(1, most))
    outliers = draw(st.integers(1, n))
    left = draw(st.sampled_from((0, outliers)) | st.integers(0, outliers))
    return Counts(n, left, outliers - left)


@st.composite
def contaminated_samples(draw: st.DrawFn, family: str = "location", most: int = 7) -> Sample:
    """Distinct values near 0 with outliers 20 to 30 away, in random order; their exponentials for a scale."""
    _require_family(family)
    n, left, right = draw(outlier_counts(most))

    def cluster(centre: int, size: int) -> list[float]:
        steps = st.lists(st.integers(-max(16, most), max(16, most)), min_size=size, max_size=size, unique=True)
        return [centre + 2 * step / max(16, most) for step in draw(steps)]

    values = draw(st.permutations(cluster(-25, left) + cluster(0, n - left - right) + cluster(25, right)))
    return Sample([math.exp(value) for value in values] if family == "scale" else list(values), left, right)
