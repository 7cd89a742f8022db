"""The audit's limits are right where one of their two routes alone would be wrong."""

import pytest
import sympy as sp

from credence.errors import Undecided
from credence.formulas.parse import parse_formula
from proofs_check import limits as module
from proofs_check.limits import Limits, z


def read(text):
    return parse_formula(text, {"z": z})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("log(z/(exp(z) - 1)) + z", "oo"),
        ("z*log(1 + 1/z)", "1"),
        ("z^0.01 - 100*log(z)", "oo"),
        ("log(expint(1, z^2/2)) + z^2/2 + 2*log(z)", "log(2)"),
        ("log(besselk(1, z)) + z + log(z)/2", "log(pi/2)/2"),
        ("max(z, 10^400) - abs(10^400 - z)", "10^400"),
        ("(log(2 + sin(z)) + z)/z", "1"),
    ],
)
def test_limit(text, value):
    limits = Limits()
    assert limits.order(limits.limit(read(text)), read(value)) == 0


@pytest.mark.parametrize(
    ("cost", "integrable"),
    [
        ("log(z)", False),
        ("log(z) + log(log(z))", False),
        ("log(z) + log(log(z)) + 2*log(log(log(z)))", True),
        ("1.0001*log(z)", True),
        ("-z^2/2 - log(expint(1, z^2/2))", True),
    ],
)
def test_integrable(cost, integrable):
    assert Limits().integrable(read(cost)) is integrable


@pytest.mark.parametrize("wrong", [sp.S.Zero, sp.S(2), sp.oo, -sp.oo])
def test_a_wrong_answer_from_gruntz_is_overruled(monkeypatch, wrong):
    monkeypatch.setattr(module, "_gruntz", lambda _: wrong)
    limits = Limits()
    assert limits.order(limits.limit(read("z*log(1 + 1/z)")), sp.S.One) == 0
    assert limits.numerical_answers == 1
    if wrong != sp.oo:
        with pytest.raises(Undecided):
            limits.limit(read("log(log(z))"))


def test_a_wave_has_no_limit():
    with pytest.raises(Undecided, match="oscillates"):
        Limits().limit(read("log(2 + sin(z))"))
