"""Whether an importance function dominates the posterior in its tails, by the tail algebra."""

from functools import lru_cache

import sympy as sp

from credence import asymptotics
from credence.budget import time_budget
from credence.densities import Density
from credence.formulas.symbols import Z
from credence.posterior import existence
from credence.posterior.existence import FAR
from credence.posterior.problem import Problem

SIDES = {"left": -1, "right": 1}


def open_sides(problem: Problem) -> list[str]:
    """The sides on which the posterior has a tail."""
    return [side for side, end in zip(SIDES, problem.support, strict=True) if end.is_infinite]


def light_sides(problem: Problem, log_proposal: sp.Expr) -> list[str]:
    """The sides on which posterior/proposal is unbounded. `log_proposal` is in Z. May raise `Undecided`."""
    with time_budget():
        return [
            side
            for side in open_sides(problem)
            if not _bounded_above(
                existence.tail_up_to_bounded(problem.product.factors, SIDES[side]), log_proposal, SIDES[side]
            )
        ]


@lru_cache(maxsize=256)
def _bounded_above(log_posterior: sp.Expr, log_proposal: sp.Expr, direction: int) -> bool:
    log_weight, where = log_posterior - log_proposal, {Z: direction * FAR}
    return asymptotics.bounded(log_weight, FAR, where=where) or asymptotics.sign(log_weight, FAR, where=where) < 0


def covers_support(problem: Problem, proposal: Density) -> bool:
    """Whether the proposal's support holds that of the posterior, up to the rounding of an irrational end."""
    (lower, upper), (first, last) = problem.support, proposal.support
    slack = sp.Rational(1, 10**40)
    return bool(first <= lower + slack) and bool(last >= upper - slack)
