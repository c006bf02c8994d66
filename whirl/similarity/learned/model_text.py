"""A model as JSON, with the columns that it was made for. docs/production.md describes the format."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from whirl.columns.arrays import Floats
from whirl.errors import WhirlError
from whirl.similarity.learned.assessment import Shape
from whirl.similarity.learned.evidence import Rates
from whirl.similarity.learned.kinds import KINDS, Kind
from whirl.similarity.learned.levels import LEVELS
from whirl.similarity.learned.model import Embedder, Model

FORMAT, VERSION = "whirl matcher", 1
_SIDES = ("left", "right")
_SHAPES = {"dedupe": ("fields", "few", "texts", "list"), "join": ("few", "tables", "lists")}
_MOST_ROUNDS, _GREATEST = 20, 1e9


class Source(NamedTuple):
    """One field: the names of its columns in either table, and its kind."""

    left: list[str]
    right: list[str]
    kind: Kind


class Saved(NamedTuple):
    """The `sources` of the kind `exact` have no part in the `model`."""

    sources: list[Source]
    model: Model


def text_of(saved: Saved, is_compact: bool = False) -> str:
    sources, model = saved
    kinds = _evidence(sources)
    correction = None if model.correction is None else model.correction.tolist()
    content: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "task": "dedupe" if model.probing is None else "join",
        "columns": [{"left": left, "right": right, "kind": kind.name} for left, right, kind in sources],
        "shape": model.shape,
        "main": model.main,
        "probing": None if model.probing is None else _SIDES[model.probing],
        "correction": correction
        and {"constant": correction[0], "odds": correction[1], "columns": correction[2:]},
        "rounds": [_round(rates, kinds) for rates in model.rounds],
    }
    if model.meaning is not None:
        content["meaning"] = model.meaning._asdict()
    if is_compact:
        return json.dumps(content, ensure_ascii=False)
    # A list of numbers reads better on one line. No text has a raw line break, so none is touched.
    spread = json.dumps(content, ensure_ascii=False, indent=2)
    return re.sub(r"\[\n[-+.e\d,\s]*\]", lambda found: json.dumps(json.loads(found[0])), spread) + "\n"


def _round(rates: Rates, kinds: Sequence[Kind]) -> dict[str, Any]:
    return {
        "partners": rates.partners,
        "levels": [
            {level.name: shares for level, *shares in zip(LEVELS[kind.comparison], *both, strict=True)}
            for kind, *both in zip(kinds, rates.among_matches, rates.among_others, strict=True)
        ],
        "ceilings": [[*at, rates.ceilings[*at]] for at in np.argwhere(np.isfinite(rates.ceilings)).tolist()],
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

    def names(self) -> list[str]:
        return [item.require(isinstance(item.value, str), "text") for item in self.items(1)]


def _saved(content: _Part) -> Saved:
    content.at("version").among([VERSION])
    task = content.at("task").among(list(_SHAPES))
    sources = [
        Source(each.at("left").names(), each.at("right").names(), KINDS[each.at("kind").among(list(KINDS))])
        for each in content.at("columns").items(1)
    ]
    kinds = _evidence(sources)
    content.at("columns").require(bool(kinds), "a list with any evidence in it")
    shape: Shape = content.at("shape").among([name for name in get_args(Shape) if name in _SHAPES[task]])
    wordy = [place for place, kind in enumerate(kinds) if kind.comparison == "words"]
    main = content.at("main").among(wordy or [None])
    probing = content.at("probing").among(_SIDES if task == "join" else [None])
    rounds = [_rates(each, kinds) for each in content.at("rounds").items(1, _MOST_ROUNDS)]
    correction = _correction(content.at("correction"), len(kinds))
    meaning = _embedder(content.at("meaning")) if "meaning" in content.value else None
    return Saved(sources, Model(shape, main, probing and _SIDES.index(probing), rounds, correction, meaning))


def _rates(content: _Part, kinds: Sequence[Kind]) -> Rates:
    def shares(levels: _Part, kind: Kind) -> Floats:
        both = (levels.at(level.name).items(2, 2) for level in LEVELS[kind.comparison])
        return np.array([[share.number(0, 1) for share in pair] for pair in both]).T

    count = len(kinds)
    columns = list(map(shares, content.at("levels").items(count, count), kinds))
    ceilings = np.full((count, count), np.inf)
    for strong, weak, ceiling in (each.items(3, 3) for each in content.at("ceilings").items()):
        ceilings[strong.among(range(count)), weak.among(range(count))] = ceiling.number()
    matches, others = ([column[side] for column in columns] for side in range(2))
    return Rates(matches, others, ceilings, content.at("partners").number(0))


def _correction(content: _Part, count: int) -> Floats | None:
    if content.value is None:
        return None
    parts = [content.at("constant"), content.at("odds"), *content.at("columns").items(count, count)]
    return np.array([part.number() for part in parts])


def _embedder(content: _Part) -> Embedder:
    name, fingerprint = content.at("name"), content.at("fingerprint")
    return Embedder(
        name.require(isinstance(name.value, str), "text"),
        fingerprint.require(isinstance(fingerprint.value, str | None), "text"),
    )


def _evidence(sources: Sequence[Source]) -> list[Kind]:
    return [source.kind for source in sources if source.kind.comparison != "block"]
