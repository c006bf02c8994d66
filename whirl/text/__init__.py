"""Texts to words, words to terms, and terms to weighted vectors."""
