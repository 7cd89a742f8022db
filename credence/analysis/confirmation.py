"""The result of testing a verdict numerically."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from credence.display import Displayed, Summary
from credence.formulas.arithmetic import context, raw


@dataclass(frozen=True, repr=False)
class Confirmation(Displayed):
    """One row for each distance of the outliers, and whether the rows bear the verdict out.

    `agrees` is None when they neither support nor contradict it; `reason` says what was seen.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    agrees: bool | None
    reason: str
    cells: Sequence[Sequence[object]] | None = None
    """The rows as they are shown, if that differs from their first columns."""

    def summary(self) -> Summary:
        finding = {True: "confirm", False: "contradict", None: "do not settle"}[self.agrees]
        rows = self.cells or [row[: len(self.header)] for row in self.rows]
        return Summary(f"The numerics {finding} the verdict", rows, self.header, [self.reason])


def position_text(value: Any, error: Any) -> str:
    """Up to six digits, but none that are smaller than `error`."""
    ctx = context(64)
    size = abs(ctx.convert(value))
    if size <= 10 * error:
        return "0"
    return number_text(value, min(6, int(ctx.log10(size / error))) if error else 6)


def number_text(value: Any, digits: int, strip_zeros: bool = True) -> str:
    """A number in the one style of these tables: 0.0012, 9.3e-5, 1e36."""
    ctx = context(64)
    text = ctx.nstr(ctx.make_mpf(raw(value, 64)), digits, strip_zeros=strip_zeros, min_fixed=-5, max_fixed=digits + 1)
    text = str(text).replace("e+", "e")
    return text.replace(".0e", "e").removesuffix(".0") if strip_zeros else text
