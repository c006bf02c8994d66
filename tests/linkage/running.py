"""Tables for a join, as files, and the commands that read them."""

import csv

from click.testing import CliRunner

from tests.linkage.people import table
from whirl.shell.cli import main

COLUMNS = ["first_name", "surname", "dob", "address", "city", "phone"]
# Columns that make tables of different shapes.
SHAPES = {"fields": COLUMNS, "list": ["company"], "texts": ["company", "address", "phone"]}


def sides(count=300):
    """The right table holds the first row of each thing. The left has the duplicates, and some strangers."""
    rows, entities = table(COLUMNS, count, duplicates=0.4)
    firsts = {entity: at for at, entity in reversed(list(enumerate(entities)))}
    numbered = [{"id": at, **row, "thing": entities[at]} for at, row in enumerate(rows)]
    is_right = [firsts[entity] == at and entity % 5 > 0 for at, entity in enumerate(entities)]
    return [[row for row, side in zip(numbered, is_right, strict=True) if side == kept] for kept in (0, 1)]


def written(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)])
