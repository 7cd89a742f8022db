"""Asymptotic expansions of exp-log and special functions, with exact coefficients and a bound on the rest.

`translate` turns a SymPy expression into an exact normal form (`forms`, `elementary`, `special`), `streams` expands a
form lazily, `dominance` finds its leading term, and `queries` asks the questions.
"""

from credence.asymptotics.doubts import DependsOnParameters, Oscillates, Unsettled
from credence.asymptotics.parameters import assuming, cases, current_facts, specialised, uniformly
from credence.asymptotics.queries import (
    Expansion,
    Term,
    bounded,
    eventually,
    expand,
    integrable,
    leading,
    limit,
    sign,
    sign_of_constant,
)

__all__ = [
    "DependsOnParameters",
    "Expansion",
    "Oscillates",
    "Term",
    "Unsettled",
    "assuming",
    "bounded",
    "cases",
    "current_facts",
    "eventually",
    "expand",
    "integrable",
    "leading",
    "limit",
    "sign",
    "sign_of_constant",
    "specialised",
    "uniformly",
]
