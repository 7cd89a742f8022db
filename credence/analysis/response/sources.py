"""A user's data as distinct observations on the line."""

from dataclasses import replace
from typing import Any

import numpy as np

from credence.analysis.response.edits import Source
from credence.densities.specification import Specification
from credence.formulas.arithmetic import Array
from credence.posterior.sample import read_numbers, read_scales

_BITS = 256


def sources_of(spec: Specification, data: Any, scales: Any = None) -> tuple[tuple[Source, ...], Array]:
    """The distinct observations, and the index among them of each value in `data`."""
    values = read_numbers(data)
    spec.require_size(len(values))
    units = np.broadcast_to(read_scales(scales, len(values)).rationals(_BITS), len(values))
    signs = values.signs() if spec.family == "scale" else np.ones(len(values), int)
    positions = np.full(len(values), None, object)
    placed = np.flatnonzero(signs)
    positions[placed] = replace(values.take(placed), logarithmic=spec.family == "scale").rationals(_BITS)
    likelihoods = np.broadcast_to(np.arange(len(spec.likelihoods)), len(values))
    distinct: dict[tuple[Any, ...], int] = {}
    keys = zip(likelihoods.tolist(), signs.tolist(), positions, units, strict=True)
    index = np.array([distinct.setdefault(key, len(distinct)) for key in keys], int)
    errors = {
        (which, sign): spec.on_line(spec.likelihoods[which], sign) if sign else spec.likelihoods[which]
        for which, sign in {key[:2] for key in distinct}
    }
    counts = np.bincount(index).tolist()
    sources = [
        Source(errors[which, sign], position, unit, size)
        for (which, sign, position, unit), size in zip(distinct, counts, strict=True)
    ]
    return tuple(sources), index
