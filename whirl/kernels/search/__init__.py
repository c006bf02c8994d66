"""Scores of vectors and of numbers, and the searches for each probe's best partners."""
