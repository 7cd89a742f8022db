"""Functions whose SymPy versions evaluate too eagerly, and log densities that have no closed form.

Each subclass keeps its parent's name, so printing and `evalf` treat it as the parent.
"""

from abc import ABC, abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import sympy as sp

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

_LARGEST_EXPANDED_ORDER = 8


class erfc(sp.erfc):  # type: ignore[misc]
    """SymPy turns erfc(-x) into 2 - erfc(x), which evaluates to 0 in the tail; this one stays as written."""

    @classmethod
    def eval(cls, arg: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.One, sp.oo: sp.S.Zero, -sp.oo: sp.Integer(2), sp.nan: sp.nan}.get(arg)


class _Unexpanded:
    """At an integer or half-integer order n, SymPy writes out n! or a sum of n terms. This leaves large n alone."""

    @classmethod
    def eval(cls, *args: sp.Expr) -> sp.Expr | None:
        return None if _has_large_order(args) else super().eval(*args)  # type: ignore[misc]


class loggamma(_Unexpanded, sp.loggamma):  # type: ignore[misc]
    """log Γ(n) for a large n."""


class uppergamma(_Unexpanded, sp.uppergamma):  # type: ignore[misc]
    """Γ(n, x) for a large n."""


class lowergamma(_Unexpanded, sp.lowergamma):  # type: ignore[misc]
    """γ(n, x) for a large n."""


class expint(_Unexpanded, sp.expint):  # type: ignore[misc]
    """E_n(x) for a large n."""


_UNEXPANDED = {sp.loggamma: loggamma, sp.uppergamma: uppergamma, sp.lowergamma: lowergamma, sp.expint: expint}


def _has_large_order(args: tuple[sp.Expr, ...]) -> bool:
    order = args[0]
    return bool(order.is_Rational and order.q <= 2 and abs(order.p) > _LARGEST_EXPANDED_ORDER * order.q)


def tamed(function: Any, args: tuple[sp.Expr, ...]) -> Any:
    """The class to use in place of SymPy's `function` on these arguments."""
    if function is sp.erfc:
        return erfc
    return _UNEXPANDED[function] if function in _UNEXPANDED and _has_large_order(args) else function


class StatedLaw(ABC):
    """What is known of a density with no closed form. Instances are hashable and pickle."""

    @property
    @abstractmethod
    def name(self) -> str:
        """An identifier that tells this law from every other."""

    @property
    @abstractmethod
    def record(self) -> tuple[str, ...]:
        """Text from which the law can be made again."""

    @property
    def kinks(self) -> tuple[sp.Expr, ...]:
        """The points inside the support at which the density is not smooth."""
        return ()

    @abstractmethod
    def evaluate(self, x: "NDArray[float64]") -> "NDArray[float64]":
        """The log density in doubles."""

    @abstractmethod
    def asymptote(self, point: sp.Expr, direction: int) -> tuple[sp.Expr, sp.Expr]:
        """See `Stated.asymptote`."""


class Stated(sp.Function):  # type: ignore[misc]
    """The logarithm of a density with no closed form, at its one argument. Make one with `stated`."""

    nargs = 1
    is_extended_real = True
    law: ClassVar[StatedLaw]

    def evaluate(self, x: "NDArray[float64]") -> "NDArray[float64]":
        """The log density where the argument takes the values `x`."""
        return self.law.evaluate(x)

    def asymptote(self, point: sp.Expr, direction: int = 1) -> tuple[sp.Expr, sp.Expr]:
        """The log density and the order of what that leaves out, both in Z, as the argument tends to `point`.

        At an end of the support the asymptote is the known one; inside, it is the value in doubles.
        """
        return self.law.asymptote(point, direction)

    def _eval_evalf(self, prec: int) -> None:
        return None

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return stated, (self.law, self.args[0])


@cache
def stated_function(law: StatedLaw) -> Any:
    """The subclass of `Stated` for one law."""
    return type(law.name, (Stated,), {"law": law})


def stated(law: StatedLaw, argument: sp.Expr) -> Stated:
    """The log density of `law` at `argument`."""
    return stated_function(law)(argument)  # type: ignore[no-any-return]
