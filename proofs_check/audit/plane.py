"""The outcome of a location-scale model, by weighing the posterior at sample points of the (log |μ|, log σ) plane.

In units of log ω, put μ at log distance v from a cluster and let u = log σ. The mass there is of order
ω^exponent (log ω)^degree, and the exponent is piecewise linear in (v, u), bending where v, u and the clusters' log
distances meet. So two points in each gap between those distances visit every piece, and the heaviest point wins.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise, product
from typing import Any, NamedTuple

import sympy as sp
from gmpy2 import mpq

from credence.budget import checkpoint
from credence.errors import Undecided
from proofs_check.audit.line import Line
from proofs_check.audit.model import OUTCOMES, SIDES, WALL, Kernel, Model
from proofs_check.findings import require
from proofs_check.limits import Limits, Oscillates, z

_CLUSTERS = {"bulk": 0, **SIDES}
_TIE = mpq(1, 10**40)
Speeds = Mapping[int, mpq]


def as_fraction(number: sp.Expr) -> mpq:
    """A constant as a fraction: itself, or its first 60 digits."""
    exact = number if number.is_Rational else sp.Rational(number.evalf(60))
    return mpq(exact.p, exact.q)


def _shown(fraction: mpq) -> sp.Expr:
    exact = sp.Rational(int(fraction.numerator), int(fraction.denominator))
    return exact if exact.q < 10**20 else exact.evalf(40)


def _order(first: mpq, second: mpq) -> int:
    return 0 if abs(first - second) < _TIE else 1 if first > second else -1


class Decay(NamedTuple):
    """A factor z^−power (log z)^−log_power. `slow` is its logarithm without the power, and `rate` a finite power."""

    power: sp.Expr
    log_power: sp.Expr | None = None
    slow: sp.Expr = sp.S.Zero
    rate: mpq | None = None


class Point(NamedTuple):
    """The order of the mass near one point. `factors` are the decays whose argument grows there, with their counts."""

    cluster: int
    location: mpq
    scale: mpq
    dimension: int
    exponent: mpq
    factors: tuple[tuple[Decay, int], ...]

    @property
    def tight(self) -> bool:
        """Whether μ stays near its cluster and σ near 1."""
        return bool(self.location == self.scale == 0)


@dataclass(frozen=True)
class Plane:
    """A location-scale model, with the limits that its tails need."""

    model: Model
    limits: Limits

    @cached_property
    def _decays(self) -> dict[tuple[Kernel, int, bool], Decay]:
        return {}

    def decay(self, kernel: Kernel, side: int, far: bool = True) -> Decay:
        """How z f(±z) decays as z grows, or else how f(±1/z) does."""
        if (key := (kernel, side, far)) not in self._decays:
            log_factor = kernel.far(side, z) if far else kernel.near(side, 1 / z)
            self._decays[key] = Decay(sp.oo) if log_factor == -WALL else self._read(log_factor + int(far) * sp.log(z))
        return self._decays[key]

    def _read(self, log_factor: sp.Expr) -> Decay:
        limits, log_log = self.limits, sp.log(sp.log(z))
        power = limits.exactly(-limits.ratio(log_factor, sp.log(z)))
        if power == sp.oo:
            return Decay(power)
        if power == -sp.oo:
            raise Undecided("a prior grows faster than every power")
        slow = log_factor + power * sp.log(z)
        try:
            log_power = limits.exactly(-limits.ratio(slow, log_log))
            regular = not (log_power.is_infinite or limits.limit(slow + log_power * log_log).is_infinite)
        except Oscillates:
            regular = False
        return Decay(power, log_power if regular else None, slow, as_fraction(power))

    def _point(self, lengths: Speeds, cluster: int, direction: int, v: mpq, u: mpq) -> Iterator[Point]:
        """The mass with μ on one side of a cluster. Nothing if it is below every power of ω."""
        model, marks = self.model, set(lengths.values())

        def seen(other: int) -> tuple[mpq, int]:
            """The log distance from μ to a cluster, and the sign of the errors there."""
            apart = max(lengths[cluster], lengths[other])
            return (v, -direction) if other == cluster or v > apart else (apart, 1 if other > cluster else -1)

        origin, side = seen(0)
        linear = v - origin + min(u, 0)
        priors = [
            (self.decay(model.prior, -side), 1, origin),
            (self.decay(model.scale_prior, 1, bool(u > 0)), 1, abs(u)),
        ]
        homes = [_CLUSTERS[group.role] if _CLUSTERS[group.role] in lengths else 0 for group in model.groups]
        # As σ → 0 beside a cluster, μ settles on one observation, whose factor integrates to 1.
        under = [index for index, home in enumerate(homes) if home == cluster and v == 0 and u < 0]
        for chosen in under or [-1]:
            exponent, factors = linear, list(priors)
            for index, (group, home) in enumerate(zip(model.groups, homes, strict=True)):
                size, (distance, side) = group.size - (index == chosen), seen(home)
                exponent -= size * max(distance, u)
                if distance != u:
                    factors.append((self.decay(group.errors, side, bool(distance > u)), size, abs(distance - u)))
                elif u != 0 and not group.errors.reaches(side):
                    factors.append((Decay(sp.oo), size, mpq(1)))
            factors = [(decay, size, gap) for decay, size, gap in factors if size and gap]
            falls = [size * decay.rate * gap for decay, size, gap in factors if decay.rate is not None]
            if len(falls) == len(factors):
                exponent -= sum(falls)
                yield Point(cluster, v, u, len({v, u} - marks), exponent, tuple(factor[:2] for factor in factors))

    def _points(self, speeds: Speeds, corners_only: bool = False) -> list[Point]:
        """A point of every piece. Outliers at speed 0 count as part of the bulk."""
        present = {_CLUSTERS[group.role] for group in self.model.groups}
        lengths = {0: mpq(0), **{side: speed for side, speed in speeds.items() if speed and side in present}}
        marks = sorted(set(lengths.values()))
        between = [a + (b - a) * third / 3 for a, b in pairwise([*marks, marks[-1] + 3]) for third in (1, 2)]
        locations = marks if corners_only else marks + between
        scales = marks if corners_only else [*locations, -mpq(1)]
        found: list[Point] = []
        for place in product(lengths, (-1, 1), locations, scales):
            checkpoint()
            found += self._point(lengths, *place)
        return found

    def corners(self, speeds: Speeds) -> list[dict[str, Any]]:
        """The greatest exponent at each point where v and u are both a cluster's log distance."""
        best: dict[tuple[int, mpq, mpq], mpq] = {}
        for point in self._points(speeds, corners_only=True):
            best[point[:3]] = max(point.exponent, best.get(point[:3], point.exponent))
        roles = {cluster: role for role, cluster in _CLUSTERS.items()}
        return [
            {"cluster": roles[cluster], "location": _shown(v), "scale": _shown(u), "exponent": _shown(exponent)}
            for (cluster, v, u), exponent in sorted(best.items())
        ]

    def require_proper(self) -> None:
        """With distinct observations held still, the mass must fall along every ray to infinity."""
        for point in self._points({}):
            if not point.tight:
                lead = _order(point.exponent, 0)
                require(lead < 0 or (lead == 0 and self._logs_converge(point)), "the posterior is improper")

    def _logs_converge(self, point: Point) -> bool:
        if (degree := _degree(point)) is not None:
            return self.limits.sign(degree) < 0
        if point.dimension > 1:
            raise Undecided("the powers cancel over a cone, and what is left is not a power of a logarithm")
        return self.limits.integrable(sp.log(z) - _slow(point))

    def _heavier(self, first: Point, second: Point) -> int:
        """Which of two points with one exponent has more mass."""
        degrees = _degree(first), _degree(second)
        if None not in degrees:
            return self.limits.order(*degrees)
        if first.factors == second.factors and first.dimension == second.dimension:
            return 0
        gap = self.limits.limit(_slow(first) - _slow(second) + (first.dimension - second.dimension) * sp.log(sp.log(z)))
        return int(sp.sign(gap)) if gap.is_infinite else 0

    def outcome_at(self, speeds: Speeds) -> str:
        """The outcome when each side's log distance is its speed times log ω."""
        points = self._points(speeds)
        if not (corners := [point for point in points if point.dimension == 0]):
            return self._outcome_of_light_tails()
        top = max(point.exponent for point in corners)
        leaders = [point for point in points if _order(point.exponent, top) >= 0]
        tight = [point for point in leaders if point.tight]
        winners = [point for point in tight if all(self._heavier(point, other) >= 0 for other in tight)]
        loose = [point for point in leaders if not point.tight]
        if not winners or any(self._heavier(point, winners[0]) >= 0 for point in loose):
            return "compromise"
        clusters = {point.cluster for point in winners}
        if clusters != {0}:
            return "split" if len(clusters) > 1 else "followed"
        moving = [group for group in self.model.groups if speeds.get(_CLUSTERS[group.role])]
        trace = sp.Add(*(group.size * self.decay(group.errors, SIDES[group.role]).power for group in moving))
        return "bounded" if self.limits.sign(trace) else "rejected"

    def _outcome_of_light_tails(self) -> str:
        """Every piece is below all powers of ω, so σ grows; at the end of its support, a location model is left."""
        largest = self.model.scale_prior.support[1]
        if largest.is_infinite:
            return "compromise"
        groups = tuple(group._replace(scale=group.scale * largest) for group in self.model.groups)
        location = Line(replace(self.model, family="location", groups=groups), self.limits)
        return max(location.outcome(), "bounded", key=OUTCOMES.index)

    @cached_property
    def worst_outcome(self) -> str:
        """The worst outcome over all relative speeds."""
        outcomes = [self.outcome_at({-1: mpq(1), 1: mpq(1)})]
        if set(SIDES) <= {group.role for group in self.model.groups}:
            for slow in (-1, 1):
                outcomes += [self.outcome_at({slow: ratio, -slow: mpq(1)}) for ratio in self._ratios(slow)]
                # Mass that leaves while one side stands still also leaves when that side is slow enough.
                outcomes += {self.outcome_at({-slow: mpq(1)})} & {"compromise", "followed"}
        return max(outcomes, key=OUTCOMES.index)

    def _ratios(self, slow: int) -> list[mpq]:
        """The speeds in (0, 1) at which the leading corner changes, and one between each two of them."""
        third, two_thirds = (self._points({slow: mpq(k, 3), -slow: mpq(1)}, True) for k in (1, 2))
        lines = {
            (2 * a.exponent - b.exponent, 3 * (b.exponent - a.exponent)) for a, b in zip(third, two_thirds, strict=True)
        }
        bends = {mpq(0), mpq(1)}
        for (start, slope), (other_start, other_slope) in combinations(lines, 2):
            if _order(slope, other_slope):
                ratio = (other_start - start) / (slope - other_slope)
                on_top = all(_order(start + slope * ratio, a + b * ratio) >= 0 for a, b in lines)
                bends |= {ratio} if on_top and 0 < ratio < 1 else set()
        ordered = sorted(bends)
        return ordered[1:-1] + [(a + b) / 2 for a, b in pairwise(ordered)]


def _degree(point: Point) -> sp.Expr | None:
    powers = [size * decay.log_power for decay, size in point.factors if decay.log_power is not None]
    return point.dimension - sp.Add(*powers) if len(powers) == len(point.factors) else None


def _slow(point: Point) -> sp.Expr:
    return sp.Add(*(size * decay.slow for decay, size in point.factors))
