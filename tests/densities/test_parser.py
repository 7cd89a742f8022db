"""The formula language: what it means, and what it refuses."""

import time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from credence import DensityError
from credence.densities import density
from credence.formulas.build import power, substitute
from credence.formulas.functions import erfc
from credence.formulas.parse import exact, parse_formula
from credence.formulas.printing import exact_text
from credence.formulas.symbols import Z

R = sp.Rational


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("-z^2", -(Z**2)),
        ("2^3^2", 512),
        ("2**-1*z", Z / 2),
        ("1/2/4", R(1, 8)),
        ("1/(2/z)", Z / 2),
        ("1 - 2 - 3", -4),
        ("0.1 + .2e1 + 3.", R(51, 10)),
        ("1e-400", R(1, 10**400)),
        ("−z² × π", -sp.pi * Z**2),
        ("e^z * E", sp.E * sp.exp(Z)),
        ("ln(z) + log(8, 2)*0 + abs(-z)", sp.log(Z) + abs(Z)),
        ("max(z, 1) + min(2, 3)", sp.Max(Z, 1) + 2),
        ("gamma(5) + beta(2, 1)", R(49, 2)),
        ("0 < z < 1", sp.Lt(0, Z) & (Z < 1)),
        ("z > 0 and not z > 1 or z < -2", ((Z > 0) & (Z <= 1)) | (Z < -2)),
        ("1 - 2*z > 0", sp.Lt(Z, R(1, 2))),
        ("exp(z) <= 3", sp.Le(Z, sp.log(3))),
    ],
)
def test_meaning(text, meaning):
    assert parse_formula(text) == meaning


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (0.1, R(1, 10)),
        (np.float32(0.1), R(1, 10)),
        (np.int64(3), 3),
        (sp.Float(0.1), R(1, 10)),
        (Fraction(1, 3), R(1, 3)),
        (Decimal("2.50"), R(5, 2)),
        (-np.inf, -sp.oo),
        ("log(4.5)", sp.log(R(9, 2))),
    ],
)
def test_numbers_are_exact(value, number):
    assert exact(value) == number


@pytest.mark.parametrize("value", [float("nan"), True, None, 1j, "a", "1 > 0", [1]])
def test_what_is_not_a_number(value):
    with pytest.raises(DensityError):
        exact(value)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("", "empty"),
        ("2z", r"write \* between"),
        ("Normal(0;1)", "commas"),
        ("|z|", r"abs\(z\)"),
        ("exp[-z]", "round brackets"),
        ("1/(1+z^2", "ends too early"),
        ("np.exp(-z**2)", "without a module"),
        ("__import__('math').pi", "unexpected '_'"),
        ("z if z > 0 else 0", "Piecewise"),
        ("1,5*exp(-z^2)", "decimals with a point"),
        ("Exp(-z^2)", "did you mean exp"),
        ("exp(-z^2, 1)", "takes 1 argument"),
        ("exp", "is a function"),
        ("exp(-z^2)\x1b[31m", r"unexpected '\\x1b'"),
        ("exp(-x*z)", "which of z, x"),
        ("z > 0", "condition"),
        ("Piecewise((1, z))", "used as a condition"),
        ("Piecewise((1, I*z > 0), (0, True))", "not real"),
        ("1/0", "no value"),
        ("erfinv(2)*z", "no value"),
        ("1e999999999/(1+z^2)", r"10\^100000"),
        ("1e-999999999 + z", r"10\^100000"),
        ("10^100001/(1+z^2)", r"10\^100000"),
        ("9**9**9**9", r"10\^100000"),
        ("(2*z)^(10^9)", r"10\^100000"),
        ("(1+1e-9)^(10^9)", r"10\^100000"),
        ("exp(z + 10^9*log(2))", r"10\^100000"),
        ("exp(exp(exp(exp(10))))", r"10\^100000"),
        pytest.param("*".join(["10^99999"] * 1000), r"10\^100000", id="many large factors"),
        ("sqrt(10^99999 + 1)", "root"),
        ("factorial(10**9)", "above 25,206"),
        ("uppergamma(10^9, z^2)", "above 25,206"),
        pytest.param("1+" * 5000 + "z", "limit is 10,000", id="long"),
        pytest.param("-" * 9000 + "z", "more than 50", id="signs"),
        pytest.param("(" * 51 + "z" + ")" * 51, "more than 50", id="brackets"),
        pytest.param("z^" * 3000 + "2", "more than 50", id="tower"),
    ],
)
def test_quick_refusal_in_one_line(text, saying):
    start = time.process_time()
    with pytest.raises(DensityError, match=saying) as refusal:
        density(text)
    assert str(refusal.value).isprintable()
    assert time.process_time() - start < 2


def test_formulas_at_the_limits_are_read():
    assert parse_formula("1+" * 4999 + "1") == 5000
    assert density("(" * 49 + "1/(1+z**2)" + ")" * 49).log_kernel == -sp.log(1 + Z**2)
    assert parse_formula("10^100000") == 10**100_000


def test_numbers_too_long_for_python_to_print():
    assert density("normal(0, 1e-5000)").log_kernel == -(10**10_000) * Z**2 / 2
    assert parse_formula(exact_text(R(1, 7**6000))) == R(1, 7**6000)


def test_a_root_of_high_order_is_not_multiplied_out():
    assert float(power(sp.Integer(12), 1 + R(1, 10**9))) == pytest.approx(12**1.000000001, rel=1e-14)


def test_erfc_keeps_its_tail():
    reflected = substitute(parse_formula("erfc(z)"), {Z: -Z})
    assert reflected == erfc(-Z)
    assert float(reflected.subs(Z, -20)) == pytest.approx(5.395865611607901e-176, rel=1e-13, abs=0)
