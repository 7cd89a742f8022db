"""Reads the text of a density: a named family, a weighted sum of families, or a formula."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import sympy as sp

from credence.densities.base import Density
from credence.densities.families import FAMILIES, family, family_name, is_location, slots
from credence.densities.mixture import mixture
from credence.errors import DensityError
from credence.formulas.parse import CONSTANTS, FUNCTIONS, evaluate, suggestion
from credence.formulas.symbols import OMEGA, Z
from credence.formulas.syntax import Node, read

Term = tuple[Node, Node]
_VARIABLES = ("z", "x")
_ONE = Node("number", "1")
_LONGEST_NAME = 80


def short(text: str) -> str:
    """The text on one line, cut to a length that fits a table."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_NAME else line[: _LONGEST_NAME - 3] + "..."


def weighted_terms(tree: Node, is_family: Callable[[Node], bool]) -> list[Term] | None:
    """(weight, family) for each term, or None if the tree is not a weighted sum of what `is_family` accepts."""
    if is_family(tree):
        return [(_ONE, tree)]
    parts = [weighted_terms(child, is_family) for child in tree.children]
    terms = [term for part in parts for term in part or ()]
    if tree.kind == "sum" and all(parts):
        return terms
    if tree.kind == "negate" and terms:
        return [(Node("negate", children=(weight,)), law) for weight, law in terms]
    if tree.kind == "product" and sum(map(bool, parts)) == 1:
        factors = [child for child, part in zip(tree.children, parts, strict=True) if not part]
        return [(Node("product", children=(*factors, weight)), law) for weight, law in terms]
    return None


def _is_family(node: Node) -> bool:
    if node.kind not in ("call", "name") or not family_name(node.text):
        return False
    if node.kind == "name":
        return node.text not in ("t", "T", "gamma", "beta")
    return node.text not in FUNCTIONS or not (node.names() & set(_VARIABLES) or len(node.children) == 1)


def family_terms(tree: Node) -> list[Term] | None:
    """The terms of a weighted sum of named families, or None for a formula."""
    if tree.kind in ("call", "name") and family_name(tree.text) and not tree.names() & {*_VARIABLES, "t", "T"}:
        return [(_ONE, tree)]
    terms = weighted_terms(tree, _is_family)
    if terms and any(weight.names() & set(_VARIABLES) for weight, _ in terms):
        return None
    return terms


def split_arguments(call: Node) -> tuple[list[Node], dict[str, Node]]:
    """The arguments given by position, and those given by name."""
    positional: list[Node] = []
    keywords: dict[str, Node] = {}
    for child in call.children:
        if child.kind == "keyword" and child.text not in keywords:
            keywords[child.text] = child.children[0]
        elif child.kind == "keyword" or keywords:
            raise DensityError(f"in {call.text}, give each parameter once, and those by position before those by name")
        else:
            positional.append(child)
    return positional, keywords


_split_arguments = split_arguments


def _linear_names(node: Node) -> Iterable[Node]:
    """The names that the node merely adds up or multiplies."""
    if node.kind == "name":
        yield node
    elif node.kind in ("sum", "negate", "product"):
        for child in node.children:
            yield from _linear_names(child)


def _symbols(trees: Iterable[Node], located: Iterable[Node], known: Mapping[str, sp.Expr]) -> dict[str, sp.Expr]:
    """A symbol for each other name: real if its every use is among `located`, and otherwise positive."""
    real_uses = set(map(id, located))
    uses = [node for tree in trees for node in tree.walk() if node.kind == "name"]
    positive = {use.text for use in uses if id(use) not in real_uses}
    names = {use.text for use in uses} - CONSTANTS.keys() - known.keys()
    for name in sorted(names):
        require_parameter_name(name)
    return {n: sp.Symbol(n, positive=True) if n in positive else sp.Symbol(n, real=True) for n in names} | dict(known)


def require_parameter_name(name: str) -> None:
    """Refuse a name that already means something else."""
    if name in _VARIABLES:
        raise DensityError(f"{name} is the variable of a formula and cannot be a parameter; use one variable")
    if name == OMEGA.name:
        raise DensityError(f"{name} stands for the distance of the outliers; give the parameter another name")
    if name.lower() in ("nan", "infinity"):
        raise DensityError(f"{name} is not a finite number; give a value")


def _number(node: Node, variables: Mapping[str, sp.Expr]) -> sp.Expr:
    value = evaluate(node, variables)
    if not isinstance(value, sp.Expr):
        raise DensityError("a condition stands where a number is needed; conditions go in Piecewise or assume=")
    return value


def from_terms(text: str, terms: Sequence[Term], variables: Mapping[str, sp.Expr]) -> Density:
    """The density of a weighted sum of named families."""
    calls = [(family_name(call.text) or "", *split_arguments(call)) for _, call in terms]
    arguments = [
        dict(zip(slots(name, len(positional), list(keywords)), [*positional, *keywords.values()], strict=True))
        for name, positional, keywords in calls
    ]
    filled = [(call[0], *slot) for call, own in zip(calls, arguments, strict=True) for slot in own.items()]
    located = [use for name, slot, node in filled if is_location(name, slot) for use in _linear_names(node)]
    symbols = _symbols([*(weight for weight, _ in terms), *(node for *_, node in filled)], located, variables)
    laws = [
        family(call[0], **{slot: _number(node, symbols) for slot, node in own.items()})
        for call, own in zip(calls, arguments, strict=True)
    ]
    weights = [_number(weight, symbols) for weight, _ in terms]
    return replace(mixture(short(text), list(zip(weights, laws, strict=True))), name=short(text))


def parse_family(text: str, variables: Mapping[str, sp.Expr] | None = None) -> Density:
    """A family or a weighted sum of families whose arguments may hold `variables`.

    What the arguments must satisfy, such as a positive scale, is left in `.assumptions`.

    >>> theta = sp.Symbol("theta", real=True)
    >>> parse_family("exponential(theta)", {"theta": theta}).assumptions
    (theta > 0,)
    """
    tree = read(text)
    if (terms := family_terms(tree)) is None:
        _refuse_misplaced_family(tree)
        raise DensityError(f"{short(text)!r} is not a named family; the families are {', '.join(FAMILIES)}")
    return from_terms(text, terms, variables or {})


def _refuse_misplaced_family(tree: Node) -> None:
    for node in tree.walk():
        if node.kind == "call" and node.text not in FUNCTIONS:
            if _is_family(node) and node is not tree:
                raise DensityError(f"{node.text} is a family, which stands alone or in a weighted sum of families")
            if _is_family(node):
                raise DensityError(f"a family takes only its parameters, not the variable; write {node.text}(0, 1)")
            in_formula = node.names() & set(_VARIABLES)
            if not in_formula and (advice := suggestion(node.text, FAMILIES)):
                raise DensityError(f"unknown family {node.text[:40]!r}; {advice}")
            if not in_formula and node is tree and not suggestion(node.text, FUNCTIONS):
                raise DensityError(f"unknown family {node.text[:40]!r}; the families are {', '.join(FAMILIES)}")
    if tree.kind == "name" and len(tree.text) > 3 and (advice := suggestion(tree.text, FAMILIES.keys() - {"beta"})):
        raise DensityError(f"unknown family {tree.text[:40]!r}; {advice}")


def choose_variable(names: Iterable[str]) -> str | None:
    """Which free name of a formula is its variable: z or x, or else the only one."""
    free = sorted(names)
    chosen = [name for name in _VARIABLES if name in free] or free
    if len(chosen) > 1:
        raise DensityError(f"cannot tell which of {short(', '.join(chosen))} is the variable; call it z throughout")
    return chosen[0] if chosen else None


def formula_of(tree: Node) -> tuple[sp.Expr, str]:
    """The formula in Z, and what the user calls its variable. A name subtracted from that is a location, so real."""
    _refuse_misplaced_family(tree)
    if uncalled := sorted(tree.names() & FUNCTIONS - {"beta", "gamma", "zeta"}):
        raise DensityError(f"{uncalled[0]} is a function; give it an argument in brackets, as in {uncalled[0]}(z)")
    variable = choose_variable(tree.names() - CONSTANTS.keys()) or "z"
    located = [
        term.children[0]
        for node in tree.walk()
        if node.kind == "sum" and Node("name", variable) in node.children
        for term in node.children
        if term.kind == "negate" and term.children[0].kind == "name"
    ]
    return _number(tree, _symbols([tree], located, {variable: Z})), variable
