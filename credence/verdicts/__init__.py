"""Decides from the tails alone what the posterior does as outliers move away. docs/theory.md has the argument."""

from credence.verdicts.breakdown_count import breakdown
from credence.verdicts.decision import decide, decide_groups, requires
from credence.verdicts.outcome import Outcome
from credence.verdicts.remedies import Remedy, remedy
from credence.verdicts.verdict import Path, Verdict

__all__ = ["Outcome", "Path", "Remedy", "Verdict", "breakdown", "decide", "decide_groups", "remedy", "requires"]
