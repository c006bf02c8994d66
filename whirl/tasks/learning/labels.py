"""Refuses labels that are lists. Each distinct list would become a class, which is never what was meant."""

import re
from collections.abc import Iterable

from whirl.errors import WhirlError, quoted

_ITEM = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|-?[0-9.]+)"""
_LIST = re.compile(rf"\[\s*{_ITEM}(?:[,\s]+{_ITEM})*\s*\]")
_INTERVAL = re.compile(r"\[-?[0-9.]+, ?-?[0-9.]+\]")
_HINT = "give each row one label; a text that has several can have a row for each"


def refuse_collections(labels: Iterable[object], holder: str) -> None:
    for kind in set(map(type, labels)):
        if issubclass(kind, Iterable) and not issubclass(kind, str | bytes):
            raise WhirlError(f"{holder} holds lists, not single labels", hint=_HINT)


def refuse_written_lists(names: Iterable[str], holder: str) -> None:
    """Readers give a list as JSON text, and pandas writes one as Python does. `[0, 10]` may name a range."""
    for name in names:
        if _LIST.fullmatch(name) and not _INTERVAL.fullmatch(name):
            raise WhirlError(f"{holder} holds lists, such as {quoted(name)}, not single labels", hint=_HINT)
