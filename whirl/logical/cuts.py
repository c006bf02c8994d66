"""A clause's cuts: those written, or else the default.

A `top` that ranks by an aggregate chooses among the head's groups, and not among derivations.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from whirl.errors import WhirlError, suggestion
from whirl.logical.functions import AGGREGATES
from whirl.logical.heads import column_names, require_grouped
from whirl.logical.plan import (
    ALLOWANCE,
    DEFAULT_COUNT,
    Cut,
    Expression,
    SimilarityLiteral,
    has_aggregate,
    leaves,
)
from whirl.logical.scope import Scope
from whirl.syntax import nodes


@dataclass(frozen=True, slots=True)
class Variables:
    """A relation literal's name and variables."""

    relation: str
    names: list[str]


def bind_cut(
    rule: nodes.Rule,
    scope: Scope,
    atoms: Sequence[Variables],
    similarities: Sequence[SimilarityLiteral],
    outputs: Sequence[Expression],
) -> Cut:
    top, constants = rule.top, scope.constants
    if top is None and rule.minimum is None:
        is_open = any(isinstance(node, nodes.Similarity) and node.threshold is None for node in rule.body)
        takes_default = is_open and not any(map(has_aggregate, outputs))
        return _default(scope, atoms, similarities, outputs) if takes_default else Cut()
    threshold, words = 0.0, [top.span.text] if top else []
    if rule.minimum is not None:
        threshold = max(constants.share(rule.minimum, "`min`") - ALLOWANCE, 0.0)
        words.append(f"min {rule.minimum.span.text}")
    if top is None:
        return Cut(threshold=threshold, text=" ".join(words))
    if _ranks_groups(rule, scope, outputs):
        return Cut(threshold=threshold, text=" ".join(words[1:]))
    count = None if top.count is None else constants.count(top.count, "`top`")
    scope = _with_columns(rule, scope, outputs, [atom.relation for atom in atoms])
    per = tuple(key for name in top.per for key in _group(name, scope, atoms))
    if any(map(has_aggregate, per)):
        hint = "to cut the groups, rank them: `top 3 per x by count()`"
        raise WhirlError("this `per` names an aggregate, but the cut comes before that", top.span, hint)
    by = tuple(map(scope.operand, top.by))
    return Cut(count, per, by, threshold, " ".join(words), ascending=top.ascending)


def _group(name: nodes.Name, scope: Scope, atoms: Sequence[Variables]) -> list[Expression]:
    if name.name not in scope.variables:
        for atom in atoms:
            if atom.relation == name.name:
                return [scope.variables[variable] for variable in atom.names]
        scope.refuse_ambiguous(name)
        known = dict.fromkeys([*scope.variables, *(atom.relation for atom in atoms)])
        raise WhirlError(
            f"the body has no variable or relation `{name.name}`",
            name.span,
            suggestion(name.name, known, "choices"),
        )
    return [scope.lookup(name)]


def _default(
    scope: Scope,
    atoms: Sequence[Variables],
    similarities: Sequence[SimilarityLiteral],
    outputs: Sequence[Expression],
) -> Cut:
    if not any(similarity.compares_columns for similarity in similarities):
        return Cut(DEFAULT_COUNT, text=f"top {DEFAULT_COUNT}", is_default=True)
    shown = [output for output in outputs if any(output is value for value in scope.variables.values())]
    sides = [side for similarity in similarities for side in (similarity.left, similarity.right)]
    compared = set(sides).union(*map(leaves, sides))
    choices = (
        atom
        for wanted in (compared.intersection(shown), set(shown[:1]))
        for atom in atoms
        if any(scope.variables[name] in wanted for name in atom.names)
    )
    atom = next(choices, atoms[0])
    is_nameable = next(other for other in atoms if other.relation == atom.relation) is atom
    group = atom.relation if is_nameable and atom.relation not in scope.variables else ", ".join(atom.names)
    per = tuple(scope.variables[name] for name in atom.names)
    return Cut(DEFAULT_COUNT, per, text=f"top {DEFAULT_COUNT} per {group}", is_default=True)


def _with_columns(
    rule: nodes.Rule, scope: Scope, outputs: Sequence[Expression], taken: Collection[str] = ()
) -> Scope:
    """The scope of a cut, which may also name the head's columns. The body's names come first."""
    columns = zip(column_names(rule.head), outputs, strict=True) if rule.head else ()
    labels = {name: output for name, output in columns if name not in taken}
    return replace(scope, variables=labels | scope.variables)


def _ranks_groups(rule: nodes.Rule, scope: Scope, outputs: Sequence[Expression]) -> bool:
    if rule.head is None or rule.top is None:
        return False
    labels = set(column_names(rule.head)).difference(scope.variables)
    return any(
        (isinstance(node, nodes.Call) and node.function.name in AGGREGATES)
        or (isinstance(node, nodes.Name) and node.name in labels and any(map(has_aggregate, outputs)))
        for node in nodes.walk(*rule.top.by)
    )


def bind_group_cut(rule: nodes.Rule, scope: Scope, outputs: Sequence[Expression]) -> Cut | None:
    head, top = rule.head, rule.top
    if head is None or top is None or not _ranks_groups(rule, scope, outputs):
        return None
    keys = [node.name for node in nodes.children(head) if isinstance(node, nodes.Name)]
    columns = {name: scope.variables[name] for name in keys} | dict(
        zip(column_names(head), outputs, strict=True)
    )
    by = tuple(_with_columns(rule, scope, outputs).operand(key, in_head=True) for key in top.by)
    for key in top.by:
        require_grouped(key, {*keys, *(columns.keys() - scope.variables.keys())})
    for name in top.per:
        if name.name not in columns:
            message = f"this cut chooses among groups, and `{name.name}` is not a column of theirs"
            raise WhirlError(message, name.span, suggestion(name.name, columns, "columns"))
    count = None if top.count is None else scope.constants.count(top.count, "`top`")
    return Cut(
        count, tuple(columns[name.name] for name in top.per), by, text=top.span.text, ascending=top.ascending
    )
