"""Which theorem gives a verdict, and the tails and hypotheses that it rests on."""

from collections.abc import Iterator

import sympy as sp

from credence.densities import Density
from credence.densities.specification import Specification
from credence.display import Summary
from credence.errors import OutOfTime, Undecided
from credence.formulas.symbols import Z
from credence.tails import Credence, conditions, tail
from credence.verdicts.comparison import Comparison
from credence.verdicts.costs import LEFT, RIGHT, SIDES, Side, errors_of
from credence.verdicts.groups import Group, Groups, total
from credence.verdicts.outcome import Outcome
from credence.verdicts.prose import readable

OUR_THEOREM = "credence's comparison of mass at the bulk, at the outliers and between them"
_MARKS = {True: "holds", False: "fails", None: "undecided"}


def theorem(spec: Specification, groups: Groups, comparison: Comparison) -> str:
    """Desgagné's theorem when all its hypotheses are verified, and otherwise the comparison of mass."""
    if comparison.outcome != Outcome.REJECTED or any(contest.pull_slope != 0 for contest in comparison.contests):
        return OUR_THEOREM
    prior, errors = spec.on_line(spec.prior), {errors_of(spec, group) for group in groups}
    flat = not prior.log_kernel.free_symbols and prior.support == (-sp.oo, sp.oo)
    if not (all(group.sign for group in groups) and all(map(_is_regular, errors if flat else {prior, *errors}))):
        return OUR_THEOREM
    for group, side in _outlying(groups):
        checked = conditions(errors_of(spec, group), side.word)
        if not (checked.c1.holds and checked.c2.holds and checked.c3.holds):
            return OUR_THEOREM
    number = (3 if spec.family == "scale" else 1) + (0 if _credences_suffice(spec, groups, flat) else 1)
    stand_in = ", with one ordinary observation in the place of the improper prior" if flat else ""
    return f"Theorem {number} of Desgagné (2005){stand_in}"


def _is_regular(density: Density) -> bool:
    """Proper, bounded and positive on the whole line, as the thesis assumes."""
    whole = density.proper and not density.poles and density.support == (-sp.oo, sp.oo)
    return whole and not any(
        density.log_kernel.subs(Z, point).has(-sp.oo, sp.zoo, sp.nan) for point in density.breakpoints
    )


def _outlying(groups: Groups) -> Iterator[tuple[Group, Side]]:
    return ((group, side) for side in (RIGHT, LEFT) for group in groups if group.role == side.word)


def _credence(density: Density, side: Side) -> Credence | None:
    try:
        return tail(density, side.word).credence
    except OutOfTime:
        raise
    except Undecided:
        return None


def _credences_suffice(spec: Specification, groups: Groups, flat: bool) -> bool:
    """Whether Theorem 1 applies. It needs one credence for all errors, and is blind to the outliers' sides."""
    errors = {_credence(errors_of(spec, group), side) for group in groups for side in SIDES}
    priors = errors if flat else {_credence(spec.on_line(spec.prior), side) for side in SIDES}
    if len({group.scale for group in groups}) > 1 and any(found is None or found.gamma != 0 for found in errors):
        return False
    ordinary = total(groups, "bulk")
    # With fewer ordinary observations it needs a condition on the prior, which Theorem 2 has anyway.
    return len(errors) == len(priors) == 1 and None not in errors | priors and 2 * ordinary >= total(groups) + flat


def grounds(spec: Specification, groups: Groups) -> Summary:
    """The outliers' tails, and the tails that resist them."""
    rows: dict[tuple[object, ...], None] = {}
    for side in dict.fromkeys(side for _, side in _outlying(groups)):
        for group in (group for group in groups if group.role == side.word):
            rows[_row(spec, f"{side.word} outliers", spec.likelihoods[group.likelihood], group.sign, side, True)] = None
        rows[_row(spec, "prior", spec.prior, 1, side, False)] = None
        for group in (group for group in groups if group.role == "bulk"):
            rows[_row(spec, "other observations", spec.likelihoods[group.likelihood], group.sign, -side, False)] = None
    kind, variable = ("log", "|log x|") if spec.family == "scale" else ("p", "|x|")
    header = "source", "density", "tail", f"log density at z = {variable}", f"{kind}-credence", "C1", "C2", "C3"
    return Summary("The tails that decide it", list(rows), header)


def _row(spec: Specification, source: str, density: Density, sign: int, side: Side, pulls: bool) -> tuple[object, ...]:
    on_line = spec.on_line(density, sign or 1)
    reading = tail(on_line, side.word)
    if reading.expression is None:
        return source, density.name, side.word, "bounded support", "", "", "", ""
    marks = ["", "", ""]
    if pulls:
        checked = conditions(on_line, side.word)
        marks = [_MARKS[condition.holds] for condition in (checked.c1, checked.c2, checked.c3)]
    return source, density.name, side.word, readable(reading.asymptote), str(_credence(on_line, side) or "none"), *marks


def setting(spec: Specification, groups: Groups) -> str:
    """The model and the motion of the outliers, as sentences."""
    names = " or ".join(dict.fromkeys(spec.likelihoods[group.likelihood].name for group in groups))
    scaled = any(group.scale != 1 for group in groups)
    if spec.family == "scale":
        equation, parameter, ends = f"x_i = σ·z_i{'^s_i' * scaled}", "σ", {LEFT: "0", RIGHT: "∞"}
    else:
        equation, parameter, ends = f"x_i = θ + {'s_i·' * scaled}z_i", "θ", {LEFT: "−∞", RIGHT: "+∞"}
    counts = {side: count for side in SIDES if (count := total(groups, side.word))}
    motion = " and ".join(f"{count} tend{'s' * (count == 1)} to {ends[side]}" for side, count in counts.items())
    return (
        f"Let {equation} for i = 1, …, {total(groups)}, where the z_i are independent with density {names}"
        f"{' and the s_i are known' * scaled}, and let {parameter} have the prior {spec.prior.name}. "
        f"Of the observations, {motion} while the others stay fixed."
    )
