"""Tells whether a prior and a likelihood reject outliers.

Names are imported on first use, so `import credence` loads neither SymPy nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from credence.errors import AccuracyError, CredenceError, DensityError, ImproperPosterior, Undecided

_HOMES = {
    "Credence": "tails",
    "Density": "densities",
    "GEP": "densities.gep",
    "Location": "models.families",
    "LocationScale": "models.families",
    "LogGEP": "densities.gep",
    "Model": "models.general",
    "Outcome": "verdicts",
    "Scale": "models.families",
    "compare": "models.comparison",
    "conditions": "tails",
    "density": "densities",
    "log_credence": "tails",
    "p_credence": "tails",
    "scale_from_interval": "densities",
    "sensitivity": "models.perturbed",
    "tail": "tails",
}
_PACKAGES = {"plots": "report.plots", "testing": "testing"}


def __getattr__(name: str) -> object:
    if name in _PACKAGES:
        return import_module(f"credence.{_PACKAGES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'credence' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"credence.{_HOMES[name]}"), name)
    return value
