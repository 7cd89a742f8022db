"""Checks the conditions C1-C3 that credence reports for one density, and the lemmas at its A2 and M2."""

from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp

from credence.budget import time_budget
from credence.densities import Density, density
from credence.errors import AccuracyError, Undecided
from credence.formulas.build import substitute
from credence.formulas.logarithm import log_of
from credence.formulas.symbols import Z
from credence.progress import working
from credence.tails import Conditions, conditions
from proofs_check.findings import Finding, Report, Status, attempt, require
from proofs_check.inequalities import Inequalities
from proofs_check.limits import Limits, Oscillates, z

_STATEMENTS = {
    "C1": "f(z + θ)/f(z) tends to 1.",
    "C2": "f(z/2)²/(f(z) g(z/2)) ≤ M2 beyond A2.",
    "C3": "(log f*)″ ≥ (log g)″ ≥ 0, and 1/M2 ≤ f/f* ≤ M2, beyond A2.",
    "lemma-2": "f(z + θ) ≤ M2² f(z).",
    "lemma-3": "f(z − θ) f(θ)/f(z) ≤ M2¹¹ on θ ≥ h, with integral ≤ M2¹⁰.",
    "lemma-5": "f ≤ M2³ g.",
    "lemma-6": "g decreases beyond A2.",
    "lemma-7": "f*(z − θ) f*(θ)/g(θ) peaks at an end.",
}
_Answer = tuple[Status, str]


def check_density(
    spec: Any, side: str | None = None, log: bool = False, support: Any = None, budget: float = 60.0
) -> Report:
    """Check one tail or both. With `log`, z is |log x| and f the density of log x, which gives Lemmas 14-19."""
    with time_budget(budget), working("Checking the density"):
        given = density(spec, support, default_support="positive" if log else "real")
        given.require_numbers()
        findings = [
            finding
            for word in ([side] if side else ["right", "left"])
            for finding in _Tail(conditions(given, word, log)).findings()
        ]
    return Report(f"Conditions and lemmas for {given.name}{', on the log scale' * log}", tuple(findings))


def _status(proved: bool) -> Status:
    return Status.PROVED_FOR_DENSITIES if proved else Status.NUMERICAL


class _Tail:
    """One tail, turned to the right, and what credence says of it."""

    def __init__(self, stated: Conditions) -> None:
        self.stated, self.limits = stated, Limits()
        self.line: Density = stated.tail.line
        self.direction = stated.tail.direction
        self.log_kernel = substitute(self.line.log_kernel, {Z: self.direction * z})

    def findings(self) -> Iterator[Finding]:
        """C1-C3, and the lemmas if C2 and C3 hold."""
        if not self.line.support[self.direction > 0].is_infinite:
            yield self._row("C1", lambda: (Status.NOT_MET, "The support ends on this side."))
            return
        yield (c1 := self._row("C1", self._c1))
        if not (self.stated.c2.holds and self.stated.c3.holds):
            yield self._row("C2", self._c2_alone)
            yield self._row("C3", self._c3_alone)
            return
        try:
            found = self._inequalities()
        except (Undecided, AccuracyError) as doubt:
            yield Finding(f"{self.stated.tail.side} A2, M2", Status.UNDECIDED, "", f"Not settled: {doubt}.")
            return
        constants = f"A2 = {found.a2}, M2 = {found.m2}, g = {sp.exp(found.log_g).evalf(4)}."
        yield self._row("C2", lambda: (_status(found.c2()), constants))
        yield self._row("C3", lambda: (_status(found.c3()), ""))
        yield self._row("lemma-2", lambda: (_status(found.lemma_2()), ""))
        yield self._row("lemma-3", lambda: self._lemma_3(found, c1))
        yield self._row("lemma-5", lambda: (_status(found.lemma_5()), ""))
        yield self._row("lemma-6", lambda: (_status(found.lemma_6()), ""))
        yield self._row("lemma-7", lambda: (_status(found.lemma_7()), ""))

    def _row(self, name: str, check: Callable[[], _Answer]) -> Finding:
        return attempt(f"{self.stated.tail.side} {name}", _STATEMENTS[name], check)

    def _inequalities(self) -> Inequalities:
        stated, normaliser = self.stated, self.line.log_normaliser
        star, g = (substitute(log_of(witness), {stated.tail.variable: z}) for witness in (stated.f_star, stated.g))
        log_f = self.log_kernel - (sp.Float(self.line.log_constant()) if normaliser is None else normaliser)
        return Inequalities(log_f, star, g, stated.A2, stated.M2)

    def _agrees(self, name: str, holds: bool, evidence: str = "") -> _Answer:
        stated = getattr(self.stated, name).holds
        require(stated in (holds, None), f"credence says that it {'holds' if stated else 'does not hold'}")
        return _status(not self.limits.numerical_answers) if holds else Status.NOT_MET, evidence

    def _c1(self) -> _Answer:
        log_f = self.limits.eventually(self.log_kernel)
        try:
            # By the mean value theorem, a slope that tends to 0 gives C1 and any other limit denies it.
            slope = self.limits.limit(log_f.diff(z))
        except Oscillates:
            steps = (self.limits.limit(substitute(log_f, {z: z + shift}) - log_f) for shift in (1, sp.sqrt(2)))
            try:
                return self._agrees("c1", not any(map(self.limits.sign, steps)))
            except Oscillates:
                return self._agrees("c1", False, "The ratio oscillates.")
        return self._agrees("c1", self.limits.sign(slope) == 0, f"The slope of log f tends to {slope.evalf(6)}.")

    def _c2_alone(self) -> _Answer:
        """Some proper g meets C2 exactly when f(z/2)²/f(z) is integrable."""
        holds = self.limits.integrable(self.log_kernel - 2 * substitute(self.log_kernel, {z: z / 2}))
        return self._agrees("c2", holds, f"f(z/2)²/f(z) is {'' if holds else 'not '}integrable.")

    def _c3_alone(self) -> _Answer:
        """A convex function lies above a line. So does a concave one only if it stays close to a line."""
        log_f = self.limits.eventually(self.log_kernel)
        if (slope := self.limits.ratio(log_f, z)) == -sp.oo:
            return self._agrees("c3", False, "log f falls faster than any line.")
        if (drift := self.limits.limit_of_size(log_f - self.limits.exactly(slope) * z)) == sp.oo:
            return self._agrees("c3", False, "log f rises ever farther above its asymptotic line.")
        if self.limits.waves(log_f) and drift:
            raise Undecided("log f oscillates")
        return self._agrees("c3", True, "It holds with g = f*.")

    def _lemma_3(self, found: Inequalities, c1: Finding) -> _Answer:
        if c1.status is Status.NOT_MET or self.line.poles:
            return Status.NOT_MET, "Its hypotheses do not hold: it needs C1 and a bounded density."
        return Status.NUMERICAL, found.lemma_3(lambda points: self.line.logpdf(self.direction * points))
