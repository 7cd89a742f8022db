"""The numbers of a density: its constant, values and probabilities."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from credence.asymptotics import integrable
from credence.densities.base import Density
from credence.densities.constants import is_infinite
from credence.densities.ends import X, path_to
from credence.errors import DensityError
from credence.formulas.compile import compile_expression
from credence.formulas.parse import exact
from credence.formulas.symbols import Z
from credence.quadrature.distribution import Distribution
from credence.quadrature.moments import checked_digits
from credence.quadrature.product import Product


def _require_law(law: Density) -> None:
    law.require_numbers()
    if not law.proper:
        raise DensityError(f"{law.name} is improper, so it has no probabilities; give it a bounded support")


@lru_cache(maxsize=128)
def distribution_of(law: Density, digits: int | None) -> Distribution:
    """The normalised law. Whether a moment exists is decided from the tails."""
    _require_law(law)

    def has_moment(order: Any, side: str, exponential: bool) -> bool:
        end, inward = (law.support[0], 1) if side == "left" else (law.support[1], -1)
        weight = exact(order) * (Z if exponential else sp.log(X))
        return not is_infinite(end) or integrable(law.log_kernel + weight, X, where=path_to(end, inward))

    product = Product.from_expression(law.log_kernel, law.support, law.landmarks, law.breakpoints)
    return Distribution(product.integrand(checked_digits(digits)), digits, has_moment)


@lru_cache(maxsize=128)
def log_constant(law: Density, digits: int | None) -> Any:
    """The log of the kernel's integral."""
    _require_law(law)
    if law.log_normaliser is None:
        return distribution_of(law, digits).log_integral
    value = compile_expression(law.log_normaliser, [Z], checked_digits(digits))(0)
    return value if digits else float(value)


def logpdf(law: Density, z: Any) -> Any:
    """The log density at a double or an array of them."""
    law.require_numbers()
    try:
        points = np.asarray(z, float)
    except (TypeError, ValueError):
        raise DensityError(f"a density is evaluated at numbers, not at {z!r:.60}") from None
    kernel, constant = law.log_kernel, 0.0
    if law.log_normaliser is not None:
        kernel -= law.log_normaliser  # in one expression, so that large terms cancel before rounding
    elif law.proper:
        constant = log_constant(law, None)
    inside = (float(law.support[0]) <= points) & (points <= float(law.support[1])) & np.isfinite(points)
    values = np.where(np.isnan(points), math.nan, -math.inf)
    if inside.any():
        values[inside] = compile_expression(kernel, [Z])(points[inside]) - constant
    return values[()]


def pdf(law: Density, z: Any) -> Any:
    """The density at a double or an array of them."""
    with np.errstate(over="ignore", under="ignore"):
        return np.exp(logpdf(law, z))
