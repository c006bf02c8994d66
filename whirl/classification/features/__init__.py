"""Texts as numbers: terms, topics, embeddings and nearest neighbours."""
