"""The one exception that users see, and the places in a program that it points at."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_EXCERPT_REACH = 80
_QUOTED_LENGTH = 60
# In a PostgreSQL address: between the user and the host, unless that colon starts a port; or as a parameter.
_PASSWORD = re.compile(
    r"""(postgres[\w+]*:/+[^:/?"\s\[]*):(?!\d+(?:[/?,"\s]|$))(?:[^"\n\\]|\\.)*(?=@)"""
    r"""|(?<=[?&])(?:ssl)?password=(?:[^&"\n\\]|\\.)*&?""",
    re.IGNORECASE,
)


def without_passwords(text: str, filler: str = "") -> str:
    """For any text that is shown or stored. A `filler` keeps the other characters in their places.

    >>> without_passwords("postgresql://ann:secret@db:5432/crm?password=secret&table=t")
    'postgresql://ann@db:5432/crm?table=t'
    """
    if "postgres" not in text.lower():
        return text
    return _PASSWORD.sub(lambda found: (kept := found[1] or "") + filler * (len(found[0]) - len(kept)), text)


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def quoted(text: str) -> str:
    """Show a cell or a name inside a message."""
    text = without_passwords(text)
    shown = text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…"
    return f'"{printable(shown)}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    found = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[found[0]] if found else None


def suggestion(name: str, known: Iterable[str], plural: str) -> str | None:
    """A hint for an unknown name: the closest known one, or else a list of them."""
    names = list(known)
    if (match := closest(name, names)) is not None:
        return f"did you mean `{match}`?"
    if not names:
        return None
    return f"the {plural} are {', '.join(names[:20])}{', …' if len(names) > 20 else ''}"


@dataclass(frozen=True, slots=True)
class Source:
    """The text of one input, and the name that messages give it."""

    text: str = field(repr=False)  # It may hold a password.
    name: str = "<query>"
    is_file: bool = False


@dataclass(frozen=True, slots=True)
class Span:
    """The characters `start:end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def in_one_line(self) -> str:
        return " ".join(self.text.split())

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def place(self) -> str:
        return f"{printable(self.source.name)}:{self.line}:{self.column}"

    def through(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)

    def excerpt(self) -> str:
        """The span's first line, with carets under the span."""
        line = self.source.text[self.start - self.column + 1 :].partition("\n")[0].rstrip("\r")
        line = without_passwords(line, "*")
        start = self.column - 1
        end = start + min(self.end - self.start, _EXCERPT_REACH)
        before, marked, after = (
            printable(part.replace("\t", " "))
            for part in (line[:start][-_EXCERPT_REACH:], line[start:end], line[end:][:_EXCERPT_REACH])
        )
        gutter = str(self.line)
        carets = " " * _width(before) + "^" * max(_width(marked), 1)
        return f"  {gutter} | {before}{marked}{after}\n  {' ' * len(gutter)} | {carets}"


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )


def describe(message: str, span: Span | None = None, hint: str | None = None) -> str:
    """Lay out an error or a notice: place, message, excerpt and hint."""
    lines = [printable(message)]
    if span is not None:
        lines = [f"{span.place}: {lines[0]}", span.excerpt()]
    if hint:
        lines.append(f"  hint: {printable(hint)}")
    return "\n".join(lines)


class WhirlError(Exception):
    """A fault in a query or in data. `str()` of it is ready to show to a person."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        message, hint = without_passwords(message), hint and without_passwords(hint)
        super().__init__(message, span, hint)
        self.message = message
        self.span = span
        self.hint = hint

    def __str__(self) -> str:
        return describe(self.message, self.span, self.hint)

    def at(self, span: Span) -> "WhirlError":
        """This error, pointing at `span` unless it already has a place."""
        return WhirlError(self.message, self.span or span, self.hint)
