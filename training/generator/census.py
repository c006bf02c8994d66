"""One large table of people, made quickly enough to time the matcher on a million rows."""

from datetime import date
from random import Random

import numpy as np
import pandas as pd

from training.generator.addresses import ENGLISH
from training.generator.noise import slip, slip_date, squash, typo
from training.generator.persons import MAIL, nicknames
from training.generator.words import Zipf, coin, given_names, surnames
from training.labelled import Labelled

HEADERS = ("first_name", "surname", "dob", "address", "city", "postcode", "phone", "email")
FIRST, LAST, DOB, ADDRESS, CITY, POSTCODE, PHONE, EMAIL = range(8)
EARLIEST, LATEST = date(1935, 1, 1).toordinal(), date(2008, 1, 1).toordinal()
SHORT = {kind[0]: kind[-1] for kind in ENGLISH}


class Population:
    def __init__(self, rng: Random, size: int):
        self.rng = rng
        # Vocabularies grow more slowly than the table does (Heaps' law).
        self.surnames = surnames(rng, "en_US", int(8 * size**0.75))
        self.given = Zipf(given_names(rng, "en_US", int(30 * size**0.6)).values(), 1000)
        ends = ("ton", "ville", "field", "ford", "wood", "")
        towns = [coin(rng, 2) + rng.choice(ends) for _ in range(5 + int(2 * size**0.5))]
        self.towns = Zipf([(town, rng.randrange(1000, 99000), rng.randrange(201, 990)) for town in towns], 3)
        kinds = Zipf(SHORT, 1.5)
        self.streets = Zipf(
            [f"{self.surnames(rng)} {kinds(rng)}" for _ in range(30 + int(2 * size**0.75))], 30
        )

    def home(self) -> list[str]:
        """Address, city, postcode and phone."""
        rng = self.rng
        (town, post, dial), street = self.towns(rng), self.streets(rng)
        flat = f" Apt {rng.randint(1, 30)}" if rng.random() < 0.15 else ""
        address = f"{int(5000 ** rng.uniform(0.2, 1))} {street}{flat}"
        return [
            address,
            town,
            f"{post + len(street):05}",
            f"{dial}-{rng.randrange(200, 1000)}-{rng.randrange(10000):04}",
        ]

    def email(self, first: str, last: str) -> str:
        rng = self.rng
        local = squash(first)[: rng.choice((1, 20, 20))] + rng.choice((".", "", "_")) + squash(last)
        return f"{local}{rng.randrange(1000) if rng.random() < 0.7 else ''}@{MAIL(rng)}"

    def person(self, earlier: list[list[str]]) -> list[str]:
        rng, kind = self.rng, self.rng.random()
        first, last, home = self.given(rng)(rng), self.surnames(rng), self.home()
        if earlier and kind < 0.25:
            relative = earlier[-1]
            if first != relative[FIRST]:
                phone = relative[PHONE] if rng.random() < 0.5 else home[-1]
                last, home = relative[LAST] if kind < 0.2 else last, [*relative[ADDRESS:PHONE], phone]
        elif earlier and kind < 0.27:
            first, last = rng.choice(earlier)[:DOB]
        born = date.fromordinal(rng.randrange(EARLIEST, LATEST)).isoformat()
        if rng.random() < 0.1:
            home[-1] = ""
        return [first, last, born, *home, self.email(first, last) if rng.random() < 0.75 else ""]

    def again(self, person: list[str]) -> list[str]:
        """A second record: a few slips, and at most one real change."""
        rng, row = self.rng, list(person)
        change = rng.random()
        if change < 0.08:
            row[ADDRESS:PHONE] = self.home()[:-1]
        elif change < 0.16:
            row[PHONE] = self.home()[-1]
        elif change < 0.24:
            row[EMAIL] = self.email(row[FIRST], row[LAST])
        elif change < 0.27:
            row[LAST] = self.surnames(rng)
        elif change < 0.35:
            row[DOB] = slip_date(rng, date.fromisoformat(row[DOB])).isoformat()
        for error in rng.sample(range(10), rng.choice((1, 2, 2, 3))):
            if error < 4:
                column = (FIRST, LAST, ADDRESS, CITY)[error]
                row[column] = typo(rng, row[column])
            elif error == 4:
                row[FIRST] = rng.choice(nicknames(person[FIRST]) or [row[FIRST][0]])
            elif error == 5:
                row[ADDRESS] = " ".join(SHORT.get(word, word) for word in row[ADDRESS].split())
            elif error == 6:
                row[PHONE] = row[PHONE].replace("-", rng.choice(("", " ", ".")))
            elif error == 7:
                column = rng.choice((POSTCODE, PHONE))
                row[column] = slip(rng, row[column])
            elif error == 8:
                row[rng.choice((DOB, CITY, POSTCODE, PHONE, EMAIL))] = ""
            else:
                row[:DOB] = (
                    (row[LAST], row[FIRST]) if rng.random() < 0.3 else (row[FIRST].upper(), row[LAST].upper())
                )
        return row


def people(rows: int, duplicates: float = 0.1, seed: int = 0, regulars: int | None = None) -> Labelled:
    """`rows` records, of which the share `duplicates` are further records of someone in the table.

    With `regulars`, all those are of so many people, as in a table of orders.
    """
    if not 0 <= duplicates < 1:
        raise ValueError("duplicates must be at least 0 and less than 1")
    rng = Random(f"people {seed}")
    population = Population(rng, rows)
    distinct = rows - int(rows * duplicates)
    records: list[list[str]] = []
    for _ in range(distinct):
        records.append(population.person(records))
    entities = [*range(distinct), *(rng.randrange(regulars or distinct) for _ in range(rows - distinct))]
    records += [population.again(records[entity]) for entity in entities[distinct:]]
    order = rng.sample(range(rows), rows)
    table = {"id": [str(i) for i in range(1, rows + 1)]}
    table |= {header: [records[i][column] for i in order] for column, header in enumerate(HEADERS)}
    truth = np.array(entities)[order]
    return Labelled(
        f"people-{rows}", "people", pd.DataFrame(table), None, [truth], naming=HEADERS[:DOB], key="id"
    )
