"""Columns and relations in memory."""
