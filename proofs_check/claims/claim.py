"""A claim is a function that raises `Failed` unless its statement holds.

Its docstring opens with the statement. Its keyword defaults are the signs, exponents and values in that statement, so
a test can change one and see the check fail. It may return a sentence of evidence.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from proofs_check.findings import Status

Check = Callable[..., str | None]
_Check = TypeVar("_Check", bound=Check)


@dataclass(frozen=True)
class Claim:
    """A check, the status that passing it earns, and the claims that its argument relies on."""

    name: str
    status: Status
    check: Check
    uses: tuple[str, ...]

    @property
    def statement(self) -> str:
        """The first paragraph of the check's docstring."""
        return " ".join((inspect.getdoc(self.check) or "").split("\n\n")[0].split())


CLAIMS: dict[str, Claim] = {}


def _marker(status: Status) -> Callable[..., Callable[[_Check], _Check]]:
    def marker(name: str, *, uses: str = "") -> Callable[[_Check], _Check]:
        def register(check: _Check) -> _Check:
            CLAIMS[name] = Claim(name, status, check, tuple(uses.split()))
            return check

        return register

    return marker


proved = _marker(Status.PROVED)
proved_for_densities = _marker(Status.PROVED_FOR_DENSITIES)
numerical = _marker(Status.NUMERICAL)
refuted = _marker(Status.REFUTED)
