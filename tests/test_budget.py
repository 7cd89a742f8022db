import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import credence as cr
from credence.budget import checkpoint, guarded, time_budget
from credence.errors import OutOfTime


def stubborn():
    """Never returns, and swallows errors as SymPy does in places."""
    while True:
        try:
            (lambda: None)()
        except Exception:  # noqa: BLE001
            continue


def interrupt():
    with time_budget(0.05):
        guarded(stubborn)


def test_an_endless_call_is_stopped_in_any_thread():
    tracer = sys.gettrace()
    with pytest.raises(OutOfTime):
        interrupt()
    assert sys.gettrace() is tracer
    with ThreadPoolExecutor(1) as pool, pytest.raises(OutOfTime):
        pool.submit(interrupt).result()


def test_an_inner_budget_cannot_outlast_the_outer_one():
    with time_budget(0), time_budget(100), pytest.raises(OutOfTime):
        checkpoint()


def test_running_out_is_undecided_and_is_not_remembered():
    model = cr.Location("flat", "student_t(3.217)")
    assert model.check(5, right=1, budget=0).outcome == "undecided"
    assert model.check(5, right=1).outcome == "rejected"
