"""Entities that last: records in a database, which each run adds to, changes or removes from."""
