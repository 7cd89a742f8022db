"""Tails as costs: minus the log density of putting θ a distance X away from a source.

A scale model is read on the line, so θ stands for log σ. Costs add, so a cluster has one cost in each direction
however many observations it holds.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Generic, Literal, TypeVar

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from credence.asymptotics import Oscillates, limit, sign_of_constant
from credence.budget import checkpoint
from credence.densities import Density
from credence.densities.specification import Specification
from credence.errors import Undecided
from credence.tails import DISTANCE, tail
from credence.verdicts.groups import Group, Groups, Role
from credence.verdicts.orders import X, at, unbounded_part

WALL = sp.oo
"""The cost of leaving a support."""

_Value = TypeVar("_Value")


class Side(IntEnum):
    """A direction on the line."""

    LEFT = -1
    RIGHT = 1

    def __neg__(self) -> "Side":
        return Side(-int(self))

    @property
    def word(self) -> Literal["left", "right"]:
        """Its name in prose, which is also the role of its outliers."""
        return "left" if self is Side.LEFT else "right"


SIDES = LEFT, RIGHT = Side.LEFT, Side.RIGHT


@dataclass(frozen=True)
class Sided(Generic[_Value]):
    """One value for each side."""

    left: _Value
    right: _Value

    def __getitem__(self, side: Side) -> _Value:
        return self.left if side is LEFT else self.right

    def __iter__(self) -> Iterator[_Value]:
        return iter((self.left, self.right))


@dataclass(frozen=True)
class Forces:
    """The costs of the bulk, prior included, and of the outliers of each side (0 where there are none)."""

    bulk: Sided[sp.Expr]
    outliers: Sided[Sided[sp.Expr]]

    def pull(self, side: Side) -> sp.Expr:
        """The cost of moving from the outliers on `side` towards the bulk."""
        return self.outliers[side][-side]

    def has_outliers(self, side: Side) -> bool:
        """Whether there are outliers on `side`."""
        return bool(self.pull(side) != 0)

    def total(self, side: Side) -> sp.Expr:
        """The cost of moving towards `side`, away from everything."""
        return add([self.bulk[side], *(cluster[side] for cluster in self.outliers)])


def forces_of(spec: Specification, groups: Groups) -> Forces:
    """Add up the costs of a sample."""

    def cluster(role: Role, side: Side) -> sp.Expr:
        return add(group.count * cost_of(spec, group, side) for group in groups if group.role == role)

    bulk = Sided(*(add([prior_cost(spec, side), cluster("bulk", side)]) for side in SIDES))
    return Forces(bulk, Sided(*(Sided(*(cluster(own.word, side) for side in SIDES)) for own in SIDES)))


def prior_cost(spec: Specification, side: Side) -> sp.Expr:
    """The prior's cost towards `side`."""
    return _tail_cost(spec.on_line(spec.prior), side)


def errors_of(spec: Specification, group: Group) -> Density:
    """The density on the line of a group's errors, before its scale."""
    return spec.on_line(spec.likelihoods[group.likelihood], group.sign or 1)


def cost_of(spec: Specification, group: Group, side: Side) -> sp.Expr:
    """One observation's cost towards `side`. The error is x − θ, so it comes from the opposite tail."""
    checkpoint()
    if group.sign == 0:  # x = 0 in a scale model has the likelihood f(0)/σ
        return int(side) * X
    return at(_tail_cost(errors_of(spec, group), -side), X / group.scale)


def _tail_cost(density: Density, side: Side) -> sp.Expr:
    reading = tail(density, side.word)
    if reading.expression is None:
        return WALL
    cost = -reading.expression.xreplace({DISTANCE: X})
    if _oscillates(cost) and _oscillates(unbounded_part(cost)):
        raise Undecided(f"the {side.word} tail of {density.name} oscillates by more than a constant factor")
    return cost


def _oscillates(cost: sp.Expr) -> bool:
    return any(wave.has(X) for wave in cost.atoms(TrigonometricFunction))


def add(costs: Iterable[sp.Expr]) -> sp.Expr:
    """The sum of costs, which is a wall if one of them is."""
    terms = list(costs)
    return WALL if WALL in terms else sp.Add(*terms)


def slope(cost: sp.Expr) -> sp.Expr:
    """The limit of cost/X: 0 for a heavy tail, finite for an exponential one, and ∞ for a lighter one or a wall."""
    return sp.oo if cost == WALL else limit(cost / X, X)


def remainder(cost: sp.Expr) -> sp.Expr:
    """A cost of finite slope less its linear part."""
    return cost - slope(cost) * X


def order_of(first: sp.Expr, second: sp.Expr) -> int:
    """The sign of first − second for two slopes, which may be infinite."""
    ranks = [{sp.oo: 1, -sp.oo: -1}.get(value, 0) for value in (first, second)]
    if any(ranks):
        return (ranks[0] > ranks[1]) - (ranks[0] < ranks[1])
    return sign_of_constant(first - second)


def is_steady(cost: sp.Expr) -> bool:
    """Whether the increments of a cost of finite slope converge, which only a wave can prevent."""
    if not _oscillates(cost):
        return True
    # No wave repeats at two incommensurable shifts.
    return _converges(cost.diff(X)) or all(_converges(at(cost, X + shift) - cost) for shift in (1, sp.sqrt(2)))


def _converges(expr: sp.Expr) -> bool:
    try:
        return not limit(expr, X).is_infinite
    except Oscillates:
        return False
