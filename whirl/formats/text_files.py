"""Open a file as text, with messages that name the line where it is not."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from whirl.errors import WhirlError
from whirl.formats.paths import STDIN, is_gzip_name, shown


@contextmanager
def open_text(path: str, encoding: str | None, skip: int = 0) -> Iterator[TextIO]:
    """The text after its first `skip` lines. Line ends are untouched, and it holds no NUL."""
    data = _read_bytes(path)
    try:
        if encoding is not None:
            data = data.decode(encoding).encode()
    except UnicodeError as error:
        raise _not_text(path, data, getattr(error, "start", 0), encoding) from None
    if b"\0" in data:
        raise _not_text(path, data, data.index(b"\0"), encoding)
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    try:
        for _ in islice(text, skip):
            pass
        yield text
    except UnicodeDecodeError as error:
        # The error's offset is within the chunk that was being decoded.
        raise _not_text(path, data, text.buffer.tell() - len(error.object) + error.start, encoding) from None


def _read_bytes(path: str) -> bytes:
    data = sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
    try:
        return gzip.decompress(data) if is_gzip_name(path) else data
    except (OSError, EOFError, zlib.error) as error:
        raise WhirlError(f"{shown(path)} is not gzipped, or is damaged: {error}") from None


def _not_text(path: str, data: bytes, offset: int, encoding: str | None) -> WhirlError:
    line = data.count(b"\n", 0, offset) + 1
    if b"\0" in data:
        hint = (
            'it holds NUL bytes: if it is UTF-16, give the option encoding="utf-16"; '
            "if it is gzipped or a workbook, its name must end in .gz or .xlsx"
        )
    else:
        hint = 'name its encoding with an option; Excel on Windows often writes encoding="windows-1252"'
    return WhirlError(f"{shown(path)}, line {line}: this is not {encoding or 'UTF-8'} text", hint=hint)
