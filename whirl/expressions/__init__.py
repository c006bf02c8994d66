"""Evaluates expressions and conditions over whole columns and batches of derivations."""
