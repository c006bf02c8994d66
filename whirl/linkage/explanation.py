"""Says what a matcher has learned, and why a pair has its score. All is in bits: each doubles the odds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Mask
from whirl.errors import counted, printable
from whirl.linkage.comparison import Levels
from whirl.linkage.kinds.base import BLANK, DIFFERENT, EQUAL, Kind
from whirl.linkage.matcher import Matcher
from whirl.linkage.schema.fields import Schema
from whirl.linkage.scoring.correction import overturned_by, traits_of
from whirl.linkage.tables import Pairs, aligned
from whirl.similarity.protocols import Evidence

BIT = math.log(2)
_SAMPLE = 5000


class Contributions(NamedTuple):
    """Each pair's log-odds, as a share for each field and the `others`. Only a candidate can score."""

    levels: Levels
    shares: NDArray[np.floating]
    others: dict[str, NDArray[np.floating]]
    is_candidate: Mask

    @property
    def total(self) -> Floats:
        return np.asarray(self.shares.sum(0) + sum(self.others.values()))


def contributions_of(matcher: Matcher, pairs: Pairs) -> Contributions:
    """Of pairs of records. Those that the first pass set aside, or never saw, have its terms."""
    scores, places = matcher.scores, matcher.scores.places_of(pairs)
    compared, terms, _, _ = scores.screen(Pairs(*np.sort(pairs, 0)), -np.inf)
    is_final, meaning = (places >= 0) & (places < len(scores.shifts)), np.zeros(len(places))
    for first, final in zip(terms, scores.terms, strict=True):
        first[..., is_final] = final[..., places[is_final]]
    meaning[is_final] = scores.shifts[places[is_final]]
    others: dict[str, NDArray[np.floating]] = {
        "starting odds": terms.start,
        "competition between candidates": terms.competition,
    }
    if scores.meanings is not None:
        others["meaning"] = meaning
    if scores.evidence is not None:
        others["evidence"] = scores.evidence.shifts(pairs)
    if (correction := matcher.model.correction) is not None:
        logs = terms.total + meaning + others.get("evidence", 0)
        others["what the answers taught"] = traits_of(compared, logs) @ correction - logs
    return Contributions(
        compared.levels, terms.shares / BIT, {name: own / BIT for name, own in others.items()}, places >= 0
    )


def bits_by_level(matcher: Matcher) -> list[Floats]:
    """For each field, the mean share of each level among the candidates, or NaN."""
    scores, records, found = matcher.scores, matcher.records, []
    pairs, is_final = scores.comparisons.pairs, np.arange(len(scores.logs)) < len(scores.shifts)
    steps = records.peers.sum(np.bincount(is_final, minlength=2)) // _SAMPLE + 1
    is_drawn = np.add(*map(records.in_whole, pairs)) % steps[is_final.view(np.uint8)] == 0
    parts = contributions_of(matcher, pairs.take(is_drawn))
    for field, levels, shares in zip(records.fields, parts.levels, parts.shares, strict=True):
        tallies = [np.bincount(levels, each, len(field.kind.all_levels)) for each in (shares, None)]
        sums, counts = records.peers.sum(np.array(tallies))
        found.append(np.where(counts > 0, sums / counts.clip(1), np.nan))
    return found


def lines_of(parts: Contributions, matcher: Matcher) -> list[str]:
    """Of one pair: a line for each term."""
    lines = []
    for field, [level], [bits] in zip(matcher.records.fields, parts.levels, parts.shares, strict=True):
        label = agreement_of(field.kind, level, bits)
        lines.append(f"{field.name}: {label}" + (f", {bits:+.1f} bits" if bits else ""))
    return lines + [f"{name}: {bits:+.1f} bits" for name, [bits] in parts.others.items()]


def agreement_of(kind: Kind, level: int, bits: float) -> str:
    if level == BLANK:
        return "blank, but its words are in another column" if bits else "blank, no evidence"
    return kind.all_levels[level].label


def evidence_for(matcher: Matcher, left: int, right: int) -> Evidence:
    records, nodes = matcher.records, matcher.nodes.pairs(np.array([left]), np.array([right]))
    pair, verdict = (
        Pairs(records.of_rows[0][[left]], records.of_rows[1][[right]]),
        matcher.constraints.about(nodes)[0],
    )
    answered = f"the answers say {'yes' if verdict > 0 else 'no'}"
    if np.min(pair) < 0:
        return Evidence(answered if verdict else "a row is blank")
    if pair.ones[0] == pair.others[0] and (nodes.ones[0] == nodes.others[0] or not verdict):
        return Evidence("the same row" if left == right else "copies of one record")
    parts = contributions_of(matcher, pair)
    summary, details = f"{parts.total[0]:+.1f} bits in all", lines_of(parts, matcher)
    if verdict:
        return Evidence(f"{summary}; but {answered}", (), details, "answered no" if verdict < 0 else None)
    if not parts.is_candidate[0]:
        summary += "; but the two were no candidates for each other"
    summary += f", a probability of {matcher.alone(nodes)[0]:.3f}"
    if not records.link_only:
        summary += f"; with the rows that each is grouped with, {matcher.dendrogram.score(*nodes)[0]:.3f}"
    return Evidence(summary, (), details, None if parts.is_candidate[0] else "never a candidate")


def summary_of(matcher: Matcher, schema: Schema) -> str:
    """What each column was taken for, and what was learned of it."""
    rows = [["column", "taken for"], *([printable(field.name), field.kind.name] for field in schema.fields)]
    # With no matches, the figures would be only those that the matcher starts from.
    if matcher.records.peers.sum(int((is_match := matcher.scores.logs > 0).sum())):
        rows[0] += ["equal in matches", "agreement is worth"]
        figures = zip(_shares_equal(matcher, is_match), bits_by_level(matcher), strict=True)
        for row, field, (share, bits) in zip(rows[1:], schema.fields, figures, strict=True):
            # Only differences between a field's levels mean anything by themselves.
            seen = [at for at in np.argsort(field.kind.likenesses) if at != BLANK and not np.isnan(bits[at])]
            worth = (
                f"{bits[seen[-1]] - bits[DIFFERENT]:z.1f} bits" if DIFFERENT in seen and len(seen) > 1 else ""
            )
            row += ["" if np.isnan(share) else f"{share:.0%}", worth]
    remarks = [schema.remark, _on_meaning(matcher, schema), _on_labels(matcher), caveat_of(matcher, schema)]
    return "\n".join([*aligned(rows, 2), *map(printable, filter(None, remarks))])


def _shares_equal(matcher: Matcher, is_match: Mask) -> Iterator[float]:
    """For each field: of the matches that have it. In one table, a row that is a copy is a match too."""
    records = matcher.records
    copies = np.bincount(records.of_rows[0] + 1, minlength=len(records) + 1)[1:] - 1
    for field, levels in zip(records.fields, matcher.scores.comparisons.levels[:, is_match], strict=True):
        extra = 0 if records.link_only else copies[field.codes >= 0].sum()
        equal, filled = records.peers.sum(
            np.array([(levels == EQUAL).sum(), (levels != BLANK).sum()]) + extra
        )
        yield equal / filled if filled else np.nan


def caveat_of(matcher: Matcher, schema: Schema) -> str | None:
    """The weights are from before the answers, so they mislead if those have overturned them."""
    if (place := overturned_by(matcher.model.correction)) is None:
        return None
    name = schema.fields[place].name
    return f"the answers have shown that {name} counts for more than this, and the rest for less"


def _on_meaning(matcher: Matcher, schema: Schema) -> str | None:
    if (embedder := matcher.model.meaning) is None:
        return None
    if (meanings := matcher.scores.meanings) is None:
        return "meaning: not used, since no column of free text names the rows"
    return f"meaning: of {schema.fields[meanings.field].name}, by {embedder.name}"


def _on_labels(matcher: Matcher) -> str | None:
    count, yes = len(matcher.labels.same), int(matcher.labels.same.sum())
    if not count:
        return None
    line = f"{counted(count, 'answer')}: {yes:,} yes, {count - yes:,} no"
    if matcher.is_learning and matcher.posterior.chance_of_corrections > 0.5:
        line += "; taken as corrections of those pairs alone (answers to --ask teach more)"
    return line
