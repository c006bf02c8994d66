"""Inverted indexes over term vectors, and exact top-k search in them."""
