"""`python -m proofs_check` as a user runs it."""

import io
import json
from pathlib import Path

import pytest

from proofs_check.audit.certificate import digest
from proofs_check.cli import main

STORED = Path(__file__).parent / "certificates" / "scale-bounded.json"


def test_one_claim(capsys):
    assert main(["lemma-5"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "Claims of Desgagné (2005) and Lou (2002)",
        "lemma-5  proved  f ≤ M2³ g beyond A2, for any f that meets C2 and C3.",
        "No check failed: 1 proved.",
    ]


def test_json(capsys):
    assert main(["--json", "tail-probability", "lemma-4"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["passed"] is True
    assert [row["status"] for row in report["findings"]] == ["refuted as printed", "proved"]


def test_the_docs_list_every_claim_with_its_status():
    from proofs_check.claims import all_claims

    page = (Path(__file__).parents[2] / "docs" / "proofs.md").read_text(encoding="utf-8")
    assert [name for name, claim in all_claims().items() if f"| `{name}` | {claim.status} |" not in page] == []


def test_density(capsys):
    assert main(["--density", "normal", "--side", "left"]) == 0
    assert "left C1  does not hold" in capsys.readouterr().out


def test_certificate_from_a_file_and_from_standard_input(capsys, monkeypatch):
    assert main([str(STORED)]) == 0
    assert 'Audit of the verdict "bounded" on 1 left and 0 right of 6' in capsys.readouterr().out
    forged = {**json.loads(STORED.read_text()), "outcome": "rejected"}
    data = json.dumps({**forged, "sha256": digest(forged)}).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert main(["-"]) == 1
    assert "outcome is 'rejected', but should be 'bounded'" in capsys.readouterr().out
    assert main([str(STORED), "--budget", "0"]) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lema-3"], "did you mean lemma-3?"),
        (["missing.json"], "cannot read missing.json"),
        ([__file__], "not valid JSON"),
        ([str(STORED), "lemma-3"], "one certificate at a time"),
        (["--log"], "add --density"),
        (["--density", "exp(z)"], "integrable"),
        (["--density", "student_t(nu)"], "symbolic parameters"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert message in printed.err
    assert printed.err.count("\n") == 1
