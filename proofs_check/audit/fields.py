"""Reads the fields of a certificate, which is untrusted, and compares them with what the audit derived."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from credence.errors import DensityError
from credence.formulas.parse import parse_formula
from proofs_check.findings import Failed, require
from proofs_check.limits import Limits, z

Predicate = Callable[[Any, str], None]
"""Checks a field, given its value and its path."""


def brief(value: object) -> str:
    """A value, short enough for a message."""
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 80 else f"{text[:79]}…"


def record(value: Any, path: str, names: set[str]) -> dict[str, Any]:
    """An object with exactly these fields."""
    require(isinstance(value, dict), f"{path} must be an object")
    if missing := names - set(value):
        raise Failed(f"{path} lacks the field {min(missing)}")
    if extra := set(value) - names:
        raise Failed(f"{path} has the unknown field {brief(min(map(str, extra)))}")
    return dict(value)


def items(value: Any, path: str) -> list[tuple[Any, str]]:
    """The entries of a list, with their paths."""
    require(isinstance(value, list), f"{path} must be a list")
    return [(entry, f"{path}[{index}]") for index, entry in enumerate(value)]


def whole(value: Any, path: str, least: int = 0) -> int:
    """An integer, which true and 1.0 are not."""
    require(type(value) is int and value >= least, f"{path} must be a whole number, {least} or more")
    return int(value)


def one_of(value: Any, path: str, *choices: Any) -> Any:
    """One of a few values, of the same type."""
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise Failed(f"{path} is {brief(value)}, but should be {' or '.join(map(brief, choices))}")
    return value


@dataclass(frozen=True)
class Reader:
    """Parses formulas, giving each symbolic parameter its value."""

    limits: Limits
    values: Mapping[str, sp.Expr]

    def formula(self, text: Any, path: str) -> sp.Expr:
        """An expression in z."""
        require(isinstance(text, str), f"{path} must be a formula as text, not {brief(text)}")
        try:
            expr = parse_formula(text, {**self.values, "z": z})
        except DensityError as error:
            raise Failed(f"{path} is not a formula: {error}") from None
        if not isinstance(expr, sp.Expr) or expr.free_symbols - {z} or expr.has(sp.I, sp.nan, sp.zoo):
            raise Failed(f"{path} is not a real expression in z and the model's parameters")
        return expr

    def constant(self, text: Any, path: str) -> sp.Expr:
        """A real number, or ±∞."""
        number = self.formula(text, path)
        require(number.is_number and number.is_extended_real is not False, f"{path} must be a real number")
        return number

    def agree(self, stated: Any, derived: Any, path: str) -> None:
        """Fail unless a field is what was derived, down to its last entry."""
        if isinstance(derived, sp.Expr):
            if self.limits.order(self.constant(stated, path), derived):
                raise Failed(f"{path} is {brief(stated)}, but should be {brief(derived)}")
        elif isinstance(derived, dict):
            for name, value in record(stated, path, set(derived)).items():
                self.agree(value, derived[name], f"{path}.{name}")
        elif isinstance(derived, list):
            entries = items(stated, path)
            require(len(entries) == len(derived), f"{path} has {len(entries)} entries, but should have {len(derived)}")
            for (entry, place), expected in zip(entries, derived, strict=True):
                self.agree(entry, expected, place)
        elif callable(derived):
            derived(stated, path)
        else:
            one_of(stated, path, derived)
