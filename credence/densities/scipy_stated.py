"""SciPy's distributions with no closed density: their known asymptotes are stated, and SciPy gives their values.

Each function maps an end of the support to (log density near it, order of the error in that), both in Z.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from credence.densities.constants import Support, compare
from credence.errors import DensityError, Undecided
from credence.formulas import build
from credence.formulas.build import log_gamma, logarithm, power
from credence.formulas.compile import compile_expression
from credence.formulas.functions import StatedLaw
from credence.formulas.parse import exact
from credence.formulas.symbols import Z

Array = NDArray[np.float64]
Asymptote = tuple[sp.Expr, sp.Expr]
Ends = dict[sp.Expr, Asymptote]

_ZERO, _ONE = sp.S.Zero, sp.S.One
_MOST_KINKS = 32
_SERIES_TERMS = 30


def _stable_end(alpha: sp.Expr, beta: sp.Expr, x: sp.Expr) -> tuple[sp.Expr, Asymptote]:
    """The upper end of a stable law in the parameterisation S1, as a function of the distance `x` towards it."""
    if beta > -1:
        constant = logarithm(alpha * (1 + beta) * sp.sin(sp.pi * alpha / 2) / sp.pi) + log_gamma(alpha)
        return sp.oo, (constant - (alpha + 1) * logarithm(x), logarithm(x) / x if alpha == 1 else power(x, -alpha))
    # With β = -1 the Laplace transform exists; these are its saddle-point approximations, at the saddle s.
    if alpha == 1:
        log_s = sp.pi * x / 2 - 1
        return sp.oo, (log_s / 2 - 2 * sp.exp(log_s) / sp.pi - sp.log(2), sp.exp(-log_s))
    secant, size = 1 / abs(sp.cos(sp.pi * alpha / 2)), x if alpha > 1 else -x
    exponent = power(size, alpha / (alpha - 1)) * power(secant * alpha, 1 / (1 - alpha)) * abs(alpha - 1) / alpha
    log_s = (logarithm(size) - logarithm(secant * alpha)) / (alpha - 1)
    curvature = logarithm(2 * sp.pi * secant * alpha * abs(alpha - 1)) + (alpha - 2) * log_s
    return sp.oo if alpha > 1 else _ZERO, (-exponent - curvature / 2, power(size, alpha / (1 - alpha)))


def _levy_stable(alpha: sp.Expr, beta: sp.Expr) -> Ends:
    (low, left), (high, right) = _stable_end(alpha, -beta, -Z), _stable_end(alpha, beta, Z)
    return {-low: left, high: right}


def _stable_series(alpha: float, beta: float, x: Array) -> Array:
    """The log density from its series in |x|^-α, and nan where that is not good to double precision."""
    if alpha == 1:
        return np.full(x.size, math.nan)
    slope = np.sign(x) * beta * math.tan(math.pi * alpha / 2)
    log_ratio = np.log(np.hypot(1, slope)) - alpha * np.log(np.abs(x))
    orders = np.arange(1, _SERIES_TERMS + 1)[:, None]
    sizes = np.array([[math.lgamma(alpha * k + 1) - math.lgamma(k + 1)] for k in range(1, _SERIES_TERMS + 1)])
    magnitudes = np.exp(sizes + (orders - 1) * log_ratio)
    total = ((-1.0) ** (orders - 1) * magnitudes * np.sin(orders * (math.pi * alpha / 2 + np.arctan(slope)))).sum(0)
    good = (magnitudes[-1] < 1e-16 * total) & (magnitudes.max(0) < 1e3 * total)
    return np.where(good, np.log(total / math.pi) + log_ratio - np.log(np.abs(x)), math.nan)


def _ksone(n: sp.Expr) -> Ends:
    near_zero = (n - 2) * logarithm(1 + Z) + logarithm(1 + n * Z)
    return {_ZERO: (near_zero, _ZERO), _ONE: (logarithm(n) + (n - 1) * logarithm(1 - Z), _ZERO)}


def _kstwo(n: sp.Expr) -> Ends:
    lowest = logarithm(2 * n) + log_gamma(n + 1) + (n - 1) * logarithm(2 * Z - 1 / n)
    return {1 / (2 * n): (lowest, _ZERO), _ONE: (logarithm(2 * n) + (n - 1) * logarithm(1 - Z), _ZERO)}


def _kstwobign() -> Ends:
    near_zero = sp.log(2 * sp.pi) / 2 - sp.pi**2 / (8 * Z**2) + logarithm(sp.pi**2 / 4 - Z**2) - 4 * sp.log(Z)
    far = sp.log(8) + sp.log(Z) - 2 * Z**2
    return {_ZERO: (near_zero, sp.exp(-(sp.pi**2) / Z**2)), sp.oo: (far, sp.exp(-6 * Z**2))}


def _irwinhall(n: sp.Expr) -> Ends:
    return {end: ((n - 1) * logarithm(x) - log_gamma(n), _ZERO) for end, x in ((_ZERO, Z), (n, n - Z))}


def _tukeylambda(lam: sp.Expr) -> Ends:
    def towards(x: sp.Expr) -> Asymptote:
        # The probability q beyond x has q^λ ≈ 1 - λx, and the density is 1/(q^(λ-1) + (1 - q)^(λ-1)).
        if lam > 1:
            return _ZERO, power(1 - lam * x, min(_ONE, lam - 1))
        return (1 / lam - 1) * logarithm(1 - lam * x), power(1 - lam * x, 1 / lam - 1)

    end = 1 / lam if lam > 0 else sp.oo
    return {-end: towards(-Z), end: towards(Z)}


@lru_cache(maxsize=16)
def _tilted_range(k: float, order: float) -> tuple[Array, Array]:
    """Nodes r and log weights for E[R^order·g(R)], with R the range of k standard normals.

    It is the trapezoid rule in log R and the midrange, which converges geometrically for these smooth integrands.
    """
    from scipy.special import log_ndtr, logsumexp

    step, middle = 0.02 / math.sqrt(1 + order / 100), np.arange(0.025, 9, 0.05)
    top = math.log(math.sqrt(2 * order + 8 * math.log(k)) + 12)
    half = np.exp(np.arange(-2 - 36 / (order + k - 1), top, step))[:, None] / 2
    upper, lower = log_ndtr(half - middle), log_ndtr(-half - middle)
    narrow = np.log(2 * half) - middle**2 / 2 - math.log(2 * math.pi) / 2
    between = np.where(half > 1e-6, upper + np.log(1e-300 - np.expm1(lower - upper)), narrow)
    terms = (order + 1) * np.log(2 * half) - middle**2 - half**2 + (k - 2) * between
    return 2 * half[:, 0], logsumexp(terms, axis=1) + math.log(k * (k - 1) / math.pi * step * 0.05)


def _studentized_integral(k: float, df: float, q: Array) -> Array:
    """log(q^(df+1)·f(q)) for q ≥ 1. SciPy's own tolerance is absolute, so its values are wrong in the tail."""
    from scipy.special import logsumexp

    ranges, weights = _tilted_range(k, df)
    expectation = np.array([logsumexp(weights - df / 2 * (ranges / point) ** 2) for point in q])
    expectation += math.log(2) + df / 2 * math.log(df / 2) - math.lgamma(df / 2)
    return expectation


def _studentized_far(k: float, df: float, q: Array) -> Array:
    return np.where(q >= 1, _studentized_integral(k, df, q) - (df + 1) * np.log(q), math.nan)


def _studentized_range(k: sp.Expr, df: sp.Expr) -> Ends:
    # The range over S, where df·S² is χ²: it is small when the range is, and large when S is small.
    log_moment = (k - 1) / 2 * logarithm(2 / df) + log_gamma((df + k - 1) / 2) - log_gamma(df / 2)
    near_zero = logarithm(k - 1) + logarithm(k) / 2 - (k - 1) / 2 * sp.log(2 * sp.pi) + log_moment
    far = exact(_studentized_integral(float(k), float(df), np.array([math.inf]))[0])
    return {_ZERO: (near_zero + (k - 2) * sp.log(Z), Z**2), sp.oo: (far - (df + 1) * sp.log(Z), Z**-2)}


ENDS: dict[str, Callable[..., Ends]] = {
    "irwinhall": _irwinhall,
    "ksone": _ksone,
    "kstwo": _kstwo,
    "kstwobign": _kstwobign,
    "landau": lambda: _levy_stable(_ONE, _ONE),
    "levy_stable": _levy_stable,
    "studentized_range": _studentized_range,
    "tukeylambda": _tukeylambda,
}
_FAR_OUT: dict[str, Callable[..., Array]] = {"levy_stable": _stable_series, "studentized_range": _studentized_far}
_KINK_SPACING: dict[str, Callable[..., sp.Expr]] = {
    "irwinhall": lambda n: _ONE,
    "ksone": lambda n: 1 / n,
    "kstwo": lambda n: 1 / (2 * n),
}


@lru_cache(maxsize=256)
def _ends(family: str, shapes: tuple[sp.Expr, ...]) -> Ends:
    return ENDS[family](*shapes)


@dataclass(frozen=True)
class ScipyLaw(StatedLaw):
    """The standard member of one of the families in `ENDS`."""

    family: str
    shapes: tuple[sp.Expr, ...]

    @property
    def record(self) -> tuple[str, ...]:
        return self.family, *map(str, self.shapes)

    @property
    def name(self) -> str:
        return "log_" + "_".join(self.record).replace("-", "minus").replace("/", "over")

    @property
    def support(self) -> Support:
        low, high = _ends(self.family, self.shapes)
        return low, high

    @property
    def kinks(self) -> tuple[sp.Expr, ...]:
        if self.family not in _KINK_SPACING:
            return ()
        spacing = _KINK_SPACING[self.family](*self.shapes)
        return tuple(k * spacing for k in range(1, min(_MOST_KINKS, self.support[1] // spacing)))

    def asymptote(self, point: sp.Expr, direction: int) -> Asymptote:
        for end, known in _ends(self.family, self.shapes).items():
            if compare(point, end) == 0:
                return known
        if not math.isfinite(value := self.evaluate(np.array([float(point + direction * 1e-15)]))[0]):
            raise Undecided(f"SciPy gives no value of {self.family} at {point}, and it has no closed form")
        return exact(value), build.absolute(Z - point)

    def evaluate(self, x: Array) -> Array:
        points = np.asarray(x, float)
        flat, values = points.ravel(), np.full(points.size, math.nan)
        low, high = map(float, self.support)
        values[(flat <= low) | (flat >= high)] = -math.inf
        with np.errstate(all="ignore"):
            for route in (self._where_exact, self._far_out, self._by_scipy, self._where_close):
                if (pending := np.isnan(values) & ~np.isnan(flat)).any():
                    values[pending] = route(flat[pending])
        return values.reshape(points.shape)

    def _by_asymptote(self, x: Array, tolerance: float) -> Array:
        values = np.full(x.size, math.nan)
        low, high = map(float, self.support)
        middle = (
            (low + high) / 2 if math.isfinite(low + high) else 0 if low == -high else min(max(0, low + 1), high - 1)
        )
        reach = float(_KINK_SPACING[self.family](*self.shapes)) if self.family in _KINK_SPACING else math.inf
        for side, (end, (known, error)) in zip((-1, 1), _ends(self.family, self.shapes).items(), strict=True):
            near = (side * (x - middle) > (0 if end.is_finite else 1)) & ~(np.abs(x - float(end)) > reach)
            near[near] = compile_expression(error, [Z])(x[near]) <= tolerance if near.any() else ()
            values[near] = compile_expression(known, [Z])(x[near]) if near.any() else ()
        return values

    def _where_exact(self, x: Array) -> Array:
        return self._by_asymptote(x, 1e-15)

    def _where_close(self, x: Array) -> Array:
        """Where SciPy underflows, the density is too small to weigh in any integral."""
        return self._by_asymptote(x, math.inf)

    def _far_out(self, x: Array) -> Array:
        route = _FAR_OUT.get(self.family)
        return route(*map(float, self.shapes), x) if route else np.full(x.size, math.nan)

    def _by_scipy(self, x: Array) -> Array:
        from scipy import stats

        frozen = getattr(stats, self.family)(*(int(s) if s.is_Integer else float(s) for s in self.shapes))
        if self.family == "levy_stable":
            frozen.parameterization = "S1"
        values = np.log(frozen.pdf(x))
        return np.where(values > -700, values, math.nan)


def law_from_record(record: Sequence[str]) -> ScipyLaw:
    """The law whose `record` this is."""
    if not record or record[0] not in ENDS or len(record) - 1 != ENDS[record[0]].__code__.co_argcount:
        raise DensityError(f"{' '.join(record)[:60]!r} is not a distribution with stated asymptotes")
    return ScipyLaw(record[0], tuple(map(exact, record[1:])))
