"""What a location-scale verdict claims about the posterior far out, in a form that can be measured.

The claim is built from the outcome alone, so a false verdict makes a claim that fails.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np
import sympy as sp

from credence.analysis.claims import Untenable
from credence.analysis.joint.limit import homes_of
from credence.analysis.joint.motion import JointMotion, Origins
from credence.posterior.joint import JointPosterior
from credence.posterior.joint.integral import Integral
from credence.posterior.joint.nodes import log_sum
from credence.posterior.joint.surface import log_size
from credence.quadrature.batch_panels import Array
from credence.verdicts import Outcome, Path
from credence.verdicts.groups import Role
from credence.verdicts.joint.contest import settles

FLOOR = 1e-7
"""A smaller distance is within the error of quadrature in doubles."""


class Measure(NamedTuple):
    """`value` is shown. `progress` rises without bound if the claim is true, even while `value` stands still."""

    value: float
    progress: float


@dataclass(frozen=True)
class Claim(ABC):
    """Something about the posterior that holds in the limit."""

    motion: JointMotion
    label: ClassVar[str]

    @property
    def one_home(self) -> bool:
        """Whether the mass does not split between clusters."""
        return self.motion.argument.outcome() != Outcome.SPLIT

    @abstractmethod
    def measure(self, integral: Integral, origins: Origins) -> Measure:
        """How far the posterior at one distance is from the claim."""

    def arrived(self, measures: Sequence[Measure]) -> bool:
        """Whether a probability that should vanish is small, and still falling."""
        before, last = (measure.value for measure in measures[-2:])
        return last <= FLOOR or last < min(0.02, 0.6 * before)

    def log_distances(self, integral: Integral, origins: Origins, roles: Sequence[Role]) -> Array:
        """At each node, the log distance of μ from the nearest of some clusters, in units of the bulk's spread."""
        surface, points = integral.problem.surface, integral.mesh.lines.points
        places = [origins[role] if role != "bulk" else self.motion.centre for role in roles]
        centres = [min(surface.index(place), len(surface.centres) - 1) for place in places]
        with np.errstate(all="ignore"):
            nearest = np.min([surface.distance(points, centre)[1] for centre in centres], axis=0)
        return np.asarray(nearest - log_size(self.motion.unit))


@dataclass(frozen=True)
class Converges(Claim):
    """The posterior tends to a mixture of local laws."""

    parts: Sequence[tuple[Role, float, Integral]]
    label = "distance to the limit"

    def measure(self, integral: Integral, origins: Origins) -> Measure:
        """The total variation, which is the limit's expectation of (1 − posterior/limit)⁺."""
        surface, overlaps, distance = integral.problem.surface, [], 0.0
        for role, share, local in self.parts:
            mesh = local.mesh
            kept = mesh.probability.max(axis=1) > 1e-16
            points, probability = mesh.lines.points[kept], share * mesh.probability[kept]
            moved = np.array([surface.index(centre + origins[role]) for centre in local.problem.centres])
            actual = surface.log_density(replace(points, centre=moved[points.centre])) - integral.mesh.log_integral
            predicted = mesh.surface.log_density(points) - mesh.log_integral + math.log(share)
            with np.errstate(all="ignore"):
                log_ratio = np.where(probability > 0, np.minimum(actual - predicted, 0), 0)
                overlaps.append(log_sum(np.log(probability) + log_ratio))
            distance -= float((probability * np.expm1(log_ratio)).sum())
        return Measure(distance, min(overlaps) - math.log(max(distance, FLOOR)))


@dataclass(frozen=True)
class StaysNear(Claim):
    """μ stays at some clusters and σ stays bounded, or piles up at `edge`, but there is no limiting density."""

    homes: Sequence[Role]
    edge: float | None
    label = "mass elsewhere"

    def measure(self, integral: Integral, origins: Origins) -> Measure:
        nearest = min(abs(origin - self.motion.centre) for role, origin in origins.items() if role != "bulk")
        reach, log_scale = log_size(nearest / self.motion.unit) / 2, integral.mesh.lines.points.log_scale
        strayed = (
            log_scale - log_size(self.motion.unit) > reach
            if self.edge is None
            else log_scale < math.log(self.edge) - 0.05
        )
        away = (self.log_distances(integral, origins, self.homes) > reach) | strayed
        mesh = integral.mesh
        mass = float(mesh.probability[away].sum())
        return Measure(mass, log_sum(mesh.lines.log_mass[~away]) - mesh.log_integral - math.log(max(mass, FLOOR)))


@dataclass(frozen=True)
class Escapes(Claim):
    """A share of the posterior moves ever farther from every cluster, in μ or in log σ."""

    label = "decades from home"

    def measure(self, integral: Integral, origins: Origins) -> Measure:
        """The mean number of powers of ten by which σ, or μ's distance from the nearest cluster, is off the spread."""
        mesh = integral.mesh
        off_scale = np.abs(mesh.lines.points.log_scale - log_size(self.motion.unit))
        reach = np.maximum(np.logaddexp(0, self.log_distances(integral, origins, list(origins))), off_scale)
        decades = float((mesh.probability * np.minimum(reach, 1e6)).sum()) / math.log(10)
        return Measure(decades, decades)

    def arrived(self, measures: Sequence[Measure]) -> bool:
        """Whether it has grown twice running, and is not slowing down as it would towards a limit."""
        gains = [after.value - before.value for before, after in pairwise(measures[-3:])]
        return len(gains) == 2 and min(gains) > 0.1 and gains[1] > 0.8 * gains[0]


def claim_of(outcome: Outcome, motion: JointMotion, path: Path) -> Claim:
    """What `outcome` means for this sample."""
    if outcome == Outcome.COMPROMISE:
        return Escapes(motion)
    argument = motion.argument
    contest = argument.contest()
    outliers: list[Role] = [home for home in homes_of(contest) if home != "bulk"] or motion.roles[-1:]
    claimed: dict[Outcome, list[Role]] = {Outcome.FOLLOWED: outliers, Outcome.SPLIT: ["bulk", *outliers]}
    homes = homes_of(contest) if outcome == contest.outcome else claimed.get(outcome, ["bulk"])
    if outcome != Outcome.REJECTED and argument.at_largest_scale():
        homes = motion.roles[1:] if outcome == Outcome.FOLLOWED else homes
        return StaysNear(motion, homes, float(argument.sources.scale_prior.support[1]))
    if outcome != Outcome.REJECTED and not all(map(settles, contest.winners)):
        return StaysNear(motion, homes, None)
    powers = {home: sp.S.Zero if outcome == Outcome.REJECTED else motion.trace(home) for home in homes}
    if outcome == Outcome.BOUNDED and powers["bulk"] == 0:
        raise Untenable("The outliers leave no factor in σ, so a posterior that stays at the bulk keeps no trace.")
    problems = {home: motion.local(home, power) for home, power in powers.items() if power.is_finite}
    if len(problems) < len(homes) or not all(problem.is_proper for problem in problems.values()):
        raise Untenable("The law that the posterior would tend to is improper, so no mass can stay with it.")
    laws = {home: JointPosterior(problem) for home, problem in problems.items()}
    shares = (len(laws) > 1 and motion.shares(laws, path)) or [1 / len(laws)] * len(laws)
    parts = zip(laws.items(), map(float, shares), strict=True)
    return Converges(motion, [(home, share, law.integral) for (home, law), share in parts if share])
