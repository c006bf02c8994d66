"""Registers a user's own kind, and checks what it gives."""

import re
from collections.abc import Mapping
from numbers import Real
from reprlib import repr as shortened

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.linkage.kinds import registry
from whirl.linkage.kinds.base import Kind, Level, Sample
from whirl.linkage.kinds.values import Normalized, ValuePairs, Values, keys_of


def register_kind(kind: type[Kind]) -> type[Kind]:
    """Let the matcher recognise and compare another kind of column, in this process.

    It returns the class, so it can decorate one. docs/python.md has an example.
    """
    if not (isinstance(kind, type) and issubclass(kind, Kind)):
        raise WhirlError("a kind is a subclass of `whirl.Kind`")
    name = getattr(kind, "name", None)
    if not isinstance(name, str) or not name.isidentifier():
        raise WhirlError(f"a kind's `name` is one word, not {name!r}")
    if name in (*registry.names(), registry.EXACT, registry.SOURCE) and name not in registry.registered:
        raise WhirlError(f"there already is a kind `{name}`", hint="give yours another name")
    if not isinstance(kind.levels, tuple | list) or not all(isinstance(each, Level) for each in kind.levels):
        raise WhirlError(f"the `levels` of the kind `{name}` are a tuple of `whirl.Level`")
    ids = [level.id for level in kind().all_levels]
    if len(set(ids)) < len(ids):
        hint = "every kind has blank, equal and different, so leave those out"
        raise WhirlError(f"the kind `{name}` has two levels with one id", hint=hint)
    if not all(0 <= level.likeness <= 1 for level in kind.levels):
        raise WhirlError(f"in the kind `{name}`, a level's `likeness` is from 0 to 1")
    if kind.compare is Kind.compare and kind.levels is not Kind.levels:
        raise WhirlError(f"the kind `{name}` has its own `levels`, so it needs its own `compare`")
    try:
        re.compile(kind.header)
    except (re.error, TypeError) as error:
        raise WhirlError(f"the `header` of the kind `{name}` is no regular expression: {error}") from None
    registry.registered[name] = type(kind.__name__, (_Checked, kind), {})
    return kind


class _Checked(Kind):
    """Stands in front of a user's kind, so that a wrong result is named where it is given."""

    def detect(self, header: str, sample: Sample) -> float:
        found = (super().detect(header, sample) or 0) if len(sample) else 0
        if not isinstance(found, Real | np.bool_) or not 0 <= float(found) <= 1:
            raise self._fault("detect", "a number from 0 to 1", found)
        return found

    def canonical(self, text: str) -> str | None:
        if not isinstance(found := super().canonical(text), str | None):
            raise self._fault("canonical", "a text or None", found)
        return found

    def normalize(self, texts: pa.Array) -> Normalized:
        found = super().normalize(texts)
        given = found.texts if isinstance(found, Normalized) else found
        if not isinstance(given, pa.Array) or len(given) != len(texts):
            raise self._fault("normalize", "an Arrow array with a text for each", found)
        return found

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        """Any values will do for keys, and None for no key."""
        found = super().blocking_keys(values, is_broad)
        if not isinstance(found, list | tuple) or not all(_has_length(keys, len(values)) for keys in found):
            raise self._fault("blocking_keys", "a list of arrays, each with a key for each value", found)
        return [np.where(keys.present, keys_of(keys.texts), -1) for keys in map(Column, map(pa.array, found))]

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        found = super().compare(pairs) if (count := len(pairs.ones)) else {}
        if not isinstance(found, Mapping) or not all(_has_length(each, count) for each in found.values()):
            raise self._fault("compare", "a dict of arrays, each with a boolean for each pair", found)
        return found

    def _fault(self, method: str, wanted: str, found: object) -> WhirlError:
        return WhirlError(f"`{method}` of the kind `{self.name}` must give {wanted}, not {shortened(found)}")


def _has_length(array: object, length: int) -> bool:
    return isinstance(array, list | tuple | np.ndarray | pa.Array) and np.shape(array) == (length,)
