"""`edit` and `jaro`: texts compared letter by letter, by RapidFuzz."""
