"""The classes, with their titles, descriptions and examples."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from whirl.classification.inputs.tables import Texts, labels_of, refuse_collections, refuse_written_lists
from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import Column
from whirl.errors import WhirlError, closest, quoted
from whirl.jobs.inputs import Input
from whirl.similarity.folding import words_of

LabeledTexts = Iterable[tuple[Hashable, str | None]]


@dataclass(frozen=True)
class Titles:
    """At least two classes, in the user's order, each with a title that has a word.

    `examples` pair a class's number with a text about it. A description is one of them.
    """

    labels: list[Hashable]
    texts: list[str]
    examples: Sequence[tuple[int, str]] = ()
    notices: Sequence[str] = ()

    @classmethod
    def of(cls, pairs: LabeledTexts) -> "Titles":
        """A label with no title is its own. One that comes again adds words to its title."""
        given: dict[Hashable, list[str]] = {}
        for label, title in pairs:
            refuse_collections([label], "`titles`")
            if label is None or label == "":
                raise WhirlError(f"the title {quoted(title or '')} has no label")
            given.setdefault(label, []).extend([] if title is None else [title])
        texts = [" ".join(titles or [str(label)]).strip() for label, titles in given.items()]
        for label, text in zip(given, texts, strict=True):
            if not words_of(text):
                raise WhirlError(
                    f"the title of {quoted(str(label))} has no words",
                    hint="give a word that its documents use",
                )
        if len(given) < 2:
            raise WhirlError(f"there must be titles for at least two categories, not {len(given)}")
        return cls(list(given), texts)

    @classmethod
    def read(cls, source: Input) -> "Titles":
        """From the columns `label`, `title` and `description`, or from a file with a label on each line."""
        if source.names == ["text"]:
            return cls.of((label, None) for label in _labels(source, "text") if label is not None)
        labels = _labels(source, "label")
        titles, descriptions = (
            _texts(source, name) if source.has(name) else [None] * len(labels)
            for name in ("title", "description")
        )
        read = cls.of(row[:2] for row in zip(labels, titles, descriptions, strict=True) if row != (None,) * 3)
        if len(source.names) > 1 and not (source.has("title") or source.has("description")):
            notice = f"{source.title} has no column `title` or `description`, so only its labels are used"
            return replace(read, notices=[notice])
        return read.including(zip(labels, descriptions, strict=True))

    def including(self, examples: LabeledTexts) -> "Titles":
        """With more descriptions or examples. Those of other labels are left out, with a notice."""
        numbers = {_key(label): number for number, label in enumerate(self.labels)}
        known, strangers = [], {}
        for label, text in examples:
            if label is None or not words_of(text or ""):
                continue
            if (name := _key(label)) in numbers:
                known.append((numbers[name], str(text)))
            else:
                strangers[name] = closest(name, numbers)
        notices = [
            f"left out the texts given for {quoted(name)}, which is not among the categories"
            + (f" (did you mean {quoted(near)}?)" if near else "")
            for name, near in strangers.items()
        ]
        return replace(self, examples=[*self.examples, *known], notices=[*self.notices, *notices])

    def led_by(self, labels: Sequence[Hashable]) -> "Titles":
        """With these labels first, in their order. One that has no title is its own."""
        texts = dict(zip(map(_key, self.labels), self.texts, strict=True))
        first = set(map(_key, labels))
        every = [*labels, *(label for label in self.labels if _key(label) not in first)]
        led = Titles(every, [texts.get(_key(label), str(label)) for label in every], notices=self.notices)
        return led.including((self.labels[number], text) for number, text in self.examples)

    @property
    def names(self) -> pa.Array:
        return arrow.from_strings(list(map(str, self.labels)))

    @property
    def cues(self) -> tuple[Ints, list[str]]:
        """The titles and then the examples, with the class of each."""
        classes, texts = zip(*enumerate(self.texts), *self.examples, strict=True)
        return np.array(classes), list(texts)


def read_examples(column: Texts) -> LabeledTexts:
    return zip(_labels(column.source, "label"), column.texts.to_pylist(), strict=True)


def _labels(source: Input, name: str) -> list[Hashable]:
    cells = labels_of(source, name).cells
    labels = (cells if pa.types.is_integer(cells.type) else Column(cells).texts).to_pylist()
    refuse_written_lists(map(str, labels), f"the column `{name}` of {source.title}")
    return [label.strip() if isinstance(label, str) else label for label in labels]


def _texts(source: Input, name: str) -> list[str | None]:
    return list(source.column(source.find(name)).texts.to_pylist())


def _key(label: Hashable) -> str:
    """The labels of two tables are compared as text, so that a file's "7" is a dict's 7."""
    return normalize("NFC", str(label).strip())
