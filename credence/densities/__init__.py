"""Densities from families, formulas, SciPy and SymPy."""

from credence.densities.base import Density
from credence.densities.elicitation import scale_from_interval
from credence.densities.families import family
from credence.densities.reading import as_scale_prior, density
from credence.densities.text import parse_family

__all__ = ["Density", "as_scale_prior", "density", "family", "parse_family", "scale_from_interval"]
