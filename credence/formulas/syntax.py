"""Reads text into a small syntax tree. Nothing here evaluates anything.

The grammar is Python's for arithmetic, with `^` for `**`. Python's own parser will not do, since it recurses once for
each term of a flat sum. `&` and `|` bind more loosely than comparisons, so `z > 0 & z < 1` needs no brackets.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NoReturn

from credence.errors import DensityError

MAX_LENGTH = 10_000
MAX_NESTING = 50

Kind = Literal[
    "number", "name", "call", "keyword", "tuple", "sum", "negate", "product", "invert", "power", "compare", "and", "or",
    "not",
]  # fmt: skip

_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "²": "^2", "³": "^3"}
    | {"π": " pi ", "∞": " oo "}
)
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[A-Za-zΑ-Ωα-ω][A-Za-zΑ-Ωα-ω0-9_]*)"
    r"|(?P<operator>\*\*|<=|>=|==|!=|[-+*/^(),=<>&|~])"
    r"|(?P<other>\S)"
)
_SYNONYMS = {"^": "**", "and": "&", "or": "|", "not": "~"}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ADVICE = {
    ";": "separate arguments with commas",
    "|": "write abs(z) for an absolute value",
    "!": "write factorial(n)",
    "=": "give the right-hand side alone, or write == in a condition",
    "if": "write Piecewise((value, condition), (other, True))",
    ".": "write functions without a module, as in exp(z)",
    ",": "write decimals with a point, and commas only between arguments",
    ")": "check that the brackets match and that no term is missing",
} | dict.fromkeys("[]{}", "use round brackets")


@dataclass(frozen=True)
class Node:
    """`text` is a number's digits, a name, or a comparison's operator."""

    kind: Kind
    text: str = ""
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """This node and everything below it."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(node.children)

    def names(self) -> set[str]:
        """The names used as values."""
        return {node.text for node in self.walk() if node.kind == "name"}


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    position: int


def read(text: str) -> Node:
    """The syntax tree of a formula or a condition.

    >>> [term.kind for term in read("1 - z^2").children]
    ['number', 'negate']
    """
    if len(text) > MAX_LENGTH:
        raise DensityError(f"the formula has {len(text):,} characters and the limit is {MAX_LENGTH:,}; shorten it")
    if not text.strip():
        raise DensityError("the formula is empty; write a family such as student_t(3) or a formula such as 1/(1+z^2)")
    return _Reader(text.translate(_TYPOGRAPHY)).whole()


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        kind = "operator" if match[0] in _SYNONYMS else str(match.lastgroup)
        yield _Token(kind, _SYNONYMS.get(match[0], match[0]), match.start())
    yield _Token("end", "", len(text))


def _joined(kind: Kind, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node(kind, children=tuple(parts))


class _Reader:
    """Recursive descent, one method for each level of precedence from the loosest."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.pending = list(_tokens(text))[::-1]
        self.depths: Counter[str] = Counter()

    def whole(self) -> Node:
        node = self.disjunction()
        if self.pending[-1].kind != "end":
            self.refuse()
        return node

    def take(self, *operators: str) -> str:
        return self.pending.pop().text if self.pending[-1].text in operators else ""

    def refuse(self) -> NoReturn:
        token = self.pending[-1]
        if token.kind == "end":
            raise DensityError(f"the formula ends too early, after {self.text[-20:]!r}; close a bracket or add a term")
        advice = "use numbers, names, functions, round brackets and + - * / ^"
        if token.kind in ("number", "name") or token.text == "(":
            advice = "write * between factors, as in 2*z"
        context = self.text[max(0, token.position - 15) : token.position + 15]
        raise DensityError(
            f"unexpected {token.text[:20]!r} at character {token.position + 1}, in {context!r}; "
            f"{_ADVICE.get(token.text, advice)}"
        )

    def deeper(self, rule: Callable[[], Node], nested: str = "calls, brackets and signs") -> Node:
        self.depths[nested] += 1
        if self.depths[nested] > MAX_NESTING:
            raise DensityError(f"{nested} are nested more than {MAX_NESTING} deep; simplify the formula")
        node = rule()
        self.depths[nested] -= 1
        return node

    def disjunction(self) -> Node:
        parts = [self.conjunction()]
        while self.take("|"):
            parts.append(self.conjunction())
        return _joined("or", parts)

    def conjunction(self) -> Node:
        parts = [self.comparison()]
        while self.take("&"):
            parts.append(self.comparison())
        return _joined("and", parts)

    def comparison(self) -> Node:
        if self.take("~"):
            return Node("not", children=(self.deeper(self.comparison),))
        left, links = self.sum(), []
        while operator := self.take(*_COMPARISONS):
            right = self.sum()
            links.append(Node("compare", operator, (left, right)))
            left = right
        return _joined("and", links) if links else left

    def sum(self) -> Node:
        terms = [self.product()]
        while operator := self.take("+", "-"):
            term = self.product()
            terms.append(term if operator == "+" else Node("negate", children=(term,)))
        return _joined("sum", terms)

    def product(self) -> Node:
        factors = [self.signed()]
        while operator := self.take("*", "/"):
            factor = self.signed()
            factors.append(factor if operator == "*" else Node("invert", children=(factor,)))
        return _joined("product", factors)

    def signed(self) -> Node:
        if sign := self.take("+", "-"):
            operand = self.deeper(self.signed)
            return operand if sign == "+" else Node("negate", children=(operand,))
        base = self.atom()
        return Node("power", children=(base, self.deeper(self.signed, "powers"))) if self.take("**") else base

    def atom(self) -> Node:
        if self.take("("):
            group = self.deeper(self.arguments)
            return group.children[0] if len(group.children) == 1 else group
        if self.pending[-1].kind not in ("number", "name"):
            self.refuse()
        token = self.pending.pop()
        if token.kind == "number":
            return Node("number", token.text)
        if self.take("("):
            return Node("call", token.text, self.deeper(self.arguments).children)
        return Node("name", token.text)

    def arguments(self) -> Node:
        """Everything up to and including the closing bracket."""
        items = []
        while not self.take(")"):
            if self.pending[-1].kind == "name" and self.pending[-2].text == "=":
                name, _ = self.pending.pop(), self.pending.pop()
                items.append(Node("keyword", name.text, (self.disjunction(),)))
            else:
                items.append(self.disjunction())
            if not self.take(",") and self.pending[-1].text != ")":
                self.refuse()
        return Node("tuple", children=tuple(items))
