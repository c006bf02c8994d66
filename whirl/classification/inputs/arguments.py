"""What the estimators and the functions make of their arguments."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.classification.inputs.tables import BACKGROUND, MORE, TEXT, PooledTexts, Texts
from whirl.classification.inputs.titles import LabeledTexts, Titles, read_examples
from whirl.errors import WhirlError, quoted
from whirl.jobs.inputs import Input, as_count, warning_of
from whirl.result import Result
from whirl.support.runtime import Runtime, available_cores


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
    return parts[0] if len(parts) == 1 else PooledTexts.out_of(BACKGROUND, parts)


def more_tables(more: object) -> dict[str, object]:
    tables = more if isinstance(more, list | tuple) else [more]
    return {f"{MORE}{number}": table for number, table in enumerate(tables, 1)}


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


def _is_table(given: Any, *others: set[str]) -> bool:
    """A dict is a table only if its keys are `label` and one of these sets."""
    is_columns = isinstance(given, Mapping) and any(set(given) == {"label", *names} for names in others)
    is_records = isinstance(given, list) and bool(given) and isinstance(given[0], Mapping)
    return is_columns or is_records or isinstance(given, str | os.PathLike) or hasattr(given, "columns")


def as_examples(given: Any) -> LabeledTexts:
    if given is None:
        return []
    if _is_table(given, {"text"}):
        return read_examples(Texts.of(warning_of(Input.read("Examples", given)), {}))
    if not hasattr(given, "items"):
        raise WhirlError(f"`examples` is a dict, a table or a path, not a {type(given).__name__}")
    return [(label, text) for label, texts in given.items() for text in _texts(label, texts, "examples")]


def as_titles(given: Any) -> Titles:
    if _is_table(given, {"title"}, {"description"}, {"title", "description"}):
        return Titles.read(warning_of(Input.read("Titles", given)))
    if hasattr(given, "items"):
        return Titles.of((label, _joined(label, title)) for label, title in given.items())
    if not isinstance(given, Iterable):
        raise WhirlError(f"`titles` is a dict, a list, a table or a path, not {given!r}")
    pairs = [
        item if isinstance(item, tuple) and len(item) == 2 else (_joined(item, item), item) for item in given
    ]
    return Titles.of((label, _joined(label, title)) for label, title in pairs)


def _joined(label: object, title: Any) -> str:
    return " ".join(_texts(label, title, "title"))


def _texts(label: object, given: Any, name: str) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise WhirlError(f"the {name} of {quoted(str(label))} must be a text or a list of texts")
    return texts
