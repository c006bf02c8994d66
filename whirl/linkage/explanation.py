"""What a matcher has learned, and why a pair has its score. Weights are in bits: each doubles the odds."""

import math
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints
from whirl.errors import counted, printable
from whirl.linkage.comparison import Levels
from whirl.linkage.kinds.base import BLANK, DIFFERENT, EQUAL
from whirl.linkage.matcher import Matcher
from whirl.linkage.schema.fields import Schema
from whirl.linkage.scoring.correction import overturned_by
from whirl.linkage.scoring.weights import Logs
from whirl.linkage.tables import Pairs, aligned
from whirl.similarity.protocols import Evidence

BIT = math.log(2)


class Contributions(NamedTuple):
    """For each field and pair: its level of agreement, and its bits beside the other fields and `alone`."""

    levels: Levels
    bits: Logs
    alone: Logs


def contributions_to(matcher: Matcher, left: Ints, right: Ints) -> Contributions:
    """Of pairs of rows. All is blank where a row is."""
    records, weights = matcher.records, matcher.scorer.weights
    pairs = Pairs(records.of_rows[0][left], records.of_rows[1][right])
    shape, filled = (len(records.fields), len(left)), np.flatnonzero(np.minimum(*pairs) >= 0)
    found = Contributions(np.full(shape, BLANK, np.int8), *np.zeros((2, *shape), np.float32))
    comparisons = matcher.scorer.comparer.compare(Pairs(*np.sort(pairs.take(filled), 0)))
    separate = weights.separately(comparisons)
    found.levels[:, filled], found.alone[:, filled] = comparisons.levels, separate / BIT
    found.bits[:, filled] = weights.together(comparisons, separate) / BIT
    return found


def evidence_for(matcher: Matcher, left: int, right: int) -> Evidence:
    rows = np.array([left]), np.array([right])
    records, pair, details = matcher.records, matcher.nodes.pairs(*rows), []
    levels, bits, separate = (part[:, 0] for part in contributions_to(matcher, *rows))
    for field, level, own, alone in zip(records.fields, levels, bits, separate, strict=True):
        line = f"{field.name}: {field.kind.all_levels[level].label}"
        line += ", no evidence" if level == BLANK else f", {own:+.1f} bits"
        details.append(f"{line}, as another field says much the same" if alone > own + 0.05 else line)
    details += _on_meaning(matcher, Pairs(records.of_rows[0][rows[0]], records.of_rows[1][rows[1]]))
    summary = f"{bits.sum():+.1f} bits in all"
    if pair.ones[0] == pair.others[0]:
        return Evidence(
            f"{summary}; {'the same row' if left == right else 'copies of one record'}", details=details
        )
    if verdict := matcher.constraints.about(pair)[0]:
        return Evidence(f"{summary}; the answers say {'yes' if verdict > 0 else 'no'}", details=details)
    taught = "" if matcher.model.correction is None else " and as answers have taught"
    summary += f"; beside the other candidates{taught}, a probability of {matcher.alone(pair)[0]:.3f}"
    if not records.link_only:
        summary += f"; with the rows that each is grouped with, {matcher.dendrogram.score(*pair)[0]:.3f}"
    return Evidence(summary, details=details)


def _on_meaning(matcher: Matcher, pair: Pairs) -> list[str]:
    meanings, scores, count = matcher.scorer.meanings, matcher.scores, len(matcher.records)
    if meanings is None or scores.shifts is None or np.min(pair) < 0:
        return []
    shifts = scores.shifts[scores.comparisons.pairs.take(scores.open).keys(count) == pair.keys(count)]
    [cosine] = meanings.vectors.cosines(pair.ones, meanings.vectors, pair.others)
    return [f"meaning: a cosine of {cosine:.2f}, {shift / BIT:+.1f} bits more" for shift in shifts]


def summary_of(matcher: Matcher, schema: Schema) -> str:
    """What each column was taken for, and what was learned of it."""
    rows = [("column", "taken for", "equal in", "if equal", "if different")]
    for field, weights in zip(schema.fields, matcher.scorer.weights.fields, strict=True):
        equal, different = (f"{weights.of_levels[level] / BIT:+.1f} bits" for level in (EQUAL, DIFFERENT))
        rows.append((printable(field.name), field.kind.name, f"{weights.m[EQUAL]:.0%}", equal, different))
    remarks = [
        schema.remark,
        _on_model_of_meaning(matcher, schema),
        _on_labels(matcher),
        caveat_of(matcher, schema),
    ]
    return "\n".join([*aligned(rows, 2), *map(printable, filter(None, remarks))])


def caveat_of(matcher: Matcher, schema: Schema) -> str | None:
    """The weights are from before the answers, so they mislead if those have overturned them."""
    if (place := overturned_by(matcher.model.correction)) is None:
        return None
    name = schema.fields[place].name
    return f"the answers have shown that {name} counts for more than this, and the rest for less"


def _on_model_of_meaning(matcher: Matcher, schema: Schema) -> str | None:
    if (embedder := matcher.model.meaning) is None:
        return None
    if matcher.scorer.meanings is None or matcher.model.main is None:
        return "meaning: not used, since no column of free text names the rows"
    return f"meaning: of {schema.fields[matcher.model.main].name}, by {embedder.name}"


def _on_labels(matcher: Matcher) -> str | None:
    count, yes = len(matcher.labels.same), int(matcher.labels.same.sum())
    if not count:
        return None
    line = f"{counted(count, 'answer')}: {yes:,} yes, {count - yes:,} no"
    if matcher.is_learning and matcher.posterior.chance_of_corrections > 0.5:
        line += "; taken as corrections of those pairs alone (answers to --ask teach more)"
    return line
