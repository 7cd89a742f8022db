"""A perturbation before any data are seen: the variance of its score, and its divergence at a finite ε.

These are the denominators of the sensitivities.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from credence.densities import Density
from credence.densities.constants import REAL
from credence.errors import CredenceError
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.perturbation import averages
from credence.perturbation.averages import Averages, Frame, Statistic
from credence.perturbation.conditional import Conditional
from credence.perturbation.divergences import Phi
from credence.perturbation.growth import average_diverges, has_finite_moment, probes
from credence.perturbation.laws import ANCHOR, OFFSET, Law, Score, evaluate
from credence.perturbation.window import Axis
from credence.quadrature.batch_panels import Array

POWER = "power"
_NO_VARIANCE = 1e-26


class Undefined(CredenceError):
    """A measure that does not exist for this model. The others still do."""


def score_towards(base: Law, other: Law | None, what: str) -> Score:
    """The score towards another law, or of power-scaling if there is none."""
    score = Score.between(base, other, what) if other else Score.power(base)
    if not score.expr.has(Z):
        change = f"moving it towards {other.name}" if other else "power-scaling"
        raise CredenceError(f"the {what} {base.name} is not changed by {change}; choose another contaminant")
    return score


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
        if prior.proper and prior.support == REAL:
            law = replace(law, origin=_frame_of(prior).origin)
        return cls(Conditional(law, score_towards(law, Law.of(other) if other else None, "prior")), proper=prior.proper)

    @property
    def _thetas(self) -> list[sp.Expr]:
        return probes(self.prior.support) if self.prior else [sp.S.Zero]

    def variance(self) -> float:
        """Var[score], which may be infinite."""
        self._require_proper()
        if not has_finite_moment(self.conditional, 2, self._thetas):
            return math.inf
        if self._averaged_over and average_diverges(self.conditional, self._averaged_over):
            return math.inf
        if (variance := self._total(self.conditional, averages.VARIANCE)) < _NO_VARIANCE:
            raise CredenceError(f"the contaminant of {self.conditional.law.name} is the same law; choose another")
        return variance

    def at(self, epsilon: float) -> Conditional:
        """The geometric path that passes through the same law at this ε."""
        if not self.linear:
            return self.conditional
        step, score = sp.Rational(epsilon), self.conditional.score
        return replace(self.conditional, score=replace(score, expr=build.logarithm(1 + step * (score.expr - 1)) / step))

    def divergence(self, epsilon: float, phi: Phi) -> float:
        """The divergence of the perturbed law from the base, added over the observations."""
        self._require_proper()
        return self._total(self.at(epsilon), averages.divergence(epsilon, phi))

    @property
    def _averaged_over(self) -> Density | None:
        return self.prior if self.conditional.levels is None else None

    def _require_proper(self) -> None:
        if not self.proper:
            cause = f"the prior {self.conditional.law.name} is improper, so there is no divergence from it to divide by"
        elif (prior := self._averaged_over) and not prior.proper:
            cause = "the size of the change in the likelihood depends on θ, and an improper prior cannot average it"
        else:
            return
        raise Undefined(f"{cause}; use a proper prior, or read the effect on the posterior, which needs none")

    def _total(self, conditional: Conditional, statistic: Statistic) -> float:
        if (prior := self._averaged_over) is not None:
            return self.count * _prior_mean(prior, conditional, statistic)
        draws = conditional.draws(np.array(self._thetas[:1], float), 1.0, lambda s: statistic.integrands(s, 0.0))
        return self.count * float(statistic.value(draws)[0])


def _frame_of(prior: Density) -> Frame:
    return Frame(*prior.landmarks[0], prior.support)


def _prior_mean(prior: Density, conditional: Conditional, statistic: Statistic) -> float:
    frame = _frame_of(prior)
    kernel, at = build.substitute(prior.log_kernel, {Z: frame.origin + ANCHOR + OFFSET}), Averages(conditional, frame)
    centres, widths = np.array([(frame.position(centre), width) for centre, width in prior.landmarks], float).T
    axis = Axis(
        lambda anchor, offset: evaluate(kernel, {ANCHOR: anchor, OFFSET: offset}),
        centres,
        widths,
        *map(frame.position, prior.support),
    ).with_kinks(np.array([frame.position(point) for point in (*prior.breakpoints, *conditional.kinks)]))
    known: dict[tuple[float, ...], float] = {}

    def values(*point: Array) -> list[Array]:
        shaped = np.broadcast_arrays(*point)
        keys = list(zip(*(part.ravel().tolist() for part in shaped), strict=True))
        if new := [key for key in keys if key not in known]:
            known.update(zip(new, at(statistic, *np.array(new).T), strict=True))
        return [np.array([known[key] for key in keys]).reshape(shaped[0].shape)]

    nodes, window = axis.nodes(values)
    slack = axis.slack(nodes.anchor, nodes.offset, window.depth)
    return float(nodes.mean(*values(nodes.anchor, nodes.offset, slack))[0])
