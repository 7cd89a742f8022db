"""The contaminants worth trying when a user names none: shifted, wider and heavier-tailed, and power-scaling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from credence.densities import Density, as_scale_prior, density, family
from credence.densities.constants import POSITIVE, REAL
from credence.perturbation.paths import POWER
from credence.quadrature.batch_panels import Array

_NORMAL_QUARTILE = 0.6745
_VAGUE = 10


class Alternative(NamedTuple):
    """A contaminant, and what it does in words."""

    words: str
    spec: Density | str


def _round(value: float, unit: float) -> sp.Expr:
    """The value to two digits of `unit`, so that a contaminant can be read and typed."""
    step = sp.Integer(10) ** int(np.floor(np.log10(unit)) - 1)
    return round(value / float(step)) * step


def _place(base: Density) -> tuple[sp.Expr, sp.Expr]:
    """The median, and the standard deviation of a normal law with the same quartiles."""
    low, middle, high = (float(base.ppf(level)) for level in (0.25, 0.5, 0.75))
    spread = (high - low) / (2 * _NORMAL_QUARTILE)
    return _round(middle, spread), _round(spread, spread)


def _on_line(base: Density, name: str) -> Iterator[Alternative]:
    centre, spread = _place(base)
    yield Alternative(f"shifted up by {float(spread):g}{name}", base.affine(spread))
    yield Alternative(f"twice as wide{name}", base.affine(-centre, 2))
    is_cauchy = base.family is not None and base.family[0] == "cauchy"
    tails = family("lptn", 0.8, centre, spread) if is_cauchy else family("cauchy", centre, spread)
    yield Alternative(f"with {'log-Pareto' if is_cauchy else 'Cauchy'} tails{name}", tails)


def alternatives(base: Density) -> Iterator[Alternative]:
    """For a proper density, with its support. On a half-line the changes are made to the logarithm."""
    if base.support == REAL:
        yield from _on_line(base, "")
    elif base.support == POSITIVE:
        for words, other in _on_line(base.on_log_scale(), " in its logarithm"):
            yield Alternative(words, other.exponentiated() if isinstance(other, Density) else other)
    else:
        centre, spread = _place(base)
        yield Alternative("leaning upwards", family("cauchy", centre + spread, spread).truncated(base.support))
        yield Alternative("bell-shaped", family("cauchy", centre, spread).truncated(base.support))
    if base.log_kernel.free_symbols:
        yield Alternative("raised to a power", POWER)


def prior_alternatives(prior: Density, data: Array) -> Iterator[Alternative]:
    """An improper prior has no width to change, so it is set against a vague proper one on the scale of the data."""
    if prior.proper:
        yield from alternatives(prior)
        return
    size = _VAGUE * (float(np.median(np.abs(data))) + float(np.median(np.abs(data - np.median(data))))) or _VAGUE
    vague = f"cauchy(0, {float(_round(size, size)):g})"
    other = as_scale_prior(vague) if prior.support == POSITIVE else density(vague, prior.support)
    yield Alternative(f"made proper, as {vague}", other)
    if prior.log_kernel.free_symbols:
        yield Alternative("raised to a power", POWER)
