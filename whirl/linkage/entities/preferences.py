"""The rules of `--prefer`, which say whose value a merged row takes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from whirl.columns.relation import find_column
from whirl.errors import WhirlError, closest, quoted
from whirl.linkage.entities.ids import SIDES, BothIds
from whirl.linkage.entities.joined_rows import StackedColumn, stacked_columns
from whirl.linkage.schema.fields import FieldMapping
from whirl.linkage.schema.profile import Profile
from whirl.linkage.schema.sources import Stacked
from whirl.linkage.settings import Prefer

# Any other column may belong with any other, as a street does with a town, whatever its header says.
_STANDING_ALONE = ("phone", "email")
_PARTS_OF_A_NAME = ("given_name", "surname", "name", "company")
_PLAIN = ("commonest", "longest", *SIDES)
_NAMES = (*_PLAIN, "newest", "source")
_RULE = rf"\s*(?:(?:{'|'.join(_NAMES)})\s*|(?:newest|source)\s*:.*)"
_FORMS = "the rules are commonest, longest, newest:DATECOL and source:COL=VALUE[,VALUE...]"


class Preference(NamedTuple):
    """`column` is the position of the dates or the sources. `values` are the sources, best first."""

    name: str = "commonest"
    column: int = -1
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Preferences:
    """By the position of a column, or None for all others. `titles` name the table, or a join's two.

    `bundles` are the sets of columns whose values must come from one row. `keys` are the columns of ids.
    """

    by_column: Mapping[int | None, Preference]
    titles: Sequence[str]
    bundles: Sequence[list[int]]
    keys: Sequence[int]
    # Whether the first column names each row's source.
    is_stacked: bool = False
    # Whether only some of the rows are merged, so that a source which they lack is no fault.
    is_sample: bool = False

    @classmethod
    def of(cls, prefer: Prefer, ids: BothIds, fields: Sequence[FieldMapping] = ()) -> Self:
        """For a join, positions are those of the stacked table, which depend on the `fields`."""
        columns = _Columns(ids, fields)
        rules: dict[int | None, Preference] = {}
        for name, text in _entries(prefer):
            place, rule = None if name is None else columns.find(name), _rule(text, columns)
            if rules.setdefault(place, rule) != rule:
                raise WhirlError(
                    f"`prefer` has two rules for {'every column' if name is None else quoted(name)}",
                    hint="give one rule for all, and COL=RULE for each column that differs",
                )
        for bundle in columns.bundles:
            ruled = {rules[at]: quoted(columns.names[at]) for at in bundle if at in rules}
            if len(ruled) > 1:
                raise WhirlError(
                    f"`prefer` has different rules for {' and '.join(ruled.values())}",
                    hint="they come from one row; only names, phones and emails are chosen apart",
                )
        return cls(rules, columns.titles, columns.bundles, columns.keys, isinstance(ids[0].table, Stacked))

    def rule_for(self, bundle: list[int]) -> tuple[Preference, list[int]]:
        """And the columns that it judges. A join keeps its left values unless it is told otherwise."""
        if ruled := [at for at in bundle if at in self.by_column]:
            return self.by_column[ruled[0]], ruled
        usual = Preference("left") if len(self.titles) > 1 else Preference()
        # In a join, only the rows of one table have its id.
        judged = [at for at in bundle if at not in self.keys or len(self.titles) > 1]
        return self.by_column.get(None, usual), judged


class _Columns:
    """In a join, a column answers to its name in either table."""

    def __init__(self, ids: BothIds, fields: Sequence[FieldMapping]) -> None:
        self.is_join = ids[0] is not ids[1]
        self.titles = [side.table.title for side in (ids if self.is_join else ids[:1])]
        columns = [StackedColumn(name, [at], []) for at, name in enumerate(ids[0].table.names)]
        if self.is_join:
            columns = stacked_columns(ids, fields)
        self.names, self.keys = [column.name for column in columns], []
        self._places = {name: at for at, name in enumerate(self.names)}
        bundles: dict[tuple[object, object], list[int]] = {}
        for at, column in enumerate(columns):
            for name in (ids[1].table.names[place] for place in column.right):
                if not ids[0].table.has(name):
                    self._places.setdefault(name, at)
            own, place = (ids[0], column.left[0]) if column.left else (ids[1], column.right[0])
            kind = Profile(own.table.names[place], own.table.column(place)).kind.name
            topic = at if kind in _STANDING_ALONE else "name" if kind in _PARTS_OF_A_NAME else "rest"
            sources: object = bool(column.left), bool(column.right)
            if isinstance(own.table, Stacked):
                self._places = dict.fromkeys(own.table.names_of(at), at) | self._places
                # A key is nothing without its source, so they come from one row.
                topic, filled = ("rest", 0) if place in own.columns else (topic, at)
                sources = own.table.is_filled_by_source(filled).tobytes()
            bundles.setdefault((topic, sources), []).append(at)
            if place in own.columns:
                self.keys.append(at)
        self.bundles = list(bundles.values())

    def find(self, name: str) -> int:
        title, names = "the join" if self.is_join else self.titles[0], list(self._places)
        return self._places[names[find_column(title, names, name)]]


def _entries(prefer: Prefer) -> Iterator[tuple[str | None, str]]:
    """Each rule's column, if it has one, and its text."""
    given = [prefer] if isinstance(prefer, str) else () if prefer is None else prefer
    if isinstance(given, Mapping) and all(isinstance(text, str) for text in given.values()):
        yield from ((str(name), text) for name, text in given.items())
    elif isinstance(given, Sequence) and all(isinstance(text, str) for text in given):
        for text in given:
            # A column's name may hold `=`, so a rule is looked for first.
            found = re.fullmatch(rf"(?is)(?:(.*?)=)??({_RULE})", text) or re.fullmatch(
                r"(?s)(?:([^:=]*)=)?(.*)", text
            )
            assert found is not None
            yield found[1], found[2]
    else:
        raise WhirlError(
            f"`prefer` is a rule, a list of rules or a dict from columns to rules, not {prefer!r}"
        )


def _rule(text: str, columns: _Columns) -> Preference:
    word, colon, argument = (part.strip() for part in text.partition(":"))
    name = word.lower()
    if name in SIDES and not columns.is_join:
        raise WhirlError(f"the rule `{name}` is for a join", hint="in one table, write source:COL=VALUE")
    if name in _PLAIN and not colon:
        return Preference(name)
    if name == "newest":
        if not argument:
            raise WhirlError("the rule `newest` needs a column of dates", hint="write newest:DATECOL")
        return Preference(name, columns.find(argument))
    if name == "source":
        column, _, listed = argument.partition("=")
        if not column or not all(values := tuple(value.strip() for value in listed.split(","))):
            raise WhirlError(
                f"the rule {quoted(text)} needs a column and its values, best first",
                hint="write source:COL=VALUE[,VALUE...], such as source:system=crm,web",
            )
        return Preference(name, columns.find(column), values)
    meant = closest(name, _NAMES)
    forms = f"{_FORMS}; and left and right" if columns.is_join else _FORMS
    hint = f"did you mean `{meant}`?" if meant else forms
    raise WhirlError(f"`prefer` has no rule {quoted(text)}", hint=hint)
