"""WHIRL's entries in Dask's configuration, which reads files and `DASK_WHIRL__...` variables."""

from collections.abc import Callable
from typing import Any

import dask.config
from dask.utils import parse_bytes, parse_timedelta

from whirl.errors import WhirlError, quoted


def shard_size() -> int:
    """In bytes. A larger index is split."""
    return int(_setting("shard-size", "1GiB", parse_bytes))


def connect_timeout() -> float:
    """In seconds. Dask's own is 30, which is long to wait for a mistyped address."""
    return _setting("connect-timeout", "5s", parse_timedelta)


def _setting(name: str, default: str, parse: Callable[[Any], Any]) -> float:
    given = dask.config.get(f"whirl.{name}", default)
    try:
        value = float(parse(str(given)))
    except (ValueError, LookupError):
        value = 0
    if not value > 0:
        raise WhirlError(
            f"Dask's setting `whirl.{name}` cannot be {quoted(str(given))}", hint=f"its default is {default}"
        )
    return value
