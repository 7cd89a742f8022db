"""Averages over a new observation as functions of θ: the normaliser of a weight, and statistics of a score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from credence.densities.constants import Support
from credence.perturbation.conditional import Conditional, Draws
from credence.perturbation.divergences import Phi
from credence.quadrature.batch_panels import Array

_FAR = 1000
_NEAR_END, _NEAREST = 1e-5, 1e-100
_FLOOR = 0.1


class Statistic(NamedTuple):
    """`value` is right once the means of `integrands(scores, floor)` have converged.

    The floor is a part of the score's usual size. It spares digits where θ leaves the score almost constant.
    """

    integrands: Callable[[Array, float], Sequence[Array]]
    value: Callable[[Draws], Array]


LOG_MASS = Statistic(lambda *_: [], lambda draws: draws.log_mass)
MEAN = Statistic(lambda scores, floor: [scores + floor], lambda draws: draws.score_mean)
VARIANCE = Statistic(lambda scores, floor: [scores**2 + floor**2], lambda draws: draws.score_variance)


def _log_mean_exp(draws: Draws, epsilon: float) -> Array:
    return np.asarray(np.log1p(draws.mean(np.expm1(epsilon * draws.scores))))


def log_normaliser(epsilon: float) -> Statistic:
    """log E[exp(ε·score)], which renormalises the perturbed law."""
    return Statistic(
        lambda scores, floor: [np.expm1(epsilon * scores) + epsilon * floor],
        lambda draws: epsilon * draws.centre + _log_mean_exp(draws, epsilon),
    )


def divergence(epsilon: float, phi: Phi) -> Statistic:
    """The divergence of the perturbed law from the base."""
    return Statistic(
        lambda scores, floor: [np.exp(epsilon * scores), phi(epsilon * scores) + (epsilon * floor) ** 2],
        lambda draws: draws.mean(phi(epsilon * draws.scores - _log_mean_exp(draws, epsilon)[draws.row])),
    )


@dataclass(frozen=True)
class Frame:
    """Where θ lies: within `support`, and mostly a few times `width` from `centre`."""

    centre: sp.Expr
    width: sp.Expr
    support: Support

    @cached_property
    def origin(self) -> sp.Expr:
        """The exact point that positions are measured from, so that those far from 0 keep their digits."""
        return self.centre if abs(self.centre) > _FAR * self.width else sp.S.Zero

    def position(self, theta: sp.Expr) -> float:
        return float(theta - self.origin)


@dataclass(frozen=True)
class Averages:
    """The statistics of one conditional law at positions in a frame."""

    conditional: Conditional
    frame: Frame

    @cached_property
    def _floor(self) -> float:
        frame = self.frame
        if self.conditional.score.expr == 0:
            return 0.0
        low, high = map(frame.position, frame.support)
        centre, width = frame.position(frame.centre), float(frame.width)
        usual = np.array([max(centre - width, (centre + low) / 2), min(centre + width, (centre + high) / 2)])
        rough = self._at(LOG_MASS._replace(value=VARIANCE.value), 0.0, usual, np.zeros(2), np.full(2, 1e4))
        return _FLOOR * float(np.sqrt(rough.min()))

    def __call__(self, statistic: Statistic, anchor: Array, offset: Array, slack: Array | float = 1.0) -> Array:
        """The statistic at anchor + offset, with errors up to `slack` times the usual."""
        shaped = np.broadcast_arrays(anchor, offset, slack)
        return self._at(statistic, self._floor, *(part.ravel() for part in shaped)).reshape(shaped[0].shape)

    def _at(self, statistic: Statistic, floor: float, anchor: Array, offset: Array, slack: Array) -> Array:
        frame, theta, base = self.frame, anchor + offset, np.zeros(len(anchor), int)
        # Near an end θ is measured from there, since a law may turn on 1 − θ.
        for index, side in ((1, 1), (2, -1)):
            if np.isfinite(end := frame.position(frame.support[index - 1])):
                gap = side * ((anchor - end) + offset)
                near = gap <= _NEAR_END * min(abs(end), float(frame.width)) + _NEAREST
                theta[near], base[near] = side * np.maximum(gap[near], _NEAREST), index
        values = np.empty(len(theta))
        for index in np.unique(base):
            rows, origin = base == index, (frame.origin, *frame.support)[index]
            draws = self.conditional.draws(theta[rows], slack[rows], lambda s: statistic.integrands(s, floor), origin)
            with np.errstate(all="ignore"):
                values[rows] = statistic.value(draws)
        return values
