"""Write the programs behind the tasks, and read their answers.

Users' text enters a program only through `quote`. Variables are named after a column's position.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.columns.relation import arrays_of
from whirl.database import Database
from whirl.errors import WhirlError
from whirl.syntax.quoting import quote


class Side(NamedTuple):
    """One literal's view of a table: the variable of its row number, and the letter of its cells'."""

    names: Sequence[str]
    row: str
    letter: str

    def variable(self, column: int) -> str:
        return f"{self.letter}{column + 1}"

    def variables(self, columns: Iterable[int]) -> list[str]:
        return [self.variable(column) for column in sorted(set(columns))]

    def literal(self, relation: str, columns: Iterable[int] | None = None) -> str:
        """It binds the row number and these columns; by default, all."""
        chosen = range(len(self.names)) if columns is None else sorted(set(columns))
        cells = {self.names[column]: self.variable(column) for column in chosen}
        return call(relation, [f"@row: {self.row}", *labelled(cells)])


def labelled(variables: Mapping[str, str]) -> list[str]:
    return [f"{quote(label)}: {variable}" for label, variable in variables.items()]


def call(name: str, arguments: Iterable[str]) -> str:
    return f"{name}({', '.join(arguments)})"


def key_of(variable: str) -> str:
    """An expression that is equal for identical cells, even blank ones."""
    return f'concat("=", {variable})'


def rule(head: str, literals: Iterable[str], cuts: str = "") -> str:
    body = "\n    ∧ ".join(literals)
    return f"{head} ?-\n    {body}" + (f"\n    {cuts}." if cuts else ".")


def fresh_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Names for columns that a task adds. As with `_score`, it is ours that gives way."""
    used, names = set(taken), []
    for name in wanted:
        while name in used:
            name = "_" + name
        used.add(name)
        names.append(name)
    return names


class Answer(NamedTuple):
    """An output whose first column is a row number. `rows` count from 0."""

    rows: Ints
    columns: list[pa.Array]
    scores: Floats


def answers(database: Database, program: str) -> list[Answer]:
    try:
        outputs = database.run(program)
    except WhirlError as error:
        # The user has not seen this program, so a place in it would explain nothing.
        raise WhirlError(error.message, hint=error.hint) from None
    found = []
    for output in outputs:
        rows, *columns, scores = arrays_of(output.to_arrow())
        found.append(Answer(positions(rows), columns, arrow.to_numpy(scores)))
    return found


def positions(row_numbers: pa.Array) -> Ints:
    numbers: Ints = arrow.to_numpy(row_numbers.cast(pa.int64()))
    return numbers - 1
