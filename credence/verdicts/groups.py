"""Observations that the tails cannot tell apart, counted rather than listed."""

import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import sympy as sp

from credence.densities.specification import Specification
from credence.errors import CredenceError
from credence.formulas.parse import exact

Role = Literal["bulk", "left", "right"]
Outliers = int | Sequence[int]
"""A count, or positions among the observations."""


class Group(NamedTuple):
    """Observations with one role, error density (an index into the likelihoods), scale and, for σ, sign."""

    role: Role
    likelihood: int
    scale: sp.Expr
    count: int  # type: ignore[assignment]
    sign: int = 1


Groups = tuple[Group, ...]


def total(groups: Iterable[Group], role: Role | None = None) -> int:
    """The number of observations, or of those with `role`."""
    return sum(group.count for group in groups if role in (None, group.role))


def whole_number(value: Any, name: str) -> int:
    """`value` as an integer that is not negative."""
    whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < 0:
        raise CredenceError(f"{name} must be a whole number, 0 or more, not {value!r:.40}")
    return int(value)


def is_list(value: object) -> bool:
    """Whether `value` holds several things, as a list, an array or a Series does and text does not."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def read_positions(positions: Any, n: int, name: str) -> list[int]:
    """Positions among `n` observations, counted from 0."""
    chosen = [whole_number(position, f"a position in {name}") for position in positions]
    if chosen and max(chosen) >= n:
        raise CredenceError(f"{name} names position {max(chosen)}, but the positions run from 0 to {n - 1}")
    return chosen


def read_scales(scales: Any, n: int) -> list[sp.Expr]:
    """One exact positive scale for each of `n` observations."""
    if not is_list(scales):
        raise CredenceError(f"scales must be a list with one number for each observation, not {scales!r:.40}")
    values = [exact(scale) for scale in scales]
    if len(values) != n:
        raise CredenceError(f"there are {len(values)} scales for {n} observations; give one for each")
    for value in values:
        if not value.is_positive:
            raise CredenceError(f"a scale of {float(value):g} is impossible; every scale must be positive")
    return values


def require_counts(n: int, left: int, right: int) -> None:
    """Refuse counts of outliers that `n` observations cannot have."""
    if left + right > n:
        raise CredenceError(
            f"{left + right} outliers cannot be among {n} observations; n counts the outliers too, so raise it"
        )
    if left + right == 0:
        raise CredenceError("there are no outliers to check; ask for some, as in right=1")


def require_distinct(positions: Sequence[int]) -> None:
    """Refuse an observation that is named twice."""
    if repeated := [position for position, count in Counter(positions).items() if count > 1]:
        raise CredenceError(f"position {repeated[0]} is named twice as an outlier; name each once")


def collect(spec: Specification, observations: Iterable[tuple[Role, int, sp.Expr, int]]) -> Groups:
    """Count observations given as (role, position, scale, sign)."""
    first = {density: index for index, density in reversed(list(enumerate(spec.likelihoods)))}
    counts = Counter((role, first[spec.likelihood(at)], scale, sign) for role, at, scale, sign in observations)
    return tuple(Group(role, index, scale, count, sign) for (role, index, scale, sign), count in counts.items())


def groups_of(spec: Specification, n: Any, left: Any, right: Any, scales: Any) -> Groups:
    """The groups of a sample. Outliers given as counts are the last observations, left before right."""
    n = whole_number(n, "n")
    spec.require_size(n)
    asked: dict[Role, Any] = {"left": left, "right": right}
    named = {role: read_positions(value, n, role) for role, value in asked.items() if is_list(value)}
    counts = {role: len(named[role]) if role in named else whole_number(asked[role], role) for role in asked}
    require_distinct([position for positions in named.values() for position in positions])
    require_counts(n, counts["left"], counts["right"])
    if scales is None and len(spec.likelihoods) == 1:
        sizes: dict[Role, int] = {"bulk": n - sum(counts.values()), **counts}
        return tuple(Group(role, 0, sp.S.One, count) for role, count in sizes.items() if count)
    roles: dict[int, Role] = {position: role for role, positions in named.items() for position in positions}
    free = [position for position in range(n) if position not in roles]
    for role in reversed(asked):
        if role not in named:
            roles |= {free.pop(): role for _ in range(counts[role])}
    return listed_groups(spec, n, scales, roles)


def listed_groups(spec: Specification, n: int, scales: Any, roles: dict[int, Role]) -> Groups:
    """The groups of `n` observations with their own densities or scales, ordinary unless `roles` says otherwise."""
    widths = [sp.S.One] * n if scales is None else read_scales(scales, n)
    return collect(spec, ((roles.get(at, "bulk"), at, width, 1) for at, width in enumerate(widths)))
