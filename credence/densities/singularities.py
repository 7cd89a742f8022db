"""The points at which an expression in Z stops being analytic.

Each function is singular where some quantity is zero: its argument for `log` and `Abs`, the difference of two
arguments for `Max`. Those zeros are found in closed form if possible, else branch by branch, else numerically.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations, pairwise

import sympy as sp
from sympy.core.relational import Relational

from credence.asymptotics import current_facts
from credence.budget import guarded
from credence.densities.constants import Support, by_value, in_order, is_infinite, known_order, may_lie_inside
from credence.densities.roots import exact_zeros, nearby_integers
from credence.densities.scan import numerical_zeros, sign_at
from credence.errors import Undecided
from credence.formulas import build
from credence.formulas.enclosure import beside, domain_of, enclose, never_negative, proved_sign
from credence.formulas.functions import Stated
from credence.formulas.pieces import resolved
from credence.formulas.symbols import Z

_AT_ZERO = {"log", "Abs", "sign", "Heaviside", "Ei", "coth", "csch", "acot"}
_AT_ZERO_OF_SECOND = {"besselk", "besseli", "besselj", "expint", "uppergamma", "lowergamma"}
_AT_PLUS_AND_MINUS_ONE = {"asin", "acos", "atanh", "acosh", "erfinv"}
_AT_NEGATIVE_INTEGERS = {"gamma", "loggamma", "polygamma", "beta"}
_STEPS = 32


def _critical(node: sp.Basic, support: Support) -> list[sp.Expr]:
    """The quantities at whose zeros the node itself is singular."""
    name, args = type(node).__name__, node.args
    if isinstance(node, Relational | sp.Max | sp.Min):
        return [a - b for a, b in combinations(args, 2)]
    if isinstance(node, Stated):
        return [args[0] - kink for kink in node.law.kinks]
    if node.is_Pow:
        return [] if node.exp.is_Integer and node.exp.p > 0 else [node.base]
    if name in _AT_ZERO or name in _AT_ZERO_OF_SECOND:
        return [args[name in _AT_ZERO_OF_SECOND]]
    if name in _AT_PLUS_AND_MINUS_ONE:
        return [args[0] - 1, args[0] + 1]
    if name in ("tan", "sec", "cot", "csc"):
        return [(sp.cos if name in ("tan", "sec") else sp.sin)(args[0])]
    if name in ("floor", "ceiling"):
        return [args[0] - k for k in nearby_integers(args[0], support, _STEPS)]
    if name in _AT_NEGATIVE_INTEGERS:
        return [arg - k for arg in args if arg.has(Z) for k in nearby_integers(arg, support) if k <= 0]
    if name in ("betainc", "betainc_regularized"):
        return [end - k for end in args[2:] for k in (0, 1)]
    shifts = {"factorial": (-1, -2), "zeta": (1,), "erfcinv": (0, 2), "LambertW": (-1 / sp.E,)}
    if name == "hyper" and len(node.ap) > len(node.bq):
        return [args[-1] - 1]
    return [args[-1] - shift for shift in shifts.get(name, ())]


def _candidates(expr: sp.Basic, support: Support) -> Iterator[sp.Expr]:
    if not expr.has(Z):
        return
    if isinstance(expr, sp.Piecewise):
        yield from _candidates_of_pieces(expr, support)
        return
    for arg in expr.args:
        yield from (point for point in singular_points(arg, support) if _shows_through(expr, arg, point))
    for quantity in _critical(expr, support):
        yield from zeros(quantity, support)


def _shows_through(node: sp.Basic, arg: sp.Expr, point: sp.Expr) -> bool:
    """False if the node is proved to ignore its argument near the point, as Max(|z|, 2) and |z| < 2 do near 0."""
    if not isinstance(node, Relational | sp.Max | sp.Min) or point.free_symbols:
        return True
    near, winning = beside(point, 0), 1 if isinstance(node, sp.Max) else -1
    signs = [proved_sign(other - arg, near) for other in node.args if other is not arg]
    return not any(signs) if isinstance(node, Relational) else winning not in signs


def _candidates_of_pieces(expr: sp.Piecewise, support: Support) -> Iterator[sp.Expr]:
    """A piece's own singularities count only where that piece applies."""
    switches = [point for _, where in expr.args for point in singular_points(where, support)]
    yield from switches
    if expr.free_symbols.union(*(end.free_symbols for end in support)) != {Z}:
        yield from (point for value, _ in expr.args for point in singular_points(value, support))
        return
    for part in split(support, switches):
        conditions = ((value, branch_on(where, part)) for value, where in expr.args)
        yield from singular_points(build.piecewise(conditions), part)


def singular_points(expr: sp.Basic, support: Support) -> tuple[sp.Expr, ...]:
    """The points strictly inside `support` where `expr` may not be analytic; a `Float` has no closed form.

    >>> singular_points(abs(Z - 1) + sp.log(Z**2 + 1) + 1 / (Z**2 - 2), (0, sp.oo))
    (1, sqrt(2))
    """
    return () if expr.is_Atom else _singular_points(expr, sp.Tuple(*support).args, current_facts())


@lru_cache(maxsize=4096)
def _singular_points(expr: sp.Basic, support: Support, facts: object) -> tuple[sp.Expr, ...]:
    return in_order(_candidates(expr, support))


def breakpoints_of(log_kernel: sp.Expr, support: Support) -> tuple[sp.Expr, ...]:
    """The singular points, each as an exact number."""
    return tuple(map(as_exact, singular_points(log_kernel, support)))


def as_exact(point: sp.Expr) -> sp.Expr:
    """A rational in place of a point that is known only numerically."""
    return sp.Rational(point) if point.is_Float else point


def zeros(expr: sp.Expr, support: Support, smooth: bool = False) -> list[sp.Expr]:
    """The isolated zeros strictly inside `support`, and the ends of stretches on which `expr` is zero.

    `smooth` says that the support has already been cut at the singular points.
    """
    if expr.has(sp.I):
        return _zeros_through_complex(expr, support)
    if expr.free_symbols - {Z} and proved_sign(with_known_signs(expr), domain_of(*support)):
        return []
    found = exact_zeros(expr, support, _zeros_of_smooth if smooth else _zeros_by_branch)
    return [point for point in found if may_lie_inside(point, support)]


def _zeros_through_complex(expr: sp.Expr, support: Support) -> list[sp.Expr]:
    """A complex function is taken to miss zero unless it is linear. A sum or a part may be real, so is searched."""
    if not expr.has(Z):
        return []
    if expr.is_Mul or expr.is_Pow or isinstance(expr, sp.Abs):
        return [point for part in (expr.args if expr.is_Mul else expr.args[:1]) for point in zeros(part, support)]
    constant, rest = expr.as_independent(Z, as_Add=True)
    if (rest / Z).is_number:
        root = -constant * Z / rest
        return [root] if root.is_real and may_lie_inside(root, support) else []
    _require_numbers(expr, support)
    return numerical_zeros(expr, support) if isinstance(expr, sp.Add | sp.re | sp.im) else []


def _zeros_by_branch(expr: sp.Expr, support: Support) -> list[sp.Expr]:
    inner = singular_points(expr, support)
    parts = split(support, inner)
    return [*inner, *(point for part in parts for point in zeros(branch_on(expr, part), part, smooth=True))]


def _zeros_of_smooth(expr: sp.Expr, support: Support) -> list[sp.Expr]:
    if isinstance(expr, sp.gamma | sp.factorial | sp.beta):
        return []
    if expr.is_Add and all(never_negative(with_known_signs(term), domain_of(*support)) for term in expr.args):
        return zeros(expr.args[0], support, smooth=True)
    _require_numbers(expr, support)
    return numerical_zeros(expr, support)


def split(support: Support, points: Iterable[sp.Expr]) -> list[Support]:
    """The intervals into which the points cut `support`."""
    return list(pairwise([support[0], *sorted(in_order(points), key=by_value), support[1]]))


def inner_point(support: Support) -> sp.Expr:
    """A point well inside the interval, and of no special kind."""
    low, high = map(as_exact, support)
    step = sp.Rational(19, 41)
    if is_infinite(low):
        return step if is_infinite(high) else high - step
    return low + step if is_infinite(high) else low + step * (high - low)


def branch_on(expr: sp.Basic, part: Support) -> sp.Basic:
    """The branch that `expr` takes on an interval with none of its singular points."""
    steps = [node for node in expr.atoms(sp.floor, sp.ceiling) if node.free_symbols == {Z}]
    expr = (
        build.substitute(expr, {step: build.substitute(step, {Z: inner_point(part)}) for step in steps})
        if steps
        else expr
    )
    return resolved(expr, lambda quantity: sign_on(quantity, part))


def sign_on(expr: sp.Expr, part: Support) -> int | None:
    """The sign of an expression that keeps one sign on an interval; None if it is not real there."""
    if not expr.has(Z):
        return None if expr.is_extended_real is False else known_order(expr, sp.S.Zero)
    if sign := proved_sign(with_known_signs(expr), domain_of(*part)):
        return sign
    point = inner_point(part)
    if sign := proved_sign(expr, enclose(point) or domain_of(*part)):
        return sign
    if expr.free_symbols != {Z} or point.free_symbols:
        return _symbolic_sign(build.substitute(expr, {Z: point}))
    return sign_at(expr, point)


def _symbolic_sign(value: sp.Expr) -> int | None:
    signs = [_symbolic_sign(factor) for factor in value.args] if value.is_Mul else [proved_sign(value)]
    if not value.is_Mul and signs == [None]:
        return known_order(guarded(sp.expand_multinomial, value), sp.S.Zero)
    return None if None in signs else math.prod(filter(None, signs)) * all(signs)


def with_known_signs(expr: sp.Expr) -> sp.Expr:
    """`expr` with each constant that the assumptions make positive, such as 1 - w, as a positive symbol."""
    sums = [node for node in expr.atoms(sp.Add) if node.free_symbols and not node.has(Z) and not proved_sign(node)]
    signs = {node: sign for node in sums if (sign := known_order(node, sp.S.Zero))}
    return build.substitute(expr, {node: sign * sp.Dummy(positive=True) for node, sign in signs.items()})


def _require_numbers(expr: sp.Expr, support: Support) -> None:
    if names := sorted(map(str, sp.Tuple(expr, *support).free_symbols - {Z})):
        raise Undecided(
            f"cannot tell where {expr} is zero for all values of {', '.join(names)}; give values, or use assume="
        )
