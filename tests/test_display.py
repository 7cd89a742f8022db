import pytest
import sympy as sp

from credence.display import Summary, rounded

HOSTILE = "<script>$x$ \\input{a} 50% \x1b[31m"


def test_text_stays_text_in_every_form():
    summary = Summary(HOSTILE, [(HOSTILE, 1 / 3)], ("a_b", "c"), [HOSTILE])
    assert "\x1b" not in summary.text() + summary.html() + summary.latex()
    assert "<script>" not in summary.html() and summary.html().count("<code>&lt;script&gt;$x$") == 3
    assert r"$<$script$>$\$x\$ \textbackslash{}input\{a\} 50\%" in summary.latex()
    assert r"a\_b & c" in summary.latex() and "0.333333" in summary.text()


def test_expressions_are_typeset():
    summary = Summary("rate", [(1 / sp.Symbol("omega"),)])
    assert r"$\frac{1}{\omega}$" in summary.latex() and r"$\frac{1}{\omega}$" in summary.html()


def test_long_rows_wrap_under_their_column():
    text = Summary("T", [("why", "one two three four five six seven eight")]).text(width=30)
    assert text == "T\n  why  one two three four five\n       six seven eight"


@pytest.mark.parametrize(
    ("value", "resolution", "text"),
    [(0.123456, 0.01, "0.12"), (-0.001, 0.01, "0.00"), (1234.5, 30, "1.2e+03"), (2.34567e-12, 1e-14, "2.35e-12")],
)
def test_rounding_shows_no_digit_below_the_resolution(value, resolution, text):
    assert rounded(value, resolution) == text
