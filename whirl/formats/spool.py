"""Rows that wait in a temporary file, so that a source is checked to its end before any of it is used."""

import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import IO

import pyarrow as pa

from whirl.formats.atomic import no_room

# How many rows a reader takes at a time, where it counts them.
BATCH_ROWS = 1 << 14
_KEPT_IN_MEMORY = 1 << 24
_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Spool:
    """A reader adds one table or more, of one schema. The file has no name, so it is never left behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._ends = [0]
        self._places: Mapping[str, int] = {}
        self._rows = 0

    def __len__(self) -> int:
        return self._rows

    def add(self, table: pa.Table) -> None:
        packed = pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, table.schema, options=_PACKING) as writer:
            writer.write_table(table)
        try:
            self._file.write(packed.getvalue())
            self._file.flush()
        except OSError as error:
            raise no_room(error, "the file") from None
        self._ends.append(self._file.tell())
        self._places = {name: place for place, name in enumerate(table.column_names)}
        self._rows += len(table)

    def keep(self, places: Mapping[str, int]) -> None:
        """Once all is added: keep only the columns at these places, under these names."""
        self._places = places

    def tables(self, size: int) -> Iterator[pa.Table]:
        """The rows in order, `size` at a time. With no rows, there is one empty table."""
        held: list[pa.Table] = []
        count = 0
        for table in self._added():
            held.append(table)
            count += len(table)
            if count >= size:
                rows, whole = pa.concat_tables(held), count - count % size
                yield from (rows.slice(start, size) for start in range(0, whole, size))
                held, count = [rows.slice(whole)], count - whole
        if count or not self._rows:
            yield pa.concat_tables(held)

    def _added(self) -> Iterator[pa.Table]:
        for start, end in pairwise(self._ends):
            self._file.seek(start)
            table = pa.ipc.open_stream(self._file.read(end - start)).read_all()
            yield table.select(list(self._places.values())).rename_columns(list(self._places))


def _discard(file: IO[bytes]) -> None:
    """On a full disk, closing would report again the write that failed."""
    with suppress(OSError):
        file.close()
