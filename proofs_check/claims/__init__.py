"""The statements of Desgagné (2005) and Lou (2002), each with the check that verifies or refutes it."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from credence.errors import CredenceError
from credence.progress import working
from proofs_check.claims.claim import CLAIMS, Claim
from proofs_check.findings import Finding, Report, Status, attempt

# In the order of the table.
_MODULES = (
    "gep", "dominance", "theorem1", "lemmas", "theorem2", "scale", "densities", "examples", "divergence",
    "gep_corrections", "theorem_corrections", "table_corrections", "divergence_corrections",
)  # fmt: skip


def all_claims() -> dict[str, Claim]:
    """Every claim, by name."""
    modules = [import_module(f"{__name__}.{name}").__name__ for name in _MODULES]
    return dict(sorted(CLAIMS.items(), key=lambda item: modules.index(item[1].check.__module__)))


def verify(names: Sequence[str] = ()) -> Report:
    """Check the claims named, or all of them. "theorem-1" also selects those that start with "theorem-1-"."""
    claims = all_claims()

    @cache
    def finding(name: str) -> Finding:
        claim = claims[name]
        if broken := [used for used in claim.uses if finding(used).status is Status.FAILED]:
            return Finding(name, Status.FAILED, claim.statement, f"It relies on {broken[0]}, which failed.")
        return attempt(name, claim.statement, lambda: (claim.status, claim.check() or ""))

    chosen = dict.fromkeys(match for name in names for match in _select(name, list(claims))) or claims
    findings = []
    with working("Checking claims", len(chosen)) as advance:
        for name in chosen:
            findings.append(finding(name))
            advance()
    return Report("Claims of Desgagné (2005) and Lou (2002)", tuple(findings))


def _select(name: str, known: list[str]) -> list[str]:
    if matches := [other for other in known if f"{other}-".startswith(f"{name.lower()}-")]:
        return matches
    hint = "".join(f"did you mean {near}? " for near in get_close_matches(name, known, n=1))
    raise CredenceError(f"there is no claim named {name[:60]!r}; {hint}--list shows the names")
