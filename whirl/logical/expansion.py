"""Named expressions. A call stands for the expression, with its arguments written in."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from whirl.errors import Span, WhirlError
from whirl.logical.advice import Advice
from whirl.logical.constants import Constants
from whirl.logical.functions import CONDITIONS
from whirl.logical.relations import BUILT_IN, CALLABLE
from whirl.logical.scope import Scope, require_arguments
from whirl.logical.views import View, is_recursive, relations_read, strata
from whirl.syntax import nodes
from whirl.syntax.parser import too_deep

Named = Mapping[str, View]
_Node = TypeVar("_Node", bound=nodes.Expression)

# Each level of names can double what is written out.
_MOST_NODES = 20_000


def expand(rule: nodes.Rule, named: Named) -> nodes.Rule:
    """The rule without their calls. Filters joined by `∧` become literals, which a join can use."""
    expansion, head, top = _Expansion(relations_read(rule), named), rule.head, rule.top
    return replace(
        rule,
        head=head and _with_children(head, expansion.of),
        body=tuple(part for node in rule.body for part in nodes.conjuncts(expansion.of(node))),
        top=top and replace(top, by=tuple(map(expansion.of, top.by))),
    )


def check_expression(view: View, named: Named) -> None:
    """Refuse a named expression that no call could use."""
    [define] = view.rules
    head, arguments = define.head, list[nodes.Argument]()
    assert head is not None
    if view.name in (*CALLABLE, *BUILT_IN, "distinct"):
        raise WhirlError(f"`{view.name}` is built in", head.function.span, "choose another name")
    for argument, name in zip(head.arguments, view.names, strict=True):
        if argument.span.text != name or not isinstance(argument.value, nodes.Name):
            raise WhirlError("the arguments of `define` are variables, each named once", argument.span)
        arguments.append(replace(argument, value=nodes.Constant(argument.span, 1)))
    _refuse_similarity(*define.body)
    for node in nodes.names_in(*define.body):
        if node.name not in view.names:
            hint = f'list it after `{view.name}(`; a text needs quotes: "{node.name}"'
            raise WhirlError(f"`{node.name}` is not an argument of `{view.name}`", node.span, hint)
    call = _Expansion([view.name], named).of(replace(head, arguments=tuple(arguments)))
    body = replace(call, span=define.body[0].span)
    scope = Scope(view.constants, Advice(define, ()), 0, named)
    word = body.function.name if isinstance(body, nodes.Call) else getattr(body, "operator", "")
    (scope.condition if word in CONDITIONS else scope.value)(body, in_head=True)


class _Expansion:
    """Each name's body is written out once, after those that it calls."""

    def __init__(self, wanted: Iterable[str], named: Named) -> None:
        self._named, self._bodies = named, dict[str, nodes.Expression]()
        for stratum in strata(wanted, named):
            view = named[stratum[0]]
            if is_recursive(stratum, named):
                through = "".join(f", through `{other}`" for other in stratum[1:2])
                hint = "for recursion, write rules"
                raise WhirlError(f"`{view.name}` calls itself{through}", view.rules[0].span, hint)
            self._bodies[view.name] = self.of(view.rules[0].body[0], view.constants)

    def of(self, node: nodes.Expression, constants: Constants | None = None) -> nodes.Expression:
        """A named expression keeps the `constants` of the input that defined it."""
        if constants and isinstance(node, nodes.Parameter):
            return nodes.Constant(node.span, constants.value(node))
        node = _with_children(node, lambda child: self.of(child, constants))
        # A `define` of a built-in's name has no body here. It is refused when its own turn comes.
        if not isinstance(node, nodes.Call) or node.function.name not in self._bodies:
            return node
        view = self._named[node.function.name]
        require_arguments(node, len(view.names), len(view.names), f"it is `{view.rules[0].span.in_one_line}`")
        _refuse_similarity(node)
        result = _filled(self._bodies[view.name], dict(zip(view.names, nodes.children(node), strict=True)))
        _require_small(result, node.span)
        return replace(result, span=node.span)


def _filled(node: nodes.Expression, arguments: Mapping[str, nodes.Expression]) -> nodes.Expression:
    if isinstance(node, nodes.Name):
        return arguments.get(node.name, node)
    return _with_children(node, lambda child: _filled(child, arguments))


def _require_small(root: nodes.Expression, span: Span) -> None:
    if any(islice(nodes.walk(root), _MOST_NODES, None)) or too_deep([root]):
        raise WhirlError("written out, this expression is too large", span, "compute its parts in views")


def _with_children(node: _Node, change: Callable[[nodes.Expression], nodes.Expression]) -> _Node:
    if isinstance(node, nodes.Call):
        return replace(
            node, arguments=tuple(replace(each, value=change(each.value)) for each in node.arguments)
        )
    if isinstance(node, nodes.Operation):
        return replace(node, operands=tuple(map(change, node.operands)))
    if isinstance(node, nodes.Similarity):
        return replace(node, left=change(node.left), right=change(node.right))
    return node


def _refuse_similarity(root: nodes.Expression) -> None:
    for node in nodes.walk(root):
        if isinstance(node, nodes.Similarity):
            hint = "name the cleaning, and compare in the rule: `clean(a) ~ clean(b)`"
            raise WhirlError("a named expression cannot hold `~`", node.span, hint)
