"""The most outliers that are rejected, whichever observations and sides they are.

If a single outlier is rejected on either side, every pull fades, and outliers on the far side neither help nor harm.
The worst sample then has all its outliers on one side. Making an outlier of an observation takes its cost from the
resistance and adds its opposite cost to the pull, so the worst observations are those with the largest sum of the two.
The count at which the odds turn is a limit, so nothing is searched and n does not affect the time.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, cmp_to_key
from itertools import accumulate
from typing import Any

import sympy as sp

from credence.asymptotics import limit, sign
from credence.budget import time_budget
from credence.densities.specification import Specification
from credence.verdicts.costs import SIDES, WALL, Side, add, cost_of, forces_of, is_steady, prior_cost, slope
from credence.verdicts.decision import outcome_of, signed_variants
from credence.verdicts.groups import Group, Groups, listed_groups, total, whole_number
from credence.verdicts.orders import X, unbounded_part
from credence.verdicts.outcome import Outcome
from credence.verdicts.parameters import everywhere


def breakdown(spec: Specification, n: int, scales: Any = None, budget: float | None = None) -> int:
    """The most outliers among `n` observations that are rejected, whichever they are and wherever they go."""
    n = whole_number(n, "n")
    spec.require_size(n)
    if n == 0:
        return 0
    alike = scales is None and len(spec.likelihoods) == 1
    sample = (Group("bulk", 0, sp.S.One, n),) if alike else listed_groups(spec, n, scales, {})
    with time_budget(budget):
        if spec.family == "location-scale":
            from credence.verdicts.joint import breakdown_joint

            return breakdown_joint(spec, sample)
        return everywhere(spec, lambda: _breakdown(spec, tuple(signed_variants(spec, group)[0] for group in sample)))


def _breakdown(spec: Specification, sample: Groups) -> int:
    # An observation with bounded errors cannot go where a bounded prior does not let θ follow.
    able = {
        side: [group for group in sample if not cost_of(spec, group, -side) == prior_cost(spec, side) == WALL]
        for side in SIDES
    }
    for side in SIDES:
        for group in able[side] if any(able.values()) else sample:
            if not _fades(cost_of(spec, group, -side)) and not _rejected(spec, _moved(sample, [group], side, 1)):
                return 0
    return min(_on_side(spec, sample, able[side], side) for side in SIDES)


def _fades(pull: sp.Expr) -> bool:
    return slope(pull) == 0 and is_steady(pull)


def _rejected(spec: Specification, groups: Groups) -> bool:
    return outcome_of(spec, groups) == Outcome.REJECTED


def _on_side(spec: Specification, sample: Groups, able: list[Group], side: Side) -> int:
    harm = {group: add(cost_of(spec, group, towards) for towards in SIDES) for group in able}
    size = cmp_to_key(_order)
    worst = sorted(able, key=lambda group: size(harm[group]), reverse=True)

    @cache
    def fails(count: int) -> bool:
        return count > 0 and not _rejected(spec, _moved(sample, worst, side, count))

    ends = [0, *accumulate(group.count for group in worst)]
    last = bisect_left(ends, True, key=fails) - 1
    if last == len(worst):
        return total(sample)
    forces = forces_of(spec, _moved(sample, worst, side, ends[last]))
    guess = ends[last] + _affordable(add([forces.bulk[side], -forces.pull(side)]), harm[worst[last]])
    return _last_success(fails, ends[last], ends[last + 1], guess)


def _order(first: sp.Expr, second: sp.Expr) -> int:
    if WALL in (first, second):
        return int(first == WALL) - int(second == WALL)
    return sign(unbounded_part(first - second), X)


def _affordable(lead: sp.Expr, harm: sp.Expr) -> int:
    """About how many times the bulk's lead can pay for one more outlier; 0 if that is no plain number."""
    if WALL in (lead, harm):
        return 0
    ratio = limit(lead / harm, X)
    return int(sp.floor(ratio)) if ratio.is_number and ratio.is_finite else 0


def _last_success(fails: Callable[[int], bool], good: int, bad: int, guess: int) -> int:
    """The last count before `bad` that does not fail. The guess and its neighbours nearly always bracket it."""
    trials = iter((guess, guess + 1, guess - 1))
    while bad - good > 1:
        count = next((trial for trial in trials if good < trial < bad), (good + bad) // 2)
        good, bad = (good, count) if fails(count) else (count, bad)
    return good


def _moved(sample: Groups, order: Sequence[Group], side: Side, count: int) -> Groups:
    """The sample with `count` outliers on `side`, drawn from the groups in `order`."""
    taken = {}
    for group in order:
        taken[group] = min(group.count, count)
        count -= taken[group]
    ordinary = (group._replace(count=group.count - taken.get(group, 0)) for group in sample)
    outlying = (group._replace(role=side.word, count=number) for group, number in taken.items())
    return tuple(group for group in (*ordinary, *outlying) if group.count)
