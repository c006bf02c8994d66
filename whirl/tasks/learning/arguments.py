"""What the estimators and the task functions make of their arguments."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.errors import WhirlError
from whirl.jobs.inputs import Input, as_count
from whirl.result import Result
from whirl.support.runtime import Runtime, available_cores
from whirl.tasks.learning.tables import BACKGROUND, TEXT, Pooled, Texts


class ArgumentError(WhirlError, ValueError):
    """scikit-learn's tools expect a `ValueError` for data that an estimator cannot take."""


def running_on(threads: object) -> AbstractContextManager[None]:
    return Runtime(available_cores() if threads is None else as_count(threads, "threads")).active()


def as_column(values: Any, name: str) -> Any:
    """A sequence as it is, or the only column of a table."""
    if hasattr(values, "__array__") and not (isinstance(values, Iterable) or hasattr(values, "shape")):
        values = np.asarray(values)
    if isinstance(values, str | bytes | Mapping | set) or not (
        isinstance(values, Iterable) or hasattr(values, "shape")
    ):
        raise ArgumentError(f"`{name}` is a list, an array or a Series, not a {type(values).__name__}")
    if not hasattr(values, "shape") and not isinstance(values, pa.Array | pa.ChunkedArray):
        values = list(values)
        if not (values and isinstance(values[0], list | tuple | np.ndarray)):
            return values
        values = np.array(values, object)
    if len(shape := getattr(values, "shape", (0,))) == 1:
        return values
    if shape[1:] != (1,) or hasattr(values, "tocsr"):
        raise ArgumentError(
            f"`{name}` must be one column, but has the shape {shape}",
            hint='pass a column as it is, such as frame["text"]; texts need no vectorizer',
        )
    return np.asarray(values)[:, 0]


def as_texts(values: Any, name: str) -> pa.Array:
    return Texts.of(Input.read("Table", {"text": as_column(values, name)}), {}).texts


def as_background(relation: str, source: Any) -> Input:
    """A table or its file, or else a sequence of texts."""
    is_records = isinstance(source, list) and source and isinstance(source[0], Mapping)
    is_wide = getattr(source, "shape", ())[1:] > (1,) and not isinstance(source, np.ndarray)
    is_table = isinstance(source, str | os.PathLike | Mapping | Result) or hasattr(source, "to_arrow_table")
    return Input.read(
        relation, source if is_records or is_wide or is_table else {TEXT: as_column(source, "background")}
    )


def read_backgrounds(given: Any) -> list[Input]:
    """A list of `Path`s or of tables is several. A list of strings is the texts of one."""
    if given is None:
        return []
    is_several = isinstance(given, list | tuple) and any(
        isinstance(each, os.PathLike | Result) or len(getattr(each, "shape", ())) == 2 for each in given
    )
    if not is_several:
        return [as_background(BACKGROUND, given)]
    return [as_background(f"{BACKGROUND}{number}", each) for number, each in enumerate(given, 1)]


def pooled(parts: Sequence[Texts]) -> Texts:
    return parts[0] if len(parts) == 1 else Pooled.out_of(BACKGROUND, parts)


def read_tables(tables: Mapping[str, object], text: object, background: object) -> dict[str, Texts]:
    """The texts of each relation that has a table, and of the `Background`. `text` is a column or several."""
    names = [text] if isinstance(text, str) else text
    if not isinstance(names, list | tuple) or not names or not all(isinstance(name, str) for name in names):
        raise WhirlError(f"`text` is a column's name, or a list of them, not {text!r}")
    sources = [Input.read(relation, table) for relation, table in tables.items() if table is not None]
    found = {source.relation: Texts.of(source, {"": names}) for source in sources}
    if parts := [Texts.of(source, {"": names}) for source in read_backgrounds(background)]:
        found[BACKGROUND] = pooled(parts)
    return found
