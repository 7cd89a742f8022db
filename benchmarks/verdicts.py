"""The time of a verdict, against SymPy's limit of the thesis's ratio, and the time of a confirmation."""

import time
from collections.abc import Callable
from itertools import count

import sympy as sp

import credence as cr
from credence.analysis.typical import typical_bulk
from credence.display import Summary

_REPEATS = 7
_fresh = count(1)


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _first_time(ask: Callable[[cr.Location, sp.Rational], object]) -> float:
    """The median milliseconds on Student models that no cache has seen."""
    times = []
    for _ in range(_REPEATS):
        nu = 3 + sp.Rational(next(_fresh), 101)
        model = cr.Location("student_t(5)", f"student_t({nu})")
        times.append(_seconds(lambda: ask(model, nu)))  # noqa: B023
    return 1e3 * sorted(times)[_REPEATS // 2]


def _by_sympy(_: cr.Location, nu: sp.Rational) -> None:
    """Only the last condition of Theorem 2, for 2 outliers among 10."""
    x = sp.Symbol("x", positive=True)
    errors = (1 + x**2 / nu) ** (-(nu + 1) / 2)
    assert sp.limit((1 + x**2 / 5) ** -3 * errors**8 / errors**2, x, sp.oo) == 0


def _rejects(model: cr.Location, n: int, right: int) -> None:
    assert model.check(n, right=right).outcome == "rejected"


def _verdicts() -> Summary:
    model = cr.Location("normal(0, 10)", "student_t(3)")
    _rejects(model, 20, 2)
    rows = [
        ("SymPy's limit of the ratio in Theorem 2, without C1-C3", _first_time(_by_sympy)),
        ("check(10, right=2), with C1-C3", _first_time(lambda model, _: _rejects(model, 10, 2))),
        ("check(10**9, right=10**8)", _first_time(lambda model, _: _rejects(model, 10**9, 10**8))),
        ("breakdown(10)", _first_time(lambda model, _: model.breakdown(10))),
        ("breakdown(10**9)", _first_time(lambda model, _: model.breakdown(10**9))),
        ("a repeated check", _seconds(lambda: [_rejects(model, 20, 2) for _ in range(1000)])),
    ]
    return Summary("Verdicts on a new Student model", [(task, round(ms, 3)) for task, ms in rows], ("task", "ms"))


def _confirmation(model: cr.Location, bulk: int, right: int) -> tuple[object, ...]:
    values = typical_bulk(model.spec, bulk)
    start = time.process_time()
    found = model.confirm(bulk=values, right=right)
    seconds = time.process_time() - start
    assert found.agrees is True
    return model.describe(), model.check(bulk + right, right=right).outcome, found.rows[-1].omega, round(seconds, 2)


def run() -> list[Summary]:
    """Verdicts, and a confirmation of each outcome."""
    cr.Location("normal", "cauchy").confirm(bulk=[], right=1)  # loads the numerics
    samples = [
        (cr.Location("normal(0, 10)", "student_t(3)"), 18, 2),
        (cr.Location("flat", "laplace(0, 1)"), 18, 2),
        (cr.Location("flat", "cauchy(0, 1)"), 10, 10),
        (cr.Location("normal(0, 10)", "normal(0, 1)"), 18, 2),
        (cr.Location("student_t(3)", "normal(0, 1)"), 0, 1),
    ]
    rows = [_confirmation(*sample) for sample in samples]
    return [_verdicts(), Summary("Confirmations", rows, ("model", "outcome", "last ω", "seconds"))]
