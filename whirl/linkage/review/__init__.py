"""What people say of pairs: their labels, which to ask for, and how good a result is."""
