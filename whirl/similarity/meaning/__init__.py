"""Sentence embeddings: models, the cache of their vectors, and the measure `meaning`."""
