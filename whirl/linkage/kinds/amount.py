"""Sums of money, and other numbers that are compared by their ratio."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.numbers import read_numbers
from whirl.linkage.kinds.base import MOST, NAMED, SUGGESTED, Kind, Level, Sample, grid_cells
from whirl.linkage.kinds.patterns import LETTER, holds, replaced
from whirl.linkage.kinds.values import Normalized, ValuePairs, Values

_CURRENCY = r"\p{Sc}|USD|EUR|GBP|CHF"
_MONEY = rf"^\(?[-−]?(({_CURRENCY}) ?)?[-−]?\d[\d,.' ]*( ?({_CURRENCY}))?[)-]?$"
_SHARES = {
    "within_0_3_percent": 0.003,
    "within_1_0_percent": 0.01,
    "within_3_0_percent": 0.03,
    "within_10_0_percent": 0.1,
    "within_30_0_percent": 0.3,
}
_BLOCK_SHARE = 0.15


class Amount(Kind):
    name, role, identifies = "amount", "what", False
    header = (
        r"amount|price|total|\bcost|\b(amt|value|fee|prix|valor|summe)\b|balance|salary|betrag|preis|montant"
        r"|importe|importo|precio|prezzo|preco|bedrag|prijs|kwota|belopp|сумма|цена|金額|金额|価格|价格"
    )
    chance, constancy, different = 0.002, 0.6, 0.2
    levels = (
        *(
            Level(id, f"within {share:.1%}", 0.9 - rank / 6, 0.16, share * 300)
            for rank, (id, share) in enumerate(_SHARES.items())
        ),
        Level("opposite_sign", "the opposite sign", 0, 0.005, 0, conflict=True),
    )

    def detect(self, header: str, sample: Sample) -> float:
        if not len(sample):
            return super().detect(header, sample)
        if sample.share(_MONEY) <= 0.8 or np.isfinite(_read(sample.texts)).mean() <= MOST:
            return 0
        if self.is_named(header):
            return NAMED
        return SUGGESTED if sample.share(r"\p{Sc}|\d[.,]\d\d?[)-]?$") > 0.5 else 0

    def normalize(self, texts: pa.Array) -> Normalized:
        amounts = _read(texts)
        # An export writes 0 for a price that it does not know.
        return Normalized(arrow.from_numpy(amounts, np.abs(amounts) > 0).cast(arrow.TEXT))

    def numbers(self, texts: pa.Array) -> Floats:
        return arrow.to_numpy(texts.cast(pa.float64()))

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        assert values.numbers is not None
        return grid_cells(np.log(np.abs(values.numbers) + 1e-9) / _BLOCK_SHARE)

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        one, other = pairs.numbers
        apart = np.abs(one - other) / np.maximum(np.abs(one), np.abs(other))
        return {"opposite_sign": one == -other} | {id: apart <= share for id, share in _SHARES.items()}


def _read(texts: pa.Array) -> Floats:
    """NaN where there is none. A comma before one or two last digits is a decimal one."""
    texts = replaced(replaced(texts, "−", "-"), r"^\s*\((.*)\)\s*$|^(.*\d.*)-\s*$", r"-\1\2")
    texts = replaced(texts, rf"^{LETTER}{{1,3}}\.|{LETTER}\.$|[^0-9.,eE+-]|[eE]([^0-9+-]|$)|(^|\D)[eE]", "")
    is_decimal = holds(texts, r",\d\d?$|\..*,")
    decimal = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    numbers = read_numbers(
        pc.if_else(arrow.from_numpy(is_decimal), decimal, pc.replace_substring(texts, ",", ""))
    )
    return np.where(numbers.valid & np.isfinite(numbers.floats()), numbers.floats(), np.nan)
