"""Which labels are probably wrong, from the scores of models that did not learn from those rows.

A label is taken to come about in one of two ways: from the text, with the chances that the scores give once
they are raised to some power; or, in some share of the rows, by noise that has nothing to do with the text.
The power and the share are those under which the labels are likeliest. Bayes' rule does the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.optimize import minimize
from scipy.special import expit, softmax

from whirl.classification.evaluation.experiment import RANKED, Outcome
from whirl.classification.inputs.tables import Labeled, PooledTexts
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, offsets_of, rank_in_run
from whirl.jobs.programs import fresh_names
from whirl.result import Result

_PROBABLE = 0.5
_LEAST_SCORE, _ROWS_TO_FIT = 1e-4, 200_000
# On the log of the power, and on the log of the odds of noise.
_BOUNDS = [(-3.0, 4.0), (-9.0, 0.0)]


class Ranking(NamedTuple):
    """Each text's best labels in a row, best first. Where it has fewer, the rest are -1 and score 0."""

    labels: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class Suspects:
    """The likeliest first. `rows` are positions in the table of `labeled`."""

    labeled: Labeled
    rows: Ints
    suggested: pa.Array
    chances: Floats

    @classmethod
    def of(cls, labeled: Labeled, outcome: Outcome) -> "Suspects":
        """`outcome` tested each labeled row once."""
        examples, votes = np.concatenate(outcome.rows), outcome.votes
        has_label = np.flatnonzero(arrow.validity(labeled.label.cells))
        if labeled.sets is None:
            ranking = Ranking(np.full((len(examples), RANKED), -1), np.zeros((len(examples), RANKED)))
            places = votes.rows, rank_in_run(votes.rows)
            ranking.labels[places], ranking.scores[places] = votes.labels, votes.scores
            chances = chances_of_noise(labeled.labels[examples], ranking)
            found = _probable(examples, chances)
            suggested = labeled.classes.take(arrow.from_numpy(ranking.labels[found, 0]))
            return cls(labeled, has_label[examples[found]], suggested, chances[found])
        sets = labeled.sets[examples]
        by_label = _chances_by_label(sets, votes.table(*sets.shape))
        found = _probable(examples, by_label.max(axis=1))
        suggested = _written(
            sets[found] ^ (by_label[found] >= _PROBABLE), labeled.names, labeled.separator or ""
        )
        # The rows of one text are one example, for which the first stands.
        texts = labeled.texts.take(arrow.from_numpy(examples[found]))
        firsts = arrow.to_numpy(pc.index_in(texts, labeled.column.texts.take(arrow.from_numpy(has_label))))
        return cls(labeled, has_label[firsts], suggested, by_label[found].max(axis=1))

    def places(self) -> dict[str, pa.Array]:
        """Each one's `row`, from 1; and its `file`, if there are several."""
        if not isinstance(column := self.labeled.column, PooledTexts):
            return {"row": arrow.from_numpy(self.rows + 1)}
        starts = offsets_of(np.array([part.source.count for part in column.parts]))
        parts = np.searchsorted(starts, self.rows, side="right") - 1
        files = arrow.from_strings([part.path for part in column.parts]).take(arrow.from_numpy(parts))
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
    chances[is_judged] = chances_of_noise(sets[is_judged].astype(np.int64), ranking)
    return chances


def _written(sets: Mask, names: pa.Array, separator: str) -> pa.Array:
    labels = names.take(arrow.from_numpy(sets.nonzero()[1]))
    lists = pa.LargeListArray.from_arrays(arrow.from_numpy(offsets_of(sets.sum(axis=1))), labels)
    return pc.binary_join(lists, arrow.scalar(separator))


def chances_of_noise(labels: Ints, ranking: Ranking) -> Floats:
    """For each row, the probability that its label is noise; 0 if it is the best guess, or the only one."""
    sizes, is_own = np.bincount(labels), ranking.labels == labels[:, None]
    # A label that is not ranked gets the benefit of the doubt: the last score that is.
    last = ranking.scores[:, -1]
    own = np.where(is_own.any(axis=1), (ranking.scores * is_own).sum(axis=1), last)
    is_rival = (ranking.labels >= 0) & ~is_own
    scores = np.column_stack([own, ranking.scores, last])
    repeats = np.column_stack([np.ones(len(own)), is_rival, len(sizes) - 1 - is_rival.sum(axis=1)])
    is_judged = (sizes[labels] > 1) & (ranking.scores[:, 0] > 0)
    chances = np.zeros(len(labels))
    chances[is_judged] = _fitted(
        scores[is_judged], repeats[is_judged], sizes[labels[is_judged]] / len(labels)
    )
    return np.where(is_own[:, 0], 0.0, chances)


def _fitted(scores: Floats, repeats: Floats, shares: Floats) -> Floats:
    """A row's first score is its label's, and each stands for `repeats` labels. Noise picks by `shares`."""
    with np.errstate(divide="ignore"):
        logs, log_repeats = np.log(scores.clip(_LEAST_SCORE)), np.log(repeats)

    def likelihoods(guess: Floats, rows: Ints | slice) -> tuple[Floats, Floats]:
        """Of the label that each row has; and of having it wrongly, since noise may hit the right one."""
        from_text = softmax(np.exp(guess[0]) * logs[rows] + log_repeats[rows], axis=1)[:, 0]
        noise = expit(guess[1])
        return (1 - noise) * from_text + noise * shares[rows], noise * shares[rows] * (1 - from_text)

    sample = np.random.default_rng(0).permutation(len(shares))[:_ROWS_TO_FIT]
    best = minimize(lambda guess: -np.log(likelihoods(guess, sample)[0]).sum(), [0.0, -3.0], bounds=_BOUNDS)
    at_all, wrongly = likelihoods(best.x, slice(None))
    return wrongly / at_all
