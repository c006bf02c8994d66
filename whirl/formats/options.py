"""The options of `load`, checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from whirl.errors import WhirlError, quoted, suggestion

NO_SEPARATOR = ""
_NAMED_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "none": NO_SEPARATOR,
}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How to read a source. None leaves the choice to the reader."""

    separator: str | None = None
    encoding: str | None = None
    skip: int = 0
    header: bool | None = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        """Options as a program, a command line or a Python caller gives them."""
        checked = {}
        for name, value in given.items():
            if name not in _CHECKS:
                hint = suggestion(name, [*_CHECKS, "score"], "options")
                raise WhirlError(f"`load` has no option `{name}`", hint=_SYNONYMS.get(name, hint))
            if value is True and name != "header":
                raise WhirlError(f"the option `{name}` needs a value", hint=f"write `{name}=...`")
            if value is not None:
                checked[name] = _CHECKS[name](str(value))
        return cls(**checked)

    def refuse_all_but(self, allowed: frozenset[str], kind: str) -> None:
        """An option that would be ignored is a misunderstanding, so it is an error."""
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name not in allowed and value != field.default and value is not True:
                raise WhirlError(f"the option `{field.name}` does not apply to {kind}")


def _separator(value: str) -> str:
    separator = _NAMED_SEPARATORS.get(value.lower(), value)
    if len(separator) > 1 or separator in ('"', "\r", "\n"):
        raise WhirlError(
            f"{quoted(value)} cannot be a separator",
            hint="give one character, or one of comma, semicolon, tab, pipe, space, none",
        )
    return separator


def _encoding(value: str) -> str:
    try:
        "a".encode(value)
    except (LookupError, ValueError):
        raise WhirlError(
            f"{quoted(value)} is not a known encoding",
            hint='common ones are "utf-8", "windows-1252", "utf-16" and "shift-jis"',
        ) from None
    return value


def _skip(value: str) -> int:
    if not value.isdecimal() or len(value) > 9:
        raise WhirlError(f"`skip` takes a number of lines, not {quoted(value)}")
    return int(value)


def _header(value: str) -> bool:
    if value.lower() not in _TRUTHS:
        raise WhirlError(f"`header` takes true or false, not {quoted(value)}")
    return _TRUTHS[value.lower()]


_CHECKS: dict[str, Callable[[str], Any]] = {
    "separator": _separator,
    "encoding": _encoding,
    "skip": _skip,
    "header": _header,
    "sheet": str,
    "table": str,
    "query": str,
}
# Other tools' names, which spelling alone would not lead back to ours.
_SYNONYMS = dict.fromkeys(("sep", "delim", "delimiter"), "did you mean `separator`?")
