"""Read the function in `expect`, and decide from tails and poles whether its expectation is finite."""

import math
from typing import TYPE_CHECKING, Any

import sympy as sp

from credence import asymptotics
from credence.budget import time_budget
from credence.densities.singularities import breakpoints_of
from credence.errors import CredenceError
from credence.formulas import build
from credence.formulas.logarithm import open_logarithms
from credence.formulas.parse import CONSTANTS, exact, parse_formula
from credence.formulas.symbols import Z
from credence.formulas.syntax import read
from credence.posterior.existence import FAR, divergent_sides, tail_is_integrable
from credence.quadrature.product import LINE, Shape, Sources

if TYPE_CHECKING:
    from credence.posterior.problem import Problem


def read_function(w: Any) -> Any:
    """A callable as it is; a formula, a condition or a SymPy expression as an expression in Z."""
    if isinstance(w, str):
        w = parse_formula(w, {name: sp.Symbol(name, real=True) for name in read(w).names() - CONSTANTS.keys()})
    if not isinstance(w, sp.Basic):
        if callable(w):
            return w
        raise CredenceError(f'expect needs a formula such as "theta^2" or a function, not {w!r:.40}')
    if len(w.free_symbols) > 1:
        names = ", ".join(sorted(map(str, w.free_symbols)))
        raise CredenceError(f"the function to average has the variables {names}; use only one")
    w = w.xreplace(dict.fromkeys(w.free_symbols, Z))
    return exact(w) if isinstance(w, sp.Expr) else sp.Piecewise((1, w), (0, True))


def breakpoints_for(w: sp.Expr, exponential: bool) -> tuple[sp.Expr, ...]:
    with time_budget():
        return breakpoints_of(w, (sp.S.Zero, sp.oo) if exponential else LINE)


def unbounded_expectation(problem: "Problem", w: sp.Expr, exponential: bool) -> float:
    """0 if E|w| is finite; otherwise inf, -inf, or nan when w has infinite mass of both signs."""
    points = breakpoints_for(w, exponential)
    if exponential:
        w, points = open_logarithms(build.substitute(w, {Z: sp.exp(Z)})), tuple(map(sp.log, points))
    integrand = problem.integrand
    size = Shape(build.logarithm(build.absolute(w)), breakpoints=points, poles=points)
    product, total = problem.product.times(size), 0.0
    with time_budget():
        ways = [
            {Z: side * FAR}
            for side, end in ((-1, integrand.lower), (1, integrand.upper))
            if end is None and not _is_bounded(w, side * FAR) and not tail_is_integrable(product.factors, side)
        ]
        if any(not _is_bounded(w, point + side / FAR) for point in points for side in (-1, 1)):
            sources = [Sources(factor, integrand.bits) for factor in product.factors]
            for pole, side in divergent_sides(sources, integrand.lower, integrand.upper):
                ways.append({Z: min(points, key=lambda point: abs(point - exact(pole))) + side / FAR})
        for way in ways:
            try:
                total += asymptotics.sign(w, FAR, where=way) * math.inf
            except asymptotics.Oscillates:
                return math.nan
    return total


def _is_bounded(w: sp.Expr, z: sp.Expr) -> bool:
    try:
        return asymptotics.bounded(w, FAR, where={Z: z})
    except asymptotics.Unsettled:  # as for sqrt(z) to the left of 0; the integral itself is asked next
        return False
