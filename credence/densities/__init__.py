"""Densities from families, formulas, SciPy and SymPy."""
