"""The engine's records of arrays, as JSON and raw bytes."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Octets = NDArray[np.uint8]

_ALIGNMENT = 64
_LENGTH_BYTES = 8
# A file names a record by the module that it was first stored from, so that every release can read it.
_STORED_AS = {
    "whirl.kernels.search.scores": "whirl.kernels.scores",
    "whirl.kernels.search.top_k": "whirl.kernels.selection",
    "whirl.kernels.search.sketches": "whirl.kernels.sketches",
    "whirl.kernels.search.ordered_index": "whirl.kernels.ordered_index",
    "whirl.kernels.search.blocked_index": "whirl.kernels.blocked_index",
}
_HOMES = {stored: home for home, stored in _STORED_AS.items()}


def pack(value: object, given: Sequence[object] = ()) -> list[bytes | Octets]:
    """The parts of a file: arrays, the JSON that describes them, and its length.

    What is in `given` is only referred to, and `unpack` must be given the same.
    """
    packer = _Packer(given)
    outline = json.dumps(packer.describe(value)).encode()
    return [*packer.parts, outline, len(outline).to_bytes(_LENGTH_BYTES, "little")]


def unpack(image: Octets, given: Sequence[object] = ()) -> Any:
    """The arrays are views of `image`."""
    length = int.from_bytes(image[-_LENGTH_BYTES:].tobytes(), "little")

    def restore(node: Any) -> Any:
        match node:
            case ["given", place]:
                return given[place]
            case ["array", start, kind, shape, is_writable]:
                array: NDArray[Any] = np.ndarray(shape, np.dtype(kind), image, start)
                array.flags.writeable = is_writable
                return array
            case ["number", kind, number]:
                return np.dtype(kind).type(number)
            case ["arrow", stream]:
                return pa.ipc.open_stream(pa.py_buffer(restore(stream))).read_next_batch().column(0)
            case ["tuple" | "list" | "frozenset" as kind, items]:
                return {"tuple": tuple, "list": list, "frozenset": frozenset}[kind](map(restore, items))
            case ["dict", items]:
                return dict(map(restore, items))
            case ["record", module, name, parts]:
                return _record(module, name, {field: restore(part) for field, part in parts.items()})
        return node

    return restore(json.loads(image[-_LENGTH_BYTES - length : -_LENGTH_BYTES].tobytes()))


class _Packer:
    def __init__(self, given: Sequence[object]) -> None:
        self.parts: list[bytes | Octets] = []
        self._size = 0
        self._given = {id(value): place for place, value in enumerate(given)}

    def describe(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if id(value) in self._given:
            return ["given", self._given[id(value)]]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return ["array", self._place(value), _spelled(value.dtype), value.shape, value.flags.writeable]
        if isinstance(value, np.number | np.bool_):
            return ["number", value.dtype.str, value.item()]
        if isinstance(value, pa.Array):
            return ["arrow", self.describe(_stream_of(value))]
        if kind in (tuple, list, frozenset):
            return [kind.__name__, [*map(self.describe, sorted(value) if kind is frozenset else value)]]
        if kind is dict:
            return ["dict", [*map(self.describe, value.items())]]
        parts = {field: self.describe(part) for field, part in _parts_of(value).items()}
        return ["record", _STORED_AS.get(kind.__module__, kind.__module__), kind.__name__, parts]

    def _place(self, array: NDArray[Any]) -> int:
        start, padding = self._size, -array.nbytes % _ALIGNMENT
        self.parts += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), bytes(padding)]
        self._size += array.nbytes + padding
        return start


def _parts_of(record: Any) -> dict[str, Any]:
    """A dataclass's cached properties come along."""
    if isinstance(record, tuple):
        return dict(zip(record._fields, record, strict=True))  # type: ignore[attr-defined]
    own = {field.name: getattr(record, field.name) for field in fields(record)}
    return own | getattr(record, "__dict__", {})


def _record(module: str, name: str, parts: dict[str, Any]) -> Any:
    module = _HOMES.get(module, module)
    kind: Any = getattr(import_module(module), name) if module.startswith("whirl.") else None
    if isinstance(kind, type) and issubclass(kind, tuple):
        return tuple.__new__(kind, parts.values())
    if not (isinstance(kind, type) and is_dataclass(kind)):
        raise TypeError(f"{module}.{name} is not one of the engine's records")
    record = object.__new__(kind)
    for field, part in parts.items():
        object.__setattr__(record, field, part)
    return record


def _spelled(kind: np.dtype[Any]) -> Any:
    """NumPy's own `descr` drops the alignment flag, and Numba would compile again for the other type."""
    if kind.fields is None:
        return kind.str
    return {
        "names": list(kind.fields),
        "formats": [_spelled(field[0]) for field in kind.fields.values()],
        "offsets": [field[1] for field in kind.fields.values()],
        "itemsize": kind.itemsize,
        "aligned": kind.isalignedstruct,
    }


def _stream_of(array: pa.Array) -> Octets:
    batch, sink = pa.RecordBatch.from_arrays([array], ["values"]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(allow_64bit=True)) as writer:
        writer.write_batch(batch)
    return np.frombuffer(sink.getvalue(), np.uint8)
