"""Finds a row's derivations by running its clauses again, narrowed to that row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from whirl.catalog.catalog import Catalog
from whirl.columns.arrays import Ints, Mask, best_first, sort_order
from whirl.columns.column import Column, concatenate
from whirl.columns.relation import Relation
from whirl.errors import Span
from whirl.executor.clauses import ClauseRun
from whirl.executor.context import ClauseContext
from whirl.executor.graphs import groups_of_ends, matched_rows
from whirl.executor.scorers import BoundSimilarity
from whirl.explanations.structure import (
    GROUPED,
    Derivation,
    Explanation,
    Match,
    RowMatch,
    ScoreMatch,
    TextMatch,
)
from whirl.expressions.compiler import Condition
from whirl.expressions.derivations import Derivations
from whirl.expressions.terms import Whole
from whirl.logical.plan import NO_TABLE, ROW, Cell, Clause, Expression, Table
from whirl.logical.views import strata
from whirl.similarity.protocols import LEFT, RIGHT, Evidence
from whirl.support.runtime import Runtime


@dataclass(frozen=True)
class Provenance:
    """What made a relation. `cycle` names the views that it is recursive with."""

    relation: Relation
    clauses: Sequence[Clause]
    facts: Relation | None = None
    cycle: Sequence[str] = ()


@dataclass(frozen=True)
class Tracer:
    """`catalog` is the one that gave the answer, whatever its database has become since."""

    catalog: Catalog
    runtime: Runtime

    def row(self, table: Table, row: int) -> Explanation:
        with self.runtime.active():
            relation = self.catalog.table(table)
        if table.via == "one_to_one":
            pairs = self.catalog.table(Table(table.name))
            return self.row(
                Table(table.name), int(pairs.memo.get("matched", lambda: matched_rows(pairs))[row])
            )
        if table.via in GROUPED:
            return replace(_explanation(relation, row, table.via), _derive=partial(self._links, table, row))
        if table.via or table.name not in self.catalog.views:
            return _explanation(relation, row, table.via or "stored")
        return self.derived(self.provenance(table.name), row)

    def _links(self, table: Table, row: int) -> list[Derivation]:
        """The pairs that tie this row's node to others of its group."""
        grouped, found = self.catalog.table(table), []
        node = grouped.columns[0].take(np.array([row]))
        for name in dict.fromkeys(
            filter(None, [table.name, table.clustering and table.clustering.must_link])
        ):
            pairs = self.catalog.table(Table(name))
            has_node = cells_equal(pairs.columns[0], node) ^ cells_equal(pairs.columns[1], node)
            for at in np.flatnonzero(has_node & np.equal(*groups_of_ends(pairs, grouped))).tolist():
                score = float(pairs.scores[at])
                found.append(Derivation(f"a pair of {name}", score, partial(self._link, name, at)))
        return sorted(found, key=lambda link: -link.score)

    def _link(self, relation: str, row: int) -> list[Match]:
        pair = self.row(Table(relation), row)
        return [RowMatch(relation, pair.score, list(pair.values)[:2], [pair])]

    def provenance(self, view: str) -> Provenance:
        stratum, found = strata([view], self.catalog.views)[-1], self.catalog.evaluated(view)
        clauses, facts = self.catalog.clauses(stratum)[view], self.catalog.views[view].facts
        return Provenance(found.relation, clauses, facts, () if found.rounds is None else stratum)

    def context(self, clause: Clause, cycle: Sequence[str]) -> ClauseContext:
        tables = self.catalog.table
        return ClauseContext(clause, [tables(atom.table) for atom in clause.atoms], tables, cycle)

    def derived(self, origin: Provenance, row: int) -> Explanation:
        aggregates = any(clause.aggregates for clause in origin.clauses)
        how = "aggregate" if aggregates else "best" if origin.cycle else "noisy-or"
        return replace(
            _explanation(origin.relation, row, how), _derive=partial(self._derivations, origin, row)
        )

    def _derivations(self, origin: Provenance, row: int) -> list[Derivation]:
        wanted = [column.take(np.array([row])) for column in origin.relation.columns]
        found: list[tuple[Derivation, int]] = []
        if (facts := origin.facts) is not None:
            scores = facts.scores[rows_equal(facts.columns, wanted, len(facts))]
            found += [(Derivation(f"a fact of {facts.name}", score), -1) for score in scores.tolist()]
        for clause in origin.clauses:
            with self.runtime.active():
                context, batch = self._rerun(clause, wanted, origin.cycle)
            ages = np.full(len(batch), -1)
            for atom, literal in enumerate(clause.atoms):
                if literal.table.name in origin.cycle:
                    ages = np.maximum(
                        ages, self._rounds(literal.table)[self._best_rows(context, atom)[batch.rows[atom]]]
                    )
            text = clause.span.in_one_line
            found += [
                (Derivation(text, score, partial(self.literals, context, batch, place, origin.cycle)), age)
                for place, (score, age) in enumerate(zip(batch.scores.tolist(), ages.tolist(), strict=True))
            ]
        # Among equals, the derivation from the oldest rows cannot lead round in a circle.
        found.sort(key=lambda pair: (-pair[0].score, pair[1]))
        return [derivation for derivation, _ in (found[:1] if origin.cycle else found)]

    def _rerun(
        self, clause: Clause, wanted: list[Column], cycle: Sequence[str]
    ) -> tuple[ClauseContext, Derivations]:
        context = self.context(clause, cycle)
        for output, cell in zip(clause.outputs, wanted, strict=True):
            # A filter on a column that `per` names drops whole groups, and so leaves the cut as it was.
            if isinstance(output, Cell) and (clause.cut.count is None or output in clause.cut.per):
                is_equal = cells_equal(context.compiler.value(output).values, cell)
                context.conditions.append(Condition(Whole(is_equal, output.atom)))
        head = ClauseRun(context).all_head_rows()
        is_wanted = rows_equal(head.columns, wanted, len(head.scores))
        return context, head.derivations.where(is_wanted if head.groups is None else is_wanted[head.groups])

    def _rounds(self, table: Table) -> Ints:
        rounds = self.catalog.evaluated(table.name).rounds
        assert rounds is not None
        return rounds

    def _best_rows(self, context: ClauseContext, atom: int) -> Ints:
        """For each row of a recursive view, the best and oldest of those that the literal takes as equal."""
        relation, labels = context.relations[atom], context.distinct[atom].labels
        if labels is None:
            return np.arange(len(relation))
        order = sort_order(
            [labels, best_first(relation.scores), self._rounds(context.clause.atoms[atom].table)]
        )
        return order[np.searchsorted(labels[order], labels)]

    def literals(
        self, context: ClauseContext, batch: Derivations, place: int, cycle: Sequence[str]
    ) -> list[Match]:
        one, clause = batch.take(slice(place, place + 1)), context.clause
        matches: list[tuple[Span, Match]] = []
        for index, atom in enumerate(clause.atoms):
            if atom.table == NO_TABLE:
                continue
            row, distinct = int(one.rows[index][0]), context.distinct[index]
            rows = (
                [row]
                if distinct.labels is None
                else np.flatnonzero(distinct.labels == distinct.labels[row]).tolist()
            )
            if atom.table.name in cycle:
                rows = [int(self._best_rows(context, index)[row])]
            columns = [context.relations[index].names[column] for column in atom.columns if column != ROW]
            sources = [self.row(atom.table, source) for source in rows]
            matches.append(
                (atom.span, RowMatch(atom.span.in_one_line, float(distinct.scores[row]), columns, sources))
            )
        matches += [(each.similarity.span, _text_match(context, each, one)) for each in context.scorers]
        for index, condition in enumerate(clause.conditions):
            if context.conditions[index].factor is not None:
                score = float(context.factor(index, one)[0])
                matches.append((condition.span, ScoreMatch(condition.span.in_one_line, score)))
        return [match for _, match in sorted(matches, key=lambda pair: pair[0].start)]


def _explanation(relation: Relation, row: int, how: str) -> Explanation:
    *cells, score = next(relation.take(np.array([row])).tuples())
    return Explanation(relation.name, row + 1, dict(zip(relation.names, cells, strict=True)), score, how)


def cells_equal(column: Column, cell: Column) -> Mask:
    """Missing cells are equal here, as they are in a projection."""
    codes = concatenate([column, cell]).codes
    is_equal: Mask = codes[:-1] == codes[-1]
    return is_equal


def rows_equal(columns: Sequence[Column], cells: Sequence[Column], count: int) -> Mask:
    masks = [cells_equal(column, cell) for column, cell in zip(columns, cells, strict=True)]
    return np.asarray(np.all([np.ones(count, np.bool_), *masks], axis=0))


def _text_match(context: ClauseContext, scorer: BoundSimilarity, one: Derivations) -> TextMatch:
    def text(side: Expression) -> str | None:
        value: str | None = context.compiler.value(side).over(one).texts[0].as_py()
        return value

    similarity, space = scorer.similarity, scorer.space
    left, right = scorer.rows(LEFT, one), scorer.rows(RIGHT, one)
    has_left, has_right = space.present(LEFT, left)[0], space.present(RIGHT, right)[0]
    evidence = space.explain(int(left[0]), int(right[0])) if has_left and has_right else Evidence()
    return TextMatch(
        literal=similarity.span.in_one_line,
        score=float(scorer.scores(one)[0]),
        left=text(similarity.left) if has_left else None,
        right=text(similarity.right) if has_right else None,
        cosine=float(space.score(left, right)[0]),
        weight=None if similarity.weight is None else similarity.weight.share,
        terms=list(evidence.terms),
        measure=similarity.measure.name,
        evidence=[line for line in (evidence.summary, *evidence.details) if line],
    )
