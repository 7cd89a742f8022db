"""A user's positions and functions of the parameter, brought to the line."""

import math
from dataclasses import replace
from typing import Any

from credence.montecarlo.points import Exact
from credence.posterior.sample import read_number
from credence.quadrature.numbers import Numbers


def line_position(value: Any, exponential: bool, bits: int) -> Exact | float:
    """A value of θ or σ as a rational on the line, or as ±inf."""
    if isinstance(value, float) and math.isinf(value):
        return value
    number = Numbers.of([read_number(value)])
    if exponential and number.signs()[0] <= 0:
        return -math.inf
    return replace(number, logarithmic=exponential).rationals(bits)[0]


def function_of(w: Any, exponential: bool) -> Any:
    raise NotImplementedError
