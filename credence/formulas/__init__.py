"""Text to SymPy, stable forms of expressions, and compiling them for NumPy and mpmath."""
