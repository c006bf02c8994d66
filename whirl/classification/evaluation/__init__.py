"""Measure classifiers on labeled rows, and find where they and the labels go wrong."""
