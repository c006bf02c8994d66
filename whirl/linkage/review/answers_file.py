"""Adds answers to a CSV file, one at a time, so that no crash can lose one or break the file."""

import csv
import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import Context
from pathlib import Path

from whirl.columns.relation import find_column
from whirl.errors import WhirlError
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.csv_parser import CsvParser
from whirl.formats.layout import layout_of
from whirl.formats.options import ReadOptions
from whirl.formats.paths import STDIN, StrPath, extension_of, is_gzip_name, shown
from whirl.linkage.review.answers import COLUMNS

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_SAMPLE_SIZE = 1 << 16


class AnswersFile:
    """Each change starts from the bytes that are there now and keeps them, whoever wrote them."""

    def __init__(self, path: object) -> None:
        hint = "add --answers FILE.csv for the new answers; the file need not exist"
        if not isinstance(path, str | os.PathLike) or path == STDIN:
            raise WhirlError("a review needs a file to save its answers in", hint=hint)
        self.path: StrPath = os.path.expanduser(path)
        self._file = Path(os.path.realpath(self.path))
        is_special = self._file.exists() and not self._file.is_file()
        if extension_of(path) not in _SEPARATORS or is_gzip_name(path) or is_special:
            raise WhirlError(
                f"a review cannot add to {shown(path)} safely: it is not a .csv or .tsv file", hint=hint
            )
        require_writable(self.path)

    @property
    def is_new(self) -> bool:
        return not self._content().decode("utf-8-sig", "replace").strip()

    def add(self, answer: Mapping[str, str | None]) -> bytes:
        """The line that was added, in the file's own layout. A new file gets all the answer's columns."""
        content, names, separator = self._content(), list(answer), _SEPARATORS[extension_of(self.path)]
        if self.is_new:
            content = _line(names, separator) + b"\n"
        else:
            lines = io.StringIO(content.decode("utf-8-sig", "replace"), newline="").readlines(_SAMPLE_SIZE)
            separator, skip, *_ = layout_of(lines, ReadOptions(), f"{shown(self.path)}, line", [])
            parser = CsvParser(separator)
            header = next(parser.filled_rows("".join(lines[skip:])), None)
            names = parser.cells([header[0]])[0] if header else []
        cells = [answer.get(name) for name in names]
        for name in COLUMNS:
            cells[find_column(shown(self.path), names, name)] = answer[name]
        ending = found[0] if (found := re.search(rb"\r\n?|\n", content)) else b"\n"
        line = _line(cells, separator) + ending
        self._replace(content + (b"" if content.endswith((b"\r", b"\n")) else ending) + line)
        return line

    def remove(self, line: bytes) -> None:
        content = self._content()
        start = max(content.rfind(ending + line) for ending in (b"\n", b"\r")) + 1
        if not start:
            raise WhirlError(f"{shown(self.path)} was changed meanwhile, so correct that answer there")
        self._replace(content[:start] + content[start + len(line) :])

    def _content(self) -> bytes:
        try:
            return self._file.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise WhirlError(f"cannot read {shown(self.path)}: {error.strerror or error}") from None

    def _replace(self, content: bytes) -> None:
        try:
            # In a context of its own, the file does not wait for the run's other files.
            Context().run(self._write, content)
        except OSError as error:
            raise WhirlError(f"cannot write {shown(self.path)}: {error.strerror or error}") from None

    def _write(self, content: bytes) -> None:
        with replacing(self._file) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        # Windows and some network drives cannot flush a folder.
        with suppress(OSError):
            folder = os.open(self._file.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _line(cells: Sequence[str | None], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow(cells)
    return text.getvalue().removesuffix("\r\n").encode()
