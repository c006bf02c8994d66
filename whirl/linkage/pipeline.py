"""One run of `dedupe` or `join`: from the sources, through a scorer's program, to the result and files.

The matcher is not called from here. `result` runs the program, whose `~[learned]` (measure.py) fits it.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.relation import Relation, arrays_of
from whirl.errors import WhirlError, counted
from whirl.formats.atomic import all_or_none, require_writable
from whirl.formats.batching import batches_of
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import StrPath, is_address, shown
from whirl.jobs.inputs import Input
from whirl.linkage.clustering.constraints import NO_LABELS
from whirl.linkage.explanation import summary_of
from whirl.linkage.lookup import RecordLookup, best_rows
from whirl.linkage.matcher import Matcher
from whirl.linkage.output import Output
from whirl.linkage.programs.dedupe import DedupeProgram
from whirl.linkage.programs.formula import FormulaScorer
from whirl.linkage.programs.join import JoinProgram
from whirl.linkage.programs.learned import LearnedScorer
from whirl.linkage.records import read_fields
from whirl.linkage.report import Reporter
from whirl.linkage.result import Matched, Reasons, Sides
from whirl.linkage.review.active_learning import questions
from whirl.linkage.review.answers import NO_ANSWERS, Answers, read_answers
from whirl.linkage.review.answers_file import AnswersFile
from whirl.linkage.review.evaluation import (
    Quality,
    ThresholdCurve,
    TrueEntities,
    TruePairs,
    read_entities,
    read_pairs,
)
from whirl.linkage.review.questions import Question, questions_of, questions_table
from whirl.linkage.schema.fields import AFRESH, Schema
from whirl.linkage.schema.sources import Stacked
from whirl.linkage.scoring.model import Saved, read_model, write_model
from whirl.linkage.settings import MatchSettings, listed
from whirl.linkage.spread import Findings, SpreadDedupe
from whirl.linkage.why_not import PairExplainer
from whirl.reports.matching import THRESHOLDS, MatchingReport, write_matching_report
from whirl.reports.page import check_page
from whirl.similarity.protocols import Backend
from whirl.support import runtime
from whirl.support.runtime import Progress, Runtime, available_cores

_QUESTIONS_AT_ONCE, _ROWS_SENT = 10, 2**16


class Pipeline:
    """Making one reads and checks every file, so that a fault shows before the long work.

    For `dedupe`, `right` is `left`. The caller writes the result to `output`, if anywhere.
    """

    def __init__(
        self,
        left: Input,
        right: Input,
        settings: MatchSettings,
        progress: Progress | None = None,
        output: StrPath | None = None,
    ) -> None:
        self.settings, self._progress = settings, progress
        self._threads = settings.threads or available_cores()
        _require_room(left, right, settings, output)
        self.scorer = _scorer(left, right, settings, progress)
        self.schema = self.scorer.schema
        self.task = JoinProgram(self.scorer) if settings.link_only else DedupeProgram(self.scorer)
        self.explainer = PairExplainer(self.task)
        # Whoever read the tables tells of their notices.
        synonyms = (table for table in self.scorer.inputs if table not in (left, right))
        self.notices = [str(notice) for table in synonyms for notice in table.notices]
        self._truth: TrueEntities | TruePairs | None = None
        self._output: Output | None = None
        self._report: MatchingReport | None = None
        self._answers = NO_ANSWERS
        self.findings: Findings | None = None
        if settings.keeps_ids or settings.is_merging or settings.id is not None:
            self._read_files()

    def run(self) -> Matched:
        self.review()
        result = self.result()
        self.save()
        return result

    def fit(self) -> None:
        """Only for a review, which draws no progress: fit the matcher ahead. Otherwise `result` does."""
        if self.settings.review:
            self._learned.obey(NO_LABELS)
            self._learned.fitted()

    def review(self) -> None:
        if not self.settings.review:
            return
        from whirl.linkage.review.terminal import review

        self.fit()
        unlabelled, (*others, path) = self._learned.fitted().matcher, self.settings.answer_sources

        def next_questions(answers: Answers) -> list[Question]:
            matcher = unlabelled.with_labels(answers.labels)
            rows = questions(matcher, _QUESTIONS_AT_ONCE, answers.unsure)
            return questions_of(self.scorer.ids, rows, matcher.score(*rows), self.schema.fields)

        with Runtime(self._threads).active():
            self._obey(review(path, next_questions, self.scorer.ids, others, self.settings.one_to_one))

    def result(self, guard: bool = False) -> Matched:
        """With `guard`, questions are made safe for a CSV file."""
        found = result = self.task.result()
        notices = [*self.notices, *self._answers.notices]
        if (output := self._output) is not None:
            result, notices = output.of(result, self.task), notices + output.notices
            result.changes = output.changes
        result.notices += notices
        if self._truth is not None:
            result.quality = self._quality()
        if isinstance(self.scorer, LearnedScorer):
            with Runtime(self._threads, self._progress).active():
                result = self._with_probabilities(result, found, guard)
        result._explainer = self.explainer
        return result

    def batches(self) -> pa.RecordBatchReader:
        """The result of a dedupe whose table is spooled, from the cluster. It leaves the `findings`."""
        backend: Backend = runtime.current().backend
        task, table = self.task, self.schema.left
        sample, empty = self.schema.sample, replace(table, spool=None)
        assert isinstance(task, DedupeProgram) and sample is not None
        _, conventions = read_fields(replace(self.schema, left=sample, right=sample).stack())
        schema, naming = (
            replace(self.schema, left=empty, right=empty, sample=None),
            self.scorer.naming.left[0],
        )
        work = SpreadDedupe(schema, conventions, naming, self.settings.threshold, self._learned.model)
        batches = partial(table.batches, _ROWS_SENT)
        outcomes = backend.map_together(work, batches, -(-table.count // _ROWS_SENT))

        def results() -> Iterator[pa.RecordBatch]:
            with Runtime(self._threads, self._progress).active():
                for (grouped, findings), rows in zip(outcomes, batches(), strict=True):
                    self.findings = self.findings or findings
                    found = task.beside(rows, *grouped)
                    yield from batches_of(
                        Relation.stored("", found.column_names, arrays_of(found), grouped.scores)
                    )

        first = next(rest := results())
        return pa.RecordBatchReader.from_batches(first.schema, chain([first], rest))

    def save(self) -> None:
        with all_or_none():
            if self.settings.save_model is not None:
                model = (self.findings or self._learned.fitted().matcher).model
                write_model(Saved(self.schema.saved, model), self.settings.save_model)
            if self._report is not None and self.settings.report is not None:
                write_matching_report(self._report, self.settings.report)

    @property
    def _learned(self) -> LearnedScorer:
        assert isinstance(self.scorer, LearnedScorer)
        return self.scorer

    def _read_files(self) -> None:
        settings, given = self.settings, self.settings.answer_sources
        for ids in self.scorer.ids if settings.keeps_ids else ():
            ids.refuse_flawed_key(listed(settings.ignore))
        if (truth := settings.truth) is not None:
            self._truth = (
                read_pairs(truth, self.scorer.ids)
                if settings.link_only
                else read_entities(truth, self.scorer.ids[0])
            )
        self._output = Output(settings, self.scorer.ids, self.schema.fields)
        if settings.review:
            from whirl.linkage.review.terminal import require_reviewable

            require_reviewable(given[-1], self.scorer.ids)
            given = given[:-1] if AnswersFile(given[-1]).is_new else given
        self._obey(read_answers(given, self.scorer.ids, settings.one_to_one))

    def _obey(self, answers: Answers) -> None:
        self._answers = answers
        if len(answers):
            self._learned.obey(answers.labels)

    def _with_probabilities(self, result: Matched, found: Matched, guard: bool) -> Matched:
        """All that needs the learned matcher. The task `found` the lines that became the `result`."""
        space, settings, quality, task = self._learned.fitted(), self.settings, result.quality, self.task
        matcher, least = space.matcher, settings.threshold
        if isinstance(task, JoinProgram):
            curve, names = ThresholdCurve.of_pairs(task.offered.scores), None
        else:
            curve, groups = ThresholdCurve.of_groups(matcher), task.groups
            names = self._output.names if self._output else arrow.from_numpy(groups + 1)
        qualities = [] if quality is None else curve.qualities(THRESHOLDS, self._quality)
        if quality is not None:
            # Of equally good thresholds, the nearest to the one that was used.
            best = max(
                range(1, len(qualities)), key=lambda at: (qualities[at].f1, -abs(THRESHOLDS[at] - least))
            )
            quality = replace(quality, best_threshold=THRESHOLDS[best], best_f1=qualities[best].f1)
        if settings.report is not None:
            report = Reporter(matcher, task, found, self._answers, names).report(curve, qualities)
            self._report = replace(report, best_threshold=quality.best_threshold if quality else None)
        if settings.ask is not None:
            result = self._asked(result, matcher, settings.ask, guard)
        else:
            result.notices += curve.warnings(matcher, least)
            if settings.link_only and settings.top is None and not settings.one_to_one:
                result.notices += _on_further_partners(matcher, least)
        result.summary, result.quality = summary_of(matcher, self.schema), quality
        result._finder = partial(best_rows, RecordLookup.of(self.schema, matcher), least, names)
        return result

    def _quality(self, threshold: float | None = None) -> Quality:
        """Of the result, or of what the learned matcher would give at another threshold."""
        task, truth = self.task, self._truth
        if isinstance(task, DedupeProgram) and isinstance(truth, TrueEntities):
            return truth.quality(
                task.groups if threshold is None else self._learned.fitted().matcher.groups(threshold)
            )
        assert isinstance(task, JoinProgram) and isinstance(truth, TruePairs)
        if threshold is None:
            return truth.quality(*task.rows)
        return truth.quality(*task.offered.take(task.offered.scores >= threshold)[:2])

    def _asked(self, result: Matched, matcher: Matcher, count: int, guard: bool) -> Matched:
        left, right = rows = questions(matcher, count, self._answers.unsure)
        table = questions_table(self.scorer.ids, rows, self.schema.fields, guard)
        if len(left) != count:
            result.notices.append(f"there is nothing more to ask than {counted(len(left), 'pair')}")
        assert isinstance(result._reasons, Reasons)
        reasons = replace(
            result._reasons, left=left, right=right, otherwise="the matcher sees no chance of a match"
        )
        sides: list[Sides] = [(0, ""), (1, ""), (2, "")]
        return Matched(table, matcher.score(left, right), result.notices, result.query, sides, reasons)


def _on_further_partners(matcher: Matcher, threshold: float) -> list[str]:
    """A join gives each left row one partner."""
    (pairs, probabilities), nodes = matcher.matches, matcher.nodes
    lefts, rights = nodes.by_side(pairs.take(probabilities >= threshold))
    copies = np.bincount(nodes.of_rows[1] + 1, minlength=len(nodes) + 1)[1:]
    count = int((np.bincount(lefts, copies[rights], len(nodes) + 1)[nodes.of_rows[0]] > 1).sum())
    rows = counted(count, "left row")
    notice = f"{rows} had further partners that scored {threshold:g} or more; --top 10 shows them"
    return [notice] if count else []


def _scorer(
    left: Input, right: Input, settings: MatchSettings, progress: Progress | None
) -> FormulaScorer | LearnedScorer:
    if not settings.is_learned:
        return FormulaScorer(Schema.as_named(left, right, settings), settings, progress)
    fields, model = (None, None) if settings.model is None else read_model(settings.model)
    if model is not None and (model.probing is not None) != settings.link_only:
        raise WhirlError(f"the model was made by {'dedupe' if settings.link_only else 'join'}", hint=AFRESH)
    if model is not None and model.meaning is not None and left.spool is not None:
        left = right = left.take(np.arange(left.count))
    return LearnedScorer(Schema.chosen(left, right, settings, fields), settings, progress, model)


def _require_room(left: Input, right: Input, settings: MatchSettings, output: StrPath | None) -> None:
    """No file that is written may be one that is read, or another that is written."""

    def real(path: StrPath) -> str:
        return os.path.realpath(os.path.expanduser(path))

    tables = [table for table, _ in left.parts.values()] if isinstance(left, Stacked) else [left, right]
    kept = [*(table.path for table in tables if table.path), *settings.files_read]
    # A model may be saved over the one that it came from.
    model = [] if settings.model is None else [settings.model]
    file = None if output is None or is_address(output) else output
    for path, also in ((file, model), (settings.report, model), (settings.save_model, [])):
        if path is not None:
            require_writable(os.path.expanduser(path))
            refuse_to_overwrite(path, [*kept, *also])
            if real(path) in map(real, kept):
                raise WhirlError(f"{shown(path)} is named for two things", hint="give each its own file")
            kept.append(path)
    if settings.report is not None:
        check_page(settings.report)
