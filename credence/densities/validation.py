"""Checks that a formula is a density, and finds its true support.

Between consecutive singular points and zeros a formula keeps one sign and stays real or not real, so one point of each
interval settles it. Most formulas skip even that, because interval arithmetic proves them positive.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from credence.asymptotics import DependsOnParameters, Oscillates, Unsettled, assuming, cases, eventually, sign
from credence.densities.base import Density
from credence.densities.constants import Support, is_infinite, remoteness
from credence.densities.ends import X, doubtful_approaches, is_integrable, path_to
from credence.densities.features import PERIODIC
from credence.densities.singularities import (
    as_exact,
    branch_on,
    inner_point,
    sign_on,
    singular_points,
    split,
    with_known_signs,
    zeros,
)
from credence.errors import DensityError, Undecided
from credence.formulas import build
from credence.formulas.enclosure import domain_of, never_negative, proved_sign
from credence.formulas.logarithm import log_of
from credence.formulas.pieces import BRANCHING, restricted
from credence.formulas.printing import brief_text
from credence.formulas.symbols import Z


def from_formula(
    name: str, formula: sp.Expr, variable: str, support: Support, assumptions: Sequence[sp.Basic], improper: bool
) -> Density:
    """The density proportional to `formula`. What integrability asks of its parameters joins the assumptions."""
    check = _Check(name, variable)
    with assuming(assumptions):
        kernel, support = check.log_kernel(restricted(formula, domain_of(*support)), support)
        needed = () if improper else check.integrability(kernel, support)
    exact_support = as_exact(support[0]), as_exact(support[1])
    return Density(name, kernel, exact_support, None, (*assumptions, *needed), known_proper=None if improper else True)


def _shown(point: sp.Expr) -> str:
    text = brief_text(point)
    return str(point.evalf(6)) if point.is_number and len(text) > 16 else text


class _Stretch(NamedTuple):
    """An interval, the branch that the formula takes there, and whether that is positive or zero."""

    part: Support
    branch: sp.Expr
    alive: bool


class _Check:
    def __init__(self, name: str, variable: str) -> None:
        self.name, self.variable = name, variable

    def between(self, part: Support) -> str:
        low, high = part
        if is_infinite(low):
            return f"for every {self.variable}" if is_infinite(high) else f"for {self.variable} < {_shown(high)}"
        if is_infinite(high):
            return f"for {self.variable} > {_shown(low)}"
        return f"for {_shown(low)} < {self.variable} < {_shown(high)}"

    def place(self, point: sp.Expr) -> str:
        return f"as {self.variable} tends to {point}" if is_infinite(point) else f"at {self.variable} = {_shown(point)}"

    def refuse(self, fault: str, part: Support) -> DensityError:
        hint = 'support="positive"' if part[1] == 0 else "a support that leaves this out"
        return DensityError(f"{self.name} is {fault} {self.between(part)}; correct the formula, or give {hint}")

    def log_kernel(self, formula: sp.Expr, support: Support) -> tuple[sp.Expr, Support]:
        """The logarithm, and the support without any stretch at an end where the formula is zero."""
        if _is_total(formula) and proved_sign(with_known_signs(formula), domain_of(*support)) == 1:
            return log_of(formula, domain_of(*support)), support
        found = self.stretches(formula, split(support, [*singular_points(formula, support), *zeros(formula, support)]))
        if not any(stretch.alive for stretch in found):
            raise DensityError(f"{self.name} is zero {self.between(support)}; a density is positive somewhere")
        for point, side in zip(support, (1, -1), strict=True):
            self.require_no_late_sign_change(formula, point, side)
        return _assembled(formula, found)

    def stretches(self, formula: sp.Expr, parts: Sequence[Support]) -> list[_Stretch]:
        """Refuses the formula at the fault nearest to 0."""
        branches = {part: branch_on(formula, part) for part in parts}
        nearest_first = sorted(parts, key=lambda part: remoteness(inner_point(part)))
        alive = {part: self.is_positive(branches[part], part) for part in nearest_first}
        return [_Stretch(part, branches[part], alive[part]) for part in parts]

    def is_positive(self, branch: sp.Expr, part: Support) -> bool:
        """True, or False where the formula is zero. Anything else is refused."""
        if branch.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise self.refuse("infinite or not defined", part)
        found = sign_on(branch, part)
        if found is None and (names := sorted(map(str, branch.free_symbols - {Z}))):
            raise Undecided(
                f"cannot tell that {self.name} is positive {self.between(part)} for all values of {', '.join(names)}; "
                "give them values, or narrow them with assume="
            )
        if found is None or found < 0:
            raise self.refuse("not real" if found is None else "negative", part)
        return found > 0

    def require_no_late_sign_change(self, formula: sp.Expr, point: sp.Expr, side: int) -> None:
        """A numerical search for zeros has a finite range, so ask the expansion about what lies beyond it."""
        if not is_infinite(point) or never_negative(formula) or formula.is_rational_function(Z):
            return
        try:
            negative = sign(formula, X, where=path_to(point, side)) < 0
        except Oscillates:
            negative = True
        except (Unsettled, DependsOnParameters):
            return  # this only adds to the search, which found nothing
        if negative:
            raise DensityError(f"{self.name} is negative as {self.variable} tends to {point}; correct the formula")

    def integrability(self, kernel: sp.Expr, support: Support) -> tuple[sp.Basic, ...]:
        """What the parameters must satisfy for the integral to be finite."""
        needed: list[sp.Basic] = []
        for point, side in doubtful_approaches(kernel, support):
            with assuming(needed):
                needed += self.integrability_at(kernel, point, side)
        return tuple(needed)

    def integrability_at(self, kernel: sp.Expr, point: sp.Expr, side: int) -> tuple[sp.Basic, ...]:
        try:
            holds = sp.true if is_integrable(kernel, point, side) else sp.false
        except Unsettled as doubt:
            raise Undecided(f"cannot tell whether {self.name} is integrable {self.place(point)}: {doubt}") from None
        except DependsOnParameters:
            holds = sp.Or(*(case for case, finite in cases(lambda: is_integrable(kernel, point, side)) if finite))
        if holds is sp.false:
            raise DensityError(f"{self.name} is not integrable {self.place(point)}; correct it or its support")
        return () if holds is sp.true else tuple(sorted(sp.And.make_args(holds), key=sp.default_sort_key))


def _is_total(formula: sp.Expr) -> bool:
    """Whether the formula has a finite value throughout: every Piecewise ends with True, and nothing is infinite."""
    open_ended = any(node.args[-1].cond is not sp.true for node in formula.atoms(sp.Piecewise))
    return not open_ended and not formula.has(sp.oo, -sp.oo)


def _stays_zero(formula: sp.Expr, part: Support) -> bool:
    """Whether a formula that is zero where `part` was examined is so throughout, though its branches may alternate."""
    if restricted(formula, domain_of(*part)) == 0:
        return True
    paths = [path_to(end, side) for end, side in zip(part, (1, -1), strict=True) if is_infinite(end)]
    try:
        return bool(paths) and all(eventually(formula, X, where=path) == 0 for path in paths)
    except (Unsettled, Oscillates):
        return False  # the stretch stays in the support, where the formula itself says what it is


def _assembled(formula: sp.Expr, stretches: list[_Stretch]) -> tuple[sp.Expr, Support]:
    # If branches alternate without end, only the nearest were examined, and the outermost stretch says nothing.
    endless = any(node.has(*PERIODIC) for node in formula.atoms(*BRANCHING)) or formula.has(sp.floor, sp.ceiling)
    kept = [i for i, (part, _, alive) in enumerate(stretches) if alive or (endless and not _stays_zero(formula, part))]
    stretches = stretches[kept[0] : kept[-1] + 1]
    support = stretches[0].part[0], stretches[-1].part[1]
    domain = domain_of(*support)
    if not endless and len({stretch.branch for stretch in stretches}) == 1:
        return log_of(stretches[0].branch, domain), support
    if endless or (
        _is_total(formula) and all(stretch.alive for stretch in stretches) and not formula.has(sp.Heaviside)
    ):
        return log_of(restricted(formula, domain), domain), support
    logs = [log_of(branch, domain_of(*part)) if alive else -sp.oo for part, branch, alive in stretches]
    ends = [sp.Le(Z, as_exact(stretch.part[1]), evaluate=False) for stretch in stretches[:-1]]
    return build.piecewise(zip(logs, [*ends, sp.true], strict=True)), support
