"""Runs a planned join: the beam, its steps, and the links that find partners."""
