"""Remembers bound searches, which a service repeats with only the searched text changed."""

from dataclasses import dataclass, field, replace

from whirl.logical.clauses import bind_rule
from whirl.logical.constants import Constants, Given, blank_to_missing
from whirl.logical.plan import Clause, Expression, Literal, Value
from whirl.logical.relations import Schemas
from whirl.syntax import nodes

_MOST_REMEMBERED = 64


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

    def serves(self, constants: Constants) -> bool:
        # Compared as written: 1 and 1.0 are equal, but give columns of different types.
        return all(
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

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        # A search holds its rule, so that no other rule can get the same id.
        self._searches: dict[int, _Search] = {}

    def bind(self, rule: nodes.Rule, constants: Constants) -> Clause:
        if (search := self._searches.get(id(rule))) and search.serves(constants):
            return search.given(constants)
        watched = _Watched(constants.params)
        clause = bind_rule(rule, self._schemas, watched)
        sides = {id(side) for node in _similarities(rule) for side in (node.left, node.right)}
        if any(id(node) in sides for node in watched.read):
            if len(self._searches) >= _MOST_REMEMBERED:
                self._searches.clear()
            fixed = {node.name: constants.value(node) for node in watched.read if id(node) not in sides}
            self._searches[id(rule)] = _Search(rule, clause, fixed)
        return clause


def _similarities(rule: nodes.Rule) -> list[nodes.Similarity]:
    return [node for node in rule.body if isinstance(node, nodes.Similarity)]
