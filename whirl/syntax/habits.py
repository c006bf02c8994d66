"""What SQL, pandas and spreadsheets call things, and how each is written here."""

_CHOICE = "write `if(condition, a, b)`, and put another `if` in the place of `b` for more cases"
_SAMPLE = "end the clause with `top 100 by random(1)`, where 1 is the seed"
_ORDER = "write `top all by e`, or `by e asc` for the lowest first"

# By the names in lower case, without underscores.
_FUNCTIONS = {
    "iif iff ifs ifelse where when case casewhen switch decode": _CHOICE,
    "ifnull nvl nvl2 fillna fillnull ifna iferror": "write `coalesce(x, 0)`, for x unless it is missing",
    "isnull": "write `missing(x)` to test, or `coalesce(x, 0)` to fill in",
    "isna isnan isblank isempty ismissing": "write `missing(x)`",
    "notnull notna isnotnull": "write `not missing(x)`",
    "nullif": "write `if(x = y, null, x)`",
    "greatest": "write `if(a > b, a, b)`",
    "least": "write `if(a < b, a, b)`",
    "regexpextract regexextract regexpsubstr strextract": 'write `extract(x, "pattern")`',
    "split splitpart": 'for the part before a comma, write `extract(x, "^[^,]*")`; '
    'the literal `split(x, ",", part)` gives each part',
    "explode unnest stringsplit": 'write the literal `split(x, ",", part)`',
    "isin": 'write `x in ("a", "b")`',
    "regexpreplace regexreplace": "`replace` takes plain text; `extract` keeps a pattern's match, and "
    "`digits` the digits",
    "regexplike regexpmatches regexmatch regexp regex rlike like ilike": 'write `matches(x, "pattern")`',
    "startswith": 'write `matches(x, "^start")`',
    "endswith": 'write `matches(x, "end$")`',
    "instr strpos position charindex find": 'to test for a part, write `contains(x, "part")`',
    "left mid substring": "write `substr(x, start, length)`; the first character is number 1",
    "right": "for the last three characters, write `substr(x, length(x) - 2)`",
    "len charlength": "write `length(x)`",
    "strip ltrim rtrim": "write `trim(x)`",
    "upper ucase lcase tolower casefold": "to compare without case, write `lower(x)`",
    "substitute": "write `replace(x, old, new)`",
    "concatenate concatws textjoin": 'write `concat(a, " ", b)`',
    "cast convert astype": "write `number(x)`, `text(x)` or `date(x)`",
    "int float tonumber tonumeric value": "write `number(x)`",
    "str string tostring": "write `text(x)`",
    "todate todatetime totimestamp strptime strtodate parsedate datevalue": 'write `date(x, "%d/%m/%Y")`',
    "datediff datedif timestampdiff monthsbetween daysbetween age": "`end - start` is days; for other "
    'units, write `elapsed(start, end, "months")`',
    "dateadd adddays": "write `date(x) + 30`",
    "year month day datepart datetrunc strftime tochar": "a date's text is ISO, so its year is "
    "`substr(date(x), 1, 4)`, its month `substr(date(x), 6, 2)`",
    "now today currentdate getdate": "give the day as a parameter, as in `date($today)`",
    "haversine greatcircle stdistance geodistance": "write `distance(lat1, lon1, lat2, lon2)`",
    "nunique countunique distinctcount countd ndistinct approxcountdistinct": "write `count(distinct x)`",
    "unique dropduplicates": "the rows of a view are distinct already: `V(x) ?- R(x, _)`",
    "countif countifs": "write `sum(if(condition, 1, 0))` in a head",
    "sumif sumifs": "write `sum(if(condition, x, 0))` in a head",
    "mean average": "write `avg(x)` in a head",
    "percentile percentilecont quantile": "the only quantile is `median(x)`, in a head",
    "rand sample shuffle newid": _SAMPLE,
    "rownumber rank nlargest": "to keep the best of each group, write `top 3 per x by e`",
}
_BY_NAME = {name: hint for names, hint in _FUNCTIONS.items() for name in names.split()}

WORDS = {
    "select": 'a query is written `?- R(name: n) ∧ n ~ "acme" top 5`',
    "where": "join a filter to the rest with `∧`",
    "limit": "write `top`, as in `top 5`",
    **dict.fromkeys(("order", "sort", "asc", "desc"), _ORDER),
    "group": "put an aggregate in a rule's head, as in `V(x, count()) ?- R(x, _)`",
    "having": "aggregate in a view, `V(x, n: count()) ?- R(x, _)`, and filter that: `?- V(x, n) ∧ n > 1`",
    **dict.fromkeys(
        ("like", "ilike"), 'write `x ~ "text"`, `contains(x, "text")` or `matches(x, "pattern")`'
    ),
    "is": "write `missing(x)` or `not missing(x)`",
    "between": "write `1 <= x ∧ x <= 5`",
    **dict.fromkeys(("sample", "tablesample"), _SAMPLE),
}
# These stand inside an expression, so they are looked for in brackets too.
INNER_WORDS = {
    **dict.fromkeys(("case", "when", "then", "else", "if"), _CHOICE),
    "distinct": "write `count(distinct x)`, in lower case; the rows of a view are distinct already",
}


def instead_of(function: str) -> str | None:
    """
    >>> instead_of("IS_NULL")
    'write `missing(x)` to test, or `coalesce(x, 0)` to fill in'
    """
    return _BY_NAME.get(function.lower().replace("_", ""))
