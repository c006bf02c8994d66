"""Which derivations a clause keeps."""

from collections import Counter
from dataclasses import dataclass

from tests.oracle.heads import has_aggregate, labels, outputs, ranks_groups
from tests.oracle.scores import ALLOWANCE
from tests.oracle.values import in_order

DEFAULT_COUNT = 30


@dataclass
class Kept:
    derivations: list  # in the cut's order
    reached_default: bool = False


def cut(clause):
    rule, scope = clause.rule, clause.scope
    derivations = sorted(clause.derivations(), key=lambda derivation: -derivation.score)
    if rule.minimum is not None:
        least = scope.constant(rule.minimum) - ALLOWANCE
        derivations = [derivation for derivation in derivations if derivation.score >= least]
    if _takes_default(clause):
        kept, largest = _best(derivations, DEFAULT_COUNT, _default_group(clause))
        return Kept(kept, largest >= DEFAULT_COUNT)
    if rule.top is None or ranks_groups(clause):
        return Kept(derivations)
    for name, node in () if has_aggregate(rule) else labels(clause).items():
        for derivation in derivations:
            derivation.values[name] = scope.value(node, derivation.values)
    derivations = in_order(derivations, rule.top, lambda key, one: scope.value(key, one.values))
    if rule.top.count is None:
        return Kept(derivations)
    group = [variable for name in rule.top.per for variable in _per(clause, name.name)]
    return Kept(_best(derivations, scope.constant(rule.top.count), group)[0])


def _best(ranked, count, group):
    """The first `count` derivations of each group, and the size of the largest group."""
    seen, kept = Counter(), []
    for derivation in ranked:
        key = tuple(derivation.values[variable] for variable in group)
        seen[key] += 1
        if seen[key] <= count:
            kept.append(derivation)
    return kept, max(seen.values(), default=0)


def _per(clause, name):
    if name in clause.variables():
        return [name]
    return next((atom.variables for atom in clause.atoms if atom.name == name), [name])


def _takes_default(clause):
    rule = clause.rule
    open_ended = any(resemblance.node.threshold is None for resemblance in clause.resemblances)
    return open_ended and rule.top is None and rule.minimum is None and not has_aggregate(rule)


def _default_group(clause):
    scope = clause.scope
    pairs = [[scope.resolved(side) for side in resemblance.sides] for resemblance in clause.resemblances]
    if not any(all(map(scope.variables_read, pair)) for pair in pairs):
        return []
    shown = [variable for _, node in outputs(clause) if (variable := scope.variable_of(node))]
    compared = {name for pair in pairs for side in pair for name in scope.variables_read(side)}
    for wanted in (compared.intersection(shown), set(shown[:1])):
        for atom in (*clause.atoms, *clause.parts):
            if wanted.intersection(atom.variables):
                return atom.variables
    return clause.atoms[0].variables
