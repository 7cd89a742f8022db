"""The sensitivity matrix and every observation's influence, beside refitting on a hand-set NumPy grid."""

import time

import numpy as np

import credence as cr
from credence.display import Summary

DELTA = 0.5


def on_a_grid(data: np.ndarray) -> np.ndarray:
    """The same influences by the trapezoidal rule over ±10 standard errors, changing one term for each observation."""
    theta = np.median(data) + np.linspace(-10, 10, 81) * 1.3 / np.sqrt(len(data))

    def terms(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = (x[:, None] - theta) ** 2
        return (base := -2.5 * np.log1p(squares / 4)), -np.log1p(squares) - base

    def determinant(logs: np.ndarray, score: np.ndarray) -> np.ndarray:
        p = np.exp(logs - logs.max(axis=-1, keepdims=True))
        p /= p.sum(axis=-1, keepdims=True)
        a, b = (s - (p * s).sum(axis=-1, keepdims=True) for s in (theta**2 / 200 - np.log1p((theta - 1) ** 2), score))
        return (p * a * a).sum(axis=-1) * (p * b * b).sum(axis=-1) - (p * a * b).sum(axis=-1) ** 2

    (logs, scores), (moved_logs, moved_scores) = terms(data), terms(data + DELTA)
    total, score = logs.sum(axis=0) - theta**2 / 200, scores.sum(axis=0)
    return np.abs(determinant(total - logs + moved_logs, score - scores + moved_scores) / determinant(total, score) - 1)


def run() -> list[Summary]:
    model, rows = cr.Location("normal(0, 10)", "student_t(4)"), []
    for n in (100, 1000, 10_000):
        data, start = np.random.default_rng(n).standard_t(4, n), time.process_time()
        found = cr.sensitivity(model, data, prior="cauchy(1, 1)", likelihood="cauchy").influence(DELTA)
        middle = time.process_time()
        expected = on_a_grid(data)
        times = middle - start, time.process_time() - middle
        assert np.abs(found - expected).max() < 1e-6
        rows.append((n, *(f"{each:.3f}" for each in times)))
    return [Summary("The matrix and all influences, in seconds", rows, ("n", "credence", "a fixed grid, unchecked"))]
