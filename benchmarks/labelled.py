"""The public tables with known matches, and how a matcher's answer is scored against them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

FOLDERS = ("dedupe", "link", "joins", "titles")


@dataclass
class Labelled:
    """Rows with the same entity are the same thing. `source` is the public set that it was made from.

    A public join also has its listed `matches`, as pairs of row numbers.
    """

    name: str
    source: str
    left: pd.DataFrame
    right: pd.DataFrame | None
    entities: list[np.ndarray]
    matches: set | None = None

    @property
    def tables(self):
        return [self.left] if self.right is None else [self.left, self.right]

    def rows(self, name, *kept):
        tables = [table.iloc[rows] for table, rows in zip(self.tables, kept, strict=True)]
        entities = [own[rows] for own, rows in zip(self.entities, kept, strict=True)]
        return Labelled(f"{self.name} {name}", self.source, tables[0], [*tables, None][1], entities)

    def columns(self, names):
        right = None if self.right is None else self.right[names]
        return replace(self, name=f"{self.name} on {'+'.join(names)}", left=self.left[names], right=right)


def read(folder, name):
    return pd.read_csv(next(folder.glob(f"{name}.csv*")), dtype=str, keep_default_na=False)


def public_sets(data):
    for folder in (path for kind in FOLDERS for path in sorted((data / kind).iterdir())):
        name = f"{folder.parent.name}/{folder.name}"
        if folder.parent.name == "dedupe":
            records, truth = read(folder, "records"), read(folder, "truth").set_index("id").entity
            yield Labelled(name, name, records, None, [pd.factorize(truth[records.id])[0]])
            continue
        left, right, matches = (read(folder, part) for part in ("left", "right", "matches"))
        ones, others = (
            pd.Index(left.id).get_indexer(matches.left_id),
            pd.Index(right.id).get_indexer(matches.right_id),
        )
        size = len(left) + len(right)
        entities = connected_components(
            coo_array((np.ones(len(ones)), (ones, others + len(left))), (size, size))
        )[1]
        pairs = set(zip(ones.tolist(), others.tolist(), strict=True))
        yield Labelled(name, name, left, right, np.split(entities, [len(left)]), pairs)


def pairs_within(*labels):
    sizes = pd.DataFrame(dict(enumerate(labels))).value_counts().to_numpy()
    return int((sizes * (sizes - 1) // 2).sum())


def group_counts(groups, entities):
    """The pairs that are right, that were found, and that are true."""
    return pairs_within(groups, entities), pairs_within(groups), pairs_within(entities)


def pair_counts(ones, others, table):
    if table.matches is not None:
        right = len(table.matches & set(zip(ones.tolist(), others.tolist(), strict=True)))
        return right, len(ones), len(table.matches)
    left, right = table.entities
    return int((left[ones] == right[others]).sum()), len(ones), int(np.isin(left, right).sum())


def f1(right, found, true):
    return 200 * right / (found + true) if found + true else 100.0
