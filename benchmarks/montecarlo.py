"""Monte Carlo beside the thesis's method and NumPyro's NUTS, and GEP draws beside their bare inversion.

An error is the root mean square distance from the exact answer over seeds. Our times include building the problem and
the proposal; those of NUTS leave out its compilation, which is shown apart.
"""

import importlib.util
import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

import credence as cr
from credence.display import Summary

DRAWS, SEEDS, NUTS_SEEDS = 10_000, 40, 4

# Desgagné (2005), section 1.4: a prior and five forecasts, each Student(5) with these standard deviations.
FORECASTS = [-0.6, 0.3, 0.5, 0.7, 1.0]
EXAMPLES = {
    "no conflict": ([0.5, 1, 0.25, 0.5, 0.5], 0.4873447770467558),
    "conflict": ([0.25, 1, 0.5, 0.5, 0.5], 0.3438577476193253),
}
# Table 2.3: six sources at the bulk tie with six at ω. The outliers' share tends to this number.
BULK, SHARE = [-1, -1, 0, 1, 1], 0.9226794226192812
DISTANCES = (2, 4, 12, 30, 100, 300)


def _measure(estimator: Callable[[int], float], truth: float, seeds: int) -> tuple[float, float, float]:
    """The mean estimate, the error, and the median time in milliseconds."""
    values, seconds = [], []
    for seed in range(seeds):
        start = time.process_time()
        values.append(estimator(seed))
        seconds.append(time.process_time() - start)
    error = math.sqrt(statistics.fmean((value - truth) ** 2 for value in values))
    return statistics.fmean(values), error, 1e3 * statistics.median(seconds)


def _nuts(nu: float) -> Callable[[int, Sequence[float], Sequence[float]], Any]:
    """NUTS with its default settings, compiled once, for Student sources at given positions and scales."""
    import jax
    import numpyro
    from numpyro import distributions
    from numpyro.infer import MCMC, NUTS

    numpyro.enable_x64()

    def model(positions: Any, scales: Any) -> None:
        theta = numpyro.sample("theta", distributions.StudentT(nu, positions[0], scales[0]))
        numpyro.sample("x", distributions.StudentT(nu, theta, scales[1:]), obs=positions[1:])

    @jax.jit
    def chain(key: Any, positions: Any, scales: Any) -> Any:
        sampler = MCMC(NUTS(model), num_warmup=1000, num_samples=DRAWS, progress_bar=False)
        sampler.run(key, positions, scales)
        return sampler.get_samples()["theta"]

    return lambda seed, *sources: np.asarray(chain(jax.random.key(seed), *(np.array(s, float) for s in sources)))


def _forecasts(with_nuts: bool) -> Summary:
    model, unit = cr.Location("student_t(5, 0, sqrt(3/5))", "student_t(5)"), math.sqrt(0.6)
    rows, notes = [], [] if with_nuts else ["NumPyro is not installed, so NUTS is left out."]
    if with_nuts:
        nuts, start = _nuts(5), time.process_time()
        nuts(0, [0, *FORECASTS], [1] * 6)
        notes.append(f"The first run of NUTS, with compilation, takes {time.process_time() - start:.1f} s.")
    for name, (deviations, truth) in EXAMPLES.items():
        scales = [unit * deviation for deviation in deviations]

        def ours(method: str, scales: list[float] = scales) -> Callable[[int], float]:
            return lambda seed: model.monte_carlo(FORECASTS, DRAWS, seed, method, scales=scales).mean().value

        results = {method: _measure(ours(method), truth, SEEDS) for method in ("auto", "gep")}
        if with_nuts:
            sources = [0, *FORECASTS], [unit, *scales]
            results["NUTS"] = _measure(lambda seed, s=sources: float(nuts(seed, *s).mean()), truth, 3 * NUTS_SEEDS)
        for method, (_, error, milliseconds) in results.items():
            rows.append((name, method, f"{error:.2g}", f"{error / results['auto'][1]:.0f}", f"{milliseconds:.1f}"))
    header = "example", "method", "error", "times auto's", "ms"
    return Summary(f"Posterior mean in section 1.4 of the thesis, from {DRAWS:,} draws", rows, header, notes)


def _tie(with_nuts: bool) -> Summary:
    errors = "student_t(10, 0, sqrt(0.8))"
    model, nuts, rows = cr.Location(errors, errors), _nuts(10) if with_nuts else None, []
    for power in DISTANCES:
        data, middle = [*BULK, *[f"1e{power}"] * 6], f"5e{power - 1}"
        truth = float(model.posterior(data).sf(middle))
        assert abs(truth - SHARE) < 4 * 100.0**-power + 1e-9
        value, error, milliseconds = _measure(
            lambda seed, d=data, m=middle: model.monte_carlo(d, DRAWS, seed).sf(m).value, truth, SEEDS
        )
        answer = "not run"
        if nuts and power <= 100:
            sources = [0, *map(float, data)], [math.sqrt(0.8)] * 12
            shares = [(nuts(seed, *sources) > float(middle)).mean() for seed in range(NUTS_SEEDS)]
            answer = ", ".join(f"{share:.3g}" for share in shares)
        rows.append((f"1e{power}", f"{truth:.5f}", f"{value:.5f}", f"{error:.2g}", f"{milliseconds:.1f}", answer))
    header = "ω", "exact", "auto", "its error", "ms", "NUTS, chain by chain"
    return Summary("Probability of the outliers' mode in Table 2.3 of the thesis", rows, header)


def _inversion() -> Summary:
    """The peer is Table 1.3 alone: one tail, with no sign and no flat top to choose."""

    def gamma_beyond(order: float, start: float, w: Any) -> Any:
        return special.gammaincinv(order, w + (1 - w) * special.gammainc(order, start))

    bare = {
        (1.5, 1, -0.2, 0, 0.3): lambda w: gamma_beyond(0.8, 0.3**1.5, w) ** (1 / 1.5),
        (0, 0, 1.5, 0.3, 1.5): lambda w: np.exp(gamma_beyond(0.7, 0.5 * math.log(1.5), w) / 0.5),
        (0, 0, 2.3, 0, 2): lambda w: 2 / w ** (1 / 1.3),
        (0, 0, 1, 4.3, 2): lambda w: np.exp(math.log(2) / w ** (1 / 3.3)),
    }
    rows, count = [], 1_000_000
    for shape, invert in bare.items():
        gep, repeats = cr.GEP(*shape), 5 if shape[3] > 1 or shape[2] > 2 else 1
        w = np.array([0.25, 0.5])
        within_tail = gep.sf(invert(w)) / gep.sf(gep.z0)
        assert np.allclose(np.sort(np.minimum(within_tail, 1 - within_tail)), w)
        ours = _measure(lambda seed, gep=gep: gep.rvs(count, seed)[0], 0, repeats)[2]
        theirs = _measure(lambda seed, f=invert: f(np.random.default_rng(seed).random(count))[0], 0, repeats)[2]
        rows.append((gep.type, repr(gep), f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"))
    return Summary("A million GEP draws", rows, ("type", "distribution", "ms", "bare inversion, ms", "ratio"))


def run() -> list[Summary]:
    with_nuts = importlib.util.find_spec("numpyro") is not None
    return [_forecasts(with_nuts), _tie(with_nuts), _inversion()]


if __name__ == "__main__":
    print(*(summary.text() for summary in run()), sep="\n\n")
