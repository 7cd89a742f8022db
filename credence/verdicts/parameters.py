"""Answers for models with symbolic parameters: one for each region in which the comparisons keep their signs."""

from collections.abc import Callable
from typing import TypeVar

import sympy as sp

from credence.asymptotics import assuming, cases
from credence.densities import Density
from credence.densities.specification import Specification
from credence.errors import Undecided

_Answer = TypeVar("_Answer")


def densities_of(spec: Specification) -> list[Density]:
    """The priors and the distinct likelihoods."""
    return list(dict.fromkeys([spec.prior, *filter(None, [spec.scale_prior]), *spec.likelihoods]))


def parameters_of(spec: Specification) -> list[sp.Symbol]:
    """The symbolic parameters, by name."""
    return sorted({symbol for density in densities_of(spec) for symbol in density.parameters}, key=str)


def by_region(spec: Specification, question: Callable[[], _Answer]) -> list[tuple[sp.Basic, _Answer]]:
    """The answer under each condition on the parameters; the conditions cover all that the densities allow."""
    if not parameters_of(spec):
        return [(sp.true, question())]
    with assuming([condition for density in densities_of(spec) for condition in density.assumptions]):
        return cases(question)


def everywhere(spec: Specification, question: Callable[[], _Answer]) -> _Answer:
    """The answer, if it is the same for all values of the parameters."""
    first, *others = (answer for _, answer in by_region(spec, question))
    if any(answer != first for answer in others):
        names = " and ".join(map(str, parameters_of(spec)))
        raise Undecided(
            f"the answer depends on {names}; ask requires() for the values that reject the outliers, or give values"
        )
    return first


def where_true(spec: Specification, answers: list[tuple[sp.Basic, bool]]) -> sp.Basic:
    """One simple condition for the regions with a true answer, less what the densities assume anyway."""
    if all(answer for _, answer in answers):
        return sp.true
    condition = sp.Or(*(region for region, answer in answers if answer))
    if len(condition.free_symbols) != 1:
        return sp.simplify_logic(condition).simplify() if condition.free_symbols else condition
    (parameter,) = condition.free_symbols
    real = sp.Dummy(real=True)
    values = condition.xreplace({parameter: real}).as_set()
    if parameter.is_positive:
        values &= sp.Interval.open(0, sp.oo)
    if isinstance(values, sp.ConditionSet) or values.has(sp.ConditionSet):
        return condition
    # Putting the parameter back drops the bounds that its own sign implies.
    return values.as_relational(real).xreplace({real: parameter}).canonical if values.is_Interval else condition
