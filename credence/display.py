"""One description of a result, shown as text, as HTML in Jupyter, or as LaTeX.

A cell that is a string stays text in every form. A SymPy expression is typeset, and a number gets six digits.
"""

import html
import math
import numbers
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "θ": "theta", "λ": "lambda", "μ": "mu",
    "ν": "nu", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau", "φ": "varphi", "χ": "chi", "ω": "omega",
}  # fmt: skip
_MATHS = {
    "∞": r"\infty", "→": r"\to", "≤": r"\le", "≥": r"\ge", "±": r"\pm", "−": "-", "×": r"\times", "·": r"\cdot",
    "…": r"\ldots", "√": r"\surd", "∝": r"\propto", "≈": r"\approx", "²": "^2", "<": "<", ">": ">", "|": "|",
}  # fmt: skip
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"é": r"\'e", "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
    | {sign: f"${code}$" for sign, code in _MATHS.items()}
)
_LONGEST_CONSTANT = 20
_LARGEST_SHOWN = 10**30
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(cell: object) -> str:
    """The cell as one line of text with no terminal control characters."""
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral) and not _is_symbolic(cell):
        if hasattr(cell, "context"):  # an mpmath number may lie outside the range of a double
            return str(cell.context.nstr(cell, 6))
        return f"{float(cell):.6g}"
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(_abridged(cell) if _is_symbolic(cell) else cell))


def _abridged(expr: Any) -> Any:
    """The expression with the first digits of each long constant in its place, as in 4.08335…"""
    import sympy

    if isinstance(expr, sympy.Expr) and expr.is_number:
        sizes = [max(abs(number.p), number.q) for number in expr.atoms(sympy.Rational)]
        if max(sizes, default=0) < _LARGEST_SHOWN and (expr.is_Atom or len(str(expr)) <= _LONGEST_CONSTANT):
            return expr
        if not (value := expr.evalf(20)).is_Float or value._prec < 53:  # complex, or lost to cancellation
            return expr
        digits, _, exponent = sympy.sstr(abs(value), min=-4, max=5, full_prec=True).partition("e")
        shown = re.sub(r"^([0.]*(?:\d\.?){6})\d*$", r"\1", digits)
        return sympy.sign(value) * sympy.Symbol(f"{shown}…{exponent and 'e'}{exponent}")
    arguments = list(getattr(expr, "args", ()))
    if isinstance(expr, sympy.Add | sympy.Mul):
        constant = expr.func(*(argument for argument in arguments if argument.is_number))
        arguments = [constant, *(argument for argument in arguments if not argument.is_number)]
    shorter = list(map(_abridged, arguments))
    return expr if shorter == arguments else expr.func(*shorter)


def rounded(value: float, resolution: float) -> str:
    """A number with no digit finer than `resolution`, and none that a double does not hold.

    >>> rounded(27.4878, 0.006), rounded(-1e-9, 0.01), rounded(123456789.0, 5e4)
    ('27.49', '0.00', '1.235e+08')
    """
    value = float(value)
    if not math.isfinite(value) or not 0 < resolution < math.inf:
        return f"{value:.3g}"
    place = math.ceil(math.log10(resolution) - 1e-9)
    if -7 < place <= 0 and abs(value) < min(1e9, 10.0 ** (place + 13)):
        return f"{value:z.{-place}f}"
    digits = math.floor(math.log10(abs(value))) - place + 1 if value else 0
    return f"{value:.{min(digits, 13)}g}" if digits > 0 else "0"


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

    def text(self, width: int | None = None) -> str:
        """Plain text. With `width`, sentences and the last column of a table with no header are wrapped."""

        def wrapped(start: str, text: str, wraps: bool = True) -> str:
            if not (width and wraps and text):
                return (start + text).rstrip()
            return textwrap.fill(
                text,
                max(width, len(start) + 20),
                initial_indent=start,
                subsequent_indent=" " * len(start),
                break_long_words=False,
                break_on_hyphens=False,
            )

        table = [[plain(cell) for cell in row] for row in self._table()]
        widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
        lines = [wrapped("  " + "".join(map(str.ljust, row[:-1], widths)), row[-1], not self.header) for row in table]
        return "\n".join([wrapped("", plain(self.title)), *lines, *(wrapped("", plain(note)) for note in self.notes)])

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
            prose = not self.header and max(len(plain(row[-1])) for row in table) > 60
            columns = "l" * (len(table[0]) - 1) + (r"p{0.75\linewidth}" if prose else "l")
            parts.append("\n".join([f"\\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"]))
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
