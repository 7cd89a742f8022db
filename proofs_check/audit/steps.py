"""What each field of a certificate must be, in the order in which the argument uses them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import sympy as sp

from proofs_check.audit.fields import Predicate, Reader, brief, one_of, record
from proofs_check.audit.line import Line
from proofs_check.audit.model import SIDES, WALL, Model
from proofs_check.audit.plane import Decay, Plane, Speeds, as_fraction
from proofs_check.findings import require

FIELDS = {
    "location": {"groups", "tails", "contests", "tilt"},
    "scale": {"groups", "tails", "contests", "tilt"},
    "location-scale": {"groups", "decays", "speeds", "corners"},
}
"""The fields of a decided certificate, besides its head."""


class Step(NamedTuple):
    """One row of an audit."""

    name: str
    statement: str
    check: Callable[[], None]


def steps(certificate: Mapping[str, Any], model: Model, reader: Reader) -> list[Step]:
    """The checks for the model's family."""

    def field(name: str, statement: str, derive: Callable[[], Any]) -> Step:
        def check() -> None:
            # With symbolic parameters, a field that differs between their values is left null.
            if not (reader.values and certificate[name] is None and name != "outcome"):
                reader.agree(certificate[name], derive(), name)

        return Step(name, statement, check)

    if model.family == "location-scale":
        return _plane_steps(certificate, Plane(model, reader.limits), reader, field)
    line = Line(model, reader.limits)
    return [
        field("tails", "Each cost is minus the log density far out, up to o(1).", lambda: _tails(line, reader)),
        Step("propriety", "The posterior has finite mass.", line.require_proper),
        field("contests", "The slopes, integrals and gaps give these winners.", lambda: [*map(line.contest, (-1, 1))]),
        field("tilt", "The pulls leave this tilt in the limit.", line.tilt),
        field("outcome", "The contests give this outcome.", line.outcome),
    ]


def _tails(line: Line, reader: Reader) -> list[dict[str, Any]]:
    def same_tail(derived: sp.Expr) -> Predicate:
        def check(text: Any, path: str) -> None:
            stated = reader.formula(text, path)
            if stated.is_infinite or derived == WALL:
                require(stated == derived, f"{path} is {brief(text)}, but the support says otherwise")
            else:
                gap = reader.limits.limit(stated - derived)
                require(reader.limits.sign(gap) == 0, f"{path} is off by an amount that tends to {brief(gap)}")

        return check

    costs: list[tuple[str | int, str, sp.Expr]] = [
        ("prior", word, line.prior_cost(side)) for word, side in SIDES.items()
    ]
    for index, group in enumerate(line.model.groups):
        costs += [(index, word, line.cost(group, side)) for word, side in SIDES.items()]
    return [{"of": of, "towards": word, "cost": same_tail(cost)} for of, word, cost in costs]


def _plane_steps(
    certificate: Mapping[str, Any], plane: Plane, reader: Reader, field: Callable[[str, str, Callable[[], Any]], Step]
) -> list[Step]:
    def speeds() -> Speeds:
        stated = record(certificate["speeds"], "speeds", set(SIDES))
        values = {side: reader.constant(stated[word], f"speeds.{word}") for word, side in SIDES.items()}
        require(not any(value.is_infinite for value in values.values()), "speeds must be finite")
        return {side: as_fraction(value) for side, value in values.items()}

    def shows_the_outcome(*_: object) -> None:
        low, high = sorted(speeds().values())
        one_sided = not (certificate["left"] and certificate["right"])
        require(high == 1 and (low == 1 if one_sided else low >= 0), "speeds must lie in [0, 1], the faster side at 1")
        one_of(plane.outcome_at(speeds()), "the outcome at these speeds", plane.worst_outcome)

    return [
        field("decays", "Each density decays with these powers.", lambda: _decays(plane)),
        Step("propriety", "The posterior has finite mass if no observations are tied.", plane.require_proper),
        field("speeds", "No relative speed of the two sides does worse than these.", lambda: shows_the_outcome),
        field("corners", "The mass at each corner has this power of ω.", lambda: plane.corners(speeds())),
        field("outcome", "The heaviest regime gives this outcome.", lambda: plane.worst_outcome),
    ]


def _decays(plane: Plane) -> list[dict[str, Any]]:
    model = plane.model
    kernels = [("prior", model.prior), *enumerate(group.errors for group in model.groups)]
    rows: list[tuple[object, str, Decay]] = [
        (of, word, plane.decay(kernel, side)) for of, kernel in kernels for word, side in SIDES.items()
    ]
    rows += [("scale_prior", end, plane.decay(model.scale_prior, 1, end == "right")) for end in ("zero", "right")]
    return [{"of": of, "end": end, "power": decay.power, "log_power": decay.log_power} for of, end, decay in rows]
