"""The two kinds of sample from a one-parameter posterior: from the automatic mixture, and from a fixed density."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from credence.montecarlo.mixture import Mixture
from credence.montecarlo.pilot import Pilot, Tilt, log_masses
from credence.montecarlo.points import Draws, Floats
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

    def draws_for(self, tilt: Tilt) -> Draws:
        return (
            self.draws
            if self.mixture.serves(tilt)
            else self.mixture.tilted(tilt).draw(len(self.draws.points), self.seed)
        )


@dataclass(frozen=True, eq=False)
class FixedSample(_LineSample):
    """Independent draws from one density. The pilot tells whether they can be believed, which they themselves cannot."""

    pilot: Pilot
    proposal: Any

    def missed(self, tilt: Tilt | None = None) -> float:
        """The share of the posterior, or of an expectation, that lies where less than one draw is expected to fall."""
        pilot = self.pilot if tilt is None else self.pilot.refined(tilt)
        cells, v, heights = pilot.cells, pilot.knots.v, pilot.tilted(tilt)
        proposed: Floats = self.proposal.log_density(pilot.points) + pilot.rays.log_jacobian(pilot.knots, pilot.points)
        shares = heights - pilot.log_total(heights)
        thin = shares - proposed > math.log(len(self.draws.points))
        masses = log_masses(v[cells], v[cells + 1], shares[cells], shares[cells + 1])
        return float(np.exp(masses[thin[cells] & thin[cells + 1]]).sum())

    def checked(self, tilt: Tilt | None = None) -> Draws:
        return replace(self.draws, trusted=self.draws.trusted and self.missed(tilt) < _MOST_MISSED)

    def draws_for(self, tilt: Tilt) -> Draws:
        return self.checked(tilt)
