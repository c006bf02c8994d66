"""Turns each grammar rule into its node as the parser reduces it."""

import decimal
import math
import re
from contextvars import ContextVar
from dataclasses import replace
from itertools import pairwise
from typing import Any

from lark import Token, Transformer, v_args

from whirl.columns.numbers import UNROUNDED, Number, read_fraction
from whirl.errors import Source, Span, WhirlError
from whirl.support import runtime
from whirl.support.memory import LONGEST_INTEGER
from whirl.syntax import nodes

# One parser serves all threads, so the text being parsed travels beside it.
current_source: ContextVar[Source] = ContextVar("current_source")

_ISO_DAY = re.compile(r"[12]\d{3}-[01]\d-[0-3]\d")

Value = nodes.Constant | nodes.Parameter
Options = tuple[Span, tuple[nodes.Option, ...]]
SortKey = tuple[nodes.Expression, Token | None]
Cuts = tuple[nodes.Top | None, Value | None]


def span_of(token: Token) -> Span:
    start = token.start_pos or 0
    return Span(current_source.get(), start, start + len(token))


def _unquoted(token: Token) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote)


def _rule(start: Span, head: nodes.Call | None, body: nodes.Expression, cuts: Cuts) -> nodes.Rule:
    top, minimum = cuts
    return nodes.Rule(start.through((minimum or top or body).span), head, nodes.conjuncts(body), top, minimum)


def _require_apart(rule: Span, fact: Span) -> None:
    """A last literal that lost its `∧` would read as a fact, and replace the relation."""
    if not {".", "\n"}.intersection(rule.source.text[rule.end : fact.start]):
        raise WhirlError(
            "this is not joined to the clause before it",
            fact,
            "write `∧` before a literal, or a period before a fact",
        )


def _with_distinct(
    name: nodes.Name, arguments: list[nodes.Argument]
) -> tuple[nodes.Name, list[nodes.Argument]]:
    """`count(distinct x)` is another spelling of `count_distinct(x)`."""
    for argument in arguments:
        inner = argument.value
        if isinstance(inner, nodes.Call) and inner.function.name == "distinct":
            if name.name != "count" or argument is not arguments[0] or argument.label or inner.rest:
                hint = "write `count(distinct x)`; the rows of a view or a query are distinct already"
                raise WhirlError("`distinct` belongs in `count`", inner.function.span, hint)
            return replace(name, name="count_distinct"), [*inner.arguments, *arguments[1:]]
    return name, arguments


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    def start(self, *statements: nodes.Statement) -> tuple[nodes.Statement, ...]:
        for rule, fact in pairwise(statements):
            if isinstance(rule, nodes.Rule | nodes.Explain) and isinstance(fact, nodes.Fact):
                _require_apart(rule.span, fact.span)
        return statements

    def load(
        self, keyword: Token, name: nodes.Name, _from: Token, path: Value, options: Options | None
    ) -> nodes.Load:
        end, given = options or (path.span, ())
        return nodes.Load(span_of(keyword).through(end), name, path, given)

    def save(self, keyword: Token, name: nodes.Name, _to: Token, path: Value) -> nodes.Save:
        return nodes.Save(span_of(keyword).through(path.span), name, path)

    def fact(self, score: Value | None, head: nodes.Call) -> nodes.Fact:
        return nodes.Fact(score.span.through(head.span) if score else head.span, head, score)

    def rule(self, head: nodes.Call, arrow: Token, body: nodes.Expression, cuts: Cuts) -> nodes.Rule:
        if "\n" in head.span.source.text[head.span.end : arrow.start_pos]:
            raise WhirlError(
                f"`{head.function.name}(...)` is followed by `{arrow}` on a later line",
                head.span,
                "end a fact with a period, join a literal to the one before it with `∧`, "
                f"or put a rule's `{arrow}` on the line where its head ends",
            )
        return _rule(head.span, head, body, cuts)

    def query(self, arrow: Token, body: nodes.Expression, cuts: Cuts) -> nodes.Rule:
        return _rule(span_of(arrow), None, body, cuts)

    def explain(self, keyword: Token, analyze: Token | None, rule: nodes.Rule) -> nodes.Explain:
        return nodes.Explain(span_of(keyword).through(rule.span), rule, analyze is not None)

    def import_file(self, keyword: Token, path: nodes.Constant) -> nodes.Import:
        return nodes.Import(span_of(keyword).through(path.span), path)

    def define(self, keyword: Token, head: nodes.Call, _sign: Token, body: nodes.Expression) -> nodes.Define:
        return nodes.Define(span_of(keyword).through(body.span), head, (body,), None, None)

    def default(
        self, keyword: Token, name: nodes.Parameter, sign: Token, value: nodes.Expression
    ) -> nodes.Default:
        span = span_of(keyword).through(value.span)
        if sign != "=" or not isinstance(value, nodes.Constant):
            raise WhirlError("a default is a constant", span, f'write `default ${name.name} = "text"`')
        return nodes.Default(span, name, value)

    def cuts(self, top: nodes.Top | None, minimum: Value | None) -> Cuts:
        return top, minimum

    def top(
        self,
        keyword: Token,
        count: Value | Token,
        per: tuple[nodes.Name, ...] | None,
        by: tuple[SortKey, ...] | None,
    ) -> nodes.Top:
        number, end = (None, span_of(count)) if isinstance(count, Token) else (count, count.span)
        end = per[-1].span if per else end
        for key, direction in by or ():
            end = span_of(direction) if direction else key.span
        keys, ascending = tuple(key for key, _ in by or ()), tuple(way == "asc" for _, way in by or ())
        return nodes.Top(span_of(keyword).through(end), number, per or (), keys, ascending)

    def per(self, _keyword: Token, *names: nodes.Name) -> tuple[nodes.Name, ...]:
        return names

    def by(self, _keyword: Token, *keys: SortKey) -> tuple[SortKey, ...]:
        return keys

    def sort_key(self, key: nodes.Expression, direction: Token | None) -> SortKey:
        return key, direction

    def minimum(self, _keyword: Token, value: Value) -> Value:
        return value

    def disjunction(self, *operands: nodes.Expression) -> nodes.Operation:
        return nodes.Operation(operands[0].span.through(operands[-1].span), "or", operands)

    def conjunction(self, *operands: nodes.Expression) -> nodes.Operation:
        flat = tuple(part for operand in operands for part in nodes.conjuncts(operand))
        return nodes.Operation(operands[0].span.through(operands[-1].span), "and", flat)

    either, both = disjunction, conjunction

    def negation(self, keyword: Token, operand: nodes.Expression) -> nodes.Operation:
        return nodes.Operation(span_of(keyword).through(operand.span), "not", (operand,))

    def comparison(self, left: nodes.Expression, sign: Token, right: nodes.Expression) -> nodes.Operation:
        return nodes.Operation(left.span.through(right.span), str(sign), (left, right))

    def membership(self, value: nodes.Expression, negation: Token | None, *rest: Any) -> nodes.Operation:
        _keyword, _opening, *members, closing = rest
        test = nodes.Operation(value.span.through(span_of(closing)), "in", (value, *members))
        return nodes.Operation(test.span, "not", (test,)) if negation else test

    def arithmetic(self, left: nodes.Expression, sign: Token, right: nodes.Expression) -> nodes.Operation:
        operation = self.comparison(left, sign, right)
        span = operation.span
        if _ISO_DAY.fullmatch(span.source.text, span.start, span.end):
            raise WhirlError("this is a subtraction, not a date", span, f'a date needs quotes: "{span.text}"')
        return operation

    def negative(self, sign: Token, operand: nodes.Expression) -> nodes.Expression:
        span = span_of(sign).through(operand.span)
        if isinstance(operand, nodes.Constant) and isinstance(operand.value, Number):
            with decimal.localcontext(UNROUNDED):
                return nodes.Constant(span, -operand.value)
        return nodes.Operation(span, "-", (nodes.Constant(span_of(sign), 0), operand))

    def scored_call(self, call: nodes.Expression, score: nodes.Name) -> nodes.Call:
        if not isinstance(call, nodes.Call) or call.score:
            raise WhirlError(
                "only a relation or a similarity has a score for `as` to bind",
                call.span,
                f"to name a value, write `{score.name} = ...`",
            )
        return replace(call, span=call.span.through(score.span), score=score)

    def similarity(
        self,
        left: nodes.Expression,
        _sign: Token,
        options: Options | None,
        right: nodes.Expression,
        comparison: Token | None,
        threshold: Value | None,
        score: nodes.Name | None,
    ) -> nodes.Similarity:
        if comparison is not None and comparison not in (">", ">="):
            raise WhirlError(
                "a similarity's threshold is written with `>=` or `>`",
                span_of(comparison),
                f"for other tests, bind the score: `x ~ y as s ∧ s {comparison} 0.5`",
            )
        span = left.span.through((score or threshold or right).span)
        given = options[1] if options else ()
        return nodes.Similarity(span, left, right, given, threshold, comparison == ">", score)

    def group(self, opening: Token, inner: nodes.Expression, closing: Token) -> nodes.Expression:
        return replace(inner, span=span_of(opening).through(span_of(closing)))

    def call(self, function: nodes.Name | Token, _opening: Token, *inside: Any) -> nodes.Call:
        name = self.name(function) if isinstance(function, Token) else function
        *arguments, closing = inside
        rest = arguments.pop() if arguments and isinstance(arguments[-1], Span) else None
        for argument in arguments:
            if isinstance(argument, Span):
                raise WhirlError("`..` comes last among the arguments", argument)
        runtime.current().check_time()
        name, arguments = _with_distinct(name, arguments)
        return nodes.Call(name.span.through(span_of(closing)), name, tuple(arguments), rest)

    def argument(self, label: Token | None, value: nodes.Expression) -> nodes.Argument:
        if label is None:
            return nodes.Argument(value.span, None, value)
        name = nodes.Name(span_of(label), _unquoted(label) if label.type == "STRING" else str(label))
        return nodes.Argument(name.span.through(value.span), name, value, label.type == "ROW")

    def distinct(self, keyword: Token, value: nodes.Expression) -> nodes.Argument:
        """Reads as `distinct(value)`, which is how some write it."""
        name = self.name(keyword)
        call = nodes.Call(name.span.through(value.span), name, (nodes.Argument(value.span, None, value),))
        return nodes.Argument(call.span, None, call)

    def rest(self, token: Token) -> Span:
        return span_of(token)

    def options(self, opening: Token, *inside: Any) -> Options:
        return span_of(opening).through(span_of(inside[-1])), inside[:-1]

    def option(self, name: nodes.Name, sign: Token | None, value: nodes.Name | Value | None) -> nodes.Option:
        if sign is not None and sign != "=":
            raise WhirlError("an option is written `name=value`", span_of(sign))
        return nodes.Option(name, value)

    def string(self, token: Token) -> nodes.Constant:
        return nodes.Constant(span_of(token), _unquoted(token))

    def number(self, token: Token) -> nodes.Constant:
        if len(token) > LONGEST_INTEGER or (not token.isdigit() and math.isinf(float(token))):
            raise WhirlError("this number is too large", span_of(token))
        return nodes.Constant(span_of(token), int(token) if token.isdigit() else read_fraction(token))

    def null(self, token: Token) -> nodes.Constant:
        return nodes.Constant(span_of(token), None)

    def parameter(self, token: Token) -> nodes.Parameter:
        return nodes.Parameter(span_of(token), token[1:])

    def name(self, token: Token) -> nodes.Name:
        return nodes.Name(span_of(token), str(token))
