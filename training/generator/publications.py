"""Papers and books: issues, errata, chapters and editions."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from training.generator.domain import Column, Domain, Lookalike, Row, Thing, taken
from training.generator.noise import Pen, acronym, join, squash
from training.generator.words import Zipf, coin, digits, listed, with_check_digit

TITLES = listed(
    "{a} {t} for {t} {n}, On the {n} of {a} {t}, {c}: a {a} {t} for {t}, Towards {t} {n} in {a} {t},"
    "The effect of {t} on {t} and {n}, {t} {t} with {a} {n}, A survey of {t} {n}, {a} {t} {n},"
    "How to {v} {t} using {t} {n}, {t} {n} in {n} with {a} {t} {t} and {a} {t} {n}"
)
SUBTITLES = listed("a {a} {n} study, results of a {a} {t} {n}, a case report, {n} and {n}, a review")
VENUES = listed(
    "Journal of {t} {n}, International Conference on {t} {n}, Transactions on {t} and {n}, {t} {n} Review,"
    "Proceedings of the Symposium on {t} {n}, {n}"
)
RECURRING = listed("Editorial, Preface, Book reviews, Letter from the editor, Annual report of the society")
REPLIES = ("Erratum: {}", "Correction to: {}", "Comment on: {}", "{} - Reply", "{} [Erratum]")
CITATIONS = (
    "{authors} ({year}). {title}. {venue}, {pages}.",
    '{authors}, "{title}", in {venue}, {year}',
    "{title}. {authors}. {venue} {volume}({issue}), {year}",
)
AUTHOR_FORMS = ("{0} {2}", "{0} {2}", "{1}. {2}", "{1} {2}", "{2}, {1}.", "{2} {1}", "{2}, {0}")
PAGE_FORMS = ("{}-{}", "{}-{}", "{}--{}", "pp. {}-{}", "{}–{}", "{}", "{0}-{2}")


class Publications(Domain):
    family, naming, batches = "papers", ("title", "citation"), 0.02

    def authors(self) -> list[tuple[str, str]]:
        count = self.rng.choice((1, 1, 2, 2, 3, 3, 4, 6, 9))
        return list(dict.fromkeys(self.writers(self.rng) for _ in range(count)))

    def prepare_writers(self) -> None:
        count = 30 + self.size // self.rng.choice((1, 1, 10))
        self.writers: Zipf[tuple[str, str]] = Zipf([self.person() for _ in range(count)], 25)

    def pages(self, start: int) -> tuple[int, int]:
        return start, start + self.rng.randint(1, 25)

    def write_work(self, thing: Thing, pen: Pen) -> Row:
        form = pen.pick("author", AUTHOR_FORMS)
        authors = [form.format(first, first[0], last) for first, last in thing["authors"]]
        if pen.errs("author order", 0.3):
            pen.rng.shuffle(authors)
        if len(authors) > 2 and pen.loses("et al", 0.2, 0.5):
            authors = [authors[0] + " et al."]
        title = join(thing["title"], "" if pen.tends("no subtitle", 0.25) else thing["subtitle"], by=": ")
        title = pen.words("title", title, 0.25)
        if not pen.gentle and pen.errs("dressed title", 0.15):
            title = pen.pick(
                "dressed title", ("[{}]. [Review]", "ORIGINAL ARTICLE {}", "{} (abstract)")
            ).format(title)
        start, end = thing["pages"]
        return {
            "title": (title.title() if pen.tends("title case", 0.3) else title)
            + pen.pick("stop", ("", "", ".")),
            "authors": pen.pick("authors", (", ", "; ", "; ", " and ")).join(authors),
            "year": pen.pick("year", ("{}",) * 8 + ("{}.0", "({})")).format(
                thing["year"] + (not pen.gentle and pen.loses("year", 0.05, 0.8, "year"))
            ),
            "pages": pen.pick("pages", PAGE_FORMS).format(start, end, str(end)[-2:]),
        }


class Papers(Publications):
    name = "papers"
    known: ClassVar = {
        "citation": Column("citation|reference|text", 5.5, True, True),
        "title": Column("title|paper title|article", 4, True, True),
        "authors": Column("authors|author|creator", 1.5, True),
        "venue": Column("venue|journal|source|published in|publication title", 0.4, True),
        "short venue": Column("journal abbreviation|short title", 0, True),
        "issn": Column("issn", 0.1),
        "year": Column("year|date|pub year", 0.4),
        "volume": Column("volume|vol", 0.2),
        "issue": Column("issue|number|no", 0.1),
        "pages": Column("pages|pp", 1),
        "doi": Column("doi", 2),
        "type": Column("type|entry type|item type", 0),
        "abstract": Column("abstract|summary", 1, True),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        self.prepare_writers()
        self.venues = Zipf([self._venue() for _ in range(rng.choice((3, 6, 10 + self.size // 10)))], 2)
        self.first_year, self.years = rng.randint(1975, 2012), rng.choice((1, 3, 12, 30))
        if rng.random() < 0.1:
            return ["citation"]
        columns = self.some(
            authors=1.5, venue=0.9, year=1, volume=0.45, pages=0.5, doi=0.2, type=0.15, abstract=0.08
        )
        columns += self.some(issue=0.8) if "volume" in columns else []
        columns += self.some(**{"short venue": 0.2, "issn": 0.2}) if "venue" in columns else []
        return ["title", *columns]

    def _venue(self) -> Thing:
        rng, name = self.rng, self.lexicon.name(self.rng.choice(VENUES))
        short = " ".join(word[:4] + "." if len(word) > 5 else word for word in name.split() if len(word) > 3)
        return {
            "names": [name, name, name, short or name, acronym(name) if " " in name else name],
            "issn": f"{digits(rng, 4)}-{digits(rng, 4)}",
            "prefix": f"10.{digits(rng, 4)}/{coin(rng, 1).lower()}",
            "founded": rng.randint(1900, 1974),
            "type": rng.choice(("article", "article", "article", "inproceedings")),
        }

    def new(self) -> Thing:
        rng, lexicon = self.rng, self.lexicon
        return {
            "title": lexicon.phrase(rng.choice(TITLES)),
            "subtitle": lexicon.phrase(rng.choice(SUBTITLES)) if rng.random() < 0.2 else "",
            "authors": self.authors(),
            "venue": self.venues(rng),
            "year": self.first_year + rng.randrange(self.years),
            "issue": rng.randint(1, 12),
            "pages": self.pages(rng.randint(1, 1500)),
            "doi": digits(rng, 6),
            "abstract": lexicon.prose(40).capitalize() if self.has("abstract") else "",
        }

    def sibling(self, thing: Thing) -> Lookalike:
        """The next article of the issue."""
        pages = self.pages(thing["pages"][1] + self.rng.randrange(2))
        place = taken(thing, "venue", "year", "issue") | {"pages": pages, "doi": str(int(thing["doi"]) + 1)}
        return self.new() | place, set()

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind, other = self.rng, self.rng.random(), self.new()
        elsewhere = taken(other, "pages", "doi", "issue")
        dated = self.has("year") and self.has("volume", "pages", "doi")
        if kind < 0.1 and self.has("year") and self.has("authors"):
            recurring = {"title": rng.choice(RECURRING), "subtitle": "", "venue": thing["venue"]}
            return other | recurring, {"year", "authors"}
        if kind < 0.25 and dated:
            # A yearly report, or a talk that became an article.
            later = {"year": thing["year"] + rng.randint(2, 5), "venue": rng.choice((thing, other))["venue"]}
            return thing | elsewhere | later, {"year", "volume", "pages", "doi"}
        if kind < 0.4 and self.has("pages", "doi"):
            reply = {"title": rng.choice(REPLIES).format(thing["title"])}
            return thing | elsewhere | reply, {"title", "pages", "doi"}
        if kind < 0.5 and "Part" not in thing["title"]:
            thing["title"] += ", Part I"
            return thing | elsewhere | {"title": thing["title"] + "I"}, {"title", "citation"}
        words = thing["title"].split()
        long = [i for i, word in enumerate(words) if len(word) > 3]
        for i in rng.sample(long, min(len(long), max(2, len(long) // rng.choice((2, 3))))):
            words[i] = self.lexicon.terms(rng)
        other |= {
            "title": " ".join(words).capitalize(),
            "authors": list(dict.fromkeys(thing["authors"] + other["authors"][: rng.randrange(2)])),
            "year": thing["year"] + rng.randrange(3),
            "venue": rng.choice((thing, other))["venue"],
        }
        return other, {"title", "citation"} if self.tiny else set()

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(squash(thing["title"]), self.has("year") and thing["year"] + step) for step in (0, 1)]

    def write(self, thing: Thing, pen: Pen) -> Row:
        venue, link = (
            thing["venue"],
            pen.pick("doi", ("", "", "doi:", "https://doi.org/", "http://dx.doi.org/")),
        )
        row = self.write_work(thing, pen) | {
            "venue": pen.pick("venue", venue["names"]),
            "short venue": venue["names"][3],
            "issn": venue["issn"],
            "volume": str(thing["year"] - venue["founded"]),
            "issue": str(thing["issue"]),
            "doi": f"{link}{venue['prefix']}.{thing['year']}.{thing['doi']}",
            "type": venue["type"],
            "abstract": pen.words("abstract", thing["abstract"], 1),
        }
        return row | {"citation": pen.pick("citation", CITATIONS).format(**row)}


class Books(Publications):
    """Whole books, or their chapters."""

    name = "books"
    known: ClassVar = {
        "title": Column("title|name|work", 3.5, True, True),
        "authors": Column("author|authors|by", 1.5, True),
        "book": Column("book|book title|in|series", 0.4, True),
        "publisher": Column("publisher|imprint", 0.2, True),
        "year": Column("year|published", 0.4),
        "edition": Column("edition|ed", 0.2),
        "isbn": Column("isbn|isbn13|ean", 1.5),
        "pages": Column("pages|pp", 1),
    }

    def prepare(self) -> list[str]:
        rng = self.rng
        self.prepare_writers()
        self.publishers = Zipf([self.lexicon.name("{c} Press") for _ in range(5 + self.size // 50)], 2)
        self.chapters = rng.random() < 0.45
        columns = ["title", *self.some(authors=1.5, publisher=0.6, year=0.8, isbn=0.55)]
        return columns + (
            ["book", *self.some(pages=0.9)] if self.chapters else self.some(edition=0.5, book=0.15)
        )

    def new(self) -> Thing:
        rng, lexicon = self.rng, self.lexicon
        titles = (
            "The {a} {n}",
            "Principles of {t} {n}",
            "{n} and {n} in {t}",
            "The {n} of {c}",
            "{a} {t} {n}",
        )
        return {
            "title": lexicon.phrase(rng.choice(titles)),
            "subtitle": lexicon.phrase(rng.choice(("A novel", "A {a} {n}"))) if rng.random() < 0.3 else "",
            "authors": self.authors()[:2],
            "book": lexicon.name("Advances in {t} {n}"),
            "publisher": self.publishers(rng),
            "year": rng.randint(1960, 2020),
            "edition": rng.choice((1, 1, 1, 2, 3)),
            "isbn": digits(rng, 9),
            "pages": self.pages(rng.randint(1, 400)),
        }

    def sibling(self, thing: Thing) -> Lookalike:
        other = self.new() | taken(thing, "book", "publisher")
        if not self.chapters or self.rng.random() < 0.4:
            other["authors"] = thing["authors"]
        if self.chapters:
            other |= taken(thing, "year", "isbn") | {"pages": self.pages(thing["pages"][1] + 1)}
        return other, set()

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, kind = self.rng, self.rng.random()
        if self.chapters:
            return self.sibling(thing)
        if kind < 0.55 and self.has("edition"):
            later = {"edition": thing["edition"] + 1, "year": thing["year"] + rng.randint(3, 9)}
            return thing | later | {"isbn": digits(rng, 9)}, {"edition", "year", "isbn"}
        if kind < 0.7 and "Volume" not in thing["title"]:
            title = thing["title"]
            thing["title"] += ", Volume 1"
            return thing | {"title": f"{title}, Volume {rng.randint(2, 4)}", "isbn": digits(rng, 9)}, {
                "title"
            }
        words = thing["title"].split()
        words[rng.randrange(1, len(words))] = self.lexicon.nouns(rng)
        return self.new() | {"title": " ".join(words)}, {"title", "authors"}

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [(squash(thing["title"]), self.has("edition") and thing["edition"])]

    def write(self, thing: Thing, pen: Pen) -> Row:
        row = self.write_work(thing, pen)
        if row["title"].startswith("The ") and pen.tends("article last", 0.2):
            row["title"] = row["title"][4:].removesuffix(".") + ", The"
        return row | {
            "book": thing["book"],
            "publisher": thing["publisher"].removesuffix(pen.pick("publisher", ("", "", " Press"))),
            "edition": pen.pick("edition", ("{}", "{}", "{}. ed.", "Edition {}")).format(thing["edition"]),
            "isbn": _isbn(thing["isbn"], pen),
        }


def _isbn(body: str, pen: Pen) -> str:
    if pen.tends("short isbn", 0.25):
        prefix, check = "", "0123456789X"[sum(i * int(digit) for i, digit in enumerate(body, 1)) % 11]
    else:
        prefix, check = "978", with_check_digit("978" + body)[-1]
    return join(prefix, body[0], body[1:4], body[4:], check, by=pen.pick("isbn", ("", "", "-")))
