"""People, with their households, twins and namesakes."""

import re
from datetime import date, timedelta
from functools import cache

from nicknames import NickNamer

from . import addresses
from .domain import Column, Domain
from .noise import join, slip, slip_date, squash
from .words import Zipf, coin, digits, given_names, options, surnames

MAIL = Zipf(
    "gmail.com yahoo.com hotmail.com outlook.com icloud.com aol.com gmx.net mail.com proton.me".split(), 1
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


def email(rng, first: str, last: str) -> str:
    first, last = squash(first), squash(last)
    local = rng.choice(
        (f"{first}.{last}", f"{first}.{last}", first[0] + last, first + last, f"{last}_{first}")
    )
    if rng.random() < 0.1:
        local = coin(rng).lower()
    return f"{local}{rng.randrange(100) if rng.random() < 0.5 else ''}@{MAIL(rng)}"


class People(Domain):
    name = "people"
    known = addresses.COLUMNS | {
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

    def prepare(self):
        rng = self.rng
        self.atlas = addresses.atlas(rng, self.locale, self.size)
        self.surnames = surnames(rng, self.locale, self.size * rng.choice((1, 3)))
        self.given = given_names(rng, self.locale, self.size)
        self.middles = rng.choice((0, 0.1, 0.4, 0.8))
        self.years = rng.choice(((1930, 2005), (1950, 2000), (1975, 2004), (1780, 1920)))
        columns = (
            ["name"]
            if rng.random() < 0.45
            else ["first", *self.some(middle=0.15 * bool(self.middles)), "last"]
        )
        if rng.random() < 0.06:
            return columns
        facts = []
        while not facts:
            facts = self.some(dob=0.6, home=0.5, city=0.3, phone=0.35, email=0.35, code=0.12)
        if "dob" in facts:
            columns += rng.choice([["dob"]] * 8 + [["year", "month", "day"]] * 2 + [["year"], ["age"]])
        if "home" in facts:
            columns += self.atlas.layout()
        elif "city" in facts:
            columns += ["city", *self.some(postcode=0.3, region=0.2)]
        columns += [column for column in ("phone", "email", "code") if column in facts]
        return columns + self.some(sex=0.25, job=0.12)[: max(0, 10 - len(columns))]

    def new(self, **facts):
        rng = self.rng
        sex, home = facts.get("sex") or rng.choice("MF"), facts.get("home") or self.atlas.home()
        last = self.surnames(rng) + ("-" + self.surnames(rng) if rng.random() < 0.03 else "")
        person = {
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

    def lookalike(self, thing):
        rng, kind = self.rng, self.rng.random()

        def sharing(*facts, **others):
            return self.new(**{fact: thing[fact] for fact in facts}, **others)

        if kind < 0.5:
            # A household; twins are rare in life, and telling them by the given name alone is hard.
            twin = kind < 0.04
            other = sharing("last", "home", *["born"] * twin, *["phone"] * (rng.random() < 0.6))
            a, b = thing["first"], other["first"]
            if squash(a)[:2] == squash(b)[:2] or a[-3:] == b[-3:] or {a, *nicknames(a)} & {b, *nicknames(b)}:
                return None
            return other, NAME | (set() if twin else BIRTH)
        if kind < 0.58 and self.has(*BIRTH):
            born = thing["born"] - timedelta(rng.randint(20 * 365, 38 * 365))
            return sharing("first", "last", "sex", "home", born=born), BIRTH
        if kind < 0.8:
            other = sharing("first", "last", "sex")
            if abs(other["born"].year - thing["born"].year) < 3:
                return None
            return other, BIRTH if self.has(*BIRTH) else {"phone", "email", "code", *addresses.STREET_COLUMNS}
        if kind < 0.9:
            return self.new(home=self.atlas.neighbour(thing["home"])), set()
        return sharing("first", "sex", rng.choice(("born", "home", "job"))), NAME | {"last"}

    def keys(self, thing):
        first, last = squash(thing["first"]), squash(thing["last"])
        others = (
            self.has("phone") + self.has("email") + self.has("code") + self.has(*addresses.STREET_COLUMNS)
        )
        if self.has("dob", "day") or (self.has(*BIRTH) and others):
            yield first[:2], last, thing["born"].year
        elif others >= 2:
            yield first[:2], last, addresses.spot(thing["home"])
        else:
            yield first[:2], last
        if self.has("email"):
            yield thing["email"]

    def _names(self, thing, pen) -> tuple[str, str, str]:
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
        return first, pen.pick("middle", (middle, middle, middle[:1], "")), last

    def write(self, thing, pen):
        rng, born, home = pen.rng, thing["born"], thing["home"]
        first, middle, last = self._names(thing, pen)
        title = (
            ("Mr" if thing["sex"] == "M" else rng.choice(("Ms", "Mrs"))) if pen.tends("title", 0.06) else ""
        )
        forms = (
            [join(title, first, middle, last)] * 7
            + [join(last + ",", first, middle)] * 2
            + [join(last, first)]
        )
        if pen.errs("swapped names", 0.08):
            first, last = last, first
        facts = {fact: thing[fact] for fact in ("phone", "email", "code")}
        if not pen.gentle:
            if pen.loses("moved", 0.15, self.worth(*addresses.COLUMNS), "address"):
                home = self.atlas.home(home["town"] if rng.random() < 0.5 else None)
            if self.has("phone") and pen.loses("new phone", 0.15, 2.2, "phone"):
                facts["phone"] = self.atlas.phone(home)
            if self.has("email") and pen.loses("new email", 0.15, 1.8, "email"):
                facts["email"] = email(rng, thing["first"], thing["last"])
            if self.has(*BIRTH) and pen.loses("birth date", 0.16, 1, "dob"):
                born = slip_date(rng, born)
            for fact in ("phone", "code"):
                if self.has(fact) and pen.loses("slip " + fact, 0.1, 0.6):
                    facts[fact] = slip(rng, facts[fact])
        code = facts["code"]
        return self.atlas.write(home, pen) | {
            "name": pen.pick("name order", forms),
            "first": join(first, middle if not self.has("middle") and pen.tends("both names", 0.2) else ""),
            "middle": middle,
            "last": last,
            "dob": pen.date(born),
            "year": str(born.year),
            "month": str(born.month).zfill(pen.pick("padding", (1, 1, 2))),
            "day": str(born.day).zfill(pen.pick("padding", (1, 1, 2))),
            "age": str(self.years[1] + 18 - born.year + pen.errs("age", 0.3)),
            "sex": pen.pick("sex", (("M", "F"), ("male", "female"), ("m", "f")), steady=True)[
                thing["sex"] == "F"
            ],
            "phone": pen.phone(facts["phone"]),
            "email": pen.pick("email case", [str] * 8 + [str.upper, str.capitalize])(facts["email"]),
            "code": pen.pick("code", (code, code, f"{code[:3]}-{code[3:5]}-{code[5:]}")),
            "job": rng.choice(thing["job"]),
        }
