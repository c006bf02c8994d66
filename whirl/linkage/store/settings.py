"""What a store remembers from run to run, beside its rows. It is kept as JSON: see docs/storage.md."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from whirl.errors import WhirlError
from whirl.linkage.settings import MatchSettings, listed

VERSION = 1
# These decide who matches whom. `prefer` only chooses the merged rows' values.
MATCHING_OPTIONS = ("on", "exact", "kinds", "ignore", "unique", "min")


@dataclass(frozen=True)
class SourceLayout:
    """The header of a source's `key`; and for each header that is kept, the store's name in `columns`."""

    key: str
    columns: dict[str, str]


@dataclass(frozen=True)
class StoreSettings:
    """The `model` was learned from so many records, and so many have `changed` since.

    The sources are numbered in order. `merging` has the rules for merged rows, by the columns' positions.
    `checksums` are those of the store's other relations, which nothing else may write.
    """

    options: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, SourceLayout] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    model: str | None = None
    merging: dict[str, Any] = field(default_factory=dict)
    learned_from: int = 0
    changed: int = 0
    next_entity: int = 1
    checksums: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parsed(cls, text: str) -> Self:
        content = json.loads(text)
        if (version := content.pop("version")) > VERSION:
            raise WhirlError(
                f"the store has version {version}, newer than the {VERSION} that this WHIRL reads",
                hint="upgrade WHIRL",
            )
        sources = {name: SourceLayout(**own) for name, own in content["sources"].items()}
        return cls(**content | {"sources": sources})

    @property
    def text(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, ensure_ascii=False)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        """One that is None stays as it was, and an empty one is cleared. Unique sources add up."""
        MatchSettings.among({name: value for name, value in given.items() if value is not None})
        options = dict(self.options)
        for name, value in given.items():
            if isinstance(value, Mapping):
                value = dict(value) if name in ("kinds", "prefer") else [*map("=".join, value.items())]
            elif value is not None:
                value = float(value) if name == "min" else list(filter(None, listed(value)))
            if value and name == "unique":
                value = list(dict.fromkeys([*options.get(name, ()), *value]))
            if value is not None:
                options[name] = value
        return replace(self, options={name: value for name, value in options.items() if value})

    def with_sources_first(self, numbers: list[int]) -> Self:
        """The matcher numbers only the sources that have rows."""
        names = list(self.sources)
        return replace(self, sources={names[at]: self.sources[names[at]] for at in numbers} | self.sources)

    @property
    def threshold(self) -> float:
        return MatchSettings(min=self.options.get("min")).threshold

    @property
    def unique(self) -> list[int]:
        return [at for at, name in enumerate(self.sources) if name in self.options.get("unique", ())]
