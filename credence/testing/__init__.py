"""Assertions about models, and Hypothesis strategies for property tests. Only the strategies need Hypothesis."""

from importlib import import_module
from typing import TYPE_CHECKING

from credence.testing.assertions import assert_rejects_outliers

if TYPE_CHECKING:
    from credence.testing.density_strategies import TAIL_CLASSES, credences, densities, formulas, gep_parameters
    from credence.testing.model_strategies import contaminated_samples, models, outlier_counts

__all__ = [
    "TAIL_CLASSES",
    "assert_rejects_outliers",
    "contaminated_samples",
    "credences",
    "densities",
    "formulas",
    "gep_parameters",
    "models",
    "outlier_counts",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'credence.testing' has no attribute {name!r}")
    homes = (import_module(f"credence.testing.{kind}_strategies") for kind in ("density", "model"))
    return next(getattr(home, name) for home in homes if hasattr(home, name))
