"""The marginal laws of μ, of log σ and of σ, in doubles."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gmpy2
import numpy as np
import sympy as sp

from credence.errors import AccuracyError
from credence.formulas.arithmetic import Exact, Mpmath, rational
from credence.formulas.symbols import Z
from credence.posterior.joint.conditional import log_location_density
from credence.posterior.joint.cubature import ACCURACY, Envelope, require_accuracy, slice_integrals
from credence.posterior.joint.marginal import Marginal
from credence.posterior.joint.nodes import Mesh
from credence.posterior.joint.probabilities import solve
from credence.posterior.joint.slices import Slices
from credence.posterior.joint.summits import summits
from credence.posterior.joint.surface import Points, Surface, log_size
from credence.quadrature.batch_panels import Array

_LOG_UNDERFLOW = -800.0


def _known_digits(position: Any, spread: Any) -> Any:
    if not isinstance(position, float) or not 0 < ACCURACY * spread < math.inf:
        return position
    return round(float(position), -math.ceil(math.log10(ACCURACY * spread))) + 0.0


@dataclass(frozen=True, repr=False)
class LocationMarginal(Marginal):
    """The posterior of μ."""

    name = "μ"

    @property
    def _support(self) -> tuple[float, float]:
        lower, upper = self.integral.problem.location_prior.support
        return float(lower), float(upper)

    @property
    def _centre(self) -> Exact:
        return self.integral.problem.centres[self.integral.main_mode.centre]

    def _values(self, surface: Surface, points: Points) -> Array:
        return surface.location(points)

    def _between(self, lower: Exact | None, upper: Exact | None) -> Surface:
        return Surface(self.integral.problem, (lower, upper))

    def _deviation(self, points: Points) -> tuple[Array, Array]:
        return self.integral.from_centre(points)

    def _integrable(self, log_weight: sp.Expr) -> bool:
        return self.integral.problem.integrable("location", log_weight)

    def _mesh(self, p: float) -> Mesh:
        return self.integral.mesh if p <= 2 else self.integral.mesh_for(self.integral.tilt("location", p))

    def _tail(self, point: Exact, side: int) -> Any:
        return self.integral.tails.location(point, side)

    def _logpdf(self, point: Exact) -> Any:
        return float(log_location_density(self.integral.problem, point)) - self.integral.log_evidence

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.integral.tails.draw(size, rng)[0]

    def _headline(self) -> list[Any]:
        """A position is accurate only against the spread, so finer digits are not shown."""
        median, low, high, mean, sd = super()._headline()
        width = high - low
        return [*(_known_digits(x, width) for x in (median, low, high)), _known_digits(mean, sd), sd]

    def _summits(self) -> list[tuple[Any, float]]:
        tails, doubles = self.integral.tails, LocationMarginal(self.integral)
        found = summits(tails.location_grid(), lambda point: tails.read_location(point, -1)[0], doubles._logpdf)
        return [(Mpmath(64).number(position), mass) for position, mass in found]

    def _quantile(self, probability: Exact, side: int) -> Any:
        """Solved for s, at a distance grain·sinh(s) from the nearest centre. No double can show less than a grain."""
        tails, centres = self.integral.tails, self.integral.problem.centres

        def excess(point: Exact, accurate: bool = False) -> float:
            found = tails.location(point, side) if accurate else tails.read_location(point, side)[0]
            return side * (float(probability) - found)

        above = bisect_left(centres, True, key=lambda centre: excess(centre) >= 0)
        nearer_above = above == 0 or (above < len(centres) and excess((centres[above - 1] + centres[above]) / 2) < 0)
        centre = centres[above if nearer_above else above - 1]
        log_grain = max(log_size(centre) - 40, _LOG_UNDERFLOW)

        def at(s: float) -> Exact:
            return centre + rational(gmpy2.sinh(np.clip(s, -1e5, 1e5)) * gmpy2.exp(log_grain))

        mode = self.integral.main_mode
        start = (-1 if nearer_above else 1) * max(mode.log_y_width + mode.log_scale - log_grain, 1.0)
        root = solve(lambda s: excess(at(s)), start, 1.0)
        if not tails.read_location(at(root), side)[1]:
            on_centre = abs(root) < 1 and excess(at(-1), True) < 0 < excess(at(1), True)
            root = 0.0 if on_centre else solve(lambda s: excess(at(s), True), root, 1e-6)
        self._require_determined(at(root), float(probability), side)
        return Mpmath(64).number(at(root))

    def _require_determined(self, point: Exact, probability: float, side: int) -> None:
        """Refuse a quantile in a valley so empty that the error of a probability would move it visibly."""
        tails, mesh = self.integral.tails, self.integral.mesh
        if not tails.read_location(point, side)[1]:
            return
        with np.errstate(all="ignore"):
            log_distance = self._deviation(mesh.lines.points)[1]
        order = np.argsort(log_distance, axis=None)
        typical = log_distance.flat[order[np.searchsorted(mesh.probability.flat[order].cumsum(), 0.9)]]
        step = max(abs(point - self._centre), rational(gmpy2.exp(max(typical, _LOG_UNDERFLOW)))) / 10**4
        moved = (abs(tails.read_location(point + way * step, side)[0] - probability) for way in (-1, 1))
        if min(moved) < ACCURACY * probability:
            raise AccuracyError(
                "this quantile of μ falls in an empty valley between two modes, where rounding decides it; "
                "ask for cdf() or modes() instead"
            )


@dataclass(frozen=True, repr=False)
class LogScaleMarginal(Marginal):
    """The posterior of log σ."""

    name = "log σ"

    @property
    def _support(self) -> tuple[float, float]:
        return self.integral.problem.surface.log_scale_range

    def _values(self, surface: Surface, points: Points) -> Array:
        return points.log_scale

    def _between(self, lower: Exact | None, upper: Exact | None) -> Surface:
        ends = -math.inf if lower is None else float(lower), math.inf if upper is None else float(upper)
        return Surface(self.integral.problem, log_scale_range=ends)

    def _deviation(self, points: Points) -> tuple[Array, Array]:
        return np.sign(points.log_scale), np.log(np.abs(points.log_scale))

    def _integrable(self, log_weight: sp.Expr) -> bool:
        return self.integral.problem.integrable("scale", log_weight.subs(Z, sp.log(Z)))

    def _mesh(self, p: float) -> Mesh:
        p = 2 if p == 1 and self._has_moment(2) else p
        if p not in self._meshes:
            centre = self.integral.main_mode.log_scale
            self._meshes[p] = self.integral.mesh_for(lambda points: p * np.log(np.hypot(1, points.log_scale - centre)))
        return self._meshes[p]

    @cached_property
    def _meshes(self) -> dict[float, Mesh]:
        return {}

    def _tail(self, point: Exact | float, side: int) -> Any:
        return self.integral.tails.log_scale(float(point), side)

    def _logpdf(self, point: Exact | float) -> float:
        lower, upper = self._support
        if not lower <= point <= upper:
            return -math.inf
        with np.errstate(all="ignore"):
            slices = Slices(self.integral.problem.surface, np.array([float(point)]))
            _, refined, _ = slice_integrals(slices, Envelope((), None, np.zeros(1)), np.array([-np.inf]))
        require_accuracy(refined.error[0] / max(1.0, abs(refined.log_integral[0])))
        return float(refined.log_integral[0]) - self.integral.mesh.log_integral

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.integral.tails.draw(size, rng)[1]

    def _summits(self, rate: float = 0.0) -> list[tuple[Any, float]]:
        tails = self.integral.tails
        grid = list(map(rational, tails.log_scale_grid()))
        found = summits(grid, lambda u: tails.read_log_scale(float(u), -1)[0], self._logpdf, lambda u: rate * float(u))
        return [(float(position), mass) for position, mass in found]

    def _quantile(self, probability: Exact, side: int) -> Any:
        tails, mode = self.integral.tails, self.integral.main_mode
        root = solve(lambda u: side * (float(probability) - tails.read_log_scale(u, side)[0]), mode.log_scale, 0.1)
        if math.isfinite(root) and tails.read_log_scale(root, side)[1]:
            return root
        start = root if math.isfinite(root) else mode.log_scale
        return solve(lambda u: side * (float(probability) - tails.log_scale(u, side)), start, 1e-6)


@dataclass(frozen=True, repr=False)
class ScaleMarginal(Marginal):
    """The posterior of σ. `log` is that of log σ."""

    name = "σ"

    @cached_property
    def log(self) -> LogScaleMarginal:
        """The posterior of log σ."""
        return LogScaleMarginal(self.integral)

    @property
    def _support(self) -> tuple[float, float]:
        lower, upper = self.integral.problem.scale_prior.support
        return float(lower), float(upper)

    def _values(self, surface: Surface, points: Points) -> Array:
        return np.asarray(np.exp(points.log_scale))

    def _between(self, lower: Exact | None, upper: Exact | None) -> Surface:
        return self.log._between(*(None if end is None else log_size(max(end, 0)) for end in (lower, upper)))

    def _deviation(self, points: Points) -> tuple[Array, Array]:
        return np.ones(1), points.log_scale

    def _integrable(self, log_weight: sp.Expr) -> bool:
        return self.integral.problem.integrable("scale", log_weight)

    def _mesh(self, p: float) -> Mesh:
        return self.integral.mesh if p in (1, 2) else self.integral.mesh_for(self.integral.tilt("scale", p))

    def _tail(self, point: Exact, side: int) -> Any:
        return self.log._tail(log_size(point), side) if point > 0 else float(side > 0)

    def _logpdf(self, point: Exact) -> Any:
        return self.log._logpdf(log_size(point)) - log_size(point) if point > 0 else -math.inf

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(np.exp(self.log._draw(size, rng)))

    def _summits(self) -> list[tuple[Any, float]]:
        return [(Mpmath(64).context.exp(position), mass) for position, mass in self.log._summits(rate=-1.0)]

    def _quantile(self, probability: Exact, side: int) -> Any:
        return Mpmath(64).context.exp(self.log._quantile(probability, side))
