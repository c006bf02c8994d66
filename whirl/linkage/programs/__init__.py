"""The WHIRL programs behind `dedupe` and `join`, and the scorers that they are written with."""
