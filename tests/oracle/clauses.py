"""Every derivation of a clause, by nested loops over its relation literals."""

import math
from collections import Counter
from dataclasses import dataclass

from tests.oracle.expressions import ROWS, Scope, is_call
from tests.oracle.functions import TESTS
from tests.oracle.literals import Atom, Parts, Resemblance
from tests.oracle.scores import noisy_or, rounded
from whirl.syntax.nodes import Call, Name, Operation, Similarity, walk


@dataclass
class Derivation:
    values: dict
    score: float
    copies: int  # the combinations of equal rows that it stands for
    order: int  # its place in row order


def is_relation(node):
    return isinstance(node, Call) and not is_call(node, "missing", "score", "split", *TESTS)


def is_negated_relation(node):
    return isinstance(node, Operation) and node.operator == "not" and is_relation(node.operands[0])


def names_in(node):
    return [part.name for part in walk(node) if isinstance(part, Name)]


class Clause:
    def __init__(self, rule, tables, params, cycle=()):
        """`tables` finds a relation by name; `cycle` names the views whose equal rows collapse by max."""
        self.rule, self.cycle, self.scope = rule, cycle, Scope(params)
        self.atoms, self.absent, self.filters, similarities = [], [], [], []
        self.factors = [node for node in rule.body if is_call(node, "score")]
        self.splits = [node for node in rule.body if is_call(node, "split")]
        for node in rule.body:
            if is_relation(node):
                self.atoms.append(Atom(node, tables, self.scope))
            elif is_negated_relation(node):
                self.absent.append(Atom(node.operands[0], tables, self.scope))
            elif node not in (*self.factors, *self.splits):
                (similarities if isinstance(node, Similarity) else self.filters).append(node)
        self._qualify_clashes()
        for atom in self.atoms:
            for slot in atom.slots:
                if slot.variable:
                    self.scope.columns.setdefault(slot.variable, slot.column)
        self.parts = []
        for node in self.splits:
            self.parts.append(parts := Parts(node, self.scope, [*self.atoms, *self.parts]))
            if parts.variables:
                self.scope.columns.setdefault(*parts.variables, parts.column)
        self.scope.scores = {node.score.name for node in rule.body if getattr(node, "score", None)}
        for node in self.factors:
            if node.score:
                self.scope.definitions[node.score.name] = node
        while self._take_definition():
            pass
        self.resemblances = [
            Resemblance(node, self.scope, [*self.atoms, *self.parts], tables) for node in similarities
        ]

    def _qualify_clashes(self):
        supplied = Counter(slot.variable for atom in self.atoms for slot in atom.rest)
        for atom in self.atoms:
            for slot in atom.rest:
                if supplied[slot.variable] > 1:
                    slot.variable = f"{atom.name}.{slot.variable}"

    def _take_definition(self):
        """Turn the first `z = e` with a new z and a known e from a filter into a definition."""
        known = {*self.scope.columns, *self.scope.scores, *self.scope.definitions}
        for node in self.filters:
            if isinstance(node, Operation) and node.operator == "=":
                for new, value in (node.operands, node.operands[::-1]):
                    if isinstance(new, Name) and new.name not in known and known.issuperset(names_in(value)):
                        self.scope.definitions[new.name] = value
                        self.filters.remove(node)
                        return True
        return False

    def variables(self):
        """In order of first appearance."""
        names = []
        for node in self.rule.body:
            atom = next((atom for atom in self.atoms if atom.call is node), None)
            names += atom.variables if atom else names_in(node)
            if getattr(node, "score", None):
                names.append(node.score.name)
        bound = {*self.scope.columns, *self.scope.scores, *self.scope.definitions}
        return [name for name in dict.fromkeys(names) if name in bound]

    def derivations(self):
        """All of them, in row order."""
        absent = [(atom, atom.distinct_rows()) for atom in self.absent]
        found = []
        for values, scores, copies in self._combinations():
            for resemblance in self.resemblances:
                scores.append(resemblance.score(values))
                if resemblance.node.score:
                    values[resemblance.node.score.name] = scores[-1]
            if 0 in scores:
                continue
            for name, expression in self.scope.definitions.items():
                values[name] = self.scope.value(expression, values)
            if not all(self.scope.holds(node, values) for node in self.filters):
                continue
            scores += [self.scope.value(node, values) or 0 for node in self.factors]
            if 0 not in scores and all(
                atom.match(cells, values) is None for atom, rows in absent for cells in rows
            ):
                found.append(Derivation(values, rounded(math.prod(scores)), copies, len(found)))
        return found

    def _combinations(self):
        """Each way to give every relation literal a row: the values, the rows' scores, and the copies."""
        combinations = [({ROWS: ()}, [], 1)]
        for atom in self.atoms:
            combine = max if atom.name in self.cycle else noisy_or
            rows = [(cells, combine(equal), len(equal)) for cells, equal in atom.distinct_rows().items()]
            numbers, longer = atom.first_rows(), []
            for values, scores, copies in combinations:
                for cells, score, count in rows:
                    if (extended := atom.match(cells, values)) is not None:
                        extended[ROWS] += (numbers[cells],)
                        if atom.call.score:
                            extended[atom.call.score.name] = score
                        longer.append((extended, [*scores, score], copies * count))
            combinations = longer
        for parts in self.parts:
            combinations = [
                (extended, list(scores), copies * count)
                for values, scores, copies in combinations
                for extended, count in parts.matches(values)
            ]
        return combinations
