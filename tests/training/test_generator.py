import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from training.curriculum import RARE
from training.generator import generate, people
from training.generator.assemble import DOMAINS
from training.public import FAMILIES, SETS

PRINT_TABLES = """
from training.generator import generate
for seed in range(40):
    table = generate(seed, 25)
    print(ascii([each.to_csv() for each in table.tables]), table.entities)
"""


@pytest.fixture(scope="module")
def tables():
    usual = [(rows, generate(seed, rows)) for seed in range(80) for rows in (3, 12, 60)]
    return usual + [(60, generate(seed, 60, kind)) for seed in range(3) for kind in RARE]


def test_a_seed_gives_the_same_table_in_every_process():
    def printed(hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "-c", PRINT_TABLES]
        return subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[2])

    assert printed("1") == printed("2")


def test_every_row_has_an_entity_and_every_cell_is_text(tables):
    for rows, table in tables:
        assert sum(map(len, table.tables)) == rows, table.name
        for cells, entities in zip(table.tables, table.entities, strict=True):
            assert len(cells) == len(entities) > 0, table.name
            assert all(isinstance(cell, str) for cell in cells.to_numpy().flat), table.name
            assert set(table.naming) & set(cells) or table.family == "other", table.name
            assert table.key is None or cells[table.key].is_unique


def test_rows_of_one_entity_share_more_than_rows_of_two(tables):
    shared = {True: [], False: []}
    for _, table in tables:
        words = [set(" ".join(row).lower().split()) for cells in table.tables for row in cells.to_numpy()]
        entities = np.concatenate(table.entities)
        for one, other in zip(*np.triu_indices(min(len(words), 12), 1), strict=True):
            overlap = len(words[one] & words[other]) / len(words[one] | words[other])
            shared[entities[one] == entities[other]].append(overlap)
    assert np.mean(shared[True]) > 2 * np.mean(shared[False])


def test_generated_and_public_tables_have_the_same_families():
    generated = {domain.family for domain in DOMAINS} - {"other"}
    assert generated == {facts.family for facts in SETS.values()} == set(FAMILIES)


def test_people_have_the_share_of_duplicates_asked_for():
    table = people(200, duplicates=0.25)
    assert (len(table.left), len(set(table.entities[0]))) == (200, 150)
