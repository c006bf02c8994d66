"""Nested expressions and filters."""

from hypothesis import given
from hypothesis import strategies as st

from tests.properties.harness import check, examples
from tests.properties.tables import databases

# How to make each kind of value. `{text}` and the like stand for a smaller expression of that kind.
LEAVES = {
    "integer": ["size", "id", "2", "0", "-3"],
    "number": ["size", "number(code)", "2.5", "-0.35", "number(key)"],
    "text": ["name", "note", "key", '"Red "', "concat(key, size)"],
    "date": ['date(day, "%Y-%m-%d")', 'date(key, "%Y-%m-%d")', 'date("29/02/2020", "%d/%m/%Y")'],
    "filter": ["missing(name)", "key = note", "code > 2", "code = size", 'text(size) < "2"', "size != null"],
}
_SIGNS = ["=", "!=", "<", "<=", ">", ">="]
BRANCHES = {
    "integer": [
        *(f"({{integer}} {sign} {{integer}})" for sign in "+-*%"),
        *("abs({integer})", "(-{integer})", "length({text})", "({date} - {date})"),
        *(f'elapsed({{date}}, {{date}}, "{unit}")' for unit in ("years", "months", "weeks", "hours")),
        *("if({filter}, {integer}, {integer})", "coalesce({integer}, {integer})", '(day - "2020-02-01")'),
    ],
    "number": [
        *(f"({{number}} {sign} {{number}})" for sign in "+-*/"),
        *("{integer}", "({number} % 2)", "(code + {number})", "abs({number})"),
        *("round({number})", "round({integer} / 8, 2)"),
        *("if({filter}, {number}, null)", "if({filter}, code, 0.5)", "coalesce(code, {number}, 1)"),
        *("distance({integer}, code, 51.5, {integer})", "random(3)"),
    ],
    "text": [
        *(
            "lower({text})",
            "trim({text})",
            "substr({text}, 2)",
            "substr({text}, 4, 1)",
            "substr({text}, 1, 3)",
        ),
        *('concat({text}, " ", {text})', 'concat("n", {integer})', 'concat("d", {date})'),
        *('replace({text}, "e", "ee")', 'replace({text}, "red", "")', 'replace({text}, " ", ".")'),
        *("if({filter}, {text}, {text})", "coalesce({text}, {text})", 'if({filter}, size, "none")'),
        *("digits({text})", 'extract({text}, "[a-z]+")', 'extract({text}, "(r|h)(e|o)?", 2)'),
        *('extract({text}, "^[^ (]+ (.)")', r'extract({text}, "\w+")', r'extract({text}, "\W([^\W_]+)")'),
    ],
    "date": [
        "({date} + {integer})",
        "({date} - {integer})",
        "({date} + 31 * {integer})",
        "if({filter}, {date}, day)",
        "coalesce({date}, {date})",
    ],
    "filter": [
        *(f"{{{kind}}} {sign} {{{kind}}}" for kind in ("number", "date") for sign in _SIGNS),
        *("{text} = {text}", "{text} != {text}", "text({text}) < text({text})", "day <= {date}"),
        *(
            "contains({text}, {text})",
            'matches({text}, "e[a-z] |^.$")',
            "missing({number})",
            "missing({text})",
        ),
        *("({filter} ∨ {filter})", "({filter} ∧ {filter} ∨ {filter})", "not ({filter})"),
    ],
}
ROW = "A(id: id, name: name, note: note, key: key, size: size, code: code, day: day)"
TWO_ROWS = "A(id: id, name: name, code: code, day: day) ∧ B(note: note, key: key, size: size)"


@st.composite
def expressions(draw, kind, depth=3):
    if depth == 0 or draw(st.integers(0, 4)) == 0:
        return draw(st.sampled_from(LEAVES[kind]))
    text, *parts = draw(st.sampled_from(BRANCHES[kind])).split("{")
    for part in parts:
        inner, _, after = part.partition("}")
        text += draw(expressions(inner, depth - 1)) + after
    return text


@examples(40)
@given(databases(15), st.tuples(*(expressions(kind) for kind in ("integer", "number", "text", "date"))))
def test_values(tables, values):
    definitions = " ∧ ".join(f"v{place} = {value}" for place, value in enumerate(values))
    check(f"?- {ROW} ∧ {definitions}.", {"A": tables["A"]})


@examples(40)
@given(databases(6), st.tuples(*map(expressions, ("number", "text", "date", "filter"))))
def test_values_from_two_rows(tables, parts):
    """These are computed batch by batch, and in portions where the batches are small."""
    *values, test = parts
    definitions = " ∧ ".join(f"v{place} = {value}" for place, value in enumerate(values))
    check(f"?- {TWO_ROWS} ∧ {definitions}.\n?- {TWO_ROWS} ∧ {test}.", tables)


@examples(40)
@given(databases(15), st.lists(expressions("filter"), min_size=3, max_size=3))
def test_filters(tables, filters):
    check("\n".join(f"?- {ROW} ∧ {test}." for test in filters), {"A": tables["A"]})
