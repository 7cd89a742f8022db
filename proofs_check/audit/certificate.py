"""Opens a certificate, runs the steps of its audit, and reports each."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import sympy as sp

from credence.budget import time_budget
from credence.densities import Density
from credence.errors import CredenceError, Undecided
from credence.progress import working
from proofs_check.audit.fields import Reader, brief, one_of, record
from proofs_check.audit.model import OUTCOMES, describe, read_densities, read_model, settings
from proofs_check.audit.steps import FIELDS, Step, steps
from proofs_check.findings import Finding, Report, Status, attempt, require
from proofs_check.limits import Limits

DEFAULT_SECONDS = 60.0
LARGEST_FILE = 20_000_000
_HEAD = {"format", "version", "family", "prior", "likelihoods", "n", "left", "right", "outcome", "sha256"}
_WEAKEST_FIRST = (Status.FAILED, Status.UNDECIDED, Status.NUMERICAL, Status.VERIFIED)


def read_certificate(data: bytes) -> Any:
    """The JSON value in a file's bytes."""
    if len(data) > LARGEST_FILE:
        raise CredenceError(f"a certificate may have at most {LARGEST_FILE:,} bytes; is this the right file?")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise CredenceError(f"not valid JSON ({error}); give the output of `credence check --json`") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader and the audit must not see different values for one name."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("an object names a field twice")
    return fields


def digest(certificate: Mapping[str, Any]) -> str:
    """The SHA-256 of every field but the digest itself."""
    rest = {name: value for name, value in certificate.items() if name != "sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def audit(document: Any, budget: float = DEFAULT_SECONDS) -> Report:
    """Check `verdict.certificate`, or the object that `credence check --json` prints, within `budget` seconds."""
    certificate = document.get("certificate", document) if isinstance(document, dict) else None
    if not isinstance(certificate, dict) or certificate.get("format") != "credence-certificate":
        raise CredenceError("this is not a certificate; give the output of `credence check --json`")
    if type(version := certificate.get("version")) is not int or version != 1:
        raise CredenceError(f"this release reads certificates of version 1, not {brief(version)}; upgrade credence")

    def is_intact() -> None:
        require(certificate.get("sha256") == digest(certificate), "it was changed after it was issued")
        for name in {"outcome", "family", "n", "left", "right"} & set(document):
            one_of(document[name], f"the {name} beside the certificate", certificate.get(name))

    title = "Audit of a certificate"
    findings: list[Finding] = []

    def derive() -> tuple[Status, str]:
        nonlocal title
        densities = _open(certificate)
        rows = zip(*(_findings(certificate, *setting) for setting in settings(densities)), strict=True)
        findings.extend(min(row, key=lambda finding: _WEAKEST_FIRST.index(finding.status)) for row in rows)
        title = _title(certificate, densities)
        return Status.VERIFIED, ""

    intact = _finding(Step("sha256", "The certificate is as it was issued.", is_intact), Limits())
    with time_budget(budget), working("Auditing"):
        model = attempt("model", "The densities are valid and the groups add up.", derive)
    return Report(title, (intact, model, *findings))


def _open(certificate: Mapping[str, Any]) -> dict[str, Density]:
    family = one_of(certificate.get("family"), "family", *FIELDS)
    outcome = one_of(certificate.get("outcome"), "outcome", *OUTCOMES, "undecided")
    head = _HEAD | ({"scale_prior"} if family == "location-scale" else set())
    record(certificate, "the certificate", head if outcome == "undecided" else head | FIELDS[family])
    if outcome == "undecided":
        raise Undecided("the verdict is undecided, so the certificate claims nothing")
    return read_densities(certificate)


def _findings(
    certificate: Mapping[str, Any], values: Mapping[str, sp.Expr], densities: Mapping[str, Density]
) -> Iterator[Finding]:
    """The audit at one value of the symbolic parameters."""
    reader = Reader(Limits(), values)
    model = read_model(certificate, densities, reader)
    where = ", ".join(f"{name} = {value}" for name, value in values.items())
    for step in steps(certificate, model, reader):
        finding = _finding(step, reader.limits)
        if values and finding.status in (Status.VERIFIED, Status.NUMERICAL):
            finding = Finding(step.name, Status.NUMERICAL, step.statement, "Tried at a few values of the parameters.")
        elif values:
            finding = Finding(step.name, finding.status, step.statement, f"With {where}: {finding.evidence}")
        yield finding


def _finding(step: Step, limits: Limits) -> Finding:
    def check() -> tuple[Status, str]:
        before = limits.numerical_answers
        step.check()
        if limits.numerical_answers > before:
            return Status.NUMERICAL, "Some limits rest on values far out, or on sampled phases of a wave."
        return Status.VERIFIED, ""

    return attempt(step.name, step.statement, check)


def _title(certificate: Mapping[str, Any], densities: Mapping[str, Density]) -> str:
    errors = dict.fromkeys(describe(density) for path, density in densities.items() if path.startswith("likelihoods"))
    priors = " and ".join(describe(density) for path, density in densities.items() if path.endswith("prior"))
    sample = "{left} left and {right} right of {n}".format_map(certificate)
    model = f"{certificate['family']} model, prior {priors}, errors {' or '.join(list(errors)[:3])}"
    return f'Audit of the verdict "{certificate["outcome"]}" on {sample}: {model}'
