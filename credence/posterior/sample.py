"""Read a user's data. Text is exact, and a float is its binary value."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from credence.errors import CredenceError
from credence.formulas.arithmetic import Array
from credence.quadrature.numbers import Numbers, read_number

__all__ = ["read_number", "read_numbers", "read_scales", "tally"]


def read_numbers(values: Any, what: str = "data", decimal: bool = False) -> Numbers:
    """Finite numbers from a list, an array or a Series. With `decimal`, a float means its shortest decimal form."""
    if isinstance(values, Numbers):
        return values
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) < 1:
        raise CredenceError(f"{what} must be a list, an array or a Series of numbers, not {values!r:.40}")
    if len(shape := getattr(values, "shape", ())) > 1:
        raise CredenceError(f"{what} must have one dimension, not the shape {shape}; choose one column")
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    values = np.asarray(values) if hasattr(values, "__array__") else list(values)
    if (doubles := _as_doubles(values, decimal)) is not None and np.isfinite(doubles).all():
        return Numbers(doubles, decimal=decimal)
    read = [read_number(value, f"value {i + 1} of the {what} (index {i})", decimal) for i, value in enumerate(values)]
    return Numbers(np.array(read, object))


def _as_doubles(values: Any, decimal: bool) -> Array | None:
    """A copy of the values in doubles, if that loses nothing."""
    if isinstance(values, list):
        if not set(map(type, values)) <= {float, np.float64}:
            return None
    elif values.dtype.kind in "iu":
        if values.size and not -(2**53) < values.min() <= values.max() < 2**53:
            return None
    elif values.dtype.kind != "f" or (decimal and values.dtype != float):
        return None
    return np.array(values, float)


def read_scales(scales: Any, n: int) -> Numbers:
    """One positive scale for each of `n` observations, or a single one for all."""
    if scales is None:
        return Numbers(np.ones(1))
    read = read_numbers(scales, "scales", decimal=True)
    if len(read) != n:
        raise CredenceError(f"there are {len(read)} scales for {n} observations; give one for each")
    if (wrong := np.flatnonzero(read.signs() <= 0)).size:
        raise CredenceError(f"value {wrong[0] + 1} of the scales (index {wrong[0]}) is not positive; correct it")
    return read


def tally(positions: Numbers, scales: Numbers) -> tuple[Numbers, Numbers, Array]:
    """Distinct pairs of position and scale, and how often each occurs. Equal scales become a single one."""
    if (scales.values == scales.values[0]).all():
        scales = scales.take([0])
    if len(scales) == 1 and positions.values.dtype != object:
        values, counts = np.unique(positions.values, return_counts=True)
        return Numbers(values, positions.logarithmic), scales, counts
    if object not in (positions.values.dtype, scales.values.dtype):
        _, rows, counts = np.unique(positions.values + 1j * scales.values, return_index=True, return_counts=True)
        return positions.take(rows), scales.take(rows), counts
    first: dict[Any, int] = {}
    pairs = zip(positions.values, np.broadcast_to(scales.values, len(positions)), strict=True)
    rows, counts = np.unique([first.setdefault(pair, i) for i, pair in enumerate(pairs)], return_counts=True)
    return positions.take(rows), scales.take(rows) if len(scales) > 1 else scales, counts
