"""The measures by name."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from whirl.errors import WhirlError
from whirl.similarity.protocols import Measure
from whirl.support.signals import interrupt_held

DEFAULT = "words"
COSINES = ("words", "chars", "mixed", "sound")
# These hold for every measure, so the engine reads them itself.
SHARED_OPTIONS = ("weight",)

# Imported on first use, so that a query pays only for the measures that it names.
_BUILT_IN = {
    "words": "similarity.tfidf.measure:Words",
    "chars": "similarity.tfidf.measure:Chars",
    "mixed": "similarity.tfidf.measure:Mixed",
    "sound": "similarity.tfidf.measure:Sound",
    "edit": "similarity.typos.measure:Edit",
    "jaro": "similarity.typos.measure:Jaro",
    "near": "similarity.near.measure:Near",
    "meaning": "similarity.meaning.measure:Meaning",
    "learned": "linkage.measure:LearnedMeasure",
}
# A bare word after one of these is never a relation, even if one has that name.
PLAIN_OPTIONS = ("chars", "stem", "stop", "idf", *SHARED_OPTIONS)
# The tasks and the classifiers are written with these.
_FIXED = ("words", "mixed", "synonyms", *PLAIN_OPTIONS)

_registered: dict[str, type[Measure]] = {}


def names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *_registered]))


def measure_named(name: str) -> type[Measure]:
    if name in _registered:
        return _registered[name]
    module, _, title = _BUILT_IN[name].partition(":")
    with interrupt_held():
        found: type[Measure] = getattr(import_module(f"whirl.{module}"), title)
    return found


def register_encoder(name: str, function: Callable[[list[str]], Any]) -> None:
    """Let programs in this process write `x ~[meaning, model="name"] y`.

    The function gets a list of texts, and returns a row of numbers for each: an array, or a list of lists.
    """
    from whirl.similarity.meaning.encoders import register

    if not isinstance(name, str) or not callable(function):
        raise WhirlError("an encoder is registered with a name and a function")
    register(name, function)


def register_measure(measure: type[Any]) -> type[Any]:
    """Let programs in this process write `x ~[name] y`. It returns the class, so it can decorate one.

    The class has a `name`, and a method `space(left, right)` that gets the two compared columns. That
    returns an object whose `score(left, right)` takes two arrays of row numbers, and gives each pair a
    score from 0 to 1. docs/python.md has an example, and the optional members.
    """
    from whirl.similarity.user_measures import adopted

    name = getattr(measure, "name", None)
    if not isinstance(measure, type) or not callable(getattr(measure, "space", None)):
        raise WhirlError("a measure is a class with a `name` and a method `space(left, right)`")
    if not isinstance(name, str) or not name.isidentifier():
        raise WhirlError(f"a measure's `name` is one word, not {name!r}")
    if name in _FIXED:
        raise WhirlError(f"`{name}` already has a meaning in `~[...]`", hint="give the measure another name")
    _registered[name] = adopted(measure)
    return measure
