"""Text to a syntax tree whose nodes know their place."""
