"""The entry points: the verdict on a sample, and the condition on the parameters for rejection."""

from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import sympy as sp

from credence.budget import guarded, time_budget
from credence.densities.specification import Specification
from credence.errors import ImproperPosterior, Undecided
from credence.verdicts.argument import MassArgument
from credence.verdicts.costs import SIDES, cost_of
from credence.verdicts.groups import Group, Groups, Outliers, groups_of, total
from credence.verdicts.outcome import Outcome
from credence.verdicts.parameters import by_region, everywhere, where_true
from credence.verdicts.verdict import Verdict


def decide(
    spec: Specification,
    n: int,
    left: Outliers = 0,
    right: Outliers = 0,
    scales: Any = None,
    budget: float | None = None,
) -> Verdict:
    """What the posterior does as `left` and `right` of the `n` observations move away."""
    return decide_groups(spec, groups_of(spec, n, left, right, scales), budget, signs_known=False)


def decide_groups(
    spec: Specification, groups: Groups, budget: float | None = None, signs_known: bool = True
) -> Verdict:
    """The verdict on a sample that is already grouped."""
    try:
        with time_budget(budget):
            return _verdict(spec, groups, signs_known)
    except Undecided as doubt:
        text = str(doubt)
        reason = f"{text[0].upper()}{text[1:].removesuffix('.')}."
        counts = total(groups), total(groups, "left"), total(groups, "right")
        return Verdict(Outcome.UNDECIDED, reason, None, spec, *counts, groups=groups)


@lru_cache(maxsize=1024)
def _verdict(spec: Specification, groups: Groups, signs_known: bool) -> Verdict:
    if spec.family == "location-scale":
        from credence.verdicts.joint import decide_joint

        return replace(decide_joint(spec, groups), groups=groups)
    if signs_known:
        return MassArgument(spec, groups).verdict()
    everywhere(spec, lambda: outcome_of(spec, groups))
    return MassArgument(spec, sign_patterns(spec, groups)[0]).verdict()


def outcome_of(spec: Specification, groups: Groups) -> Outcome:
    """The outcome under the assumptions in force, whatever the signs of the observations."""
    if spec.family == "location-scale":
        from credence.verdicts.joint import joint_outcome

        return joint_outcome(spec, groups)
    first, *others = {MassArgument(spec, signed).comparison().outcome for signed in sign_patterns(spec, groups)}
    if others:
        raise Undecided(
            "the outcome depends on the signs of the observations, because the errors have different tails on the two "
            "sides of 0; give the data to limit() or confirm(), or model |x|"
        )
    return first


def sign_patterns(spec: Specification, groups: Groups) -> list[Groups]:
    """The extreme cases for the signs of the observations, which matter only in a scale model with lopsided errors."""
    if spec.family != "scale":
        return [groups]
    choices = {group: signed_variants(spec, group) for group in groups}
    roles = list(dict.fromkeys(group.role for group in groups))
    patterns = (
        tuple(choices[group][picks[roles.index(group.role)]] for group in groups)
        for picks in product((0, -1), repeat=len(roles))
    )
    return list(dict.fromkeys(patterns))


def signed_variants(spec: Specification, group: Group) -> list[Group]:
    """The group with each sign that its observations can have, unless both have the same tails."""
    lower, upper = spec.likelihoods[group.likelihood].support
    variants = [group._replace(sign=sign) for sign, possible in ((1, upper > 0), (-1, lower < 0)) if possible]
    tails = {tuple(cost_of(spec, variant, side) for side in SIDES) for variant in variants}
    return variants[: len(tails)]


def requires(
    spec: Specification,
    n: int,
    left: Outliers = 0,
    right: Outliers = 0,
    scales: Any = None,
    budget: float | None = None,
) -> sp.Basic:
    """The condition on the symbolic parameters under which the outliers are rejected."""
    with time_budget(budget):
        return condition_for_rejection(spec, groups_of(spec, n, left, right, scales))


def condition_for_rejection(spec: Specification, groups: Groups) -> sp.Basic:
    """`requires` for a sample that is already grouped."""

    def rejects() -> bool:
        try:
            return outcome_of(spec, groups) == Outcome.REJECTED
        except ImproperPosterior:
            return False

    return guarded(where_true, spec, by_region(spec, rejects))
