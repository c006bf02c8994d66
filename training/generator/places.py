"""Restaurants, shops and other sites, with coordinates and chains."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from training.generator import addresses
from training.generator.domain import Column, Domain, Lookalike, Row, Thing, taken
from training.generator.noise import Pen, join, respell, squash
from training.generator.words import Zipf, coin, options

KINDS = (
    options(
        "Restaurant|Rest., Cafe|Café, Bar & Grill|Bar and Grill, Bistro, Pizzeria|Pizza, Bakery, Diner,"
        "Kitchen, Tavern"
    ),
    options(
        "Hotel, Pharmacy, Market|Mkt, Garage, Books|Bookshop, Museum, Dental Clinic|Dental,Fitness Center|Gym"
    ),
    options(
        "Elementary School|Elem. School|School, Learning Center|Learning Ctr, Academy, Day Care|Daycare,"
        "Community Center|Comm Ctr"
    ),
)
CUISINES = options(
    "Italian, American|American (New), French|French Bistro, Chinese|Asian, Mexican|Tex-Mex, Seafood, Indian"
)


class Places(addresses.Located):
    name, family = "places", "places"
    known: ClassVar = addresses.COLUMNS | {
        "name": Column("name|place|site name|venue|business|title", 2.8, True, True),
        "phone": Column("phone|telephone|tel", 2),
        "lat": Column("lat|latitude", 1, needed=True),
        "lon": Column("lon|longitude|lng", 1, needed=True),
        "point": Column("coordinates|location|lat lon", 2),
        "type": Column("type|category", 0.1, True),
        "rating": Column("rating|stars", 0),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        self.kinds = rng.choice((KINDS[0], *KINDS))
        # How often the name starts with that of the chain or charity that runs the site.
        self.operated = 0 if self.tiny else rng.choice((0, 0, 0.2, 0.6))
        self.operators = Zipf([self.lexicon.name("{c} {a} {n}") for _ in range(3 + self.size // 80)], 2)
        point = rng.choice(([], [], ["lat", "lon"], ["lat", "lon"], ["point"]))
        where = self.atlas.layout() if not point or rng.random() < 0.6 else self.some(city=0.4)
        return ["name", *where, *point, *self.some(phone=0.5, type=0.5, rating=0.15)]

    def new(self) -> Thing:
        rng, home = self.rng, self.atlas.home()
        if rng.random() < 0.4:
            stem = self.surnames(rng) + rng.choice(("", "'s"))
        else:
            stem = self.lexicon.name(rng.choice(("{a} {n}", "The {c} {n}", "{c}")))
        return {
            "stem": stem,
            "operator": self.operators(rng) if rng.random() < self.operated else "",
            "kind": rng.choice(self.kinds),
            "home": home,
            "phone": self.atlas.phone(home),
            "at": [degrees + rng.gauss(0, 0.04) for degrees in home["town"]["at"]],
            "cuisine": rng.choice(CUISINES),
            "rating": rng.uniform(2.5, 4.8),
        }

    def lookalike(self, thing: Thing) -> Lookalike:
        """Another branch of the chain, or a neighbour."""
        rng, other = self.rng, self.new()
        if rng.random() < 0.55:
            other |= taken(thing, "stem", "kind", "cuisine", "operator")
            if not self.tiny and rng.random() < 0.3:
                other["phone"] = thing["phone"]
            near = max(abs(a - b) for a, b in zip(thing["at"], other["at"], strict=True)) < 0.015
            if near or other["home"]["street"]["stem"] == thing["home"]["street"]["stem"]:
                return None
            return other, {"point", *addresses.STREET_COLUMNS}
        home = thing["home"] if rng.random() < 0.3 else self.atlas.neighbour(thing["home"])
        at = [degrees + rng.gauss(0, 0.0003) for degrees in thing["at"]]
        return other | {"home": home, "at": at, "phone": self.atlas.phone(home)}, {"name"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        stem = squash(thing["stem"].removesuffix("'s"))
        return [
            (stem, thing["home"]["street"]["stem"]),
            (stem, *(round(degrees, 1) for degrees in thing["at"])),
        ]

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, stem, home = pen.rng, thing["stem"], thing["home"]
        kind = "" if pen.loses("no kind", 0.4, 0.3) else pen.pick("kind", thing["kind"])
        stem = stem.removeprefix("The ") if pen.tends("no article", 0.3) else stem
        name = join(kind, stem) if pen.errs("kind first", 0.08) else join(stem, kind)
        if not pen.gentle and pen.errs("branch", 0.2):
            name += rng.choice((" - {}", " ({})", " {}")).format(
                rng.choice((home["town"]["name"], home["street"]["stem"]))
            )
        if thing["operator"] and not pen.loses("no operator", 0.5, 0.3):
            name = join(thing["operator"], name, by=pen.pick("operator", (" ", " - ")))
        spread = 0.00004 if pen.gentle else pen.pick("jitter", (0, 0.00005, 0.0002, 0.0006))
        places = pen.pick("precision", (4, 5, 6, 7))
        lat, lon = (f"{degrees + rng.gauss(0, spread):.{places}f}" for degrees in thing["at"])
        phone = (
            self.atlas.phone(home) if not pen.gentle and pen.loses("new phone", 0.12, 2) else thing["phone"]
        )
        return self.where(home, pen) | {
            "name": name,
            "phone": pen.phone(phone),
            "lat": lat,
            "lon": lon,
            "point": f"{lat}, {lon}",
            "type": pen.pick("type", thing["cuisine"] if self.kinds is KINDS[0] else thing["kind"]),
            "rating": f"{thing['rating'] + rng.uniform(-0.2, 0.2):.1f}",
        }


class Settlements(Domain):
    """Towns in gazetteers, where names recur far apart and coordinates are rounded."""

    name, family, largest_group, batches = "settlements", "places", 6, 0
    known: ClassVar = {
        "name": Column("name|label|town|toponym", 2.8, True, True),
        "lat": Column("lat|latitude", 1),
        "lon": Column("lon|longitude|lng", 1),
        "region": Column("region|country|admin area", 0.3, True),
        "population": Column("population|inhabitants", 0.3),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        self.regions = Zipf([(coin(rng), rng.uniform(-50, 65), rng.uniform(-170, 170)) for _ in range(20)], 2)
        return ["name", "lat", "lon", *self.some(region=0.3, population=0.3)]

    def new(self) -> Thing:
        rng = self.rng
        region, *centre = self.regions(rng)
        return {
            "name": rng.choice(("{}", "{}", "{}", "{}ton", "{}burg", "San {}", "{} City")).format(coin(rng)),
            "region": region,
            "at": [degrees + rng.gauss(0, 2) for degrees in centre],
            "population": int(rng.lognormvariate(9, 1.5)),
        }

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, other = self.rng, self.new()
        if rng.random() < 0.4:
            far = abs(other["at"][1] - thing["at"][1]) > 2
            return (other | taken(thing, "name"), {"lat", "lon"}) if far else None
        if rng.random() < 0.4:
            other["name"] = join(rng.choice(("North", "West", "Upper", "Little")), thing["name"])
        at = [degrees + rng.choice((-1, 1)) * rng.uniform(0.04, 0.2) for degrees in thing["at"]]
        return other | {"at": at, "region": thing["region"]}, {"name"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(thing["name"], round(thing["at"][1]))]

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, name = pen.rng, thing["name"]
        if pen.errs("romanised", 0.3):
            name = respell(rng, name)
        spread = 0.001 if pen.gentle else pen.pick("jitter", (0, 0.002, 0.01, 0.03))
        places = pen.pick("precision", (2, 4, 5, 6))
        lat, lon = (str(round(degrees + rng.gauss(0, spread), places)) for degrees in thing["at"])
        return {
            "name": pen.pick("qualifier", ("{}", "{}", "{}", "{} ({})", "{}, {}")).format(
                name, thing["region"]
            ),
            "lat": lat,
            "lon": lon,
            "region": thing["region"],
            "population": str(int(thing["population"] * pen.pick("census", (1, 1, 0.97, 1.08)))),
        }
