"""Whether the data look like draws from the model's predictive law."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

_LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_MISFIT_PROBABILITY = 5e-4


class Fit(NamedTuple):
    """Quantiles of the data and of the predictive law, and the plainest disagreement between them, if there is one."""

    levels: list[float]
    observed: list[float]
    predicted: list[float]
    misfit: str | None


def fit_of(data: Sequence[str], predictive: Any) -> Fit:
    """Count the data below each predictive quantile and within each central range; each count should be binomial."""
    values = np.sort([float(value) for value in data])
    n = len(values)
    levels = [level for level in _LEVELS if level == 0.5 or n * min(level, 1 - level) >= 1]
    predicted = list(map(float, predictive.ppf(levels)))
    # A value recorded to a grid may lie on either side of a quantile within half a step of it.
    gaps = np.diff(values)
    slack = gaps[gaps > 0].min() / 2 if 0 < np.count_nonzero(gaps) < len(gaps) else 0.0
    ranges = [(level, -np.inf, point) for level, point in zip(levels, predicted, strict=True)]
    ranges += [(1 - 2 * levels[i], predicted[i], predicted[-1 - i]) for i in range(len(levels) // 2)]
    misfits = []
    for share, low, high in ranges:
        fewest, count, most = (
            int(((low - room <= values) & (values <= high + room)).sum()) for room in (-slack, 0, slack)
        )
        if min(bdtr(most, n, share), bdtr(n - fewest, n, 1 - share)) < _MISFIT_PROBABILITY:
            where = f"below {high:.4g}" if low == -np.inf else f"between {low:.4g} and {high:.4g}"
            text = f"The model puts {share:.0%} of observations {where}, and the data put {count / n:.0%} there."
            misfits.append((abs(count / n - share), text))
    observed = np.quantile(values, levels, method="inverted_cdf").tolist()
    return Fit(levels, observed, predicted, max(misfits)[1] if misfits else None)
