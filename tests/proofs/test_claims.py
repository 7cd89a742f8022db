"""Every claim holds, and stops holding when one sign, exponent or value in its statement is changed."""

import inspect

import pytest
import sympy as sp

from proofs_check.claims import all_claims, verify
from proofs_check.claims.claim import CLAIMS, Claim
from proofs_check.findings import Failed, Status, require

HALF = sp.Rational(1, 2)

MUTANTS = {
    "table-1.2-type-ii": {"offset": 2},
    "table-1.2-type-iii": {"offset": 0},
    "table-1.2-type-iv": {"offset": 2},
    "table-1.2-type-v": {"offset": 0},
    "table-1.3": {"gamma_shape": 2, "log_shape": 2, "pareto": 0, "log_pareto": 0},
    "table-1.4": {"step": 1},
    "equation-1.3.5": {"exponent": -1, "edge": 2},
    "proposition-1": {"step": -1},
    "proposition-2": {"step": -1},
    "posterior-dominance": {"slack": 0, "combine": -1},
    "theorem-1-c1": {"edge": [HALF, 2]},
    "theorem-1-c2": {"edge": 2, "limit_base": 4},
    "theorem-1-c3": {"edge": 2, "power": [1, -3]},
    "theorem-1-limit": {"threshold": [1, 3]},
    "theorem-1-moments": {"weight": [0, -1, 2]},
    "corollary-1": {"step": -1},
    "corollary-2": {"reflection": 1},
    "lemma-1": {"moment": 1},
    "lemma-2": {"power": 1},
    "lemma-3": {"middle": [6, 10], "far": 1, "supremum": 10, "integral": 9},
    "lemma-4": {"side": -1},
    "lemma-5": {"power": 2},
    "lemma-6": {"direction": 1},
    "lemma-7": {"power_of_g": -2},
    "lemma-8": {"share": 1},
    "lemma-9": {"growth": 0},
    "lemma-10": {"extra": 1},
    "lemma-11": {"power": 2},
    "theorem-2-a": {"total_power": 10, "share": 2},
    "theorem-2-b": {"spare": 0},
    "theorem-2-c": {"margin": 0},
    "theorem-2-d": {"share": 5},
    "theorem-2-e": {"parts": 6},
    "scale-posterior": {"jacobian": 0},
    "proposition-3": {"jacobian": 0},
    "scale-conditions": {"c1_jacobian": 0, "c2_jacobian": 0, "first_order": 0},
    "theorem-3": {"power": 2, "jacobian": 0},
    "theorem-4": {"jacobian": 0},
    **{f"lemma-{number}": {"jacobian": 0} for number in (12, 13, 14, 16, 18, 19, 20, 22)},
    "lemma-15": {"measure": 0},
    "lemma-17": {"jacobian": 1},
    "lemma-21": {"power_of_x": 0},
    "lemma-23": {"power_of_x0": 1},
    "explicit-constants": {"a2": 1, "m2": 8, "stretched_a2": 512},
    "reported-constants": {"first": "logistic", "log": False},
    "theorem-2-example": {"outliers": 6},
    "theorem-4-example": {"outliers": 4},
    "tie-weight": {"weight": "0.922679422620"},
    "approach-to-the-limit": {"per_outlier": 10},
    "divergence-expansion": {"factor": 1, "mixed": 1},
    "lou-result-1": {"power": -1, "centring": 0},
    "lou-result-2": {"centring": 0},
    "lou-result-3": {"power": 0},
    "lou-result-4": {"geometric": False},
    "gep-unimodality": {"factor": 1},
    "proposal-unimodality": {"power": -1},
    "tail-probability": {"sign": 1},
    "proposal-exponent": {"margin": 0},
    "parameter-domain": {"nu": 0.5},
    "flat-part": {"sign": 1},
    "posterior-credence": {"slack": 0},
    "boundary-moment": {"value": "7.712945232257"},
    "unimodal-boundary": {"alpha": 1},
    "reference-scale": {"factor": 0.6**0.5},
    "reflected-limit": {"reflection": 1},
    "mean-needs-more": {"enough": 110},
    "majority-direction": {"ordinary": 2},
    "upper-tail-limit": {"side": -1},
    "conditions-not-necessary": {"spread": 0, "laplace_scale": 2},
    "moments-of-the-example": {"first_infinite": [9, 11]},
    "pole-not-sufficient": {"shape": 0.25},
    "moments-of-a-scale": {"side": 1},
    "marginal-ratio": {"power": -1},
    "side-of-the-limit": {"side": -1},
    "one-constant-for-c2": {"power": 1},
    "g-at-the-threshold": {"enlarged": 1},
    "bound-on-the-bulk": {"enlarged": 10},
    "ratio-in-result-b": {"power": -1},
    "flat-part-of-a-log-gep": {"enlarged": False},
    "tables-1.5-and-1.6": {"errors": 1},
    "tables-2.1-to-2.3": {"outliers": 4},
    "table-2.4-prior-scale": {"variance": 0.8},
    "tables-3.1-and-3.2": {"upper_bound": 12.68},
    "lou-normaliser": {"centring": [0, -1]},
    "lou-denominator": {"factor": 1},
    "lou-mixed-term": {"cross": 0.75},
    "lou-eigenvalues": {"cross": 1.7558},
    "lou-weighted-reference": {"weighted": False},
    "lou-weighted-denominator": {"weighted": False},
    "lou-weight-path": {"geometric": False},
    "lou-two-divergences": {"hellinger_curvature": 2},
    "lou-infinite-variance": {"exponent": 2},
}
CHANGES = [
    (name, part, value)
    for name, parts in MUTANTS.items()
    for part, values in parts.items()
    for value in (values if isinstance(values, list) else [values])
]


@pytest.mark.parametrize("name", all_claims())
def test_claim_holds(name):
    all_claims()[name].check()


@pytest.mark.parametrize(("name", "part", "value"), CHANGES, ids=str)
def test_mutant_is_rejected(name, part, value):
    with pytest.raises(Failed):
        all_claims()[name].check(**{part: value})


def test_every_part_of_every_claim_has_a_mutant():
    parts = {name: set(inspect.signature(claim.check).parameters) for name, claim in all_claims().items()}
    assert all(parts.values())
    assert parts == {name: set(changes) for name, changes in MUTANTS.items()}


def test_a_proof_relies_only_on_proofs_and_not_on_itself():
    claims = all_claims()

    def ancestry(name, seen):
        assert name not in seen
        for used in claims[name].uses:
            assert claims[used].status is Status.PROVED or claims[name].status is not Status.PROVED
            ancestry(used, {*seen, name})

    for name in claims:
        ancestry(name, set())


def test_all_23_lemmas_are_there():
    assert [name for name in all_claims() if name.startswith("lemma")] == [f"lemma-{i}" for i in range(1, 24)]


def test_a_failure_spreads_to_the_claims_that_use_it(monkeypatch):
    def broken():
        """Nothing."""
        require(False, "no")

    broken.__module__ = all_claims()["lemma-7"].check.__module__
    monkeypatch.setitem(CLAIMS, "lemma-7", Claim("lemma-7", Status.PROVED, broken, ()))
    report = verify(["lemma-19", "lemma-4"])
    assert [finding.status for finding in report.findings] == [Status.FAILED, Status.PROVED]
    assert "lemma-7" in report.findings[0].evidence
    assert not report.passed
