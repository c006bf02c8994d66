"""Builds a valid clause over the generated tables, one random choice at a time."""

import re

from hypothesis import strategies as st

from tests.properties.tables import NAMES, WORDS

# In these templates, `name0` is the column `name` of one relation literal and `name1` that of another.
ONE_ROW_FILTERS = [
    'key0 = "x"',
    'key0 != "y"',
    "size0 > 0",
    "code0 <= 2.5",
    "id0 % 3 != 0",
    "row0 > 2",
    'contains(name0, "re")',
    'matches(note0, "^(red|inc)")',
    "not missing(note0)",
    "(size0 = 1 ∨ missing(key0))",
    "name0 != note0",
    "not C(key: key0, size: size0)",
    'not B(id: id0, key: "x")',
    'key0 in ("x", "z")',
    "code0 not in (1, 2.5, null)",
]
TWO_ROW_FILTERS = [
    "id0 < id1",
    "id0 != id1",
    "id0 <= id1",
    "row0 < row1",
    "row0 != row1",
    "size0 >= size1",
    "size0 != size1",
    "code0 < code1",
    "name0 < name1",
    "name0 != name1",
    "key0 = key1",
    "key0 != key1",
    "size0 = code1",
    "size0 = size1 + 1",
    "abs(size0 - size1) <= 1",
    "contains(name0, note1)",
    "coalesce(size0, size1, 0) > 0",
    "(key0 = key1 ∨ missing(key0))",
    "not (key0 = key1 ∧ size0 < size1)",
    "not C(key: key0, size: size1)",
    "size0 in (size1, 3, -2)",
]
COMPUTED = ["size0 % 2", "concat(key0, key1)", "size0 + size1", "length(name0)", "key0"]
RANKINGS = ["size0", "code0", "day0", "-id0", "size0 - size1", "length(name0)", "random(5)"]
RANKINGS += [
    "name0",
    "key0 asc, size0",
    "size0 asc, note0 desc, day0 asc",
    "concat(key0, key1) asc",
    "text(code0)",
]
_TERMS = [
    *("", "", "", "words", "stem=none", 'stop="inc red"'),
    *("chars", "chars", "chars=2", 'chars stop="inc"', "mixed", 'mixed stop="inc kx"'),
]
_THRESHOLDS = [">= 0.3", "> 0.5", ">= 0.5", ">= 0.8", ">= 1", "> 0", ">= 0.707107"]
_COLUMN = re.compile(r"\b(id|name|note|key|size|code|day|row)([01])\b")


class Clause:
    def __init__(self, draw, count, relations=NAMES):
        self.draw = draw
        self.relations = [self.pick(relations) for _ in range(count)]
        self.arguments = [{} for _ in range(count)]
        self.bindings = [""] * count
        self.conditions, self.variables, self.scores = [], [], []

    def pick(self, choices):
        return self.draw(st.sampled_from(choices))

    def chance(self, in_ten):
        return self.draw(st.integers(0, 9)) >= 10 - in_ten

    def some(self, choices, most):
        return self.draw(st.lists(st.sampled_from(choices), min_size=1, max_size=most, unique=True))

    def literal(self):
        return self.pick(range(len(self.relations)))

    def variable(self, literal, column):
        if column not in self.arguments[literal]:
            self.arguments[literal][column] = f"{column}{literal}"
            self.variables.append(f"{column}{literal}")
        return self.arguments[literal][column]

    def fill(self, template, *literals):
        """A template with variables of the given literals, or of any two."""
        literals = literals or self.draw(st.permutations(range(len(self.relations)))) * 2
        return _COLUMN.sub(lambda found: self.variable(literals[int(found[2])], found[1]), template)

    def require(self, template, *literals):
        self.conditions.append(self.fill(template, *literals))

    def share(self, first, second, column):
        """Join two literals on a column, by one variable or by `=`."""
        if column in self.arguments[second] or self.chance(3):
            self.require(f"{column}0 = {column}1", first, second)
        else:
            self.arguments[second][column] = self.variable(first, column)

    def text_of(self, literal):
        return self.variable(literal, self.pick(["name", "name", "note"]))

    def resemble(self, first, second=None, weighted=None):
        """A similarity between two literals, or between one and a constant."""
        sides = [self.text_of(first)]
        if second is None:
            sides.append('"' + " ".join(self.some([*WORDS[:6], "unseen"], 3)) + '"')
        else:
            sides.append(self.text_of(second))
        options = [self.pick(_TERMS)]
        if self.chance(1) if weighted is None else weighted:
            options.append(f"weight={self.pick([0.5, 0.2, 0.9])}")
        if self.chance(1):
            options.append(f"idf={self.text_of(self.literal())}")
        if self.chance(5):
            sides.reverse()
        written = ", ".join(filter(None, options))
        text = f"{sides[0]} ~{f'[{written}]' if written else ''} {sides[1]}"
        if self.chance(2):
            text += " " + self.pick(_THRESHOLDS)
        self.conditions.append(text + (self.bind_score() if self.chance(2) else ""))

    def bind_score(self):
        self.scores.append(f"s{len(self.scores)}")
        self.variables.append(self.scores[-1])
        return f" as {self.scores[-1]}"

    def decorate(self, filters=3):
        """Ids that keep equal rows apart, constants, scores and filters; `filters` in ten get a filter."""
        for literal, arguments in enumerate(self.arguments):
            if not arguments or self.chance(5):
                self.variable(literal, self.pick(["id", "id", "row", "key"]))
            if self.chance(1):
                self.bindings[literal] = self.bind_score()
        for _ in range(3):
            if not self.chance(filters):
                break
            across = len(self.relations) > 1 and self.chance(6)
            self.require(self.pick(TWO_ROW_FILTERS if across else ONE_ROW_FILTERS))
        if self.scores and self.chance(filters):
            test = self.pick(["{} >= 0.5", "{} < 1", "0.4 <= {}", "{} + {} > 0.9", "{} >= {}"])
            self.conditions.append(test.format(self.scores[0], self.scores[-1]))
        return self

    def _group(self):
        kind = self.pick(["relation", "one literal", "one literal", "any variables", "computed"])
        if kind == "relation":
            return self.pick(self.relations)
        if kind == "one literal":
            literal = self.literal()
            columns = self.some(["id", "name", "key", "row"], 2)
            return ", ".join(self.variable(literal, column) for column in columns)
        if kind == "any variables":
            return ", ".join(self.some(self.variables, 3))
        self.require(f"z = {self.pick(COMPUTED)}")
        self.variables.append("z")
        return "z"

    def cut(self):
        kind = self.pick(["per", "per", "per", "per", "global", "default", "all", "min", "by"])
        if kind in ("default", "all", "min"):
            return {"default": "", "all": "top all", "min": f"min {self.pick([0.5, 0.1, 0.9, 1])}"}[kind]
        text = f"top {self.pick([1, 2, 3, 5, 12])}"
        if kind == "per" or (kind == "by" and self.chance(7)):
            text += f" per {self._group()}"
        if kind == "by":
            text += f" by {self.fill(self.pick([*RANKINGS, *self.scores]))}"
        return text + (f" min {self.pick([0.25, 0.5])}" if self.chance(2) else "")

    def body(self):
        """The literals, in any order. Call it last, when every variable has been asked for."""
        literals = [
            f"{relation}({', '.join(f'{label}: {value}' for label, value in arguments.items())}){binding}"
            for relation, arguments, binding in zip(
                self.relations, self.arguments, self.bindings, strict=True
            )
        ]
        ordered = self.draw(st.permutations(literals + self.conditions))
        return " ∧ ".join(ordered).replace("row: ", "@row: ")

    def statement(self, cut=None):
        """A query, or a view that projects on a few of the variables."""
        cut = self.cut() if cut is None else cut
        head = f"V({', '.join(self.some(self.variables, 3))}) " if self.chance(3) else ""
        return f"{head}?- {self.body()} {cut}."
