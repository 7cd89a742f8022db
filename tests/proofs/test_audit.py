"""Certificates pass the audit, stored ones still open, and a changed one is refused."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest

import credence as cr
import proofs_check
from proofs_check.audit import audit, read_certificate
from proofs_check.audit.certificate import digest
from proofs_check.findings import Status

# These files were issued by release 0.1. Later releases must open them, so they are never regenerated.
STORED = {path.stem: json.loads(path.read_text()) for path in (Path(__file__).parent / "certificates").glob("*.json")}
OUTCOMES = ["rejected", "bounded", "split", "compromise", "followed", "undecided"]
WORDS = [
    OUTCOMES,
    ["location", "scale", "location-scale"],
    ["bulk", "left", "right", "zero", "tie", "between", "outliers"],
    ["full", "slope"],
    ["prior", "scale_prior"],
]


def sealed(certificate, **changes):
    changed = {**certificate, **changes}
    return {**changed, "sha256": digest(changed)}


def refused(certificate):
    try:
        return bool(audit(certificate).having(Status.FAILED))
    except cr.CredenceError:
        return True


def leaves(value, path=()):
    if value and isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def other_value(value):
    if isinstance(value, bool) or value is None:
        return not value if isinstance(value, bool) else "0"
    if isinstance(value, int):
        return value + 1
    if not isinstance(value, str):
        return ["x"]
    for words in WORDS:
        if value in words:
            return words[(words.index(value) + 1) % len(words)]
    return "7" if value in ("oo", "-oo", "wall") else f"{value} + 1/1000"


def changed(certificate, path, value):
    result = holder = copy.deepcopy(certificate)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return result


def is_label(certificate, path):
    """Whether the certificate stays true when this field changes, so that only its digest can tell."""
    if path[-1] in ("name", "sha256"):
        return True
    if path[0] in ("prior", "scale_prior", "likelihoods"):
        density = certificate[path[0]][path[1]] if path[0] == "likelihoods" else certificate[path[0]]
        bare = density["family"] is None
        constant = path[-1] == "log_kernel" and certificate["family"] == "location-scale"
        return bare and (constant or path[-1] == "log_normaliser")
    return path[-1] == "scale" and path[0] == "groups" and certificate["family"] == "location-scale"


@pytest.mark.parametrize("name", sorted(STORED))
def test_stored_certificate_passes(name):
    assert STORED[name]["version"] == 1
    assert audit(STORED[name]).passed


@pytest.mark.parametrize(
    "name", ["location-split", "location-own-densities", "scale-bounded", "location-scale-compromise"]
)
def test_the_mathematics_refuses_a_change_to_any_field_that_it_uses(name):
    certificate = STORED[name]
    accepted = [
        path
        for path, value in leaves(certificate)
        if not is_label(certificate, path) and not refused(sealed(changed(certificate, path, other_value(value))))
    ]
    assert accepted == []


@pytest.mark.parametrize("name", ["scale-bounded", "location-scale-compromise"])
def test_the_digest_refuses_a_change_to_the_other_fields(name):
    certificate = STORED[name]
    labels = [(path, value) for path, value in leaves(certificate) if is_label(certificate, path)]
    assert labels
    for path, value in labels:
        assert audit(changed(certificate, path, other_value(value))).findings[0].status is Status.FAILED


@pytest.mark.parametrize("name", ["location-own-densities", "location-symbolic", "location-scale-bounded"])
def test_every_other_outcome_is_refused(name):
    certificate = STORED[name]
    assert [o for o in OUTCOMES if not refused(sealed(certificate, outcome=o))] == [certificate["outcome"]]


def test_a_field_cannot_be_dropped_added_or_given_another_type():
    certificate = STORED["scale-bounded"]
    assert refused(sealed(certificate, proof="trust me"))
    for name in set(certificate) - {"sha256"}:
        assert refused(sealed({key: value for key, value in certificate.items() if key != name})), name
        for wrong in (None, True, 1.0, [], [[]], {}):
            assert refused(sealed(certificate, **{name: wrong})), (name, wrong)


def test_a_consistent_certificate_for_other_counts_is_refused():
    """Every stated field agrees with the others, but three against one Cauchy observation do not tie."""
    certificate = STORED["location-split"]
    groups = [{**group, "count": 3 if group["role"] == "right" else 1} for group in certificate["groups"]]
    report = audit(sealed(certificate, groups=groups, right=3))
    assert [finding.name for finding in report.having(Status.FAILED)] == ["contests", "outcome"]
    assert "should be 'followed'" in report.findings[-1].evidence


def test_a_tail_is_checked_to_its_last_unbounded_term():
    certificate = STORED["location-split"]
    cost = certificate["tails"][2]["cost"]
    assert not refused(sealed(changed(certificate, ("tails", 2, "cost"), f"{cost} + 1/log(z)")))
    assert refused(sealed(changed(certificate, ("tails", 2, "cost"), f"{cost} + log(log(log(z)))/10^9")))


@pytest.mark.parametrize(
    ("model", "sample", "outcome"),
    [
        (cr.Location("student_t(110)", "student_t(10)"), {"n": 10, "right": 10}, "rejected"),
        (cr.Location("student_t(109)", "student_t(10)"), {"n": 10, "right": 10}, "split"),
        (cr.Location("flat", "laplace"), {"n": 4, "left": 1, "right": 1}, "rejected"),
        (cr.Location("flat", "laplace"), {"n": 4, "right": 2}, "compromise"),
        (cr.Location("flat", "gumbel"), {"n": 5, "left": 1}, "followed"),
        (cr.Location("flat", "huber(1.345)"), {"n": 10, "right": 2}, "bounded"),
        (cr.Location("flat", "exp(-sqrt(abs(z)))"), {"n": 3, "left": 1, "right": 1}, "split"),
        (cr.Location("laplace", "exp(-abs(z))/(1 + abs(z))"), {"n": 1, "right": 1}, "compromise"),
        (cr.Location("uniform(-1, 1)", "normal"), {"n": 3, "right": 1}, "bounded"),
        (cr.Location("normal", "horseshoe"), {"n": 1, "right": 1}, "rejected"),
        (cr.Location("normal", "(2 + sin(z))/(1 + z^2)"), {"n": 3, "right": 1}, "bounded"),
        (cr.Location("normal(1e200, 1e-9)", "logistic(0, 1e150)"), {"n": 3, "right": 1}, "bounded"),
        (cr.Scale("half_cauchy(1)", "half_student_t(3)"), {"n": 11, "right": 3}, "compromise"),
        (cr.Scale("log_student_t(3)", "log_student_t(3)"), {"n": 5, "left": 3}, "split"),
        (cr.LocationScale("normal"), {"n": 20, "right": 1}, "compromise"),
        (cr.LocationScale("student_t(4)"), {"n": 6, "right": 1}, "compromise"),
        (cr.LocationScale("student_t(4)"), {"n": 20, "right": 19}, "followed"),
        (cr.LocationScale("1/((1 + abs(z))*log(2 + abs(z))^3)"), {"n": 20, "right": 9}, "rejected"),
        (cr.LocationScale("1/((1 + abs(z))*log(2 + abs(z))^3)"), {"n": 20, "right": 10}, "split"),
        (cr.LocationScale("laplace", scale_prior="uniform(0, 10)"), {"n": 9, "right": 2}, "bounded"),
    ],
)
def test_a_fresh_certificate_passes(model, sample, outcome):
    certificate = json.loads(json.dumps(model.check(**sample).certificate))
    assert certificate["outcome"] == outcome
    report = audit(certificate)
    assert report.passed, report


def test_an_undecided_verdict_certifies_nothing():
    report = audit(cr.Location("student_t(nu)", "student_t(3)").check(n=1, right=1).certificate)
    assert not report.passed
    assert not report.having(Status.FAILED)


def test_running_out_of_time_is_neither_a_pass_nor_a_refusal():
    report = audit(STORED["location-rejected"], budget=0)
    assert report.having(Status.UNDECIDED)
    assert not report.having(Status.FAILED)


def test_the_outcome_beside_a_certificate_must_be_its_own():
    certificate = STORED["scale-bounded"]
    assert audit({"outcome": "bounded", "certificate": certificate}).passed
    assert refused({"outcome": "rejected", "certificate": certificate})


def test_text_in_a_certificate_is_never_executed(tmp_path):
    code = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    certificate = STORED["scale-bounded"]
    for path, value in leaves(certificate):
        if isinstance(value, str) and path[-1] not in ("name", "sha256"):
            assert refused(sealed(changed(certificate, path, code))), path
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("data", [b"", b"\xff\xfe\xfd", b"[" * 100_000, b'{"n": 1, "n": 2}', b"1" * 5000])
def test_a_file_that_is_not_plain_json_is_refused(data):
    with pytest.raises(cr.CredenceError, match="not valid JSON"):
        read_certificate(data)


def test_a_later_version_is_refused_with_advice():
    with pytest.raises(cr.CredenceError, match="version 1, not 2; upgrade"):
        audit(sealed(STORED["scale-bounded"], version=2))


def test_the_audit_loads_neither_the_tails_nor_the_verdicts():
    script = (
        "import json, sys; from proofs_check.audit import audit\n"
        "assert all(audit(certificate).passed for certificate in json.load(sys.stdin))\n"
        "print([name for name in sys.modules if name.startswith(('credence.tails', 'credence.verdicts'))])"
    )
    text = json.dumps([STORED["scale-bounded"], STORED["location-scale-compromise"]])
    run = subprocess.run([sys.executable, "-c", script], input=text, capture_output=True, text=True, check=True)
    assert run.stdout == "[]\n"
    assert not any("asymptotics" in path.read_text() for path in Path(proofs_check.__file__).parent.rglob("*.py"))
