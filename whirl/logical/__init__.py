"""Resolves names and checks a program, turning rules into clauses."""
