"""Learning from titles: they label some documents, and a learner learns from those."""
