"""Read JSON objects as rows: one a line, or all in an array."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from whirl.errors import WhirlError
from whirl.formats.columns import table_of
from whirl.formats.options import ReadOptions
from whirl.formats.paths import extension_of, shown
from whirl.formats.text_files import open_text
from whirl.formats.typed import record_columns

_VALUE_START = re.compile(r"\S")
_SHAPE = 'write one object a line, or an array of objects: [{"name": "Acme"}, {"name": "Apex"}]'


def read(path: str, options: ReadOptions) -> pa.Table:
    with open_text(path, options.encoding, options.skip) as file:
        # Blank lines stand in for the skipped ones, so that line numbers are the file's.
        text = file.read()
        text = text and "\n" * options.skip + text
    try:
        records = list(_records(text, path))
        if extension_of(path) == "json" and len(records) == 1 and not text.lstrip().startswith("["):
            _refuse_wrapper(records[0], path)
        return table_of(*record_columns(records), shown(path))
    except json.JSONDecodeError as error:
        raise WhirlError(
            f"{shown(path)}, line {error.lineno}, column {error.colno}: this is not valid JSON: {error.msg}"
        ) from None
    except UnicodeError:
        raise WhirlError(f"{shown(path)} holds a \\u escape that is half of a surrogate pair") from None
    except (RecursionError, ValueError):
        raise WhirlError(
            f"{shown(path)} nests too deeply, or holds a number of thousands of digits"
        ) from None


def _records(text: str, path: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    while start := _VALUE_START.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        for number, record in enumerate(value if isinstance(value, list) else [value], 1):
            if not isinstance(record, dict):
                line = text.count("\n", 0, start.start()) + 1
                what = f"item {number} of the array" if record is not value else "this value"
                raise WhirlError(f"{shown(path)}, line {line}: {what} is not an object", hint=_SHAPE)
            yield record


def _refuse_wrapper(record: dict[str, Any], path: str) -> None:
    """A lone object that holds arrays or objects is likelier to wrap a table than to be its only row."""
    if any(isinstance(value, list | dict) for value in record.values()):
        raise WhirlError(f"{shown(path)} holds one object, not an array of rows", hint=_SHAPE)
