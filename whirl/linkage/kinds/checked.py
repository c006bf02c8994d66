"""Stands in front of a user's kind, so that a wrong result is named where it is given."""

from collections.abc import Mapping
from numbers import Real
from reprlib import repr as shortened

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.linkage.kinds.base import Kind, Sample
from whirl.linkage.kinds.values import Normalized, ValuePairs, Values


class Checked(Kind):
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
        return [Column(pa.array(keys)).codes for keys in found]

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        found = super().compare(pairs) if (count := len(pairs.ones)) else {}
        if not isinstance(found, Mapping) or not all(_has_length(each, count) for each in found.values()):
            raise self._fault("compare", "a dict of arrays, each with a boolean for each pair", found)
        return found

    def _fault(self, method: str, wanted: str, found: object) -> WhirlError:
        return WhirlError(f"`{method}` of the kind `{self.name}` must give {wanted}, not {shortened(found)}")


def _has_length(array: object, length: int) -> bool:
    return isinstance(array, list | tuple | np.ndarray | pa.Array) and np.shape(array) == (length,)
