"""Classify texts from examples, titles and background text: `classify`, `bootstrap` and `evaluate`."""
