"""Puts the matcher's questions to a person, as a table or in the terminal."""

from dataclasses import replace

from whirl.errors import counted
from whirl.similarity.learned.laws import Laws
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.questions import questions
from whirl.tasks.matching.matched import Matched
from whirl.tasks.matching.production.answers import Answers
from whirl.tasks.matching.production.ids import BothIds
from whirl.tasks.matching.production.questions import Question, questions_of, questions_table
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
    notices = list(result.notices)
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
