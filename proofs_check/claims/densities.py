"""The witnesses and constants that credence gives for some common densities."""

from dataclasses import replace

import sympy as sp

from proofs_check.claims.claim import numerical, proved_for_densities
from proofs_check.density import check_density
from proofs_check.findings import Status, require
from proofs_check.inequalities import Inequalities
from proofs_check.limits import z


@proved_for_densities("explicit-constants")
def explicit_constants(a2: int = 4, m2: int = 64, stretched_a2: int = 1024) -> None:
    """C2, C3 and Lemmas 2, 5, 6 and 7 hold with M2 = 64 for Student(1, 3, 5) past 4 and exp(−√|z|)/4 past 1024."""
    tails = []
    for nu in map(sp.Integer, (1, 3, 5)):
        log_f = -(nu + 1) / 2 * sp.log(1 + z**2 / nu) - sp.log(sp.sqrt(nu) * sp.beta(nu / 2, sp.S.Half))
        tails.append(Inequalities(log_f, log_f, log_f, sp.Integer(a2), sp.Integer(m2)))
    log_f = -sp.sqrt(z) - sp.log(4)
    tails.append(replace(tails[0], log_f=log_f, log_star=log_f, a2=sp.Integer(stretched_a2), log_g=-3 * sp.log(1 + z)))
    for tail in tails:
        for check in (tail.c2, tail.c3, tail.lemma_2, tail.lemma_5, tail.lemma_6, tail.lemma_7):
            require(check(), f"{check.__name__} is not proved for {tail.log_f}")


@numerical("reported-constants")
def reported_constants(first: str = "student_t(3)", log: bool = True) -> None:
    """C1-C3 and Lemmas 2-7 hold at the A2 and M2 that credence reports for Student(3), slash and log-Student(3)."""
    for spec, on_log_scale in [(first, False), ("slash", False), ("log_student_t(3)", log)]:
        for finding in check_density(spec, "left", on_log_scale).findings:
            held = finding.status in (Status.PROVED_FOR_DENSITIES, Status.NUMERICAL)
            require(held, f"{finding.name} for {spec}: {finding.status}. {finding.evidence}")
