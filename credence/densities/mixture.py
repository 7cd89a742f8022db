"""Weighted sums of densities."""

from collections.abc import Sequence

import sympy as sp

from credence.asymptotics import assuming
from credence.densities.base import Density
from credence.densities.constants import Support, by_value, condition, require
from credence.errors import DensityError
from credence.formulas import build
from credence.formulas.functions import Stated
from credence.formulas.logarithm import log_of
from credence.formulas.printing import brief_text
from credence.formulas.symbols import Z

_CONSTANT_DIGITS = 60


def mixture(name: str, components: Sequence[tuple[sp.Expr, Density]]) -> Density:
    """The mixture with weights in these proportions. A constant with no closed form is computed to 60 digits."""
    present = [(weight, law) for weight, law in components if weight != 0]
    if not present:
        raise DensityError(f"every weight in {name} is 0; give a positive one")
    assumptions = [statement for _, law in present for statement in law.assumptions]
    for weight, law in present:
        refusal = f"the weight of {law.name} is {brief_text(weight)}; weights must be positive and finite"
        assumptions += require(sp.false if weight.is_real is False else condition(sp.Gt, weight), refusal)
    if len(present) == 1:
        return present[0][1]
    laws = [law for _, law in present]
    with assuming(assumptions):
        support = (
            min((law.support[0] for law in laws), key=by_value),
            max((law.support[1] for law in laws), key=by_value),
        )
    marks = [law.known_landmarks for law in laws]
    return Density(
        name,
        log_of(sp.Add(*(weight * _term(law, support) for weight, law in present))),
        support,
        build.logarithm(sp.Add(*(weight for weight, _ in present))),
        tuple(dict.fromkeys(assumptions)),
        known_landmarks=None if None in marks else tuple(dict.fromkeys(mark for own in marks for mark in own or ())),
    )


def _term(law: Density, support: Support) -> sp.Expr:
    """The normalised density, written as 0 where it ends before `support` does."""
    value = build.exponential(-_log_normaliser(law)) * _exp_of(law.log_kernel)
    ends = zip((sp.Gt, sp.Lt), law.support, support, strict=True)
    inside = sp.And(*(relation(Z, end, evaluate=False) for relation, end, outer in ends if end != outer))
    return build.piecewise([(value, inside), (sp.S.Zero, sp.true)])


def _log_normaliser(law: Density) -> sp.Expr:
    if law.log_normaliser is not None:
        return law.log_normaliser
    return sp.Rational(sp.Float(law.log_constant(None if law.log_kernel.has(Stated) else _CONSTANT_DIGITS), 70))


def _exp_of(kernel: sp.Expr) -> sp.Expr:
    if isinstance(kernel, sp.Piecewise):
        return build.piecewise((_exp_of(value), where) for value, where in kernel.args)
    return build.exponential(kernel)
