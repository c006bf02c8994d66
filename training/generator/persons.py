"""People, with their households, twins and namesakes."""

import re
from collections.abc import Hashable, Iterable
from datetime import date, timedelta
from functools import cache
from random import Random
from typing import Any, ClassVar

from nicknames import NickNamer

from training.generator import addresses
from training.generator.domain import Column, Lookalike, Row, Thing, taken
from training.generator.noise import Pen, join, respell, slip, slip_date, squash
from training.generator.words import Zipf, coin, digits, listed, options

MAIL = Zipf(
    listed(
        "gmail.com, yahoo.com, hotmail.com, outlook.com, icloud.com, aol.com, gmx.net, mail.com, proton.me"
    ),
    1,
)
JOBS = Zipf(
    options(
        "teacher, nurse, engineer, retired, student, manager, driver, farmer, writer|author,"
        "lawyer|solicitor,doctor|physician, clerk, painter|artist, politician, chef|cook, electrician,"
        "accountant, actor, musician"
    ),
    2,
)
NAME = {"name", "first"}
BIRTH = {"dob", "year", "month", "day", "age"}
_nicknamer = cache(NickNamer)


@cache
def nicknames(name: str) -> list[str]:
    found = sorted(nick.title() for nick in _nicknamer().nicknames_of(name) if len(nick) > 2)
    # The list has many archaic forms; those that start as the name does are mostly the living ones.
    return found + 4 * [nick for nick in found if nick[:2] == name[:2]]


def email(rng: Random, first: str, last: str) -> str:
    first, last = squash(first) or "x", squash(last)
    local = rng.choice(
        (f"{first}.{last}", f"{first}.{last}", first[0] + last, first + last, f"{last}_{first}")
    )
    if rng.random() < 0.1:
        local = coin(rng).lower()
    return f"{local}{rng.randrange(100) if rng.random() < 0.5 else ''}@{MAIL(rng)}"


class People(addresses.Located):
    name, family, naming, occasions = "people", "people", ("name", "first", "middle", "last"), 0.22
    largest_group, mistyping, rewording = 300, 0.35, 0
    known: ClassVar = addresses.COLUMNS | {
        "name": Column("name|full name|customer|contact|customer name|person|patient name", 2.6, True, True),
        "first": Column("first name|given name|forename|fname|first", 1.1, True),
        "middle": Column("middle name|middle|second name", 0.2, True),
        "last": Column("surname|last name|family name|lname|last", 1.5, True),
        "dob": Column("dob|date of birth|birth date|born|birthday", 2),
        "year": Column("birth year|year|by|yob", 0.8),
        "month": Column("birth month|month|bm", 0.5),
        "day": Column("birth day|day|bd", 0.7),
        "age": Column("age", 0.4),
        "sex": Column("sex|gender", 0.1),
        "phone": Column("phone|telephone|mobile|tel|phone number", 2.2),
        "email": Column("email|e-mail|email address|mail", 2.2),
        "code": Column("ssn|national id|licence no|insurance number|passport", 2.5),
        "job": Column("occupation|job|profession", 0.2, True),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        if not self.tiny and rng.random() < 0.25:
            # So few names go round that sharing one says little.
            count = rng.choice((40, 100, 250))
            self.surnames = Zipf(self.surnames.items[:count], 10)
            self.given = {sex: Zipf(pool.items[:count], 6) for sex, pool in self.given.items()}
        self.two_surnames = rng.choice((0.03, 0.03, 0.03, 0.03, 0.2, 0.9))
        self.middles = rng.choice((0, 0.1, 0.4, 0.8))
        self.years = rng.choice(((1930, 2005), (1950, 2000), (1975, 2004), (1780, 1920)))
        columns = (
            ["name"]
            if rng.random() < 0.45
            else ["first", *self.some(middle=0.15 * bool(self.middles)), "last"]
        )
        if rng.random() < 0.06:
            return columns
        facts: list[str] = []
        while not facts:
            facts = self.some(dob=0.6, home=0.5, city=0.3, phone=0.35, email=0.35, code=0.12)
        if "dob" in facts:
            columns += rng.choice([["dob"]] * 7 + [["year", "month", "day"]] * 3 + [["year"], ["age"]])
        if "home" in facts:
            columns += self.atlas.layout()
        elif "city" in facts:
            columns += ["city", *self.some(postcode=0.3, region=0.2)]
        columns += [column for column in ("phone", "email", "code") if column in facts]
        return columns + self.some(sex=0.25, job=0.12)[: max(0, 10 - len(columns))]

    def new(self, **facts: Any) -> Thing:
        rng = self.rng
        sex, home = facts.get("sex") or rng.choice("MF"), facts.get("home") or self.atlas.home()
        last = self.surnames(rng)
        if rng.random() < self.two_surnames:
            last += (" " if self.two_surnames > 0.5 else "-") + self.surnames(rng)
        person: Thing = {
            "title": "",
            "suffix": "",
            "sex": sex,
            "first": self.given[sex](rng),
            "middle": self.given[sex](rng) if rng.random() < self.middles else "",
            "last": last,
            "born": date(rng.randint(*self.years), 1, 1) + timedelta(rng.randrange(365)),
            "home": home,
            "phone": self.atlas.phone(home),
            "code": digits(rng, 9),
            "job": JOBS(rng),
        } | facts
        return person | {"email": email(rng, person["first"], person["last"])}

    def sibling(self, thing: Thing) -> Lookalike:
        """Another of the household, who may be a twin, and may use the same phone and email."""
        rng = self.rng
        twin = rng.random() < 0.2
        other = self.new(**taken(thing, "last", "home", *["born"] * twin, *["phone"] * (rng.random() < 0.6)))
        if rng.random() < 0.2:
            other["email"] = thing["email"]
        a, b = thing["first"], other["first"]
        if squash(a)[:2] == squash(b)[:2] or a[-3:] == b[-3:] or {a, *nicknames(a)} & {b, *nicknames(b)}:
            return None
        return other, NAME | {"sex"} | (set() if twin else BIRTH)

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.35:
            return self.sibling(thing)
        if kind < 0.5:
            return self._spouse(thing)
        if kind < 0.62:
            return self._parent(thing)
        if kind < 0.82:
            other = self.new(
                **taken(thing, "first", "last", "sex"),
                home=self.atlas.home(rng.choice((None, thing["home"]["town"]))),
            )
            if rng.random() < 0.5:
                other["last"] = " ".join(thing["last"].split()[::-1])
            if abs(other["born"].year - thing["born"].year) < 3:
                return None
            return other, BIRTH if self.has(*BIRTH) else {"phone", "email", "code", *addresses.STREET_COLUMNS}
        if kind < 0.9:
            return self.new(home=self.atlas.neighbour(thing["home"])), set()
        return self.new(**taken(thing, "first", "sex", rng.choice(("born", "home", "job")))), NAME | {"last"}

    def _spouse(self, thing: Thing) -> Lookalike:
        """One whose name is all but the same, and who is told apart by a title or a date of birth."""
        rng, first, sex = self.rng, thing["first"], "F" if thing["sex"] == "M" else "M"
        near = [name for name in self.given[sex].items if name[:2] == first[:2] and name != first]
        born = thing["born"] + timedelta(rng.choice((-1, 1)) * rng.randint(400, 2500))
        nearest = max(
            near, key=lambda name: len(set(name) & set(first)) - abs(len(name) - len(first)), default=first
        )
        other = self.new(**taken(thing, "last", "home", "phone"), sex=sex, born=born, first=nearest)
        if near and self.has("dob", "day") and rng.random() < 0.7:
            return other, NAME | BIRTH | {"sex"}
        if not self.has("name") or thing["title"] or thing["suffix"]:
            return None
        for one in (thing, other):
            one["title"] = "Mr" if one["sex"] == "M" else "Mrs"
        if rng.random() < 0.5:
            thing["first"] = other["first"] = first[0]
        return other, NAME | BIRTH | {"sex"}

    def _parent(self, thing: Thing) -> Lookalike:
        """One of the same name and address, told apart by a suffix or a date of birth."""
        rng = self.rng
        born = thing["born"] - timedelta(rng.randint(20 * 365, 38 * 365))
        other = self.new(**taken(thing, "first", "last", "sex", "home"), born=born)
        if self.has(*BIRTH) and rng.random() < 0.6:
            return other, BIRTH
        if thing["suffix"] or thing["title"]:
            return None
        thing["suffix"], other["suffix"] = rng.choice((("Jr", "Sr"), ("Jr", "Sr"), ("III", "II")))
        return other, NAME | BIRTH | {"last"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        first = squash(thing["first"])
        name = first[:2] if self.tiny else first, squash(thing["last"]), thing["title"], thing["suffix"]
        others = (
            self.has("phone") + self.has("email") + self.has("code") + self.has(*addresses.STREET_COLUMNS)
        )
        if self.has("dob", "day") or (self.has(*BIRTH) and others):
            return [(name, thing["born"].year if self.tiny or not self.has("dob", "day") else thing["born"])]
        return [(name, addresses.spot(thing["home"])) if others >= (2 if self.tiny else 1) else name]

    def _names(self, thing: Thing, pen: Pen) -> tuple[str, str, str]:
        first, middle, last = thing["first"], thing["middle"], thing["last"]
        if nicknames(first) and pen.loses("nickname", 0.25, 0.5):
            first = pen.rng.choice(nicknames(first))
        elif pen.loses("initial", 0.14, 0.9, "first"):
            first = first[0] + pen.pick("full stop", (".", ""))
        elif not pen.gentle and pen.loses("other given name", 0.02, 2.5, "first"):
            first, middle = middle or self.given[thing["sex"]](pen.rng), ""
        if thing["sex"] == "F" and not pen.gentle and pen.loses("married", 0.08, 2, "last"):
            last = pen.rng.choice(("", last + "-")) + self.surnames(pen.rng)
        elif pen.errs("surname spacing", 0.7):
            last = re.sub(r"^(Ma?c|O)'?(?=[A-Z])", r"\1 ", last).replace("-", " ")
        elif " " in last and pen.loses("one surname", 0.3, 0.6, "last", "name"):
            last = last.split()[0]
        if pen.loses("romanised", 0.06, 0.8):
            first, last = first if self.tiny and pen.keep else respell(pen.rng, first), respell(pen.rng, last)
        if thing["suffix"]:
            last += pen.pick("suffix", (" {}", " {}.", ", {}")).format(thing["suffix"])
        return first, pen.pick("middle", (middle, middle, middle[:1], "")), last

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, born, home = pen.rng, thing["born"], thing["home"]
        first, middle, last = self._names(thing, pen)
        title = thing["title"] + pen.pick("full stop", (".", "")) if thing["title"] else ""
        if not title and pen.tends("title", 0.06):
            title = "Mr" if thing["sex"] == "M" else rng.choice(("Ms", "Mrs"))
        forms = (
            [join(title, first, middle, last)] * 7
            + [join(last + ",", title, first, middle)] * 2
            + [join(title, last, first)]
        )
        if pen.errs("swapped names", 0.08):
            first, last = last, first
        facts = taken(thing, "phone", "email", "code")
        if not pen.gentle:
            if pen.loses("moved", 0.15, self.address_worth, "address"):
                home = self.atlas.home(home["town"] if rng.random() < 0.5 else None)
            if pen.loses("new phone", 0.15, self.worth("phone"), "phone"):
                facts["phone"] = self.atlas.phone(home)
            if pen.loses("new email", 0.15, self.worth("email"), "email"):
                facts["email"] = email(rng, thing["first"], thing["last"])
            if pen.loses("birth date", 0.2, self.has(*BIRTH), "dob"):
                born = slip_date(rng, born)
            for fact in ("phone", "code"):
                if pen.loses("slip " + fact, 0.1, 0.6 * self.has(fact)):
                    facts[fact] = slip(rng, facts[fact])
        code, dob, phone = facts["code"], pen.date(born), pen.phone(facts["phone"])
        if pen.loses("year of birth only", 0.06, 0.6):
            dob = pen.pick("year only", ("{}-00-00", "{}-01-01", "{}")).format(born.year)
        if pen.errs("two phones", 0.06):
            phone = " / ".join(rng.sample((phone, pen.phone(thing["code"] + "0")), 2))
        return self.where(home, pen) | {
            "name": pen.pick("name order", forms),
            "first": join(first, middle if not self.has("middle") and pen.tends("both names", 0.2) else ""),
            "middle": middle,
            "last": last,
            "dob": dob,
            "year": str(born.year),
            "month": str(born.month).zfill(pen.pick("padding", (1, 1, 2))),
            "day": str(born.day).zfill(pen.pick("padding", (1, 1, 2))),
            "age": str(self.years[1] + 18 - born.year + pen.errs("age", 0.3)),
            "sex": pen.pick("sex", (("M", "F"), ("male", "female"), ("m", "f")), steady=True)[
                thing["sex"] == "F"
            ],
            "phone": phone,
            "email": pen.pick("email case", [str] * 8 + [str.upper, str.capitalize])(facts["email"]),
            "code": pen.pick("code", (code, code, f"{code[:3]}-{code[3:5]}-{code[5:]}")),
            "job": rng.choice(thing["job"]),
        }
