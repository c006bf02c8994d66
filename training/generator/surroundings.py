"""Columns about something other than the thing: the batch that it came in, or the occasion of its row."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from training.generator.domain import Column, Domain, Row, Thing
from training.generator.noise import Pen
from training.generator.words import Zipf, coin, digits, letters, shuffled


class Batches:
    """Different things that came under one notice, contract or shipment, and share all its details."""

    def __init__(self, domain: Domain):
        self.domain, rng = domain, domain.rng
        known = {
            "batch number": Column("notice|contract|order no|case number|batch|shipment", 0.3),
            "batch start": Column("effective date|start date|signed|issued", 0.2),
            "batch end": Column("expiry date|end date|due", 0.1),
            "batch subject": Column("subject|programme|project|reason|remarks", 0.2, True),
            "batch link": Column("source url|link|document", 0.1),
            "batch value": Column("contract value|budget|order total", 0.1),
            "batch office": Column("agency|authority|buyer|office", 0.1, True),
        }
        self.known = {name: known[name] for name in rng.sample(list(known), rng.randint(1, 6))}
        self.usual = rng.choice((2, 3, 6, 20))
        # A thing that is listed twice may be listed under two notices.
        self.relisted = 0 if domain.tiny else rng.choice((0, 0, 0.3, 1))
        self.offices = Zipf([domain.lexicon.name("Office of {a} {n}") for _ in range(8)], 1)
        self.prefix = letters(rng, 2)
        self.batches = [self._batch() for _ in range(1 + domain.size // self.usual)]

    def _batch(self) -> Thing:
        rng = self.domain.rng
        return {
            "number": f"{digits(rng, 2)} {self.prefix} {digits(rng, 5)}",
            "start": date(2000, 1, 1) + timedelta(rng.randrange(9000)),
            "subject": self.domain.lexicon.prose(rng.randint(3, 12)).capitalize(),
            "value": int(rng.lognormvariate(14, 2)),
            "office": self.offices(rng),
        }

    def write(self, entity: int, pen: Pen) -> Row:
        moved = pen.rng.random() < self.relisted
        batch = (
            pen.rng.choice(self.batches) if moved else self.batches[entity // self.usual % len(self.batches)]
        )
        return {
            "batch number": batch["number"],
            "batch start": pen.date(batch["start"]),
            "batch end": pen.date(batch["start"] + timedelta(3652)),
            "batch subject": batch["subject"],
            "batch link": "https://example.org/documents/" + batch["number"].replace(" ", "-"),
            "batch value": pen.amount(batch["value"]),
            "batch office": batch["office"],
        }


class Occasions:
    """Each row mentions the thing in some patent, paper or order, which may mention other things too.

    A thing keeps to its own circle's partners and subjects only as often as the table is `loyal`.
    """

    def __init__(self, domain: Domain):
        self.domain, rng = domain, domain.rng
        known = {
            "occasion title": Column("patent title|paper|project|item|event", 0, True),
            "occasion people": Column("coauthors|inventors|team|contacts|attendees", 0, True),
            "occasion firm": Column("assignee|employer|client|sponsor", 0, True),
            "occasion classes": Column("class|codes|tags|keywords", 0),
            "occasion date": Column("filing date|order date|event date", 0),
        }
        self.known = {name: known[name] for name in rng.sample(list(known), rng.randint(1, 4))}
        self.loyal, self.shared = rng.choice((0.1, 0.5, 0.8, 0.95)), rng.choice((0, 0.1, 0.5))
        self.longest, self.by = rng.choice((3, 6, 25)), rng.choice(("; ", ", ", "**", "|"))
        self.circles = [self._circle() for _ in range(3 + domain.size // rng.choice((8, 30)))]

    def _circle(self) -> Thing:
        domain, rng = self.domain, self.domain.rng
        return {
            "terms": domain.lexicon.prose(10).split(),
            "people": [" ".join(domain.person()) for _ in range(rng.choice((3, 8, 20)))],
            "firm": [coin(rng) + rng.choice((" Inc.", " Corporation", " Co., Ltd.", " GmbH", " University"))],
            "classes": [letters(rng, 1) + digits(rng, 2) + letters(rng, 1) for _ in range(5)],
            "start": date(1980, 1, 1) + timedelta(rng.randrange(12_000)),
        }

    def _occasion(self, own: Thing) -> Thing:
        rng = self.domain.rng

        def draw(fact: str, count: int) -> list[str]:
            circles = (own if rng.random() < self.loyal else rng.choice(self.circles) for _ in range(count))
            return list(dict.fromkeys(rng.choice(circle[fact]) for circle in circles))

        makers: dict[str, Callable[[], Any]] = {
            "occasion title": lambda: " ".join(
                shuffled(rng, [*draw("terms", 3), self.domain.lexicon.prose(rng.randint(1, 5))])
            ).capitalize(),
            "occasion people": lambda: self.by.join(draw("people", rng.randint(1, self.longest))),
            "occasion firm": lambda: draw("firm", 1)[0],
            "occasion classes": lambda: self.by.join(draw("classes", rng.randint(1, self.longest))),
            "occasion date": lambda: str(own["start"] + timedelta(rng.randrange(4000))),
        }
        return {name: makers[name]() for name in self.known}

    def write(self, entity: int, pen: Pen) -> Row:
        circle = self.circles[entity % len(self.circles)]
        held = circle.setdefault("held", [])
        others = [occasion for occasion, mentioned in held[-3:] if mentioned != entity]
        occasion: Row = (
            pen.rng.choice(others) if others and pen.rng.random() < self.shared else self._occasion(circle)
        )
        held.append((occasion, entity))
        return occasion
