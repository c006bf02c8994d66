"""A relation as an Arrow file, which is named by its checksum."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.columns.column import Column
from whirl.columns.memo import Memo
from whirl.columns.relation import Relation
from whirl.disk import files, manifest
from whirl.disk.folder import Folder
from whirl.disk.indexes import StoredIndexes
from whirl.errors import WhirlError


class FiledRelation(Relation):
    """Its cells are checked when first read, so damage to one relation leaves the others usable.

    `image` is the file's bytes. Holding them keeps the relation readable after a writer removes the file.
    """

    def __init__(
        self,
        folder: Folder,
        name: str,
        names: Sequence[str],
        rows: int,
        digest: str,
        image: pa.Buffer | None = None,
    ) -> None:
        self.name, self.names, self.digest = name, tuple(names), digest
        self.memo = Memo(StoredIndexes(folder.indexes, digest))
        self._is_from_disk = image is None
        self._folder, self._path, self._rows, self._image = folder, folder.data_file(digest), rows, image
        self._contents: Relation | None = None
        self._reading = threading.Lock()
        if image is None:
            with suppress(OSError):
                self._image = _mapped(self._path)

    @classmethod
    def staged(cls, folder: Folder, relation: Relation) -> "FiledRelation":
        """The relation as it will be filed. If equal rows were filed before, their indexes serve at once."""
        image = _image_of(relation)
        return cls(folder, relation.name, relation.names, len(relation), files.checksum(image), image)

    def __len__(self) -> int:
        return self._rows

    @property
    def is_held(self) -> bool:
        return self._image is not None

    @property
    def columns(self) -> tuple[Column, ...]:  # type: ignore[override]
        return self._read().columns

    @property
    def scores(self) -> Floats:  # type: ignore[override]
        return self._read().scores

    def write(self) -> None:
        """A file of this name that is sound has these very bytes; one that is not is mended."""
        with suppress(OSError):
            if files.checksum(_mapped(self._path)) == self.digest:
                return
        files.put(self._path, [self._image], self._folder.scratch, synced=True)

    def _read(self) -> Relation:
        with self._reading:
            if self._contents is None:
                *arrays, scores = pa.ipc.open_file(self._checked_image()).get_batch(0).columns
                self._contents = Relation.stored(
                    self.name, self.names, arrays, np.array(arrow.to_numpy(scores))
                )
                for place, column in enumerate(self._contents.columns):
                    column.memo = self.memo.within(("column", place))
            return self._contents

    def _checked_image(self) -> pa.Buffer:
        """After a failure the next attempt looks at the file afresh, as it may have been restored."""
        try:
            image = _mapped(self._path) if self._image is None else self._image
        except FileNotFoundError:
            raise self._damaged("is missing") from None
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise WhirlError(f"cannot read {self.name} in {self._folder.title}: {cause}") from None
        if self._is_from_disk and files.checksum(image) != self.digest:
            self._image = None
            raise self._damaged("does not match its checksum")
        self._image = image
        return image

    def _damaged(self, fault: str) -> WhirlError:
        return manifest.damaged(
            self._folder.title,
            f"data/{self._path.name}, which holds {self.name}, {fault}",
            f"restore that file from a copy, or load {self.name} again, or drop it",
        )


def _mapped(path: Path) -> pa.Buffer:
    with pa.memory_map(os.fsencode(path)) as file:
        return file.read_buffer()


def _image_of(relation: Relation) -> pa.Buffer:
    """One batch, so that each column can be mapped in one piece. It is measured first, to be copied once."""
    arrays = [*(column.array for column in relation.columns), arrow.from_numpy(relation.scores)]
    batch = pa.RecordBatch.from_arrays(arrays, [*relation.names, relation.score_name])

    def write_to(sink: pa.NativeFile) -> pa.NativeFile:
        with pa.ipc.new_file(sink, batch.schema, options=pa.ipc.IpcWriteOptions(allow_64bit=True)) as writer:
            writer.write_batch(batch)
        return sink

    image = pa.allocate_buffer(write_to(pa.MockOutputStream()).size())
    write_to(pa.FixedSizeBufferWriter(image))
    return image
