"""The cosine of weighted terms, and the inverted indexes that search it."""
