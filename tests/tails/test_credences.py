"""Credences and C1 against reference values, and what a tail says when it has no credence."""

import json
import pickle
from pathlib import Path

import pytest
import sympy as sp

import credence as cr
from credence.asymptotics import DependsOnParameters
from credence.errors import OutOfTime
from credence.formulas.parse import parse_formula

REFERENCE = json.loads((Path(__file__).parent / "reference_tails.json").read_text())

# A formula on the line, its right p-credence, and C1. Each was worked out from the textbook asymptote.
BY_FORMULA = [
    ("exp(-z**2)*erfi(z)/z", "0,0,2,0", True),
    ("re(exp(-(z + I)**2)*erfc(-I*(z + I)))", "0,0,2,0", True),
    ("abs(gamma(3/4 + I*z/2))**2*exp(z/2)", "1,(pi - 1)/2,-1/2,0", False),
    ("gamma(1 + abs(z))**2/gamma(2*abs(z) + 2)", "1,log(4),1/2,0", False),
    ("beta(1 + abs(z), 5/2)", "0,0,5/2,0", True),
    ("1/gamma(1 + abs(z))", None, False),
    ("digamma(3/2 + z**2) - digamma(1 + z**2)", "0,0,2,0", True),
    ("-Ei(-abs(z))", "1,1,1,0", False),
    ("lowergamma(5/2, z**2/2)/abs(z)**5", "0,0,5,0", True),
    ("1 - betainc_regularized(2, 3/2, 0, z**2/(1 + z**2))", "0,0,3,0", True),
    ("exp(-abs(z))*(besseli(0, z) - besseli(1, abs(z)))", "0,0,3/2,0", True),
    ("exp(-3*LambertW(z**2)/2)/(1 + LambertW(z**2))", "0,0,3,-1/2", True),
    ("erfc(sqrt(log(1 + z**2)))", "0,0,2,1/2", True),
    ("(pi/2 - atan(abs(z)))**2", "0,0,2,0", True),
    ("cosh(asinh(z)/2 - 1)*exp(-sinh(asinh(z)/2 - 1)**2/2)/sqrt(1 + z**2)", "1,exp(-2)/4,1/2,0", False),
    ("log(2*cosh(z)) - abs(z)", "1,2,0,0", False),
    ("4**-abs(z) - 2**(-2*abs(z) - 1)", "1,log(4),0,0", False),
    ("(1 + 1/(1 + abs(z)))**(-z**2)", "1,1,0,0", False),
    ("exp(-abs(z)**(1 - 1e-9))", "1 - 1e-9,1,0,0", True),
    ("exp(-abs(z/12 + 1)**(1 + 1e-9))", None, False),
    ("exp(-(1 + abs(z))**1001)", None, False),
    ("exp(-abs(z)/log(2*abs(z) + 3))", None, True),
    ("exp(-abs(z)/log(2*abs(z) + 3))*(2 + sin(log(1 + z**2)))", None, True),
    ("exp(-exp(exp(abs(z))))", None, False),
    ("exp(-sqrt(floor(abs(z))))", "1/2,1,0,0", True),
    ("1/(1 + z**2 + z*sin(z))", "0,0,2,0", True),
    ("(sin(z)**2 + cos(z)**2)/(1 + z**2)", "0,0,2,0", True),
]

# A formula, its credence in the sense of Definition 1, and C1. None has one in the sense of Definition 4.
OSCILLATING = [
    ("(2 + sin(z))/(1 + z**2)", "0,0,2,0", False),
    ("(2 + sin(2*pi*z))/(1 + z**2)", "0,0,2,0", False),
    ("(2 + sin(z**2))/(1 + z**2)", "0,0,2,0", False),
    ("(2 + sin(log(1 + abs(z))))/(1 + z**2)", "0,0,2,0", True),
    ("(3/2 + sin(sqrt(abs(z))) + cos(sqrt(abs(z))))/(1 + z**2)", "0,0,2,0", True),
    ("(2 + atan(sin(z)))/(1 + z**2)", "0,0,2,0", False),
    ("Piecewise((2, sin(z) > 0), (1, True))/(1 + z**2)", "0,0,2,0", False),
    ("exp(-floor(sqrt(abs(z))))", "1/2,1,0,0", False),
    ("exp(-sqrt(abs(z))*(2 + sin(log(1 + abs(z)))))", None, True),
    ("exp(-sqrt(abs(z))*(2 + sin(sqrt(abs(z)))))", None, False),
    ("(1 - cos(z))/z**2", None, False),
    ("besselj(1, z)**2/z**2", None, False),
    ("sin(z)**2/z**2 + exp(-z**2)", None, False),
    ("sin(log(1 + z**2))**2/(1 + z**2)", None, False),
]


def credence(numbers):
    parts = numbers.split(",") if isinstance(numbers, str) else numbers
    return parts and cr.Credence(*map(parse_formula, parts))


@pytest.mark.parametrize(("formula", "support", "tails"), REFERENCE, ids=[row[0] for row in REFERENCE])
def test_reference_tails(formula, support, tails):
    f = cr.density(formula, support)
    for key, (numbers, c1) in tails.items():
        scale, side = key.split("_")
        assert cr.tail(f, side, scale == "log").credence == credence(numbers)
        assert cr.conditions(f, side, scale == "log").c1.holds is bool(c1)


@pytest.mark.parametrize(("formula", "numbers", "c1"), BY_FORMULA, ids=[row[0] for row in BY_FORMULA])
def test_special_functions_and_cancellation(formula, numbers, c1):
    f = cr.density(formula)
    assert (cr.p_credence(f), cr.conditions(f).c1.holds) == (credence(numbers), c1)


@pytest.mark.parametrize(("formula", "numbers", "c1"), OSCILLATING, ids=[row[0] for row in OSCILLATING])
def test_oscillation(formula, numbers, c1):
    f = cr.density(formula)
    assert (cr.p_credence(f), cr.tail(f).bounded_credence) == (None, credence(numbers))
    assert cr.conditions(f).c1.holds is c1


@pytest.mark.parametrize(
    ("f", "side", "log", "saying"),
    [
        ("normal(1, 1)", "left", False, "centred density (moved by -1) has p-credence (2, 1/2, 0, 0)"),
        ("lognormal(1, 1)", "right", True, "centred density (divided by E) has log-credence (2, 1/2, 0, 0)"),
        ("lognormal(0, 1)", "right", False, "between"),
        ("gumbel", "left", False, "lighter"),
        ("gamma(2, 1)", "left", False, "support ends"),
        ("sin(z)**2/z**2", "right", False, "returning to zero"),
    ],
)
def test_no_credence_comes_with_its_reason(f, side, log, saying):
    tail = cr.tail(f, side, log)
    assert tail.credence is None
    assert saying in tail.reason
    assert saying in repr(tail)


def test_asymptote_and_expansion():
    tail = cr.tail("gumbel", "left")
    z = tail.variable
    assert tail.asymptote == z - sp.exp(z)
    assert cr.tail("student_t(3)").expand(3).terms[2] == (-6, z**-2)
    assert cr.tail("exp(-abs(z)/log(3 + 2*abs(z)))").asymptote == -z / sp.log(2 * z + 3)


def test_a_symbolic_credence_needs_no_cases_when_one_formula_serves():
    nu = sp.Symbol("nu", positive=True)
    assert cr.p_credence("student_t(nu)") == (0, 0, nu + 1, 0)
    assert cr.p_credence("student_t(nu, mu, sigma)", "left") == (0, 0, nu + 1, 0)


def test_cases_are_given_and_never_picked():
    f = "0.5*student_t(nu) + 0.5*cauchy"
    with pytest.raises(DependsOnParameters, match=r"\(0, 0, nu \+ 1, 0\) if nu < 1"):
        cr.p_credence(f)
    nu = sp.Symbol("nu", positive=True)
    for value, alpha in [(sp.S.Half, nu + 1), (1, 2), (3, 2)]:
        (found,) = [part.credence.alpha for condition, part in cr.tail(f).cases if condition.subs(nu, value)]
        assert (found - alpha).subs(nu, value) == 0
    assert cr.p_credence(cr.density(f, assume="nu > 2")) == (0, 0, 2, 0)
    with pytest.raises(DependsOnParameters, match=r"Eq\(mu, 0\)"):
        cr.p_credence("normal(mu, 1)")


def test_heavier_than_compares_tails_that_have_no_credence():
    ordered = [
        "uniform(0, 1)",
        "exp(z - exp(z))",
        "normal(0, 1)",
        "normal(1, 1)",
        "laplace",
        "lognormal(0, 1)",
        "cauchy",
    ]
    for i, first in enumerate(ordered):
        assert [cr.tail(first).heavier_than(second) for second in ordered] == [j < i for j in range(len(ordered))]


def test_each_case_has_its_own_asymptote():
    found = cr.tail("(z**-a + z**-2)*exp(-1/z)", "left", log=True)
    assert found.credence is None
    assert len({part.asymptote for _, part in found.cases}) == 2


def test_long_constants_are_shown_by_their_first_digits():
    assert str(cr.p_credence("lptn")) == "(0, 0, 1, 4.08335…)"
    assert "-4.08335…*log(log(z))" in repr(cr.tail("lptn"))
    assert str(cr.Credence(1, sp.Integer(10) ** 5000 / 3, 0, 0)) == "(1, 3.33333…e+4999, 0, 0)"


def test_results_pickle_and_bad_input_is_refused():
    tail = cr.tail("student_t(3)", "left")
    assert pickle.loads(pickle.dumps(tail)) == tail
    assert pickle.loads(pickle.dumps(tail.credence)) == (0, 0, 4, 0)
    with pytest.raises(cr.CredenceError, match="side must be"):
        cr.tail("cauchy", "up")
    with pytest.raises(OutOfTime):
        cr.p_credence("student_t(17/11)", budget=0)
