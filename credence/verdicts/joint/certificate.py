"""The fields of a location-scale certificate."""

from typing import Any

import sympy as sp

from credence.tails.joint.decay import Decay, far, near
from credence.tails.joint.regimes import Sources
from credence.verdicts.certificate import sample_fields
from credence.verdicts.groups import Groups
from credence.verdicts.joint.contest import Contest, by_value

_ROLES = {-1: "left", 0: "bulk", 1: "right"}


def fields(sources: Sources, groups: Groups, contest: Contest) -> dict[str, Any]:
    """The sample, how each density decays, the deciding speeds, and the power of ω at each corner."""
    two_sided = [("prior", sources.location_prior), *enumerate(source.errors for source in sources.observed)]
    decays = [_decay(of, _ROLES[side], far(density, side)) for of, density in two_sided for side in (-1, 1)]
    decays.append(_decay("scale_prior", "zero", near(sources.scale_prior, 1)))
    decays.append(_decay("scale_prior", "right", far(sources.scale_prior, 1)))
    return {
        **sample_fields(groups),
        "decays": decays,
        "speeds": {side: str(speed) for side, speed in contest.speeds._asdict().items()},
        "corners": _corners(contest),
    }


def _decay(of: object, end: str, decay: Decay) -> dict[str, Any]:
    log_power = None if decay.log_power is None else str(decay.log_power)
    return {"of": of, "end": end, "power": str(decay.power), "log_power": log_power}


def _corners(contest: Contest) -> list[dict[str, str]]:
    lengths = {0: sp.S.Zero, **contest.lengths}
    exponents: dict[tuple[int, int, int], list[sp.Expr]] = {}
    for corner in contest.corners:
        exponents.setdefault((corner.cluster, corner.location, corner.scale), []).append(contest.exponent(corner))
    return [
        {
            "cluster": _ROLES[cluster],
            "location": str(lengths[location]),
            "scale": str(lengths[scale]),
            "exponent": str(max(found, key=by_value)),
        }
        for (cluster, location, scale), found in sorted(exponents.items())
    ]
