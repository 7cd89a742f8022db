"""Whether the variance of a score is finite, decided from tails and singular points."""

from collections.abc import Iterator, Sequence

import sympy as sp

from credence.asymptotics import Oscillates, Unsettled, bounded, limit
from credence.densities import Density
from credence.densities.constants import Support, by_value, known_order
from credence.densities.ends import X, is_integrable, path_to
from credence.densities.singularities import inner_point
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.perturbation.charts import Chart
from credence.perturbation.conditional import Conditional
from credence.perturbation.laws import THETA

_GENERIC = sp.Rational(5, 13), sp.Rational(17, 11)


def probes(support: Support) -> list[sp.Expr]:
    """Values of θ of no special kind: one in the middle of the prior's support and one towards each end."""
    middle = inner_point(support)
    outer = [middle + sp.sign(end) * 3 if end.is_infinite else (middle + 19 * end) / 20 for end in support]
    return [middle, *outer]


def has_finite_moment(conditional: Conditional, power: int, thetas: Sequence[sp.Expr] = (sp.S.Zero,)) -> bool:
    """Whether E[w·|score|^power | θ] is finite at each of `thetas`."""
    return all(
        _is_finite(chart, power, theta, conditional.law.discrete)
        for chart in conditional.charts
        for theta in (thetas if chart.varies else thetas[:1])
    )


def _is_finite(chart: Chart, power: int, theta: sp.Expr, discrete: bool) -> bool:
    def fixed(expr: sp.Expr) -> sp.Expr:
        return build.substitute(expr, {THETA: theta})

    low, high = max(map(fixed, chart.lower), key=by_value), min(map(fixed, chart.upper), key=by_value)
    if known_order(low, high) != -1:
        return True
    inner = [p for p in map(fixed, chart.breakpoints) if known_order(low, p) == known_order(p, high) == -1]
    kernel, score = fixed(chart.kernel), fixed(chart.score)
    size = power * build.logarithm(1 + score**2) / 2
    for point, side in [(low, 1), (high, -1), *((point, side) for point in inner for side in (-1, 1))]:
        if not point.is_infinite and (discrete or (power and bounded(score, X, where=path_to(point, side)))):
            continue
        if not is_integrable(kernel + size, point, side):
            return False
    return True


def average_diverges(conditional: Conditional, prior: Density) -> bool:
    """True only if the prior mean of Var[score | θ] is shown to be infinite.

    That mean is ½∫∫∫ p(θ) f(v|θ) f(v′|θ) (ℓ(v, θ) − ℓ(v′, θ))², so by Tonelli's theorem it is infinite if the integral
    over θ diverges at generic v and v′. A weight hides the normaliser of f, and nothing is shown then.
    """
    if conditional.weight is not None:
        return False
    for end, side in zip(prior.support, (1, -1), strict=True):
        try:
            if any(not is_integrable(prior.log_kernel + h, end, side) for h in _witnesses(conditional, end, side)):
                return True
        except (Unsettled, Oscillates):
            continue  # nothing is shown at this end
    return False


def _witnesses(conditional: Conditional, end: sp.Expr, side: int) -> Iterator[sp.Expr]:
    for chart in conditional.charts:
        low, high, log_density = chart.lower[0], chart.upper[0], chart.kernel + chart.level
        if conditional.law.discrete:
            centre, width = chart.landmarks[0]
            if limit(width, X, where={THETA: path_to(end, side)[Z]}) is not sp.oo:
                continue
            points, log_density = [centre + width * v for v in _GENERIC], log_density + sp.log(width)
        else:
            middle = inner_point((low, high))
            points = [middle, inner_point((middle, high))]
        first, second = (build.substitute(chart.score, {Z: v}) for v in points)
        both = sp.Add(*(build.substitute(log_density, {Z: v}) for v in points))
        yield build.substitute(both + build.logarithm(1 + (first - second) ** 2), {THETA: Z})
