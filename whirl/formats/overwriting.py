"""Refuses to write over a file whose content would be lost: an input, or labels that somebody typed."""

import gzip
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from whirl.errors import WhirlError, quoted
from whirl.formats.paths import STDIN, StrPath, files_matching, is_gzip_name, is_pattern, shown

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_BYTES, _HEAD_LINES = 1 << 16, 5


def refuse_to_overwrite(path: StrPath, inputs: Iterable[StrPath], label: str | None = "label") -> None:
    """Links and other spellings of an input's path count as that input, as do the files in a folder.

    `label` names the column of labels. A query has None, and calls `refuse_to_lose_answers` with its columns.
    """
    target, sources = os.path.expanduser(path), [os.path.expanduser(source) for source in inputs]
    if not os.path.isfile(target):
        return
    sources += [str(file) for source in filter(is_pattern, sources) for file in files_matching(source)]
    for source in sources:
        status = os.fstat(0) if source == STDIN else os.stat(source) if os.path.exists(source) else None
        if status is not None and os.path.samestat(status, os.stat(target)):
            raise WhirlError(
                f"{shown(path)} is an input, and would be overwritten", hint="write to another file"
            )
        if source and os.path.isdir(source) and Path(target).resolve().is_relative_to(Path(source).resolve()):
            raise WhirlError(
                f"{shown(path)} is part of the input {shown(source)}, and would be overwritten",
                hint="write to a file outside that folder",
            )
    if label is not None:
        refuse_to_lose_answers(path, sources, label)


def refuse_to_lose_answers(
    path: StrPath, sources: Sequence[str] = (), label: str = "label", own: list[str] | None = None
) -> None:
    """Answers are safe if one of the `sources` has them too.

    A file with a query's `own` columns, and a score, is that query's output.
    """
    target = os.path.expanduser(path)
    headers = _headers(target) if os.path.isfile(target) else []
    typed = [name for header in headers for name in _columns_to_fill(header, label)]
    if typed and (sheet := _table_in(target)) is not None:
        typed = [
            name
            for name in _columns_to_fill(sheet.column_names, label)
            if sheet.column_names[:-1] != own and _is_only_in(sheet, name, sources)
        ]
    if typed:
        raise WhirlError(
            f"{shown(path)} holds answers in its column {quoted(typed[0])}, and would be overwritten",
            hint="write to another file, or delete this one first",
        )


def _columns_to_fill(header: Sequence[str], label: str) -> list[str]:
    """A result ends in a column `score`, so whatever follows that was added by hand."""
    names, wanted = [_loose(name) for name in header], set()
    if "leftid" in names:
        wanted.add("same")
    if "score" not in names:
        wanted |= {_loose(label), "entity"}
    elif "predicted" in names:
        asked = names[: -1 - names[::-1].index("score")]
        wanted.update(names[len(asked) + 1 :])
        # `classify --ask` adds the column for labels after `predicted`, unless the input has one.
        if asked[-1:] == ["predicted"]:
            wanted.add(_loose(label))
        elif asked[-2:-1] == ["predicted"] and asked[-1] not in ("source", "why"):
            wanted.add(asked[-1])
    return [name for name in header if _loose(name) in wanted]


def _loose(name: str) -> str:
    return re.sub(r"[\s_\"']", "", name).casefold()


def _headers(path: str) -> list[list[str]]:
    """What the header may be. Only a workbook is read whole for this, which is quicker than writing one."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from whirl.formats.reading import reader_for

    module = reader_for(path).module
    if module == "workbook":
        return [] if (sheet := _table_in(path)) is None else [sheet.column_names]
    try:
        if module == "parquet":
            return [pq.read_schema(path).names]
        with (gzip.open if is_gzip_name(path) else open)(path, "rb") as stream:
            head = stream.read(_HEAD_BYTES)
        encoding = "utf-16" if head.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        lines = head.decode(encoding, "replace").splitlines()[:_HEAD_LINES]
        if module == "json_records":
            return [list(record) for record in map(json.loads, lines[:1]) if isinstance(record, dict)]
    except (OSError, EOFError, ValueError, pa.ArrowException):
        return []
    return [names for line in lines if len(names := re.split(r"[,;\t|]", line)) > 1]


def _table_in(path: str) -> "pa.Table | None":
    from whirl.formats.options import ReadOptions
    from whirl.formats.reading import read_table

    try:
        return read_table(path, ReadOptions()) if os.path.isfile(path) else None
    except WhirlError:
        return None


def _is_only_in(sheet: "pa.Table", answer: str, sources: Sequence[str]) -> bool:
    """Whether the column has values, and no source has them beside the same cells."""
    filled = sheet.filter(sheet[answer].is_valid())
    for table in map(_table_in, sources if len(filled) else ()):
        if table is not None and answer in table.column_names:
            shared = [name for name in sheet.column_names if name in table.column_names and name != "score"]
            if len(shared) > 1 and _lines(filled, shared) <= _lines(table, shared):
                return False
    return len(filled) > 0


def _lines(table: "pa.Table", names: Sequence[str]) -> set[tuple[str, ...]]:
    """Without the apostrophes that guard cells in a spreadsheet."""
    columns = ([str(cell).lstrip("'") for cell in table[name].to_pylist()] for name in names)
    return set(zip(*columns, strict=True))
