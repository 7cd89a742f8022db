"""A placed sample on the line, with its outliers free to move.

Each cluster has its own coordinate. The bulk's is θ itself. That of a side's outliers is θ less the position of the
nearest of them, which is a distance ω from the centre of the bulk.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from credence.analysis.placement import Observation, Placement, place
from credence.densities import Density
from credence.densities.specification import Specification
from credence.formulas.arithmetic import rational
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.posterior import Problem
from credence.verdicts.costs import errors_of
from credence.verdicts.groups import Group, Outliers, Role
from credence.verdicts.parameters import densities_of


class Member(NamedTuple):
    """Like observations at one offset from the origin of their cluster."""

    group: Group
    offset: sp.Expr


@dataclass(frozen=True)
class Motion:
    """The posteriors of a sample as its outliers move, and the local laws of its clusters."""

    placement: Placement

    @property
    def log_scale(self) -> bool:
        """Whether the line is log σ."""
        return self.placement.spec.family == "scale"

    @cached_property
    def reduced(self) -> Problem:
        """The posterior without the outliers, which may be improper."""
        spec, bulk = self.placement.spec, self.placement.with_role("bulk")
        if len(spec.likelihoods) > 1:
            spec = replace(
                spec, likelihoods=tuple(spec.likelihood(one.position) for one in bulk) or spec.likelihoods[:1]
            )
        scaled = any(one.scale != 1 for one in bulk)
        return Problem.of(spec, [one.value for one in bulk], [one.scale for one in bulk] if scaled else None)

    def members(self, role: Role) -> list[Member]:
        """The observations of a cluster."""
        observations = self.placement.with_role(role)
        if role == "bulk":
            return self._counted(observations, [self._on_line(one) for one in observations])
        side = 1 if role == "right" else -1
        if observations[0].value is not None:
            positions = [self._on_line(one) for one in observations]
            nearest = min(positions, key=lambda position: side * rational(position))
            return self._counted(observations, [position - nearest for position in positions])
        together = self._counted(observations, [sp.S.Zero] * len(observations))
        has_pole = any(self._errors(member).poles for member in together)
        if has_pole and self._problem(together, sp.S.Zero).defect:
            return self._counted(observations, [side * step * self.unit for step in range(len(observations))])
        return together

    def _on_line(self, observation: Observation) -> sp.Expr:
        value = observation.value
        assert value is not None
        return sp.log(abs(value)) if self.log_scale and value != 0 else value

    def _counted(self, observations: list[Observation], offsets: list[sp.Expr]) -> list[Member]:
        many = len(self.placement.spec.likelihoods) > 1
        counts = Counter(
            Member(Group(one.role, one.position * many, one.scale, 1, self.placement.sign(one)), offset)
            for one, offset in zip(observations, offsets, strict=True)
        )
        return [Member(member.group._replace(count=count), member.offset) for member, count in counts.items()]

    def _errors(self, member: Member) -> Density:
        return errors_of(self.placement.spec, member.group)

    def _problem(self, members: list[Member], origin: sp.Expr) -> Problem:
        rows = ((self._errors(one), origin + one.offset, one.group.scale, one.group.count) for one in members)
        return Problem.on_line(None, rows, self.log_scale)

    def local(self, role: Role, tilt: sp.Expr) -> Problem:
        """A cluster's own density in its own coordinate, times exp(tilt·θ)."""
        problem = self.reduced if role == "bulk" else self._problem(self.members(role), sp.S.Zero)
        return problem.tilted(tilt * Z) if tilt != 0 else problem

    def moved(self, origins: dict[Role, sp.Expr]) -> Problem:
        """The posterior with the nearest outlier of each side at these positions."""
        added = [self._problem(self.members(role), at).groups for role, at in origins.items() if role != "bulk"]
        return replace(self.reduced, groups=sum(added, self.reduced.groups))

    @cached_property
    def _features(self) -> tuple[list[sp.Rational], list[sp.Rational], list[sp.Rational]]:
        """Where the bulk's observations are (else the prior), the widths of the errors, and the prior's sizes."""
        spec = self.placement.spec
        prior = spec.on_line(spec.prior)
        marks = prior.landmarks if prior.proper else [(end, 1) for end in prior.support if end.is_finite]
        places = [position for group in self.reduced.groups for position in group.positions.rationals(64)]
        widths = [
            width * group.scale for group in self.placement.groups for _, width in errors_of(spec, group).landmarks[:1]
        ]
        lists = (
            places or [centre for centre, _ in marks] or [0],
            widths or [1],
            [size for mark in marks for size in mark],
        )
        first, second, third = (sorted(exact(rational(number, 64)) for number in each) for each in lists)
        return first, second, third

    @cached_property
    def unit(self) -> sp.Rational:
        """A power of ten, so that ten units clear the bulk and the errors."""
        places, widths, _ = self._features
        size = max((places[-1] - places[0]) * sp.Rational(3, 5), widths[-1])
        return sp.Integer(10) ** sp.floor(sp.log(2.01 * size.evalf(), 10))

    @cached_property
    def centre(self) -> sp.Rational:
        """The middle of the bulk, in whole units."""
        places = self._features[0]
        return round((places[0] + places[-1]) / 2 / self.unit) * self.unit

    @cached_property
    def extent(self) -> sp.Rational:
        """The size of the largest feature of the model."""
        return max([self.unit, abs(self.centre), *map(abs, self._features[2])])


def motion_of(spec: Specification, data: Any, left: Outliers, right: Outliers, bulk: Any, scales: Any) -> Motion:
    """The user's sample, ready for numerical work."""
    for density in densities_of(spec):
        density.require_numbers()
    return Motion(place(spec, data, left, right, bulk, scales))
