"""The distances at which a verdict is tested, and the measurements at each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from credence.analysis.claims import Claim, Converges, Escapes, Origins, PilesUp, on_line
from credence.analysis.distances import Ruler
from credence.asymptotics import limit
from credence.formulas.arithmetic import Exact, bits_for, rational
from credence.formulas.compile import public_number
from credence.formulas.parse import exact
from credence.montecarlo import monte_carlo
from credence.montecarlo.estimate import Estimate
from credence.posterior import Posterior
from credence.verdicts.costs import WALL
from credence.verdicts.groups import Role
from credence.verdicts.orders import X, at, log_size

_DECADES = (1, 2, 4, 12, 36, 108, 324, 972)
_SHORT = (3, 10, 30, 100, 300, 1000)
_FARTHEST = sp.Float("1e1000")
_MEAN_DIGITS, _MEAN_FROM = 8, 10**6
_LARGEST_LOG = 10**6
_CENTRAL = 0.437  # the median of an even split lies in the valley
_OFF_CENTRE = rational(0.37)  # so that a density is not read at a pole or on an edge


class Row(NamedTuple):
    """The measurements at one distance. The two probabilities are 0 when they are below `floor`."""

    omega: Any
    distance: float
    mass_at_outliers: float
    quadrature: Any
    monte_carlo: Any
    floor: float
    density_ratio: Any
    """The posterior's density over the predicted one, at the predicted median; None without a predicted density."""
    log_stray_density: Any
    """The largest log density at a cluster that should keep no mass; None if there is no such cluster."""
    clearance: Any
    """How far a central quantile is from the nearest cluster, in a compromise."""
    mean: Any
    """Of θ or σ, far out, if the verdict says that it converges."""
    discrepancy: float
    """How many standard errors Monte Carlo is from quadrature."""


@dataclass(frozen=True)
class Ladder:
    """Measures one claim at growing distances."""

    claim: Claim
    follow_mean: bool
    seed: int

    def rungs(self) -> Iterator[tuple[sp.Expr, bool]]:
        """Each ω, and whether it is so far beyond every feature of the model that the limit should show."""
        motion, clusters = self.claim.local.motion, self.claim.local.layout.clusters
        speeds = {abs(cluster.position) for cluster in clusters} - {0}
        fastest = max(speeds, key=lambda speed: at(speed, sp.Float(10)))
        short = self._is_too_steep()
        unit = motion.unit if fastest == X and not (short and motion.log_scale) else max(motion.unit, sp.S.One)
        for step in _SHORT if short or fastest.has(sp.exp) else (10**decades for decades in _DECADES):
            omega = unit * step
            if (farthest := at(fastest, omega.evalf())) > _FARTHEST * unit:
                return
            clear = omega >= 10**10 * motion.extent and farthest >= 10**30 * max(motion.extent, 1)
            yield omega, bool(step >= 100 if short else clear)

    def _is_too_steep(self) -> bool:
        """Whether the log density is beyond every power of ω everywhere, as its digits then are."""
        layout = self.claim.local.layout
        sizes = [log_size(level) for level in map(layout.level, layout.clusters) if level != WALL]
        farthest = sp.log(sum(abs(cluster.position) for cluster in layout.clusters))
        return all(size is not None and limit(size / farthest, X) == sp.oo for size in sizes) and bool(sizes)

    def measure(self, omega: sp.Expr, digits: int) -> Row:
        """The row at `omega`, by quadrature to `digits`."""
        claim, motion = self.claim, self.claim.local.motion
        origins: dict[Role, Exact] = {
            cluster.role: rational(at(cluster.position, omega) + (motion.centre if cluster.place else 0))
            for cluster in claim.local.layout.clusters
        }
        problem = motion.moved({role: exact(origin) for role, origin in origins.items()})
        posterior = Posterior(problem, digits)
        ruler = Ruler(on_line(posterior), digits)
        away = [cluster.role for cluster in claim.local.layout.clusters if claim.homes and cluster not in claim.homes]
        strays = [
            ruler.posterior.logpdf(claim.place(role, origins) + side * _OFF_CENTRE * claim.unit)
            for role in away
            for side in (-1, 1)
        ]
        quadrature, sampled, discrepancy = self._estimates(posterior, origins)
        distance, mass = claim.distance(ruler, origins), self._mass_at_outliers(ruler, origins)
        return Row(
            omega=public_number(omega, 53),
            distance=float(distance) if distance > ruler.floor else 0.0,
            mass_at_outliers=float(mass) if mass > ruler.floor else 0.0,
            quadrature=quadrature,
            monte_carlo=sampled,
            floor=float(ruler.floor),
            density_ratio=self._density_ratio(ruler, origins),
            log_stray_density=max(strays, default=None),
            clearance=self._clearance(ruler, origins) if isinstance(claim, Escapes) else None,
            mean=Posterior(problem, _MEAN_DIGITS).mean()
            if self.follow_mean and omega > _MEAN_FROM * motion.unit
            else None,
            discrepancy=discrepancy,
        )

    def _clearance(self, ruler: Ruler, origins: Origins) -> Any:
        point = ruler.posterior.line.table().quantiles(np.array([_CENTRAL]), -1)[0].exact(0)
        return public_number(
            min(abs(point - self.claim.place(role, origins)) for role in origins) / self.claim.unit, 53
        )

    def _mass_at_outliers(self, ruler: Ruler, origins: Origins) -> Any:
        """The mass nearer to the outliers than a quarter of the way back to the bulk, on either side of them."""
        bulk = self.claim.place("bulk", origins)
        reaches = {role: abs(origin - bulk) / 4 for role, origin in origins.items() if role != "bulk"}
        if isinstance(self.claim, Escapes):
            reaches = {role: min(reach, 10 * self.claim.unit) for role, reach in reaches.items()}
        return sum(ruler.between(origins[role] - reach, origins[role] + reach) for role, reach in reaches.items())

    def _density_ratio(self, ruler: Ruler, origins: Origins) -> Any:
        claim = self.claim
        if not isinstance(claim, Converges):
            return None
        role = claim.homes[0].role
        chart = claim.charts[role]
        log = ruler.log_ratio(claim.parts(ruler.digits, origins), origins[role] + chart.centre + chart.width / 1024)
        return public_number(ruler.ctx.exp(max(log, -(2**60))), ruler.ctx.prec)

    @property
    def estimate(self) -> str:
        """What quadrature and Monte Carlo both estimate."""
        scale, roles = self.claim.local.motion.log_scale, [home.role for home in self.claim.homes]
        if len(roles) > 1:
            return f"share on the {roles[-1]}"
        if roles == ["bulk"]:
            return "median of σ" if scale else "median of θ"
        if roles:
            return "median of log(σ/x)" if scale else "median of θ − x"
        return "median of log σ" if scale else "median of θ"

    def _estimates(self, posterior: Posterior, origins: Origins) -> tuple[Any, Estimate, float]:
        """By quadrature and by Monte Carlo. They are compared on a probability, which is well behaved at any ω."""
        line, sample = on_line(posterior), monte_carlo(posterior.problem, seed=self.seed)
        homes = self.claim.homes
        if len(homes) > 1:
            point = (self.claim.place(homes[-1].role, origins) + self.claim.place(homes[-2].role, origins)) / 2
            beyond = "sf" if homes[-1].role == "right" else "cdf"
            shown = getattr(line, beyond)(point), getattr(sample.line, beyond)(point)
        else:
            point, estimate = rational(line.median()), sample.line.median()
            origin = origins[homes[0].role] if homes else 0
            shown = (
                public_number(point - origin, bits_for(line.digits or 0)),
                Estimate(public_number(rational(estimate.value) - origin, 53), estimate.se) if origin else estimate,
            )
            if self.estimate == "median of σ" and abs(point) < _LARGEST_LOG:
                shown = posterior.median(), sample.median()
        if isinstance(self.claim, PilesUp):  # the median may be nearer to the edge than an irrational edge is known
            point = self.claim.inside(line, origins)
        check = sample.line.cdf(point)
        return *shown, abs(float(line.cdf(point)) - float(check)) / float(check.se)
