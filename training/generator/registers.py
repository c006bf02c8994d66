"""Kinds of table that are rare among the others, and that the scorer must meet often all the same."""

from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import ClassVar

from training.generator.addresses import STREET_COLUMNS
from training.generator.companies import Companies
from training.generator.domain import Column, Lookalike, Row, Thing, taken
from training.generator.media import Films
from training.generator.noise import Pen, join, squash
from training.generator.payments import Payments
from training.generator.persons import BIRTH, NAME, People
from training.generator.products import Products
from training.generator.publications import Books, Papers
from training.generator.words import Zipf


class Census(People):
    """A name and a few weak facts. Namesakes come as chance has them, so rarity is all there is to go by."""

    name, occasions, batches, mistyping, likeness = "census", 0, 0, 0.8, 0.1

    def prepare(self) -> list[str]:
        rng = self.rng
        super().prepare()
        count = rng.choice((100, 250, 1000, self.size))
        self.surnames = Zipf(self.surnames.items[:count], 10)
        self.two_surnames, self.undated = 0.03, rng.choice((0, 0, 0.3, 0.8))
        birth = rng.choice(
            (["dob"], ["year", "month", "day"], ["year", "month", "day"], ["year", "month"], ["year"])
        )
        names = ["first", *self.some(middle=0.5 * bool(self.middles)), "last"]
        return [*names, *birth, *self.some(region=0.4, city=0.2, sex=0.2, job=0.1)]

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [thing["code"]]

    def write(self, thing: Thing, pen: Pen) -> Row:
        row = super().write(thing, pen)
        is_undated = pen.habits["undated"] < 0.6 and pen.rng.random() < self.undated
        return row | dict.fromkeys(BIRTH, "") if is_undated else row


class Births(Census):
    """Only a name and a whole date of birth, any part of which may be mistyped."""

    name, mistyping, likeness = "births", 1, 0

    def prepare(self) -> list[str]:
        names = [column for column in super().prepare() if column in self.naming]
        self.undated = 0
        return [*names, *self.rng.choice((["dob"], ["year", "month", "day"], ["year", "month", "day"]))]


class Enrolments(People):
    """So much identifies a person that any one cell may be wholly wrong, even the given name."""

    name, occasions, mistyping, likeness = "enrolments", 0, 1, 0.5

    def prepare(self) -> list[str]:
        chosen = super().prepare()
        return list(dict.fromkeys([*chosen, *([] if BIRTH & set(chosen) else ["dob"]), "code"]))


class Applicants(Companies):
    """A firm's name beside each of its patents, cases or orders."""

    name, occasions, batches, likeness = "applicants", 1, 0, 0.5

    def prepare(self) -> list[str]:
        chosen = super().prepare()
        return chosen if self.rng.random() < 0.3 else ["name"]


class Library(Papers):
    """A search on one subject. A team publishes much the same title as a talk, a report and an article."""

    name, batches, mistyping, rewording = "library", 0, 0, 0.15

    def prepare(self) -> list[str]:
        chosen = [column for column in super().prepare() if column != "citation"]
        self.subjects = [
            self.lexicon.phrase("{a} {t} {t} {n}").lower() for _ in range(self.rng.choice((1, 3, 30)))
        ]
        return list(dict.fromkeys(["title", "authors", "venue", "year", "volume", "pages", *chosen]))

    def new(self) -> Thing:
        paper, rng = super().new(), self.rng
        start = " ".join(paper["title"].split()[: rng.choice((1, 2, 4, 8))])
        title = join(
            start, self.lexicon.translate(rng.choice(("in", "for", "and"))), rng.choice(self.subjects)
        )
        return paper | {"title": title} if rng.random() < 0.7 else paper

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, other = self.rng, self.new()
        if rng.random() < 0.3 or other["venue"] is thing["venue"]:
            return super().lookalike(thing)
        version = taken(thing, "authors", *["title"] * (rng.random() < 0.7))
        return other | version | {"year": thing["year"] + rng.choice((0, 0, 1, 2))}, {"venue"}

    def sibling(self, thing: Thing) -> Lookalike:
        return self.lookalike(thing) if self.rng.random() < 0.4 else super().sibling(thing)

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(squash(thing["title"]), thing["venue"]["issn"], thing["year"])]


class Catalogue(Films):
    """Films and people in one table. Each fills its own columns, and all that they share is a date."""

    name, naming, batches = "catalogue", ("title", "person"), 0  # type: ignore[assignment]
    known: ClassVar = Films.known | {"person": Column("name|person", 3, True, True)}

    def prepare(self) -> list[str]:
        self.people, self.dated = self.rng.choice((0.3, 0.6, 0.9)), self.rng.choice((0.05, 0.3, 1))
        return [*super().prepare(), "person"]

    def new(self) -> Thing:
        person = " ".join(self.person()) if self.rng.random() < self.people else ""
        return super().new() | {"person": person, "is dated": self.rng.random() < self.dated}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [thing["person"]] if thing["person"] else super().keys(thing)

    def write(self, thing: Thing, pen: Pen) -> Row:
        row = super().write(thing, pen)
        day = f"{thing['date'].year}-01-01" if thing["is dated"] else ""
        return (dict.fromkeys(row, "") if thing["person"] else row) | {"person": thing["person"], "date": day}


class Households(People):
    """A careful list, in which the odd twin or spouse looks more like a duplicate than any other row does."""

    name, occasions, batches, mistyping, likeness = "households", 0, 0, 0, 0.3

    def prepare(self) -> list[str]:
        chosen = super().prepare()
        home = [] if set(chosen) & set(STREET_COLUMNS) else self.atlas.layout()
        return list(dict.fromkeys([*chosen, *([] if BIRTH & set(chosen) else ["dob"]), *home]))

    def lookalike(self, thing: Thing) -> Lookalike:
        twin = self.new(**taken(thing, "last", "home", "born", "phone"))
        if self.rng.random() < 0.7 or twin["first"][:2] == thing["first"][:2]:
            return super().lookalike(thing)
        return twin, NAME | {"sex"}


class Chapters(Books):
    """As careful a list, with the odd two chapters of one book."""

    name, batches, mistyping, rewording, likeness = "chapters", 0, 0, 0, 0.3


class Loners(Households):
    """Hardly anybody shares a home, so nothing in the table warns of the few who do."""

    name, likeness = "loners", 0.04


class Monographs(Chapters):
    """Hardly any two chapters are of one book."""

    name, likeness = "monographs", 0.04


class Couples(People):
    """Many share a home and all but a whole name. A title or a suffix is all that tells them apart."""

    name, occasions, batches, mistyping, likeness = "couples", 0, 0, 0, 3

    def prepare(self) -> list[str]:
        super().prepare()
        return ["name", *self.atlas.layout(), *self.some(phone=0.2)]

    def lookalike(self, thing: Thing) -> Lookalike:
        return self._spouse(thing) if self.rng.random() < 0.75 else self._parent(thing)


class Offers(Products):
    """Titles that are copied with care, so that one with no close partner has none."""

    name, batches, mistyping, rewording, likeness = "offers", 0, 0, 0, 0.3

    def prepare(self) -> list[str]:
        super().prepare()
        return ["title"]


class Credits(People):
    """Names, copied with as much care, and at most a job."""

    name, occasions, batches, mistyping = "credits", 0, 0, 0

    def prepare(self) -> list[str]:
        super().prepare()
        return ["name", *self.some(job=0.7)]


class Variants(Products):
    """A short list of one maker's sizes, strengths and models."""

    name, batches, mistyping, rewording, likeness = "variants", 0, 0, 0, 3


class Bills(Payments):
    """A short statement, in which the same parties are paid again and again."""

    name, batches, rewording, likeness = "bills", 0, 0, 3

    def sibling(self, thing: Thing) -> Lookalike:
        """A standing order falls on the same day of each month."""
        day, found = thing["date"], super().sibling(thing)
        later = (day.replace(day=1) + timedelta(31)).replace(day=min(day.day, 28))
        return found and (found[0] | {"date": later}, found[1])


class Families(People):
    """A few contacts, of whom several are kin, and share a phone or a mailbox."""

    name, occasions, batches, mistyping, likeness = "families", 0, 0, 0, 2

    def prepare(self) -> list[str]:
        names = [column for column in super().prepare() if column in self.naming]
        home = ["dob", *self.atlas.layout()] if self.rng.random() < 0.5 else []
        return [*names, *home, *self.rng.choice((["email", "phone"], ["email"], ["phone"]))]

    def lookalike(self, thing: Thing) -> Lookalike:
        found = self.rng.choice((self.sibling, self._spouse, self._parent))(thing)
        return found and (found[0] | taken(thing, "phone", "email"), found[1])


class Branches(Companies):
    """A few firms, of which some have a namesake in another town."""

    name, occasions, batches, mistyping, rewording = "branches", 0, 0, 0, 0

    def prepare(self) -> list[str]:
        super().prepare()
        return ["name", "address", "city", *self.some(postcode=0.3)]

    def lookalike(self, thing: Thing) -> Lookalike:
        other = self.new(**taken(thing, "stem", "trade", "generic", "form", "form first", "series"))
        is_elsewhere = other["home"]["town"] is not thing["home"]["town"]
        return (other, {"address", "city"}) if is_elsewhere and self.rng.random() < 0.4 else None

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(key, id(thing["home"]["town"])) for key in super().keys(thing)]


class Remakes(Films):
    """A few titles with their years, which alone tell a remake from the original."""

    name, batches, mistyping, rewording = "remakes", 0, 0, 0
    known: ClassVar = Films.known | {"date": Films.known["date"]._replace(headers="year|release year")}

    def prepare(self) -> list[str]:
        super().prepare()
        self.episodes = False
        return ["title", "date"]

    def write(self, thing: Thing, pen: Pen) -> Row:
        """One catalogue may give the year of the premiere, and another that of the release."""
        return super().write(thing, pen) | {"date": str(thing["date"].year + (pen.rng.random() < 0.3))}
