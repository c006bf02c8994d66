"""Songs, albums, films and episodes."""

from collections.abc import Hashable, Iterable
from datetime import date, timedelta
from typing import ClassVar

from training.generator.domain import Column, Domain, Lookalike, Row, Thing, taken
from training.generator.noise import Pen, join, squash
from training.generator.words import Zipf, listed

TITLES = listed(
    "{a} {n}, {v} the {n}, {n} of {n}, Don't {v} my {n}, {c}, The {a} {n} in the {n}, I {v} your {a} {n}, {n}"
)
GENRES = Zipf(listed("Rock, Pop, Jazz, Classical, Folk, Metal, Dance, Blues, Country, Soundtrack, Misc"), 2)
FILM_GENRES = listed("Drama, Comedy, Crime, Action, Documentary, Romance, Thriller, Animation")
VERSIONS = ("{} (Live)", "{} (Acoustic)", "{} (Remix)", "{} - Live", "{} (Demo)", "{} (Reprise)", "{}, Pt. 2")
LANGUAGES = Zipf([("English", "Eng.", "en"), ("French", "Fre.", "fr"), ("German", "Ger.", "de")], 0.5)


class Media(Domain):
    family, naming, largest_group, batches = "music and film", ("title",), 8, 0.02

    def title(self) -> str:
        return self.lexicon.name(self.rng.choice(TITLES))

    def artists(self) -> Zipf[str]:
        def artist() -> str:
            if self.rng.random() < 0.4:
                return " ".join(self.person())
            return self.lexicon.name(self.rng.choice(("The {a} {n}", "{c}", "{n} {n}")))

        return Zipf([artist() for _ in range(5 + self.size // self.rng.choice((2, 10)))], 10)


def _artist(name: str, pen: Pen) -> str:
    return pen.pick("the", (name, name, name[4:], name[4:] + ", The")) if name.startswith("The ") else name


class Recordings(Media):
    name = "recordings"
    known: ClassVar = {
        "title": Column("title|track|song|name", 2.5, True, True),
        "artist": Column("artist|performer|band", 1.5, True),
        "album": Column("album|release", 1.2, True),
        "track": Column("track no|number|position", 0.3),
        "length": Column("length|duration|time", 0.6),
        "year": Column("year|released", 0.3),
        "genre": Column("genre|style", 0.1, True),
        "language": Column("language|lang", 0),
    }

    def prepare(self) -> list[str]:
        self.performers = self.artists()
        return [
            "title",
            "artist",
            *self.some(album=0.8, track=0.4, length=0.7, year=0.6, genre=0.3, language=0.2),
        ]

    def new(self) -> Thing:
        rng = self.rng
        return {
            "title": self.title(),
            "artist": self.performers(rng),
            "album": self.title() if rng.random() < 0.9 else "Greatest Hits",
            "track": rng.randint(1, 14),
            "length": rng.randint(95, 480),
            "year": rng.randint(1960, 2024),
            "genre": GENRES(rng),
            "language": LANGUAGES(rng),
        }

    def sibling(self, thing: Thing) -> Lookalike:
        return thing | taken(self.new(), "title", "length") | {"track": thing["track"] + 1}, set()

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind, other = self.rng, self.rng.random(), self.new()
        if kind < 0.25:
            return other | {"title": thing["title"]}, {"artist"}
        if kind < 0.65 and self.has("length", "album"):
            length = thing["length"] + rng.randint(20, 150)
            version = {"title": rng.choice(VERSIONS).format(thing["title"]), "length": length}
            return other | taken(thing, "artist", "genre", "language") | version, {"title", "length", "album"}
        return self.sibling(thing)

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(squash(thing["title"]), thing["artist"])]

    def write(self, thing: Thing, pen: Pen) -> Row:
        title, artist, album = (
            pen.words("title", thing["title"]),
            _artist(thing["artist"], pen),
            thing["album"],
        )
        seconds = thing["length"] + (pen.rng.randint(-2, 2) if pen.errs("length", 1) else 0)
        if not pen.gentle:
            if pen.errs("dressed title", 0.6):
                dresses = (
                    "{1:03}-{0}",
                    "{1:02} - {0}",
                    "{0} (Remastered)",
                    "{0} [Album Version]",
                    "{0} ({2})",
                )
                title = pen.pick("dressed title", dresses).format(title, thing["track"], album)
            if pen.errs("artist in title", 0.2):
                title, artist = f"{artist} - {title}", ""
        if pen.errs("edition", 0.2):
            album += pen.pick("edition", (" (Deluxe Edition)", f" ({thing['year']})"))
        lengths = ("{0}:{1:02}", "{0}:{1:02}", "{0:02}:{1:02}", "{2}", "{2}000", "{0}m {1}sec")
        return {
            "title": title,
            "artist": artist,
            "album": album,
            "track": str(thing["track"]).zfill(pen.pick("padding", (1, 1, 2, 3))),
            "length": pen.pick("length", lengths, steady=pen.gentle).format(*divmod(seconds, 60), seconds),
            "year": str(thing["year"])[pen.pick("century", (0, 0, 0, 0, 2), steady=pen.gentle) :],
            "genre": thing["genre"],
            "language": pen.pick("language", thing["language"]),
        }


class Albums(Media):
    name = "albums"
    known: ClassVar = {
        "title": Column("title|album|disc", 2, True, True),
        "artist": Column("artist|performer", 1.5, True),
        "tracks": Column("tracks|track list|contents", 3, True),
        "year": Column("year|released", 0.3),
        "genre": Column("genre|category", 0.1, True),
    }

    def prepare(self) -> list[str]:
        self.performers = self.artists()
        self.songs = [self.title() for _ in range(60 + self.size * 2)]
        return ["title", "artist", *self.some(tracks=1.2, year=0.7, genre=0.7)]

    def new(self) -> Thing:
        rng, compiled = self.rng, self.rng.random() < 0.15
        tracks = rng.sample(self.songs, rng.randint(3, 14))
        if not self.tiny and rng.random() < 0.04:
            tracks = [f"Track {number:02}" for number in range(1, len(tracks) + 1)]
        return {
            "title": self.title()
            if rng.random() < 0.9
            else rng.choice(("Greatest Hits", "Live", "The Best Of")),
            "artist": "Various Artists" if compiled else self.performers(rng),
            "tracks": tracks,
            "year": rng.randint(1960, 2024),
            "genre": GENRES(rng),
        }

    def sibling(self, thing: Thing) -> Lookalike:
        other = self.new() | taken(thing, "artist", "genre")
        other["tracks"] += thing["tracks"][: self.rng.randrange(3)]
        return other, set()

    def lookalike(self, thing: Thing) -> Lookalike:
        """Another disc of the set."""
        rng = self.rng
        if "set" not in thing:
            thing["set"] = thing["title"] + rng.choice((" (Disc {})", " CD{}", " Vol. {}"))
            thing["title"] = thing["set"].format(1)
        return thing | {"title": thing["set"].format(rng.randint(2, 5)), "tracks": self.new()["tracks"]}, {
            "title"
        }

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(squash(thing["title"]), thing["artist"])]

    def write(self, thing: Thing, pen: Pen) -> Row:
        tracks = [track for track in thing["tracks"] if not pen.errs("lost track", 0.05)]
        return {
            "title": pen.words("title", thing["title"]),
            "artist": _artist(thing["artist"], pen),
            "tracks": pen.pick("tracks", (" ", "; ", " / "), steady=True).join(tracks),
            "year": str(thing["year"] + (pen.rng.randint(1, 9) if pen.errs("reissue", 0.2) else 0)),
            "genre": GENRES(pen.rng) if pen.errs("genre", 0.6) else thing["genre"],
        }


class Films(Media):
    """Films, or the episodes of series."""

    name = "films"
    known: ClassVar = {
        "title": Column("title|name|film", 3, True, True),
        "series": Column("series|show|programme", 0.8, True),
        "season": Column("season|season number", 0.3),
        "episode": Column("episode|episode number", 0.5),
        "date": Column("released|release date|aired|year", 0.8),
        "director": Column("director|directed by", 1, True),
        "cast": Column("cast|actors|starring", 1.2, True),
        "runtime": Column("runtime|minutes|length", 0.3),
        "genres": Column("genres|genre list", 0.1, True),
    }

    def prepare(self) -> list[str]:
        self.crew = Zipf([" ".join(self.person()) for _ in range(20 + self.size)], 20)
        self.episodes = self.rng.random() < 0.5
        columns = ["title", "date", *self.some(director=0.5, cast=0.4, runtime=0.6, genres=0.6)]
        return [*columns, "season", "episode", *self.some(series=0.6)] if self.episodes else columns

    def new(self) -> Thing:
        rng = self.rng
        return {
            "title": self.title(),
            "series": self.title(),
            "season": rng.randint(1, 8),
            "episode": rng.randint(1, 12),
            "date": date(1950, 1, 1) + timedelta(rng.randrange(27_000)),
            "director": self.crew(rng),
            "cast": [self.crew(rng) for _ in range(4)],
            "runtime": rng.choice((22, 30, 45, 60)) if self.episodes else rng.randint(75, 170),
            "genres": rng.sample(FILM_GENRES, rng.randint(1, 3)),
        }

    def sibling(self, thing: Thing) -> Lookalike:
        if not self.episodes:
            return self.new() | taken(thing, "director", "genres"), set()
        following = {
            "title": self.title(),
            "episode": thing["episode"] + 1,
            "date": thing["date"] + timedelta(7),
        }
        return thing | following, set()

    def lookalike(self, thing: Thing) -> Lookalike:
        if self.episodes:
            return self.sibling(thing)
        if self.rng.random() < 0.4:
            remake = {
                "title": thing["title"],
                "date": thing["date"] - timedelta(self.rng.randint(3000, 15_000)),
            }
            return self.new() | remake, {"date"}
        title = join(thing["title"], self.rng.choice(("2", "II", "3", "Returns")))
        sequel = {"title": title, "date": thing["date"] + timedelta(self.rng.randint(700, 1500))}
        return thing | sequel | taken(self.new(), "runtime"), {"title", "date"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(squash(thing["title"]), thing["date"].year // 3 + step) for step in (0, 1)]

    def write(self, thing: Thing, pen: Pen) -> Row:
        title, day = pen.words("title", thing["title"]), thing["date"]
        if not pen.gentle and pen.loses("translated", 0.1, 2.5, "title"):
            title = self.title()
        return {
            "title": f"{title} ({day.year})" if pen.tends("year in title", 0.1) else title,
            "series": thing["series"],
            "season": str(thing["season"]),
            "episode": str(thing["episode"]),
            "date": pen.pick("date detail", (pen.date(day), str(day.year), f"{day.year}-01-01"), steady=True),
            "director": thing["director"],
            "cast": ", ".join(thing["cast"][: pen.pick("cast", (2, 3, 4))]),
            "runtime": str(thing["runtime"] + (pen.rng.randint(-4, 4) if pen.errs("runtime", 0.6) else 0)),
            "genres": ",".join(thing["genres"][: pen.pick("genres", (1, 3, 3))]),
        }
