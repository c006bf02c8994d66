"""Carries out one input."""
