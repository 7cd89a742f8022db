r"""The part of a GEP density beyond its flat top, and how to invert it.

Everything is written in the excess s = log(z/z0) ≥ 0 and relative to the height of the flat top, so that neither a
draw of type V nor a kernel such as exp(−z0²) at z0 = 1e9 leaves the range of a double. In s the tail has log density

    h(s) = −δ z0^γ (e^{γs} − 1) − (α − 1) s − β log(1 + s/log z0).

Types IV and V, type II with α < 1 and type III with β < 1 have the inverses of Desgagné (2005), Table 1.3. The rest
are integrated on panels.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import special

from credence.errors import AccuracyError

Floats = NDArray[np.float64]

_PANEL_NODES, _PANEL_WEIGHTS = special.roots_sh_legendre(20)
_FAR_NODES, _FAR_WEIGHTS = special.roots_laguerre(12)
_FAR = 600.0  # a tail probability below exp(−_FAR) is about to underflow
_MOST_PANELS = 100_000


@dataclass(frozen=True)
class Shape:
    """The five parameters, as doubles."""

    gamma: float
    delta: float
    alpha: float
    beta: float
    z0: float

    @property
    def rate(self) -> float:
        """δ z0^γ."""
        return self.delta * math.pow(self.z0, self.gamma)

    def height(self, s: Floats | float) -> Floats:
        """h(s)."""
        h = (1 - self.alpha) * np.asarray(s)
        if self.gamma:
            with np.errstate(over="ignore"):
                h = h - self.rate * np.expm1(self.gamma * s)
        return np.asarray(h - self.beta * np.log1p(s / math.log(self.z0))) if self.beta else h

    def decay(self, s: Floats | float) -> Floats:
        """−h′(s)."""
        with np.errstate(over="ignore"):
            slope = self.alpha - 1 + self.rate * self.gamma * np.exp(self.gamma * np.asarray(s))
        return np.asarray(slope + self.beta / (s + math.log(self.z0)) if self.beta else slope)

    def log_far_integral(self, s: Floats) -> Floats:
        """log ∫ e^h beyond s, by Gauss-Laguerre: far out, h is nearly straight over the few units that count."""
        result = self.height(s)
        finite = result > -1e15  # below that, the integral's own logarithm is lost in rounding
        start, decay = s[finite, None], self.decay(s[finite])
        bend = self.height(start + _FAR_NODES / decay[:, None]) - self.height(start) + _FAR_NODES
        result[finite] += np.log(np.exp(np.minimum(bend, _FAR_NODES)) @ _FAR_WEIGHTS / decay)
        return result


class Tail(Protocol):
    """The law of the excess s of a draw that falls in a tail."""

    log_mass: float
    """log ∫ e^h: the mass of the tail over that of the flat top."""

    def log_sf(self, s: Floats) -> Floats:
        """log P(S > s)."""

    def isf(self, w: Floats) -> Floats:
        """The s with P(S > s) = w."""


class ParetoTail:
    """Type IV."""

    def __init__(self, shape: Shape) -> None:
        self.index = shape.alpha - 1
        self.log_mass = -math.log(self.index)

    def log_sf(self, s: Floats) -> Floats:
        return -self.index * s

    def isf(self, w: Floats) -> Floats:
        return np.log(w) * (-1 / self.index)


class LogParetoTail:
    """Type V."""

    def __init__(self, shape: Shape) -> None:
        self.index, self.start = shape.beta - 1, math.log(shape.z0)
        self.log_mass = math.log(self.start / self.index)

    def log_sf(self, s: Floats) -> Floats:
        return -self.index * np.log1p(s / self.start)

    def isf(self, w: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(self.start * (np.exp(np.log(w) * (-1 / self.index)) - 1))


class GammaTail:
    """Types II (α < 1) and III (β < 1), where δ z^γ and (α − 1) log z are truncated gamma variables."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.order, self.start = _gamma_form(shape)
        self.beyond = special.gammaincc(self.order, self.start)
        jacobian = shape.gamma or (shape.alpha - 1) / self.start
        self.log_mass = float(
            special.gammaln(self.order)
            + math.log(self.beyond / jacobian)
            + self.start
            - self.order * math.log(self.start)
        )

    def log_sf(self, s: Floats) -> Floats:
        gamma, alpha = self.shape.gamma, self.shape.alpha
        with np.errstate(over="ignore", divide="ignore"):
            variable = self.start * np.exp(gamma * s) if gamma else self.start + (alpha - 1) * s
            result = np.asarray(np.log(special.gammaincc(self.order, variable)))
        far = result < -_FAR
        result -= math.log(self.beyond)
        result[far] = self.shape.log_far_integral(s[far]) - self.log_mass
        return result

    def isf(self, w: Floats) -> Floats:
        variable = special.gammainccinv(self.order, w * self.beyond)
        if self.shape.gamma:
            return np.asarray(np.log(variable / self.start) / self.shape.gamma)
        return np.asarray((variable - self.start) / (self.shape.alpha - 1))


def _gamma_form(shape: Shape) -> tuple[float, float]:
    """The shape of the gamma variable, and the point where it is truncated."""
    if shape.gamma:
        return (1 - shape.alpha) / shape.gamma, shape.rate
    return 1 - shape.beta, (shape.alpha - 1) * math.log(shape.z0)


class PanelTail:
    """Types I to III by Gauss-Legendre, on panels over which h changes by a few units."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.edges = _panel_edges(shape)
        panels = self._log_integral(self.edges[:-1], self.edges[1:])
        pieces = np.append(panels, shape.log_far_integral(self.edges[-1:]))
        self.beyond = np.logaddexp.accumulate(pieces[::-1])[::-1]
        self.log_mass = float(self.beyond[0])

    def _log_integral(self, lower: Floats, upper: Floats) -> Floats:
        base, total = self.shape.height(lower), np.zeros_like(lower)
        for node, weight in zip(_PANEL_NODES, _PANEL_WEIGHTS, strict=True):
            total += weight * np.exp(self.shape.height(lower + node * (upper - lower)) - base)
        return np.asarray(base + np.log(total * (upper - lower)))

    def log_sf(self, s: Floats) -> Floats:
        result, near = np.empty_like(s), s < self.edges[-1]
        following = np.searchsorted(self.edges, s[near], side="right")
        result[near] = np.logaddexp(self._log_integral(s[near], self.edges[following]), self.beyond[following])
        result[~near] = self.shape.log_far_integral(s[~near])
        return result - self.log_mass

    def isf(self, w: Floats) -> Floats:
        target = np.log(w)
        panel = np.clip(np.searchsorted(self.log_mass - self.beyond, -target), 1, len(self.edges) - 1)
        lower, upper = self.edges[panel - 1], self.edges[panel]
        s = np.interp(-target, self.log_mass - self.beyond, self.edges)
        for _ in range(50):  # Newton's method on log P(S > s), kept inside the panel
            log_sf = self.log_sf(s)
            step = (log_sf - target) * np.exp(log_sf + self.log_mass - self.shape.height(s))
            s = np.clip(s + step, lower, upper)
            if np.all(np.abs(log_sf - target) < 1e-9):
                return s
        raise AccuracyError("the quantile of this GEP density did not converge; use its to_density().ppf")


def _panel_edges(shape: Shape) -> Floats:
    """From 0 to where e^h has fallen below the smallest double."""
    edges, height, top = [0.0], 0.0, 0.0
    while height > top - 800:
        if len(edges) > _MOST_PANELS:
            raise AccuracyError("this GEP integral spans too many orders of magnitude; use smaller parameters")
        s = edges[-1]
        curvature = shape.gamma**2 * shape.rate * math.exp(shape.gamma * s)
        pace = max(abs(float(shape.decay(s))) / 6, math.sqrt(curvature), shape.gamma)
        if shape.beta:
            pace = max(pace, math.sqrt(max(abs(shape.beta), 1)) / (s + math.log(shape.z0)))
        edges.append(s + 1 / pace)
        height = float(shape.height(edges[-1]))
        top = max(top, height)
    return np.array(edges)


def tail_of(shape: Shape) -> Tail:
    """The tail of an integrable shape with z0 > 0."""
    if not shape.gamma and shape.alpha == 1:
        return LogParetoTail(shape)
    if not shape.gamma and not shape.beta:
        return ParetoTail(shape)
    if not (shape.gamma and shape.beta):
        order, start = _gamma_form(shape)
        if order > 0 and start > 0 and special.gammaincc(order, start) > 1e-8:  # or w times it could underflow
            return GammaTail(shape)
    return PanelTail(shape)
