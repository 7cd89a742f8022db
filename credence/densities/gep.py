"""The generalised exponential power (GEP) distribution and its exponential, as frozen SciPy distributions.

This module imports `scipy.stats`, so it is loaded on demand only.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import integrate, special, stats
from scipy.stats.distributions import rv_frozen

from credence.densities import Density, family
from credence.densities.gep_law import Law, Random, law_of
from credence.densities.gep_tails import Floats, Shape, tail_of
from credence.errors import AccuracyError, CredenceError, DensityError
from credence.formulas.parse import exact

_LOG_HALF = -math.log(2)


def _log_size(z: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.abs(np.atleast_1d(z)))


def _exp(x: float | Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.exp(x))


def _integral(f: Callable[[Floats], Floats], edges: list[float], log: bool = False) -> Floats:
    result = integrate.tanhsinh(f, edges[:-1], edges[1:], log=log, minlevel=5, maxlevel=12)
    if not np.all(result.success):
        raise AccuracyError("this GEP integral did not converge; its parameters are too close to those where it is inf")
    return np.real(result.integral)


class _Gep(stats.rv_continuous):
    """One GEP law behind SciPy's interface, which adds location, scale and the handling of arguments."""

    def __init__(self, law: Law, **options: Any) -> None:
        self.law = law
        super().__init__(**options)

    def _updated_ctor_param(self) -> dict[str, Any]:
        return super()._updated_ctor_param() | {"law": self.law}  # type: ignore[misc, no-any-return]

    def _logpdf(self, x: Floats) -> Floats:
        return self.law.log_density(_log_size(x)).reshape(np.shape(x))

    def _pdf(self, x: Floats) -> Floats:
        return np.exp(self._logpdf(x))

    def _logsf(self, x: Floats) -> Floats:
        one_tail = self.law.log_beyond(_log_size(x)).reshape(np.shape(x)) + _LOG_HALF
        return np.where(x >= 0, one_tail, np.log1p(-np.exp(one_tail)))

    def _logcdf(self, x: Floats) -> Floats:
        return _Gep._logsf(self, -x)

    def _sf(self, x: Floats) -> Floats:
        return np.exp(self._logsf(x))

    def _cdf(self, x: Floats) -> Floats:
        return np.exp(self._logcdf(x))

    def _isf(self, q: Floats) -> Floats:
        size = _exp(self.law.log_size(2 * np.atleast_1d(np.minimum(q, 1 - q))))
        return np.asarray(np.copysign(size.reshape(np.shape(q)), 0.5 - q))

    def _ppf(self, q: Floats) -> Floats:
        return 0.0 - _Gep._isf(self, q)

    def _munp(self, n: float) -> float:
        log_moment = self.law.log_moment(n)
        if n % 2:
            return math.nan if log_moment == math.inf else 0.0
        return float(_exp(log_moment))

    def _entropy(self) -> float:
        law, shape = self.law, self.law.shape
        if not shape.z0:
            return 1 / shape.gamma - law.log_constant
        top = law.log_top
        tails = float(np.exp(law.log_beyond(np.log([shape.z0]))[0]))
        tail = tail_of(shape)
        if not shape.gamma and shape.alpha == 1:
            excess = math.log(shape.z0) / (shape.beta - 2) if shape.beta > 2 else math.inf
            return tails * (excess + shape.beta / (shape.beta - 1)) - top

        def fall(w: Floats) -> Floats:
            s = tail.isf(np.maximum(w, 1e-280).ravel()).reshape(w.shape)
            return s - shape.height(s)

        return tails * float(_integral(fall, [0, 1])[0]) - top

    def draw(self, count: int, rng: Random) -> Floats:
        signs, sizes = self.law.draw(count, rng)
        return np.multiply(signs, sizes, out=sizes)

    def _rvs(self, size: tuple[int, ...], random_state: Random) -> Floats:
        return self.draw(math.prod(size), random_state).reshape(size)


class _LogGep(_Gep):
    """The law of exp(Z)."""

    def _logpdf(self, x: Floats) -> Floats:
        inside = (x > 0) & (x < np.inf)
        z = np.log(np.where(inside, x, 1))
        return np.where(inside, super()._logpdf(z) - z, -np.inf)

    def _logsf(self, x: Floats) -> Floats:
        return super()._logsf(np.log(x))

    def _logcdf(self, x: Floats) -> Floats:
        return super()._logcdf(np.log(x))

    def _isf(self, q: Floats) -> Floats:
        return _exp(super()._isf(q))

    def _ppf(self, q: Floats) -> Floats:
        return _exp(super()._ppf(q))

    def _munp(self, n: float) -> float:
        """E e^{nZ}, which is finite when the tail of Z is lighter than e^{−nz}/z."""
        law, shape = self.law, self.law.shape
        if (shape.gamma, shape.delta, shape.alpha, shape.beta) <= (1, n, 1, 1):
            return math.inf
        if shape.gamma == 1 and shape.z0:
            # Each tail of e^{nz} p(z) is again a GEP tail, with δ ∓ n.
            tilted = [replace(shape, gamma=float(shape.delta != t), delta=shape.delta - t) for t in (n, -n)]
            tails = [t * shape.z0 + tail_of(side).log_mass for t, side in zip((n, -n), tilted, strict=True)]
            flat = n * shape.z0 + math.log(-math.expm1(-2 * n * shape.z0) / (n * shape.z0))
            return float(_exp(law.log_top + math.log(shape.z0) + special.logsumexp([flat, *tails])))
        peak = _exp(math.log(n / (shape.delta * shape.gamma)) / (shape.gamma - 1)) if shape.gamma > 1 else 0
        if n * peak * (1 - 1 / shape.gamma) > 1e4 and peak > shape.z0:
            return math.inf  # finite, and far beyond the largest double
        edges = sorted({-math.inf, -shape.z0, shape.z0, max(shape.z0, float(peak)), math.inf})
        return float(_exp(special.logsumexp(_integral(lambda z: n * z + _Gep._logpdf(self, z), edges, log=True))))

    def _entropy(self) -> float:
        """That of Z plus E Z."""
        return super()._entropy() + _Gep._munp(self, 1)

    def draw(self, count: int, rng: Random) -> Floats:
        return _exp(super().draw(count, rng))


class _Frozen(rv_frozen):
    _family: ClassVar[str]
    _generator: ClassVar[type[_Gep]]
    _lowest: ClassVar[float]
    dist: _Gep

    def __init__(self, gamma: Any, delta: Any, alpha: Any, beta: Any, z0: Any, *, loc: Any = 0, scale: Any = 1) -> None:
        given = [exact(value) for value in (gamma, delta, alpha, beta, z0, loc, scale)]
        *parameters, shift, stretch = given
        self._parameters = tuple(parameters)
        if not stretch > 0:
            raise DensityError(f"the scale of a {type(self).__name__} must be positive, not {stretch}")
        standard = family(self._family, *parameters)
        self._density = standard if (shift, stretch) == (0, 1) else standard.affine(shift, stretch)
        doubles = [float(value) for value in given]
        if any(
            not math.isfinite(double) or (value and not double) for value, double in zip(given, doubles, strict=True)
        ):
            raise DensityError("a parameter is outside the range of a double; use density('gep(...)') for such values")
        self._shape, self._loc, self._scale = Shape(*doubles[:5]), doubles[5], doubles[6]
        generator = self._generator(law_of(self._shape), a=self._lowest, name=self._family)
        super().__init__(generator, loc=self._loc, scale=self._scale)

    parameters = property(lambda self: self._parameters, doc="(γ, δ, α, β, z0), exactly.")
    gamma = property(lambda self: self._shape.gamma)
    delta = property(lambda self: self._shape.delta)
    alpha = property(lambda self: self._shape.alpha)
    beta = property(lambda self: self._shape.beta)
    z0 = property(lambda self: self._shape.z0)
    loc = property(lambda self: self._loc)
    scale = property(lambda self: self._scale)

    @property
    def type(self) -> str:
        """The type, "I" to "V", in Table 1.1 of Desgagné (2005)."""
        if self.gamma:
            return "I" if self.beta else "II"
        return "V" if self.alpha == 1 else "III" if self.beta else "IV"

    @property
    def log_constant(self) -> float:
        """log K, where K is the normalising constant in front of the kernel (with scale 1)."""
        return self.dist.law.log_constant

    @property
    def constant(self) -> float:
        """The normalising constant K."""
        return float(_exp(self.log_constant))

    def to_density(self) -> Density:
        """The same distribution with exact parameters, for tails, verdicts and models."""
        return self._density

    def pdf(self, x: Any) -> Any:
        """The density."""
        return self.dist.pdf(x, **self.kwds)

    def logpdf(self, x: Any) -> Any:
        """The logarithm of the density."""
        return self.dist.logpdf(x, **self.kwds)

    def _source(self, size: Any, random_state: Any) -> tuple[tuple[int, ...], Random]:
        """SciPy's conventions, except that an integer seeds a Generator, which is faster than a RandomState."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        if not all(isinstance(length, int) and length >= 0 for length in shape):
            raise CredenceError(f"size must be a whole number or a tuple of them, not {size!r}")
        source = self.random_state if random_state is None else random_state
        return shape, source if isinstance(source, np.random.RandomState) else np.random.default_rng(source)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Independent draws. One beyond the range of a double is ±inf; `log_rvs` keeps it."""
        shape, rng = self._source(size, random_state)
        draws = self.dist.draw(math.prod(shape), rng)
        if (self.loc, self.scale) != (0, 1):
            with np.errstate(over="ignore"):
                draws = self.loc + self.scale * draws
        return draws.reshape(shape)[()]

    def __repr__(self) -> str:
        arguments = [f"{value:.12g}" for value in (self.gamma, self.delta, self.alpha, self.beta, self.z0)]
        arguments += [f"loc={self.loc:.12g}"] * (self.loc != 0) + [f"scale={self.scale:.12g}"] * (self.scale != 1)
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._density == other._density

    def __hash__(self) -> int:
        return hash(self._density)


class GEP(_Frozen):
    """The density K exp(−δ m^γ) m^−α log^−β m, where m = max(|z|, z0) (Angers 2000; Desgagné 2005).

    >>> pareto = GEP(0, 0, 3, 0, 2)
    >>> pareto.type, round(pareto.constant, 6), round(float(pareto.sf(4)), 6)
    ('IV', 1.333333, 0.041667)
    >>> float(pareto.mean()), float(pareto.var())
    (0.0, inf)
    """

    _family, _generator, _lowest = "gep", _Gep, -math.inf

    def absolute_moment(self, order: float) -> float:
        """E|X − loc|^order for any real order; inf where the integral diverges."""
        if not math.isfinite(order):
            raise CredenceError(f"the order of a moment must be a finite number, not {order}")
        if order <= -1:
            return math.inf
        return float(_exp(self.dist.law.log_moment(order) + order * math.log(self.scale)))

    def log_rvs(self, size: Any = None, random_state: Any = None) -> tuple[Any, Any]:
        """The draws of `rvs` as log|X − loc| and the sign of X − loc, which stay finite when X overflows."""
        shape, rng = self._source(size, random_state)
        signs, logs = self.dist.law.draw(math.prod(shape), rng, log=True)
        return (logs + math.log(self.scale)).reshape(shape)[()], signs.reshape(shape)[()]


class LogGEP(_Frozen):
    """The law of exp(Z) for a GEP variable Z: the reference for log-credence.

    >>> round(float(LogGEP(2, 0.5, 0, 0, 0).mean()), 6)  # the standard lognormal
    1.648721
    """

    _family, _generator, _lowest = "log_gep", _LogGep, 0.0

    def log_rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """The draws of `rvs` as log(X − loc), which is finite for many draws that overflow or underflow."""
        shape, rng = self._source(size, random_state)
        return (_Gep.draw(self.dist, math.prod(shape), rng) + math.log(self.scale)).reshape(shape)[()]
