"""Identifiers with check digits. A typo makes one invalid, so two valid ones are two things."""

from collections.abc import Mapping
from importlib import import_module

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.linkage.kinds.base import MOST, NAMED, PROVEN, Kind, Level, Sample
from whirl.linkage.kinds.values import Normalized, ValuePairs

_CHECKED = 50


class Identifier(Kind):
    chance = 0.00005
    levels = (*Kind.levels, Level("both_valid", "both valid, and different", 0, 0.01, 0, conflict=True))
    # What its texts look like. Only a column of such is checked for it unasked.
    form: str

    def read(self, text: str) -> tuple[str | None, bool]:
        """Its one spelling, and whether it is valid. By default, by python-stdnum's module of its name."""
        library = import_module(f"stdnum.{self.name}")
        return library.compact(text).lower(), library.is_valid(text)

    def detect(self, header: str, sample: Sample) -> float:
        if sample.share(self.form) > MOST:
            texts = sample.texts[:_CHECKED].to_pylist()
            # One number in ten has a right check digit by chance, so a few prove nothing.
            if len(set(texts)) > 2 and np.mean([self.read(text)[1] for text in texts]) > MOST:
                return PROVEN
        return NAMED if self.is_named(header) and sample.has_digits else 0

    def normalize(self, texts: pa.Array) -> Normalized:
        found = [self.read(text) for text in texts.to_pylist()]
        return Normalized(
            arrow.from_strings([text for text, _ in found]), np.array([valid for _, valid in found], np.int64)
        )

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        return {"both_valid": pairs.both_tagged & ~pairs.same_text, **super().compare(pairs)}


class Iban(Identifier):
    name, header, form = "iban", r"\biban\b", r"(?i)^[a-z]{2}\d\d[a-z\d ]{11,}$"


class Lei(Identifier):
    name, header, form = "lei", r"\blei\b", r"(?i)^[a-z\d]{18}\d\d$"
