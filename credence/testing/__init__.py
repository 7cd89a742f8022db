"""Hypothesis strategies and assertions for property tests of models."""
