"""The symbols that every layer shares."""

import sympy as sp

Z = sp.Symbol("z", real=True)
"""The variable of every density."""

OMEGA = sp.Symbol("omega", positive=True)
"""The distance of the outliers, which tends to infinity."""
