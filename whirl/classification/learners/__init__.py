"""Learning from labeled examples. A learner is one file."""
