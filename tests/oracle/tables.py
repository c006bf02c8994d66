"""Relations as lists of tuples, and columns that know what they were copied from."""

import csv
from dataclasses import dataclass
from functools import cached_property

from tests.oracle.values import as_number, as_text, cell

COMPUTED = "computed"


@dataclass(eq=False)
class Column:
    """`sources` holds the stored columns that this one copies, and COMPUTED if it has other values too."""

    relation: str
    name: str
    cells: list
    sources: frozenset

    @property
    def statistics(self):
        """The column that this one counts as in a similarity."""
        if len(self.sources) == 1 and COMPUTED not in self.sources:
            return next(iter(self.sources))
        return self

    @cached_property
    def texts(self):
        return [as_text(value) for value in self.cells if value is not None]

    @cached_property
    def all_numbers(self):
        return all(as_number(text) is not None for text in self.texts)


class Table:
    def __init__(self, name, names, rows, scores, sources=None):
        """Without `sources` the table is stored, and each column is its own source."""
        self.name, self.names, self.rows, self.scores = name, list(names), list(rows), list(scores)
        self.columns = [
            Column(name, label, [row[place] for row in self.rows], frozenset())
            for place, label in enumerate(names)
        ]
        for place, column in enumerate(self.columns):
            column.sources = frozenset([column] if sources is None else sources[place])

    def place_of(self, label):
        if label in self.names:
            return self.names.index(label)
        return [_loose(name) for name in self.names].index(_loose(label))

    def scored_rows(self):
        return [(*row, score) for row, score in zip(self.rows, self.scores, strict=True)]


def _loose(name):
    return name.casefold().replace(" ", "").replace("_", "")


def stored(name, columns, score=None):
    """A table from a dict of lists. `score` names the column that holds the rows' scores."""
    data = {label: [cell(value) for value in cells] for label, cells in columns.items() if label != score}
    rows = list(zip(*data.values(), strict=True))
    scores = [1.0] * len(rows) if score is None else [float(value) for value in columns[score]]
    return Table(name, list(data), rows, scores)


def read_csv(name, path, score=None):
    with open(path, encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return stored(name, {label: [row[place] for row in rows] for place, label in enumerate(header)}, score)
