"""Posterior mean and standard deviation beside mpmath.quad, Arb and scipy.integrate.quad.

Each peer gets what a careful user would give it: the log density written by hand with equal observations grouped and
scaled by its peak, a ladder of break points about each cluster, just enough precision, and one evaluation for all three
integrals where the library repeats a node. A time counts only if the answer is right.
"""

import json
import math
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean
from types import SimpleNamespace
from typing import Any

import mpmath
import numpy as np
from scipy import integrate

import credence as cr
from credence.display import Summary

CASES = json.loads((Path(__file__).parents[1] / "tests" / "numerics" / "posteriors.json").read_text())
RUNG = 10
LogDensity = Callable[[Any, Any], Any]


def student(nu: float, spread: int | Fraction) -> LogDensity:
    """log of (1 + z²/spread)^(-(ν+1)/2); `m` is the library that does the arithmetic."""
    above, below = Fraction(spread).as_integer_ratio()
    return lambda m, z: -(nu + 1) / 2 * m.log(1 + z * z * below / above)


@dataclass(frozen=True)
class ByHand:
    """A case on the line, as a user would type it."""

    prior: LogDensity
    errors: LogDensity
    width: float = 1
    smooth: bool = True
    modes: tuple[str, ...] = ()
    cancellation: int = 1
    """The log density loses this many times the digits of the largest observation."""


def flat(m: Any, z: Any) -> Any:
    return 0


def normal(m: Any, z: Any) -> Any:
    return -z * z / 2


def laplace(m: Any, z: Any) -> Any:
    return -abs(z)


THESIS = ByHand(student(10, 8), student(10, 8))
BY_HAND = {
    **dict.fromkeys(["rejected at 1e6", "tie at 100", "tie at 1e12", "tie at 1e30"], THESIS),
    "law converges, mean does not": ByHand(student(3, 3), student(2.5, Fraction(5, 2))),
    "mode far from every source": ByHand(normal, normal, modes=("5e8",), cancellation=2),
    "plateau with kinks": ByHand(laplace, laplace, smooth=False),
    "narrow sources": ByHand(student(1, 10**6), student(4, Fraction(4, 10**6)), width=1e-3),
    "cusps": ByHand(flat, lambda m, z: -m.sqrt(abs(z)), smooth=False),
    "log-Student scale": ByHand(student(3, 3), student(3, 3)),
    "partial rejection of a scale outlier": ByHand(
        lambda m, u: u - m.log(1 + m.exp(2 * u)), lambda m, u: u - 2 * m.log(1 + m.exp(2 * u) / 3)
    ),
    "three clusters": ByHand(flat, student(1, 1)),
}


def model_of(case: dict[str, Any]) -> Any:
    return (cr.Scale if case["family"] == "scale" else cr.Location)(case["prior"], case["likelihood"])


def ours(model: Any, data: Any, digits: int | None) -> tuple[Any, Any]:
    posterior = model.posterior(data, digits=digits)
    line = posterior.log if isinstance(model, cr.Scale) else posterior
    return line.mean(), line.std()


class Peer:
    """The hand-written problem in one library's numbers."""

    def __init__(self, case: dict[str, Any], library: Any, number: Callable[[str], Any]) -> None:
        self.hand, self.library, self.number = BY_HAND[case["name"]], library, number
        on_line = library.log if case["family"] == "scale" else lambda x: x
        self.sources = [(on_line(number(text)), count) for text, count in Counter(case["data"]).items()]
        centres = [number("0"), *map(number, self.hand.modes), *(x for x, _ in self.sources)]
        self.centres = sorted({float(centre): centre for centre in centres}.values(), key=float)
        self.peak, self.mode = max(((self.log_density(c), c) for c in self.centres), key=lambda pair: float(pair[0]))

    def log_density(self, theta: Any) -> Any:
        m, hand = self.library, self.hand
        return sum((count * hand.errors(m, x - theta) for x, count in self.sources), hand.prior(m, theta))

    def ladder(self, beyond: float) -> list[Any]:
        """Break points at each cluster, and at powers of ten from it up to the next, or to `beyond` outside."""
        centres = [self.centres[0]]
        for centre in self.centres[1:]:
            if not self.hand.smooth or float(centre - centres[-1]) > 2 * self.hand.width:
                centres.append(centre)

        def rungs(limit: float) -> list[Any]:
            count = math.ceil(math.log(limit / self.hand.width, RUNG))
            return [self.number(str(self.hand.width)) * RUNG**k for k in range(count)]

        points = [centres[0] - rung for rung in reversed(rungs(beyond))]
        for left, right in pairwise(centres):
            steps = rungs(float(right - left) / 2)
            points += [left, *(left + step for step in steps), *(right - step for step in reversed(steps))]
        return [*points, centres[-1], *(centres[-1] + rung for rung in rungs(beyond))]

    @property
    def span(self) -> float:
        return float(self.centres[-1] - self.centres[0])

    def moments(self, integral: Callable[[Callable[[Any], Any]], Any], density: Callable[[Any], Any]) -> Any:
        """About the mode. The moments are scaled to size 1 in turn, since the peers' tolerances are absolute."""
        mass = integral(density)
        shift = integral(lambda t: (t - self.mode) * density(t)) / mass
        return self.mode + shift, self.library.sqrt(
            integral(lambda t: (t - self.mode) ** 2 * density(t)) / mass - shift**2
        )


def working_digits(case: dict[str, Any], digits: int) -> int:
    hand = BY_HAND[case["name"]]
    largest = max(abs(math.log(float(x)) if case["family"] == "scale" else float(x)) for x in case["data"])
    return digits + 2 + hand.cancellation * math.ceil(math.log10(largest / hand.width))


def with_mpmath(case: dict[str, Any], digits: int, ladder: bool = True) -> tuple[Any, Any]:
    ctx = mpmath_context(working_digits(case, digits))
    peer = Peer(case, ctx, ctx.mpf)
    points = [-ctx.inf, *(peer.ladder(10 * peer.span) if ladder else peer.centres), ctx.inf]
    return peer.moments(lambda f: ctx.quad(f, points), cache(lambda t: ctx.exp(peer.log_density(t) - peer.peak)))  # type: ignore[no-any-return]


@cache
def mpmath_context(digits: int) -> Any:
    ctx = mpmath.MPContext()
    ctx.dps = digits
    return ctx


def with_scipy(case: dict[str, Any], digits: None = None, ladder: bool = True) -> tuple[Any, Any]:
    peer = Peer(case, np, np.float64)
    points = [-np.inf, *(peer.ladder(10 * peer.span) if ladder else peer.centres), np.inf]

    def integral(f: Callable[[Any], Any]) -> float:
        return sum(integrate.quad(f, a, b, epsabs=1e-12, epsrel=1e-11)[0] for a, b in pairwise(points))

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return peer.moments(integral, cache(lambda t: np.exp(peer.log_density(t) - peer.peak)))  # type: ignore[no-any-return]


def with_arb(case: dict[str, Any], digits: int) -> tuple[Any, Any]:
    """Arb needs finite ends, so the ladder goes on until the rest is negligible."""
    from flint import acb, arb, ctx

    state = SimpleNamespace(analytic=False)
    library = SimpleNamespace(
        log=lambda z: z.log(analytic=state.analytic) if isinstance(z, acb) else z.log(),
        exp=lambda z: z.exp(),
        sqrt=lambda z: z.sqrt(),
    )
    with ctx.workdps(working_digits(case, digits) + 3):
        peer, tolerance = Peer(case, library, lambda text: arb(text).mid()), 10.0 ** -(digits + 2)
        peer.centres, beyond = [centre.mid() for centre in peer.centres], 10 * peer.span
        ends = peer.centres[0], peer.centres[-1]
        while max(
            float(peer.log_density(e + s * beyond) - peer.peak) for e, s in zip(ends, (-1, 1), strict=True)
        ) > math.log(tolerance * peer.hand.width**3) - 3 * math.log(beyond):
            beyond *= RUNG
        points = [point.mid() for point in peer.ladder(RUNG * beyond)]

        def integral(f: Callable[[Any], Any]) -> Any:
            def integrand(t: Any, analytic: bool) -> Any:
                state.analytic = analytic
                return f(t)

            limits = {"rel_tol": tolerance, "abs_tol": tolerance * peer.hand.width**3, "eval_limit": 100 * digits}
            return sum(acb.integral(integrand, a, b, **limits) for a, b in pairwise(points)).real

        found = peer.moments(integral, lambda t: (peer.log_density(t) - peer.peak).exp())
        return tuple(value.mid().str(digits + 40, radius=False) for value in found)


def timed(call: Callable[[], Any], budget: float = 0.15) -> tuple[float, Any]:
    """The best CPU time of as many runs as fit the budget."""
    times = []
    while sum(times) < budget:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def is_right(found: Any, truth: Any, digits: int | None) -> bool:
    ctx = mpmath_context(400)
    (mean, sd), (true_mean, true_sd) = ([ctx.convert(value) for value in pair] for pair in (found, truth))
    allowed = true_sd * ctx.mpf(10) ** -(digits or 10)
    rounding = 0 if digits else 1e-15 * abs(true_mean)
    return bool(abs(mean - true_mean) <= allowed + rounding and abs(sd - true_sd) <= allowed)


def speed(digits: int | None, peers: dict[str, Callable[..., Any]], cases: list[dict[str, Any]]) -> Summary:
    """A peer's answer is checked against ours at 20 more digits, and ours against that and the published value."""
    rows, ratios = [], {name: [] for name in peers}  # type: ignore[var-annotated]
    for case in cases:
        model, suffix = model_of(case), "_log" if case["family"] == "scale" else ""
        truth = ours(model, case["data"], (digits or 10) + 20)
        seconds, found = timed(lambda: ours(model, case["data"], digits))  # noqa: B023
        assert is_right(found, truth, digits) and is_right(truth, (case["mean" + suffix], case["sd" + suffix]), 20)
        row: list[object] = [case["name"], f"{1000 * seconds:.1f}"]
        for name, peer in peers.items():
            if name == "Arb" and not BY_HAND[case["name"]].smooth:
                row.append("not smooth")
                continue
            theirs, answer = timed(lambda: peer(case, digits))  # noqa: B023
            if is_right(answer, truth, digits):
                ratios[name].append(theirs / seconds)
                row.append(f"{1000 * theirs:.0f} ({theirs / seconds:.1f}x)")
            else:
                row.append(f"{1000 * theirs:.0f} (wrong)")
        rows.append(row)
    notes = [f"{name}: {geometric_mean(r):.1f}x, geometric mean of {len(r)} cases" for name, r in ratios.items() if r]
    return Summary(
        f"Mean and sd, {f'{digits} digits' if digits else 'doubles'} (ms)", rows, ["case", "credence", *peers], notes
    )


def tie_at(distance: str) -> dict[str, Any]:
    """Desgagné's (2005) tie: six outliers against five observations and the prior."""
    return {**CASES[1], "data": [*CASES[1]["data"][:5], *[distance] * 6]}


def who_is_right() -> Summary:
    rows = []
    for distance in ("1e2", "1e6", "1e12", "1e30", "1e100"):
        case = tie_at(distance)
        truth = ours(model_of(case), case["data"], 40)
        answers = [
            ours(model_of(case), case["data"], None),
            with_scipy(case, ladder=False),
            with_scipy(case),
            with_mpmath(case, 10, ladder=False),
            with_mpmath(case, 10) if distance != "1e100" else None,
            with_arb(case, 10) if find_spec("flint") else None,
        ]
        if distance == "1e100":  # the outliers' share tends to a rational number, known by residues
            assert abs(truth[0] / 10**100 - 0.9226794226192812) < 1e-15
        rows.append(
            [distance, *("not run" if a is None else "right" if is_right(a, truth, None) else "wrong" for a in answers)]
        )
    peers = [f"{name}, {breaks}" for name in ("SciPy", "mpmath") for breaks in ("breaks at data", "ladder")]
    header, note = ["ω", "credence", *peers, "Arb, ladder"], "mpmath and Arb are given the extra digits of ω."
    return Summary("Who gets ten digits of the mean and sd", rows, header, [note])


def scaling_in_distance() -> Summary:
    model, rows = model_of(CASES[1]), []
    for distance in ("1e2", "1e10", "1e30", "1e100", "1e300", "1e1000", "1e10000"):
        data = tie_at(distance)["data"]
        rows.append([distance, *(f"{1000 * timed(lambda: ours(model, data, d))[0]:.1f}" for d in (None, 30))])  # noqa: B023
    return Summary("Cost against the outliers' distance (ms)", rows, ["ω", "doubles", "30 digits"])


def scaling_in_size() -> Summary:
    rng, rows = np.random.default_rng(0), []
    families = {
        "student_t(3)": (lambda n: rng.standard_t(3, n), lambda z: -2 * np.log1p(z * z / 3)),
        "normal(0, 1)": (lambda n: rng.normal(size=n), lambda z: -z * z / 2),
        "laplace(0, 1)": (lambda n: rng.laplace(size=n), lambda z: -np.abs(z)),
    }
    for name, (draw, log_density) in families.items():
        model = cr.Location("normal(0, 10)", name)
        for n in (10**2, 10**3, 10**4, 10**5, 10**6):
            data = draw(n)
            seconds = timed(lambda: ours(model, data, None))[0]  # noqa: B023
            one_pass = timed(lambda: log_density(data - 0.1).sum(), 0.05)[0]  # noqa: B023
            rows.append([name, n, f"{1000 * seconds:.0f}", f"{seconds / one_pass:.0f}"])
    return Summary("Cost against the number of observations", rows, ["errors", "n", "ms", "NumPy passes"])


def run() -> list[Summary]:
    arb = {"Arb": with_arb} if find_spec("flint") else {}
    quick = [case for case in CASES if case["name"] not in SLOW_FOR_MPMATH]
    return [
        speed(None, {"scipy.quad": with_scipy}, CASES),
        speed(30, {"mpmath.quad": with_mpmath, **arb}, CASES),
        speed(100, {"mpmath.quad": with_mpmath}, quick),
        speed(100, arb, CASES) if arb else Summary("Arb was skipped; install python-flint"),
        who_is_right(),
        scaling_in_distance(),
        scaling_in_size(),
    ]


SLOW_FOR_MPMATH = {"tie at 1e12", "tie at 1e30", "law converges, mean does not", "narrow sources", "three clusters"}
"""Left out of mpmath's run at 100 digits, where together they would take it minutes."""
