"""Invented tables with ids, and answers about them."""

import random

import whirl
from tests.linkage.people import things, word


def said(answers, left="p", right="p"):
    return [
        {"left_id": f"{left}{one}", "right_id": f"{right}{other}", "same": same}
        for one, other, same in answers
    ]


def by_program(result, **tables):
    database = whirl.Database()
    for name, rows in tables.items():
        database.load(name, rows)
    return database.query(result.query).to_arrow().to_pylist()


def orders():
    """The other columns describe an order, and not the firm."""
    draw, firms = random.Random(0), [thing["company"] for thing in things(40)]
    entities = [draw.randrange(len(firms)) for _ in range(500)]
    cells = (
        {
            "firm": firms[at],
            "goods": " ".join(word(draw) for _ in range(4)),
            "mail": f"{word(draw)}@example.org",
            "amount": f"{draw.uniform(5, 900):.2f}",
        }
        for at in entities
    )
    return [{"id": f"p{at}", **row} for at, row in enumerate(cells)], entities


def numbered(rows):
    return [{"id": f"p{at}", **row} for at, row in enumerate(rows)]


def firm_answers(entities):
    pairs = [(at, entities.index(entities[at])) for at in range(100, 110)]
    return said(
        [(*pair, True) for pair in pairs]
        + [(at, at + 1, entities[at] == entities[at + 1]) for at in range(4)]
    )
