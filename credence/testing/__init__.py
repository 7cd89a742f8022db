"""Hypothesis strategies and assertions for property tests of models. It needs the `test` extra."""

from credence.testing.densities import TAIL_CLASSES, credences, densities, formulas, gep_parameters
from credence.testing.models import assert_rejects_outliers, contaminated_samples, models, outlier_counts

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
