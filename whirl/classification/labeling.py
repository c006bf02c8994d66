"""Apply a classifier to a table, batch by batch; or choose the rows whose labels would teach it most."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.classification.classifier import Classifier
from whirl.classification.inputs.tables import Texts
from whirl.classification.learners.base import LIKELY, Votes
from whirl.classification.progress import within
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run
from whirl.errors import counted
from whirl.jobs.programs import fresh_names
from whirl.jobs.sheets import as_no_formula
from whirl.jobs.tally import Tally
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result
from whirl.support import runtime

REJECTED = "rejected"
_BATCH_ROWS, _BATCH_CELLS = 2**15, 2**22
# Each earlier question about the same two classes counts as this much more of a margin.
_REPETITION = 0.05


@dataclass(frozen=True)
class LabelOptions:
    """Which labels to give, and how. All but the last are options of `whirl classify`."""

    top: int | None = None
    least: float | None = None
    why: bool = False
    calibrate: bool = False
    precision: float | None = None
    reject: float | None = None
    shows_source: bool = True


@dataclass(eq=False)
class Labeling:
    """One run. `tally`, `sources`, `labels` and `unsure` sum up each row's best label, as it is given out."""

    classifier: Classifier
    test: Texts
    options: LabelOptions
    tally: Tally = field(default_factory=Tally)
    sources: Counter[str] = field(default_factory=Counter)
    labels: Counter[int] = field(default_factory=Counter)
    unsure: int = 0

    def __post_init__(self) -> None:
        options, several = self.options, self.classifier.is_multi_label
        class_count = len(self.classifier.classes)
        self._top = min(options.top or (class_count if several else 1), class_count)
        self._least = (LIKELY if several else 0) if options.least is None else options.least
        self._is_calibrated = options.calibrate or options.precision is not None
        if options.calibrate:
            self.classifier.calibration()  # Before any output.
        self._least_typicality = (
            self.classifier.calibration().least_typicality(options.reject) if options.reject else None
        )
        self._threshold = (
            None if options.precision is None else self.classifier.calibration().threshold(options.precision)
        )
        if options.precision is not None:
            self._least = max(self._least, self._threshold.least if self._threshold else np.inf)

    def result(self) -> Result:
        """Every test row, in order: a line for each of its labels that is sure enough, or a blank one."""
        tables, scores = zip(*self._labeled_batches(), strict=True)
        return Result.of(pa.concat_tables(tables), np.concatenate(scores), self.notices)

    def batches(self) -> pa.RecordBatchReader:
        """The same, as a stream."""
        readers = (Result.of(*batch).batches() for batch in self._labeled_batches())
        first = next(readers)
        return pa.RecordBatchReader.from_batches(first.schema, chain(first, chain.from_iterable(readers)))

    def questions(self, count: int, label: str, as_csv: bool = False) -> Result:
        """The rows most worth labeling, each with its best guess, and a column for the answer."""
        rows = arrow.from_numpy(worth_asking(self.classifier, self.test.texts, count))
        votes = self.classifier.vote(self.test.texts.take(rows), 1, self._is_calibrated)
        table = self.test.source.table.take(rows)
        guesses = self.classifier.classes.take(arrow.from_numpy(votes.labels, votes.scores > 0))
        table = table.append_column(fresh_names(["predicted"], [*table.column_names, label])[0], guesses)
        if not self.test.source.has(label):
            table = table.append_column(label, pa.nulls(len(rows), arrow.TEXT))
        if as_csv:
            table = _for_a_spreadsheet(table)
        notices = list(self.classifier.notices)
        if len(rows) < count:
            notices.append(f"only {counted(len(rows), 'text')} of {self.test.title} can be asked about")
        return Result.of(table, votes.scores, notices)

    @property
    def notices(self) -> list[str]:
        """Complete once all the rows have been given out."""
        notices = list(self.classifier.notices)
        precision = self.options.precision
        reject = self.options.reject
        if precision is not None and self._threshold is None:
            notices.append(
                f"held-out examples do not show {100 * precision:g}% precision at any score, so no row is"
                " labeled; give more examples, or ask for less"
            )
        elif precision is not None and self._threshold:
            total, kept = self.tally.total, self.tally.total - self.unsure
            notices.append(
                f"at {100 * precision:g}% precision or more, {kept:,} of {counted(total, 'row')}"
                f" ({kept / max(total, 1):.1%}) are labeled: held-out examples that scored"
                f" {self._threshold.least:.3f} or more were {self._threshold.precision:.1%} right"
            )
        if reject and (held := len(self.classifier.calibration().typicality)) + 1 < 1 / reject:
            notices.append(f"{counted(held, 'held-out example')} are too few to reject {100 * reject:g}%")
        return notices

    def _labeled_batches(self) -> Iterator[tuple[pa.Table, Floats]]:
        source, done = self.test.source, 0
        for table in source.batches(max(min(_BATCH_ROWS, _BATCH_CELLS // len(self.classifier.classes)), 1)):
            with within(slice(done, done + len(table)), source.count, "classifying"):
                texts = self.test.among(table).texts
                votes, is_sure = self._decided(texts)
                added = {"predicted": self.classifier.classes.take(arrow.from_numpy(votes.labels, is_sure))}
                if self.options.shows_source:
                    sources, numbers = np.unique(votes.sources, return_inverse=True)
                    added["source"] = arrow.from_strings(sources.tolist()).take(arrow.from_numpy(numbers))
                if self.options.why:
                    lines = self.classifier.learner.why(texts, votes)
                    added["why"] = arrow.from_strings([line or None for line in lines])
            columns = [*table.take(arrow.from_numpy(votes.rows)).columns, *added.values()]
            names = [*source.names, *fresh_names(list(added), source.names)]
            done += len(table)
            yield pa.Table.from_arrays(columns, names), votes.scores

    def _decided(self, texts: pa.Array) -> tuple[Votes, Mask]:
        """The votes that get a line, and which of them are sure enough to show their label."""
        votes = self.classifier.vote(texts, self._top, self._is_calibrated)
        is_best, is_sure = rank_in_run(votes.rows) == 0, votes.scores >= self._least - ALLOWANCE
        # The majority's label rests on nothing, so it is unsure at any `min`.
        is_sure &= (votes.scores > 0) | (not self._least)
        if self._least_typicality is not None:
            is_atypical = (self.classifier.learner.typicality(texts) < self._least_typicality)[votes.rows] | (
                votes.scores == 0
            )
            votes = votes._replace(sources=np.where(is_atypical, REJECTED, votes.sources))
            is_sure &= ~is_atypical
        self.tally.add(votes.scores[is_best])
        self.sources.update(votes.sources[is_best].tolist())
        self.labels.update(votes.labels[is_best].tolist())
        self.unsure += int((is_best & ~is_sure).sum())
        return votes.take(is_best | is_sure), is_sure[is_best | is_sure]


def _for_a_spreadsheet(table: pa.Table) -> pa.Table:
    columns = [
        as_no_formula(cells.combine_chunks().cast(arrow.TEXT))
        if cells.type in (pa.string(), arrow.TEXT)
        else cells
        for cells in table.columns
    ]
    return pa.Table.from_arrays(columns, as_no_formula(arrow.from_strings(table.column_names)).to_pylist())


def worth_asking(classifier: Classifier, texts: pa.Array, count: int) -> Ints:
    """Rows, most wanted first: those that are closest to a tie, spread over the pairs of classes that tie.

    None is blank, or has the text of an example or of an earlier row.
    """
    # An apostrophe may have kept a spreadsheet from taking the text for a formula.
    plain = pc.utf8_ltrim(texts, "'")
    is_example = arrow.to_numpy(pc.is_in(plain, pc.utf8_ltrim(classifier.learner.training.texts, "'")))
    rows = np.flatnonzero(arrow.validity(texts) & ~is_example)
    codes = pc.dictionary_encode(plain.take(arrow.from_numpy(rows))).indices
    rows = rows[np.unique(arrow.to_numpy(codes), return_index=True)[1]]
    margins, rivals = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
    for part in runtime.slices(len(rows), max(_BATCH_CELLS // len(classifier.classes), 1)):
        margins[part], rivals[part] = _closest_calls(classifier, texts.take(arrow.from_numpy(rows[part])))
    order = np.lexsort([margins, rivals])
    margins[order] += _REPETITION * rank_in_run(rivals[order])
    return rows[np.argsort(margins, kind="stable")[:count]]


def _closest_calls(classifier: Classifier, texts: pa.Array) -> tuple[Floats, Ints]:
    """Each text's smallest margin, and a number for the classes that it lies between."""
    class_count = len(classifier.classes)
    scores = classifier.vote(texts, class_count, classifier.has_examples).table(len(texts), class_count)
    if classifier.is_multi_label or class_count == 1:
        margins = 2 * np.abs(scores - LIKELY)
        return margins.min(axis=1), margins.argmin(axis=1)
    best = np.sort(np.argpartition(scores, -2, axis=1)[:, -2:], axis=1)
    one, other = np.take_along_axis(scores, best, axis=1).T
    return np.abs(one - other), best[:, 0] * class_count + best[:, 1]
