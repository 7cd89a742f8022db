import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import exp, log

from credence.errors import CredenceError
from credence.formulas.compile import compile_expression
from credence.formulas.functions import erfc
from credence.formulas.symbols import Z

LOG_10 = math.log(10)
KERNELS = [
    -2 * log(1 + Z**2 / 3),
    -Z - exp(-Z),
    log((1 - exp(-(Z**2) / 2)) / Z**2),
    log(exp(Z**2 / 2) * sp.expint(1, Z**2 / 2)),
    log(erfc(-3 * Z)),
    log(1 + sp.erf(Z)),
    log(9 * exp(-(Z**2) / 2) + 1 / (1 + (Z - 3) ** 2)),
    log(sp.sqrt(1 + Z**2) - Z),
    log(Z / (exp(Z) - 1)),
    log(exp(-abs(Z)) - exp(-2 * abs(Z)) / 2),
    log(1 - sp.tanh(Z)),
    -log(sp.cosh(Z)),
    log(sp.besselk(sp.Rational(1, 3), abs(Z))),
    log(sp.uppergamma(sp.Rational(7, 3), abs(Z))),
    log(abs(sp.gamma(1 + sp.I * Z))),
    log(sp.hyper([sp.Rational(3, 2)], [sp.S.Half], Z**2 / (1 + Z**2))),
    sp.Piecewise((-(Z**2) / 2, abs(Z) <= 2), (-log(abs(Z)) - 4 * log(log(abs(Z))), True)),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_agrees_with_the_plain_formula_at_high_precision(kernel):
    points, plain = [1e-9, 0.3, -1, 2, -7.5, 25], sp.lambdify(Z, kernel, "mpmath")
    doubles, precise = compile_expression(kernel, [Z])(points), compile_expression(kernel, [Z], 30)
    with mpmath.workdps(120):
        for x, rounded in zip(points, doubles, strict=True):
            truth = mpmath.re(plain(mpmath.mpf(x)))
            assert abs(rounded - truth) <= 2e-13 * max(1, abs(truth))
            assert abs(precise(x) - truth) <= 1e-30 * max(1, abs(truth))


@pytest.mark.parametrize(
    ("kernel", "x", "truth"),
    [
        (log(1 + Z**2), 1e300, 600 * LOG_10),
        (log(exp(Z**2 / 2) * sp.expint(1, Z**2 / 2)), 1e300, math.log(2) - 600 * LOG_10),
        (log(sp.sqrt(1 + Z**2) - Z), 1e200, -math.log(2) - 200 * LOG_10),
        (log(sp.atan(Z) + sp.pi / 2), -1e300, -300 * LOG_10),
        (log(Z / (exp(Z) - 1)) + Z, 1e30, 30 * LOG_10),
        (Z**4 / (1 + Z**2) ** 2, 1e100, 1),
        (Z**2 * (8 * Z**2 / (9 * (Z**2 / 3 + 1) ** 2) - 4 / (3 * (Z**2 / 3 + 1))), 1e100, 4),
        (Z / sp.sqrt(1 + Z**2), 1e200, 1),
        (-((Z / 10**200) ** 2), 3e200, -9),
        (log((1 - exp(-(Z**2) / 2)) / Z**2), 0, -math.log(2)),
        (log(1 - Z**2), 1, -math.inf),
    ],
    ids=str,
)
def test_far_tails_and_removable_points(kernel, x, truth):
    assert compile_expression(kernel, [Z])(x) == pytest.approx(truth, rel=1e-12)


def test_arguments_broadcast_and_increments_do_not_cancel():
    a, t = sp.symbols("a t", real=True)
    increment = compile_expression(abs(a + t) - abs(a), [a, t])
    assert increment(np.array([[1e17], [-1e300]]), [0.5, 2]).tolist() == [[0.5, 2], [-0.5, -2]]


def test_a_free_parameter_is_refused():
    with pytest.raises(CredenceError, match="nu"):
        compile_expression(Z * sp.Symbol("nu"), [Z])
