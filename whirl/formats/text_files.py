"""Read a file as text, with messages that name the line where it is not."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from whirl.columns import arrow
from whirl.errors import WhirlError
from whirl.formats.paths import STDIN, is_gzip_name, shown

BLOCK_SIZE = 1 << 20
# Ctrl-Z, with which programs from DOS close a file.
_END_OF_FILE = "\x1a"

_WIDE_HINT = (
    'NUL bytes suggest UTF-16: give the option encoding="utf-16", or "utf-16-le" with no byte-order mark; '
    "if it is gzipped or a workbook, its name must end in .gz or .xlsx"
)
_NARROW_HINT = 'name its encoding with an option; Excel on Windows often writes encoding="windows-1252"'


def read_blocks(path: str, encoding: str | None, skip: int = 0) -> Iterator[str]:
    return map(bytes.decode, read_utf8(path, encoding, skip))


def read_utf8(
    path: str, encoding: str | None, skip: int = 0, allows_nul: bool = False
) -> Generator[bytes, None, None]:
    """The text after its first `skip` lines, in blocks of whole lines. Line ends are untouched.

    A NUL in the first line, or at the start of the next, is never allowed: that is how UTF-16 shows.
    """
    line, is_first = skip + 1, True
    try:
        with ExitStack() as opened:
            file: Any = sys.stdin.buffer if path == STDIN else opened.enter_context(open(path, "rb"))
            file = opened.enter_context(gzip.open(file)) if is_gzip_name(path) else file
            # UTF-8 needs only to be cut and checked, and as Latin-1 its bytes pass through unchanged.
            is_utf8 = codecs.lookup(encoding or "utf-8").name == "utf-8"
            # A byte that is no text comes through as a surrogate, so that its line can be told.
            text = io.TextIOWrapper(file, "latin-1" if is_utf8 else encoding, "surrogateescape", newline="")
            opened.callback(text.detach)
            for _ in islice(text, skip):
                pass
            while block := _next_block(text):
                data = block.encode("latin-1" if is_utf8 else "utf-8", "surrogatepass")
                checked = (_first_line(block) if is_first else "") if allows_nul else block
                if (fault := _first_fault(data, "\0" in checked)) is not None:
                    raise _not_text(path, encoding, line + data.count(b"\n", 0, fault), b"\0" in data)
                yield data.removeprefix(codecs.BOM_UTF8) if is_first and not skip else data
                line, is_first = line + data.count(b"\n"), False
    except UnicodeError:
        raise _not_text(path, encoding, line, True) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise WhirlError(f"{shown(path)} is not gzipped, or is damaged: {error}") from None


def _next_block(text: io.TextIOWrapper) -> str:
    block = text.read(BLOCK_SIZE) + text.readline()
    while (before := block.rstrip("\r\n")).endswith(_END_OF_FILE):
        if not (more := text.readline()):
            return before.rstrip(_END_OF_FILE)
        block += more
    return block


def lines_of(blocks: Iterator[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(block, newline="") for block in blocks)


def _first_line(block: str) -> str:
    return block[: block.find("\n") + 2] if "\n" in block else block.partition("\r")[0]


def _first_fault(data: bytes, has_bad_nul: bool) -> int | None:
    try:
        arrow.from_utf8(data).validate(full=True)
    except pa.ArrowInvalid:
        return len(re.split("[\udc80-\udcff]", data.decode(errors="surrogateescape"), maxsplit=1)[0].encode())
    return data.index(0) if has_bad_nul else None


def _not_text(path: str, encoding: str | None, line: int, is_wide: bool) -> WhirlError:
    message = f"{shown(path)}, line {line}: this is not {encoding or 'UTF-8'} text"
    return WhirlError(message, hint=_WIDE_HINT if is_wide else _NARROW_HINT)
