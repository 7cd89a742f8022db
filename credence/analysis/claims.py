"""What a verdict claims about the posterior far out, in a form that can be measured.

The claim is built from the verdict's outcome alone, so a false verdict makes a claim that fails.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sympy as sp
from gmpy2 import isqrt, mpq

from credence.analysis.distances import Chart, Part, Ruler
from credence.analysis.local_laws import LocalLaws
from credence.formulas.arithmetic import Exact, rational
from credence.posterior import Posterior
from credence.quadrature.distribution import Distribution
from credence.verdicts import Outcome
from credence.verdicts.clusters import Cluster
from credence.verdicts.costs import is_steady, slope
from credence.verdicts.groups import Role

Origins = Mapping[Role, Exact]
"""Where each cluster's own coordinate starts."""


class Untenable(Exception):
    """The claim is false on its face."""


def on_line(posterior: Posterior) -> Posterior:
    """The posterior of θ or of log σ."""
    return posterior.log if posterior.problem.log_scale else posterior


@dataclass(frozen=True)
class Claim(ABC):
    """The mass ends up at `homes`, and `distance` tends to 0."""

    local: LocalLaws
    homes: list[Cluster]

    @property
    @abstractmethod
    def label(self) -> str:
        """What `distance` is."""

    @abstractmethod
    def distance(self, ruler: Ruler, origins: Origins) -> Any:
        """A probability that vanishes in the limit if the claim is true."""

    @property
    def unit(self) -> Exact:
        return rational(self.local.motion.unit)

    def place(self, role: Role, origins: Origins) -> Exact:
        """The position of a cluster."""
        return origins[role] + (rational(self.local.motion.centre) if role == "bulk" else 0)


@dataclass(frozen=True)
class Converges(Claim):
    """The posterior tends to a mixture of local laws with these tilts."""

    tilts: list[sp.Expr]
    _laws: dict[int | None, list[tuple[Any, Posterior]]] = field(default_factory=dict, compare=False)

    label = "distance to the limit"

    def laws(self, digits: int | None) -> list[tuple[Any, Posterior]]:
        """The share and the law on the line of each home."""
        if digits not in self._laws:
            local, homes = replace(self.local, digits=digits), self.homes
            problems = [local.motion.local(home.role, tilt) for home, tilt in zip(homes, self.tilts, strict=True)]
            laws = [on_line(Posterior(problem, digits)) for problem in problems]
            tied = len(homes) > 1 and all(local.layout.gap(home, homes[0]).is_finite for home in homes[1:])
            shares = local.shares(homes, laws) if tied else [1 / len(homes)] * len(homes)
            self._laws[digits] = list(zip(shares, laws, strict=True))
        return self._laws[digits]

    @cached_property
    def charts(self) -> dict[Role, Chart]:
        """The median and half the interquartile range of each local law."""
        quartiles = [map(rational, law.ppf([0.25, 0.5, 0.75])) for _, law in self.laws(None)]
        return {
            home.role: Chart(median, (high - low) / 2)
            for home, (low, median, high) in zip(self.homes, quartiles, strict=True)
        }

    def parts(self, digits: int, origins: Origins) -> list[Part]:
        """The predicted law."""
        return [Part(*law, origins[home.role]) for home, law in zip(self.homes, self.laws(digits), strict=True)]

    def distance(self, ruler: Ruler, origins: Origins) -> Any:
        charts = [
            chart._replace(centre=chart.centre + origins[role])
            if (chart := self.charts.get(role))
            else Chart(self.place(role, origins), self.unit)
            for role in origins
        ]
        return ruler.total_variation(self.parts(ruler.digits, origins), sorted(charts))


@dataclass(frozen=True)
class PilesUp(Claim):
    """The posterior tends to a point at the edge of its support."""

    edge: sp.Expr
    label = "mass away from the edge"

    def inside(self, posterior: Distribution, origins: Origins) -> Exact:
        """A point a fixed, small distance from the edge."""
        lower, upper = posterior.line.ends
        room = (self.unit if lower is None or upper is None else min(self.unit, upper - lower)) / 100
        edge = origins[self.homes[0].role] + rational(self.edge)
        return edge - room if upper is not None and edge + room > upper else edge + room

    def distance(self, ruler: Ruler, origins: Origins) -> Any:
        edge, point = origins[self.homes[0].role] + rational(self.edge), self.inside(ruler.posterior, origins)
        return 1 - ruler.between(*sorted((point, 2 * edge - point)))


@dataclass(frozen=True)
class StaysNear(Claim):
    """The posterior is tight at one cluster, but an oscillating tail keeps it from converging."""

    label = "mass beyond √ω"

    def distance(self, ruler: Ruler, origins: Origins) -> Any:
        nearest = min(abs(origin) for role, origin in origins.items() if role != "bulk")
        reach, place = self.unit * mpq(isqrt(int(nearest / self.unit))), self.place(self.homes[0].role, origins)
        return 1 - ruler.between(place - reach, place + reach)


@dataclass(frozen=True)
class Escapes(Claim):
    """The posterior leaves the bulk and the outliers."""

    label = "mass near bulk or outliers"

    def distance(self, ruler: Ruler, origins: Origins) -> Any:
        places = [self.place(role, origins) for role in origins]
        room = min(10 * self.unit, min(abs(a - b) for a in places for b in places if a != b) / 3)
        edges = [end for end in ruler.posterior.line.ends if end is not None]
        places += [end for end in edges if all(abs(end - place) > 2 * room for place in places)]
        return sum(ruler.between(place - room, place + room) for place in places)


def claim_of(outcome: Outcome, local: LocalLaws) -> Claim:
    """What `outcome` means for this sample."""
    if outcome == Outcome.COMPROMISE:
        return Escapes(local, [])
    homes = _homes(outcome, local)
    if outcome == Outcome.REJECTED:
        return _converges(local, homes, [sp.S.Zero])
    if outcome != Outcome.SPLIT:
        if (edge := local.edge(homes[0])) is not None:
            return PilesUp(local, homes, edge)
        pulls = [other.cost_towards(homes[0]) for other in local.layout.others(homes[0])]
        if all(slope(pull).is_finite for pull in pulls) and not all(map(is_steady, pulls)):
            return StaysNear(local, homes)
    # Where the tails allow no tilted law, the claim is left with the cluster's own, and is measured against that.
    tilts = [local.layout.tilt(home) if local.law(home) else sp.S.Zero for home in homes]
    return _converges(local, homes, tilts)


def _converges(local: LocalLaws, homes: list[Cluster], tilts: list[sp.Expr]) -> Claim:
    for home, tilt in zip(homes, tilts, strict=True):
        if local.motion.local(home.role, tilt).defect:
            raise Untenable("The posterior without the outliers is improper, so no mass can stay with it.")
    return Converges(local, homes, tilts)


def _homes(outcome: Outcome, local: LocalLaws) -> list[Cluster]:
    layout = local.layout
    bulk, *outliers = layout.clusters
    if outcome in (Outcome.REJECTED, Outcome.BOUNDED):
        return [bulk]
    lowest = [one for one in outliers if all(layout.gap(one, other) != sp.oo for other in outliers if other is not one)]
    if outcome == Outcome.FOLLOWED:
        return lowest[-1:]
    return lowest if len(lowest) > 1 and layout.gap(bulk, lowest[0]) == sp.oo else [bulk, *lowest]
