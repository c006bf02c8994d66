"""Trains the scorer's network in PyTorch. whirl/kernels/network.py runs the same layers."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of

from training.examples import Examples
from whirl.columns.arrays import Ints, offsets_of, ranges
from whirl.kernels.network import DAMPING

_BATCH, _RATE, _DECAY = 512, 0.004, 0.02
# The fields and the starting odds must also do well alone, or the competition would take their credit.
_WITHOUT_RIVALS = 0.3
# Blurs what is known of a table as a whole. The network would otherwise know its few real tables by heart.
_NOISE = 0.2
# Keeps a field that says nothing from trading shares with the others.
_SPARSITY = 0.0003


class Course:
    """The examples of many tables, end to end."""

    def __init__(self, tables: Sequence[Examples]) -> None:
        def joined(name: str) -> Tensor:
            return torch.from_numpy(np.concatenate([getattr(table, name) for table in tables]))

        firsts = offsets_of(np.array([len(table.fields) for table in tables]))
        sizes = [len(table.labels) for table in tables]
        self.rows, self.fields, self.rivals = joined("rows"), joined("fields"), joined("rivals")
        self.of_rows = torch.from_numpy(
            np.concatenate([table.of_rows + at for table, at in zip(tables, firsts, strict=False)])
        )
        self.counts = joined("counts").numpy()
        self.starts = offsets_of(self.counts)
        self.tables = torch.from_numpy(np.array([table.table for table in tables]).repeat(sizes, 0))
        self.labels = joined("labels").float()
        self.weights = joined("weights").float()
        self.weights /= self.weights.mean()


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, course: Course, width: int) -> None:
        super().__init__()
        narrow, table, rivals = width * 3 // 4, course.tables.shape[1], course.rivals.shape[1]
        self.field_1, self.field_2 = nn.Linear(course.fields.shape[1], narrow), nn.Linear(narrow, width)
        self.code_1, self.code_2 = nn.Linear(course.rows.shape[1], width), nn.Linear(width, narrow)
        self.pool, self.context = nn.Linear(2 * narrow, narrow), nn.Linear(narrow, width // 2)
        self.share_1, self.share_2 = nn.Linear(narrow, width // 2), nn.Linear(width // 2, 1)
        self.start_1, self.start_2 = nn.Linear(table, 16), nn.Linear(16, 1)
        if rivals:
            self.rivals_1, self.rivals_table = (
                nn.Linear(rivals + narrow + 1, narrow),
                nn.Linear(table, narrow),
            )
            self.rivals_2, self.rivals_3 = nn.Linear(narrow, narrow), nn.Linear(narrow, 1)
        # A match is unlikely until its fields speak for it.
        nn.init.constant_(self.start_2.bias, -3)

    def loss(self, course: Course, pairs: Ints) -> Tensor:
        rows = torch.from_numpy(ranges(course.starts[pairs], course.counts[pairs]))
        owners, table = (
            torch.from_numpy(np.arange(len(pairs)).repeat(course.counts[pairs])),
            course.tables[pairs],
        )
        fields = course.fields[course.of_rows[rows]]
        fields, table = (own + _NOISE * torch.randn_like(own) for own in (fields, table))
        of_fields = self.field_2(self.field_1(fields).relu())
        codes = self.code_2((self.code_1(course.rows[rows].float()) + of_fields).relu()).relu()
        empty = codes.new_zeros(len(pairs), codes.shape[1])
        greatest = empty.scatter_reduce(0, owners[:, None].expand_as(codes), codes, "amax")
        pool = self.pool(torch.cat([empty.index_add(0, owners, codes) * DAMPING, greatest], 1)).relu()
        shares = self.share_2((self.share_1(codes) + self.context(pool).index_select(0, owners)).relu())[:, 0]
        alone = self.start_2(self.start_1(table).relu())[:, 0].index_add(0, owners, shares)
        labels, weights = course.labels[pairs], course.weights[pairs]
        loss = loss_of(alone, labels, weights) + _SPARSITY * shares.abs().sum() / len(pairs)
        if not course.rivals.shape[1]:
            return loss
        seen = torch.cat([course.rivals[pairs], pool, alone[:, None] * DAMPING], 1)
        competition = self.rivals_3(
            self.rivals_2((self.rivals_1(seen) + self.rivals_table(table)).relu()).relu()
        )
        return _WITHOUT_RIVALS * loss + loss_of(alone + competition[:, 0], labels, weights)


def train(
    course: Course,
    width: int,
    epochs: float,
    start: dict[str, NDArray[np.float32]] | None = None,
    rate: float = _RATE,
    seed: int = 0,
) -> dict[str, NDArray[np.float32]]:
    """The weights. The same course and seed give the same ones."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network, draw, count = Network(course, width), np.random.default_rng(seed), len(course.labels)
    if start is not None:
        network.load_state_dict({name: torch.from_numpy(array) for name, array in start.items()})
    order = np.concatenate([draw.permutation(count) for _ in range(int(epochs) + 1)])[: int(epochs * count)]
    batches = np.array_split(order, max(len(order) // _BATCH, 2))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, len(batches), pct_start=0.1)
    for pairs in batches:
        optimizer.zero_grad()
        network.loss(course, pairs).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
        optimizer.step()
        schedule.step()
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def train_classifier(
    fields: NDArray[np.float32], labels: NDArray[np.bool_]
) -> dict[str, NDArray[np.float32]]:
    """The weights of the classifier of unrelated fields, from a row for each field."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    layers = nn.ModuleDict({"field_1": nn.Linear(fields.shape[1], 48), "field_2": nn.Linear(48, 1)})
    inputs, targets, steps = torch.from_numpy(fields), torch.from_numpy(labels).float(), 5000
    optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=5 * _DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2 * _RATE, steps, pct_start=0.1)
    for batch in torch.randint(len(labels), (steps, _BATCH)):
        blurred = inputs[batch] + _NOISE / 4 * torch.randn_like(inputs[batch])
        optimizer.zero_grad()
        loss_of(layers.field_2(layers.field_1(blurred).relu())[:, 0], targets[batch]).backward()
        optimizer.step()
        schedule.step()
    return {name: tensor.numpy() for name, tensor in layers.state_dict().items()}
