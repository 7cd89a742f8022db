"""The result of testing a verdict numerically."""

from collections.abc import Sequence
from dataclasses import dataclass

from credence.display import Displayed, Summary


@dataclass(frozen=True, repr=False)
class Confirmation(Displayed):
    """One row for each distance of the outliers, and whether the rows bear the verdict out.

    `agrees` is None when they neither support nor contradict it; `reason` says what was seen.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    agrees: bool | None
    reason: str

    def summary(self) -> Summary:
        finding = {True: "confirm", False: "contradict", None: "do not settle"}[self.agrees]
        rows = [row[: len(self.header)] for row in self.rows]
        return Summary(f"The numerics {finding} the verdict", rows, self.header, [self.reason])
