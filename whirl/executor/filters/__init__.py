"""Joins on a filter between two literals, with an index in place of their cross product."""
