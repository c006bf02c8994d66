"""Takes small tables through the first stages."""

import numpy as np

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.linkage.kinds.registry import kind_named
from whirl.linkage.records import Stack
from whirl.linkage.schema.profile import Profile


def column_of(cells):
    return Column(arrow.from_strings(list(cells)))


def detected(header, cells):
    return Profile(header, column_of(cells)).kind.name


def columns_of(rows):
    return [column_of(row[name] for row in rows) for name in rows[0]]


def stack_of(rows, right=(), kinds=None, **more):
    """One table, or two to be linked. By default the kinds are detected."""
    names, both = list(rows[0]), [*rows, *right]
    kinds = kinds or [detected(name, (row[name] for row in both)) for name in names]
    sources = np.arange(2).repeat([len(rows), len(right)])
    return Stack(
        names, list(map(kind_named, kinds)), columns_of(both), sources, link_only=bool(right), **more
    )
