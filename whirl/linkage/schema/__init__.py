"""Which columns of which sources are one field, and of what kind."""
