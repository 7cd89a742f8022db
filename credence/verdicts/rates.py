"""The order of the total-variation distance from the posterior to its limit.

Three things separate them. The other clusters bend the local law, by the derivatives of their remainders. The local
law has mass beyond the next cluster, where the posterior differs from it altogether. And the other clusters keep
some mass. The rate is the largest; all orders here are logarithms.
"""

from collections.abc import Iterator

import sympy as sp

from credence.errors import Undecided
from credence.verdicts.clusters import Cluster, Layout
from credence.verdicts.costs import SIDES, WALL, add, order_of, remainder, slope
from credence.verdicts.orders import X, at, exponential, largest, log_growth, log_integral, log_size


def rate_along(layout: Layout, homes: list[Cluster]) -> sp.Expr | None:
    """The rate if the mass stays at `homes`: 0 if the limit is reached exactly, None if it has no density."""
    if not homes or any(layout.tilt(home) is None for home in homes):
        return None
    orders = []
    for home in homes:
        others = [other for other in layout.others(home) if add(other.costs).has(X, WALL)]
        orders += [*_bending(layout, home, others), *_beyond(layout, home, others)]
    orders += _elsewhere(layout, homes)
    return exponential(largest(orders)) if orders else sp.S.Zero


def _bending(layout: Layout, home: Cluster, others: list[Cluster]) -> Iterator[sp.Expr]:
    """A factor 1 + ε·t^k that holds up to t = T changes the law q by ε·∫ t^k·q up to T, and by its mass beyond."""
    gradients = {other: remainder(other.cost_towards(home)).diff(X) for other in others}
    sizes = {other: size for other, gradient in gradients.items() if (size := log_size(gradient)) is not None}
    if not sizes:
        return
    reach = -largest(
        order for other in sizes for order in (at(sizes[other], home.distance(other)), -sp.log(home.distance(other)))
    )
    net = sp.Add(*(int(home.side_of(other)) * at(gradients[other], home.distance(other)) for other in sizes))
    bends = [(1, log_size(net))]
    if len(sizes) > 1:  # the two sides' pulls may cancel, and leave their curvatures
        bends += [(2, log_size(at(gradients[other].diff(X), home.distance(other)))) for other in sizes]
    for side in SIDES:
        law = layout.local_tail(home, side)
        for power, size in ((power, size) for power, size in bends if size is not None):
            yield size
            if law is not None and order_of(slope(-law), sp.S.Zero) == 0:
                yield size + at(log_growth(power * sp.log(X) + law), exponential(reach))
                yield size + power * reach + at(log_integral(law), exponential(reach))
    for other, size in sizes.items():
        if (law := layout.local_tail(home, home.side_of(other))) is not None:
            yield from (at(order, home.distance(other)) for order in _resonance(size, law))


def _resonance(size: sp.Expr, law: sp.Expr) -> Iterator[sp.Expr]:
    """An exponentially small bend grows towards its source; if the law falls as fast, the whole stretch counts."""
    growth = slope(-size)
    if growth == 0 or order_of(growth, slope(-law)) != 0:
        return
    if growth == sp.oo:
        raise Undecided("the distance to the limit falls faster than exponentially, at a rate not derived here")
    yield size + log_growth(law + growth * X)
    yield law + log_growth(size + growth * X)


def _beyond(layout: Layout, home: Cluster, others: list[Cluster]) -> Iterator[sp.Expr]:
    for other in others:
        if (law := layout.local_tail(home, home.side_of(other))) is not None:
            yield at(log_integral(law), home.distance(other))


def _elsewhere(layout: Layout, homes: list[Cluster]) -> Iterator[sp.Expr]:
    """The mass of the other clusters, and the change in the shares of a split."""
    home = homes[0]
    for other in layout.others(home):
        law, level = layout.local_tail(other, other.side_of(home)), layout.level(other)
        if law is None or level == WALL or not add(other.costs).has(X, WALL):
            continue
        odds = layout.level(home) - level
        if other in homes:
            if (size := log_size(odds + layout.gap(other, home))) is not None:
                yield size
        elif (holds := order_of(slope(-law), sp.S.Zero)) >= 0:
            yield odds + (0 if holds else at(log_growth(law), home.distance(other)))
