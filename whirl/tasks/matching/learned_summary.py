"""Tells what each column was taken for, and what the matcher has learned of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from whirl.errors import counted, printable
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.teaching import overturned_by
from whirl.similarity.learned.telling import lessons_of
from whirl.tasks.matching.learned_criteria import LearnedCriteria
from whirl.tasks.matching.schema import Schema


def summary_of(criteria: LearnedCriteria, matcher: Matcher) -> str:
    return "\n".join([*_worths(criteria.schema, matcher), *map(printable, _remarks(criteria, matcher))])


def upset_of(schema: Schema, matcher: Matcher) -> str | None:
    """The worths are from before the answers, so they are misleading if those have overturned them."""
    if (place := overturned_by(matcher.model.correction)) is None:
        return None
    name = schema.name_of(schema.choices[place])
    return f"the answers have shown that {name} counts for more than this, and the rest for less"


def _worths(schema: Schema, matcher: Matcher) -> list[str]:
    rows: list[Sequence[str]] = [("column", "taken for", "equal in", "if equal", "if different")]
    for choice, lesson in zip(schema.choices, lessons_of(matcher), strict=True):
        worths = (f"{worth:+.1f} bits" for worth in (lesson.equal, lesson.different))
        rows.append((printable(schema.name_of(choice)), choice.kind.name, f"{lesson.constancy:.0%}", *worths))
    widths = np.max([list(map(len, row)) for row in rows], 0)
    return [
        "  ".join(
            cell.ljust(width) if at < 2 else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _remarks(criteria: LearnedCriteria, matcher: Matcher) -> Iterator[str]:
    schema, by_reason = criteria.schema, dict[str, list[str]]()
    for name, reason in schema.ignored:
        by_reason.setdefault(reason, []).append(name)
    if ignored := "; ".join(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items()):
        yield f"ignored: {ignored}"
    if (embedder := matcher.model.meaning) is not None and matcher.setting.meanings is None:
        yield "meaning: not used, since no column of free text names the rows"
    elif embedder is not None and (main := matcher.model.main) is not None:
        yield f"meaning: of {schema.name_of(schema.choices[main])}, by {embedder.name}"
    if criteria.has_answers:
        count, yes = len(criteria.laws.same), int(criteria.laws.same.sum())
        line = f"{counted(count, 'answer')}: {yes:,} yes, {count - yes:,} no"
        if criteria.model is None and matcher.posterior.chance_of_corrections > 0.5:
            line += "; taken as corrections of those pairs alone (answers to --ask teach more)"
        yield line
    if (upset := upset_of(schema, matcher)) is not None:
        yield upset
