"""The files of `--save-model` and `--model`, and the columns that a model asks of its tables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from whirl.errors import WhirlError, closest, quoted
from whirl.formats.atomic import replacing
from whirl.formats.paths import StrPath, shown
from whirl.similarity.learned.kinds import KINDS
from whirl.similarity.learned.model import Model
from whirl.similarity.learned.model_text import Saved, Source, saved_in, text_of
from whirl.tasks.inputs import Input
from whirl.tasks.matching.criteria import Pairing
from whirl.tasks.matching.schema import Choice, Ignored, Schema

_AFRESH = "leave out --model, to learn afresh"


def read_model(path: object) -> Saved:
    if not isinstance(path, str | os.PathLike):
        raise WhirlError(
            f"`model` is the path of a file that `save_model` wrote, not a {type(path).__name__}"
        )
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


def saved_of(model: Model, schema: Schema, exact: Sequence[Pairing]) -> Saved:
    choices = [*schema.choices, *(Choice([left], [right], KINDS["exact"]) for left, right in exact)]
    left, right = schema.left.names, schema.right.names
    return Saved(
        [Source([left[at] for at in one], [right[at] for at in other], kind) for one, other, kind in choices],
        model,
    )


def schema_for(saved: Saved, left: Input, right: Input) -> tuple[Schema, list[Pairing]]:
    """The fields that the model compares, and the columns that must be equal."""
    if (saved.model.probing is None) != (left is right):
        raise WhirlError(f"the model was made by {'join' if left is right else 'dedupe'}", hint=_AFRESH)
    found = [Choice(_places(left, one), _places(right, other), kind) for one, other, kind in saved.sources]
    unused = (
        Ignored(name, "not in the model")
        for side, table in enumerate((left, right))
        for at, name in enumerate(table.names)
        if not any(at in (choice.left, choice.right)[side] for choice in found)
    )
    choices = [choice for choice in found if choice.kind.name != "exact"]
    exact = [Pairing(choice.left[0], choice.right[0]) for choice in found if choice.kind.name == "exact"]
    return Schema(left, right, choices, list(dict.fromkeys(unused))), exact


def require_consistent(
    schema: Schema, on: Sequence[Pairing], kinds: Mapping[str, str], excluded: Mapping[str, str]
) -> None:
    """Last month's options may stand beside the model that they made, but no others."""
    fields = {Pairing(choice.left[0], choice.right[0]) for choice in schema.choices}
    if on and set(on) != fields:
        names = ", ".join(quoted(schema.name_of(choice)) for choice in schema.choices)
        raise WhirlError(f"the model was made for the columns {names}, not those of `on`", hint=_AFRESH)
    for choice in schema.choices:
        for table, places in ((schema.left, choice.left), (schema.right, choice.right)):
            for name in (
                name for name in (*excluded, *kinds) if table.has(name) and table.find(name) in places
            ):
                if name in excluded or kinds[name] != choice.kind.name:
                    raise WhirlError(
                        f"the model compares {quoted(name)}, as {choice.kind.name}", hint=_AFRESH
                    )


def _places(table: Input, names: Sequence[str]) -> list[int]:
    for name in names:
        if not table.has(name):
            like = closest(name, table.names)
            raise WhirlError(
                f"the model was made for a column {quoted(name)}, which {table.title} does not have",
                hint=f"rename {quoted(like)} to that, or {_AFRESH}" if like else _AFRESH,
            )
    return [table.find(name) for name in names]
