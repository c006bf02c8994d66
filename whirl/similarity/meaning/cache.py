"""The vectors that one model has made for this user, in an SQLite file that any number of processes share."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np
import xxhash

from whirl.columns.arrays import Ints
from whirl.similarity.meaning.network import Vectors
from whirl.support import runtime
from whirl.support.cache import cache_folder

_PATIENCE_SECONDS = 30
_KEYS_A_QUERY = 2**12
_STORED = np.dtype("<f4")


class VectorCache:
    """It keeps a hash of each text, not the text. A cache that cannot be used only costs time."""

    def __init__(self, fingerprint: str) -> None:
        folder = cache_folder()
        self._path = ":memory:" if folder is None else folder / f"vectors-{fingerprint}.sqlite"

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Vectors]]:
        """Places among the texts, which are distinct, and the vectors of those that it has."""
        for part in runtime.slices(len(texts), _KEYS_A_QUERY):
            places, rows = {_key(text): place for place, text in enumerate(texts[part], part.start)}, []
            with self._opened() as connection:
                query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(places))})"
                rows = connection.execute(query, list(places)).fetchall()
            if rows:
                keys, blobs = zip(*rows, strict=True)
                vectors = np.frombuffer(b"".join(blobs), _STORED).reshape(len(rows), -1)
                yield np.array([places[key] for key in keys]), vectors

    def add(self, vectors: Mapping[str, Vectors]) -> None:
        rows = [(_key(text), vector.astype(_STORED).tobytes()) for text, vector in vectors.items()]
        with self._opened() as connection:
            connection.execute("PRAGMA page_size = 16384")
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
            with connection:
                connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(self._path, timeout=_PATIENCE_SECONDS)
        except sqlite3.OperationalError:  # The folder is read-only.
            connection = sqlite3.connect(":memory:")
        try:
            with closing(connection), suppress(sqlite3.OperationalError):  # It is new, full or busy.
                yield connection
        except sqlite3.DatabaseError:  # It is damaged, so the next write starts another.
            with suppress(OSError):
                os.remove(self._path)


def _key(text: str) -> bytes:
    return xxhash.xxh3_128_digest(text.encode())
