"""Keeps allocators from hoarding memory, so that a query's peak is what it holds."""

import ctypes
import os
import sys

_WORTH_RELEASING, _LARGE_FILE = 2**20, 2**24
_POOL = "ARROW_DEFAULT_MEMORY_POOL"
# NumPy's arrays come from the C library. Only glibc has this call.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_is_frugal = False


def start_frugally() -> None:
    """For a process of our own. Arrow's allocator takes tens of megabytes more than a small run needs."""
    global _is_frugal
    if _trim_heap is not None and _POOL not in os.environ and "pyarrow" not in sys.modules:
        os.environ[_POOL], _is_frugal = "system", True


def expect_file(size: int) -> None:
    """Arrow's allocator reads a large one faster."""
    import pyarrow as pa

    if _is_frugal and size >= _LARGE_FILE and "mimalloc" in pa.supported_memory_backends():
        pa.set_memory_pool(pa.mimalloc_memory_pool())


def release_before(values: int) -> None:
    """Call before making arrays this long. Allocators keep what was freed, but cannot use it for those."""
    if values >= _WORTH_RELEASING:
        import pyarrow as pa

        pa.default_memory_pool().release_unused()
        if _trim_heap is not None:
            _trim_heap(ctypes.c_size_t(0))
