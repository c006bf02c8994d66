"""Recursive views. `fixed_point` drives the rest."""
