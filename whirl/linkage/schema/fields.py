"""What is compared: which columns, with which, and as what kind."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.columns.column import concatenate
from whirl.errors import WhirlError, closest, quoted, suggestion
from whirl.jobs.inputs import Input
from whirl.linkage.kinds.base import Kind
from whirl.linkage.kinds.registry import EXACT, kind_named
from whirl.linkage.kinds.values import hashes_of
from whirl.linkage.records import Stack, normalize, sample_of
from whirl.linkage.schema.arguments import Pairing, exact_pairings, pairings_of
from whirl.linkage.schema.matching import is_whole, match_columns
from whirl.linkage.schema.profile import Profile, kind_of
from whirl.linkage.schema.redundancy import repeats
from whirl.linkage.schema.sources import Stacked, cells_of, rows_by_source, source_column
from whirl.linkage.scoring.model import SavedField
from whirl.linkage.scoring.relevance import unrelated_fields
from whirl.linkage.settings import MatchSettings, listed
from whirl.linkage.tables import printed

Value = TypeVar("Value")
# A column: its table's side, and its position there. One table has only the side 0.
Place = tuple[int, int]

AFRESH = "leave out --model, to learn afresh"
# So many rows of a table show which of its columns are unrelated.
SAMPLE_ROWS = 20_000


class FieldMapping(NamedTuple):
    """One field: the positions of its columns in either table. Several in one table are read as one text."""

    left: list[int]
    right: list[int]
    kind: Kind
    name: str = ""


@dataclass(frozen=True, eq=False)
class Schema:
    """For one table, `right` is `left`. There, a column may name each row's `source`, and some be `unique`.

    `ignored` has the reason for each column that is no evidence. A spooled table has its `sample`.
    """

    left: Input
    right: Input
    fields: list[FieldMapping]
    exact: list[Pairing]
    ignored: list[tuple[str, str]] = field(default_factory=list)
    source: int | None = None
    unique: Sequence[str] = ()
    sample: Input | None = None

    @classmethod
    def as_named(cls, left: Input, right: Input, settings: MatchSettings) -> Self:
        """The columns of `on`, without a look at their cells."""
        text, named = kind_named("text"), pairings_of(settings.on or (), left, right, "on")
        fields = [FieldMapping([one], [other], text, left.names[one]) for one, other in named]
        exact = exact_pairings(settings.exact, left, right)
        if not isinstance(left, Stacked):
            return cls(left, right, fields, exact)
        if any(one == 0 for one, _ in named):
            raise WhirlError(
                "the source is never evidence", hint="to match only within each, give it to --exact"
            )
        _require_in_each_source(left, [one for one, _ in named[: None if settings.is_learned else 1]], "on")
        for one, _ in exact:
            _require_in_each_source(left, [one], "exact")
        return cls(left, right, fields, exact, source=0)

    @classmethod
    def of(
        cls,
        left: Input,
        right: Input,
        settings: MatchSettings,
        saved: Sequence[SavedField] | None = None,
        whole: Input | None = None,
    ) -> "Schema":
        """With no `on` and no `saved` model, every usable column counts. `left` may sample a `whole`."""
        asked, tables = cls.as_named(left, right, settings), [left] if left is right else [left, right]
        kinds = _by_column(tables, {name: kind_named(kind) for name, kind in (settings.kinds or {}).items()})
        reasons = _by_column(tables, dict.fromkeys(listed(settings.ignore), "as asked"))
        if settings.id is not None:
            reasons |= dict.fromkeys(id_columns(tables, settings.id), "the id")
        source = None if settings.link_only else source_column(left, settings.source)
        is_compared = (0, source) in kinds or any(each.left == [source] for each in asked.fields)
        is_compared |= source is not None and any(left.names[source] in each.left for each in saved or ())
        if is_compared and settings.source is None and not isinstance(left, Stacked):
            source = None
        schema = replace(asked, source=source, unique=_unique(left, source, listed(settings.unique)))
        if saved is not None:
            return schema._as_saved(saved, kinds, reasons)
        return schema._as_found(
            tables, kinds, reasons | ({} if source is None else {(0, source): "the source"}), whole
        )

    @classmethod
    def chosen(
        cls, left: Input, right: Input, settings: MatchSettings, saved: Sequence[SavedField] | None = None
    ) -> "Schema":
        """What the learned matcher compares. Only a large table of one source may stay in its spool."""

        def found(left: Input, right: Input, whole: Input | None = None) -> Schema:
            schema = cls.of(left, right, settings, saved, whole)
            return (
                schema
                if settings.on or saved
                else schema.without_unrelated([*map(str, settings.kinds or ())])
            )

        is_plain = (
            left is right and not isinstance(left, Stacked) and not (settings.source or settings.unique)
        )
        if is_plain and len(rows := sample_of(left.count)) < left.count:
            sample = left.take(rows)
            if (schema := found(sample, sample, left)).source is None:
                return replace(schema, left=left, right=left, sample=None if left.spool is None else sample)
        if left.spool is not None:
            left = right = left.take(np.arange(left.count))
        return found(left, right)

    def without_unrelated(self, told: Collection[str] = ()) -> Self:
        """Without the columns that say nothing of the thing. One whose kind the user has `told` stays."""
        if len(self.fields) == 1:
            return self
        found = unrelated_fields(normalize(self.stack(SAMPLE_ROWS)))
        kept, ignored = [], list(self.ignored)
        for each, is_unrelated in zip(self.fields, found, strict=True):
            sides = (self.left, each.left), (self.right, each.right)
            names = dict.fromkeys(table.names[at] for table, places in sides for at in places)
            is_told = any(
                table.has(name) and table.find(name) in own for table, own in sides for name in told
            )
            if is_unrelated and not is_told:
                ignored += [(name, "unrelated to the other columns") for name in names]
            else:
                kept.append(each)
        return replace(self, fields=kept, ignored=ignored)

    def stack(self, most_rows: int | None = None) -> Stack:
        """The fields' cells, as `~[learned]` is given them; or those of a sample of each table."""
        tables = [self.left] if self.left is self.right else [self.left, self.right]
        rows = [_sample(table, self.columns(side), most_rows) for side, table in enumerate(tables)]
        columns = [
            concatenate(list(map(cells_of, tables, (each.left, each.right), rows))) for each in self.fields
        ]
        sources = np.arange(len(tables)).repeat([len(own) for own in rows])
        if self.source is not None:
            sources = np.unique(self.left.column(self.source).codes[rows[0]], return_inverse=True)[1]
        names, kinds = [each.name for each in self.fields], [each.kind for each in self.fields]
        return Stack(names, kinds, columns, sources, link_only=len(tables) == 2)

    def columns(self, side: int) -> list[int]:
        """All that are read."""
        compared = [at for each in self.fields for at in (each.left, each.right)[side]]
        return [*compared, *(pairing[side] for pairing in self.exact)]

    @property
    def saved(self) -> list[SavedField]:
        exact = [([one], [other], EXACT) for one, other in self.exact]
        return [
            SavedField(_names(self.left, one), _names(self.right, other), kind)
            for one, other, kind in (
                *((each.left, each.right, each.kind.name) for each in self.fields),
                *exact,
            )
        ]

    @property
    def remark(self) -> str | None:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.ignored:
            by_reason.setdefault(reason, []).append(name)
        ignored = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())
        return f"ignored: {ignored}" if ignored else None

    def to_arrow(self) -> pa.Table:
        rows = [(each.name, each.kind.name, None) for each in self.fields]
        columns = zip(*rows, *((name, None, reason) for name, reason in self.ignored), strict=True)
        return pa.Table.from_arrays(
            [arrow.from_strings(column) for column in columns], ["field", "kind", "ignored"]
        )

    def __str__(self) -> str:
        return printed(self.to_arrow())

    def _as_found(
        self,
        tables: Sequence[Input],
        kinds: Mapping[Place, Kind],
        reasons: dict[Place, str],
        whole_table: Input | None,
    ) -> Self:
        profiles = {
            (side, at): Profile(name, table.column(at), whole_table)
            for side, table in enumerate(tables)
            for at, name in enumerate(table.names)
        }
        parts = self._parts(profiles)
        if self.fields:
            named = ([(0, each.left[0]), (1, each.right[0])][: len(tables)] for each in self.fields)
            groups = [places for places in named if not any(place in reasons for place in places)]
        else:
            reasons |= {
                (side, pair[side]): "must be equal" for pair in self.exact for side in range(len(tables))
            }
            for place in profiles.keys() - kinds.keys() - reasons.keys():
                if reason := self._why_useless(profiles[place], list(parts[place].values())):
                    reasons[place] = reason
            reasons |= _repeats(
                {place: own for place, own in profiles.items() if place not in reasons}, kinds
            )
            usable = [place for place in profiles if place not in reasons]
            found = match_columns(
                [profiles[place] for place in usable], [parts[place].keys() for place in usable]
            )
            groups = [[usable[at] for at in members] for members in found]
            for [place] in [places for places in groups if len(places) == 1]:
                if len(tables) > 1:
                    reasons[place] = f"only in {tables[place[0]].title}"
                elif place not in kinds and [part.is_key for part in parts[place].values()] == [True]:
                    reasons[place] = "a key"
            groups = [places for places in groups if places[0] not in reasons]
        if not groups:
            raise _nothing_to_compare(tables, reasons)
        fields = []
        for places in groups:
            sources = [parts[place].keys() for place in places]
            whole = [
                profiles[place]
                for at, place in enumerate(places)
                if is_whole(at, range(len(places)), sources)
            ]
            told = [kinds[place] for place in places if place in kinds]
            left, right = ([at for side, at in places if side == own] for own in (0, len(tables) - 1))
            fields.append(self._field(left, right, told[0] if told else kind_of(whole)))
        ignored = [(tables[side].names[at], reasons[side, at]) for side, at in sorted(reasons)]
        return replace(self, fields=fields, ignored=list(dict.fromkeys(ignored)))

    def _parts(self, profiles: Mapping[Place, Profile]) -> dict[Place, dict[int, Profile]]:
        """Of each column, its cells in each source that fills it."""
        if self.source is None:
            return {place: {place[0]: profile} for place, profile in profiles.items()}
        sources = list(enumerate(rows_by_source(self.left.column(self.source)).values()))
        return {
            place: {
                at: Profile(name, column.take(rows)) for at, rows in sources if column.present[rows].any()
            }
            for place, name, column in ((place, each.name, each.column) for place, each in profiles.items())
        }

    def _why_useless(self, whole: Profile, parts: Sequence[Profile]) -> str | None:
        """A code that never repeats within a source is still evidence, if other sources have it too."""
        if not len(whole.column):
            return None
        if whole.is_empty:
            return "empty"
        if whole.is_bookkeeping:
            return "when the row was changed"
        if len(parts) > 1 and not whole.is_constant and all(part.is_constant for part in parts):
            return "the source"
        if self.left is self.right and whole.is_named_as_source and whole.is_coarse:
            return "the source"
        keyed = sum(len(part.column) * (1 if part.is_row_key else -1) for part in parts)
        return "a key" if keyed > 0 or (self.left is self.right and whole.is_key) else None

    def _as_saved(
        self, saved: Sequence[SavedField], kinds: Mapping[Place, Kind], excluded: Mapping[Place, str]
    ) -> Self:
        """Last month's options may stand beside the model that they made, but no others."""
        found = [(_places(self.left, one), _places(self.right, other), kind) for one, other, kind in saved]
        fields = [self._field(one, other, kind_named(kind)) for one, other, kind in found if kind != EXACT]
        exact = [Pairing(one[0], other[0]) for one, other, kind in found if kind == EXACT]
        for one, _ in exact:
            _require_in_each_source(self.left, [one], "exact")
        pairs = [{(each.left[0], each.right[0]) for each in some} for some in (self.fields, fields)]
        if self.fields and pairs[0] != pairs[1]:
            names = ", ".join(quoted(each.name) for each in fields)
            raise WhirlError(f"the model was made for the columns {names}, not those of `on`", hint=AFRESH)
        for each in fields:
            for place in (*((0, at) for at in each.left), *((1, at) for at in each.right)):
                if place in excluded or kinds.get(place, each.kind).name != each.kind.name:
                    raise WhirlError(
                        f"the model compares {quoted(each.name)}, as {each.kind.name}", hint=AFRESH
                    )
        unused = (
            (name, "not in the model")
            for side, table in enumerate((self.left, self.right))
            for at, name in enumerate(table.names)
            if not any(at in columns[side] for *columns, _ in found)
        )
        exact = list(dict.fromkeys([*exact, *self.exact]))
        return replace(self, fields=fields, exact=exact, ignored=list(dict.fromkeys(unused)))

    def _field(self, left: list[int], right: list[int], kind: Kind) -> FieldMapping:
        names = (
            " + ".join(table.names[at] for at in own)
            for table, own in ((self.left, left), (self.right, right))
        )
        return FieldMapping(left, right, kind, " = ".join(dict.fromkeys(names)))


def id_columns(tables: Sequence[Input], name: str) -> list[Place]:
    """`name` is a column of any of the tables, or `LEFT=RIGHT`. Stacked sources may each have their own."""
    if any(table.has(name) for table in tables) or "=" not in name:
        return list(_by_column(tables, {name: None}))
    names = [part.strip() for part in name.split("=", -1 if len(tables) == 1 else 1)]
    return [(side % len(tables), tables[side % len(tables)].find(own)) for side, own in enumerate(names)]


def _sample(table: Input, places: Sequence[int], count: int | None) -> Ints:
    """Rows are drawn by their content, so that their order does not matter."""
    if count is None or table.count <= count:
        return np.arange(table.count)
    hashes = sum(hashes_of(table.column(at).texts) for at in places)
    return np.sort(np.argpartition(hashes, count)[:count])


def _repeats(profiles: Mapping[Place, Profile], kept: Collection[Place]) -> dict[Place, str]:
    """In a join, a column stays if the other table has one of that name which is no repeat."""
    found: dict[Place, str] = {}
    for own in (0, 1):
        for at, parts in repeats(
            {at: profile.column for (side, at), profile in profiles.items() if side == own}
        ):
            found[own, at] = f"repeats {' + '.join(profiles[own, part].name for part in parts)}"
    needed = {profile.name for place, profile in profiles.items() if place not in found or place in kept}
    return {place: reason for place, reason in found.items() if profiles[place].name not in needed}


def _by_column(tables: Sequence[Input], given: Mapping[str, Value]) -> dict[Place, Value]:
    """A name stands for that column in each table that has one."""
    found: dict[Place, Value] = {}
    for name, value in given.items():
        sides = [side for side, table in enumerate(tables) if table.has(str(name))] or [0]
        found |= {(side, tables[side].find(str(name))): value for side in sides}
    return found


def _unique(table: Input, source: int | None, names: list[str]) -> list[str]:
    if not names:
        return []
    if source is None:
        raise WhirlError(
            "`unique` is about sources, and there is only one", hint="give several files, or --source COL"
        )
    known = list(table.parts if isinstance(table, Stacked) else rows_by_source(table.column(source)))
    for name in names:
        if name not in known:
            raise WhirlError(f"there is no source {quoted(name)}", hint=suggestion(name, known, "sources"))
    return names


def _places(table: Input, names: Sequence[str]) -> list[int]:
    for name in names:
        if not table.has(name):
            like = closest(name, table.names)
            raise WhirlError(
                f"the model was made for a column {quoted(name)}, which {table.title} does not have",
                hint=f"rename {quoted(like)} to that, or {AFRESH}" if like else AFRESH,
            )
    return list(dict.fromkeys(map(table.find, names)))


def _names(table: Input, places: Sequence[int]) -> list[str]:
    """With those of the columns that `on` paired, so that a model pairs them again."""
    if isinstance(table, Stacked):
        return [name for at in places for name in table.names_of(at)]
    return [table.names[at] for at in places]


def _require_in_each_source(table: Input, places: Sequence[int], option: str) -> None:
    """A source that has none of these columns could match nothing."""
    for own, present in table.parts.values() if isinstance(table, Stacked) and places else ():
        if own.count and {0, *present}.isdisjoint(places):
            names = [table.names[at] for at in places]
            raise WhirlError(
                f"{own.title} has no column {' or '.join(map(quoted, names))}",
                hint=f"if it has another name there, write --{option} {names[0]}=NAME",
            )


def _nothing_to_compare(tables: Sequence[Input], reasons: Mapping[Place, str]) -> WhirlError:
    def described(side: int, at: int) -> str:
        name, reason = quoted(tables[side].names[at]), reasons.get((side, at), "only in")
        return name if reason.startswith("only in") else f"{name} ({reason})"

    found = "; ".join(
        f"{table.title} has {', '.join(described(side, at) for at in range(len(table.names)))}"
        for side, table in enumerate(tables)
    )
    if len(tables) == 1:
        return WhirlError(f"there is no column to compare: {found}", hint="name one, with --kind COLUMN=text")
    return WhirlError(
        f"the tables have no columns in common: {found}", hint="pair them, with --learn --on LEFT=RIGHT"
    )
