"""Gathers what the page of `--report` shows. It takes samples, so the page is small for any table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, best_first, group, sort_order
from whirl.reports import matching as page
from whirl.similarity.learned.levels import BLANK, CONFLICTS, LEVELS
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.questions import doubtful
from whirl.similarity.learned.telling import BIT, testimony_on
from whirl.tasks.matching.learned_summary import upset_of
from whirl.tasks.matching.production.answers import SIDES, Answers
from whirl.tasks.matching.production.ids import BothIds, places_of
from whirl.tasks.matching.production.outcomes import Outcomes
from whirl.tasks.matching.production.questions import kept_cells, questions_of
from whirl.tasks.matching.production.truth import Quality
from whirl.tasks.matching.schema import Schema

_BINS, _PAIRS, _GROUPS, _MEMBERS = 50, 150, 40, 12
# A group that holds together better than this is in no doubt.
_DOUBTFUL = 0.95


@dataclass(frozen=True, eq=False)
class Reporter:
    """A dedupe has each row's group, as a label from 0 in `groups`, and as the output has it in `names`."""

    matcher: Matcher
    schema: Schema
    ids: BothIds
    answers: Answers
    groups: Ints | None = None
    names: pa.Array | None = None

    def report(
        self, headline: str, threshold: float, outcomes: Outcomes, qualities: Sequence[Quality]
    ) -> page.MatchingReport:
        (left, right), answers, is_join = self.ids, self.answers, self.groups is None
        rows = self.matcher.nodes.rows_of(doubtful(self.matcher, _PAIRS, answers.unsure))
        answered = map(np.append, (answers.left, answers.right), answers.unsure)
        given = (
            side.texts.take(arrow.from_numpy(own)).to_pylist()
            for side, own in zip(self.ids, answered, strict=True)
        )
        report = page.MatchingReport(
            title=f"{left.table.title} and {right.table.title}"
            if is_join
            else f"Duplicates in {left.table.title}",
            headline=headline,
            task="join" if is_join else "dedupe",
            threshold=threshold,
            figures=[self._figures(outcomes, step, qualities) for step in range(len(page.THRESHOLDS))],
            histogram=np.histogram(outcomes.scores, _BINS, (0, 1), weights=outcomes.pairs)[0]
            .astype(int)
            .tolist(),
            columns=self._columns(),
            caveat=upset_of(self.schema, self.matcher),
            pairs=self._pairs(*rows, self.matcher.score(*rows)),
            ignored=dict(self.schema.ignored),
            groups=[]
            if self.groups is None or self.names is None
            else self._doubtful_groups(self.groups, self.names),
            cell_names=[left.table.names[at] for at in self._shown],
            answers=list(map(page.Answer, *given, answers.same.tolist() + [None] * len(answers.unsure[0]))),
        )
        return replace(report, records=[self._records(report, side) for side in range(2)])

    def _records(self, report: page.MatchingReport, side: int) -> page.Records:
        ids, keys = (
            self.ids[side],
            list(dict.fromkeys(str(one[side]) for one in (*report.asked, *report.answers))),
        )
        cells = kept_cells(ids, SIDES[side], places_of(arrow.from_strings(keys), ids.texts))
        return page.Records(
            list(cells), list(zip(keys, *(texts.to_pylist() for texts in cells.values()), strict=True))
        )

    @property
    def _shown(self) -> list[int]:
        return [at for choice in self.schema.choices for at in choice.left]

    def _figures(self, outcomes: Outcomes, step: int, qualities: Sequence[Quality]) -> page.Figures:
        threshold = page.THRESHOLDS[step]
        groups = (
            None
            if self.groups is None
            else len(self.groups) - int(outcomes.passing(threshold) @ outcomes.fewer)
        )
        if not qualities:
            return page.Figures(*outcomes.expected(threshold), groups)
        quality = qualities[step]
        return page.Figures(
            *outcomes.expected(threshold), groups, quality.precision, quality.recall, quality.f1
        )

    def _columns(self) -> list[page.ColumnWorth]:
        columns = []
        for choice, weights in zip(self.schema.choices, self.matcher.weights.fields, strict=True):
            levels, bits = LEVELS[choice.kind.comparison], weights.worths / BIT
            matches, others = weights.among_matches, weights.among_others
            # The matcher puts a floor under the share of a conflict, which takes the shares past the whole.
            is_raised = np.delete(others, BLANK).sum() > 1.001
            assumed = CONFLICTS.get(choice.kind.comparison) if is_raised else None
            shown = [
                page.Level(levels[at].name, bits[at], matches[at], others[at], at == assumed)
                for at in np.argsort(-weights.likenesses, kind="stable")
                if at != BLANK
            ]
            columns.append(page.ColumnWorth(self.schema.name_of(choice), choice.kind.name, shown))
        return columns

    def _pairs(self, left: Ints, right: Ints, scores: Floats) -> list[page.Pair]:
        """The compared columns come first in a question, and the others are no evidence."""
        choices, (levels, bits, _) = self.schema.choices, testimony_on(self.matcher, left, right)

        def line(pair: int, field: int, cells: tuple[str, str, str]) -> page.Line:
            if field >= len(choices):
                return page.Line(*cells, "not compared", None)
            level = levels[field, pair]
            worth = None if level == BLANK else float(bits[field, pair])
            return page.Line(*cells, LEVELS[choices[field].kind.comparison][level].name, worth)

        return [
            page.Pair(*question[:3], [line(pair, *each) for each in enumerate(question.lines)])
            for pair, question in enumerate(questions_of(self.ids, (left, right), scores, choices))
        ]

    def _doubtful_groups(self, groups: Ints, names: pa.Array) -> list[page.Group]:
        """Of three rows or more, since a group of two is a pair. The most pairs in doubt come first."""
        matcher, sizes = self.matcher, np.bincount(groups)
        left, right = matcher.nodes.rows_of(matcher.pairs)
        inner = np.flatnonzero((groups[left] == groups[right]) & (sizes[groups[left]] > 2))
        scores = matcher.score(left[inner], right[inner])
        # Across its weakest merge, a group's likeliest pair is what holds it together.
        order = sort_order([-best_first(scores), best_first(matcher.probabilities[inner])])
        order = order[scores[order] < _DOUBTFUL]
        order = order[group([groups[left[inner[order]]]], len(order)).firsts]
        stakes = (1 - scores[order]) * sizes[groups[left[inner[order]]]]
        order = order[np.argsort(-stakes, kind="stable")[:_GROUPS]]
        ones, others = left[inner[order]], right[inner[order]]
        seams = self._pairs(ones, others, scores[order])
        return [self._group(groups, names, *each) for each in zip(ones, others, seams, strict=True)]

    def _group(self, groups: Ints, names: pa.Array, one: int, other: int, seam: page.Pair) -> page.Group:
        ids, members = self.ids[0], np.flatnonzero(groups == groups[one])
        spread = members[:: len(members) // _MEMBERS + 1]
        rows = np.array(list(dict.fromkeys([one, other, *spread]))[:_MEMBERS])
        cells = [ids.table.column(at).take(rows).texts.to_pylist() for at in self._shown]
        scores = self.matcher.score(np.full(len(rows), one), rows)
        shown = [
            page.Member(ids.texts[int(row)].as_py(), [column[place] or "" for column in cells], scores[place])
            for place, row in enumerate(rows)
        ]
        return page.Group(str(names[int(one)].as_py()), len(members), seam.probability, shown, seam)
