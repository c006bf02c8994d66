"""Matching month after month: answers, figures against the truth, merged records and ids that last."""
