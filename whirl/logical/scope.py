"""A clause's variables, and the expressions and conditions that are written with them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from whirl.errors import Span, WhirlError, closest, counted, suggestion
from whirl.logical.advice import Advice
from whirl.logical.constants import Constants, blank_to_missing
from whirl.logical.functions import AGGREGATES, COMPARISONS, CONDITIONS, CONNECTIVES, FUNCTIONS, TESTS, USAGE
from whirl.logical.plan import (
    ALLOWANCE,
    FACTOR,
    RECORD,
    ROW,
    Apply,
    Cell,
    Expression,
    Literal,
    ScoreOf,
    atoms_read,
    has_aggregate,
    is_score,
    leaves,
)
from whirl.syntax import nodes
from whirl.syntax.habits import instead_of

COMPUTE_IN_A_VIEW = "compute the value in a view's head, and use that view's column"

_MAX_DEPTH = 120
_NAME_THE_SCORE = "write `score(...) as s` in the body, and use `s`"
_BLANK_IS_MISSING = ("missing", "coalesce", "count_distinct", "median")


def applied(span: Span, function: str, operands: Iterable[Expression]) -> Apply:
    given = tuple(operands)
    depth = 1 + max((operand.depth for operand in given if isinstance(operand, Apply)), default=0)
    if depth > _MAX_DEPTH:
        raise WhirlError(
            f"this value is computed in more than {_MAX_DEPTH} steps", span, "split the rule into views"
        )
    return Apply(span, function, given, depth, function in AGGREGATES or any(map(has_aggregate, given)))


def require_arguments(call: nodes.Call, least: int, most: int, usage: str | None) -> None:
    name, count = call.function.name, len(call.arguments)
    if not call.is_plain:
        raise WhirlError(f"`{name}` takes plain arguments: no labels, `..` or `as`", call.span)
    if not least <= count <= most:
        between = f"{least} {'or' if most == least + 1 else 'to'} {most} arguments"
        wanted = counted(most, "argument") if least == most else between
        raise WhirlError(f"`{name}` takes {wanted}, not {count}", call.span, usage)


def require_column(value: Expression, span: Span, what: str) -> Expression:
    """One that has a value for each row of one relation, or is constant."""
    if any(isinstance(leaf, ScoreOf) for leaf in leaves(value)):
        raise WhirlError(f"{what} cannot read a score", span, COMPUTE_IN_A_VIEW)
    if len(atoms_read(value)) > 1:
        raise WhirlError(
            f"{what} reads one relation literal, but this reads several", span, COMPUTE_IN_A_VIEW
        )
    return value


@dataclass
class Scope:
    """`atoms` counts the relation literals. `ambiguous` gives those that supply a name through `..`.

    `defined` has the names of the named expressions, for hints.
    """

    constants: Constants
    advice: Advice
    atoms: int
    defined: Collection[str] = ()
    variables: dict[str, Expression] = field(default_factory=dict)
    ambiguous: dict[str, list[str]] = field(default_factory=dict)

    def lookup(self, name: nodes.Name) -> Expression:
        self.refuse_ambiguous(name)
        if name.name in self.variables:
            return self.variables[name.name]
        if name.name == "_":
            raise WhirlError("`_` stands for an ignored column, and has no value", name.span)
        hint = self.advice.unbound(name, self.variables)
        raise WhirlError(f"nothing binds the variable `{name.name}`", name.span, hint)

    def refuse_ambiguous(self, name: nodes.Name) -> None:
        if relations := self.ambiguous.get(name.name):
            raise WhirlError(
                f"`{name.name}` is a column of both {relations[0]} and {relations[1]}",
                name.span,
                f"name the one you mean, as in `{relations[0]}({name.name}: my_{name.name}, ..)`",
            )

    def operand(self, node: nodes.Expression, in_head: bool = False) -> Expression:
        """A value to compute with. A fault in it is shown here, not where its variable was bound."""
        value = self.value(node, in_head)
        return replace(value, span=node.span) if isinstance(value, Cell | Literal) else value

    def value(self, node: nodes.Expression, in_head: bool = False) -> Expression:
        match node:
            case nodes.Name():
                return self.lookup(node)
            case nodes.Constant() | nodes.Parameter():
                return Literal(node.span, blank_to_missing(self.constants.value(node)))
            case nodes.Operation() if node.operator not in CONDITIONS:
                return applied(
                    node.span, node.operator, (self.operand(part, in_head) for part in node.operands)
                )
            case nodes.Call() if node.function.name in AGGREGATES:
                aggregate = self._call(node, AGGREGATES, False)
                if not in_head:
                    raise WhirlError(
                        f"`{node.function.name}` belongs in a head, and not inside another aggregate",
                        node.span,
                        f"compute it in a view, as in `V(x, n: {node.span.text}) ?- ...`, and use that",
                    )
                return aggregate
            case nodes.Call() if node.function.name in FUNCTIONS:
                return self._call(node, FUNCTIONS, in_head)
            case nodes.Call() if node.function.name == FACTOR:
                raise WhirlError("`score(...)` is a literal, not a value", node.span, _NAME_THE_SCORE)
            case nodes.Call() if node.function.name == RECORD:
                raise WhirlError(
                    "a record can only stand beside `~`", node.span, "`concat(a, b)` joins texts"
                )
            case nodes.Call() if node.function.name not in TESTS:
                raise _unknown_function(
                    node.function, [*FUNCTIONS, *self.defined, *(AGGREGATES if in_head else ())]
                )
        hint = "bind its score with `x ~ y as s`, and use `s`"
        hint = hint if isinstance(node, nodes.Similarity) else f"write `if({node.span.in_one_line}, 1, 0)`"
        raise WhirlError("a value is needed here, not a condition", node.span, hint)

    def condition(self, node: nodes.Expression, in_head: bool = False) -> Apply:
        match node:
            case nodes.Operation() if node.operator in CONNECTIVES:
                return applied(
                    node.span, node.operator, (self.condition(part, in_head) for part in node.operands)
                )
            case nodes.Operation() if node.operator in COMPARISONS:
                return _comparison(
                    node.span, node.operator, *(self.operand(part, in_head) for part in node.operands)
                )
            case nodes.Operation(operator="in"):
                return _membership(node.span, *(self.operand(part, in_head) for part in node.operands))
            case nodes.Call() if node.function.name in TESTS:
                return self._call(node, TESTS, in_head)
            case nodes.Similarity():
                raise WhirlError(
                    "a similarity cannot stand under `∨` or `not`",
                    node.span,
                    "for a scored disjunction, write two rules; to exclude pairs, negate a view of them",
                )
            case nodes.Call() if node.function.name not in (*FUNCTIONS, *AGGREGATES):
                raise WhirlError(
                    "only comparisons and tests can be combined with `∨` or `not (...)`",
                    node.span,
                    _test_meant(node.function.name)
                    or "for `∨`, write two rules with one head; for `not`, negate a view of these literals",
                )
        raise WhirlError("a condition is needed here, not a value", node.span, "compare it, as in `x > 0`")

    def _call(self, node: nodes.Call, arities: dict[str, tuple[int, int]], in_head: bool) -> Apply:
        name = node.function.name
        require_arguments(node, *arities[name], USAGE.get(name))
        return applied(node.span, name, self._operands(node, in_head))

    def _operands(self, node: nodes.Call, in_head: bool) -> list[Expression]:
        name, parts = node.function.name, nodes.children(node)
        if name == "if":
            return [self._branching(parts[0], in_head), *(self.operand(part, in_head) for part in parts[1:])]
        if name == "random":
            rows = (Cell(node.span, atom, ROW) for atom in range(self.atoms))
            return [self._whole_number(parts[0], "a seed"), *rows]
        group = [self._whole_number(part, "a group") for part in parts[2:] if name == "extract"]
        # A blank that is written out, as in replace(x, " ", ""), stays a text.
        operands = (
            Literal(part.span, self.constants.value(part))
            if isinstance(part, nodes.Constant | nodes.Parameter) and name not in _BLANK_IS_MISSING
            else self.operand(part, in_head)
            for part in parts[: len(parts) - len(group)]
        )
        return [*operands, *group]

    def _branching(self, node: nodes.Expression, in_head: bool) -> Apply:
        """The condition of an `if`, which needs other advice than a filter of the body."""
        for part in nodes.walk(node):
            if isinstance(part, nodes.Similarity):
                hint = "bind its score in the body, `x ~ y as s`, and test that: `if(s > 0.8, a, b)`"
                raise WhirlError("a similarity cannot stand in `if`", part.span, hint)
            if isinstance(part, nodes.Call) and part.function.name not in (*FUNCTIONS, *AGGREGATES, *TESTS):
                raise _unknown_function(part.function, [*FUNCTIONS, *TESTS, *self.defined])
        return self.condition(node, in_head)

    def _whole_number(self, node: nodes.Expression, what: str) -> Literal:
        if not isinstance(node, nodes.Constant | nodes.Parameter):
            raise WhirlError(f"{what} is a constant whole number", node.span)
        return Literal(node.span, self.constants.count(node, what, least=0))


def _unknown_function(function: nodes.Name, known: list[str]) -> WhirlError:
    """A function of another language is no misspelling, so a guess must begin as the name does."""
    match = closest(function.name, (name for name in known if name[0].lower() == function.name[0].lower()))
    hint = f"did you mean `{match}`?" if match else f"the functions are {', '.join(sorted(known))}"
    return WhirlError(
        f"there is no function `{function.name}`", function.span, instead_of(function.name) or hint
    )


def _test_meant(name: str) -> str | None:
    return instead_of(name) or (suggestion(name, TESTS, "tests") if closest(name, TESTS) else None)


def _membership(span: Span, value: Expression, *members: Expression) -> Apply:
    """`=` with any of the members. The constants of one kind are looked up together, however many."""
    kinds: dict[type, list[Expression]] = {}
    tests = []
    for member in members:
        if isinstance(member, Literal):
            kinds.setdefault(type(member.value), []).append(member)
        else:
            tests.append(applied(span, "=", (value, member)))
    tests += (applied(span, "in", (value, *constants)) for constants in kinds.values())
    return applied(span, "or", tests) if tests[1:] else tests[0]


def _comparison(span: Span, sign: str, left: Expression, right: Expression) -> Apply:
    """A score stands on the left, and `s >= c` has the allowance of a threshold."""
    if isinstance(left, Literal) and is_score(right):
        sign, left, right = COMPARISONS[sign], right, left
    if sign == ">=" and is_score(left) and isinstance(right, Literal) and right.value is not None:
        right = applied(right.span, "-", (right, Literal(right.span, ALLOWANCE)))
    return applied(span, sign, (left, right))
