"""A perturbation before any data are seen: the variance of its score, and its divergence at a finite ε.

These are the denominators of the sensitivities.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from credence.densities import Density
from credence.errors import CredenceError
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.perturbation.conditional import Conditional
from credence.perturbation.divergences import Phi
from credence.perturbation.growth import average_diverges, has_finite_moment, probes
from credence.perturbation.laws import ANCHOR, OFFSET, Law, Score, evaluate
from credence.perturbation.window import Axis
from credence.quadrature.batch_panels import Array

POWER = "power"
_NO_VARIANCE, _TINY = 1e-26, 1e-100


class Undefined(CredenceError):
    """A measure that does not exist for this model. The others still do."""


def score_towards(base: Law, other: Law | None, what: str) -> Score:
    """The score towards another law, or of power-scaling if there is none."""
    score = Score.between(base, other, what) if other else Score.power(base)
    if not score.expr.has(Z):
        change = f"moving it towards {other.name}" if other else "power-scaling"
        raise CredenceError(f"the {what} {base.name} is not changed by {change}; choose another contaminant")
    return score


def log_normaliser(conditional: Conditional, epsilon: float, theta: Array, slack: Array | float = 1.0) -> Array:
    """log E[exp(ε·score) | θ], which renormalises the perturbed law."""
    draws = conditional.draws(theta, slack, lambda _, scores: [np.exp(epsilon * scores), scores**2])
    return np.asarray(epsilon * draws.centre + np.log1p(draws.mean(np.expm1(epsilon * draws.scores))))


@dataclass(frozen=True)
class Path:
    """A law, with the score that perturbs it, `count` times over. If it depends on θ, it is averaged over `prior`."""

    conditional: Conditional
    prior: Density | None = None
    count: int = 1
    proper: bool = True
    linear: bool = False
    """The score is other/base, and the path is the mixture (1 − ε)·base + ε·other."""

    @classmethod
    def of_prior(cls, prior: Density, other: Density | None) -> "Path":
        law = Law.of(prior)
        return cls(Conditional(law, score_towards(law, other and Law.of(other), "prior")), proper=prior.proper)

    @property
    def thetas(self) -> list[sp.Expr]:
        return probes(self.prior.support) if self.prior else [sp.S.Zero]

    def variance(self) -> float:
        """Var[score], which may be infinite."""
        self._require_proper()
        if not has_finite_moment(self.conditional, 2, self.thetas):
            return math.inf
        if self._averaged_over and average_diverges(self.conditional, self._averaged_over):
            return math.inf
        variance = self._average(lambda theta, slack: self.conditional.draws(theta, slack).score_variance)
        if variance < _NO_VARIANCE:
            raise CredenceError(f"the contaminant of {self.conditional.law.name} is the same law; choose another")
        return self.count * variance

    def at(self, epsilon: float) -> Conditional:
        """The geometric path that passes through the same law at this ε."""
        if not self.linear:
            return self.conditional
        step, score = sp.Rational(epsilon), self.conditional.score
        return replace(self.conditional, score=replace(score, expr=build.logarithm(1 + step * (score.expr - 1)) / step))

    def divergence(self, epsilon: float, phi: Phi) -> float:
        """The divergence of the perturbed law from the base."""
        self._require_proper()
        conditional = self.at(epsilon)

        def at_each(theta: Array, slack: Array | float) -> Array:
            level = log_normaliser(conditional, epsilon, theta, slack)

            def excess(row: Array, scores: Array) -> list[Array]:
                return [phi(epsilon * scores + shift[row])]

            shift = epsilon * conditional.draws(theta, slack, lambda *_: []).centre - level
            draws = conditional.draws(theta, slack, excess)
            return draws.mean(*excess(draws.row, draws.scores))

        return self.count * self._average(at_each)

    @property
    def _averaged_over(self) -> Density | None:
        return self.prior if self.conditional.levels is None else None

    def _require_proper(self) -> None:
        if not self.proper:
            raise Undefined(
                f"the prior {self.conditional.law.name} is improper, so there is no divergence from it to divide by; "
                "use a proper prior, or read the effect on the posterior, which needs none"
            )
        if (prior := self._averaged_over) and not prior.proper:
            raise Undefined(
                "the size of the change in the likelihood depends on θ, and an improper prior cannot average it; "
                "use a proper prior, or read the effect on the posterior, which needs none"
            )

    def _average(self, function: Callable[[Array, Array | float], Array]) -> float:
        if (prior := self._averaged_over) is None:
            return float(function(np.array(self.thetas[:1], float), 1.0)[0])
        known: dict[tuple[float, float], float] = {}

        def values(anchor: Array, offset: Array, slack: Array) -> list[Array]:
            theta = inside(anchor + offset, prior)
            points = list(zip(theta.ravel().tolist(), slack.ravel().tolist(), strict=True))
            if new := [point for point in points if point not in known]:
                known.update(zip(new, function(*np.array(new).T), strict=True))
            return [np.array([known[point] for point in points]).reshape(theta.shape)]

        axis = _axis_of(prior)
        nodes, window = axis.nodes(values)
        return float(
            nodes.mean(*values(nodes.anchor, nodes.offset, axis.slack(nodes.anchor, nodes.offset, window.depth)))[0]
        )


def inside(theta: Array, prior: Density) -> Array:
    """θ, kept from rounding onto an end of its range."""
    low, high = map(float, prior.support)
    return np.clip(theta, np.nextafter(low + _TINY, high), np.nextafter(high - _TINY, low))


def _axis_of(prior: Density) -> Axis:
    kernel = build.substitute(prior.log_kernel, {Z: ANCHOR + OFFSET})
    centres, widths = np.array(prior.landmarks, float).T
    kinks = np.array(prior.breakpoints, float)
    return Axis(
        lambda anchor, offset: evaluate(kernel, {ANCHOR: anchor, OFFSET: offset}),
        np.append(centres, kinks),
        np.append(widths, np.full(len(kinks), widths.min())),
        *map(float, prior.support),
    )
