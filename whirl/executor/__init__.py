"""Runs plans over batches of row numbers and scores, and projects the derivations on their heads."""
