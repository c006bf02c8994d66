"""From comparisons to match probabilities; and the saved form of what was learned."""
