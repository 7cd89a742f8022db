"""The comparison of tails as text and exact numbers. docs/certificates.md defines the fields."""

from typing import Any

import sympy as sp

from credence.densities.specification import Specification
from credence.tails import DISTANCE
from credence.verdicts.comparison import Comparison
from credence.verdicts.contest import Contest
from credence.verdicts.costs import SIDES, WALL, cost_of, prior_cost
from credence.verdicts.groups import Groups
from credence.verdicts.orders import at


def sample_fields(groups: Groups) -> dict[str, Any]:
    """Which observations there are."""
    return {"groups": [{**group._asdict(), "scale": str(group.scale)} for group in groups]}


def tail_fields(spec: Specification, groups: Groups) -> dict[str, Any]:
    """The cost of the prior, and of one observation of each group, in each direction."""
    costs: list[tuple[str | int, str, sp.Expr]] = [("prior", side.word, prior_cost(spec, side)) for side in SIDES]
    costs += [(index, side.word, cost_of(spec, group, side)) for index, group in enumerate(groups) for side in SIDES]
    return {"tails": [{"of": of, "towards": side, "cost": str(at(cost, DISTANCE))} for of, side, cost in costs]}


def comparison_fields(comparison: Comparison) -> dict[str, Any]:
    """The contest on each side, and the tilt of the limit."""
    return {"contests": [_contest(contest) for contest in comparison.contests], "tilt": _text(comparison.tilt)}


def _contest(contest: Contest) -> dict[str, Any]:
    return {
        "side": contest.side.word,
        "help": "full" if contest.full_help else "slope",
        "resistance_slope": "wall" if contest.resistance == WALL else str(contest.resistance_slope),
        "pull_slope": "wall" if contest.pull == WALL else str(contest.pull_slope),
        "resistance_integrable": contest.resistance_integrable,
        "pull_integrable": contest.pull_integrable,
        "gap": _text(contest.gap),
        "winner": contest.winner.value,
    }


def _text(value: sp.Expr | None) -> str | None:
    return None if value is None else str(value)
