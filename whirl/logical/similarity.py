"""Checks a similarity literal: its sides, its options and its threshold."""

import math
from dataclasses import dataclass, field
from decimal import Decimal

from whirl.errors import WhirlError, suggestion
from whirl.logical.plan import (
    ALLOWANCE,
    RECORD,
    Apply,
    Expression,
    Literal,
    ScoreOf,
    SimilarityLiteral,
    Table,
    atoms_read,
    leaves,
)
from whirl.logical.relations import Schemas
from whirl.logical.scope import Scope, applied, require_column
from whirl.similarity import registry
from whirl.similarity.protocols import Measure, Weight
from whirl.syntax import nodes

_Value = nodes.Name | nodes.Constant | nodes.Parameter
# What other tools call the measures.
_OTHER_NAMES = {
    **dict.fromkeys(["levenshtein", "damerau", "osa"], "edit"),
    **dict.fromkeys(["jarowinkler", "winkler"], "jaro"),
    **dict.fromkeys(["metaphone", "phonetic"], "sound"),
    **dict.fromkeys(["ngram", "ngrams", "trigram", "trigrams"], "chars"),
}
_UNITS = ("second", "minute", "hour", "day", "week")


def bind_similarity(node: nodes.Similarity, scope: Scope, relations: Schemas) -> SimilarityLiteral:
    left, right = _side(node.left, scope), _side(node.right, scope)
    if not atoms_read(left) and not atoms_read(right):
        raise WhirlError("a similarity needs a column on one side, to weigh its terms", node.span)
    kind = _measure_among(node.options)
    given = {option.name.name: option for option in node.options}
    options = _Options(given, scope, relations, (_width(left), _width(right)))
    threshold, written, weight = 0.0, 0.0, None
    if node.threshold is not None:
        written = scope.constants.share(node.threshold, "a threshold")
        threshold = math.nextafter(written, 2) if node.strict else max(written - ALLOWANCE, 0.0)
    if "weight" in options:
        weight = Weight(scope.constants.share(options.node("weight"), "`weight`"))
    try:
        measure = kind.of(options)
    except WhirlError as error:
        raise error.at(node.span) from None
    is_named = node.score is not None
    return SimilarityLiteral(
        node.span, left, right, measure, tuple(options.passed), weight, threshold, is_named, written
    )


def _side(node: nodes.Expression, scope: Scope) -> Expression:
    """A measure is fitted to whole columns, so a side must have a value for each row of one relation."""
    side = (
        _record(node, scope)
        if isinstance(node, nodes.Call) and node.function.name == RECORD
        else scope.value(node)
    )
    return require_column(side, node.span, "a side of `~`")


def _width(side: Expression) -> int:
    if isinstance(side, Apply) and side.function == RECORD:
        return len(side.operands) // 2
    return len(atoms_read(side))


def _record(node: nodes.Call, scope: Scope) -> Expression:
    """Its operands are each field's name, or null, and then its value."""
    if node.rest or node.score or not node.arguments:
        raise WhirlError("`record` lists its fields", node.span, "write `record(name, born)`")
    operands: list[Expression] = []
    for argument in node.arguments:
        value = scope.operand(argument.value)
        if not atoms_read(value):
            raise WhirlError("a record's field is a column, or is computed from one", argument.value.span)
        operands += [Literal(argument.span, argument.label.name if argument.label else None), value]
    return applied(node.span, RECORD, operands)


def _measure_among(given: tuple[nodes.Option, ...]) -> type[Measure]:
    """The one that the options name. It must take all the others."""
    known = registry.names()
    chosen = next((option.name.name for option in given if option.name.name in known), registry.DEFAULT)
    kind = registry.measure_named(chosen)
    allowed, seen = (chosen, *kind.options, *registry.SHARED_OPTIONS), set[str]()
    for name, span in ((option.name.name, option.name.span) for option in given):
        if name in seen:
            raise WhirlError(f"the option `{name}` is given twice", span)
        seen.add(name)
        if name in allowed:
            continue
        if name in known:
            raise WhirlError(
                f"`{chosen}` and `{name}` exclude each other", span, "write one similarity for each"
            )
        if chosen == registry.DEFAULT:
            choices = dict.fromkeys([*known, *allowed])
            meant = _OTHER_NAMES.get(name.lower().replace("_", ""))
            hint = f"did you mean `{meant}`?" if meant else suggestion(name, choices, "options")
            raise WhirlError(f"`~` has no option `{name}`", span, hint)
        hint = suggestion(name, allowed[1:], "options")
        if chosen == "near" and name.removesuffix("s") in _UNITS:
            hint = f'a distance with a unit needs quotes, as in `near="7 {name}"`'
        raise WhirlError(f"`~[{chosen}]` has no option `{name}`", span, hint)
    return kind


@dataclass
class _Options:
    """`whirl.similarity.protocols.Options`, over the syntax."""

    _given: dict[str, nodes.Option]
    _scope: Scope
    _relations: Schemas
    widths: tuple[int, int]
    passed: list[tuple[str, Expression | Table]] = field(default_factory=list)

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def node(self, name: str) -> _Value:
        if name not in self._given:
            raise WhirlError(f"this measure needs the option `{name}`", hint=f"write `{name}=...`")
        if (value := self._given[name].value) is None:
            raise self.error(name, f"the option `{name}` needs a value", f"write `{name}=...`")
        return value

    def value(self, name: str) -> str | int | float | None:
        if name not in self._given or (node := self._given[name].value) is None:
            return None
        if isinstance(node, nodes.Name):
            return node.name
        if (value := self._scope.constants.value(node)) is None:
            raise self.error(name, f"the option `{name}` needs a value, not null")
        return float(value) if isinstance(value, Decimal) else value

    def text(self, name: str) -> str:
        return self._scope.constants.text(self.node(name), f"`{name}`")

    def count(self, name: str, most: int | None = None) -> int:
        return self._scope.constants.count(self.node(name), f"`{name}`", 1, most)

    def require_bare(self, name: str) -> None:
        if name in self._given and self._given[name].value is not None:
            raise self.error(name, f"`{name}` takes no value")

    def pass_column(self, name: str) -> None:
        if name in self._given:
            column = self._scope.value(self.node(name))
            if len(atoms_read(column)) != 1 or any(isinstance(leaf, ScoreOf) for leaf in leaves(column)):
                raise self.error(name, f"`{name}` takes a variable that stands for a column")
            self.passed.append((name, column))

    def pass_relation(self, name: str, columns: int = 1) -> None:
        if name in self._given:
            node = self.node(name)
            if not isinstance(node, nodes.Name):
                raise self.error(name, f"`{name}` takes a relation's name, with no quotes")
            if node.name not in self._relations:
                hint = suggestion(node.name, self._relations, "relations")
                raise self.error(name, f"there is no relation `{node.name}`", hint)
            if (found := len(self._relations[node.name])) < columns:
                raise self.error(name, f"`{name}` needs {columns} columns, but {node.name} has {found}")
            self.passed.append((name, Table(node.name)))

    def error(self, name: str, message: str, hint: str | None = None, at_value: bool = True) -> WhirlError:
        option = self._given.get(name)
        if option is None:
            return WhirlError(message, hint=hint)
        return WhirlError(message, (option.value if at_value and option.value else option.name).span, hint)
