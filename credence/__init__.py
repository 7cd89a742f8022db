"""Tells whether a prior and a likelihood reject outliers.

Names are imported on first use, so `import credence` loads neither SymPy nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from credence.errors import AccuracyError, CredenceError, DensityError, ImproperPosterior, Undecided

if TYPE_CHECKING:
    from credence import testing
    from credence.densities import Density, density, scale_from_interval
    from credence.densities.gep import GEP, LogGEP
    from credence.models.comparison import compare
    from credence.models.families import Location, LocationScale, Scale
    from credence.models.general import Model
    from credence.models.perturbed import sensitivity
    from credence.report import plots
    from credence.tails import Credence, conditions, log_credence, p_credence, tail
    from credence.verdicts import Outcome

__all__ = [
    "GEP", "AccuracyError", "Credence", "CredenceError", "Density", "DensityError", "ImproperPosterior", "Location",
    "LocationScale", "LogGEP", "Model", "Outcome", "Scale", "Undecided", "compare", "conditions", "density",
    "log_credence", "p_credence", "plots", "scale_from_interval", "sensitivity", "tail", "testing",
]  # fmt: skip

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


def __dir__() -> list[str]:
    return sorted(__all__)
