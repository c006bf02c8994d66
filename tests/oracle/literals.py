"""Relation literals and similarity literals: what each matches, and with what score."""

from collections import Counter
from dataclasses import dataclass

from tests.oracle.expressions import is_constant
from tests.oracle.functions import split
from tests.oracle.graphs import BUILT_IN
from tests.oracle.measures import Plain
from tests.oracle.scores import ALLOWANCE
from tests.oracle.similarity import Space, larger, term_options
from tests.oracle.synonyms import Synonyms
from tests.oracle.tables import COMPUTED, Column, Table
from tests.oracle.values import equal
from whirl.syntax.nodes import Name, children


def relation_read(call):
    """The name of the stored relation or view that a literal reads."""
    return call.arguments[0].value.name if call.function.name in BUILT_IN else call.function.name


@dataclass
class Slot:
    """A column that a literal uses, and the variable or else the constant that stands there."""

    column: Column
    variable: str | None
    constant: object = None


class Atom:
    def __init__(self, call, tables, scope):
        self.call, self.name = call, call.function.name
        self.table, arguments = tables(relation_read(call)), call.arguments
        if self.name in BUILT_IN:
            self.table, arguments = BUILT_IN[self.name](self.table), arguments[1:]
        self.slots, unlisted = [], list(self.table.columns)
        positions = iter(self.table.columns)
        for argument in arguments:
            if argument.is_row:
                numbers = list(range(1, len(self.table.rows) + 1))
                column = Column(self.name, "@row", numbers, frozenset([COMPUTED]))
            elif argument.label:
                column = self.table.columns[self.table.place_of(argument.label.name)]
            else:
                column = next(positions)
            unlisted = [other for other in unlisted if other is not column]
            if is_constant(argument.value):
                self.slots.append(Slot(column, None, scope.value(argument.value, {})))
            elif argument.value.name != "_":
                self.slots.append(Slot(column, argument.value.name))
        self.rest = [Slot(column, column.name) for column in unlisted] if call.rest else []
        self.slots += self.rest

    @property
    def variables(self):
        return [slot.variable for slot in self.slots if slot.variable]

    def distinct_rows(self):
        """The scores of the rows behind each distinct tuple of used cells, in order of first row."""
        rows = {}
        for place, score in enumerate(self.table.scores):
            rows.setdefault(tuple(slot.column.cells[place] for slot in self.slots), []).append(score)
        return rows

    def first_rows(self):
        """The number of the first row that has each distinct tuple of used cells."""
        places = reversed(range(len(self.table.scores)))
        return {tuple(slot.column.cells[place] for slot in self.slots): place + 1 for place in places}

    def match(self, cells, values):
        """`values` with this literal's new variables added, or None if the cells disagree with them."""
        values = dict(values)
        for slot, value in zip(self.slots, cells, strict=True):
            if slot.variable and slot.variable not in values:
                values[slot.variable] = value
            elif not equal(value, values[slot.variable] if slot.variable else slot.constant):
                return None
        return values


class Parts:
    """`split(text, separator, part)`, after the literal that it reads. Its column has every row's parts."""

    def __init__(self, call, scope, atoms):
        self.scope, (self.text, separator, self.part) = scope, children(call)
        self.separator, read = scope.constant(separator), scope.variables_read(self.text)
        self.variables = [self.part.name] if isinstance(self.part, Name) and self.part.name != "_" else []
        source = next((atom.table for atom in atoms if read and read[0] in atom.variables), None)
        rows = [
            {name: scope.columns[name].cells[at] for name in read}
            for at in range(len(source.rows) if source else 1)
        ]
        cells = [(part,) for row in rows for part in split(scope.value(self.text, row), self.separator)]
        self.table = Table(source.name if source else "", ["part"], cells, [1.0] * len(cells))
        [self.column] = self.table.columns

    def matches(self, values):
        """The values with each different part, and how often the text has that."""
        parts = split(self.scope.value(self.text, values), self.separator)
        if not self.variables and not is_constant(self.part):
            return [(dict(values), len(parts))] if parts else []
        counts = Counter(parts).items()
        if self.variables and self.part.name not in values:
            return [(values | {self.part.name: part}, count) for part, count in counts]
        return [
            (dict(values), count)
            for part, count in counts
            if equal(part, self.scope.value(self.part, values))
        ]


class Resemblance:
    def __init__(self, node, scope, atoms, tables):
        self.node, self.scope, self.atoms, self.sides = node, scope, atoms, (node.left, node.right)
        options = scope.options(node.options)
        if set(options).isdisjoint(Plain.NAMES):
            sources = [Name(node.span, options["idf"])] if "idf" in options else self.sides
            statistics, terms = larger(filter(None, map(self._column, sources))), term_options(options)
            synonyms = Synonyms(tables(options["synonyms"]), terms) if "synonyms" in options else None
            self.space = Space(statistics.texts, terms, synonyms)
        else:
            self.space = Plain(options)
        self.weight = options.get("weight")
        self._scores = {}

    def _column(self, side):
        """A variable's own, or an expression's value for each row of its relation. A constant has none."""
        scope = self.scope
        if scope.variable_of(side) or not (read := scope.variables_read(side)):
            return scope.column_of(side)
        table = next(atom.table for atom in self.atoms if set(read) <= set(atom.variables))
        rows = [{name: scope.columns[name].cells[at] for name in read} for at in range(len(table.rows))]
        cells = [scope.value(side, row) for row in rows]
        return Column(table.name, scope.resolved(side).span.in_one_line, cells, frozenset([COMPUTED]))

    def score(self, values):
        """0 where the threshold is not met."""
        pair = tuple(self.scope.value(self.scope.resolved(side), values) for side in self.sides)
        if pair not in self._scores:
            self._scores[pair] = self._thresholded(self.space.score(*pair, self.weight))
        return self._scores[pair]

    def _thresholded(self, score):
        if self.node.threshold is None:
            return score
        threshold = self.scope.constant(self.node.threshold)
        passes = score > threshold if self.node.strict else score >= threshold - ALLOWANCE
        return score if passes else 0.0
