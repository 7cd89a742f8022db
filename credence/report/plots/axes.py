"""What all pictures share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credence.display import plain
from credence.formulas.arithmetic import Array

_LONGEST_LABEL = 48


def prepared(ax: Axes | None, title: str, xlabel: str, ylabel: str) -> Axes:
    """The given axes, or new ones, with their labels."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
    ax.set_title(plain(title), loc="left", fontsize=11, parse_math=False)
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, **options: Any) -> None:
    """A legend in which a user's text stays text."""
    for label in ax.legend(frameon=False, fontsize=9, **options).get_texts():
        text = plain(label.get_text())
        label.set_text(text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")
        label.set_parse_math(False)


def rough_quantiles(law: Any, levels: Array) -> Array:
    """Quantiles good enough to lay out a picture. Exact ones of a joint posterior can take seconds each."""
    return np.asarray(np.quantile(law.rvs(4000, 0), levels, method="nearest"), float)


def density_curve(law: Any, low: float, high: float) -> tuple[Array, Array]:
    """A law's density between two points, with extra points where its mass is."""
    inner = rough_quantiles(law, np.linspace(0.002, 0.998, 15))
    points = np.unique(np.concatenate([np.linspace(low, high, 120), inner[(low < inner) & (inner < high)]]))
    return points, np.asarray(law.pdf(points), float)
