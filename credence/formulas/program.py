"""An expression as a list of steps, each computed once, that any arithmetic can run.

The inputs are differences `symbol − root`, one for each linear part of the expression. A caller that knows its
points exactly forms them without rounding, so z − 10⁹ and 1 − z lose nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp

from credence.errors import CredenceError
from credence.formulas.functions import Stated

_NAMED_STEPS = {"Abs": "abs", "Max": "larger", "Min": "smaller", "larger": "larger"}
_NAMED_STEPS |= {name: name for name in ("exp", "expm1", "log1p", "logabs", "logaddexp")}


class Step(NamedTuple):
    operation: str
    arguments: tuple[int, ...] = ()
    detail: Any = None


@dataclass(frozen=True, eq=False)
class Program:
    steps: tuple[Step, ...]
    inputs: tuple[tuple[int, sp.Expr], ...]
    """(which symbol, its root) for each input."""
    outputs: tuple[int, ...]
    constants: dict[tuple[type, int], list[Any]] = field(default_factory=dict, repr=False)
    """The value of each constant step, by arithmetic."""

    @cached_property
    def fragile(self) -> frozenset[int]:
        """The steps that could make much of an argument that had overflowed, underflowed or cancelled to 0."""
        return frozenset(slot for slot, step in enumerate(self.steps) if self._is_fragile(step))

    def _is_fragile(self, step: Step) -> bool:
        if step.operation == "multiply":
            factor = self.steps[step.arguments[0]]
            return not (
                factor.operation == "constant" and factor.detail.is_Rational and 1e-9 < abs(factor.detail) < 1e9
            )
        if step.operation == "power":
            return not (step.detail.is_Rational and step.detail >= 1)
        return step.operation in ("logabs", "log1p", "call")

    @cached_property
    def doubles_only(self) -> bool:
        return any(step.operation == "stated" for step in self.steps)


@lru_cache(maxsize=1024)
def program_of(expressions: tuple[sp.Expr, ...], symbols: tuple[sp.Symbol, ...]) -> Program:
    """The program for expressions that are already in stable form."""
    unknown = set().union(*(expr.free_symbols for expr in expressions)) - set(symbols)
    if unknown:
        names = ", ".join(sorted(map(str, unknown)))
        raise CredenceError(f"numbers need a value for every parameter; fix {names} with .subs(...)")
    builder = _Builder(symbols)
    outputs = tuple(map(builder.value, expressions))
    return Program(tuple(builder.slots), tuple(builder.inputs), outputs)


class _Builder:
    def __init__(self, symbols: tuple[sp.Symbol, ...]) -> None:
        self.symbols = symbols
        self.slots: dict[Step, int] = {}
        self.inputs: dict[tuple[int, sp.Expr], int] = {}
        self.known: dict[sp.Expr, int] = {}

    def step(self, operation: str, *arguments: int, detail: Any = None) -> int:
        return self.slots.setdefault(Step(operation, arguments, detail), len(self.slots))

    def fold(self, operation: str, slots: Iterable[int]) -> int:
        return reduce(lambda a, b: self.step(operation, a, b), slots)

    def value(self, expr: sp.Expr) -> int:
        if expr not in self.known:
            self.known[expr] = self._build(expr)
        return self.known[expr]

    def _build(self, expr: sp.Expr) -> int:
        if not expr.free_symbols:
            return self.step("constant", detail=expr)
        if expr.is_Symbol:
            return self._input(expr, sp.S.Zero)
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul:
            return self._product(expr)
        if expr.is_Pow:
            return self._power(*expr.args)
        if isinstance(expr, sp.Piecewise):
            return self._select(expr.args)
        if isinstance(expr, sp.Heaviside):
            return self.value(expr.rewrite(sp.Piecewise))
        if expr.has(sp.I):
            return self.step("complex", *map(self.value, self.symbols), detail=(expr, self.symbols))
        if isinstance(expr, sp.hyper):
            name = f"hyp{len(expr.ap)}f{len(expr.bq)}"
            return self.step("call", *map(self.value, (*expr.ap, *expr.bq, expr.argument)), detail=name)
        arguments, name = list(map(self.value, expr.args)), type(expr).__name__
        if isinstance(expr, Stated):
            return self.step("stated", *arguments, detail=expr)
        if name in ("Max", "Min"):
            return self.fold(_NAMED_STEPS[name], arguments)
        if name == "as_is":
            return arguments[0]
        if name == "log":
            return self.step("logabs", *arguments)
        if name in _NAMED_STEPS:
            return self.step(_NAMED_STEPS[name], *arguments)
        return self.step("call", *arguments, detail=name)

    def _input(self, symbol: sp.Symbol, root: sp.Expr) -> int:
        return self.step("input", detail=self.inputs.setdefault((self.symbols.index(symbol), root), len(self.inputs)))

    def _times(self, coefficient: sp.Expr, slot: int) -> int:
        return slot if coefficient == 1 else self.step("multiply", self.value(coefficient), slot)

    def _sum(self, total: sp.Add) -> int:
        constant, varying = total.as_independent(*self.symbols, as_Add=True)
        terms = [term.as_independent(*self.symbols, as_Add=False) for term in sp.Add.make_args(varying)]
        linear = next((rest for _, rest in terms if rest.is_Symbol), None)
        slope = sp.Add(*(coefficient for coefficient, rest in terms if rest == linear))
        slots = [self.value(coefficient * rest) for coefficient, rest in terms if rest != linear]
        if linear is not None and constant.is_finite is not False and slope.is_zero is False:
            slots.append(self._times(slope, self._input(linear, -constant / slope)))
        else:
            slots += [self.value(term) for term in (constant, slope * (linear or 0)) if term != 0]
        alike = all(term.is_nonnegative for term in total.args) or all(term.is_nonpositive for term in total.args)
        return self.fold("accumulate" if alike else "add", slots)

    def _product(self, product: sp.Mul) -> int:
        coefficient, varying = product.as_independent(*self.symbols, as_Add=False)
        return self._times(coefficient, self.fold("multiply", map(self.value, sp.Mul.make_args(varying))))

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> int:
        if exponent.free_symbols:
            return self.step("exp", self.step("multiply", self.value(exponent), self.value(sp.log(base))))
        if exponent == 2:
            return self.step("square", self.value(base))
        return self.step("power", self.value(base), self.value(exponent), detail=exponent)

    def _select(self, branches: Any) -> int:
        if not branches:
            return self.value(sp.nan)
        (value, condition), *rest = branches
        if condition is sp.true:
            return self.value(value)
        return self.step("select", self._condition(condition), self.value(value), self._select(rest))

    def _condition(self, condition: sp.Basic) -> int:
        if isinstance(condition, sp.And | sp.Or):
            return self.fold(
                "both" if isinstance(condition, sp.And) else "either", map(self._condition, condition.args)
            )
        if condition.is_Relational:
            difference = self.value(condition.lhs - condition.rhs)
            return self.step("compare", difference, detail=condition.rel_op)
        if condition in (sp.true, sp.false):
            return self.step("compare", self.value(sp.S.One), detail=">" if condition else "<")
        return self._condition(condition.to_nnf(simplify=False))
