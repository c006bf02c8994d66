"""Invoices and bank lines, where the same few parties recur and the numbers tell rows apart."""

from collections.abc import Hashable, Iterable
from datetime import date, timedelta
from typing import ClassVar

from training.generator.companies import Firms
from training.generator.domain import Column, Domain, Lookalike, Row, Thing, taken
from training.generator.noise import MONTHS, Pen, join, squash
from training.generator.words import Zipf, digits, letters, listed

PURPOSES = Zipf(
    listed("Services, Rent, Materials, Subscription, Consulting fees, Freight, Maintenance, Licence, Travel"),
    2,
)


class Payments(Domain):
    name, family, naming, largest_group, batches = "payments", "payments", ("party", "memo"), 4, 0.03
    mistyping, rewording = 0, 0.1
    known: ClassVar = {
        "party": Column("supplier|vendor|payee|counterparty|merchant|customer", 1.5, True, True),
        "memo": Column("description|memo|narrative|details", 2.5, True, True),
        "reference": Column("invoice|invoice no|reference|ref|document number", 2.5),
        "amount": Column("amount|total|gross|value|amount due", 2, needed=True),
        "tax": Column("vat|tax", 0),
        "date": Column("date|invoice date|posted|transaction date", 1.2),
        "time": Column("time|time of day", 1),
        "currency": Column("currency|ccy", 0),
        "purpose": Column("category|cost type|account", 0.1, True),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        self.firms = Firms(self)
        self.persons, self.sign = rng.choice((0, 0, 0.3, 1)), rng.choice((1, 1, -1))
        self.clock = rng.choice(("", "", "", "in the date", "in the date", "apart"))
        # Between two banks an amount may lose a little to the rate of exchange.
        self.exchanged = not self.tiny and rng.random() < 0.15
        self.parties = Zipf([self._party() for _ in range(4 + self.size // rng.choice((2, 8, 30)))], 3)
        self.start, self.days = date(rng.randint(2012, 2025), 1, 1), rng.choice((90, 365, 1000))
        core = rng.choice(
            (
                ["party", "amount"],
                ["party", "reference", "amount"],
                ["party", "reference", "amount", "date"],
                *[["date", "party", "amount"]] * 2,
                ["date", "memo", "amount"],
                ["reference", "date", "party", "amount"],
            )
        )
        self.quoted = "reference" in core or ("memo" in core and rng.random() < 0.6)
        core += ["time"] * (self.clock == "apart" and "date" in core)
        return core + self.some(tax=0.15, currency=0.2, purpose=0.25)

    def _party(self) -> Thing:
        rng = self.rng
        prefix = rng.choice(("INV", "INV", "", letters(rng, 2), "PO"))
        party = self.firms.new()
        if rng.random() < self.persons:
            first, last = self.person()
            party |= {
                "stem": f"{first[0]} {last}",
                "trade": [""],
                "generic": [""],
                "form": [""],
                "series": "",
            }
        return party | {
            "prefix": prefix,
            "base": int(digits(rng, rng.randint(3, 6))),
            "purpose": PURPOSES(rng),
        }

    def _cents(self) -> int:
        cents = int(self.rng.lognormvariate(10, 1.4)) + 100
        return self.sign * (cents if self.rng.random() < 0.7 else max(500, round(cents, -3)))

    def new(self) -> Thing:
        party, day = self.parties(self.rng), self.rng.randrange(self.days)
        number = party["base"] + day * 3 + self.rng.randrange(3)
        return {
            "party": party,
            "number": number,
            "cents": self._cents(),
            "date": self.start + timedelta(day),
            "minute": self.rng.randrange(360, 1380),
        }

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.15:
            refund = {
                "number": thing["number"] + 1,
                "date": thing["date"] + timedelta(rng.choice((0, 0, 2, 9))),
            }
            return thing | refund | {"cents": -thing["cents"]}, {"reference", "amount"}
        if kind < 0.35 and self.clock and self.has("date"):
            again = {
                "number": thing["number"] + 1,
                "minute": (thing["minute"] + rng.randint(180, 600)) % 1440,
            }
            return thing | again, {"reference", "date", "time"}
        if kind < 0.55:
            later = thing["date"] + timedelta(rng.choice((0, 0, 1, 3, 9)))
            other = {"number": thing["number"] + rng.choice((1, 1, 2)), "cents": self._cents(), "date": later}
            return thing | other, {"reference", "amount"}
        if kind < 0.85:
            return self.sibling(thing)
        return self.new() | taken(thing, "cents", "date"), {"party"}

    def sibling(self, thing: Thing) -> Lookalike:
        """Next month's payment of the same amount."""
        rng = self.rng
        if self.has("date"):
            other = {
                "number": thing["number"] + rng.randint(1, 90),
                "date": thing["date"] + timedelta(rng.randint(28, 31)),
            }
            return thing | other, {"reference", "date"}
        return None

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        party = squash(thing["party"]["stem"])
        if self.quoted:
            yield party, thing["number"]
        # Equal payments within a fortnight or so would read as one payment that cleared late.
        week = thing["date"].toordinal() // 7 if self.has("date") else 0
        minute = thing["minute"] if self.clock and self.has("date") else 0
        yield from ((party, "paid", thing["cents"], week + i, minute) for i in range(3))

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, party, cents, day = pen.rng, thing["party"], thing["cents"], thing["date"]
        if not pen.gentle and pen.loses("cleared later", 0.9, 0.3):
            day += timedelta(rng.choice((1, 1, 2, 2, 3, 5)))
        if not pen.gentle and pen.loses("fee", 0.15, 1, "amount"):
            cents -= min(rng.choice((1, 30, 150, 500, 1500)), abs(cents) // 40)
        if self.exchanged and rng.random() < 0.4:
            cents = round(cents * rng.gauss(1, 0.01))
        time = "{:02}:{:02}".format(*divmod(thing["minute"], 60))
        number = str(thing["number"]).zfill(pen.pick("zeros", (0, 0, 6, 8)))
        prefix = pen.pick("prefix", (party["prefix"],) * 3 + (party["prefix"].lower(), ""))
        reference = join(prefix, number, by=pen.pick("dash", ("-", "-", "", " ", "/")))
        name = self.firms.write(party, pen)
        channel = pen.pick("channel", ("", "", "Payment to", "DD", "CARD", "SEPA", "Transfer", "ACH"))
        detail = (
            reference
            if self.quoted
            else pen.pick("detail", ("", MONTHS[thing["date"].month - 1][:3], digits(rng, 6)))
        )
        return {
            "party": name,
            "memo": join(channel, name[: pen.pick("width", (14, 18, 80, 80))].strip(), detail),
            "reference": reference,
            "amount": pen.amount(cents),
            "tax": pen.amount(thing["cents"] // 6),
            "date": join(pen.date(day).removesuffix(" 00:00:00"), time * (self.clock == "in the date")),
            "time": time,
            "currency": {"US": "USD", "GB": "GBP"}.get(pen.country, "EUR"),
            "purpose": party["purpose"],
        }
