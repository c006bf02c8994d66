"""Measure classifiers on labeled rows, and show where they go wrong."""
