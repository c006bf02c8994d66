"""Gathers what the page of `--report` shows. It takes samples, so the page is small for any table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints, best_first, group, sort_order
from whirl.linkage.entities.ids import SIDES, BothIds, places_of
from whirl.linkage.explanation import bits_by_level, caveat_of, contributions_of
from whirl.linkage.kinds.base import BLANK
from whirl.linkage.matcher import Matcher
from whirl.linkage.review.active_learning import doubtful
from whirl.linkage.review.answers import UNSURE, WORDS, Answers
from whirl.linkage.review.evaluation import Quality, ThresholdCurve
from whirl.linkage.review.questions import kept_cells, questions_of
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
        self, headline: str, threshold: float, curve: ThresholdCurve, qualities: Sequence[Quality]
    ) -> page.MatchingReport:
        """With a truth, there are `qualities` at each of the page's thresholds."""
        (left, right), is_join = self.ids, self.groups is None
        rows = self.matcher.nodes.rows_of(doubtful(self.matcher, _PAIRS, self.answers.unsure))
        pairs, groups, answers = self._pairs(*rows), self._doubtful_groups(), self._answers()
        named = [*pairs, *(group.weakest for group in groups), *answers]
        counts = np.histogram(curve.scores, _BINS, (0, 1), weights=curve.pairs)[0]
        return page.MatchingReport(
            title=f"{left.table.title} and {right.table.title}"
            if is_join
            else f"Duplicates in {left.table.title}",
            headline=headline,
            task="join" if is_join else "dedupe",
            threshold=threshold,
            figures=self._figures(curve, qualities),
            histogram=counts.astype(int).tolist(),
            columns=self._match_weights(),
            pairs=pairs,
            groups=groups,
            cell_names=[left.table.names[at] for at in self._shown],
            answers=answers,
            records=[self._records(side, [str(pair[side]) for pair in named]) for side in range(2)],
            ignored=dict(self.schema.ignored),
            caveat=caveat_of(self.matcher, self.schema),
        )

    @property
    def _shown(self) -> list[int]:
        return [at for field in self.schema.fields for at in field.left]

    def _answers(self) -> list[tuple[str, str, str]]:
        answers, (left, right) = self.answers, self.answers.unsure
        rows = np.append(answers.left, left), np.append(answers.right, right)
        keys = (
            ids.texts.take(arrow.from_numpy(own)).to_pylist() for ids, own in zip(self.ids, rows, strict=True)
        )
        words = [WORDS[same] for same in answers.same.tolist()] + [WORDS[UNSURE]] * len(left)
        return list(zip(*keys, words, strict=True))

    def _records(self, side: int, keys: list[str]) -> dict[str, object]:
        ids, keys = self.ids[side], list(dict.fromkeys(keys))
        cells = kept_cells(ids, SIDES[side], places_of(arrow.from_strings(keys), ids.texts))
        rows = zip(keys, *(texts.to_pylist() for texts in cells.values()), strict=True)
        return {"names": list(cells), "rows": list(rows)}

    def _figures(self, curve: ThresholdCurve, qualities: Sequence[Quality]) -> list[dict[str, float]]:
        steps: list[dict[str, float]] = [{"pairs": curve.matched(at)} for at in page.THRESHOLDS]
        if self.groups is not None:
            for figures, at in zip(steps, page.THRESHOLDS, strict=True):
                figures["groups"] = len(self.groups) - int(curve.passing(at) @ curve.fewer)
        for figures, quality in zip(steps, qualities, strict=False):
            figures.update(precision=quality.precision, recall=quality.recall, f1=quality.f1)
        return steps

    def _match_weights(self) -> list[tuple[str, str, list[page.MatchWeight]]]:
        """Of the levels that some candidates have."""
        columns, model, bits = [], self.matcher.model, bits_by_level(self.matcher)
        assert model.survey is not None
        for place, (_, _, kind, name) in enumerate(self.schema.fields):
            m, u = model.rounds[-1].levels[place][0], model.survey.levels[place][0]
            weights = [
                page.MatchWeight(kind.all_levels[at].label, bits[place][at], m[at], u[at])
                for at in np.argsort(-kind.likenesses, kind="stable")
                if at != BLANK and not np.isnan(bits[place][at])
            ]
            columns.append((name, kind.name, weights))
        return columns

    def _pairs(self, left: Ints, right: Ints) -> list[page.Pair]:
        """The compared columns come first in a question, and the others are no evidence."""
        fields, of_rows = self.schema.fields, self.matcher.records.of_rows
        records = Pairs(of_rows[0][left], of_rows[1][right])
        # A row that is blank has no record, and only an answer pairs it.
        is_filled, parts = (
            np.minimum(*records) >= 0,
            contributions_of(self.matcher, Pairs(*np.maximum(records, 0))),
        )
        sums, pairs = parts.others | {"in all": parts.total}, []
        for at, question in enumerate(
            questions_of(self.ids, (left, right), self.matcher.score(left, right), fields)
        ):
            lines = [
                page.PairColumn(*cells, "not compared" if is_filled[at] else "blank", None)
                for cells in question.lines
            ]
            for place, field in enumerate(fields if is_filled[at] else ()):
                level, bits = (
                    field.kind.all_levels[parts.levels[place, at]],
                    float(parts.shares[place, at]),
                )
                lines[place] = lines[place]._replace(level=level.label, bits=bits or None)
            terms = {name: float(bits[at]) for name, bits in sums.items() if is_filled[at]}
            pairs.append(page.Pair(*question[:3], lines, terms))
        return pairs

    def _doubtful_groups(self) -> list[page.DoubtfulGroup]:
        """Of three rows or more, since a group of two is a pair. The most pairs in doubt come first."""
        if (groups := self.groups) is None or self.names is None:
            return []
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
        ones, others, found = left[inner[order]], right[inner[order]], []
        for one, other, weakest in zip(
            ones.tolist(), others.tolist(), self._pairs(ones, others), strict=True
        ):
            members = np.flatnonzero(groups == groups[one])
            shown = self._members([one, other, *members[:: len(members) // _MEMBERS + 1]])
            found.append(page.DoubtfulGroup(str(self.names[one].as_py()), len(members), shown, weakest))
        return found

    def _members(self, some: list[int]) -> list[tuple[str, list[str], float]]:
        """Each with its score against the first."""
        ids, rows = self.ids[0], np.array(list(dict.fromkeys(some))[:_MEMBERS])
        cells = [ids.table.column(at).take(rows).texts.to_pylist() for at in self._shown]
        scores = self.matcher.score(np.full(len(rows), rows[0]), rows)
        return [
            (ids.texts[row].as_py(), [column[place] or "" for column in cells], scores[place])
            for place, row in enumerate(rows.tolist())
        ]
