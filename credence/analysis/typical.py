"""Ordinary observations for a model that comes without data."""

from collections import defaultdict
from typing import Any

import numpy as np

from credence.densities import Density
from credence.densities.specification import Specification
from credence.formulas.arithmetic import context, raw
from credence.verdicts.groups import is_list, read_scales

_DIGITS = 4


def typical_bulk(spec: Specification, count: int, scales: Any = None) -> list[str]:
    """Evenly spaced quantiles of the likelihood, as text, for a parameter of 0 (of 1 for a scale).

    If the prior rules that value out, the parameter is the prior's centre. `scales` and a list of likelihoods may go on
    to the outliers.
    """
    ctx, prior = context(64), spec.on_line(spec.prior)
    lower, upper = prior.support
    origin = 0 if lower < 0 < upper else ctx.make_mpf(raw(_inside(prior), 64))
    scales = list(scales) if is_list(scales) else scales
    widths = [1.0] * count if scales is None else [float(width) for width in read_scales(scales, len(scales))]
    rows = defaultdict(list)
    for position in range(count):
        rows[spec.likelihood(position)].append(position)
    values = [""] * count
    for errors, positions in rows.items():
        sign = 1 if errors.support[1] > 0 else -1
        quantiles = spec.on_line(errors, sign).ppf((np.array(positions) + 0.5) / count)
        for position, quantile in zip(positions, quantiles, strict=True):
            error = ctx.mpf(
                ctx.nstr(ctx.chop(widths[position] * ctx.convert(quantile), 1e-9 * widths[position]), _DIGITS)
            )
            value = sign * ctx.exp(origin + error) if spec.family == "scale" else origin + error
            values[position] = ctx.nstr(value, 12)
    return values


def _inside(prior: Density) -> Any:
    lower, upper = prior.support
    if prior.proper:
        return prior.ppf(0.5)
    return (lower + upper) / 2 if (upper - lower).is_finite else lower + 1 if lower.is_finite else upper - 1
