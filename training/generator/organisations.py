"""Institutions written freely in one column. The entity is the institution, whatever the department."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from training.generator.addresses import COUNTRIES, Atlas
from training.generator.domain import Column, Domain, Lookalike, Row, Thing
from training.generator.noise import Pen, acronym, join, squash
from training.generator.words import coin, digits, letters, listed

SUBJECTS = listed(
    "Computer Science, Physics, Chemistry, Mathematics, Electrical Engineering, Medicine, Economics, Biology,"
    "Statistics, Information Systems, Public Health, Materials Science, Psychology, Earth Sciences"
)
SHORT = {
    "University": "Univ.",
    "Institute": "Inst.",
    "Technology": "Tech.",
    "Department": "Dept.",
    "National": "Natl.",
    "Laboratory": "Lab",
    "Laboratories": "Labs",
    "Research": "Res.",
    "Center": "Ctr.",
    "Science": "Sci.",
    "Engineering": "Eng.",
    "Hospital": "Hosp.",
    "College": "Coll.",
    "Computer": "Comp.",
}
NAMES = (
    "University of {town}",
    "University of {town}",
    "{town} State University",
    "{town} Institute of Technology",
    "{person} University",
    "{person} College",
    "{word} Research Center",
    "{word} Laboratories",
    "{word} Corporation",
    "{town} General Hospital",
    "{person} National Laboratory",
    "{person} Institute for {subject}",
    "{initials} Research",
)


class Organisations(Domain):
    name, family, naming, occasions = "organisations", "firms", ("text",), 0.25
    known: ClassVar = {
        "text": Column("affiliation|organisation|organization|institution|employer|name", 4.3, True, True),
        "country": Column("country", 0.1, True),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        self.towns = Atlas(rng, self.locale, 20 + self.size // 3, 1).towns
        self.countries = [COUNTRIES[self.locale[-2:]]] * 6 + list(COUNTRIES.values())
        self.departments = rng.choice((0, 0.3, 0.6))
        return ["text", *self.some(country=0.12)]

    def new(self, town: Thing | None = None, pattern: str = "") -> Thing:
        rng = self.rng
        town, pattern = town or self.towns(rng), pattern or rng.choice(NAMES)
        town.setdefault("country", rng.choice(self.countries).split("|"))
        name = pattern.format(
            town=town["name"],
            person=self.surnames(rng),
            word=coin(rng),
            subject=rng.choice(SUBJECTS),
            initials=letters(rng, 3),
        )
        return {
            "name": name,
            "pattern": pattern,
            "town": town,
            "subjects": rng.sample(SUBJECTS, 2),
            "post": digits(rng, 5),
        }

    def lookalike(self, thing: Thing) -> Lookalike:
        other = (
            self.new(town=thing["town"]) if self.rng.random() < 0.5 else self.new(pattern=thing["pattern"])
        )
        return other | {"subjects": thing["subjects"]}, {"text"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [squash(thing["name"])]

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, name, town = pen.rng, thing["name"], thing["town"]
        short = acronym(name)
        city = town["name"] if pen.tends("city", 0.65) or rng.random() < 0.2 else ""
        if len(short) > 2 and not pen.gentle and pen.errs("acronym", 0.3):
            name, city = rng.choice((short, f"{name} ({short})")), town["name"]
        elif name.startswith("University of") and pen.errs("inverted", 0.15):
            name = town["name"] + " University"
        unit = ""
        if pen.gentle and self.departments:
            unit = "Department of " + thing["subjects"][0]
        elif rng.random() < self.departments:
            unit = rng.choice(
                ("Department of {}", "Department of {}", "School of {}", "{} Department", "{} Group")
            )
            unit = unit.format(rng.choice(thing["subjects"]))
        country = pen.pick("country", town["country"])
        parts = [*((name, unit) if rng.random() < 0.25 else (unit, name)), city]
        if city and not pen.gentle and rng.random() < 0.3:
            parts.append(join(town["region"][1], thing["post"] if rng.random() < 0.5 else ""))
        parts.append(country if rng.random() < (0.6 if city else 0.2) else "")
        if pen.errs("order", 0.1):
            rng.shuffle(parts)
        text = join(*parts, by=pen.pick("separator", (", ", ", ", ", ", " ", "; ", " - ")))
        if pen.tends("abbreviations", 0.3):
            text = " ".join(SHORT.get(word, word) if rng.random() < 0.8 else word for word in text.split())
        return {"text": text, "country": country}
