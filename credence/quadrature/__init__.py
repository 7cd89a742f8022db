"""Integration of log integrands about anchors."""
