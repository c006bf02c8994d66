"""Runs a join or a dedupe with all that was ordered around it."""

import os
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from whirl.errors import WhirlError
from whirl.formats.atomic import all_or_none, require_writable
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import StrPath, shown
from whirl.reports.matching import THRESHOLDS, MatchingReport, write_matching_report
from whirl.reports.page import check_page
from whirl.similarity.learned.kinds import KINDS
from whirl.similarity.learned.laws import NO_LAWS
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.merges import groups_at
from whirl.similarity.learned.model_text import Saved
from whirl.support.runtime import Progress, Runtime, available_cores
from whirl.tasks.matching.choices import Choices
from whirl.tasks.matching.dedupe import Dedupe
from whirl.tasks.matching.join import Join
from whirl.tasks.matching.learned import LearnedDedupe, LearnedJoin
from whirl.tasks.matching.matched import Matched
from whirl.tasks.matching.production import asking
from whirl.tasks.matching.production.answers import Answers, read_answers, sources_in
from whirl.tasks.matching.production.answers_file import AnswersFile
from whirl.tasks.matching.production.finding import Finder
from whirl.tasks.matching.production.ids import BothIds, ids_of
from whirl.tasks.matching.production.models import saved_of, write_model
from whirl.tasks.matching.production.orders import Orders
from whirl.tasks.matching.production.outcomes import Outcomes
from whirl.tasks.matching.production.reporting import Reporter
from whirl.tasks.matching.production.reshaping import Reshaper
from whirl.tasks.matching.production.truth import Quality, TrueEntities, TruePairs, read_entities, read_pairs
from whirl.tasks.matching.schema import Choice


class Production:
    """Making one reads and checks every file, so that a fault shows before the long work.

    The steps are `fit`, `review`, `result` and `save`. The caller writes the result to `output`, if anywhere.
    """

    def __init__(
        self,
        job: Dedupe | Join,
        choices: Choices,
        orders: Orders,
        threads: int | None,
        progress: Progress | None = None,
        output: StrPath | None = None,
    ) -> None:
        self.job, self._choices, self._orders = job, choices, orders
        self._threads, self._progress = threads, progress
        self._saved: Saved | None = None
        self._report: MatchingReport | None = None
        self._entities: TrueEntities | None = None
        self._true_pairs: TruePairs | None = None
        self._reshaper: Reshaper | None = None
        self._sources = sources_in(orders.answers)
        self._require_room(output)
        if orders.are_any:
            self._read_files()

    def fit(self) -> None:
        """The long part of a review, which draws no progress."""
        if self._orders.review:
            self._matcher()

    def review(self) -> None:
        if self._orders.review:
            from whirl.tasks.matching.production.review import review

            choose = partial(asking.next_questions, self._matcher(), self._learned.criteria.schema, self._ids)
            with Runtime(self._threads or available_cores()).active():
                self._obey(
                    review(self._sources[-1], choose, self._ids, self._sources[:-1], self._is_one_to_one)
                )

    def result(self, guard: bool = False) -> Matched:
        """With `guard`, questions are made safe for a CSV file."""
        job, reshaper = self.job, self._reshaper
        result = job.result(self._threads, self._progress)
        if reshaper is not None:
            if isinstance(job, Dedupe):
                result = reshaper.of_groups(result, job.groups)
                result.quality = None if self._entities is None else self._entities.quality(job.groups)
            else:
                result = reshaper.of_pairs(result, job.rows, job.keep_unmatched)
                result.quality = None if self._true_pairs is None else self._true_pairs.quality(*job.rows)
            result.changes = reshaper.changes
            result.notices = [*result.notices, *self._answers.notices, *reshaper.notices]
        if not isinstance(job, LearnedDedupe | LearnedJoin):
            return result
        with Runtime(self._threads or available_cores(), self._progress).active():
            return self._with_learning(job, result, guard)

    def save(self) -> None:
        with all_or_none():
            if self._saved is not None and self._orders.save_model is not None:
                write_model(self._saved, self._orders.save_model)
            if self._report is not None and self._orders.report is not None:
                write_matching_report(self._report, self._orders.report)

    def _read_files(self) -> None:
        orders, given, ignored = self._orders, self._sources, self._choices.ignore
        if orders.use_kept_ids:
            for ids in self._ids:
                ids.refuse_flawed_key([ignored] if isinstance(ignored, str) else ignored)
        if orders.truth is not None and isinstance(self.job, Join):
            self._true_pairs = read_pairs(orders.truth, self._ids)
        elif orders.truth is not None:
            self._entities = read_entities(orders.truth, self._ids[0])
        self._reshaper = Reshaper(orders, self._ids, self._fields)
        if orders.review:
            from whirl.tasks.matching.production.review import require_reviewable

            require_reviewable(given[-1], self._ids)
            given = given[:-1] if AnswersFile(given[-1]).is_new else given
        self._obey(read_answers(given, self._ids, self._is_one_to_one))

    def _outcomes(self, job: LearnedDedupe | LearnedJoin, matcher: Matcher) -> tuple[Outcomes, list[Quality]]:
        """And the quality at each of `THRESHOLDS`, if there is a truth."""
        entities, pairs, qualities = self._entities, self._true_pairs, []
        if isinstance(job, LearnedDedupe):
            outcomes = Outcomes.of_groups(matcher)
            if entities is not None:
                qualities = outcomes.qualities(
                    THRESHOLDS, lambda least: entities.quality(groups_at(matcher, least))
                )
            return outcomes, qualities
        offered = job.offered
        outcomes = Outcomes.of_pairs(offered)
        if pairs is not None:
            qualities = outcomes.qualities(
                THRESHOLDS,
                lambda least: pairs.quality(
                    offered.left, np.where(offered.scores >= least, offered.right, -1)
                ),
            )
        return outcomes, qualities

    def _with_learning(self, job: LearnedDedupe | LearnedJoin, result: Matched, guard: bool) -> Matched:
        space, orders, quality = job.fitted(self._threads, self._progress), self._orders, result.quality
        matcher, schema = space.matcher, job.criteria.schema
        groups = job.groups if isinstance(job, LearnedDedupe) else None
        outcomes, qualities = self._outcomes(job, matcher)
        if quality is not None:
            # Of equally good thresholds, the nearest to the one that was used.
            best = max(
                range(1, len(qualities)), key=lambda at: (qualities[at].f1, -abs(THRESHOLDS[at] - job.least))
            )
            quality = replace(quality, best_threshold=THRESHOLDS[best], best_f1=qualities[best].f1)
        names = self._reshaper and self._reshaper.names
        self._saved = saved_of(matcher.model, schema, job.criteria.exact)
        if orders.report is not None:
            reporter = Reporter(matcher, schema, self._ids, self._answers, groups, names)
            self._report = reporter.report(job.headline, job.least, outcomes, qualities)
        if orders.ask is not None:
            result = asking.asked(result, matcher, schema, self._ids, self._answers, orders.ask, guard)
        result.quality, result.expected = quality, outcomes.expected(job.least)
        result._finder = Finder(space, job.criteria, job.least, groups, names)
        return result

    @cached_property
    def _ids(self) -> BothIds:
        return ids_of(self.job.criteria.left, self.job.criteria.right, self._choices.id)

    @property
    def _learned(self) -> LearnedDedupe | LearnedJoin:
        assert isinstance(self.job, LearnedDedupe | LearnedJoin)
        return self.job

    @property
    def _is_one_to_one(self) -> bool:
        return isinstance(self.job, Join) and self.job.one_to_one

    @property
    def _fields(self) -> list[Choice]:
        if isinstance(self.job, LearnedDedupe | LearnedJoin):
            return self.job.criteria.schema.choices
        return [Choice([left], [right], KINDS["text"]) for left, right in self.job.criteria.compared]

    def _matcher(self) -> Matcher:
        """Before any answers. The job keeps its database, so that it learns only once."""
        job = self._learned
        self.job = job = replace(job, criteria=replace(job.criteria, laws=NO_LAWS))
        return job.fitted(self._threads, self._progress).matcher

    def _obey(self, answers: Answers) -> None:
        self._answers = answers
        if len(answers):
            job = self._learned
            self.job = replace(job, criteria=replace(job.criteria, laws=asking.laws_of(answers)))

    def _require_room(self, output: StrPath | None) -> None:
        orders, criteria = self._orders, self.job.criteria
        kept = [*filter(None, [criteria.left.path, criteria.right.path]), *orders.files]
        # A model may be saved over the one that it came from.
        model = [self._choices.model] if isinstance(self._choices.model, str | os.PathLike) else []
        for path, also in ((output, model), (orders.report, model), (orders.save_model, [])):
            if path is not None:
                require_writable(os.path.expanduser(path))
                refuse_to_overwrite(path, [*kept, *also])
                if _real(path) in map(_real, kept):
                    raise WhirlError(f"{shown(path)} is named for two things", hint="give each its own file")
                kept.append(path)
        if orders.report is not None:
            check_page(orders.report)


def _real(path: StrPath) -> str:
    return os.path.realpath(os.path.expanduser(path))
