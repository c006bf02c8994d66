"""Things of no known kind, whose attributes are independent, as Fellegi and Sunter's model has them."""

from collections.abc import Callable, Hashable, Iterable
from datetime import date, timedelta
from math import log
from random import Random

from training.generator.domain import Column, Domain, Lookalike, Row, Thing
from training.generator.noise import Pen
from training.generator.words import Zipf, coin, digits, letters


class Attributes(Domain):
    name, family, naming, mistyping, rewording, batches = "attributes", "other", (), 1, 0, 0.03

    def prepare(self) -> list[str]:
        rng, nats = self.rng, 0.0
        self.known = {}  # type: ignore[misc]  # Each table has columns of its own.
        self.values: dict[str, Zipf[str]] = {}
        # Together the attributes must tell the things apart, with more or less to spare.
        wanted = 2 * log(self.size + 200) + rng.choice((1, 4, 8, 14, 24))
        while nats < wanted:
            name, count = f"attribute {len(self.known)}", round(2 * 1500 ** rng.random())
            draw, is_text = self._maker(count)
            self.values[name] = Zipf(dict.fromkeys(draw(rng) for _ in range(count)), rng.choice((5, 1000)))
            own = 0.85 * log(len(self.values[name].items))
            self.known[name] = Column(coin(rng).lower(), own / 4, is_text)
            nats += own
        return list(self.known)

    def _maker(self, count: int) -> tuple[Callable[[Random], str], bool]:
        """What draws a value, and whether that is text."""
        first, prefix = self.rng.choice((1, 1, 100, 1900)), letters(self.rng, self.rng.randint(0, 2))
        texts: list[Callable[[Random], str]] = [
            coin,
            coin,
            lambda rng: self.lexicon.name(rng.choice(("{c} {n}", "{a} {t}", "{c}"))),
        ]
        others: list[Callable[[Random], str]] = [
            lambda rng: str(first + rng.randrange(count)),
            lambda rng: str(first + rng.randrange(count)),
            lambda rng: prefix + digits(rng, 6),
            lambda rng: str(date(1960, 1, 1) + timedelta(rng.randrange(20_000))),
        ]
        maker = self.rng.choice(texts + others)
        return maker, maker in texts

    def new(self) -> Thing:
        return {name: draw(self.rng) for name, draw in self.values.items()}

    def lookalike(self, thing: Thing) -> Lookalike:
        other = self.new()
        return other | {name: thing[name] for name in self.rng.sample(self.columns, len(other) // 3)}, set()

    def keys(self, thing: Thing) -> Iterable[Hashable]:
        return [tuple(thing[name] for name in self.columns)]

    def write(self, thing: Thing, pen: Pen) -> Row:
        return {name: thing[name] for name in self.columns}
