"""Calls a kernel without Numba's look at the types of its arguments, which may take longer than its work."""

from collections.abc import Callable
from typing import Any

import numba


def direct(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """The kernel, for arguments of exactly these types. Nothing checks that they are."""
    dispatcher: Any = function
    compiled: Callable[..., Any] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
    return compiled
