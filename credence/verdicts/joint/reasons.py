"""A location-scale verdict in words."""

import sympy as sp

from credence.densities import Density
from credence.display import Summary
from credence.formulas.symbols import OMEGA
from credence.tails.joint.decay import far, near
from credence.tails.joint.regimes import STEP, Regime, Sources
from credence.verdicts.joint.contest import Contest, by_value, scale_power, settles
from credence.verdicts.outcome import Outcome

_CLUSTERS = {-1: "the left outliers", 0: "the bulk", 1: "the right outliers"}
_MOST_ROWS = 4


def _short(number: sp.Expr) -> str:
    text = f"{float(number):.4g}" if number.is_number and not number.is_Integer else str(number)
    return text.replace("-", "−") if number.is_number or number.is_Symbol else f"({text})"


def _power(base: str, exponent: sp.Expr) -> str:
    return base if exponent == 1 else f"{base}^{_short(exponent)}"


def _order(contest: Contest, regime: Regime) -> str:
    """The order of a regime's mass, leaving out factors that are neither powers of ω nor of its log."""
    factors = [("ω", contest.exponent(regime)), ("(log ω)", regime.degree or 0)]
    return "·".join(_power(base, exponent) for base, exponent in factors if exponent != 0) or "1"


def _size(contest: Contest, rank: int) -> str:
    lengths = {0: "1", **{rank: _power("ω", length) for rank, length in contest.lengths.items()}}
    if rank in lengths:
        return f"of order {lengths[rank]}"
    below = rank - rank % STEP
    if rank < 0 or below + STEP not in lengths:
        return "tending to 0" if rank < 0 else f"beyond {lengths[below]}"
    return f"anywhere from {lengths[below]} to {lengths[below + STEP]}"


def _where(contest: Contest, regime: Regime) -> str:
    scale, cluster = f"σ {_size(contest, regime.scale)}", _CLUSTERS[regime.cluster]
    if regime.location == 0:
        return f"μ at {cluster} with {scale}"
    if regime.location == regime.scale:
        return scale
    return f"μ at a distance {_size(contest, regime.location)} from {cluster} with {scale}"


def _ranked(contest: Contest) -> list[Regime]:
    """The winners, then the corners from the heaviest down, each place once."""
    corners = sorted(contest.corners, key=lambda corner: not corner.tight)
    corners.sort(key=lambda corner: by_value(-contest.exponent(corner)))
    places: dict[str, Regime] = {}
    for regime in (*contest.winners, *corners):
        places.setdefault(_where(contest, regime), regime)
    return list(places.values())


def reason(contest: Contest) -> str:
    """Where the mass ends up, and what it beats."""
    if not contest.winners:
        return "The errors' tails fall faster than every power, so a far observation pushes σ up without bound."
    winner, *others = _ranked(contest)
    if contest.outcome == Outcome.SPLIT:
        places = " and at ".join(_CLUSTERS[regime.cluster] for regime in contest.winners)
        return f"With σ of order 1, the masses at {places} are of the same order, {_order(contest, winner)}."
    if contest.outcome == Outcome.COMPROMISE:
        home = next((regime for regime in others if regime.tight and regime.cluster == 0), None)
        at_home = f"{_order(contest, home)} for" if home else "less than every power of ω for"
        return (
            f"The mass goes to {_where(contest, winner)}: it is of order {_order(contest, winner)} there, against "
            f"{at_home} μ at the bulk with σ of order 1."
        )
    rival = f"{_order(contest, others[0])} for {_where(contest, others[0])}" if others else "less than every power of ω"
    text = (
        f"The mass {'stays with' if winner.cluster == 0 else 'goes to'} {_where(contest, winner)}: it is of order "
        f"{_order(contest, winner)} there, against {rival}."
    )
    if contest.outcome == Outcome.BOUNDED and not settles(winner):
        return f"{text} But the errors' tails oscillate, so the outliers' effect never fades."
    if contest.outcome == Outcome.BOUNDED:
        return f"{text} But the outliers leave a factor {_power('σ', scale_power(winner))}, however far out they go."
    return f"{text} Tails as heavy as 1/|z| leave no factor in σ." if contest.outcome == Outcome.REJECTED else text


def pressed_against(largest: sp.Expr, location_reason: str) -> str:
    """The reason when the prior stops σ from growing."""
    return f"The errors' tails push σ up to {largest}, the end of its prior's support. With σ there: {location_reason}"


def grounds(sources: Sources, contest: Contest) -> Summary:
    """The tails that enter the comparison, and the heaviest regimes."""
    z, mu, sigma = sp.symbols("z mu sigma", positive=True)
    rows: list[tuple[object, ...]] = []
    for errors in dict.fromkeys(source.errors for source in sources.observed):
        rows += _two_sided(f"errors {errors.name}", "|z|·f(z)", errors, z)
    rows += _two_sided(f"μ ~ {sources.location_prior.name}", "|μ|·π(μ)", sources.location_prior, mu)
    prior = sources.scale_prior
    rows.append((f"σ ~ {prior.name}", "σ·π(σ), far out", far(prior, 1).describe(sigma)))
    rows.append((f"σ ~ {prior.name}", "π(σ), near 0", near(prior, 1).describe(1 / sigma)))
    for regime in _ranked(contest)[:_MOST_ROWS]:
        mass = OMEGA ** contest.exponent(regime) * sp.log(OMEGA) ** _rounded(regime.degree or sp.S.Zero)
        rows.append((_where(contest, regime), "mass", mass))
    rows = [(*row[:2], _rounded(row[2]) if isinstance(row[2], sp.Expr) else row[2]) for row in rows]
    return Summary("The tails, and the regimes with most mass", rows, header=("", "quantity", "order"))


def _two_sided(name: str, quantity: str, density: Density, variable: sp.Symbol) -> list[tuple[object, ...]]:
    left, right = (far(density, side).describe(variable) for side in (-1, 1))
    if left == right:
        return [(name, f"{quantity}, far out", right)]
    return [(name, f"{quantity}, far left", left), (name, f"{quantity}, far right", right)]


def _rounded(expression: sp.Expr) -> sp.Expr:
    """The expression with irrational exponents as short decimals."""
    return expression.replace(
        lambda part: part.is_Pow and part.exp.is_number and not part.exp.is_Rational,
        lambda part: part.base ** part.exp.evalf(4),
    )


def setting(sources: Sources) -> str:
    """The model and the path, as sentences for a paper."""
    errors = " or ".join(dict.fromkeys(source.errors.name for source in sources.observed))
    counts = {cluster: sum(s.size for s in sources.observed if s.cluster == cluster) for cluster in _CLUSTERS}
    moving = " and ".join(
        f"{counts[side]} to the {name}" for side, name in ((-1, "left"), (1, "right")) if counts[side]
    )
    return (
        f"Let {sum(counts.values())} distinct observations be x = μ + σ·z with independent errors z ~ {errors}, and "
        f"independent priors μ ~ {sources.location_prior.name} and σ ~ {sources.scale_prior.name}. Let {moving} move "
        "to a distance ω that tends to infinity."
    )
