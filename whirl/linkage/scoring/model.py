"""What a matcher has learned that holds for other rows too, and its JSON: see docs/storage.md."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whirl.columns.arrays import Floats
from whirl.errors import WhirlError
from whirl.formats.atomic import replacing
from whirl.formats.paths import StrPath, shown
from whirl.linkage.kinds import registry
from whirl.linkage.kinds.base import DIFFERENT, EQUAL, Kind
from whirl.linkage.scoring.statistics import DECOY_FIGURES, Round, Survey, usual_shares

FORMAT, VERSION = "whirl matcher", 2
_SIDES = ("left", "right")
_MOST_ROUNDS, _GREATEST = 20, 1e12


class Embedder(NamedTuple):
    """A model of meaning: its name, and the hash of its files unless it is a function."""

    name: str
    fingerprint: str | None


@dataclass(frozen=True, eq=False)
class Model:
    """`probing` is the side that probes, of two. The `correction` is what labels have taught.

    With the `survey` and the `rounds`, the same tables get the same scores again. Version 1 had other
    statistics, of another scorer, so there these are learned from the rows at hand.
    """

    probing: int | None
    survey: Survey | None
    rounds: list[Round]
    correction: Floats | None = None
    meaning: Embedder | None = None


class SavedField(NamedTuple):
    """The names of its columns in either table, and of its kind. The kind `exact` is no evidence."""

    left: list[str]
    right: list[str]
    kind: str


class Saved(NamedTuple):
    fields: list[SavedField]
    model: Model


def read_model(path: StrPath) -> Saved:
    try:
        return saved_in(Path(path).expanduser().read_bytes(), shown(path))
    except OSError as error:
        raise WhirlError(f"cannot read {shown(path)}: {error.strerror or error}") from None


def write_model(saved: Saved, path: StrPath) -> None:
    with replacing(path) as stream:
        stream.write(text_of(saved).encode())


def text_of(saved: Saved, is_compact: bool = False) -> str:
    fields, model = saved
    correction = None if model.correction is None else model.correction.tolist()
    content: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "task": "dedupe" if model.probing is None else "join",
        "columns": [field._asdict() for field in fields],
        "probing": None if model.probing is None else _SIDES[model.probing],
        "correction": correction
        and {"constant": correction[0], "odds": correction[1], "columns": correction[2:]},
        "survey": model.survey and _written(model.survey, _kinds(fields)),
        "rounds": [_written(each, _kinds(fields)) for each in model.rounds],
    }
    if model.meaning is not None:
        content["meaning"] = model.meaning._asdict()
    if is_compact:
        return json.dumps(content, ensure_ascii=False)
    # A list of numbers reads better on one line. No text has a raw line break, so none is touched.
    spread = json.dumps(content, ensure_ascii=False, indent=2)
    return re.sub(r"\[\n[-+.e\d,\s]*\]", lambda found: json.dumps(json.loads(found[0])), spread) + "\n"


def _written(statistics: Survey | Round, kinds: Sequence[Kind]) -> dict[str, Any]:
    levels = [
        dict(zip((level.id for level in kind.all_levels), shares.T.tolist(), strict=True))
        for kind, shares in zip(kinds, statistics.levels, strict=True)
    ]
    return {
        name: levels if name == "levels" else value.tolist() for name, value in statistics._asdict().items()
    }


def saved_in(text: str | bytes, title: str) -> Saved:
    """`title` names it in errors."""
    again = "write it again, with --save-model"
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise WhirlError(f"{title} is damaged, or is no model of the matcher: {error}", hint=again) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise WhirlError(
            f"{title} is no model of the matcher", hint="join and dedupe write one, with --save-model"
        )
    if type(version := content.get("version")) is int and version > VERSION:
        raise WhirlError(
            f"{title} is a model of version {version}, newer than the {VERSION} that this WHIRL reads",
            hint="upgrade WHIRL",
        )
    try:
        return _saved(_Part(content, ""))
    except _Damage as damage:
        raise WhirlError(f"{title} is damaged: {damage}", hint=again) from None


class _Damage(Exception):
    pass


class _Part(NamedTuple):
    """A value in the JSON, and the path to it."""

    value: Any
    path: str

    def at(self, key: str) -> "_Part":
        path = f"{self.path}.{key}".lstrip(".")
        if not isinstance(self.value, dict) or key not in self.value:
            raise _Damage(f"`{path}` is missing")
        return _Part(self.value[key], path)

    def require(self, holds: bool, wanted: str) -> Any:
        if not holds:
            raise _Damage(f"`{self.path}` is not {wanted}")
        return self.value

    def items(self, least: int = 0, most: float = math.inf) -> list["_Part"]:
        self.require(isinstance(self.value, list), "a list")
        self.require(least <= len(self.value) <= most, "of the right length")
        return [_Part(item, f"{self.path}[{place}]") for place, item in enumerate(self.value)]

    def among(self, choices: Sequence[object]) -> Any:
        is_known = any(self.value == choice and type(self.value) is type(choice) for choice in choices)
        return self.require(is_known, "one of " + ", ".join(json.dumps(choice) for choice in choices))

    def number(self, least: float = -_GREATEST) -> float:
        is_sound = type(self.value) in (int, float) and least <= self.value <= _GREATEST
        return float(self.require(is_sound, f"a number from {least:g} to {_GREATEST:g}"))

    def array(self, shape: list[int]) -> Floats:
        """Of numbers that are not negative."""
        parts = self.items(shape[0], shape[0])
        return np.array([part.array(shape[1:]) if shape[1:] else part.number(0) for part in parts])

    def text(self) -> str:
        return str(self.require(isinstance(self.value, str), "text"))

    def names(self) -> list[str]:
        return [item.text() for item in self.items(1)]


def _saved(content: _Part) -> Saved:
    version = content.at("version").among([1, VERSION])
    task = content.at("task").among(["dedupe", "join"])
    fields = [
        SavedField(each.at("left").names(), each.at("right").names(), each.at("kind").text())
        for each in content.at("columns").items(1)
    ]
    kinds = _kinds(fields)
    content.at("columns").require(bool(kinds), "a list with any evidence in it")
    probing = content.at("probing").among(_SIDES if task == "join" else [None])
    survey, rounds, count = None, [], len(kinds)
    if version > 1 and content.at("survey").value is not None:
        shapes = {"support": [count], "columns": [count, 4], "implied": [2, count, count]}
        survey = Survey(**_statistics(content.at("survey"), kinds, "um", shapes))
        shapes = {"support": [count, 2], "partners": [5], "decoys": [DECOY_FIGURES]}
        rounds = [
            Round(**_statistics(each, kinds, "mmu", shapes))
            for each in content.at("rounds").items(1, _MOST_ROUNDS)
        ]
    correction = _correction(content.at("correction"), len(kinds))
    meaning = _embedder(content.at("meaning")) if "meaning" in content.value else None
    return Saved(fields, Model(probing and _SIDES.index(probing), survey, rounds, correction, meaning))


def _statistics(
    content: _Part, kinds: Sequence[Kind], rows: str, shapes: Mapping[str, list[int]]
) -> dict[str, Any]:
    """`rows` says whether each share of a level is an m or a u."""

    def shares(levels: _Part, kind: Kind) -> Floats:
        """A level that the kind has gained since the model was saved has its usual shares."""
        found = np.array([usual_shares(kind)["mu".index(row)] for row in rows])
        for place, level in enumerate(kind.all_levels):
            if place <= DIFFERENT or level.id in levels.value:
                found[:, place] = levels.at(level.id).array([len(rows)])
        levels.require(bool((found[:, EQUAL:] > 0).all()), "of shares above 0")
        return found

    levels = list(map(shares, content.at("levels").items(len(kinds), len(kinds)), kinds))
    return {"levels": levels} | {name: content.at(name).array(shape) for name, shape in shapes.items()}


def _correction(content: _Part, count: int) -> Floats | None:
    if content.value is None:
        return None
    parts = [content.at("constant"), content.at("odds"), *content.at("columns").items(count, count)]
    return np.array([part.number() for part in parts])


def _embedder(content: _Part) -> Embedder:
    fingerprint = content.at("fingerprint")
    return Embedder(content.at("name").text(), fingerprint.value and fingerprint.text())


def _kinds(fields: Sequence[SavedField]) -> list[Kind]:
    for field in fields:
        if field.kind not in (*registry.names(), registry.EXACT):
            hint = "a kind of your own is registered in Python, with `whirl.register_kind`"
            raise WhirlError(
                f"the model has a column of the kind `{field.kind}`, which is unknown here", hint=hint
            )
    return [registry.kind_named(field.kind) for field in fields if field.kind != registry.EXACT]
