"""Postal addresses: a domain in themselves, and a part of several others."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from random import Random
from typing import ClassVar

from training.generator.domain import Column, Domain, Lookalike, Row, Thing
from training.generator.noise import Pen, join, slip, squash
from training.generator.words import NOUNS, Zipf, coin, digits, letters, names, options

ENGLISH = options(
    "Street|St|St., Road|Rd|Rd., Avenue|Ave|Av., Lane|Ln, Drive|Dr|Dr., Close|Cl, Court|Ct, Place|Pl, Way,"
    "Boulevard|Blvd|Blvd., Terrace|Ter, Crescent|Cres, Gardens|Gdns, Square|Sq"
)
# A kind that starts with "~" is joined to the street's name.
STREETS = {
    "de": options("~straße|~str.|~strasse| Str., ~weg, ~allee, ~platz|~pl., ~gasse, ~ring"),
    "nl": options("~straat|~str., ~weg, ~laan|~ln, ~plein, ~gracht"),
    "sv": options("~gatan|~g., ~vägen|~v., ~gränd"),
    "fr": options("rue|r., avenue|av., boulevard|bd, chemin|ch., place|pl."),
    "es": options("Calle|C/|C., Avenida|Avda.|Av., Plaza|Pza., Paseo|Pº"),
    "it": options("Via|V., Viale|V.le, Piazza|P.za, Corso|C.so"),
    "pt": options("Rua|R., Avenida|Av., Travessa|Tv., Praça|Pç."),
}
TOWN_ENDS = {
    "en": ["ton", "ville", "field", "ford", "bury", "wood", "ham", " Park", " Falls", "port", "", ""],
    "de": ["dorf", "hausen", "brück", "berg", "heim", "stadt", "mühle", "höfen"],
}
COUNTRIES = {
    "US": "United States|USA|US",
    "GB": "United Kingdom|UK|GB",
    "DE": "Germany|Deutschland|DE",
    "IE": "Ireland|IE",
    "FR": "France|FR",
    "ES": "Spain|España|ES",
    "IT": "Italy|Italia|IT",
    "NL": "Netherlands|The Netherlands|NL",
    "SE": "Sweden|SE",
    "BR": "Brazil|Brasil|BR",
    "IN": "India|IN",
}
COMPASS = options("North|N|N., South|S|S., East|E|E., West|W|W., Northwest|NW, Southeast|SE")
WIDE = str.maketrans("0123456789-", "０１２３４５６７８９－")
COLUMNS = {
    "full_address": Column("address|full address|location|mailing address", 3, True),
    "address": Column("address|street address|address 1|addr|street|address line 1", 2, True),
    "number": Column("house number|street number|number|no", 0.8),
    "street": Column("street|street name|road", 1.2, True),
    "flat": Column("flat|unit|apt|address 2", 0.1),
    "city": Column("city|town|locality|suburb", 0.6, True),
    "postcode": Column("postcode|zip|postal code|zip code", 0.8),
    "region": Column("state|region|county|province", 0.1, True),
    "country": Column("country|nation", 0, True),
}
STREET_COLUMNS = {"full_address", "address", "number", "street", "flat"}


class Atlas:
    """Towns, each with its region, postcodes and dialling code, so that those columns are correlated."""

    def __init__(self, rng: Random, locale: str, towns: int, streets: int):
        self.rng, self.language, self.country = rng, locale[:2], locale[-2:]
        # Some countries number the blocks of a district, and not the houses of a street.
        self.blocks = rng.random() < 0.05
        self.flats = rng.choice((0, 0.1, 0.25, 0.5))
        self.regions = Zipf(
            [(name, name[:2].upper()) for name in (coin(rng) for _ in range(rng.randint(1, 30)))], 2
        )
        self.towns = Zipf([self._town() for _ in range(towns)], 1.5)
        self.kinds = Zipf(STREETS.get(self.language, ENGLISH), 1.5)
        stems = names(locale, "last_names")
        self.streets = Zipf([self._street(stems) for _ in range(streets)], 10)

    def _town(self) -> Thing:
        rng = self.rng
        name = coin(rng, rng.choice((1, 2))) + rng.choice(
            TOWN_ENDS.get(self.language, ["a", "o", "es", "ano", "én"])
        )
        if self.language == "en" and rng.random() < 0.15:
            name = join(rng.choice(("New", "East", "Upper", "Port", "Lake", "Great")), name)
        return {
            "name": name,
            "region": self.regions(rng),
            "post": letters(rng, 2) if self.country in ("GB", "IE") else f"{rng.randrange(10, 1000):03}",
            "dial": str(rng.randrange(201, 990)),
            "at": (
                rng.uniform(36, 56),
                rng.uniform(-120, -75) if self.country == "US" else rng.uniform(-6, 18),
            ),
        }

    def _street(self, stems: list[str]) -> Thing:
        rng = self.rng
        stem = rng.choice((rng.choice(stems), rng.choice(stems), coin(rng, 2)))
        if self.language == "en" and rng.random() < 0.45:
            stem = join(stem if rng.random() < 0.5 else "", rng.choice(NOUNS).title())
        if self.country == "US" and rng.random() < 0.1:
            stem = f"{rng.randrange(10)}{rng.randint(4, 9)}th".lstrip("0")
        return {
            "stem": stem,
            "kind": self.kinds(rng),
            "compass": rng.choice(COMPASS) if self.country == "US" and rng.random() < 0.25 else [""],
            "post": f"{rng.randint(1, 20)} {digits(rng, 1)}{letters(rng, 2)}"
            if self.country in ("GB", "IE")
            else digits(rng, 2),
        }

    def home(self, town: Thing | None = None) -> Thing:
        rng = self.rng
        flat = rng.choice(
            (str(rng.randint(1, 24)), rng.choice("ABCDEF"), digits(rng, 1) + rng.choice("ABCD"))
        )
        return {
            "town": town or self.towns(rng),
            "street": self.streets(rng),
            "number": int((9000 if self.country == "US" else 250) ** rng.uniform(0.15, 1)),
            "flat": flat if rng.random() < self.flats else "",
        }

    def neighbour(self, home: Thing) -> Thing:
        rng, flat = self.rng, home["flat"]
        if flat.isdigit() and rng.random() < 0.3:
            return {**home, "flat": str(home["number"]), "number": int(flat)}
        if home["street"]["compass"][0] and rng.random() < 0.4:
            compass = rng.choice([other for other in COMPASS if other != home["street"]["compass"]])
            return {**home, "street": home["street"] | {"compass": compass}}
        if flat and rng.random() < 0.7:
            last = "123456789" if flat[-1].isdigit() else "ABCDEF"
            return {**home, "flat": flat[:-1] + rng.choice(last.replace(flat[-1], ""))}
        return {**home, "number": abs(home["number"] + rng.choice((-4, -2, -1, 1, 2, 2, 10, 100))) or 7}

    def phone(self, home: Thing) -> str:
        return f"{home['town']['dial']}{digits(self.rng, 7)}"

    def layout(self) -> list[str]:
        rng = self.rng
        if rng.random() < 0.25:
            return ["full_address"]
        street = ["address"] if rng.random() < 0.75 else ["number", "street", *["flat"] * bool(self.flats)]
        chances = {"city": 0.75, "region": 0.3, "postcode": 0.7, "country": 0.08}
        return street + [column for column, chance in chances.items() if rng.random() < chance]

    def write(self, home: Thing, pen: Pen) -> Row:
        town, road, number = home["town"], home["street"], str(home["number"])
        kind = pen.pick("street kind", road["kind"])
        if pen.loses("house number", 0.04, 1.2, "address"):
            number = slip(pen.rng, number)
        if self.language == "en":
            kind = "" if pen.loses("no street kind", 0.06, 0.3, "address") else kind
            street = join(pen.pick("street kind", road["compass"]), road["stem"], kind)
        else:
            street = road["stem"] + kind.lstrip("~") if kind[0] in "~ " else join(kind, road["stem"])
        line = join(number, street) if self.language in ("en", "fr") else join(street, number)
        flat = ""
        if home["flat"] and not pen.loses("no flat", 0.15, 0.8, "address"):
            flat = (
                pen.pick("flat", ("Flat ", "Flat ", "Apt ", "Apt. ", "Apartment ", "Unit ", "#"))
                + home["flat"]
            )
            first = pen.tends("flat first", 0.8 if self.country in ("GB", "IE") else 0.1)
            line = join(*((flat, line) if first else (line, flat)), by=pen.pick("comma", (", ", " ")))
        if self.blocks:
            form = pen.pick("blocks", ("{} {}-{}", "{} {}-{}", "{} Block {} No. {}"))
            line = join(form.format(road["stem"], *divmod(int(number) + 11, 10)), home["flat"], by="-")
            line = line.translate(WIDE) if pen.tends("wide digits", 0.3) else line
        postcode = town["post"] + road["post"]
        if pen.loses("postcode", 0.08, 0.5, "address"):
            postcode = slip(pen.rng, postcode)
        if pen.tends("tight postcode", 0.25):
            postcode = postcode.replace(" ", "").lstrip("0")
        region = pen.pick("region", town["region"])
        tail = [town["name"], postcode if pen.tends("with postcode", 0.85) else ""]
        if self.language != "en":
            tail.reverse()
        elif self.country == "US":
            tail = [tail[0] + ",", region, tail[1]]
        return {
            "full_address": join(line, join(*tail), by=", "),
            "address": line,
            "number": number,
            "street": street,
            "flat": flat,
            "city": town["name"],
            "postcode": postcode,
            "region": region,
            "country": pen.pick("country", COUNTRIES[self.country].split("|")),
        }


def spot(home: Thing) -> Hashable:
    return squash(home["street"]["stem"]), home["street"]["compass"][0], home["number"], home["flat"]


class Located(Domain):
    """A domain whose things have addresses."""

    @cached_property
    def atlas(self) -> Atlas:
        """One town's map, a district's or a country's."""
        rng, size = self.rng, self.size
        towns, streets = rng.choice((1, 6, 30, 30, 30 + size // 8)), 60 + size // rng.choice((2, 5, 20))
        return Atlas(rng, self.locale, towns, streets)

    @cached_property
    def address_worth(self) -> float:
        return self.worth(*COLUMNS)

    def where(self, home: Thing, pen: Pen) -> Row:
        return self.atlas.write(home, pen) if self.address_worth else dict.fromkeys(COLUMNS, "")


class Addresses(Located):
    name, family, naming = "addresses", "places", ("full_address", "address", "number", "street", "flat")
    known: ClassVar = {
        name: column._replace(needed=name in STREET_COLUMNS) for name, column in COLUMNS.items()
    }

    def prepare(self) -> list[str]:
        return self.atlas.layout()

    def new(self) -> Thing:
        # The numbers are all that tells one address from the next, so they are never mistyped.
        return {"home": self.atlas.home(), "keep": STREET_COLUMNS}

    def lookalike(self, thing: Thing) -> Lookalike:
        home = thing["home"]
        other = (
            self.atlas.neighbour(home)
            if self.rng.random() < 0.85
            else {**home, "street": self.atlas.streets(self.rng)}
        )
        return {"home": other}, STREET_COLUMNS

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [spot(thing["home"])]

    def write(self, thing: Thing, pen: Pen) -> Row:
        return self.where(thing["home"], pen)
