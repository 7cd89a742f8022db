"""Credences and the conditions C1-C3."""
