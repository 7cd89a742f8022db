"""Numbers printed in Desgagné (2005) that differ from their exact values, mostly by Monte Carlo error."""

import numpy as np

from proofs_check.claims.claim import refuted
from proofs_check.claims.examples import BULK
from proofs_check.findings import require
from proofs_check.integrals import (
    Array,
    LogDensity,
    Posterior,
    experts,
    matches,
    normal,
    posterior,
    rounds_to,
    student,
)

_DRAWS = 10_000


def _corrects(rows: list[tuple[float, str, str]]) -> str:
    for value, printed, exact in rows:
        require(not rounds_to(value, printed), f"{printed} is right as printed")
        matches(value, exact)
    return "; ".join(f"{printed} is {exact}" for _, printed, exact in rows) + "."


def _forecasts(deviations: list[float]) -> tuple[Posterior, LogDensity]:
    """The posterior of section 1.4, and its log density."""
    sources = [(student(5, np.sqrt(0.6) * s), x) for s, x in zip(deviations, (0, -0.6, 0.3, 0.5, 0.7, 1), strict=True)]
    law = posterior(sources, (0.15 - 1.711, 0.15 + 1.711))
    return law, lambda theta: np.sum([log_f(x - theta) for log_f, x in sources], axis=0) - law.log_evidence


def _standard_error(deviations: list[float], proposal: LogDensity, centre: float) -> float:
    """That of the mean by self-normalised importance sampling, from its asymptotic variance."""
    law, log_density = _forecasts(deviations)
    log_mass = posterior([(proposal, 0)], (-1.711, 1.711)).log_evidence

    def weighted_square(theta: Array) -> Array:
        return (theta - law.mean) ** 2 * np.exp(log_density(theta) - proposal(theta - centre) + log_mass)

    return float(np.sqrt(law.expect(weighted_square) / _DRAWS))


@refuted("tables-1.5-and-1.6")
def forecasts(errors: int = 2) -> str:
    """Eight limits and standard errors in section 1.4.4 are not the exact ones."""
    calm, conflict = [1, 0.5, 1, 0.25, 0.5, 0.5], [1, 0.25, 1, 0.5, 0.5, 0.5]
    first, second = _forecasts(calm)[0], _forecasts(conflict)[0]
    spread = np.sum(np.array(calm) ** -2.0) ** -0.5
    light, heavy = (student(nu, spread * np.sqrt(1 - 2 / nu)) for nu in (35, 5))

    def gep(z: Array) -> Array:
        return -36 * np.log(np.maximum(np.abs(z), 1.711))

    poor = _standard_error(conflict, light, -1 / 60)
    return _corrects(
        [
            (first.mean - errors * np.sqrt(first.expect(np.square) - first.mean**2), "0.145", "0.1457"),
            (first.mean - errors * _standard_error(calm, gep, 0.15), "0.481", "0.4818"),
            (first.mean - errors * _standard_error(calm, light, 0.423), "0.483", "0.4839"),
            (first.mean - errors * _standard_error(calm, heavy, 0.423), "0.483", "0.4836"),
            (second.mean + errors * _standard_error(conflict, gep, 0.15), "0.352", "0.3513"),
            (poor, "0.050", "0.0604"),
            (second.mean - errors * poor, "0.244", "0.2230"),
            (second.mean + errors * poor, "0.444", "0.4647"),
        ]
    )


@refuted("tables-2.1-to-2.3")
def means(outliers: int = 5) -> str:
    """Four posterior means in section 2.4 are off in the last digits."""
    return _corrects(
        [
            (posterior(experts(-2, -2, -1, -1, 0, 1, 1, 2, 2, 1)).mean, "0.137", "0.136458"),
            (posterior(experts(*BULK, *[5] * outliers)).mean, "2.003", "2.002455"),
            (posterior(experts(*BULK, *[100] * outliers)).mean, "0.085", "0.086848"),
            (posterior(experts(*BULK, *[2] * 6)).mean, "1.11", "1.104960"),
        ]
    )


@refuted("table-2.4-prior-scale")
def prior_scale(variance: float = 0.998) -> str:
    """Table 2.4 rescales its Student(1000) prior to unit variance, which the text does not say."""

    def mean(squared_scale: float) -> float:
        return posterior([(student(1000, np.sqrt(squared_scale)), 0), *experts(*[23] * 10)[1:]], range(23)).mean

    matches(mean(0.8), "4.93")
    matches(mean(variance), "21.63")
    return "At x = 23 the stated scale gives 4.93 and this one the printed 21.63."


@refuted("tables-3.1-and-3.2")
def volatilities(upper_bound: float = 12.675) -> str:
    """Two log-normal medians in Table 3.2 are off, and Table 3.1 takes its scales from unrounded bounds."""

    def scale(low: float, high: float) -> float:
        return float(np.log(high / low) / 2 / 3.182446305284)

    middle = scale(2.5, 6.4)
    agreed = [(4.5, scale(1.8, 11.25)), (4, middle), (4.6, scale(2.875, 7.36)), (5.2, middle)]
    first, fifth = (1.6, scale(0.8, 3.2)), (9.75, scale(7.5, upper_bound))

    def median(sources: list[tuple[float, float]]) -> float:
        return float(np.exp(posterior([(normal(s), np.log(x)) for x, s in sources]).mean))

    return _corrects(
        [
            (median([*agreed, fifth]), "6.6", "6.652462"),
            (median([*agreed, first, fifth]), "6.0", "6.052506"),
            (scale(2.88, 7.36), "0.148", "0.147"),
            (scale(7.5, 12.68), "0.082", "0.083"),
        ]
    )
