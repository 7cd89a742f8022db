"""The laws of |Z|, of powers of Z and of order statistics."""

from dataclasses import replace

import sympy as sp

from credence.densities.base import Density
from credence.densities.constants import POSITIVE, compare
from credence.densities.mixture import mixture
from credence.formulas import build
from credence.formulas.enclosure import domain_of
from credence.formulas.logarithm import log_of, open_logarithms
from credence.formulas.pieces import restricted
from credence.formulas.symbols import Z


def folded(law: Density) -> Density:
    """The law of |Z|."""
    mirrored = law.affine(0, -1)
    if compare(law.support[0], sp.S.Zero) >= 0 or (mirrored.log_kernel, mirrored.support) == (
        law.log_kernel,
        law.support,
    ):
        return law.truncated(POSITIVE)
    if compare(law.support[1], sp.S.Zero) <= 0:
        return mirrored
    halves = [(sp.S.One, replace(half.truncated(POSITIVE), log_normaliser=sp.S.Zero)) for half in (law, mirrored)]
    return replace(mixture(f"abs({law.name})", halves), log_normaliser=law.log_normaliser)


def raised(law: Density, exponent: sp.Rational) -> Density:
    """The law of Z^exponent, where that is monotone on the support."""
    if exponent == 1:
        return law
    if compare(law.support[1], sp.S.Zero) <= 0:
        return raised(law.affine(0, -1), exponent).affine(0, -1)
    low, high = (sp.oo if end == 0 and exponent < 0 else end**exponent for end in law.support[:: sp.sign(exponent)])
    domain = domain_of(low, high)
    root = restricted(sp.sign(Z) * build.power(abs(Z), 1 / exponent), domain)
    kernel = build.substitute(law.log_kernel, {Z: root}) + (1 / exponent - 1) * log_of(abs(Z), domain)
    normaliser = None if law.log_normaliser is None else law.log_normaliser + sp.log(abs(exponent))
    return Density(
        f"({law.name})**{exponent}", open_logarithms(kernel, domain), (low, high), normaliser, law.assumptions
    )


def order_statistic(law: Density, below: sp.Expr, above: sp.Expr, rank: sp.Expr, count: sp.Expr) -> Density:
    """The law of the `rank`-th smallest of `count` draws, given the probabilities below and above Z."""
    domain = domain_of(*law.support)
    kernel = law.log_kernel + (rank - 1) * log_of(below, domain) + (count - rank) * log_of(above, domain)
    normaliser = None if law.log_normaliser is None else law.log_normaliser + build.log_beta(rank, count - rank + 1)
    return Density(f"order statistic {rank} of {count} from {law.name}", kernel, law.support, normaliser)
