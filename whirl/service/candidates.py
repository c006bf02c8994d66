"""Ranks the entities that a record may be, and decides whether the first is its match."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import group, rank_in_run
from whirl.linkage.explanation import BIT, agreement_of
from whirl.linkage.scoring.scores import Scores
from whirl.linkage.store.reading import Row
from whirl.service.references import Reference

# A match has more than so many times the odds of the next entity.
_LEAD = 10


class Wanted(NamedTuple):
    """A record to look up. Each of its columns may have several `values`, of which the best counts."""

    values: Mapping[str, Sequence[object]]
    limit: int


class Candidate(NamedTuple):
    """An entity, with the probability of its best record, which is that `row`. `evidence` is by field."""

    entity: int
    row: int
    probability: float
    is_match: bool
    evidence: Row


def candidates_of(reference: Reference, batch: Sequence[Wanted]) -> list[list[Candidate]]:
    """For each record, best first."""
    found: list[list[Candidate]] = [[] for _ in batch]
    owners, records = [], []
    for at, (values, _) in enumerate(batch):
        for cells in product(*values.values()) if values else ():
            owners.append(at)
            records.append(dict(zip(values, cells, strict=True)))
    if reference.lookup is None or not records:
        return found
    ((probes, rows), probabilities), scores, places = reference.lookup(records)
    if scores is None:
        return found
    asked, entities = np.array(owners)[probes], reference.entities[rows]
    order = np.lexsort([rows, -probabilities, asked])
    order = order[entities[order] > 0]
    order = order[np.sort(group([asked[order], entities[order]], len(order)).firsts)]
    ranks, chances = rank_in_run(asked[order]), probabilities[order]
    rivals = np.append(chances[1:] * (ranks[1:] > 0), 0)[: len(order)]
    is_ahead = chances * (1 - rivals) > _LEAD * rivals * (1 - chances)
    is_match = (ranks == 0) & (chances >= reference.threshold) & is_ahead
    is_kept = ranks < np.array([each.limit for each in batch])[asked[order]]
    for at, matches in zip(order[is_kept].tolist(), is_match[is_kept].tolist(), strict=True):
        evidence = _evidence(scores, places[at])
        found[asked[at]].append(
            Candidate(int(entities[at]), int(rows[at]), float(probabilities[at]), matches, evidence)
        )
    return found


def _evidence(scores: Scores, place: int) -> Row:
    levels, shares = scores.comparisons.levels[:, place], scores.terms.shares[:, place] / BIT
    return {
        field.name: {"agreement": agreement_of(field.kind, level, bits), "bits": round(bits, 2)}
        for field, level, bits in zip(scores.records.fields, levels.tolist(), shares.tolist(), strict=True)
        if bits
    }


def parts_of(name: str, columns: Sequence[str]) -> dict[str, str]:
    """A name by the columns that it is kept in: a comma or the last space parts it.

    >>> parts_of("Ann Mary Lee", ["first", "last"]) == parts_of("Lee, Ann Mary", ["first", "last"])
    True
    """
    *_, last = columns
    if len(columns) == 1:
        return {last: name}
    family, comma, given = name.partition(",")
    if not comma:
        given, _, family = name.strip().rpartition(" ")
    words = given.strip().split(maxsplit=len(columns) - 2)
    return dict(zip(columns, words, strict=False)) | {last: family}
