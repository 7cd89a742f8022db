"""The numbers of the GEP distribution: constant, moments, probabilities and draws.

The distribution is symmetric, so a law describes |Z|, and does so through log|Z|, which a double holds even for
type V. The parameter conditions belong to the `gep` family; a `Shape` here has already met them.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from credence.densities.gep_tails import Floats, PanelTail, Shape, Tail, tail_of

Random = np.random.Generator | np.random.RandomState

EPSILON = 0.01
"""The value that Desgagné (2005) gives to each of ε1 to ε4."""

_BLOCK = 1 << 14  # draws are made in blocks that stay in the processor's cache
_LEAST_ACCEPTANCE = 0.05


class Law(ABC):
    """A GEP distribution centred at 0."""

    shape: Shape
    log_constant: float
    """log K, the constant in front of the kernel."""
    log_top: float
    """log p(0)."""

    @abstractmethod
    def log_density(self, log_size: Floats) -> Floats:
        """log p(z), from log|z|."""

    @abstractmethod
    def log_beyond(self, log_size: Floats) -> Floats:
        """log P(|Z| > z), from log z."""

    @abstractmethod
    def log_size(self, beyond: Floats) -> Floats:
        """log z such that P(|Z| > z) = `beyond`."""

    @abstractmethod
    def log_moment(self, order: float) -> float:
        """log E|Z|^order, for order > −1; inf if there is none."""

    def _draw_log_size(self, beyond: Floats, rng: Random) -> Floats:
        return self.log_size(beyond)

    def draw(self, count: int, rng: Random, log: bool = False) -> tuple[Floats, Floats]:
        """Independent draws as their signs and sizes, or the logarithms of their sizes."""
        signs, sizes = rng.random(count), np.empty(count)
        for start in range(0, count, _BLOCK):
            block = signs[start : start + _BLOCK]
            block -= 0.5 - 2.0**-54  # symmetric about 0, and never ±1/2
            log_size = self._draw_log_size(1 - 2 * np.abs(block), rng)
            with np.errstate(over="ignore"):
                sizes[start : start + _BLOCK] = log_size if log else np.exp(log_size)
            np.copysign(1.0, block, out=block)
        return signs, sizes


class ExponentialPower(Law):
    """Type II without a flat top (z0 = 0, α = 0): δ|Z|^γ is a gamma variable."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.order = shape, 1 / shape.gamma
        self.log_constant = self.order * math.log(shape.delta) - math.log(2) - math.lgamma(1 + self.order)
        self.log_top = self.log_constant

    def _variable(self, log_size: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.shape.delta * np.exp(self.shape.gamma * log_size)

    def log_density(self, log_size: Floats) -> Floats:
        return self.log_constant - self._variable(log_size)

    def log_beyond(self, log_size: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            result = np.asarray(np.log(special.gammaincc(self.order, self._variable(log_size))))
        far = result < -600
        beyond_one = replace(self.shape, z0=1.0).log_far_integral(log_size[far])
        result[far] = math.log(2) + self.log_constant - self.shape.delta + beyond_one
        return result

    def log_size(self, beyond: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(self.order * np.log(special.gammainccinv(self.order, beyond) / self.shape.delta))

    def log_moment(self, order: float) -> float:
        gammas = math.lgamma((1 + order) * self.order) - math.lgamma(self.order)
        return gammas - order * self.order * math.log(self.shape.delta)


class FlatTopped(Law):
    """Uniform on [−z0, z0], with a tail on each side."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.tail, self.log_z0 = shape, tail_of(shape), math.log(shape.z0)
        self.log_flat = float(special.log_expit(-self.tail.log_mass))
        self.log_tails = float(special.log_expit(self.tail.log_mass))
        self.log_top = self.log_flat - math.log(2) - self.log_z0
        log_log = shape.beta * math.log(self.log_z0) if shape.beta else 0
        self.log_constant = self.log_top + shape.rate + shape.alpha * self.log_z0 + log_log

    def log_density(self, log_size: Floats) -> Floats:
        s = np.clip(log_size - self.log_z0, 0, 1e300)
        return self.log_top + self.shape.height(s) - s

    def log_beyond(self, log_size: Floats) -> Floats:
        s = log_size - self.log_z0
        flat = np.log(math.exp(self.log_tails) - math.exp(self.log_flat) * np.expm1(np.minimum(s, 0)))
        flat[s > 0] = self.log_tails + self.tail.log_sf(s[s > 0])
        return np.asarray(flat)

    def log_size(self, beyond: Floats) -> Floats:
        excess, outside, within_tail = self._flat_part(beyond)
        excess[outside] = self.tail.isf(within_tail)
        return excess + self.log_z0

    def _flat_part(self, beyond: Floats) -> tuple[Floats, np.ndarray, Floats]:
        """log(z/z0) as if on the flat top; which entries are in a tail instead; and their probabilities within it."""
        tails = math.exp(self.log_tails)
        outside = np.flatnonzero(beyond < tails)
        with np.errstate(divide="ignore"):
            return np.log(1 - beyond) - self.log_flat, outside, beyond[outside] * (1 / tails)

    def log_moment(self, order: float) -> float:
        # |z|^j times the kernel is the kernel with α − j.
        alpha = self.shape.alpha - order
        if math.isclose(alpha, 1, rel_tol=0, abs_tol=4 * math.ulp(self.shape.alpha)):
            alpha = 1.0
        if not self.shape.gamma and (alpha, self.shape.beta) <= (1, 1):
            return math.inf
        tail = tail_of(replace(self.shape, alpha=alpha)).log_mass
        return float(order * self.log_z0 + self.log_flat + np.logaddexp(-math.log1p(order), tail))

    def _draw_log_size(self, beyond: Floats, rng: Random) -> Floats:
        if self._rejection is None:
            return self.log_size(beyond)
        excess, outside, _ = self._flat_part(beyond)
        excess[outside] = self._rejection.draw(len(outside), rng)
        return excess + self.log_z0

    @cached_property
    def _rejection(self) -> "Rejection | None":
        """None if the tail is better inverted: in closed form, or numerically because few proposals would be kept."""
        envelope = invertible_envelope(self.shape)
        if envelope == self.shape or isinstance(tail_of(envelope), PanelTail):
            return None
        rejection = Rejection(self.shape, self.tail, envelope)
        return rejection if rejection.acceptance >= _LEAST_ACCEPTANCE else None


class Rejection:
    """Draws from a tail by thinning those from a heavier one."""

    def __init__(self, shape: Shape, tail: Tail, envelope: Shape) -> None:
        self.shape, self.envelope, self.source = shape, envelope, tail_of(envelope)
        self.log_bound = _log_largest_ratio(shape, envelope)
        self.acceptance = math.exp(tail.log_mass - self.source.log_mass - self.log_bound)

    def draw(self, count: int, rng: Random) -> Floats:
        kept = np.empty(0)
        while len(kept) < count:
            uniforms = 1 - rng.random((2, int((count - len(kept)) / self.acceptance * 1.05) + 8))
            s = self.source.isf(uniforms[0])
            log_ratio = self.shape.height(s) - self.envelope.height(s) - self.log_bound
            kept = np.append(kept, s[np.log(uniforms[1]) < log_ratio])
        return kept[:count]


def _log_largest_ratio(shape: Shape, envelope: Shape) -> float:
    """The maximum over s ≥ 0 of −Δα s − Δβ log(1 + s/log z0)."""
    alpha, beta = shape.alpha - envelope.alpha, shape.beta - envelope.beta
    if beta >= 0:
        return 0.0
    s = max(-beta / alpha - math.log(shape.z0), 0)
    return -alpha * s - beta * math.log1p(s / math.log(shape.z0))


def invertible_envelope(shape: Shape) -> Shape:
    """The nearest heavier shape with a closed-form inverse: Desgagné (2005), Table 1.4 and equation (1.3.5).

    The search for α stops short of 1, where the gamma variable would have shape 0. The envelope keeps z0, so it need
    not be unimodal.

    >>> invertible_envelope(Shape(0, 0, 3, 2, 2))
    Shape(gamma=0, delta=0, alpha=3, beta=0.99, z0=2)
    """
    if not shape.gamma:
        return replace(shape, beta=1 - EPSILON) if shape.alpha > 1 and shape.beta >= 1 else shape
    if not shape.beta and shape.alpha < 1:
        return shape
    highest = min(1 - EPSILON, shape.alpha)
    lowest = shape.alpha + shape.beta / math.log(shape.z0) if shape.beta else highest
    if lowest >= highest:
        return replace(shape, alpha=highest, beta=0)

    from scipy.optimize import minimize_scalar

    def log_proposals_per_draw(alpha: float) -> float:
        envelope = replace(shape, alpha=alpha, beta=0)
        return _log_largest_ratio(shape, envelope) + float(np.logaddexp(0, tail_of(envelope).log_mass))

    best = minimize_scalar(log_proposals_per_draw, bounds=(lowest, highest), method="bounded")
    return replace(shape, alpha=float(best.x), beta=0)


@lru_cache(maxsize=256)
def law_of(shape: Shape) -> Law:
    """The distribution with this shape."""
    return FlatTopped(shape) if shape.z0 else ExponentialPower(shape)
