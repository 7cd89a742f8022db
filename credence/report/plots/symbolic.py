"""Pictures of what the tail algebra finds: the tails, and the outcome for each count of outliers."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from credence.display import plain
from credence.errors import CredenceError, ImproperPosterior, Undecided
from credence.formulas.compile import compile_expression
from credence.formulas.symbols import Z
from credence.models.base import OutlierModel
from credence.progress import working
from credence.report.plots.axes import legend, prepared
from credence.tails import Credence, Tail, tail

COLOURS = {
    "rejected": "#009e73", "bounded": "#56b4e9", "split": "#f0e442", "compromise": "#e69f00", "followed": "#b2182b",
    "undecided": "#999999", "improper": "#333333",
}  # fmt: skip
_LARGEST_MAP = 100


def tails(densities: object, side: str = "right", log: bool = False, ax: Axes | None = None) -> Axes:
    """One tail of each density, on scales where the heaviest is a straight line.

    Those are log f against z^γ for γ > 0, log f against log z for a power, and log(z·f) against log log z for a
    log-Pareto tail. With `log`, the tails are those of log x.
    """
    found = [tail(f, side, log) for f in (densities if isinstance(densities, list | tuple) else [densities])]
    if not (found := [each for each in found if each.expression is not None]):
        raise CredenceError(f"no density has a {side} tail to draw; try the other side, or log=True")
    known = [credence for credence in map(_credence, found) if credence]
    heaviest = min(known, default=None)
    marks = [float(abs(centre) + width) for each in found for centre, width in each.line.landmarks]
    start, name = min(marks, default=1.0), "|log x|" if log else "|z|"
    lift: float | np.ndarray
    if heaviest and heaviest.gamma > 0:
        gamma = float(heaviest.gamma)
        across = np.linspace(0, 40 / float(heaviest.delta), 300)[1:]
        z, lift, labels = across ** (1 / gamma), 0.0, (name if gamma == 1 else f"{name}^{heaviest.gamma}", "log₁₀ f")
    elif heaviest and heaviest.alpha == 1:
        across = np.linspace(-0.5, 2, 300)
        z, lift, labels = 10**10**across, 10**across, (f"log₁₀ log₁₀ {name}", f"log₁₀ ({name}·f)")
    else:
        across = np.linspace(-1, 4, 300) + math.log10(start)
        z, lift, labels = 10**across, 0.0, (f"log₁₀ {name}", "log₁₀ f")
    ax = prepared(ax, f"{side.capitalize()} tails" + " of log x" * log, *labels)
    curves = [_log_density(each, z) / math.log(10) + lift for each in found]
    top, bottom = max(map(np.nanmax, curves)), max(curve[-1] for curve in curves)
    margin = (top - bottom or 1) / 2
    for each, curve in zip(found, curves, strict=True):
        ax.plot(across, np.maximum(curve, bottom - 4 * margin), label=f"{each.name}   {_credence(each) or ''}")
    ax.set_ylim(bottom - margin, top + margin / 5)
    legend(ax)
    return ax


def _credence(found: Tail) -> Credence | None:
    try:
        return found.credence
    except Undecided:
        return None


def _log_density(found: Tail, z: np.ndarray) -> np.ndarray:
    line = found.line
    line.require_numbers()
    inside = found.direction * z > float(line.support[0]) if found.direction > 0 else -z < float(line.support[1])
    values = np.full(len(z), -np.inf)
    values[inside] = compile_expression(line.log_kernel, [Z])(found.direction * z[inside])
    values -= float(line.log_constant() if line.proper else 0)
    return values


def outcomes(model: OutlierModel, n: int = 20, side: str = "right", ax: Axes | None = None) -> Axes:
    """The outcome for every sample size up to `n` and every number of outliers on one side."""
    if not (isinstance(n, int) and 1 <= n <= _LARGEST_MAP) or side not in ("left", "right"):
        raise CredenceError(f'the map needs n from 1 to {_LARGEST_MAP} and side "left" or "right"')
    cells = np.full((n, n), np.nan)
    with working("Mapping the outcomes", n) as advance:
        for size in range(1, n + 1):
            for count in range(1, size + 1):
                cells[count - 1, size - 1] = list(COLOURS).index(_outcome(model, size, count, side))
            advance()
    ax = prepared(ax, f"What becomes of outliers on the {side}", "observations, outliers included", "outliers")
    edges, palette = np.arange(n + 1) + 0.5, ListedColormap(list(COLOURS.values()))
    ax.pcolormesh(edges, edges, cells, cmap=palette, vmin=-0.5, vmax=len(COLOURS) - 0.5, edgecolor="white", lw=0.3)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    present: Sequence[str] = [name for index, name in enumerate(COLOURS) if index in cells]
    legend(ax, handles=[Patch(color=COLOURS[name], label=plain(name)) for name in present], loc="upper left")
    return ax


def _outcome(model: OutlierModel, n: int, count: int, side: str) -> str:
    try:
        return model.check(n, count * (side == "left"), count * (side == "right")).outcome.value
    except ImproperPosterior:
        return "improper"
