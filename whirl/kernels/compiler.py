"""The `kernel` decorator: Numba, with a cache that is safe to share between versions."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from whirl.support import runtime
from whirl.support.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, whose atomic operations would otherwise
# dominate inner loops that pass tuples of arrays around.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


@cache
def _kernel_folder() -> Path | None:
    """Keyed on all the kernels' sources, as Numba's cache ignores edits to a callee in another file."""
    folder = cache_folder()
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return folder and folder / f"kernels-{hashlib.sha256(sources).hexdigest()[:16]}"


class _Cache(FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all that Numba can compile, which is half of a small run.

    Machine code that uses no runtime needs none of that. Numba holds its compiler lock during a load.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh = lambda: None
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    if folder := _kernel_folder():
        # A cache reads its folder when it is made; the host program's own setting is put back.
        hosts_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = hosts_folder
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined into them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def prepare(function: Callable[..., Any], *arguments: Any) -> None:
    """Load or compile a kernel on this thread, where the wait can be reported and interrupted."""
    dispatcher: Any = function
    if not dispatcher.signatures:
        dispatcher.compile(tuple(numba.typeof(argument) for argument in arguments))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            runtime.current().report("compiling kernels")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
