"""The nearest change to a model that makes it reject the outliers. Every proposal is checked before it is made."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import sympy as sp

from credence.budget import time_budget
from credence.densities import Density, density
from credence.densities.specification import Specification
from credence.display import Displayed, Summary
from credence.errors import CredenceError
from credence.verdicts.decision import condition_for_rejection, decide_groups
from credence.verdicts.groups import Groups
from credence.verdicts.outcome import Outcome
from credence.verdicts.parameters import parameters_of
from credence.verdicts.verdict import Verdict


@dataclass(frozen=True, repr=False)
class Remedy(Displayed):
    """A changed model, the sentence that proposes it, and its verdict."""

    text: str
    spec: Specification
    verdict: Verdict

    def summary(self) -> Summary:
        return Summary("A change that rejects the outliers", notes=[self.text])


def remedy(verdict: Verdict, budget: float | None = None) -> Remedy | None:
    """A lighter prior, else heavier errors, else both, with the same centres and widths. None if none is found."""
    spec = verdict.spec
    if verdict.outcome in (Outcome.REJECTED, Outcome.UNDECIDED) or parameters_of(spec):
        return None
    with time_budget(budget):
        for errors, new_prior in _changes(spec):
            try:
                found = _attempt(spec, verdict.groups, errors, new_prior)
            except CredenceError:  # this candidate is improper or undecided, so it is not proposed
                continue
            if found:
                return found
    return None


def _changes(spec: Specification) -> Iterator[tuple[str | None, bool]]:
    """Pairs of a family for the errors (None keeps them) and whether the prior changes, the smallest change first."""
    if spec.family == "location-scale":
        yield "lptn(0.95", False
        return
    families = ["student_t(4"]
    if spec.family == "scale":
        signed = any(errors.support[0] < 0 for errors in spec.likelihoods)
        families = ["lptn(0.95"] * signed + ["log_student_t(4"]
    yield None, True
    yield from product(families, [False])
    yield from product(families, [True])


def _attempt(spec: Specification, groups: Groups, family: str | None, new_prior: bool) -> Remedy | None:
    changes, note = [], ""
    if family:
        on_line = family.startswith("log_")
        texts = [_like(family, spec.on_line(old) if on_line else old) for old in spec.likelihoods]
        loses_signs = on_line and any(old.support[0] < 0 for old in spec.likelihoods)
        spec = replace(spec, likelihoods=tuple(map(density, texts)))
        changes.append(f"the likelihood {' or '.join(dict.fromkeys(texts))}{' for |x|' * loses_signs}")
    if new_prior:
        if (proposal := _lighter_prior(spec, groups)) is None:
            return None
        text, note = proposal
        spec = replace(spec, prior=density(text))
        changes.append(f"the prior {text}")
    checked = decide_groups(spec, groups, signs_known=False)
    if checked.outcome != Outcome.REJECTED:
        return None
    return Remedy(f"With {' and '.join(changes)}, the outliers are rejected{note}.", spec, checked)


def _lighter_prior(spec: Specification, groups: Groups) -> tuple[str, str] | None:
    """A Student prior that is just light enough, else a normal one, on the line."""
    prefix, old = "log_" * (spec.family == "scale"), spec.on_line(spec.prior)
    student = replace(spec, prior=density(_like(f"{prefix}student_t(nu", old)))
    condition = condition_for_rejection(student, groups)
    if condition == sp.false:
        return _like(f"{prefix.rstrip('_')}normal(", old), ""
    if condition == sp.true:
        return _like(f"{prefix}student_t(3", old), ""
    if not condition.is_Relational:
        return None
    # One degree of freedom more than rejection needs brings the mean back too.
    freedom = sp.floor(condition.lts) + 2
    return _like(f"{prefix}student_t({freedom}", old), f" (any nu > {condition.lts} degrees of freedom will do)"


def _like(opening: str, old: Density) -> str:
    """Complete the text of a family with the centre and width of `old`; 0 and 10 for a density without any."""
    centre, width = old.landmarks[0] if old.proper and old.landmarks else (0, 10)
    if opening.endswith("("):
        return f"{opening}{float(centre):.3g}, {float(width):.3g})"
    return f"{opening})" if (centre, width) == (0, 1) else f"{opening}, {float(centre):.3g}, {float(width):.3g})"
