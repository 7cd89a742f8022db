"""Whether the variance of a score is finite, decided from tails and singular points."""

from collections.abc import Iterator, Sequence

import sympy as sp

from credence.asymptotics import Oscillates, Unsettled, limit
from credence.densities import Density
from credence.densities.constants import Support, by_value, known_order
from credence.densities.ends import Approach, X, doubtful_approaches, is_integrable, path_to
from credence.densities.singularities import inner_point
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.perturbation.charts import Chart
from credence.perturbation.conditional import Conditional
from credence.perturbation.laws import THETA
from credence.posterior import Problem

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
    kernel, score = fixed(chart.kernel), fixed(chart.score)
    ends = [(end, side) for end, side in ((low, 1), (high, -1)) if end.is_infinite]
    poles = [] if discrete else _possible_poles(score if power else kernel, (low, high))
    return all(is_integrable(kernel + power * _log_size(score), *approach) for approach in (*ends, *poles))


def _log_size(score: sp.Expr) -> sp.Expr:
    return build.logarithm(1 + score**2) / 2


def _possible_poles(expr: sp.Expr, support: Support) -> list[Approach]:
    """The sides of finite points at which an enclosure does not show `expr` to be bounded."""
    found = doubtful_approaches(expr**2, support)
    return [(point, side) for point, side in found if not point.is_infinite]


def has_posterior_variance(problem: Problem, score: sp.Expr) -> bool:
    """Whether a function of Z has a finite variance under a posterior."""
    if _possible_poles(score, problem.support):
        return problem.has_expectation(score**2)
    return problem.tilted(2 * _log_size(score)).has_moment(0)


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
        yield build.substitute(both + 2 * _log_size(first - second), {THETA: Z})
