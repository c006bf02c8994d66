import whirl
from tests.linkage.people import table

COLUMNS = ["first_name", "surname", "dob", "address", "phone", "email"]
# One person's two rows, which have too little in common to match; and a third that agrees with both.
WHOLE = {
    "first_name": "Ysolde",
    "surname": "Quarrendon",
    "dob": "1961-07-23",
    "address": "77 Zephyrine Lane",
    "phone": "(304) 555-0172",
    "email": "ysolde.quarrendon@example.org",
}
HALVES = [
    dict.fromkeys(COLUMNS) | {name: WHOLE[name] for name in names}
    for names in (["first_name", "phone", "dob"], ["surname", "email", "address"])
]


def people(count=250):
    """Rows with ids, and the thing that each is."""
    rows, things = table(COLUMNS, count, duplicates=0.3)
    return [{"id": f"p{at}", **row} for at, row in enumerate(rows)], things


def rows_in(folder, relation):
    """As dicts, without the score."""
    database = whirl.Database(folder)
    names = database.relations[relation].columns
    found = database.query(f"?- {relation}({', '.join(f'c{at}' for at in range(len(names)))}).")
    return [dict(zip(names, row, strict=False)) for row in found]


def entities(folder):
    """By id."""
    return {row["id"]: row["entity"] for row in rows_in(folder, "Entity")}


def events(result, *changes):
    return [tuple(row[1:4] + row[5:6]) for row in result if not changes or row[1] in changes]
