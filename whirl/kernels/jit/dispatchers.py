"""Numba, set up so that it and a host program's Numba leave each other alone.

This file and `cache.py` extend Numba's undocumented classes, so pyproject.toml bounds its version.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target

from whirl.kernels.jit.cache import MachineCode
from whirl.kernels.jit.intrinsics import INTRINSICS
from whirl.support.signals import interrupt_held

# Without Numba's runtime there is no reference counting, whose atomic operations would otherwise
# dominate inner loops that pass tuples of arrays around.
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class AlwaysCompiled(CPUDispatcher):  # type: ignore[misc]
    """`NUMBA_DISABLE_JIT` is for the host's functions: kernels use operations that Python does not have."""

    def __init__(self, function: Callable[..., Any], **options: object) -> None:
        super().__init__(function, locals={}, targetoptions=_OPTIONS | options)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a routine again for each constant that it is given."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)

    def compile(self, signature: Any) -> Any:
        # Numba's own implementations, as of `max`, consult the setting while a kernel is being compiled.
        with global_compiler_lock:
            hosts_setting, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
            try:
                return super().compile(signature)
            finally:
                numba.config.DISABLE_JIT = hosts_setting


class Kernel(AlwaysCompiled):
    def __init__(self, function: Callable[..., Any], origin: Hashable | None) -> None:
        super().__init__(function)
        self._cache = MachineCode(function.__name__, origin)

    def compile_for(self, arguments: Sequence[Any]) -> Any:
        return self.compile(tuple(map(numba.typeof, arguments)))

    def compile(self, signature: Any) -> Any:
        # Numba imports more of itself here, and fills tables that it would not fill again.
        with global_compiler_lock, interrupt_held():
            return super().compile(signature)


def intrinsic_for(declared: Callable[..., Any]) -> Any:
    return INTRINSICS[declared.__name__]


def type_of(compiled: Any) -> Any:
    return cpu_target.typing_context.resolve_value_type(compiled)
