"""One parameter's posterior with the other held fixed: a location problem at each σ, and a scale problem at each μ."""

import math
from typing import Any

import gmpy2
import sympy as sp

from credence.densities.specification import Specification
from credence.errors import AccuracyError
from credence.formulas.arithmetic import Exact, Mpfr, bits_for, rational
from credence.formulas.compile import compile_expression
from credence.formulas.symbols import Z
from credence.posterior.joint.problem import JointProblem
from credence.posterior.joint.surface import Range, common_range, is_void
from credence.posterior.problem import Problem
from credence.quadrature.line import DOUBLE_DIGITS, Line

_FARTHEST_LOG_SCALE = 100_000


def _exact_log(expression: sp.Expr, point: Exact, digits: int) -> Exact | float:
    """A log density at a point with an absolute error below 10^-digits, or ±∞."""
    value = compile_expression(expression, [Z], digits)(point)
    if 10 < abs(value) < math.inf:
        value = compile_expression(expression, [Z], digits + int(value.context.log10(abs(value))))(point)
    return rational(value) if abs(value) < math.inf else float(value)


def _log_scales(problem: JointProblem, digits: int) -> Exact:
    with Mpfr(bits_for(digits) + 64).active():
        return rational(sum(one.size * gmpy2.log(one.scale) for one in problem.observed))


def at_scale(
    problem: JointProblem, log_scale: Exact, digits: int, location_range: Range = (None, None), extra_bits: int = 0
) -> tuple[Line | None, Exact | float]:
    """The integral over μ at one log σ (None if it is empty), and the log of the factors that it leaves out."""
    if abs(log_scale) > _FARTHEST_LOG_SCALE:
        raise AccuracyError(f"the tails of log σ are too slow for {digits} digits; ask for fewer, or use doubles")
    with Mpfr(bits_for(digits) + 64 + extra_bits).active():
        scale = rational(gmpy2.exp(gmpy2.mpfr(log_scale)))
    rows = ((errors, value, own * scale, size) for errors, value, own, size in problem.observed)
    integrand = Problem.on_line(problem.location_prior, rows).product.integrand(digits)
    if is_void(ends := common_range((integrand.lower, integrand.upper), location_range)):
        return None, -math.inf
    rest = problem.log_scale_prior.log_kernel + (problem.scale_power - problem.size) * Z
    line = Line(integrand, digits if digits > DOUBLE_DIGITS else None, ends)
    return line, _exact_log(rest, log_scale, digits + 5) - _log_scales(problem, digits)


def log_location_density(problem: JointProblem, location: Exact, digits: int | None = None) -> Exact | float:
    """The log of the priors times the likelihood at one μ, integrated over σ."""
    wanted = (digits or DOUBLE_DIGITS) + 5
    lower, upper = (rational(end) if end.is_finite else float(end) for end in problem.location_prior.support)
    residuals = [(one.errors, (one.value - location) / one.scale) for one in problem.observed for _ in range(one.size)]
    if not lower <= location <= upper or not all(_possible(errors.support, x) for errors, x in residuals):
        return -math.inf
    at_zero = [_exact_log(errors.log_kernel, rational(0), wanted) for errors, x in residuals if x == 0]
    log_prior = _exact_log(problem.location_prior.log_kernel, location, wanted)
    if infinite := [value for value in (*at_zero, log_prior) if isinstance(value, float)]:
        return min(infinite)
    spec = Specification("scale", problem.scale_prior, tuple(errors for errors, _ in residuals))
    given = Problem.of(spec, [x for _, x in residuals]).tilted(problem.scale_power * Z)
    integrand = given.product.integrand(digits)
    if is_void((integrand.lower, integrand.upper)):
        return -math.inf
    if given.defect:
        return math.inf
    if problem.location_prior.proper:
        log_prior -= rational(problem.location_prior.log_constant(wanted))
    log_integral = Line(integrand, digits).log_integral[0] + rational(given.log_constant(wanted))
    return log_integral + log_prior - _log_scales(problem, wanted)


def _possible(support: tuple[Any, Any], residual: Exact) -> bool:
    """Whether some σ puts a residual inside the support."""
    lower, upper = support
    return bool(upper > 0 if residual > 0 else lower < 0 if residual < 0 else lower <= 0 <= upper)
