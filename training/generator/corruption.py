"""Damage that knows nothing of the domain, and may leave a row past recognition, as real damage does."""

import re
from collections import defaultdict
from random import Random
from string import ascii_lowercase, digits

from training.generator.domain import Column, Domain, Row
from training.generator.noise import acronym
from training.generator.words import Zipf, coin, listed, weighted

_ENDINGS = listed("s, al, ic, ian, ing, e, a, us")
_REWORDINGS = listed("drop, trim, add, tag, replace, qualify, acronym, fuse, ending, turn")


class Corruptor:
    """A table is `mistyped` if any cell may be wrong, and `reworded` if things go by several names."""

    def __init__(self, domain: Domain, known: dict[str, Column]):
        self.domain, self.known, rng = domain, known, domain.rng
        self.mistyped = rng.choice((0.15, 0.3, 0.5, 0.5, 0.7, 0.9)) if domain.is_mistyped else 0
        is_reworded = not domain.tiny and rng.random() < domain.rewording
        self.reworded = rng.choice((0.15, 0.4, 0.7, 1, 1)) if is_reworded else 0
        # How often one error is followed by another.
        self.again = rng.choice((0.05, 0.2, 0.35, 0.5, 0.6))
        self.columns = {name: 0.2 + rng.random() for name in domain.columns}
        self.errors = {"edit": 1, "replace": rng.choice((0, 0.1, 0.4)), "blank": rng.choice((0, 0, 0.5))}
        self.rewordings = {way: rng.random() ** 2 for way in _REWORDINGS}
        self.tags = Zipf([coin(rng) for _ in range(rng.choice((3, 20, 200)))], 2)
        self.written: dict[str, list[str]] = defaultdict(list)

    def damage(self, row: Row, keep: set[str], carelessness: float) -> None:
        """The columns in `keep` are not mistyped."""
        rng = self.domain.rng
        for name in self.columns:
            self.written[name].append(row[name])
        for _ in range(self._count(self.mistyped * carelessness)):
            if row[name := weighted(rng, self.columns)] and name not in keep:
                row[name] = self._mistyped(name, row[name])
        for name in self.columns:
            if name in self.domain.naming and self.known[name].text:
                for _ in range(self._count(self.reworded * carelessness)):
                    row[name] = self._reworded(name, row[name].split())

    def _count(self, chance: float) -> int:
        count = 0
        while self.domain.rng.random() < (self.again if count else chance):
            count += 1
        return count

    def _mistyped(self, name: str, text: str) -> str:
        rng, error = self.domain.rng, weighted(self.domain.rng, self.errors)
        if error == "edit" or self.known[name].worth > self.domain.worth(*self.columns) / 2:
            return edited(rng, text)
        return rng.choice(self.written[name]) if error == "replace" else ""

    def _reworded(self, name: str, words: list[str]) -> str:
        rng = self.domain.rng
        way, at = weighted(rng, self.rewordings), rng.randrange(max(len(words), 1))
        other = rng.choice([*rng.choice(self.written[name]).split(), coin(rng)])
        # Numbers mostly outlast a change of name.
        if not words or (re.search(r"\d", words[at] + other) and rng.random() < 0.9):
            return " ".join(words)
        if way == "drop" and len(words) > 1:
            del words[at]
        elif way == "trim" and len(words) > 3:
            words = words[: max(at, 2)] if rng.random() < 0.7 else words[min(at, len(words) - 2) :]
        elif way == "replace" and len(words) > 1:
            words[at] = other
        elif way == "qualify":
            words.append(f"({rng.choice((other, self.tags(rng)))})")
        elif way == "acronym" and len(short := acronym(" ".join(words[at : at + 3]).title())) > 1:
            words[at : at + 3] = [short]
        elif way == "fuse":
            words[at : at + 2] = ["".join(words[at : at + 2])]
        elif way == "ending" and len(words[at]) > 4:
            words[at] = words[at][: -rng.randint(1, 2)] + rng.choice(_ENDINGS)
        elif way == "turn":
            words = words[at:] + words[:at]
        else:
            words.insert(rng.choice((0, at, len(words))), other if way == "add" else self.tags(rng))
        return " ".join(words)


def edited(rng: Random, text: str) -> str:
    """A character anywhere is changed, exchanged, lost or added. A number keeps its length."""
    at = rng.choice([at for at, char in enumerate(text) if char.isalnum()] or [0])
    old, following = text[at], text[at + 1 : at + 2]
    if old.isdigit():
        new = rng.choice(digits[not text[:at].isdigit() :])
        ways = [new + following] * 3 + [following + old] * following.isdigit()
    else:
        new = rng.choice(ascii_lowercase.upper() if old.isupper() else ascii_lowercase)
        ways = [new + following, following + old, following, old + new + following]
    return text[:at] + rng.choice(ways) + text[at + 2 :]
