"""Restaurants, shops and other sites, with coordinates and chains."""

from . import addresses
from .domain import Column, Domain
from .noise import join, squash
from .words import ADJECTIVES, NOUNS, coin, options, surnames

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


class Places(Domain):
    name = "places"
    known = addresses.COLUMNS | {
        "name": Column("name|place|site name|venue|business|title", 2.8, True, True),
        "phone": Column("phone|telephone|tel", 2),
        "lat": Column("lat|latitude", 1, needed=True),
        "lon": Column("lon|longitude|lng", 1, needed=True),
        "point": Column("coordinates|location|lat lon", 2),
        "type": Column("type|category", 0.1, True),
        "rating": Column("rating|stars", 0),
    }

    def prepare(self):
        rng = self.rng
        self.atlas = addresses.atlas(rng, self.locale, self.size)
        self.surnames, self.kinds = surnames(rng, self.locale, self.size * 2), rng.choice((KINDS[0], *KINDS))
        point = rng.choice(([], [], ["lat", "lon"], ["lat", "lon"], ["point"]))
        where = self.atlas.layout() if not point or rng.random() < 0.6 else self.some(city=0.4)
        return ["name", *where, *point, *self.some(phone=0.5, type=0.5, rating=0.15)]

    def new(self):
        rng, home = self.rng, self.atlas.home()
        noun, surname = rng.choice(NOUNS).title(), self.surnames(rng)
        stems = (
            surname + "'s",
            surname,
            f"{rng.choice(ADJECTIVES).title()} {noun}",
            f"The {coin(rng, 1)} {noun}",
            coin(rng),
        )
        return {
            "stem": rng.choice(stems),
            "kind": rng.choice(self.kinds),
            "home": home,
            "phone": self.atlas.phone(home),
            "at": [degrees + rng.gauss(0, 0.04) for degrees in home["town"]["at"]],
            "cuisine": rng.choice(CUISINES),
            "rating": rng.uniform(2.5, 4.8),
        }

    def lookalike(self, thing):
        rng, other = self.rng, self.new()
        if rng.random() < 0.55:
            other |= {fact: thing[fact] for fact in ("stem", "kind", "cuisine")}
            near = max(abs(a - b) for a, b in zip(thing["at"], other["at"], strict=True)) < 0.015
            if near or other["home"]["street"]["stem"] == thing["home"]["street"]["stem"]:
                return None
            return other, {"point", *addresses.STREET_COLUMNS}
        home = thing["home"] if rng.random() < 0.3 else self.atlas.neighbour(thing["home"])
        at = [degrees + rng.gauss(0, 0.0003) for degrees in thing["at"]]
        return other | {"home": home, "at": at, "phone": self.atlas.phone(home)}, {"name"}

    def keys(self, thing):
        stem = squash(thing["stem"].removesuffix("'s"))
        return [
            (stem, thing["home"]["street"]["stem"]),
            (stem, *(round(degrees, 1) for degrees in thing["at"])),
        ]

    def write(self, thing, pen):
        rng, stem, home = pen.rng, thing["stem"], thing["home"]
        kind = "" if pen.loses("no kind", 0.4, 0.3) else pen.pick("kind", thing["kind"])
        stem = stem.removeprefix("The ") if pen.tends("no article", 0.3) else stem
        name = join(kind, stem) if pen.errs("kind first", 0.08) else join(stem, kind)
        if not pen.gentle and pen.errs("branch", 0.2):
            name += rng.choice((" - {}", " ({})", " {}")).format(
                rng.choice((home["town"]["name"], home["street"]["stem"]))
            )
        spread = 0.00004 if pen.gentle else pen.pick("jitter", (0, 0.00005, 0.0002, 0.0006))
        places = pen.pick("precision", (4, 5, 6, 7))
        lat, lon = (f"{degrees + rng.gauss(0, spread):.{places}f}" for degrees in thing["at"])
        phone = (
            self.atlas.phone(home) if not pen.gentle and pen.loses("new phone", 0.12, 2) else thing["phone"]
        )
        return self.atlas.write(home, pen) | {
            "name": name,
            "phone": pen.phone(phone),
            "lat": lat,
            "lon": lon,
            "point": f"{lat}, {lon}",
            "type": pen.pick("type", thing["cuisine"] if self.kinds is KINDS[0] else thing["kind"]),
            "rating": f"{thing['rating'] + rng.uniform(-0.2, 0.2):.1f}",
        }
