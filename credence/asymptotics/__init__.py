"""Expansions of expressions at infinity."""
