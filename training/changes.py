"""Seeded changes to a labelled table that keep its truth.

Each takes a table and a seed, and gives None for a table that it does not apply to.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
import pandas as pd

from training.generator.clutter import CLUTTER, OFFICE_COLUMNS
from training.generator.noise import join, typo
from training.labelled import Labelled, Numbers, keyed

Change = Callable[[Labelled, int], Labelled | None]


def add_columns(table: Labelled, seed: int, kinds: Iterable[str] = OFFICE_COLUMNS) -> Labelled:
    """Columns that say nothing about the thing. Both tables of a join draw from the same values."""
    for kind in kinds:
        draw, header = CLUTTER[kind](Random(f"{seed} {kind}")), _free_header(table, kind)
        table = _with_column(table, header, [[draw() for _ in range(len(each))] for each in table.tables])
        table = replace(table, unrelated=(*table.unrelated, header))
    return table


def repeat_column(table: Labelled, seed: int) -> Labelled | None:
    """A copy of one column, perhaps in another case."""
    rng, shared = Random(seed), _shared_columns(table)
    if not shared:
        return None
    name, case = rng.choice(shared), rng.choice((str, str.upper, str.lower))
    cells = [each[name].map(case) for each in table.tables]
    return _with_column(table, _free_header(table, f"{name}_copy"), cells)


def join_columns(table: Labelled, seed: int) -> Labelled | None:
    """A column that joins the parts of the name, or else some neighbouring columns."""
    rng, shared = Random(seed), _shared_columns(table)
    if len(shared) < 2:
        return None
    names = [name for name in shared if name in table.naming]
    if len(names) < 2 or rng.random() < 0.3:
        start = rng.randrange(len(shared) - 1)
        names = shared[start : start + rng.choice((2, 2, 3, 4))]
    by = rng.choice((" ", " ", ", "))
    cells = [[join(*row, by=by) for row in each[names].to_numpy()] for each in table.tables]
    return _with_column(table, _free_header(table, "full"), cells)


def reorder_rows(table: Labelled, seed: int) -> Labelled:
    rng = np.random.default_rng(seed)
    return table.rows(*(rng.permutation(len(each)) for each in table.tables))


def reorder_columns(table: Labelled, seed: int) -> Labelled:
    rng = np.random.default_rng(seed)
    return table.edited(lambda each: each.iloc[:, rng.permutation(each.shape[1])])


def number_headers(table: Labelled, seed: int) -> Labelled:
    """c1, c2, and so on. Columns of one name in two tables still have one name."""
    new = {name: f"c{number}" for number, name in enumerate(_all_columns(table), 1)}
    renamed = table.edited(lambda each: each.rename(columns=new))
    naming, unrelated = (
        tuple(new[name] for name in own if name in new) for own in (table.naming, table.unrelated)
    )
    return replace(renamed, naming=naming, unrelated=unrelated, key=new.get(table.key or ""))


def naming_only(table: Labelled, seed: int) -> Labelled | None:
    """Only what names the thing."""
    named = all(set(each) & set(table.naming) for each in table.tables)
    return table.columns(table.naming) if named and _other_columns(table) else None


def drop_columns(table: Labelled, seed: int) -> Labelled | None:
    """Some columns go, though not those that name the thing."""
    rng, others = Random(seed), _other_columns(table)
    if not others or not table.naming:
        return None
    return table.columns([*table.naming, *rng.sample(others, rng.randrange(len(others)))])


def sample(table: Labelled, seed: int, rows: int) -> Labelled:
    """Whole entities, up to `rows` rows in all. One that would fill over half of them is cut to that."""
    entities = np.concatenate(table.entities)
    if len(entities) <= rows:
        return table
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(entities))
    order = order[pd.Series(order).groupby(entities[order]).cumcount().to_numpy() < max(rows // 2, 1)]
    sizes = np.bincount(entities[order])
    turns = rng.permutation(len(sizes))
    kept = np.sort(order[np.isin(entities[order], turns[np.cumsum(sizes[turns]) <= rows])])
    if table.right is None:
        return table.rows(kept)
    is_left = kept < len(table.left)
    return table.rows(kept[is_left], kept[~is_left] - len(table.left))


def fewer_partners(table: Labelled, seed: int, share: float | None = None) -> Labelled | None:
    """Only a share of the entities keep their duplicates, or their partners. By default it is drawn."""
    rng = np.random.default_rng(seed)
    share = rng.choice((0.02, 0.1, 0.3, 0.6)) if share is None else share
    is_spared = rng.random(np.concatenate(table.entities).max() + 1) < share
    if table.right is None:
        [entities] = table.entities
        return table.rows(np.union1d(_one_each(entities, rng), np.flatnonzero(is_spared[entities])))
    # Each entity leaves one side, so that neither side is emptied by every row having a partner.
    parted = np.intersect1d(table.entities[0], table.entities[1])
    parted = rng.permutation(parted[~is_spared[parted]])
    half = len(parted) // 2
    leaving = (parted[:half], parted[half:])
    kept = [np.flatnonzero(~np.isin(own, gone)) for own, gone in zip(table.entities, leaving, strict=True)]
    return table.rows(*kept) if all(map(len, kept)) else None


def remove_duplicates(table: Labelled, seed: int) -> Labelled | None:
    return fewer_partners(table, seed, 0)


def as_one(table: Labelled, seed: int) -> Labelled | None:
    """Two tables stacked, on the columns that they share."""
    shared = _shared_columns(table)
    if table.right is None or table.pairs is not None or not shared:
        return None
    table = table.columns(shared)
    stacked = keyed(pd.concat(table.tables), table.key)
    # The makers of a public join did not look for duplicates within either side.
    complete = table.complete and table.matches is None
    entities = [np.concatenate(table.entities)]
    one = replace(table, left=stacked, right=None, entities=entities, matches=None, complete=complete)
    return reorder_rows(one, seed)


def as_two(table: Labelled, seed: int) -> Labelled | None:
    """One row of most entities on the right, and all other rows on the left."""
    if table.right is not None:
        return None
    rng = np.random.default_rng(seed)
    right = _one_each(table.entities[0], rng)
    right = right[rng.random(len(right)) < rng.choice((0.5, 0.8, 1))]
    left = np.setdiff1d(np.arange(len(table.left)), right)
    return _with_itself(table).rows(left, right) if len(left) and len(right) else None


def halved(table: Labelled, seed: int) -> Labelled | None:
    """Each row goes to one side by chance, so that both sides have duplicates."""
    is_left = np.random.default_rng(seed).random(len(table.left)) < 0.5
    if table.right is not None or is_left.all() or not is_left.any():
        return None
    return _with_itself(table).rows(np.flatnonzero(is_left), np.flatnonzero(~is_left))


def repeat_left(table: Labelled, seed: int, times: int) -> Labelled | None:
    """Each left row of a join, retyped so many times."""
    if table.right is None:
        return None
    order = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(table.left)), times))
    repeated = table.rows(order, np.arange(len(table.right)))
    return replace(repeated, left=_retyped(repeated.left, table, seed))


def many_to_one(table: Labelled, seed: int, times: int, rows: int = 5000) -> Labelled:
    """Distinct rows on the right. On the left, `times` retyped copies of each, and at most `rows` in all."""
    distinct = sample(_distinct(table, seed), seed, max(rows // times, 2))
    repeated = repeat_left(_with_itself(distinct), seed, times)
    assert repeated is not None
    return repeated


def giant_group(table: Labelled, seed: int, alone: bool, rows: int = 1000) -> Labelled:
    """One table in which a well filled row is retyped `rows` times. Its entity has the highest number."""
    table = table if table.right is None else _distinct(table, seed)
    rng, [entities] = np.random.default_rng(seed), table.entities
    filled = (table.left != "").sum(axis=1).to_numpy()
    chosen = rng.choice(np.flatnonzero(filled >= np.median(filled)))
    others = np.flatnonzero((entities != entities[chosen]) & (not alone))
    grown = table.rows(np.concatenate([others, np.full(rows, chosen)]))
    cells = pd.concat([grown.left[: len(others)], _retyped(grown.left[len(others) :], table, seed)])
    numbers = np.concatenate([entities[others], np.full(rows, entities.max() + 1)])
    return reorder_rows(replace(grown, left=cells, entities=[numbers]), seed)


# None of these may cost the matcher much.
HARMLESS: dict[str, Change] = {
    **{f"add {kind}": partial(add_columns, kinds=[kind]) for kind in OFFICE_COLUMNS},
    "add all five": add_columns,
    "repeat a column": repeat_column,
    "join columns": join_columns,
    "reorder rows": reorder_rows,
    "reorder columns": reorder_columns,
    "number the headers": number_headers,
}


def _all_columns(table: Labelled) -> list[str]:
    return list(dict.fromkeys(name for each in table.tables for name in each))


def _shared_columns(table: Labelled) -> list[str]:
    return [name for name in table.left if name != table.key and name in table.tables[-1]]


def _other_columns(table: Labelled) -> list[str]:
    return [name for name in _all_columns(table) if name not in (table.key, *table.naming)]


def _free_header(table: Labelled, header: str) -> str:
    return _free_header(table, header + "_2") if header in _all_columns(table) else header


def _with_column(table: Labelled, header: str, cells: Iterable[Iterable[str]]) -> Labelled:
    sides = iter(cells)
    return table.edited(lambda each: each.assign(**{header: next(sides)}))


def _one_each(entities: Numbers, rng: np.random.Generator) -> Numbers:
    order = rng.permutation(len(entities))
    return np.sort(order[np.unique(entities[order], return_index=True)[1]])


def _with_itself(table: Labelled) -> Labelled:
    return replace(table, right=table.left, entities=table.entities * 2)


def _distinct(table: Labelled, seed: int) -> Labelled:
    """The last table alone, with one row for each entity and no two rows that read the same."""
    last = table.tables[-1]
    naming = tuple(name for name in table.naming if name in last)
    one = replace(
        table, left=last, right=None, entities=table.entities[-1:], naming=naming, matches=None, pairs=None
    )
    rows = _one_each(one.entities[0], np.random.default_rng(seed))
    repeated = last.iloc[rows].duplicated([name for name in last if name != table.key]).to_numpy()
    return one.rows(rows[~repeated])


def _retyped(cells: pd.DataFrame, table: Labelled, seed: int) -> pd.DataFrame:
    """Most rows get a slip, or another case, in one of the columns that name the thing."""
    rng = Random(seed)
    names = [name for name in table.naming if name in cells] or [name for name in cells if name != table.key]
    columns = {name: cells[name].tolist() for name in names}
    for row in range(len(cells)):
        column, kind = columns[rng.choice(names)], rng.random()
        if kind < 0.6:
            column[row] = typo(rng, column[row])
        elif kind < 0.75:
            column[row] = column[row].upper()
    return cells.assign(**columns)
