"""Read JSON objects as rows: one a line, or all in an array."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from whirl.errors import WhirlError
from whirl.formats.columns import table_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import extension_of, shown
from whirl.formats.spool import Spool
from whirl.formats.text_files import BLOCK_SIZE, read_blocks
from whirl.formats.typed import record_columns, typed_batches

_GROWTH = 64
_VALUE_START = re.compile(r"\S")
_LAST_COMMA = re.compile(r",\s*[\]}]")
_SHAPE = 'write one object a line, or an array of objects: [{"name": "Acme"}, {"name": "Apex"}]'


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    with _explained(path):
        records = list(chain.from_iterable(_batches(path, options)))
        return table_of(*record_columns(records), shown(path))


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    """A pipe cannot be read twice, so it is read whole."""
    if not os.path.isfile(path):
        return into.add(read(path, options, notices))
    with _explained(path):
        for columns in typed_batches(lambda: _batches(path, options)):
            into.add(table_of(columns, columns.values(), shown(path)))
    return None


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise WhirlError(f"{shown(path)} holds a \\u escape that is half of a surrogate pair") from None
    except (RecursionError, ValueError):
        raise WhirlError(
            f"{shown(path)} nests too deeply, or holds a number of thousands of digits"
        ) from None


def _batches(path: str, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    """The records of a block of lines at a time. A value that runs past its block waits for a larger one."""
    rest, line, count, last = "", options.skip + 1, 0, None
    blocks = read_blocks(path, options.encoding, options.skip)
    while True:
        block = "".join(islice(blocks, 1 + _GROWTH * len(rest) // BLOCK_SIZE))
        text, records, end = rest + block, list[dict[str, Any]](), 0
        for last, start, end in _values(text, line, path, is_whole=not block):  # noqa: B007
            for number, record in enumerate(last if isinstance(last, list) else [last], 1):
                if not isinstance(record, dict):
                    at = line + text.count("\n", 0, start)
                    what = f"item {number} of the array" if record is not last else "this value"
                    raise WhirlError(f"{shown(path)}, line {at}: {what} is not an object", hint=_SHAPE)
                records.append(record)
        yield records
        if not block:
            break
        # What is used of the last line becomes spaces, so that columns stay the file's.
        rest = " " * (end - text.rfind("\n", 0, end) - 1) + text[end:]
        line, count = line + text.count("\n", 0, end), count + len(records)
    if extension_of(path) == "json" and count + len(records) == 1 and isinstance(last, dict):
        _refuse_wrapper(last, path)


def _values(text: str, line: int, path: str, is_whole: bool) -> Iterator[tuple[Any, int, int]]:
    """Each value of a text that starts at `line`, with its start and end."""
    decoder, end = json.JSONDecoder(strict=False), 0
    while start := _VALUE_START.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            if not is_whole and (error.pos == len(text) or error.msg.startswith("Unterminated string")):
                return
            place = f"{shown(path)}, line {line + error.lineno - 1}, column {error.colno}"
            raise WhirlError(f"{place}: this is not valid JSON: {error.msg}", hint=_cause_of(error)) from None
        yield value, start.start(), end


def _cause_of(error: json.JSONDecodeError) -> str | None:
    """What people leave in JSON that they type or copy."""
    if error.doc.startswith("```", error.pos):
        return "this is a Markdown code fence: delete it"
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "JSON has no comments: delete this one"
    # Python points at the comma or, before 3.13, at the bracket.
    if _LAST_COMMA.match(error.doc, max(error.doc.rfind(",", 0, error.pos + 1), 0)):
        return "delete the comma after the last item"
    return None


def _refuse_wrapper(record: dict[str, Any], path: str) -> None:
    """A lone object that holds arrays or objects is likelier to wrap a table than to be its only row."""
    if any(isinstance(value, list | dict) for value in record.values()):
        raise WhirlError(f"{shown(path)} holds one object, not an array of rows", hint=_SHAPE)
