"""The public tables with known matches. benchmarks/README.md credits their makers."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from training.labelled import Labelled, Numbers

FOLDERS = ("dedupe", "link", "joins", "titles")
FAMILIES = ("papers", "products", "people", "places", "firms", "music and film", "payments", "titles")


class Facts(NamedTuple):
    family: str
    naming: tuple[str, ...] = ("name",)
    complete: bool = True


# A set is scored by weights that saw none of its family, so the families must not follow the scores.
SETS = {
    "dedupe/cora": Facts("papers", ("title",)),
    "dedupe/refs-haematology": Facts("papers", ("title",)),
    "link/dblp-scholar": Facts("papers", ("title",), complete=False),
    "link/dblp-scholar-dirty": Facts("papers", ("title",), complete=False),
    "joins/dblp-acm": Facts("papers"),
    "dedupe/shopee": Facts("products", ("title",), complete=False),
    "link/walmart-amazon": Facts("products", ("title",), complete=False),
    "joins/abt-buy": Facts("products"),
    "joins/amazon-google": Facts("products", complete=False),
    "joins/games": Facts("products"),
    "dedupe/fake_1000": Facts("people", ("first_name", "surname")),
    "dedupe/febrl3": Facts("people", ("given_name", "surname")),
    "dedupe/historical_50k": Facts("people", ("first_name", "surname")),
    "dedupe/patentsview-inventors": Facts("people", ("raw_inventor_name_first", "raw_inventor_name_last")),
    "dedupe/rldata10000": Facts("people", ("fname_c1", "fname_c2", "lname_c1", "lname_c2")),
    "link/febrl4-half": Facts("people", ("given_name", "surname")),
    "link/union-army": Facts("people", ("first_name", "middle_name", "last_name"), complete=False),
    "dedupe/chicago": Facts("places", ("site_name",)),
    "dedupe/settlements": Facts("places"),
    "link/poi-edinburgh": Facts("places", complete=False),
    "joins/fodors-zagats": Facts("places"),
    "joins/parks": Facts("places"),
    "dedupe/affiliations": Facts("firms", ("affiliation",)),
    "dedupe/patents": Facts("firms"),
    "link/ferc-eia-plants": Facts("firms", ("plant_name_ferc1", "plant_name_eia"), complete=False),
    "link/ferc-eia-utilities": Facts("firms", ("utility_name_ferc1", "utility_name_eia"), complete=False),
    "joins/business": Facts("firms", complete=False),
    "dedupe/cddb": Facts("music and film", ("title",), complete=False),
    "dedupe/musicbrainz20k": Facts("music and film", ("title",)),
    "link/imdb-tmdb": Facts("music and film", ("title", "name"), complete=False),
    "link/transactions": Facts("payments", ("memo",)),
    "joins/animals": Facts("titles", complete=False),
    "joins/birds": Facts("titles"),
}


def public_names(data: Path) -> list[str]:
    return [f"{kind}/{path.name}" for kind in FOLDERS for path in sorted((data / kind).iterdir())]


def public_sets(data: Path) -> Iterator[Labelled]:
    return (public_set(data, name) for name in public_names(data))


def public_set(data: Path, name: str) -> Labelled:
    folder = data / name
    family, naming, complete = Facts("titles") if name.startswith("titles/") else SETS[name]
    if name.startswith("dedupe/"):
        records, truth = _read(folder, "records"), _read(folder, "truth").set_index("id").entity
        entities = [pd.factorize(truth[records.id])[0]]
        return Labelled(name, family, records, None, entities, complete, naming, "id")
    left, right = _read(folder, "left"), _read(folder, "right")

    def rows_of(part: str) -> Numbers:
        listed = _read(folder, part).drop_duplicates(["left_id", "right_id"])
        return np.column_stack(
            [pd.Index(left.id).get_indexer(listed.left_id), pd.Index(right.id).get_indexer(listed.right_id)]
        )

    matches, size = rows_of("matches"), len(left) + len(right)
    pairs = rows_of("pairs") if any(folder.glob("pairs.csv*")) else None
    links = coo_array((np.ones(len(matches)), (matches[:, 0], matches[:, 1] + len(left))), (size, size))
    entities = np.split(connected_components(links)[1], [len(left)])
    return Labelled(name, family, left, right, entities, complete, naming, "id", matches, pairs)


def _read(folder: Path, part: str) -> pd.DataFrame:
    return pd.read_csv(next(folder.glob(f"{part}.csv*")), dtype=str, keep_default_na=False)
