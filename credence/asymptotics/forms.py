"""The exact normal form in which expansions are computed.

A form is a finite sum of constants times products of powers of atoms. An atom is either

- a `Scale` element, which tends to infinity faster than every power of the elements below it: log x, x, exp(x); or
- a `Germ`: a function with a known power series, applied to a form that tends to zero: 1 + ε, exp ε, log(1 + ε).

Nothing is truncated here. For example sqrt(x² + 1) - x is the form x·(1 + ε)^½ - x with ε = x⁻². Equal atoms are one
object, so what cancels exactly cancels at once; `streams` expands the rest on demand.
"""

from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Any, TypeVar

import sympy as sp
from gmpy2 import mpq

from credence.asymptotics.constants import ONE, ZERO, Constant, as_sympy, is_complex, sign_of, varies
from credence.asymptotics.doubts import Unsettled
from credence.asymptotics.waves import Phase
from credence.budget import checkpoint

_serials = count()


class Atom:
    """`top` is the highest scale element that the atom involves. A later atom has a larger `serial`."""

    top: "Scale | None"
    small = False
    """Whether it tends to 0. The other germs tend to 1."""

    def __init__(self) -> None:
        self.serial = next(_serials)


Monomial = tuple[tuple[Atom, Constant], ...]
"""Atoms in the order of their creation, each with its exponent."""


class Scale(Atom):
    """exp(`log`), where `log` is asymptotic to `rate`·`growth`. The lowest element has neither until asked."""

    log: "Form"
    growth: Monomial | None = None
    rate: Constant = ONE
    rank = 0
    depth: int | None = None
    """k for the k-th iterated logarithm of x, which is x itself when k is 0."""

    def __init__(self) -> None:
        super().__init__()
        self.top = self


class Germ(Atom):
    """A function of a form that tends to zero."""

    def __init__(self, argument: "Form") -> None:
        super().__init__()
        self.argument, self.top = argument, argument.top()


class Unit(Germ):
    """1 + ε, to any power."""


class Exp(Germ):
    """exp ε, to any power."""


class Log(Germ):
    """log(1 + ε), to a natural power."""

    small = True


class Taylor:
    """A function near 0, known by its (perhaps divergent) series, which may be differentiated term by term.

    Equal keys mean equal functions. Equal series do not: they may differ by exp(-1/ε).
    """

    def __init__(self, key: Hashable, coefficient: Callable[[int], Constant]) -> None:
        self.key, self._coefficient = key, coefficient
        self._known: dict[int, Constant] = {}

    def __getitem__(self, k: int) -> Constant:
        if k not in self._known:
            self._known[k] = self._coefficient(k)
        return self._known[k]

    def derivative(self) -> "Taylor":
        return Taylor((self.key, "'"), lambda k: self[k + 1] * mpq(k + 1))


class Special(Germ):
    """F(ε) - F(0), to a natural power."""

    small = True

    def __init__(self, argument: "Form", series: Taylor) -> None:
        super().__init__(argument)
        self.series = series


_Germ = TypeVar("_Germ", bound=Germ)


def times(first: Monomial, second: Monomial) -> Monomial:
    if not first or not second:
        return first or second
    exponents = dict(first)
    for atom, exponent in second:
        exponents[atom] = exponents[atom] + exponent if atom in exponents else exponent
    return tuple(sorted((item for item in exponents.items() if item[1] != 0), key=lambda item: item[0].serial))


def to_power(monomial: Monomial, exponent: Constant) -> Monomial:
    return tuple((atom, own * exponent) for atom, own in monomial) if exponent != 0 else ()


def scale_part(monomial: Monomial) -> Monomial:
    return tuple(item for item in monomial if isinstance(item[0], Scale))


def compare(first: Monomial, second: Monomial = ()) -> int:
    """1, 0 or -1 as the ratio of two products of scale elements tends to infinity, is 1, or tends to 0."""
    if first == second:
        return 0
    left: dict[Any, Constant] = dict(first)
    right: dict[Any, Constant] = dict(second)
    for element in sorted(left.keys() | right.keys(), key=lambda element: -element.rank):
        if sign := sign_of(left.get(element, ZERO) - right.get(element, ZERO)):
            return sign
    return 0


class Form:
    """A sum of terms. It is never changed once built."""

    __slots__ = ("field", "terms")

    def __init__(self, field: "Field", terms: dict[Monomial, Constant]) -> None:
        self.field, self.terms = field, terms

    def key(self) -> Hashable:
        return frozenset(self.terms.items())

    def atoms(self) -> Iterable[Atom]:
        return dict.fromkeys(atom for monomial in self.terms for atom, _ in monomial)

    def top(self) -> Scale | None:
        return max((atom.top for atom in self.atoms() if atom.top), key=lambda element: element.rank, default=None)

    def as_constant(self) -> Constant | None:
        return self.terms.get((), ZERO) if all(not monomial for monomial in self.terms) else None

    def is_real(self) -> bool:
        return not any(map(is_complex, self._constants()))

    def is_steady(self) -> bool:
        """Whether it is real and free of waves and unknown remainders, and so eventually monotone."""
        return self.is_real() and not any(map(varies, self._constants()))

    def is_elementary(self) -> bool:
        return not any(isinstance(atom, Special) for form in self.nested() for atom in form.atoms())

    def nested(self) -> list["Form"]:
        """This form and the arguments of its germs, to any depth."""
        forms, seen = [self], set()
        for form in forms:
            germs = [atom for atom in form.atoms() if isinstance(atom, Germ) and atom not in seen]
            seen.update(germs)
            forms.extend(germ.argument for germ in germs)
        return forms

    def _constants(self) -> Iterable[Constant]:
        for form in self.nested():
            for monomial, c in form.terms.items():
                yield from (c, *(exponent for _, exponent in monomial))

    def __add__(self, other: "Form | Constant") -> "Form":
        other = other if isinstance(other, Form) else self.field.term(other)
        return self.field.sum(other.terms.items(), dict(self.terms))

    def __mul__(self, other: "Form | Constant") -> "Form":
        other = other if isinstance(other, Form) else self.field.term(other)
        checkpoint()
        self.field.work += 1 + len(self.terms) * len(other.terms)
        return self.field.sum((times(m, n), c * d) for m, c in self.terms.items() for n, d in other.terms.items())

    def __neg__(self) -> "Form":
        return Form(self.field, {monomial: -c for monomial, c in self.terms.items()})

    def __sub__(self, other: "Form | Constant") -> "Form":
        return self + -other


class Field:
    """The atoms of one computation, and what has been worked out about them."""

    def __init__(self, variable: sp.Symbol) -> None:
        self.variable = variable
        self.elements = [Scale()]
        self.elements[0].depth = 0
        self.x = self.term(ONE, ((self.elements[0], ONE),))
        self.work = 0  # products of terms so far: a measure of effort that, unlike time, repeats from run to run
        self.phases: dict[Phase, Form] = {}
        self.memo: dict[object, Any] = {}

    def term(self, c: Constant, monomial: Monomial = ()) -> Form:
        return Form(self, {monomial: mpq(c) if isinstance(c, int) else c} if c != 0 else {})

    def sum(self, terms: Iterable[tuple[Monomial, Constant]], total: dict[Monomial, Constant] | None = None) -> Form:
        total = {} if total is None else total
        for monomial, c in terms:
            total[monomial] = total[monomial] + c if monomial in total else c
            if total[monomial] == 0:
                del total[monomial]
        return Form(self, total)

    def germ(self, kind: type[_Germ], argument: Form, exponent: Constant = ONE, series: Taylor | None = None) -> Form:
        """A power of the germ of this kind at `argument`, which must tend to zero."""
        if exponent == 0 or not argument.terms:
            return self.term(ZERO if kind.small and exponent != 0 else ONE)
        key = (kind, argument.key(), series.key if series else None)
        if key not in self.memo:
            self.memo[key] = Special(argument, series) if series else kind(argument)
        return self.term(ONE, ((self.memo[key], exponent),))

    def log_of(self, element: Scale) -> Form:
        if element.growth is None:
            lower = Scale()
            lower.depth = (element.depth or 0) + 1
            element.growth = ((lower, ONE),)
            element.log = self.term(ONE, element.growth)
            self._insert(0, lower)
        return element.log

    def iterated_log(self, depth: int) -> Monomial:
        """log ... log x, with `depth` logarithms."""
        while (self.elements[0].depth or 0) < depth:
            self.log_of(self.elements[0])
        return ((next(element for element in self.elements if element.depth == depth), ONE),)

    def element_with(self, growth: Monomial) -> Scale | None:
        return next((e for e in self.elements if e.growth is not None and compare(e.growth, growth) == 0), None)

    def new_element(self, log: Form, rate: Constant, growth: Monomial) -> Scale:
        element = Scale()
        element.log, element.rate, element.growth = log, rate, growth
        self._insert(sum(e.growth is None or compare(e.growth, growth) < 0 for e in self.elements), element)
        return element

    def _insert(self, position: int, element: Scale) -> None:
        self.elements.insert(position, element)
        for rank, each in enumerate(self.elements):
            each.rank = rank

    def expression(self, form: Form) -> sp.Expr:
        """The form as a SymPy expression in the variable."""
        return sp.Add(*(self.coefficient(c) * self.monomial(monomial) for monomial, c in form.terms.items()))

    def coefficient(self, c: Constant) -> sp.Expr:
        if not varies(c):
            return as_sympy(c)
        return c.expr.xreplace({phase: self.expression(angle) for phase, angle in self.phases.items()})

    def monomial(self, monomial: Monomial) -> sp.Expr:
        factors = []
        for atom, exponent in monomial:
            if isinstance(atom, Scale) and atom.depth is None:
                factors.append(sp.exp(self.expression(atom.log * exponent)))
            else:
                factors.append(self._atom(atom) ** self.coefficient(exponent))
        return sp.Mul(*factors)

    def _atom(self, atom: Any) -> sp.Expr:
        if isinstance(atom, Scale):
            expr = self.variable
            for _ in range(atom.depth or 0):
                expr = sp.log(expr)
            return expr
        if isinstance(atom, Special):
            raise Unsettled("the answer holds a special function's remainder, which has no closed form")
        argument = self.expression(atom.argument)
        return sp.exp(argument) if isinstance(atom, Exp) else sp.log(1 + argument) if atom.small else 1 + argument
