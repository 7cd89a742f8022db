"""A fixed importance function on the line: a GEP distribution, or any density that the user names."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from credence.densities import Density, as_scale_prior, density
from credence.errors import AccuracyError, CredenceError
from credence.formulas.arithmetic import rational
from credence.montecarlo.points import LOG_LARGEST, Draws, Floats, Points, Signed, log_sum
from credence.montecarlo.target import LineTarget

if TYPE_CHECKING:
    from credence.densities.gep import GEP

_FARTHEST = 1e9  # log distances are held here, where the ratio of two log-Pareto tails has long been settled


@dataclass(frozen=True)
class GepProposal:
    """Its draws are made on the log scale, so those of type V do not overflow."""

    gep: "GEP"

    @property
    def density(self) -> Density:
        return self.gep.to_density()

    def points(self, count: int, rng: np.random.Generator) -> Points:
        logs, signs = self.gep.log_rvs(count, rng)
        return Points((rational(self.gep.loc),), np.zeros(count, np.intp), Signed(signs, np.minimum(logs, _FARTHEST)))

    def log_density(self, points: Points) -> Floats:
        log_scale = math.log(self.gep.scale)
        return self.gep.dist.law.log_density(points.minus(rational(self.gep.loc)).log - log_scale) - log_scale


@dataclass(frozen=True)
class DensityProposal:
    density: Density

    def points(self, count: int, rng: np.random.Generator) -> Points:
        values = np.asarray(self.density.rvs(count, rng), float)
        if not np.isfinite(values).all():
            raise AccuracyError("draws from this proposal overflow a double; give it as a cr.GEP, or use method='auto'")
        centre = float(np.median(values))
        return Points((rational(centre),), np.zeros(count, np.intp), Signed.of(values - centre))

    def log_density(self, points: Points) -> Floats:
        near = points.minus(0).log < LOG_LARGEST
        logs = np.full(len(points), -np.inf)
        logs[near] = self.density.logpdf(points.floats()[near])
        return logs


Proposal = GepProposal | DensityProposal


def read_proposal(spec: Any, log_scale: bool) -> Proposal:
    """A user's density of θ, or of σ, as a proposal on the line."""
    from credence.densities.gep import GEP, LogGEP

    if isinstance(spec, GEP) and not log_scale:
        return GepProposal(spec)
    if isinstance(spec, LogGEP) and log_scale and not spec.loc:
        return GepProposal(GEP(*spec.parameters, loc=math.log(spec.scale)))
    law = as_scale_prior(spec).on_log_scale() if log_scale else density(spec)
    if law.parameters or not law.proper:
        raise CredenceError(f"the proposal {law.name} must be a proper density with a value for every parameter")
    return DensityProposal(law)


def weighted_draws(target: LineTarget, proposal: Proposal, count: int, seed: int) -> Draws:
    """Independent draws, so each is a replicate of its own."""
    points = proposal.points(count, np.random.default_rng(seed))
    points = points.take(points.order())
    inside = np.ones(count, bool)
    for end, side in zip(target.support, (1, -1), strict=True):
        if end is not None:
            inside &= points.minus(end).sign == side
    log_weight = np.full(count, -np.inf)
    if inside.any():
        kept = points.take(inside)
        log_weight[inside] = target.logs(kept, None, stray=True)[1] - proposal.log_density(kept)
    if not math.isfinite(total := log_sum(log_weight)):
        raise AccuracyError("no draw of this proposal fell where the posterior is positive; use method='auto'")
    return Draws(points, log_weight - total, np.arange(count))
