"""`whirl serve`: looks records up over HTTP."""
