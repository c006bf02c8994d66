"""Turns a domain into a table, or two, with the truth about its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from .addresses import Addresses
from .companies import Companies
from .domain import ENOUGH, Domain
from .invoices import Invoices
from .noise import Pen, join
from .organisations import Organisations
from .persons import People
from .places import Places
from .products import Products
from .words import LOCALES, NOUNS, VERBS, letters, shuffled, weighted
from .works import Papers, Recordings

DOMAINS = {
    People: 35, Companies: 14, Addresses: 8, Invoices: 9, Products: 10, Papers: 8, Recordings: 3, Places: 8,
    Organisations: 5,
}  # fmt: skip
USELESS = {
    "status": lambda rng: rng.choice(("active", "active", "active", "inactive", "pending")),
    "created": lambda rng: str(date(2018, 1, 1) + timedelta(rng.randrange(2500))),
    "updated at": lambda rng: (
        f"2024-{rng.randint(1, 12):02}-{rng.randint(10, 28)} {rng.randint(10, 23)}:{rng.randint(10, 59)}"
    ),
    "notes": lambda rng: rng.choice(
        ("", "", "", "checked", "follow up", f"{rng.choice(VERBS)} the {rng.choice(NOUNS)}")
    ),
    "source": lambda rng: rng.choice(("web", "import", "manual", "crm")),
    "visits": lambda rng: str(int(rng.expovariate(0.1))),
}
HEADER_STYLES = (
    *[lambda header: header.replace(" ", "_")] * 4,
    str.title,
    str.capitalize,
    lambda header: header.title().replace(" ", ""),
    lambda header: header.upper().replace(" ", "_"),
)
# Columns whose values get typed into one another's place.
MISFILED = (
    ("address", "city"), ("city", "region"), ("street", "flat"), ("phone", "email"), ("title", "brand"),
    ("title", "authors"), ("title", "venue"), ("title", "album"), ("first", "last"),
)  # fmt: skip


@dataclass
class Case:
    """A table to dedupe (`right` is None) or two to join. Rows with equal entities are the same thing."""

    name: str
    left: dict[str, list[str]]
    right: dict[str, list[str]] | None
    left_entities: list[int]
    right_entities: list[int] | None


def cases(count: int, seed: int = 0) -> Iterator[Case]:
    return (case(index, seed) for index in range(count))


def case(index: int, seed: int = 0) -> Case:
    """One of `cases`, without making those before it."""
    rng = Random(f"{seed} {index}")
    kind, locale, joined = weighted(rng, DOMAINS), weighted(rng, LOCALES), rng.random() < 0.45
    low, high = weighted(rng, {(2, 12): 60, (13, 300): 15, (300, 4000): 25})
    size, tiny = round(low * (high / low) ** rng.random()), high == 12
    domain = kind(rng, locale, size)
    if tiny:
        counts, alike = _tiny_counts(rng, joined), rng.choice((0.5, 0.9, 1, 1))
        level, drift = rng.choice((0, 0.3, 0.6, 0.9)), rng.choice((0.1, 0.3, 0.6))
    else:
        counts = (_join_counts if joined else _dedupe_counts)(rng, size, domain.largest_group)
        alike = rng.choice((0, 0.01, 0.04, 0.1, 0.2, 0.4))
        level, drift = rng.choice((0, 0.2, 0.4, 0.7, 1, 1.4, 2)), rng.choice((0, 0.03, 0.1, 0.3, 0.6))
    things = _things(domain, len(counts), alike)
    pens = [Pen(rng, locale, level, drift, tiny) for _ in range(1 + joined)]
    if joined and rng.random() < 0.3:
        pens[1].source = pens[0].source
    if joined and rng.random() < 0.4:
        rng.choice(pens).level *= 0.1
    # In some tables each thing has one clean master record, and in others every record is as bad.
    masters = not joined and rng.random() < 0.4
    useless = rng.sample(list(USELESS), rng.choice((0, 0, 0, 0, 1, 1, 2, 3)))
    headers = _headers(domain, useless)
    sides = []
    for side, pen in enumerate(pens):
        entities, rows = [], []
        sparse = _sparse(domain, tiny)
        for entity, (thing, count) in enumerate(zip(things, counts, strict=False)):
            for copy in range(count[side]):
                if not joined:
                    pen.level = level * (0.1 if masters and not copy else 1)
                entities.append(entity)
                rows.append(
                    _row(domain, thing, pen, sparse) | {column: USELESS[column](rng) for column in useless}
                )
        # Neither the order nor the ids may give the answer away.
        order = shuffled(rng, range(len(rows)))
        for i, key in zip(order, _ids(rng, len(rows)), strict=True):
            rows[i]["id"] = key
        table = {header: [rows[i][column] for i in order] for column, header in headers.items()}
        sides.append((table, [entities[i] for i in order]))
    (left, left_entities), (right, right_entities) = sides if joined else (sides[0], (None, None))
    return Case(f"{domain.name}-{index}", left, right, left_entities, right_entities)


def _tiny_counts(rng: Random, joined: bool) -> list[tuple[int, ...]]:
    """How many rows each thing has on each side."""
    matched = rng.choice((0, 1, 1, 1, 1, 1, 1, 2, 2, 2))
    others = rng.choice((0, 1, 1, 1, 2, 2, 3, 4, 6)) if matched else rng.randint(2, 5)
    if not joined:
        return shuffled(rng, [(rng.choice((2, 2, 2, 3)),) for _ in range(matched)] + [(1,)] * others)
    first = rng.randrange(2)
    alone = [((1, 0), (0, 1))[(first + i) % 2 if i < 2 else rng.randrange(2)] for i in range(others)]
    return shuffled(rng, [rng.choice([(1, 1)] * 8 + [(2, 1), (1, 2)]) for _ in range(matched)] + alone)


def _group(rng: Random, largest: int) -> int:
    return min(largest, int(2 * rng.paretovariate(1.1)))


def _dedupe_counts(rng: Random, size: int, largest: int) -> list[tuple[int, ...]]:
    free_text = largest > 20
    rate = weighted(
        rng, {0: 12, 0.005: 12, 0.04: 14, 0.12: 20, 0.35: 14, 0.6: 10, 0.9: 8, 1: 90 if free_text else 10}
    )
    counts, total = [], 0
    while total < size:
        count = 1
        if rng.random() < rate * 0.85 or (rate and not counts):
            count = (
                _group(rng, min(largest, size // 4)) if rate > 0.5 else rng.choice((2, 2, 2, 2, 2, 3, 3, 4))
            )
        counts.append((min(count, size - total),))
        total += count
    return shuffled(rng, counts)


def _join_counts(rng: Random, size: int, largest: int) -> list[tuple[int, ...]]:
    small = max(3, round(size / (1 + rng.choice((1, 1, 1, 1.5, 2, 4, 10)))))
    share = weighted(rng, {0: 12, 0.05: 10, 0.2: 15, 0.5: 22, 0.8: 20, 1: 21})
    several = rng.random() < 0.22
    counts, room = [], size - small
    for i in range(small):
        partners = 0
        if room and (rng.random() < share or (share and not i)):
            partners = min(room, _group(rng, largest) - 1 if several else 1)
        counts.append((1, partners))
        room -= partners
    counts += [(0, 1)] * room
    return shuffled(rng, counts if rng.random() < 0.5 else [count[::-1] for count in counts])


def _things(domain: Domain, count: int, alike: float) -> list[dict]:
    """Distinct things, of which about the share `alike` resemble an earlier one."""
    rng, things, seen = domain.rng, [], set()
    for _ in range(count * 50):
        if len(things) == count:
            break
        original = rng.choice(things) if things and rng.random() < min(alike, 0.97) else None
        found = domain.lookalike(original) if original else (domain.new(), set())
        if not found or not seen.isdisjoint(keys := set(domain.keys(found[0]))):
            continue
        thing, telling = found
        for one in (thing, original) if original else ():
            one["keep"] = one.get("keep", set()) | telling
        seen |= keys
        things.append(thing)
    return things


def _sparse(domain: Domain, tiny: bool) -> dict[str, float]:
    """How often each column is blank: real tables have a few columns that are seldom filled in."""
    rates = (0,) * 7 + (0.3,) if tiny else (0,) * 6 + (0.05, 0.2, 0.6)
    return {column: domain.rng.choice(rates) * (column not in ("first", "last")) for column in domain.columns}


def _row(domain: Domain, thing: dict, pen: Pen, sparse: dict[str, float]) -> dict[str, str]:
    rng, keep = domain.rng, thing.get("keep", set())
    # Any row can bear a typo. Both rows of a pair may lose evidence, so neither may spend it all.
    spare = 0.6 + max(0, domain.worth(*domain.columns) - ENOUGH) * 0.75
    pen.start(min(spare, 2.3) if pen.gentle else spare, keep)
    cells, row = domain.write(thing, pen), {}
    for name in shuffled(rng, domain.columns):
        column = domain.known[name]
        optional = not column.needed and name not in keep and column.worth <= pen.spare
        if optional and pen.gentle and name in ("first", "last"):
            optional = False
        if optional and (rng.random() < sparse[name] or pen.errs("blank " + name, 0.08)):
            pen.spare -= column.worth
            row[name] = pen.missing(name)
        else:
            row[name] = pen.text(name, cells[name]) if column.text else cells[name]
    for a, b in () if pen.gentle else MISFILED:
        if a in row and b in row and pen.loses("misfiled " + b, 0.025, 0.5):
            row[a], row[b] = (row[b], row[a]) if rng.random() < 0.3 else (join(row[a], row[b]), "")
    return row


def _headers(domain: Domain, useless: list[str]) -> dict[str, str]:
    rng = domain.rng
    columns = [*domain.columns, *useless]
    if rng.random() < 0.15:
        rng.shuffle(columns)
    if rng.random() < 0.75:
        columns.insert(0, "id")
    if rng.random() < 1 / 8:
        prefix = rng.choice(("c", "col", "field_", "V"))
        return {column: f"{prefix}{i}" for i, column in enumerate(columns, 1)}
    usual = {name: column.headers for name, column in domain.known.items()} | {
        "id": "id|id|record id|key|row|uid"
    }
    style, headers = rng.choice(HEADER_STYLES), {}
    for column in columns:
        names = usual.get(column, column).split("|")
        header = style(names[0] if rng.random() < 0.4 else rng.choice(names))
        headers[column] = header + "2" if header in headers.values() else header
    return headers


def _ids(rng: Random, count: int) -> list[str]:
    start, prefix = rng.choice((0, 1, 1, 1001, rng.randrange(10**6))), letters(rng, 1)
    form = rng.choice(("{}", "{}", "{}", prefix + "{:05}", "rec-{}", None))
    return [form.format(start + i) if form else f"{rng.getrandbits(48):012x}" for i in range(count)]
