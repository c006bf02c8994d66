"""Joins, sets of tuples and graphs, over rows that are numbered."""
