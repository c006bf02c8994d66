"""Checks what a client has sent. A `WhirlError` is the status 400, unless it is a `Refusal`."""

import json
from collections.abc import Iterable, Mapping
from math import prod
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from whirl.errors import WhirlError
from whirl.service.candidates import Wanted
from whirl.service.references import Reference

Shape = TypeVar("Shape", str, list[Any], dict[str, Any])

BODY_BYTES, BATCH, EXTENDED_IDS = 2**20, 100, 1000
_CHARACTERS, _COMBINATIONS = 100_000, 20
_DEFAULT_LIMIT = 5
_SHAPES = {str: "a string", list: "an array", dict: "an object"}


class Refusal(WhirlError):
    def __init__(self, status: int, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.status = status


class Asked(NamedTuple):
    """A request. The service's paths begin with the `base`, which is the `origin` and any token."""

    parameters: Mapping[str, str]
    body: bytes
    origin: str
    base: str

    def number(self, name: str, least: int = 1) -> int | None:
        if (text := self.parameters.get(name)) is None:
            return None
        return count_of(int(text) if text.isdecimal() and len(text) < 10 else text, name, least)


def form_in(body: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(body.decode(), errors="strict"))
    except UnicodeError:
        raise WhirlError("the form is not UTF-8 text") from None


def json_in(text: str | bytes, what: str) -> object:
    try:
        value = json.loads(text)
        # An escape can spell half a character, which no later step could encode.
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise WhirlError(f"{what} is not JSON: {error}") from None
    except UnicodeError:
        raise WhirlError(f"{what} is not UTF-8 text") from None
    except (ValueError, RecursionError):
        raise WhirlError(f"{what} is nested too deeply, or has too long a number") from None
    return value


def shaped(value: object, shape: type[Shape], what: str) -> Shape:
    if not isinstance(value, shape):
        raise WhirlError(f"{what} must be {_SHAPES[shape]}")
    return value


def count_of(value: object, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or value < least:
        raise WhirlError(f"`{name}` must be a whole number from {least} up")
    return int(value)


def require_at_most(count: int, most: int, what: str) -> None:
    if count > most:
        raise Refusal(413, f"there are more than {most:,} {what}")


def wanted_of(reference: Reference, given: Iterable[tuple[str, object]], limit: int | None) -> Wanted:
    """From columns, which may repeat, each with a value or an array of them."""
    values: dict[str, list[object]] = {}
    for name, value in given:
        column, cells = reference.column(name), map(cell_of, value if isinstance(value, list) else [value])
        for cell in cells if column in reference.columns else ():
            if cell is not None:
                values.setdefault(column, []).append(cell)
    require_at_most(prod(map(len, values.values())), _COMBINATIONS, "combinations of one record's values")
    return Wanted(values, min(limit or _DEFAULT_LIMIT, BATCH))


def cell_of(value: object) -> object:
    """An entity of another service counts by its name."""
    if isinstance(value, dict):
        value = shaped(value.get("name") or value.get("id"), str, "the `name` or `id` of a value")
    if isinstance(value, list):
        raise WhirlError("a value must not be an array here")
    if isinstance(value, str):
        require_at_most(len(value), _CHARACTERS, "characters in a value")
    return json.dumps(value) if isinstance(value, bool) else value
