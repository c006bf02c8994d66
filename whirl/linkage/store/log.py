"""The tables that tell what the runs did: `Change`, `Successor` and `Run`."""

import time
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, find
from whirl.columns.relation import arrays_of
from whirl.linkage.store.changes import EVENTS, RETIRED, Events
from whirl.linkage.store.snapshot import NO_ENTITY, Snapshot, numbers_in


def next_run(stored: Snapshot) -> int:
    return len(stored.table("Run")) + 1 if stored.exists else 1


def changes_of(stored: Snapshot, events: Events, keys: pa.Table) -> pa.Table:
    """Of one run. The events' records have these `keys`."""
    sources, ids = arrays_of(keys.take(arrow.from_numpy(events.records, events.records >= 0)))
    return pa.table(
        {
            "run": arrow.from_numpy(np.full(len(events.kinds), next_run(stored))),
            "change": arrow.from_strings(EVENTS).take(arrow.from_numpy(events.kinds)),
            "entity": arrow.from_numpy(events.entities),
            "other": _entities(events.others),
            "source": sources,
            "id": ids,
        }
    )


def successors(stored: Snapshot, events: Events) -> pa.Table:
    """Each retired id with the current one that it leads to, or none."""
    is_retired = events.kinds == RETIRED
    entities, heirs = events.entities[is_retired], events.others[is_retired]
    if stored.exists:
        earlier, theirs = (numbers_in(stored.table("Successor"), name) for name in ("entity", "successor"))
        places = find(entities, theirs)
        theirs = np.where(places < 0, theirs, np.append(heirs, NO_ENTITY)[places])
        entities, heirs = np.append(earlier, entities), np.append(theirs, heirs)
    return pa.table({"entity": arrow.from_numpy(entities), "successor": _entities(heirs)})


def runs(stored: Snapshot, counts: Mapping[str, int], has_learned: bool) -> pa.Table:
    cells = {"run": next_run(stored), "time": int(time.time()), **counts, "learned": has_learned}
    run = {name: arrow.from_numpy(np.array([value])) for name, value in cells.items()}
    table = pa.table(run | {"time": run["time"].cast(pa.timestamp("s", "UTC"))})
    return pa.concat_tables([stored.table("Run"), table]) if stored.exists else table


def headline_of(counts: Mapping[str, int], changes: pa.Table) -> str:
    found = {each["values"]: each["counts"] for each in pc.value_counts(changes["change"]).to_pylist()}
    records = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    entities = ", ".join(
        f"{found.get(name, 0):,} {name}" for name in ("created", "merged", "split", "retired")
    )
    return f"records {records}; entities {entities}"


def _entities(numbers: Ints) -> pa.Array:
    return arrow.from_numpy(numbers, numbers != NO_ENTITY)
