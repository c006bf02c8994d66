"""Arrow's CSV parser. It passes over misplaced quotes and keeps leading spaces, so patterns see to those."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from whirl.columns import arrow
from whirl.columns.relation import arrays_of

# The cells of each row that has more or fewer than it should, by its position among rows that are not empty.
Ragged = dict[int, list[str]]

_OPEN_QUOTE = r'"[^"]*(?:""[^"]*)*'
_UNIT_SEPARATOR = "\x1f"
_PRIVATE_USE = range(0xF0000, 0x110000)


class CsvParser:
    """An empty separator splits nothing, but quotes are still understood."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        ends = rf"{re.escape(separator)}\r\n"
        between = re.escape(separator) or "(?!)"
        sound = rf'(?:{_OPEN_QUOTE}"|[^" {ends}][^{ends}]*)?'
        padded, lenient = f" *+{sound}", rf' *+(?:{_OPEN_QUOTE}"?)?[^{ends}]*'
        self._tidy = rf"^(?:{sound}[{ends}])*{sound}$"
        self._whole = rf"^(?: *{sound}[{ends}])* *{sound}$"
        self._whole_rows = re.compile(rf"(?:(?>{padded}(?:{between}{padded})*(?:[\r\n]|\Z)))*")
        self._open_row = re.compile(rf"(?:{padded}{between})* *{_OPEN_QUOTE}")
        self._any_row = re.compile(rf"(?=[^\r\n]){lenient}(?:{between}{lenient})*")
        blank = rf' *+(?:"\s*")?[^\S{ends}]*+'
        self._blank_row = re.compile(f"{blank}(?:{between}{blank})*")
        self._padding = re.compile(rf'([{ends}])(?: *({_OPEN_QUOTE}"?)| +)')

    def tidied(self, data: bytes) -> bytes | None:
        """Without spaces before cells; or None, unless it is all whole rows. Other threads run meanwhile."""
        text = arrow.from_utf8(data)
        if self.separator == " ":
            return None
        if arrow.holds(text, self._tidy)[0]:
            return data
        return self._unpadded(data.decode()).encode() if arrow.holds(text, self._whole)[0] else None

    def whole_rows(self, text: str) -> tuple[str, str]:
        """The rows up to the first whose quotes are not closed where a cell ends, made tidy; and the rest."""
        end = found.end() if (found := self._whole_rows.match(text)) else 0
        return self._unpadded(text[:end]), text[end:]

    def is_open(self, row: str) -> bool:
        """Whether it ends inside a quoted cell, which further lines could close."""
        return bool(self._open_row.fullmatch(row))

    def rows(self, text: str) -> Iterator[re.Match[str]]:
        """The rows that are not empty, however they are quoted."""
        return self._any_row.finditer(text)

    def filled_rows(self, text: str) -> Iterator[re.Match[str]]:
        return (row for row in self.rows(text) if not self._blank_row.fullmatch(row[0]))

    def cells(self, rows: list[str]) -> list[list[str]]:
        """Of a few filled rows."""
        (single,), ragged = self.parse(self._unpadded("\n".join(rows)).encode(), 1)
        singles = iter(single.to_pylist())
        return [ragged.get(position) or [next(singles) or ""] for position in range(len(rows))]

    def parse(self, tidy: bytes, width: int) -> tuple[list[pa.Array], Ragged]:
        """The columns of the rows that have `width` cells, with null for an empty one; and the other rows."""
        # Arrow may misread a NUL, and its separator is a character of ASCII. So others stand in for those.
        unused = (mark for mark in map(chr, _PRIVATE_USE) if mark.encode() not in tidy)
        separator = self.separator if "\0" < self.separator <= "\x7f" else _UNIT_SEPARATOR
        swaps = (
            [(separator, next(unused)), (self.separator, separator)] if separator != self.separator else []
        )
        swaps += [("\0", next(unused))] if b"\0" in tidy else []
        swaps = [(mark, other) for mark, other in swaps if mark and mark.encode() in tidy]
        for mark, other in swaps:
            tidy = tidy.replace(mark.encode(), other.encode())

        def read(rows: bytes, width: int, on_ragged: Callable[[Any], str] | None = None) -> list[pa.Array]:
            columns = _read(rows, separator, width, on_ragged)
            for mark, other in reversed(swaps):
                columns = [pc.replace_substring(column, other, mark) for column in columns]
            return columns

        by_width = defaultdict[int, dict[int, str]](dict)

        def set_aside(row: Any) -> str:
            by_width[row.actual_columns][row.number - 1] = row.text
            return "skip"

        columns, ragged = read(tidy, width, set_aside), Ragged()
        for count, texts in by_width.items():
            cells = [
                [cell or "" for cell in column.to_pylist()]
                for column in read("\n".join(texts.values()).encode(), count)
            ]
            ragged.update(zip(texts, map(list, zip(*cells, strict=True)), strict=True))
        return columns, dict(sorted(ragged.items()))

    def _unpadded(self, text: str) -> str:
        text = f"\n{text}"
        has_padding = any(f"{end} " in text for end in f"{self.separator}\r\n")
        return ("".join(filter(None, self._padding.split(text))) if has_padding else text)[1:]


def line_ends(text: str | bytes) -> int:
    """`count` takes longer, and holds the GIL."""
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8)
    feeds, returns = codes == ord("\n"), codes == ord("\r")
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))


def _read(rows: bytes, separator: str, width: int, on_ragged: Callable[[Any], str] | None) -> list[pa.Array]:
    # The empty line keeps Arrow from taking U+FEFF for a byte-order mark. The bytes are Arrow's own, since
    # one of its threads may free them while Python exits.
    data = pa.BufferOutputStream()
    data.write(b"\n")
    size = 1 + data.write(rows)
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(data.getvalue()),
        csv.ReadOptions(use_threads=False, block_size=size + 1, column_names=names),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, arrow.TEXT),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return arrays_of(table)
