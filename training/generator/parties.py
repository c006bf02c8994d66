"""People and firms in one column, as the parties to notices and contracts are listed."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from training.generator import addresses
from training.generator.companies import Firms
from training.generator.domain import Column, Lookalike, Row, Thing
from training.generator.noise import Pen, squash


class Parties(addresses.Located):
    name, family, batches = "parties", "firms", 0.95
    known: ClassVar = addresses.COLUMNS | {
        "name": Column("name|party|entity|awardee|recipient", 3.5, True, True),
        "type": Column("type|party type|entity type", 0),
        "alias": Column("alias|aka|other names", 0.3, True),
    }

    def prepare(self) -> list[str]:
        self.firms, self.persons = Firms(self), self.rng.choice((0.2, 0.5, 0.8))
        return ["name", *self.atlas.layout(), *self.some(type=0.3, alias=0.2)]

    def new(self) -> Thing:
        party = {"person": self.person()} if self.rng.random() < self.persons else self.firms.new()
        return party | {
            "home": self.atlas.home(),
            "alias": self.firms.stem() if self.rng.random() < 0.2 else "",
        }

    def lookalike(self, thing: Thing) -> Lookalike:
        """An owner and her firm, or two relatives, at one address."""
        other = self.new() | {"home": thing["home"]}
        if "person" in thing and "person" in other:
            other["person"] = other["person"][0], thing["person"][1]
        return other, {"name"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(thing["person"][0][:2], thing["person"][1]) if "person" in thing else squash(thing["stem"])]

    def write(self, thing: Thing, pen: Pen) -> Row:
        if "person" in thing:
            name, kind = (
                pen.pick("name order", ("{} {}", "{} {}", "{1}, {0}")).format(*thing["person"]),
                "Individual",
            )
        else:
            name, kind = self.firms.write(thing, pen), "Entity"
        return self.where(thing["home"], pen) | {"name": name, "type": kind, "alias": thing["alias"]}
