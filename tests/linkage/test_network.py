"""The network's kernel, against the same layers written plainly."""

import numpy as np
import pytest

from whirl.kernels.network import DAMPING
from whirl.linkage.scoring.network import WEIGHTS_FILE, Inputs, Network


def plainly(weights, inputs):
    def layer(name, values, more=0):
        return weights[f"{name}.weight"] @ values + weights[f"{name}.bias"][:, None] + more

    def relu(name, *given):
        return layer(name, *given).clip(0)

    of_fields, table = layer("field_2", relu("field_1", inputs.fields.T)).T[..., None], inputs.table[:, None]
    codes = relu("code_2", relu("code_1", inputs.pairs, of_fields)) * inputs.active[:, None]
    pool = relu("pool", np.concatenate([codes.sum(0) * DAMPING, codes.max(0)]))
    shares = layer("share_2", relu("share_1", codes, layer("context", pool)))[:, 0] * inputs.active
    alone = shares.sum(0) + layer("start_2", relu("start_1", table))[0]
    if not len(inputs.rivals):
        return shares, alone
    hidden = relu("rivals_1", np.vstack([inputs.rivals, pool, alone * DAMPING]), layer("rivals_table", table))
    return shares, alone + layer("rivals_3", relu("rivals_2", hidden))[0]


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize(("fields", "pairs"), [(1, 1), (9, 37)])
def test_the_kernel_gives_what_the_layers_do_wherever_a_pair_stands(number, fields, pairs):
    with np.load(WEIGHTS_FILE) as arrays:
        weights = {key[2:]: array for key, array in arrays.items() if key.startswith(f"{number}/")}
    widths, draw = (
        {key[:-7]: own.shape[1] for key, own in weights.items() if own.ndim == 2},
        np.random.default_rng(0),
    )
    rivals = widths["rivals_1"] - widths["context"] - 1 if number > 1 else 0
    shapes = (
        (fields, widths["code_1"], pairs),
        (fields, widths["field_1"]),
        widths["start_1"],
        (rivals, pairs),
    )
    given = [draw.random(shape, np.float32) for shape in shapes]
    inputs = Inputs(given[0], draw.random((fields, pairs)) < 0.8, *given[1:])
    found, (shares, total) = Network(weights)(inputs), plainly(weights, inputs)
    assert found.shares == pytest.approx(shares, abs=1e-3)
    assert found.total == pytest.approx(total, abs=1e-3)
    last = inputs._replace(
        **{name: getattr(inputs, name)[..., -1:] for name in ("pairs", "active", "rivals")}
    )
    assert Network(weights)(last).total[0] == found.total[-1]
