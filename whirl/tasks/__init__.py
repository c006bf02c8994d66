"""Whole jobs for people who write no query. Each writes a WHIRL program, and runs it through the API."""
