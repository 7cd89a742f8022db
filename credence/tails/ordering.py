"""The four numbers that place a tail among the generalized exponential power densities (Desgagné 2005)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import total_ordering

import sympy as sp

from credence.asymptotics import DependsOnParameters, sign_of_constant
from credence.display import Displayed, Summary, plain
from credence.formulas.parse import exact

_NAMES = ("gamma", "delta", "alpha", "beta")


@total_ordering
@dataclass(frozen=True, eq=False, repr=False)
class Credence(Displayed):
    """A tail proportional to exp(-δ·z^γ)·z^-α·log(z)^-β. The order is lexicographic, and smaller means heavier.

    >>> Credence(0, 0, 4, 0) < Credence(0.5, 1, 0, 0)
    True
    >>> Credence(2, 0, 2, 0)  # with δ = 0 the exponential is absent, whatever γ is
    Credence(gamma=0, delta=0, alpha=2, beta=0)
    """

    gamma: sp.Expr
    delta: sp.Expr
    alpha: sp.Expr
    beta: sp.Expr

    def __post_init__(self) -> None:
        values = [value if isinstance(value, sp.Expr) else exact(value) for value in self]
        if 0 in values[:2]:
            values[:2] = sp.S.Zero, sp.S.Zero
        for name, value in zip(_NAMES, values, strict=True):
            object.__setattr__(self, name, value)

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter((self.gamma, self.delta, self.alpha, self.beta))

    def _compare(self, other: "Credence") -> int:
        return next(filter(None, (sign_of_constant(a - b) for a, b in zip(self, other, strict=True))), 0)

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Credence) or (isinstance(other, tuple) and len(other) == len(_NAMES))):
            return NotImplemented
        try:
            return self._compare(Credence(*other)) == 0
        except DependsOnParameters:  # equal means equal for all parameters
            return False

    def __lt__(self, other: "Credence | tuple[object, ...]") -> bool:
        return self._compare(Credence(*other)) < 0 if isinstance(other, Credence | tuple) else NotImplemented

    def __hash__(self) -> int:
        # One irrational number has many spellings.
        return hash(tuple(value if value.is_Rational else None for value in self))

    def __str__(self) -> str:
        return f"({', '.join(map(plain, self))})"

    def __repr__(self) -> str:
        return f"Credence({', '.join(f'{name}={plain(value)}' for name, value in zip(_NAMES, self, strict=True))})"

    def summary(self) -> Summary:
        return Summary("Credence", [tuple(self)], ("γ", "δ", "α", "β"))
