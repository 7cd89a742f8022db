"""The integral over μ at each σ, inside the integral over log σ.

What is integrated is the posterior times an envelope: the sum of 1 and of every wanted weight, each divided by its own
expectation. A region with little mass but a large weight is then resolved, all else that is small is skipped, and no
weight overflows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from credence.errors import AccuracyError
from credence.posterior.joint.modes import Mode, Survey
from credence.posterior.joint.nodes import OUTER_ORDER, Lines, Mesh
from credence.posterior.joint.slices import Slices, Tilt
from credence.posterior.joint.surface import Points, Surface
from credence.quadrature.batch_panels import Array, Refined, lay_out, refine_panels, rule

ACCURACY = 1e-8
_TOLERANCE = 4e-9
_SLACK = 3.0
"""How far, in logs, the guess of an expectation may be off before the integral is done again."""
_OFFSET = 1.5
"""Added to a function's share of the envelope, so that its error counts against the envelope, however small it is."""
_FARTHEST = 690.0
_SMOOTH_EDGES = np.array([0.0, 1.9])
_ROUGH_EDGES = np.array([0.0, 0.15, 0.3, 0.5, 0.75, 1.1, 1.9])
ROUNDING = 4 * math.ulp(1.0)

Functions = Callable[[Points], Sequence[Array]]


@dataclass(frozen=True)
class Envelope:
    """Smooth positive weights (`tilts`, as logs) and arbitrary `functions`, with the logs of their integrals."""

    tilts: Sequence[Tilt]
    functions: Functions | None
    log_integrals: Array

    @classmethod
    def guessed(cls, survey: Survey, tilts: Sequence[Tilt], functions: Functions | None) -> "Envelope":
        """The envelope with the integrals that a survey suggests, which are right to a few units in their logs."""
        knots, grid, envelope = survey.knots, survey.slices.log_scale, cls(tilts, functions, np.empty(0))
        masses = knots["height"] + (np.log(np.gradient(grid))[knots["row"]] if len(grid) > 1 else 0.0)
        guesses = []
        for widths in (-1.0, 1.0):
            points = survey.slices.points(knots, widths)
            parts = envelope.parts(points, envelope.values(points))
            guesses.append([np.fmax.reduce(masses + part.ravel(), initial=-np.inf) for part in parts])
        best = np.max(guesses, axis=0)
        return cls(tilts, functions, np.where(np.isfinite(best), best, best[0]))

    def parts(self, points: Points, values: Sequence[Array]) -> list[Array]:
        """The log size of 1, of each tilt and of the functions' `values`."""
        return [np.zeros(1), *(tilt(points) for tilt in self.tilts), *(np.log(np.abs(value)) for value in values)]

    def integrated(self, mesh: Mesh) -> Array:
        """The log integral of each part on a mesh."""
        points = mesh.lines.points
        return np.array([mesh.log_sum(part) for part in self.parts(points, self.values(points))])

    def values(self, points: Points) -> Sequence[Array]:
        """The functions at the points. They cannot be told apart from 0 where they overflow."""
        found = self.functions(points) if self.functions else ()
        return [np.where(np.isfinite(value), value, 0.0) for value in found]

    def log_size(self, points: Points, values: Sequence[Array]) -> Array:
        """The log of the envelope."""
        parts = [part - unit for part, unit in zip(self.parts(points, values), self.log_integrals, strict=True)]
        total = parts[0]
        for part in parts[1 : 1 + len(self.tilts)]:
            total = np.logaddexp(total, part)
        # A function may change sign, so it enters by a root of a sum of squares, which stays smooth.
        for part in parts[1 + len(self.tilts) :]:
            total = np.logaddexp(2 * total, 2 * part) / 2
        return np.broadcast_to(total, points.log_reach.shape)

    def __call__(self, points: Points) -> Array:
        return self.log_size(points, self.values(points))

    def relative(self, values: Sequence[Array], log_size: Array) -> list[Array]:
        """The functions as fractions of the envelope."""
        units = self.log_integrals[1 + len(self.tilts) :]
        return [
            np.sign(value) * np.exp(np.log(np.abs(value)) - unit - log_size)
            for value, unit in zip(values, units, strict=True)
        ]


def _order(surface: Surface) -> int:
    """Many kinks make many short panels, on which a low order is enough."""
    kinks = sum(len(group.shape.kinks) * len(group.centre) for group in surface.columns)
    return 24 if kinks < 8 else 12 if kinks < 600 else 8


def slice_integrals(
    slices: Slices, envelope: Envelope, log_floor: Array, tolerance: float = _TOLERANCE
) -> tuple[Lines, Refined, list[Array]]:
    """Integrate over μ in each slice: the nodes, their panels, and each function's share of the envelope."""
    stretches = slices.stretches(log_floor, tolerance)

    def integrand(label: Array, s: Array) -> tuple[Array, list[Array]]:
        points, log_step = stretches.points(label, s, slices.log_scale)
        values = envelope.values(points)
        log_size = envelope.log_size(points, values)
        weights = [_OFFSET + part for part in envelope.relative(values, log_size)]
        return slices.surface.log_density(points, log_step) + log_size, weights

    rows = len(slices.log_scale)
    order, edges = _order(slices.surface), envelope.functions is not None
    refined = refine_panels(integrand, stretches.panels, rows, tolerance, log_floor, order, edges)
    panels = refined.panels
    points, _ = stretches.points(panels["label"], refined.points, slices.log_scale)
    values = envelope.values(points)
    log_size = envelope.log_size(points, values)
    share = np.nan_to_num(np.exp(refined.log_mass - refined.log_integral[panels["row"], None]))
    means = [np.bincount(panels["row"], (share * part).sum(1), rows) for part in envelope.relative(values, log_size)]
    width = stretches.log_width[panels["label"]]
    lines = Lines(points, refined.log_mass - log_size, panels["row"], width, panels["start"], panels["stop"])
    return lines, refined, means


@dataclass
class _Outer:
    """The integrand over log σ. It keeps the nodes of every slice that it has been asked for."""

    surface: Surface
    envelope: Envelope
    modes: list[Mode]
    lines: list[Lines] = field(default_factory=list)
    errors: list[Array] = field(default_factory=list)

    def __post_init__(self) -> None:
        lower, upper = self.surface.log_scale_range
        places = {float(np.clip(mode.log_scale, lower, upper)): 3 * mode.log_scale_width for mode in self.modes}
        kinks = [float(point) for point in self.surface.scale_prior.density.breakpoints]
        for point in (lower, upper, *kinks):
            if np.isfinite(point) and lower <= point <= upper:
                places.setdefault(point, min(width + abs(point - place) / 3 for place, width in places.items()))
        anchors, widths = np.array(sorted(places.items())).T
        reach = np.concatenate([[anchors[0] - lower], np.diff(anchors) / 2, [upper - anchors[-1]]])
        # Kinks that cross leave the integrand only twice differentiable, so it starts in shorter panels.
        edges = _ROUGH_EDGES if any(len(group.shape.kinks) > 1 for group in self.surface.columns) else _SMOOTH_EDGES
        self.anchor, self.step, reach = (
            np.repeat(np.concatenate(halves), len(edges) - 1)
            for halves in ((anchors, anchors), (-widths, widths), (reach[:-1], reach[1:]))
        )
        start, stop = np.tile(edges[:-1], 2 * len(anchors)), np.tile(edges[1:], 2 * len(anchors))
        limit = np.minimum(np.arcsinh(reach / np.abs(self.step)), np.where(stop == edges[-1], np.inf, stop))
        self.panels = lay_out(np.zeros(len(limit), np.intp), start, stop, np.minimum(limit, _FARTHEST), np.isinf(limit))

    def __call__(self, label: Array, s: Array) -> tuple[Array, list[Array]]:
        anchor, step = self.anchor[label, None], self.step[label, None]
        log_scale = (anchor + step * np.sinh(s)).ravel()
        away = np.abs(log_scale[:, None] - self.anchor).min(axis=1)
        log_floor = np.log(_TOLERANCE) - _SLACK - 2 * np.log1p(away)
        lines, refined, means = slice_integrals(
            Slices(self.surface, log_scale, self.envelope), self.envelope, log_floor
        )
        self.lines.append(lines.numbered_from(sum(map(len, self.errors))))
        self.errors.append(refined.error)
        log_step = np.log(np.abs(step) * np.cosh(s))
        return refined.log_integral.reshape(s.shape) + log_step, [_OFFSET + mean.reshape(s.shape) for mean in means]

    def integrate(self) -> Mesh:
        order, edges = OUTER_ORDER, self.envelope.functions is not None
        refined = refine_panels(self, self.panels, 1, _TOLERANCE, order=order, edges=edges)
        panels = refined.panels
        slices = (refined.serial[:, None] * (order + 2 * edges) + np.arange(order)).ravel()
        step = self.step[panels["label"]]
        log_step = np.log(np.abs(step * (panels["stop"] - panels["start"]))[:, None] / 2 * np.cosh(refined.points))
        lines = Lines.joined(self.lines).among(slices, (log_step + np.log(rule(order).weights)).ravel())
        share = np.exp(refined.log_mass - refined.log_integral).ravel()
        error = refined.error[0] + np.where(share > 0, share * np.concatenate(self.errors)[slices], 0.0).sum()
        return Mesh(self.surface, lines, self.anchor[panels["label"]], step, panels["start"], panels["stop"], error)


def integrate(
    survey: Survey, tilts: Sequence[Tilt] = (), functions: Functions | None = None, pilot: Mesh | None = None
) -> Mesh:
    """Nodes on which the posterior converges, and the expectations of exp(tilt) and of the functions.

    The sizes of the functions are first read on `pilot`, a mesh of the same surface.
    """
    with np.errstate(all="ignore"):
        envelope = Envelope.guessed(survey, tilts, functions)
        guesses = envelope.log_integrals
        if functions:
            guesses = np.maximum(guesses, envelope.integrated(pilot or integrate(survey)))
        require_accuracy(ROUNDING * abs(guesses[0]) / 1000)
        for _ in range(3):
            envelope = Envelope(tilts, functions, guesses)
            mesh = _Outer(survey.slices.surface, envelope, survey.modes(envelope)).integrate()
            found = envelope.integrated(mesh)
            excess = (found - guesses)[np.isfinite(found)]
            if not len(excess) or excess.min() > max(excess.max(), 0) - _SLACK:
                break
            guesses = np.where(np.isfinite(found), found, guesses)
        else:
            raise AccuracyError("the weights of the posterior's regions did not settle in doubles; pass digits=")
    require_accuracy(max(mesh.error, ROUNDING * abs(mesh.log_integral)))
    return mesh


def require_accuracy(error: float) -> None:
    """Refuse a result whose relative error is too large."""
    if not error <= ACCURACY:
        raise AccuracyError(
            f"the joint posterior reached a relative error of only {error:.1g} in doubles; pass digits="
        )
