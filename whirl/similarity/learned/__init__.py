"""`~[learned]`: the probability that two records are the same, learned from the tables without labels."""
