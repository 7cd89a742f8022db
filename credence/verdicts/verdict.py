"""A verdict, and what it needs from the argument that reached it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Protocol

import sympy as sp

from credence.budget import time_budget
from credence.densities.specification import Specification
from credence.display import Displayed, Summary
from credence.errors import CredenceError, Undecided
from credence.formulas.parse import exact
from credence.formulas.symbols import OMEGA
from credence.verdicts.groups import Groups
from credence.verdicts.outcome import Outcome
from credence.verdicts.prose import in_words, readable

CERTIFICATE_FORMAT = {"format": "credence-certificate", "version": 1}


class Path(NamedTuple):
    """How far from the bulk the outliers of each side are, as functions of ω."""

    left: sp.Expr = OMEGA
    right: sp.Expr = OMEGA


class Argument(Protocol):
    """The reasoning behind a verdict. Each part is worked out on demand, and may raise `Undecided`."""

    def path(self) -> Path:
        """Speeds that show the outcome."""

    def rate(self) -> sp.Expr | None:
        """The order in ω of the total-variation distance to the limit; None if there is no such limit."""

    def moment_converges(self, p: sp.Expr) -> bool:
        """Whether the p-th posterior moment tends to the finite moment of a limit at the bulk."""

    def grounds(self) -> Summary:
        """The tails that decide the outcome."""

    def hypotheses(self) -> str:
        """The model and what was established about its tails, as sentences for a paper."""

    def evidence(self) -> dict[str, Any]:
        """The certificate's fields that are particular to this argument."""


@dataclass(frozen=True, repr=False)
class Verdict(Displayed):
    """What the posterior does as `left` and `right` of the `n` observations move away from the rest.

    `argument` is None when the outcome is undecided.
    """

    outcome: Outcome
    reason: str
    theorem: str | None
    spec: Specification
    n: int
    left: int
    right: int
    argument: Argument | None = None
    groups: Groups = ()

    def __bool__(self) -> NoReturn:
        raise TypeError('a verdict has six outcomes, not two; test verdict.outcome == "rejected"')

    @property
    def path(self) -> Path | None:
        """Distances of the left and right outliers that show the outcome, or None if none were found."""
        try:
            with time_budget():
                return self.argument.path() if self.argument else None
        except Undecided:
            return None

    @property
    def rate(self) -> sp.Expr | None:
        """The order in ω, along `path`, of the total-variation distance to the limit.

        None if the limit is no density (a compromise, or a point at an edge) or the order could not be derived.
        """
        try:
            with time_budget():
                return self.argument.rate() if self.argument else None
        except Undecided:
            return None

    def moment_converges(self, p: object = 1) -> bool | None:
        """Whether E θ^p (E σ^p for a scale) tends to the finite moment of a limit at the bulk; None if undecided."""
        power = exact(p)
        if power == 0 or (power < 0 and self.spec.family != "scale"):
            raise CredenceError(f"there is no moment of order {power} to follow; give a positive order, such as 1")
        try:
            with time_budget():
                return self.argument.moment_converges(power) if self.argument else None
        except Undecided:
            return None

    @property
    def grounds(self) -> Summary:
        """The tails that decide the outcome, with their credences and the conditions C1-C3."""
        with time_budget():
            return self.argument.grounds() if self.argument else Summary("No tails were compared", notes=[self.reason])

    def statement(self) -> str:
        """Hypotheses, conclusion and source, as a paragraph for a paper."""
        if self.argument is None:
            return f"No conclusion was reached. {self.reason}"
        with time_budget():
            return f"{self.argument.hypotheses()} {_CONCLUSIONS[self.outcome]} This follows from {self.theorem}."

    @property
    def certificate(self) -> dict[str, Any]:
        """The model and the comparison of its tails as JSON-able text, for `python -m proofs_check`."""
        spec = self.spec
        with time_budget():
            fields = {
                **CERTIFICATE_FORMAT,
                "family": spec.family,
                "prior": spec.prior.to_json(),
                **({"scale_prior": spec.scale_prior.to_json()} if spec.scale_prior else {}),
                "likelihoods": [density.to_json() for density in spec.likelihoods],
                "n": self.n,
                "left": self.left,
                "right": self.right,
                **(self.argument.evidence() if self.argument else {}),
                "outcome": self.outcome.value,
            }
        return {**fields, "sha256": hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()}

    def summary(self) -> Summary:
        rows: list[Sequence[object]] = [("outliers", f"{self.left} left and {self.right} right of {self.n}")]
        if self.left and self.right and (path := self.path) and path != Path():
            rows.append(("worst speeds", f"left at {in_words(path.left)}, right at {in_words(path.right)}"))
        if (rate := self.rate) is not None:
            rows.append(("distance to the limit", readable(rate)))
        if self.theorem:
            rows.append(("source", self.theorem))
        return Summary(self.outcome.headline.capitalize(), rows, notes=[self.reason])


_CONCLUSIONS = {
    Outcome.REJECTED: "Then, as the outliers move away, the posterior converges in total variation to the posterior "
    "without them: the outliers are rejected.",
    Outcome.BOUNDED: "Then, as the outliers move away, the posterior stays tight but keeps a trace of them: their "
    "influence is bounded and does not vanish.",
    Outcome.SPLIT: "Then, as the outliers move away, a fixed share of the posterior goes with them and the rest "
    "stays behind: the outliers are not rejected.",
    Outcome.COMPROMISE: "Then, as the outliers move away, the posterior moves ever farther from both them and the "
    "other observations: the outliers are not rejected.",
    Outcome.FOLLOWED: "Then, as the outliers move away, the posterior stays within a bounded distance of them: the "
    "outliers are followed.",
}
