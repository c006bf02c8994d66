"""Chooses, from statistics of the data, how a clause's atoms are joined."""
