"""A database in a folder: its manifest, its data and its indexes."""
