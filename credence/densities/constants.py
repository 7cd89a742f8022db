"""Order and conditions among exact constants, which may hold symbolic parameters."""

from collections.abc import Iterable
from functools import cmp_to_key

import sympy as sp

from credence.asymptotics import DependsOnParameters, sign_of_constant
from credence.errors import DensityError
from credence.formulas.enclosure import EVERYTHING, enclose, proved_sign
from credence.formulas.pieces import resolved

Support = tuple[sp.Expr, sp.Expr]
REAL: Support = (-sp.oo, sp.oo)
POSITIVE: Support = (sp.S.Zero, sp.oo)
UNIT: Support = (sp.S.Zero, sp.S.One)


def is_infinite(point: sp.Expr) -> bool:
    """Whether the point is one of the two ends of the line."""
    return point is sp.oo or point is -sp.oo


def compare(a: sp.Expr, b: sp.Expr) -> int:
    """The sign of a - b. Either may be infinite."""
    if a == b:
        return 0
    if is_infinite(a) or is_infinite(b):
        return 1 if a is sp.oo or b is -sp.oo else -1
    return proved_sign(a - b) or sign_of_constant(_rational_floats(a - b))


def _rational_floats(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({number: sp.Rational(number) for number in expr.atoms(sp.Float)})


def known_order(a: sp.Expr, b: sp.Expr) -> int | None:
    """The sign of a - b, or None if it depends on the parameters."""
    try:
        return compare(a, b)
    except DependsOnParameters:
        return None


def may_lie_inside(point: sp.Expr, support: Support) -> bool:
    """Whether the point is strictly between the ends, for some values of the parameters."""
    return known_order(point, support[0]) in (1, None) and known_order(point, support[1]) in (-1, None)


def remoteness(point: sp.Expr) -> float:
    """About how far from 0 a point is, for reporting the plainest of several."""
    low, high = enclose(point) or EVERYTHING
    return max(low, -high, 0)


by_value = cmp_to_key(compare)


def in_order(points: Iterable[sp.Expr]) -> tuple[sp.Expr, ...]:
    """The distinct points from left to right, followed by those that hold parameters."""
    distinct = set(points)
    numbers = sorted((point for point in distinct if point.is_number), key=by_value)
    kept = [point for i, point in enumerate(numbers) if i == 0 or compare(point, numbers[i - 1])]
    return (*kept, *sorted(distinct.difference(numbers), key=sp.default_sort_key))


def condition(relation: type, left: sp.Expr, right: sp.Expr | int = 0) -> sp.Basic:
    """The relation as true or false if that holds for all values of the parameters, and otherwise as written."""
    return decided(relation(left, right, evaluate=False))


def decided(statement: sp.Basic) -> sp.Basic:
    """A condition with every comparison in it that can be settled replaced by true or false."""
    return resolved(statement, lambda quantity: known_order(quantity, sp.S.Zero))


def require(statement: sp.Basic, refusal: str) -> tuple[sp.Basic, ...]:
    """What must be assumed of the parameters for the statement to hold. Refuses if it cannot hold."""
    if statement is sp.false:
        raise DensityError(refusal)
    return () if statement is sp.true else tuple(sorted(sp.And.make_args(statement), key=sp.default_sort_key))
