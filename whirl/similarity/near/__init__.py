"""`near`: how close two numbers or dates are."""
