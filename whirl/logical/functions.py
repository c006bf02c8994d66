"""The names that expressions can call."""

# The least and the greatest number of arguments.
FUNCTIONS = {
    **dict.fromkeys(("number", "text", "abs", "lower", "trim", "length", "digits", "random"), (1, 1)),
    **dict.fromkeys(("date", "round"), (1, 2)),
    **dict.fromkeys(("substr", "extract"), (2, 3)),
    **dict.fromkeys(("replace", "if", "elapsed"), (3, 3)),
    "distance": (4, 4),
    "coalesce": (2, 1000),
    "concat": (1, 1000),
}
TESTS = {"contains": (2, 2), "matches": (2, 2), "missing": (1, 1)}
AGGREGATES = {
    "count": (0, 0),
    **dict.fromkeys(("sum", "avg", "median", "min", "max", "count_distinct"), (1, 1)),
}
COMPARISONS = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}  # each with its mirror image
CONNECTIVES = ("and", "or", "not")
CONDITIONS = frozenset([*COMPARISONS, *CONNECTIVES, *TESTS, "in"])

# What to say when one of these is given too few arguments, or too many.
USAGE = {
    "count": "`count()` counts rows, `count(distinct x)` different values, "
    "and `sum(if(missing(x), 0, 1))` those that are present",
    "count_distinct": 'for several columns, count `concat(a, "|", b)`, or the rows of a view of them',
    "min": "for the lesser of two values, write `if(a < b, a, b)`",
    "max": "for the greater of two values, write `if(a > b, a, b)`",
    "if": "write `if(condition, a, b)`; `b` may be `null`, or another `if`",
    "coalesce": "write `coalesce(x, 0)`, for x unless it is missing",
    "extract": 'write `extract(x, "pattern")`, or `extract(x, "pattern", 2)` for the second group',
    "elapsed": 'write `elapsed(start, end, "months")`',
    "distance": "write `distance(lat1, lon1, lat2, lon2)`; texts are compared by `~`",
    "random": "give a seed, so that the sample can be repeated: `top 100 by random(1)`",
    "date": 'write `date(x)` or `date(x, "%d/%m/%Y")`; for several formats, `coalesce` one `date` of each',
}
