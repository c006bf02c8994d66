from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from training import changes
from training.generator import generate
from training.labelled import pair_counts
from training.public import public_set

CHANGES = changes.HARMLESS | {
    "naming only": changes.naming_only,
    "drop columns": changes.drop_columns,
    "sample": partial(changes.sample, rows=20),
    "fewer partners": changes.fewer_partners,
    "remove duplicates": changes.remove_duplicates,
    "as one": changes.as_one,
    "as two": changes.as_two,
    "repeat left": partial(changes.repeat_left, times=3),
    "many to one": partial(changes.many_to_one, times=3),
}


def marked(table):
    """With each row's entity in a cell, as digits that no change mistypes."""
    entities = iter(table.entities)
    table = table.edited(lambda cells: cells.assign(mark=[f"#{entity}#" for entity in next(entities)]))
    return replace(table, naming=(*table.naming, "mark"))


@pytest.fixture(scope="module")
def tables():
    return [marked(generate(seed, 40)) for seed in range(12)]


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_seeded_and_keeps_each_row_with_its_entity(tables, name):
    applied = [(table, changed) for table in tables if (changed := CHANGES[name](table, 1))]
    assert applied
    for table, changed in applied:
        assert all(map(pd.DataFrame.equals, changed.tables, CHANGES[name](table, 1).tables))
        for cells, entities in zip(changed.tables, changed.entities, strict=True):
            assert cells[changed.naming[-1]].tolist() == [f"#{entity}#" for entity in entities]
            assert changed.key is None or cells[changed.key].is_unique


def test_no_entity_is_left_twice_once_duplicates_are_removed(tables):
    for table in tables:
        entities = changes.remove_duplicates(table, 0).entities
        assert (
            len(set(entities[0])) == len(entities[0]) if table.right is None else not np.isin(*entities).any()
        )


def test_a_sample_is_no_larger_than_asked(tables):
    assert all(0 < sum(map(len, changes.sample(table, 0, 20).tables)) <= 20 for table in tables)


def test_each_right_row_gets_its_left_rows(tables):
    for table in tables:
        left, right = changes.many_to_one(table, 0, times=12).entities
        assert sorted(left) == sorted(np.repeat(right, 12))


@pytest.mark.parametrize("alone", [True, False])
def test_a_giant_group_is_one_entity(tables, alone):
    for table in tables:
        giant = changes.giant_group(table, 0, alone, rows=50)
        [entities] = giant.entities
        inside = entities == entities.max()
        assert inside.sum() == 50
        assert inside.all() or not alone
        assert giant.left.mark[inside].nunique() == 1
        assert not set(giant.left.mark[inside]) & set(giant.left.mark[~inside])


def test_only_labelled_pairs_are_scored_even_after_reordering(tmp_path):
    folder = tmp_path / "link" / "poi-edinburgh"
    folder.mkdir(parents=True)
    files = {
        "left": "id,name\na,Mill\nb,Forge\nc,Kiln",
        "right": "id,name\nx,Old Mill\ny,Quay\nz,The Kiln",
        "matches": "left_id,right_id\na,x",
        "pairs": "left_id,right_id,label\na,x,1\nb,y,0",
    }
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    table = changes.reorder_rows(public_set(tmp_path, "link/poi-edinburgh"), 3)
    ones, others = (np.argsort(cells.id.to_numpy()) for cells in table.tables)
    assert pair_counts(ones, others, table) == (1, 2, 1)
