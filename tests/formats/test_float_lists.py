import json

import numpy as np
import pyarrow as pa
import pytest

import whirl

ODD = [0.0, -0.0, 1.0, 1e-4, 9.9e-5, 1e-7, 1e9 + 0.5, 1e22, float("nan"), float("inf"), None, -2.5]


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float64(), 12)]
)
def test_a_list_of_floats_is_loaded_as_its_json(kind):
    draw = np.random.default_rng(0)
    rows = (draw.normal(size=(1100, 12)) * 10.0 ** draw.integers(-8, 12, (1100, 12))).tolist()
    lists = pa.array([ODD, ODD, None, *rows, *[[]] * (not hasattr(kind, "list_size"))], kind)[1:]
    db = whirl.Database()
    db.load("T", pa.table({"v": lists}))
    found = [cell for _, cell, _ in db.query("?- T(@row: i, v: v)")]
    assert found == [None if cell is None else json.dumps(cell) for cell in lists.to_pylist()]
