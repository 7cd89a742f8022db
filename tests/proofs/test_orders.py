"""The small prover agrees with SymPy's `gruntz` on numbers, and proves nothing that is only sometimes true."""

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from proofs_check.claims.algebra import at_most, below, follows, fraction, identical, nonnegative, positive, real
from proofs_check.claims.lemmas import A2, Hypotheses
from proofs_check.claims.orders import eventually_positive, limit, tends_to, z
from proofs_check.findings import Failed

small = st.integers(-2, 2)


@given(st.lists(st.tuples(small, small, small), min_size=1, max_size=4))
def test_limits_agree_with_gruntz(terms):
    expr = sp.Add(*(c * z ** sp.Rational(a, 2) * sp.log(z) ** b for c, a, b in terms))
    assert limit(expr) == sp.gruntz(expr, z, sp.oo)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: limit(z ** real()),
        lambda: limit(real() * z),
        lambda: limit(z ** positive() - z ** positive()),
        lambda: limit(nonnegative() * z),
        lambda: limit(sp.sin(z)),
        lambda: limit(sp.log(1 - z)),
        lambda: tends_to(z * (sp.log(1 + z) - sp.log(z)), 0),
        lambda: tends_to(sp.sqrt(z**2 + z) - z, 0),
        lambda: eventually_positive(sp.log(1 + z) - sp.log(2 + z)),
        lambda: at_most(positive(), positive()),
        lambda: below(0, nonnegative()),
        lambda: below(fraction(), sp.Rational(1, 2)),
        lambda: identical(sp.sqrt(real() ** 2), 1),
        lambda: follows(0, real(), positive()),
        lambda: Hypotheses.c2(A2),
        lambda: Hypotheses.star_decreases(A2 + 2, A2 + 1),
    ],
)
def test_what_is_not_always_true_fails(attempt):
    with pytest.raises(Failed):
        attempt()
