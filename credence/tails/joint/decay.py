"""How a density behaves at one end, reduced to a power and a power of a logarithm."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, wraps

import sympy as sp

from credence.asymptotics import Oscillates, limit
from credence.densities import Density
from credence.densities.constants import compare
from credence.formulas.build import substitute
from credence.formulas.symbols import Z

X = sp.Symbol("x", positive=True)


@dataclass(frozen=True)
class Decay:
    """A factor exp(expression) that goes as X^−power·(log X)^−log_power when X grows.

    `power` is ±∞ when the factor outruns every power, and `expression` is None when it vanishes far out.
    `log_power` is None unless the factor is asymptotic to a constant times that form.
    """

    expression: sp.Expr | None
    power: sp.Expr
    log_power: sp.Expr | None

    @property
    def light(self) -> bool:
        """Whether the factor falls faster than every power."""
        return self.power is sp.oo

    @property
    def slow_part(self) -> sp.Expr:
        """The log of the factor with its power taken out."""
        return self.expression + self.power * sp.log(X)

    def describe(self, variable: sp.Expr) -> sp.Expr | str:
        """The order of the factor, for a table."""
        if self.light:
            return "0 (outside the support)" if self.expression is None else "below every power"
        if self.log_power is None:
            return sp.exp(self.expression).subs(X, variable)
        return variable**-self.power * sp.log(variable) ** -self.log_power


WALL = Decay(None, sp.oo, None)


def _kept_unless_symbolic(read: Callable[..., Decay]) -> Callable[..., Decay]:
    """What holds for a symbolic parameter depends on the assumptions in force, so that is not kept."""
    kept = lru_cache(maxsize=1024)(lambda density, *rest: None if density.parameters else read(density, *rest))
    return wraps(read)(lambda *arguments: kept(*arguments) or read(*arguments))


@_kept_unless_symbolic
def far(density: Density, side: int, log_weight: sp.Expr = sp.S.Zero) -> Decay:
    """The decay of |z|·f(z), the density of log |z|, as z tends to side·∞. A weight multiplies f."""
    if density.support[side > 0].is_finite:
        return WALL
    return _decay(substitute(density.log_kernel + log_weight, {Z: side * X}) + sp.log(X))


@_kept_unless_symbolic
def near(density: Density, side: int, log_weight: sp.Expr = sp.S.Zero) -> Decay:
    """The decay of f(z) as z = side/X tends to 0."""
    lower, upper = density.support
    if not reaches(density, side) or compare(lower if side > 0 else upper, sp.S.Zero) == side:
        return WALL
    return _decay(substitute(density.log_kernel + log_weight, {Z: side / X}))


def reaches(density: Density, side: int) -> bool:
    """Whether the support has points on one side of 0."""
    return compare(density.support[side > 0], sp.S.Zero) == side


def _decay(expression: sp.Expr) -> Decay:
    power = -limit(expression / sp.log(X), X)
    if power.is_infinite:
        return Decay(expression, power, None)
    slow = expression + power * sp.log(X)
    try:
        log_power = -limit(slow / sp.log(sp.log(X)), X)
        regular = not log_power.is_infinite and not limit(slow + log_power * sp.log(sp.log(X)), X).is_infinite
    except Oscillates:
        regular = False
    return Decay(expression, power, log_power if regular else None)
