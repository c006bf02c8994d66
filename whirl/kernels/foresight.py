"""On a first run, other processes compile the large kernels that will be needed later.

Numba compiles one function at a time, so threads would not do. A helper only fills the cache: if it
cannot start, or fails, or was given the wrong kernel, this process compiles what it needs.
"""

import gc
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from whirl.support import runtime
from whirl.support.cache import cache_folder

Scalar = TypeVar("Scalar", bound=np.generic)
Matrix = Annotated[NDArray[Scalar], 2]

_MOST_HELPERS = 3
_POLL_SECONDS = 0.05
_HELPER = "import json, sys; sys.path[:], names = json.loads(sys.argv[1]); from {} import serve; serve(names)"

_expected: dict[Any, None] = {}
# The thread that waits for each kernel's helper. It ends with the helper, and does not outlive a fork.
_watchers: dict[Any, threading.Thread] = {}


def expect(*kernels: Callable[..., Any]) -> None:
    """Name kernels that will be called soon, in order. It costs nothing unless another must be compiled."""
    _expected.update(dict.fromkeys(kernels))


@cache
def signature_of(kernel: Any) -> tuple[Any, ...]:
    """By its annotations. An array of records is `Annotated` with their type."""
    import numba

    def type_of(hint: Any) -> Any:
        if get_origin(hint) is Annotated:
            array, note = get_args(hint)
            return (
                numba.typeof(np.empty(0, note))
                if isinstance(note, np.dtype)
                else type_of(array).copy(ndim=note)
            )
        if hasattr(hint, "_fields"):
            return numba.types.BaseTuple.from_types(list(types_in(hint)), hint)
        if hint in (int, float, bool):
            return numba.typeof(hint())
        return numba.typeof(np.empty(0, get_args(get_args(hint)[-1])[0]))

    def types_in(owner: Any) -> tuple[Any, ...]:
        hints = get_type_hints(owner, include_extras=True)
        return tuple(type_of(hint) for name, hint in hints.items() if name != "return")

    return types_in(kernel.py_func)


def start_helpers(missing: Any) -> None:
    """Hand out the expected kernels, other than the one that this process is about to compile."""
    count = min(runtime.current().threads - 1, _MOST_HELPERS)
    expected = [kernel.compiled for kernel in list(_expected)]
    wanted = [kernel for kernel in expected if kernel is not missing and kernel not in _watchers]
    _expected.clear()
    folder = cache_folder()
    # In a frozen program or a server that embeds Python, the executable is the host itself.
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if count and is_python and folder and os.access(folder, os.W_OK):
        wanted = [kernel for kernel in wanted if not kernel.signatures and not kernel.is_cached()]
        for first in range(min(count, len(wanted))):
            with suppress(OSError, RuntimeError):
                _start(wanted[first::count], folder)


def wait_for(kernel: Any, signature: Any) -> None:
    if (watcher := _watchers.get(kernel)) and signature == signature_of(kernel):
        while watcher.is_alive() and not kernel.is_cached():
            runtime.current().report("compiling kernels")
            watcher.join(_POLL_SECONDS)


def _start(kernels: Sequence[Any], folder: Path) -> None:
    names = [(kernel.__module__, kernel.__name__) for kernel in kernels]
    given = json.dumps([list(map(str, sys.path)), names])
    helper = subprocess.Popen(
        [sys.executable, "-I", "-B", "-c", _HELPER.format(__name__), given],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"WHIRL_CACHE_DIR": str(folder)},
    )

    def watch() -> None:
        with helper:
            helper.wait()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    _watchers.update(dict.fromkeys(kernels, watcher))


def serve(names: Sequence[tuple[str, str]]) -> None:
    """A helper's life. Its standard input closes when the process that started it ends."""

    def leave_with_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    gc.disable()
    threading.Thread(target=leave_with_parent, daemon=True).start()
    for module, name in names:
        kernel = getattr(import_module(module), name).compiled
        kernel.compile(signature_of(kernel))
    os._exit(0)
