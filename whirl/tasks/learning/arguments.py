"""What both estimators make of their arguments."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.errors import WhirlError
from whirl.support.runtime import Runtime, available_cores
from whirl.tasks.inputs import Input, as_count
from whirl.tasks.learning.tables import Texts


def running_on(threads: object) -> AbstractContextManager[None]:
    return Runtime(available_cores() if threads is None else as_count(threads, "threads")).active()


def as_column(values: Any, name: str) -> Any:
    """A sequence as it is, or the only column of a table."""
    if isinstance(values, str | bytes | Mapping | set) or not (
        isinstance(values, Iterable) or hasattr(values, "shape")
    ):
        raise WhirlError(f"`{name}` is a list, an array or a Series, not a {type(values).__name__}")
    if not hasattr(values, "shape") and not isinstance(values, pa.Array | pa.ChunkedArray):
        values = list(values)
        if not (values and isinstance(values[0], list | tuple | np.ndarray)):
            return values
        values = np.array(values, object)
    if len(shape := getattr(values, "shape", (0,))) == 1:
        return values
    if shape[1:] != (1,) or hasattr(values, "tocsr"):
        raise WhirlError(
            f"`{name}` must be one column, but has the shape {shape}",
            hint='pass a column as it is, such as frame["text"]; texts need no vectorizer',
        )
    return np.asarray(values)[:, 0]


def as_texts(values: Any, name: str) -> pa.Array:
    return Texts.of(Input.read("Table", {"text": as_column(values, name)}), {}).texts
