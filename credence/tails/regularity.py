"""Conditions C1 to C3 on one tail, with their witnesses. The scale form is the location form for log x."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import sympy as sp

from credence.asymptotics import Unsettled, cases
from credence.asymptotics.doubts import Wavers
from credence.asymptotics.translate import Translator
from credence.display import Displayed, Summary
from credence.errors import Undecided
from credence.formulas import build
from credence.tails import thickness
from credence.tails.description import Tail, tail
from credence.tails.witnesses import Finding, Witnesses, find_witnesses

if TYPE_CHECKING:
    from credence.tails.bounds import Constants

_NO_TAIL = (False, "the support ends on this side, and f must be positive")
_WORDS = {True: "holds", False: "fails", None: "undecided"}


@dataclass(frozen=True, repr=False)
class Condition(Displayed):
    """`holds` is True, False, or None for undecided."""

    name: str
    holds: bool | None
    reason: str

    def __bool__(self) -> NoReturn:
        raise TypeError("a condition has three values; use its .holds")

    def summary(self) -> Summary:
        return Summary(f"{self.name} {_WORDS[self.holds]}: {self.reason}")


@dataclass(frozen=True, repr=False)
class Conditions(Displayed):
    """C1 to C3 for a tail. Witnesses are densities on the line in `tail.variable`, given for z > A2/2.

    Each attribute is derived when it is first read. Witnesses and constants are None unless C2 and C3 both hold.
    """

    tail: Tail

    def _condition(self, name: str, find: Callable[[], Finding]) -> Condition:
        try:
            with self.tail.deriving():
                found = cases(find)
        except Undecided as doubt:
            return Condition(name, None, str(doubt))
        if len({holds for _, (holds, _) in found}) == 1:
            return Condition(name, *found[-1][1])
        return Condition(name, None, "; ".join(f"{_WORDS[holds]} if {condition}" for condition, (holds, _) in found))

    def _thickness(self) -> Finding:
        return _NO_TAIL if self.tail.ends else self.tail.ask(thickness.long_tailed)

    def _witnesses(self) -> Witnesses:
        if (expression := self.tail.expression) is None:
            return Witnesses(_NO_TAIL, _NO_TAIL)
        if self.tail.ask(_dips_to_zero):
            return Witnesses(thickness.HAS_ZEROS, thickness.HAS_ZEROS)
        with self.tail.deriving():
            return find_witnesses(expression)

    @property
    def c1(self) -> Condition:
        """f(z + θ)/f(z) tends to 1."""
        return self._condition("C1", self._thickness)

    @property
    def c2(self) -> Condition:
        """f(z/2)²/(f(z)·g(z/2)) ≤ M2 for z > A2."""
        return self._condition("C2", lambda: self._witnesses().c2)

    @property
    def c3(self) -> Condition:
        """(log f*)'' ≥ (log g)'' ≥ 0 for z > A2, where f/f* lies between 1/M2 and M2."""
        return self._condition("C3", lambda: self._witnesses().c3)

    @cached_property
    def _constants(self) -> "Constants | None":
        from credence.tails.bounds import Constants  # loads the numerics

        try:
            witnesses = self._witnesses()
        except Unsettled:
            return None
        return Constants(self.tail, witnesses) if witnesses.c2[0] and witnesses.c3[0] else None

    @property
    def f_star(self) -> sp.Expr | None:
        """A density within a constant factor of f whose logarithm is convex."""
        return build.exponential(self._constants.log_f_star) if self._constants else None

    @property
    def g(self) -> sp.Expr | None:
        """The density in C2 and C3."""
        return build.exponential(self._constants.log_g) if self._constants else None

    @property
    def A2(self) -> sp.Expr | None:
        """Where the inequalities start to hold, on the line."""
        return self._constants.a2 if self._constants else None

    @property
    def M2(self) -> sp.Expr | None:
        """The bound in C2 and on f/f*, for f normalised."""
        return self._constants.m2 if self._constants else None

    @property
    def constants_proved(self) -> bool | None:
        """Whether the values of A2 and M2 are proved. If not, they exist and were located numerically."""
        return self._constants.last_root is not None if self._constants else None

    def summary(self) -> Summary:
        rows = [(each.name, _WORDS[each.holds], each.reason) for each in (self.c1, self.c2, self.c3)]
        notes = []
        if self.c2.holds and self.c3.holds and not self.tail.line.parameters:
            try:
                how = "proved" if self.constants_proved else "located numerically"
                notes = [f"A2 = {self.A2} and M2 = {self.M2} ({how})"]
            except Undecided as doubt:
                notes = [str(doubt)]
        scale = ", with z = |log x|" if self.tail.log else ""
        return Summary(f"Conditions on the {self.tail.side} tail of {self.tail.name}{scale}", rows, notes=notes)


def _dips_to_zero(translate: Translator, kernel: sp.Expr) -> bool:
    try:
        translate(kernel)
    except Wavers:
        if thickness.has_zeros(translate, kernel):
            return True
        raise
    return False


def conditions(f: Any, side: str = "right", log: bool = False, *, budget: float | None = None) -> Conditions:
    """Conditions C1 to C3 of Desgagné (2005) on one tail; with `log`, in their form for a scale parameter.

    >>> conditions("student_t(3)")
    Conditions on the right tail of student_t(3)
      C1  holds  log f(z + θ) - log f(z) tends to 0
      C2  holds  f(z/2)²/(f(z)·g(z/2)) is bounded, with g = f*
      C3  holds  log f* is convex, where f* is f
    A2 = 4 and M2 = 32 (proved)
    """
    return Conditions(tail(f, side, log, budget=budget))
