"""The `kernel` decorator. Importing Numba is a third of a small run, so it waits for a kernel's first use."""

from collections.abc import Callable
from functools import cache, update_wrapper
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

from whirl.kernels.origins import origin_of
from whirl.support.signals import interrupt_held

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _dispatchers() -> ModuleType:
    with interrupt_held():
        return import_module("whirl.kernels.dispatchers")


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
    return cast(Function, Deferred(function, "Kernel", origin=origin_of(function)))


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
