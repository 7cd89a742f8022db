"""φ-divergences, ∫φ(dP/dQ) dQ for a convex φ with φ(1) = 0."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.polynomial import Chebyshev

from credence.errors import CredenceError
from credence.formulas import build
from credence.formulas.compile import compile_expression
from credence.formulas.logarithm import open_logarithms
from credence.formulas.parse import parse_formula
from credence.formulas.symbols import Z
from credence.quadrature.batch_panels import Array

_NAMED = {"kl": "t*log(t)", "hellinger": "(sqrt(t) - 1)^2", "chi2": "(t - 1)^2"}
_T = sp.Symbol("t", positive=True)
_NEAR, _DEGREE = 1 / 32, 11


@dataclass(frozen=True)
class Phi:
    """`excess` is φ(t) − φ′(1)(t − 1) at t = exp(Z). It has the same integral, and no first-order term to cancel."""

    name: str
    excess: sp.Expr
    curvature: float
    """φ″(1)."""

    @classmethod
    def read(cls, text: object) -> "Phi":
        """From "kl", "hellinger", "chi2" or a formula in t."""
        usage = 'give "kl", "hellinger", "chi2", or a convex formula in t such as "t*log(t)"'
        phi = parse_formula(_NAMED.get(text.lower(), text), {"t": _T}) if isinstance(text, str) else None
        if not isinstance(phi, sp.Expr) or phi.free_symbols != {_T}:
            raise CredenceError(f"{text!r:.40} is not a divergence; {usage}")
        if phi.has(sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Heaviside):
            raise CredenceError(f"{text} must be smooth at t = 1, which total variation is not; {usage}")
        value, slope, curvature = (phi.diff(_T, order).subs(_T, 1) for order in range(3))
        if value != 0 or not (slope.is_real and curvature.is_positive):
            raise CredenceError(f"{text} must be 0 at t = 1 with a positive second derivative there; {usage}")
        excess = open_logarithms(build.substitute(phi - slope * (_T - 1), {_T: sp.exp(Z)}))
        return cls(str(text), excess, float(curvature))

    @cached_property
    def _near_one(self) -> Chebyshev:
        """excess/Z² for a small Z, where the formula itself cancels."""
        return Chebyshev.interpolate(compile_expression(self.excess / Z**2, [Z]), _DEGREE, (-_NEAR, _NEAR))

    def __call__(self, log_ratio: Array) -> Array:
        values, near = np.empty(log_ratio.shape), np.abs(log_ratio) < _NEAR
        values[near] = log_ratio[near] ** 2 * self._near_one(log_ratio[near])
        values[~near] = compile_expression(self.excess, [Z])(log_ratio[~near])
        return values
