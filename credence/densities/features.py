"""Where an expression does something, read from its structure: exp(-10⁶(z - 1000)²) acts at 1000, within 10⁻³.

A search over a grid would step over such a feature, so every numerical search starts from these.
"""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp

from credence.densities.constants import Support, compare, is_infinite
from credence.densities.probe import THOROUGH, probe
from credence.densities.roots import exact_zeros
from credence.formulas import build
from credence.formulas.pieces import BRANCHING
from credence.formulas.symbols import Z

Feature = tuple[sp.Expr, sp.Expr]
PERIODIC = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc, sp.besselj, sp.floor, sp.ceiling)
_CHANGE = 0.4142  # not a round number, which a bounded function might approach without reaching
_WIDEST_EXPONENT = 1 << 19


def _centres(argument: sp.Expr, support: Support) -> set[sp.Expr]:
    """The zeros of the innermost sums in `argument`, or 0 for the bare variable."""
    if argument == Z:
        return {sp.S.Zero}
    inner = [arg for arg in argument.args if arg.has(Z)]
    if argument.is_Add and len(inner) == 1 and (own := exact_zeros(argument, support, lambda *_: [])):
        is_linear = inner[0].as_independent(Z)[1] == Z
        return set(own) if is_linear else set(own) | _centres(inner[0], support)
    return set().union(*(_centres(arg, support) for arg in inner))


def _width(argument: sp.Expr, centre: sp.Expr, relative: bool) -> sp.Expr | None:
    """The power of 2 by which Z must move for `argument` to change markedly, by itself or `relative` to its size."""
    start = probe(build.substitute(argument, {Z: centre}), centre)
    if start is None or (relative and not start):
        return None
    threshold = _CHANGE * (abs(start) if relative else 1)

    def has_changed(exponent: int) -> bool:
        values = (probe(argument, centre + side * sp.Integer(2) ** exponent, THOROUGH) for side in (1, -1))
        return any(value is not None and abs(value - start) >= threshold for value in values)

    outward = not has_changed(0)
    near, far = 0, 4 if outward else -4
    while has_changed(far) != outward:
        if abs(far) >= _WIDEST_EXPONENT:
            return None
        near, far = far, 4 * far
    while abs(far - near) > 1:
        middle = (near + far) // 2
        near, far = (near, middle) if has_changed(middle) == outward else (middle, far)
    return sp.Integer(2) ** max(near, far)


def _arguments(expr: sp.Basic) -> Iterator[tuple[sp.Expr, bool]]:
    """What each nonlinear function is applied to, and whether only its relative changes matter."""
    for node in sp.preorder_traversal(expr):
        if node.is_Pow:
            yield from ((node.base, True), (node.exp, False))
        elif isinstance(node, sp.Function) and not isinstance(node, (*PERIODIC, *BRANCHING, sp.Piecewise)):
            yield from ((arg, isinstance(node, sp.log)) for arg in node.args)


@lru_cache(maxsize=256)
def features(expr: sp.Expr, support: Support) -> tuple[Feature, ...]:
    """(centre, width) for each place in `support`, ends included, where part of `expr` changes quickly.

    >>> features(1 / (1 + Z**2) + sp.exp(-(10**6) * (Z - 1000) ** 2), (-sp.oo, sp.oo))
    ((0, 1), (1000, 1/1024))
    """
    found: set[Feature] = set()
    # The expression may be a log density, in which each term is the argument of an exponential.
    exponents = [term for term in sp.Add.make_args(expr) if not isinstance(term.as_independent(Z)[1], sp.log)]
    for argument, relative in {*_arguments(expr), *((term, False) for term in exponents)}:
        if not isinstance(argument, sp.Expr) or not argument.has(Z) or argument.has(sp.I, sp.Piecewise, *PERIODIC):
            continue
        for centre in _centres(argument, support):
            inside = not is_infinite(centre) and compare(support[0], centre) <= 0 <= compare(support[1], centre)
            if inside and (width := _width(argument, centre, relative)) is not None:
                found.add((centre, width))
    return distinct(sorted(found, key=lambda feature: (feature[0].evalf(), feature[1])))


def distinct(ordered: list[Feature]) -> tuple[Feature, ...]:
    """The features without those that repeat an earlier one in both place and size."""
    kept: list[tuple[sp.Expr, sp.Expr]] = []
    for centre, width in ordered:
        alike = (other for other, size in kept if size < 8 * width < 64 * size)
        if not any(compare(-width, centre - other) <= 0 <= compare(width, centre - other) for other in alike):
            kept.append((centre, width))
    return tuple(kept)
