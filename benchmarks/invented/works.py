"""Published works: papers, and recordings."""

from typing import ClassVar

from .domain import Column, Domain
from .noise import join, squash
from .words import ADJECTIVES, JARGON, NOUNS, VERBS, Zipf, coin, digits, given_names, shuffled, surnames

TITLES = (
    "{a} {t} for {t} {n}", "On the {n} of {a} {t}", "{c}: a {a} {t} for {t}", "Towards {t} {n} in {a} {t}",
    "The effect of {t} on {t} and {n}", "{t} {t} with {a} {n}", "A survey of {t} {n}", "{a} {t} {n}",
    "{t} and {t}: {n} from a {a} {n} study", "How to {v} {t} using {t} {n}",
)  # fmt: skip
VENUES = (
    "Journal of {} {}", "International Conference on {} {}", "Transactions on {} and {}", "{} {} Review",
    "Proceedings of the Symposium on {} {}",
)  # fmt: skip
RECURRING = (
    "Editorial",
    "Preface",
    "Book reviews",
    "Letter from the editor",
    "Introduction to the special issue",
)
SONGS = (
    "{a} {n}",
    "{v} the {n}",
    "{n} of {n}",
    "Don't {v} my {n}",
    "{c}",
    "The {a} {n} in the {n}",
    "I {v} your {a} {n}",
    "{n}",
)
GENRES = {
    "Rock": "Punk Metal Indie",
    "Pop": "Dance Synthpop",
    "Jazz": "Swing Bebop",
    "Classical": "Baroque Opera",
}


def phrase(rng, pattern: str, topics: Zipf) -> str:
    draws = {"{a}": ADJECTIVES, "{n}": NOUNS, "{v}": VERBS}
    words = []
    for word in pattern.split():
        slot = word[:3]
        found = (
            rng.choice(draws[slot])
            if slot in draws
            else topics(rng)
            if slot == "{t}"
            else coin(rng)
            if slot == "{c}"
            else slot
        )
        words.append(found + word[3:])
    text = " ".join(words)
    return text[0].upper() + text[1:]


class Papers(Domain):
    name = "papers"
    known: ClassVar = {
        "citation": Column("citation|reference|text", 5.5, True, True),
        "title": Column("title|paper title|article", 4, True, True),
        "authors": Column("authors|author|creator", 1.5, True),
        "venue": Column("venue|journal|source|published in", 0.4, True),
        "year": Column("year|date|pub year", 0.4),
        "volume": Column("volume|vol", 0.2),
        "pages": Column("pages|pp", 1),
        "doi": Column("doi", 2),
    }

    def prepare(self):
        rng = self.rng
        self.topics = Zipf(shuffled(rng, JARGON + [coin(rng).lower() for _ in range(self.size // 2)]))
        last, given = surnames(rng, self.locale, self.size * 2), given_names(rng, self.locale, self.size * 2)
        self.authors = Zipf([(given[rng.choice("MF")](rng), last(rng)) for _ in range(30 + self.size)], 25)
        self.venues = Zipf([self._venue() for _ in range(rng.choice((3, 6, 10 + self.size // 30)))], 2)
        self.first_year = rng.randint(1975, 2012)
        if rng.random() < 0.12:
            return ["citation"]
        return ["title", *self.some(authors=1.3, venue=0.8, year=0.9, volume=0.2, pages=0.3, doi=0.1)]

    def _venue(self) -> list[str]:
        name = self.rng.choice(VENUES).format(self.topics(self.rng).title(), self.rng.choice(NOUNS).title())
        words = [word for word in name.split() if word[0].isupper()]
        return [
            name,
            name,
            " ".join(w[:4] + "." if len(w) > 5 else w for w in words),
            "".join(w[0] for w in words),
        ]

    def new(self):
        rng = self.rng
        return {
            "title": phrase(rng, rng.choice(TITLES), self.topics),
            "authors": list(
                dict.fromkeys(self.authors(rng) for _ in range(rng.choice((1, 2, 2, 3, 3, 4, 6))))
            ),
            "venue": self.venues(rng),
            "year": self.first_year + rng.randrange(12),
            "pages": (start := rng.randint(1, 900), start + rng.randint(2, 25)),
            "doi": f"10.{digits(rng, 4)}/{digits(rng, 7)}",
        }

    def lookalike(self, thing):
        rng, kind, other = self.rng, self.rng.random(), self.new()
        if (kind < 0.15 or thing["title"] in RECURRING) and self.has("year") and self.has("authors"):
            return other | {"title": rng.choice(RECURRING[:3]), "venue": thing["venue"]}, {"year", "authors"}
        words = thing["title"].split()
        if kind < 0.3 and "Part" not in words:
            thing["title"] += ", Part I"
            return thing | {"title": thing["title"] + "I", "pages": other["pages"], "doi": other["doi"]}, {
                "title",
                "citation",
            }
        long = [i for i, word in enumerate(words) if len(word) > 3]
        for i in rng.sample(long, min(len(long), max(2, len(long) // 2))):
            words[i] = self.topics(rng)
        title = " ".join(words)
        authors = list(dict.fromkeys(thing["authors"] + other["authors"][: rng.randrange(2)]))
        other |= {
            "title": title[0].upper() + title[1:],
            "authors": authors,
            "year": thing["year"] + rng.randrange(3),
        }
        return other | ({"venue": thing["venue"]} if rng.random() < 0.5 else {}), {"title", "citation"}

    def keys(self, thing):
        return [(squash(thing["title"]), thing["year"] if thing["title"] in RECURRING else 0)]

    def write(self, thing, pen):
        form = pen.pick("author", ("{0} {2}", "{0} {2}", "{1}. {2}", "{1} {2}", "{2}, {1}.", "{2} {1}"))
        authors = [form.format(first, first[0], last) for first, last in thing["authors"]]
        if pen.errs("author order", 0.3):
            pen.rng.shuffle(authors)
        if len(authors) > 2 and pen.loses("et al", 0.2, 0.5):
            authors = [authors[0] + " et al."]
        year = thing["year"] + (not pen.gentle and pen.loses("year", 0.05, 0.8, "year"))
        row = {
            "title": pen.pick("title case", (str, str, str.title))(pen.words("title", thing["title"], 0.25)),
            "authors": pen.pick("authors", (", ", ", ", "; ", " and ")).join(authors),
            "venue": pen.pick("venue", thing["venue"]),
            "year": str(year),
            "volume": str(thing["year"] - self.first_year + len(thing["venue"][0])),
            "pages": pen.pick("pages", ("{}-{}", "{}--{}", "pp. {}-{}", "{}–{}")).format(*thing["pages"]),
            "doi": pen.pick("doi", ("", "", "doi:", "https://doi.org/")) + thing["doi"],
        }
        styles = (
            "{authors} ({year}). {title}. {venue}, {pages}.",
            '{authors}, "{title}", in {venue}, {year}',
            "{title}. {authors}. {venue} {volume}, {year}",
        )
        return row | {"citation": pen.pick("citation", styles).format(**row)}


class Recordings(Domain):
    name = "recordings"
    largest_group = 6
    known: ClassVar = {
        "title": Column("title|track|song|name", 2.5, True, True),
        "artist": Column("artist|performer|band", 1.5, True),
        "album": Column("album|release", 1.2, True),
        "track": Column("track no|number|position", 0.3),
        "length": Column("length|duration|time", 0.6),
        "year": Column("year|released", 0.3),
        "genre": Column("genre|style", 0.1, True),
        "category": Column("category|section", 0, True),
    }

    def prepare(self):
        rng = self.rng
        last, given = surnames(rng, self.locale, self.size), given_names(rng, self.locale, self.size)
        self.topics = Zipf(NOUNS)
        artists = [
            rng.choice(
                (
                    join(given[rng.choice("MF")](rng), last(rng)),
                    f"The {rng.choice(NOUNS).title()}s",
                    coin(rng),
                )
            )
            for _ in range(5 + self.size // rng.choice((2, 10)))
        ]
        self.albums = [
            {
                "artist": rng.choice(artists),
                "album": self._title() if rng.random() < 0.9 else "Greatest Hits",
                "year": rng.randint(1960, 2024),
                "category": (category := rng.choice(list(GENRES))),
                "genre": rng.choice(GENRES[category].split()),
            }
            for _ in range(len(artists) * 2)
        ]
        return [
            "title",
            "artist",
            *self.some(album=0.8, track=0.4, length=0.6, year=0.6, genre=0.3, category=0.2),
        ]

    def _title(self) -> str:
        return " ".join(
            word.capitalize() for word in phrase(self.rng, self.rng.choice(SONGS), self.topics).split()
        )

    def new(self):
        rng = self.rng
        return rng.choice(self.albums) | {
            "title": self._title(),
            "track": rng.randint(1, 16),
            "length": rng.randint(95, 480),
        }

    def lookalike(self, thing):
        other = self.new()
        if self.rng.random() < 0.3:
            return other | {"title": thing["title"]}, {"artist"}
        return thing | {fact: other[fact] for fact in ("title", "track", "length")}, {"title"}

    def keys(self, thing):
        return [(squash(thing["title"]), thing["artist"])]

    def write(self, thing, pen):
        title, artist = pen.words("title", thing["title"]), thing["artist"]
        seconds = thing["length"] + (pen.rng.randint(-2, 2) if pen.errs("length", 1) else 0)
        if artist.startswith("The "):
            artist = pen.pick("the", (artist, artist, artist[4:], artist[4:] + ", The"))
        if not pen.gentle:
            dressed = (f"{thing['track']:02} - {title}", f"{title} (Remastered)", f"{title} [Album Version]")
            title = pen.pick("dressed title", dressed) if pen.errs("dressed title", 0.4) else title
            if pen.errs("artist in title", 0.15):
                title, artist = f"{artist} - {title}", ""
        lengths = (
            f"{seconds // 60}:{seconds % 60:02}",
            f"{seconds // 60:02}:{seconds % 60:02}",
            str(seconds),
        )
        return {fact: thing[fact] for fact in ("genre", "category")} | {
            "title": title,
            "artist": artist,
            "album": thing["album"] + (" (Deluxe Edition)" if pen.errs("edition", 0.1) else ""),
            "track": str(thing["track"]).zfill(pen.pick("padding", (1, 1, 2))),
            "length": pen.pick("length", lengths, steady=pen.gentle),
            "year": str(thing["year"]),
        }
