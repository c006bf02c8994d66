"""Turns texts into unit vectors, with a model's files or with a user's function."""

import hashlib
import os
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa
import xxhash

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, quoted
from whirl.similarity.meaning import hub
from whirl.similarity.meaning.cache import VectorCache
from whirl.similarity.meaning.network import OnnxModel, Vectors
from whirl.support import runtime

Function = Callable[[list[str]], Any]
# What `meaning=` takes: True for the default model, a name on the hub, a folder, or a function.
Model = Literal[True] | str | os.PathLike[str] | Function

# Raise it with any change to the vector that a model's files give a text.
_REVISION = 1
_TEXTS_A_CALL = 256
_SECONDS_BETWEEN_SAVES = 2
_NORMALISED_AT_ONCE = 2**12

_registered: dict[str, "_FunctionEncoder"] = {}


class Encoder(Hashable, Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str | None:
        """The hash of the model's files. None for a function, whose vectors are therefore never stored."""

    def has_fingerprint(self, saved: str | None) -> bool:
        """Whether a model that any release saved was made with these files."""

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Vectors]]:
        """Places among these distinct texts, and their unit vectors, until each has had its turn."""


def embed(texts: Sequence[str | None] | pa.Array, model: Model = True) -> Vectors:
    """A unit vector for each text, and zeros for one that is missing or blank.

    Threads, progress and the deadline are those of the active `Runtime`.
    """
    column = Column(texts if isinstance(texts, pa.Array) else arrow.from_strings(list(texts)))
    return embed_distinct(column.distinct.to_pylist(), encoder_of(model))[column.codes]


def embed_distinct(texts: Sequence[str], encoder: Encoder) -> Vectors:
    """One row more than there are texts: the last is zeros, for the code -1."""
    order = np.argsort([len(text.strip()) for text in texts], kind="stable")
    order = order[sum(not text.strip() for text in texts) :]
    if not len(order):
        return np.zeros((len(texts) + 1, embed_distinct(["text"], encoder).shape[1]), np.float32)
    found, done = np.empty((0, 0), np.float32), 0
    for places, vectors in encoder.batches([texts[place] for place in order.tolist()]):
        if not done:
            found = np.zeros((len(texts) + 1, vectors.shape[1]), np.float32)
        if vectors.shape[1] != found.shape[1]:
            raise WhirlError(f"the model {quoted(encoder.name)} gave vectors of different lengths")
        found[order[places]] = vectors
        done += len(places)
        runtime.current().report("embedding", done, len(order))
    return found


def register(name: str, function: Function) -> None:
    _registered[name] = _FunctionEncoder(name, function)


def is_registered(name: str) -> bool:
    return name in _registered


def name_of(model: Model) -> str:
    """What a program in this process writes after `model=`. A function that has no such name is given one."""
    if callable(model):
        known = [name for name, encoder in list(_registered.items()) if encoder.function == model]
        if not known:
            register(name := f"<function {len(_registered) + 1}: {_title(model)}>", model)
        return known[0] if known else name
    if model is not True and not isinstance(model, str | os.PathLike):
        raise WhirlError(f"`meaning` is True, a model's name, a folder or a function, not {model!r}")
    return hub.DEFAULT_MODEL if model is True else os.fspath(model)


def _title(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


def encoder_of(model: Model) -> Encoder:
    if callable(model):
        return _FunctionEncoder(_title(model), model)
    if (name := name_of(model)) in _registered:
        return _registered[name]
    folder = hub.folder_of(name)
    files = hub.files_in(folder, name)
    stamps = tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    return _file_encoder(name, folder, stamps)


def unit_rows(vectors: Any) -> Vectors:
    """Each row scaled to length 1, but for a row of zeros."""
    units = np.empty(vectors.shape, np.float32)
    for part in runtime.slices(len(vectors), _NORMALISED_AT_ONCE):
        exact = vectors[part].astype(np.float64)
        lengths = np.sqrt(np.square(exact).sum(axis=1, keepdims=True))
        if not np.isfinite(lengths).all():
            raise WhirlError("a vector holds a number that is missing, infinite or too large")
        units[part] = exact / np.where(lengths > 0, lengths, 1)
    return units


@dataclass(frozen=True, eq=False)
class _FunctionEncoder:
    name: str
    function: Function
    fingerprint: None = None

    def has_fingerprint(self, saved: str | None) -> bool:
        return saved is None

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Vectors]]:
        for part in runtime.slices(len(texts), _TEXTS_A_CALL):
            given = self.function(list(texts[part]))
            try:
                vectors = np.asarray(given, np.float64)
            except (TypeError, ValueError):
                vectors = np.empty(0)
            if vectors.ndim != 2 or len(vectors) != part.stop - part.start or not vectors.size:
                raise WhirlError(
                    f"the function {quoted(self.name)} must give each text a row of numbers, all one length",
                    hint=f"it was given a list of {counted(part.stop - part.start, 'text')}",
                )
            yield np.arange(part.start, part.stop), unit_rows(vectors)


class _FileEncoder:
    """The first of its `files` is the graph, which is loaded only for a text that the cache lacks."""

    def __init__(self, name: str, folder: Path, files: Sequence[Path]) -> None:
        self.name, self._folder, self._graph = name, folder, files[0]
        self.fingerprint = _hash_of(files)

    def has_fingerprint(self, saved: str | None) -> bool:
        return saved == self.fingerprint or saved == _hash_of(hub.files_by_name(self._folder, self._graph))

    @cached_property
    def _network(self) -> OnnxModel:
        return OnnxModel(self._folder, self._graph)

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[Ints, Vectors]]:
        cache, is_new = VectorCache(self.fingerprint), np.ones(len(texts), np.bool_)
        for places, vectors in cache.batches(texts):
            is_new[places] = False
            yield places, vectors
        if not len(new := np.flatnonzero(is_new)):
            return
        unsaved: dict[str, Vectors] = {}
        saved_at = time.monotonic()
        try:
            for places, pooled in self._network.batches([texts[place] for place in new.tolist()]):
                vectors = unit_rows(pooled)
                unsaved.update(zip((texts[place] for place in new[places].tolist()), vectors, strict=True))
                if time.monotonic() > saved_at + _SECONDS_BETWEEN_SAVES:
                    cache.add(unsaved)
                    unsaved, saved_at = {}, time.monotonic()
                yield new[places], vectors
        finally:  # An interrupted run keeps its work.
            cache.add(unsaved)


def _hash_of(files: Sequence[Path]) -> str:
    digest = xxhash.xxh3_128(seed=_REVISION)
    for file in files:
        try:
            with open(file, "rb") as stream:
                digest.update(hashlib.file_digest(stream, xxhash.xxh3_128).digest())
        except OSError as error:
            raise WhirlError(f"cannot read {quoted(str(file))}: {error.strerror}") from None
    return digest.hexdigest()


@lru_cache(maxsize=2)
def _file_encoder(name: str, folder: Path, stamps: tuple[tuple[Path, int, int], ...]) -> _FileEncoder:
    return _FileEncoder(name, folder, [file for file, _, _ in stamps])
