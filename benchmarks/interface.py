"""What users wait for: whole commands beside bare imports, and each method at two sample sizes."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import numpy as np

import credence as cr
from credence.display import Summary

CHECK = ["-m", "credence", "check", "--prior", "normal(0,10)", "--likelihood", "student_t(3)", "--right", "2"]
SYMPY, BOTH = ["-c", "import sympy"], ["-c", "import sympy, scipy.stats"]
COMMANDS = [
    ("import credence", ["-c", "import credence"], SYMPY, 0.5),
    ("credence --help", ["-m", "credence", "--help"], SYMPY, 0.5),
    ("credence tails", ["-m", "credence", "tails", "student_t(3)"], SYMPY, 2),
    ("credence tails, a formula", ["-m", "credence", "tails", "exp(-sqrt(abs(z)))/(1+z^2)"], SYMPY, 2),
    ("credence check --no-confirm", [*CHECK, "--no-confirm"], SYMPY, 2),
    ("credence check", CHECK, BOTH, 2),
    ("credence check, a formula", [*CHECK[:3], "--likelihood", "exp(-sqrt(abs(z)))"], BOTH, 2),
    ("credence check, scale", [*CHECK[:3], "--family", "scale", "--likelihood", "log_student_t(3)"], BOTH, 2),
    (
        "credence check, location-scale",
        [*CHECK[:3], "--family", "location-scale", "--likelihood", "student_t(4)"],
        BOTH,
        2,
    ),
]
MODELS = (
    cr.Location("cauchy(0, 5)", "student_t(6)"),
    cr.Scale("half_cauchy(2)", "log_student_t(6)"),
    cr.LocationScale("student_t(6)"),
)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process(arguments: list[str]) -> float:
    def launch() -> None:
        status = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
        assert status.returncode in (0, 1) and not status.stderr, status.stderr

    return median(seconds(launch) for _ in range(3))


def commands() -> Summary:
    rows = []
    for label, arguments, peer, target in COMMANDS:
        ours, theirs = process(arguments), process(peer)
        rows.append((label, f"{ours:.2f}", peer[1], f"{theirs:.2f}", f"{ours / theirs:.2f}", target))
    return Summary("Whole processes, in seconds", rows, ("command", "time", "beside", "time", "ratio", "target"))


def verdicts() -> Summary:
    cr.Location("student_t(7)", "student_t(5)").breakdown(10)
    rows = []
    for n, nu in ((10, 3), (10**9, 4)):
        model = cr.Location("student_t(7)", f"student_t({nu})")
        calls = [lambda model=model, n=n: model.check(n, right=n // 10)] * 2 + [
            lambda model=model, n=n: model.breakdown(n)
        ]
        rows.append((n, *(f"{1e3 * seconds(call):.3f}" for call in calls)))
    return Summary("Verdicts, in milliseconds", rows, ("n", "first check", "repeated check", "breakdown"))


def influence_curves() -> Summary:
    rows = []
    for likelihood in ("student_t(3)", "logistic", "laplace"):
        for n in (10, 1000):
            model, rng = cr.Location("normal(0, 10)", likelihood), np.random.default_rng(n)
            model.influence(rng.normal(size=n)).shifts_at(1)
            data = rng.normal(size=n)
            fit = seconds(lambda model=model, data=data: [model.posterior([*data, x]).mean() for x in range(10)]) / 10
            curve = seconds(lambda model=model, data=data: model.influence(data).shift)
            rows.append((likelihood, n, f"{1e3 * curve:.0f}", f"{1e3 * fit:.1f}", f"{curve / fit:.1f}"))
    header = "errors", "n", "curve (ms)", "posterior (ms)", "in posteriors"
    return Summary("An influence curve of 200 points; the target is 10 posteriors", rows, header)


def methods(model: Any) -> Summary:
    calls: dict[str, Callable[..., object]] = {
        "posterior": lambda model, data: repr(model.posterior(data)),
        "monte_carlo": lambda model, data: repr(model.monte_carlo(data)),
        "limit": lambda model, data: repr(model.limit(data, right=1)),
        "confirm": lambda model, data: model.confirm(data, right=1),
        "influence": lambda model, data: repr(model.influence(data)),
        "diagnose": lambda model, data: model.diagnose(data),
        "sensitivity": lambda model, data: repr(cr.sensitivity(model, data, likelihood="power")),
    }
    rows, draws = [], np.random.default_rng(0).standard_t(6, 1000)
    draws = np.exp(draws) if model.spec.family == "scale" else draws
    for name, call in calls.items():
        times = [seconds(lambda: call(model, draws[:n])) for n in (20, 100, 1000)][1:]  # noqa: B023
        tracemalloc.start()
        if name != "confirm":  # tracing slows multiprecision arithmetic a hundredfold
            call(model, draws)
        memory = "" if name == "confirm" else f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"
        tracemalloc.stop()
        rows.append((name, *(f"{each:.3f}" for each in times), memory))
    header = "method", "n = 100", "n = 1000", "peak MB at 1000"
    return Summary(f"Each method of a {model.spec.family} model, in seconds", rows, header)


def run() -> Iterator[Summary]:
    yield from (commands(), verdicts(), influence_curves())
    yield from map(methods, MODELS)
