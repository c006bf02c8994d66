"""Latitudes and longitudes: one, or both in a cell."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.numbers import read_numbers
from whirl.linkage.kinds.base import MOST, NAMED, SUGGESTED, Kind, Level, Sample, grid_cells
from whirl.linkage.kinds.values import Normalized, ValuePairs, Values

_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"
_METRES_IN_DEGREE, _BLOCK_DEGREES = 111_000, 0.01
_DEGREES = {
    "within_22_m": 0.0002,
    "within_111_m": 0.001,
    "within_555_m": 0.005,
    "within_2220_m": 0.02,
    "within_11100_m": 0.1,
}


class Coordinates(Kind):
    name, role, identifies = "coordinates", "where", False
    header = r"\b(lat|lon|lng|long|latitud\w*|longitud\w*|coord\w*|koord\w*|latlon\w*|gps)\b|[緯纬経经]度"
    chance, constancy, different = 0.0005, 0.4, 0.03
    levels = tuple(
        Level(
            id, f"within {degrees * _METRES_IN_DEGREE:,.0f} m", 0.95 - rank / 5, 0.5 / 2**rank, degrees * 3000
        )
        for rank, (id, degrees) in enumerate(_DEGREES.items())
    )

    def detect(self, header: str, sample: Sample) -> float:
        if self.is_named(header) and (sample.share(r"\d[.,]\d") > MOST or not len(sample)):
            return NAMED
        is_precise = sample.share(r"^\(?-?\d{1,3}\.\d{4,}([,; ]+-?\d{1,3}\.\d{4,}\)?)?$") > 0.8
        return SUGGESTED if is_precise else 0

    def normalize(self, texts: pa.Array) -> Normalized:
        x, y = _parts(texts, rf"^[^0-9+-]*(?P<x>{_NUMBER})(?:[^0-9+-]+(?P<y>{_NUMBER}))?\D*$")
        spelled = (arrow.from_numpy(part, (x != 0) | (y != 0)).cast(arrow.TEXT) for part in (x, y))
        return Normalized(pc.binary_join_element_wise(*spelled, arrow.scalar(" ")))

    def numbers(self, texts: pa.Array) -> NDArray[np.complex128]:
        """As a complex number, one coordinate has a distance and so have two."""
        x, y = _parts(texts, r"(?P<x>\S+) (?P<y>\S+)")
        return np.asarray(x + 1j * y)

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        assert values.numbers is not None
        return grid_cells(values.numbers.real / _BLOCK_DEGREES)

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        apart = np.abs(np.subtract(*pairs.numbers))
        return {id: apart <= degrees for id, degrees in _DEGREES.items()}


def _parts(texts: pa.Array, pattern: str) -> list[Floats]:
    found = pc.extract_regex(texts, pattern).flatten()
    return [read_numbers(pc.replace_substring(part, ",", ".")).floats() for part in found]
