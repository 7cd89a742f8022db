"""What a check found, and how firmly."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from credence.display import Displayed, Summary
from credence.errors import AccuracyError, Undecided


class Status(StrEnum):
    """How a statement fared."""

    PROVED = "proved"
    PROVED_FOR_DENSITIES = "proved for these densities"
    VERIFIED = "verified"
    NUMERICAL = "checked numerically"
    REFUTED = "refuted as printed"
    NOT_MET = "does not hold"
    UNDECIDED = "undecided"
    FAILED = "FAILED"


class Failed(Exception):
    """A step of a check did not go through; the message says which."""


def require(condition: object, complaint: str) -> None:
    """Fail unless `condition` is true. SymPy's None, for "cannot tell", fails too."""
    if not condition:
        raise Failed(complaint)


@dataclass(frozen=True)
class Finding:
    """One statement, its status, and the evidence or the step that failed."""

    name: str
    status: Status
    statement: str
    evidence: str = ""


def attempt(name: str, statement: str, check: Callable[[], tuple[Status, str]]) -> Finding:
    """Run a check that returns its status and evidence, unless it fails or cannot tell."""
    try:
        status, evidence = check()
    except Failed as failure:
        status, evidence = Status.FAILED, f"Failed: {failure}."
    except (Undecided, AccuracyError) as doubt:
        status, evidence = Status.UNDECIDED, f"Not settled: {doubt}."
    return Finding(name, status, statement, evidence)


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """The findings of one run."""

    title: str
    findings: tuple[Finding, ...]

    def having(self, status: Status) -> list[Finding]:
        """The findings with this status."""
        return [finding for finding in self.findings if finding.status is status]

    @property
    def passed(self) -> bool:
        """Whether everything was settled, and as expected."""
        return not (self.having(Status.FAILED) or self.having(Status.UNDECIDED))

    def summary(self) -> Summary:
        rows = [(row.name, row.status, f"{row.statement} {row.evidence}".strip()) for row in self.findings]
        tally = ", ".join(f"{len(found)} {status}" for status in Status if (found := self.having(status)))
        return Summary(self.title, rows, notes=[f"{'No check failed' if self.passed else 'Not passed'}: {tally}."])
