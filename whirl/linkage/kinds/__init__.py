"""What a column can hold. A kind says how it is recognised, normalised, blocked and compared."""
