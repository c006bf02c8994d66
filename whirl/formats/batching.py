"""A relation's rows as a stream of Arrow's batches. Its strings are copied a batch at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import run_starts
from whirl.columns.column import Column
from whirl.columns.relation import Relation
from whirl.kernels.relational.gather import texts_at
from whirl.support import allocators

_BATCH_ROWS, _BATCH_BYTES = 2**16, 2**24
_LONG_CELL = 1024
_ROWS_WORTH_A_KERNEL = 2**21


def batches_of(relation: Relation, threads: int = 1) -> pa.RecordBatchReader:
    """The scores come last. If threads allow, each batch is made ahead."""
    types = [*(column.type for column in relation.columns), pa.float64()]
    schema = pa.schema(list(zip([*relation.names, relation.score_name], types, strict=True)))

    def batch(part: tuple[int, int]) -> pa.RecordBatch:
        cells, scores = [_cells(column, *part) for column in relation.columns], relation.scores[slice(*part)]
        return pa.RecordBatch.from_arrays(
            [*cells, arrow.from_numpy(scores, ~np.isnan(scores))], schema=schema
        )

    def one_ahead() -> Iterator[pa.RecordBatch]:
        yield batch(parts[0])  # loads the kernels on this thread
        with ThreadPoolExecutor(1) as pool:
            coming = [pool.submit(batch, parts[1])]
            for part in parts[2:]:
                coming.append(pool.submit(batch, part))
                yield coming.pop(0).result()
            yield coming.pop().result()

    parts = list(_parts(relation))
    allocators.release_before(len(relation) * len(types))
    return pa.RecordBatchReader.from_batches(
        schema, one_ahead() if min(threads, len(parts)) > 1 else map(batch, parts)
    )


def _cells(column: Column, start: int, stop: int) -> pa.Array:
    if column.rows is None or column.kind != "text" or len(column) < _ROWS_WORTH_A_KERNEL:
        return column.slice(start, stop)
    rows, base = column.rows[start:stop], column.base
    return texts_at(base.array, rows, base.present[rows] if base.array.null_count else None)


def _parts(relation: Relation) -> Iterator[tuple[int, int]]:
    """Ranges of rows of bounded size. One long cell can stand in a great many rows."""
    long = [column for column in relation.columns if column.base.longest_in_bytes > _LONG_CELL]
    for start in range(0, len(relation), _BATCH_ROWS):
        stop = min(start + _BATCH_ROWS, len(relation))
        if long:
            rows = np.arange(start, stop)
            sizes = np.sum([column.bytes_at(rows) for column in long], 0)
            yield from pairwise([*rows[run_starts([sizes.cumsum() // _BATCH_BYTES])].tolist(), stop])
        else:
            yield start, stop
