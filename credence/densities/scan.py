"""A numerical search for the zeros of a smooth expression whose zeros have no closed form.

Samples spread geometrically from each feature and each end. A change of sign between two brackets a zero, and a dip in
the size between three is followed down in case it touches or crosses zero. This is a search, not a proof.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import sympy as sp

from credence.asymptotics import sign_of_constant
from credence.densities.constants import Support, is_infinite
from credence.densities.features import PERIODIC, features
from credence.densities.probe import THOROUGH, context, probe
from credence.densities.roots import PERIODS, ROOT_DIGITS
from credence.errors import Undecided
from credence.formulas import build
from credence.formulas.enclosure import enclose
from credence.formulas.symbols import Z

Sample = tuple[Any, Any]

_ROOT_BITS = 416
_INWARD = [2.0**-k for k in (1, 2, 3, 5, 8, 12, 20, 32)]
_OUTWARD = [2 ** (k / 2) for k in (*range(13), 14, 16, 19, 22, 26, 32, 40, 52, 66, 80)]
_SAMPLES_PER_UNIT = 2
_SECANT_AFTER = (2, 24)
_MOST_DIPS = 40
_MOST_ZEROS = 2 * PERIODS


def sign_at(expr: sp.Expr, point: sp.Expr) -> int | None:
    """The sign of the value at an exact point, or None if it is not real."""
    if (value := probe(expr, point, THOROUGH)) is None:
        return sign_of_constant(build.substitute(expr, {Z: point}))
    return None if value.imag else int(value > 0) - int(value < 0)


def _value(expr: sp.Expr, z: Any) -> Any:
    """The real value to a few digits, by interval arithmetic in doubles if that suffices. None if unknown."""
    double = float(z)
    if double == z and (bounds := enclose(expr, (double, double))) and bounds[1] - bounds[0] < 1e-6 * abs(bounds[0]):
        return bounds[0]
    value = probe(expr, z)
    return None if value is None or value.imag else value


def _rays(expr: sp.Expr, support: Support) -> Iterator[list[Any]]:
    """Runs of points. Each leads away from the ordinary, so it can be dropped once values are lost."""
    ctx = context(_ROOT_BITS)
    length = support[1] - support[0]
    starts = [(end, sp.S.One if is_infinite(length) else length / 4) for end in support if not is_infinite(end)]
    for centre, width in (*features(expr, support), *starts) or [(sp.S.Zero, sp.S.One)]:
        origin, unit = probe(Z, centre, [_ROOT_BITS]), probe(Z, width, [_ROOT_BITS])
        yield [origin]
        yield from (
            [origin + side * unit * step for step in steps] for side in (-1, 1) for steps in (_INWARD, _OUTWARD)
        )
    origin = ctx.mpf(sp.Min(sp.Max(0, support[0]), support[1]).evalf())
    for wave in expr.atoms(*PERIODIC):
        slope = wave.args[-1].as_independent(Z, as_Add=True)[1] / Z
        step = ctx.mpf(1 / abs(slope).evalf() if slope.is_number and slope != 0 else 1) / _SAMPLES_PER_UNIT
        count = round(4 * math.pi * PERIODS * _SAMPLES_PER_UNIT)
        yield from ([origin + k * step] for k in range(-count, count))


def _samples(expr: sp.Expr, support: Support) -> list[Sample]:
    low, high = (float(end) if is_infinite(end) else probe(Z, end, [_ROOT_BITS]) for end in support)
    known: dict[Any, Any] = {}
    for ray in _rays(expr, support):
        misses = 0
        for z in (z for z in ray if low < z < high and z not in known):
            if (value := _value(expr, z)) is not None:
                known[z] = value
            elif (misses := misses + 1) == 2:
                break
    return sorted(known.items())


def _crossing(expr: sp.Expr, a: Any, b: Any) -> Any:
    """A zero between two points at which the signs differ: by the secant method if it is simple, else by bisection."""
    ctx = context(_ROOT_BITS)

    def value(z: Any) -> Any:
        return ctx.mpf((probe(expr, z, [_ROOT_BITS + 64]) or 0).real)

    positive, tolerance = value(a) > 0, ctx.ldexp(abs(b - a), 40 - _ROOT_BITS)
    for step in range(_ROOT_BITS):
        if step in _SECANT_AFTER:
            guess = ctx.findroot(value, (a, b), solver="anderson", verify=False, tol=tolerance**2, maxsteps=14)
            if min(a, b) < guess < max(a, b) and value(guess - tolerance) * value(guess + tolerance) <= 0:
                return guess
        if not (at_middle := value(middle := (a + b) / 2)):
            break
        a, b = (middle, b) if (at_middle > 0) == positive else (a, middle)
    return middle


def _zeros_in_dip(expr: sp.Expr, left: Sample, middle: Sample, right: Sample) -> list[Any]:
    """Follows a dip down, by halving the wider side, until it levels out above zero, crosses it or touches it."""
    side = 1 if middle[1] > 0 else -1
    for step in range(3 * _ROOT_BITS):
        if step > 3 and max(side * left[1], side * right[1]) < 1.5 * side * middle[1]:
            return []
        wide_right = right[0] - middle[0] > middle[0] - left[0]
        z = (middle[0] + (right if wide_right else left)[0]) / 2
        if (value := probe(expr, z, (96, 2 * _ROOT_BITS))) is None or not value:
            return [z]
        if side * value.real < 0:
            return [_crossing(expr, left[0], z), _crossing(expr, z, right[0])]
        new = (z, value.real)
        if side * new[1] < side * middle[1]:
            left, middle, right = (middle, new, right) if wide_right else (left, new, middle)
        else:
            left, right = (left, new) if wide_right else (new, right)
    return [middle[0]]


def _exact_if_simple(expr: sp.Expr, root: Any) -> sp.Expr:
    """The root as a short fraction or multiple of π if it is one, and otherwise as a `Float`."""
    approximate = sp.Float(root, ROOT_DIGITS)
    for unit in (sp.S.One, sp.pi):
        candidate = sp.Rational((approximate / unit).evalf(ROOT_DIGITS)).limit_denominator(10**12) * unit
        if abs((candidate - approximate).evalf(5, maxn=2 * ROOT_DIGITS)) < 1e-35 and not probe(
            expr, candidate, THOROUGH
        ):
            return candidate
    return approximate


@lru_cache(maxsize=256)
def numerical_zeros(expr: sp.Expr, support: Support) -> list[sp.Expr]:
    """The zeros that the search finds in an interval on which `expr` is smooth.

    >>> numerical_zeros(sp.exp(Z) - 1 - Z, (-sp.oo, sp.oo))
    [0]
    """
    samples = _samples(expr, support)
    brackets = [(a, b) for (a, before), (b, after) in pairwise(samples) if (before > 0) != (after > 0)]
    nearest = sorted(brackets, key=lambda bracket: abs(bracket[0]))[:_MOST_ZEROS]
    roots = [_crossing(expr, *bracket) for bracket in nearest]
    triples = zip(samples, samples[1:], samples[2:], strict=False)
    dips = [(a, m, b) for a, m, b in triples if m[1] and a[1] / m[1] > 1 + 1e-5 and b[1] / m[1] >= 1]
    for dip in sorted(dips, key=lambda dip: abs(dip[1][0]))[:_MOST_DIPS]:
        roots += _zeros_in_dip(expr, *dip) if len(roots) < _MOST_ZEROS else []
    return [_exact_if_simple(expr, root) for root in (*roots, *(z for z, value in samples if not value))]


def local_power(log_kernel: sp.Expr, point: sp.Expr, side: int) -> sp.Rational:
    """The p for which the kernel is like |z - point|^p on one side of a point that is known only numerically."""
    from credence.formulas.compile import compile_expression

    evaluate = compile_expression(log_kernel, [Z], digits=30)
    values = [evaluate(sp.Rational(point) + side * sp.Rational(1, 10**k)) for k in (20, 35, 50)]
    first, second = (float(near - nearer) / (15 * math.log(10)) for near, nearer in pairwise(values))
    if abs(first - second) < 1e-6:
        return sp.Rational(round(second * 10**6), 10**6)
    if values[2] == -math.inf or min(first, second) > 0:
        return sp.S.One
    if max(first, second) < -1.1 or min(first, second) > -0.9:
        return sp.Rational(max(second, -2))
    raise Undecided(f"cannot tell whether the pole near z = {point.evalf(6)} is integrable; write it as a factor")
