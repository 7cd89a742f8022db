"""Hypergeometric series, and the functions built on them, near their singular points.

Formulas follow the NIST Digital Library of Mathematical Functions, chapters 6-8, 10, 13 and 15. In every rule `w` tends
to infinity and `e` to zero.
"""

# A constant is Any, so mypy takes a form combined with one for Any too.
# mypy: disable-error-code="no-any-return"

import math
from collections.abc import Callable, Hashable, Sequence

import sympy as sp
from gmpy2 import fac, mpq

from credence.asymptotics.constants import (
    ONE,
    ZERO,
    Constant,
    as_sympy,
    constant,
    is_integer,
    raised,
    real_and_imaginary,
    sign_of,
)
from credence.asymptotics.dominance import lead
from credence.asymptotics.doubts import Unsettled
from credence.asymptotics.elementary import HALF, big_o, cos_and_sin, exp, log, power, sign
from credence.asymptotics.forms import Form, Taylor
from credence.asymptotics.streams import apply

PI, ROOT_PI, EULER = constant(sp.pi), constant(sp.sqrt(sp.pi)), constant(sp.EulerGamma)
_LONGEST_POLYNOMIAL = 30


def gamma(c: Constant) -> Constant:
    return constant(sp.gamma(as_sympy(c)))


def _digamma(c: Constant) -> Constant:
    return constant(sp.expand_mul(sp.digamma(as_sympy(c))))


def _is_pole(c: Constant) -> bool:
    """Whether Γ is infinite at c."""
    return bool(c <= 0) if is_integer(c) else _has_parameters(c) and sign_of(c) <= 0 and not _is_fractional(c)


def _has_parameters(c: Constant) -> bool:
    return bool(as_sympy(c).free_symbols)


def _is_fractional(c: Constant) -> bool:
    if _has_parameters(c):
        raise Unsettled(f"the expansion depends on whether {as_sympy(c)} is an integer; give it a value")
    return not is_integer(c) and sign_of(c - constant(sp.floor(as_sympy(c)))) != 0


def _over_gamma(c: Constant) -> Constant:
    return ZERO if _is_pole(c) else ONE / gamma(c)


def _rising(c: Constant, k: int) -> Constant:
    return math.prod((c + mpq(i) for i in range(k)), start=ONE)


def _coefficient(above: Sequence[Constant], below: Sequence[Constant], k: int) -> Constant:
    return math.prod((_rising(a, k) for a in above), start=ONE) / math.prod(_rising(b, k) for b in (*below, ONE))


def _polynomial(coefficient: Callable[[int], Constant], degree: int, argument: Form) -> Form:
    total = argument.field.term(ZERO)
    for k in range(degree, -1, -1):
        total = total * argument + coefficient(k)
    return total


def _degree(above: Sequence[Constant]) -> int | None:
    """The degree of the series if it ends soon."""
    return min((int(-a) for a in above if is_integer(a) and -_LONGEST_POLYNOMIAL <= a <= 0), default=None)


def series(above: Sequence[Constant], below: Sequence[Constant], e: Form, tag: Hashable = None) -> Form:
    """pFq(above; below; e). Where it diverges, `tag` names the function that it is asymptotic to."""
    if (degree := _degree(above)) is not None:
        return _polynomial(lambda k: _coefficient(above, below, k), degree, e)
    return apply(Taylor((tuple(above), tuple(below), tag), lambda k: _coefficient(above, below, k)), e)


def _direction(w: Form) -> tuple[int, int]:
    """The signs of the real and imaginary parts of the leading coefficient."""
    found = lead(w)
    assert found is not None
    real, imaginary = real_and_imaginary(found.coefficient)
    return sign_of(real), sign_of(imaginary)


def _slowly_vanishing(e: Form) -> Form:
    """A remainder that covers every positive power of e, for when a symbolic order hides which power comes next."""
    return big_o(power(log(e), -2 * ONE))


def erfc_far(w: Form) -> Form:
    real, imaginary = _direction(w)
    if real < 0:
        return -erfc_far(-w) + 2
    inverse = power(w, -ONE)
    tag = ("erfc", imaginary if real == 0 else None)
    return exp(-w * w) * inverse * (ONE / ROOT_PI) * series([HALF, ONE], [], -inverse * inverse, tag)


def erfi_far(w: Form) -> Form:
    inverse = power(w, -ONE) * sign(w)
    return exp(w * w) * inverse * (sign(w) / ROOT_PI) * series([HALF, ONE], [], inverse * inverse, "erfi")


def erf_near_zero(e: Form, square: int = -1) -> Form:
    """erf, or erfi if `square` is 1."""
    return e * (2 / ROOT_PI) * series([HALF], [3 * HALF], e * e * square)


def expint_far(w: Form, order: Constant) -> Form:
    real, imaginary = _direction(w)
    if real < 0 and imaginary == 0:
        raise Unsettled("expint and uppergamma are not real far out on the negative axis")
    inverse = power(w, -ONE)
    return exp(-w) * inverse * series([order, ONE], [], -inverse, ("expint", imaginary if real < 0 else None))


def expint_near_zero(e: Form, order: Constant) -> Form:
    if _has_parameters(order) and sign_of(order - ONE) > 0:
        return _slowly_vanishing(e) + ONE / (order - ONE)
    if not (is_integer(order) and order > 0):
        rest = series([ONE - order], [2 - order], -e) * (ONE / (ONE - order))
        return power(e, order - ONE) * gamma(ONE - order) - rest
    n = int(order)
    regular = Taylor(("expint", n), lambda k: mpq((-1) ** k, fac(k) * (n - 1 - k)) if k != n - 1 else ZERO)
    return power(-e, order - 1) * (ONE / fac(n - 1)) * (-log(e) + _digamma(order)) + apply(regular, e)


def lowergamma_near_zero(e: Form, shape: Constant) -> Form:
    return power(e, shape) * (ONE / shape) * series([shape], [shape + ONE], -e)


def ei_far(w: Form) -> Form:
    if sign(w) < 0:
        return -expint_far(-w, ONE)
    return exp(w) * power(w, -ONE) * series([ONE, ONE], [], power(w, -ONE), "Ei")


def ei_near_zero(e: Form) -> Form:
    return -expint_near_zero(-e, ONE) if sign(e) < 0 else log(e) + EULER + e * series([ONE, ONE], [2 * ONE] * 2, e)


def besselk_far(w: Form, order: Constant) -> Form:
    _require_positive(w)
    rest = series([HALF + order, HALF - order], [], power(w, -ONE) * -HALF, "K")
    return exp(-w) * power(w, -HALF) * raised(PI * HALF, HALF) * rest


def besseli_far(w: Form, order: Constant) -> Form:
    if sign(w) < 0 and is_integer(order):
        return besseli_far(-w, order) * (-1) ** int(abs(order))
    above = [HALF + order, HALF - order]
    rest = series(above, [], power(w, -ONE) * HALF, ("I", order))
    if _degree(above) is not None:  # the series ends, and the recessive exponential is all that it leaves out
        rest += exp(w * -2) * series(above, [], power(w, -ONE) * -HALF) * -constant(sp.sin(sp.pi * as_sympy(order)))
    return exp(w) * power(w, -HALF) * raised(2 * PI, -HALF) * rest


def besselj_far(w: Form, order: Constant) -> Form:
    if sign(w) < 0 and is_integer(order):
        return besselj_far(-w, order) * (-1) ** int(abs(order))
    inverse = power(w, -ONE)
    low, high, square = (HALF - order) * HALF, (HALF + order) * HALF, -inverse * inverse
    even = series([low, low + HALF, high, high + HALF], [HALF], square, "P")
    odd = series([low + HALF, low + ONE, high + HALF, high + ONE], [3 * HALF], square, "Q") * inverse
    cosine, sine = cos_and_sin(w - PI * high)
    return power(w, -HALF) * raised(2 / PI, HALF) * (cosine * even + sine * odd * (2 * low * high))


def besseli_near_zero(e: Form, order: Constant, square: int = 1) -> Form:
    """I, or J if `square` is -1."""
    if _is_pole(order + ONE):
        return besseli_near_zero(e, -order, square) * square ** int(-order)
    return power(e * HALF, order) * _over_gamma(order + ONE) * series([], [order + ONE], e * e * mpq(square, 4))


def besselk_near_zero(e: Form, order: Constant) -> Form:
    order = order * sign_of(order)
    if _has_parameters(order):
        return power(e * HALF, -order) * (gamma(order) * HALF) * (_slowly_vanishing(e) + ONE)
    quarter = e * e * mpq(1, 4)
    if _is_fractional(order):
        halves = (power(e * HALF, v) * gamma(-v) * series([], [ONE + v], quarter) for v in (order, -order))
        return sum(halves, e.field.term(ZERO)) * HALF
    n = int(order)

    def coefficient(k: int) -> Constant:
        if k < n:
            return mpq((-1) ** k * fac(n - k - 1), fac(k))
        return (_digamma(mpq(k - n + 1)) + _digamma(mpq(k + 1))) * mpq((-1) ** n, fac(k - n) * fac(k))

    regular = power(e * HALF, -order) * HALF * apply(Taylor(("K", n), coefficient), quarter)
    return regular - log(e * HALF) * besseli_near_zero(e, order) * (-1) ** n


def _require_positive(w: Form) -> None:
    if _direction(w)[0] <= 0:
        raise Unsettled("a special function is taken outside the half plane in which its expansion is known")


def hyper_far(w: Form, above: Sequence[Constant], below: Sequence[Constant]) -> Form:
    if _degree(above) is not None:
        return series(above, below, w)
    match len(above), len(below):
        case 0, 1:
            root, rule = power(w * sign(w), HALF), besseli_far if sign(w) > 0 else besselj_far
            return power(root, ONE - below[0]) * gamma(below[0]) * rule(root * 2, below[0] - ONE)
        case 1, 1:
            return _kummer_far(w, above[0], below[0])
        case 2, 1 if sign(w) < 0:
            (a, b), gap = above, power(-w + ONE, -ONE)
            return power(gap, a) * gauss_near_one(-gap, [a, below[0] - b], below)
    raise Unsettled(f"no expansion is known here for {len(above)}F{len(below)} at infinity")


def _kummer_far(w: Form, a: Constant, b: Constant) -> Form:
    if sign(w) < 0:
        return exp(w) * hyper_far(-w, [b - a], [b])
    if _is_pole(a):
        raise Unsettled("the degree of a confluent hypergeometric polynomial is too large")
    rest = series([b - a, ONE - a], [], power(w, -ONE), ("M", a, b))
    dominant = exp(w) * power(w, a - b) * (gamma(b) / gamma(a)) * rest
    return dominant if _degree([b - a, ONE - a]) is None else dominant + big_o(power(w, -a))


def gauss_near_one(e: Form, above: Sequence[Constant], below: Sequence[Constant]) -> Form:
    """2F1 at 1 + e."""
    if _degree(above) is not None:
        return series(above, below, e + ONE)
    if (len(above), len(below)) != (2, 1):
        raise Unsettled(f"no expansion is known here for {len(above)}F{len(below)} at 1")
    (a, b), (c,) = above, below
    excess, gap = c - a - b, -e
    if _is_fractional(excess):
        regular = series([a, b], [ONE - excess], gap) * (gamma(excess) * _over_gamma(c - a) * _over_gamma(c - b))
        singular = series([c - a, c - b], [ONE + excess], gap) * (gamma(-excess) * _over_gamma(a) * _over_gamma(b))
        return (regular + power(gap, excess) * singular) * gamma(c)
    if excess < 0:
        return power(gap, excess) * gauss_near_one(e, [c - a, c - b], below)
    m, upper = int(excess), [a + excess, b + excess]

    def coefficient(k: int) -> Constant:
        digammas = sum(_digamma(u + mpq(k)) for u in upper) - _digamma(mpq(k + 1)) - _digamma(mpq(k + m + 1))
        return _coefficient(upper, [excess + 1], k) * digammas

    first = _polynomial(lambda k: _coefficient([a, b], [ONE - excess], k) * mpq(fac(m - 1)), m - 1, gap)
    second = log(gap) * series(upper, [excess + 1], gap) + apply(Taylor(("2F1", a, b, c), coefficient), gap)
    second *= power(e, excess) * (_over_gamma(a) * _over_gamma(b) / mpq(fac(m)))
    return (first * (_over_gamma(upper[0]) * _over_gamma(upper[1])) - second) * gamma(c)


def beta_near_zero(e: Form, a: Constant, b: Constant) -> Form:
    """The incomplete beta integral from 0 to e."""
    return power(e, a) * (ONE / a) * series([a, ONE - b], [a + ONE], e)
