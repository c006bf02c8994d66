"""Keeps compiled kernels between processes. A fault here costs a compilation, and nothing more.

Numba's own cache must be writable to be read, runs damaged code unchecked, and misses an edit to a
callee in another file.
"""

import os
import pickle
import sys
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import xxhash
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from whirl.support import runtime
from whirl.support.cache import cache_folder

_SEAL_BYTES = 16


class MachineCode(NullCache):  # type: ignore[misc]
    """One kernel's files, each named by all that went into it. Numba holds its compiler lock for a call."""

    def __init__(self, name: str, origin: Hashable | None) -> None:
        self._name, self._origin = name, origin
        self._folder = None if origin is None else _kernel_folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Kernels use no runtime, so this skips `context.refresh()`, which is half of a small run."""
        with suppress(Exception):
            if path := self._path(signature, context.codegen()):
                sealed = path.read_bytes()
                payload, seal = sealed[:-_SEAL_BYTES], sealed[-_SEAL_BYTES:]
                if seal == _seal(path, payload):
                    argument_types, parts = pickle.loads(payload)
                    if argument_types == signature:
                        return CompileResult._rebuild(context, *parts)
        runtime.current().report("compiling kernels")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.codegen)
        # Such code holds addresses in this process.
        if path is None or compiled.library.has_dynamic_globals:
            return
        payload = dumps((signature, compiled._reduce()))
        unfinished = path.with_name(f".{os.urandom(8).hex()}")
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            try:
                unfinished.write_bytes(payload + _seal(path, payload))
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        if self._folder is None:
            return None
        key = repr((self._origin, str(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        return self._folder / f"{self._name}-{xxhash.xxh3_128_hexdigest(key.encode())}"


@cache
def _kernel_folder() -> Path | None:
    key = repr((sys.implementation.cache_tag, numba.__version__, llvmlite.__version__))
    folder = cache_folder()
    return folder and folder / f"kernels-{xxhash.xxh3_64_hexdigest(key.encode())}"


def _seal(path: Path, payload: bytes) -> bytes:
    return xxhash.xxh3_128_digest(path.name.encode() + payload)
