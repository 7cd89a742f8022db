"""The most outliers that are rejected when location and scale are both unknown."""

from bisect import bisect_left
from functools import cmp_to_key

import sympy as sp

from credence.asymptotics import limit
from credence.densities.specification import Specification
from credence.tails.joint.decay import X, far
from credence.verdicts.groups import Group, Groups, Role, total
from credence.verdicts.joint.argument import joint_outcome
from credence.verdicts.outcome import Outcome
from credence.verdicts.parameters import everywhere


def breakdown_joint(spec: Specification, sample: Groups) -> int:
    """The most outliers that are rejected, whichever observations of `sample` they are and wherever they go."""
    return everywhere(spec, lambda: _breakdown(spec, sample))


def _breakdown(spec: Specification, sample: Groups) -> int:
    for group in sample:
        for left in (0, 1):
            if not _rejected(spec, [group, *(other for other in sample if other != group)], left, 1 - left):
                return 0

    def lightness(group: Group) -> sp.Expr:
        return -sp.Add(*(far(spec.likelihoods[group.likelihood], side).expression for side in (-1, 1)))

    def compare(first: Group, second: Group) -> int:
        gap = limit(lightness(first) - lightness(second), X)
        return int(sp.sign(gap)) if gap.is_infinite else 0

    # The observations with the lightest tails cost most to reject. Each exponent is linear in how a number of outliers
    # is shared between the sides, so the extreme shares are the worst.
    worst = sorted(sample, key=cmp_to_key(compare), reverse=True)

    def fails(count: int) -> bool:
        return not all(_rejected(spec, worst, left, count - left) for left in dict.fromkeys((0, count, 1, count - 1)))

    return 1 + bisect_left(range(2, total(sample) + 1), True, key=fails)


def _rejected(spec: Specification, order: list[Group], left: int, right: int) -> bool:
    """Whether the first observations are rejected when they become outliers."""
    wanted: dict[Role, int] = {"left": left, "right": right, "bulk": total(order) - left - right}
    groups = []
    for group in order:
        remaining = group.count
        for role, count in wanted.items():
            if taken := min(count, remaining):
                groups.append(group._replace(role=role, count=taken))
                wanted[role], remaining = count - taken, remaining - taken
    return joint_outcome(spec, tuple(groups)) == Outcome.REJECTED
