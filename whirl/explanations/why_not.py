"""Finds what kept an expected row out of an answer.

A clause is run again for that row alone, and takes on its literals one at a time: joins, similarities, then
filters. One that would leave no derivation is set aside. Those are reported, as they fail on the best
derivation of the rest. If all hold, the cut is to blame.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column, column_of
from whirl.columns.relation import Relation
from whirl.errors import WhirlError
from whirl.executor.clauses import ClauseRun
from whirl.executor.context import ClauseContext
from whirl.executor.explain import condition_text
from whirl.executor.graphs import mean_score, pairs_between
from whirl.explanations.structure import Derivation, Failure, NearMiss, Reason, WhyNot
from whirl.explanations.tracing import Provenance, Tracer, cells_equal, rows_equal
from whirl.expressions.comparisons import compare
from whirl.expressions.compiler import Condition, column_in
from whirl.expressions.derivations import Derivations
from whirl.expressions.terms import lift
from whirl.logical.functions import CONDITIONS
from whirl.logical.plan import (
    ALLOWANCE,
    FACTOR,
    ROW,
    Absence,
    Apply,
    Cell,
    Cut,
    Expression,
    Literal,
    Table,
    Value,
    has_aggregate,
    is_score,
)
from whirl.similarity.protocols import LEFT, RIGHT

# By the position of their column.
Expected = Mapping[int, Value]

# A row's rank is counted this far beyond the cut.
_RANKS_COUNTED = 1000
# Each view that is asked in turn may ask several more.
_DEEPEST = 6


def why_not(tracer: Tracer, origin: Provenance, expected: Expected, above: Sequence[str] = ()) -> WhyNot:
    """`above` has the views that led here. They are not asked again, so that a recursion ends."""
    relation = origin.relation
    with tracer.runtime.active():
        rows = _rows_with(relation, expected)
        clauses = [] if len(rows) else range(len(origin.clauses))
        misses = [
            _Relaxation(tracer, origin, at, (*above, relation.name)).near_miss(expected) for at in clauses
        ]
    values = {relation.names[column]: value for column, value in expected.items()}
    return WhyNot(relation.name, values, int(rows[0]) + 1 if len(rows) else None, misses)


class _Relaxation:
    """One clause, with only the conditions that are `_kept`, and the similarities that are not `_ignored`."""

    def __init__(self, tracer: Tracer, origin: Provenance, place: int, above: Sequence[str]) -> None:
        self._tracer, self._cycle, self._above = tracer, origin.cycle, above
        self._clause = clause = origin.clauses[place]
        self._whole = tracer.context(clause, origin.cycle)
        self._value = self._whole.compiler.value
        self._required: list[Condition] = []
        self._kept: list[int] = []
        self._ignored = set(range(len(clause.similarities)))
        self._scorers = list(self._whole.scorers)

    def near_miss(self, expected: Expected) -> NearMiss:
        clause = self._clause
        text = clause.span.in_one_line
        keys = {at: value for at, value in expected.items() if not has_aggregate(clause.outputs[at])}
        if clause.aggregates and (failure := self._among_groups(expected, keys)):
            return NearMiss(text, [failure], None)
        if failures := list(self._missing_rows(keys)):
            return NearMiss(text, failures, None)
        computed = self._take_on_literals(keys)
        one = self._best()
        failures = [*self._other_values(computed, one), *self._failed_literals(one)]
        literals = self._tracer.literals(self._context(Cut()), one, 0, self._cycle)
        derivation = Derivation(text, float(np.prod([match.score for match in literals])), lambda: literals)
        return NearMiss(text, failures or [self._cut()], derivation)

    def _context(self, cut: Cut) -> ClauseContext:
        clause = replace(
            self._clause,
            outputs=(),
            conditions=tuple(self._clause.conditions[index] for index in self._kept),
            similarities=tuple(scorer.similarity for scorer in self._scorers),
            cut=cut,
            group_cut=None,
        )
        conditions = [*(self._whole.conditions[index] for index in self._kept), *self._required]
        return self._whole.relaxed(clause, conditions, self._scorers, self._ignored)

    def _ranked(self, cut: Cut) -> Derivations:
        run = ClauseRun(self._context(cut))
        return run.ranked(run.derive())

    def _best(self) -> Derivations:
        """The best derivation, if there is one, with the score of every similarity."""
        one = self._ranked(Cut(1))
        for index, scorer in enumerate(self._scorers if len(one) else ()):
            one.similarities[index] = scorer.scores(one)
        return one

    def _keep(self, *conditions: int) -> bool:
        """If some derivation passes them too."""
        before = self._kept
        self._kept = [*before, *conditions]
        if not (passes := len(self._ranked(Cut(1))) > 0):
            self._kept = before
        return passes

    def _missing_rows(self, expected: Expected) -> Iterator[Failure]:
        """Narrows each relation literal to the expected values, and then joins them, from those outwards."""
        clause, wanted = self._clause, self._wanted_cells(expected)
        for atom, cells in enumerate(wanted):
            for column, value in cells.items():
                self._require(Cell(clause.span, atom, column), value)
        if absent := [
            at for at, rows in enumerate(self._whole.relations) if not len(_rows_with(rows, wanted[at]))
        ]:
            yield from (self._no_row(atom, wanted[atom]) for atom in absent)
            return
        narrowed, joined = {atom for atom, cells in enumerate(wanted) if cells}, set[int]()
        for at, value in expected.items():
            if len(read := self._value(clause.outputs[at]).atoms) == 1 and self._try_value(at, value):
                narrowed |= read
        # Between two rows that the values name, it is the link that is missing.
        named = {at for at in narrowed if len(_rows_with(self._whole.relations[at], wanted[at])) == 1}
        while waiting := [atom for atom in range(len(clause.atoms)) if atom not in joined]:
            links = {atom: self._links(atom, joined) for atom in waiting}
            atom = min(waiting, key=lambda atom: (atom not in named, not links[atom], atom not in narrowed))
            joined.add(atom)
            if links[atom] and not self._keep(*links[atom]):
                one = self._best()
                keys = {column: _plain(self._value(key).over(one)) for column, key in links[atom].values()}
                # A missing key equals nothing, which is better told as a filter.
                if None not in keys.values():
                    yield self._no_row(atom, keys | wanted[atom])
                    return

    def _wanted_cells(self, expected: Expected) -> list[dict[int, Value]]:
        """For each atom, what its columns must hold. Equalities pass a value on."""
        clause = self._clause
        wanted: list[dict[int, Value]] = [{} for _ in clause.atoms]
        for at, value in expected.items():
            if isinstance(output := clause.outputs[at], Cell):
                wanted[output.atom].setdefault(output.column, value)
        for test in clause.conditions:
            match test:
                # A view can be asked why it has no row with that constant.
                case Apply(function="=", operands=(Cell() as cell, Literal(value=value))):
                    if value is not None and clause.atoms[cell.atom].table.name in self._tracer.catalog.views:
                        wanted[cell.atom].setdefault(cell.column, value)
        for _ in clause.atoms:
            for _, one, other in self._equalities():
                value = wanted[one.atom].get(one.column)
                is_alike = self._value(one).values.kind == self._value(other).values.kind
                if isinstance(other, Cell) and value is not None and is_alike:
                    wanted[other.atom].setdefault(other.column, value)
        return wanted

    def _equalities(self) -> Iterator[tuple[int, Cell, Expression]]:
        """Those between two atoms, each with a cell first."""
        for index, test in enumerate(self._clause.conditions):
            if isinstance(test, Apply) and self._whole.conditions[index].pairing and test.function == "=":
                for one, other in (test.operands, test.operands[::-1]):
                    if isinstance(one, Cell):
                        yield index, one, other

    def _links(self, atom: int, joined: set[int]) -> dict[int, tuple[int, Expression]]:
        return {
            index: (cell.column, key)
            for index, cell, key in self._equalities()
            if cell.atom == atom and self._value(key).atoms <= joined
        }

    def _require(self, expression: Expression, value: Value) -> None:
        self._required.append(Condition(lift(partial(_is, value=value), [self._value(expression)])))

    def _no_row(self, atom: int, wanted: Expected) -> Failure:
        literal, relation = self._clause.atoms[atom], self._whole.relations[atom]
        table = literal.table
        if table.via == "one_to_one" and ROW not in wanted and (failure := self._taken(atom, wanted)):
            return failure
        if table.clustering and wanted.keys() == {0, 1} and (failure := self._apart(atom, wanted)):
            return failure
        cause = self._cause(table.name, wanted) if table.via in (None, "one_to_one") else None
        columns = {column: "@row" if column == ROW else relation.names[column] for column in wanted}
        rows = _nearest(relation, wanted)
        return Failure(
            literal.span.in_one_line,
            "no such row",
            {columns[column]: value for column, value in wanted.items()},
            nearest={
                name: _cell(column_in(relation, at).take(rows)) for at, name in columns.items() if len(rows)
            },
            cause=cause,
        )

    def _cause(self, name: str, wanted: Expected) -> WhyNot | None:
        """If the relation is a view that may be asked in turn."""
        can_ask = ROW not in wanted and len(self._above) < _DEEPEST and name not in self._above
        if not (can_ask and name in self._tracer.catalog.views):
            return None
        return why_not(self._tracer, self._tracer.provenance(name), wanted, self._above)

    def _taken(self, atom: int, wanted: Expected) -> Failure | None:
        """If `one_to_one` was offered the pair: the one that it accepted first."""
        literal, accepted = self._clause.atoms[atom], self._whole.relations[atom]
        offered = self._tracer.catalog.table(Table(literal.table.name))
        if not len(pair := offered.take(_rows_with(offered, wanted)[:1])):
            return None
        shares = [
            cells_equal(accepted.columns[end], pair.columns[end]) & accepted.columns[end].present
            for end in (0, 1)
        ]
        rival = accepted.take(np.flatnonzero(shares[0] | shares[1])[:1])
        values, nearest = _first_pair(pair), _first_pair(rival)
        score, needed = float(pair.scores[0]), float(rival.scores[0])
        text = literal.span.in_one_line
        return Failure(text, "partner taken", values, score, needed, _gap(score, needed), nearest=nearest)

    def _apart(self, atom: int, wanted: Expected) -> Failure | None:
        """If `clusters` has the node and the group: what keeps the node's own group from that."""
        literal, grouped = self._clause.atoms[atom], self._whole.relations[atom]
        table, text, tables = literal.table, literal.span.in_one_line, self._tracer.catalog.table
        assert table.clustering is not None
        found = [_rows_with(grouped, {0: wanted[column]}) for column in (0, 1)]
        if not all(map(len, found)):
            return None
        # A group's first row is the one that names it.
        ours, theirs = (
            np.flatnonzero(grouped.columns[1].codes == grouped.columns[1].codes[at[0]]) for at in found
        )
        if ours[0] == theirs[0]:
            return None
        values = {grouped.names[column]: wanted[column] for column in (0, 1)}

        def between(name: str) -> Relation:
            return (pairs := tables(Table(name))).take(pairs_between(pairs, grouped, ours[0], theirs[0]))

        if (name := table.clustering.cannot_link) and len(barred := between(name)):
            return Failure(text, "kept apart", values, nearest=_first_pair(barred))
        if not len(scored := between(table.name)):
            # Where pairs are listed one way only, the earlier node mostly comes first.
            pair = [wanted[column] for column in sorted((0, 1), key=lambda column: found[column][0])]
            return Failure(
                text, "nothing alike", values, cause=self._cause(table.name, dict(enumerate(pair)))
            )
        score, needed = mean_score(scored, len(ours) * len(theirs)), table.clustering.threshold
        if score >= needed:
            return None
        gap, best = _gap(score, needed), _first_pair(scored)
        return Failure(text, "under the threshold", values, score, needed, gap, nearest=best)

    def _take_on_literals(self, expected: Expected) -> Expected:
        """Returns the expected values that the head cannot compute."""
        conditions = self._whole.conditions
        # Without its `i < j`, the best partner of a row in a self-join would be the row itself.
        self._keep_each([index for index, found in enumerate(conditions) if found.pairing])
        # Computed values tell which row is meant, so they come first, unless they need a similarity's score.
        computed = {at: value for at, value in expected.items() if not self._try_value(at, value)}
        for index in range(len(self._scorers)):
            self._take_on_similarity(index)
        unmet = {at: value for at, value in computed.items() if not self._try_value(at, value)}
        ready = [
            index for index, found in enumerate(conditions) if not found.holds.similarities & self._ignored
        ]
        self._keep_each([index for index in ready if conditions[index].factor is None])
        # Filters and thresholds guard the range of `score(e)`.
        if self._scorers == self._whole.scorers and all(
            index in self._kept or found.factor for index, found in enumerate(conditions)
        ):
            self._keep_each(ready)
        return unmet

    def _try_value(self, column: int, value: Value) -> bool:
        self._require(self._clause.outputs[column], value)
        if not (is_met := not self._required[-1].holds.similarities & self._ignored and self._keep()):
            self._required.pop()
        return is_met

    def _keep_each(self, conditions: list[int]) -> None:
        if (conditions := [index for index in conditions if index not in self._kept]) and not self._keep(
            *conditions
        ):
            for index in conditions:
                self._keep(index)

    def _take_on_similarity(self, index: int) -> None:
        """With its threshold, or else with none, so that the nearest pair is found."""
        self._ignored.remove(index)
        if not self._keep():
            scorer = self._scorers[index]
            self._scorers[index] = replace(scorer, similarity=replace(scorer.similarity, threshold=0.0))
            if not (scorer.similarity.threshold and self._keep()):
                self._ignored.add(index)

    def _other_values(self, expected: Expected, one: Derivations) -> Iterator[Failure]:
        for at, value in expected.items():
            output, name = self._clause.outputs[at], self._clause.names[at]
            if not _is(found := self._value(output).over(one), value)[0]:
                yield Failure(
                    output.span.in_one_line, "another value", {name: value}, nearest={name: _cell(found)}
                )

    def _failed_literals(self, one: Derivations) -> Iterator[Failure]:
        for index, literal in enumerate(self._clause.similarities):
            score, needed = float(one.similarities[index][0]), literal.written_threshold
            if not score or (score < literal.threshold and score <= needed):
                values = self._values([literal.left, literal.right], one)
                reason: Reason = "under the threshold" if score else self._obstacle(index, one)
                yield Failure(
                    literal.span.in_one_line,
                    reason,
                    values,
                    score,
                    needed or None,
                    _gap(score, needed or None),
                )
        for index, test in enumerate(self._clause.conditions):
            found = self._whole.conditions[index]
            is_zero = found.factor is not None and found.factor.over(one).numbers.floats()[0] == 0
            if is_zero or not found.holds.over(one)[0]:
                operands = [value for _, value in test.values] if isinstance(test, Absence) else [test]
                text, values = condition_text(self._whole, index), self._values(operands, one)
                yield Failure(text, "filtered out", values, gap=self._distance(test, one))

    def _obstacle(self, index: int, one: Derivations) -> Reason:
        """Why a similarity scores 0."""
        scorer = self._scorers[index]
        left, right = scorer.rows(LEFT, one), scorer.rows(RIGHT, one)
        if not (scorer.space.present(LEFT, left)[0] and scorer.space.present(RIGHT, right)[0]):
            return "nothing alike"
        return scorer.space.explain(int(left[0]), int(right[0])).obstacle or "nothing alike"

    def _values(self, expressions: Sequence[Expression], one: Derivations) -> dict[str, object]:
        """What a literal compares, apart from constants: by their variables, or else by their columns."""
        values: dict[str, object] = {}
        for node in dict.fromkeys(_compared(expressions)):
            if (term := self._value(node)).atoms:
                name, cell = node.span.in_one_line, _cell(term.over(one))
                name = str(term.values.label) if isinstance(node, Cell) and not name.isidentifier() else name
                values[name if values.get(name, cell) == cell else f"{name}_2"] = cell
        return values

    def _distance(self, test: Expression | Absence, one: Derivations) -> float | None:
        """Between the sides of an order test, if they are numbers. For dates, in days."""
        if not isinstance(test, Apply) or test.function[0] not in "<>":
            return None
        with suppress(WhirlError):
            numbers = self._value(replace(test, function="-")).over(one).numbers
            allowance = ALLOWANCE if test.function == ">=" and is_score(test.operands[0]) else 0
            return _gap(float(numbers.floats()[0]), allowance) if numbers.valid[0] else None
        return None

    def _cut(self) -> Failure:
        """For a row that the whole body derives."""
        cut, best = self._clause.cut, self._best()
        text, score = " ".join(cut.text.split()), float(best.scores[0])
        if score < cut.threshold:
            needed = round(cut.threshold + ALLOWANCE, 9)
            return Failure(text, "under the threshold", {}, score, needed, _gap(score, needed))
        one, count = self._ranked(replace(cut, count=1, per=())), cut.count or 0
        group = [self._value(key) for key in cut.per]
        self._required = [Condition(lift(partial(cells_equal, cell=key.over(one)), [key])) for key in group]
        rivals = self._ranked(replace(cut, count=count + _RANKS_COUNTED, per=())) if count else one
        places = np.flatnonzero(np.all([rivals.rows[atom] == rows for atom, rows in one.rows.items()], 0))
        last, rank = rivals.take(slice(count - 1, count)), int(places[0]) + 1 if len(places) else None
        if not count or (rank and rank <= count):
            literal = self._clause.span.in_one_line
            # It is kept, but the view's other rules give its column another type.
            return Failure(literal, "another value", {}, nearest=self._values(self._clause.outputs, one))
        shown = [*cut.by, *self._clause.outputs] if not self._clause.aggregates else cut.by
        values, nearest = self._values([*cut.per, *cut.by], one), self._values(shown, last)
        if cut.by:
            return Failure(text, "cut by top", values, rank=rank, nearest=nearest)
        score, needed = float(one.scores[0]), float(last.scores[0])
        return Failure(text, "cut by top", values, score, needed, _gap(score, needed), rank, nearest)

    def _among_groups(self, expected: Expected, keys: Expected) -> Failure | None:
        """If the row's group is formed: it has other aggregates, or is not among the best."""
        clause, cut = self._clause, self._clause.group_cut or Cut()
        outputs = (*clause.outputs, *cut.per, *cut.by)
        uncut = replace(clause, outputs=outputs, group_cut=clause.group_cut and replace(cut, count=None))
        head = ClauseRun(self._tracer.context(uncut, ())).all_head_rows()
        names = (*clause.names, *(key.span.in_one_line for key in (*cut.per, *cut.by)))
        groups = Relation("", names, tuple(head.columns), head.scores)

        def cells(row: int, columns: Sequence[int]) -> dict[str, object]:
            return {names[at]: _cell(head.columns[at].take(np.array([row]))) for at in columns}

        if not len(formed := _rows_with(groups, keys)):
            return None
        if cut.count is None or not len(rows := _rows_with(groups, expected)):
            values = {names[at]: value for at, value in expected.items()}
            text = ", ".join(clause.outputs[at].span.in_one_line for at in expected if at not in keys)
            return Failure(text, "another value", values, nearest=cells(formed[0], list(expected)))
        per = range(len(clause.outputs), len(clause.outputs) + len(cut.per))
        own = [head.columns[at] for at in per]
        rivals = np.flatnonzero(rows_equal(own, [column.take(rows[:1]) for column in own], len(groups)))
        shown = [at for at, output in enumerate(outputs) if outputs.index(output) == at]
        rank, last = int(np.searchsorted(rivals, rows[0])) + 1, rivals[cut.count - 1]
        text = " ".join(cut.text.split())
        return Failure(text, "cut by top", cells(rows[0], shown), rank=rank, nearest=cells(last, shown))


def _compared(expressions: Sequence[Expression]) -> Iterator[Expression]:
    for node in expressions:
        if isinstance(node, Apply) and node.function in (*CONDITIONS, FACTOR):
            yield from _compared(node.operands)
        else:
            yield node


def _gap(found: float, needed: float | None) -> float | None:
    return None if needed is None else float(f"{abs(needed - found):.9g}")


def _cell(column: Column) -> object:
    return arrow.to_list(column.array)[0]


def _first_pair(pairs: Relation) -> dict[str, object]:
    return dict(zip(pairs.names[:2], map(_cell, pairs.take(np.arange(1)).columns), strict=False))


def _plain(column: Column) -> Value:
    cell: Value = arrow.to_list(column.array if column.kind == "number" else column.texts)[0]
    return cell


def _is(column: Column, value: Value) -> Mask:
    """As `=`, but null finds the missing cells, and a cell of another kind is no error."""
    if value is None:
        return ~column.present
    given = column_of([value])
    if column.kind == "date":
        return compare("=", column.moments, given.moments)
    if column.kind == "number" or given.kind == "number":
        return compare("=", column.numbers, given.numbers)
    return compare("=", Column(column.texts), given)


def _rows_with(relation: Relation, expected: Expected) -> Ints:
    masks = [_is(column_in(relation, column), value) for column, value in expected.items()]
    return np.flatnonzero(np.all([np.ones(len(relation), np.bool_), *masks], 0))


def _nearest(relation: Relation, wanted: Expected) -> Ints:
    """A row that has as many of the values as can be, the first ones first. Or else one with a like text."""
    from rapidfuzz import fuzz, process, utils

    held: dict[int, Value] = {}
    for column, value in wanted.items():
        if len(_rows_with(relation, held | {column: value})):
            held[column] = value
    for column, value in () if held else wanted.items():
        cells = column_in(relation, column)
        if isinstance(value, str) and cells.kind == "text":
            texts = cells.distinct.to_pylist()
            if found := process.extractOne(
                value, texts, scorer=fuzz.ratio, processor=utils.default_process, score_cutoff=60
            ):
                held = {column: found[0]}
    return _rows_with(relation, held)[: bool(held)]
