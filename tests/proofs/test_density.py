"""The inequalities for one density hold at true constants and fail at false ones."""

from dataclasses import replace

import pytest
import sympy as sp
from scipy import stats

from credence.tails import Conditions
from proofs_check.density import check_density
from proofs_check.findings import Failed, Status
from proofs_check.inequalities import Inequalities
from proofs_check.limits import z

LOG_CAUCHY = -sp.log(sp.pi * (1 + z**2))
CAUCHY = Inequalities(LOG_CAUCHY, LOG_CAUCHY, LOG_CAUCHY, sp.S(2), sp.S(4))


def statuses(*arguments, **options):
    return {finding.name: finding.status for finding in check_density(*arguments, **options).findings}


def test_the_bound_in_c2_is_sharp():
    """For the Cauchy density the ratio rises to 4, so no grid alone could prove 4 or refute every smaller bound."""
    assert CAUCHY.c2()
    with pytest.raises(Failed):
        replace(CAUCHY, m2=4 - sp.Rational(1, 10**14)).c2()


@pytest.mark.parametrize(
    ("check", "changes"),
    [
        ("c2", {"log_g": -sp.log(z)}),
        ("c2", {"log_g": -3 * sp.log(z)}),
        ("c3", {"a2": sp.S.Half}),
        ("c3", {"log_g": -3 * sp.log(z)}),
        ("c3", {"log_star": LOG_CAUCHY + 2}),
        ("lemma_2", {"log_f": LOG_CAUCHY + 9 * sp.sin(z)}),
        ("lemma_5", {"log_g": LOG_CAUCHY - 5}),
        ("lemma_6", {"log_g": -sp.log(1 + (z - 9) ** 2)}),
        ("lemma_7", {"log_star": -(z**2), "log_g": -z}),
    ],
    ids=str,
)
def test_a_false_witness_fails(check, changes):
    with pytest.raises(Failed):
        getattr(replace(CAUCHY, **changes), check)()


def test_lemma_3_fails_for_a_density_that_breaks_its_hypotheses():
    assert "reach" in CAUCHY.lemma_3(stats.cauchy.logpdf)
    with pytest.raises(Failed):
        replace(CAUCHY, log_f=-z / 100).lemma_3(lambda x: -abs(x) / 200)


def test_light_tails_do_not_meet_the_conditions():
    assert set(statuses("normal").values()) == {Status.NOT_MET}
    assert statuses("exponential(1)", "left") == {"left C1": Status.NOT_MET}


def test_a_tail_close_to_exponential_passes_although_its_values_cancel():
    assert check_density("exp(-abs(z)^0.9)", "right").passed


def test_a_false_report_from_credence_is_caught(monkeypatch):
    monkeypatch.setattr(Conditions, "M2", sp.S(2))
    assert statuses("cauchy", "right")["right C2"] is Status.FAILED
    monkeypatch.setattr(Conditions, "c1", Conditions.c3)
    assert statuses("laplace", "right")["right C1"] is Status.FAILED
