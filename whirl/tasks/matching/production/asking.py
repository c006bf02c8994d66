"""Puts the matcher's questions to a person, as a table or in the terminal, and keeps their answers safe."""

import os
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import Ints
from whirl.errors import WhirlError, counted
from whirl.formats.paths import StrPath, shown
from whirl.similarity.learned.laws import Laws
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.questions import questions
from whirl.tasks.matching.matched import Matched
from whirl.tasks.matching.production.answers import Answers, read_answers
from whirl.tasks.matching.production.ids import BothIds
from whirl.tasks.matching.production.questions import Question, questions_of, questions_table
from whirl.tasks.matching.production.sheets import read_sheet
from whirl.tasks.matching.reasons import Reasons
from whirl.tasks.matching.schema import Schema

_BATCH = 10


def laws_of(answers: Answers) -> Laws:
    return Laws(answers.left, answers.right, answers.same)


def asked(
    result: Matched, matcher: Matcher, schema: Schema, ids: BothIds, answers: Answers, count: int, guard: bool
) -> Matched:
    """The questions, in place of the `result`. A table for a CSV file needs the `guard`."""
    left, right = questions(matcher, count, answers.unsure)
    table, scores = questions_table(ids, (left, right), schema.choices, guard), matcher.score(left, right)
    notices = [*result.notices]
    if len(left) < count:
        notices.append(f"there is nothing more to ask than {counted(len(left), 'pair')}")

    assert isinstance(result._reasons, Reasons)
    reasons = replace(
        result._reasons, left=left, right=right, otherwise="the matcher sees no chance of a match"
    )
    return Matched(table, scores, notices, result.query, [(0, ""), (1, ""), (2, "")], reasons, result.summary)


def next_questions(untaught: Matcher, schema: Schema, ids: BothIds, answers: Answers) -> list[Question]:
    matcher = untaught.taught(laws_of(answers))
    rows = questions(matcher, _BATCH, answers.unsure)
    return questions_of(ids, rows, matcher.score(*rows), schema.choices)


def require_one_partner(answers: Answers, ids: BothIds) -> None:
    """For a one-to-one join."""
    sides = answers.left[answers.same], answers.right[answers.same]
    for side, rows in enumerate(sides):
        if len(twice := np.flatnonzero(np.bincount(rows) > 1)):
            partners = " and ".join(map(ids[1 - side].shown, sides[1 - side][rows == twice[0]][:2]))
            raise WhirlError(
                f"answers contradict one-to-one: {ids[side].shown(twice[0])} of {ids[side].table.title} "
                f"is the same as both {partners}",
                hint="correct one of these answers, or leave out --one-to-one",
            )


def refuse_to_lose_answers(path: StrPath, ids: BothIds, known: Answers) -> None:
    """Last round's questions may have been filled in where they were written."""
    if not os.path.isfile(os.path.expanduser(path)):
        return
    try:
        sheet = read_sheet("Answers", path)
    except WhirlError:
        return
    if not all(map(sheet.has, ("left_id", "same"))) or not sheet.column(sheet.find("same")).present.any():
        return

    def keys(answers: Answers) -> Ints:
        return np.asarray((answers.left * len(ids[1]) + answers.right) * 2 + answers.same)

    try:
        if np.isin(keys(read_answers(path, ids)), keys(known)).all():
            return
    except WhirlError:
        pass
    raise WhirlError(
        f"{shown(path)} holds answers, and would be overwritten",
        hint="give it to --answers, and write the new questions to another file",
    )
