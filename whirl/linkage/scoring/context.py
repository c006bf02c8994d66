"""Describes a table, its fields and their levels, by numbers that mean the same in any table."""

import re
from typing import NamedTuple, get_args

import numpy as np

from whirl.columns.arrays import Floats
from whirl.linkage.kinds.base import EQUAL, Kind, Role
from whirl.linkage.kinds.registry import header_words
from whirl.linkage.records import IMAGINED_RECORDS, Field, Records
from whirl.linkage.scoring.network import Values
from whirl.linkage.scoring.statistics import AGREES, Round, Survey, surprisal, usual_shares

# A header is only a hint: that the column names the thing, or that it is about the row's keeping.
_NAMES = r"name|titl|titel|titre|titulo|\bnom|label|product|artikel|назван|наимен|名"
_ASIDES = r"note|notiz|comment|remark|bemerk|owner|assign|creat|added|import|status|stage|\btags?\b|\bsource"
# Logs are divided by this, so that most inputs lie between -1 and 1.
NATS = 8


class Context(NamedTuple):
    """What a pass reads that is the same for every pair. Each field's `levels` have a column each.

    Its last rows are the level's `weights`: its surprisal, and its match weight by each estimate of m.
    """

    levels: list[Values]
    fields: Values
    table: Values
    implied: Values
    weights: int


def context_of(
    records: Records, survey: Survey, round: Round | None = None, link_only: bool = False
) -> Context:
    """The first pass has no `round`. With `link_only`, one table is taken for the right one of a join."""
    table, fields = _of_table(records.size, link_only or records.link_only, round), records.fields
    chances = [
        u[field.kind.likenesses >= AGREES].sum() for field, (u, _) in zip(fields, survey.levels, strict=True)
    ]
    specificities, levels, rows = (-np.log(chances)).clip(0), [], []
    for place, field in enumerate(fields):
        shares, support = [*survey.levels[place]], [survey.support[place]]
        if round is not None:
            shares, support = [*shares, *round.levels[place]], [*support, *round.support[place]]
        row = _of_kind(field) + _of_column(survey, place, specificities)
        for own in shares:
            row += [own[EQUAL], own @ field.kind.likenesses, own @ (field.kind.likenesses < 0.4)]
        rows.append([*row, *np.log1p(np.minimum(support, 1000)) / 4, *table])
        levels.append(_of_levels(field.kind, *shares))
    return Context(
        levels,
        np.array(rows, np.float32),
        table,
        survey.implied.astype(np.float32),
        2 if round is None else 4,
    )


def is_named_as_aside(header: str) -> bool:
    return bool(re.search(_ASIDES, header_words(header)))


def _of_table(size: int, link_only: bool, round: Round | None) -> Values:
    row = [link_only, np.log(size) / NATS, 1 / np.sqrt(size - IMAGINED_RECORDS + 1)]
    if round is not None:
        left, per_left, right, per_right, doubt = round.partners
        row += [left, right, *np.log([left, right]) / NATS, *np.log([per_left, per_right]) / 4, 4 * doubt]
        row += [*(3 * round.decoys - 1.5)]
    return np.array(row, np.float32)


def _of_kind(field: Field) -> list[float]:
    kind = field.kind
    row: list[float] = [kind.role == role for role in get_args(Role)]
    row += [field.has_words, field.values.numbers is not None, kind.identifies]
    row += [np.log(kind.chance) / NATS, kind.constancy, kind.most_different]
    return [*row, bool(re.search(_NAMES, header_words(field.name))), is_named_as_aside(field.name)]


def _of_column(survey: Survey, place: int, specificities: Floats) -> list[float]:
    filled, distinct, recurring, length = survey.columns[place]
    row = [filled, distinct, recurring, np.log1p(length) / 4, -np.log(survey.levels[place][0, EQUAL]) / NATS]
    row += [specificities[place] / NATS, (specificities[place] - specificities.max()) / NATS]
    # How far other fields decide this one, and it them.
    decided, decides = survey.implied[:, :, place], survey.implied[:, place] * specificities / NATS
    return [*row, *decided.max(1), *decides.max(1)]


def _of_levels(kind: Kind, u: Floats, surveyed: Floats, *learned: Floats) -> Values:
    def weight(m: Floats, u: Floats) -> Floats:
        return np.asarray(np.log(m.clip(1e-7) / u.clip(1e-7)) * (u > 0) / NATS)

    flags = [[level.id == id for level in kind.all_levels] for id in ("blank", "equal", "contained")]
    rows = [
        *flags,
        kind.likenesses,
        kind.conflicts,
        weight(np.ones(len(u)), u),
        weight(usual_shares(kind)[0], u),
    ]
    weights = [surprisal(kind, u) / NATS, weight(surveyed, u)]
    if learned:
        m, without, near = learned
        rows += [weight(m, near), np.log(m.clip(1e-7)) / NATS]
        weights += [weight(m, u), weight(without, u)]
    return np.array(rows + weights, np.float32)
