"""Checks a similarity literal: its sides, its options and its threshold."""

import math

import Stemmer

from whirl.errors import WhirlError, suggestion
from whirl.logical.plan import ALLOWANCE, Cell, Literal, Similarity
from whirl.logical.scope import Scope
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.syntax import nodes

KINDS = ("words", "chars", "mixed")
OPTIONS = (*KINDS, "stem", "stop", "idf", "weight")

_LONGEST_GRAM = 16

_Options = dict[str, nodes.Option]


def bind_similarity(node: nodes.Similarity, scope: Scope) -> Similarity:
    left, right = _side(node.left, scope), _side(node.right, scope)
    if isinstance(left, Literal) and isinstance(right, Literal):
        raise WhirlError("a similarity needs a column on one side, to weigh its terms", node.span)
    options = _by_name(node.options)
    least, weight = 0.0, None
    if node.threshold is not None:
        threshold = scope.constants.share(node.threshold, "a threshold")
        least = math.nextafter(threshold, 2) if node.strict else max(threshold - ALLOWANCE, 0.0)
    if "weight" in options:
        weight = scope.constants.share(_value(options["weight"]), "`weight`")
    statistics = _statistics(options["idf"], scope) if "idf" in options else None
    terms = _terms(options, scope)
    return Similarity(node.span, left, right, terms, statistics, weight, least, node.score is not None)


def _side(node: nodes.Expression, scope: Scope) -> Cell | Literal:
    side = scope.value(node)
    if not isinstance(side, Cell | Literal):
        raise WhirlError(
            "`~` compares columns and constants, not computed values",
            node.span,
            "compute the value in a view's head, and compare that view's column",
        )
    return side


def _by_name(given: tuple[nodes.Option, ...]) -> _Options:
    options: _Options = {}
    for option in given:
        name, span = option.name.name, option.name.span
        if name not in OPTIONS:
            raise WhirlError(f"`~` has no option `{name}`", span, suggestion(name, OPTIONS, "options"))
        if name in options:
            raise WhirlError(f"the option `{name}` is given twice", span)
        if name in KINDS and (other := next((kind for kind in KINDS if kind in options), None)):
            raise WhirlError(
                f"`{other}` and `{name}` exclude each other", span, "write one similarity for each"
            )
        options[name] = option
    return options


def _value(option: nodes.Option) -> nodes.Name | nodes.Constant | nodes.Parameter:
    if option.value is None:
        name = option.name.name
        raise WhirlError(f"the option `{name}` needs a value", option.name.span, f"write `{name}=...`")
    return option.value


def _statistics(option: nodes.Option, scope: Scope) -> Cell:
    value = _value(option)
    column = scope.value(value)
    if not isinstance(column, Cell):
        raise WhirlError("`idf` takes a variable that stands for a column", value.span)
    return column


def _terms(options: _Options, scope: Scope) -> TermOptions:
    stop = frozenset(
        words_of(scope.constants.text(_value(options["stop"]), "`stop`")) if "stop" in options else ()
    )
    kind = next((kind for kind in KINDS if kind in options), "words")
    if kind != "chars" and kind in options and (extra := options[kind].value) is not None:
        raise WhirlError(f"`{kind}` takes no value", extra.span)
    if kind != "words" and "stem" in options:
        raise WhirlError(
            f"`{kind}` cuts unstemmed words, so `stem` does not apply", options["stem"].name.span
        )
    if kind == "mixed":
        return TermOptions(stop=stop, mixed=True)
    if kind == "chars":
        size = options["chars"].value
        gram = 3 if size is None else scope.constants.count(size, "`chars`", 1, _LONGEST_GRAM)
        return TermOptions(gram=gram, stem=None, stop=stop)
    return TermOptions(stem=_stemmer(options["stem"], scope) if "stem" in options else "english", stop=stop)


def _stemmer(option: nodes.Option, scope: Scope) -> str | None:
    value = _value(option)
    name, known = scope.constants.text(value, "`stem`").lower(), ["none", *Stemmer.algorithms()]
    if name not in known:
        raise WhirlError(f"there is no stemmer `{name}`", value.span, suggestion(name, known, "stemmers"))
    return None if name == "none" else name
