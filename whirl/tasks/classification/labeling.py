"""Apply a classifier to a table, batch by batch."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Mask, rank_in_run
from whirl.errors import WhirlError, counted
from whirl.jobs.programs import fresh_names
from whirl.jobs.sheets import as_no_formula
from whirl.jobs.tally import Tally
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result
from whirl.tasks.classification.asking import worth_asking
from whirl.tasks.classification.calibration import LIKELY
from whirl.tasks.classification.trained import Titled, Trained
from whirl.tasks.learning.model import Votes
from whirl.tasks.learning.progress import within
from whirl.tasks.learning.tables import Texts

REJECTED = "rejected"
_BATCH_ROWS, _BATCH_CELLS = 2**15, 2**22


@dataclass(frozen=True)
class Wishes:
    """Which labels to give, and how. The fields are the options of `whirl classify`."""

    top: int | None = None
    least: float | None = None
    why: bool = False
    calibrate: bool = False
    precision: float | None = None
    reject: float | None = None


@dataclass(eq=False)
class Labeling:
    """One run. `tally`, `sources` and `unsure` sum up each row's best label, as the rows are given out."""

    classifier: Trained | Titled
    test: Texts
    wishes: Wishes
    tally: Tally = field(default_factory=Tally)
    sources: Counter[str] = field(default_factory=Counter)
    unsure: int = 0

    def __post_init__(self) -> None:
        wishes, several, classes = self.wishes, self.classifier.is_multi_label, len(self.classifier.classes)
        self._top = min(wishes.top or (classes if several else 1), classes)
        self._least = LIKELY * several if wishes.least is None else wishes.least
        self._is_calibrated = wishes.calibrate or wishes.precision is not None
        if wishes.calibrate:
            self._trained.calibration  # noqa: B018  Before any output.
        self._least_fit = self._trained.calibration.least_fit(wishes.reject) if wishes.reject else None
        self._cut = None if wishes.precision is None else self._trained.calibration.cut(wishes.precision)
        if wishes.precision is not None:
            self._least = max(self._least, self._cut.least if self._cut else np.inf)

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
        short = f"only {counted(len(rows), 'text')} of {self.test.title} can be asked about"
        return Result.of(table, votes.scores, [*self.classifier.notices, *[short] * (len(rows) < count)])

    @property
    def notices(self) -> list[str]:
        """Complete once all the rows have been given out."""
        notices, precision, reject = list(self.classifier.notices), self.wishes.precision, self.wishes.reject
        if precision is not None and self._cut is None:
            notices.append(
                f"held-out examples do not show {100 * precision:g}% precision at any score, so no row is"
                " labeled; give more examples, or ask for less"
            )
        elif precision is not None and self._cut:
            total, kept = self.tally.total, self.tally.total - self.unsure
            notices.append(
                f"at {100 * precision:g}% precision, {kept:,} of {counted(total, 'row')}"
                f" ({kept / max(total, 1):.1%}) are labeled: held-out examples that scored"
                f" {self._cut.least:.3f} or more were {self._cut.precision:.1%} right"
            )
        if reject and (held := len(self._trained.calibration.fits)) + 1 < 1 / reject:
            notices.append(f"{counted(held, 'held-out example')} are too few to reject {100 * reject:g}%")
        return notices

    @property
    def _trained(self) -> Trained:
        if isinstance(self.classifier, Titled):
            raise WhirlError(
                "a model made from titles has no examples for `calibrate`, `precision` or `reject`",
                hint="use `min`, or label some texts (`ask` chooses them) and learn from those",
            )
        return self.classifier

    def _labeled_batches(self) -> Iterator[tuple[pa.Table, Floats]]:
        source, done = self.test.source, 0
        for table in source.batches(max(min(_BATCH_ROWS, _BATCH_CELLS // len(self.classifier.classes)), 1)):
            with within(slice(done, done + len(table)), source.count, "classifying"):
                texts = self.test.among(table).texts
                votes, is_sure = self._decided(texts)
                sources, numbers = np.unique(votes.sources, return_inverse=True)
                added = {
                    "predicted": self.classifier.classes.take(arrow.from_numpy(votes.labels, is_sure)),
                    "source": arrow.from_strings(sources.tolist()).take(arrow.from_numpy(numbers)),
                }
                if self.wishes.why:
                    lines = self.classifier.why(texts, votes)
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
        if self._least_fit is not None:
            is_unfit = (self._trained.model.fits(texts) < self._least_fit)[votes.rows] | (votes.scores == 0)
            votes, is_sure = (
                votes._replace(sources=np.where(is_unfit, REJECTED, votes.sources)),
                is_sure & ~is_unfit,
            )
        self.tally.add(votes.scores[is_best])
        sources, counts = np.unique(votes.sources[is_best], return_counts=True)
        self.sources.update(dict(zip(sources.tolist(), counts.tolist(), strict=True)))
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
