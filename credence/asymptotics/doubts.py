"""The particular reasons for which a question about an expansion is undecided."""

import sympy as sp

from credence.errors import Undecided


class Oscillates(Undecided):
    """The expression provably has no limit, or no eventual sign."""


class DependsOnParameters(Undecided):
    """The answer turns on the sign of `quantity`, which may be any of `signs`."""

    def __init__(self, quantity: sp.Expr, signs: frozenset[int], answers: str = "") -> None:
        super().__init__(quantity, signs, answers)
        self.quantity, self.signs, self.answers = quantity, signs, answers

    @property
    def condition(self) -> sp.Basic:
        """The first of the alternatives."""
        return relation(self.quantity, max(self.signs))

    def signs_in_order(self) -> list[int]:
        """The signs, in the order in which their conditions read: less, equal, greater."""
        return sorted(self.signs, key=lambda sign: relation(self.quantity, sign).rel_op)

    def __str__(self) -> str:
        alternatives = " or ".join(str(relation(self.quantity, sign)) for sign in self.signs_in_order())
        cause = self.answers or f"the answer depends on whether {alternatives}"
        return f"{cause}; give the parameters values, or narrow them with assume="


class Unsettled(Undecided):
    """One route to the answer failed. Unlike a lack of time or of assumptions, that leaves others worth trying."""


class NotFinite(Unsettled):
    """Part of the expression is infinite, or the logarithm of zero, everywhere far out."""


class Wavers(Unsettled):
    """A bounded oscillating factor could not be kept away from zero. `crosses` if it provably takes both signs."""

    def __init__(self, message: str, crosses: bool = False) -> None:
        super().__init__(message)
        self.crosses = crosses


def relation(quantity: sp.Expr, sign: int) -> sp.Basic:
    """`quantity` has this sign, written as a reader would: a > 1, not a - 1 > 0."""
    constant, rest = quantity.as_independent(*quantity.free_symbols, as_Add=True)
    factor, rest = rest.as_content_primitive()
    if rest.could_extract_minus_sign():
        factor, rest = -factor, -rest
    moved = sp.Add(*(term for term in sp.Add.make_args(rest) if term.could_extract_minus_sign()))
    kind = {1: sp.Gt, 0: sp.Eq, -1: sp.Lt}[sign if factor > 0 else -sign]
    return kind(rest - moved, -moved - constant / factor, evaluate=False)
