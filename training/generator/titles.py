"""Lists of names of one kind of thing, which follow a few patterns and differ in a slot or two."""

from collections.abc import Callable, Hashable, Iterable
from random import Random
from typing import ClassVar

from training.generator.domain import Column, Domain, Lookalike, Row, Thing
from training.generator.noise import Pen, acronym, join, squash
from training.generator.words import ROMAN, Zipf, coin, digits, letters, listed, weighted

# The slots of a name, in order. "head" is the word for the kind of thing, such as Museum or League.
PATTERNS = [
    pattern.split()
    for pattern in listed(
        "place head, place topic head, head of place, head of topic, person head, person topic head,"
        "year place topic head, year place head division, year word team head, place division head,"
        "given numeral of place, given numeral, person, phrase, phrase, phrase numeral, word, word, code,"
        "head code, quality head, place quality head, quality head latin, latin, place word, word topic head,"
        "head for topic and topic2, place team topic head, word head"
    )
]
LINKS = ("of", "for", "and")
# Without any of these a name is another thing's, whatever else is shared.
COUNTERS = ("year", "numeral", "division", "team", "code")
HEADS = listed(
    "Museum, Hospital, League, Stadium, Park, Agency, Festival, Cup, Station, Award, Magazine, Centre, Club,"
    "Bridge, Warbler, Frog, Stakes, Championship, Gallery, Council, Mall, Theatre, Channel, Reserve"
)


class Titles(Domain):
    name, family, largest_group, batches, rewording = "titles", "titles", 6, 0, 0.7
    known: ClassVar = {"name": Column("name|title|label|entry", 4.5, True, True)}

    def prepare(self) -> list[str]:
        rng, lexicon = self.rng, self.lexicon
        self.patterns = Zipf(rng.sample(PATTERNS, rng.randint(1, 6)), 1)
        self.heads = [lexicon.translate(head) for head in rng.sample(HEADS, rng.randint(2, 6))]
        count = 12 + self.size // rng.choice((2, 5, 20))
        self.places = Zipf(
            [join(rng.choice(("", "", "", "North", "New", "San")), coin(rng)) for _ in range(count)], 4
        )
        genera = Zipf([coin(rng, 2) + rng.choice(("us", "a", "ia")) for _ in range(count)], 4)
        season = rng.random() < 0.5

        def year(rng: Random) -> str:
            start = rng.randint(1950, 2024)
            return f"{start}–{(start + 1) % 100:02}" if season else str(start)

        self.slots: dict[str, Callable[[Random], str]] = {
            "place": self.places,
            "head": Zipf(self.heads, 1),
            "topic": lambda rng: lexicon.nouns(rng).title(),
            "topic2": lambda rng: lexicon.nouns(rng).title(),
            "person": lambda rng: " ".join(self.person()),
            "given": self.given["M"],
            "word": coin,
            "year": year,
            "numeral": Zipf(ROMAN, 2),
            "division": Zipf(listed("First Division, Second Division, Division 3, Group A, Group B"), 3),
            "team": Zipf(listed("Men's, Women's, Junior, Under-21, Under-19"), 3),
            "phrase": lambda rng: lexicon.name(rng.choice(("{a} {n}", "The {n} of {n}", "{v} my {a} {n}"))),
            "code": lambda rng: rng.choice(("K" + letters(rng, 3), f"{letters(rng, 2)}-{digits(rng, 4)}")),
            "quality": lambda rng: lexicon.name(rng.choice(("{a}", "{a}-{n}", "{c}'s", "{a} {n}"))),
            "latin": lambda rng: f"{genera(rng)} {coin(rng).lower()}{rng.choice(('is', 'us', 'ensis'))}",
        }
        # How often a row is under another wording, as when a page was renamed.
        self.reworded = rng.choice((0.1, 0.3, 0.5, 0.7))
        self.rewordings = {
            way: rng.random() ** 2 for way in listed("qualify, drop, add, head, turn, short, rename")
        }
        return ["name"]

    def new(self) -> Thing:
        rng = self.rng
        parts = {
            slot: self.lexicon.translate(slot) if slot in LINKS else self.slots[slot](rng)
            for slot in self.patterns(rng)
        }
        return {"parts": parts, "where": self.places(rng), "qualified": rng.random() < 0.08}

    def lookalike(self, thing: Thing) -> Lookalike:
        rng, parts = self.rng, thing["parts"]
        if rng.random() < 0.15 and not self.tiny:
            return {"parts": parts, "where": self.places(rng), "qualified": True}, set()
        slots = [slot for slot in parts if slot in COUNTERS] * 3
        slots += [slot for slot in parts if slot not in LINKS and not (self.tiny and slot == "head")]
        slot = rng.choice(slots)
        return thing | {"parts": parts | {slot: self.slots[slot](rng)}}, set()

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [
            (
                squash("".join(thing["parts"].values())),
                thing["qualified"] and not self.tiny and thing["where"],
            )
        ]

    def write(self, thing: Thing, pen: Pen) -> Row:
        rng, parts = pen.rng, dict(thing["parts"])
        qualifier = thing["where"] if thing["qualified"] else ""
        chance = self.reworded * min(1, 0.2 + 2 * pen.level)
        for _ in range(1 if pen.gentle else 2):
            if rng.random() > chance:
                break
            way = rng.choice(("qualify", "turn")) if pen.gentle else weighted(rng, self.rewordings)
            if way != "qualify":
                parts = self._reword(parts, way)
            elif not thing["qualified"]:
                qualifier = self.heads[0].lower() if pen.gentle or rng.random() < 0.5 else thing["where"]
            chance /= 2
        name = join(*parts.values()).replace("–", pen.pick("dash", "––-/")).strip(",")
        if qualifier:
            name = rng.choice(("{} ({})", "{} ({})", "{}, {}")).format(name, qualifier)
        return {"name": name}

    def _reword(self, parts: dict[str, str], way: str) -> dict[str, str]:
        rng, slots = self.rng, list(parts)
        loose = [slot for slot in slots if slot not in COUNTERS and slot not in LINKS]
        if way == "turn" and len(slots) > 1:
            if slots[0] == "head" and slots[1] in LINKS:
                return {slot: parts[slot] for slot in (*slots[2:], "head")}
            if slots[0] == "year":
                return {slot: parts[slot] for slot in (*slots[1:], "year")}
            if slots[-1] == "head":
                return {"head": parts["head"] + ","} | {slot: parts[slot] for slot in slots[:-1]}
        if way == "head" and "head" in parts:
            return parts | {"head": rng.choice(self.heads)}
        if way == "drop" and len(loose) > 1:
            return parts | {"head" if "head" in parts and rng.random() < 0.5 else rng.choice(loose): ""}
        if way == "short" and loose:
            slot = rng.choice(loose)
            return parts | {slot: acronym(parts[slot]) if " " in parts[slot] else parts[slot][:4] + "."}
        if way == "rename" and len(loose) > 1:
            return parts | {rng.choice(loose): coin(rng)}
        word = rng.choice(("The", "National", "Royal", "International", self.heads[0], coin(rng)))
        return {"added": word} | parts if rng.random() < 0.6 else parts | {"added": word}
