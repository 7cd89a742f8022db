"""A density as JSON-able text and back, for certificates."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from credence.budget import time_budget
from credence.densities.base import Density
from credence.errors import DensityError
from credence.formulas.functions import Stated, stated_function
from credence.formulas.parse import parse_formula
from credence.formulas.printing import exact_text

_FIELDS = {
    "name": str, "log_kernel": str, "support": list, "log_normaliser": str | None, "parameters": dict,
    "assumptions": list, "family": list | None, "stated": list,
}  # fmt: skip


def to_json(law: Density) -> dict[str, Any]:
    """Everything that defines the density. Whatever follows from the kernel is left out, so that it is derived anew."""
    symbols = law.parameters.union(*(statement.free_symbols for statement in law.assumptions))
    return {
        "name": law.name,
        "log_kernel": exact_text(law.log_kernel),
        "support": [exact_text(end) for end in law.support],
        "log_normaliser": None if law.log_normaliser is None else exact_text(law.log_normaliser),
        "parameters": {str(s): "positive" if s.is_positive else "real" for s in sorted(symbols, key=str)},
        "assumptions": [exact_text(statement) for statement in law.assumptions],
        "family": law.family and [law.family[0], *map(exact_text, law.family[1])],
        "stated": sorted(map(list, {node.law.record for node in law.log_kernel.atoms(Stated)})),
    }


def _texts(items: Any) -> list[str]:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise DensityError(f"a density's record holds lists of text, not {items!r:.60}; write it with to_json")
    return items


def _stated_functions(records: list[Any]) -> dict[str, Any]:
    if not records:
        return {}
    from credence.densities.scipy_stated import law_from_record

    laws = [law_from_record(_texts(record)) for record in records]
    return {law.name: stated_function(law) for law in laws}


def from_json(record: Mapping[str, Any]) -> Density:
    """The density that `to_json` described."""
    well_formed = isinstance(record, Mapping) and record.keys() == _FIELDS.keys()
    if not well_formed or not all(isinstance(record[key], kind) for key, kind in _FIELDS.items()):
        raise DensityError(f"a density's record has the fields {', '.join(_FIELDS)}; write it with to_json")
    if len(record["support"]) != 2 or any(kind not in ("positive", "real") for kind in record["parameters"].values()):
        raise DensityError("a density's record has two ends and positive or real parameters; write it with to_json")
    symbols = {name: sp.Symbol(name, **{kind: True}) for name, kind in record["parameters"].items()}
    functions = _stated_functions(record["stated"])

    def read(text: str, kind: Any = sp.Expr) -> sp.Expr:
        if not isinstance(result := parse_formula(text, symbols, functions), kind):
            raise DensityError(f"{text[:60]!r} is out of place in a density's record; write it with to_json")
        return result

    with time_budget():
        low, high = map(read, _texts(record["support"]))
        family = _texts(record["family"] or [])
        return Density(
            record["name"],
            read(record["log_kernel"]),
            (low, high),
            None if record["log_normaliser"] is None else read(record["log_normaliser"]),
            tuple(read(text, sp.logic.boolalg.Boolean) for text in _texts(record["assumptions"])),
            (family[0], tuple(map(read, family[1:]))) if family else None,
            known_proper=None,
        )
