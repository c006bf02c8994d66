"""Gathers what the page of `--report` shows. Of large tables it takes only what is in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import xxhash

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, best_first, group, sort_order
from whirl.linkage.entities.ids import RowIds
from whirl.linkage.explanation import bits_by_level, caveat_of, contributions_of
from whirl.linkage.kinds.base import BLANK
from whirl.linkage.matcher import Matcher
from whirl.linkage.programs.dedupe import DedupeProgram
from whirl.linkage.programs.join import JoinProgram
from whirl.linkage.result import Matched, Reasons
from whirl.linkage.review.active_learning import doubtful
from whirl.linkage.review.answers import UNSURE, WORDS, Answers
from whirl.linkage.review.evaluation import Quality, ThresholdCurve
from whirl.linkage.review.questions import shown_columns
from whirl.linkage.tables import Matches, Pairs
from whirl.reports import matching as page

# Up to this size, a page holds every row.
MOST_ROWS, MOST_MEGABYTES = 100_000, 30
_BINS, _PAIRS, _GROUPS = 50, 150, 40
# Of larger tables, it holds no group with more rows than this.
_LARGEST = MOST_ROWS // _GROUPS
# A group that holds together better than this is in no doubt.
_DOUBTFUL = 0.95
# A row's likeliest partner is not worth showing under this.
_FAINT = 0.01
_NO_GROUPS = page.HeldGroups([], [], [], [], 0, [])


@dataclass(frozen=True, eq=False)
class Reporter:
    """`found` is what the `task` gave. A dedupe has each row's group, as the output has it, in `names`."""

    matcher: Matcher
    task: DedupeProgram | JoinProgram
    found: Matched
    answers: Answers
    names: pa.Array | None

    def report(self, curve: ThresholdCurve, qualities: Sequence[Quality]) -> page.MatchingReport:
        """With a truth, there are `qualities` at each of the page's thresholds."""
        task, schema = self.task, self.task.scorer.schema
        titles = " and ".join(ids.table.title for ids in self._tables)
        counts = np.histogram(curve.scores, _BINS, (0, 1), weights=curve.pairs)[0]
        return page.MatchingReport(
            title=titles if isinstance(task, JoinProgram) else f"Duplicates in {titles}",
            headline=task.headline,
            threshold=task.scorer.settings.threshold,
            figures=self._figures(curve, qualities),
            histogram=counts.astype(int).tolist(),
            columns=self._match_weights(),
            ignored=dict(schema.ignored),
            contents=self._contents(),
            limit=None if self._is_whole else f"{MOST_ROWS:,} rows and {MOST_MEGABYTES} MB of text",
            caveat=caveat_of(self.matcher, schema),
        )

    @cached_property
    def _tables(self) -> list[RowIds]:
        return list(dict.fromkeys(self.task.scorer.ids))

    @cached_property
    def _texts(self) -> list[list[pa.Array]]:
        return [[ids.table.column(at).texts for at in range(len(ids.table.names))] for ids in self._tables]

    @cached_property
    def _is_whole(self) -> bool:
        size = sum(int(np.ptp(arrow.bytes_of(texts)[1])) for columns in self._texts for texts in columns)
        return max(sum(map(len, self._tables)), len(self.found)) <= MOST_ROWS and size <= MOST_MEGABYTES * 1e6

    @cached_property
    def _candidates(self) -> Matches:
        """Pairs of rows, each with its probability by itself."""
        return self.matcher.row_matches

    def _figures(self, curve: ThresholdCurve, qualities: Sequence[Quality]) -> list[dict[str, float]]:
        steps: list[dict[str, float]] = [{"pairs": curve.matched(at)} for at in page.THRESHOLDS]
        count = len(self._tables[0])
        if isinstance(self.task, JoinProgram):
            left, _, scores, _ = self.task.offered
            best = ThresholdCurve.of_pairs(scores[_likeliest(left, scores)])
        for figures, at in zip(steps, page.THRESHOLDS, strict=True):
            if isinstance(self.task, JoinProgram):
                matched = best.matched(at)
                figures.update(matched=matched, unmatched=count - matched)
            else:
                merged = int(curve.passing(at) @ curve.fewer)
                figures.update(merged=merged, groups=count - merged)
        for figures, quality in zip(steps, qualities, strict=False):
            figures.update(precision=quality.precision, recall=quality.recall, f1=quality.f1)
        return steps

    def _match_weights(self) -> list[tuple[str, str, list[page.MatchWeight]]]:
        """Of the levels that some candidates have."""
        columns, model, bits = [], self.matcher.model, bits_by_level(self.matcher)
        assert model.survey is not None
        for place, (_, _, kind, name) in enumerate(self.task.scorer.schema.fields):
            m, u = model.rounds[-1].levels[place][0], model.survey.levels[place][0]
            weights = [
                page.MatchWeight(kind.all_levels[at].label, bits[place][at], m[at], u[at])
                for at in np.argsort(-kind.likenesses, kind="stable")
                if at != BLANK and not np.isnan(bits[place][at])
            ]
            columns.append((name, kind.name, weights))
        return columns

    def _contents(self) -> page.Contents:
        answers, scorer = self.answers, self.task.scorer
        asked = Pairs(*self.matcher.nodes.rows_of(doubtful(self.matcher, _PAIRS, answers.unsure)))
        answered = Pairs.stacked([Pairs(answers.left, answers.right), Pairs(*answers.unsure)])
        words = [WORDS[same] for same in answers.same.tolist()] + [WORDS[UNSURE]] * len(answers.unsure[0])
        if isinstance(self.task, JoinProgram):
            groups, reasons = _NO_GROUPS, self._partners(self.task) if self._is_whole else []
        else:
            groups, reasons = self._groups(self.task.groups)
        pairs = Pairs.stacked([asked, answered, *reasons])
        named = list(pairs) if len(self._tables) > 1 else [np.concatenate(pairs)]
        levels = [[level.label for level in field.kind.all_levels] for field in scorer.schema.fields]
        return page.Contents(
            digest=self._digest(),
            tables=[self._rows(side, rows) for side, rows in enumerate(named)],
            lines=[
                page.ComparedLine(columns, levels[at] if at < len(levels) else [])
                for at, columns in enumerate(shown_columns(scorer.ids, scorer.schema.fields))
            ],
            pairs=self._evidence(pairs.take(group(list(pairs), len(pairs.ones)).firsts)),
            groups=groups,
            doubtful=_listed(asked),
            answers=list(zip(_listed(answered), words, strict=True)),
        )

    def _digest(self) -> str:
        """A browser keeps answers under it. Ids may be mere row numbers, so it covers the cells too."""
        digest = xxhash.xxh3_128()
        for ids, columns in zip(self._tables, self._texts, strict=True):
            for data, offsets in map(arrow.bytes_of, (ids.texts, *columns)):
                digest.update(np.diff(offsets).data)
                digest.update(data[offsets[0] : offsets[-1]].data)
        return digest.hexdigest()

    def _rows(self, side: int, named: Ints) -> page.HeldRows:
        ids = self._tables[side]
        rows = np.arange(len(ids)) if self._is_whole else np.unique(named)
        keys, *columns = (
            texts.take(arrow.from_numpy(rows)).to_pylist() for texts in (ids.texts, *self._texts[side])
        )
        kept = list(ids.other_columns.values()) if ids.is_serial else []
        return page.HeldRows(ids.table.title, ids.table.names, kept, rows.tolist(), keys, columns)

    def _evidence(self, pairs: Pairs) -> page.HeldPairs:
        of_rows = self.matcher.records.of_rows
        records = Pairs(of_rows[0][pairs.ones], of_rows[1][pairs.others])
        # A row that is blank has no record, and only an answer pairs it.
        parts = contributions_of(self.matcher, Pairs(*np.maximum(records, 0)))
        scores = self.matcher.score(*pairs)
        flags = {
            "hasBlank": np.minimum(*records) < 0,
            "isCopy": records.ones == records.others,
            "isUnseen": ~parts.is_candidate,
            "isOutdone": self._are_outdone(pairs) & (scores >= _FAINT),
        }
        return page.HeldPairs(
            _listed(pairs),
            scores.round(6).tolist(),
            parts.levels.tolist(),
            parts.shares.astype(np.float64).round(1).tolist(),
            {
                name: bits.astype(np.float64).round(1).tolist()
                for name, bits in (parts.others | {"in all": parts.total}).items()
            },
            {name: mask.astype(int).tolist() for name, mask in flags.items()},
        )

    def _are_outdone(self, pairs: Pairs) -> Mask:
        """A join would give them at no threshold."""
        if isinstance(self.task, DedupeProgram):
            return np.zeros(len(pairs.ones), np.bool_)
        (left, right, *_), width = self.task.offered, len(self._tables[1])
        return ~np.isin(pairs.ones * width + pairs.others, left * width + right)

    def _partners(self, join: JoinProgram) -> list[Pairs]:
        """The output's pairs; and each left row's best at any threshold, and its likeliest candidate."""
        nodes, (pairs, probabilities) = self.matcher.nodes, self._candidates
        likeliest = pairs.take(_likeliest(pairs.ones, probabilities))
        # Copies of a row share its candidates. The last place serves the blank rows.
        by_node = np.full(len(nodes) + 1, -1)
        by_node[nodes.of_rows[0][likeliest.ones]] = likeliest.others
        left, right, scores, _ = join.offered
        partners = [
            Pairs(*join.rows),
            Pairs(left, right).take(_likeliest(left, scores)),
            Pairs(np.arange(len(self._tables[0])), by_node[nodes.of_rows[0]]),
        ]
        return [each.take(each.others >= 0) for each in partners]

    def _groups(self, groups: Ints) -> tuple[page.HeldGroups, list[Pairs]]:
        """Beside them, the pairs that they name."""
        assert self.names is not None and isinstance(self.found._reasons, Reasons)
        sizes, (weakest, scores) = np.bincount(groups), self._weakest(groups)
        labels = groups[weakest.ones]
        doubt = np.flatnonzero((scores < _DOUBTFUL) & (self._is_whole | (sizes[labels] <= _LARGEST)))[
            :_GROUPS
        ]
        is_held = self._is_whole | np.isin(groups, labels[doubt])
        rows = np.flatnonzero(is_held)
        members = Pairs(self.found._reasons.right[rows], rows)
        weakest, nearest = weakest.take(is_held[weakest.ones]), self._nearest(groups, is_held)
        scores = self.found._scores[rows]
        held = page.HeldGroups(
            _listed(members),
            self.names.take(arrow.from_numpy(rows)).cast(arrow.TEXT).to_pylist(),
            arrow.from_numpy(scores.round(6), ~np.isnan(scores)).to_pylist(),
            _listed(weakest),
            len(doubt),
            _listed(nearest),
        )
        return held, [members.take(members.ones != rows), weakest, nearest]

    def _weakest(self, groups: Ints) -> Matches:
        """Of each group with three rows or more, since two are a pair. The most pairs in doubt come first."""
        (left, right), probabilities = self._candidates
        sizes = np.bincount(groups)[groups]
        inner = np.flatnonzero((groups[left] == groups[right]) & (sizes[left] > 2))
        pairs = self._candidates.pairs.take(inner)
        scores, labels = self.matcher.score(*pairs), groups[pairs.ones]
        # Across its weakest merge, a group's likeliest pair is what holds it together.
        order = sort_order([-best_first(scores), best_first(probabilities[inner])])
        order = order[group([labels[order]], len(order)).firsts]
        stakes = (1 - scores[order]) * sizes[pairs.ones[order]]
        return Matches(pairs, scores).take(order[np.lexsort([-stakes, scores[order] >= _DOUBTFUL])])

    def _nearest(self, groups: Ints, is_held: Mask) -> Pairs:
        left, right = self._candidates.pairs
        pairs, probabilities = self._candidates.take(groups[left] != groups[right])
        pairs, probabilities = Pairs.stacked([pairs, Pairs(*pairs[::-1])]), np.tile(probabilities, 2)
        return pairs.take(_likeliest(groups[pairs.ones], probabilities * is_held[pairs.ones]))


def _likeliest(owners: Ints, probabilities: Floats) -> Ints:
    """The place of each owner's best, unless that is faint."""
    places = np.flatnonzero(probabilities >= _FAINT)
    places = places[sort_order([best_first(probabilities[places])])]
    return places[group([owners[places]], len(places)).firsts]


def _listed(pairs: Pairs) -> list[list[int]]:
    rows: list[list[int]] = np.column_stack(pairs).tolist()
    return rows
