"""Why an outcome holds, in a statistician's words."""

import re

import sympy as sp

from credence.asymptotics import leading
from credence.densities.specification import Specification
from credence.verdicts.comparison import Comparison
from credence.verdicts.contest import Contest, Winner
from credence.verdicts.costs import LEFT, RIGHT, SIDES, WALL, is_steady
from credence.verdicts.groups import Groups, total
from credence.verdicts.orders import X, exponential
from credence.verdicts.outcome import Outcome
from credence.verdicts.prose import in_words


def parameter_name(spec: Specification) -> str:
    """The parameter on the line."""
    return "log σ" if spec.family == "scale" else "θ"


def reason(spec: Specification, groups: Groups, comparison: Comparison) -> str:
    """What the outliers' tail does, what opposes it, and what follows."""
    forces, name = comparison.forces, parameter_name(spec)
    present = [comparison.contests[side] for side in (RIGHT, LEFT) if forces.has_outliers(side)]
    if comparison.outcome in (Outcome.REJECTED, Outcome.BOUNDED):
        held = [_contest(one, _rest(spec, groups, one), name, _those(one, len(present) > 1)) for one in present]
        if len(held) > 1 and _mirrored(held[0]) == held[1]:
            held[1] = "The same holds on the left."
        return " ".join([_pull(spec, comparison, present), *held])
    if comparison.outcome == Outcome.SPLIT and comparison.won_by(Winner.OUTLIERS):
        return (
            "Nothing holds the posterior in the middle, and the left and right outliers have equally heavy tails, "
            "so each side keeps a fixed share."
        )
    winner = {Outcome.SPLIT: Winner.TIE, Outcome.COMPROMISE: Winner.BETWEEN}.get(comparison.outcome, Winner.OUTLIERS)
    deciding = comparison.won_by(winner)[0]
    if not forces.has_outliers(deciding.side):
        return (
            f"Without the outliers the posterior is improper to the {deciding.side.word}, so as they leave, "
            f"{name} drifts off that way."
        )
    sentence = _contest(deciding, _rest(spec, groups, deciding), name, _those(deciding, len(present) > 1))
    if len(present) > 1:
        sentence += f" The {(-deciding.side).word} outliers cannot prevent this at every speed."
    return sentence


def _those(contest: Contest, both_sides: bool) -> str:
    return f"the {contest.side.word} outliers" if both_sides else "the outliers"


def _mirrored(sentence: str) -> str:
    return re.sub("left|right", lambda word: "right" if word[0] == "left" else "left", sentence)


def _rest(spec: Specification, groups: Groups, contest: Contest) -> str:
    """What resists the outliers of one side."""
    others, opposite = total(groups, "bulk"), (-contest.side).word
    parts = ["the prior"] if spec.on_line(spec.prior).log_kernel.free_symbols or not others else []
    if others:
        parts.append(f"the {others:,} ordinary observations" if others > 1 else "the ordinary observation")
    if contest.aid != 0:
        parts.append(f"the {opposite} outliers")
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]


def _pull(spec: Specification, comparison: Comparison, present: list[Contest]) -> str:
    name = parameter_name(spec)
    if comparison.piles_up:
        return f"The outliers pull ever harder on {name}, and press the posterior against the edge of its support."
    if not all(is_steady(comparison.contests[side].pull) for side in SIDES):
        return f"The outliers' tail oscillates, so their pull on {name} stays bounded but never fades."
    if comparison.outcome == Outcome.BOUNDED:
        scale = spec.family == "scale"
        factor = sp.Symbol("σ") ** comparison.tilt if scale else sp.exp(comparison.tilt * sp.Symbol("θ"))
        return (
            f"The outliers' pull on {name} settles at a constant instead of fading, so however far they go the "
            f"posterior stays tilted by {in_words(factor)}."
        )
    if present[0].pull_slope != 0:
        return f"The pulls of the two sides on {name} settle at the same strength and cancel; neither would fade alone."
    return f"The outliers' tail flattens far out, so their pull on {name} fades."


def _contest(contest: Contest, rest: str, name: str, outliers: str) -> str:
    if contest.resistance == WALL:
        return f"A bounded support keeps {name} from going with {outliers}."
    if contest.pull == WALL:
        return f"The errors are bounded, so {name} has to go with {outliers}."
    if contest.by_slopes:
        return _by_slopes(contest, rest, name, outliers)
    if contest.gap is not None:
        return _by_odds(contest, rest, name, outliers)
    if contest.pull_slope == 0 and contest.winner == Winner.OUTLIERS:
        return f"Without {outliers} the posterior is improper, so nothing holds {name} back and it goes with them."
    tie = f"The pull of {outliers} ({in_words(contest.pull_slope)} per unit of {name}) exactly matches that of {rest}"
    return {
        Winner.BULK: f"{tie}, and the smaller terms of the tails keep the mass with the latter.",
        Winner.OUTLIERS: f"{tie}, and the smaller terms of the tails hand the mass to the outliers.",
        Winner.BETWEEN: f"{tie}, so the posterior spreads over the growing gap between them.",
    }[contest.winner]


def _by_slopes(contest: Contest, rest: str, name: str, outliers: str) -> str:
    holding, pulling = _strength(contest.resistance_slope), _strength(contest.pull_slope)
    pulls = f"the pull of {rest} {holding}, while that of {outliers} {pulling}"
    if contest.winner == Winner.BULK:
        against = "" if contest.pull_slope == 0 else f", against their {in_words(contest.pull_slope)}"
        return f"{outliers.capitalize()} cannot carry {name} off: far out, the pull of {rest} {holding}{against}."
    if contest.winner == Winner.OUTLIERS:
        return f"With distance, {pulls}, so {name} goes with the outliers."
    if contest.resistance_slope == sp.oo:
        return (
            f"The tails are lighter than exponential, so the pulls of {outliers} and of the rest both grow with "
            f"distance. Neither gives way, and {name} settles ever farther from both."
        )
    return f"The improper prior grows so fast that it pushes {name} ever farther past {outliers}."


def _strength(slope: sp.Expr) -> str:
    return "grows without bound" if slope == sp.oo else "fades" if slope == 0 else f"settles at {in_words(slope)}"


def _by_odds(contest: Contest, rest: str, name: str, outliers: str) -> str:
    if contest.gap not in (sp.oo, -sp.oo):
        tie = f"Giving up {outliers} costs as much as giving up {rest}, to within a constant factor"
        return tie + (", so each keeps a fixed share." if contest.winner == Winner.TIE else "; the other side tips it.")
    term = leading(contest.resistance - contest.pull, X)
    assert term is not None
    odds = in_words(exponential(-term.coefficient * term.monomial))
    less, change = ("less", "fall") if contest.winner == Winner.BULK else ("more", "grow")
    return (
        f"Giving up {outliers} costs {less} than giving up {rest}: at distance ω, the odds that {name} goes with "
        f"them {change} like {odds}."
    )
