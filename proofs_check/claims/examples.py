"""The conclusions of the theorems, measured on the thesis's own examples."""

from itertools import pairwise

import numpy as np

from proofs_check.claims.claim import numerical
from proofs_check.findings import require
from proofs_check.integrals import Source, close, experts, matches, posterior, student

BULK = (-1, -1, 0, 1, 1)
_WINDOW = 3.0


def _errors(bulk: list[Source], outliers: list[Source]) -> list[float]:
    """How far results (a)-(e) are from their limits, with |θ| as the function w."""
    far = outliers[0][1]
    reduced, full = (posterior(sources, (-_WINDOW, _WINDOW)) for sources in (bulk, bulk + outliers))
    nearby = np.linspace(-_WINDOW, _WINDOW, 7)
    log_ratio = np.sum([log_f(x - nearby) for log_f, x in outliers], axis=0) + reduced.log_evidence - full.log_evidence

    def gap(function: np.ufunc | None) -> float:
        measure = function or (lambda theta: theta > _WINDOW)
        return abs(full.expect(measure) - reduced.expect(measure))

    at_outliers = full.expect(lambda theta: np.abs(theta - far) < abs(far) / 2)
    return [abs(log_ratio[3]), np.abs(log_ratio).max(), at_outliers, gap(None), gap(np.abs)]


def _converges(bulk: list[Source], outliers: list[Source]) -> str:
    path = [_errors(bulk, [(log_f, x * omega) for log_f, x in outliers]) for omega in (1e3, 1e5, 1e7)]
    for result, errors in zip("abcde", zip(*path, strict=True), strict=True):
        require(all(b <= a / 10 for a, b in pairwise(errors)), f"the error in result ({result}) does not fall")
        require(errors[-1] < 1e-4, f"result ({result}) is still off by {errors[-1]:.2g}")
    return f"At 1e7 the largest error is {max(path[-1]):.0e}."


@numerical("theorem-2-example")
def location_path(outliers: int = 5) -> str:
    """Results (a)-(e), with Lemmas 8 and 11, hold as five of ten Student(10) observations leave (Table 2.2)."""
    return _converges(experts(*BULK), experts(*[1] * outliers)[1:])


@numerical("theorem-4-example")
def scale_path(outliers: int = 2) -> str:
    """Results (a)-(e), with Lemmas 20 and 23, hold in log σ as two of five log-Student(3) observations tend to 0."""
    bulk = [(student(3, s), np.log(x / 4.5)) for x, s in [(4.5, 0.288), (4, 0.148), (4.6, 0.148), (5.2, 0.148)]]
    return _converges(bulk, [(student(3, 0.218), -1)] * outliers)


@numerical("tie-weight")
def tie(weight: str = "0.922679422619") -> None:
    """With six outliers against five observations and the prior (Table 2.3), the outliers keep 0.922679 of the mass."""
    at_bulk, at_outliers = (np.exp(posterior(part).log_evidence) for part in (experts(*BULK), experts(*[0] * 5)))
    matches(at_outliers / (at_bulk + at_outliers), weight)
    close(posterior(experts(*BULK, *[1e9] * 6)).mean / 1e9, float(weight))


@numerical("approach-to-the-limit")
def approach(per_outlier: int = 11) -> None:
    """With m Student(10) outliers at x, the mean falls as 11 m V/x, where V is the variance without them."""
    for bulk, count in [((-2, -2, -1, -1, 0, 1, 1, 2, 2), 1), (BULK, 5)]:
        variance = posterior(experts(*bulk)).expect(np.square)
        close(posterior(experts(*bulk, *[1e5] * count)).mean * 1e5, per_outlier * count * variance, 1e-7)
