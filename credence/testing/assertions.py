"""Assertions about models, for any test framework. They do not need Hypothesis."""

from typing import Any

from credence.models.base import OutlierModel, Outliers
from credence.verdicts import Outcome, Verdict, remedy


def assert_rejects_outliers(
    model: OutlierModel, n: int, left: Outliers = 0, right: Outliers = 0, scales: Any = None
) -> Verdict:
    """Fail unless the outliers are rejected; an undecided verdict fails too."""
    __tracebackhide__ = True
    verdict = model.check(n, left, right, scales)
    if verdict.outcome != Outcome.REJECTED:
        change = remedy(verdict)
        advice = f" {change.text}" if change else ""
        raise AssertionError(f"{verdict.outcome.headline} ({model.describe()}). {verdict.reason}{advice}")
    return verdict
