"""The names that expressions can call."""

# The least and the greatest number of arguments.
FUNCTIONS = {
    **dict.fromkeys(("number", "text", "abs", "lower", "trim", "length"), (1, 1)),
    **dict.fromkeys(("date", "round"), (1, 2)),
    "substr": (2, 3),
    "replace": (3, 3),
    "concat": (1, 1000),
}
TESTS = {"contains": (2, 2), "matches": (2, 2), "missing": (1, 1)}
AGGREGATES = {"count": (0, 0), **dict.fromkeys(("sum", "avg", "min", "max"), (1, 1))}
COMPARISONS = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}  # each with its mirror image
