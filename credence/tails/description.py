"""One tail of a density: its exact log density far out, and what can be read from it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import sympy as sp

from credence import asymptotics
from credence.asymptotics import DependsOnParameters, Oscillates, Unsettled, assuming, specialised, uniformly
from credence.asymptotics.queries import ask
from credence.budget import time_budget
from credence.densities import Density, density
from credence.display import Displayed, Summary, plain
from credence.errors import CredenceError, Undecided
from credence.formulas import build
from credence.formulas.symbols import Z
from credence.tails import reading
from credence.tails.ordering import Credence
from credence.tails.reading import DISTANCE, Kind, Reading

_Answer = TypeVar("_Answer")
_DIRECTIONS = {"right": 1, "left": -1}
_REASONS = {
    Kind.ENDS: "the support ends on this side, so there is no tail",
    Kind.GROWS: "the function grows faster than every power, so it is no density's tail",
    Kind.LIGHTER: "the tail is lighter than exp(-z^γ) for every γ: log f falls like {}",
    Kind.BETWEEN: "the tail lies between those that a credence describes: log f falls like {}, which is no power of z",
    Kind.SUBLEADING: "log f has the unbounded term {}, for which a credence has no place",
    Kind.WOBBLES: "log f has the term {}, which oscillates, so there is only Definition 1's bounded credence",
    Kind.SWINGS: "log f has the term {}, which oscillates without bound",
    Kind.DIPS: "f has the factor {}, which keeps returning to zero",
    Kind.MAY_DIP: "f has the factor {}, which oscillates",
}


@dataclass(frozen=True, repr=False)
class Tail(Displayed):
    """The tail of `line`, which is the density itself or, if `log`, that of its logarithm. Make one with `tail`.

    Expressions are in `variable`, the distance out along the tail, and leave out the normalising constant.
    Each attribute is derived when it is first read, and raises `Undecided` if it cannot be.
    """

    line: Density
    side: str
    log: bool
    name: str
    budget: float | None = field(default=None, compare=False)
    condition: sp.Basic = sp.true
    """What is assumed of the parameters, beyond the density's own assumptions."""

    variable = DISTANCE

    @property
    def direction(self) -> int:
        return _DIRECTIONS[self.side]

    @property
    def ends(self) -> bool:
        """Whether the support stops on this side."""
        return self.line.support[self.direction > 0] not in (sp.oo, -sp.oo)

    @contextmanager
    def deriving(self) -> Iterator[None]:
        """The time budget and the assumptions under which anything about this tail is derived."""
        with time_budget(self.budget), assuming(self.line.assumptions), assuming(self.condition):
            yield

    def ask(self, question: Callable[..., _Answer], *more: Any) -> _Answer:
        """The answer to a question about the log kernel far out on this side."""
        with self.deriving():
            return ask(question, self.line.log_kernel, DISTANCE, {Z: self.direction * DISTANCE}, *more)

    def _reading(self) -> Reading:
        if self.ends:
            return Reading(Kind.ENDS)
        return self.ask(reading.read)

    def _numbers(self, kinds: set[Kind]) -> Credence | None:
        def numbers() -> tuple[sp.Expr, ...] | None:
            found = self._reading()
            return found.numbers if found.kind in kinds else None

        try:
            with self.deriving():
                values = uniformly(numbers)
        except DependsOnParameters as split:
            listed = "; ".join(f"{part._numbers(kinds) or 'none'} if {condition}" for condition, part in self.cases)
            raise DependsOnParameters(split.quantity, split.signs, f"the credence is {listed}") from None
        return Credence(*values) if values else None

    @property
    def credence(self) -> Credence | None:
        """The credence if f divided by its generalized exponential power tail has a limit (Definition 4)."""
        return self._numbers({Kind.REGULAR})

    @property
    def bounded_credence(self) -> Credence | None:
        """The credence if that ratio only stays between two positive constants (Definition 1)."""
        if any(part._reading().kind is Kind.MAY_DIP for _, part in self.cases):
            raise Undecided(f"{self.reason}, and it is unclear whether that stays away from zero")
        return self._numbers({Kind.REGULAR, Kind.WOBBLES})

    @property
    def cases(self) -> list[tuple[sp.Basic, "Tail"]]:
        """This tail under each condition on the parameters that changes its credence or asymptote."""
        with self.deriving():
            found = asymptotics.cases(lambda: (self._reading(), self.asymptote))
        return [(condition, self.given(condition)) for condition, _ in found]

    def given(self, condition: sp.Basic) -> "Tail":
        """This tail when the parameters satisfy a SymPy condition."""
        return Tail(self.line, self.side, self.log, self.name, self.budget, sp.And(self.condition, condition))

    @property
    def expression(self) -> sp.Expr | None:
        """The exact log density far out, or None if the support ends on this side."""
        if self.ends:
            return None
        return self.ask(_far_out, self.direction)

    @property
    def asymptote(self) -> sp.Expr | None:
        """log f, less a constant and the terms that vanish; all of log f if unbounded terms have no end."""
        if self.expression is None:
            return None
        terms = self.ask(reading.asymptote)
        return self.expression if terms is None else terms

    def expand(self, order: int = 3) -> asymptotics.Expansion:
        """The first terms of log f, with a bound on the rest."""
        if self.expression is None:
            raise CredenceError(f"{_REASONS[Kind.ENDS]}; ask for the other side, or for log=True")
        with self.deriving():
            return asymptotics.expand(self.expression, DISTANCE, order)

    @property
    def _kind_of_credence(self) -> str:
        return "log-credence" if self.log else "p-credence"

    @property
    def reason(self) -> str:
        """Why there is this credence, or none."""
        if len(cases := self.cases) > 1:
            return "; ".join(f"if {condition}, {part.reason}" for condition, part in cases)
        found = self._reading()
        if found.kind is Kind.REGULAR:
            return f"log f is {plain(self.asymptote)} plus a constant and terms that vanish"
        reason = _REASONS[found.kind].format(plain(found.culprit))
        if found.kind is Kind.WOBBLES and found.numbers:
            return f"{reason}: {Credence(*found.numbers)}"
        return reason + (self._hint() if found.kind is Kind.SUBLEADING else "")

    def _hint(self) -> str:
        try:
            if (shift := self.ask(reading.centring_shift)) is None:
                return ""
            with self.deriving():
                centred = ask(reading.read, self.line.log_kernel, DISTANCE, {Z: self.direction * (DISTANCE + shift)})
        except (Unsettled, DependsOnParameters):
            return ""
        if centred.kind is not Kind.REGULAR or centred.numbers is None:
            return ""
        centre = self.direction * shift
        move = f"divided by {sp.exp(centre)}" if self.log else f"moved by {-centre}"
        return f"; the centred density ({move}) has {self._kind_of_credence} {Credence(*centred.numbers)}"

    def heavier_than(self, other: Any) -> bool:
        """Whether this density divided by the other tends to infinity. `other` is a tail, or a density on this side."""
        other = other if isinstance(other, Tail) else tail(other, self.side, self.log)
        if self.expression is None or other.expression is None:
            return self.expression is not None
        with self.deriving(), other.deriving():
            return uniformly(lambda: _tends_to_infinity(self.expression - other.expression))

    def summary(self) -> Summary:
        title = f"{self.side.capitalize()} tail of {self.name}" + (", with z = |log x|" if self.log else "")
        try:
            cases = self.cases
            rows = [
                (condition, "" if part.asymptote is None else part.asymptote, str(part.credence or "none"))
                for condition, part in cases
            ]
            notes = [part.reason for _, part in cases if part.credence is None]
        except Undecided as doubt:
            return Summary(title, notes=[f"undecided: {doubt}"])
        header, start = ("if", "log f, far out", self._kind_of_credence), int(len(cases) == 1)
        return Summary(title, [row[start:] for row in rows], header[start:], list(dict.fromkeys(notes)))


def _far_out(translate: Any, kernel: sp.Expr, direction: int) -> sp.Expr | None:
    resolved = translate.resolved(kernel)
    if -sp.oo in sp.Add.make_args(resolved):
        return None
    return specialised(build.substitute(resolved, {Z: direction * DISTANCE}))


def _tends_to_infinity(difference: sp.Expr) -> bool:
    try:
        return bool(asymptotics.limit(difference, DISTANCE) is sp.oo)
    except Oscillates:
        return False


def tail(f: Any, side: str = "right", log: bool = False, *, budget: float | None = None) -> Tail:
    """One tail of a density; with `log`, of the density of log x, where "left" means x → 0.

    >>> tail("student_t(3)").asymptote
    -4*log(z)
    >>> tail("normal(1, 1)").reason
    'log f has the unbounded term z, for which a credence has no place; the centred density (moved by -1) has
    p-credence (2, 1/2, 0, 0)'
    """
    if not isinstance(side, str) or side not in _DIRECTIONS:
        raise CredenceError(f'side must be "left" or "right", not {side!r:.40}')
    with time_budget(budget):
        law = f if isinstance(f, Density) else density(f, default_support="positive" if log else "real")
        return Tail(law.on_log_scale() if log else law, side, bool(log), law.name, budget)


def p_credence(f: Any, side: str = "right", *, budget: float | None = None) -> Credence | None:
    """The p-credence of one tail, or None if it has none; `tail(f, side).reason` says why.

    >>> p_credence("student_t(nu)")
    Credence(gamma=0, delta=0, alpha=nu + 1, beta=0)
    """
    with time_budget(budget):
        return tail(f, side).credence


def log_credence(f: Any, side: str = "right", *, budget: float | None = None) -> Credence | None:
    """The log-credence of one tail: the p-credence of log x.

    >>> log_credence("gamma(3, 1)", "left")
    Credence(gamma=1, delta=3, alpha=0, beta=0)
    """
    with time_budget(budget):
        return tail(f, side, log=True).credence
