"""How good a result is: by a file that says what is really the same, and at any threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, find, group
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, quoted
from whirl.jobs.sheets import place_of, read_sheet
from whirl.linkage.entities.ids import BothIds, RowIds
from whirl.linkage.matcher import Matcher
from whirl.linkage.tables import distinct_keys
from whirl.logical.plan import ALLOWANCE

# A result hangs on the threshold if this much more or less would change so large a share of its pairs.
_REACH, _MUCH, _FEWEST_PAIRS = 0.2, 0.25, 5


@dataclass(frozen=True)
class Quality:
    """Shares from 0 to 1: of pairs of rows, and of groups. A share of nothing is 1.

    A group, even of one row, is right if it is exactly an entity. In a join, a group is a left row that
    has partners. `best_f1` is that of pairs at `best_threshold`. `left_out` counts rows with no truth.
    """

    precision: float
    recall: float
    f1: float
    group_precision: float
    group_recall: float
    group_f1: float
    best_threshold: float | None = None
    best_f1: float | None = None
    left_out: int = 0

    def __str__(self) -> str:
        lines = [
            f"{'':6}{'precision':>11}{'recall':>8}{'F1':>8}",
            f"{'pairs':6}{self.precision:11.1%}{self.recall:8.1%}{self.f1:8.1%}",
            f"{'groups':6}{self.group_precision:11.1%}{self.group_recall:8.1%}{self.group_f1:8.1%}",
        ]
        if self.best_threshold is not None and self.best_f1 is not None:
            lines.append(
                f"best threshold: {self.best_threshold:g}, where the F1 of pairs is {self.best_f1:.1%}"
            )
        if self.left_out:
            lines.append(f"left out: {counted(self.left_out, 'row')} with no entity in the truth")
        return "\n".join(lines)


def _shares(right: int, found: int, true: int) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    return (
        right / found if found else 1.0,
        right / true if true else 1.0,
        2 * right / (found + true) if found + true else 1.0,
    )


@dataclass(frozen=True, eq=False)
class TrueEntities:
    """The rows that the truth lists, and the entity of each, numbered from 0."""

    rows: Ints
    entities: Ints
    left_out: int

    def quality(self, groups: Ints) -> Quality:
        """`groups` has a label for every row of the table: any numbers from 0 to about their count."""
        labels = groups[self.rows]
        sizes, true_sizes = np.bincount(labels), np.bincount(self.entities)
        # A cell is the rows that a group and an entity share.
        width = max(len(true_sizes), 1)
        cells, shared = np.unique(labels.astype(np.int64) * width + self.entities, return_counts=True)
        label, entity = np.divmod(cells, width)
        exact = np.count_nonzero((shared == sizes[label]) & (shared == true_sizes[entity]))
        return Quality(
            *_shares(*(int(counts @ (counts - 1)) // 2 for counts in (shared, sizes, true_sizes))),
            *_shares(int(exact), int(np.count_nonzero(sizes)), int(np.count_nonzero(true_sizes))),
            left_out=self.left_out,
        )


@dataclass(frozen=True, eq=False)
class TruePairs:
    """Every true pair, as `left * width + right`, in order; and how many partners each left row has."""

    keys: Ints
    width: int
    partners: Ints

    def quality(self, left: Ints, right: Ints) -> Quality:
        """The rows of the pairs that were found. A right row of -1 is no pair."""
        keys = distinct_keys((left.astype(np.int64) * self.width + right)[right >= 0])
        rows, is_true = keys // self.width, find(self.keys, keys) >= 0
        found, hits = (np.bincount(some, minlength=len(self.partners)) for some in (rows, rows[is_true]))
        exact = (hits > 0) & (hits == found) & (hits == self.partners)
        return Quality(
            *_shares(int(hits.sum()), len(keys), len(self.keys)),
            *_shares(*(int(np.count_nonzero(flags)) for flags in (exact, found, self.partners))),
        )


def read_entities(source: object, ids: RowIds) -> TrueEntities:
    """The columns `id` and `entity`. The first may have the name that it has in the table."""
    table = read_sheet("Truth", source)
    key = table.find(ids.name if ids.name and table.has(ids.name) and not table.has("id") else "id")
    names = table.column(table.find("entity"))
    listed = np.flatnonzero(names.present)
    if not len(listed):
        raise WhirlError(f"{table.title} gives no row an entity")
    rows = ids.require(table, key, listed, ids.in_columns(table, key).take(arrow.from_numpy(listed)))
    entities = Column(pc.utf8_trim_whitespace(names.take(listed).texts))
    labels, firsts = group([rows], len(rows))
    if (differs := entities.codes != entities.codes[firsts][labels]).any():
        at = int(differs.argmax())
        first = int(firsts[labels[at]])
        raise WhirlError(
            f"{place_of(table, listed[at])}: the id {ids.shown(rows[at])} is repeated, with the entity "
            f"{quoted(entities.array[at].as_py())}; row {listed[first] + 1} has "
            f"{quoted(entities.array[first].as_py())}"
        )
    return TrueEntities(rows[firsts], entities.codes[firsts], len(ids) - len(firsts))


def read_pairs(source: object, ids: BothIds) -> TruePairs:
    """The columns `left_id` and `right_id`. A row that is in no pair there has no partner."""
    table = read_sheet("Truth", source)
    one, other = table.find("left_id"), table.find("right_id")
    if table.has("same"):
        raise WhirlError(
            f"{table.title} has a column `same`, but the truth lists only the pairs that match",
            hint="give answers with --answers; or keep the matches, and delete that column",
        )
    listed = np.flatnonzero(table.column(one).present & table.column(other).present)
    if not len(listed):
        raise WhirlError(f"{table.title} lists no pair")
    left, right = ids[0].require(table, one, listed), ids[1].require(table, other, listed)
    width = len(ids[1])
    keys = distinct_keys(left * width + right)
    return TruePairs(keys, width, np.bincount(keys // width, minlength=len(ids[0])))


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """Each step has a score, and adds so many `pairs` at a threshold under it. It leaves `fewer` groups."""

    scores: Floats
    pairs: Floats
    fewer: Ints

    @classmethod
    def of_groups(cls, matcher: Matcher) -> Self:
        of_rows = matcher.nodes.of_rows[0]
        sizes = np.bincount(of_rows[of_rows >= 0], minlength=len(matcher.nodes))
        merges, copied = matcher.dendrogram.merges(sizes), np.flatnonzero(sizes > 1)
        scores = np.append(merges.scores, matcher.copies[copied])
        pairs = np.append(merges.pairs, sizes[copied] * (sizes[copied] - 1) / 2)
        fewer = np.append(np.ones(len(merges.scores), np.int64), sizes[copied] - 1)
        return cls(scores, pairs, fewer)

    @classmethod
    def of_pairs(cls, scores: Floats) -> Self:
        return cls(scores, np.ones(len(scores)), np.zeros(len(scores), np.int64))

    def passing(self, threshold: float) -> Floats:
        return np.asarray(self.scores + ALLOWANCE >= threshold, np.float64)

    def matched(self, threshold: float) -> int:
        return int(self.passing(threshold) @ self.pairs)

    def warnings(self, matcher: Matcher, threshold: float) -> list[str]:
        """Notices. Those who have given answers know of `--ask`."""
        low, high = max(threshold - _REACH, threshold / 2), min(threshold + _REACH, (1 + threshold) / 2)
        most, least = (matcher.records.peers.sum(self.matched(each)) for each in (low, high))
        advice = "a few answers would settle it: try --ask 20"
        if len(matcher.labels.same) or matcher.model.correction is not None or most < _FEWEST_PAIRS:
            return []
        if matcher.scores.overturned > _MUCH:
            return [f"this table is unlike those that the matcher knows, and its passes disagree; {advice}"]
        if most - least > _MUCH * most:
            counts = f"{most:,} pairs match at {low:.2g}, and {least:,} at {high:.2g}"
            return [f"the result hangs on the threshold: {counts}; {advice}"]
        return []

    def qualities(self, thresholds: Sequence[float], quality_at: Callable[[float], Quality]) -> list[Quality]:
        """`quality_at` takes the least score that passes. Thresholds that no score parts share a call."""
        steps, known = np.searchsorted(np.sort(self.scores + ALLOWANCE), thresholds).tolist(), {}
        for step, threshold in zip(steps, thresholds, strict=True):
            if step not in known:
                known[step] = quality_at(max(threshold - ALLOWANCE, ALLOWANCE))
        return [known[step] for step in steps]
