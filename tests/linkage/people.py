"""Invented tables, large enough to learn from, in which some rows are known to be the same thing."""

import random

from whirl.linkage.kinds.wordlists import nicknames

STREETS = ["Road", "Street", "Lane", "Avenue", "Close", "Drive"]
TRADES = ["Foods", "Motors", "Holdings", "Capital", "Supplies", "Logistics", "Textiles", "Partners"]
FORMS = ["Ltd", "Inc", "LLC", "GmbH", "Corporation", "LP"]


def word(draw):
    syllables = (draw.choice("bcdfghklmnprstvwz") + draw.choice("aeiou") for _ in range(draw.randint(2, 3)))
    return ("".join(syllables) + draw.choice("lmnrst")).title()


def typo(draw, text):
    at = draw.randrange(1, len(text) - 1)
    return text[:at] + (draw.choice("0123456789") if text[at].isdigit() else "") + text[at + 1 :]


def things(count, seed=0):
    draw = random.Random(seed)
    given = sorted({name.title() for name, _ in nicknames()})[::3]
    surnames, towns, firms = ([word(draw) for _ in range(size)] for size in (count, 40, count // 10 + 1))
    for _ in range(count):
        first, surname = draw.choice(given), draw.choice(surnames)
        yield {
            "first_name": first,
            "surname": surname,
            "name": f"{first} {surname}",
            "dob": f"{draw.randint(1940, 2004)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
            "address": f"{draw.randint(1, 200)} {word(draw)} {draw.choice(STREETS)}",
            "postcode": f"{word(draw)[:2]}{draw.randint(1, 30)} {draw.randint(1, 9)}{word(draw)[:2]}".upper(),
            "city": draw.choice(towns),
            "phone": f"({draw.randint(201, 989)}) {draw.randint(200, 999)}-{draw.randint(0, 9999):04}",
            "email": f"{first}.{surname}{draw.randint(1, 99)}@example.org".lower(),
            "company": f"{word(draw)} {draw.choice(TRADES)} {draw.choice(FORMS)}",
            "supplier": f"{draw.choice(firms)} Supplies",
            "invoice": f"INV-{draw.randint(1, 999_999):06}",
            "amount": f"{draw.uniform(5, 5000):.2f}",
        }


def table(columns, count=600, duplicates=0.15, seed=0):
    """The rows, shuffled, and the thing that each is. A duplicate has one cell changed."""
    draw, rows = random.Random(seed), []
    for number, thing in enumerate(things(count, seed)):
        row = {name: thing[name] for name in columns}
        rows.append((row, number))
        if draw.random() < duplicates:
            name = draw.choice(columns)
            is_wordy = name in ("first_name", "surname", "name", "city", "company", "supplier", "email")
            rows.append((row | {name: typo(draw, row[name]) if is_wordy else row[name].upper()}, number))
    draw.shuffle(rows)
    return [row for row, _ in rows], [number for _, number in rows]


def pairs_of(labels):
    members = {}
    for row, label in enumerate(labels):
        members.setdefault(label, []).append(row)
    return {(one, other) for rows in members.values() for one in rows for other in rows if one < other}


def f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true))


def groups_of(result):
    place = result.columns.index("group")
    return [row[place] for row in result]
