"""The log likelihood of many observations at many values of μ that lie close together, with σ fixed.

Over a short stretch of μ, the terms without a kink there add up to a smooth function. Its values at a few Chebyshev
points give all the others, so only the terms with a kink are evaluated everywhere.
"""

import numpy as np
from numpy.polynomial import chebyshev

from credence.posterior.joint.kernel import Kernel, Shape
from credence.quadrature.batch_panels import Array

_POINTS = chebyshev.chebpts1(16)
_TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(_POINTS, len(_POINTS) - 1))
FEWEST_POINTS = 3 * len(_POINTS)
_MOST_KINKED_TERMS = 30_000
_TOLERANCE = 2e-12


def crowded_sum(kernel: Kernel, shape: Shape, places: Array, size: Array, scale: Array, y: Array) -> Array:
    """Σ size·kernel((places − y)/scale) for each of the sorted values `y`."""

    def direct(points: Array, terms: Array | slice) -> Array:
        return np.asarray(kernel((places[terms] - points[:, None]) / scale[terms]) @ size[terms])

    if len(y) < FEWEST_POINTS:
        return direct(y, slice(None))
    middle, half = (y[-1] + y[0]) / 2, (y[-1] - y[0]) / 2
    kinked = np.zeros(len(places), bool)
    for kink in shape.kinks:
        kinked |= np.abs(places - kink * scale - middle) <= half * (1 + 1e-9)
    if 0 < half < shape.width * scale.min() and kinked.sum() * len(y) < _MOST_KINKED_TERMS:
        values = direct(middle + half * _POINTS, ~kinked)
        coefficients = _TO_CHEBYSHEV @ (values - values[0])
        if np.abs(coefficients[-2:]).sum() < _TOLERANCE + 4 * np.spacing(np.abs(values).max()):
            smooth = values[0] + chebyshev.chebval((y - middle) / half, coefficients)
            return np.asarray(smooth + direct(y, kinked) if kinked.any() else smooth)
    return np.concatenate([crowded_sum(kernel, shape, places, size, scale, part) for part in np.array_split(y, 2)])
