"""Checks an id from an older file against the cells beside it, and finds rows that have been renumbered."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats, Ints, group
from whirl.columns.arrow import holds
from whirl.linkage.entities.ids import RowIds, comparable, places_of
from whirl.linkage.schema.sources import Stacked


class Followed(NamedTuple):
    """`rows` have just the old cells, or are -1. `agreement` is the share of them that the id's row has."""

    rows: Ints
    agreement: Floats
    is_renumbered: bool


def follow(ids: RowIds, rows: Ints, cells: Mapping[int, pa.Array], records: Ints) -> Followed:
    """`rows` have the old ids today, or are -1. `cells` are the old texts, by the table's columns.

    Entries with the same number in `records` were merged, so their cells are those of any one of them.
    """
    codes = _old_codes(ids, cells)
    agrees = [np.append(ids.cells(at).codes, -2)[rows] == old for at, old in codes.items()]
    counts = np.ones_like(agrees)
    if isinstance(ids.table, Stacked) and len(ids):
        # Any row is blank in the columns of other sources, so those say nothing.
        counts = np.array([ids.table.is_filled_by_source(at)[rows] | (rows < 0) for at in codes])
    agreement = 1 - (counts & ~np.array(agrees)).sum(0) / counts.sum(0).clip(1)
    stays = agreement == 1
    keys = [np.concatenate([ids.cells(at).codes, old]) for at, old in codes.items()]
    labels, firsts = group(keys, len(ids) + len(rows))
    found = np.where(stays, rows, firsts[labels[len(ids) :]])
    found[found >= len(ids)] = -1
    # If a row had a twin, it has not moved just because it has changed or gone.
    has_moved = (found >= 0) & ~np.isin(found, rows[stays]) & ~np.isin(records, records[stays])
    if ids.is_serial:
        return Followed(found, agreement, bool(has_moved.any()))
    return Followed(found, agreement, bool((has_moved & (rows >= 0)).sum() > stays.sum()))


def _old_codes(ids: RowIds, cells: Mapping[int, pa.Array]) -> dict[int, Ints]:
    """A column of figures or dates is left out if a spreadsheet has rewritten most, or rounded any."""
    codes, steady = {}, {}
    for at, texts in cells.items():
        codes[at] = places_of(comparable(texts), ids.cells(at).distinct)
        is_rewritten = (codes[at] < 0) & holds(texts, r"\d") & ~holds(texts, r"\pL{4}|[^\x00-\x{36f}\PL]")
        is_rounded = is_rewritten & holds(texts, r"^-?\d([.,]\d+)?[eE][-+]\d+$")
        if 2 * is_rewritten.sum() <= len(texts) - texts.null_count and not is_rounded.any():
            steady[at] = codes[at]
    return steady or codes
