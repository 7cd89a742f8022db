"""The one entry point: any description of a density in, a `Density` out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy as sp

from credence.asymptotics import assuming
from credence.budget import time_budget
from credence.densities.base import Density
from credence.densities.constants import POSITIVE, REAL, Support, compare, decided, require
from credence.densities.text import family_terms, formula_of, from_terms, short
from credence.densities.validation import from_formula
from credence.errors import DensityError
from credence.formulas.parse import exact, parse_formula
from credence.formulas.printing import brief_text
from credence.formulas.syntax import read

_SUPPORTS = {"real": REAL, "positive": POSITIVE}


def density(
    spec: Any,
    support: Any = None,
    *,
    assume: Any = None,
    improper: bool = False,
    default_support: str = "real",
    budget: float | None = None,
) -> Density:
    """The density that `spec` describes: text, a SymPy expression or random variable, or a SciPy distribution.

    `support` is "real", "positive" or (a, b), and truncates a law that reaches beyond it. A formula without one lives
    on `default_support`. `assume` narrows symbolic parameters, and `improper` admits an infinite integral.

    >>> density("exp(-sqrt(abs(x)))").log_kernel
    -sqrt(Abs(z))
    >>> density("exp(-z)/z", "positive")
    Traceback (most recent call last):
    credence.errors.DensityError: exp(-z)/z is not integrable at z = 0; ...
    """
    with time_budget(budget):
        domain = _support(default_support if support is None else support)
        law = _read(spec, domain, _statements(assume), improper)
        if support is not None or law.family == ("flat", ()):
            law = _truncated(law, domain)
        if not improper and not law.proper:
            raise DensityError(
                f"{law.name} is not integrable on {brief_text(law.support)}; only a prior may be improper"
            )
        return law


def as_scale_prior(spec: Any, *, assume: Any = None, budget: float | None = None) -> Density:
    """A prior on σ, which may be improper. A law on the real line is truncated at 0.

    >>> as_scale_prior("normal(0, 2)").support
    (0, oo)
    """
    return density(spec, "positive", assume=assume, improper=True, budget=budget)


def _truncated(law: Density, support: Support) -> Density:
    part = law.truncated(support)
    return replace(part, name=law.name, family=law.family) if law.family == ("flat", ()) else part


def _support(support: Any) -> Support:
    if isinstance(support, str) and support in _SUPPORTS:
        return _SUPPORTS[support]
    if isinstance(support, sp.Interval):
        support = (support.start, support.end)
    if not isinstance(support, tuple | list) or len(support) != 2:
        raise DensityError(f'support is "real", "positive" or a pair (a, b), not {support!r:.60}')
    low, high = map(exact, support)
    if compare(low, high) >= 0:
        raise DensityError(f"the support ({brief_text(low)}, {brief_text(high)}) is empty; give its lower end first")
    return low, high


def _statements(assume: Any) -> tuple[str, ...]:
    """The assumptions as text, so that their names are matched with the parameters' own symbols."""
    given = assume if isinstance(assume, list | tuple) else [] if assume is None else [assume]
    if not all(isinstance(statement, str | sp.Basic) for statement in given):
        raise DensityError(f'assume takes conditions such as "a < 1", not {assume!r:.60}')
    return tuple(map(str, given))


def parse_assumptions(statements: Iterable[str], parameters: Iterable[sp.Symbol]) -> tuple[sp.Basic, ...]:
    """Conditions on these parameters, refused if they contradict each other."""
    symbols = {str(symbol): symbol for symbol in parameters}
    found: list[sp.Basic] = []
    for text in statements:
        statement = parse_formula(f"And({text})", symbols)
        if unknown := sorted(map(str, statement.free_symbols - set(symbols.values()))):
            known = ", ".join(sorted(symbols)) or "none"
            raise DensityError(f"assume names {unknown[0]}, which is not a parameter; the parameters are: {known}")
        for part in sorted(sp.And.make_args(statement), key=sp.default_sort_key):
            with assuming(found):
                found += require(decided(part), f"{part} contradicts what is known of the parameters; change assume")
    return tuple(found)


def _read(spec: Any, domain: Support, statements: tuple[str, ...], improper: bool) -> Density:
    if isinstance(spec, str):
        return _from_text(spec, domain, statements, improper)
    if isinstance(spec, Density):
        return _narrowed(spec, statements)
    if hasattr(spec, "to_density"):
        return _narrowed(spec.to_density(), statements)
    if isinstance(spec, sp.Basic):
        from credence.densities.symbolic import from_random, is_random, read_expression

        if is_random(spec):
            return _narrowed(from_random(spec), statements)
        name, formula, variable, own_support = read_expression(spec)
        return _from_formula(name, formula, variable, own_support or domain, statements, improper)
    if any(ancestor.__module__.startswith("scipy.stats") for ancestor in _ancestors(spec)):
        from credence.densities.scipy_laws import from_scipy

        return _narrowed(from_scipy(spec), statements)
    if callable(spec):
        raise DensityError('a Python function has no tail to derive; give its formula as text, such as "1/(1+z^2)"')
    raise DensityError(
        f'a density is text such as "student_t(3)", a SymPy expression or a SciPy distribution, not {spec!r:.60}'
    )


def _ancestors(spec: Any) -> tuple[type, ...]:
    return (spec if isinstance(spec, type) else type(spec)).__mro__


@lru_cache(maxsize=1024)
def _from_text(text: str, domain: Support, statements: tuple[str, ...], improper: bool) -> Density:
    tree = read(text)
    if terms := family_terms(tree):
        return _narrowed(from_terms(text, terms, {}), statements)
    return _from_formula(short(text), *formula_of(tree), domain, statements, improper)


def _from_formula(
    name: str, formula: sp.Expr, variable: str, support: Support, statements: tuple[str, ...], improper: bool
) -> Density:
    assumptions = parse_assumptions(statements, Density(name, formula, support).parameters)
    return from_formula(name, formula, variable, support, assumptions, improper)


def _narrowed(law: Density, statements: tuple[str, ...]) -> Density:
    if not statements:
        return law
    with assuming(law.assumptions):
        assumptions = (*law.assumptions, *parse_assumptions(statements, law.parameters))
    logarithm = law.known_logarithm and replace(law.known_logarithm, assumptions=assumptions)
    return replace(law, assumptions=assumptions, known_logarithm=logarithm)
