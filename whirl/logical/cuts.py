"""A clause's cuts: those written, or else the default."""

from collections.abc import Sequence
from dataclasses import dataclass

from whirl.errors import WhirlError, suggestion
from whirl.logical.group_cuts import ranks_groups, with_columns
from whirl.logical.plan import (
    ALLOWANCE,
    DEFAULT_COUNT,
    Cut,
    Expression,
    Similarity,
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
    similarities: Sequence[Similarity],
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
    if ranks_groups(rule, scope, outputs):
        return Cut(threshold=threshold, text=" ".join(words[1:]))
    count = None if top.count is None else constants.count(top.count, "`top`")
    scope = with_columns(rule, scope, outputs, [atom.relation for atom in atoms])
    per = tuple(key for name in top.per for key in _group(name, scope, atoms))
    if any(map(has_aggregate, per)):
        hint = "to cut the groups, rank them: `top 3 per x by count()`"
        raise WhirlError("this `per` names an aggregate, but the cut comes before that", top.span, hint)
    return Cut(count, per, scope.operand(top.by) if top.by else None, threshold, " ".join(words))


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
    similarities: Sequence[Similarity],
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
