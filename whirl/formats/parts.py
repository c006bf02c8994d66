"""Read several files as one table: those that fit a pattern, or a folder of Parquet files."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.column import Column, concatenate
from whirl.columns.relation import arrays_of, loose_name
from whirl.errors import WhirlError, quoted
from whirl.formats.folder import files_in
from whirl.formats.notices import Notice
from whirl.formats.paths import (
    PARQUET_EXTENSIONS,
    extension_of,
    files_matching,
    is_pattern,
    shown,
    split_pattern,
)
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.support import allocators, runtime

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def parts_of(path: str) -> list[Path]:
    """The files, in order of path. There are none if it names one file, or a folder of texts."""
    if is_pattern(path):
        if not (files := files_matching(path)):
            raise WhirlError(f"no file fits the pattern {shown(path)}")
        return files
    if not (os.path.isdir(path) and any(map(_is_parquet, files_in(Path(path))))):
        return []
    # Spark and Arrow start the names of their own notes, and of unfinished work, with an underscore.
    files = [
        file
        for file in files_matching(os.path.join(path, "**", "*"))
        if not any(name.startswith("_") and "=" not in name for name in file.relative_to(path).parts)
    ]
    if os.path.isdir(os.path.join(path, "_delta_log")):
        raise WhirlError(
            f"{shown(path)} is a Delta Lake table, whose files may hold rows that were deleted",
            hint="export it as Parquet",
        )
    if others := [file for file in files if not _is_parquet(file)]:
        raise WhirlError(
            f"the folder {shown(path)} holds Parquet files, but also {shown(others[0])}",
            hint=f"choose the files by a pattern, such as {shown(os.path.join(path, '**', '*.parquet'))}",
        )
    return files


def _is_parquet(file: Path) -> bool:
    return extension_of(file) in PARQUET_EXTENSIONS


def read_parts(
    path: str, files: Sequence[Path], read: Callable[[str], pa.Table], notices: list[Notice]
) -> pa.Table:
    """Columns are matched by name. Where their types differ, they become one that holds them all."""
    names = dict[str, None]()
    parts = list(_columns_of(path, files, read, names))
    for name in names:
        if lacking := next((file for file, part in zip(files, parts, strict=True) if name not in part), None):
            message = f"{shown(lacking)} lacks the column {quoted(name)} of other files"
            notices.append(Notice(f"{message}, so its rows have no value there"))
    sizes = [len(next(iter(part.values()))) for part in parts]

    def stacked(name: str) -> pa.Array:
        """Each column's pieces are let go as soon as they are joined."""
        pieces = (
            part.pop(name) if name in part else pa.nulls(size, arrow.TEXT)
            for part, size in zip(parts, sizes, strict=True)
        )
        return concatenate(list(map(Column, pieces))).array

    table = pa.Table.from_arrays(list(runtime.current().map(stacked, list(names))), list(names))
    allocators.release_before(len(table))
    return table


def spool_parts(path: str, files: Sequence[Path], read: Callable[[str], pa.Table], into: Spool) -> bool:
    """One file at a time. It gives up unless all have the same columns, of the same types."""
    schema = None
    for columns in _columns_of(path, files, read, {}):
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        if table.schema != (schema := schema or table.schema):
            return False
        for start in range(0, max(len(table), 1), BATCH_ROWS):
            into.add(table.slice(start, BATCH_ROWS))
    return True


def _columns_of(
    path: str, files: Sequence[Path], read: Callable[[str], pa.Table], names: dict[str, None]
) -> Iterator[dict[str, pa.Array]]:
    """Of each file. Their names are added to `names`."""
    for file, keys in zip(files, _partitions(path, files), strict=True):
        runtime.current().check_time()
        table = read(str(file))
        columns = dict(zip(_respelled(table.column_names, names), arrays_of(table), strict=True))
        first_row = arrow.from_numpy(np.zeros(len(table), np.int64))
        columns |= {key: value.take(first_row) for key, value in keys.items() if key not in columns}
        names |= dict.fromkeys(columns)
        yield columns


def _respelled(own: Sequence[str], earlier: Collection[str]) -> list[str]:
    """Failing an exact match, a name ignores case, spaces and underscores, as it does in a program."""
    free = {loose_name(name): name for name in earlier if name not in own}
    return [name if name in earlier else free.pop(loose_name(name), name) for name in own]


def _partitions(path: str, files: Sequence[Path]) -> list[dict[str, pa.Array]]:
    """Hive's: a subfolder `year=2024` gives its files that column. Each value is an array of one cell."""
    texts = [dict(_keys_of(file, path)) for file in files]
    # `007` and the like stay text.
    worded = {key for keys in texts for key, text in keys.items() if text and not _INTEGER.fullmatch(text)}

    def cell(key: str, text: str | None) -> pa.Array:
        return arrow.from_strings([text]).cast(arrow.TEXT if key in worded else pa.int64())

    return [{key: cell(key, text) for key, text in keys.items()} for keys in texts]


def _keys_of(file: Path, path: str) -> Iterator[tuple[str, str | None]]:
    root, _ = split_pattern(path)
    for folder in file.parent.relative_to(root).parts:
        key, equals, value = os.fsencode(folder).decode(errors="replace").partition("=")
        if key and equals:
            yield unquote(key), None if value == _NO_VALUE or not unquote(value).strip() else unquote(value)
