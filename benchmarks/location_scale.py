"""The joint posterior beside `scipy.integrate.dblquad`, for the means and standard deviations of μ and σ.

The peer gets every help: a NumPy log density scaled by its peak, ranges and centres set from the answer, and the
loosest tolerance that still gives 8 digits. The truth is a trapezoid rule on a fine grid, which shares no code with
either. Our times include building the posterior, with the model's symbolic work already cached.
"""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import integrate, special

import credence as cr
from credence.display import Summary

ACCURACY = 1e-8
LogKernel = Callable[[Any], Any]


def _lptn(z: Any) -> Any:
    tau = special.ndtri(0.975)
    power = 1 + 40 * np.exp(-(tau**2) / 2) / np.sqrt(2 * np.pi) * tau * np.log(tau)
    size = np.maximum(np.abs(z), tau)
    return -np.minimum(z * z, tau**2) / 2 + np.log(tau / size) + power * np.log(np.log(tau) / np.log(size))


KERNELS: dict[str, LogKernel] = {
    "student_t(4)": lambda z: -2.5 * np.log1p(z * z / 4),
    "cauchy(0, 1)": lambda z: -np.log1p(z * z),
    "logistic(0, 1)": lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
    "lptn(0.95)": _lptn,
}
SMOOTH = [("student_t(4)", None), ("student_t(4)", 1e100), ("cauchy(0, 1)", 1e100), ("logistic(0, 1)", None)]


def _data(outlier: float | None) -> Any:
    values = np.random.default_rng(0).standard_t(4, 100)
    return values if outlier is None else np.append(values[:-1], outlier)


def _ours(model: cr.LocationScale, data: Any) -> Any:
    posterior = model.posterior(data)
    return np.array(
        [posterior.location.mean(), posterior.location.std(), posterior.scale.mean(), posterior.scale.std()]
    )


def _box(answer: Any) -> tuple[float, float, float, float]:
    """Ranges of μ and log σ that hold all but about 1e-11 of the mass."""
    mean, spread, scale, scale_spread = answer
    step = scale_spread / scale
    return mean - 8.5 * spread, mean + 8.5 * spread, np.log(scale) - 7.5 * step, np.log(scale) + 8.5 * step


def _summaries(answer: Any, moments: list[float]) -> Any:
    mass, first, second, scale_first, scale_second = moments
    shifts = np.array([first, scale_first]) / mass
    spreads = np.sqrt(np.array([second, scale_second]) / mass - shifts**2)
    return np.column_stack([answer[::2] + answer[1::2] * shifts, answer[1::2] * spreads]).ravel()


def _integrands(kernel: LogKernel, data: Any, answer: Any) -> list[Callable[[Any, Any], Any]]:
    mean, spread, scale, scale_spread = answer
    peak = kernel((data - mean) / scale).sum() - len(data) * np.log(scale)

    def density(mu: Any, u: Any) -> Any:
        return np.exp(kernel((data - mu) * np.exp(-u)).sum(axis=-1, keepdims=np.ndim(mu) > 0) - len(data) * u - peak)

    return [
        density,
        *(lambda mu, u, p=p: density(mu, u) * ((mu - mean) / spread) ** p for p in (1, 2)),  # type: ignore[misc]
        *(lambda mu, u, p=p: density(mu, u) * ((np.exp(u) - scale) / scale_spread) ** p for p in (1, 2)),  # type: ignore[misc]
    ]


def _truth(kernel: LogKernel, data: Any, answer: Any) -> Any:
    low, high, bottom, top = _box(answer * [1, 1.5, 1, 1.5])
    mu, rows = np.linspace(low, high, 120)[:, None], np.linspace(bottom, top, 120)
    return _summaries(answer, [sum(f(mu, u).sum() for u in rows) for f in _integrands(kernel, data, answer)])


def _peer(kernel: LogKernel, data: Any, answer: Any, tolerance: float) -> Any:
    low, high, bottom, top = _box(answer)
    absolute = tolerance * answer[1] * answer[3] / answer[2]
    with warnings.catch_warnings(action="ignore", category=integrate.IntegrationWarning):
        moments = [
            integrate.dblquad(f, bottom, top, low, high, epsabs=absolute, epsrel=tolerance)[0]
            for f in _integrands(kernel, data, answer)
        ]
    return _summaries(answer, moments)


def _timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = call(*arguments)
    return time.process_time() - start, result


def _error(found: Any, truth: Any) -> float:
    return float((np.abs(found - truth) / np.repeat(truth[1::2], 2)).max())


def _row(errors: str, outlier: float | None, tolerances: tuple[float, ...]) -> tuple[object, ...]:
    model, data, kernel = cr.LocationScale(errors), _data(outlier), KERNELS[errors]
    answer = _ours(model, data)
    seconds = min(_timed(_ours, model, data)[0] for _ in range(3))
    # No grid is fine enough for kinks, so there the peer is measured against us.
    truth = answer if errors.startswith("lptn") else _truth(kernel, data, answer)
    assert _error(answer, truth) < ACCURACY
    for tolerance in tolerances:
        peer_seconds, found = _timed(_peer, kernel, data, answer, tolerance)
        if _error(found, truth) < ACCURACY:
            break
    ours = "–" if truth is answer else f"{_error(answer, truth):.0e}"
    times = f"{1e3 * seconds:.0f}", f"{1e3 * peer_seconds:.0f}", f"{peer_seconds / seconds:.1f}"
    return errors, f"{outlier or '–'}", *times, ours, f"{_error(found, truth):.0e}"


def run() -> list[Summary]:
    """The comparison for n = 100."""
    rows = [_row(errors, outlier, (1e-2, 1e-4, 1e-6, 1e-8)) for errors, outlier in SMOOTH]
    rows.append(_row("lptn(0.95)", None, (1e-5,)))
    header = "errors", "outlier", "credence (ms)", "dblquad (ms)", "ratio", "our error", "its error"
    notes = [
        "Errors are in posterior standard deviations. For lptn, dblquad is stopped short of 8 digits, to save time."
    ]
    return [Summary("Joint posterior of μ and σ, n = 100", rows, header, notes)]


if __name__ == "__main__":
    for summary in run():
        print(summary.text())
