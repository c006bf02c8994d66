"""Gathers what the page of `--report` shows. It takes samples, so the page is small for any table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, best_first, group, sort_order
from whirl.linkage.entities.ids import SIDES, BothIds, places_of
from whirl.linkage.explanation import account_of, bits_by_level, caveat_of
from whirl.linkage.kinds.base import BLANK
from whirl.linkage.matcher import Matcher
from whirl.linkage.review.active_learning import doubtful
from whirl.linkage.review.answers import Answers
from whirl.linkage.review.outcomes import Outcomes
from whirl.linkage.review.questions import kept_cells, questions_of
from whirl.linkage.review.truth import Quality
from whirl.linkage.schema.fields import Schema
from whirl.linkage.tables import Pairs
from whirl.reports import matching as page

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
            caveat=caveat_of(self.matcher, self.schema),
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
        return [at for field in self.schema.fields for at in field.left]

    def _figures(self, outcomes: Outcomes, step: int, qualities: Sequence[Quality]) -> page.Figures:
        threshold = page.THRESHOLDS[step]
        groups = (
            None
            if self.groups is None
            else len(self.groups) - int(outcomes.passing(threshold) @ outcomes.fewer)
        )
        if not qualities:
            return page.Figures(outcomes.matched(threshold), groups)
        quality = qualities[step]
        return page.Figures(
            outcomes.matched(threshold), groups, quality.precision, quality.recall, quality.f1
        )

    def _columns(self) -> list[page.ColumnWorth]:
        """The levels that some candidates have."""
        columns, model = [], self.matcher.model
        assert model.survey is not None
        for place, (field, bits) in enumerate(
            zip(self.schema.fields, bits_by_level(self.matcher), strict=True)
        ):
            m, u = model.rounds[-1].levels[place][0], model.survey.levels[place][0]
            shown = [
                page.Level(field.kind.all_levels[at].label, bits[at], m[at], u[at])
                for at in np.argsort(-field.kind.likenesses, kind="stable")
                if at != BLANK and not np.isnan(bits[at])
            ]
            columns.append(page.ColumnWorth(field.name, field.kind.name, shown))
        return columns

    def _pairs(self, left: Ints, right: Ints, scores: Floats) -> list[page.Pair]:
        """The compared columns come first in a question, and the others are no evidence."""
        fields, of_rows = self.schema.fields, self.matcher.records.of_rows
        records = Pairs(of_rows[0][left], of_rows[1][right])
        # A row that is blank has no record, and only an answer pairs it.
        is_filled, account = (
            np.minimum(*records) >= 0,
            account_of(self.matcher, Pairs(*np.maximum(records, 0))),
        )

        def lines(pair: int, cells: Sequence[tuple[str, str, str]]) -> list[page.Line]:
            if not is_filled[pair]:
                return [page.Line(*own, "blank", None) for own in cells]
            labels = (
                field.kind.all_levels[level].label
                for field, level in zip(fields, account.levels[:, pair], strict=True)
            )
            shares = (float(bits) or None for bits in account.shares[:, pair])
            return [
                *(
                    page.Line(*own, label, bits)
                    for own, label, bits in zip(cells, labels, shares, strict=False)
                ),
                *(page.Line(*own, "not compared", None) for own in cells[len(fields) :]),
            ]

        def terms(pair: int) -> dict[str, float]:
            sums = account.others | {"in all": account.total}
            return {name: float(bits[pair]) for name, bits in sums.items() if is_filled[pair]}

        return [
            page.Pair(*question[:3], lines(pair, question.lines), terms(pair))
            for pair, question in enumerate(questions_of(self.ids, (left, right), scores, fields))
        ]

    def _doubtful_groups(self, groups: Ints, names: pa.Array) -> list[page.Group]:
        """Of three rows or more, since a group of two is a pair. The most pairs in doubt come first."""
        matcher, sizes = self.matcher, np.bincount(groups)
        left, right = matcher.nodes.rows_of(matcher.matches.pairs)
        inner = np.flatnonzero((groups[left] == groups[right]) & (sizes[groups[left]] > 2))
        scores = matcher.score(left[inner], right[inner])
        # Across its weakest merge, a group's likeliest pair is what holds it together.
        order = sort_order([-best_first(scores), best_first(matcher.matches.probabilities[inner])])
        order = order[scores[order] < _DOUBTFUL]
        order = order[group([groups[left[inner[order]]]], len(order)).firsts]
        stakes = (1 - scores[order]) * sizes[groups[left[inner[order]]]]
        order = order[np.argsort(-stakes, kind="stable")[:_GROUPS]]
        ones, others = left[inner[order]], right[inner[order]]
        weakest = self._pairs(ones, others, scores[order])
        return [self._group(groups, names, *each) for each in zip(ones, others, weakest, strict=True)]

    def _group(self, groups: Ints, names: pa.Array, one: int, other: int, weakest: page.Pair) -> page.Group:
        ids, members = self.ids[0], np.flatnonzero(groups == groups[one])
        spread = members[:: len(members) // _MEMBERS + 1]
        rows = np.array(list(dict.fromkeys([one, other, *spread]))[:_MEMBERS])
        cells = [ids.table.column(at).take(rows).texts.to_pylist() for at in self._shown]
        scores = self.matcher.score(np.full(len(rows), one), rows)
        shown = [
            page.Member(ids.texts[int(row)].as_py(), [column[place] or "" for column in cells], scores[place])
            for place, row in enumerate(rows)
        ]
        return page.Group(str(names[int(one)].as_py()), len(members), weakest.probability, shown, weakest)
