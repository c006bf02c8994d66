"""All that can be asked of `dedupe` or `join`. Their docstrings say what each setting means."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from whirl.errors import WhirlError
from whirl.formats.paths import STDIN, StrPath
from whirl.jobs.inputs import as_count, as_share

Columns = str | Sequence[str | tuple[str, str]] | Mapping[str, str]
Similarities = str | Sequence[str] | Mapping[str, str]
Prefer = str | Sequence[str] | Mapping[str, str] | None

DEFAULT_SIMILARITY = "mixed"
# The formula has no use for these.
_ONLY_LEARNED = ("learn", "kinds", "ignore", "id", "source", "unique", "model", "ask", "report", "save_model")


@dataclass(frozen=True)
class MatchSettings:
    """With `link_only`, as in a join, each left row looks for right rows. Otherwise all rows are grouped."""

    link_only: bool = False
    # What is compared.
    on: Columns | None = None
    exact: Columns = ()
    kinds: Mapping[str, str] | None = None
    ignore: str | Sequence[str] = ()
    id: str | None = None
    source: str | None = None
    unique: str | Sequence[str] = ()
    # How it is scored.
    learn: bool = False
    weights: Mapping[str, float] | None = None
    similarity: Similarities | None = None
    meaning: Any = False
    model: StrPath | None = None
    # What is a match.
    min: float | None = None
    top: int | None = None
    one_to_one: bool = False
    # Review.
    ask: int | None = None
    answers: object = None
    review: bool = False
    truth: object = None
    report: StrPath | None = None
    save_model: StrPath | None = None
    # The output.
    keep_unmatched: bool = False
    merge: bool = False
    prefer: Prefer = None
    previous: object = None
    threads: int | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any], link_only: bool = False) -> Self:
        """From the arguments of a function or a command, which have the same names."""
        return cls(
            link_only, **{each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        )

    def __post_init__(self) -> None:
        for name in ("ask", "top"):
            if getattr(self, name) is not None:
                as_count(getattr(self, name), name)
        if self.min is not None and not as_share(self.min, "`min`") and not self.link_only:
            raise WhirlError("a `min` of 0 would link nearly all rows", hint="give a score such as 0.8")
        if self.ask is not None and (self.is_merging or self.previous is not None):
            raise WhirlError(
                "`ask` gives questions in place of the groups", hint="leave out `merge` and `previous`"
            )
        for name in ("report", "save_model"):
            if not isinstance(path := getattr(self, name), str | os.PathLike | None) or path in ("", STDIN):
                raise WhirlError(f"`{name}` is the path of a file to write, not {path!r}")
        if not isinstance(self.model, str | os.PathLike | None):
            raise WhirlError(
                f"`model` is the path of a file that `save_model` wrote, not a {type(self.model).__name__}"
            )
        if self.review and not self.answer_sources:
            raise WhirlError("a review needs a file to save its answers in", hint="add --answers answers.csv")
        for name, values in (("kinds", "kinds"), ("weights", "numbers")):
            if not isinstance(given := getattr(self, name), Mapping | None):
                raise WhirlError(f"`{name}` is a dict from columns to {values}, not {given!r}")
        are_lists = all(isinstance(names, Sequence) for names in (self.ignore, self.unique))
        if not are_lists or not all(isinstance(name, str | None) for name in (self.id, self.source)):
            raise WhirlError("`ignore`, `id`, `source` and `unique` take names, as text")

    @property
    def is_learned(self) -> bool:
        """The formula is for one column, and for those who choose its similarity or its weights."""
        if self.on is None or self.answer_sources or any(getattr(self, name) for name in _ONLY_LEARNED):
            return True
        is_several = (
            isinstance(self.on, Sequence | Mapping) and not isinstance(self.on, str) and len(self.on) > 1
        )
        return is_several and not (self.similarity or self.weights)

    @property
    def threshold(self) -> float:
        if self.min is not None:
            return abs(float(self.min))
        return 0.5 if self.is_learned else 0.0 if self.link_only else 0.8

    @property
    def is_merging(self) -> bool:
        return bool(self.merge or self.prefer)

    @property
    def keeps_ids(self) -> bool:
        """Ids go into a file that is read again later, or come from one."""
        return any(
            given is not None for given in (self.ask, self.answers, self.truth, self.report, self.previous)
        )

    @property
    def is_streamed(self) -> bool:
        """Whether a join can go through its left rows in batches, and forget them."""
        return self.link_only and not (
            self.is_learned or self.one_to_one or self.is_merging or self.keeps_ids
        )

    @property
    def is_spreadable(self) -> bool:
        """Whether a cluster can take over a whole dedupe, since nothing looks at its rows afterwards."""
        needs_rows = self.is_merging or self.keeps_ids or self.meaning or self.id or self.source
        return self.is_learned and not self.link_only and not needs_rows

    @property
    def answer_sources(self) -> list[object]:
        """A list of records is one table."""
        given = self.answers
        if not isinstance(given, list | tuple) or (given and is_record(given[0])):
            return [] if given is None else [given]
        return list(given)

    @property
    def files_read(self) -> list[StrPath]:
        given = (*self.answer_sources, self.truth, self.previous)
        return [path for path in given if isinstance(path, str | os.PathLike)]


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def is_record(item: object) -> bool:
    """One row, and not a table as a dict of lists."""
    return isinstance(item, Mapping) and not any(
        hasattr(cell, "__len__") and not isinstance(cell, str | bytes) for cell in item.values()
    )
