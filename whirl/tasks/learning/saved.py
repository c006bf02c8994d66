"""A classifier's file: a zip of a JSON manifest and NumPy arrays. Opening one runs no code."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from whirl.errors import WhirlError
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.paths import StrPath, shown

_FORMAT, _VERSION = "whirl classifier", 2
_MANIFEST, _CLASSES = "manifest.json", "classes.arrow"
# In the manifest, {_ARRAY: name} stands for the array in the member of that name.
_ARRAY = "$array"


class Saved(NamedTuple):
    """`kind` says who reads `state`. `columns` are those that held the texts."""

    kind: str
    classes: pa.Array
    columns: list[str]
    state: dict[str, Any]


def save_model(
    path: StrPath, kind: str, classes: pa.Array, columns: Sequence[str], state: Mapping[str, Any]
) -> None:
    """`state` holds JSON values and numeric arrays. The same model gives the same bytes."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"{len(arrays)}.npy"] = value
        return {_ARRAY: name}

    head = {"format": _FORMAT, "version": _VERSION, "kind": kind, "columns": list(columns)}
    manifest = json.dumps(head | {"state": state}, default=set_aside)
    labels, table = io.BytesIO(), pa.Table.from_arrays([classes], ["class"])
    with pa.ipc.new_stream(labels, table.schema) as writer:
        writer.write_table(table)
    require_writable(path := os.path.expanduser(path))
    try:
        with (
            replacing(path) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        ):
            for name, content in {
                _MANIFEST: manifest.encode(),
                _CLASSES: labels.getvalue(),
                **arrays,
            }.items():
                with file.open(name, "w", force_zip64=True) as member:
                    if name in arrays:
                        np.save(member, content, allow_pickle=False)
                    else:
                        member.write(content)
    except OSError as error:
        raise WhirlError(f"cannot write {shown(path)}: {error.strerror or error}") from None


def read_model(path: StrPath) -> Saved:
    try:
        with open(os.path.expanduser(path), "rb") as stream:
            start = stream.read(100)
            if b'"whirl matcher"' in start:
                raise WhirlError(
                    f"{shown(path)} is a model for matching, not a classifier",
                    hint="give it to `whirl join` or `whirl dedupe`",
                )
            if not start.startswith(b"PK"):
                raise _no_classifier(path)
            with as_damage(path), zipfile.ZipFile(stream) as file:
                return _contents(file, path)
    except OSError as error:
        raise WhirlError(f"cannot read {shown(path)}: {error.strerror or error}") from None


@contextmanager
def as_damage(path: StrPath) -> Iterator[None]:
    """Blame the file for what goes wrong while its contents are put to use."""
    broken = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, pa.ArrowException)
    try:
        yield
    except (*broken, LookupError, TypeError, ValueError, AttributeError):
        raise WhirlError(f"the model {shown(path)} is damaged", hint="copy it or save it again") from None


def _contents(file: zipfile.ZipFile, path: StrPath) -> Saved:
    def filled_in(value: dict[str, Any]) -> Any:
        if value.keys() != {_ARRAY}:
            return value
        return np.load(io.BytesIO(file.read(value[_ARRAY])), allow_pickle=False)

    manifest = json.loads(file.read(_MANIFEST), object_hook=filled_in) if _MANIFEST in file.namelist() else {}
    if manifest.get("format") != _FORMAT:
        raise _no_classifier(path)
    if manifest["version"] > _VERSION:
        raise WhirlError(f"{shown(path)} was saved by a later version of WHIRL", hint="upgrade WHIRL")
    classes = pa.ipc.open_stream(file.read(_CLASSES)).read_all().column(0).combine_chunks()
    classes.validate(full=True)
    return Saved(manifest["kind"], classes, list(map(str, manifest["columns"])), manifest["state"])


def _no_classifier(path: StrPath) -> WhirlError:
    return WhirlError(
        f"{shown(path)} is not a saved classifier", hint="`whirl classify TRAIN --save-model FILE` makes one"
    )
