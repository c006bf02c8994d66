"""A whole input: its facts, its views, recursive or not, and its outputs."""

from pathlib import Path

from tests.oracle.clauses import Clause, is_negated_relation, is_relation
from tests.oracle.cuts import cut
from tests.oracle.expressions import Scope
from tests.oracle.heads import column_names, has_aggregate, head_rows, outputs, sources
from tests.oracle.literals import relation_read
from tests.oracle.scores import doubt, noisy_or, rounded
from tests.oracle.sources import imported, with_calls_written_out
from tests.oracle.tables import COMPUTED, Table, read_csv
from whirl.errors import Source
from whirl.syntax.nodes import Default, Fact, Load, Rule, Save, children
from whirl.syntax.parser import parse


class Program:
    def __init__(self, text, tables=(), params=None, folder="."):
        self.own = parse(Source(text))
        self.statements = with_calls_written_out([*imported(self.own, Path(folder), set()), *self.own])
        defaults = {
            each.parameter.name: each.value.value for each in self.statements if type(each) is Default
        }
        self.params = defaults | (params or {})
        self.tables = {table.name: table for table in tables}
        self.rules, self.facts = {}, {}
        self.reached_default = False
        constants = Scope(self.params)
        for statement in self.statements:
            if isinstance(statement, Load):
                self._load(statement, constants, folder)
            elif isinstance(statement, Fact):
                self.facts.setdefault(statement.head.function.name, []).append(statement)
            elif isinstance(statement, Rule) and statement.head:
                self.rules.setdefault(statement.head.function.name, []).append(statement)
        self.facts = {name: _fact_table(name, facts, constants) for name, facts in self.facts.items()}
        self.tables |= {name: table for name, table in self.facts.items() if name not in self.rules}

    def _load(self, statement, constants, folder):
        name, path = (
            statement.relation.name,
            Path(folder, Path(statement.span.source.name).parent, constants.constant(statement.path)),
        )
        self.tables[name] = read_csv(name, path, **constants.options(statement.options))

    def outputs(self):
        rules = [rule for rule in self.statements if isinstance(rule, Rule) and not rule.span.source.is_file]
        queries = [rule for rule in rules if rule.head is None]
        if queries or not rules or any(isinstance(statement, Save) for statement in self.statements):
            return [self._project("", [query]) for query in queries]
        return [self.table(rules[-1].head.function.name)]

    def table(self, name):
        if name not in self.tables:
            cycle = [other for other in self._below(name) if name in self._below(other)]
            if cycle:
                self._find_fixed_point(cycle)
            else:
                self.tables[name] = self._project(name, self.rules[name])
        return self.tables[name]

    def _below(self, name):
        """The views that a view reads, directly or not."""
        found, pending = [], [name]
        while pending:
            for node in (node for rule in self.rules[pending.pop()] for node in rule.body):
                call = node.operands[0] if is_negated_relation(node) else node
                if is_relation(call) and (read := relation_read(call)) in self.rules and read not in found:
                    found.append(read)
                    pending.append(read)
        return found

    def _derive(self, name, rules, cycle=()):
        """A view's column names, its columns' sources, and the scores of each row, earliest row first."""
        clauses = [Clause(rule, self.table, self.params, cycle) for rule in rules]
        names = [label for label, _ in outputs(clauses[0])]
        copied, scored = [sources(clause) for clause in clauses], []
        if facts := self.facts.get(name):
            copied.append([{COMPUTED}] * len(names))
            scored += zip(facts.rows, facts.scores, strict=True)
        for clause in clauses:
            kept = cut(clause)
            self.reached_default |= kept.reached_default
            if not self._follows_by(name, rules):
                kept.derivations.sort(key=lambda derivation: derivation.order)
            scored += head_rows(clause, kept.derivations)
        rows = {}
        for row, score in scored:
            rows.setdefault(row, []).append(score)
        return names, [frozenset().union(*column) for column in zip(*copied, strict=True)], rows

    def _follows_by(self, name, rules):
        rule = rules[0]
        alone = len(rules) == 1 and name not in self.facts
        return alone and rule.top is not None and bool(rule.top.by) and not has_aggregate(rule)

    def _project(self, name, rules):
        names, copied, rows = self._derive(name, rules)
        order = list(rows)
        if not self._follows_by(name, rules):
            order.sort(key=lambda row: (-noisy_or(rows[row]), -rounded(-doubt(rows[row]))))
        return Table(name, names, order, [noisy_or(rows[row]) for row in order], copied)

    def _find_fixed_point(self, cycle):
        """Naive iteration. The order of rows that tie is left to the engine."""
        for name in cycle:
            names = column_names(self.rules[name][0].head)
            self.tables[name] = Table(name, names, [], [], [frozenset()] * len(names))
        changed = True
        while changed:
            changed = False
            for name in cycle:
                names, copied, rows = self._derive(name, self.rules[name], cycle)
                best = {row: max(scores) for row, scores in rows.items()}
                order = sorted(best, key=best.get, reverse=True)
                before = self.tables[name]
                self.tables[name] = Table(name, names, order, [best[row] for row in order], copied)
                changed |= _content(before) != _content(self.tables[name])


def _content(table):
    return set(table.scored_rows()), [column.sources for column in table.columns]


def _fact_table(name, facts, constants):
    names = column_names(facts[0].head)
    rows = []
    for fact in facts:
        values = [constants.value(node, {}) for node in children(fact.head)]
        labels = column_names(fact.head)
        rows.append(tuple(values[labels.index(n)] for n in names) if {*labels} == {*names} else tuple(values))
    scores = [1.0 if fact.score is None else float(constants.constant(fact.score)) for fact in facts]
    return Table(name, names, rows, scores)
