"""The credence of a typed formula, with cold caches, beside a script of successive `sympy.limit` calls.

Our time includes parsing the text and checking that it is a density. The script is handed the parsed expression.
"""

import signal
import statistics
import sys
import time
from collections.abc import Callable

import sympy as sp
from sympy.core.cache import clear_cache

import credence as cr
from credence.display import Summary
from credence.formulas.parse import parse_formula
from credence.formulas.symbols import Z

_PATIENCE = 2.0
_X = sp.Symbol("x", positive=True)

# A density on the line, and the p-credence of its right tail.
CASES = {
    "(1 + z**2/3)**-2": "0, 0, 4, 0",
    "exp(-z**2/2)": "2, 1/2, 0, 0",
    "exp(-(z - 1)**2/2)": None,
    "exp(-sqrt(abs(z)))": "1/2, 1, 0, 0",
    "exp(-abs(z - 1)**0.99)": "99/100, 1, 0, 0",
    "exp(-z)/(1 + exp(-z))**2": "1, 1, 0, 0",
    "exp(z - exp(z))": None,
    "sech(pi*z/2)": "1, pi/2, 0, 0",
    "exp(-4*(sqrt(1 + z**2/4) - 1))": "1, 2, 0, 0",
    "exp(-(1 + z**2)**(3/2))": None,
    "1/((2 + abs(z))*log(2 + abs(z))**2)": "0, 0, 1, 2",
    "exp(-sqrt(max(abs(z), 2)))/(max(abs(z), 2)*log(max(abs(z), 2))**2)": "1/2, 1, 1, 2",
    "Piecewise((exp(-z**2/2), abs(z) <= 1.5), (exp(9/8 - 1.5*abs(z)), True))": "1, 3/2, 0, 0",
    "exp(-log(1 + abs(z))**2)": None,
    "exp(-asinh(z)**2/2)/sqrt(1 + z**2)": None,
    "exp(-sqrt(log(2 + z**2)))/(1 + z**2)": None,
    "(1 - exp(-z**2/2))/z**2": "0, 0, 2, 0",
    "log(1 + 4/z**2)": "0, 0, 2, 0",
    "(1 + z**2/3)**-2 + 5*(1 + (z - 2)**2/5)**-3": "0, 0, 4, 0",
    "0.9*exp(-z**2/2) + 0.1/(1 + z**2)": "0, 0, 2, 0",
    "(1 + z/sqrt(5 + z**2))**(7/2)*(1 - z/sqrt(5 + z**2))**(5/2)": "0, 0, 5, 0",
    "exp(-z**2/2)*erfc(sqrt(2)*z)": "2, 5/2, 1, 0",
    "exp(z)*erfc((1 + z)/sqrt(2))": "2, 1/2, 1, 0",
    "erf(z + 1) - erf(z - 1)": None,
    "exp(z**2/2)*expint(1, z**2/2)": "0, 0, 2, 0",
    "uppergamma(5/4, z**2/2)": "2, 1/2, -1/2, 0",
    "exp(z)*besselk(1, 2*sqrt(1 + z**2))/sqrt(1 + z**2)": "1, 1, 3/2, 0",
    "gamma(1 + abs(z))/gamma(7/2 + abs(z))": "0, 0, 5/2, 0",
    "(2 + sin(z))/(1 + z**2)": None,
    "(2 + sin(z)/(1 + abs(z)))/(1 + z**2)": "0, 0, 2, 0",
    "(1 + abs(z))**-1001": "0, 0, 1001, 0",
}


def by_limits(f: sp.Expr) -> tuple[sp.Expr, ...] | None:
    """Peel off γ, δ, α and β in turn; a credence exists if what remains has a finite limit."""
    cost = -sp.expand_log(sp.log(f.subs(Z, _X)), force=True)
    gamma = sp.limit(sp.log(cost) / sp.log(_X), _X, sp.oo)
    if not _is_finite_number(gamma):
        return None
    numbers = [gamma]
    for term in (_X**gamma, sp.log(_X), sp.log(sp.log(_X)), sp.S.One):
        numbers.append(sp.S.Zero if len(numbers) == 1 and gamma == 0 else sp.limit(cost / term, _X, sp.oo))
        if not _is_finite_number(numbers[-1]):
            return None
        cost -= numbers[-1] * term
    return tuple(numbers[:4])


def _is_finite_number(value: sp.Expr) -> bool:
    if value.has(sp.Limit):
        raise NotImplementedError
    return bool(value.is_finite) and not value.has(sp.AccumBounds)


class _TooSlow(BaseException):
    pass


def _give_up(*_: object) -> None:
    raise _TooSlow


def _forget() -> None:
    clear_cache()
    for name, module in list(sys.modules.items()):
        if name.startswith("credence"):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


def _timed(derive: Callable[..., object], given: object, expected: str | None) -> tuple[float, bool]:
    _forget()
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, _PATIENCE)
    try:
        answer = derive(given)
    except (_TooSlow, NotImplementedError, TypeError, ValueError, RecursionError, sp.PoleError):
        answer = "no answer"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - start
    return seconds, answer == (expected and cr.Credence(*map(parse_formula, expected.split(","))))


def run() -> list[Summary]:
    signal.signal(signal.SIGPROF, _give_up)
    for text in CASES:  # imports are paid for once, by neither side
        cr.p_credence(text)
    by_limits(parse_formula("1/(1 + z**2)"))
    results = {
        "credence": [_timed(cr.p_credence, text, expected) for text, expected in CASES.items()],
        "sympy.limit": [_timed(by_limits, parse_formula(text), expected) for text, expected in CASES.items()],
    }
    medians = {name: statistics.median(seconds for seconds, _ in timings) for name, timings in results.items()}
    rows = [
        (name, f"{sum(right for _, right in timings)} of {len(CASES)}", 1e3 * medians[name], 1e3 * max(timings)[0])
        for name, timings in results.items()
    ]
    notes = [
        f"The median tail is {medians['sympy.limit'] / medians['credence']:.0f} times faster.",
        f"A call is stopped, and counted as wrong, after {_PATIENCE:g} s.",
    ]
    return [Summary("The p-credence of a formula", rows, ("", "right", "median ms", "slowest ms"), notes)]


if __name__ == "__main__":
    print(*(summary.text() for summary in run()), sep="\n")
