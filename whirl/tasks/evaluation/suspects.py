"""The labeled rows whose labels are probably wrong, and where they are in the user's files."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, offsets_of
from whirl.jobs.programs import fresh_names
from whirl.result import Result
from whirl.tasks.classification.outcomes import OneLabel, Outcome, Ranking, SeveralLabels
from whirl.tasks.evaluation.slips import chances_of_slips
from whirl.tasks.learning.tables import Labeled, Pooled, Texts

_PROBABLE = 0.5


def name_of(column: Texts) -> str:
    if isinstance(column, Pooled):
        return " + ".join(map(name_of, column.parts))
    return column.source.path or column.title


@dataclass(frozen=True, eq=False)
class Suspects:
    """The likeliest first. `rows` are positions in the table of `labeled`."""

    labeled: Labeled
    rows: Ints
    suggested: pa.Array
    chances: Floats

    @classmethod
    def of(cls, labeled: Labeled, outcome: Outcome, separator: str | None) -> "Suspects":
        """`outcome` tested each labeled row once."""
        examples, has_label = (
            np.concatenate(outcome.rows),
            np.flatnonzero(arrow.validity(labeled.label.cells)),
        )
        if isinstance(outcome, OneLabel):
            chances = chances_of_slips(labeled.labels[examples], outcome.ranking)
            found = _probable(examples, chances)
            suggested = labeled.classes.take(arrow.from_numpy(outcome.ranking.labels[found, 0]))
            return cls(labeled, has_label[examples[found]], suggested, chances[found])
        assert isinstance(outcome, SeveralLabels) and separator is not None
        known = slice(len(labeled.names))
        sets = np.concatenate(outcome.truths)[:, known]
        by_label = _chances_by_label(sets, np.concatenate(outcome.chances)[:, known])
        found = _probable(examples, by_label.max(axis=1))
        suggested = _written(sets[found] ^ (by_label[found] >= _PROBABLE), labeled.names, separator)
        # The rows of one text are one example, for which the first stands.
        texts = labeled.texts.take(arrow.from_numpy(examples[found]))
        firsts = arrow.to_numpy(pc.index_in(texts, labeled.column.texts.take(arrow.from_numpy(has_label))))
        return cls(labeled, has_label[firsts], suggested, by_label[found].max(axis=1))

    def places(self) -> dict[str, pa.Array]:
        """Each one's `row`, from 1; and its `file`, if there are several."""
        if not isinstance(column := self.labeled.column, Pooled):
            return {"row": arrow.from_numpy(self.rows + 1)}
        starts = offsets_of(np.array([part.source.count for part in column.parts]))
        parts = np.searchsorted(starts, self.rows, side="right") - 1
        files = arrow.from_strings(list(map(name_of, column.parts))).take(arrow.from_numpy(parts))
        return {"file": files, "row": arrow.from_numpy(self.rows - starts[parts] + 1)}

    def result(self) -> Result:
        table, places = self.labeled.column.source.table.take(arrow.from_numpy(self.rows)), self.places()
        *first, last = fresh_names([*places, "suggested"], table.column_names)
        columns = [*places.values(), *table.columns, self.suggested]
        return Result.of(pa.Table.from_arrays(columns, [*first, *table.column_names, last]), self.chances)


def _probable(examples: Ints, chances: Floats) -> Ints:
    return np.lexsort([examples, -chances])[: np.count_nonzero(chances >= _PROBABLE)]


def _chances_by_label(sets: Mask, scores: Floats) -> Floats:
    """Whether a row has a label is a question with two answers. A label's only row is not judged in it."""
    is_judged = scores.any(axis=1, keepdims=True) & (sets.sum(axis=0) > 1)
    yes, chances = scores[is_judged], np.zeros(sets.shape)
    answers = np.column_stack([yes > 0.5, yes <= 0.5]).astype(np.int64)
    ranking = Ranking(answers, np.where(answers, yes[:, None], 1 - yes[:, None]))
    chances[is_judged] = chances_of_slips(sets[is_judged].astype(np.int64), ranking)
    return chances


def _written(sets: Mask, names: pa.Array, separator: str) -> pa.Array:
    labels = names.take(arrow.from_numpy(sets.nonzero()[1]))
    lists = pa.LargeListArray.from_arrays(arrow.from_numpy(offsets_of(sets.sum(axis=1))), labels)
    return pc.binary_join(lists, arrow.scalar(separator))
