"""The time budget for symbolic work.

The deadline is a context variable, so it holds in threads, pool workers and notebooks, and on Windows. Our own loops
call `checkpoint`; a SymPy call that may not return goes through `guarded`.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from credence.errors import CredenceError, OutOfTime

DEFAULT_SECONDS = 10.0

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_OUT_OF_TIME = "the time budget for symbolic work ran out; pass a larger budget (in seconds) or simplify the formula"


class _Interrupt(BaseException):
    """Unwinds SymPy, which catches ValueError and Exception in places and would carry on."""


@contextmanager
def time_budget(seconds: float | None = None) -> Iterator[None]:
    """Give the enclosed work `seconds`. None keeps an enclosing budget, or starts the default one."""
    enclosing = _deadline.get()
    if seconds is None:
        seconds = DEFAULT_SECONDS if enclosing == math.inf else math.inf
    elif not isinstance(seconds, int | float) or not seconds >= 0:
        raise CredenceError(f"budget must be a number of seconds, not {seconds!r}")
    token = _deadline.set(min(enclosing, time.monotonic() + min(seconds, sys.float_info.max)))
    try:
        yield
    finally:
        _deadline.reset(token)


def checkpoint() -> None:
    """Raise `OutOfTime` if the deadline has passed."""
    if time.monotonic() >= _deadline.get():
        raise OutOfTime(_OUT_OF_TIME)


def guarded(call: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
    """Run an open-ended call, checking the deadline whenever it enters a Python function."""
    with time_budget():
        checkpoint()
        deadline, previous = _deadline.get(), sys.gettrace()

        def watch(*_: object) -> None:
            if time.monotonic() >= deadline:
                raise _Interrupt

        sys.settrace(watch)
        try:
            return call(*args, **kwargs)
        except _Interrupt:
            raise OutOfTime(_OUT_OF_TIME) from None
        finally:
            sys.settrace(previous)
