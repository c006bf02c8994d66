"""Reads a file of records in the store's terms: its key, and the store's column for each of its others."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.columns.relation import loose_name
from whirl.errors import WhirlError, quoted
from whirl.jobs.inputs import Input
from whirl.jobs.programs import fresh_names
from whirl.linkage.entities.ids import RowIds
from whirl.linkage.schema.profile import Profile
from whirl.linkage.store.settings import SourceLayout, StoreSettings
from whirl.linkage.store.snapshot import KEYS

_NAME_A_KEY = "name the column that stays the same for each record, with --id COLUMN"


def records_in(
    file: Input, source: str, settings: StoreSettings, key: str | None
) -> tuple[StoreSettings, pa.Table]:
    """The settings with its source and columns, and its cells as text. `key` is what `--id` takes."""
    for name in settings.sources:
        if name != source and name.casefold() == source.casefold():
            hint = f"if it is that source, give --source-name {name}; or else a name that differs more"
            raise WhirlError(f"the store has a source {quoted(name)}, but none {quoted(source)}", hint=hint)
    known, named = settings.sources.get(source), named_column(file, key)
    place = _new_key(file, settings, named) if known is None else _known_key(file, known, named)
    ids = ids_in(file, place)
    RowIds.of(replace(file, table=file.table.set_column(place, file.names[place], ids)), place)
    if not file.count:
        return settings, pa.table(dict.fromkeys(KEYS, ids))
    layout = known or SourceLayout(file.names[place], {})
    if not file.has(layout.key):
        renamed = {
            file.names[place] if header == layout.key else header: own
            for header, own in layout.columns.items()
        }
        layout = SourceLayout(file.names[place], renamed)
    columns = _columns_of(file, place, layout, settings)
    cells = {column: _texts(file.column(file.find(header))) for header, column in columns.items()}
    settings = replace(
        settings,
        sources=settings.sources | {source: replace(layout, columns=layout.columns | columns)},
        columns=list(dict.fromkeys([*settings.columns, *cells])),
    )
    return settings, pa.table(
        dict(zip(KEYS, (pa.repeat(arrow.scalar(source), file.count), ids), strict=True)) | cells
    )


def named_column(file: Input, name: str | None) -> int | None:
    """Files that differ are each given theirs, as `id=ref`."""
    if name is None:
        return None
    return file.find(next(filter(file.has, [name, *name.split("=")]), name))


def ids_in(file: Input, place: int) -> pa.Array:
    """A frame writes whole numbers as 7.0 once one has been missing."""
    ids = _texts(file.column(place))
    return pc.utf8_slice_codeunits(ids, 0, -2) if arrow.holds(ids, r"^\d+\.0$").all() else ids


def _texts(column: Column) -> pa.Array:
    """As alike as can be, whatever format they came in."""
    texts = pc.utf8_trim_whitespace(column.texts)
    return pc.replace_substring_regex(texts, " 00:00:00$", "") if column.kind == "date" else texts


def _known_key(file: Input, layout: SourceLayout, named: int | None) -> int:
    if not file.has(layout.key):
        if named is None:
            raise WhirlError(
                f"{file.title} has no column {quoted(layout.key)}, which is the key of its source",
                hint="if it has been renamed, give --id COLUMN",
            )
        return named
    if named not in (None, file.find(layout.key)):
        raise WhirlError(
            f"the key of {file.title}'s source is {quoted(layout.key)}, not {quoted(file.names[named])}",
            hint="under another key its records would all be there twice; leave out --id",
        )
    return file.find(layout.key)


def _new_key(file: Input, settings: StoreSettings, named: int | None) -> int:
    """A wrong guess would overwrite records, so only the one column that is called a key is taken.

    One that is nearly a key counts, so that its flaw is reported.
    """
    if named is not None or file.has("id"):
        return file.find("id") if named is None else named
    others = {loose_name(layout.key) for layout in settings.sources.values()}
    profiles = (Profile(name, file.column(at)) for at, name in enumerate(file.names))
    names = [
        each.name
        for each in profiles
        if (each.is_named_as_key or loose_name(each.name) in others) and not each.is_named_as_position
        if 2 * len(each.column.distinct) >= file.count
    ]
    if len(names) != 1:
        fault = f"could be keyed by {' or '.join(map(quoted, names))}" if names else "has no key"
        raise WhirlError(f"{file.title} {fault}", hint=_NAME_A_KEY)
    return file.find(names[0])


def _columns_of(file: Input, key: int, layout: SourceLayout, settings: StoreSettings) -> dict[str, str]:
    """The store's column for each header that is kept. A source's headers keep theirs."""
    columns = {header: column for header, column in layout.columns.items() if file.has(header)}
    known, lost = set(map(file.find, columns)), layout.columns.keys() - columns.keys()
    for at, header in enumerate(file.names):
        profile = Profile(header, file.column(at))
        if at in known or (profile.is_named_as_position and profile.is_row_key):
            continue
        # A key such as an e-mail address is evidence too.
        if at == key and (layout.columns or profile.is_named_as_key or profile.is_row_key):
            continue
        if lost:
            raise WhirlError(
                f"{file.title} has {quoted(header)} and lacks {quoted(min(lost))}, "
                "unlike its source's earlier files",
                hint="if a column has been renamed, give it its old name; or else add the missing one, blank",
            )
        name, taken = _paired_name(header, file, settings), list(columns.values())
        alike = (own for own in settings.columns if loose_name(own) == loose_name(name) and own not in taken)
        columns[header] = (
            next(alike, None) or fresh_names([name], [*KEYS, "entity", *settings.columns, *taken])[0]
        )
    if not columns:
        raise WhirlError(f"{file.title} has no column beside its key")
    return columns


def _paired_name(header: str, file: Input, settings: StoreSettings) -> str:
    """With `--on name=firm`, a column `firm` is stored as `name`."""
    for entry in (*settings.options.get("on", ()), *settings.options.get("exact", ())):
        first, *others = entry.split("=")
        if loose_name(header) in map(loose_name, others) and not file.has(first) and not file.has(entry):
            return str(first.strip())
    return header
