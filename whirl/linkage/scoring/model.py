"""What a matcher has learned that holds for other rows too, and its JSON: see docs/production.md."""

import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from whirl.columns.arrays import Floats
from whirl.errors import WhirlError
from whirl.formats.atomic import replacing
from whirl.formats.paths import StrPath, shown
from whirl.linkage.kinds import registry
from whirl.linkage.kinds.base import DIFFERENT, Kind
from whirl.linkage.scoring.weights import CHANCE_OF_CONFLICT, Parameters, usual_shares

# Which trees correct the match weights. In `fields`, none do.
#   few     too few records to learn from
#   texts   one table, whose main field is free text;  tables  two tables of several fields
#   list    one table that is mostly one text;         lists   two such tables
Shape = Literal["fields", "few", "texts", "tables", "list", "lists"]

FORMAT, VERSION = "whirl matcher", 2
_SIDES = ("left", "right")
_SHAPES = {"dedupe": ("fields", "few", "texts", "list"), "join": ("few", "tables", "lists")}
_MOST_ROUNDS, _GREATEST = 20, 1e9
# Version 1 knew a level by its label. Most ids are those with underscores.
_LEVELS_OF_VERSION_1 = {
    "one within the other": "contained",
    "in another column": "moved",
    "alike, but for a number or a name": "conflict",
    "the same beginning": "same_beginning",
    "neighbouring numbers": "neighbours",
}


class Embedder(NamedTuple):
    """A model of meaning: its name, and the hash of its files unless it is a function."""

    name: str
    fingerprint: str | None


@dataclass(frozen=True, eq=False)
class Model:
    """`main` is the place of the field that names the thing, and `probing` the side that probes, of two.

    Learning starts from the first of the `rounds` and ends with the last. Going through them all again gives
    the same tables the same scores. The `correction` has the coefficients that labels have taught.
    """

    shape: Shape
    main: int | None
    probing: int | None
    rounds: list[Parameters]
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
    try:
        with replacing(os.path.expanduser(path)) as stream:
            stream.write(text_of(saved).encode())
    except OSError as error:
        raise WhirlError(f"cannot write {shown(path)}: {error.strerror or error}") from None


def text_of(saved: Saved, is_compact: bool = False) -> str:
    fields, model = saved
    correction = None if model.correction is None else model.correction.tolist()
    content: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "task": "dedupe" if model.probing is None else "join",
        "columns": [field._asdict() for field in fields],
        "shape": model.shape,
        "main": model.main,
        "probing": None if model.probing is None else _SIDES[model.probing],
        "correction": correction
        and {"constant": correction[0], "odds": correction[1], "columns": correction[2:]},
        "rounds": [_round(parameters, _kinds(fields)) for parameters in model.rounds],
    }
    if model.meaning is not None:
        content["meaning"] = model.meaning._asdict()
    if is_compact:
        return json.dumps(content, ensure_ascii=False)
    # A list of numbers reads better on one line. No text has a raw line break, so none is touched.
    spread = json.dumps(content, ensure_ascii=False, indent=2)
    return re.sub(r"\[\n[-+.e\d,\s]*\]", lambda found: json.dumps(json.loads(found[0])), spread) + "\n"


def _round(parameters: Parameters, kinds: Sequence[Kind]) -> dict[str, Any]:
    return {
        "partners": parameters.partners,
        "levels": [
            {level.id: shares for level, *shares in zip(kind.all_levels, *both, strict=True)}
            for kind, *both in zip(kinds, parameters.m, parameters.u, strict=True)
        ],
        "ceilings": [
            [*at, parameters.ceilings[*at]] for at in np.argwhere(np.isfinite(parameters.ceilings)).tolist()
        ],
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

    def number(self, above: float = -_GREATEST, most: float = _GREATEST) -> float:
        is_sound = type(self.value) in (int, float) and above < self.value <= most
        return float(self.require(is_sound, f"a number above {above:g}, up to {most:g}"))

    def text(self) -> str:
        return str(self.require(isinstance(self.value, str), "text"))

    def names(self) -> list[str]:
        return [item.text() for item in self.items(1)]


def _saved(content: _Part) -> Saved:
    version = content.at("version").among([1, VERSION])
    task = content.at("task").among(list(_SHAPES))
    fields = [
        SavedField(each.at("left").names(), each.at("right").names(), each.at("kind").text())
        for each in content.at("columns").items(1)
    ]
    kinds = _kinds(fields)
    content.at("columns").require(bool(kinds), "a list with any evidence in it")
    shape: Shape = content.at("shape").among(_SHAPES[task])
    main = content.at("main").among([at for at, kind in enumerate(kinds) if kind.splits == "words"] or [None])
    probing = content.at("probing").among(_SIDES if task == "join" else [None])
    rounds = [_parameters(each, kinds, version) for each in content.at("rounds").items(1, _MOST_ROUNDS)]
    correction = _correction(content.at("correction"), len(kinds))
    meaning = _embedder(content.at("meaning")) if "meaning" in content.value else None
    return Saved(fields, Model(shape, main, probing and _SIDES.index(probing), rounds, correction, meaning))


def _parameters(content: _Part, kinds: Sequence[Kind], version: int) -> Parameters:
    def shares(levels: _Part, kind: Kind) -> Floats:
        """A level that the kind has gained since the model was saved has its usual shares."""
        if version == 1 and isinstance(levels.value, dict):
            levels = _Part({_id_of(label): both for label, both in levels.value.items()}, levels.path)
        found = np.array(usual_shares(kind))
        for place, level in enumerate(kind.all_levels):
            if place <= DIFFERENT or level.id in levels.value:
                found[:, place] = [share.number(0, 1) for share in levels.at(level.id).items(2, 2)]
            elif level.conflict:
                found[1, place] = CHANCE_OF_CONFLICT
        return found

    count = len(kinds)
    columns = list(map(shares, content.at("levels").items(count, count), kinds))
    ceilings = np.full((count, count), np.inf)
    for strong, weak, ceiling in (each.items(3, 3) for each in content.at("ceilings").items()):
        ceilings[strong.among(range(count)), weak.among(range(count))] = ceiling.number()
    m, u = ([column[side] for column in columns] for side in range(2))
    return Parameters(m, u, ceilings, content.at("partners").number(0))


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


def _id_of(label: str) -> str:
    plain = label.replace(",", "").replace("%", " percent")
    return _LEVELS_OF_VERSION_1.get(label, re.sub(r"\W", "_", plain))
