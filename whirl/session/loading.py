"""Make a stored relation of a file or a table in memory."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from weakref import ref

import numpy as np

from whirl.columns.relation import Relation, relation_from
from whirl.errors import WhirlError
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table
from whirl.result import Result
from whirl.support import runtime

# By path and options. The reference is weak, as a relation that went to a disk should leave the memory.
_read: ContextVar[dict[str, tuple[ref[Relation], list[Notice]]]] = ContextVar("read")


@contextmanager
def sharing_files() -> Iterator[None]:
    """A file that is loaded again in the block, in the same way, is not read again."""
    previous = _read.set({})
    try:
        yield
    finally:
        _read.reset(previous)


def load_relation(
    name: str, source: object, options: Mapping[str, object], notices: list[Notice]
) -> Relation:
    if not isinstance(source, str | os.PathLike) or (read := _read.get(None)) is None:
        return _loaded(name, source, options, notices)
    key = repr((os.fsdecode(source), sorted(options.items())))
    if key in read and (same := read[key][0]()) is not None:
        relation = Relation.stored(name, same.names, [column.array for column in same.columns], same.scores)
    else:
        own: list[Notice] = []
        relation = _loaded(name, source, options, own)
        read[key] = ref(relation), own
    notices += read[key][1]
    return relation


def _loaded(name: str, source: object, options: Mapping[str, object], notices: list[Notice]) -> Relation:
    rest = {option: value for option, value in options.items() if option != "score"}
    score = options.get("score")
    runtime.current().report(f"reading {name}")
    if isinstance(source, Result) and not options:
        relation = source._relation
        if not np.isnan(relation.scores).any():
            return Relation.stored(
                name, relation.names, [column.array for column in relation.columns], relation.scores
            )
    if not isinstance(score, str | None):
        raise WhirlError("the option `score` names a column", hint='write `score="confidence"`')
    return relation_from(name, read_table(source, ReadOptions.of(rest), notices), score)
