"""A location-scale sample whose outliers are free to move, and the local law of each of its clusters.

The bulk's coordinate is μ itself. That of a side's outliers is μ less the position of the nearest of them, which is a
distance ω from the median of the bulk.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp

from credence.analysis.placement import Observation, Placement, place
from credence.asymptotics import limit
from credence.densities import Density, density
from credence.densities.specification import Specification
from credence.errors import CredenceError
from credence.formulas.arithmetic import Exact, Mpmath, bits_for, rational
from credence.formulas.symbols import OMEGA
from credence.posterior.joint import JointPosterior, JointProblem
from credence.tails.joint.decay import Decay, X, far
from credence.verdicts import Path
from credence.verdicts.groups import Outliers, Role
from credence.verdicts.joint.argument import CLUSTERS, JointArgument
from credence.verdicts.parameters import densities_of

Origins = Mapping[Role, Exact]
"""Where each cluster's own coordinate starts."""


@dataclass(frozen=True)
class JointMotion:
    """The posteriors of a sample as its outliers move."""

    placement: Placement

    @classmethod
    def of(
        cls, spec: Specification, data: Any, left: Outliers, right: Outliers, bulk: Any, scales: Any
    ) -> "JointMotion":
        """The motion of a user's sample."""
        for each in densities_of(spec):
            each.require_numbers()
        return cls(place(spec, data, left, right, bulk, scales))

    @property
    def argument(self) -> JointArgument:
        """The comparison of regimes for this sample."""
        return JointArgument(self.placement.spec, self.placement.groups)

    @cached_property
    def roles(self) -> list[Role]:
        """The bulk, and the sides that have outliers."""
        return ["bulk", *(role for role in ("left", "right") if self.placement.with_role(role))]

    @cached_property
    def _bulk(self) -> list[Exact]:
        return sorted(rational(one.value) for one in self.placement.with_role("bulk"))

    @property
    def centre(self) -> Exact:
        """The median of the bulk."""
        return self._bulk[len(self._bulk) // 2] if self._bulk else rational(0)

    @cached_property
    def unit(self) -> Exact:
        """About half the interquartile range of the bulk's distinct values, or 1 if they have none."""
        values = sorted(set(self._bulk))
        spread = (values[3 * len(values) // 4] - values[len(values) // 4]) / 2 if values else 0
        return spread or rational(1)

    def _offsets(self, role: Role, spacing: Exact) -> list[Exact]:
        members = self.placement.with_role(role)
        if members and members[0].value is None:
            return [CLUSTERS[role] * spacing * i / len(members) for i in range(len(members))]
        values = [rational(one.value) for one in members]
        nearest = 0 if role == "bulk" else min(values, key=lambda value: CLUSTERS[role] * value)
        return [value - nearest for value in values]

    def _problem(self, spec: Specification, origins: Origins, spacing: Exact) -> JointProblem:
        rows = [
            (self.placement.spec.likelihood(one.position), origin + offset, one.scale)
            for role, origin in origins.items()
            for one, offset in zip(self.placement.with_role(role), self._offsets(role, spacing), strict=True)
        ]
        return JointProblem.from_exact(spec, rows)

    @cached_property
    def _spacing(self) -> Exact:
        """The span of hypothetical outliers. They coincide, unless that makes the posterior improper."""
        beyond = self.unit + 2 * max(map(abs, self._bulk), default=0)
        origins = {role: CLUSTERS[role] * beyond for role in self.roles}
        return rational(0) if self._problem(self.placement.spec, origins, rational(0)).is_proper else 4 * self.unit

    def origins(self, path: Path, omega: sp.Expr) -> Origins:
        """The origins at one point of a path."""
        distances = {"left": path.left, "right": path.right}
        return {
            role: self.centre + CLUSTERS[role] * rational(distances[role].subs(OMEGA, omega), 64)
            if CLUSTERS[role]
            else 0
            for role in self.roles
        }

    def moved(self, origins: Origins) -> JointProblem:
        """The whole posterior with the outliers at `origins`."""
        return self._problem(self.placement.spec, origins, self._spacing)

    def _far(self, home: Role) -> list[tuple[Observation, Decay]]:
        """The observations of the other clusters, each with the tail in which it lies as seen from `home`."""
        spec = self.placement.spec
        return [
            (one, far(spec.likelihood(one.position), 1 if CLUSTERS[one.role] > CLUSTERS[home] else -1))
            for one in self.placement.observations
            if one.role != home
        ]

    def trace(self, home: Role) -> sp.Expr:
        """The power of σ that the other clusters leave at `home`."""
        return sp.Add(*(decay.power for _, decay in self._far(home)))

    def local(self, home: Role, scale_power: sp.Expr) -> JointProblem:
        """The law of one cluster's own coordinate and of σ. Away from the bulk, the prior on μ is locally flat."""
        if not self.placement.with_role(home):
            raise CredenceError("with no ordinary observation the limit is the prior; give at least one")
        spec = self.placement.spec
        spec = spec if home == "bulk" else replace(spec, prior=density("flat", improper=True))
        return replace(self._problem(spec, {home: rational(0)}, self._spacing), scale_power=scale_power)

    def shares(self, laws: Mapping[Role, JointPosterior], path: Path) -> list[Any] | None:
        """The limiting probabilities of tied clusters, or None if their masses are not of one order."""
        digits = next(iter(laws.values())).digits
        numbers, (first, *_) = Mpmath(bits_for(digits or 16) + 32), laws
        gaps = [limit(self._log_far(home, path) - self._log_far(first, path), OMEGA) for home in laws]
        if not all(gap.is_finite for gap in gaps):
            return None
        logs = [
            numbers.number(law.log_evidence) + numbers.number(gap) - self._log_normalisers(home, digits, numbers)
            for (home, law), gap in zip(laws.items(), gaps, strict=True)
        ]
        masses = [numbers.context.exp(value - max(logs)) for value in logs]
        return [mass / sum(masses) for mass in masses]

    def _log_far(self, home: Role, path: Path) -> sp.Expr:
        """The log kernels of all that is far from `home`, with σ = 1."""
        places = {"left": -path.left, "bulk": sp.S.Zero, "right": path.right}

        def log_kernel(decay: Decay, role: Role) -> sp.Expr:
            distance = sp.sign(CLUSTERS[role] - CLUSTERS[home]) * (places[role] - places[home])
            return (decay.expression - sp.log(X)).subs(X, distance)

        terms = [log_kernel(decay, one.role) + decay.power * sp.log(one.scale) for one, decay in self._far(home)]
        prior = [log_kernel(far(self.placement.spec.prior, CLUSTERS[home]), "bulk")] if home != "bulk" else []
        return sp.Add(*terms, *prior)

    def _log_normalisers(self, home: Role, digits: int | None, numbers: Mpmath) -> Any:
        spec = self.placement.spec
        densities: list[Density] = [spec.likelihood(one.position) for one, _ in self._far(home)]
        densities += [spec.prior] if home != "bulk" and spec.prior.proper else []
        return sum(numbers.number(each.log_constant(digits and digits + 5)) for each in densities)
