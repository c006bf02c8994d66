"""A system that rows come from, with the columns that it leaves out, fills with a default or mixes up."""

from itertools import pairwise

from training.generator.domain import ENOUGH, Column, Domain, Row, Thing
from training.generator.language import cyrillic, greek
from training.generator.noise import Pen, join
from training.generator.words import listed, shuffled

# Columns whose values get typed into one another's place.
MISFILED = (
    ("address", "city"),
    ("street", "flat"),
    ("phone", "email"),
    ("first", "last"),
    ("title", "brand"),
    ("title", "venue"),
    ("title", "album"),
)
JUNK = listed("Unknown, unknown, N/A, test, Untitled, TBD, ???, ?? ???? ??, -, Various, xxx, No name, Ã Ã¿ Ã")
PARTS_OF_NAME = ("first", "last")


class Source:
    def __init__(self, domain: Domain, known: dict[str, Column], pen: Pen, daring: float):
        """`daring` is how much more evidence a row may lose than leaves it plainly recognisable."""
        self.domain, self.known, self.pen, rng = domain, known, pen, domain.rng
        # Any row can bear a typo. Both rows of a pair may lose evidence, so neither may spend it all.
        spare = 0.6 + max(0, domain.worth(*domain.columns) - ENOUGH) * 0.75
        self.spare = min(spare, 2.3) if pen.gentle else spare + daring
        self.orders = [shuffled(rng, known.items()) for _ in range(4)]
        rates = (0,) * 7 + (0.3,) if pen.gentle else (0,) * 9 + (0.05, 0.05, 0.2, 0.2, 0.6, 0.9, 1)
        self.blanks = {name: rng.choice(rates) * (name not in domain.naming) for name in known}
        neighbours = pairwise(domain.columns)
        self.misfiled = [pair for pair in (*MISFILED, *neighbours) if set(pair) <= set(known)]
        self.spilled = rng.choice((0.2, 0.5, 1)) if rng.random() < 0.05 and not pen.gentle else 0
        self.script = rng.choice((cyrillic, cyrillic, greek)) if rng.random() < 0.015 else None
        # Such as the head office's phone number, which stands wherever the true value was not known.
        self.defaults: Row = {}
        if not pen.gentle and rng.random() < 0.2:
            cells = domain.write(domain.new(), pen)
            self.defaults = {name: cells[name] for name in domain.columns if rng.random() < 0.4}
        self.junk = rng.sample(JUNK, rng.randint(1, 3))

    def row(self, thing: Thing, around: Row) -> Row:
        pen, rng, keep = self.pen, self.pen.rng, thing.get("keep", set())
        pen.start(self.spare, keep)
        cells, row = self.domain.write(thing, pen) | around, {}
        for name, column in rng.choice(self.orders):
            needed = column.needed or name in keep or (pen.gentle and name in PARTS_OF_NAME)
            optional = not needed and column.worth <= pen.spare
            if optional and (rng.random() < self.blanks[name] or pen.errs("blank " + name, 0.08)):
                pen.spare -= column.worth
                row[name] = self.defaults.get(name) or pen.missing(name)
            elif column.text:
                text = pen.text(name, cells[name])
                row[name] = self.script(text) if self.script else text
            else:
                row[name] = cells[name]
        if not pen.gentle:
            self._misfile(row)
        if "junk" in thing:
            row |= {name: rng.choice(self.junk) for name in thing["junk"]}
        return row

    def _misfile(self, row: Row) -> None:
        rng = self.pen.rng
        if self.misfiled:
            a, b = rng.choice(self.misfiled)
            if self.pen.loses("misfiled " + b, 0.05, 0.5):
                row[a], row[b] = (row[b], row[a]) if rng.random() < 0.3 else (join(row[a], row[b]), "")
        if self.spilled:
            first, *others = self.domain.columns
            for name in others:
                if rng.random() < self.spilled * 0.6:
                    row[first], row[name] = join(row[first], row[name]), ""
