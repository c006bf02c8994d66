"""The tables that the scorer is trained on: generated ones, the public ones, and variations of both."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from training import changes
from training.generator import generate, people
from training.generator.clutter import OFFICE_COLUMNS
from training.generator.domain import TINY
from training.generator.registers import (
    Applicants,
    Bills,
    Births,
    Branches,
    Catalogue,
    Census,
    Chapters,
    Couples,
    Credits,
    Enrolments,
    Families,
    Households,
    Library,
    Loners,
    Monographs,
    Offers,
    Remakes,
    Variants,
)
from training.labelled import Labelled
from training.public import public_names, public_set

# Seeds from here on are for training. Tests and benchmarks use lower ones.
_FIRST_SEED = 1_000_000
_PUBLIC_ROWS, _VARIED_ROWS = 60_000, (300, 1000, 2500, 4000)
# For each of these kinds, how many tables there are among 2,000 others, and their least and most rows.
RARE = {
    Census: (90, 1000, 25_000),
    Enrolments: (70, 200, 2000),
    Applicants: (110, 200, 2000),
    Births: (50, 1000, 10_000),
    Library: (100, 200, 2000),
    Catalogue: (50, 300, 4000),
    Households: (170, 40, 900),
    Chapters: (100, 40, 900),
    Loners: (170, 150, 600),
    Monographs: (110, 150, 600),
    Couples: (200, 4, 30),
    Offers: (160, 60, 600),
    Credits: (160, 12, 200),
    Variants: (240, 4, 24),
    Bills: (300, 4, 24),
    Families: (300, 3, 14),
    Branches: (140, 4, 12),
    Remakes: (240, 4, 20),
}
# Each change, and how often a variation has it. They are made in this order.
_CHANGES: dict[changes.Change, float] = {
    changes.as_one: 0.12,
    changes.as_two: 0.15,
    changes.halved: 0.06,
    changes.fewer_partners: 0.25,
    changes.remove_duplicates: 0.06,
    changes.naming_only: 0.12,
    changes.drop_columns: 0.15,
    partial(changes.repeat_left, times=3): 0.04,
    partial(changes.many_to_one, times=12, rows=1500): 0.02,
    partial(changes.many_to_one, times=100, rows=1500): 0.015,
    partial(changes.giant_group, alone=True, rows=600): 0.015,
    partial(changes.giant_group, alone=False, rows=600): 0.015,
    **{partial(changes.add_columns, kinds=[kind]): 0.08 for kind in OFFICE_COLUMNS},
    changes.add_columns: 0.08,
    changes.number_headers: 0.2,
}


class Lesson(NamedTuple):
    """`make` gives the table. One that is `whole` is a public set as it stands.

    Only the last pass learns from one that is `late`, so trying another of those needs no other training.
    """

    name: str
    make: Callable[[], Labelled]
    is_public: bool = False
    is_whole: bool = False
    is_late: bool = False


def curriculum(data: Path, generated: int, variations: int) -> list[Lesson]:
    lessons = [Lesson(f"generated-{at}", partial(_generated, _FIRST_SEED + at)) for at in range(generated)]
    # A tiny table has few pairs to learn from, so there are many more of them.
    tiny = range(_FIRST_SEED + generated, _FIRST_SEED + generated * 3 // 2)
    lessons += [Lesson(f"tiny-{seed}", partial(generate, seed, 3 + seed % (TINY - 2))) for seed in tiny]
    # The odds of a chance agreement grow with the table, so the scorer must also meet large ones.
    lessons += [Lesson(f"large-{at}", partial(generate, -1 - at, 20_000)) for at in range(generated // 200)]
    lessons += [
        Lesson(f"people-{rows}", partial(people, rows, seed=_FIRST_SEED)) for rows in (30_000, 300_000)
    ]
    for kind, (count, least, most) in RARE.items():
        for at, rows in enumerate(np.geomspace(least, most, count * generated // 2000)):
            make = partial(generate, zlib.crc32(f"{kind.name} {at}".encode()), int(rows), kind)
            lessons.append(Lesson(f"{kind.name}-{at}", make, is_late=True))
    for name in public_names(data):
        lessons.append(Lesson(name, partial(public_set, data, name), True, True, True))
        count = max(variations // 3, 1) if name.startswith("titles") else variations
        lessons += [
            Lesson(f"{name}-{at}", partial(_public, data, name, at), True, is_late=True)
            for at in range(count)
        ]
    return lessons


def _generated(seed: int) -> Labelled:
    """Tiny tables stay as they are: their labels are what a reader would say of just those rows."""
    table = generate(seed)
    is_varied = sum(map(len, table.tables)) > 20 and Random(seed).random() < 0.3
    return _varied(table, seed) if is_varied else table


def _public(data: Path, name: str, number: int) -> Labelled:
    seed = zlib.crc32(f"{name} {number}".encode())
    return _varied(changes.sample(public_set(data, name), seed, Random(seed).choice(_VARIED_ROWS)), seed)


def _varied(table: Labelled, seed: int) -> Labelled:
    rng = Random(f"changes {seed}")
    for change, chance in _CHANGES.items():
        if rng.random() < chance:
            table = change(table, seed) or table
    return table
