"""Draws of (μ, log σ), and each parameter's view of them.

The rough marginal of log σ, from `sheets`, is a target like any other on the line, so the one-parameter mixture
proposes log σ. The weights use the true joint density, and no error in the pictures can bias them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from gmpy2 import mpq

from credence.formulas.symbols import Z
from credence.montecarlo.joint.sheets import Sheets
from credence.montecarlo.mixture import Mixture
from credence.montecarlo.pilot import Pilot, Tilt
from credence.montecarlo.points import Draws, Exact, Floats, Indices, Points, Signed, log_sum
from credence.montecarlo.rays import Anchor, Rays, log_jacobian
from credence.montecarlo.strata import scrambled_pairs
from credence.posterior.joint import JointProblem

_LARGEST_LOG_SCALE = 1e300


@dataclass(frozen=True, eq=False)
class ScaleTarget:
    """The marginal posterior of log σ, to within several per cent."""

    problem: JointProblem
    tolerance: float = 1e-5

    @property
    def support(self) -> tuple[Exact | None, Exact | None]:
        lower, upper = (mpq(end) if math.isfinite(end) else None for end in self.problem.surface.log_scale_range)
        return lower, upper

    @property
    def log_extent(self) -> float:
        return math.log(10 + np.ptp(self.problem.survey.slices.log_scale))

    def log_scale(self, points: Points) -> Floats:
        """The points as doubles strictly inside the support."""
        lower, upper = np.clip(self.problem.surface.log_scale_range, -_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE)
        return np.clip(points.floats(), np.nextafter(lower, upper), np.nextafter(upper, lower))

    def logs(self, points: Points, reference: Exact | None) -> tuple[Exact, Floats]:
        log_scale, inverse = np.unique(self.log_scale(points), return_inverse=True)
        sheets = Sheets.of(self.problem.surface, log_scale)
        logs = np.where(np.abs(log_scale) < _LARGEST_LOG_SCALE / 2, sheets.log_masses()[0], -np.inf)[inverse]
        reference = mpq(logs.max()) if reference is None else reference
        return reference, logs - float(reference)

    def pilot(self) -> Pilot:
        """With an anchor at each mode and each end of the support, and a knot wherever σ passes a gap in the data."""
        anchors = {end: Anchor(end, 0.0) for end in self.support if end is not None}
        for mode in self.problem.modes():
            anchors.setdefault(mpq(mode.log_scale), Anchor(mpq(mode.log_scale), math.log(mode.log_scale_width)))
        rays, grid = Rays.of(self, list(anchors.values())), self.problem.survey.slices.log_scale
        marks = Points((mpq(0),), np.zeros(len(grid), np.intp), Signed.of(grid))
        return Pilot.survey(rays, marks.about(rays.positions)).refined()


class Pairs(NamedTuple):
    """Weighted draws of both parameters, in no order."""

    location: Points
    log_scale: Points
    log_weight: Floats
    replicate: Indices

    def of(self, points: Points) -> Draws:
        """The draws of one of the parameters."""
        order = points.order()
        return Draws(points.take(order), self.log_weight[order], self.replicate[order])


@dataclass(frozen=True, eq=False)
class JointSampler:
    target: ScaleTarget
    mixture: Mixture
    count: int
    seed: int

    @cached_property
    def pairs(self) -> Pairs:
        return self.draw(self.mixture)

    def draw(self, mixture: Mixture, location_tilt: Tilt | None = None) -> Pairs:
        uniforms, replicate = scrambled_pairs(self.count, self.seed)
        spots, log_proposal, _ = mixture.invert(uniforms[:, 0])
        points = mixture.pilot.rays.points(spots)
        log_scale = self.target.log_scale(points)
        # Each draw takes its sheets from the nearest knot at which the data are possible.
        knots = np.unique(self.target.log_scale(mixture.pilot.points)[mixture.pilot.logs > -1e299])
        used, row = np.unique(np.searchsorted(knots[1:] / 2 + knots[:-1] / 2, log_scale), return_inverse=True)
        with np.errstate(all="ignore"):
            sheets = Sheets.of(self.target.problem.surface, knots[used], location_tilt)
            location, log_weight = sheets.draw(row, log_scale, uniforms[:, 1])
        log_weight += log_jacobian(spots.v, points.offset.log) - log_proposal
        log_weight[np.abs(log_scale) > _LARGEST_LOG_SCALE / 2] = -np.inf
        return Pairs(location.about(location.anchors), points, log_weight - log_sum(log_weight), replicate)

    def along_scale(self, location_tilt: Tilt) -> Tilt:
        """log E(|h(μ)| given σ), remembered from one round of refinement to the next."""
        known: dict[float, float] = {}

        def tilt(points: Points) -> Floats:
            log_scale = self.target.log_scale(points).tolist()
            if new := sorted(set(log_scale) - known.keys()):
                plain, tilted = Sheets.of(self.target.problem.surface, np.array(new), location_tilt).log_masses()
                known.update(zip(new, (tilted - plain).tolist(), strict=True))
            return np.array([known[u] for u in log_scale])

        return tilt


@dataclass(frozen=True, eq=False)
class LocationSample:
    sampler: JointSampler

    @property
    def bits(self) -> int:
        return 256 + max(int(anchor.numerator).bit_length() for anchor in self.draws.points.anchors)

    @cached_property
    def draws(self) -> Draws:
        return self.sampler.pairs.of(self.sampler.pairs.location)

    def draws_for(self, tilt: Tilt, marks: Sequence[Exact] = ()) -> Draws:
        with np.errstate(all="ignore"):
            pairs = self.sampler.draw(self.sampler.mixture.tilted(self.sampler.along_scale(tilt)), tilt)
        return pairs.of(pairs.location)

    def has_moment(self, order: Any, exponential: bool) -> bool:
        return self.sampler.target.problem.has_moment("location", order)

    def integrable(self, function: sp.Expr) -> bool:
        return self.sampler.target.problem.integrable("location", sp.log(1 + function**2) / 2)


@dataclass(frozen=True, eq=False)
class ScaleSample:
    """Draws of log σ."""

    sampler: JointSampler
    bits: int = 256

    @cached_property
    def draws(self) -> Draws:
        return self.sampler.pairs.of(self.sampler.pairs.log_scale)

    def draws_for(self, tilt: Tilt, marks: Sequence[Exact] = ()) -> Draws:
        if not marks and self.sampler.mixture.serves(tilt):
            return self.draws
        with np.errstate(all="ignore"):
            pairs = self.sampler.draw(self.sampler.mixture.tilted(tilt, marks))
        return pairs.of(pairs.log_scale)

    def has_moment(self, order: Any, exponential: bool) -> bool:
        return self.sampler.target.problem.has_moment("scale", order) if exponential else self.integrable(Z**order)

    def integrable(self, function: sp.Expr) -> bool:
        return self.sampler.target.problem.integrable("scale", sp.log(1 + function.xreplace({Z: sp.log(Z)}) ** 2) / 2)
