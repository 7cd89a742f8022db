"""C2 and C3: the verdicts, and the inequalities themselves at the stated constants."""

import mpmath
import pytest
import sympy as sp

import credence as cr

WAVY = "(1.1 + sin(z))/(1 + z**2)"  # its integral is 1.1π


@pytest.mark.parametrize(
    ("f", "holds"),
    [
        ("student_t(3)", [True, True, True]),
        ("normal", [False, False, False]),
        ("laplace", [False, False, True]),
        ("exp(-abs(z))/(1 + z**2)", [False, True, True]),
        ("exp(-abs(z))*(1 + z**2)", [False, False, False]),
        ("logistic", [False, False, True]),
        ("(2 + sin(z))/(1 + z**2)", [False, True, True]),
        ("sin(z)**2/z**2", [False, False, False]),
        ("uniform(0, 1)", [False, False, False]),
        ("student_t(nu)", [True, True, True]),
    ],
)
def test_which_conditions_hold(f, holds):
    found = cr.conditions(f)
    assert [found.c1.holds, found.c2.holds, found.c3.holds] == holds
    assert (found.g is None) == (not all(holds[1:]))


@pytest.mark.parametrize(
    ("f", "side", "log", "proved"),
    [
        ("student_t(3)", "right", False, True),
        ("student_t(3, 50, 0.1)", "right", False, True),
        ("student_t(1000)", "left", False, True),
        ("exp(-sqrt(abs(z)))", "left", False, True),
        ("exp(-sqrt(abs(z)))*(1 + z**2)**3", "right", False, True),
        ("log_student_t(3)", "left", True, True),
        ("lognormal(2, 0.5)", "right", False, False),
        ("lptn", "right", False, False),
        ("horseshoe", "right", False, False),
        ("0.999*normal(0, 30) + 0.001*cauchy", "right", False, False),
        ("exp(-abs(z)/log(2 + abs(z)))", "right", False, False),
        (WAVY, "right", False, False),
    ],
)
def test_the_inequalities_hold_at_the_stated_constants(f, side, log, proved):
    found = cr.conditions(f, side, log)
    z, line = found.tail.variable, found.tail.line
    assert found.constants_proved is proved
    log_star, log_g = (sp.expand_log(sp.log(witness), force=True) for witness in (found.f_star, found.g))
    kernel = line.log_kernel.subs(next(iter(line.log_kernel.free_symbols)), found.tail.direction * z)
    constant = mpmath.log(1.1 * mpmath.pi) if f == WAVY else line.log_constant()
    parts = (kernel - float(constant), log_star, log_g, log_star.diff(z).diff(z), log_g.diff(z).diff(z))
    h, star, g, star_curvature, g_curvature = (sp.lambdify(z, part, "mpmath") for part in parts)
    with mpmath.workdps(80):
        bound = mpmath.log(float(found.M2))
        for step in range(1, 60):
            point = float(found.A2) * mpmath.mpf(1.013) ** (step * step)
            assert 2 * h(point / 2) - h(point) - g(point / 2) <= bound
            assert abs(h(point) - star(point)) <= bound
            assert star(point / 2) <= h(point / 2) + 1e-9
            assert star_curvature(point) >= g_curvature(point) >= 0


def test_a_condition_that_depends_on_parameters_lists_the_cases():
    c1 = cr.conditions("exp(-abs(z)**a)").c1
    assert c1.holds is None
    assert "holds if a < 1" in c1.reason
    narrowed = cr.conditions(cr.density("exp(-abs(z)**a)", assume="a < 1"))
    assert [narrowed.c1.holds, narrowed.c2.holds, narrowed.c3.holds] == [True] * 3
    with pytest.raises(cr.Undecided, match="depend on a"):
        _ = narrowed.A2


def test_a_condition_is_not_a_bool():
    with pytest.raises(TypeError):
        bool(cr.conditions("normal").c1)
