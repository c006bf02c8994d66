"""The program of `dedupe`: every row with its group, and the group's representative."""

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import group
from whirl.errors import counted
from whirl.jobs.programs import answers, call, fresh_names, labelled, positions, rule
from whirl.jobs.tally import Tally
from whirl.linkage.programs.scorer import PairScorer, cell
from whirl.linkage.result import Matched, Reasons, Sides
from whirl.linkage.schema.sources import cells_of

_MEMBER = "Member(i, group, size, j)"


class DedupeProgram:
    """`result` leaves each row's group in `groups`, from 0, and in `tally` the duplicates' scores."""

    score_names = ()

    def __init__(self, scorer: PairScorer) -> None:
        self.scorer, self._table, self._naming = scorer, scorer.schema.left, scorer.naming.left
        self._names = self._table.names + fresh_names(
            ("group", "group_size", "representative"), self._table.names
        )
        self.groups, self.tally = np.empty(0, np.int64), Tally()

    @property
    def program(self) -> str:
        """A whole program that gives the same groups and scores, best first."""
        scorer, (one, other) = self.scorer, self.scorer.sides
        names = fresh_names(["row"], self._names) + self._names
        variables = ["i", *one.variables(range(len(one.names))), "group", "size", cell(other, self._naming)]
        head = call("Deduped", labelled(dict(zip(names, variables, strict=True))))
        body = [_MEMBER, one.literal("Table"), scorer.row(1), *scorer.to_representative()]
        rules = f"{self._rules(is_shown=True)}\n\n{rule(head, body, 'top all')}\n"
        return f"{scorer.statements(rules)}\n\n{rules}"

    def result(self) -> Matched:
        """Run the rules, and put the groups and scores beside the table's rows."""
        scorer, table, database = self.scorer, self._table.table, self.scorer.database()
        body, rows = [scorer.row(0), scorer.row(1), *scorer.to_representative()], np.arange(len(table))
        scoring = [
            rule("Scored(i)", [_MEMBER, "i != j", *body], "top all"),
            rule("Own(i)", [*body, "i = j"], "top all"),
        ]
        queries = [f"?- {head}." for head in (_MEMBER, "Scored(i)", "Own(i)")]
        members, scored, own = answers(database, "\n".join([self._rules(is_shown=False), *scoring, *queries]))
        # A row that has no link is in no answer, and is a group by itself.
        labels, representatives = len(members.rows) + rows, rows.copy()
        labels[members.rows], representatives[members.rows] = map(positions, members.columns[::2])
        self.groups = group([labels], len(rows)).labels
        # The program has no row for a score of 0. A text that does not even resemble itself gets a blank.
        scores = np.full(len(rows), np.nan)
        scores[own.rows] = own.scores
        scores[representatives != rows], scores[scored.rows] = 0, scored.scores
        self.tally.add(scores[representatives != rows])
        groups, sizes = map(arrow.from_numpy, (self.groups + 1, np.bincount(self.groups)[self.groups]))
        columns = [*table.columns, groups, sizes, cells_of(self._table, self._naming, representatives).array]
        number, size, representative = range(table.num_columns, len(columns))
        sides: list[Sides] = [(self._naming[0], representative), (number, ""), (size, "")]
        reasons = Reasons(scorer.database, body, rows, representatives, scorer.unscored)
        notices = scorer.warnings(database, self.groups, scores)
        return Matched(
            pa.Table.from_arrays(columns, self._names), scores, notices, self.program, sides, reasons
        )

    @property
    def headline(self) -> str:
        sizes = np.bincount(self.groups)
        headline = f"{counted(len(self.groups), 'row')} in {counted(len(sizes), 'group')}: "
        headline += counted(self.tally.total, "duplicate")
        if len(shared := sizes[sizes > 1]):
            headline += f", in {counted(len(shared), 'group')} of up to {shared.max():,} rows"
        return headline

    def _rules(self, is_shown: bool) -> str:
        """They define `Member`. Unless they are shown, they pass over the rows that have no link."""
        scorer, one = self.scorer, self.scorer.sides[0]
        spelling = f"Spelling(root, name: {cell(one, self._naming)}, j: min(i), uses: count())"
        return "\n".join(
            [
                *(["Link(i, i) ?- Table(@row: i)."] if is_shown else []),
                *scorer.links(is_shown),
                "",
                "# Groups are numbered as they appear. Each is represented by its commonest text.",
                "Grouped(i, root) ?- components(Link, i, root).",
                "Size(root, size: count()) ?- Grouped(_, root).",
                rule(spelling, ["Grouped(i, root)", one.literal("Table", self._naming)]),
                "Chosen(root, j) ?- Spelling(root, name, j, uses) "
                "top 1 per root by if(missing(name), 0, uses), j asc.",
                f"{_MEMBER} ?- Grouped(i, root) ∧ Size(@row: group, root, size) ∧ Chosen(root, j).",
            ]
        )
