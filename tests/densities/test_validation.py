"""Typed formulas: which are densities, and the points that quadrature relies on."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from credence import DensityError, Undecided
from credence.densities import density
from credence.formulas.enclosure import enclose
from credence.formulas.parse import parse_formula
from credence.formulas.symbols import Z

oo = math.inf


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("(z^2 - 1)*exp(-z^2/4)", "negative for -1 < z < 1"),
        ("-exp(-t^2)", "negative for every t"),
        ("exp(-z^2)*cos(z)", "negative for pi/2 < z < 3\\*pi/2"),
        ("1/(1+z^2) - exp(-1e6*(z-1000)^2)", "negative for 999.996 < z < 1000.00"),
        ("1/(1+z^2) - 1e-40", "negative for z [<>] -?1.00000e\\+20"),
        ("exp(-z^2)*(cosh(z) - z - 0.5329)", "negative for 0.872150 < z < 0.890577"),
        ("(1.4 + sin(z) + cos(z))/(1+z^2)", "negative for"),
        ("1/(1+z^2) - 1e-90/log(2+z^2)/(1+z^2)^0.9", "negative as z tends to"),
        ("(z^2 - a)*exp(-z^2)", "negative for -sqrt\\(a\\) < z < sqrt\\(a\\)"),
        ("1/gamma(z)", "negative for -1 < z < 0"),
        ("log(z)*exp(-z^2)", 'not real for z < 0; .*support="positive"'),
        ("sqrt(1 - z^2)", "not real for z [<>]"),
        ("exp(I*z - z^2)", "not real"),
        ("Piecewise((exp(-z), z > 0))", "not defined for z < 0"),
        ("z - z", "zero for every z"),
        ("Max(0, -z^2)", "zero for every z"),
        ("1", "not integrable as z tends to"),
        ("sqrt(z^2+1) - abs(z)", "not integrable as z tends to"),
        ("1/((2+abs(z))*log(2+abs(z)))", "not integrable as z tends to"),
        ("exp(-1/z)/z^2", "not integrable at z = 0"),
        ("exp(-z^2)/(z^2 - 2*z + 1)", "not integrable at z = 1"),
        ("exp(-z^2)/(exp(z) - 1 - z)", "not integrable at z = 0"),
        ("exp(-z^2)/abs(z^3 - z - 1)", "not integrable at z = 1.32472"),
        ("exp(-z^2)/abs(z - cos(z))", "not integrable at z = 0.739085"),
        ("exp(-z^2)/cos(z)^2", "not integrable at z = -?pi/2"),
        ("exp(-z^2)*abs(gamma(I*z))^2", "not integrable at z = 0"),
    ],
)
def test_refusal_says_where(text, saying):
    with pytest.raises(DensityError, match=saying):
        density(text)


@pytest.mark.parametrize(
    ("text", "support", "breakpoints", "poles"),
    [
        ("exp(-abs(z - 1))", (-oo, oo), [1], []),
        ("Min(1, 1/z^2)", (-oo, oo), [-1, 1], []),
        ("lptn(0.95)", (-oo, oo), [-1.959963984540054, 1.959963984540054], []),
        ("Max(0, 1 - z^2)", (-1, 1), [], []),
        ("Max(0, cos(z) - z^2)", (-0.8241323123025224, 0.8241323123025224), [], []),
        ("Piecewise((exp(-z), z > 0), (0, True))", (0, oo), [], []),
        ("Piecewise((1, 0 < z < 1), (2, 2 < z < 3), (0, True))", (0, 3), [1, 2], []),
        ("Heaviside(z)*exp(-z)/sqrt(z)", (0, oo), [], [0]),
        ("exp(-z^2 - 1/z^2)", (-oo, oo), [0], []),
        ("exp(-z^2)*(z^2 - 2)^2", (-oo, oo), [-(2**0.5), 2**0.5], []),
        ("exp(-z^2)/abs(z^3 - z - 1)^0.5", (-oo, oo), [1.324717957244746], [1.324717957244746]),
        ("exp(-z^2)*(cosh(z) - z - 0.5328)", (-oo, oo), [], []),
        ("log(1 + 1/z^2)", (-oo, oo), [0], [0]),
        ("z/sinh(z)", (-oo, oo), [0], []),
        ("erf(z + 1) - erf(z - 1)", (-oo, oo), [], []),
        ("1/(1+z^2) - 1/(1 + 1e-20 + z^2)", (-oo, oo), [], []),
        ("abs(gamma(1 + I*z))^2", (-oo, oo), [], []),
        ("beta(0.5, 0.5)", (0, 1), [], [0, 1]),
        ("log_student_t(3)", (0, oo), [], [0]),
    ],
)
def test_support_breakpoints_and_poles(text, support, breakpoints, poles):
    law = density(text)
    for found, expected in ((law.support, support), (law.breakpoints, breakpoints), (law.poles, poles)):
        assert [float(point) for point in found] == pytest.approx(list(expected), rel=1e-14)


def test_a_periodic_gap_does_not_end_the_support():
    law = density("Max(0, sin(z))/(1 + z^2)")
    assert law.support == (-sp.oo, sp.oo)
    assert {0, sp.pi, -sp.pi} <= set(law.breakpoints)


@pytest.mark.parametrize(
    ("text", "centre", "width"),
    [
        ("1/(1+z^2) + exp(-1e6*(z-1000)^2)", 1000, 1e-3),
        ("1/(1+z^2) + 1e-9*exp(-1e6*(z-1000)^2)", 1000, 1e-3),
        ("1/(1+z^2) + exp(-z^2 + 2000*z - 1e6)", 1000, 1),
        ("exp(-(z - 1e30)^2)", 10**30, 1),
        ("exp(-z^4 + 8*z^2)", -2, 0.25),
        ("exp(-z^2)*(2 + tanh(1e4*(z - 1)))", 1, 1e-4),
        ("(1 + abs(z))^-1001", 0, 1e-3),
    ],
)
def test_landmarks(text, centre, width):
    assert any(abs(c - centre) <= width and width / 5 < w < 5 * width for c, w in density(text).landmarks)


@pytest.mark.parametrize(
    ("text", "integral"),
    [
        ("1/(1+z^2) + 1000*exp(-1e6*(z-1000)^2)", math.pi + math.pi**0.5),
        ("Piecewise((1, 0 < z < 1), (2, 2 < z < 3), (0, True))", 3),
        ("exp(-abs(z - 1))/sqrt(abs(z - 1))", 2 * math.pi**0.5),
    ],
)
def test_quadrature_finds_all_the_mass(text, integral):
    assert density(text).log_constant() == pytest.approx(math.log(integral), abs=1e-10)


def test_the_sign_of_a_symbolic_formula_is_proved_or_undecided():
    text = "w*exp(-z^2) + (1 - w)/(1 + z^2)"
    assert density(text, assume="w < 1").support == (-sp.oo, sp.oo)
    with pytest.raises(Undecided, match="assume="):
        density(text)


def test_running_out_of_time_is_not_remembered():
    with pytest.raises(Undecided, match="budget"):
        density("exp(-abs(z - 17))", budget=0)
    assert density("exp(-abs(z - 17))").breakpoints == (17,)


def _combined(inner):
    unary = st.builds("{}({})".format, st.sampled_from(["abs", "tanh", "atan", "erf", "-", "asinh"]), inner)
    shapes = ["({}+{})", "({}-{})", "({}*{})", "Max({},{})", "Min({},{})", "({}/(1+{}^2))", "({}*exp(-({})^2))"]
    return unary | st.builds(str.format, st.sampled_from(shapes), inner, inner)


FORMULAS = st.recursive(st.sampled_from(["z", "(z-1)", "(2*z+3)", "1", "2", "0.5", "(z^2)"]), _combined, max_leaves=5)


def _reference(text):
    return sp.lambdify(Z, parse_formula(text), "mpmath")


@settings(max_examples=100)
@given(FORMULAS, st.floats(-5, 5), st.floats(0, 3))
def test_bounds_enclose_the_value(text, low, length):
    bounds = enclose(parse_formula(text), (low, low + length))
    with mpmath.workdps(400):
        assert bounds[0] <= _reference(text)(mpmath.mpf(low)) <= bounds[1]


@settings(max_examples=60)
@given(FORMULAS)
def test_validation_agrees_with_a_grid(text):
    grid = np.linspace(-3, 3, 301)[1:-1] + 1e-4 * math.pi
    with mpmath.workdps(60):
        values = np.array([float(value) for value in map(_reference(text), map(mpmath.mpf, grid))])
    if values.min() < -1e-40 or not values.any():
        with pytest.raises(DensityError, match=r"negative|zero"):
            density(text, (-3, 3))
    elif values.min() >= 0:
        law = density(text, (-3, 3))
        total = math.exp(law.log_constant())
        np.testing.assert_allclose(law.pdf(grid) * total, values, rtol=1e-8, atol=1e-40)
