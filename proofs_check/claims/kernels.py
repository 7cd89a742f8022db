"""The tail exp(−δ z^γ) z^−α (log z)^−β, and its parameter space cut into classes with symbolic members."""

from typing import NamedTuple

import sympy as sp

from proofs_check.claims.algebra import fraction, positive, real
from proofs_check.claims.orders import z


class Credence(NamedTuple):
    """The parameters of a tail. δ is 0 exactly when γ is."""

    gamma: sp.Expr
    delta: sp.Expr
    alpha: sp.Expr
    beta: sp.Expr

    def log(self, at: sp.Expr = z) -> sp.Expr:
        """The logarithm of the tail."""
        return -self.delta * at**self.gamma - self.alpha * sp.log(at) - self.beta * sp.log(sp.log(at))

    def density(self, at: sp.Expr = z) -> sp.Expr:
        """The tail itself."""
        return sp.exp(-self.delta * at**self.gamma) * at**-self.alpha * sp.log(at) ** -self.beta

    def power(self, count: sp.Expr) -> "Credence":
        """The credence of a product of `count` such tails."""
        return Credence(self.gamma, count * self.delta, count * self.alpha, count * self.beta)


def exponential(gamma: sp.Expr) -> Credence:
    """Any tail with this γ > 0."""
    return Credence(gamma, positive("delta"), real("alpha"), real("beta"))


def polynomial() -> Credence:
    """Any tail with γ = 0, integrable or not."""
    return Credence(0, 0, real("alpha"), real("beta"))


def proper_polynomial(moment: sp.Expr = 0) -> list[Credence]:
    """All tails with γ = 0 for which z^moment is integrable."""
    return [Credence(0, 0, 1 + moment + positive(), real("beta")), Credence(0, 0, 1 + moment, 1 + positive())]


def proper(moment: sp.Expr = 0) -> list[Credence]:
    """All tails for which z^moment is integrable."""
    return [exponential(positive("gamma")), *proper_polynomial(moment)]


def heavy() -> list[Credence]:
    """All integrable tails with γ < 1."""
    return [exponential(fraction()), *proper_polynomial()]


def above(tail: Credence, step: int = 1) -> list[Credence]:
    """All credences that are larger in the lexicographic order. With step = −1, those smaller at the same γ."""
    gamma, delta, alpha, beta = tail
    larger = [
        Credence(gamma, delta, alpha + step * positive(), real()),
        Credence(gamma, delta, alpha, beta + step * positive()),
    ]
    if gamma != 0:
        larger.append(Credence(gamma, delta * (1 + positive()) ** step, real(), real()))
    return [*larger, exponential(gamma + positive())] if step == 1 else larger
