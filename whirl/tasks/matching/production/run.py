"""Runs a join or a dedupe with all that was ordered around it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial

from whirl.errors import WhirlError
from whirl.formats.atomic import all_or_none, require_writable
from whirl.formats.paths import StrPath, shown
from whirl.formats.writing import refuse_to_overwrite
from whirl.reports.matching import THRESHOLDS, MatchingReport, write_matching_report
from whirl.reports.page import check_page
from whirl.similarity.learned.kinds import KINDS
from whirl.similarity.learned.laws import NO_LAWS
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.model_text import Saved
from whirl.support.runtime import Progress, Runtime, available_cores
from whirl.tasks.matching.choices import Choices
from whirl.tasks.matching.dedupe import Dedupe
from whirl.tasks.matching.join import Join
from whirl.tasks.matching.learned import LearnedDedupe, LearnedJoin
from whirl.tasks.matching.matched import Matched
from whirl.tasks.matching.production import asking
from whirl.tasks.matching.production.answers import Answers, read_answers, sources_in
from whirl.tasks.matching.production.finding import Finder
from whirl.tasks.matching.production.ids import BothIds, ids_of
from whirl.tasks.matching.production.models import saved_of, write_model
from whirl.tasks.matching.production.orders import Orders
from whirl.tasks.matching.production.outcomes import Outcomes
from whirl.tasks.matching.production.reporting import Reporter
from whirl.tasks.matching.production.reshaping import Reshaper
from whirl.tasks.matching.production.truth import TrueEntities, TruePairs, read_entities, read_pairs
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
        self._truth: TrueEntities | TruePairs | None = None
        self._reshaper: Reshaper | None = None
        self._sources = sources_in(orders.answers)
        if not orders.are_any:
            return
        self._require_room(output)
        if orders.report is not None:
            check_page(orders.report)
        if orders.truth is not None:
            is_join = isinstance(job, Join)
            self._truth = (
                read_pairs(orders.truth, self._ids) if is_join else read_entities(orders.truth, self._ids[0])
            )
        self._reshaper = Reshaper(orders, self._ids, self._fields)
        given = self._sources
        if orders.review:
            from whirl.tasks.matching.production.review import require_reviewable

            require_reviewable(given[-1])
            given = given if os.path.exists(os.path.expanduser(str(given[-1]))) else given[:-1]
        self._obey(read_answers(given, self._ids))
        if output is not None:
            asking.refuse_to_lose_answers(output, self._ids, self._answers)

    def fit(self) -> None:
        """The long part of a review, which draws no progress."""
        if self._orders.review:
            self._matcher()

    def review(self) -> None:
        if self._orders.review:
            from whirl.tasks.matching.production.review import review

            choose = partial(asking.next_questions, self._matcher(), self._learned.criteria.schema, self._ids)
            with Runtime(self._threads or available_cores()).active():
                self._obey(review(self._sources[-1], choose, self._ids, self._sources[:-1]))

    def result(self, guard: bool = False) -> Matched:
        """With `guard`, questions are made safe for a CSV file."""
        job = self.job
        result = job.result(self._threads, self._progress)
        if self._reshaper is not None:
            if isinstance(job, Dedupe):
                result = self._reshaper.of_groups(result, job.groups, result._scores)
            else:
                result = self._reshaper.of_pairs(result, job.rows, result._scores, job.keep_unmatched)
            result.changes = self._reshaper.changes
        if isinstance(truth := self._truth, TrueEntities) and isinstance(job, Dedupe):
            result.quality = truth.quality(job.groups)
        elif isinstance(truth, TruePairs) and isinstance(job, Join):
            result.quality = truth.quality(*job.rows)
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

    def _with_learning(self, job: LearnedDedupe | LearnedJoin, result: Matched, guard: bool) -> Matched:
        space, orders, truth = job.fitted(self._threads, self._progress), self._orders, self._truth
        matcher, schema = space.matcher, job.criteria.schema
        if isinstance(job, LearnedDedupe):
            assert not isinstance(truth, TruePairs)
            outcomes, groups = Outcomes.of_groups(matcher, truth), job.groups
        else:
            assert job.offered is not None and not isinstance(truth, TrueEntities)
            outcomes, groups = Outcomes.of_pairs(job.offered, truth), None
        qualities, quality = outcomes.qualities(THRESHOLDS), result.quality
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
            if isinstance(job := self._learned, Join) and job.one_to_one:
                asking.require_one_partner(answers, self._ids)
            self.job = replace(job, criteria=replace(job.criteria, laws=asking.laws_of(answers)))

    def _require_room(self, output: StrPath | None) -> None:
        """No file that is written may be one that is read, or another that is written."""
        orders, criteria = self._orders, self.job.criteria
        kept = list(
            _paths([criteria.left.path, criteria.right.path, *self._sources, orders.truth, orders.previous])
        )
        for path in _paths([output, orders.report, orders.save_model]):
            require_writable(os.path.expanduser(path))
            refuse_to_overwrite(
                path, [*kept, *_paths([self._choices.model] if path is not orders.save_model else [])]
            )
            if any(os.path.realpath(path) == os.path.realpath(other) for other in kept):
                raise WhirlError(f"{shown(path)} is named for two things", hint="give each a file of its own")
            kept.append(path)


def _paths(sources: Iterable[object]) -> Iterable[StrPath]:
    return (source for source in sources if isinstance(source, str | os.PathLike))
