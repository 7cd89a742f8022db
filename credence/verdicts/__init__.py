"""Decides from the tails alone what the posterior does as outliers move away."""

from credence.verdicts.outcome import Outcome
from credence.verdicts.verdict import Path, Verdict

__all__ = ["Outcome", "Path", "Verdict"]
