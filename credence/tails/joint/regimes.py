"""The regimes of the location-scale posterior, and the order of the mass in each.

Let u = log σ, and let v be the log of the distance from μ to the nearest cluster of observations. An observation at
log distance ℓ from μ contributes exp(−max(ℓ, u)) times a `Decay` of |ℓ − u|, and the priors contribute decays of u
and of the log distance from μ to the origin. So the log posterior is piecewise linear in (v, u, log ω), apart from
logs of those same differences.

A regime is one face of that piecewise linear function: it says how v and u are ordered among themselves and among the
clusters' log distances. Orders are written as integer ranks. Rank 0 is "bounded", the multiples of `STEP` are the
clusters' log distances, and any other rank is a coordinate that moves freely between two of those.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from credence.budget import checkpoint
from credence.densities import Density
from credence.tails.joint.decay import Decay, far, near, reaches

STEP = 4
SMALL = -STEP // 2
"""The rank of log σ when σ tends to 0."""


def is_corner(location: int, scale: int) -> bool:
    """Whether neither coordinate moves."""
    return location % STEP == scale % STEP == 0


def is_spike(location: int, scale: int) -> bool:
    """Whether μ sits on an observation while σ tends to 0."""
    return (location, scale) == (0, SMALL)


class Source(NamedTuple):
    """Observations with one error density in one cluster: 0 is the bulk, −1 and 1 the outliers of each side."""

    errors: Density
    size: int
    cluster: int = 0


class Factor(NamedTuple):
    """`size` copies of a decay, at the difference between the coordinates of two ranks.

    For a far observation or the prior on μ, `side` is the side of μ on which it is centred.
    """

    decay: Decay
    size: int
    high: int
    low: int
    side: int = 0
    of_prior: bool = False


def log_power(factors: Sequence[Factor]) -> sp.Expr | None:
    """The power of the logarithm by which a product falls. None if a decay is irregular."""
    powers = [factor.size * factor.decay.log_power for factor in factors if factor.decay.log_power is not None]
    return sp.Add(*powers) if len(powers) == len(factors) else None


def slow_part(factors: Sequence[Factor]) -> sp.Expr:
    """The log of a product with its powers taken out."""
    return sp.Add(*(factor.size * factor.decay.slow_part for factor in factors))


@dataclass(frozen=True)
class Regime:
    """μ on one side (`direction`) of a cluster at a distance of rank `location`, with σ of rank `scale`.

    `linear` lists (rank, coefficient) for the terms of the log mass that come from no decay.
    """

    cluster: int
    direction: int
    location: int
    scale: int
    linear: tuple[tuple[int, sp.Expr], ...]
    factors: tuple[Factor, ...]

    @property
    def tight(self) -> bool:
        """Whether μ stays within a bounded distance of its cluster, and log σ stays bounded."""
        return self.location == self.scale == 0

    @property
    def spike(self) -> bool:
        """Whether μ sits on an observation while σ tends to 0."""
        return is_spike(self.location, self.scale)

    @property
    def free(self) -> list[int]:
        """The ranks of the coordinates that move within the regime."""
        return [rank for rank in {self.location, self.scale} if rank % STEP]

    @property
    def negligible(self) -> bool:
        """Whether the mass is below every power of ω."""
        return any(factor.decay.light for factor in self.factors)

    @property
    def explosive(self) -> bool:
        """Whether a factor grows faster than every power."""
        return any(factor.decay.power is -sp.oo for factor in self.factors)

    @cached_property
    def slopes(self) -> Mapping[int, sp.Expr]:
        """The coefficient of each rank's coordinate in the log mass."""
        terms = defaultdict(list)
        for rank, coefficient in self.linear:
            terms[rank].append(coefficient)
        for decay, size, high, low, *_ in self.factors:
            terms[high].append(-size * decay.power)
            terms[low].append(size * decay.power)
        return {rank: sp.Add(*parts) for rank, parts in terms.items() if rank}

    def slope(self, rank: int) -> sp.Expr:
        """The coefficient of one rank's coordinate."""
        return self.slopes.get(rank, sp.S.Zero)

    @property
    def degree(self) -> sp.Expr | None:
        """The power of log ω in the mass, if its free coordinates have no slope. None if a decay is irregular."""
        power = log_power(self.factors)
        return None if power is None else len(self.free) - power


@dataclass(frozen=True)
class Sources:
    """The two priors and the observations. The weights are the logs, in Z, of further factors in μ and in σ."""

    location_prior: Density
    scale_prior: Density
    observed: tuple[Source, ...]
    location_weight: sp.Expr = sp.S.Zero
    scale_weight: sp.Expr = sp.S.Zero

    def together(self) -> "Sources":
        """The same observations in one cluster."""
        sizes: Counter[Density] = Counter()
        for errors, size, _ in self.observed:
            sizes[errors] += size
        return replace(self, observed=tuple(Source(errors, size) for errors, size in sizes.items()))

    def regimes(self, ranks: Mapping[int, int], wanted: Callable[[int, int], bool] = lambda *_: True) -> list[Regime]:
        """The regimes whose ranks of v and u are `wanted`, given the rank of each outlying cluster's distance.

        A cluster that is not in `ranks` joins the bulk.
        """
        places = {0: 0, **ranks}
        observed = [source if source.cluster in places else source._replace(cluster=0) for source in self.observed]
        found: dict[tuple[object, ...], Regime] = {}
        for cluster in places:
            for location, scale in (face for face in _faces(max(places.values())) if wanted(*face)):
                checkpoint()
                for direction in (-1, 1):
                    view = _View(places, cluster, direction, location)
                    for regime in self._face(view, scale, observed):
                        found.setdefault((cluster, location, scale, regime.linear, regime.factors), regime)
        return list(found.values())

    def scale_terms(self, scale: int) -> tuple[list[tuple[int, sp.Expr]], list[Factor]]:
        """What the prior and the weight on σ contribute at a rank."""
        if scale > 0:
            return [], [Factor(far(self.scale_prior, 1, self.scale_weight), 1, scale, 0)]
        if scale < 0:
            return [(scale, sp.S.One)], [Factor(near(self.scale_prior, 1, self.scale_weight), 1, 0, scale)]
        return [], []

    def _face(self, view: "_View", scale: int, observed: Sequence[Source]) -> Iterator[Regime]:
        linear, factors = self.scale_terms(scale)
        distance, side = view.towards(0)
        linear += [(view.location, sp.S.One), (distance, -sp.S.One)]
        if distance:
            decay = far(self.location_prior, -side, self.location_weight)
            factors.append(Factor(decay, 1, distance, 0, side, of_prior=True))
        # As σ tends to 0 beside a cluster, μ settles on one of its observations, whose factor integrates to 1.
        spike = is_spike(view.location, scale)
        under: list[Source | None] = [one for one in observed if spike and one.cluster == view.cluster]
        for chosen in under or [None]:
            rest = [source._replace(size=source.size - (source is chosen)) for source in observed]
            seen = [(errors, size, *view.towards(cluster)) for errors, size, cluster in rest if size]
            if all(reaches(errors, side) for errors, _, distance, side in seen if distance == scale != 0):
                yield Regime(
                    view.cluster,
                    view.direction,
                    view.location,
                    scale,
                    (*linear, *((max(distance, scale), sp.Integer(-size)) for _, size, distance, _ in seen)),
                    (*factors, *(_factor(*row, scale) for row in seen if row[2] != scale)),
                )


class _View(NamedTuple):
    """The clusters as seen from μ."""

    places: Mapping[int, int]
    cluster: int
    direction: int
    location: int

    def towards(self, other: int) -> tuple[int, int]:
        """The rank of the distance from μ to a cluster, and the side of μ on which it lies."""
        apart = max(self.places[self.cluster], self.places[other])
        if other == self.cluster or self.location > apart:
            return self.location, -self.direction
        return apart, 1 if other > self.cluster else -1


def _factor(errors: Density, size: int, distance: int, side: int, scale: int) -> Factor:
    if distance > scale:
        return Factor(far(errors, side), size, distance, scale, side)
    return Factor(near(errors, side), size, scale, distance)


def _faces(top: int) -> Iterator[tuple[int, int]]:
    """Every ordering of v and u among the ranks up to `top`."""
    half = STEP // 2
    for location in range(0, top + STEP, half):
        for scale in range(SMALL, top + STEP, half):
            yield location, scale
        if location % STEP:
            yield location, location - 1
            yield location, location + 1
