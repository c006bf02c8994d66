"""The `kernel` decorator. Importing Numba is a third of a small run, so it waits for a kernel's first use."""

import re
from collections.abc import Callable, Hashable
from functools import cache, update_wrapper
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import xxhash

from whirl.support.signals import interrupt_held

# A test holds the kernels to this one way of importing each other.
_IMPORT = re.compile(rb"from whirl\.kernels\.([\w.]+) import")
# No kernel imports these, but they have a part in each.
_BUILDERS = ("jit.dispatchers", "jit.intrinsics")


def _origin_of(function: Callable[..., Any]) -> Hashable | None:
    """Names a kernel by the source that goes into it, or None if files do not tell.

    Ask at import, as an upgrade may replace them before the first call.
    """
    code = function.__code__
    try:
        digests = [_digest_of(Path(code.co_filename)), *(_digest_of(_file_of(name)) for name in _BUILDERS)]
    except OSError:
        return None
    # What a closure has captured is in no file.
    return None if code.co_freevars else (function.__module__, code.co_firstlineno, *digests)


@cache
def _file_of(module: str) -> Path:
    return Path(__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py")


@cache
def _digest_of(source: Path) -> str:
    """Of a module and of all the kernel modules that it imports, directly or not."""
    text = source.read_bytes()
    imported = [_file_of(name.decode()) for name in _IMPORT.findall(text)]
    return xxhash.xxh3_128_hexdigest(text + "".join(map(_digest_of, imported)).encode())


Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _dispatchers() -> ModuleType:
    with interrupt_held():
        return import_module("whirl.kernels.jit.dispatchers")


class Deferred:
    """Stands for what Numba makes of a function, by `make` in `dispatchers.py`. Numba takes it for that."""

    def __init__(self, function: Callable[..., Any], make: str, **options: object) -> None:
        update_wrapper(self, function)
        self.py_func, self._make, self.targetoptions = function, make, options
        self._made: list[Any] = []

    @property
    def compiled(self) -> Any:
        if not self._made:
            make = getattr(_dispatchers(), self._make)
            self._made.append(make(self.py_func, **self.targetoptions))
        # Of threads that raced here, all use the first one's.
        return self._made[0]

    @property
    def _numba_type_(self) -> Any:
        return _dispatchers().type_of(self.compiled)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, Deferred(function, "Kernel", origin=_origin_of(function)))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined into them."""
    return cast(Function, Deferred(function, "AlwaysCompiled", forceinline=True, no_cpython_wrapper=True))


def slicer(function: Function) -> Function:
    """A routine that returns part of an array. With no runtime, Numba must paste it in to allow that."""
    return cast(Function, Deferred(function, "AlwaysCompiled", inline="always"))


def instruction(function: Function) -> Function:
    """Declare an operation that `intrinsics.py` has under the same name."""
    return cast(Function, Deferred(function, "intrinsic_for"))


def prepare(function: Callable[..., Any], *arguments: Any) -> None:
    """Load or compile a kernel on this thread, where the wait can be reported and interrupted."""
    if not cast(Deferred, function).compiled.signatures:
        direct(function, *arguments)


def direct(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """The kernel, for arguments of exactly these types. Checking them may take longer than its work."""
    entry: Callable[..., Any] = cast(Deferred, function).compiled.compile_for(arguments)
    return entry
