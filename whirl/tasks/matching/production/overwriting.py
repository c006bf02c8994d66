"""Refuses to write where something would be lost."""

import os
from collections.abc import Iterable

import numpy as np

from whirl.columns.arrays import Ints
from whirl.errors import WhirlError
from whirl.formats.atomic import require_writable
from whirl.formats.paths import StrPath, shown
from whirl.formats.writing import refuse_to_overwrite
from whirl.tasks.matching.production.answers import Answers, read_answers
from whirl.tasks.matching.production.ids import BothIds
from whirl.tasks.matching.production.sheets import read_sheet

# A larger file is an earlier result, which would be slow to read. Nobody answers so many questions.
_MOST_ANSWERED_BYTES = 1 << 22


def paths_among(sources: Iterable[object]) -> list[StrPath]:
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def require_room(written: Iterable[StrPath], read: Iterable[StrPath]) -> None:
    """No file that is written may be one that is read, or another that is written."""
    kept = list(read)
    for path in written:
        require_writable(os.path.expanduser(path))
        refuse_to_overwrite(path, kept)
        if _real(path) in map(_real, kept):
            raise WhirlError(f"{shown(path)} is named for two things", hint="give each a file of its own")
        kept.append(path)


def refuse_to_lose_answers(path: StrPath, known: tuple[Answers, BothIds] | None) -> None:
    """Last round's questions may have been filled in where they were written. `known` ones are safe."""
    if _holds_answers(path) and (known is None or not _are_among(path, *known)):
        raise WhirlError(
            f"{shown(path)} holds answers, and would be overwritten",
            hint="give it to --answers, and write to another file",
        )


def _real(path: StrPath) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _holds_answers(path: StrPath) -> bool:
    if not os.path.isfile(_real(path)) or os.path.getsize(_real(path)) > _MOST_ANSWERED_BYTES:
        return False
    try:
        sheet = read_sheet("Answers", path)
    except WhirlError:
        return False
    return sheet.has("left_id") and sheet.has("same") and bool(sheet.column(sheet.find("same")).present.any())


def _are_among(path: StrPath, known: Answers, ids: BothIds) -> bool:
    def keys(answers: Answers) -> tuple[Ints, Ints]:
        """Of the decided pairs with their verdicts, and of all pairs."""
        decided = answers.left * len(ids[1]) + answers.right
        unsure = answers.unsure[0] * len(ids[1]) + answers.unsure[1]
        return decided * 2 + answers.same, np.append(decided, unsure)

    try:
        held = read_answers(path, ids)
    except WhirlError:
        return False
    return all(np.isin(some, others).all() for some, others in zip(keys(held), keys(known), strict=True))
