"""Where a compromise lies and how wide it is, to leading order in ω.

Between light tails the mode solves R′(t) = P′(ω − t), and the variance is 1/(R″ + P″) there. Between tails of equal
slope whose remainders are α·log t and β·log t, the ratio t/ω has the law Beta(1 − α, 1 − β).
"""

from typing import NamedTuple

import sympy as sp

from credence.analysis.motion import Motion
from credence.asymptotics import leading, limit, sign_of_constant
from credence.verdicts.contest import Contest
from credence.verdicts.costs import Side, cost_of, prior_cost, remainder
from credence.verdicts.groups import Role
from credence.verdicts.orders import X


class Growth(NamedTuple):
    """A force size·x^power·exp(rate·x), in which one of `power` and `rate` is 0."""

    size: sp.Expr
    power: sp.Expr
    rate: sp.Expr

    def force(self, distance: sp.Expr) -> sp.Expr:
        return self.size * distance**self.power * sp.exp(self.rate * distance)

    def stiffness(self, distance: sp.Expr) -> sp.Expr:
        return self.force(distance) * (self.rate + self.power / distance)

    def distance(self, force: sp.Expr) -> sp.Expr:
        """Where the force has this size."""
        return sp.log(force / self.size) / self.rate if self.rate else (force / self.size) ** (1 / self.power)


def drift_and_spread(motion: Motion, contest: Contest) -> tuple[sp.Expr | None, sp.Expr | None]:
    """The centre and the standard deviation on the line; None for tails of other forms."""
    found = _between_light_tails(motion, contest) if contest.by_slopes else _on_a_plateau(contest)
    if found is None:
        return None, None
    return int(contest.side) * found[0], sp.powsimp(sp.expand_power_base(found[1], force=True))


def _on_a_plateau(contest: Contest) -> tuple[sp.Expr, sp.Expr] | None:
    a, b = (1 - limit(remainder(cost) / sp.log(X), X) for cost in (contest.resistance, contest.pull))
    if not all(shape.is_finite and sign_of_constant(shape) > 0 for shape in (a, b)):
        return None
    return X * a / (a + b), X * sp.sqrt(a * b / (a + b + 1)) / (a + b)


def _between_light_tails(motion: Motion, contest: Contest) -> tuple[sp.Expr, sp.Expr] | None:
    if contest.resistance_slope != sp.oo:
        return None
    bulk = _growth(motion, "bulk", contest.side, contest.resistance)
    outliers = _growth(motion, contest.side.word, -contest.side, contest.pull)
    if bulk is None or outliers is None:
        return None
    if bulk.rate and outliers.rate:
        rates = bulk.rate + outliers.rate
        centre = (outliers.rate * X + sp.log(outliers.size / bulk.size)) / rates
        return outliers.rate * X / rates, (rates * sp.expand_power_exp(bulk.force(sp.expand(centre)))) ** -sp.S.Half
    steeper = sign_of_constant(bulk.rate - outliers.rate) or sign_of_constant(bulk.power - outliers.power)
    if steeper == 0:
        share = 1 / (1 + (bulk.size / outliers.size) ** (1 / bulk.power))
        return share * X, sp.factor(bulk.stiffness(share * X) + outliers.stiffness((1 - share) * X)) ** -sp.S.Half
    steep, gentle = (bulk, outliers) if steeper > 0 else (outliers, bulk)
    lag = steep.distance(gentle.force(X))
    stiffness = gentle.force(X) * (steep.rate + steep.power / lag)
    return lag if steeper > 0 else X - lag, stiffness**-sp.S.Half


def _growth(motion: Motion, role: Role, side: Side, cost: sp.Expr) -> Growth | None:
    term = leading(cost, X)
    assert term is not None
    base, exponent = term.monomial.as_base_exp()
    if base == X and exponent.is_number:
        return Growth(term.coefficient * exponent, exponent - 1, sp.S.Zero)
    if base != sp.E or not (rate := exponent / X).is_number:
        return None
    # An offset multiplies an exponential cost, so the observations count one by one.
    spec, origin = motion.placement.spec, motion.centre if role == "bulk" else 0
    costs = [(one.group.count * cost_of(spec, one.group, side), one.offset) for one in motion.members(role)]
    costs += [(prior_cost(spec, side), 0)] * (role == "bulk")
    size = sum(limit(each / term.monomial, X) * sp.exp(int(side) * rate * (origin - at)) for each, at in costs)
    return Growth(sp.N(rate * size, 15), sp.S.Zero, rate)
