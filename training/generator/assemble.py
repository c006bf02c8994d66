"""Turns a domain into a table, or two, with the truth about its rows."""

from collections.abc import Callable, Hashable
from random import Random

import numpy as np
import pandas as pd

from training.generator import shapes
from training.generator.addresses import Addresses
from training.generator.attributes import Attributes
from training.generator.clutter import CLUTTER, OFFICE_COLUMNS
from training.generator.companies import Companies
from training.generator.corruption import Corruptor
from training.generator.domain import TINY, Column, Domain, Row, Thing
from training.generator.language import cipher, cyrillic, greek, ideographs
from training.generator.media import Albums, Films, Recordings
from training.generator.noise import Pen
from training.generator.organisations import Organisations
from training.generator.parties import Parties
from training.generator.payments import Payments
from training.generator.persons import People
from training.generator.places import Places, Settlements
from training.generator.products import Listings, Products
from training.generator.publications import Books, Papers
from training.generator.sources import Source
from training.generator.surroundings import Batches, Occasions
from training.generator.titles import Titles
from training.generator.words import LOCALES, coin, letters, shuffled, weighted
from training.labelled import Labelled

DOMAINS: dict[type[Domain], float] = {
    People: 24,
    Companies: 12,
    Organisations: 4,
    Parties: 3,
    Addresses: 4,
    Places: 6,
    Settlements: 2,
    Payments: 10,
    Products: 13,
    Listings: 4,
    Papers: 8,
    Books: 5,
    Recordings: 3,
    Albums: 2,
    Films: 2,
    Titles: 15,
    Attributes: 6,
}
SIZES = {(3, TINY): 10, (TINY + 1, 200): 25, (200, 1200): 52, (1200, 5000): 13}
HEADER_STYLES: tuple[Callable[[str], str], ...] = (
    *[lambda header: header.replace(" ", "_")] * 4,
    str.title,
    str.capitalize,
    lambda header: header.title().replace(" ", ""),
    lambda header: header.upper().replace(" ", "_"),
)


def generate(seed: int, rows: int | None = None, kind: type[Domain] | None = None) -> Labelled:
    """A table to dedupe or two to join, of `rows` rows in all (at least 3), or else of a drawn size."""
    rng = Random(f"table {seed}")
    kind, locale, joined = kind or weighted(rng, DOMAINS), weighted(rng, LOCALES), rng.random() < 0.45
    low, high = weighted(rng, SIZES)
    drawn = round(low * (high / low) ** rng.random())
    # Nothing could be said of a few rows of no known kind.
    domain = (People if kind is Attributes and (rows or drawn) <= 50 else kind)(rng, locale, rows or drawn)
    mentioned = rng.random() < domain.occasions and not domain.tiny
    if domain.tiny:
        shape = shapes.tiny_shape(rng, domain.size, joined)
    elif mentioned and not joined and rng.random() < 0.6:
        shape = shapes.mention_shape(rng, domain.size)
    else:
        shape = (shapes.join_shape if joined else shapes.dedupe_shape)(rng, domain.size, domain.largest_group)
    sides, known = _write(domain, shape, joined, mentioned)
    # Neither the order nor the ids may give the answer away.
    sides = [shuffled(rng, side) for side in sides]
    columns = [{name: [row[name] for _, row in side] for name in side[0][1]} for side in sides]
    _respell(domain, columns, known)
    _add_clutter(rng, columns, list(OFFICE_COLUMNS if domain.tiny else CLUTTER))
    key = rng.choice(("id", "id", "record_id", "key", "uid", "row")) if rng.random() < 0.6 else None
    tables, naming, unrelated = _frames(domain, columns, known, key)
    entities = [np.array([entity for entity, _ in side]) for side in sides]
    name, right = f"generated/{domain.name}-{seed}", tables[1] if joined else None
    return Labelled(
        name, domain.family, tables[0], right, list(entities), naming=naming, key=key, unrelated=unrelated
    )


def _things(domain: Domain, count: int) -> list[Thing]:
    """Distinct things, of which some resemble an earlier one, and some share its context."""
    rng = domain.rng
    alike = rng.choice((0.3, 0.6, 0.9, 0.9) if domain.tiny else (0, 0.01, 0.04, 0.1, 0.2, 0.4))
    related = rng.choice((0, 0, 0.05, 0.2, 0.5, 0.8))
    if domain.is_mistyped and rng.random() < 0.6:
        alike = related = 0
    # Large tables may have namesakes that nothing tells apart. A scorer that never meets any is too sure.
    namesakes = not domain.tiny and rng.random() < 0.2
    things: list[Thing] = []
    seen: set[Hashable] = set()
    refused = 0
    while len(things) < count:
        original, found = None, None
        if things and rng.random() < alike * domain.likeness:
            found = domain.lookalike(original := rng.choice(things))
        elif things and rng.random() < related * domain.likeness:
            found = domain.sibling(original := things[-1])
        if not found:
            original, found = None, (domain.new(), set())
        thing, telling = found
        keys = set(domain.keys(thing))
        if not seen.isdisjoint(keys) and (original or not namesakes) and refused < 50:
            refused += 1
            continue
        for one in (thing, original) if original else ():
            one["keep"] = one.get("keep", set()) | telling
        seen |= keys
        things.append(thing)
        refused = 0
    return things


def _spoil(domain: Domain, things: list[Thing], shape: shapes.Shape) -> None:
    """Some things that have one row have junk for a name, and so look like one another."""
    rng = domain.rng
    if domain.tiny or rng.random() > (0.15 if len(domain.columns) > 2 else 0.03):
        return
    rate = rng.choice((0.01, 0.03, 0.1))
    spoiled = [name for name in domain.columns if name in domain.naming or rng.random() < 0.2]
    for thing, counts in zip(things, shape, strict=True):
        if sum(counts) == 1 and rng.random() < rate:
            thing["junk"] = spoiled


def _sources(domain: Domain, known: dict[str, Column], count: int) -> list[Source]:
    rng = domain.rng
    level = rng.choice((0, 0.3, 0.6, 0.9) if domain.tiny else (0.05, 0.2, 0.4, 0.7, 1, 1.4, 2, 3))
    drift = rng.choice((0.1, 0.3, 0.6) if domain.tiny else (0, 0.03, 0.1, 0.3, 0.6))
    daring = rng.choice((0, 0, 0, 0.7, 2))
    pens = [Pen(rng, domain.locale, level, drift, domain.tiny) for _ in range(count)]
    if rng.random() < 0.25:
        for pen in pens:
            pen.habits = pens[0].habits
    if count > 1 and rng.random() < 0.4:
        pens[-1].level *= 0.1
    return [Source(domain, known, pen, daring) for pen in pens]


def _write(
    domain: Domain, shape: shapes.Shape, joined: bool, mentioned: bool
) -> tuple[list[list[tuple[int, Row]]], dict[str, Column]]:
    """Each side's entities and rows, and what its columns hold."""
    rng, things = domain.rng, _things(domain, len(shape))
    _spoil(domain, things, shape)
    surroundings: list[Batches | Occasions] = []
    if rng.random() < domain.batches:
        surroundings.append(Batches(domain))
    if mentioned:
        surroundings.append(Occasions(domain))
    known = {name: domain.known[name] for name in domain.columns}
    for each in surroundings:
        known |= each.known
    sources = _sources(domain, known, 2 if joined else rng.choice((1, 1, 1, 2, 2, 3, 5)))
    systems = [coin(rng).lower() for _ in sources] if not joined and rng.random() < 0.3 else []
    # In some tables no source has a thing twice, so that matches never share their source.
    in_turn = rng.random() < 0.5
    # In some each thing has one clean master record, and in others every record is as bad.
    masters = not joined and rng.random() < 0.3
    levels, corruptor = [source.pen.level for source in sources], Corruptor(domain, known)
    sides: list[list[tuple[int, Row]]] = [[] for _ in shape[0]]
    for entity, (thing, counts) in enumerate(zip(things, shape, strict=True)):
        turn = rng.randrange(len(sources))
        for side, count in enumerate(counts):
            for copy in range(count):
                turn = side if joined else (turn + 1 if in_turn else rng.randrange(60)) % len(sources)
                source = sources[turn]
                around: Row = {}
                source.pen.level = levels[turn] * (0.1 if masters and not copy else 1)
                for each in surroundings:
                    around |= each.write(entity, source.pen)
                row = source.row(thing, around)
                corruptor.damage(row, thing.get("keep", set()), source.pen.level / (levels[0] or 1))
                if systems:
                    row["system"] = systems[turn]
                sides[side].append((entity, row))
    return sides, known


def _respell(domain: Domain, sides: list[dict[str, list[str]]], known: dict[str, Column]) -> None:
    """Some tables are wholly in another script, or in a language that nobody knows."""
    rng = domain.rng
    # A tiny table may hang on knowing a word, such as "Mrs".
    if domain.tiny or rng.random() > 0.15:
        return
    spell = rng.choice((cipher(rng), cipher(rng), cipher(rng), cyrillic, greek, ideographs))
    for side in sides:
        side |= {name: list(map(spell, side[name])) for name, column in known.items() if column.text}


def _add_clutter(rng: Random, sides: list[dict[str, list[str]]], kinds: list[str]) -> None:
    for kind in rng.sample(kinds, rng.choice((0, 0, 0, 0, 0, 1, 1, 2, 3, 5))):
        draw = CLUTTER[kind](rng)
        for side in sides if rng.random() < 0.7 else [rng.choice(sides)]:
            side["random " + kind] = [draw() for _ in next(iter(side.values()))]


def _frames(
    domain: Domain, sides: list[dict[str, list[str]]], known: dict[str, Column], key: str | None
) -> tuple[list[pd.DataFrame], tuple[str, ...], tuple[str, ...]]:
    """The tables, the headers of the columns that name the thing, and the first table's unrelated ones."""
    rng = domain.rng
    names = list(dict.fromkeys([*known, *(name for side in sides for name in side)]))
    if rng.random() < 0.2:
        rng.shuffle(names)
    headers, naming = _headers(rng, names, known, domain.tiny), []
    unrelated = tuple(headers[name] for name in sides[0] if name.startswith("random "))
    tables: list[pd.DataFrame] = []
    for side in sides:
        if tables and rng.random() < 0.2:
            headers = _headers(rng, names, known, domain.tiny)
        # One side of a join may lack a column that identifies little.
        minor = [name for name in known if known[name].worth < 0.5 and name not in domain.naming]
        lacking = rng.choice(minor) if tables and minor and not domain.tiny and rng.random() < 0.3 else None
        cells = {headers[name]: side[name] for name in names if name in side and name != lacking}
        ids = {key: _ids(rng, len(side[domain.columns[0]]))} if key else {}
        tables.append(pd.DataFrame(ids | cells, dtype=str))
        naming += [headers[name] for name in domain.columns if name in domain.naming]
    return tables, tuple(dict.fromkeys(naming)), unrelated


def _headers(rng: Random, names: list[str], known: dict[str, Column], is_tiny: bool) -> dict[str, str]:
    # In a few rows only its header shows that a column is beside the point.
    must_tell = is_tiny and len(names) > len(known)
    kind = "telling" if must_tell else weighted(rng, {"telling": 70, "foreign": 15, "numbered": 15})
    if kind == "numbered":
        prefix = rng.choice(("c", "c", "col", "field_", "V"))
        return {name: f"{prefix}{number}" for number, name in enumerate(names, 1)}
    style = rng.choice(HEADER_STYLES)
    spell = rng.choice((cipher(rng), cipher(rng), cyrillic)) if kind == "foreign" else str
    headers: dict[str, str] = {}
    for name in names:
        usual = known[name].headers.split("|") if name in known else [name.removeprefix("random ")]
        # A header is only a hint: an owner may be what a row is about, and notes may hold its address.
        if name in known and not is_tiny and rng.random() < 0.02:
            usual = list(OFFICE_COLUMNS)
        header = spell(style(usual[0] if rng.random() < 0.4 else rng.choice(usual)))
        while header.lower() in map(str.lower, headers.values()):
            header += "2"
        headers[name] = header
    return headers


def _ids(rng: Random, count: int) -> list[str]:
    start, prefix = rng.choice((0, 1, 1, 1001, rng.randrange(10**6))), letters(rng, 1)
    form = rng.choice(("{}", "{}", "{}", prefix + "{:05}", "rec-{}", None))
    return [form.format(start + i) if form else f"{rng.getrandbits(48):012x}" for i in range(count)]
