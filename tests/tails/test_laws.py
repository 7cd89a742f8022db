"""Properties of tails, on densities drawn from a grammar."""

import mpmath
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import credence as cr
from credence.formulas.parse import parse_formula
from credence.formulas.symbols import Z
from credence.testing import TAIL_CLASSES, credences, densities, formulas, gep_parameters

known = credences().flatmap(lambda credence: st.tuples(st.just(credence), formulas(credence)))
fewer = settings(max_examples=settings().max_examples // 3)  # for the properties that derive several tails
sides = st.sampled_from(["left", "right"])
ratios = st.fractions(1, 9, max_denominator=5).map(lambda ratio: sp.Rational(ratio) / 3)


@given(known, sides)
def test_the_credence_is_the_one_built_in(case, side):
    credence, text = case
    assert cr.p_credence(text, side) == credence
    assert cr.conditions(text, side).c1.holds == (credence.gamma < 1)


@fewer
@given(known, sides)
def test_log_f_less_its_asymptote_settles_by_mpmath(case, side):
    tail = cr.tail(case[1], side)
    f, asymptote = (
        sp.lambdify(Z, parse_formula(case[1]), "mpmath"),
        sp.lambdify(tail.variable, tail.asymptote, "mpmath"),
    )
    # Digits to spare after terms of size z³ cancel. mpmath's erfc cannot take the largest arguments.
    exponents = (10, 100, 140) if "erfc" in case[1] or "bessel" in case[1] else (10, 500, 1000)
    gaps = []
    for exponent in exponents:
        with mpmath.workdps(4 * exponent + 30):
            z = mpmath.mpf(10) ** exponent
            gaps.append(float(mpmath.log(f(tail.direction * z)) - asymptote(z)))
    # What is left falls like 1/log z at the slowest. The smallest wrong term, log(log z)/8, would move it by 0.04.
    assert abs(gaps[2] - gaps[1]) < 0.02
    assert abs(gaps[2] - gaps[0]) < 2


@given(known, ratios, ratios)
def test_shift_scale_and_reflection(case, shift, scale):
    (gamma, delta, alpha, beta), f = case[0], cr.density(case[1])
    assert cr.p_credence(f.affine(shift)) == (case[0] if gamma <= 1 else None)
    assert cr.p_credence(f.affine(0, scale)) == (gamma, delta / scale**gamma, alpha, beta)
    assert cr.p_credence(f.affine(0, -scale), "left") == cr.p_credence(f.affine(0, scale), "right")


@fewer
@given(known, known)
def test_a_mixture_has_the_heavier_tail(first, second):
    assert cr.p_credence(f"{first[1]} + 3*({second[1]})") == min(first[0], second[0])


@fewer
@given(known, known)
def test_a_product_adds_credences_if_the_exponentials_match(first, second):
    (a, f), (b, g) = first, second
    matching = a.gamma == b.gamma or a.gamma * b.gamma == 0
    total = (max(a.gamma, b.gamma), a.delta + b.delta, a.alpha + b.alpha, a.beta + b.beta)
    assert cr.p_credence(f"({f})*({g})") == (total if matching else None)


@given(known, sides)
def test_the_exponential_of_a_variable_has_its_credence_as_log_credence(case, side):
    text = f"({case[1].replace('z', 'log(z)')})/z"
    assert cr.log_credence(text, side) == case[0]


@fewer
@given(known, known)
def test_the_order_of_credences_is_the_order_of_tails(first, second):
    (a, f), (b, g) = first, second
    assert [a < b, a == b, a > b].count(True) == 1
    assert (cr.tail(f).heavier_than(g), cr.tail(g).heavier_than(f)) == (a < b, b < a)


@given(gep_parameters())
def test_a_gep_density_has_its_own_parameters(parameters):
    assert cr.p_credence(f"gep{parameters}", "left") == parameters[:4]


@fewer
@given(st.sampled_from(TAIL_CLASSES[:3]).flatmap(densities))
def test_every_credence_with_gamma_below_one_meets_all_three_conditions(f):
    found = cr.conditions(f)
    assert [found.c1.holds, found.c2.holds, found.c3.holds] == [True] * 3
