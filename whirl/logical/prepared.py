"""Remembers bound searches, which a service repeats with only the searched text changed.

A *lookup* is a clause that only searches one column for one text.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from whirl.logical.clauses import bind_rule
from whirl.logical.constants import Constants, Given, blank_to_missing
from whirl.logical.expansion import Named
from whirl.logical.plan import ROW, Cell, Clause, Expression, Literal, Value
from whirl.logical.relations import Schemas
from whirl.syntax import nodes

_MOST_REMEMBERED = 64


@dataclass(frozen=True, slots=True)
class LookupQuery:
    """Its answer is the best hits of one index, as they come. Lookups with the same `key` share a finder.

    `clause` may have been bound with another text. Rows that agree on `distinct` count once.
    """

    clause: Clause
    table: str
    column: int
    distinct: tuple[int, ...]
    outputs: tuple[int, ...]
    key: tuple[object, ...]


def lookup_in(clause: Clause) -> LookupQuery | None:
    if len(clause.atoms) != 1 or len(clause.similarities) != 1 or clause.conditions:
        return None
    [atom], [similarity], cut = clause.atoms, clause.similarities, clause.cut
    cells = [side for side in (similarity.left, similarity.right) if isinstance(side, Cell)]
    outputs = tuple(output.column for output in clause.outputs if isinstance(output, Cell))
    if (
        [cell.column != ROW for cell in cells] != [True]
        or not any(isinstance(side, Literal) for side in (similarity.left, similarity.right))
        or similarity.weight is not None
        or any(passed is not cells[0] for _, passed in similarity.passed)
        or atom.table.via
        or cut.per
        or cut.by
        or clause.group_cut
        or len(outputs) < len(clause.outputs)
        or not (ROW in outputs or set(atom.columns) <= set(outputs))
    ):
        return None
    key = (similarity.measure, frozenset(atom.columns), max(similarity.threshold, cut.threshold))
    return LookupQuery(clause, atom.table.name, cells[0].column, atom.columns, outputs, key)


def searched_text(clause: Clause) -> str | None:
    """The constant of the first similarity, if it is a text."""
    sides = clause.similarities[0].left, clause.similarities[0].right
    return next(
        (side.value for side in sides if isinstance(side, Literal) and isinstance(side.value, str)), None
    )


@dataclass(frozen=True)
class _Watched(Constants):
    """Notes each parameter that is read."""

    read: list[nodes.Parameter] = field(default_factory=list)

    def value(self, node: Given) -> Value:
        if isinstance(node, nodes.Parameter):
            self.read.append(node)
        return super().value(node)


@dataclass(frozen=True)
class _Search:
    """Binding never looks into a side of `~`, so `clause` holds for all parameters that agree on `fixed`."""

    rule: nodes.Rule
    clause: Clause
    fixed: dict[str, Value]
    # If it is a lookup: that, and the parameter that it searches for.
    lookup: tuple[LookupQuery, str] | None

    def serves(self, constants: Constants) -> bool:
        # Compared as written: 1 and 1.0 are equal, but give columns of different types.
        return not self.fixed or all(
            name in constants.params and repr(constants.params[name]) == repr(value)
            for name, value in self.fixed.items()
        )

    def given(self, constants: Constants) -> Clause:
        def side(node: nodes.Expression, bound: Expression) -> Expression:
            if not isinstance(node, nodes.Parameter):
                return bound
            return Literal(node.span, blank_to_missing(constants.value(node)))

        similarities = (
            replace(bound, left=side(node.left, bound.left), right=side(node.right, bound.right))
            for node, bound in zip(_similarities(self.rule), self.clause.similarities, strict=True)
        )
        return replace(self.clause, similarities=tuple(similarities))


class QueryBinder:
    """Binds queries to one set of relations. The parser gives the same rule object for a repeated text."""

    def __init__(self, schemas: Schemas, named: Named) -> None:
        self._schemas, self._named = schemas, named
        # A search holds its rule, so that no other rule can get the same id.
        self._searches: dict[int, _Search] = {}

    def bind(self, rule: nodes.Rule, constants: Constants) -> Clause:
        if (search := self._searches.get(id(rule))) and search.serves(constants):
            return search.given(constants)
        watched = _Watched(constants.params)
        clause = bind_rule(rule, self._schemas, watched, self._named)
        sides = {id(side) for node in _similarities(rule) for side in (node.left, node.right)}
        if searched := [node.name for node in watched.read if id(node) in sides]:
            if len(self._searches) >= _MOST_REMEMBERED:
                self._searches.clear()
            fixed = {node.name: constants.value(node) for node in watched.read if id(node) not in sides}
            lookup = lookup_in(clause)
            self._searches[id(rule)] = _Search(rule, clause, fixed, (lookup, searched[0]) if lookup else None)
        return clause

    def lookup(
        self, statements: Sequence[nodes.Statement], constants: Constants
    ) -> tuple[LookupQuery, str] | None:
        """If the input is one rule that was bound as a lookup: that, and the text that it now asks for."""
        search = self._searches.get(id(statements[0])) if len(statements) == 1 else None
        if search is None or search.lookup is None or not search.serves(constants):
            return None
        lookup, text = search.lookup[0], constants.params.get(search.lookup[1])
        return (lookup, text) if isinstance(text, str) else None


def _similarities(rule: nodes.Rule) -> list[nodes.Similarity]:
    return [node for node in rule.body if isinstance(node, nodes.Similarity)]
