"""What a reader has to say of a file that it did read."""

from collections.abc import Iterable
from typing import NamedTuple

from whirl.errors import WhirlError, describe


class Notice(NamedTuple):
    """The hint stays apart, since each front end spells the options in it in its own way."""

    message: str
    hint: str | None = None

    def __str__(self) -> str:
        return describe(self.message, hint=self.hint)


def with_notices(error: WhirlError, notices: Iterable[Notice]) -> WhirlError:
    """A failure shows no notices, though the way that a file was read may be its cause."""
    parts = [error.hint, *(part for notice in notices for part in notice)]
    return WhirlError(error.message, error.span, "; ".join(filter(None, parts)) or None)
