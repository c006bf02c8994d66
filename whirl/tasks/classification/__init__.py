"""Text classification, with unlabeled background texts or without."""
