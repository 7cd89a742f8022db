"""Splits a sample into the bulk and the outliers of each side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp

from credence.densities.specification import Specification
from credence.errors import CredenceError
from credence.posterior.sample import read_numbers
from credence.verdicts.groups import (
    Groups,
    Outliers,
    Role,
    collect,
    is_list,
    read_positions,
    read_scales,
    require_counts,
    require_distinct,
    whole_number,
)


class Observation(NamedTuple):
    """One observation, with its position in the sample. A hypothetical outlier has no value."""

    role: Role
    position: int
    value: sp.Expr | None
    scale: sp.Expr


@dataclass(frozen=True)
class Placement:
    """A sample in which every observation has its role."""

    spec: Specification
    observations: tuple[Observation, ...]

    def with_role(self, role: Role) -> list[Observation]:
        """The bulk, or the outliers of one side."""
        return [observation for observation in self.observations if observation.role == role]

    def sign(self, observation: Observation) -> int:
        """The half-line whose errors a scale model uses for it (0 for a value of 0); 1 in other families."""
        if self.spec.family != "scale":
            return 1
        if observation.value is None:
            return 1 if self.spec.likelihood(observation.position).support[1] > 0 else -1
        return int(sp.sign(observation.value))

    @property
    def groups(self) -> Groups:
        """The sample as the verdict sees it."""
        return collect(self.spec, ((one.role, one.position, one.scale, self.sign(one)) for one in self.observations))


def place(
    spec: Specification, data: Any = None, left: Outliers = 0, right: Outliers = 0, bulk: Any = None, scales: Any = None
) -> Placement:
    """Give each observation its role.

    With `data`, a count selects the most extreme values on its side (of |x| in a scale model), and a list names
    positions. With `bulk`, hypothetical outliers follow the values, left before right.
    """
    if (data is None) == (bulk is None):
        raise CredenceError("give either data (everything observed) or bulk (only the ordinary observations)")
    if bulk is None:
        values: list[sp.Expr | None] = list(_exact(data, "data"))
        roles = _select(spec, values, {"left": left, "right": right})
    else:
        values = list(_exact(bulk, "bulk"))
        asked: dict[Role, Outliers] = {"left": left, "right": right}
        added = [role for role, outliers in asked.items() for _ in range(_count(outliers, role))]
        roles = dict(enumerate(added, start=len(values)))
        values += [None] * len(added)
    n = len(values)
    spec.require_size(n)
    require_counts(n, *(list(roles.values()).count(role) for role in ("left", "right")))
    widths = [sp.S.One] * n if scales is None else read_scales(scales, n)
    return Placement(spec, tuple(Observation(roles.get(at, "bulk"), at, values[at], widths[at]) for at in range(n)))


def _exact(values: Any, what: str) -> list[sp.Expr]:
    return read_numbers(values, what).expressions()


def _count(outliers: Outliers, side: str) -> int:
    if is_list(outliers):
        raise CredenceError(f"bulk holds no outliers to name; give {side} as a count, or give data")
    return whole_number(outliers, side)


def _select(spec: Specification, values: Sequence[Any], asked: dict[Role, Outliers]) -> dict[int, Role]:
    n, scale = len(values), spec.family == "scale"
    named = {role: read_positions(outliers, n, role) for role, outliers in asked.items() if is_list(outliers)}
    counts = {role: len(named[role]) if role in named else whole_number(asked[role], role) for role in asked}
    require_distinct([position for positions in named.values() for position in positions])
    require_counts(n, counts["left"], counts["right"])
    roles: dict[int, Role] = {position: role for role, positions in named.items() for position in positions}
    fixed = {position for position in range(n) if scale and values[position] == 0}
    if fixed & roles.keys() or sum(counts.values()) > n - len(fixed):
        raise CredenceError("a value of 0 cannot move in a scale model; choose the outliers among the other values")
    free = sorted(set(range(n)) - fixed - roles.keys(), key=lambda at: (abs(values[at]) if scale else values[at], at))
    if "left" not in named:
        roles |= dict.fromkeys(free[: counts["left"]], "left")
    if "right" not in named:
        roles |= dict.fromkeys(free[len(free) - counts["right"] :], "right")
    return roles
