"""Open a file as text, with messages that name the line where it is not."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, TextIO

from whirl.errors import WhirlError
from whirl.formats.paths import STDIN, is_gzip_name, shown

_BLOCK_BYTES = 1 << 20


@contextmanager
def open_text(path: str, encoding: str | None, skip: int = 0) -> Iterator[TextIO]:
    """The text after its first `skip` lines, read as needed. Line ends are untouched, and it has no NUL."""
    with ExitStack() as opened:
        file: Any = sys.stdin.buffer if path == STDIN else opened.enter_context(open(path, "rb"))
        if is_gzip_name(path):
            file = opened.enter_context(gzip.open(file))
        text = io.TextIOWrapper(_Recoded(file, path, encoding), encoding="utf-8-sig", newline="")
        for _ in islice(text, skip):
            pass
        yield text


class _Recoded(io.BufferedIOBase):
    """A file's text as UTF-8. Each block is checked before any of it is given out."""

    def __init__(self, file: io.BufferedIOBase, path: str, encoding: str | None) -> None:
        self._file, self.name, self._encoding = file, path, encoding
        self._blocks = self._checked_blocks()
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join([self._block.read(), *self._blocks])
        if not (data := self._block.read(size)):
            self._block = io.BytesIO(next(self._blocks, b""))
        return data or self._block.read(size)

    read1 = read

    def _checked_blocks(self) -> Iterator[bytes]:
        raw, line = self._raw_block(), 1
        decoder = codecs.getincrementaldecoder(_with_byte_order(self._encoding or "utf-8", raw))()
        while True:
            try:
                block = decoder.decode(raw, final=not raw).encode()
            except UnicodeError as error:
                before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                raise self._not_text(line + before.count(b"\n"), b"\0" in raw) from None
            if b"\0" in block:
                raise self._not_text(line + block.count(b"\n", 0, block.index(b"\0")), True)
            if block:
                yield block
            if not raw:
                return
            raw, line = self._raw_block(), line + block.count(b"\n")

    def _raw_block(self) -> bytes:
        try:
            return self._file.read(_BLOCK_BYTES)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise WhirlError(f"{shown(self.name)} is not gzipped, or is damaged: {error}") from None

    def _not_text(self, line: int, has_nul: bool) -> WhirlError:
        if has_nul:
            hint = (
                'it holds NUL bytes: if it is UTF-16, give the option encoding="utf-16"; '
                "if it is gzipped or a workbook, its name must end in .gz or .xlsx"
            )
        else:
            hint = 'name its encoding with an option; Excel on Windows often writes encoding="windows-1252"'
        place = f"{shown(self.name)}, line {line}"
        return WhirlError(f"{place}: this is not {self._encoding or 'UTF-8'} text", hint=hint)


def _with_byte_order(encoding: str, start: bytes) -> str:
    """`bytes.decode` reads UTF-16 and UTF-32 with no byte-order mark; an incremental decoder refuses to."""
    name = codecs.lookup(encoding).name
    is_unmarked = name in ("utf-16", "utf-32") and not start.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
    )
    return f"{name}-le" if is_unmarked else name
