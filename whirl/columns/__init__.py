"""Columns and relations in memory, and the array routines beneath them."""
