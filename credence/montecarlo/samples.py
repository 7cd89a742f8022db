"""The two kinds of sample from a one-parameter posterior: from the automatic mixture, and from a fixed density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from credence.formulas.symbols import Z
from credence.montecarlo.mixture import Mixture
from credence.montecarlo.modes import anchored_pilot
from credence.montecarlo.pilot import Pilot, Tilt
from credence.montecarlo.points import Draws, Exact
from credence.montecarlo.proposals import Proposal
from credence.montecarlo.rays import log_jacobian
from credence.montecarlo.target import LineTarget
from credence.posterior.problem import Problem

_MOST_MISSED = 0.02


@dataclass(frozen=True, eq=False)
class _LineSample:
    problem: Problem
    draws: Draws

    @property
    def bits(self) -> int:
        return self.problem.integrand.bits

    def has_moment(self, order: Any, exponential: bool) -> bool:
        return self.problem.has_moment(order, exponential)

    def integrable(self, function: sp.Expr) -> bool:
        return self.problem.has_expectation(function)


@dataclass(frozen=True, eq=False)
class MixtureSample(_LineSample):
    """Stratified draws from the automatic mixture."""

    mixture: Mixture
    seed: int
    costly: bool

    @classmethod
    def of(cls, target: LineTarget, count: int, seed: int) -> "MixtureSample":
        mixture = Mixture.of(pilot := anchored_pilot(target))
        typical = pilot.rays.points(mixture.invert(np.linspace(0.1, 0.9, 8))[0])
        costly = target.is_costly(typical, pilot.reference)
        return cls(target.problem, mixture.draw(count, seed, costly), mixture, seed, costly)

    @property
    def log_proposal(self) -> sp.Expr:
        """Far out, the log proposal is at least this less a constant."""
        return -sp.log(abs(Z)) - sp.Rational(self.mixture.tail_beta) * sp.log(sp.log(abs(Z)))

    def draws_for(self, tilt: Tilt, marks: Sequence[Exact] = ()) -> Draws:
        if not marks and self.mixture.serves(tilt):
            return self.draws
        return self.mixture.tilted(tilt, marks).draw(len(self.draws.points), self.seed, self.costly)


@dataclass(frozen=True, eq=False)
class FixedSample(_LineSample):
    """Independent draws from one density. They cannot show a mode that they miss, so a pilot looks for one."""

    pilot: Pilot
    proposal: Proposal

    @property
    def log_proposal(self) -> sp.Expr:
        return self.proposal.density.log_kernel

    def missed(self, tilt: Tilt | None = None) -> float:
        """The share of the posterior, or of an expectation, that lies where less than one draw is expected to fall."""
        pilot = self.pilot if tilt is None else self.pilot.refined(tilt)
        heights, (_, v), cells = pilot.tilted(tilt), pilot.knots, pilot.cells
        shares = heights - pilot.log_total(heights)
        proposed = self.proposal.log_density(pilot.points) + log_jacobian(v, pilot.points.offset.log)
        thin = shares - proposed > math.log(len(self.draws.points))
        return float(np.exp(pilot.log_masses(shares)[thin[cells] & thin[cells + 1]]).sum())

    def checked(self, tilt: Tilt | None = None) -> Draws:
        return replace(self.draws, trusted=self.draws.trusted and self.missed(tilt) < _MOST_MISSED)

    def draws_for(self, tilt: Tilt, marks: Sequence[Exact] = ()) -> Draws:
        return self.checked(tilt)
