"""Posteriors by importance sampling."""
