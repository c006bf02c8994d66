"""What users give, and the `Training` that every learner gets from it."""
