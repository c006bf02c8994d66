"""From match probabilities to entities, under must-link and cannot-link constraints."""
