"""One description of a result, shown as text, as HTML in Jupyter, or as LaTeX.

A cell that is a string stays text in every form. A SymPy expression is typeset, and a number gets six digits.
"""

import html
import numbers
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "θ": "theta", "λ": "lambda", "μ": "mu",
    "ν": "nu", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau", "φ": "varphi", "χ": "chi", "ω": "omega",
}  # fmt: skip
_MATHS = {
    "∞": r"\infty", "→": r"\to", "≤": r"\le", "≥": r"\ge", "±": r"\pm", "−": "-", "×": r"\times", "·": r"\cdot",
    "∝": r"\propto", "≈": r"\approx", "²": "^2", "<": "<", ">": ">", "|": "|",
}  # fmt: skip
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
    | {sign: f"${code}$" for sign, code in _MATHS.items()}
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(cell: object) -> str:
    """The cell as one line of text with no terminal control characters."""
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral) and not _is_symbolic(cell):
        if hasattr(cell, "context"):  # an mpmath number may lie outside the range of a double
            return str(cell.context.nstr(cell, 6))
        return f"{float(cell):.6g}"
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(cell))


def _is_symbolic(cell: object) -> bool:
    return hasattr(cell, "free_symbols")


def _formula(cell: object) -> str:
    import sympy

    return str(sympy.latex(cell))


def _latex(cell: object) -> str:
    return f"${_formula(cell)}$" if _is_symbolic(cell) else plain(cell).translate(_LATEX)


def _html(cell: object, mathjax: bool) -> str:
    if mathjax and _is_symbolic(cell):
        return f"${html.escape(_formula(cell))}$"
    text = html.escape(plain(cell))
    # MathJax skips <code>, so dollars and backslashes in a user's text are not typeset.
    return f"<code>{text}</code>" if "$" in text or "\\" in text else text


@dataclass(frozen=True)
class Summary:
    """A title, a table (its header is optional) and some sentences."""

    title: str
    rows: Sequence[Sequence[object]] = ()
    header: Sequence[str] = ()
    notes: Sequence[str] = ()

    def _table(self) -> list[Sequence[object]]:
        return [self.header, *self.rows] if self.header else list(self.rows)

    def text(self) -> str:
        table = [[plain(cell) for cell in row] for row in self._table()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([plain(self.title), *lines, *map(plain, self.notes)])

    def html(self, mathjax: bool = True) -> str:
        def row(cells: Sequence[object], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{_html(cell, mathjax)}</{tag}>" for cell in cells) + "</tr>"

        table = (row(self.header, "th") if self.header else "") + "".join(row(cells, "td") for cells in self.rows)
        return "".join(
            [
                f"<p><strong>{_html(self.title, mathjax)}</strong></p>",
                f"<table>{table}</table>" if table else "",
                *(f"<p>{_html(note, mathjax)}</p>" for note in self.notes),
            ]
        )

    def latex(self) -> str:
        parts = [f"\\textbf{{{_latex(self.title)}}}"]
        if table := self._table():
            # The empty group keeps a leading [ or * from being read as an argument of the line break before it.
            lines = ["{}" + " & ".join(map(_latex, row)) + r" \\" for row in table]
            if self.header:
                lines.insert(1, r"\hline")
            parts.append("\n".join([f"\\begin{{tabular}}{{{'l' * len(table[0])}}}", *lines, r"\end{tabular}"]))
        return "\n\n".join([*parts, *map(_latex, self.notes)])


class Displayed(ABC):
    """A result that shows itself. A dataclass that inherits this needs `repr=False`."""

    @abstractmethod
    def summary(self) -> Summary:
        """What a reader sees of this result."""

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()

    def to_latex(self) -> str:
        """LaTeX for a paper; it needs no package."""
        return self.summary().latex()
