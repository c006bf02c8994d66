"""Classify with no labels: from unlabeled documents and a title for each category."""
