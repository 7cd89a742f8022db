"""Hypothesis strategies for densities whose tails are known by construction.

>>> from hypothesis import given, settings
>>> import credence as cr
>>> @settings(max_examples=5, deadline=None)
... @given(densities("polynomial"))
... def test_polynomial_tails_are_long(f):
...     assert cr.conditions(f).c1.holds
>>> test_polynomial_tails_are_long()
"""

from fractions import Fraction

import sympy as sp
from hypothesis import strategies as st

from credence.densities import Density, density
from credence.errors import CredenceError
from credence.tails import Credence

TAIL_CLASSES = ("log-pareto", "polynomial", "subexponential", "exponential", "light")
"""From heaviest to lightest. The first three satisfy C1."""

# Each of these is above 1, and is |z| + O(1).
_RADII = ("max(abs(z), 2)", "sqrt(4 + z**2)", "(2 + abs(z))", "(2 + abs(z - 1))", "(2 + log(cosh(z)))")
# Positive, and asymptotic to a multiple of 1/r.
_RECIPROCALS = (
    "1/{r}",
    "log(1 + 1/{r})",
    "(exp(1/{r}) - 1)",
    "atan(1/{r})",
    "exp({r}**2)*erfc({r})",
    "exp({r})*expint(1, {r})",
    "exp(2*{r})*besselk(0, {r})**2",
    "gamma({r})**2/gamma({r} + 1/2)**2",
)
# Positive, and asymptotic to a multiple of log r.
_LOGARITHMS = ("log({r})", "log(3 + {r}**2)", "asinh({r})", "log(log(1 + exp({r})))")
# Positive, with a positive limit on each side.
_NEUTRAL = ("1", "3/2", "2 + tanh(z)", "2 + atan(z)", "1 + exp(-z**2)", "2 + sin(z)/{r}", "1 + erfc(z)")


def _between(low: Fraction | int, high: Fraction | int) -> st.SearchStrategy[sp.Rational]:
    return st.fractions(low, high, max_denominator=8).map(sp.Rational)


def credences(tail_class: str | None = None) -> st.SearchStrategy[Credence]:
    """Credences of integrable tails, in one of `TAIL_CLASSES` or in any."""
    if tail_class is None:
        return st.one_of(*map(credences, TAIL_CLASSES))
    if tail_class not in TAIL_CLASSES:
        raise CredenceError(f"there is no tail class {tail_class!r}; choose from {', '.join(TAIL_CLASSES)}")
    step, zero, one = Fraction(1, 8), st.just(0), st.just(1)
    above_one, optional = _between(1 + step, 6), zero | _between(-3, 3)
    if tail_class in TAIL_CLASSES[:2]:
        powers = (one, above_one) if tail_class == "log-pareto" else (above_one, optional)
        return st.builds(Credence, zero, zero, *powers)
    gamma = {"subexponential": _between(step, 1 - step), "exponential": one, "light": _between(1 + step, 3)}
    return st.builds(Credence, gamma[tail_class], _between(step, 4), optional, optional)


@st.composite
def gep_parameters(draw: st.DrawFn, tail_class: str | None = None) -> tuple[sp.Rational, ...]:
    """(γ, δ, α, β, z0) of a generalized exponential power density: proper and unimodal."""
    gamma, delta, alpha, beta = draw(credences(tail_class))
    z0 = draw(_between(Fraction(3, 2), 5))
    # With β/log z counted only when negative, the decay increases with z, so it need only be tested at z0.
    while alpha + min(beta, 0) / sp.log(z0) + delta * gamma * z0**gamma <= 0:
        z0 *= 4
    return gamma, delta, alpha, beta, z0


@st.composite
def formulas(draw: st.DrawFn, credence: Credence) -> str:
    """The text of a positive function on the line whose two tails have this p-credence."""
    gamma, delta, alpha, beta = credence

    def choose(options: tuple[str, ...]) -> str:
        return draw(st.sampled_from(options)).format(r=draw(st.sampled_from(_RADII)))

    factors = [f"({choose(_NEUTRAL)})"]
    if gamma != 0:
        # Past γ = 1, a credence does not survive a shift.
        factors.append(f"exp(-({delta})*{choose(_RADII if gamma <= 1 else ('abs(z)', _RADII[0]))}**({gamma}))")
    if alpha != 0:
        factors.append(f"({choose(_RECIPROCALS)})**({alpha})")
    if beta != 0:
        factors.append(f"({choose(_LOGARITHMS)})**({-beta})")
    return "*".join(factors) + draw(st.sampled_from(("", f" + exp(-abs(z - 1)**({gamma + 1}))")))


def densities(tail_class: str | None = None) -> st.SearchStrategy[Density]:
    """Densities on the line, typed as formulas, with both tails in one of `TAIL_CLASSES` or in any."""
    return credences(tail_class).flatmap(formulas).map(density)
